"""What the estimators that smooth counts share: the prior, `alpha`, and a table of counts per term."""

import warnings
from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.estimators import parameters as p
from sweetbay.estimators.naive_bayes import BlockScorer, MatrixBatch, NaiveBayes, check_prior, checked_table, shares
from sweetbay.likelihoods import linear, multinomial

_LEAST_ALPHA = 1e-10


class DiscreteNB(NaiveBayes):
    _rules: ClassVar = {
        "alpha": p.NON_NEGATIVE | p.ARRAY,
        "force_alpha": p.BOOLEAN,
        "fit_prior": p.BOOLEAN,
        "class_prior": p.NONE | p.ARRAY,
    }
    feature_log_prob_: Any

    def __init__(
        self, *, alpha: Any = 1.0, force_alpha: bool = True, fit_prior: bool = True, class_prior: Any = None
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        tags.classifier_tags.poor_score = True
        return tags

    def _alpha(self, width: int) -> Array:
        """The smoothing of each column."""
        alpha = np.array(self.alpha, np.float64)
        if alpha.ndim and alpha.shape != (width,):
            raise ValueError(f"When alpha is an array, it needs one value a feature: got {alpha.size}, not {width}.")
        if not 0 <= alpha.min() <= alpha.max() < np.inf:
            raise ValueError("All values in alpha must be greater than 0 or equal to it, and finite.")
        if alpha.min() < _LEAST_ALPHA and not self.force_alpha:
            message = f"alpha too small, setting alpha = {_LEAST_ALPHA:.1e}. Use `force_alpha=True` to keep it."
            warnings.warn(message, stacklevel=2)
            alpha = np.maximum(alpha, _LEAST_ALPHA)
        return np.full(width, alpha)

    def _derive_prior(self, prior_alpha: float = 0.0) -> None:
        if self.class_prior is not None:
            prior = check_prior(self.class_prior, len(self.classes_))
        else:
            prior = shares(self.class_count_ + prior_alpha if self.fit_prior else np.ones(len(self.classes_)))
        with np.errstate(divide="ignore"):
            self.class_log_prior_ = np.log(prior)

    def _log_prior(self) -> Array:
        return self.class_log_prior_

    def _sklearn_state(self) -> dict[str, Any]:
        state = super()._sklearn_state()
        if self._can_rule_out():
            raise ValueError(
                f"This {type(self).__name__} holds a probability of 0, for which scikit-learn can answer NaN. "
                "Fit it with an alpha above 0, such as 1e-10."
            )
        return state

    def _can_rule_out(self) -> bool:
        """Whether one cell can rule a class out, as it can without smoothing."""
        return not all(np.isfinite(table).all() for table in self.feature_log_prob_)


class TermCountNB(DiscreteNB):
    """`feature_log_prob_` is the transpose of the table that kernels read, so edits to it take effect at no cost."""

    feature_count_: Array

    @abstractmethod
    def _smooth(self, alpha: Array) -> Array:
        """(terms, classes), from `feature_count_`."""

    def _count(self, batch: MatrixBatch) -> Array:
        return multinomial.count(batch.X, batch.labels, batch.weights, batch.classes, None, signed=False)

    def _add(self, batch: MatrixBatch) -> None:
        counts = self._count(batch)
        if batch.old_positions is not None:
            counts += batch.widen(self.feature_count_)
        if batch.weighted and batch.weights.min() < 0:
            counts = without_residue(counts)
        self.feature_count_ = counts
        self.feature_log_prob_ = self._smooth(self._alpha(counts.shape[1])).T
        self._derive_prior()

    def _term_table(self, X: Any) -> Array:
        return checked_table(
            np.transpose(self.feature_log_prob_), "feature_log_prob_", (X.shape[1], len(self.classes_))
        )

    def _scorer(self, X: Any, log_prior: Array) -> BlockScorer:
        return linear.scorer(X, self._term_table(X), log_prior)


def without_residue(counts: Array) -> Array:
    """Counts after a negative weight took rows back out. Rounding may leave them just below 0, but no further."""
    if counts.min(initial=0) < -1e-9 * max(counts.max(initial=0), 1):
        raise ValueError("sample_weight takes more from a count than the count has.")
    return np.maximum(counts, 0)

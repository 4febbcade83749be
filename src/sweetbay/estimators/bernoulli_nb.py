"""Naive Bayes for yes-or-no features."""

from typing import Any, ClassVar

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.estimators import parameters as p
from sweetbay.estimators.discrete_nb import TermCountNB
from sweetbay.estimators.naive_bayes import BlockScorer, MatrixBatch
from sweetbay.likelihoods import bernoulli, multinomial


class BernoulliNB(TermCountNB):
    """A term is present or absent, and both are evidence. A drop-in for scikit-learn's class of this name.

    >>> model = BernoulliNB().fit([[1, 0], [0, 1]], ["a", "b"])
    >>> model.predict_proba([[5, 0]]).round(2).tolist()
    [[0.8, 0.2]]
    """

    _rules: ClassVar = TermCountNB._rules | {"binarize": p.NONE | p.NON_NEGATIVE}

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        binarize: float | None = 0.0,
        fit_prior: bool = True,
        class_prior: Any = None,
    ) -> None:
        super().__init__(alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior, class_prior=class_prior)
        self.binarize = binarize

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = False
        return tags

    def _threshold(self, X: Any) -> float | None:
        """float32 cells are compared in float32, where 0.1 is not above 0.1."""
        return self.binarize if self.binarize is None or X.dtype.kind != "f" else float(X.dtype.type(self.binarize))

    def _count(self, batch: MatrixBatch) -> Array:
        threshold = self._threshold(batch.X)
        return multinomial.count(batch.X, batch.labels, batch.weights, batch.classes, threshold, threshold is not None)

    def _smooth(self, alpha: Array) -> Array:
        if self.binarize is None and np.any(self.feature_count_ - alpha > self.class_count_[:, None] * (1 + 1e-9)):
            raise ValueError("With binarize=None, X must hold 0 and 1, but it has larger values. Set binarize=0.0.")
        return bernoulli.log_probabilities(self.feature_count_, self.class_count_, alpha)

    def _can_rule_out(self) -> bool:
        """A term that is sure to be present rules the class out where it is absent."""
        return super()._can_rule_out() or bool(np.max(self.feature_log_prob_) >= 0)

    def _scorer(self, X: Any, log_prior: Array) -> BlockScorer:
        return bernoulli.scorer(X, self._term_table(X), log_prior, self._threshold(X))

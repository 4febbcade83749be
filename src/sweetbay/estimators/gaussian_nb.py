"""Naive Bayes for measurements."""

from functools import partial
from typing import Any, ClassVar

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.estimators import parameters as p
from sweetbay.estimators.matrices import canonical
from sweetbay.estimators.naive_bayes import BlockScorer, MatrixBatch, NaiveBayes, check_prior, checked_table, shares
from sweetbay.likelihoods import gaussian
from sweetbay.likelihoods.blocks import is_dense

_COUNTED = "class_count_", "theta_", "var_"


class GaussianNB(NaiveBayes):
    """Each column follows a bell curve within each class. A drop-in for scikit-learn's class of this name.

    It also takes sparse matrices and missing cells (NaN).

    >>> model = GaussianNB().fit([[0], [2], [4], [6]], ["a", "a", "b", "b"])
    >>> model.predict_proba([[2]]).round(3).tolist()
    [[0.982, 0.018]]
    """

    _rules: ClassVar = {"priors": p.NONE | p.ARRAY, "var_smoothing": p.NON_NEGATIVE}
    _moments: gaussian.Moments
    _unweighted: gaussian.Moments  # Of all classes together: `var_smoothing` ignores weights, as in scikit-learn.
    _unrounded: dict[str, Array]
    theta_: Array
    var_: Array
    epsilon_: Any

    def __init__(self, *, priors: Any = None, var_smoothing: float = 1e-9) -> None:
        self.priors = priors
        self.var_smoothing = var_smoothing

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _check(self, X: Any, reset: bool, learning: bool) -> Any:
        X = super()._check(X, reset, learning)
        return X if is_dense(X) else canonical(X)

    def _resume(self) -> Array:
        """Go on from the fitted attributes if users have changed them, as one does to let old rows fade."""
        rows, mean, variance = tables = [self._precise(name) for name in _COUNTED]
        kept = [getattr(self, "_unrounded", {}).get(name, np.nan) for name in _COUNTED]
        if not all(map(partial(np.array_equal, equal_nan=True), tables, kept)):
            weight = rows[:, None] * ~np.isnan(mean)
            self._moments = gaussian.Moments(weight, np.nan_to_num(mean), weight * (variance - self.epsilon_))
            self._unweighted = self._moments.pooled()
        return rows

    def _add(self, batch: MatrixBatch) -> None:
        moments = gaussian.count(batch.X, batch.labels, batch.weights, batch.classes)
        if batch.weighted:
            unweighted = gaussian.count(batch.X, np.zeros_like(batch.labels), np.ones_like(batch.weights), 1).pooled()
        else:
            unweighted = moments.pooled()
        dtype: Any = np.float32 if batch.X.dtype == np.float32 else np.float64
        if batch.old_positions is not None:
            moments = gaussian.Moments(*map(batch.widen, self._moments)).merge(moments)
            unweighted, dtype = self._unweighted.merge(unweighted), np.result_type(np.asarray(self.theta_), np.float32)
        self._moments, self._unweighted = moments, unweighted
        mean, variance = moments.mean, moments.variance
        unseen = (moments.weight == 0) & (self.class_count_ > 0)[:, None]
        if unseen.any():  # A class that never had a value in a column is taken to be like all rows there.
            overall = moments.pooled()
            mean = np.where(unseen, np.where(overall.weight == 0, np.nan, overall.mean), mean)
            variance = np.where(unseen, overall.variance, variance)
        epsilon = self.var_smoothing * unweighted.variance.max()
        self._unrounded = {
            "class_count_": self.class_count_,
            "class_prior_": self._prior(),
            "theta_": mean,
            "var_": variance + epsilon,
        }
        self.epsilon_ = np.dtype(dtype).type(epsilon)
        self.__dict__.update({name: table.astype(dtype) for name, table in self._unrounded.items()})

    def _prior(self) -> Array:
        if self.priors is None:
            return shares(self.class_count_)
        prior = check_prior(self.priors, len(self.classes_))
        if abs(prior.sum() - 1) > 1e-5:
            raise ValueError(f"The sum of the priors should be 1, not {prior.sum():g}.")
        return prior

    def _precise(self, name: str) -> Array:
        """A fitted attribute; if it was rounded to float32 and nobody has changed it since, as it was before that."""
        table = np.asarray(getattr(self, name))
        if table.dtype == np.float32 and (unrounded := getattr(self, "_unrounded", {}).get(name)) is not None:
            return unrounded if np.array_equal(unrounded.astype(np.float32), table, equal_nan=True) else table
        return table

    def _log_prior(self) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(self._precise("class_prior_"))

    def _scorer(self, X: Any, log_prior: Array) -> BlockScorer:
        return gaussian.scorer(X, *self._curves(len(log_prior), X.shape[1]), log_prior)

    def _relative_scorer(self, X: Any, log_prior: Array) -> BlockScorer:
        """A column with one curve for all classes is left out. Far from its mean it would drown the others' digits."""
        mean, variance = self._curves(len(log_prior), X.shape[1])
        same = ((mean == mean[0]) & (variance == variance[0])).all(0)
        return gaussian.scorer(X, np.where(same, np.nan, mean), variance, log_prior)

    def _curves(self, *shape: int) -> tuple[Array, Array]:
        return checked_table(self._precise("theta_"), "theta_", shape), checked_table(
            self._precise("var_"), "var_", shape
        )

    def _sklearn_state(self) -> dict[str, Any]:
        state = super()._sklearn_state()
        columns = np.asarray(getattr(self, "feature_names_in_", range(np.shape(self.theta_)[1])))
        if empty := columns[np.isnan(self.theta_).any(0)].tolist():
            raise ValueError(
                f"Column {empty[0]!r} has had no value, so scikit-learn would answer NaN. Fit without that column."
            )
        if constant := columns[np.min(self.var_, axis=0) <= 0].tolist():
            raise ValueError(
                f"Column {constant[0]!r} has a variance of 0, so scikit-learn would answer NaN. "
                "Fit with var_smoothing above 0, on rows that are not all alike."
            )
        return state

    def _result_type(self, X: Any) -> Any:
        return np.float32 if X.dtype == np.asarray(self.theta_).dtype == np.float32 else np.float64

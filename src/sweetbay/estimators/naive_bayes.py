"""What the five naive Bayes estimators share. A model supplies two steps: add a batch, and score rows."""

from abc import ABCMeta, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from sweetbay.columns.encoding import positions_in
from sweetbay.columns.labels import encode_labels, joint_classes
from sweetbay.compute.kernel import Array
from sweetbay.compute.threads import in_threads
from sweetbay.estimators.fitting import learns
from sweetbay.estimators.matrices import check_matrix
from sweetbay.estimators.parameters import Rule
from sweetbay.estimators.targets import as_vector, declared_classes
from sweetbay.estimators.to_sklearn import ToSklearnMixin
from sweetbay.likelihoods import posterior
from sweetbay.likelihoods.blocks import blocks

BlockScorer = Callable[[slice, Array], None]  # Writes the joint log-probabilities of a block of rows.


class MatrixBatch(NamedTuple):
    X: Any
    labels: Array  # Each row's place in `classes_`.
    weights: Array
    weighted: bool
    old_positions: Array | None  # Where the classes of earlier batches now stand; None for the first batch.
    classes: int

    def widen(self, table: Array) -> Array:
        """A per-class table of earlier batches, with zeros for classes that are new."""
        if len(table) == self.classes:
            return np.asarray(table, np.float64)
        wide = np.zeros((self.classes, *table.shape[1:]))
        wide[self.old_positions] = table
        return wide


class NaiveBayes(ToSklearnMixin, ClassifierMixin, BaseEstimator, metaclass=ABCMeta):
    _sklearn_module = "sklearn.naive_bayes"
    _rules: ClassVar[dict[str, Rule]]
    classes_: Array
    class_count_: Array

    @learns
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from these rows alone. A row with weight 2 counts like two copies."""
        self._learn(X, y, sample_weight, None, first=True)
        if not self.class_count_.any():
            raise ValueError("Sample weights must contain at least one non-zero number.")
        return self

    @learns
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn from these rows too. Any way of batching gives what one `fit` gives, and new classes may appear."""
        return self._learn(X, y, sample_weight, classes, first=not hasattr(self, "classes_"))

    def predict(self, X: Any) -> Array:
        """Each row's most probable class."""
        X, score, log_prior = self._prepare(X)
        winners = np.empty(X.shape[0], np.intp)

        def choose(block: slice) -> None:
            joint = np.empty((block.stop - block.start, len(log_prior)))
            score(block, joint)
            posterior.choose(joint, log_prior, winners[block])

        in_threads(choose, self._blocks(X))
        return np.asarray(self.classes_).take(winners)

    def predict_proba(self, X: Any) -> Array:
        """P(class | row), with the classes in the order of `classes_`."""
        return self._table(X, lambda joint, log_prior: posterior.normalise(joint, log_prior, False))

    def predict_log_proba(self, X: Any) -> Array:
        """log P(class | row)."""
        return self._table(X, lambda joint, log_prior: posterior.normalise(joint, log_prior, True))

    def predict_joint_log_proba(self, X: Any) -> Array:
        """log P(class) + log P(row | class)."""
        return self._table(X, lambda joint, log_prior: None, joint=True)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @abstractmethod
    def _add(self, batch: MatrixBatch) -> None:
        """Add the batch to the counts, and derive the probabilities. `class_count_` already includes it."""

    @abstractmethod
    def _log_prior(self) -> Array: ...

    @abstractmethod
    def _scorer(self, X: Any, log_prior: Array) -> BlockScorer: ...

    def _relative_scorer(self, X: Any, log_prior: Array) -> BlockScorer:
        """It may leave out what is the same for every class, since that cancels in the posterior."""
        return self._scorer(X, log_prior)

    def _check(self, X: Any, reset: bool, learning: bool) -> Any:
        return check_matrix(self, X, reset)

    def _blocks(self, X: Any) -> list[slice]:
        return blocks(X, extra=len(self.classes_))

    def _result_type(self, X: Any) -> Any:
        return np.float64

    def _learn(self, X: Any, y: Any, sample_weight: Any, declared: Any, first: bool) -> Self:
        X = self._check(X, reset=first, learning=True)
        classes, labels = encode_labels(as_vector(y, self))
        if len(labels) != X.shape[0]:
            raise ValueError(f"Found input variables with inconsistent numbers of samples: {[X.shape[0], len(labels)]}")
        known = classes if declared is None else joint_classes(declared_classes(declared), classes)
        known = known if first else joint_classes(self.classes_, known)
        if len(known) > len(classes):
            labels = positions_in(classes, known).take(labels)
        old_positions = None if first else positions_in(self.classes_, known)
        weights = _check_weights(sample_weight, len(labels))
        batch = MatrixBatch(X, labels, weights, sample_weight is not None, old_positions, len(known))
        rows = posterior.class_weights(labels, weights, len(known))
        self.classes_, self.class_count_ = known, rows if first else rows + batch.widen(self._resume())
        if self.class_count_.min() < 0:
            raise ValueError("sample_weight takes more from a class than the class has.")
        self._add(batch)
        return self

    def _resume(self) -> Array:
        """Get ready to add to earlier batches, and return their `class_count_`."""
        return self.class_count_

    def _prepare(self, X: Any, joint: bool = False) -> tuple[Any, BlockScorer, Array]:
        self._require_fitted()
        X = self._check(X, reset=False, learning=False)
        log_prior = checked_table(self._log_prior(), "The prior", (len(self.classes_),))
        return X, (self._scorer if joint else self._relative_scorer)(X, log_prior), log_prior

    def _require_fitted(self) -> None:
        if not hasattr(self, "classes_"):
            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first.")

    def _table(self, X: Any, finish: Callable[[Array, Array], None], joint: bool = False) -> Array:
        X, score, log_prior = self._prepare(X, joint)
        table = np.empty((X.shape[0], len(log_prior)))

        def fill(block: slice) -> None:
            score(block, table[block])
            finish(table[block], log_prior)

        in_threads(fill, self._blocks(X))
        return table.astype(self._result_type(X), copy=False)


def checked_table(table: Any, name: str, shape: tuple[int, ...]) -> Array:
    """A fitted attribute, which users may have replaced, in the form that kernels trust."""
    table = np.ascontiguousarray(table, np.float64)
    if table.shape != shape:
        raise ValueError(f"{name} does not fit the {' by '.join(map(str, shape[::-1]))} that the model and X call for.")
    return table


def shares(rows: Array) -> Array:
    """Each class's share of the rows; equal shares while there are none."""
    return rows / rows.sum() if rows.any() else np.full(len(rows), 1 / len(rows))


def check_prior(prior: Any, classes: int) -> Array:
    prior = np.array(prior, np.float64)
    if prior.shape != (classes,):
        raise ValueError(f"Number of priors must match number of classes: {prior.size} priors, {classes} classes.")
    if not (prior.min() >= 0 and 0 < prior.sum() < np.inf):
        raise ValueError("Priors must be non-negative, and one must be above 0.")
    return prior


def _check_weights(sample_weight: Any, rows: int) -> Array:
    if sample_weight is None:
        return np.ones(rows)
    weights = np.array(sample_weight, np.float64, order="C")
    if weights.ndim == 0:
        weights = np.full(rows, weights)
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight.shape == {weights.shape}, expected {(rows,)}: one weight a row.")
    if not np.isfinite(weights).all():
        raise ValueError("Input sample_weight contains NaN or infinity.")
    return weights

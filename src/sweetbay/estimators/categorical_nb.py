"""Naive Bayes for tables of categories."""

from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp

from sweetbay.columns.encoding import MISSING, are_strings, positions_in, sorted_union
from sweetbay.compute.kernel import Array
from sweetbay.estimators import parameters as p
from sweetbay.estimators.category_codes import CodedTable, as_codes, as_names, read_cells
from sweetbay.estimators.discrete_nb import DiscreteNB, without_residue
from sweetbay.estimators.naive_bayes import BlockScorer, MatrixBatch
from sweetbay.estimators.to_sklearn import behind_encoder
from sweetbay.likelihoods import categorical
from sweetbay.likelihoods.blocks import blocks

_MOST_COUNTS = 1 << 29


class CategoricalNB(DiscreteNB):
    """Each column holds categories. A drop-in for scikit-learn's class of this name.

    Besides codes from 0 it takes strings. A missing cell or an unseen value adds nothing to the score.
    `prior_alpha` smooths the prior as `alpha` smooths the likelihoods.

    >>> model = CategoricalNB().fit([["red"], ["red"], ["blue"]], ["a", "a", "b"])
    >>> round(model.condition_prob_["a"][0]["red"], 2)
    0.75
    """

    _rules: ClassVar = DiscreteNB._rules | {
        "alpha": p.NON_NEGATIVE,
        "min_categories": p.NONE | p.COUNT | p.ARRAY,
        "prior_alpha": p.NON_NEGATIVE,
    }
    _names: dict[int, Array] = {}  # noqa: RUF012 - The sorted values of each column that is not coded. Never edited.
    category_count_: list[Array]

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
        min_categories: Any = None,
        prior_alpha: float = 0.0,
    ) -> None:
        super().__init__(alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior, class_prior=class_prior)
        self.min_categories = min_categories
        self.prior_alpha = prior_alpha

    @property
    def label_prob_(self) -> dict[Any, float]:
        """`label_prob_[label]` is P(label)."""
        self._require_fitted()
        return dict(zip(self.classes_.tolist(), np.exp(self.class_log_prior_).tolist(), strict=True))

    @property
    def condition_prob_(self) -> dict[Any, dict[Any, dict[Any, float]]]:
        """`condition_prob_[label][column][value]` is P(value | label). A column goes by its name, or its position."""
        self._require_fitted()
        columns = self._column_names()
        tables = [np.exp(table).tolist() for table in self.feature_log_prob_]
        values = [self._names.get(j, range(len(table[0]))) for j, table in enumerate(tables)]
        return {
            label: {column: dict(zip(values[j], tables[j][c], strict=False)) for j, column in enumerate(columns)}
            for c, label in enumerate(self.classes_.tolist())
        }

    def to_sklearn(self) -> Any:
        """A fitted copy of scikit-learn's class. That takes only codes, so a model that has learned strings comes as
        a pipeline of an `OrdinalEncoder` and the copy. Missing cells and unseen values are errors there.
        """
        copy = super().to_sklearn()
        if not self._names:
            return copy
        categories = [self._names.get(j, np.arange(size)).copy() for j, size in enumerate(self.n_categories_)]
        return behind_encoder(copy, categories)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        tags.input_tags.allow_nan = True
        return tags

    def _column_names(self) -> Any:
        return getattr(self, "feature_names_in_", range(self.n_features_in_))

    def _check(self, X: Any, reset: bool, learning: bool) -> Any:
        cells = read_cells(self, X, reset)
        if reset:
            self._names, self.category_count_ = {}, []
        named = sorted(cells.names.keys() | self._names.keys())
        if not named:
            return cells.codes
        codes = cells.codes.toarray() if sp.issparse(cells.codes) else cells.codes
        cells = CodedTable(codes if cells.names else np.array(codes, np.float64), cells.names)
        if learning:
            self._names, self.category_count_ = dict(self._names), list(self.category_count_)
        for j in named:
            values, found = cells.distinct(j)
            if learning:
                self._learn_names(j, values)
            numbers = _find(values, self._names[j]) if j in self._names else _numbers_among(values)
            cells.codes[:, j] = as_codes(found, numbers)
        return cells.codes

    def _learn_names(self, column: int, values: Array) -> None:
        """Add to a column's values, and move its counts to their new positions. Codes seen so far become names."""
        if not self.category_count_:
            self._names[column] = sorted_union(values)
            return
        if column in self._names and _find(values, self._names[column]).min(initial=0) != MISSING:
            return
        old = self.category_count_[column]
        used = np.arange(len(self._names[column])) if column in self._names else np.flatnonzero(old.any(0))
        known = self._names.get(column, as_names(used))
        self._names[column] = names = sorted_union(known, values)
        self.category_count_[column] = np.zeros((len(old), len(names)))
        self.category_count_[column][:, positions_in(known, names)] = old[:, used]

    def _add(self, batch: MatrixBatch) -> None:
        sizes = self._sizes(categorical.sizes(batch.X), batch.classes)
        starts = np.concatenate([[0], sizes.cumsum()])
        counts = categorical.count(batch.X, batch.labels, batch.weights, batch.classes, starts)
        for start, old in zip(starts, self.category_count_, strict=False):
            counts[:, start : start + old.shape[1]] += batch.widen(old)
        if batch.weighted and batch.weights.min() < 0:
            counts = without_residue(counts)
        table = categorical.log_probabilities(counts, starts, self._alpha(1)[0])
        columns = [slice(*ends) for ends in pairwise(starts.tolist())]
        self.n_categories_ = sizes
        self.category_count_ = [counts[:, column] for column in columns]
        self.feature_log_prob_ = [table[:, column] for column in columns]
        self._derive_prior(self.prior_alpha)

    def _sizes(self, sizes: Array, classes: int) -> Array:
        """The number of categories in each column."""
        if self.category_count_:
            sizes = np.maximum(sizes, [old.shape[1] for old in self.category_count_])
        if self.min_categories is not None:
            least = np.asarray(self.min_categories)
            if least.dtype.kind not in "iu":
                raise ValueError(f"'min_categories' should have integral type. Got {least.dtype} instead.")
            if least.shape not in ((), (1,), sizes.shape):
                raise ValueError(f"'min_categories' should have shape {sizes.shape}. Got {least.shape} instead.")
            sizes = np.maximum(sizes, least)
        if sizes.sum() * classes > _MOST_COUNTS:
            raise ValueError(
                f"Column {self._column_names()[sizes.argmax()]!r} has the code {sizes.max() - 1:.0f}, "
                "and each smaller code is a category: "
                f"that takes more than {_MOST_COUNTS:,} counts. Pass the column as strings."
            )
        return sizes.astype(np.int64)

    def _blocks(self, X: Any) -> list[slice]:
        return blocks(X, densely=True, extra=len(self.classes_))

    def _scorer(self, X: Any, log_prior: Array) -> BlockScorer:
        tables = [np.asarray(table) for table in self.feature_log_prob_]
        if len(tables) != X.shape[1]:
            raise ValueError(f"feature_log_prob_ has {len(tables)} tables, but X has {X.shape[1]} features.")
        return categorical.scorer(X, tables, log_prior)


def _find(values: Array, names: Array) -> Array:
    """As `positions_in`, but a few strings are found by bisection, without a look at every name."""
    if 20 * len(values) >= len(names) or not are_strings([names[0], *values]):
        return positions_in(values, names)
    found = np.minimum(names.searchsorted(values), len(names) - 1)
    return np.where(names[found] == values, found, MISSING)


def _numbers_among(names: Array) -> Array:
    """Names in a column that was learned as codes: digits stand for their number, and the rest is unseen."""
    return np.array([float(n) if isinstance(n, str) and n.isdecimal() else MISSING for n in names], np.float64)

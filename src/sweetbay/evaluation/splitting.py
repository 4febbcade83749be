"""Folds for cross-validation, in which copies of a row stay together."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold

from sweetbay.columns.label_sets import are_label_sets, as_label_sets
from sweetbay.columns.labels import encode_labels
from sweetbay.columns.spec import Schema
from sweetbay.columns.tables import as_table
from sweetbay.compute.kernel import Array
from sweetbay.model import schema as reading
from sweetbay.model.settling import settle
from sweetbay.model.tuning.copies import first_copies

_NEGLIGIBLE = 0.01  # Fewer copies cannot move the accuracy by a point, so the folds stay those of scikit-learn.


def strata_of(y: Any) -> Array:
    """A number for each row, by which folds are balanced: that of its class, or else of its rarest label.

    >>> strata_of([["common"], ["common", "rare"], [], ["common"]]).tolist()
    [1, 2, 0, 1]
    """
    if not are_label_sets(y):
        return encode_labels(y)[1]
    sets = as_label_sets(y)
    commonest_first = np.argsort(-np.bincount(sets.labels), kind="stable")
    rarest = np.zeros(sets.size, np.intp)
    np.maximum.at(rarest, sets.rows, 1 + commonest_first.argsort()[sets.labels])
    return np.unique(rarest, return_inverse=True)[1]


def assign_folds(labels: Array, originals: Array, folds: int) -> Array:
    """Each row's fold. `originals` is what `find_originals` gives."""
    splitter = StratifiedKFold if np.bincount(labels).max() >= folds else KFold
    assigned = np.empty(len(labels), np.intp)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # A class may have fewer rows than folds.
        for fold, (_, test) in enumerate(splitter(folds, shuffle=True, random_state=0).split(labels, labels)):
            assigned[test] = fold
    is_original = originals == np.arange(len(labels))
    if 1 - is_original.mean() < _NEGLIGIBLE or is_original.sum() < folds:
        return assigned
    order = np.random.default_rng(0).permutation(np.flatnonzero(is_original))
    assigned[order[labels[order].argsort(kind="stable")]] = np.arange(len(order)) % folds
    return assigned[originals]


def count_rows(X: Any) -> int:
    if isinstance(X, Mapping):
        return len(next(iter(X.values())))
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def take_rows(X: Any, rows: Array) -> Any:
    if hasattr(X, "iloc"):
        return X.iloc[rows]
    if isinstance(X, Mapping):
        return {name: take_rows(column, rows) for name, column in X.items()}
    if isinstance(X, list | tuple):
        return [X[row] for row in rows.tolist()]
    if hasattr(X, "take") and not isinstance(X, np.ndarray):
        return X.take(rows)
    return (X.tocsr() if hasattr(X, "tocsr") else X)[rows]


def find_originals(X: Any, labels: Array, schema: Schema) -> Array:
    """For each row, one that stands for all its copies. The specs of columns that `schema` lacks are inferred."""
    if hasattr(X, "tocsr"):  # Equal rows have equal random projections, and no others do.
        X = X @ np.random.default_rng(0).normal(size=(X.shape[1], 3))
    try:
        table = as_table(X).converted()
        cells = reading.read(table.columns, table.rows, settle([table], schema).specs, ())
    except (ValueError, TypeError):  # Other models take input, such as pictures, that is no table to us.
        return np.arange(len(labels))
    return first_copies(cells, labels)

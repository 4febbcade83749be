"""Categories, as codes from 0: P(row | c) is the product of P(value | c). A missing or unseen value adds nothing.

The tables of all columns are stacked: `table[starts[column] + code, c]`. A missing cell is NaN.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from sweetbay.compute.kernel import Array, at, kernel
from sweetbay.compute.threads import in_threads
from sweetbay.likelihoods import blocks

_CLASSES_AT_ONCE = 4  # Their sums stay in registers.
_NEGATIVE = "Negative values in data passed to CategoricalNB (input X). Codes start at 0; write a missing one as NaN."
_INFINITE = "Input X contains infinity, which is no category."


def sizes(X: Any) -> Array:
    """One more than each column's largest code, as floats."""

    def measure(block: slice) -> Array:
        codes = _codes(X, block)
        extremes = np.zeros((2, X.shape[1]), codes.dtype)
        extremes[1] = -1
        _extremes(codes, *extremes)
        return extremes

    extremes = np.array(in_threads(measure, blocks.blocks(X, densely=True)), np.float64)
    if np.isinf(extremes).any():
        raise ValueError(_INFINITE)
    if extremes[:, 0].min() <= -1:
        raise ValueError(_NEGATIVE)
    return np.trunc(extremes[:, 1].max(0)) + 1


def count(X: Any, labels: Array, weights: Array, classes: int, starts: Array) -> Array:
    """(classes, values): the weight of the rows with each value. `starts` must leave room for `sizes(X)`."""

    def count_part(part: slice) -> Array:
        counts = np.zeros((classes, starts[-1]))
        for block in blocks.blocks(X, part, densely=True):
            _add_rows(_codes(X, block), labels[block], weights[block], starts, counts)
        return counts

    return sum(in_threads(count_part, blocks.parts(X, classes * int(starts[-1]))))  # type: ignore[return-value]


def log_probabilities(counts: Array, starts: Array, alpha: float) -> Array:
    """(classes, values): log((count + alpha) / the column's sum of those). Without any, values are equally likely."""
    sizes = np.diff(starts)
    firsts, sizes = starts[:-1][sizes > 0], sizes[sizes > 0]
    smoothed = counts + alpha
    totals = np.repeat(np.add.reduceat(smoothed, firsts, axis=1), sizes, axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log(np.where(totals == 0, 1 / np.repeat(sizes, sizes), smoothed / totals))


def scorer(X: Any, tables: list[Array], log_prior: Array) -> Callable[[slice, Array], None]:
    """`tables[column]` is (classes, values)."""
    if blocks.is_dense(X) and sum(table.shape[1] for table in tables) > 8 * X.size + 1000 * len(tables):
        X, tables = _only_used(X, tables)
    starts = np.cumsum([0, *(table.shape[1] for table in tables)])
    stacked = np.zeros(
        (starts[-1] + 1, -(-len(log_prior) // _CLASSES_AT_ONCE) * _CLASSES_AT_ONCE)
    )  # The last row is for unseen values.
    np.concatenate(tables, axis=1, out=stacked[:-1, : len(log_prior)].T)

    def score(block: slice, out: Array) -> None:
        codes = _codes(X, block)
        if not _score_rows(codes, starts, stacked, log_prior, np.empty(X.shape[1], np.uint64), out):
            raise ValueError(_INFINITE if np.isinf(codes).any() else _NEGATIVE)

    return score


def _only_used(X: Array, tables: list[Array]) -> tuple[Array, list[Array]]:
    """For a few rows and many categories: tables of just the rows' values, and the codes into those."""
    codes, used = X.astype(np.float64), []
    for column, table in zip(codes.T, tables, strict=True):
        known = (column > -1) & (column < table.shape[1])
        used.append(table[:, column[known].astype(np.intp)])
        column[known] = np.arange(used[-1].shape[1])
    return codes, used


def _codes(X: Any, block: slice) -> Array:
    return blocks.dense(X, block, np.float64 if X.dtype.kind == "f" else np.int64)


@kernel
def _extremes(X: Array, lowest: Array, highest: Array) -> None:
    for row in range(len(X)):
        for j in range(X.shape[1]):
            lowest[j] = X[row, j] if X[row, j] < lowest[j] else lowest[j]
            highest[j] = X[row, j] if X[row, j] > highest[j] else highest[j]


@kernel
def _add_rows(X: Array, labels: Array, weights: Array, starts: Array, counts: Array) -> None:
    for row in range(len(X)):
        c, weight = at(labels[row]), weights[row]
        for j in range(X.shape[1]):
            if X[row, j] == X[row, j]:
                counts[c, at(starts[j] + int(X[row, j]))] += weight


@kernel
def _score_rows(X: Array, starts: Array, table: Array, log_prior: Array, found: Array, out: Array) -> bool:
    classes, unseen, faulty = len(log_prior), len(table) - 1, False
    for row in range(len(X)):
        for j in range(X.shape[1]):
            code = X[row, j]
            faulty |= (code <= -1) | (code == math.inf)
            found[j] = starts[j] + int(code) if (code > -1) & (code < starts[j + 1] - starts[j]) else unseen
        for first in range(0, classes, _CLASSES_AT_ONCE):
            s0 = s1 = s2 = s3 = 0.0
            for j in range(X.shape[1]):
                s0 += table[found[j], at(first)]
                s1 += table[found[j], at(first + 1)]
                s2 += table[found[j], at(first + 2)]
                s3 += table[found[j], at(first + 3)]
            for k in range(min(_CLASSES_AT_ONCE, classes - first)):
                total = s0 if k == 0 else s1 if k == 1 else s2 if k == 2 else s3
                out[row, at(first + k)] = total + log_prior[at(first + k)]
    return not faulty

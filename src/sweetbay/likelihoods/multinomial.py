"""Counts of terms: P(row | c) is proportional to the product of P(term | c) ** count."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from sweetbay.compute.kernel import Array, at, kernel, summing_kernel
from sweetbay.compute.threads import in_threads, split
from sweetbay.likelihoods import blocks


def count(X: Any, labels: Array, weights: Array, classes: int, threshold: float | None, signed: bool) -> Array:
    """(classes, terms): the weighted sum of each class's rows."""
    parts = blocks.parts(X, classes * X.shape[1])
    # A table too large to copy for each run of rows is shared, and each task takes some of the classes.
    groups = 1 if blocks.is_dense(X) or len(parts) > 1 else len(split(classes, X.size, most=4))
    tables = [np.zeros((classes, X.shape[1])) for _ in parts]

    def add(task: int) -> None:
        part, group = divmod(task, groups)
        for block in blocks.blocks(X, parts[part]):
            rows = blocks.nonzeros(X, block, threshold, signed, labels[block] % groups == group if groups > 1 else None)
            _add_rows(*rows, labels[block], weights[block], tables[part])

    in_threads(add, range(len(parts) * groups))
    for table in tables[1:]:
        tables[0] += table
    return tables[0]


def log_probabilities(counts: Array, alpha: Array) -> Array:
    """(terms, classes): log((count + alpha) / the class's sum of those). Without any, all terms are equally likely."""
    cuts = split(len(counts), counts.size // 4)
    totals = np.concatenate(in_threads(lambda cut: counts[cut].sum(1), cuts)) + alpha.sum()
    table = log_shares(counts, alpha, totals)
    table[:, totals == 0] = -math.log(counts.shape[1])
    return table


def log_shares(counts: Array, alpha: Array, totals: Array) -> Array:
    """(terms, classes): log((counts[c, term] + alpha[term]) / totals[c])."""
    table = np.empty(counts.shape[::-1])
    with np.errstate(divide="ignore"):
        log_totals = np.log(totals)
    cuts = split(len(table), table.size)
    in_threads(lambda cut: _log_shares(counts, alpha, log_totals, cut.start, cut.stop, table), cuts)
    return table


def scorer(X: Any, table: Array, offset: Array) -> Callable[[slice, Array], None]:
    """Rows that are mostly not 0 are multiplied out. That fails on an infinity, which `score` then handles."""
    if not blocks.is_dense(X) or len(X) < 8 or np.count_nonzero(X[:: len(X) // 8]) < X.shape[1]:
        return lambda block, out: score(X, block, table, offset, out)
    by_class = np.ascontiguousarray(table.T)

    def multiply(block: slice, out: Array) -> None:
        _multiply(blocks.dense(X, block), by_class, offset, out)
        if not np.isfinite(out).all():
            score(X, block, table, offset, out)

    return multiply


def score(X: Any, block: slice, table: Array, offset: Array, out: Array, threshold: float | None = None) -> None:
    """out[row] = offset + the sum of count * table[term]."""
    _sum_rows(*blocks.nonzeros(X, block, threshold, signed=True), table, offset, out)


@summing_kernel
def _multiply(X: Array, by_class: Array, offset: Array, out: Array) -> None:
    """Three rows and three classes at a time, so that each number loaded is used three times."""
    last_row, last_class = len(X) - 1, len(offset) - 1
    for band in range(0, len(X), 24):
        for first in range(0, len(offset), 3):
            a, b, c = at(first), at(min(first + 1, last_class)), at(min(first + 2, last_class))
            for row in range(band, min(band + 24, len(X)), 3):
                r, s, t = at(row), at(min(row + 1, last_row)), at(min(row + 2, last_row))
                ra = rb = rc = sa = sb = sc = ta = tb = tc = 0.0
                for j in range(X.shape[1]):
                    u, v, w = by_class[a, j], by_class[b, j], by_class[c, j]
                    ra, rb, rc = ra + X[r, j] * u, rb + X[r, j] * v, rc + X[r, j] * w
                    sa, sb, sc = sa + X[s, j] * u, sb + X[s, j] * v, sc + X[s, j] * w
                    ta, tb, tc = ta + X[t, j] * u, tb + X[t, j] * v, tc + X[t, j] * w
                out[r, a], out[r, b], out[r, c] = ra + offset[a], rb + offset[b], rc + offset[c]
                out[s, a], out[s, b], out[s, c] = sa + offset[a], sb + offset[b], sc + offset[c]
                out[t, a], out[t, b], out[t, c] = ta + offset[a], tb + offset[b], tc + offset[c]


@kernel
def _add_rows(data: Array, indices: Array, indptr: Array, labels: Array, weights: Array, counts: Array) -> None:
    for row in range(len(labels)):
        label, weight = at(labels[row]), weights[row]
        for i in range(indptr[row], indptr[row + 1]):
            counts[label, at(indices[at(i)])] += weight * data[at(i)]


@kernel
def _log_shares(counts: Array, alpha: Array, log_totals: Array, start: int, stop: int, table: Array) -> None:
    usual, log_usual = alpha[0], math.log(alpha[0])  # Most classes lack most terms.
    for term in range(start, stop):
        for c in range(len(counts)):
            smoothed = counts[c, at(term)] + alpha[at(term)]
            table[at(term), c] = (log_usual if smoothed == usual else math.log(smoothed)) - log_totals[c]


@kernel
def _sum_rows(data: Array, indices: Array, indptr: Array, table: Array, offset: Array, out: Array) -> None:
    classes = len(offset)
    for row in range(len(out)):
        for c in range(classes):
            out[row, c] = 0.0
        i, stop = indptr[row], indptr[row + 1]
        while i + 4 <= stop:
            t0, t1, t2, t3 = at(indices[at(i)]), at(indices[at(i + 1)]), at(indices[at(i + 2)]), at(indices[at(i + 3)])
            n0, n1, n2, n3 = data[at(i)], data[at(i + 1)], data[at(i + 2)], data[at(i + 3)]
            for c in range(classes):
                out[row, c] = (
                    out[row, c] + n0 * table[t0, c] + n1 * table[t1, c] + n2 * table[t2, c] + n3 * table[t3, c]
                )
            i += 4
        for rest in range(i, stop):
            for c in range(classes):
                out[row, c] += data[at(rest)] * table[at(indices[at(rest)]), c]
        for c in range(classes):
            out[row, c] += offset[c]

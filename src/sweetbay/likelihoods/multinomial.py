"""Counts of terms: P(row | c) is proportional to the product of P(term | c) ** count."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from sweetbay.compute.intrinsics import prefetch, trailing_zeros
from sweetbay.compute.kernel import Array, at, kernel, summing_kernel
from sweetbay.compute.threads import in_threads, split
from sweetbay.likelihoods import blocks
from sweetbay.text.rows import Rows

_AHEAD, _AHEAD_CLASSES = 24, 32
_STRIP, _CELLS_IN_CACHE = 640, 1 << 14
_NOT_FINITE, _NEGATIVE = 1, 2


def count(X: Any, labels: Array, weights: Array, classes: int, threshold: float | None, signed: bool) -> Array:
    """(classes, terms): the weighted sum of each class's rows."""
    parts = blocks.parts(X, classes * X.shape[1])
    # A table too large to copy for each run of rows is shared, and each task takes some of the classes.
    groups = 1 if blocks.is_dense(X) or len(parts) > 1 else len(split(classes, X.size, most=4))
    tables = [np.zeros((classes, X.shape[1])) for _ in parts]

    def add(task: int) -> None:
        part, group = divmod(task, groups)
        for block in blocks.blocks(X, parts[part]):
            rows = labels[block], weights[block], labels[block] % groups == group
            _check(_add_rows(*blocks.cells(X, block), _bar(threshold), *rows, tables[part]), signed)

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


def log_shares(counts: Array, base: Array, totals: Array, sign: float = 1.0) -> Array:
    """(terms, classes): sign * log((base[term] + sign * counts[c, term]) / totals[c])."""
    table = np.empty(counts.shape[::-1])
    with np.errstate(divide="ignore"):
        log_totals = np.log(totals)
    cuts = split(len(table), table.size)
    in_threads(lambda cut: _log_shares(counts, base, log_totals, sign, cut.start, cut.stop, table), cuts)
    return table


def scorer(X: Any, table: Array, offset: Array, threshold: float | None = None) -> Callable[[slice, Array], None]:
    """Cells are multiplied out unchecked. A NaN or an infinity shows in the result, and `score` then takes care."""
    dense = blocks.is_dense(X)
    if dense and (len(X) < 8 or np.count_nonzero(X[:: len(X) // 8] > (threshold or 0)) < X.shape[1]):
        return lambda block, out: score(X, block, table, offset, out, threshold)
    by_class = np.ascontiguousarray(table.T) if dense else table

    def multiply(block: slice, out: Array) -> None:
        cells = blocks.cells(X, block)
        if threshold is not None:
            cells = cells._replace(data=np.empty(len(data := cells.data)))
            _check(_as_counts(data, _bar(threshold), cells.data), signed=True)
        if dense:
            _multiply(cells.data.reshape(len(out), -1), by_class, offset, out)
        else:
            _sum_rows(*cells, table, offset, out)
        if not np.isfinite(out).all():
            score(X, block, table, offset, out, threshold)

    return multiply


def score(X: Any, block: slice, table: Array, offset: Array, out: Array, threshold: float | None = None) -> None:
    """out[row] = offset + the sum of count * table[term]."""
    cells = blocks.cells(X, block)
    rows = Rows(np.empty(len(cells.data) + 1), np.empty(len(cells.data) + 1, np.int32), np.zeros_like(cells.indptr))
    _check(_nonzeros(*cells, _bar(threshold), *rows), signed=True)
    _sum_rows(*rows, table, offset, out)


def _bar(threshold: float | None) -> float:
    return -1.0 if threshold is None else float(threshold)


def _check(faults: int, signed: bool) -> None:
    if faults & _NOT_FINITE:
        raise ValueError("Input X contains NaN or infinity. Counts must be finite; write a missing one as 0.")
    if faults & _NEGATIVE and not signed:
        raise ValueError("Negative values in data passed as counts (input X). For measurements, use GaussianNB.")


@kernel
def _as_count(cell: float, bar: float) -> tuple[float, int]:
    """The cell, or with a bar of at least 0 whether it is above that; and what is wrong with it."""
    fault = 0 if 0 <= cell < math.inf else _NEGATIVE if math.isfinite(cell) else _NOT_FINITE
    return cell if bar < 0 else 1.0 if cell > bar else 0.0, fault


@kernel
def _as_counts(cells: Array, bar: float, out: Array) -> int:
    faults = 0
    for i in range(len(cells)):
        out[i], fault = _as_count(cells[i], bar)
        faults |= fault
    return faults


@kernel
def _nonzeros(
    data: Array, indices: Array, indptr: Array, bar: float, new_data: Array, new_indices: Array, new_indptr: Array
) -> int:
    kept = faults = 0
    for row in range(len(indptr) - 1):
        start = indptr[row]
        for i in range(start, indptr[row + 1]):
            value, fault = _as_count(data[at(i)], bar)
            new_data[at(kept)], new_indices[at(kept)] = value, indices[at(i)] if len(indices) else i - start
            kept, faults = kept + (value != 0), faults | fault
        new_indptr[row + 1] = kept
    return faults


@summing_kernel
def _multiply(X: Array, by_class: Array, offset: Array, out: Array) -> None:
    """Three rows and three classes at a time, so that each number loaded is used three times.

    BLAS is somewhat faster on a large table, but its last digits depend on its number of threads.
    """
    last_row, last_class, width = len(X) - 1, len(offset) - 1, X.shape[1]
    for row in range(len(X)):
        for k in range(len(offset)):
            out[row, k] = offset[k]
    band = 3 * max(_CELLS_IN_CACHE // (3 * min(width, _STRIP)), 1)
    for left in range(0, width, _STRIP):
        for top in range(0, len(X), band):
            for first in range(0, len(offset), 3):
                a, b, c = at(first), at(min(first + 1, last_class)), at(min(first + 2, last_class))
                for row in range(top, min(top + band, len(X)), 3):
                    r, s, t = at(row), at(min(row + 1, last_row)), at(min(row + 2, last_row))
                    ra, rb, rc, sa, sb, sc = out[r, a], out[r, b], out[r, c], out[s, a], out[s, b], out[s, c]
                    ta, tb, tc = out[t, a], out[t, b], out[t, c]
                    for step in range(min(_STRIP, width - left)):
                        j = at(left + step)
                        u, v, w = by_class[a, j], by_class[b, j], by_class[c, j]
                        ra, rb, rc = ra + X[r, j] * u, rb + X[r, j] * v, rc + X[r, j] * w
                        sa, sb, sc = sa + X[s, j] * u, sb + X[s, j] * v, sc + X[s, j] * w
                        ta, tb, tc = ta + X[t, j] * u, tb + X[t, j] * v, tc + X[t, j] * w
                    out[r, a], out[r, b], out[r, c], out[s, a], out[s, b], out[s, c] = ra, rb, rc, sa, sb, sc
                    out[t, a], out[t, b], out[t, c] = ta, tb, tc


@kernel
def _add_rows(
    data: Array, indices: Array, indptr: Array, bar: float, labels: Array, weights: Array, wanted: Array, counts: Array
) -> int:
    faults = 0
    for row in range(len(labels)):
        label, weight, start = at(labels[row]), weights[row], indptr[row]
        stop = indptr[row + 1] if wanted[row] else start
        for i in range(start, stop if len(indices) else start):
            prefetch(counts, labels[row] * counts.shape[1] + indices[at(min(i + _AHEAD, len(indices) - 1))])
            value, fault = _as_count(data[at(i)], bar)
            counts[label, at(indices[at(i)])] += weight * value
            faults |= fault
        for term in range(0 if len(indices) else stop - start):
            value, fault = _as_count(data[at(start + term)], bar)
            counts[label, term] += weight * value
            faults |= fault
    return faults


@kernel
def _log_shares(
    counts: Array, base: Array, log_totals: Array, sign: float, start: int, stop: int, table: Array
) -> None:
    """Most classes lack most terms. So 64 terms are filled as if all did, and a bit mask then finds the others."""
    last = log_base = math.nan
    for first in range(start, stop, 64):
        terms = min(64, stop - first)
        for term in range(first, first + terms):
            if base[at(term)] != last:
                last, log_base = base[at(term)], math.log(base[at(term)])
            for c in range(len(counts)):
                table[at(term), c] = sign * (log_base - log_totals[c])
        for c in range(len(counts)):
            had = np.uint64(0)
            for k in range(terms):
                had |= np.uint64(counts[c, at(first + k)] != 0) << np.uint64(k)
            while had:
                own = at(first + trailing_zeros(had))
                table[own, c] = sign * (math.log(base[own] + sign * counts[c, own]) - log_totals[c])
                had &= had - np.uint64(1)


@kernel
def _sum_rows(data: Array, indices: Array, indptr: Array, table: Array, offset: Array, out: Array) -> None:
    """The table is larger than the cache, so the terms to come are fetched while these are added."""
    classes, end = len(offset), indptr[len(out)]
    for row in range(len(out)):
        for c in range(classes):
            out[row, c] = 0.0
        i, stop = indptr[row], indptr[row + 1]
        while i + 4 <= stop:
            for coming in range(i + _AHEAD, min(i + _AHEAD + 4, end)):
                for c in range(0, min(classes, _AHEAD_CLASSES) + 7, 8):
                    prefetch(table, indices[at(coming)] * classes + min(c, classes - 1))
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

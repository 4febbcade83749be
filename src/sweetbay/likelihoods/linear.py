"""Scores that are linear in a row's counts: offset + X @ table, where 0 times an infinity is 0."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sweetbay.compute.intrinsics import prefetch
from sweetbay.compute.kernel import Array, at, kernel, summing_kernel
from sweetbay.likelihoods import blocks, count_cells
from sweetbay.likelihoods.count_cells import as_count
from sweetbay.text.rows import Rows

_AHEAD, _AHEAD_CLASSES = 24, 32  # The table is prefetched so many terms ahead, for at most so many classes.
_STRIP, _CELLS_IN_CACHE = 640, 1 << 14  # A product takes so many columns, and so many cells of X, at a time.


def scorer(X: Any, table: Array, offset: Array, threshold: float | None = None) -> Callable[[slice, Array], None]:
    """Cells are multiplied out unchecked. A NaN or an infinity shows in the result, and `score` then takes care."""
    dense = blocks.is_dense(X)
    if dense and _is_few_or_mostly_zeros(X, threshold):
        return lambda block, out: score(X, block, table, offset, out, threshold)
    by_class = np.ascontiguousarray(table.T) if dense else table

    def multiply(block: slice, out: Array) -> None:
        cells = blocks.cells(X, block)
        if threshold is not None:
            present = np.empty(len(cells.data))
            count_cells.check(_as_counts(cells.data, count_cells.for_kernel(threshold), present), signed=True)
            cells = cells._replace(data=present)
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
    count_cells.check(_nonzeros(*cells, count_cells.for_kernel(threshold), *rows), signed=True)
    _sum_rows(*rows, table, offset, out)


def _is_few_or_mostly_zeros(X: Array, threshold: float | None) -> bool:
    """Then listing the cells that count is quicker than a product. Eight rows stand for all."""
    return len(X) < 8 or bool(np.count_nonzero(X[:: len(X) // 8] > (threshold or 0)) < X.shape[1])


@kernel
def _as_counts(cells: Array, threshold: float, out: Array) -> int:
    faults = 0
    for i in range(len(cells)):
        out[i], fault = as_count(cells[i], threshold)
        faults |= fault
    return faults


@kernel
def _nonzeros(
    data: Array, indices: Array, indptr: Array, threshold: float, new_data: Array, new_indices: Array, new_indptr: Array
) -> int:
    kept = faults = 0
    for row in range(len(indptr) - 1):
        start = indptr[row]
        for i in range(start, indptr[row + 1]):
            value, fault = as_count(data[at(i)], threshold)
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
                    for column in range(min(_STRIP, width - left)):
                        j = at(left + column)
                        u, v, w = by_class[a, j], by_class[b, j], by_class[c, j]
                        ra, rb, rc = ra + X[r, j] * u, rb + X[r, j] * v, rc + X[r, j] * w
                        sa, sb, sc = sa + X[s, j] * u, sb + X[s, j] * v, sc + X[s, j] * w
                        ta, tb, tc = ta + X[t, j] * u, tb + X[t, j] * v, tc + X[t, j] * w
                    out[r, a], out[r, b], out[r, c], out[s, a], out[s, b], out[s, c] = ra, rb, rc, sa, sb, sc
                    out[t, a], out[t, b], out[t, c] = ta, tb, tc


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

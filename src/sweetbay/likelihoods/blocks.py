"""A matrix of any type and layout -> blocks of rows that fit the cache, in the one form that a kernel takes."""

import math
from typing import Any

import numpy as np

from sweetbay.compute.kernel import Array, as_float, at, kernel
from sweetbay.compute.threads import split
from sweetbay.text.rows import Rows

_NOT_FINITE, _NEGATIVE = 1, 2
_MOST_PARTS = 32


def is_dense(X: Any) -> bool:
    return isinstance(X, np.ndarray)


def blocks(X: Any, part: slice | None = None, densely: bool = False, extra: int = 0) -> list[slice]:
    """The rows of `part`, in blocks. A row costs its stored cells, or all if read `densely`, plus `extra`."""
    start, stop, _ = (part or slice(None)).indices(X.shape[0])
    cells = (stop - start) * X.shape[1] if densely or is_dense(X) else int(X.indptr[stop] - X.indptr[start])
    return [slice(start + cut.start, start + cut.stop) for cut in split(stop - start, cells + (stop - start) * extra)]


def parts(X: Any, state: int) -> list[slice]:
    """Runs of rows that are each worth a table of `state` counts of their own."""
    return split(X.shape[0], X.size, most=min(X.size // (8 * state + 1), _MOST_PARTS))


def dense(X: Any, block: slice, dtype: Any = np.float64) -> Array:
    return np.ascontiguousarray(X[block] if is_dense(X) else X[block].toarray(), dtype)


def nonzeros(X: Any, block: slice, threshold: float | None, signed: bool, wanted: Array | None = None) -> Rows:
    """The block's cells other than 0; with a threshold, those above it, as ones. Rows not `wanted` are left empty."""
    if is_dense(X):
        data = dense(X, block).ravel()
        indices, indptr = np.empty(0, np.int32), np.arange(block.stop - block.start + 1) * X.shape[1]
    else:
        indptr = X.indptr[block.start : block.stop + 1].astype(np.int64)
        data, indices = X.data[indptr[0] : indptr[-1]], X.indices[indptr[0] : indptr[-1]]
        data = np.ascontiguousarray(data, np.int64 if data.dtype == np.int64 else np.float64)
        indptr -= indptr[0]
    wanted = np.ones(len(indptr) - 1, bool) if wanted is None else wanted
    rows = Rows(np.empty(len(data) + 1), np.empty(len(data) + 1, np.int32), np.zeros(len(indptr), np.int64))
    faults = _nonzeros(data, indices, indptr, wanted, -1.0 if threshold is None else float(threshold), *rows)
    if faults & _NOT_FINITE:
        raise ValueError("Input X contains NaN or infinity. Counts must be finite; write a missing one as 0.")
    if faults & _NEGATIVE and not signed:
        raise ValueError("Negative values in data passed as counts (input X). For measurements, use GaussianNB.")
    return rows


@kernel
def _nonzeros(
    data: Array,
    indices: Array,
    indptr: Array,
    wanted: Array,
    threshold: float,
    new_data: Array,
    new_indices: Array,
    new_indptr: Array,
) -> int:
    kept = faults = 0
    for row in range(len(wanted)):
        start = indptr[row]
        for i in range(start, indptr[row + 1] if wanted[row] else start):
            value = as_float(data[at(i)])
            if not 0 <= value < math.inf:
                faults |= _NEGATIVE if math.isfinite(value) else _NOT_FINITE
            if threshold >= 0:
                value = 1.0 if value > threshold else 0.0
            new_data[at(kept)], new_indices[at(kept)] = value, indices[at(i)] if len(indices) else i - start
            kept += value != 0
        new_indptr[row + 1] = kept
    return faults

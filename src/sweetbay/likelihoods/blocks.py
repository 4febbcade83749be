"""A matrix of any type and layout -> blocks of rows that fit the cache, in the one form that a kernel takes."""

from typing import Any

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.compute.threads import split
from sweetbay.text.rows import Rows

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


def cells(X: Any, block: slice) -> Rows:
    """The block's stored cells, unchecked. A dense block has no indices."""
    if is_dense(X):
        return Rows(
            dense(X, block).ravel(), np.empty(0, np.int32), np.arange(block.stop - block.start + 1) * X.shape[1]
        )
    indptr = X.indptr[block.start : block.stop + 1].astype(np.int64)
    own = slice(indptr[0], indptr[-1])
    return Rows(np.ascontiguousarray(X.data[own], np.float64), X.indices[own], indptr - indptr[0])

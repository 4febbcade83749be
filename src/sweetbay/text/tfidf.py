"""Term frequency times inverse document frequency."""

import math

import numpy as np

from sweetbay.compute.kernel import Array, as_float, at, kernel
from sweetbay.compute.threads import in_threads, split
from sweetbay.text.rows import Rows, add_columns

_POWERS = {None: 0, "l1": 1, "l2": 2}
_SMALL_LOGS = np.log(np.maximum(np.arange(64.0), 1))


def inverse_document_frequency(rows: Rows, width: int, smooth: bool) -> Array:
    """1 + log(documents / documents with the term). Smoothing adds one document that has every term."""

    def count(part: slice) -> Array:
        documents = np.zeros(width, np.int64)
        if not add_columns(rows.data[part], rows.indices[part], True, documents):
            raise ValueError("Input X contains NaN or infinity.")
        return documents

    size = int(rows.indptr[-1])
    documents = sum(in_threads(count, split(size, size, most=min(size // (3 * width), 8))))
    with np.errstate(divide="ignore"):
        return np.log((len(rows.indptr) - 1 + smooth) / (documents + smooth)) + 1


def weigh(rows: Rows, idf: Array | None, sublinear: bool, norm: str | None, out: Array) -> None:
    """Write each entry's weight to `out`, which may be `rows.data`."""
    factors = np.empty(0) if idf is None else idf

    def weigh_part(part: slice) -> bool:
        indptr = rows.indptr[part.start : part.stop + 1]
        return _weigh(rows.data, rows.indices, indptr, factors, sublinear, _POWERS[norm], out)

    if not all(in_threads(weigh_part, split(len(rows.indptr) - 1, len(rows.data)))):
        raise ValueError(
            "Input X contains NaN, infinity or a value too large to square"
            + (", or a negative count." if sublinear else ".")
        )


@kernel
def _weigh(data: Array, indices: Array, indptr: Array, idf: Array, sublinear: bool, power: int, out: Array) -> bool:
    """(count, or 1 + log count) * idf, over the row's norm. A term that no document had (infinite idf) weighs 0."""
    for row in range(len(indptr) - 1):
        total = 0.0
        for i in range(indptr[row], indptr[row + 1]):
            weight = as_float(data[at(i)])
            if sublinear and weight != 0:
                small = 0 < weight < len(_SMALL_LOGS) and weight == int(weight)
                weight = 1 + (_SMALL_LOGS[at(weight)] if small else math.log(weight))
            if len(idf):
                factor = idf[at(indices[at(i)])]
                weight *= factor if factor < math.inf else 0.0
            out[at(i)] = weight
            total += weight * weight if power == 2 else abs(weight)
        if not total < math.inf:
            return False
        if power and total:
            length = math.sqrt(total) if power == 2 else total
            for i in range(indptr[row], indptr[row + 1]):
                out[at(i)] /= length
    return True

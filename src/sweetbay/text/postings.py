"""Term numbers, row by row -> for each term, the rows that have it and its weight in each."""

import math
from typing import NamedTuple

import numpy as np

from sweetbay.compute.kernel import Array, as_int, at, kernel
from sweetbay.text.rows import DIGIT_BITS, sort_by_high_half

UNIT = 1 << 14  # A weight of 1. Weights are whole numbers, so that their sums do not depend on order.
_SQUARE_UNIT = 1 << 20
_SUBLINEAR = 1 + np.log(np.maximum(np.arange(256.0), 1))


class Postings(NamedTuple):
    """Three arrays in order of term, then one with a number for each row."""

    terms: Array
    rows: Array
    weights: Array  # 1 + log(count), scaled so that a row's weights have the L2 norm `UNIT`.
    distinct: Array  # The row's distinct terms. Each occurrence of an unknown term counts as one, here and in the norm.


def postings(ids: Array, indptr: Array, width: int) -> Postings:
    """`ids` holds numbers below `width`, or -1 for an unknown term."""
    size = len(ids)
    entries, per_row = np.empty((3, size), np.int32), np.zeros((3, len(indptr) - 1), np.int64)
    bits = max((width - 1).bit_length(), 1)
    passes = -(-bits // min(DIGIT_BITS, max(size.bit_length(), 4)))
    scratch = np.empty((2, size + 1), np.uint64), np.empty(1 << DIGIT_BITS, np.int64)
    count = _postings(ids, indptr, passes, -(-bits // passes), *scratch, entries, per_row)
    return Postings(entries[0, :count], entries[1, :count], entries[2, :count], per_row[0])


@kernel
def _sublinear(count: int) -> float:
    return _SUBLINEAR[at(count)] if count < len(_SUBLINEAR) else 1 + math.log(count)


@kernel
def _postings(
    ids: Array, indptr: Array, passes: int, bits: int, items: Array, places: Array, entries: Array, per_row: Array
) -> int:
    half, size = np.uint64(32), 0
    for row in range(len(indptr) - 1):
        before = size
        for i in range(indptr[row], indptr[row + 1]):
            items[0, at(size)] = np.uint64(ids[at(i)]) << half | np.uint64(row)
            size += ids[at(i)] >= 0
        per_row[0, row] = indptr[row + 1] - indptr[row] - (size - before)
        per_row[2, row] = per_row[0, row] * _SQUARE_UNIT
    sort_by_high_half(items, size, passes, bits, places)
    count, last, occurrences = 0, ~np.uint64(0), 0
    for i in range(size):
        item = items[at(passes & 1), i]
        count += item != last
        occurrences = occurrences + 1 if item == last else 1
        entries[0, at(count - 1)], entries[1, at(count - 1)] = item >> half, np.uint32(item)
        entries[2, at(count - 1)], last = occurrences, item
    for i in range(count):
        owner = at(entries[1, i])
        per_row[1, owner] += 1
        per_row[2, owner] += as_int(_sublinear(entries[2, i]) ** 2 * _SQUARE_UNIT)
    for row in range(len(indptr) - 1):
        per_row[0, row] += per_row[1, row]
        per_row[2, row] = UNIT * _SQUARE_UNIT / math.sqrt(max(per_row[2, row], 1) / _SQUARE_UNIT)  # Now the scale.
    for i in range(count):
        weight = _sublinear(entries[2, i]) * per_row[2, at(entries[1, i])] / _SQUARE_UNIT
        entries[2, i] = max(as_int(weight + 0.5), 1)
    return count

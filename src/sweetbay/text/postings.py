"""Term numbers, row by row -> for each term, the rows that have it and its weight in each."""

import math
from typing import NamedTuple

import numpy as np

from sweetbay.compute.kernel import Array, as_int, at, kernel
from sweetbay.text.rows import radix_digits, sort_by_high_half

UNIT = 1 << 14  # A weight of 1. Weights are whole numbers, so that their sums do not depend on order.
SQUARE_UNIT = 1 << 20
_SUBLINEAR = 1 + np.log(np.maximum(np.arange(256.0), 1))
_TERM, _ROW, _OCCURRENCES, _WEIGHT = range(4)
_DISTINCT, _SQUARES, _FACTOR = range(3)


class Postings(NamedTuple):
    """Four arrays with an item for each term in each row, in order of term. Then two with an item for each row."""

    terms: Array
    rows: Array
    occurrences: Array
    weights: Array  # 1 + log(count), scaled so that a row's weights have the L2 norm `UNIT`.
    distinct: Array  # The row's distinct terms. Each occurrence of an unknown term counts as one, here and in the norm.
    squares: Array  # The sum of the squares of the row's weights before scaling, in units of 1 / SQUARE_UNIT.


def postings(ids: Array, indptr: Array, width: int) -> Postings:
    """`ids` holds numbers below `width`, or -1 for an unknown term."""
    size = len(ids)
    entries, per_row = np.empty((4, size), np.int32), np.empty((3, len(indptr) - 1), np.int64)
    passes, digit_bits = radix_digits(width, size)
    items, digit_counts = np.empty((2, size + 1), np.uint64), np.empty(1 << digit_bits, np.int64)
    found = entries[:, : _postings(ids, indptr, passes, digit_bits, items, digit_counts, entries, per_row)]
    return Postings(found[0], found[1], found[2], found[3], per_row[_DISTINCT], per_row[_SQUARES])


@kernel
def _sublinear(count: int) -> float:
    return _SUBLINEAR[at(count)] if count < len(_SUBLINEAR) else 1 + math.log(count)


@kernel
def square_of_weight(occurrences: int) -> int:
    weight = _sublinear(occurrences)
    return as_int(weight * weight * SQUARE_UNIT)


@kernel
def _postings(
    ids: Array, indptr: Array, passes: int, bits: int, items: Array, digit_counts: Array, entries: Array, per_row: Array
) -> int:
    """Sort the occurrences by term, count each run of equal ones, and scale each row. Return the number of runs."""
    half, size = np.uint64(32), 0
    for row in range(len(indptr) - 1):
        before = size
        for i in range(indptr[row], indptr[row + 1]):
            items[0, at(size)] = np.uint64(ids[at(i)]) << half | np.uint64(row)
            size += ids[at(i)] >= 0
        unknown = indptr[row + 1] - indptr[row] - (size - before)
        per_row[_DISTINCT, row], per_row[_SQUARES, row] = unknown, unknown * SQUARE_UNIT
    sort_by_high_half(items, size, passes, bits, digit_counts)
    count, last, occurrences = 0, ~np.uint64(0), 0
    for i in range(size):
        item = items[at(passes & 1), i]
        count += item != last
        occurrences = occurrences + 1 if item == last else 1
        entries[_TERM, at(count - 1)], entries[_ROW, at(count - 1)] = item >> half, np.uint32(item)
        entries[_OCCURRENCES, at(count - 1)], last = occurrences, item
    for i in range(count):
        owner = at(entries[_ROW, i])
        per_row[_DISTINCT, owner] += 1
        per_row[_SQUARES, owner] += square_of_weight(entries[_OCCURRENCES, i])
    for row in range(len(indptr) - 1):
        per_row[_FACTOR, row] = UNIT * SQUARE_UNIT / math.sqrt(max(per_row[_SQUARES, row], 1) / SQUARE_UNIT)
    for i in range(count):
        weight = _sublinear(entries[_OCCURRENCES, i]) * per_row[_FACTOR, at(entries[_ROW, i])] / SQUARE_UNIT
        entries[_WEIGHT, i] = max(as_int(weight + 0.5), 1)
    return count

"""Term numbers -> rows of counts -> one sparse matrix."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from sweetbay.compute.kernel import Array, as_int, at, kernel
from sweetbay.compute.threads import in_threads

_MOST_DIGIT_BITS = 12
_ZERO = np.zeros(1, np.int64)
_INT32_MAX = np.iinfo(np.int32).max


class Rows(NamedTuple):
    """The three arrays of a CSR matrix."""

    data: Array
    indices: Array
    indptr: Array


def tally(ids: Array, indptr: Array, width: int) -> Rows:
    """Each row's distinct ids, as they first appear, and how often each occurs. An id of -1 is skipped."""
    indices = np.empty(len(ids) + 1, np.int32)
    counts = np.empty(len(ids), np.int32 if len(ids) < _INT32_MAX else np.int64)
    new_indptr = np.zeros(len(indptr), np.int64)
    _tally(ids, indptr, np.empty(width + 1, counts.dtype), counts, indices, new_indptr)
    return Rows(counts[: new_indptr[-1]].copy(), indices[: new_indptr[-1]].copy(), new_indptr)


def renumber(rows: Rows, numbers: Array) -> Rows:
    """Replace each index i by `numbers[i]` in place, and drop it if that is -1."""
    _renumber(*rows, numbers)
    return Rows(rows.data[: rows.indptr[-1]], rows.indices[: rows.indptr[-1]], rows.indptr)


def stack(parts: Sequence[Rows], width: int, dtype: type) -> Rows:
    """The parts' rows, one after another, each with its indices in order."""
    starts = [0, *accumulate(len(part.data) for part in parts)]
    index_type = np.int32 if starts[-1] <= _INT32_MAX else np.int64
    data: Array = np.empty(starts[-1], dtype)
    indices = np.empty(starts[-1], index_type)

    def sort(number: int) -> Array:
        part, place = parts[number], slice(starts[number], starts[number + 1])
        size = len(part.data)
        passes, bits = radix_digits(width, size)
        scratch = np.empty((2, size), np.uint64), np.empty(size, np.int32), np.empty(1 << bits, np.int64)
        _sort_rows(*part, passes, bits, *scratch, part.indptr.copy(), data[place], indices[place])
        return part.indptr[1:] + place.start

    indptr = np.concatenate([_ZERO, *in_threads(sort, range(len(parts)))], dtype=index_type)
    return Rows(data, indices, indptr)


def radix_digits(width: int, size: int) -> tuple[int, int]:
    """How many digits, of how many bits, sort `size` numbers below `width`. Few numbers are not worth many buckets.

    >>> radix_digits(100_000, 20_000), radix_digits(100_000, 50)
    ((2, 9), (3, 6))
    """
    bits = max((width - 1).bit_length(), 1)
    digits = math.ceil(bits / min(max(size.bit_length(), 4), _MOST_DIGIT_BITS))
    return digits, math.ceil(bits / digits)


@kernel
def add_columns(data: Array, indices: Array, binary: bool, sums: Array) -> bool:
    """Add each count to `sums[term]`; if `binary`, 1 for each that is not 0. Return whether all are finite."""
    finite = True
    for i in range(len(data)):
        sums[at(indices[i])] += as_int(data[i] != 0) if binary else as_int(data[i])
        finite &= math.isfinite(data[i])
    return finite


@kernel
def sort_by_high_half(items: Array, size: int, passes: int, bits: int, positions: Array) -> None:
    """A stable radix sort of `items[0, :size]`, `bits` at a time. The result is in `items[passes % 2]`."""
    digits = np.uint64((1 << bits) - 1)
    for turn in range(passes):
        source, target, shift = at(turn & 1), at(~turn & 1), np.uint64(32 + turn * bits)
        for digit in range(1 << bits):
            positions[digit] = 0
        for i in range(size):
            positions[items[source, i] >> shift & digits] += 1
        total = 0
        for digit in range(1 << bits):
            positions[digit], total = total, total + positions[digit]
        for i in range(size):
            item = items[source, i]
            place = positions[item >> shift & digits]
            positions[item >> shift & digits] = place + 1
            items[target, at(place)] = item


@kernel
def _tally(ids: Array, indptr: Array, seen: Array, counts: Array, indices: Array, new_indptr: Array) -> None:
    """`seen[id + 1]` counts an id in the row at hand. Only a row's own ids are cleared, however many others exist."""
    size = 0
    for row in range(1, len(indptr)):
        start = size
        for i in range(indptr[row - 1], indptr[row]):
            seen[at(ids[at(i)] + 1)] = 0
        seen[0] = 1  # So -1 is never new.
        for i in range(indptr[row - 1], indptr[row]):
            term = ids[at(i)]
            before = seen[at(term + 1)]
            seen[at(term + 1)] = before + 1
            indices[at(size)] = term
            size += before == 0
        for i in range(start, size):
            counts[at(i)] = seen[at(indices[at(i)] + 1)]
        new_indptr[row] = size


@kernel
def _renumber(data: Array, indices: Array, indptr: Array, numbers: Array) -> None:
    start = kept = 0
    for row in range(1, len(indptr)):
        for i in range(start, indptr[row]):
            number = numbers[at(indices[at(i)])]
            indices[at(kept)], data[at(kept)] = number, data[at(i)]
            kept += number >= 0
        start, indptr[row] = indptr[row], kept


@kernel
def _sort_rows(
    data: Array,
    indices: Array,
    indptr: Array,
    passes: int,
    bits: int,
    items: Array,
    row_of: Array,
    positions: Array,
    row_ends: Array,
    new_data: Array,
    new_indices: Array,
) -> None:
    """Radix-sort all entries by index, then deal them back to their rows. No branch depends on the data."""
    half = np.uint64(32)
    for row in range(len(indptr) - 1):
        for i in range(indptr[row], indptr[row + 1]):
            items[0, at(i)] = np.uint64(indices[at(i)]) << half | np.uint64(i)
            row_of[at(i)] = row
    sort_by_high_half(items, len(data), passes, bits, positions)
    for i in range(len(data)):
        item = items[at(passes & 1), i]
        origin = np.uint32(item)
        owner = at(row_of[origin])
        place = row_ends[owner]
        row_ends[owner] = place + 1
        new_indices[at(place)], new_data[at(place)] = item >> half, data[origin]

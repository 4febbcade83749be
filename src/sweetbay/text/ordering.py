"""Sort spans by their bytes. For UTF-8 that is the order of code points, in which Python sorts strings."""

import numpy as np

from sweetbay.compute.intrinsics import load8, reverse_bytes
from sweetbay.compute.kernel import ALL_BITS, Array, at, kernel
from sweetbay.compute.threads import in_threads, split
from sweetbay.text.spans import Spans

_FEW = 32  # Insertion sorts this many keys faster than a radix pass does.
_KEY, _SPAN = range(2)  # The columns of `items`.


def byte_order(spans: Spans) -> Array:
    """The permutation that sorts the spans."""
    count = len(spans.bounds)
    items = np.empty((count, 2), np.uint64)
    items[:, _SPAN] = np.arange(count, dtype=np.uint64)
    spare = np.empty_like(items)

    def sort(ranges: Array, leave: int) -> Array:
        pending = np.empty((int((ranges[:, 1] - ranges[:, 0]).sum()) // 2 + 1, 4), np.int64)
        left = np.empty_like(pending if leave else pending[:0])
        pending[: len(ranges)] = ranges
        return left[: _sort(*spans, items, spare, np.empty(257, np.int64), pending, len(ranges), leave, left)]

    if count > 1:
        tasks = len(split(count, 16 * count, most=16))
        ranges = sort(np.array([[0, count, 0, 1]]), count // tasks if tasks > 1 else 0)
        in_threads(lambda task: sort(ranges[task::tasks], 0), range(min(tasks, len(ranges))))
    return items[:, _SPAN].astype(np.int64)


@kernel
def _sort(
    data: Array,
    bounds: Array,
    items: Array,
    spare: Array,
    positions: Array,
    pending: Array,
    waiting: int,
    leave: int,
    left: Array,
) -> int:
    """A radix sort from the first byte on, of the ranges (start, stop, depth, keys are stale) in `pending`.

    A key is a span's seven bytes from `depth` on, then how many it has left, up to eight. Ranges of at most `leave`
    items are not sorted but listed in `left`, for other threads; their number is returned.
    """
    listed = 0
    while waiting:
        waiting -= 1
        start, stop, depth, stale = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2], pending[waiting, 3]
        if stop - start <= leave:
            left[listed, 0], left[listed, 1], left[listed, 2], left[listed, 3] = start, stop, depth, stale
            listed += 1
            continue
        if stale:
            for i in range(start, stop):
                first = bounds[items[at(i), _SPAN], 0] + depth
                length = min(bounds[items[at(i), _SPAN], 1] - first, 8)
                key = reverse_bytes(load8(data, first)) & ~(ALL_BITS >> np.uint64(8 * min(length, 7)))
                items[at(i), _KEY] = key | np.uint64(length)
        differ = np.uint64(0)
        for i in range(start, stop):
            differ |= items[at(i), _KEY] ^ items[at(start), _KEY]
        shift = np.uint64(0)
        if stop - start <= _FEW:
            for i in range(start + 1, stop):
                key, span, j = items[at(i), _KEY], items[at(i), _SPAN], i
                while j > start and items[at(j - 1), _KEY] > key:
                    items[at(j), _KEY], items[at(j), _SPAN] = items[at(j - 1), _KEY], items[at(j - 1), _SPAN]
                    j -= 1
                items[at(j), _KEY], items[at(j), _SPAN] = key, span
        elif differ:
            while differ >> shift > 255:
                shift += np.uint64(1)
            for digit in range(257):
                positions[digit] = 0
            for i in range(start, stop):
                positions[np.uint8(items[at(i), _KEY] >> shift) + np.uint64(1)] += 1
                spare[at(i), _KEY], spare[at(i), _SPAN] = items[at(i), _KEY], items[at(i), _SPAN]
            for digit in range(256):
                positions[digit + 1] += positions[digit]
            for i in range(start, stop):
                bucket = np.uint8(spare[at(i), _KEY] >> shift)
                place = at(start + positions[bucket])
                items[place, _KEY], items[place, _SPAN] = spare[at(i), _KEY], spare[at(i), _SPAN]
                positions[bucket] += 1
        run = start
        for i in range(start + 1, stop + 1):
            if i == stop or items[at(i), _KEY] >> shift != items[at(run), _KEY] >> shift:
                tied = shift == 0
                if i - run > 1 and (not tied or np.uint8(items[at(run), _KEY]) == 8):
                    pending[waiting, 0], pending[waiting, 1] = run, i
                    pending[waiting, 2], pending[waiting, 3] = depth + 7 * tied, tied
                    waiting += 1
                run = i
    return listed

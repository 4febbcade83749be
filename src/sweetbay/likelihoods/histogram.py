"""A histogram of numbers per class that merges exactly.

A number's bucket is its bit pattern, made to sort as numbers do, shifted right by the fewest bits that leave at most
`MOST_BUCKETS` occupied. That shift depends only on the set of numbers, not on their order or how they were batched.
"""

from typing import Any, NamedTuple

import numpy as np

from sweetbay.compute.intrinsics import mix
from sweetbay.compute.kernel import Array, as_int, at, kernel

MOST_BUCKETS = 2048
_SIGN = np.uint64(1 << 63)
_ODD = np.uint64(0x9E3779B97F4A7C15)
_GLANCE = 4 * MOST_BUCKETS


class Histogram(NamedTuple):
    shift: int
    keys: Array  # The occupied buckets, in order.
    counts: Array  # (buckets, classes)

    @classmethod
    def empty(cls, classes: int) -> "Histogram":
        return cls(0, np.zeros(0, np.uint64), np.zeros((0, classes), np.int64))

    def at_shift(self, shift: int) -> "Histogram":
        if shift == self.shift or not len(self.keys):
            return self._replace(shift=shift)
        keys, firsts = np.unique(self.keys >> np.uint64(shift - self.shift), return_index=True)
        return Histogram(shift, keys, np.add.reduceat(self.counts, firsts))

    def plus(self, other: "Histogram", sign: int = 1) -> "Histogram":
        """The sum, or with a sign of -1 the difference, in which a count may be below zero. The shift only grows."""
        own, other = (part.at_shift(max(self.shift, other.shift)) for part in (self, other))
        keys = np.union1d(own.keys, other.keys)
        counts = np.zeros((len(keys), own.counts.shape[1]), np.int64)
        counts[keys.searchsorted(own.keys)] = own.counts
        counts[keys.searchsorted(other.keys)] += sign * other.counts
        occupied = counts.any(1)
        return Histogram(own.shift, keys[occupied], counts[occupied]).at_shift(own.shift + _excess(keys[occupied]))

    def numbers(self, keys: Array, within: Any = 0.5) -> Array:
        """The number that lies the share `within` of the way through each bucket."""
        bits = (keys << np.uint64(self.shift)) + np.uint64(within * 2.0**self.shift)
        return np.nan_to_num(np.where(bits & _SIGN, bits ^ _SIGN, ~bits).view(np.float64))


def count(values: Array, labels: Array, classes: int, shift: int) -> Histogram:
    """The histogram of the values that are not NaN, at `shift` or the least larger one that it needs."""
    shift += _excess(np.sort(buckets(values[:_GLANCE], shift)[0]))
    keys, codes = buckets(values, shift)
    order = keys.argsort()
    extra = _excess(keys[order])
    merged, places = np.unique(keys >> np.uint64(extra), return_inverse=True)
    counts = np.zeros((len(merged) + 1, classes), np.int64)
    _add_rows(codes, np.append(places, len(merged)), labels, counts)
    return Histogram(shift + extra, merged, counts[:-1])


def buckets(values: Array, shift: int) -> tuple[Array, Array]:
    """The distinct buckets of the values, as they first appear, and each value's place among them; -1 for NaN."""
    codes, room = np.empty(len(values), np.int32), min(len(values), _GLANCE)
    while True:
        keys, slots = np.empty(room, np.uint64), np.full(2 << room.bit_length(), -1, np.int32)
        if (found := _buckets(values, shift, keys, slots, codes)) >= 0:
            return keys[:found], codes
        room = min(len(values), 16 * room)


def within_buckets(values: Array, shift: int) -> Array:
    """How far through its bucket each value lies, from 0 to 1."""
    shares = np.empty(len(values))
    _within_buckets(values, shift, shares)
    return shares


def _excess(keys: Array) -> int:
    """The fewest bits to drop from sorted, distinct keys so that at most `MOST_BUCKETS` are left."""
    if len(keys) <= MOST_BUCKETS:
        return 0
    # Two neighbours stay apart until the highest bit in which they differ is dropped.
    return int(np.partition(keys[1:] ^ keys[:-1], -MOST_BUCKETS)[-MOST_BUCKETS]).bit_length()


@kernel
def _in_order(value: float) -> np.uint64:
    bits = np.float64(value + 0.0).view(np.uint64)  # Adding 0 turns -0.0 into 0.0.
    return bits ^ (np.uint64(as_int(bits) >> 63) | _SIGN)


@kernel
def _within_buckets(values: Array, shift: int, shares: Array) -> None:
    for i in range(len(values)):
        shares[i] = np.int32(_in_order(values[i]) << np.uint64(64 - shift) >> np.uint64(34)) / 2**30


@kernel
def _buckets(values: Array, shift: int, keys: Array, slots: Array, codes: Array) -> int:
    """Return the number of distinct buckets, or -1 if `keys` has no room for them."""
    found, wrap = 0, np.uint64(len(slots) - 1)
    for i in range(len(values)):
        if values[i] != values[i]:
            codes[i] = -1
            continue
        key = _in_order(values[i]) >> np.uint64(shift)
        slot = mix(key, _ODD) * _ODD >> np.uint64(32) & wrap
        while slots[slot] >= 0 and keys[at(slots[slot])] != key:
            slot = (slot + np.uint64(1)) & wrap
        if slots[slot] < 0:
            if found == len(keys):
                return -1
            keys[found], slots[slot] = key, found
            found += 1
        codes[i] = slots[slot]
    return found


@kernel
def _add_rows(codes: Array, places: Array, labels: Array, counts: Array) -> None:
    for i in range(len(codes)):
        counts[at(places[codes[i]]), at(labels[i])] += 1

"""A histogram of numbers per class that merges exactly.

A number's bucket is its bit pattern, made to sort as numbers do, shifted right by the fewest bits that leave at most
`MOST_BUCKETS` occupied. That shift depends only on the set of numbers, not on their order or how they were batched.

The counts are sparse, so that they take no more room than the rows do, however many classes there are.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sweetbay.compute.intrinsics import bits_of, float_of, mix
from sweetbay.compute.kernel import GOLDEN, Array, as_int, at, kernel, step
from sweetbay.compute.searching import count_keys_up_to, count_up_to
from sweetbay.model.targets import ONE, Targets
from sweetbay.storage import Arrays, stored

MOST_BUCKETS = 2048
_SIGN = np.uint64(1 << 63)
_LARGEST = float(np.finfo(float).max)
_GLANCE = 4 * MOST_BUCKETS
CLASS_BITS = 16
CLASS_MASK = (1 << CLASS_BITS) - 1
_MOST_PLACES = 16  # A full table of buckets and classes is used if it has at most so many places for each entry.


class Histogram(NamedTuple):
    """An entry is a bucket and a class that occur together."""

    shift: int
    keys: Array  # (buckets,): the occupied ones, in order
    entries: Array  # (entries,): in order, each as `bucket << CLASS_BITS | class`
    weights: Array  # (entries,): summed over the rows
    classes: int

    @classmethod
    def empty(cls, classes: int) -> "Histogram":
        return cls(0, np.zeros(0, np.uint64), np.zeros(0, np.int64), np.zeros(0, np.int64), classes)

    @classmethod
    def of_counts(cls, shift: int, keys: Array, counts: Array) -> "Histogram":
        """`counts` is (buckets, classes)."""
        entries, weights = np.empty((2, np.count_nonzero(counts) + 1), np.int64)
        _list_entries(counts, entries, weights)
        return cls(shift, keys, entries[:-1], weights[:-1], counts.shape[1])

    @classmethod
    def of_state(cls, state: Arrays, classes: int) -> "Histogram":
        shift = int(stored(state, "shift", 1, top=63)[0])
        keys = stored(state, "keys", None, top=(1 << 64 - shift) - 1).astype(np.uint64)
        if len(keys) > MOST_BUCKETS or np.any(keys[1:] <= keys[:-1]):
            raise ValueError("a histogram's buckets are out of order")
        if "entries" not in state:
            return cls.of_counts(shift, keys, stored(state, "counts", len(keys), classes).astype(np.int64))
        entries = stored(state, "entries", None, top=(len(keys) << CLASS_BITS) - 1).astype(np.int64)
        if np.any(entries[1:] <= entries[:-1]) or np.any(entries & CLASS_MASK >= classes):
            raise ValueError("a histogram's entries are out of order")
        return cls(shift, keys, entries, stored(state, "counts", len(entries)).astype(np.int64), classes)

    def state(self) -> Arrays:
        """The counts are a full table, unless that would be nearly empty."""
        state = {"shift": np.array([self.shift]), "keys": self.keys}
        if len(self.keys) * self.classes <= _MOST_PLACES * len(self.entries):
            return state | {"counts": self.counts}
        return state | {"entries": self.entries, "counts": self.weights}

    @property
    def counts(self) -> Array:
        """(buckets, classes): summed weights"""
        return self.grouped(np.arange(len(self.keys)), len(self.keys))

    def grouped(self, groups: Array, size: int) -> Array:
        """(size, classes): the summed weights, where bucket b belongs to group `groups[b]`."""
        targets = Targets.single(self.entries & CLASS_MASK, self.weights)
        return targets.tally(groups.astype(np.int32).take(self.entries >> CLASS_BITS), size, self.classes)

    def at_shift(self, shift: int) -> "Histogram":
        if shift == self.shift or not len(self.keys):
            return self._replace(shift=shift)
        keys, moved = np.unique(self.keys >> np.uint64(shift - self.shift), return_inverse=True)
        return Histogram(shift, keys, *_summed(_in_buckets(self.entries, moved), self.weights), self.classes)

    def plus(self, other: "Histogram", sign: int = 1) -> "Histogram":
        """The sum, or with a sign of -1 the difference, in which a count may be below zero. The shift only grows."""
        own, other = (part.at_shift(max(self.shift, other.shift)) for part in (self, other))
        keys = np.union1d(own.keys, other.keys)
        entries = np.concatenate([_in_buckets(part.entries, keys.searchsorted(part.keys)) for part in (own, other)])
        entries, weights = _summed(entries, np.concatenate([own.weights, sign * other.weights]))
        occupied = np.zeros(len(keys), bool)
        occupied[entries >> CLASS_BITS] = True
        if not occupied.all():
            keys, entries = keys[occupied], _in_buckets(entries, occupied.cumsum() - 1)
        return Histogram(own.shift, keys, entries, weights, own.classes).at_shift(own.shift + _excess(keys))

    def with_classes(self, positions: Array, classes: int) -> "Histogram":
        """Class c becomes class `positions[c]`, or is dropped if that is -1."""
        if not len(self.entries):
            return self._replace(classes=classes)
        labels = positions.take(self.entries & CLASS_MASK)
        entries = self.entries & ~CLASS_MASK | labels
        return Histogram(self.shift, self.keys, *_summed(entries[labels >= 0], self.weights[labels >= 0]), classes)

    def numbers(self, keys: Array) -> Array:
        """The number in the middle of each bucket."""
        numbers = np.empty(len(keys))
        _middles(keys, self.shift, numbers)
        return numbers


class Stack(NamedTuple):
    """The histograms of several columns, end to end. Column j has the keys from `key_starts[j]` up to the next."""

    shifts: Array  # (columns,)
    key_starts: Array  # (columns + 1,)
    keys: Array
    entry_starts: Array  # (columns + 1,)
    entries: Array
    rows: Array  # (entries,): the weights, scaled so that an ordinary row is 1

    @classmethod
    def of(cls, histograms: Sequence[Histogram], scale: Array, values: Array, held_out: Targets) -> "Stack":
        """Less the held-out rows, whose `values` are (columns, rows). Buckets and entries that empty stay."""
        shifts, keys, entries, weights, _ = zip(*histograms, strict=True)
        stack = cls(
            np.array(shifts),
            np.cumsum([0, *map(len, keys)]),
            np.concatenate(keys),
            np.cumsum([0, *map(len, entries)]),
            np.concatenate(entries),
            np.concatenate(weights, dtype=np.float64),
        )
        for_rows = np.empty(held_out.size, np.uint64), np.empty(held_out.size, np.int64)
        _in_rows(*stack, values, *held_out, scale / ONE, *for_rows)
        return stack


def count(values: Array, targets: Targets, classes: int, shift: int) -> Histogram:
    """The histogram of the values that are not NaN, at `shift` or the least larger one that it needs."""
    if len(values) > _GLANCE:
        shift += _excess(np.sort(buckets(values[:_GLANCE], shift)[0]))
    keys, codes = buckets(values, shift)
    order, positions = keys.argsort(), np.empty(len(keys), np.int64)
    extra = _excess(keys := keys.take(order))
    keys = keys[: _merge_buckets(keys, order, extra, positions, codes)].copy()
    if len(keys) * classes <= _MOST_PLACES * len(values):
        return Histogram.of_counts(shift + extra, keys, targets.tally(codes, len(keys), classes))
    entries = codes.astype(np.int64).repeat(np.diff(targets.starts)) << CLASS_BITS | targets.labels
    return Histogram(shift + extra, keys, *_summed(entries[entries >= 0], targets.weights[entries >= 0]), classes)


def buckets(values: Array, shift: int) -> tuple[Array, Array]:
    """The distinct buckets of the values, as they first appear, and each value's place among them; -1 for NaN."""
    values = np.require(values, requirements="W")  # Read-only ones would have the kernel compiled twice.
    codes, room = np.empty(len(values), np.int32), min(len(values), _GLANCE)
    while True:
        keys = np.empty(room, np.uint64)
        if (found := find_buckets(values, shift, keys, hash_slots(room), codes)) >= 0:
            return keys[:found], codes
        room = min(len(values), 16 * room)


def within_buckets(values: Array, shift: int) -> Array:
    """`within_bucket` of each value."""
    shares = np.empty(len(values))
    _within_buckets(values, shift, shares)
    return shares


def hash_slots(keys: int) -> Array:
    """The room that `find_buckets` needs for so many keys. A small table can afford to be emptier, which is faster."""
    return np.empty((8 if keys < MOST_BUCKETS else 2) << keys.bit_length(), np.int32)


def _in_buckets(entries: Array, moved: Array) -> Array:
    """The entries, once bucket b has become bucket `moved[b]`."""
    return moved.take(entries >> CLASS_BITS) << CLASS_BITS | entries & CLASS_MASK


def _summed(entries: Array, weights: Array) -> tuple[Array, Array]:
    """Each entry once and in order, with its summed weight. Those with a sum of 0 are left out."""
    order = entries.argsort(kind="stable")
    entries = entries.take(order)
    lasts = np.flatnonzero(np.append(entries[1:] != entries[:-1], len(entries) > 0))
    sums = np.diff(weights.take(order).cumsum().take(lasts), prepend=0)
    return entries.take(lasts)[sums != 0], sums[sums != 0]


def _excess(keys: Array) -> int:
    """The fewest bits to drop from sorted, distinct keys so that at most `MOST_BUCKETS` are left."""
    if len(keys) <= MOST_BUCKETS:
        return 0
    # Two neighbours stay apart until the highest bit in which they differ is dropped.
    return int(np.partition(keys[1:] ^ keys[:-1], -MOST_BUCKETS)[-MOST_BUCKETS]).bit_length()


@step
def _in_order(value: float) -> np.uint64:
    bits: np.uint64 = bits_of(value + 0.0)  # Adding 0 turns -0.0 into 0.0.
    return bits ^ (np.uint64(as_int(bits) >> 63) | _SIGN)


@step
def number_in(key: np.uint64, shift: int, within: float) -> float:
    """The number that lies the share `within` of the way through a bucket. It is finite."""
    bits = (key << np.uint64(shift)) + np.uint64(within * (np.uint64(1) << np.uint64(shift)))
    number: float = float_of(bits ^ _SIGN if bits & _SIGN else ~bits)
    return min(max(number, -_LARGEST), _LARGEST) if number == number else 0.0


@kernel
def _middles(keys: Array, shift: int, numbers: Array) -> None:
    for i in range(len(keys)):
        numbers[i] = number_in(keys[i], shift, 0.5)


@step
def within_bucket(value: float, shift: int) -> float:
    """How far through its bucket the value lies, from 0 to 1. The shift is at least 1."""
    return np.int32(_in_order(value) << np.uint64(64 - shift) >> np.uint64(34)) / 2**30


@kernel
def _within_buckets(values: Array, shift: int, shares: Array) -> None:
    for i in range(len(values)):
        shares[i] = within_bucket(values[i], shift)


@kernel
def find_buckets(values: Array, shift: int, keys: Array, slots: Array, codes: Array) -> int:
    """The kernel of `buckets`. Return the number of distinct buckets, or -1 if `keys` has no room for them."""
    for i in range(len(slots)):
        slots[i] = -1
    found, wrap = 0, np.uint64(len(slots) - 1)
    for i in range(len(values)):
        if values[i] != values[i]:
            codes[i] = -1
            continue
        key = _in_order(values[i]) >> np.uint64(shift)
        slot = mix(key, GOLDEN) * GOLDEN >> np.uint64(32) & wrap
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
def _merge_buckets(keys: Array, order: Array, bits: int, positions: Array, codes: Array) -> int:
    """Drop so many bits from the sorted keys, in place. Return how many stay distinct, and renumber the codes."""
    kept = 0
    for i in range(len(keys)):
        key = keys[i] >> np.uint64(bits)
        kept += kept == 0 or key != keys[at(kept - 1)]
        keys[at(kept - 1)], positions[at(order[i])] = key, kept - 1
    for i in range(len(codes)):
        if codes[i] >= 0:
            codes[i] = positions[at(codes[i])]
    return kept


@kernel
def _list_entries(counts: Array, entries: Array, weights: Array) -> None:
    """The last two have room for one more. A count of 0 is written too and then overwritten, which saves a branch."""
    listed = 0
    for bucket in range(len(counts)):
        for c in range(counts.shape[1]):
            entries[at(listed)], weights[at(listed)] = bucket << CLASS_BITS | c, counts[bucket, c]
            listed += counts[bucket, c] != 0


@kernel
def _in_rows(
    shifts: Array,
    key_starts: Array,
    keys: Array,
    entry_starts: Array,
    entries: Array,
    rows: Array,
    values: Array,
    starts: Array,
    labels: Array,
    weights: Array,
    scale: Array,
    asked: Array,
    up_to: Array,
) -> None:
    for column in range(len(shifts)):
        own_keys, first = keys[key_starts[column] : key_starts[column + 1]], entry_starts[column]
        for row in range(len(asked)):
            asked[row] = _in_order(values[column, row]) >> np.uint64(shifts[column])
        count_keys_up_to(own_keys, asked, up_to)
        # Every bucket has an entry, so those of bucket b lie from b on, and at most this much further.
        spare = entry_starts[column + 1] - first - len(own_keys)
        for row in range(len(asked)):
            value, bucket = values[column, row], up_to[row] - 1
            for target in range(starts[row], starts[row + 1] if value == value and bucket >= 0 else 0):
                entry, start = bucket << CLASS_BITS | labels[target], first + bucket
                place = start + count_up_to(entries[start : start + spare + 1], entry) - 1
                if place >= start and entries[at(place)] == entry:
                    rows[at(place)] = max(rows[at(place)] - weights[target], 0.0)
    for i in range(len(rows)):
        rows[i] *= scale[at(entries[i] & CLASS_MASK)]

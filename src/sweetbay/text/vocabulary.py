"""A set of byte strings, numbered as they arrive: flat arrays and an open-addressing table."""

import secrets
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from sweetbay.compute.intrinsics import load8, mix, prefetch, store8
from sweetbay.compute.kernel import GOLDEN, Array, as_int, at, kernel
from sweetbay.text.ordering import byte_order
from sweetbay.text.spans import PADDING, Spans, Texts

# A slot is two integers. The first holds a term's first eight bytes. The second holds the term's number plus one in its
# low half, and in its high half a tag: the length and the next three bytes, or 255 and a hash of all the rest.
# So a term of up to 11 bytes is matched inside its slot, and a longer one is then compared in full.
_INLINE = 11
_BATCH = 128  # Slots are prefetched for this many terms, and then probed.
_LOW_BYTES = np.array([(1 << 8 * n) - 1 for n in range(9)], np.uint64)
_LOW_HALF = np.uint64(0xFFFFFFFF)
_HUGE = 1 << 23
_MOST_TERMS = 2**30

# No result depends on the hash, so a fresh seed costs nothing and keeps crafted text from filling one run of slots.
_SEED = np.array([secrets.randbits(64), secrets.randbits(64)], np.uint64)


class Vocabulary:
    """Many threads may `find` at once; `add` needs the vocabulary to itself.

    >>> vocabulary = Vocabulary.of(["dog", "cat"])
    >>> vocabulary.find(Texts.of(["cat", "bird"]).spans()).tolist()
    [1, -1]
    """

    def __init__(self, room: int = 256, byte_room: int = 2048) -> None:
        self._size = 0
        self._slots, self._offsets = _tables(room)
        self._data = np.empty(byte_room + PADDING, np.uint8)

    @classmethod
    def of_spans(cls, spans: Spans) -> Self:
        vocabulary = cls(len(spans.bounds), int((spans.bounds[:, 1] - spans.bounds[:, 0]).sum()))
        vocabulary.add(spans)
        return vocabulary

    @classmethod
    def of(cls, terms: Sequence[str]) -> Self:
        return cls.of_spans(Texts.of(terms).spans())

    def __len__(self) -> int:
        return self._size

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, tuple(self.texts())

    def texts(self) -> Texts:
        offsets = self._offsets[: self._size + 1]
        return Texts(self._data[: offsets[-1]], offsets)

    def terms(self) -> Spans:
        offsets = self._offsets[: self._size + 1]
        return Spans(self._data, np.column_stack([offsets[:-1], offsets[1:]]))

    def tolist(self) -> list[str]:
        return self.terms().tolist()

    def find(self, spans: Spans) -> Array:
        """Each span's number, or -1."""
        ids = np.empty(len(spans.bounds), np.int32)
        self._probe(spans, ids, 0, False)
        return ids

    def add(self, spans: Spans) -> Array:
        """Each span's number, a new one if need be."""
        ids = np.empty(len(spans.bounds), np.int32)
        done = 0
        while True:
            done, self._size = self._probe(spans, ids, done, True)
            if done == len(ids):
                return ids
            self._grow(int(spans.bounds[done, 1] - spans.bounds[done, 0]))

    def reserve(self, terms: int) -> None:
        """Make room for this many terms in all, in one step."""
        if terms >= len(self._offsets):
            if terms > _MOST_TERMS:
                raise ValueError(f"A vocabulary holds at most {_MOST_TERMS:,} terms.")
            slots, offsets = _tables(terms)
            offsets[: self._size + 1] = self._offsets[: self._size + 1]
            _rehash(self._slots, _SEED, slots)
            self._slots, self._offsets = slots, offsets

    def clear(self) -> None:
        """Drop every term, and keep the room."""
        self._size, self._slots = 0, np.zeros(self._slots.shape, np.uint64)

    def take(self, ids: Array) -> "Vocabulary":
        """The chosen terms, numbered anew."""
        return Vocabulary.of_spans(self.terms().take(ids))

    def in_order(self, ids: Array) -> Array:
        """`ids`, sorted by their terms' code points."""
        return ids[byte_order(self.terms().take(ids))]

    def _probe(self, spans: Spans, ids: Array, start: int, learn: bool) -> tuple[int, int]:
        keys = np.empty((_BATCH, 3), np.uint64)
        return _probe(*spans, start, learn, _SEED, self._slots, self._data, self._offsets, self._size, keys, ids)

    def _grow(self, length: int) -> None:
        """Make room for one more term, of `length` bytes."""
        used = int(self._offsets[self._size])
        if used + length + PADDING > len(self._data):
            data = np.empty(2 * (used + length) + PADDING, np.uint8)
            data[:used] = self._data[:used]
            self._data = data
        if self._size == len(self._offsets) - 1:
            self.reserve(self._size * (4 if self._size < 1 << 16 else 2))


def _tables(room: int) -> tuple[Array, Array]:
    """Slots for `room` terms, and their offsets. Half of the slots stay empty, or of a huge table a quarter."""
    slots = 1 << max(2 * room - 1 if room <= _HUGE // 2 else (4 * room - 1) // 3, 63).bit_length()
    return np.zeros((slots, 2), np.uint64), np.zeros((slots // 2 if slots < _HUGE else slots // 4 * 3) + 1, np.int64)


def _unpickle(data: Array, offsets: Array) -> Vocabulary:
    return Vocabulary.of_spans(Texts(data, offsets).spans())


@kernel
def _home(head: np.uint64, tag: np.uint64, seed: np.uint64, other_seed: np.uint64, slots: int) -> np.uint64:
    """Where probing starts. The hash's high bits choose, so a table keeps its order when it grows."""
    return (mix(head ^ seed, tag ^ other_seed) * GOLDEN >> np.uint64(32)) * np.uint64(slots) >> np.uint64(32)


@kernel
def _probe(
    data: Array,
    bounds: Array,
    start: int,
    learn: bool,
    seed: Array,
    slots: Array,
    terms: Array,
    offsets: Array,
    size: int,
    keys: Array,
    ids: Array,
) -> tuple[int, int]:
    """Number the spans from `start` on. Return how far it got before room ran out, and the vocabulary's size."""
    wrap, seed0, seed1 = np.uint64(len(slots) - 1), seed[0], seed[1]
    for batch in range(start, len(bounds), _BATCH):
        count = min(_BATCH, len(bounds) - batch)
        for k in range(count):
            first = bounds[at(batch + k), 0]
            length = bounds[at(batch + k), 1] - first
            head = load8(data, first) & _LOW_BYTES[at(min(length, 8))]
            tag = load8(data, first + 8) & _LOW_BYTES[at(min(max(length, 8), 16) - 8)]
            if length <= _INLINE:
                tag = (tag << np.uint64(8) | np.uint64(length)) << np.uint64(32)
            else:
                tag = mix(tag ^ seed0, load8(data, first + length - 8) ^ seed1) + np.uint64(length)
                for step in range(16, length - 8, 8):
                    tag = mix(tag ^ seed0, load8(data, first + step) ^ seed1)
                tag = (tag | np.uint64(255)) << np.uint64(32)
            slot = _home(head, tag, seed0, seed1, len(slots))
            prefetch(slots, 2 * as_int(slot))
            keys[k, 0], keys[k, 1], keys[k, 2] = head, tag, slot
        for k in range(count):
            head, tag, slot = keys[k, 0], keys[k, 1], keys[k, 2]
            first = bounds[at(batch + k), 0]
            length = bounds[at(batch + k), 1] - first
            while True:
                entry = slots[slot, 1]
                term = as_int(entry & _LOW_HALF) - 1
                if term < 0:
                    break
                if (slots[slot, 0] ^ head) | (entry & ~_LOW_HALF ^ tag) == 0:
                    if length <= _INLINE:
                        break
                    stored = offsets[at(term)]
                    if offsets[at(term + 1)] - stored == length:
                        differ = load8(terms, stored + length - 8) ^ load8(data, first + length - 8)
                        step = 8
                        while step < length - 8 and not differ:
                            differ = load8(terms, stored + step) ^ load8(data, first + step)
                            step += 8
                        if not differ:
                            break
                slot = (slot + np.uint64(1)) & wrap
            if learn and term < 0:
                stored = offsets[at(size)]
                if size == len(offsets) - 1 or stored + length + PADDING > len(terms):
                    return batch + k, size
                store8(terms, stored, head)
                store8(terms, stored + 8, load8(data, first + 8))
                step = 16
                while step < length:
                    store8(terms, stored + step, load8(data, first + step))
                    step += 8
                term = size
                size += 1
                offsets[at(size)] = stored + length
                slots[slot, 0], slots[slot, 1] = head, tag | np.uint64(size)
            ids[at(batch + k)] = term
    return len(bounds), size


@kernel
def _rehash(old: Array, seed: Array, slots: Array) -> None:
    wrap = np.uint64(len(slots) - 1)
    for i in range(len(old)):
        head, entry = old[i, 0], old[i, 1]
        if entry:
            slot = _home(head, entry & ~_LOW_HALF, seed[0], seed[1], len(slots))
            while slots[slot, 1]:
                slot = (slot + np.uint64(1)) & wrap
            slots[slot, 0], slots[slot, 1] = head, entry

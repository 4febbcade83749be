"""A set of byte strings, numbered as they arrive: flat arrays and an open-addressing table."""

import secrets
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from sweetbay.compute.intrinsics import load8, mix, prefetch
from sweetbay.compute.kernel import GOLDEN, Array, as_int, at, kernel, step
from sweetbay.text.ordering import byte_order
from sweetbay.text.spans import PADDING, Spans, Texts, copy_bytes

# A slot is two integers. The first holds a term's first eight bytes. The second holds the term's number plus one in its
# low half, and in its high half a tag: the length and the next three bytes, or 255 and a hash of all the rest.
# So a term of up to 11 bytes is matched inside its slot, and a longer one is then compared in full.
_INLINE = 11
_BATCH = 256  # Slots are prefetched for this many terms, and then probed.
_HEAD, _TAG, _SLOT, _LONG, _LISTED = range(5)  # The rows of `work`: three values for each span, and two lists of spans.
_MISTAKEN = -2
_OWN_BYTES = (np.tri(17, 16, -1, np.uint8) * 255).view(np.uint64)  # Row n keeps the first n of 16 bytes.
_HALF, _LOW_HALF = np.uint64(32), np.uint64(0xFFFFFFFF)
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
        return Vocabulary.of_spans(Spans.between(self._data, self._offsets, ids))

    def in_order(self, ids: Array) -> Array:
        """`ids`, sorted by their terms' code points."""
        return ids[byte_order(Spans.between(self._data, self._offsets, ids))]

    def _probe(self, spans: Spans, ids: Array, start: int, learn: bool) -> tuple[int, int]:
        work = np.empty((5, _BATCH), np.uint64)
        return _probe(*spans, start, learn, _SEED, self._slots, self._data, self._offsets, self._size, work, ids)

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


@step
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
    work: Array,
    ids: Array,
) -> tuple[int, int]:
    """Number the spans from `start` on. Return how far it got before room ran out, and the vocabulary's size.

    The processor cannot guess whether a term is long, known or in its first slot. So no pass over a batch branches on
    that: it lists the spans that need more work, and a later pass takes that list.
    """
    for first in range(start, len(bounds), _BATCH):
        batch, found = bounds[first : first + _BATCH], ids[first : first + _BATCH]
        long = _make_keys(data, batch, seed, slots, work)
        _find_keys(slots, len(batch), work, found)
        _confirm_long(data, batch, terms, offsets, long, work, found)
        listed = 0
        for k in range(len(batch)):
            work[_LISTED, at(listed)] = k
            listed += found[k] < (0 if learn else -1)
        for item in range(listed):
            k = work[_LISTED, item]
            head, tag, slot = work[_HEAD, k], work[_TAG, k], work[_SLOT, k]
            source, length = batch[k, 0], batch[k, 1] - batch[k, 0]
            while True:
                term = as_int(slots[slot, 1] & _LOW_HALF) - 1
                if term < 0 or (
                    _has_key(slots, slot, head, tag)
                    and (length <= _INLINE or _is_term(terms, offsets, term, data, source, length))
                ):
                    break
                slot = (slot + np.uint64(1)) & np.uint64(len(slots) - 1)
            if learn and term < 0:
                stored = offsets[at(size)]
                if size == len(offsets) - 1 or stored + length + PADDING > len(terms):
                    return first + as_int(k), size
                copy_bytes(data, source, length, terms, stored)
                term = size
                size += 1
                offsets[at(size)] = stored + length
                slots[slot, 0], slots[slot, 1] = head, tag | np.uint64(size)
            found[k] = term
    return len(bounds), size


@step
def _make_keys(data: Array, bounds: Array, seed: Array, slots: Array, work: Array) -> int:
    """Work out each span's head, tag and first slot. List the long spans, and return their number."""
    seed0, seed1, long = seed[0], seed[1], 0
    for k in range(len(bounds)):
        source, length = bounds[k, 0], bounds[k, 1] - bounds[k, 0]
        work[_HEAD, k] = load8(data, source) & _OWN_BYTES[at(min(length, 16)), 0]
        rest = load8(data, source + 8) & _OWN_BYTES[at(min(length, 16)), 1]
        work[_TAG, k] = rest if length > _INLINE else (rest << np.uint64(8) | np.uint64(length)) << _HALF
        work[_LONG, at(long)] = k
        long += length > _INLINE
    for item in range(long):
        span = work[_LONG, item]
        source, end = bounds[span, 0], bounds[span, 1]
        digest = mix(work[_TAG, span] ^ seed0, load8(data, end - 8) ^ seed1) + np.uint64(end - source)
        position = source + 16
        while position < end - 8:
            digest = mix(digest ^ seed0, load8(data, position) ^ seed1)
            position += 8
        work[_TAG, span] = (digest | np.uint64(255)) << _HALF
    for k in range(len(bounds)):
        slot = _home(work[_HEAD, k], work[_TAG, k], seed0, seed1, len(slots))
        prefetch(slots, 2 * as_int(slot))
        work[_SLOT, k], work[_LISTED, k] = slot, k
    return long


@step
def _find_keys(slots: Array, waiting: int, work: Array, ids: Array) -> None:
    """Move each listed span on, a slot a round, until its slot is empty or has its key. Note the number there."""
    while waiting:
        listed = 0
        for item in range(waiting):
            k = work[_LISTED, item]
            slot = work[_SLOT, k]
            term = as_int(slots[slot, 1] & _LOW_HALF) - 1
            moves = (term >= 0) & (not _has_key(slots, slot, work[_HEAD, k], work[_TAG, k]))
            slot = (slot + np.uint64(moves)) & np.uint64(len(slots) - 1)
            prefetch(slots, 2 * as_int(slot))
            ids[k], work[_SLOT, k], work[_LISTED, at(listed)] = term, slot, k
            listed += moves
        waiting = listed


@step
def _confirm_long(data: Array, bounds: Array, terms: Array, offsets: Array, long: int, work: Array, ids: Array) -> None:
    """A long term's key holds only a hash of its end. Mark the spans that differ from the term of their key."""
    listed = 0
    for item in range(long):
        k = work[_LONG, item]
        prefetch(offsets, as_int(ids[k]))
        work[_LISTED, at(listed)] = k
        listed += ids[k] >= 0
    for item in range(listed):
        k = work[_LISTED, item]
        if not _is_term(terms, offsets, as_int(ids[k]), data, bounds[k, 0], bounds[k, 1] - bounds[k, 0]):
            ids[k] = _MISTAKEN


@step
def _has_key(slots: Array, slot: np.uint64, head: np.uint64, tag: np.uint64) -> bool:
    return (slots[slot, 0] ^ head) | (slots[slot, 1] & ~_LOW_HALF ^ tag) == 0


@step
def _is_term(terms: Array, offsets: Array, term: int, data: Array, source: int, length: int) -> bool:
    """Whether a long span is a term that has the same first eight bytes."""
    stored = offsets[at(term)]
    if offsets[at(term + 1)] - stored != length:
        return False
    last, position = length - 8, 16
    differ = load8(terms, stored + last) ^ load8(data, source + last)
    differ |= load8(terms, stored + min(last, 8)) ^ load8(data, source + min(last, 8))
    while position < last and not differ:
        differ = load8(terms, stored + position) ^ load8(data, source + position)
        position += 8
    return not differ


@kernel
def _rehash(old: Array, seed: Array, slots: Array) -> None:
    """An empty slot is all zeros. It is copied like the others and changes nothing, which saves a branch."""
    wrap = np.uint64(len(slots) - 1)
    for i in range(len(old)):
        head, entry = old[i, 0], old[i, 1]
        slot = _home(head, entry & ~_LOW_HALF, seed[0], seed[1], len(slots))
        while min(entry, slots[slot, 1]):
            slot = (slot + np.uint64(1)) & wrap
        slots[slot, 0] |= head
        slots[slot, 1] |= entry

"""Folded text -> the terms of each document: words, runs of words and runs of characters."""

from typing import NamedTuple

import numpy as np

from sweetbay.compute.intrinsics import at_least64, count_ones, trailing_zeros
from sweetbay.compute.kernel import ALL_BITS, Array, at, kernel, step
from sweetbay.text.folding import BLOCK
from sweetbay.text.spans import GAP, PADDING, SPACE, Spans, Texts
from sweetbay.text.vocabulary import Vocabulary

_WITH_SPACES = np.array([-1, 1])
_UNROLLED = 12  # Few blocks have more words than this, so the processor guesses right where their loop ends.


class Terms(NamedTuple):
    """Document d has the spans from `indptr[d]` up to `indptr[d + 1]`."""

    spans: Spans
    indptr: Array

    def take(self, kept: Array) -> "Terms":
        """Only the spans at these positions, which are in order."""
        return Terms(self.spans.take(kept), kept.searchsorted(self.indptr))


def words(folded: Texts, shortest: int = 1) -> Terms:
    """The runs between gaps that have at least `shortest` characters."""
    bounds, indptr = _room_for(folded.offsets[-1] // 2 + _UNROLLED, folded.offsets)
    _find_words(*folded, shortest, bounds, indptr)
    return Terms(Spans(folded.data, bounds[: indptr[-1]]), indptr)


def without(terms: Terms, unwanted: Vocabulary) -> Terms:
    return terms.take(np.flatnonzero(unwanted.find(terms.spans) < 0))


def word_ngrams(terms: Terms, least: int, most: int) -> Terms:
    """Each run of `least` to `most` words, with one space between them."""
    if most == 1:
        return terms
    joined = terms.spans.joined(SPACE)
    most = min(most, int((terms.indptr[1:] - terms.indptr[:-1]).max(initial=0)))
    bounds, indptr = _room_for(len(joined.bounds) * (most - least + 1), terms.indptr)
    _word_ngrams(joined.bounds, terms.indptr, least, most, bounds, indptr)
    return Terms(Spans(joined.data, bounds[: indptr[-1]]), indptr)


def word_pieces(terms: Terms, least: int, most: int, shortest: int = 1) -> Terms:
    """Each run of `least` to `most` characters in a word with a space on both sides. A shorter word counts whole.

    Words of under `shortest` characters are left out.
    """
    data, bounds = terms.spans.joined(SPACE)
    indptr = terms.indptr
    if shortest > 1:
        indptr = np.zeros(len(indptr), np.int64)
        _keep_long_words(data, terms.indptr, shortest, bounds, indptr)
    return _pieces(Terms(Spans(data, bounds[: indptr[-1]] + _WITH_SPACES), indptr), least, most, True)


def text_pieces(folded: Texts, least: int, most: int) -> Terms:
    """Each run of `least` to `most` characters. In `folded`, a gap stands before each white-space character."""
    count = len(folded.offsets) - 1
    squeezed = Spans(np.empty(folded.offsets[-1] + PADDING, np.uint8), np.empty((count, 2), np.int64))
    _squeeze_white_space(folded.data, folded.offsets, *squeezed)
    return _pieces(Terms(squeezed, np.arange(count + 1)), least, most, False)


def _pieces(terms: Terms, least: int, most: int, keep_short: bool) -> Terms:
    data, whole = terms.spans
    longest = most if most - least < 8 else min(most, int((whole[:, 1] - whole[:, 0]).max(initial=0)))
    bounds, indptr = _room_for((len(data) + len(whole)) * max(longest - least + 1, 1), terms.indptr)
    _character_ngrams(data, whole, terms.indptr, least, most, keep_short, bounds, indptr)
    return Terms(Spans(data, bounds[: indptr[-1]]), indptr)


def _room_for(spans: int, indptr: Array) -> tuple[Array, Array]:
    return np.empty((max(spans, 0), 2), np.int64), np.zeros(len(indptr), np.int64)


@step
def _width(lead: int) -> int:
    """The bytes in the UTF-8 character that starts with `lead`."""
    return 1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)


@kernel
def _find_words(data: Array, offsets: Array, shortest: int, bounds: Array, indptr: Array) -> None:
    """Bit i of a mask tells of byte i of a block. Words of one byte are dropped in the masks, at no cost a word."""
    one, top = np.uint64(1), np.uint64(BLOCK - 1)
    started = 0
    for text in range(1, len(offsets)):
        first = ended = started
        end = offsets[text]
        before = kept_before = beyond_ascii = np.uint64(0)
        for block in range(offsets[text - 1], end, BLOCK):
            gaps = at_least64(data, block, GAP)
            letters = ~gaps & ALL_BITS >> np.uint64(max(block + BLOCK - end, 0))
            kept = letters
            if shortest > 1:
                kept &= letters << one | before | ~at_least64(data, block + 1, GAP)
                beyond_ascii |= letters & at_least64(data, block, 0x80)
            follows = kept << one | kept_before
            started = _list_bits(kept & ~follows, block, bounds, started, 0)
            ended = _list_bits(follows & ~kept, block, bounds, ended, 1)
            before, kept_before = letters >> top, kept >> top
        if shortest > 2 or beyond_ascii:
            started = _copy_long_words(data, shortest, bounds, first, started, first)
        indptr[text] = started


@step
def _list_bits(bits: np.uint64, block: int, bounds: Array, found: int, side: int) -> int:
    """Write the positions of the set bits from `bounds[found, side]` on. Some rows after them get rubbish."""
    total = found + count_ones(bits)
    while True:
        for _ in range(_UNROLLED):
            bounds[at(found), side] = block + trailing_zeros(bits)
            bits &= bits - np.uint64(1)
            found += 1
        if not bits:
            return total


@kernel
def _keep_long_words(data: Array, word_indptr: Array, shortest: int, bounds: Array, indptr: Array) -> None:
    for text in range(1, len(indptr)):
        first, stop = word_indptr[text - 1], word_indptr[text]
        indptr[text] = _copy_long_words(data, shortest, bounds, first, stop, indptr[text - 1])


@step
def _copy_long_words(data: Array, shortest: int, bounds: Array, first: int, stop: int, kept: int) -> int:
    """Of the words from `first` up to `stop`, move the long ones to `kept` and on. Return where they end."""
    for word in range(first, stop):
        start, end = bounds[at(word), 0], bounds[at(word), 1]
        last_needed = start
        for _ in range(shortest - 1):
            last_needed = min(last_needed + _width(data[at(last_needed)]), end)
        bounds[at(kept), 0], bounds[at(kept), 1] = start, end
        kept += last_needed < end
    return kept


@kernel
def _word_ngrams(words: Array, word_indptr: Array, least: int, most: int, bounds: Array, indptr: Array) -> None:
    found = 0
    for text in range(1, len(indptr)):
        first, stop = word_indptr[text - 1], word_indptr[text]
        for n in range(least, min(most, stop - first) + 1):
            for word in range(first, stop - n + 1):
                bounds[at(found), 0], bounds[at(found), 1] = words[at(word), 0], words[at(word + n - 1), 1]
                found += 1
        indptr[text] = found


@kernel
def _character_ngrams(
    data: Array,
    whole: Array,
    whole_indptr: Array,
    least: int,
    most: int,
    keep_short: bool,
    bounds: Array,
    indptr: Array,
) -> None:
    found = 0
    for text in range(1, len(indptr)):
        for span in range(whole_indptr[text - 1], whole_indptr[text]):
            first, stop = whole[span, 0], whole[span, 1]
            first_end = first
            for n in range(1, most + 1):
                if first_end == stop:
                    if keep_short and n <= least:
                        bounds[at(found), 0], bounds[at(found), 1] = first, stop
                        found += 1
                    break
                first_end += _width(data[at(first_end)])
                start, end = first, first_end
                while n >= least:
                    bounds[at(found), 0], bounds[at(found), 1] = start, end
                    found += 1
                    if end == stop:
                        break
                    start += _width(data[at(start)])
                    end += _width(data[at(end)])
        indptr[text] = found


@kernel
def _squeeze_white_space(data: Array, offsets: Array, out: Array, bounds: Array) -> None:
    """Two or more white-space characters become one space. One alone stays what it is."""
    o = 0
    for text in range(len(bounds)):
        i, end = offsets[text], offsets[text + 1] - 1
        bounds[text, 0] = o
        while i < end:
            first, run = i, 0
            while i < end and data[at(i)] == GAP:
                i += 1 + _width(data[at(i + 1)])
                run += 1
            if run > 1:
                out[at(o)] = SPACE
            else:
                i = first + run
                out[at(o)] = data[at(i)]
                i += 1
            o += 1
        bounds[text, 1] = o

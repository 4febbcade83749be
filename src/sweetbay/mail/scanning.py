"""Many messages' passages -> their token ids, on the compiled scanner. `tokens.py` gives the same, more slowly."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from sweetbay.compute.kernel import Array, at, kernel
from sweetbay.mail import blake2b
from sweetbay.mail.packing import IdRuns, packed
from sweetbay.mail.strings import Strings
from sweetbay.mail.tokens import IN_NAME, TokenIds, room_after
from sweetbay.text.scanner import Terms
from sweetbay.text.spans import PADDING, Spans, Texts
from sweetbay.text.tokens import scan_normalised
from sweetbay.text.vocabulary import Vocabulary

_USUAL_TOKENS, _MOST_REMEMBERED = 1 << 17, 2_000_000
_IN_NAME = np.array([bool(re.match(IN_NAME, chr(byte))) for byte in range(256)])
_DOT, _AT_SIGN = b".@"


class Scanner:
    """It remembers the id of each token that it has met, so that each is hashed once."""

    def __init__(self) -> None:
        # Once glibc has freed a block this large, it keeps smaller ones for reuse, which spares each batch new pages.
        np.empty(30 << 20, np.uint8)
        self._forget()

    def token_ids(self, passages: Sequence[Strings]) -> list[TokenIds]:
        """`passages` has one `Strings` for each attribute of `Passages`."""
        if len(self._tokens) > _MOST_REMEMBERED:
            self._forget()
        whole, field_tags, fields, tags, texts, bodies = passages
        tagged = [
            (self._ids_of(_texts(whole).spans()), whole.starts),
            (self._ids_of(_texts(field_tags).spans()), field_tags.starts),
            self._tagged(field_tags, scan_normalised(_texts(fields))),
            self._tagged(field_tags, _names(_texts(fields))),
            self._tagged(tags, scan_normalised(_texts(texts))),
        ]
        return packed(tagged, self._words(bodies))

    def _forget(self) -> None:
        self._tokens, self._ids = Vocabulary(_USUAL_TOKENS), np.empty(_USUAL_TOKENS, np.int64)

    def _tagged(self, tags: Strings, terms: Terms) -> IdRuns:
        """For each message, the ids of its texts' terms, each with its text's tag in front."""
        (data, bounds), tag_texts = terms.spans, _texts(tags)
        size = np.diff(tag_texts.offsets) @ np.diff(terms.indptr) + (bounds[:, 1] - bounds[:, 0]).sum()
        tagged = Spans(np.empty(size + PADDING, np.uint8), np.empty_like(bounds))
        _put_tags_before(*tag_texts, data, bounds, terms.indptr, *tagged)
        return self._ids_of(tagged), terms.indptr[tags.starts].tolist()

    def _words(self, bodies: Strings) -> IdRuns:
        """For each message, the ids of as many of its words as there is room for."""
        terms = scan_normalised(_texts(bodies))
        found, kept = np.diff(terms.indptr).tolist(), []
        for first, stop in pairwise(bodies.starts):
            words = 0
            for count in found[first:stop]:
                kept.append(min(count, room_after(words)))
                words += kept[-1]
        starts = np.cumsum([0, *kept])
        positions = np.arange(starts[-1]) + (terms.indptr - starts)[:-1].repeat(kept)
        return self._ids_of(terms.spans.take(positions)), starts[bodies.starts].tolist()

    def _ids_of(self, spans: Spans) -> Array:
        known = len(self._tokens)
        numbers = self._tokens.add(spans)
        if len(self._tokens) > len(self._ids):
            self._ids = np.resize(self._ids, 2 * len(self._tokens))
        new = self._tokens.texts().part(slice(known, len(self._tokens)))
        self._ids[known : len(self._tokens)] = blake2b.token_ids(new.spans())
        return self._ids.take(numbers)


def _texts(strings: Strings) -> Texts:
    return Texts(np.frombuffer(strings.data, np.uint8), np.frombuffer(strings.offsets, np.int64))


def _names(texts: Texts) -> Terms:
    data = texts.spans().data
    bounds, indptr = np.empty((len(data) // 3, 2), np.int64), np.zeros(len(texts.offsets), np.int64)
    _find_names(data, texts.offsets, bounds, indptr)
    return Terms(Spans(data, bounds[: indptr[-1]]), indptr)


@kernel
def _find_names(data: Array, offsets: Array, bounds: Array, indptr: Array) -> None:
    """Names of hosts and mailboxes: two or more runs of name characters, with one dot or at sign between each two."""
    found = 0
    for text in range(1, len(offsets)):
        i, end = offsets[text - 1], offsets[text]
        while i < end:
            start, runs = i, 0
            while i < end and _IN_NAME[data[at(i)]]:
                while i < end and _IN_NAME[data[at(i)]]:
                    i += 1
                runs += 1
                bounds[at(found), 0], bounds[at(found), 1] = start, i
                if i < end and (data[at(i)] == _DOT or data[at(i)] == _AT_SIGN):
                    i += 1
            if runs > 1:
                found += 1
            elif runs == 0:
                i += 1
        indptr[text] = found


@kernel
def _put_tags_before(
    tags: Array, tag_offsets: Array, data: Array, bounds: Array, indptr: Array, out: Array, out_bounds: Array
) -> None:
    """Write each term of each text to `out`, behind that text's tag."""
    written = 0
    for text in range(len(indptr) - 1):
        for term in range(indptr[text], indptr[text + 1]):
            out_bounds[at(term), 0] = written
            for i in range(tag_offsets[text], tag_offsets[text + 1]):
                out[at(written)] = tags[at(i)]
                written += 1
            for i in range(bounds[at(term), 0], bounds[at(term), 1]):
                out[at(written)] = data[at(i)]
                written += 1
            out_bounds[at(term), 1] = written

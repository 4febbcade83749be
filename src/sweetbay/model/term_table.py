"""A vocabulary with counts for each term: one view of a text, or the values of a category."""

import threading

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.likelihoods.term_counts import Entries, TermCounts
from sweetbay.model.view import State
from sweetbay.storage import stored
from sweetbay.text.spans import Spans, Texts
from sweetbay.text.vocabulary import Vocabulary


class TermTable:
    """Threads learn at once by taking turns at the vocabulary and at the counts.

    How terms are numbered then depends on timing, so no result may depend on their numbers.
    """

    def __init__(self, classes: int) -> None:
        self.vocabulary, self.counts = Vocabulary(), TermCounts(classes)
        self._numbering, self._counting = threading.Lock(), threading.Lock()
        self._has_forgotten = False

    def number(self, spans: Spans, learn: bool) -> Array:
        if learn:
            with self._numbering:
                return self.vocabulary.add(spans)
        ids = self.vocabulary.find(spans)
        if self._has_forgotten and len(rows := self.counts.rows()):
            ids[
                rows[np.minimum(ids, len(rows) - 1)] == 0
            ] = -1  # A forgotten term keeps its number, but is unknown again.
        return ids

    def add(self, terms: Array, classes: Array, amounts: Array, rows: Array) -> None:
        with self._counting:
            self.counts.add(terms, classes, amounts, rows)

    def live(self) -> Array:
        """The terms that have counts."""
        ids = np.flatnonzero(self.counts.rows())
        return ids[self.counts.records[ids, 0].astype(np.uint16) != 0]

    def counts_state(self, ids: Array, prefix: str) -> State:
        return {f"{prefix}.{name}": array for name, array in self.counts.take(ids)._asdict().items()}

    def state(self, prefix: str, canonical: bool) -> tuple[Array, State]:
        """The live terms, and their bytes and counts."""
        ids = self.vocabulary.in_order(self.live()) if canonical else self.live()
        data, offsets = self.vocabulary.texts().take(ids)
        terms = {f"{prefix}.bytes": data, f"{prefix}.lengths": np.diff(offsets)}
        return ids, terms | self.counts_state(ids, prefix)

    def absorb(self, spans: Spans, state: State, prefix: str, places: Array, sign: int) -> None:
        """Add or subtract the counts of these terms."""
        entries = _entries(state, prefix, len(spans.bounds), places)
        self.vocabulary.reserve(len(spans.bounds))
        ids = self.number(spans, learn=sign > 0)
        self.counts.add_entries(ids, entries, sign)
        self._has_forgotten |= sign < 0

    def covers(self, spans: Spans, state: State, prefix: str, places: Array) -> bool:
        return self.counts.covers(self.vocabulary.find(spans), _entries(state, prefix, len(spans.bounds), places))


def stored_terms(state: State, prefix: str) -> Spans:
    data = stored(state, f"{prefix}.bytes", None, top=0xF4).astype(np.uint8, copy=False)
    lengths = stored(state, f"{prefix}.lengths", None, top=len(data))
    offsets = np.concatenate([[0], lengths.cumsum(dtype=np.int64)])
    if offsets[-1] != len(data):
        raise ValueError(f"the terms of {prefix!r} do not fit their bytes")
    return Texts(data, offsets).spans()


def _entries(state: State, prefix: str, terms: int, places: Array) -> Entries:
    rows = stored(state, f"{prefix}.rows", terms).astype(np.int64, copy=False)
    sizes = stored(state, f"{prefix}.sizes", terms, top=len(places)).astype(np.int64, copy=False)
    if not sizes.all():
        raise ValueError(f"a term of {prefix!r} has no counts")
    classes = stored(state, f"{prefix}.classes", int(sizes.sum()), top=len(places) - 1)
    amounts = stored(state, f"{prefix}.amounts", len(classes)).astype(np.int64, copy=False)
    return Entries(rows, sizes, places.take(classes), amounts)

"""Count the terms of many documents on all threads, against a vocabulary or while learning one."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from operator import call
from typing import Any

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.compute.threads import in_threads, in_workers, split
from sweetbay.text.ordering import byte_order
from sweetbay.text.rows import Rows, add_columns, renumber, tally
from sweetbay.text.spans import PADDING, Spans
from sweetbay.text.term_index import TermIndex
from sweetbay.text.vocabulary import Vocabulary

AnyVocabulary = Vocabulary | TermIndex
# The caller's thread draws one wave of chunks at a time, so users' generators and functions never run on another.
Waves = Iterable[Sequence[Any]]
Scan = Callable[[Any], tuple[Any, Array]]  # A chunk -> its terms, and where each document's terms start.

_WORK_OF_A_SEARCH = 16  # In steps of a kernel.


def count_known(waves: Waves, scan: Scan, vocabulary: AnyVocabulary) -> list[Rows]:
    """Each chunk's counts of the terms in `vocabulary`."""

    def count(chunk: Any) -> Rows:
        terms, indptr = scan(chunk)
        return tally(vocabulary.find(terms), indptr, len(vocabulary))

    return [rows for wave in waves for rows in in_threads(count, wave)]


class Census:
    """The counts of every term in some documents.

    Each thread learns a vocabulary of its own, and these are then merged into `terms`. Its numbering depends on which
    thread took which chunk, so callers settle an order and pass it to `keep`.
    """

    def __init__(self, waves: Waves, scan: Scan, new_vocabulary: Callable[[], Any]) -> None:
        learned: dict[int, Any] = defaultdict(new_vocabulary)

        def count(chunk: Any, worker: int) -> tuple[int, Rows]:
            terms, indptr = scan(chunk)
            return worker, tally(learned[worker].add(terms), indptr, len(learned[worker]))

        self._parts = [part for wave in waves for part in in_workers(count, wave)]
        self.documents = sum(len(rows.indptr) - 1 for _, rows in self._parts)
        self._largest = max(learned, key=lambda worker: len(learned[worker]), default=0)
        self.terms: AnyVocabulary | _MergedTerms = learned.pop(self._largest, None) or new_vocabulary()
        self._merged_ids: dict[int, Array] = {}  # For each other worker, where its terms stand in `terms`.
        while learned:
            worker, vocabulary = learned.popitem()
            assert isinstance(self.terms, Vocabulary)  # Terms that are made in Python all come to one worker.
            if learned:
                self._merged_ids[worker] = self.terms.add(vocabulary.terms())
            else:
                self.terms = _MergedTerms(self.terms, vocabulary)
                self._merged_ids[worker] = self.terms.ids

    def frequencies(self, once_a_document: bool) -> Array:
        """How often each term occurs, or in how many documents."""

        def of_worker(worker: int) -> Array:
            terms = self.terms if worker == self._largest else self._merged_ids[worker]
            sums = np.zeros(len(terms), np.int64)
            for rows in (rows for owner, rows in self._parts if owner == worker):
                add_columns(rows.data, rows.indices, once_a_document, sums)
            return sums

        total, *others = in_threads(of_worker, [self._largest, *self._merged_ids])
        for ids, sums in zip(self._merged_ids.values(), others, strict=True):
            np.add.at(total, ids, sums)
        return total

    def keep(self, ids: Array) -> tuple[AnyVocabulary, list[Rows]]:
        """The chosen terms, numbered in that order, and each chunk's counts of them. This uses the census up."""
        numbers = np.full(len(self.terms), -1, np.int32)
        numbers[ids] = np.arange(len(ids), dtype=np.int32)
        by_worker = {worker: numbers.take(merged) for worker, merged in self._merged_ids.items()}
        tasks: list[Callable[[], Any]] = [partial(self.terms.take, ids)]
        tasks += [partial(renumber, rows, by_worker.get(worker, numbers)) for worker, rows in self._parts]
        vocabulary, *parts = in_threads(call, tasks)
        return vocabulary, parts


class _MergedTerms:
    """The terms of one vocabulary, followed by those of another that it lacks. `ids` says where the other's stand.

    No table learns the new terms, as nothing is looked up afterward. So all threads can search the first one at once.
    """

    def __init__(self, first: Vocabulary, second: Vocabulary) -> None:
        one, other = first.texts(), second.texts()
        self._data = np.concatenate([one.data, other.data, np.zeros(PADDING, np.uint8)])
        self._offsets = np.concatenate([one.offsets[:-1], other.offsets + len(one.data)])

        def find(cut: slice) -> Array:
            return first.find(self._spans(np.arange(one.size + cut.start, one.size + cut.stop)))

        self.ids = np.concatenate(in_threads(find, split(other.size, _WORK_OF_A_SEARCH * other.size)))
        new = np.flatnonzero(self.ids < 0)
        self.ids[new] = np.arange(one.size, one.size + len(new), dtype=np.int32)
        self._positions = np.arange(one.size + len(new))  # Of each merged term, in `_offsets`.
        self._positions[one.size :] = one.size + new

    def __len__(self) -> int:
        return len(self._positions)

    def take(self, ids: Array) -> Vocabulary:
        return Vocabulary.of_spans(self._spans(self._positions.take(ids)))

    def in_order(self, ids: Array) -> Array:
        return ids[byte_order(self._spans(self._positions.take(ids)))]

    def _spans(self, positions: Array) -> Spans:
        return Spans.between(self._data, self._offsets, positions)

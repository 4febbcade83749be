"""A text column: words, word pairs with start and end marks, and for short texts pieces of 3 to 5 characters."""

import threading
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sweetbay.compute.kernel import Array, as_int, at, kernel
from sweetbay.likelihoods import term_scores
from sweetbay.likelihoods.term_scores import SCORES, HeldOut
from sweetbay.model.term_table import TermTable, blocks, stored_terms
from sweetbay.model.view import Evidence, Feature, State, View, strongest
from sweetbay.storage import stored
from sweetbay.text import scanner, tokens
from sweetbay.text.digests import digests
from sweetbay.text.postings import UNIT, postings
from sweetbay.text.scanner import Terms
from sweetbay.text.spans import PADDING, Spans, Texts

WORDS, PAIRS, PIECES = "words", "pairs", "pieces"
PIECE_LENGTHS = 3, 5
# Naive Bayes at full strength is far too sure of itself. Tempered, and with the strongest term, it is about calibrated.
_PLAIN_WEIGHTS = 0, 0.08, 0, 0, 0, 0, 0.5
_EDGE = -2  # In a pair, the start or the end of the text.
_KNOWN_PIECES = 1 / 4  # Without a known word, a text is evidence if this share of its pieces is known.


class Numbered(NamedTuple):
    ids: Array
    indptr: Array


class TextView(View):
    """Each table gives `SCORES` scores. They come as they are, and then divided by the root of the text's length."""

    def __init__(self, classes: int, short: bool, stop_list: tokens.StopList) -> None:
        self.tables = {name: TermTable(classes) for name in [WORDS, PAIRS, PIECES][: 2 + short]}
        self.stop_list = stop_list
        self.texts = 0  # How many with a token were learned.
        self.plain_weights = np.outer([1] * len(self.tables) + [0] * len(self.tables), _PLAIN_WEIGHTS).ravel()
        self._classes = classes
        self._lock = threading.Lock()

    def number(self, words: Terms, learn: bool) -> Iterator[tuple[TermTable, Numbered]]:
        """Each table's terms. A pair is keyed by the numbers of its two words."""
        ids = self.tables[WORDS].number(words.spans, learn)
        yield self.tables[WORDS], Numbered(ids, words.indptr)
        room = len(ids) + len(words.indptr)
        chain, bounds = np.empty(room + PADDING // 4, np.int32), np.empty((room, 2), np.int64)
        indptr = np.zeros(len(words.indptr), np.int64)
        _pairs(ids, words.indptr, chain, bounds, indptr)
        pairs = Spans(chain.view(np.uint8), bounds[: indptr[-1]])
        yield self.tables[PAIRS], Numbered(self.tables[PAIRS].number(pairs, learn), indptr)
        if PIECES in self.tables:
            pieces = scanner.word_pieces(words, *PIECE_LENGTHS, shortest=2)
            yield self.tables[PIECES], Numbered(self.tables[PIECES].number(pieces.spans, learn), pieces.indptr)

    def add(self, cells: Texts, labels: Array) -> Array:
        words = self.stop_list.remove(tokens.scan(cells))
        for table, terms in self.number(words, learn=True):
            found = postings(*terms, len(table.vocabulary))
            table.add(found.terms, labels.take(found.rows), found.weights, np.ones_like(found.rows))
        with self._lock:
            self.texts += int(np.count_nonzero(np.diff(words.indptr)))
        return digests(words)

    def evidence(self, cells: Texts, held_out: HeldOut) -> Evidence:
        words = self.stop_list.remove(tokens.scan(cells))
        if len(held_out.labels):
            held_out = held_out._replace(copies=held_out.copies * (np.diff(words.indptr) > 0))
        scores = np.zeros((len(self.tables), cells.size, SCORES * self._classes))
        distinct, known = np.zeros((2, 3, cells.size), np.int64)
        for i, (table, terms) in enumerate(self.number(words, learn=False)):
            found = postings(*terms, len(table.vocabulary))
            distinct[i] = found.distinct
            known[i] = term_scores.score(table.counts, self.texts, found, held_out, scores[i])
        both, codes = np.empty((cells.size, 2 * scores.size // max(cells.size, 1))), np.empty(cells.size, np.int32)
        _with_lengths(scores, distinct, known, both, codes)
        return Evidence(both.reshape(cells.size, len(self.plain_weights), self._classes), codes)

    def state(self, canonical: bool = False) -> State:
        word_ids, state = self.tables[WORDS].state(WORDS, canonical)
        ids, keys = self._live_pairs(word_ids, first=1, edge=0)
        if canonical:
            # With its words swapped, a key read as one integer sorts by the first word, then by the second.
            order = np.ascontiguousarray(keys[:, ::-1]).view(np.int64).ravel().argsort()
            ids, keys = ids.take(order), keys.take(order, axis=0)
            del order
        state |= {"pairs.first": keys[:, 0], "pairs.second": keys[:, 1], "texts": np.array([self.texts])}
        state |= self.tables[PAIRS].counts_state(ids, PAIRS)
        return state | (self.tables[PIECES].state(PIECES, canonical)[1] if PIECES in self.tables else {})

    def compact(self) -> None:
        ids, keys = self._live_pairs(self.tables[WORDS].live(), first=0, edge=_EDGE)
        self.tables[PAIRS].keep(ids, Texts(keys.view(np.uint8).ravel(), np.arange(0, keys.nbytes + 1, 8)))
        for table in (table for name, table in self.tables.items() if name != PAIRS):
            table.keep(table.live())

    def absorb(self, state: State, places: Array, sign: int) -> None:
        for name, table in self.tables.items():
            table.absorb(self._stored_terms(state, name), state, name, places, sign)
        self.texts = max(self.texts + sign * int(stored(state, "texts", 1)[0]), 0)

    def covers(self, state: State, places: Array) -> bool:
        return all(
            table.covers(self._stored_terms(state, name), state, name, places) for name, table in self.tables.items()
        )

    def move_classes(self, places: Array, classes: int) -> None:
        for table in self.tables.values():
            table.counts.move_classes(places, classes)
        self._classes = classes

    def features(self, count: int) -> Iterator[Feature]:
        """Words, by their weight times idf."""
        table = self.tables[WORDS]
        ids = table.vocabulary.in_order(table.live())
        rows, sizes, owners, amounts = table.counts.take(ids)
        terms = np.repeat(np.arange(len(ids)), sizes)
        mass = amounts / UNIT * np.log((2 + self.texts) / (1 + rows))[terms]
        class_mass = np.bincount(owners, mass, self._classes)
        chosen, strength = strongest(owners, mass, np.bincount(terms, mass)[terms], class_mass, count)
        strength *= class_mass.sum() / max(self.texts, 1)
        words = table.vocabulary.terms().take(ids[terms[chosen]]).tolist()
        return map(Feature, owners[chosen].tolist(), strength[chosen].tolist(), words)

    def _live_pairs(self, word_ids: Array, first: int, edge: int) -> tuple[Array, Array]:
        """The pairs of these words, and their keys once the words are numbered from `first` on."""
        numbers = np.full(len(self.tables[WORDS].vocabulary) + 2, -1, np.int32)
        numbers[word_ids], numbers[_EDGE] = np.arange(first, first + len(word_ids)), edge
        ids, old = self.tables[PAIRS].live(), self.tables[PAIRS].vocabulary.texts().data.view(np.int32).reshape(-1, 2)
        keys = np.empty((len(ids), 2), np.int32)
        kept = _renumber_pairs(old, numbers, ids, keys)
        return ids[:kept], keys[:kept]

    def _stored_terms(self, state: State, name: str) -> Iterator[Spans]:
        if name != PAIRS:
            return stored_terms(state, name)
        found = map(self.tables[WORDS].vocabulary.find, stored_terms(state, WORDS))
        numbers = np.concatenate([[_EDGE], *found], dtype=np.int32)
        sides = [
            stored(state, f"pairs.{side}", len(state["pairs.rows"]), top=len(numbers) - 1)
            for side in ("first", "second")
        ]
        keys = (np.column_stack([numbers.take(side[block]) for side in sides]) for block in blocks(state, PAIRS))
        return (Spans.of_cells(block.view(np.uint64).ravel()) for block in keys)


@kernel
def _pairs(ids: Array, word_indptr: Array, chain: Array, bounds: Array, indptr: Array) -> None:
    """Chain the texts' word numbers with an edge between texts. Each pair is then eight bytes of the chain."""
    chain[0], found = _EDGE, 0
    for text in range(1, len(indptr)):
        first, stop = word_indptr[text - 1], word_indptr[text]
        for word in range(first, stop + (stop > first)):
            chain[at(found + 1)] = ids[at(word)] if word < stop else _EDGE
            bounds[at(found), 0], bounds[at(found), 1] = 4 * found, 4 * found + 8
            found += 1
        indptr[text] = found


@kernel
def _renumber_pairs(old: Array, numbers: Array, ids: Array, keys: Array) -> int:
    """Drop from `ids` each pair that has a word whose number is -1."""
    kept = 0
    for pair in ids:
        ids[kept], keys[kept, 0], keys[kept, 1] = pair, numbers[old[pair, 0]], numbers[old[pair, 1]]
        kept += keys[kept, 0] != -1 and keys[kept, 1] != -1
    return kept


@kernel
def _with_lengths(scores: Array, distinct: Array, known: Array, out: Array, codes: Array) -> None:
    tables, rows, width = scores.shape
    for row in range(rows):
        telling = known[0, row] > 0 or known[2, row] > _KNOWN_PIECES * distinct[2, row]
        codes[row], shrink = row if telling else as_int(-1), (1 + distinct[0, row]) ** -0.5
        for table in range(tables):
            for k in range(width):
                out[row, at(table * width + k)] = scores[table, row, k]
                out[row, at((tables + table) * width + k)] = scores[table, row, k] * shrink

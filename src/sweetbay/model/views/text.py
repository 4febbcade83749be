"""A text column: words, word pairs with start and end marks, and for short texts pieces of 3 to 5 characters.

Where a few stock phrases make up the column, each is also a term of its own.
"""

import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from sweetbay.columns.documents import cut
from sweetbay.compute.kernel import Array, as_int, at, kernel
from sweetbay.model.targets import Targets
from sweetbay.model.views import term_scores
from sweetbay.model.views.features import Feature, strongest
from sweetbay.model.views.held_out import NOTHING_HELD_OUT, HeldOut
from sweetbay.model.views.scaling import Scaling
from sweetbay.model.views.scores import Scores
from sweetbay.model.views.term_scores import PURE, SCORES, SHARP, STRONGEST, WITHOUT_IDF
from sweetbay.model.views.term_table import TermTable, stored_ranges, stored_terms
from sweetbay.model.views.term_walk import as_entries
from sweetbay.model.views.unlisted_copies import with_unlisted_copies
from sweetbay.model.views.view import Columns, PenaltyGroup, View
from sweetbay.storage import Arrays, stored
from sweetbay.text import scanner, tokens
from sweetbay.text.fingerprints import fingerprints
from sweetbay.text.postings import UNIT, Postings, postings
from sweetbay.text.scanner import Terms
from sweetbay.text.spans import PADDING, SPACE, Spans, Texts

WORDS, PAIRS, PIECES, PHRASES = "words", "pairs", "pieces", "phrases"
_LONGEST_PHRASE = 16  # Tokens. A longer text is never kept whole.
_PIECE_LENGTHS = 3, 5
# Naive Bayes at full strength is far too sure of itself. Tempered, and with the strongest term, it is about calibrated.
_PLAIN_WEIGHTS = {SHARP: 0.08, STRONGEST: 0.5}
_EDGE = -2  # In a pair, the start or the end of the text.
_KNOWN_PIECES = 1 / 4  # Without a known word, a text is evidence if this share of its pieces is known.
_RARE, _RARE_PAIRS = 2, 3  # A text is known by three pairs that are each in at most two texts.
# Bytes of text whose terms are sorted together. Pieces make a short text five times as many terms.
_LONG_CHUNK, _SHORT_CHUNK = 3 << 18, 1 << 16
_BYTES_A_PAIR, _MOST_RESERVED = 16, (1 << 21) - 1  # Prose brings a new pair about so often.
_SCORES_IN_A_BLOCK = 1 << 16  # Rows times classes.


class Numbered(NamedTuple):
    ids: Array
    indptr: Array


class TextView(View):
    """Each table gives `SCORES` scores. They come as they are, and then divided by the root of the text's length."""

    penalty_group = PenaltyGroup(
        per_variance=0.1, per_variance_of_few_rows=400.0, rows_for_negative_weights=750, grows=True
    )

    def __init__(self, column: str, classes: int, tables: list[str], stop_list: tokens.StopList) -> None:
        super().__init__(column)
        self.tables = {name: TermTable(classes) for name in tables}
        self.stop_list = stop_list
        as_they_are = [_PLAIN_WEIGHTS.get(score, 0.0) for score in range(SCORES)] * len(self.tables)
        self.plain_weights = np.array(as_they_are + [0.0] * len(as_they_are))
        by_length = [(score in (PURE, WITHOUT_IDF)) / len(tables) for score in range(SCORES)] * len(tables)
        self.likeness = np.array([0.0] * len(as_they_are) + by_length)
        self._chunk = _SHORT_CHUNK if PIECES in tables else _LONG_CHUNK
        self._lock = threading.Lock()

    def cuts(self, columns: Columns, rows: int) -> list[slice]:
        return cut(np.diff(columns[self.inputs[0]].offsets), self._chunk)

    def reserve(self, columns: Columns) -> None:
        if not self.texts:
            offsets = columns[self.inputs[0]].offsets
            self.tables[PAIRS].vocabulary.reserve(min(int(offsets[-1] - offsets[0]) // _BYTES_A_PAIR, _MOST_RESERVED))

    def block_shares(self, columns: Columns, classes: int) -> Array:
        return np.diff(columns[self.inputs[0]].offsets) / (2 * self._chunk) + classes / _SCORES_IN_A_BLOCK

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
            pieces = scanner.word_pieces(words, *_PIECE_LENGTHS, shortest=2)
            yield self.tables[PIECES], Numbered(self.tables[PIECES].number(pieces.spans, learn), pieces.indptr)
        if PHRASES in self.tables:
            phrases = _phrases(words)
            yield self.tables[PHRASES], Numbered(self.tables[PHRASES].number(phrases.spans, learn), phrases.indptr)

    def add(self, columns: Columns, targets: Targets) -> Array:
        words = self.stop_list.remove(tokens.scan(columns[self.inputs[0]]))
        for table, terms in self.number(words, learn=True):
            table.add(*as_entries(postings(*terms, len(table.vocabulary)), targets))
        with self._lock:
            self.texts += int(np.count_nonzero(np.diff(words.indptr)))
        return fingerprints(words)

    def scores(self, columns: Columns, scaling: Scaling, held_out: HeldOut = NOTHING_HELD_OUT) -> Scores:
        sums, known, distinct = self._term_sums(term_scores.score, columns, scaling, held_out)
        rows = sums.shape[1]
        both = np.empty((rows, 2 * len(sums) * sums.shape[2]))
        _with_lengths(sums, distinct[0], both)
        codes, coverage = how_known(known, distinct)
        return Scores(both.reshape(rows, len(self.plain_weights), scaling.classes), codes, coverage=coverage)

    def recognises(self, columns: Columns) -> Array:
        """A learned text has no unknown pair, and mostly some that hardly any other text has."""
        pairs = self._postings(self.stop_list.remove(tokens.scan(columns[self.inputs[0]])))[1]
        having = self.tables[PAIRS].counts.take(pairs.terms).rows
        known, rare = (np.bincount(pairs.rows, chosen, len(pairs.distinct)) for chosen in (having > 0, having <= _RARE))
        return (known == pairs.distinct) & (rare >= _RARE_PAIRS)

    def state(self, canonical: bool = False) -> Arrays:
        word_ids, state = self.tables[WORDS].state(WORDS, canonical)
        ids, keys = self._live_pairs(word_ids, first=1, edge=0)
        if canonical:
            # With its words swapped, a key read as one integer sorts by the first word, then by the second.
            order = np.ascontiguousarray(keys[:, ::-1]).view(np.int64).ravel().argsort()
            ids, keys = ids.take(order), keys.take(order, axis=0)
            del order
        state |= {"pairs.first": keys[:, 0], "pairs.second": keys[:, 1], "texts": np.array([self.texts])}
        state |= self.tables[PAIRS].counts_state(ids, PAIRS)
        for name in self.tables.keys() - {WORDS, PAIRS}:
            state |= self.tables[name].state(name, canonical)[1]
        return state

    def compact(self) -> None:
        ids, keys = self._live_pairs(self.tables[WORDS].live(), first=0, edge=_EDGE)
        self.tables[PAIRS].keep(ids, Texts(keys.view(np.uint8).ravel(), np.arange(0, keys.nbytes + 1, 8)))
        for table in (table for name, table in self.tables.items() if name != PAIRS):
            table.keep(table.live())

    def absorb(self, state: Arrays, positions: Array, sign: int) -> None:
        for name, table in self.tables.items():
            table.absorb(self._stored_terms(state, name), state, name, positions, sign)
        self.texts = max(self.texts + sign * int(stored(state, "texts", 1)[0]), 0)

    def covers(self, state: Arrays, positions: Array) -> bool:
        return all(
            table.covers(self._stored_terms(state, name), state, name, positions) for name, table in self.tables.items()
        )

    def move_classes(self, positions: Array, classes: int) -> None:
        for table in self.tables.values():
            table.counts.move_classes(positions, classes)

    def features(self, count: int, scaling: Scaling) -> Iterator[Feature]:
        """Words, by their weight times idf."""
        table = self.tables[WORDS]
        ids = table.vocabulary.in_order(table.live())
        rows, sizes, labels, amounts = table.counts.take(ids)
        terms = np.repeat(np.arange(len(ids)), sizes)
        mass = amounts / UNIT * scaling.to_rows[labels] * np.log((2 + self.texts) / (1 + rows))[terms]
        class_mass = np.bincount(labels, mass, scaling.classes)
        chosen, strength = strongest(labels, mass, np.bincount(terms, mass)[terms], class_mass, count)
        strength *= class_mass.sum() / max(self.texts, 1)
        words = table.vocabulary.terms().take(ids[terms[chosen]]).tolist()
        return map(Feature, labels[chosen].tolist(), strength[chosen].tolist(), words)

    def trust(self, weights: Array) -> float:
        return 0.5  # Its weights are of many sizes and of both signs, so their sum says little.

    def caption(self, alone: bool) -> str:
        return "" if alone else f"{self.inputs[0]}: "

    def _term_sums(
        self, score: Callable[..., tuple[Array, Array, Array]], columns: Columns, scaling: Scaling, held_out: HeldOut
    ) -> tuple[Array, Array, Array]:
        """What `score` makes of the rows' terms in each table."""
        words = self.stop_list.remove(tokens.scan(columns[self.inputs[0]]))
        found = self._postings(words)
        if held_out.targets.size:
            held_out = held_out._replace(copies=held_out.copies * (np.diff(words.indptr) > 0))
            if held_out.may_have_more.any():
                held_out = with_unlisted_copies(held_out, self.tables[PAIRS].counts, found[1])
        return score([table.counts for table in self.tables.values()], self.texts, found, scaling, held_out)

    def _postings(self, words: Terms) -> list[Postings]:
        """Of each table's known terms."""
        return [postings(*terms, len(table.vocabulary)) for table, terms in self.number(words, learn=False)]

    def _live_pairs(self, word_ids: Array, first: int, edge: int) -> tuple[Array, Array]:
        """The pairs of these words, and their keys once the words are numbered from `first` on."""
        numbers = np.full(len(self.tables[WORDS].vocabulary) + 2, -1, np.int32)
        numbers[word_ids], numbers[_EDGE] = np.arange(first, first + len(word_ids)), edge
        ids, old = self.tables[PAIRS].live(), self.tables[PAIRS].vocabulary.texts().data.view(np.int32).reshape(-1, 2)
        keys = np.empty((len(ids), 2), np.int32)
        kept = _renumber_pairs(old, numbers, ids, keys)
        return ids[:kept], keys[:kept]

    def _stored_terms(self, state: Arrays, name: str) -> Iterator[Spans]:
        if name != PAIRS:
            return stored_terms(state, name)
        found = map(self.tables[WORDS].vocabulary.find, stored_terms(state, WORDS))
        numbers = np.concatenate([[_EDGE], *found], dtype=np.int32)
        sides = [
            stored(state, f"pairs.{side}", len(state["pairs.rows"]), top=len(numbers) - 1)
            for side in ("first", "second")
        ]
        keys = (np.column_stack([numbers.take(side[block]) for side in sides]) for block in stored_ranges(state, PAIRS))
        return (Spans.of_cells(block.view(np.uint64).ravel()) for block in keys)


def how_known(known: Array, distinct: Array) -> tuple[Array, Array]:
    """The `codes` and the `coverage` of `Scores`. Both arguments have a row for each table: words, pairs, pieces..."""
    codes, coverage = np.empty(known.shape[1], np.int32), np.empty(known.shape[1])
    _how_known(known, distinct, codes, coverage)
    return codes, coverage


def _phrases(words: Terms) -> Terms:
    """Each text's tokens as one term, unless they are none or too many."""
    data, bounds = words.spans.joined(SPACE)
    lengths = np.diff(words.indptr)
    kept = (lengths > 0) & (lengths <= _LONGEST_PHRASE)
    starts, ends = bounds[words.indptr[:-1][kept], 0], bounds[words.indptr[1:][kept] - 1, 1]
    return Terms(Spans(data, np.column_stack([starts, ends])), np.append(0, kept.cumsum()))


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
def _how_known(known: Array, distinct: Array, codes: Array, coverage: Array) -> None:
    for row in range(len(codes)):
        has_evidence = known[0, row] > 0 or (len(known) > 2 and known[2, row] > _KNOWN_PIECES * distinct[2, row])
        codes[row], shares = row if has_evidence else as_int(-1), 0.0
        for table in range(len(known)):
            shares += known[table, row] / max(distinct[table, row], 1)
        coverage[row] = shares / len(known) if distinct[0, row] else np.nan


@kernel
def _with_lengths(scores: Array, words: Array, out: Array) -> None:
    """`scores` is (tables, rows, scores * classes), and `words` has each row's number of distinct words."""
    tables, rows, width = scores.shape
    for row in range(rows):
        shrink = (1 + words[row]) ** -0.5
        for table in range(tables):
            for k in range(width):
                out[row, at(table * width + k)] = scores[table, row, k]
                out[row, at((tables + table) * width + k)] = scores[table, row, k] * shrink

"""A column of categories: how often each class has each value."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sweetbay.columns.encoding import MISSING, recode
from sweetbay.compute.kernel import Array
from sweetbay.model.cells import Coded
from sweetbay.model.targets import ONE, Targets
from sweetbay.model.views import category_scores, category_words, rarity
from sweetbay.model.views.binning import Binning, ValueBinning
from sweetbay.model.views.features import Feature, strongest
from sweetbay.model.views.held_out import NOTHING_HELD_OUT, HeldOut
from sweetbay.model.views.rarity import Rarity
from sweetbay.model.views.scaling import Scaling
from sweetbay.model.views.scores import Scores
from sweetbay.model.views.term_table import TermTable, stored_terms
from sweetbay.model.views.view import Columns, View
from sweetbay.storage import Arrays
from sweetbay.text.spans import Texts

VALUES = "values"
_MOST_KEPT_SCORES = 1024  # Values times classes. So few are all scored at once, and kept.


class _Found(NamedTuple):
    """What the table has of some values."""

    values: Texts
    terms: Array  # Their distinct numbers in the table, in order. Unknown values have -1.
    positions: Array  # (values,): among the terms
    counts: Array  # (terms, classes)


class CategoryView(View):
    plain_weights = np.array([0.5])
    binning: type[Binning] | None = ValueBinning
    reads_unseen_values = True  # By their words.

    def __init__(self, column: str, classes: int) -> None:
        super().__init__(column)
        self.table = TermTable(classes)
        self.tables = {VALUES: self.table}
        self._classes = classes
        # These are worked out when they are needed, and kept until the counts change.
        self._words: TermTable | None = None
        self._all_scores: tuple[Scaling, Scores] | None = None
        self._last_found: _Found | None = None  # The folds of a small table all ask for the same values.

    def add(self, columns: Columns, targets: Targets) -> None:
        self._drop_derived()
        cells: Coded = columns[self.inputs[0]]
        codes, labels, amounts = _entries(cells, targets, self._classes)
        rows = np.zeros(len(codes), np.int64)  # A value's rows go with its first entry.
        present, firsts = np.unique(codes, return_index=True)
        rows[firsts] = np.bincount(cells.codes + 1)[present + 1]
        terms = self.table.number(cells.values.spans().take(codes), learn=True)
        order = terms.argsort()
        self.table.add(terms[order], labels[order].astype(np.int32), amounts[order], rows[order])

    def scores(self, columns: Columns, scaling: Scaling, held_out: HeldOut = NOTHING_HELD_OUT) -> Scores:
        cells: Coded = columns[self.inputs[0]]
        is_small = len(self.table.vocabulary) * self._classes <= _MOST_KEPT_SCORES
        if held_out.targets.size:
            found = self._last_found
            if not found or found.values is not cells.values:
                found = self._found(cells.values, self._numbers(cells.values))
                self._last_found = found if is_small else None
            return self._score(found, cells.codes, scaling, held_out)
        numbers = self._numbers(cells.values)
        if not is_small or numbers.min(initial=0) < 0:
            return self._score(self._found(cells.values, numbers), cells.codes, scaling, held_out)
        kept = self._all_scores
        if not kept or kept[0] is not scaling:
            every = np.arange(len(self.table.vocabulary), dtype=np.int32)
            found = self._found(self.table.vocabulary.texts(), every)
            kept = self._all_scores = scaling, self._score(found, every, scaling, held_out)
        return Scores(kept[1].table, recode(cells.codes, kept[1].codes.take(numbers)))

    def _numbers(self, values: Texts) -> Array:
        return self.table.number(values.spans(), learn=False)

    def _found(self, values: Texts, numbers: Array) -> _Found:
        terms, positions = np.unique(numbers, return_inverse=True)
        return _Found(values, terms, positions, self.table.counts.dense(terms))

    def _score(self, found: _Found, codes: Array, scaling: Scaling, held_out: HeldOut) -> Scores:
        """Row i has the value `found.values[codes[i]]`."""
        (values, terms, positions, counts), totals = found, self.table.counts.totals().amounts
        removed = None
        if held_out.targets.size:
            removed = held_out.targets.tally(recode(codes, positions), len(terms), self._classes)
            removed = np.minimum(removed, counts)
            counts, totals = counts - removed, totals - removed.sum(0)
        seen, totals = counts.sum(1), self._class_totals(totals, scaling)
        table = category_scores.score(counts * (scaling.to_rows / ONE), totals * (scaling.to_rows / ONE))
        entries = np.where(((seen > 0) & (seen < totals.sum()))[positions], positions, MISSING)
        unseen = np.flatnonzero(seen[positions] == 0)
        words = category_words.words_of(values.take(unseen)) if len(unseen) and self.reads_unseen_values else None
        if words and len(words.values):
            scored, by_words = self._score_words(words, terms, removed, totals, scaling)
            entries[unseen[scored]] = len(table) + np.arange(len(scored))
            table = np.concatenate([table, by_words])
        return Scores(table[:, None], recode(codes, entries))

    def rarity(self, scaling: Scaling, summed: slice) -> Rarity | None:
        return rarity.of_categories(self.table)

    def state(self, canonical: bool = False) -> Arrays:
        return self.table.state(VALUES, canonical)[1]

    def absorb(self, state: Arrays, positions: Array, sign: int) -> None:
        self._drop_derived()
        self.table.absorb(stored_terms(state, VALUES), state, VALUES, positions, sign)

    def covers(self, state: Arrays, positions: Array) -> bool:
        return self.table.covers(stored_terms(state, VALUES), state, VALUES, positions)

    def move_classes(self, positions: Array, classes: int) -> None:
        self.table.counts.move_classes(positions, classes)
        self._classes = classes
        self._drop_derived()

    def compact(self) -> None:
        super().compact()
        self._drop_derived()

    def features(self, count: int, scaling: Scaling) -> Iterator[Feature]:
        ids = self.table.vocabulary.in_order(self.table.live())
        _, sizes, labels, amounts = self.table.counts.take(ids)
        values, rows = np.repeat(np.arange(len(ids)), sizes), amounts * scaling.to_rows[labels] / ONE
        class_rows = self._class_totals(self.table.counts.totals().amounts, scaling) * scaling.to_rows / ONE
        chosen, strength = strongest(labels, rows, np.bincount(values, rows)[values], class_rows, count)
        wordings = [f"= {value}" for value in self.table.vocabulary.terms().take(ids[values[chosen]]).tolist()]
        return map(Feature, labels[chosen].tolist(), strength[chosen].tolist(), wordings)

    def _drop_derived(self) -> None:
        self._words = self._all_scores = self._last_found = None

    def _class_totals(self, counted: Array, scaling: Scaling) -> Array:
        """The weight in each class that a value is set against: that of the rows with any value."""
        return counted

    def _score_words(
        self, words: category_words.Words, terms: Array, removed: Array | None, totals: Array, scaling: Scaling
    ) -> tuple[Array, Array]:
        """`removed` is what held-out rows have put into each of `terms`."""
        if self._words is None:
            self._words = category_words.count_words(self.table, self._classes)
        held_out = None
        if removed is not None:
            values = self.table.vocabulary.texts().take(terms[terms >= 0])
            held_out = category_words.words_of(values), removed[terms >= 0]
        return category_words.score(self._words, words, held_out, totals, scaling.to_rows)


def _entries(cells: Coded, targets: Targets, classes: int) -> tuple[Array, Array, Array]:
    """Each code and class that occur together, in order, and their summed weight."""
    if cells.values.size * classes <= 4 * targets.size:
        table = targets.tally(cells.codes, cells.values.size, classes)
        codes, labels = table.nonzero()
        return codes, labels, table[codes, labels]
    codes = np.repeat(cells.codes.astype(np.int64), np.diff(targets.starts))
    present = codes != MISSING
    keys, which = np.unique((codes * classes + targets.labels)[present], return_inverse=True)
    amounts = np.zeros(len(keys), np.int64)
    np.add.at(amounts, which, targets.weights[present])
    return keys // classes, keys % classes, amounts

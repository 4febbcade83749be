"""A column of categories: how often each class has each value."""

from collections.abc import Iterator

import numpy as np

from sweetbay.columns.encoding import MISSING, recode
from sweetbay.compute.kernel import Array
from sweetbay.likelihoods import category_scores
from sweetbay.likelihoods.term_scores import HeldOut
from sweetbay.model.cells import Coded
from sweetbay.model.term_table import TermTable, stored_terms
from sweetbay.model.view import Evidence, Feature, State, View, strongest

VALUES = "values"


class CategoryView(View):
    plain_weights = np.array([0.5])

    def __init__(self, classes: int) -> None:
        self.table = TermTable(classes)
        self.tables = {VALUES: self.table}
        self._classes = classes

    def add(self, cells: Coded, labels: Array) -> None:
        keys = (cells.codes.astype(np.int64) + 1) * self._classes + labels
        if (cells.values.size + 1) * self._classes <= 4 * len(keys):
            amounts = np.bincount(keys)
            keys, amounts = np.flatnonzero(amounts), amounts[amounts > 0]
        else:
            keys, amounts = np.unique(keys, return_counts=True)
        present = keys.searchsorted(self._classes)
        codes, classes = np.divmod(keys[present:] - self._classes, self._classes)
        terms = self.table.number(cells.values.spans().take(codes), learn=True)
        order = terms.argsort()
        self.table.add(terms[order], classes[order].astype(np.int32), *[amounts[present:][order]] * 2)

    def evidence(self, cells: Coded, held_out: HeldOut) -> Evidence:
        terms, places = np.unique(self.table.number(cells.values.spans(), learn=False), return_inverse=True)
        counts, totals = self.table.counts.dense(terms), self.table.counts.totals()[0].astype(np.float64)
        if len(held_out.labels):
            rows = np.flatnonzero(cells.codes != MISSING)
            removed = np.zeros_like(counts)
            np.add.at(removed, (places[cells.codes[rows]], held_out.labels[rows]), held_out.copies[rows])
            removed = np.minimum(removed, counts)
            counts, totals = counts - removed, totals - removed.sum(0)
        seen = counts.sum(1)
        telling = (seen > 0) & (seen < totals.sum())
        codes = recode(cells.codes, np.where(telling[places], places, MISSING))
        return Evidence(category_scores.score(counts, totals)[:, None], codes)

    def state(self, canonical: bool = False) -> State:
        return self.table.state(VALUES, canonical)[1]

    def absorb(self, state: State, places: Array, sign: int) -> None:
        self.table.absorb(stored_terms(state, VALUES), state, VALUES, places, sign)

    def covers(self, state: State, places: Array) -> bool:
        return self.table.covers(stored_terms(state, VALUES), state, VALUES, places)

    def move_classes(self, places: Array, classes: int) -> None:
        self.table.counts.move_classes(places, classes)
        self._classes = classes

    def features(self, count: int) -> Iterator[Feature]:
        ids = self.table.vocabulary.in_order(self.table.live())
        rows, sizes, owners, amounts = self.table.counts.take(ids)
        chosen, strength = strongest(owners, amounts, np.repeat(rows, sizes), self.table.counts.totals()[0], count)
        values = self.table.vocabulary.terms().take(np.repeat(ids, sizes)[chosen]).tolist()
        return map(Feature, owners[chosen].tolist(), strength[chosen].tolist(), (f"= {value}" for value in values))

"""What the model asks of the counts of one column."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sweetbay.compute.kernel import Array, at, kernel
from sweetbay.likelihoods.term_scores import HeldOut
from sweetbay.model.cells import Cells

if TYPE_CHECKING:
    from sweetbay.model.term_table import TermTable

State = dict[str, Array]


class Evidence(NamedTuple):
    """Row i scores `table[codes[i]]`, which is (scores, classes). A row without evidence has a code below 0.

    If there are `leanings`, each code has two entries, and the row lies that share of the way from one to the other.
    """

    table: Array
    codes: Array
    leanings: Array = np.zeros(0)

    def add_to(self, scores: Array, first: int, telling: Array) -> None:
        """Add to `scores[row, first:]`, and mark the rows that have evidence."""
        _add_evidence(np.ascontiguousarray(self.table), self.codes, self.leanings, first, scores, telling)

    def weighted(self, weights: Array) -> "Evidence":
        """The weighted sum of the scores, as the one score."""
        table = np.zeros((len(self.table), 1, self.table.shape[2]))
        _weigh(np.ascontiguousarray(self.table), weights, table)
        return Evidence(table, self.codes, self.leanings)


class Feature(NamedTuple):
    """Something that speaks for a class."""

    label: int
    strength: float  # How often the class has it, times the log of how much more often than the other classes do.
    wording: str


class View(ABC):
    """Counts change only through `add` and `absorb`. Saving, loading, merging and forgetting all go through `State`."""

    plain_weights: Array  # Of each score, in a model that was never tuned.
    tables: Mapping[str, "TermTable"] = {}  # Those that grow with the data, and may be pruned.

    @abstractmethod
    def add(self, cells: Cells, labels: Array) -> Array | None:
        """Count some rows, and if they are texts return their digests. Threads may call this at once."""

    @abstractmethod
    def state(self, canonical: bool = False) -> State:
        """All counts. If `canonical`, in an order that does not depend on how they were learned."""

    @abstractmethod
    def absorb(self, state: State, places: Array, sign: int) -> None:
        """Add or subtract another view's counts. Its class c is class `places[c]` here."""

    @abstractmethod
    def covers(self, state: State, places: Array) -> bool:
        """Whether those counts can be subtracted."""

    @abstractmethod
    def move_classes(self, places: Array, classes: int) -> None:
        """Class c becomes class `places[c]`, or is dropped if that is -1."""

    def compact(self) -> None:
        """Give the room of terms without counts to new ones."""
        for table in self.tables.values():
            table.keep(table.live())

    @abstractmethod
    def evidence(self, cells: Cells, held_out: HeldOut) -> Evidence: ...

    @abstractmethod
    def features(self, count: int) -> Iterator[Feature]:
        """At least the `count` most telling features of each class, as far as it has them."""


def strongest(
    owners: Array, amounts: Array, term_totals: Array, class_totals: Array, count: int
) -> tuple[Array, Array]:
    """The positions of each class's `count` most telling entries, and the strength of every entry."""
    own, total = class_totals[owners], class_totals.sum()
    share = own / total
    with np.errstate(divide="ignore", invalid="ignore"):
        # Three rows' worth of no difference keeps rare values from the top.
        ratio = (amounts + 3 * share) / share * (1 - share) / (term_totals - amounts + 3 * (1 - share))
        strength = np.nan_to_num(amounts / own * np.log(ratio))
    positive = np.flatnonzero(ratio > 1.15)
    order = positive[np.lexsort((-strength[positive], owners[positive]))]
    return order[np.arange(len(order)) - owners[order].searchsorted(owners[order]) < count], strength


@kernel
def _weigh(table: Array, weights: Array, out: Array) -> None:
    for value in range(len(table)):
        for k in range(len(weights)):
            for c in range(out.shape[2]):
                out[value, 0, c] += weights[k] * table[value, k, c]


@kernel
def _add_evidence(table: Array, codes: Array, leanings: Array, first: int, scores: Array, telling: Array) -> None:
    leans = 1 if len(leanings) else 0
    for row in range(len(codes)):
        if codes[row] >= 0:
            telling[row] = True
            here, leaning = at(codes[row] * (1 + leans)), leanings[row] if leans else 0.0
            there = here + at(leans)
            for k in range(table.shape[1]):
                for c in range(table.shape[2]):
                    near = table[here, k, c]
                    scores[row, at(first + k), c] += near + leaning * (table[there, k, c] - near)

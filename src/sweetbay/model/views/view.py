"""What the model asks of a view. Nothing outside a view needs to know what kind it is."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.compute.threads import split
from sweetbay.model import cells as cell_forms
from sweetbay.model.cells import Cells
from sweetbay.model.explanation import Contribution
from sweetbay.model.targets import Targets
from sweetbay.model.views.binning import Binning
from sweetbay.model.views.features import Feature
from sweetbay.model.views.held_out import NOTHING_HELD_OUT, HeldOut
from sweetbay.model.views.rarity import Rarity
from sweetbay.model.views.scaling import Scaling
from sweetbay.model.views.scores import Scores
from sweetbay.model.views.term_table import TermTable
from sweetbay.storage import Arrays

Columns = Mapping[str, Cells]  # The cells of some rows, by column. A view reads those that it names as its inputs.


class PenaltyGroup(NamedTuple):
    """How firmly tuning holds a view's weights to the plain ones. That is the precision of a Gaussian prior:

    precision = fixed + per_row * rows + the score's variance * (per_variance + per_variance_of_few_rows / rows)
    """

    fixed: float = 0.0
    per_variance: float = 0.0
    per_variance_of_few_rows: float = 0.0
    pooled: bool = False  # Whether the weights of all such views may move together at little cost.
    # Holding a row out makes noise speak against its class, and with few rows a negative weight would cash in on that.
    rows_for_negative_weights: int = 2000
    grows: bool = False  # Whether its scores grow with the counts.
    per_row: float = 0.0  # For scores that were chosen on the very rows that weigh them, and look better than they are.

    def precision(self, variance: Array | float, rows: float) -> Array | float:
        by_variance = self.per_variance + self.per_variance_of_few_rows / rows
        return self.fixed + self.per_row * rows + (variance + 1e-3) * by_variance


CELLS = PenaltyGroup(fixed=3.0, pooled=True)


class View(ABC):
    """Counts change only through `add` and `absorb`. Saving, loading, merging and forgetting all go through `state`."""

    plain_weights: Array  # Of each score, in a model that was never tuned.
    penalty_group = CELLS
    tables: Mapping[str, TermTable] = {}  # Those that grow with the data, and may be pruned.
    is_tuned = True  # Whether held-out labelled rows can show its worth.
    texts = 0  # How many texts it has learned.
    binning: type[Binning] | None = None  # How grids cut its column, if they can.
    # If it reads texts or vectors: how much each score says of a row's likeness to a class. The coverage has 1.
    likeness: Array | None = None

    def __init__(self, *inputs: str) -> None:
        self.inputs = inputs

    @property
    def column(self) -> str:
        """The user's column that it is shown under."""
        return self.inputs[0]

    def is_spent(self) -> bool:
        """Whether it came with rows that are now forgotten, and is to go."""
        return False

    def part(self, columns: Columns, rows: slice) -> Columns:
        """These rows of its inputs."""
        return {name: cell_forms.part(columns[name], rows) for name in self.inputs}

    def cuts(self, columns: Columns, rows: int) -> list[slice]:
        """The runs of rows that are best added one at a time."""
        return split(rows, rows)

    def reserve(self, columns: Columns) -> None:  # noqa: B027 - Most views need no room.
        """Make room for these rows in one step, where that is cheaper than growing."""

    def block_shares(self, columns: Columns, classes: int) -> Array | None:
        """For each row, the share that it takes of a block that is scored at once. None if that is next to nothing."""
        return None

    @abstractmethod
    def add(self, columns: Columns, targets: Targets) -> Array | None:
        """Count some rows, and return their fingerprints if they are texts. Threads may call this at once."""

    @abstractmethod
    def state(self, canonical: bool = False) -> Arrays:
        """All counts. If `canonical`, in an order that does not depend on how they were learned."""

    @abstractmethod
    def absorb(self, state: Arrays, positions: Array, sign: int) -> None:
        """Add or subtract another view's counts. Its class c is class `positions[c]` here."""

    @abstractmethod
    def covers(self, state: Arrays, positions: Array) -> bool:
        """Whether those counts can be subtracted."""

    @abstractmethod
    def move_classes(self, positions: Array, classes: int) -> None:
        """Class c becomes class `positions[c]`, or is dropped if that is -1."""

    def compact(self) -> None:
        """Give the room of terms without counts to new ones."""
        for table in self.tables.values():
            table.keep(table.live())

    def rare_values(self) -> int:
        """How many of its terms or values only one row has. New rows bring unseen ones at about that rate."""
        return sum(int(np.count_nonzero(table.counts.rows() == 1)) for table in self.tables.values())

    def rarity(self, scaling: Scaling, summed: slice) -> Rarity | None:
        """How to judge its column's cells, if it can. The classes that are `summed` hold each row once."""
        return None

    def recognises(self, columns: Columns) -> Array | None:
        """For each row, whether its counts show that it has learned that very row. None if they never can."""
        return None

    @abstractmethod
    def scores(self, columns: Columns, scaling: Scaling, held_out: HeldOut = NOTHING_HELD_OUT) -> Scores:
        """With `held_out`, the scores that a view would give which had learned none of these rows."""

    def add_evidence(
        self, columns: Columns, scaling: Scaling, weights: Array, evidence: Array, has_evidence: Array
    ) -> None:
        """Add the weighted sum of its scores to `evidence`, which is (rows, classes)."""
        self.scores(columns, scaling).add_evidence(weights, evidence, has_evidence)

    def explain(
        self, columns: Columns, written: Mapping[str, list[str]], scaling: Scaling, weights: Array, pairs: Array
    ) -> list[list[Contribution]]:
        """Its part of each row's log-odds between a pair of classes. `written` has the cells as the user wrote them.

        `pairs` is (rows, 2). A view of one text is not asked, since its words are weighed through `add_evidence`.
        """
        evidence, has_evidence = np.zeros((len(pairs), scaling.classes)), np.zeros(len(pairs), bool)
        self.add_evidence(columns, scaling, weights, evidence, has_evidence)
        log_odds, name = np.take_along_axis(evidence, pairs, 1) @ [1.0, -1.0], self.column
        rows = zip(written[name], log_odds.tolist(), has_evidence.tolist(), strict=True)
        return [[Contribution(name, cell, weight)] if counts else [] for cell, weight, counts in rows]

    @abstractmethod
    def features(self, count: int, scaling: Scaling) -> Iterator[Feature]:
        """At least the `count` strongest features of each class, as far as it has them."""

    def trust(self, weights: Array) -> float:
        """How much its features count beside other views'. If the blend found it to add nothing, that is 0."""
        return max(float(weights.sum()), 0.0)

    def caption(self, alone: bool) -> str:
        """What stands before the wording of a feature. `alone` says that the model has no other view."""
        return f"{self.column} "


def moved_classes(counts: Array, positions: Array, classes: int) -> Array:
    """Of (values, classes). Class c becomes class `positions[c]`, or is dropped if that is -1."""
    moved = np.zeros((len(counts), classes), np.int64)
    moved[:, positions[positions >= 0]] = counts[:, positions >= 0]
    return moved

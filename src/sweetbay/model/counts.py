"""Everything that a model has counted. Learning adds, forgetting subtracts, merging adds."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from sweetbay.columns.documents import cut
from sweetbay.columns.encoding import places
from sweetbay.columns.labels import joint_classes
from sweetbay.compute.kernel import Array
from sweetbay.compute.threads import TASK_WORK, in_threads, split
from sweetbay.likelihoods.term_counts import MOST_CLASSES
from sweetbay.model import cells as cell_forms
from sweetbay.model import schema
from sweetbay.model.category_view import CategoryView
from sweetbay.model.cells import Cells
from sweetbay.model.number_view import DateView, NumberView
from sweetbay.model.pruning import drop_rarest
from sweetbay.model.text_view import TextView
from sweetbay.model.view import State, View
from sweetbay.storage import stored
from sweetbay.text.spans import Texts
from sweetbay.text.tokens import StopList

# Bytes of text whose terms are sorted together. Pieces make a short text five times as many terms.
CHUNK_SIZE = {schema.LONG_TEXT: 3 << 18, schema.SHORT_TEXT: 1 << 16}
_TASKS_BETWEEN_PRUNINGS = 32


class Batch(NamedTuple):
    """Labelled rows, read and checked."""

    cells: dict[str, Cells]
    classes: Array
    labels: Array  # Each row's place in `classes`.
    digests: dict[str, Array] = {}  # noqa: RUF012 - Of each text column, once counted: a hash of each row's tokens.


class Snapshot(NamedTuple):
    """Counts as plain arrays."""

    kinds: dict[str, str]
    classes: Array
    rows: Array
    views: dict[str, State]
    pruned: bool


class Counts:
    def __init__(self, stop_list: StopList, max_terms: int) -> None:
        self.stop_list, self.max_terms = stop_list, max_terms
        self.pruned = False  # Whether rare terms were ever dropped, so that the counts are no longer exact.
        self.kinds: dict[str, str] = {}
        self.views: dict[str, View] = {}
        self.classes: Array = np.zeros(0)
        self.rows: Array = np.zeros(0, np.int64)  # Of each class.

    def admit(self, kinds: Mapping[str, str], classes: Array) -> Array:
        """Make room for these columns and classes, and return the classes' places."""
        known = self.classes_with(classes)
        if len(known) > len(self.classes):
            self._move_classes(places(self.classes, known), known)
        self.classes = known
        for name, kind in kinds.items():
            if self.kinds.get(name, schema.EMPTY) == schema.EMPTY:
                self.kinds[name] = kind
                if kind not in (schema.IGNORE, schema.EMPTY):
                    self.views[name] = self._new_view(kind)
        return places(classes, known)

    def classes_with(self, classes: Array) -> Array:
        known = joint_classes(self.classes, classes) if len(self.classes) else np.sort(classes)
        if len(known) > MOST_CLASSES:
            raise ValueError(
                f"There are {len(known):,} classes, and the limit is {MOST_CLASSES:,}. Is the label an id?"
            )
        return known

    def add(self, kinds: Mapping[str, str], batch: Batch) -> dict[str, Array]:
        """Return the texts' digests, which scanning them gives at no cost."""
        labels = self.admit(kinds, batch.classes).take(batch.labels)
        tasks = [(name, rows) for name, cells in batch.cells.items() for rows in self._cuts(name, cells, len(labels))]
        digests = {name: np.empty(len(labels), np.uint64) for name, c in batch.cells.items() if isinstance(c, Texts)}

        def add(task: tuple[str, slice]) -> None:
            name, rows = task
            if (found := self.views[name].add(cell_forms.part(batch.cells[name], rows), labels[rows])) is not None:
                digests[name][rows] = found

        threaded = len(tasks) > len(batch.cells) or len(labels) * 16 > TASK_WORK
        for start in range(0, len(tasks), _TASKS_BETWEEN_PRUNINGS):
            wave = tasks[start : start + _TASKS_BETWEEN_PRUNINGS]
            in_threads(add, wave) if threaded else list(map(add, wave))
            self._prune()
        self.rows = self.rows + np.bincount(labels, minlength=len(self.rows))
        return digests

    def snapshot(self, canonical: bool = False) -> Snapshot:
        views = {name: view.state(canonical) for name, view in self.views.items()}
        return Snapshot(dict(self.kinds), self.classes, self.rows, views, self.pruned)

    def merge(self, other: Snapshot) -> None:
        self._absorb(other, self.admit(other.kinds, other.classes), 1)
        self.pruned |= other.pruned
        self._prune()

    def subtract(self, other: Snapshot) -> None:
        """A class that loses its last row goes too."""
        self._absorb(other, found := places(other.classes, self.classes), -1)
        stays = (self.rows > 0) | ~np.isin(np.arange(len(self.rows)), found)
        if not stays.all():
            self._move_classes(np.where(stays, stays.cumsum() - 1, -1).astype(np.int32), self.classes[stays])

    def lacks(self, other: Snapshot) -> Iterator[str]:
        """What stands in the way of subtracting those counts."""
        found = places(other.classes, self.classes)
        if len(short := np.flatnonzero(np.append(self.rows, 0)[found] < other.rows)):
            yield f"so many rows labelled {other.classes[short[0] : short[0] + 1].tolist()[0]!r}"
            return
        for name, state in other.views.items():
            if not (self.pruned and self.views[name].tables) and not self.views[name].covers(state, found):
                yield f"those values of {name!r} with those labels"

    def _prune(self) -> None:
        tables = [table for view in self.views.values() for table in view.tables.values()]
        if sum(len(table.vocabulary) for table in tables) > self.max_terms:
            self.pruned |= drop_rarest(tables, self.max_terms)
            for view in self.views.values():
                view.compact()

    def _absorb(self, other: Snapshot, found: Array, sign: int) -> None:
        rows = self.rows.copy()
        rows[found] += sign * stored({"rows": other.rows}, "rows", len(found)).astype(np.int64)
        for name, state in other.views.items():
            self.views[name].absorb(state, found, sign)
        self.rows = rows

    def _move_classes(self, moves: Array, classes: Array) -> None:
        for view in self.views.values():
            view.move_classes(moves, len(classes))
        rows = np.zeros(len(classes), np.int64)
        rows[moves[moves >= 0]] = self.rows[moves >= 0]
        self.classes, self.rows = classes, rows

    def _new_view(self, kind: str) -> View:
        if kind in CHUNK_SIZE:
            return TextView(len(self.classes), kind == schema.SHORT_TEXT, self.stop_list)
        if schema.shown(kind) == schema.CATEGORY:
            return CategoryView(len(self.classes))
        return {schema.NUMBER: NumberView, schema.DATE: DateView}[schema.shown(kind)](len(self.classes))

    def _cuts(self, name: str, cells: Cells, rows: int) -> list[slice]:
        if isinstance(cells, Texts):
            return cut(np.diff(cells.offsets), CHUNK_SIZE[self.kinds[name]])
        return split(rows, rows)

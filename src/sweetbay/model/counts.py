"""Everything that a model has counted. Learning adds, forgetting subtracts, merging adds."""

import copy
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from sweetbay.columns.encoding import positions_in
from sweetbay.columns.labels import joint_classes
from sweetbay.columns.spec import EMPTY, Schema
from sweetbay.compute.kernel import Array
from sweetbay.compute.threads import TASK_WORK, in_threads_if
from sweetbay.model.cells import Cells, name_order
from sweetbay.model.combinations import NONE, Combinations
from sweetbay.model.targets import MOST_WEIGHT, Targets, check_total
from sweetbay.model.views.joint import JointView
from sweetbay.model.views.kinds import joint_view_names, new_joint_views, new_view
from sweetbay.model.views.pruning import drop_rarest
from sweetbay.model.views.term_counts import MOST_CLASSES
from sweetbay.model.views.view import View
from sweetbay.storage import Arrays, stored
from sweetbay.text.tokens import StopList

_TASKS_BETWEEN_PRUNINGS = 32


class Batch(NamedTuple):
    """Labelled rows, read and checked."""

    cells: dict[str, Cells]
    classes: Array
    targets: Targets  # Its labels are positions in `classes`.
    fingerprints: dict[str, Array] = {}  # noqa: RUF012 - Of each text column, once it is counted.
    several_labels: bool = False  # If so, the first class is that of all rows.


class Snapshot(NamedTuple):
    """Counts as plain arrays."""

    schema: Schema
    classes: Array
    rows: Array
    weights: Array
    views: dict[str, Arrays]
    pruned: bool
    combinations: Combinations = NONE


class Counts:
    def __init__(self, stop_list: StopList, max_terms: int, several_labels: bool = False) -> None:
        self.stop_list, self.max_terms = stop_list, max_terms
        self.several_labels = several_labels  # If so, the first class is that of all rows.
        self.pruned = False  # Whether rare terms were ever dropped, so that the counts are no longer exact.
        self.schema: Schema = {}
        self.views: dict[str, View] = {}  # A view of one column has that column's name.
        self.combinations = NONE
        self.joint_views: dict[str, JointView] = {}  # Those of `views` that count the combinations.
        self.classes: Array = np.zeros(0)
        self.rows: Array = np.zeros(0, np.int64)  # Of each class.
        self.weights: Array = np.zeros(0, np.int64)  # Of each class: the sum over its rows.

    @property
    def of_labels(self) -> slice:
        """Which of the classes are the user's labels."""
        return slice(1 if self.several_labels else 0, None)

    @property
    def row_count(self) -> int:
        return int((self.rows[:1] if self.several_labels else self.rows).sum())

    def admit(self, schema: Schema, known: Array, views: Iterable[str] = ()) -> None:
        """Make room for these columns, for the classes that `classes_with` gave, and for any further views."""
        if len(known) > len(self.classes):
            self._move_classes(positions_in(self.classes, known), known)
        elif known is not self.classes:
            self._name_classes(known)
        if schema is not self.schema:
            for name, spec in schema.items():
                if name not in self.schema or self.schema[name].kind == EMPTY:
                    self.schema[name] = spec
            views = [*(name for name, spec in schema.items() if spec.counts and self.schema[name].counts), *views]
        for name in views:
            if name not in self.views:
                self.views[name] = new_view(name, self.schema, len(known), self.stop_list, self.several_labels)

    def combine(self, combinations: Combinations) -> None:
        """Count these combinations of its columns from now on. Call it before any row is added."""
        self._set_joint_views(combinations, new_joint_views(combinations, self.views, self.classes))

    def keep_combinations(self, combinations: Combinations) -> None:
        """Drop all others, with their counts."""
        kept = new_joint_views(combinations, self.views, self.classes)
        for name, view in kept.items():
            view.absorb(self.joint_views[name].state_under(combinations), np.arange(len(self.classes)), 1)
        self._set_joint_views(combinations, kept)

    def for_combinations(self, combinations: Combinations) -> "Counts":
        """Empty counts of these combinations alone, for a second pass over the rows."""
        joint = Counts(self.stop_list, self.max_terms)
        joint.admit({}, self.classes)
        joint._set_joint_views(combinations, new_joint_views(combinations, self.views, self.classes))
        return joint

    def apart(self) -> "Counts":
        """The same without combinations. The views are shared, not copied."""
        apart = copy.copy(self)
        apart._set_joint_views(NONE, {})
        return apart

    def adopt(self, joint: "Counts") -> None:
        """Take over the views that a second pass has counted."""
        self._set_joint_views(joint.combinations, joint.joint_views)

    def views_in_order(self) -> dict[str, View]:
        """The order in which scores are summed. Joint views come last."""
        names = sorted(self.views.keys() - self.joint_views.keys(), key=name_order)
        return {name: self.views[name] for name in [*names, *self.joint_views]}

    def classes_with(self, classes: Array) -> Array:
        known = joint_classes(self.classes, classes) if len(self.classes) else np.sort(classes)
        if len(known) > MOST_CLASSES:
            raise ValueError(
                f"There are {len(known):,} classes, and the limit is {MOST_CLASSES:,}. Is the label an id?"
            )
        return self.classes if len(known) == len(self.classes) and known.dtype == self.classes.dtype else known

    def check_room(self, weights: Array) -> None:
        """Refuse more weight than the counts can hold."""
        check_total(float(self.weights.sum()) + float(weights.sum()))

    def add(self, batch: Batch) -> dict[str, Array]:
        """Its views and classes must be admitted. Return the texts' fingerprints, which scanning them gives."""
        targets = batch.targets.renumbered(positions_in(batch.classes, self.classes))
        tasks = [(name, rows) for name, view in self.views.items() for rows in view.cuts(batch.cells, targets.size)]
        fingerprints: dict[str, list[Array]] = {}

        def add(task: tuple[str, slice]) -> Array | None:
            view, rows = self.views[task[0]], task[1]
            return view.add(view.part(batch.cells, rows), targets if rows == everything else targets.part(rows))

        for view in self.views.values():
            view.reserve(batch.cells)
        everything = slice(0, targets.size)
        threaded = len(tasks) > len(self.views) or targets.size * 16 > TASK_WORK
        for start in range(0, len(tasks), _TASKS_BETWEEN_PRUNINGS):
            wave = tasks[start : start + _TASKS_BETWEEN_PRUNINGS]
            for (name, _), found in zip(wave, in_threads_if(threaded, add, wave), strict=True):
                if found is not None:
                    fingerprints.setdefault(name, []).append(found)
            if any(self.views[name].tables for name, _ in wave):
                self._prune()
        self.rows = self.rows + targets.class_rows(len(self.classes))
        self.weights = self.weights + targets.class_weights(len(self.classes))
        return {name: np.concatenate(parts) if len(parts) > 1 else parts[0] for name, parts in fingerprints.items()}

    def snapshot(self, canonical: bool = False) -> Snapshot:
        views = {name: view.state(canonical) for name, view in self.views.items()}
        return Snapshot(dict(self.schema), self.classes, self.rows, self.weights, views, self.pruned, self.combinations)

    def merge(self, other: Snapshot) -> None:
        """Both must have the same combinations, unless these counts are new."""
        is_new, joint = not len(self.classes), joint_view_names(other.combinations)
        self.admit(other.schema, self.classes_with(other.classes), [name for name in other.views if name not in joint])
        if is_new:
            self.combine(other.combinations)
        self._absorb(other, positions_in(other.classes, self.classes), 1)
        self.pruned |= other.pruned
        self._prune()

    def subtract(self, other: Snapshot, keep_classes: bool = False) -> None:
        """A class that loses its last row goes too, unless all are to be kept."""
        positions = positions_in(other.classes, self.classes)
        self._absorb(other, positions, -1)
        self.views = {name: view for name, view in self.views.items() if not view.is_spent()}
        stays = (self.rows > 0) | ~np.isin(np.arange(len(self.rows)), positions[other.rows > 0])
        stays[0] |= self.several_labels
        if not (keep_classes or stays.all()):
            self._move_classes(np.where(stays, stays.cumsum() - 1, -1).astype(np.int32), self.classes[stays])

    def lacks(self, other: Snapshot) -> Iterator[str]:
        """What stands in the way of subtracting those counts."""
        positions = positions_in(other.classes, self.classes)
        rows_left = np.append(self.rows, 0)[positions] - other.rows
        weights_left = np.append(self.weights, 0)[positions] - other.weights
        if np.any(short := (rows_left < 0) | (positions < 0)):
            yield f"so many rows{self._labelled(other.classes, short)}"
        elif np.any(wrong := (weights_left < rows_left) | ((rows_left == 0) & (weights_left != 0))):
            yield f"rows{self._labelled(other.classes, wrong)} with those weights"
        elif self.several_labels and np.any(self.rows[0] - other.rows[0] < self._rows_without(other, positions)):
            yield "so many rows with no more than those labels"
        else:
            yield from self.lacks_values(other)

    def lacks_values(self, other: Snapshot) -> Iterator[str]:
        """The part of that which the views find. Pruned ones cannot tell."""
        positions = positions_in(other.classes, self.classes)
        if positions.min() < 0:
            yield "all those classes"
            return
        for name, state in other.views.items():
            view = self.views.get(name)
            if view is None:
                yield "those words among its numbers or dates"
            elif not (self.pruned and view.tables) and not view.covers(state, positions):
                yield f"those values of {view.column!r} with those labels and weights"

    def _labelled(self, classes: Array, chosen: Array) -> str:
        labels = classes[self.of_labels][chosen[self.of_labels]].tolist()
        return f" labelled {labels[0]!r}" if labels else ""

    def _rows_without(self, other: Snapshot, positions: Array) -> Array:
        rows = self.rows.copy()
        rows[positions] -= other.rows
        return rows

    def _prune(self) -> None:
        tables = [table for view in self.views.values() for table in view.tables.values()]
        if sum(len(table.vocabulary) for table in tables) > self.max_terms:
            self.pruned |= drop_rarest(tables, self.max_terms)
            for view in self.views.values():
                view.compact()

    def _absorb(self, other: Snapshot, positions: Array, sign: int) -> None:
        rows, weights = self.rows.copy(), self.weights.copy()
        rows[positions] += sign * stored(other._asdict(), "rows", len(positions)).astype(np.int64)
        weights[positions] += sign * stored(other._asdict(), "weights", len(positions), top=MOST_WEIGHT).astype(int)
        for name, state in other.views.items():
            self.views[name].absorb(state, positions, sign)
        self.rows, self.weights = rows, weights

    def _move_classes(self, positions: Array, classes: Array) -> None:
        for view in self.views.values():
            view.move_classes(positions, len(classes))
        moved, stays = np.zeros((2, len(classes)), np.int64), positions >= 0
        moved[:, positions[stays]] = self.rows[stays], self.weights[stays]
        self.rows, self.weights = moved
        self._name_classes(classes)

    def _name_classes(self, classes: Array) -> None:
        self.classes = classes
        for view in self.joint_views.values():
            view.name_classes(classes)

    def _set_joint_views(self, combinations: Combinations, joint_views: dict[str, JointView]) -> None:
        own = {name: view for name, view in self.views.items() if name not in self.joint_views}
        self.combinations, self.joint_views, self.views = combinations, joint_views, {**own, **joint_views}

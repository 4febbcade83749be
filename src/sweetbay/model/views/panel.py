"""Score all of a model's views at once."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.compute.threads import TASK_WORK, in_threads_if
from sweetbay.model.views.held_out import NOTHING_HELD_OUT, HeldOut
from sweetbay.model.views.number import NumberView
from sweetbay.model.views.number_batch import NumberBatch
from sweetbay.model.views.scaling import Scaling
from sweetbay.model.views.view import Columns, View

_MOST_COLUMNS, _MOST_ENTRIES = 32, 1 << 19  # Of a batch, so that it stays in the processor's cache.
_ENTRIES_A_CLASS = 16  # A class's bins and curve take the room of about so many.
_BATCHES_AT_ONCE = 8  # Each holds its sums until all of them are done.


class _Part(NamedTuple):
    columns: list[str]
    batch: NumberBatch
    slots: Array  # Where the batch's sums belong among the panel's.


class Panel:
    """Views, as their counts stand now. Numbers are scored in batches, and other views one by one.

    So is a subclass of `NumberView` that has a `scores` of its own.
    """

    def __init__(
        self, views: Mapping[str, View], slots: Mapping[str, Array] = {}, weights: Mapping[str, Array] = {}
    ) -> None:
        """`add_scores` needs each view's `slots`, and `add_evidence` its `weights`. Give one of the two."""
        numbers = {
            name: view
            for name, view in views.items()
            if isinstance(view, NumberView) and type(view).scores is NumberView.scores
        }
        self._others = {name: view for name, view in views.items() if name not in numbers}
        self._slots, self._weights = slots, weights
        self._parts = [self._part(some) for some in _in_batches(numbers)]
        self._numbers = len(numbers)

    def add_scores(self, columns: Columns, scaling: Scaling, held_out: HeldOut, sums: Array, marks: Array) -> Array:
        """Add each view's scores to its slots of `sums`, which is (rows, slots, classes). Mark the rows with any.

        Return the coverage, as (rows, views that have `likeness`).
        """
        coverages = [np.zeros((len(sums), 0))]
        self._add_numbers(columns, scaling, held_out, sums, marks)
        for name, view in self._others.items():
            scores = view.scores(columns, scaling, held_out)
            scores.add_to(sums, self._slots[name][0], marks)
            if view.likeness is not None:
                coverages.append(scores.coverage)
        return np.column_stack(coverages)

    def add_evidence(self, columns: Columns, scaling: Scaling, evidence: Array, has_evidence: Array) -> None:
        """Add the weighted sum of all scores to `evidence`, which is (rows, classes)."""
        self._add_numbers(columns, scaling, NOTHING_HELD_OUT, evidence[:, None], has_evidence)
        for name, view in self._others.items():
            view.add_evidence(columns, scaling, self._weights[name], evidence, has_evidence)

    def _part(self, views: dict[str, NumberView]) -> _Part:
        slots, weights = np.zeros((len(views), 2), np.intp), np.ones((len(views), 2))
        if self._slots:
            slots[:] = [self._slots[name] for name in views]
        else:
            weights[:] = [self._weights[name] for name in views]
        used = np.unique(slots)
        batch = NumberView.batch(list(views.values()), used.searchsorted(slots), weights)
        return _Part([view.column for view in views.values()], batch, used)

    def _add_numbers(self, columns: Columns, scaling: Scaling, held_out: HeldOut, sums: Array, marks: Array) -> None:
        def score(part: _Part) -> tuple[Array, Array]:
            values = np.array([columns[name] for name in part.columns])
            return part.batch.scores(part.batch.summary(values, scaling, held_out.targets), values)

        is_long = self._numbers * len(sums) * scaling.classes > TASK_WORK
        for start in range(0, len(self._parts), _BATCHES_AT_ONCE):
            parts = self._parts[start : start + _BATCHES_AT_ONCE]
            for part, (own_sums, own_marks) in zip(parts, in_threads_if(is_long, score, parts), strict=True):
                for i, slot in enumerate(part.slots.tolist()):
                    sums[:, slot] += own_sums[:, i]
                marks |= own_marks


def _in_batches(views: dict[str, NumberView]) -> Iterator[dict[str, NumberView]]:
    batch: dict[str, NumberView] = {}
    entries = 0
    for name, view in views.items():
        batch[name] = view
        entries += len(view.histogram.entries) + _ENTRIES_A_CLASS * view.histogram.classes
        if len(batch) == _MOST_COLUMNS or entries >= _MOST_ENTRIES:
            yield batch
            batch, entries = {}, 0
    if batch:
        yield batch

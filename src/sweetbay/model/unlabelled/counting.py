"""Counting rows under their soft labels, in views of the usual kinds."""

import numpy as np

from sweetbay.columns import spec
from sweetbay.compute.kernel import Array
from sweetbay.model.counts import Batch, Counts, Snapshot
from sweetbay.model.targets import ONE, Targets
from sweetbay.model.views.kinds import new_view
from sweetbay.model.views.soft import SOFT, Correction, SoftView, soft_view
from sweetbay.model.views.view import Columns

_KINDS = spec.TEXT, spec.CATEGORY, spec.NUMBER, spec.DATE
_LEAST_RATIO = 0.15  # A row counts for the classes that are at least this probable, beside its most probable one.
_MOST_CLASSES_A_ROW = 4


def countable_columns(counts: Counts) -> list[str]:
    return [name for name in counts.views_in_order() if name in counts.schema and counts.schema[name].broad in _KINDS]


class SoftCounts:
    """For the columns and classes of the labelled counts. They have a limit of `max_terms` to themselves."""

    def __init__(self, labelled: Counts) -> None:
        self._labelled, classes = labelled, len(labelled.classes)
        self.views: dict[str, SoftView] = {
            name: soft_view(new_view(name, labelled.schema, classes, labelled.stop_list, False), classes)
            for name in countable_columns(labelled)
        }
        self._counts = Counts(labelled.stop_list, labelled.max_terms)
        self._counts.admit({}, labelled.classes)
        self._counts.views = {name: view.counted for name, view in self.views.items()}

    def add(self, cells: Columns, soft_labels: Array, classes: Array) -> None:
        """`soft_labels` is (rows, len(classes)), and `classes` are positions among the model's."""
        self._counts.add(Batch(dict(cells), self._counts.classes, as_targets(soft_labels).renumbered(classes)))
        for view in self.views.values():
            view.fill(self._counts.weights, view.correction)

    def scores(self, cells: Columns, rows: int) -> Array:
        """(rows, all classes)"""
        evidence, has_evidence = np.zeros((rows, len(self._counts.classes))), np.zeros(rows, bool)
        for view in self.views.values():
            view.add_evidence(cells, view.scaling(), np.ones(1), evidence, has_evidence)
        return evidence

    def snapshot(self, correction: Correction) -> Snapshot:
        """What the model is to absorb. It has no labelled rows."""
        for view in self.views.values():
            view.fill(self._counts.weights, correction)
        labelled, nothing = self._labelled, np.zeros_like(self._labelled.rows)
        states = {name + SOFT: view.state() for name, view in self.views.items()}
        return Snapshot(labelled.schema, labelled.classes, nothing, nothing, states, False, labelled.combinations)


def as_targets(soft_labels: Array) -> Targets:
    """Each row's few most probable classes, which share the weight of one row. That keeps the counts sparse.

    >>> targets = as_targets(np.array([[0.6, 0.02, 0.2], [0.0, 0.9, 0.1]]))
    >>> targets.starts.tolist(), targets.labels.tolist(), (targets.weights / ONE).tolist()
    ([0, 2, 3], [0, 2, 1], [0.75, 0.25, 1.0])
    """
    rows, labels = np.nonzero(soft_labels >= _LEAST_RATIO * soft_labels.max(1, keepdims=True))
    values = soft_labels[rows, labels]
    order = np.lexsort((-values, rows))
    kept = np.sort(order[np.arange(len(rows)) - rows.searchsorted(rows) < _MOST_CLASSES_A_ROW])
    rows, labels, values = rows[kept], labels[kept], values[kept]
    weights = np.rint(values / np.bincount(rows, values)[rows] * ONE).astype(np.int64)
    return Targets(rows.searchsorted(np.arange(len(soft_labels) + 1)), labels.astype(np.int32), weights)

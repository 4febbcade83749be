"""The rows that a model is tuned on: those of smallest content hash, so that order and batching do not matter."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from sweetbay.columns.encoding import positions_in
from sweetbay.columns.labels import joint_classes
from sweetbay.compute.kernel import Array
from sweetbay.model import cells as cell_forms
from sweetbay.model.cells import Cells
from sweetbay.model.counts import Batch
from sweetbay.model.targets import Targets
from sweetbay.model.tuning.label_cells import with_labels_as_cells
from sweetbay.model.tuning.row_hashes import row_hashes

MOST_ROWS = 50_000
MOST_BYTES = 12_000_000  # Of text. Past it, the sample still takes `_LEAST_ROWS`.
_MOST_CELLS = 1_000_000
_LEAST_ROWS = 500
_LABELS_A_ROW = 4  # On average, at most. A table of few values has the same row under many labels.
_NO_CEILING = 2**64 - 1


class Sample(NamedTuple):
    """Each distinct row and label once, in order of hash and label. Its weight is the sum over its copies."""

    batch: Batch
    hashes: Array
    copies: Array
    ceiling: int  # It has every row with a hash up to this, and no other.
    complete: bool  # Whether it has every row that the model has learned.

    @classmethod
    def of(cls, batch: Batch, ceiling: int = _NO_CEILING) -> "Sample":
        batch, rows = with_labels_as_cells(batch) if batch.several_labels else batch, batch.targets.size
        hashes = row_hashes(batch.cells | batch.fingerprints, rows)
        return cls(batch, hashes, np.ones(rows, np.int64), ceiling, True)._bounded()

    def merge(self, other: "Sample") -> "Sample":
        """A column that only one of them has was empty in the other's rows."""
        ours, theirs = self.batch, other.batch
        classes = joint_classes(ours.classes, theirs.classes)
        labels = np.concatenate([positions_in(b.classes, classes)[b.targets.labels] for b in (ours, theirs)])
        targets = Targets.single(labels, np.concatenate([ours.targets.weights, theirs.targets.weights]))
        sizes = len(self.hashes), len(other.hashes)
        cells = _joined(ours.cells, theirs.cells, sizes)
        batch = Batch(cells, classes, targets, _joined(ours.fingerprints, theirs.fingerprints, sizes))
        hashes, copies = np.concatenate([self.hashes, other.hashes]), np.concatenate([self.copies, other.copies])
        return Sample(batch, hashes, copies, min(self.ceiling, other.ceiling), True)._bounded()

    def weight_of_copies(self, rows: Array, copies: Array) -> Array:
        """The summed weight of so many copies of each of these rows, if all of a row's copies weigh the same."""
        return np.rint(self.batch.targets.weights[rows] / self.copies[rows] * copies).astype(np.int64)

    def _bounded(self) -> "Sample":
        """Without repeats, and under a ceiling that is low enough for every limit."""
        cells, classes, (_, labels, weights), fingerprints, _ = self.batch
        most = min(MOST_ROWS, max(_MOST_CELLS // max(sum(map(cell_forms.cost, cells.values())), 1), _LEAST_ROWS))
        ordered = np.sort(self.hashes)
        distinct = ordered[_changes(ordered)]
        ceiling = min(self.ceiling, int(distinct[most]) - 1) if len(distinct) > most else self.ceiling

        rows = np.flatnonzero(self.hashes <= np.uint64(ceiling))
        rows = rows[np.lexsort((labels[rows], self.hashes[rows]))]
        firsts = np.flatnonzero(_changes(self.hashes[rows]) | _changes(labels[rows]))
        copies, weights = np.add.reduceat(self.copies[rows], firsts), np.add.reduceat(weights[rows], firsts)
        rows = rows[firsts]

        is_new, size = _changes(self.hashes[rows]), np.zeros(len(rows))
        for name in fingerprints:
            size += cells[name].offsets[rows + 1] - cells[name].offsets[rows]
        too_large = ((size * is_new).cumsum() > MOST_BYTES) | (np.arange(len(rows)) >= _LABELS_A_ROW * most)
        excess = np.flatnonzero(too_large & (is_new.cumsum() > _LEAST_ROWS))
        if len(excess):
            ceiling = int(self.hashes[rows[excess[0]]]) - 1
        kept = self.hashes[rows] <= np.uint64(ceiling)
        rows = rows[kept]

        batch = Batch(
            {name: cell_forms.take(column, rows) for name, column in cells.items()},
            classes,
            Targets.single(labels[rows], weights[kept]),
            {name: column[rows] for name, column in fingerprints.items()},
        )
        return Sample(batch, self.hashes[rows], copies[kept], ceiling, ceiling == _NO_CEILING)


class Sampler:
    """Merges only samples of like size, so that many small batches cost no more than a few large ones."""

    def __init__(self) -> None:
        self._stack: list[Sample] = []

    def add_batch(self, batch: Batch) -> None:
        if batch.targets.size:
            self.add(Sample.of(batch, *(sample.ceiling for sample in self._stack[:1])))

    def add(self, sample: Sample) -> None:
        while self._stack and 2 * len(sample.hashes) >= len(self._stack[-1].hashes):
            sample = self._stack.pop().merge(sample)
        self._stack.append(sample)

    def result(self) -> Sample:
        if not self._stack:
            raise ValueError("There are no rows to learn from, or all have the weight zero.")
        return reduce(Sample.merge, reversed(self._stack))


def _joined(first: dict[str, Cells], second: dict[str, Cells], sizes: tuple[int, int]) -> dict[str, Cells]:
    return {
        name: cell_forms.join(
            first[name] if name in first else cell_forms.blank(like, sizes[0]),
            second[name] if name in second else cell_forms.blank(like, sizes[1]),
        )
        for name, like in (first | second).items()
    }


def _changes(values: Array) -> Array:
    return np.append(True, values[1:] != values[:-1])[: len(values)]

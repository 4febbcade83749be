"""The rows that a model is tuned on: those of smallest content hash, so that order and batching do not matter."""

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

import numpy as np

from sweetbay.columns.encoding import places
from sweetbay.columns.labels import joint_classes
from sweetbay.compute.kernel import Array
from sweetbay.compute.threads import in_threads, split
from sweetbay.model import cells as cell_forms
from sweetbay.model.cells import Cells, Coded
from sweetbay.model.counts import Batch
from sweetbay.text.digests import add_digests, text_digests
from sweetbay.text.spans import Texts

MOST_ROWS = 50_000
MOST_TEXTS = 8_000
MOST_BYTES = 12_000_000  # Of text. Past it, the sample still takes `_LEAST_ROWS`.
_MOST_CELLS = 1_000_000
_LEAST_ROWS = 500


class Sample(NamedTuple):
    """Each distinct row and label once, in order of hash and label."""

    batch: Batch
    hashes: Array
    copies: Array
    ceiling: int = 2**64 - 1  # It has every row with a hash up to this, and no other.

    @classmethod
    def of(cls, batch: Batch, ceiling: int = 2**64 - 1) -> "Sample":
        rows = len(batch.labels)
        return cls(batch, row_hashes(batch.cells | batch.digests, rows), np.ones(rows, np.int64), ceiling)._bounded()

    def merge(self, other: "Sample") -> "Sample":
        """A column that only one of them has was empty in the other's rows."""
        classes = joint_classes(self.batch.classes, other.batch.classes)
        labels = np.concatenate([places(b.classes, classes)[b.labels] for b in (self.batch, other.batch)])
        cells = {
            name: cell_forms.join(self._column(name, column), other._column(name, column))
            for name, column in (self.batch.cells | other.batch.cells).items()
        }
        hashes, copies = np.concatenate([self.hashes, other.hashes]), np.concatenate([self.copies, other.copies])
        digests = {
            name: np.concatenate([s.batch.digests.get(name, np.zeros_like(s.hashes)) for s in (self, other)])
            for name in self.batch.digests | other.batch.digests
        }
        batch, ceiling = Batch(cells, classes, labels, digests), min(self.ceiling, other.ceiling)
        return Sample(batch, hashes, copies, ceiling)._bounded()

    def _column(self, name: str, like: Cells) -> Cells:
        return self.batch.cells[name] if name in self.batch.cells else cell_forms.blank(like, len(self.hashes))

    def _bounded(self) -> "Sample":
        texts = [cells for cells in self.batch.cells.values() if isinstance(cells, Texts)]
        most = min(MOST_TEXTS if texts else MOST_ROWS, max(_MOST_CELLS // max(len(self.batch.cells), 1), _LEAST_ROWS))
        ordered = np.sort(self.hashes)
        distinct = ordered[_changes(ordered)]
        ceiling = min(self.ceiling, int(distinct[most]) - 1) if len(distinct) > most else self.ceiling
        rows = np.flatnonzero(self.hashes <= np.uint64(ceiling))
        rows = rows[np.lexsort((self.batch.labels[rows], self.hashes[rows]))]
        new_row = _changes(self.hashes[rows])
        firsts = np.flatnonzero(new_row | _changes(self.batch.labels[rows]))
        rows, copies, new_row = rows[firsts], np.add.reduceat(self.copies[rows], firsts), new_row[firsts]
        size = sum((column.offsets[rows + 1] - column.offsets[rows] for column in texts), np.zeros(len(rows)))
        kept = np.count_nonzero(((size * new_row).cumsum() <= MOST_BYTES) | (new_row.cumsum() <= _LEAST_ROWS))
        ceiling, rows = int(self.hashes[rows[kept]]) - 1 if kept < len(rows) else ceiling, rows[:kept]
        cells = {name: cell_forms.take(column, rows) for name, column in self.batch.cells.items()}
        digests = {name: column[rows] for name, column in self.batch.digests.items()}
        return Sample(
            Batch(cells, self.batch.classes, self.batch.labels[rows], digests),
            self.hashes[rows],
            copies[:kept],
            ceiling,
        )


class Sampler:
    """Merges only samples of like size, so that many small batches cost no more than a few large ones."""

    def __init__(self) -> None:
        self._stack: list[Sample] = []

    def add_batch(self, batch: Batch) -> None:
        self.add(Sample.of(batch, *(sample.ceiling for sample in self._stack[:1])))

    def add(self, sample: Sample) -> None:
        while self._stack and 2 * len(sample.hashes) >= len(self._stack[-1].hashes):
            sample = self._stack.pop().merge(sample)
        self._stack.append(sample)

    def result(self) -> Sample | None:
        return reduce(Sample.merge, reversed(self._stack)) if self._stack else None


def merged(samples: Iterable[Sample]) -> Sample | None:
    sampler = Sampler()
    for sample in samples:
        sampler.add(sample)
    return sampler.result()


def _changes(values: Array) -> Array:
    return np.append(True, values[1:] != values[:-1])[: len(values)]


def row_hashes(cells: dict[str, Cells], rows: int) -> Array:
    """A hash of each row, given digests in place of texts. Missing cells and the case of names do not change it."""
    hashes = np.zeros(rows, np.uint64)
    salts = text_digests(Texts.of([name.casefold() for name in cells]))
    values = {
        name: np.append(text_digests(c.values), np.uint64(0)) for name, c in cells.items() if isinstance(c, Coded)
    }

    def fill(part: slice) -> None:
        for salt, (name, column) in zip(salts, cells.items(), strict=True):
            if isinstance(column, Coded):
                bits = values[name].take(column.codes[part])
            elif column.dtype == np.uint64:
                bits = column[part]
            else:
                bits = np.where(np.isnan(column[part]), 0, ~(column[part] + 0.0).view(np.uint64))
            add_digests(bits, salt, hashes[part])

    in_threads(fill, split(rows, rows * len(cells) // 8))
    return hashes

"""The rows that a model is tuned on: those of smallest content hash, so that order and batching do not matter."""

from typing import NamedTuple

import numpy as np

from sweetbay.columns.encoding import places
from sweetbay.columns.labels import joint_classes
from sweetbay.compute.intrinsics import load8, mix
from sweetbay.compute.kernel import Array, at, kernel
from sweetbay.compute.threads import in_threads, split
from sweetbay.model import cells as cell_forms
from sweetbay.model.cells import Cells, Coded
from sweetbay.model.counts import Batch
from sweetbay.text.spans import Texts

MOST_ROWS = 50_000
MOST_TEXTS = 8_000
MOST_BYTES = 12_000_000  # Of text. Past it, the sample still takes `_LEAST_ROWS`.
_MOST_CELLS = 1_000_000
_LEAST_ROWS = 500
_ODD, _OTHER = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD1B54A32D192ED03)


class Sample(NamedTuple):
    """Each distinct row and label once, in order of hash and label."""

    batch: Batch
    hashes: Array
    copies: Array

    @classmethod
    def of(cls, batch: Batch) -> "Sample":
        rows = len(batch.labels)
        return cls(batch, row_hashes(batch.cells, rows), np.ones(rows, np.int64))._bounded()

    def merge(self, other: "Sample") -> "Sample":
        """A column that only one of them has was empty in the other's rows."""
        classes = joint_classes(self.batch.classes, other.batch.classes)
        labels = np.concatenate([places(b.classes, classes)[b.labels] for b in (self.batch, other.batch)])
        cells = {
            name: cell_forms.join(self._column(name, column), other._column(name, column))
            for name, column in (self.batch.cells | other.batch.cells).items()
        }
        both = (np.concatenate(arrays) for arrays in zip(self[1:], other[1:], strict=True))
        return Sample(Batch(cells, classes, labels), *both)._bounded()

    def _column(self, name: str, like: Cells) -> Cells:
        return self.batch.cells[name] if name in self.batch.cells else cell_forms.blank(like, len(self.hashes))

    def _bounded(self) -> "Sample":
        texts = [cells for cells in self.batch.cells.values() if isinstance(cells, Texts)]
        most = min(MOST_TEXTS if texts else MOST_ROWS, max(_MOST_CELLS // max(len(self.batch.cells), 1), _LEAST_ROWS))
        ordered = np.sort(self.hashes)
        distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])]
        rows = np.flatnonzero(self.hashes <= distinct[:most][-1])
        rows = rows[np.lexsort((self.batch.labels[rows], self.hashes[rows]))]
        new_row = np.append(True, np.diff(self.hashes[rows]) != 0)
        firsts = np.flatnonzero(new_row | np.append(True, np.diff(self.batch.labels[rows]) != 0))
        rows, copies, new_row = rows[firsts], np.add.reduceat(self.copies[rows], firsts), new_row[firsts]
        size = sum((column.offsets[rows + 1] - column.offsets[rows] for column in texts), np.zeros(len(rows)))
        kept = np.count_nonzero(((size * new_row).cumsum() <= MOST_BYTES) | (new_row.cumsum() <= _LEAST_ROWS))
        rows = rows[:kept]
        cells = {name: cell_forms.take(column, rows) for name, column in self.batch.cells.items()}
        return Sample(Batch(cells, self.batch.classes, self.batch.labels[rows]), self.hashes[rows], copies[:kept])


def row_hashes(cells: dict[str, Cells], rows: int) -> Array:
    """A hash of each row's content that is the same in every process. A missing cell adds nothing to it."""
    hashes = np.zeros(rows, np.uint64)
    salts = _text_hashes(Texts.of(list(cells)))
    values = {
        name: np.append(_text_hashes(c.values), np.uint64(0)) for name, c in cells.items() if isinstance(c, Coded)
    }

    def fill(part: slice) -> None:
        for salt, (name, column) in zip(salts, cells.items(), strict=True):
            if isinstance(column, Texts):
                bits = _text_hashes(column.part(part))
            elif isinstance(column, Coded):
                bits = values[name].take(column.codes[part])
            else:
                bits = np.where(np.isnan(column[part]), 0, ~(column[part] + 0.0).view(np.uint64))
            _add_hashes(bits, salt, hashes[part])

    size = sum(int(c.offsets[-1] - c.offsets[0]) // 8 if isinstance(c, Texts) else rows // 8 for c in cells.values())
    in_threads(fill, split(rows, size))
    return hashes


def _text_hashes(texts: Texts) -> Array:
    hashes = np.empty(texts.size, np.uint64)
    _hash_texts(texts.data, texts.offsets, hashes)
    return hashes


@kernel
def _hash_texts(data: Array, offsets: Array, hashes: Array) -> None:
    for text in range(len(hashes)):
        i, end = offsets[text], offsets[text + 1]
        state, tail = np.uint64(end - i), np.uint64(0)
        while i + 8 <= end:
            state = mix(state ^ load8(data, i), _ODD) + _OTHER
            i += 8
        for k in range(i, end):
            tail = tail << np.uint64(8) | np.uint64(data[at(k)])
        hashes[text] = mix(mix(state, _ODD) ^ tail, _OTHER)


@kernel
def _add_hashes(bits: Array, salt: np.uint64, hashes: Array) -> None:
    for i in range(len(hashes)):
        if bits[i]:
            hashes[i] += mix(mix(bits[i] ^ salt, _ODD), _OTHER)

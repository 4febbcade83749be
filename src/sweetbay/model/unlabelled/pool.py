"""A bounded sample of rows that come in batches. A row's position alone decides, so the size of batches does not."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sweetbay.compute.kernel import GOLDEN, Array

MOST_ROWS = 25_000
MOST_BYTES = 24_000_000  # Past it, the sample still takes `_LEAST_ROWS`.
_LEAST_ROWS = 500
_BYTES_A_CELL = 8


class _Piece(NamedTuple):
    table: pa.Table
    keys: Array
    sizes: Array  # Of each row, in bytes.


class Pool:
    """It keeps the rows whose keys are up to a ceiling. Keys spread those evenly, so a sorted file is sampled fairly.

    >>> pool = Pool()
    >>> pool.add(pa.table({"n": range(3000)}))
    >>> pool.shrink(1000, MOST_BYTES)
    >>> pool.rows, len(pool.tables()[0]), len(next(pool.others([pa.table({"n": range(3000)})])))
    (3000, 1000, 2000)
    """

    def __init__(self) -> None:
        self.rows = 0  # All that have gone by.
        self._ceiling = np.uint64(2**64 - 1)
        self._pieces: list[_Piece] = []

    @property
    def kept(self) -> int:
        return sum(len(piece.keys) for piece in self._pieces)

    def add(self, table: pa.Table) -> None:
        keys = _keys(self.rows, len(table))
        self.rows += len(table)
        self._pieces.append(self._under_ceiling(_Piece(table, keys, row_sizes(table))))
        self.shrink(MOST_ROWS, MOST_BYTES)

    def shrink(self, most_rows: int, most_bytes: int) -> None:
        keys = np.concatenate([piece.keys for piece in self._pieces])
        order = keys.argsort()
        sizes = np.concatenate([piece.sizes for piece in self._pieces])[order]
        fitting = max(min(int(sizes.cumsum().searchsorted(most_bytes, "right")), most_rows), _LEAST_ROWS)
        if fitting < len(keys):
            self._ceiling = keys[order[fitting]] - np.uint64(1)
        self._pieces = [piece for piece in map(self._under_ceiling, self._pieces) if len(piece.keys)]

    def tables(self) -> list[pa.Table]:
        """The rows that it kept. Batches stay apart only where their columns differ."""
        runs = groupby((piece.table for piece in self._pieces), lambda table: table.schema)
        return [pa.concat_tables(run) for _, run in runs]

    def others(self, tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
        """Given all rows once more, those that it did not keep."""
        if self.kept == self.rows:
            return
        position = 0
        for table in tables:
            was_left = _keys(position, len(table)) > self._ceiling
            position += len(table)
            if was_left.any():
                yield table.filter(was_left)

    def _under_ceiling(self, piece: _Piece) -> _Piece:
        stays = piece.keys <= self._ceiling
        return piece if stays.all() else _Piece(piece.table.filter(stays), piece.keys[stays], piece.sizes[stays])


def _keys(first: int, rows: int) -> Array:
    return np.arange(first + 1, first + 1 + rows, dtype=np.uint64) * GOLDEN


def row_sizes(table: pa.Table) -> Array:
    """About how many bytes each row takes."""
    sizes = np.full(len(table), _BYTES_A_CELL * table.num_columns)
    for column in table.columns:
        if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
            sizes += pc.binary_length(column).fill_null(0).to_numpy()
    return sizes

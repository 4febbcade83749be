"""Strings read as figures, in both of the ways that they can be read."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sweetbay.compute.kernel import Array


class Readings(NamedTuple):
    """`1,234` and `01/02/2024` mean one thing or another, by the convention that their writer follows.

    The arrays have an item for each of `cells`. A reading is NaN where the cell does not fit it.
    """

    cells: pa.Array  # Null where there is no value.
    first: Array  # With a decimal point, or with the day first.
    second: Array  # With a decimal comma, or with the month first.
    rows: Array | None = None  # Row i has `cells[rows[i]]`. None if it has `cells[i]`.
    written: pa.Array | None = None  # The cells before they were tidied, if they were.
    units: Array = np.zeros(0, str)  # Empty if no cell has one.

    def values(self, first_leads: bool = True) -> Array:
        """In the leading convention. A cell that fits only the other is read in that one."""
        own, other = (self.first, self.second) if first_leads else (self.second, self.first)
        return np.where(is_unread, other, own) if (is_unread := np.isnan(own)).any() else own

    def repeats(self) -> Array:
        """How many rows have each cell."""
        size = len(self.cells)
        return np.ones(size, np.int64) if self.rows is None else np.bincount(self.rows, minlength=size)

    def is_word(self) -> Array:
        """Whether each cell has a value that is no figure."""
        unread = np.isnan(self.first) & np.isnan(self.second)
        return unread & self.cells.is_valid().to_numpy(zero_copy_only=False) if self.cells.null_count else unread

    def split(self, columns: int) -> list["Readings"]:
        """Of bare numbers that were read as one column after another."""
        size = len(self.cells) // columns
        firsts, seconds = self.first.reshape(columns, size), self.second.reshape(columns, size)
        return [Readings(self.cells.slice(i * size, size), firsts[i], seconds[i]) for i in range(columns)]


Parsed = dict[tuple[str, str], Readings]  # By a column's name and a kind of figure.


def distinct(cells: pa.Array) -> tuple[pa.Array, Array]:
    """The distinct cells, with null as one of them, and each cell's position among those."""
    encoded = cells.dictionary_encode(null_encoding="encode")
    return encoded.dictionary, encoded.indices.to_numpy()

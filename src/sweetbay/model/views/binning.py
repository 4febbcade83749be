"""How grids see a column: each cell has one of up to 256 levels, and a cut groups runs of levels into bins.

Level 0 is a missing cell, and always a bin of its own.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

from sweetbay.compute.kernel import Array, kernel
from sweetbay.compute.searching import count_up_to
from sweetbay.model.cells import Coded
from sweetbay.text.vocabulary import Vocabulary

LEVELS = 256
ROWS_A_CELL = 10  # On average, at least. A finer grid would hold single rows.
LEAST_SHOWN = 5  # A value or a cell of fewer rows is never named.
WEEKDAYS = "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"
_MOST_MARKS = LEVELS - 2
_MOST_EVEN_LEVELS = 190  # This leaves room for the values that get a level to themselves.
_LEAST_SPLIT_GAIN = 8.0  # In nats. The best split of a column of noise hardly ever gains so much.


class Cut(NamedTuple):
    """A column in bins. Bin i has the levels from `starts[i]` up to `starts[i + 1]`."""

    column: str
    starts: tuple[int, ...]

    def bin_of_level(self) -> Array:
        """(LEVELS,)"""
        bins = np.zeros(LEVELS, np.uint8)
        bins[list(self.starts[1:])] = 1
        return bins.cumsum(dtype=np.uint8)


@dataclass(frozen=True)
class NumberBinning:
    """A number's level is 1 + how many of the marks it reaches.

    >>> NumberBinning((1.5, 2.5)).levels(np.array([np.nan, 1, 2, 99])).tolist()
    [0, 1, 2, 3]
    """

    marks: tuple[float, ...]
    kind: ClassVar = "number"

    @classmethod
    def of(cls, cells: Array, importance: Array) -> Self:
        """Levels of about equally many rows. A value that many rows share has one to itself."""
        values, rows = np.unique(cells[~np.isnan(cells)], return_counts=True)
        levels = min(max(int(importance.sum()) // ROWS_A_CELL, 2), _MOST_EVEN_LEVELS)
        starts = _even_groups(rows, levels)[:_MOST_MARKS]
        below, above = values[starts - 1], values[starts]
        middles = below / 2 + above / 2
        return cls(tuple(np.where((middles > below) & (middles <= above), middles, above).tolist()))

    def levels(self, cells: Array) -> Array:
        levels = np.zeros(len(cells), np.uint8)
        # Read-only cells would have the kernel compiled twice.
        _levels(self._marks, np.require(cells, requirements="W"), levels)
        return levels

    @property
    def is_measure(self) -> bool:
        """Whether a bell curve may suit the column."""
        return self.kind == "number" and len(self.marks) > 1

    def bin_counts(self, usual: int) -> list[int]:
        """The numbers of bins that are worth trying, the coarse one first."""
        return [4, 2, min(usual, 10), usual, LEVELS]

    def groups(self, level_rows: Array, bins: int) -> tuple[int, ...]:
        """The starts of about so many bins, given the rows at each level."""
        return 0, 1, *(_even_groups(level_rows[1 : len(self.marks) + 2], bins) + 1).tolist()

    def telling_groups(self, counts: Array) -> list[tuple[int, ...]]:
        """The starts of two and of four bins that tell the classes apart, from counts as (levels, classes) in rows.

        Each step makes the split that lowers the entropy most, as a decision tree does.
        """
        below = np.cumsum(np.insert(counts[: len(self.marks) + 2], 0, 0, axis=0), axis=0)
        edges, splits, found = np.array([1, len(below) - 1]), np.arange(2, len(below) - 1), []
        for bins in range(2, 5 if len(splits) > 1 else 0):
            after = edges.searchsorted(splits, "right")
            low, middle, high = below[edges[after - 1]], below[splits], below[edges[after]]
            whole, left, right = _entropy(np.array([high - low, middle - low, high - middle]))
            if (gains := whole - left - right).max() < _LEAST_SPLIT_GAIN:
                break
            edges = np.sort(np.append(edges, splits[gains.argmax()]))
            if bins != 3:
                found.append((0, *edges[:-1].tolist()))
        return found

    def in_words(self, start: int, stop: int) -> str:
        """The levels from `start`, which is at least 1, up to `stop`."""
        low, high = (f"{self.marks[i]:.6g}" if 0 <= i < len(self.marks) else "" for i in (start - 2, stop - 2))
        if low and high:
            return f"from {low} to {high}"
        return f"≥ {low}" if low else f"< {high}" if high else "given"

    @cached_property
    def _marks(self) -> Array:
        return np.array(self.marks, np.float64)


@dataclass(frozen=True)
class WeekdayBinning(NumberBinning):
    """Of hours of the week."""

    kind: ClassVar = "date"

    @classmethod
    def of(cls, cells: Array, importance: Array) -> Self:
        return cls(tuple(24.0 * day for day in range(1, 7)))

    def in_words(self, start: int, stop: int) -> str:
        days = WEEKDAYS[start - 1 : stop - 1]
        return f"from {days[0]} to {days[-1]}" if len(days) > 1 else f"on {''.join(days)}"


@dataclass(frozen=True)
class ValueBinning:
    """The common values have the levels from 1 on, the commonest first. All others share the next level."""

    marks: tuple[str, ...]
    kind: ClassVar = "category"
    is_measure: ClassVar = False

    @classmethod
    def of(cls, cells: Coded, importance: Array) -> Self:
        distinct = Vocabulary()
        numbers = np.append(distinct.add(cells.values.spans()) + 1, 0)
        rows = np.bincount(numbers.take(cells.codes), importance, len(distinct) + 1)[1:]
        common = distinct.in_order(np.flatnonzero(rows >= LEAST_SHOWN))
        common = common[np.argsort(-rows[common], kind="stable")[:_MOST_MARKS]]
        return cls(tuple(distinct.terms().take(common).tolist()))

    def levels(self, cells: Coded) -> Array:
        found = self._values.find(cells.values.spans())
        of_values = np.zeros(len(found) + 1, np.uint8)
        of_values[:-1] = np.where(found < 0, len(self.marks), found) + 1
        return of_values.take(cells.codes)

    def bin_counts(self, usual: int) -> list[int]:
        return [usual, LEVELS, 2, 4] if len(self.marks) > 4 else [LEVELS]

    def groups(self, level_rows: Array, bins: int) -> tuple[int, ...]:
        """The starts of at most so many bins: one for each of the commonest values, and one for the rest."""
        return tuple(range(min(bins, len(self.marks) + 1) + 1))

    def telling_groups(self, counts: Array) -> list[tuple[int, ...]]:
        """None: a choice among all the ways to group values would fit their noise."""
        return []

    def in_words(self, start: int, stop: int) -> str:
        if stop == start + 1 and start <= len(self.marks):
            return self.marks[start - 1]
        return f"not {self.marks[0]}" if start == 2 and self.marks else "of a rarer value"

    @cached_property
    def _values(self) -> Vocabulary:
        return Vocabulary.of(self.marks)


Binning = NumberBinning | ValueBinning


def _entropy(counts: Array) -> Array:
    """Of the classes, which are the last axis, in nats and summed over the rows."""
    rows = counts.sum(-1)
    return rows * np.log(rows + 1e-9) - (counts * np.log(counts + 1e-9)).sum(-1)


def _even_groups(rows: Array, groups: int) -> Array:
    """Where each run of items but the first starts, for about so many runs of equally many rows.

    An item with a run's worth of rows or more is a run of its own, and the other runs share the rest.

    >>> _even_groups(np.array([90, 2, 3, 3, 2]), 3).tolist()
    [1, 3]
    """
    if len(rows) <= groups:
        return np.arange(1, len(rows))
    heavy, share = np.zeros(len(rows), bool), rows.sum() / groups
    while (count := np.count_nonzero(rows >= share)) > np.count_nonzero(heavy) and count < groups:
        heavy = rows >= share
        share = max(rows[~heavy].sum() / (groups - count), 1e-9)
    capped = np.minimum(rows, share)
    group = (capped.cumsum() - capped / 2) // share
    return np.flatnonzero((group[1:] != group[:-1]) | heavy[1:] | heavy[:-1]) + 1


@kernel
def _levels(marks: Array, cells: Array, levels: Array) -> None:
    for row in range(len(cells)):
        levels[row] = (1 + count_up_to(marks, cells[row])) * (cells[row] == cells[row])

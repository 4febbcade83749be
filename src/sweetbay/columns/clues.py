"""What a column's strings show of how they are written. Clues add up, so they do not depend on batches."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from sweetbay.columns import strings
from sweetbay.columns.documents import arrow_texts
from sweetbay.columns.readings import Readings
from sweetbay.columns.sameness import PERHAPS_NO_LABEL
from sweetbay.compute.kernel import Array

_MOST_DIGITS = 15  # A float holds no more, so a longer number is a code.


class Seen(NamedTuple):
    """How many cells of some sort there are, and the first."""

    cells: int = 0
    example: str = ""
    row: int = 0

    def __bool__(self) -> bool:
        return self.cells > 0

    def plus(self, other: "Seen") -> "Seen":
        return (self or other)._replace(cells=self.cells + other.cells)

    def __str__(self) -> str:
        return f"{self.example!r:.60} in row {self.row:,}"


class Clues(NamedTuple):
    figures: int = 0
    words: Seen = Seen()  # Cells with a value that is no figure.
    only_first: Seen = Seen()  # Figures that fit only the first of the two readings.
    only_second: Seen = Seen()
    ambiguous: Seen = Seen()  # Figures that fit both, with different values.
    codes: Seen = Seen()  # Digits with a leading zero, or too many of them.
    padded_widths: frozenset[int] = frozenset()  # Of the codes with a leading zero.
    longest: int = 0  # Of the figures, in bytes.
    units: Counter[str] = Counter()  # noqa: RUF012 - Nothing changes it.
    markers: Counter[str] = Counter()  # noqa: RUF012 - How often NA and the like stand for no value.

    @classmethod
    def of(cls, readings: Readings, row_numbers: Array | None = None) -> "Clues":
        """`row_numbers` are for messages. By default rows count from 1."""
        cells, first, second, rows, written, units = readings
        repeats = readings.repeats()

        def seen(chosen: Array) -> Seen:
            if not chosen.any():
                return Seen()
            row = int((chosen if rows is None else chosen[rows]).argmax())
            example = cells[row if rows is None else rows[row]].as_py()
            return Seen(int(repeats[chosen].sum()), example, row + 1 if row_numbers is None else int(row_numbers[row]))

        is_figure, only_first, only_second, ambiguous = _fits(first, second)
        is_code, lengths = _codes(readings)
        unit_counts, markers = Counter[str](), Counter[str]()
        for unit in set(units[is_figure].tolist()) - {""} if len(units) else ():
            unit_counts[unit] = int(repeats[is_figure & (units == unit)].sum())
        for i in np.flatnonzero(strings.as_mask(cells.is_null())) if written is not None else ():
            if (marker := written[i].as_py()) in PERHAPS_NO_LABEL:  # type: ignore[index]
                markers[marker] += int(repeats[i])
        return cls(
            int(repeats[is_figure].sum()),
            seen(readings.is_word()),
            seen(only_first),
            seen(only_second),
            seen(ambiguous),
            seen(is_code),
            frozenset(np.unique(lengths[is_code]).tolist()),
            int(lengths.max(initial=0, where=is_figure)),
            unit_counts,
            markers,
        )

    @classmethod
    def of_each(cls, readings: Readings, row_numbers: Array) -> list["Clues"] | None:
        """Of columns of bare numbers that were read as one. None if there are codes among them."""
        is_code, lengths = _codes(readings)
        if is_code.any():
            return None
        rows = len(row_numbers)
        is_figure, *sorts = _fits(readings.first.reshape(-1, rows), readings.second.reshape(-1, rows))

        def seen(chosen: Array) -> list[Seen]:
            if not chosen.any():
                return [Seen()] * len(chosen)
            firsts = chosen.argmax(1)
            examples = readings.cells.take(firsts + rows * np.arange(len(chosen))).to_pylist()
            return list(map(Seen, chosen.sum(1).tolist(), examples, row_numbers[firsts].tolist()))

        return [
            cls(figures, Seen(), only_first, only_second, ambiguous, longest=longest)
            for figures, only_first, only_second, ambiguous, longest in zip(
                is_figure.sum(1).tolist(),
                *map(seen, sorts),
                lengths.reshape(-1, rows).max(1).tolist(),
                strict=True,
            )
        ]

    def plus(self, other: "Clues") -> "Clues":
        if not (self.figures or self.words or self.markers):
            return other
        return Clues(
            self.figures + other.figures,
            self.words.plus(other.words),
            self.only_first.plus(other.only_first),
            self.only_second.plus(other.only_second),
            self.ambiguous.plus(other.ambiguous),
            self.codes.plus(other.codes),
            self.padded_widths | other.padded_widths,
            max(self.longest, other.longest),
            self.units + other.units,
            self.markers + other.markers,
        )

    def shows_first(self) -> bool | None:
        """Whether most of the cells that show a convention show the first; None if no cell shows one."""
        return self.only_first.cells >= self.only_second.cells if self.only_first or self.only_second else None

    def width(self) -> int:
        """Of codes that are padded with zeros to one width, else 0."""
        return self.longest if self.padded_widths == {self.longest} and self.longest <= _MOST_DIGITS else 0


def _fits(first: Array, second: Array) -> tuple[Array, Array, Array, Array]:
    """Which cells fit any reading, only the first, only the second, and both with different values."""
    fits_first, fits_second = ~np.isnan(first), ~np.isnan(second)
    is_ambiguous = fits_first & fits_second & (first != second)
    return fits_first | fits_second, fits_first & ~fits_second, fits_second & ~fits_first, is_ambiguous


def _codes(readings: Readings) -> tuple[Array, Array]:
    """Whether each cell is a code, and its length."""
    data, offsets = arrow_texts(readings.cells)
    lengths, is_code = np.diff(offsets), np.zeros(len(readings.cells), bool)
    whole = np.flatnonzero((readings.first == readings.second) & (lengths > 1))
    suspects = whole[(data[offsets[whole]] == ord("0")) | (lengths[whole] > _MOST_DIGITS)]
    if len(suspects):
        is_code[suspects] = strings.as_mask(pc.ascii_is_decimal(readings.cells.take(suspects)))
    return is_code, lengths

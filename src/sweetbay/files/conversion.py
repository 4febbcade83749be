"""Strings -> numbers and dates, one column at a time. What the first batch settles holds for the rest."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sweetbay.columns import spellings
from sweetbay.columns.spellings import Reading
from sweetbay.columns.tables import to_arrow
from sweetbay.files.source import Source
from sweetbay.model.cells import is_string, plain
from sweetbay.model.schema import CATEGORY, DATE, DATE_NAME, NUMBER

AS_WRITTEN = "as written"
_SERIAL_DAYS = 20_000, 80_000  # 1954 to 2119, as spreadsheets count days.
_SERIAL_1970 = 25_569


class Conversion:
    """`kinds` says how each column is read, and `habits` how a model's training file wrote each, where that showed."""

    def __init__(self, source: Source, kinds: dict[str, str], habits: dict[str, Any]) -> None:
        self.source, self.kinds, self.habits = source, kinds, dict(habits)
        self.marks_missing_as_na = False
        self._seen: dict[str, Any] = {}  # The conventions that this file has shown, by option.

    def convert(self, table: pa.Table, rows: np.ndarray) -> pa.Table:
        """`rows` are the rows' numbers, for messages."""
        columns, undecided = {}, []
        for name in table.column_names:
            try:
                columns[name] = self._column(name, table[name], rows, patient=True)
            except _Undecided:  # A later column may show the file's habit.
                undecided.append(name)
        columns |= {name: self._column(name, table[name], rows, patient=False) for name in undecided}
        return pa.table({name: columns[name] for name in table.column_names})

    def _column(self, name: str, chunks: pa.ChunkedArray, rows: np.ndarray, patient: bool) -> Any:
        kind = self.kinds.get(name)
        free = kind is None
        if kind == CATEGORY and type(width := self.habits.get(name)) is int:  # A spreadsheet drops leading zeros.
            codes = plain(to_arrow(chunks)).cast(pa.large_string())
            return pc.if_else(spellings.matching(codes, r"^\d+$"), pc.utf8_lpad(codes, width, "0"), codes)
        if kind not in (None, NUMBER, DATE) or (kind is None and pa.types.is_dictionary(chunks.type)):
            return chunks
        column = plain(to_arrow(chunks))
        if is_string(column):
            if kind is None and (kind := _looks_like(column)) is not None:
                self.kinds[name] = kind
                if kind == AS_WRITTEN and (width := _width_of_codes(column)):
                    self.habits[name] = width
            if kind not in (NUMBER, DATE):
                return column
            column = self._parse(name, kind, column, rows, patient)
        if (pa.types.is_integer(column.type) or pa.types.is_floating(column.type)) and column.null_count < len(column):
            low, high = pc.min_max(column).as_py().values()
            if _SERIAL_DAYS[0] < low and high < _SERIAL_DAYS[1] and (kind == DATE or (free and DATE_NAME.search(name))):
                self.kinds[name] = DATE
                return _timestamps((column.cast(pa.float64()).to_numpy(zero_copy_only=False) - _SERIAL_1970) * 86400)
        return column

    def _parse(self, name: str, kind: str, column: pa.Array, rows: np.ndarray, patient: bool) -> pa.Array:
        plainly = self.source.options.decimal == "." or (
            self.source.separator != ";" and self._habit(name, "decimal") != ","
        )
        if plainly and (numbers := spellings.cast(column, pa.float64())) is not None:
            return _numbers(numbers.to_numpy(zero_copy_only=False))
        if kind == DATE and (iso := spellings.as_iso_dates(column)):
            return _timestamps(np.where(iso.fits, iso.values, np.nan))
        cells = spellings.tidy(column)
        self.marks_missing_as_na |= bool(cells.null_count) and pc.any(pc.equal(column, "NA")).as_py()
        if plainly and (numbers := spellings.cast(cells, pa.float64())) is not None:
            return _numbers(numbers.to_numpy(zero_copy_only=False))
        if kind == DATE and not spellings.matching(cells.drop_null()[:1], r"^\d\d[.,]?\d{3}([.,]\d+)?$").any():
            return _timestamps(self._read(name, cells, rows, "day_first", spellings.as_dates, (True, False), patient))
        values = self._read(name, cells, rows, "decimal", spellings.as_numbers, (".", ","), patient)
        if len(found := spellings.units(cells)) > 1:
            raise self.source.error(f": column {name!r} mixes {found[0]!r} and {found[1]!r}. {_other_kind(name)}")
        return _numbers(values)

    def _habit(self, name: str, option: str) -> Any:
        """The convention that was asked for, else the one this file has shown, else the training file's."""
        asked = getattr(self.source.options, option)
        return asked if asked is not None else self._seen.get(option, self.habits.get(name))

    def _read(
        self,
        name: str,
        cells: pa.Array,
        rows: np.ndarray,
        option: str,
        read: Callable[[pa.Array, Any], Reading],
        conventions: tuple[Any, Any],
        patient: bool,
    ) -> np.ndarray:
        """Read the cells in the one convention that fits them all."""
        present = cells.is_valid().to_numpy(zero_copy_only=False)
        settled = getattr(self.source.options, option)
        settled = self._seen.get(f"{option} of {name}") if settled is None else settled
        readings = {convention: read(cells, convention) for convention in conventions if settled in (None, convention)}
        fitting = [convention for convention, reading in readings.items() if reading.fits[present].all()]
        if not fitting:
            best = max(readings.values(), key=lambda reading: reading.fits.sum())
            row, what = np.flatnonzero(present & ~best.fits)[0], "a number" if option == "decimal" else "a date"
            fault = f"{cells[row].as_py()!r:.60} in column {name!r} is not {what} like the others"
            raise self.source.error(f", row {rows[row]:,}: {fault}. {_other_kind(name)}")
        first, second = (
            np.where(present, readings[convention].values, np.nan) for convention in (fitting[0], fitting[-1])
        )
        if len(fitting) == 1:
            self._seen[option] = self._seen[f"{option} of {name}"] = self.habits[name] = fitting[0]
        elif len(differing := np.flatnonzero((first != second) & ~np.isnan(first))):
            if patient and option not in self._seen:
                raise _Undecided
            if (habit := self._habit(name, option)) not in conventions:
                flags = "--decimal point or --decimal comma" if option == "decimal" else "--day-first or --month-first"
                example = cells[differing[0]].as_py()
                raise self.source.error(f": {example!r} in column {name!r} can be read in two ways. Pass {flags}.")
            self.habits[name] = habit
            return first if habit == fitting[0] else second
        return first


class _Undecided(Exception):
    pass


def _looks_like(column: pa.Array) -> str | None:
    """None while the column has no value."""
    some = column.take(np.arange(0, len(column), len(column) // 2000 + 1))
    if (pc.mean(pc.binary_length(some)).as_py() or 0) > 60:
        return AS_WRITTEN
    if (numbers := spellings.cast(some, pa.float64())) is not None and pc.all(pc.is_finite(numbers)).as_py():
        return AS_WRITTEN if spellings.has_codes(column) else NUMBER
    if not len(cells := spellings.tidy(some).drop_null()) and not len(cells := spellings.tidy(column).drop_null()):
        return None
    if spellings.are_mostly_dates(cells):
        return DATE
    return NUMBER if spellings.are_mostly_numbers(cells) and not spellings.has_codes(column) else AS_WRITTEN


def _width_of_codes(column: pa.Array) -> int | None:
    """The number of digits, if all cells have the same and some start with 0."""
    if not spellings.matching(column[:2000], r"^0\d+$").any():
        return None
    width = pc.max(pc.binary_length(column)).as_py()
    return width if width < 20 and spellings.matching(column.drop_null(), rf"^(\d{{{width}}})?$").all() else None


def _numbers(values: np.ndarray) -> pa.Array:
    missing = np.isnan(values)
    whole = np.all(missing | ((values == np.round(values)) & (np.abs(values) < 2**53)))
    return pa.array(np.where(missing, 0, values).astype(np.int64) if whole else values, mask=missing)


def _timestamps(seconds: np.ndarray) -> pa.Array:
    return pa.array(np.round(np.nan_to_num(seconds)).astype(np.int64), pa.timestamp("s"), mask=np.isnan(seconds))


def _other_kind(name: str) -> str:
    return f"Fix that, or train with --column '{name}=category'."

"""Apply a schema: strings -> numbers, dates and padded codes.

Where words stand among a column's figures, its cells become records of a `value` and a `word`, one of which is null.
"""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sweetbay.columns import conventions, strings, units
from sweetbay.columns.clues import Clues
from sweetbay.columns.conventions import Hints
from sweetbay.columns.dates import from_numbers, read_dates
from sweetbay.columns.numbers import read_bare_columns, read_numbers
from sweetbay.columns.readings import Parsed, Readings
from sweetbay.columns.sameness import WHOLE_WITH_ZEROS
from sweetbay.columns.spec import DATE, NUMBER, Schema, Spec
from sweetbay.columns.tables import is_numeric_array, to_arrow
from sweetbay.compute.kernel import Array
from sweetbay.compute.threads import TASK_WORK, in_threads_if

READERS = {NUMBER: read_numbers, DATE: read_dates}
ROWS_FOR_THREADS = TASK_WORK // 64  # Parsing a string takes about 64 steps.
_FIELDS = ["value", "word"]


class Converter:
    """Reads the batches of one source, all in one way."""

    def __init__(
        self, schema: Schema, clues: Mapping[str, Clues], hints: Hints | None = None, inferred: Collection[str] = ()
    ) -> None:
        """`clues` are of the rows that were surveyed. `inferred` names the columns whose kind those rows chose."""
        self._clues = {name: found for name, found in clues.items() if name in schema}
        self._hints, self._inferred = hints or Hints(), inferred
        self.specs = conventions.for_source(schema, self._clues, self._hints)

    def convert(self, columns: Mapping[str, Any], parsed: Parsed | None = None) -> dict[str, Any]:
        """Rows that the clues cover. `parsed` is what their survey gave."""
        return _typed(self.specs, columns, _readings(self.specs, columns, parsed))

    def convert_later(self, columns: Mapping[str, Any], row_numbers: Array) -> dict[str, Any]:
        """Rows of a stream that come after those. They may settle what is still open, and contradict nothing."""
        readings = _readings(self.specs, columns)
        # Once an ambiguous cell has been read in one convention, the column has to keep to it.
        bound = {name for name, found in self._clues.items() if found.ambiguous}
        for name, found in readings.items():
            earlier, later = self._clues.get(name, Clues()), Clues.of(found, row_numbers)
            conventions.check_later(name, self.specs[name], earlier, later, name in self._inferred)
            self._clues[name] = earlier.plus(later)
        for name, spec in conventions.for_source(self.specs, self._clues, self._hints).items():
            if spec.is_figure and name not in bound:
                self.specs[name] = spec._replace(unit=self.specs[name].unit or spec.unit)
        return _typed(self.specs, columns, readings)


def convert_whole(schema: Schema, columns: Mapping[str, Any]) -> dict[str, Any]:
    """Columns that are a source by themselves."""
    raw = {
        name: to_arrow(column) if isinstance(column, list) else column
        for name, column in columns.items()
        if _may_change(schema[name], column)
    }
    if readings := _readings(schema, raw):
        schema = conventions.for_source(schema, {name: Clues.of(found) for name, found in readings.items()}, Hints())
    return {**columns, **_typed(schema, raw, readings)}


def values_and_words(column: Any) -> tuple[Any, pa.Array | None]:
    """A converted column of figures, taken apart."""
    if not has_words(column):
        return column, None
    values, words = strings.plain(column).flatten()
    return values, words


def has_words(column: Any) -> bool:
    kind = getattr(column, "type", None)
    return isinstance(kind, pa.StructType) and [field.name for field in kind] == _FIELDS


def with_words(values: pa.Array, words: pa.Array | None = None) -> pa.Array:
    return pa.StructArray.from_arrays(
        [values, pa.nulls(len(values), pa.large_string()) if words is None else words], _FIELDS
    )


def _may_change(spec: Spec, column: Any) -> bool:
    if spec.kind == NUMBER:
        return not is_numeric_array(column)
    return spec.kind == DATE or spec.width > 0


def _readings(schema: Schema, columns: Mapping[str, Any], parsed: Parsed | None = None) -> dict[str, Readings]:
    """Of the columns of figures that hold strings."""
    readings, written = {}, {}
    for name, column in columns.items():
        if not schema[name].is_figure:
            continue
        if parsed and (name, schema[name].kind) in parsed:
            readings[name] = parsed[name, schema[name].kind]
        elif not is_numeric_array(column) and not has_words(column):
            column = strings.plain(column)
            if strings.is_written(column):
                written[name] = strings.as_strings(column)
    if not written:
        return readings
    for names, group in read_bare_columns({n: c for n, c in written.items() if schema[n].kind == NUMBER}):
        readings.update(zip(names, group.split(len(names)), strict=True))

    def read(name: str) -> Readings:
        return READERS[schema[name].kind](written[name])

    names = [name for name in written if name not in readings]
    is_long = len(next(iter(written.values()))) > ROWS_FOR_THREADS
    return readings | dict(zip(names, in_threads_if(is_long, read, names), strict=True))


def _typed(schema: Schema, columns: Mapping[str, Any], readings: Mapping[str, Readings]) -> dict[str, Any]:
    typed = dict(columns)
    for name, column in columns.items():
        spec = schema[name]
        if name in readings:
            typed[name] = _from_readings(spec, readings[name])
        elif spec.kind == DATE and not has_words(column):
            typed[name] = _dates(strings.plain(column))
        elif spec.width:
            codes = pc.replace_substring_regex(strings.normalised(strings.as_strings(column)), WHOLE_WITH_ZEROS, r"\1")
            typed[name] = pc.if_else(pc.ascii_is_decimal(codes), pc.utf8_lpad(codes, spec.width, "0"), codes)
    return typed


def _from_readings(spec: Spec, readings: Readings) -> pa.Array:
    values = readings.values(first_leads=conventions.follows_first(spec) is not False)
    if len(readings.units):
        names, which = np.unique(readings.units, return_inverse=True)
        values = values * np.array([units.factor(name, spec.unit) for name in names.tolist()])[which]
    column = _timestamps(values) if spec.kind == DATE else pa.array(values, from_pandas=bool(np.isnan(values).any()))
    if column.null_count > readings.cells.null_count:
        column = with_words(column, pc.if_else(column.is_null(), readings.cells, None))
    return column if readings.rows is None else column.take(readings.rows)


def _dates(column: pa.Array) -> pa.Array:
    """Numbers that stand for dates. Those that cannot are words."""
    if not strings.is_number(column):
        return column
    numbers = strings.as_floats(column)
    seconds = from_numbers(numbers)
    is_word = np.isnan(seconds) & np.isfinite(numbers)
    dates = _timestamps(seconds)
    return with_words(dates, pc.if_else(is_word, strings.as_strings(column), None)) if is_word.any() else dates


def _timestamps(seconds: Array) -> pa.Array:
    missing = ~(np.abs(seconds) < 1e15)
    return pa.array(np.where(missing, 0, seconds).astype(np.int64), pa.timestamp("s"), mask=missing)

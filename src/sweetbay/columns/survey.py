"""Look at rows before they are read, and settle their schema.

A kind is judged on evenly spread cells. How figures are written is judged on every cell.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa

from sweetbay.columns import conventions, ids, inference, strings, vectors
from sweetbay.columns.clues import Clues
from sweetbay.columns.conversion import READERS, ROWS_FOR_THREADS
from sweetbay.columns.numbers import read_bare_columns
from sweetbay.columns.readings import Parsed, Readings
from sweetbay.columns.spec import CATEGORY, DATE, EMPTY, IGNORE, NUMBER, SHORT_TEXT, TEXT, VECTOR, Schema, Spec
from sweetbay.columns.tables import ONE_TEXT, is_numeric_array, joined, to_arrow
from sweetbay.columns.units import CURRENCIES
from sweetbay.compute.kernel import Array
from sweetbay.compute.threads import in_threads_if

CELLS_TO_JUDGE = 10_000
_MOST_BYTES = 1 << 26  # Of one column's cells that are kept.
_FEW_CELLS = 100  # If the spread has fewer with a value, the first cells with one take its place.
_SHARE_WORTH_PARSING = 0.1  # Of a batch's strings. Other batches may have enough figures to make up for the rest.
_NO_SPEC, _NO_CLUES = Spec(EMPTY), Clues()
_OPEN_VECTOR = Spec(VECTOR)  # Its length is yet to be found.


class _Column:
    """What has been seen of one column: the clues of all its strings, and an even spread of its cells."""

    def __init__(self) -> None:
        self.clues: defaultdict[tuple[Hashable, str], Clues] = defaultdict(Clues)  # By source and kind of figure.
        self._ruled_out: set[str] = set()  # The kinds of figure that a batch of strings did not look like.
        self._pieces: list[tuple[range, Any]] = []  # Rows' positions in their sources, and their cells.
        self._step, self._kept, self._bytes = 1, 0, 0
        self._first_filled: list[Any] = []

    def keep(self, cells: Any, start: int) -> None:
        """Every n-th cell of each source stays. n is a power of two, so it does not matter when it was raised."""
        while len(range(-start % self._step, len(cells), self._step)) > CELLS_TO_JUDGE:
            self._thin()
        first = -start % self._step
        some = cells if self._step == 1 else cells.take(np.arange(first, len(cells), self._step))
        self._pieces.append((range(start + first, start + len(cells), self._step), some))
        self._kept, self._bytes = self._kept + len(some), self._bytes + some.nbytes
        while (self._kept > CELLS_TO_JUDGE or self._bytes > _MOST_BYTES) and self._can_thin():
            self._thin()
        if sum(map(len, self._first_filled)) < _FEW_CELLS:
            filled = _filled(some)
            self._first_filled.append((filled if len(filled) >= _FEW_CELLS else _filled(cells))[:CELLS_TO_JUDGE])

    @property
    def rows(self) -> list[range]:
        """Where the cells of the spread stand in their sources."""
        return [rows for rows, _ in self._pieces]

    def spread(self) -> Any:
        return _together([cells for _, cells in self._pieces])

    def cells(self) -> Any:
        """Those that its kind is judged on."""
        spread = self.spread()
        return spread if self._step == 1 or len(_filled(spread)) >= _FEW_CELLS else _together(self._first_filled)

    def parse(self, cells: pa.Array, spec: Spec, source: Hashable, row_numbers: Array) -> dict[str, Readings]:
        """Read strings as each kind of figure that they may be, and note the clues."""
        cells = strings.plain(cells) if spec.is_figure or strings.is_string(cells) else cells
        if not strings.is_string(cells):
            return {}
        kinds = [spec.kind] if spec.is_figure else inference.likely_figures(cells, _SHARE_WORTH_PARSING)
        if kinds or inference.has_values(cells):
            self._ruled_out |= READERS.keys() - set(kinds)
        parsed = {kind: READERS[kind](cells) for kind in kinds}
        for kind, readings in parsed.items():
            self.note(source, kind, Clues.of(readings, row_numbers))
        return parsed

    def note(self, source: Hashable, kind: str, clues: Clues) -> None:
        self.clues[source, kind] = self.clues[source, kind].plus(clues)

    def pooled(self, kind: str) -> Clues:
        found = self._of_each_source(kind)
        return reduce(Clues.plus, found) if found else _NO_CLUES

    def completed(self, spec: Spec) -> Spec:
        """With what the cells show. A convention on which the sources disagree stays open."""
        kind = DATE if spec.kind == DATE else NUMBER
        shown = conventions.with_shown(spec, self.pooled(kind))
        if {True, False} <= {clues.shows_first() for clues in self._of_each_source(kind)}:
            return shown._replace(decimal=spec.decimal, day_first=spec.day_first)
        return shown

    def is_all(self, kind: str) -> bool:
        """Whether every string with a value is a figure of this kind."""
        return kind not in self._ruled_out and not self.pooled(kind).words

    def _can_thin(self) -> bool:
        """Row 0 of a source always stays."""
        return any(row > 0 for rows in self.rows for row in rows)

    def _of_each_source(self, kind: str) -> list[Clues]:
        return [clues for (_, of), clues in self.clues.items() if of == kind]

    def _thin(self) -> None:
        self._step *= 2
        pieces, self._pieces = self._pieces, []
        for rows, cells in pieces:
            first = 1 if rows.start % self._step else 0
            if kept := rows[first::2]:
                self._pieces.append((kept, cells.take(np.arange(first, len(rows), 2))))
        self._kept = sum(len(rows) for rows, _ in self._pieces)
        self._bytes = sum(cells.nbytes for _, cells in self._pieces)


class Survey:
    """`given` has the specs that the user or a model has settled. Its names may come into use later."""

    def __init__(self, given: Mapping[str, Spec]) -> None:
        self.given = given
        self._columns: defaultdict[str, _Column] = defaultdict(_Column)
        self._rows: Counter[Hashable] = Counter()

    def add(self, columns: Mapping[str, Any], source: Hashable = 0, row_numbers: Array | None = None) -> Parsed:
        """The next rows of a source. `row_numbers` are for messages. Return what was parsed on the way."""
        rows, start = len(next(iter(columns.values()), ())), self._rows[source]
        numbered = start + 1 + np.arange(rows) if row_numbers is None else row_numbers
        self._rows[source] += rows
        parsed = self._add_bare_numbers(columns, source, start, numbered)
        others = {name: self._columns[name] for name in columns if (name, NUMBER) not in parsed}

        def look_at(name: str) -> None:
            spec, cells, column = self.given.get(name, _NO_SPEC), columns[name], others[name]
            is_open = spec.kind in (EMPTY, TEXT) or spec == _OPEN_VECTOR
            may_be_parsed = spec.kind in (EMPTY, CATEGORY, NUMBER, DATE)
            if (is_open or may_be_parsed) and not is_numeric_array(cells):
                cells = to_arrow(cells)
            if is_open:
                column.keep(cells, start)
            if may_be_parsed and not is_numeric_array(cells):
                for kind, readings in column.parse(cells, spec, source, numbered).items():
                    parsed[name, kind] = readings

        in_threads_if(rows > ROWS_FOR_THREADS, look_at, list(others))
        return parsed

    def clues(self, schema: Schema, source: Hashable = None) -> dict[str, Clues]:
        """Of the columns of figures, in one source or in all."""
        figures = {name: spec.kind for name, spec in schema.items() if spec.is_figure and name in self._columns}
        if source is None:
            return {name: self._columns[name].pooled(kind) for name, kind in figures.items()}
        return {name: self._columns[name].clues[source, kind] for name, kind in figures.items()}

    def schema(self, names: Collection[str]) -> Schema:
        """A column with no value stays `EMPTY`."""
        schema = {name: self._spec(name) for name in names}
        ignored = [name for name, spec in schema.items() if spec.kind == IGNORE and name not in self.given]
        schema |= {
            name: self._columns[name].completed(Spec(CATEGORY))
            for name in ignored
            if ids.is_shared_by_rows(name, self._columns[name].spread(), self._beside(name, schema))
        }
        if not any(spec.counts for spec in schema.values()):  # What looks like an id is better than nothing.
            for name in ignored:
                cells = strings.plain(self._columns[name].cells())
                is_text = strings.is_written(cells) and inference.figures_in(strings.as_strings(cells))[0] != NUMBER
                schema[name] = Spec(SHORT_TEXT if is_text else NUMBER)
        return schema

    def figures(self, names: Collection[str]) -> Schema:
        """The columns whose strings are all numbers or all dates, and those of a spreadsheet's days.

        Not those with a unit, which a model may have to convert.
        """
        found = {name: self._as_figures(name) for name in names}
        return {name: spec for name, spec in found.items() if spec}

    def _as_figures(self, name: str) -> Spec | None:
        column, kind = self._columns[name], None
        numbers = column.pooled(NUMBER)
        if numbers.figures and column.is_all(NUMBER) and len(numbers.units) < 2:
            kind = NUMBER
        elif column.clues:
            kind, _ = inference.figures_in(strings.as_strings(column.cells()))
        if kind != DATE and inference.is_named_like_days(name) and inference.are_serial_days(column.cells()):
            return Spec(DATE)
        if not (kind and column.is_all(kind)):
            return None
        clues = column.pooled(kind)
        return column.completed(Spec(kind)) if not clues.codes and clues.units.keys() <= CURRENCIES else None

    def _beside(self, name: str, schema: Schema) -> Iterator[Any]:
        """The spread of each column that counts, and that was kept at the same rows as this one."""
        for other, spec in schema.items():
            if spec.counts and other in self._columns and self._columns[other].rows == self._columns[name].rows:
                yield self._columns[other].spread()

    def _add_bare_numbers(self, columns: Mapping[str, Any], source: Hashable, start: int, row_numbers: Array) -> Parsed:
        """The quick way for a wide table."""
        parsed: Parsed = {}
        written = {
            name: to_arrow(cells)
            for name, cells in columns.items()
            if self.given.get(name, _NO_SPEC).kind in (EMPTY, NUMBER) and _are_large_strings(cells)
        }
        for names, group in read_bare_columns(written):
            if (clues := Clues.of_each(group, row_numbers)) is not None:
                for name, readings, found in zip(names, group.split(len(names)), clues, strict=True):
                    column, parsed[name, NUMBER] = self._columns[name], readings
                    column.note(source, NUMBER, found)
                    column.keep(readings.second if found.only_second else readings.first, start)
        return parsed

    def _spec(self, name: str) -> Spec:
        spec = self.given.get(name, _NO_SPEC)
        if name not in self._columns:
            return spec
        column = self._columns[name]
        try:
            if spec.kind == EMPTY:
                spec = Spec(inference.infer(name, column.cells(), bool(column.pooled(NUMBER).codes)))
            if spec.kind == TEXT and name == ONE_TEXT and vectors.are_float_lists(to_arrow(column.cells())):
                spec = _OPEN_VECTOR  # A lone column is taken for text before its cells are seen.
            if spec.kind == TEXT:
                spec = Spec(inference.kind_of_text(column.cells()))
            if spec == _OPEN_VECTOR:
                spec = vectors.spec_of(column.cells())
        except (ValueError, pa.ArrowException) as error:
            raise ValueError(f"Column {name!r} cannot be read: {error}. Give it the kind 'ignore'.") from None
        return column.completed(spec)


def _are_large_strings(cells: Any) -> bool:
    return isinstance(cells, pa.Array | pa.ChunkedArray) and pa.types.is_large_string(cells.type)


def _filled(cells: Any) -> Any:
    if isinstance(cells, np.ndarray):
        return cells[~is_gap] if (is_gap := np.isnan(cells)).any() else cells
    return (strings.empty_as_null(strings.plain(cells)) if strings.is_string(cells) else cells).drop_null()


def _together(pieces: list[Any]) -> Any:
    return pieces[0] if len(pieces) == 1 else to_arrow(joined(pieces))

"""Settle the schema of rows that come in batches and can be read only once."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sweetbay.columns.conventions import check_readable
from sweetbay.columns.conversion import Converter
from sweetbay.columns.spec import EMPTY, Schema, Spec
from sweetbay.columns.survey import CELLS_TO_JUDGE, Survey
from sweetbay.columns.tables import Table, as_table
from sweetbay.model import schema as reading
from sweetbay.model.targets import checked_weights, weight_unit


class Examples(NamedTuple):
    """Labelled rows, as users hold them."""

    X: Any
    y: Any
    weights: Any = None


class Repeatable:
    """Batches that can be read again, by calling `read` anew."""

    def __init__(self, read: Callable[[], Iterator[Examples]]) -> None:
        self._read = read

    def __iter__(self) -> Iterator[Examples]:
        return self._read()


class Stream:
    """The first batches are drawn at once, and settle the schema. Iterate for all batches that have rows, converted.

    A column that is empty or absent at first is settled by the first batch that fills it.
    """

    def __init__(self, batches: Iterable[Examples], given: Schema, settled: Schema | None = None) -> None:
        as_tables = (Examples(as_table(X), y, weights) for X, y, weights in batches)
        self._later = (examples for examples in as_tables if examples.X.rows or _length(examples.y))
        self._first: deque[Examples] = deque()
        self._rows = 0
        while self._rows < CELLS_TO_JUDGE and (examples := next(self._later, None)):
            self._first.append(examples._replace(X=examples.X.converted()))
            self._rows += examples.X.rows
        if not self._rows:
            raise ValueError("There are no rows to learn from.")
        tables = [examples.X for examples in self._first]
        self.named = tables[0].named
        self.weight_unit = weight_unit(np.concatenate([checked_weights(w, X.rows) for X, _, w in self._first]))
        self._converter = settle(tables, given) if settled is None else Converter(settled, {})

    @property
    def schema(self) -> Schema:
        return self._converter.specs

    def __iter__(self) -> Iterator[Examples]:
        while self._first:
            table, y, weights = self._first.popleft()
            yield Examples(self._whole(table, self._converter.convert(self._matched(table))), y, weights)
        for table, y, weights in self._later:
            if table.named and self.named:
                self.schema.update({name: Spec(EMPTY) for name in table.columns if name not in self.schema})
            self.schema.update(with_filled_columns(self.schema, self._matched(table)))
            numbers = self._rows + 1 + np.arange(table.rows)
            self._rows += table.rows
            yield Examples(self._whole(table, self._converter.convert_later(self._matched(table), numbers)), y, weights)

    def _matched(self, table: Table) -> dict[str, Any]:
        if table.named and self.named and not table.columns.keys().isdisjoint(self.schema):
            return {name: column for name, column in table.columns.items() if name in self.schema}
        return reading.match(table, self.schema, self.named)

    def _whole(self, table: Table, columns: dict[str, Any]) -> Table:
        """A column that the batch lacks is empty in it."""
        whole = {name: columns[name] if name in columns else pa.nulls(table.rows) for name in self.schema}
        return Table(whole, table.rows, self.named)


def _length(y: Any) -> int:
    return int(y.shape[0]) if hasattr(y, "shape") else len(y)  # A sparse matrix has no len.


def settle(tables: list[Table], given: Schema) -> Converter:
    """A converter for these tables and those that follow them. Its specs are their schema."""
    names = dict.fromkeys(chain.from_iterable(table.columns for table in tables if table.named == tables[0].named))
    given = reading.given_for(given, tables[0]._replace(columns=names))
    survey = Survey(given)
    for table in tables:
        survey.add({name: column for name, column in table.columns.items() if name in names})
    schema = survey.schema(names)
    check_readable(schema, survey.clues(schema))
    return Converter(schema, survey.clues(schema), inferred=names.keys() - given.keys())


def with_filled_columns(schema: Schema, columns: dict[str, Any]) -> Schema:
    """The schema, once these columns have settled those that were empty so far."""
    empty = {name: column for name, column in columns.items() if schema[name].kind == EMPTY}
    if not empty:
        return schema
    survey = Survey(schema)
    survey.add(empty)
    return survey.schema(schema)

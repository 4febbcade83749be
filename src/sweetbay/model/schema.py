"""A table -> the cells that a model's views read."""

from collections.abc import Callable, Collection, Mapping
from numbers import Real
from typing import Any

import pyarrow as pa

from sweetbay.columns.conversion import convert_whole, values_and_words
from sweetbay.columns.sameness import respelled
from sweetbay.columns.spec import BOOLEAN, CATEGORY, DATE, EMPTY, IGNORE, NUMBER, TEXT, VECTOR, Schema, Spec
from sweetbay.columns.tables import ONE_TEXT, Table
from sweetbay.columns.vectors import read_vectors
from sweetbay.compute.threads import TASK_WORK, in_threads_if
from sweetbay.encoder.identity import Identity
from sweetbay.model import cells as cell_forms
from sweetbay.model.cells import Cells
from sweetbay.terminal import listed
from sweetbay.text.spans import Texts

WORDS = "\x1fwords"  # After a column's name, it names the words that stand among that column's figures.
ENCODED = "\x1fencoded"  # Likewise, the vectors that an encoder gives its texts.
_READERS: dict[str, Callable[[Any], Cells]] = {
    NUMBER: cell_forms.numbers,
    DATE: cell_forms.hours_of_the_week,
    CATEGORY: cell_forms.categories,
    BOOLEAN: cell_forms.booleans,
}


def given_for(given: Schema, table: Table) -> Schema:
    """The specs that were given for the first table. A list of strings is text, whatever it looks like."""
    if unknown := [name for name, spec in given.items() if name not in table.columns and spec.kind != EMPTY]:
        raise ValueError(f"There is no column {unknown[0]!r} to give a kind to. The columns: {listed(table.columns)}.")
    return {ONE_TEXT: Spec(TEXT), **given} if list(table.columns) == [ONE_TEXT] and not table.named else given


def check_useful(schema: Schema, encoder: Identity | None = None) -> None:
    if all(spec.kind == IGNORE for spec in schema.values()):
        raise ValueError("No column is left to learn from: all are ignored.")
    if encoder and not any(spec.broad in (TEXT, EMPTY) for spec in schema.values()):
        raise ValueError(f"An encoder reads texts, and none of {listed(schema)} is one. Give a column the kind 'text'.")


def match(table: Table, schema: Schema, named: bool) -> dict[str, Any]:
    """The table's columns under the schema's names: by name, or by position where one side has no names."""
    if table.columns.keys() == schema.keys():
        return table.columns
    needed = [name for name, spec in schema.items() if spec.counts]
    if not (table.named and (named or table.columns.keys() >= set(needed))):
        if len(table.columns) == len(schema):
            return dict(zip(schema, table.columns.values(), strict=True))
        if list(table.columns) == [ONE_TEXT] and len(needed) == 1:
            return {needed[0]: table.columns[ONE_TEXT]}
        raise ValueError(
            f"X has {len(table.columns)} features, but Classifier is expecting {len(schema)} features as input: "
            f"{listed(schema)}. One row of a table is table.iloc[[i]]."
        )
    columns = table.columns
    if not columns.keys() >= set(needed):
        columns = dict(zip(respelled(list(columns), schema), columns.values(), strict=True))
    if table.sparse and columns.keys() <= schema.keys():
        return {name: columns.get(name, [None] * table.rows) for name in schema}
    if missing := [name for name in needed if name not in columns]:
        raise ValueError(f"The model needs the column {missing[0]!r}. The table has {listed(table.columns)}.")
    return {name: columns[name] for name in schema if name in columns}


def is_vector(spec: Spec | None, value: Any) -> bool:
    """Whether a list is one cell of a vector column, and not the whole column."""
    return bool(spec and spec.kind == VECTOR and all(isinstance(n, Real) and n == n for n in value))


def read(columns: dict[str, Any], rows: int, schema: Schema, views: Collection[str]) -> dict[str, Cells]:
    """The cells of the columns that count. Words among figures come apart, if there are any or a view reads them."""
    typed = convert_whole(schema, {name: column for name, column in columns.items() if schema[name].counts})

    def read_column(name: str) -> dict[str, Cells]:
        spec = schema[name]
        values, words = values_and_words(typed[name]) if spec.is_figure else (typed[name], None)
        try:
            reader = _READERS.get(spec.kind, cell_forms.texts)
            cells = {name: read_vectors(values, spec.length) if spec.kind == VECTOR else reader(values)}
        except (ValueError, pa.ArrowException) as error:
            raise ValueError(
                f"Column {name!r} cannot be read as {spec.broad}: {error}. Fix that, or give it the kind 'ignore'."
            ) from None
        if words is not None and words.null_count < rows:
            cells[name + WORDS] = cell_forms.categories(words)
        elif name + WORDS in views:
            cells[name + WORDS] = cell_forms.no_categories(rows)
        return cells

    found = in_threads_if(rows * 16 > TASK_WORK, read_column, list(typed))
    return {name: cells for of_column in found for name, cells in of_column.items()}


def with_encoded(cells: dict[str, Cells], encoder: Identity | None) -> dict[str, Cells]:
    """The cells, and the encoder's vectors for each column of texts."""
    texts = {name: column for name, column in cells.items() if isinstance(column, Texts)} if encoder else {}
    if not (encoder and texts):
        return cells
    from sweetbay.encoder.finding import opened

    return cells | {name + ENCODED: opened(encoder).encode(column.tolist()) for name, column in texts.items()}


def without_encoded(cells: Mapping[str, Cells]) -> dict[str, Cells]:
    return {name: column for name, column in cells.items() if not name.endswith(ENCODED)}

"""Texts, a table or a 2-D array, as users hold them -> named Arrow columns."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from narwhals.dependencies import is_into_series, is_pandas_like_series

from sweetbay.columns.frames import as_frame, is_missing
from sweetbay.compute.threads import in_threads_if
from sweetbay.terminal import listed
from sweetbay.text.spans import Texts

ONE_TEXT = "text"  # The name of the one column of a list of texts.
_FEW_ROWS = 10_000
_DECLARED = pa.dictionary(pa.int32(), pa.large_string())


class Table(NamedTuple):
    columns: dict[str, Any]  # As they came. `to_arrow` converts the ones that are needed.
    rows: int
    named: bool  # Whether the names are the user's own.
    sparse: bool = False  # Whether rows came as dicts, which may leave an empty cell out.

    def spread(self, rows: int) -> dict[str, Any]:
        """Up to so many rows, evenly spaced."""
        step = -(-self.rows // rows) or 1
        return {name: getattr(column, "iloc", column)[::step] for name, column in self.columns.items()}

    def converted(self) -> "Table":
        """With each column as a NumPy array of numbers or as an Arrow array, for a table that is read twice."""

        def convert(column: Any) -> Any:
            return column if is_numeric_array(column) else to_arrow(column)

        arrays = in_threads_if(self.rows > _FEW_ROWS, convert, list(self.columns.values()))
        return self._replace(columns=dict(zip(self.columns, arrays, strict=True)))


def as_table(data: Any) -> Table:
    """Also takes a dict of columns, or a list of rows that are dicts or lists. Unnamed columns are x0, x1 and so on."""
    if isinstance(data, Table):
        return data
    if isinstance(data, list) and data and isinstance(data[0], str):
        return Table({ONE_TEXT: data}, len(data), False)
    if isinstance(data, str | bytes):
        raise ValueError("Expected a list of texts or a table, got one string. Pass [text] for one text.")
    if isinstance(data, pa.Table | pa.RecordBatch):
        return _named(data.schema.names, data.columns)
    if is_into_series(data) or isinstance(data, pa.Array):
        return Table({ONE_TEXT: data}, len(data), False)
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        return _named(data.columns.tolist(), _of_pandas(data))
    if (frame := as_frame(data)) is not None:
        return _named(frame.columns, [column.to_native() for column in frame.iter_columns()])
    if hasattr(data, "tocsr"):
        raise TypeError("Sparse input is not supported: pass the texts themselves, or use MultinomialNB on counts.")
    if isinstance(data, Mapping):
        if any(isinstance(column, str) or not hasattr(column, "__len__") for column in data.values()):
            raise ValueError("A dict must hold a list for each column. Pass [row] for one row.")
        return _named(list(data), [to_arrow(column) if _is_matrix(column) else column for column in data.values()])
    if hasattr(data, "__array__"):
        return _from_array(np.asarray(data))
    if hasattr(data, "collect") or hasattr(data, "__fspath__") or not hasattr(data, "__iter__"):
        raise TypeError(f"Expected a list of texts or a table in memory, got a {type(data).__name__}.")
    return _from_rows(list(data))


def is_numeric_array(column: Any) -> bool:
    """Such a column is read as it is, without Arrow."""
    return isinstance(column, np.ndarray) and _is_numeric(column.dtype)


def without_label(data: Any, label: str) -> tuple[Table, Any]:
    """The other columns, and the label's."""
    table = as_table(data)
    if (name := str(label) if table.named else f"x{label}") not in table.columns:
        raise ValueError(f"There is no label column {label!r}. The columns: {listed(table.columns)}.")
    return table._replace(columns={n: c for n, c in table.columns.items() if n != name}), table.columns[name]


def joined(parts: Sequence[Any]) -> pa.ChunkedArray:
    """The cells of all. If the parts differ in type, they become strings."""
    tables = [pa.table([to_arrow(part)], ["cells"]) for part in parts]
    try:
        return pa.concat_tables(tables, promote_options="permissive")[0]
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        return pa.concat_tables([table.cast(pa.schema({"cells": pa.large_string()})) for table in tables])[0]


def to_arrow(column: Any) -> pa.Array:
    if isinstance(column, pa.Array):
        return column
    if isinstance(column, pa.ChunkedArray):
        if column.num_chunks == 1:
            return column.chunk(0)
        # Chunks of plain strings overflow at 2 GB when they are joined.
        return (column.cast(pa.large_string()) if column.type == pa.string() else column).combine_chunks()
    if is_pandas_like_series(column) and column.dtype != object:
        if column.dtype == "category" and column.cat.categories.dtype.name.startswith(("interval", "period")):
            column = column.cat.rename_categories(str)
        elif column.dtype.name.startswith("period"):
            column = column.dt.to_timestamp()
        return _or_as_strings(lambda: to_arrow(pa.array(column)), column)
    if hasattr(column, "to_arrow"):
        return to_arrow(column.to_arrow())
    if _is_matrix(column):
        return pa.FixedSizeListArray.from_arrays(to_arrow(column.ravel()), column.shape[1])
    if isinstance(column, np.ndarray) and column.dtype.kind in "fiubmM":
        return pa.array(column.astype(np.float64) if column.dtype.kind == "f" and column.itemsize != 4 else column)
    cells = column.tolist() if hasattr(column, "tolist") else list(column)
    if (types := set(map(type, cells))) <= {str}:
        return from_texts(Texts.of(cells))
    if any(issubclass(kind, datetime) for kind in types):  # Arrow would move all to the first one's time zone.
        cells = [cell.replace(tzinfo=None) if isinstance(cell, datetime) else cell for cell in cells]
    if np.ndarray in types:
        forms = {(getattr(cell, "dtype", None), getattr(cell, "ndim", 1)) for cell in cells if not is_missing(cell)}
        if len(forms) > 1 or forms.pop()[1] > 1:  # Arrow takes flat arrays of one type.
            cells = [cell.tolist() if isinstance(cell, np.ndarray) else cell for cell in cells]
    return _or_as_strings(lambda: to_arrow(pa.array(cells, from_pandas=True)), cells)


def from_texts(texts: Texts) -> pa.Array:
    return pa.LargeStringArray.from_buffers(texts.size, pa.py_buffer(texts.offsets), pa.py_buffer(texts.data))


def _or_as_strings(convert: Callable[[], pa.Array], cells: Any) -> pa.Array:
    """A column of mixed types, as a spreadsheet gives, holds strings."""
    try:
        return convert()
    except (pa.ArrowException, UnicodeError, OverflowError, TypeError):
        return from_texts(Texts.of(["" if is_missing(cell) else str(cell) for cell in cells]))


def _is_numeric(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "fiu"


def _is_matrix(column: Any) -> bool:
    """As a column, it has a vector in each row."""
    return is_numeric_array(column) and column.ndim == 2 and column.shape[1] > 0


def _named(names: Sequence[Any], columns: Sequence[Any]) -> Table:
    named = list(names) != list(range(len(names)))
    names = [str(name) if named else f"x{name}" for name in names]
    if len(set(names)) < len(names):
        raise ValueError(f"Two columns are called {Counter(names).most_common(1)[0][0]!r}. Rename one.")
    if not names:
        raise ValueError("The table has no columns.")
    if len(lengths := set(map(len, columns))) > 1:
        raise ValueError(f"The columns differ in length: from {min(lengths)} to {max(lengths)} cells.")
    return Table(dict(zip(names, columns, strict=True)), lengths.pop(), named)


def _of_pandas(frame: Any) -> list[Any]:
    """Making a series for each column would take longer than scoring a short table does."""
    types = frame.dtypes.tolist()
    if len(frame) <= _FEW_ROWS and len(set(types)) == 1 and _is_numeric(types[0]):
        return list(frame.to_numpy().T)
    if len(frame) == 1:
        cells = frame.iloc[0].to_numpy()
        if cells.dtype != object:  # One type for all may have rounded some.
            cells = frame.to_numpy(object)[0]
        return [_of_objects(cells[j : j + 1], kind, frame, j) for j, kind in enumerate(types)]
    return [column.to_numpy() if _is_numeric(column.dtype) else column for _, column in frame.items()]


def _of_objects(cells: np.ndarray, dtype: Any, frame: Any, position: int) -> Any:
    """A column of a pandas frame, from its cells alone if they are numbers or plain strings."""
    if _is_numeric(dtype):
        return cells.astype(dtype)
    if dtype.name in ("category", "str", "string", "object") and all(type(c) is str and c.isascii() for c in cells):
        return pa.array(cells.tolist(), _DECLARED if dtype.name == "category" else pa.large_string())
    return frame.iloc[:, position]


def _from_array(array: np.ndarray) -> Table:
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if array.ndim == 1 and array.dtype.kind in "OUST":
        return _from_rows(array.tolist())
    if array.ndim != 2:
        raise ValueError(
            f"Expected 2D array, got {array.ndim}D array instead. Reshape your data: array.reshape(-1, 1) is one "
            "column, and array.reshape(1, -1) one row."
        )
    if not array.shape[1]:
        raise ValueError(f"Found array with 0 feature(s) (shape={array.shape}) while a minimum of 1 is required.")
    return _named(range(array.shape[1]), list(array.T))


def _from_rows(rows: list[Any]) -> Table:
    first = next((row for row in rows if not is_missing(row)), "")
    if isinstance(first, str | bytes):
        return Table({ONE_TEXT: rows}, len(rows), False)
    if isinstance(first, Mapping):
        names = list(dict.fromkeys(name for row in rows for name in row))
        return _named(names, [[row.get(name) for row in rows] for name in names])._replace(sparse=True)
    if not hasattr(first, "__len__"):
        return _from_array(np.zeros(len(rows)))
    if len(widths := set(map(len, rows))) > 1:
        raise ValueError(f"The rows differ in length: from {min(widths)} to {max(widths)} cells.")
    return _named(range(len(first)), list(zip(*rows, strict=True)))

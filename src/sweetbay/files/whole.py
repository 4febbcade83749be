"""Files -> one Arrow table."""

import os
import warnings
from typing import Any

import numpy as np
import pyarrow as pa

from sweetbay.columns.conversion import has_words, values_and_words, with_words
from sweetbay.columns.spec import NUMBER
from sweetbay.columns.strings import as_strings
from sweetbay.columns.tables import joined, to_arrow
from sweetbay.compute.kernel import Array
from sweetbay.files.paths import expand, sources_at
from sweetbay.files.reader import FileRows, Reader
from sweetbay.files.source import Options


def read(
    path: str | os.PathLike[str],
    *,
    label: str | int | None = None,
    split_labels: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
) -> pa.Table:
    """Read a file, a folder or a glob as the command line does, into an Arrow table.

    A column of numbers or dates gets that type, unless it has words or units. With `label`, a name or a position from
    1, that column's spellings are tidied and rows without one are left out. A warning tells of any other skipped rows.
    It holds lists if a row has several labels, or if `split_labels` says what stands between them.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
    if split_labels is not None and label is None:
        raise ValueError("split_labels splits the cells of the label column. Name that with label=.")
    sources = sources_at(expand([path]), Options(sheet, encoding, header, decimal, day_first))
    wanted = None if label is None else str(label)
    reader = Reader(sources, label is not None, wanted, only_figures=True, split_labels=split_labels)
    batches = list(reader)
    columns = _joined_columns([rows.table for rows in batches])
    for name, spec in reader.schema.items():
        if spec.kind == NUMBER:
            columns[name] = _as_integers_if_whole(columns[name])
    if reader.roles.label is not None:
        columns[reader.roles.label] = pa.array(join_labels(batches))
    for remark in reader.remarks():
        warnings.warn(f"{remark}.", stacklevel=2)
    return pa.table({name: columns[name] for name in reader.roles.notes["file_columns"]})


def join_labels(batches: list[FileRows]) -> Array | pa.ListArray:
    labels: list[Any] = [rows.labels for rows in batches]
    return pa.concat_arrays(labels) if isinstance(labels[0], pa.ListArray) else np.concatenate(labels)


def join_tables(tables: list[pa.Table]) -> pa.Table:
    return pa.table(_joined_columns(tables))


def _joined_columns(tables: list[pa.Table]) -> dict[str, Any]:
    """The last table has every column."""
    if all(table.schema == tables[0].schema for table in tables):
        whole = pa.concat_tables(tables) if len(tables) > 1 else tables[0]
        return dict(zip(whole.column_names, whole.columns, strict=True))
    parts = [dict(zip(table.column_names, table.columns, strict=True)) for table in tables]
    return {
        name: _joined([part.get(name, pa.nulls(len(table))) for part, table in zip(parts, tables, strict=True)])
        for name in parts[-1]
    }


def _joined(parts: list[Any]) -> Any:
    if any(map(has_words, parts)):
        values, words = zip(*map(values_and_words, parts), strict=True)
        words = tuple(pa.nulls(len(v)) if w is None else w for v, w in zip(values, words, strict=True))
        return with_words(to_arrow(joined(values)), to_arrow(joined(words)))
    try:
        return joined(parts)
    except pa.ArrowNotImplementedError:  # Lists beside other cells.
        return joined(list(map(as_strings, parts)))


def _as_integers_if_whole(column: Any) -> Any:
    if column.type != pa.float64() or (len(column) and not (column[0].as_py() or 0.0).is_integer()):
        return column
    values = column.to_numpy(zero_copy_only=False)
    is_whole = np.isnan(values) | ((values == np.round(values)) & (np.abs(values) < 2**53))
    return column.cast(pa.int64()) if is_whole.all() else column

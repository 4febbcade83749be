"""Batches -> CSV, TSV, JSON Lines, Parquet or xlsx. Text stays text in each.

`headings` has the user's own spelling of those column names that had to be made distinct.
"""

import datetime
import decimal
import io
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from sweetbay.columns.documents import arrow_texts
from sweetbay.columns.strings import as_json, as_objects, changed, is_string, plain
from sweetbay.columns.tables import to_arrow
from sweetbay.files.formula_guard import guarded
from sweetbay.files.label_lists import are_label_lists, joined_labels
from sweetbay.files.source import RECORD, distinct_names
from sweetbay.files.whole import join_tables
from sweetbay.terminal import printable, safe_json

Writer = Callable[[Iterable[pa.Table], BinaryIO, Mapping[str, str]], None]

_PLAIN_NUMBER = re.compile(r"(?a)-?(0|[1-9]\d{0,8})(\.\d{0,5}[1-9])?")  # It looks the same as a number.
_ACTS_ON_A_TERMINAL = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\x{202a}-\x{202e}\x{2066}-\x{2069}]|\r[^\n]|\r$"
_FOR_NO_TYPE = {pa.null(): pa.large_string(), pa.list_(pa.null()): pa.list_(pa.large_string())}  # Values may follow.
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_LENGTH = 1_048_576, 16_384, 32_767


def writer_for(path: Path, label_separator: str | None = None) -> Writer:
    """With `label_separator`, the formats that have no lists get lists of labels joined by it."""
    writers: dict[str, Writer] = {
        ".csv": partial(write_delimited, label_separator=label_separator),
        ".tsv": partial(write_delimited, separator="\t", label_separator=label_separator),
        ".jsonl": write_json_lines,
        ".parquet": _write_parquet,
        ".xlsx": partial(_write_workbook, label_separator=label_separator),
    }
    if path.suffix.lower() not in writers:
        raise ValueError(f"{path} does not say which format to write. End its name in one of {', '.join(writers)}.")
    return writers[path.suffix.lower()]


def write_delimited(
    tables: Iterable[pa.Table],
    file: BinaryIO,
    headings: Mapping[str, str],
    separator: str = ",",
    header: bool = True,
    for_terminal: bool = False,
    label_separator: str | None = None,
) -> None:
    def write(columns: list[pa.Array]) -> None:
        cells = [_as_cells(column, separator, for_terminal) for column in columns]
        cells[-1] = _joined(cells[-1], "\n")
        data, offsets = arrow_texts(pc.binary_join_element_wise(*cells, pa.scalar(separator, pa.large_string())))
        file.write(data[offsets[0] : offsets[-1]].data)
        file.flush()

    for number, table in enumerate(_with_one_header(_with_joined_labels(tables, label_separator))):
        if header and not number:
            write([to_arrow([headings.get(name, name)]) for name in table.column_names])
        write(list(map(to_arrow, table.columns)))


def _with_one_header(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    names: list[str] = []
    for table in tables:
        if RECORD in table.column_names:
            table = table.drop_columns(RECORD)
        names = names or table.column_names
        if table.column_names == names:
            yield table
            continue
        if new := [name for name in table.column_names if name not in names]:
            raise ValueError(f"The column {new[0]!r} appears only after the header was written. Write to .jsonl.")
        yield pa.table({name: table[name] if name in table.column_names else pa.nulls(len(table)) for name in names})


def _with_joined_labels(tables: Iterable[pa.Table], separator: str | None) -> Iterator[pa.Table]:
    for table in tables:
        for position, field in enumerate(table.schema):
            if separator and are_label_lists(field.type):
                table = table.set_column(position, field.name, joined_labels(to_arrow(table[position]), separator))
        yield table


def _joined(*parts: Any) -> pa.Array:
    strings = (pa.scalar(part, pa.large_string()) if isinstance(part, str) else part for part in (*parts, ""))
    return pc.binary_join_element_wise(*strings)


def _as_cells(column: pa.Array, separator: str, for_terminal: bool) -> pa.Array:
    def escaped(cells: pa.Array) -> pa.Array:
        return to_arrow(
            ["\n".join(map(printable, cell.replace("\r\n", "\n").split("\n"))) for cell in cells.to_pylist()]
        )

    column = plain(column)
    if pa.types.is_floating(column.type):
        return _without_exponents(column).fill_null("")
    if pa.types.is_integer(column.type) or pa.types.is_boolean(column.type):
        return column.cast(pa.large_string()).fill_null("")
    cells = column.fill_null("") if is_string(column) else to_arrow([_as_text(cell) for cell in as_objects(column)])
    cells = cells.cast(pa.large_string())
    if for_terminal:
        cells = changed(cells, pc.match_substring_regex(cells, _ACTS_ON_A_TERMINAL), escaped)
    cells = guarded(cells)
    special = pc.match_substring_regex(cells, f'["\r\n;\t{separator}]')  # Spreadsheets may split at any of these.
    return changed(cells, special, lambda cells: _joined('"', pc.replace_substring(cells, '"', '""'), '"'))


def _without_exponents(numbers: pa.Array) -> pa.Array:
    """Arrow would write a phone number as 4.47946095812e+11."""
    cells = numbers.cast(pa.large_string())
    is_long = pc.and_(pc.match_substring(cells, "e+"), pc.less(pc.abs(numbers), 1e21)).fill_null(False)
    return changed(cells, is_long, lambda some: to_arrow([f"{decimal.Decimal(c):f}" for c in some.to_pylist()]))


def _rows(table: pa.Table) -> Iterator[tuple[Any, ...]]:
    return zip(*(as_objects(plain(column)) for column in table.columns), strict=True)


def _as_text(cell: Any) -> str:
    if isinstance(cell, list | dict):
        return as_json(cell)
    return "" if cell is None else cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)


def write_json_lines(tables: Iterable[pa.Table], file: BinaryIO, headings: Mapping[str, str]) -> None:
    """A row that came as JSON stays that very text, with the columns after it added.

    Those keep the names that they have in the first table, also if a stream later brings a key of such a name.
    """
    added: list[str] = []
    for table in tables:
        names = table.column_names
        if RECORD in names:
            start = names.index(RECORD)
            added = added or names[start + 1 :]
            may_clash, rows = added != names[start + 1 :], _rows(table.select(range(start, len(names))))
            lines = (_extended(record, dict(zip(added, cells, strict=True)), may_clash) for record, *cells in rows)
        else:
            lines = (safe_json(dict(zip(names, row, strict=True))) for row in _rows(table))
        file.write("".join(line + "\n" for line in lines).encode())
        file.flush()


def _extended(record: str, cells: dict[str, Any], may_clash: bool) -> str:
    """Where a key of the record clashes with one of `cells`, it becomes `key (2)`."""
    if record.isprintable() and record[1:-1].strip() and not may_clash:
        return f"{record[:-1]}, {safe_json(cells)[1:]}"
    own = json.loads(record, strict=False)
    free = {key: distinct_names([*own, key])[-1] for key in cells if key in own}
    return safe_json({free.get(key, key): value for key, value in own.items()} | cells)


def _write_parquet(tables: Iterable[pa.Table], file: BinaryIO, headings: Mapping[str, str]) -> None:
    import pyarrow.parquet

    writer, tables = None, _with_one_header(tables)
    first = list(islice(tables, 2))
    if len(first) == 2 and first[0].schema != first[1].schema:  # As when a sheet's footer has words among dates.
        first = [join_tables(first)]
    try:
        for table in chain(first, tables):
            schema = pa.schema([f.with_type(_FOR_NO_TYPE.get(f.type, f.type)) for f in table.schema])
            writer = writer or pyarrow.parquet.ParquetWriter(file, schema)
            try:
                writer.write_table(table.cast(writer.schema))
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
                raise ValueError(f"A column changes its type part way ({error}). Write to .csv or .jsonl.") from None
    finally:
        if writer:
            writer.close()


def _write_workbook(
    tables: Iterable[pa.Table], file: BinaryIO, headings: Mapping[str, str], label_separator: str | None
) -> None:
    import xlsxwriter

    packed = io.BytesIO()  # A zip file that fails part way prints a traceback as it is cleared away.
    with TemporaryDirectory() as scratch:
        options = {
            "constant_memory": True,
            "tmpdir": scratch,
            "default_date_format": "yyyy-mm-dd hh:mm:ss",
            "use_zip64": True,
        }
        try:
            with xlsxwriter.Workbook(packed, options) as workbook:
                _fill_sheet(workbook, _with_joined_labels(tables, label_separator), headings)
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
    file.write(packed.getbuffer())


def _fill_sheet(workbook: Any, tables: Iterable[pa.Table], headings: Mapping[str, str]) -> None:
    sheet, done = workbook.add_worksheet("predictions"), 0
    day = workbook.add_format({"num_format": "yyyy-mm-dd"})
    sheet.freeze_panes(1, 0)
    for table in _with_one_header(tables):
        header = [] if done else [tuple(headings.get(name, name) for name in table.column_names)]
        if done + len(header) + len(table) > _SHEET_ROWS or table.num_columns > _SHEET_COLUMNS:
            raise ValueError(f"An xlsx sheet holds {_SHEET_ROWS:,} rows of {_SHEET_COLUMNS:,} cells. Write to .csv.")
        sheet.set_column(0, table.num_columns - 1, 18)
        for row in chain(header, _rows(table)):
            for position, cell in enumerate(row):
                _write_cell(sheet, done, position, cell, day)
            done += 1


def _write_cell(sheet: Any, row: int, column: int, cell: Any, day: Any) -> None:
    if isinstance(cell, str) and row and _PLAIN_NUMBER.fullmatch(cell):
        cell = float(cell)
    if isinstance(cell, bool):
        sheet.write_boolean(row, column, cell)
    elif isinstance(cell, int | float | decimal.Decimal) and math.isfinite(cell) and abs(float(cell)) < 1e15:
        sheet.write_number(row, column, cell)
    elif isinstance(cell, datetime.date) and cell.year > 1900 and not getattr(cell, "tzinfo", None):
        sheet.write_datetime(row, column, cell, day if type(cell) is datetime.date else None)
    elif text := _as_text(cell):
        if len(text.encode("utf-16-le")) > 2 * _CELL_LENGTH:
            raise ValueError(
                f"Row {row:,} has a cell of over {_CELL_LENGTH:,} characters, which xlsx cannot hold. Write to .csv."
            )
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would copy it into the file as markup.
            sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:])
        else:
            sheet.write_string(row, column, text)

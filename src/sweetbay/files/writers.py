"""Batches -> CSV, TSV, JSON Lines, Parquet or xlsx. Text stays text in each."""

import datetime
import decimal
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from sweetbay.columns.documents import arrow_texts
from sweetbay.columns.tables import to_arrow
from sweetbay.model.cells import is_string, plain
from sweetbay.terminal import printable, safe_json

Writer = Callable[[Iterable[pa.Table], BinaryIO], None]

_PLAIN_NUMBER = re.compile(r"(?a)-?(0|[1-9]\d{0,8})(\.\d{0,5}[1-9])?")  # It looks the same as a number.
_FORMULA = r"^\s*[=+\-@]"
_JUST_A_NUMBER = r"^\s*[-+](?:[\d.,]+(?:[eE][-+]?\d+)?%?)?\s*$"
_ACTS_ON_A_TERMINAL = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\x{202a}-\x{202e}\x{2066}-\x{2069}]|\r[^\n]|\r$"
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_LENGTH = 1_048_576, 16_384, 32_767


def writer_for(path: Path) -> Writer:
    writers: dict[str, Writer] = {
        ".csv": write_delimited,
        ".tsv": partial(write_delimited, separator="\t"),
        ".jsonl": _write_json_lines,
        ".parquet": _write_parquet,
        ".xlsx": _write_workbook,
    }
    if path.suffix.lower() not in writers:
        raise ValueError(f"{path} does not say which format to write. End its name in one of {', '.join(writers)}.")
    return writers[path.suffix.lower()]


def write_delimited(
    tables: Iterable[pa.Table], file: BinaryIO, separator: str = ",", header: bool = True, for_terminal: bool = False
) -> None:
    """A cell that a spreadsheet would run as a formula gets a leading apostrophe."""

    def write(columns: list[pa.Array]) -> None:
        cells = [_as_cells(column, separator, for_terminal) for column in columns]
        cells[-1] = _joined(cells[-1], "\n")
        data, offsets = arrow_texts(pc.binary_join_element_wise(*cells, pa.scalar(separator, pa.large_string())))
        file.write(data[offsets[0] : offsets[-1]].data)
        file.flush()

    for number, table in enumerate(_with_one_header(tables)):
        if header and not number:
            write([to_arrow([name]) for name in table.column_names])
        write(list(map(to_arrow, table.columns)))


def _with_one_header(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    names: list[str] = []
    for table in tables:
        names = names or table.column_names
        if new := [name for name in table.column_names if name not in names]:
            raise ValueError(f"The column {new[0]!r} appears only after the header was written. Write to .jsonl.")
        yield pa.table({name: table[name] if name in table.column_names else pa.nulls(len(table)) for name in names})


def _joined(*parts: Any) -> pa.Array:
    strings = (pa.scalar(part, pa.large_string()) if isinstance(part, str) else part for part in (*parts, ""))
    return pc.binary_join_element_wise(*strings)


def _as_cells(column: pa.Array, separator: str, for_terminal: bool) -> pa.Array:
    def change(cells: pa.Array, where: pa.Array, how: Callable[[pa.Array], pa.Array]) -> pa.Array:
        return pc.replace_with_mask(cells, where, how(cells.filter(where))) if where.true_count else cells

    def escaped(cells: pa.Array) -> pa.Array:
        return to_arrow(
            ["\n".join(map(printable, cell.replace("\r\n", "\n").split("\n"))) for cell in cells.to_pylist()]
        )

    column = plain(column)
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type) or pa.types.is_boolean(column.type):
        return column.cast(pa.large_string()).fill_null("")
    cells = column.fill_null("") if is_string(column) else to_arrow([_as_text(cell) for cell in column.to_pylist()])
    if for_terminal:
        cells = change(cells, pc.match_substring_regex(cells, _ACTS_ON_A_TERMINAL), escaped)
    formula = pc.and_not(pc.match_substring_regex(cells, _FORMULA), pc.match_substring_regex(cells, _JUST_A_NUMBER))
    cells = change(cells, formula, partial(_joined, "'"))
    special = pc.match_substring_regex(cells, f'["\r\n;\t{separator}]')  # Spreadsheets may split at any of these.
    return change(cells, special, lambda cells: _joined('"', pc.replace_substring(cells, '"', '""'), '"'))


def _as_text(cell: Any) -> str:
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return "" if cell is None else cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)


def _write_json_lines(tables: Iterable[pa.Table], file: BinaryIO) -> None:
    for table in tables:
        file.write("".join(safe_json(row) + "\n" for row in table.to_pylist()).encode())


def _write_parquet(tables: Iterable[pa.Table], file: BinaryIO) -> None:
    import pyarrow.parquet

    writer = None
    try:
        for table in _with_one_header(tables):
            schema = pa.schema([f.with_type(pa.large_string()) if f.type == pa.null() else f for f in table.schema])
            writer = writer or pyarrow.parquet.ParquetWriter(file, schema)
            try:
                writer.write_table(table.cast(writer.schema))
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
                raise ValueError(f"A column changes its type part way ({error}). Write to .csv or .jsonl.") from None
    finally:
        if writer:
            writer.close()


def _write_workbook(tables: Iterable[pa.Table], file: BinaryIO) -> None:
    import xlsxwriter

    with TemporaryDirectory() as scratch:
        options = {
            "constant_memory": True,
            "tmpdir": scratch,
            "default_date_format": "yyyy-mm-dd hh:mm:ss",
            "use_zip64": True,
        }
        with xlsxwriter.Workbook(file, options) as workbook:
            sheet, done = workbook.add_worksheet("predictions"), 0
            day = workbook.add_format({"num_format": "yyyy-mm-dd"})
            sheet.freeze_panes(1, 0)
            for table in _with_one_header(tables):
                if done + len(table) + (not done) > _SHEET_ROWS or table.num_columns > _SHEET_COLUMNS:
                    raise ValueError(
                        f"An xlsx sheet holds {_SHEET_ROWS:,} rows of {_SHEET_COLUMNS:,} cells. Write to .csv."
                    )
                sheet.set_column(0, table.num_columns - 1, 18)
                for row in [table.column_names] * (not done) + list(zip(*table.to_pydict().values(), strict=True)):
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

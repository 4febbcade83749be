"""Rows of a CSV file or a sheet that are no data: empty rows, a repeated header, and totals or notes at the end."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import median

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sweetbay.columns import strings
from sweetbay.columns.sameness import folded
from sweetbay.compute.kernel import Array
from sweetbay.files.layout import COLUMNS_TO_LOOK_AT, Row, look_mostly_numeric, looks_numeric
from sweetbay.files.source import Batches, Source

ROWS_ABOVE_FOOTER = 200  # A footer is told by how it differs from so many rows.
_MOST_FOOTER_ROWS = 10
_TOTAL = re.compile(
    r"((grand|sub|overall) ?)?(totals?|totale|totaal|sum|summe|gesamt(summe|ergebnis)?|average|mean|count"
    r"|合计|总计|合計|итого)( \(.*\)|:)?"
)
_BALANCE = re.compile(r"((closing|ending|final|new) balance|balance carried forward|(end|schluss)?saldo):?")
_DATE = re.compile(r"\d\W(\d\d?|[^\W\d]{3})\W\d\d(?!\d\W)")
_NOTE = re.compile(
    r"(generated|exported|printed|created|downloaded) (on|by|at|from)\b|(source|notes?|totals?( \w+)*):|©|copyright\b"
    r"|```|end of (report|file|statement)|page \d+( of \d+)?$|\(?\d[\d,]* (rows?|records?)( affected| selected)?\)?\.?$"
)


def without_margins(source: Source, batches: Iterable[pa.Table]) -> Batches:
    """Of batches of strings. The last rows are held back until it is known whether more follow."""
    return without_gaps(source, _without_footer(source, batches))


def without_gaps(source: Source, batches: Iterable[pa.Table]) -> Batches:
    """Nor a header that is repeated, as in exports pasted together. In a table of one column, each cell is a row."""
    done, empty_rows, headers = 0, list[int](), 0
    for table in batches:
        if table.num_columns == 1:
            yield table
            continue
        empty = _rows_equal_to(table, [""] * table.num_columns)
        repeats = _rows_equal_to(table, [source.headings.get(name, name).strip() for name in table.column_names])
        empty_rows += (done + 1 + empty).tolist()
        done, headers = done + len(table), headers + len(repeats)
        skipped = np.union1d(empty, repeats)
        yield table.filter(~np.isin(np.arange(len(table)), skipped)) if len(skipped) else table
    if empty_rows:
        which = ", ".join(map(str, empty_rows[:10])) + (", ..." if len(empty_rows) > 10 else "")
        source.remarks.append(f"empty rows skipped: {len(empty_rows):,} (counted from below the header: {which})")
    if headers:
        source.remarks.append(f"repeats of the header skipped: {headers:,}")


def find_footer(rows: Sequence[Row]) -> tuple[int, list[int]]:
    """Where the data end among a table's last rows, and which rows after that are not empty."""
    grid = [[cell.strip() for cell in row[:COLUMNS_TO_LOOK_AT]] for row in rows]
    filled = [i for i, row in enumerate(grid) if any(row) or any(map(str.strip, rows[i]))]
    footer: list[int] = []
    while len(filled) > 1 and len(footer) < _MOST_FOOTER_ROWS and _is_footer(grid, filled[-1], filled[:-1], footer):
        footer.insert(0, filled.pop())
    return filled[-1] + 1 if filled else 0, footer


def set_footer(source: Source, footer: pa.Table) -> None:
    if len(footer):
        source.footer = footer
        cells = [str(cell) for cell in footer[:1].to_pylist()[0].values() if cell is not None and str(cell).strip()]
        first = min(cells, key=looks_numeric)
        source.remarks.append(f"rows of totals or notes at the end, which are no data: {len(footer)} ({first!r:.40})")


def _without_footer(source: Source, batches: Iterable[pa.Table]) -> Batches:
    held = None
    for table in batches:
        if held is None:
            held = table
        elif len(table) < ROWS_ABOVE_FOOTER:
            held = pa.concat_tables([held, table])
        else:
            yield held
            held = table
    if held is None:
        return
    start = max(len(held) - ROWS_ABOVE_FOOTER, 0)
    last = held.select(range(min(held.num_columns, COLUMNS_TO_LOOK_AT)))[start:]
    end, footer = find_footer(list(zip(*(column.to_pylist() for column in last.columns), strict=True)))
    if held.num_columns > COLUMNS_TO_LOOK_AT and not footer:  # Rows that seem empty may have cells further right.
        end = len(last)
    if footer:
        set_footer(source, held.take(start + np.array(footer)))
    yield held if end == len(last) else held[: start + end]


def _is_footer(grid: list[list[str]], row: int, above: list[int], below: list[int]) -> bool:
    cells = [(j, cell) for j, cell in enumerate(grid[row]) if cell]
    if not cells or len(grid[row]) == 1:
        return False
    column, first = next(((j, cell) for j, cell in cells if not looks_numeric(cell)), cells[0])
    values = Counter(grid[i][column] for i in above if grid[i][column])
    if first in values:  # It is a value like any other, such as a class named Total.
        return False
    others_are_figures = all(looks_numeric(cell) for j, cell in cells if j != column)
    sizes, name = [sum(map(bool, grid[i])) for i in above], folded(first[:200])
    is_entry = len(cells) >= median(sizes) and any(_DATE.search(cell) for _, cell in cells)  # As at a shop named Total.
    if others_are_figures and (_BALANCE.fullmatch(name) or (_TOTAL.fullmatch(name) and not is_entry)):
        return True
    if others_are_figures and len(cells) < min(sizes) and name.startswith(("total ", "sum of ", "summe ")):
        return True
    if len(cells) > median(sizes) / 2:
        return False
    if looks_numeric(first) and not grid[row][0] and len(cells) < min(sizes) - 1 and len(above) >= 10:  # Sums alone.
        return True
    gaps = [i for i in range(row) if not any(grid[i])]
    is_set_apart = bool(gaps) and row - gaps[-1] + len(below) <= _MOST_FOOTER_ROWS and len(gaps) <= 2 + len(above) / 10
    if is_set_apart and all(sum(map(bool, grid[i])) <= len(grid[i]) / 2 for i in range(gaps[-1], row)):
        return True
    is_out_of_place = (
        not looks_numeric(first) and len(first.split()) > 1 and look_mostly_numeric(list(values.elements()))
    )
    return others_are_figures and (is_out_of_place or bool(_NOTE.match(name)))


def _rows_equal_to(table: pa.Table, row: list[str]) -> Array:
    found = np.arange(len(table))
    for position, cell in enumerate(row):
        if not len(found):
            break
        cells = table[position] if len(found) == len(table) else table[position].take(found)
        if not strings.is_string(cells):
            equal = pc.and_(cells.is_null(), not cell)
        elif cell:
            equal = pc.equal(cells, cell).fill_null(False)
        else:
            equal = pc.or_(pc.equal(cells, ""), pc.utf8_is_space(cells)).fill_null(True)
        found = found[equal.to_numpy()] if pc.any(equal).as_py() else found[:0]
    return found

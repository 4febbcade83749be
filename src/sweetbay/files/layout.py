"""Find the table in a grid of cells: skip titles, and tell a header from a first row of data."""

import re
from collections.abc import Sequence
from itertools import chain, pairwise
from statistics import median, median_high
from typing import NamedTuple

from sweetbay.columns.sameness import folded, is_no_value
from sweetbay.files.formula_guard import FORMULA
from sweetbay.files.source import MOST_COLUMNS, Source, distinct_names

ROWS_TO_LOOK_AT, COLUMNS_TO_LOOK_AT = 1000, 100
_ROWS_FOR_HEADER = 250
_MOST_TITLE_ROWS, _MOST_EXTRA_HEADERS = 30, 3
_USUAL_NAMES = {"text", "label", "class", "target", "id", "category", "sentiment"}
_NUMERIC = re.compile(
    r"(?i)\W{0,3}\d[\d\W]*(e[-+]?\d+|t[\d:.+-]+z?|[a-z]{3}[\W\d]+)?( ?[ap]m)?( ?(gmt|utc)[-+\d:]*| [cd]r)?"
)
_UNIT = re.compile(r"[(\[]\D+[)\]]|[^\w\s]|\D{1,3}")
_GUARD = re.compile(f"^'(?={FORMULA})")
_IMPORT_ID = '{"importid":'  # Qualtrics's third header row.

Row = Sequence[str]


class Layout(NamedTuple):
    skip: int  # The rows above the data, with the header.
    names: list[str]


def looks_numeric(cell: str) -> bool:
    """Whether it is digits and signs, as in a number, a date, a time or a phone number.

    That sets data apart from a heading. `inference.likely_figures` cannot, as it lets `Q1` and `2020 sales` through.
    """
    return bool(_NUMERIC.fullmatch(cell[:100]))


def look_mostly_numeric(cells: list[str]) -> bool:
    return bool(cells) and sum(map(looks_numeric, cells)) >= 0.8 * len(cells)


def find_layout(source: Source, rows: Sequence[Row]) -> Layout:
    rows, further = rows[:_ROWS_FOR_HEADER], rows[_ROWS_FOR_HEADER:]
    if max(map(len, rows), default=0) > MOST_COLUMNS:
        raise source.error(f" has over {MOST_COLUMNS:,} columns, which is the limit.")
    filled = [len(row) - row.count("") if len(row) > COLUMNS_TO_LOOK_AT else sum(map(_has_text, row)) for row in rows]
    if not any(filled):
        raise source.error(" is empty.")
    whole_rows = 3 if source.options.known_columns else 1  # A known name may stand in any column.
    grid = [
        [folded(cell[:200]) for cell in (row if i < whole_rows else row[:COLUMNS_TO_LOOK_AT])]
        for i, row in enumerate(rows)
    ]
    usual = median_high([count for count in filled if count][-200:])
    tops = [i for i, count in enumerate(filled) if count > usual / 2][:_MOST_TITLE_ROWS]
    for i in tops[1:]:  # Details of an account or an export may have a few cells each.
        if (
            filled[i] > 2 * max(filled[:i])
            and not any(map(looks_numeric, grid[i]))
            and source.options.header is not False
        ):
            tops = tops[tops.index(i) :]
    header = _header(source, grid, tops)
    first = skip = tops[0] if header is None else header
    if titles := sum(map(bool, filled[:first])):
        source.remarks.append(f"skipped {titles} {'row' if titles == 1 else 'rows'} above the table")
    source.named = header is not None
    width = max(map(_width, chain(rows[first:], further)))
    if header is not None and width > _width(rows[header]):  # Columns without names are in use, so keep them all.
        width = max(width, len(rows[header])) if source.separator else width
    written = [] if header is None else list(rows[header][:width])
    if header is not None:
        skip = header + 1 + (extra := _extra_headers(grid[header], grid[header + 1 :]))
        if extra:
            source.remarks.append(f"skipped {extra} more {'row' if extra == 1 else 'rows'} of the header")
        if source.separator:  # In a sheet, a column may have lost its name; here a cell has strayed.
            width = len(written)
    names = distinct_names([_GUARD.sub("", name) for name in written] + [""] * (width - len(written)))
    source.headings = {name: heading for name, heading in zip(names, written, strict=False) if name != heading}
    return Layout(skip, names)


def _has_text(cell: str) -> bool:
    return bool(cell.strip())


def _width(row: Row) -> int:
    return next((j for j in range(len(row), 0, -1) if _has_text(row[j - 1])), 0)


def _extra_headers(header: Row, below: list[list[str]]) -> int:
    """How many rows below the header hold questions, units or other names for the columns."""
    for i, row in enumerate(below[:_MOST_EXTRA_HEADERS]):
        if any(cell.startswith(_IMPORT_ID) for cell in row):
            return i + 1
    data = [row for row in below[_MOST_EXTRA_HEADERS:200] if any(row)]
    count = 0
    while count < _MOST_EXTRA_HEADERS and len(data) >= 5 and _is_unlike_data(below[count], header, data):
        count += 1
    return count


def _is_unlike_data(row: Row, header: Row, data: list[list[str]]) -> bool:
    """No cell fits its column, and at least two clearly do not. One word among numbers is still data."""
    filled = [(j, cell) for j, cell in enumerate(row[:COLUMNS_TO_LOOK_AT]) if not is_no_value(cell)]
    if filled and all(_UNIT.fullmatch(cell) and look_mostly_numeric(_column(data, j)) for j, cell in filled):
        return True
    signs = 0
    for j, cell in filled:
        column = _column(data, j)
        if cell in column or looks_numeric(cell) or (any(map(str.isdigit, cell)) and len(cell) < 5):
            return False
        is_name = j < len(header) and re.sub(r"[\W_]", "", cell) == re.sub(r"[\W_]", "", header[j])
        signs += is_name or look_mostly_numeric(column) or 0 < len(set(column)) <= len(column) / 10
    return signs >= 2


def _column(rows: list[list[str]], j: int) -> list[str]:
    return [row[j] for row in rows if j < len(row) and not is_no_value(row[j])]


def _header(source: Source, grid: list[list[str]], tops: list[int]) -> int | None:
    if source.options.header is False:
        return None
    if known := set(map(folded, source.options.known_columns)):
        best = max(tops, key=lambda i: len(known.intersection(grid[i])))
        found = [(j, cell) for j, cell in enumerate(grid[best]) if cell in known]
        if len(found) > 1 or any(
            sum(row[j : j + 1] == [cell] for row in grid) <= 1 + len(grid) // 200 for j, cell in found
        ):
            return best
        if source.options.one_text and not source.options.header and max(map(len, grid)) == 1:
            return tops[0] if grid[tops[0]][0] in _USUAL_NAMES else None  # Better a row too many than one lost.
    if ids := [i for i in tops if any(cell.startswith(_IMPORT_ID) for cell in grid[i])]:
        return max(ids[0] - 2, tops[0])
    scores: dict[int, float] = {}
    for i in tops:
        scores[i] = _header_likeness(grid[i], [row for row in grid[i + 1 : i + 200] if any(row)])
        # A title or a line of export details ends at an empty row, or is shorter than what follows.
        heads_data = i + 1 < len(grid) and sum(map(bool, grid[i + 1])) >= sum(map(bool, grid[i])) > 0
        if scores[i] < 0 and (heads_data or len(scores) > 3):
            break
    best = max(scores, key=scores.__getitem__)
    if source.options.header:
        return best if scores[best] > 0 else tops[0]
    if scores[best] > 0 and (best == tops[0] or scores[tops[0]] >= 0 or not any(grid[best - 1])):
        return best
    if scores[tops[0]] < 0 or len(known) > 1:
        return None
    shown = ", ".join(grid[tops[0]])
    raise source.error(f" starts with {shown!r:.80}, which may be a header or data. Pass --header or --no-header.")


def _header_likeness(row: Row, below: list[list[str]]) -> float:
    """Above 0 if the row's cells are unlike those below them, and below 0 if they are alike."""
    named = [cell for cell in row if cell]
    numbering = [str(j) for j in range(len(named) - 1)]
    if len(named) > 2 and numbering in (named[:-1], named[1:]):  # pandas writes 0, 1, 2 for columns without names.
        return len(row)
    years = {
        cell for cell, after in pairwise(named) if re.fullmatch(r"(19|20)\d\d", cell) and after == str(int(cell) + 1)
    }
    years |= {str(int(year) + 1) for year in years}
    score, below = 0.0, [other for other in below if other[:COLUMNS_TO_LOOK_AT] != row[:COLUMNS_TO_LOOK_AT]]
    for j, cell in enumerate(row[:COLUMNS_TO_LOOK_AT]):
        column = _column(below, j)
        if cell in _USUAL_NAMES and cell not in column:
            score += 2
        elif not cell:
            score -= 0.25 * bool(column)
        elif is_no_value(cell) or cell in column:
            score -= 1
        elif not column or cell in years:
            continue
        elif look_mostly_numeric(column):
            score += -1 if looks_numeric(cell) else 1
        elif len(set(column)) <= len(column) / 3:
            score += 1 if len(set(column)) <= len(column) / 10 else 0.5
        elif (length := median(map(len, column))) >= 20:
            score += 0.5 if len(cell) < length / 2 and len(cell.split()) <= 3 else -1
    return score - 0.25 * min(len(named) - len(set(named)), COLUMNS_TO_LOOK_AT)

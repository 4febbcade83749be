"""Find the table in a grid of cells: skip titles, and tell a header from a first row of data."""

import re
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from sweetbay.files.source import MOST_COLUMNS, Source, distinct_names, folded

ROWS_TO_LOOK_AT = 1000
_MOST_TITLE_ROWS = 30
_USUAL_NAMES = {"text", "label", "class", "target", "id", "category", "sentiment"}
_FIGURE = re.compile(r"\W{0,2}\d[\d\W]*(e[-+]?\d+|t[\d:.+-]+z?| ?[ap]m)?")
_NO_VALUE = {"", "na", "n/a", "nan", "null", "?", "-"}

Row = Sequence[str]


class Layout(NamedTuple):
    skip: int  # The rows above the data, with the header.
    names: list[str]


def find_layout(source: Source, rows: Sequence[Row]) -> Layout:
    grid = [[folded(cell[:200]) for cell in row] for row in rows]
    filled = [sum(map(bool, row)) for row in grid]
    if not any(filled):
        raise source.error(" is empty.")
    if max(map(len, grid)) > MOST_COLUMNS:
        raise source.error(f" has over {MOST_COLUMNS:,} columns, which is the limit.")
    usual = median([count for count in filled if count][-200:])
    tops = [i for i, count in enumerate(filled) if count > usual / 2][:_MOST_TITLE_ROWS]
    header = _header(source, grid, tops)
    skip = tops[0] if header is None else header + 1
    first = tops[0] if header is None else header
    if titles := sum(map(bool, filled[:first])):
        source.remarks.append(f"skipped {titles} {'row' if titles == 1 else 'rows'} above the table")
    source.named = header is not None
    width = max(max((j + 1 for j, cell in enumerate(row) if cell), default=0) for row in grid[first:])
    names = [] if header is None else list(rows[header][:width])
    if source.separator and header is not None:  # In a sheet, a column may have lost its name; here a cell has strayed.
        width = len(names)
    return Layout(skip, distinct_names(names + [""] * (width - len(names))))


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
    score = 0.0
    for j, cell in enumerate(row[:300]):
        column = [other[j] for other in below if j < len(other) and other[j] not in _NO_VALUE and other != row]
        if cell in _USUAL_NAMES and cell not in column:
            score += 2
        elif not cell:
            score -= 0.25 * bool(column)
        elif cell in _NO_VALUE or cell in column:
            score -= 1
        elif not column:
            continue
        elif sum(bool(_FIGURE.fullmatch(other)) for other in column) >= 0.8 * len(column):
            score += -1 if _FIGURE.fullmatch(cell) else 1
        elif len(set(column)) <= len(column) / 3:
            score += 1 if len(set(column)) <= len(column) / 10 else 0.5
        elif (length := median(map(len, column))) >= 20:
            score += 0.5 if len(cell) < length / 2 and len(cell.split()) <= 3 else -1
    return score - 0.25 * (len(named) - len(set(named)))

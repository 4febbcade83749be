"""A column's cells in the one form that its view reads, whatever type they came in."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sweetbay.columns.documents import arrow_texts
from sweetbay.columns.encoding import MISSING
from sweetbay.columns.tables import to_arrow
from sweetbay.compute.kernel import Array
from sweetbay.text.spans import Texts

HOURS_IN_A_WEEK = 7 * 24
_NOT_A_VALUE = r"^(|na|n/a|nan|nat|null|none|#n/a|\?|-)$"


class Coded(NamedTuple):
    """Cell i is `values[codes[i]]`, or missing. Two of the values may be equal."""

    values: Texts
    codes: Array


Cells = Any  # `Texts` for text, `Coded` for categories, floats with NaN for numbers and for hours of the week.


def is_string(column: pa.Array) -> bool:
    return bool(
        pa.types.is_string(column.type) or pa.types.is_large_string(column.type) or column.type == pa.string_view()
    )


def plain(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = plain(column.dictionary).take(column.indices)
    return column.cast(pa.large_string()) if is_string(column) else column


def texts(column: Any) -> Texts:
    if isinstance(column, list) and set(map(type, column)) <= {str}:
        return Texts.of(column)
    return arrow_texts(_as_strings(plain(to_arrow(column))))


def categories(column: Any) -> Coded:
    """Case, Unicode form and surrounding space do not matter, and 4711.0 is 4711."""
    column = to_arrow(column)
    encoded = column if pa.types.is_dictionary(column.type) else plain(column).dictionary_encode()
    values = _as_strings(plain(encoded.dictionary))
    if not pc.all(pc.string_is_ascii(values)).as_py():
        values = pc.utf8_normalize(values, "NFKC")
    values = pc.replace_substring_regex(pc.utf8_trim_whitespace(pc.utf8_lower(values)), r"^(-?\d+)\.0+$", r"\1")
    codes = encoded.indices.cast(pa.int32())
    coded = Coded(arrow_texts(values), (codes.fill_null(MISSING) if codes.null_count else codes).to_numpy())
    if len(empty := np.flatnonzero(np.diff(coded.values.offsets) == 0)):
        return coded._replace(codes=np.where(np.isin(coded.codes, empty), MISSING, coded.codes))
    return coded


def numbers(column: Any) -> Array:
    """Infinity counts as missing."""
    if not (isinstance(column, np.ndarray) and column.dtype.kind in "fiub"):
        column = plain(to_arrow(column))
        if is_string(column):
            column = _parse(column, lambda cells: cells.cast(pa.float64()), "a number")
        elif pa.types.is_duration(column.type):
            column = column.cast(pa.duration("us"), safe=False).cast(pa.int64())
        elif pa.types.is_time(column.type):
            column = column.cast(pa.time64("us"), safe=False).cast(pa.int64())
        column = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    values = np.ascontiguousarray(column, np.float64)
    return np.where(infinite, np.nan, values) if (infinite := np.isinf(values)).any() else values


def moments(column: Any) -> pa.Array:
    """Timestamps as the local clock showed them. Strings must be in ISO 8601."""
    column = plain(to_arrow(column))
    if is_string(column):
        local = pc.replace_substring_regex(column, r"(:\d\d)(\.\d+)? ?(Z|[+-]\d\d:?\d\d)?\s*$", r"\1")
        return _parse(local, lambda cells: cells.cast(pa.timestamp("s")), "a date written like 2024-12-31 23:59")
    if pa.types.is_timestamp(column.type) and column.type.tz:
        column = pc.local_timestamp(column)
    if column.null_count == len(column) or (pa.types.is_floating(column.type) and pc.all(column.is_nan()).as_py()):
        return pa.nulls(len(column), pa.timestamp("s"))
    if not (pa.types.is_timestamp(column.type) or pa.types.is_date(column.type)):
        raise ValueError(f"it holds {column.type}, not dates")
    return column.cast(pa.timestamp("s"), safe=False)


def hours_of_the_week(column: Any) -> Array:
    """0 is Monday's first hour."""
    seconds = moments(column).cast(pa.int64()).cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return (np.floor(seconds / 3600) + 3 * 24) % HOURS_IN_A_WEEK  # 1970 began on a Thursday.


def part(cells: Cells, rows: slice) -> Cells:
    if isinstance(cells, Coded):
        return (
            cells._replace(codes=cells.codes[rows])
            if cells.values.size <= rows.stop - rows.start
            else take(cells, rows)
        )
    return cells.part(rows) if isinstance(cells, Texts) else cells[rows]


def take(cells: Cells, rows: Any) -> Cells:
    """A copy that holds these rows and no more."""
    if isinstance(cells, Coded):
        used, codes = np.unique(np.append(cells.codes[rows], MISSING), return_inverse=True)
        return Coded(cells.values.take(used[1:]), (codes[:-1] - 1).astype(np.int32))
    return cells.take(rows)


def blank(like: Cells, rows: int) -> Cells:
    """Missing cells of the same form."""
    if isinstance(like, Coded):
        return Coded(Texts.of([]), np.full(rows, MISSING, np.int32))
    return Texts.of([""] * rows) if isinstance(like, Texts) else np.full(rows, np.nan)


def join(first: Cells, second: Cells) -> Cells:
    if isinstance(first, Coded):
        shifted = np.where(second.codes == MISSING, MISSING, second.codes + first.values.size)
        return Coded(first.values.followed_by(second.values), np.concatenate([first.codes, shifted]))
    return first.followed_by(second) if isinstance(first, Texts) else np.concatenate([first, second])


def _as_strings(column: pa.Array) -> pa.Array:
    if pa.types.is_floating(column.type):  # Arrow would write NaN out, and 12345678901.0 as 1.2345678901e+10.
        cells = column.to_pylist()
        column = pa.array(
            [None if c is None or c != c else f"{c:.0f}" if c % 1 == 0 else repr(c) for c in cells], "str"
        )
    return column.cast(pa.large_string())


def _parse(column: pa.Array, convert: Callable[[pa.Array], pa.Array], wanted: str) -> pa.Array:
    cells = pc.utf8_trim_whitespace(column)
    cells = pc.if_else(pc.match_substring_regex(cells, _NOT_A_VALUE, ignore_case=True), None, cells)
    try:
        convert(cells[:16])  # Arrow reads on after a cell that fails, and failing is slow.
        return convert(cells)
    except pa.ArrowInvalid:
        step = 1
        while len(cells) > 1:  # Narrow down to the first cell at fault.
            half = min(len(cells) // 2, step)
            try:
                convert(cells[:half])
                cells, step = cells[half:], 2 * step
            except pa.ArrowInvalid:
                cells = cells[:half]
        raise ValueError(f"{cells[0].as_py()!r:.60} is not {wanted}") from None

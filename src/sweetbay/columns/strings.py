"""Arrow columns of any type as strings, and what Arrow can say of strings."""

import json
from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sweetbay.columns.sameness import NO_VALUE, without_zeros
from sweetbay.columns.tables import to_arrow
from sweetbay.compute.kernel import Array

_STRINGS = pa.string(), pa.large_string(), pa.string_view()
_BYTES = pa.binary(), pa.large_binary()


def is_string(column: pa.Array) -> bool:
    return column.type in _STRINGS


def is_number(column: pa.Array) -> bool:
    return bool(pa.types.is_integer(column.type) or pa.types.is_floating(column.type))


def plain(column: Any) -> pa.Array:
    """In one piece, without a dictionary, with strings as large strings and half floats as floats."""
    column = to_arrow(column)
    if pa.types.is_dictionary(column.type):
        column = plain(column.dictionary).take(column.indices)
    if column.type == pa.large_string():
        return column
    if is_string(column):
        return column.cast(pa.large_string())
    return column.cast(pa.float32()) if pa.types.is_float16(column.type) else column


def is_written(column: pa.Array) -> bool:
    """Whether its cells are strings, or are read as strings."""
    return is_string(column) or column.type in _BYTES or pa.types.is_nested(column.type)


def as_strings(column: Any) -> pa.Array:
    """Whole floats lose their point, and lists and records become their JSON."""
    column = plain(column)
    if pa.types.is_floating(column.type):  # Arrow would write NaN out, and 12345678901.0 as 1.2345678901e+10.
        cells = [None if cell is None or cell != cell else str(without_zeros(cell)) for cell in column.to_pylist()]
        return pa.array(cells, pa.large_string())
    if pa.types.is_nested(column.type):
        return pa.array([None if cell is None else as_json(cell) for cell in as_objects(column)], pa.large_string())
    return column if column.type == pa.large_string() else column.cast(pa.large_string())


def as_floats(column: pa.Array) -> Array:
    """Of a column of any type of number. Null becomes NaN, and a huge integer the nearest float."""
    return column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def as_json(cell: Any) -> str:
    return json.dumps(cell, ensure_ascii=False, default=str)


def as_objects(column: pa.Array) -> list[Any]:
    """Python has no nanoseconds, so times that need them become strings."""
    if getattr(column.type, "unit", None) != "ns":
        return column.to_pylist()
    if pa.types.is_timestamp(column.type):
        coarser = pa.timestamp("us", column.type.tz)
    else:
        coarser = pa.time64("us") if pa.types.is_time(column.type) else pa.duration("us")
    try:
        return column.cast(coarser).to_pylist()
    except pa.ArrowInvalid:
        return column.cast(pa.large_string()).to_pylist()


def normalised(cells: pa.Array) -> pa.Array:
    """Trimmed, and with plain letters, digits and spaces."""
    if pc.string_is_ascii(cells).false_count:
        cells = pc.utf8_normalize(cells, "NFKC")
    return pc.utf8_trim_whitespace(cells)


def tidy(cells: pa.Array) -> pa.Array:
    """Normalised, with null for anything that means "no value"."""
    cells = normalised(cells)
    return pc.if_else(pc.match_substring_regex(cells, NO_VALUE), None, cells)


def empty_as_null(cells: pa.Array) -> pa.Array:
    is_empty = pc.equal(pc.binary_length(cells), 0)
    return pc.if_else(is_empty, None, cells) if is_empty.true_count else cells


def cast(cells: pa.Array, to: pa.DataType) -> pa.Array | None:
    """The cells, if Arrow itself can read them all. That is many times faster than a pattern."""
    try:
        cells[:16].cast(to)  # Failing is slow, so fail early.
        return cells.cast(to)
    except pa.ArrowInvalid:
        return None


def are_empty(column: Any) -> bool:
    if column.null_count == len(column):
        return True
    return is_string(column) and not pc.max(pc.binary_length(plain(column))).as_py()


def changed(cells: pa.Array, where: pa.Array, how: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """`how` is given only the chosen cells."""
    return pc.replace_with_mask(cells, where, how(cells.filter(where))) if where.true_count else cells


def matching(cells: pa.Array, pattern: str) -> Array:
    return as_mask(pc.match_substring_regex(cells, pattern))


def as_mask(truths: pa.Array) -> Array:
    return (truths.fill_null(False) if truths.null_count else truths).to_numpy(zero_copy_only=False)

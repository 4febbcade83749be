"""A column's cells in the one form that its view reads, whatever type they came in."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sweetbay.columns.documents import arrow_texts
from sweetbay.columns.encoding import MISSING, are_strings
from sweetbay.columns.sameness import WHOLE_WITH_ZEROS
from sweetbay.columns.strings import as_floats, as_strings, normalised, plain
from sweetbay.columns.tables import to_arrow
from sweetbay.compute.kernel import Array
from sweetbay.text.spans import Texts

HOURS_IN_A_WEEK = 7 * 24
_NUMBERS_FOR_A_CELL, _NUMBERS_SHOWN = 16, 3
_FEW_VALUES = 64  # Looking so many up costs less than finding those that are used.
_TICKS_IN_A_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}


class Coded(NamedTuple):
    """Cell i is `values[codes[i]]`, or missing. Two of the values may be equal."""

    values: Texts
    codes: Array


# `Texts` for text, `Coded` for categories, floats with NaN for numbers and for hours of the week, and a row of floats
# for each vector, all NaN for a missing one.
Cells = Any


def name_order(name: str) -> tuple[str, str]:
    """Columns are summed in this order, so that neither their order in a table nor their case changes a digit."""
    return name.casefold(), name


def texts(column: Any) -> Texts:
    if isinstance(column, list) and are_strings(column):
        return Texts.of(column)
    return arrow_texts(as_strings(column))


def categories(column: Any) -> Coded:
    """Case, Unicode form and surrounding space do not matter, and 4711.0 is 4711."""
    column = to_arrow(column)
    if not pa.types.is_dictionary(column.type):
        column = (as_strings(column) if pa.types.is_nested(column.type) else plain(column)).dictionary_encode()
    values = pc.utf8_lower(normalised(as_strings(column.dictionary)))
    if pc.match_substring(values, ".0").true_count:  # Compiling a pattern takes longer than scoring a row does.
        values = pc.replace_substring_regex(values, WHOLE_WITH_ZEROS, r"\1")
    codes = column.indices if column.type.index_type == pa.int32() else column.indices.cast(pa.int32())
    coded = Coded(arrow_texts(values), (codes.fill_null(MISSING) if codes.null_count else codes).to_numpy())
    if len(empty := (coded.values.offsets[1:] == coded.values.offsets[:-1]).nonzero()[0]):
        return coded._replace(codes=np.where(np.isin(coded.codes, empty), MISSING, coded.codes))
    return coded


def booleans(column: Any) -> Coded:
    """1 and 0 are true and false too."""
    coded = categories(column)
    return coded._replace(values=Texts.of([{"1": "true", "0": "false"}.get(v, v) for v in coded.values.tolist()]))


def numbers(column: Any) -> Array:
    """Of a converted column. Durations and times of day are in seconds, and infinity counts as missing."""
    if not (isinstance(column, np.ndarray) and column.dtype.kind in "fiub"):
        column = plain(column)
        if pa.types.is_duration(column.type) or pa.types.is_time(column.type):
            ticks = column.cast(pa.int32() if column.type.bit_width == 32 else pa.int64())
            return numbers(ticks) / _TICKS_IN_A_SECOND[column.type.unit]
        column = as_floats(column)
    values = np.ascontiguousarray(column, np.float64)
    return np.where(infinite, np.nan, values) if np.count_nonzero(infinite := np.isinf(values)) else values


def hours_of_the_week(column: Any) -> Array:
    """Of a converted column: on the local clock, from 0 for Monday's first hour."""
    column = plain(column)
    local = pc.local_timestamp(column) if getattr(column.type, "tz", None) else column
    seconds = numbers(local.cast(pa.timestamp("s"), safe=False).cast(pa.int64()))
    return (np.floor(seconds / 3600) + 3 * 24) % HOURS_IN_A_WEEK  # 1970 began on a Thursday.


def no_categories(rows: int) -> Coded:
    return Coded(Texts.of([]), np.full(rows, MISSING, np.int32))


def are_vectors(cells: Cells) -> bool:
    return isinstance(cells, np.ndarray) and cells.ndim == 2


def show_themselves(cells: Cells) -> bool:
    """Whether an explanation can word them from this form. It takes others as the user wrote them."""
    return isinstance(cells, Texts) or are_vectors(cells)


def shown(cells: Cells) -> list[str]:
    """Texts whole, and vectors by their first numbers."""
    if isinstance(cells, Texts):
        return cells.tolist()
    rest = ", ..." if cells.shape[1] > _NUMBERS_SHOWN else ""
    starts = (", ".join(f"{number:.3g}" for number in vector) for vector in cells[:, :_NUMBERS_SHOWN].tolist())
    return ["" if start.startswith("nan") else f"[{start}{rest}]" for start in starts]


def cost(cells: Cells) -> int:
    """For how many ordinary cells one of these counts, where their number is limited."""
    return -(-cells.shape[1] // _NUMBERS_FOR_A_CELL) if are_vectors(cells) else 1


def part(cells: Cells, rows: slice) -> Cells:
    if isinstance(cells, Coded):
        few_values = cells.values.size <= rows.stop - rows.start
        return cells._replace(codes=cells.codes[rows]) if few_values else take(cells, rows)
    return cells.part(rows) if isinstance(cells, Texts) else cells[rows]


def take(cells: Cells, rows: Any) -> Cells:
    """A copy that holds these rows and no more."""
    if isinstance(cells, Coded):
        used, codes = np.unique(np.append(cells.codes[rows], MISSING), return_inverse=True)
        return Coded(cells.values.take(used[1:]), (codes[:-1] - 1).astype(np.int32))
    return cells.take(rows) if isinstance(cells, Texts) else cells.take(rows, axis=0)


def pick(cells: Cells, rows: Array) -> Cells:
    """These rows. Unlike `take`, it may keep values that they do not use."""
    if isinstance(cells, Coded) and cells.values.size <= max(len(rows), _FEW_VALUES):
        return cells._replace(codes=cells.codes.take(rows))
    return take(cells, rows)


def blank(like: Cells, rows: int) -> Cells:
    """Missing cells of the same form."""
    if isinstance(like, Coded):
        return no_categories(rows)
    if isinstance(like, Texts):
        return Texts.of([""] * rows)
    return np.full((rows, *like.shape[1:]), np.nan if like.dtype.kind == "f" else 0, like.dtype)


def join(first: Cells, second: Cells) -> Cells:
    if isinstance(first, Coded):
        shifted = np.where(second.codes == MISSING, MISSING, second.codes + first.values.size)
        return Coded(first.values.followed_by(second.values), np.concatenate([first.codes, shifted]))
    return first.followed_by(second) if isinstance(first, Texts) else np.concatenate([first, second])

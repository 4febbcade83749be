"""Numbers as people write them."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sweetbay.columns import strings
from sweetbay.columns.documents import arrow_texts
from sweetbay.columns.readings import Readings, distinct
from sweetbay.columns.units import unit_name
from sweetbay.compute.kernel import Array

_COLUMNS_IN_A_GROUP, _MOST_ROWS_IN_A_GROUP = 64, 5000  # Longer columns gain nothing from it.
_PARTS = r"^(?P<before>[^\d.,]{0,8})(?P<digits>[.,]?\d(?:[\d.,'’ ]*[\d.,])?(?:[eE][-+]?\d+)?)(?P<after>\D{0,14})$"
# G is the mark between groups of digits, and D the decimal mark. In India, groups of two come before the last three.
_DIGITS = r"^(?:(?:\d+|[1-9]\d{0,2}(?:[ '’G]\d{3})+|[1-9]\d?(?:G\d\d)+G\d{3})(?:D\d*)?|D\d+)(?:[eE][-+]?\d+)?$"
_EITHER_MARK = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_INFINITY = r"^[-+]?(?i:inf|infinity)$"
_CURRENCY = r"[A-Z]{0,2}[$€£¥₹]|USD|EUR|GBP|CHF|JPY|INR|CAD|AUD"
_SIGN = r"[-+−–]|[CD]R\b|DB\b|[CD]r\b\.?|[HS]\b"  # Banks write credit or debit, or Haben or Soll.
_PLUS, _MINUS = ("", "+", "CR", "H"), ("-", "−", "–", "DR", "DB", "S", "()", "<>", "(-)")
_NO_CENTS = r"(\d[.,])[-–—]{1,2}(\D*)$"  # As in 12,- €.
# What may stand around the digits, for which 0 stands here. A long unit needs a space before it.
_AROUND = re.compile(
    rf"(?P<open>[(<])? ?(?P<sign1>{_SIGN})? ?(?P<currency>{_CURRENCY})? ?(?P<sign2>[-+−–(])? ?0"
    rf"(?P<sign3>[-+−–)])?(?P<unit> ?(?:[%$€£¥₹]|°[CF]?)| (?!{_SIGN})[^\W\d]{{1,8}}\.?|[km]?g|[mck]?m|m?[sl]|h|min)?"
    rf" ?(?P<sign4>{_SIGN})?(?P<close>[)>])?"
)


def read_numbers(cells: pa.Array) -> Readings:
    """Marks between thousands, a currency and a unit are dropped. (12), 12- and 12 DR are -12, and 15% is 0.15."""
    if bare := _read_bare(strings.empty_as_null(cells)):
        return bare
    written, rows = distinct(cells)
    tidy = strings.tidy(written)
    readings = _read_bare(tidy) or _read_any(pc.if_else(strings.matching(tidy, _INFINITY), None, tidy))
    return readings._replace(rows=rows, written=written)


def read_bare_columns(columns: Mapping[str, Any]) -> Iterator[tuple[list[str], Readings]]:
    """Groups of a wide table's string columns that hold bare numbers, each group read as one long column."""
    names = list(columns)
    if len(names) < _COLUMNS_IN_A_GROUP or not 0 < len(columns[names[0]]) <= _MOST_ROWS_IN_A_GROUP:
        return
    for start in range(0, len(names), _COLUMNS_IN_A_GROUP):
        group = names[start : start + _COLUMNS_IN_A_GROUP]
        if readings := _read_bare(strings.empty_as_null(pa.concat_arrays([columns[name] for name in group]))):
            yield group, readings


def _read_bare(cells: pa.Array) -> Readings | None:
    """If each cell is bare digits with at most one mark, the same for all."""
    numbers, mark = strings.cast(cells, pa.float64()), "."
    if numbers is None and not any("." in cell for cell in cells[:16].drop_null().to_pylist()):
        numbers, mark = strings.cast(pc.replace_substring(cells, ",", "."), pa.float64()), ","
    if numbers is None or pc.is_finite(numbers).false_count:
        return None
    data, offsets = arrow_texts(cells)
    if mark == "," and np.any(data[offsets[0] : offsets[-1]] == ord(".")):
        return None
    own = numbers.to_numpy(zero_copy_only=False)
    marks = np.count_nonzero(data[offsets[0] : offsets[-1]] == ord(mark))
    if not marks:
        return Readings(cells, own, own)
    other = np.full(len(own), np.nan)
    if marks < len(cells) - cells.null_count:
        other = np.where(strings.as_mask(pc.match_substring(cells, mark)), np.nan, own)
    three_after_mark = np.flatnonzero(data[np.maximum(offsets[1:] - 4, 0)] == ord(mark))
    if len(three_after_mark):
        either = three_after_mark[strings.matching(cells.take(three_after_mark), _EITHER_MARK)]
        other[either] = np.rint(own[either] * 1000)
    return Readings(cells, own, other) if mark == "." else Readings(cells, other, own)


def _read_any(cells: pa.Array) -> Readings:
    before, digits, after = pc.extract_regex(pc.replace_substring_regex(cells, _NO_CENTS, r"\100\2"), _PARTS).flatten()
    forms, form = distinct(pc.binary_join_element_wise(before, after, pa.scalar("0", before.type)))
    meanings = list(map(_meaning, forms.to_pylist()))
    divisors = np.array([divisor for divisor, _ in meanings])[form]
    units = np.array([unit for _, unit in meanings], str)[form]
    return Readings(cells, _values(digits, ".", ",") / divisors, _values(digits, ",", ".") / divisors, units=units)


def _values(digits: pa.Array, decimal: str, group: str) -> Array:
    fits = pc.match_substring_regex(digits, _DIGITS.replace("G", f"\\{group}").replace("D", f"\\{decimal}"))
    bare = pc.replace_substring_regex(pc.if_else(fits, digits, None), f"[ '’{group}]", "")
    return strings.as_floats(pc.replace_substring(bare, ",", "."))


def _meaning(around: str | None) -> tuple[float, str]:
    """What to divide the digits by, which is NaN if the cell is no number, and the unit."""
    if not (found := _AROUND.fullmatch(around or "")):
        return np.nan, ""
    marks = "".join(found[name] or "" for name in ("open", "sign1", "sign2", "sign3", "sign4", "close"))
    marks = marks.upper().removesuffix(".")
    if marks not in _PLUS + _MINUS or found["sign1"] in ("H", "S"):  # In front, those letters begin a code.
        return np.nan, ""
    sign = 1.0 if marks in _PLUS else -1.0
    unit = (found["unit"] or "").strip()
    if unit == "%":
        return 100 * sign, ""  # As a spreadsheet stores it.
    if found["currency"] and unit and not re.fullmatch(_CURRENCY, unit):
        return np.nan, ""  # As in $5 million.
    return sign, unit_name(found["currency"] or unit)

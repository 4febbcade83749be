"""Numbers and dates as people write them."""

import re
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sweetbay.compute.kernel import Array

NO_VALUE = r"^(?i:|na|n/a|nan|nat|null|none|unknown|missing|\?|-+|—|–|#[a-z/0_]+[!?]?)$"

_MOSTLY = 0.9
_DIGITS = r"(?:(?:\d+|[1-9]\d{0,2}(?:[ '’G]\d{3})+)(?:D\d*)?|D\d+)(?:[eE][-+]?\d+)?"
_CURRENCY = r"(?:[$€£¥₹] ?|(?:USD|EUR|GBP|CHF) )?"
_UNIT = r"(?: ?[%$€£¥₹°]| ?°[CF]| \pL{1,8}\.?|kg|g|mm|cm|km|m|ms|s|h|min|ml|l)?"
_NUMBERS = {
    mark: rf"^(?:\(?[-+−]?{_CURRENCY}[-−]?{digits}{_UNIT}\)?|[-+]?(?i:inf|infinity))$"
    for mark, group in [(".", ","), (",", ".")]
    for digits in [_DIGITS.replace("G", group).replace("D", re.escape(mark))]
}
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*"
_DATE = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?P<a>\d{{4}}|\d\d?|{_MONTH})(?:st|nd|rd|th)?(?P<mark>[-/年]|\.? ?)"
    rf"(?P<b>\d\d?|{_MONTH})(?:st|nd|rd|th)?(?:[-/.月]|[.,]? )(?P<c>\d{{4}}|\d\d?)日?"
    r"(?:(?:t|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?:[-+]\d\d:?(?:\d\d)?)?)?$"
)


class Reading(NamedTuple):
    """Cells read in one convention. `values` means nothing where a cell does not fit."""

    fits: Array
    values: Array


def tidy(cells: pa.Array) -> pa.Array:
    """Trimmed, with plain digits and spaces, and null for anything that means "no value"."""
    if not pc.all(pc.string_is_ascii(cells)).as_py():
        cells = pc.utf8_normalize(cells, "NFKC")
    cells = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.match_substring_regex(cells, NO_VALUE), None, cells)


def cast(cells: pa.Array, to: pa.DataType) -> pa.Array | None:
    """The cells, if Arrow itself can read them all. That is many times faster than a pattern."""
    try:
        cells[:16].cast(to)  # Failing is slow, so fail early.
        return cells.cast(to)
    except pa.ArrowInvalid:
        return None


def matching(cells: pa.Array, pattern: str) -> Array:
    if r"\pL" in pattern and pc.all(pc.string_is_ascii(cells)).as_py():  # That class takes a millisecond to compile.
        pattern = pattern.replace(r"\pL", "[A-Za-z]")
    return pc.match_substring_regex(cells, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def as_numbers(cells: pa.Array, decimal: str) -> Reading:
    """Thousands marks, a currency and a unit are dropped, and (12) is -12."""
    bare = cast(pc.replace_substring(cells, decimal, "."), pa.float64())
    has_groups = decimal == "," and pc.any(pc.match_substring(cells, ".")).as_py()
    if bare is not None and not has_groups and pc.all(pc.is_finite(bare)).as_py():
        return Reading(bare.is_valid().to_numpy(zero_copy_only=False), bare.to_numpy(zero_copy_only=False))
    fits = matching(cells, _NUMBERS[decimal])
    finite = fits & matching(cells, r"\d")
    digits = pc.if_else(finite, pc.extract_regex(cells, r"(?P<d>[.,]?\d[\d.,'’ ]*(?:[eE][-+]?\d+)?)").field(0), None)
    digits = pc.replace_substring_regex(digits, "[ '’,]" if decimal == "." else "[ '’.]|\\.$", "")
    values = pc.replace_substring(digits, ",", ".").cast(pa.float64()).to_numpy(zero_copy_only=False)
    values = np.where(matching(cells, "%"), values / 100, values)  # As a spreadsheet stores it.
    return Reading(fits, np.where(matching(cells, r"^(?:\(|[^\d]*[-−])"), -values, values))


def units(cells: pa.Array) -> list[str]:
    """The distinct units and currencies of cells that are numbers."""
    cells = cells.filter(matching(cells, r"[^\d.,]"))
    found = pc.replace_substring_regex(cells, r"[eE][-+]?\d+|[-+−()\d.,'’ ]|(?i:inf(inity)?)", "")
    return sorted(set(pc.unique(found).to_pylist()) - {None, ""})


def as_iso_dates(cells: pa.Array) -> Reading | None:
    """Seconds since 1970, if every cell is written as ISO 8601 without a time zone."""
    if (iso := cast(cells, pa.timestamp("us"))) is None:
        return None
    seconds = iso.cast(pa.int64()).fill_null(0).to_numpy() // 1_000_000
    return Reading(iso.is_valid().to_numpy(zero_copy_only=False), seconds.astype(np.float64))


def as_dates(cells: pa.Array, day_first: bool) -> Reading:
    """Seconds since 1970 on the local clock. `day_first` settles 01/02/2024; other spellings settle themselves."""
    if iso := as_iso_dates(cells):
        return iso
    parts = pc.extract_regex(pc.utf8_lower(cells), _DATE)
    text: dict[str, Any] = {field.name: column for field, column in zip(parts.type, parts.flatten(), strict=True)}
    a, b, c, hour, minute, second = (_whole_numbers(text[name]) for name in ("a", "b", "c", "hour", "minute", "second"))
    year_first, (a_named, b_named) = matching(text["a"], r"\d{4}"), (matching(text[name], "[a-z]") for name in "ab")
    day_leads = ~a_named & (b_named | matching(text["mark"], r"\.") | day_first)
    year = np.where(year_first, a, np.where(c >= 100, c, c + np.where(c < 69, 2000, 1900)))
    month, day = np.where(year_first | day_leads, b, a), np.where(year_first, c, np.where(day_leads, a, b))
    hour = np.where(matching(text["half"], "m"), hour % 12 + 12 * matching(text["half"], "p"), hour)
    first, following = (
        (12 * (year - 1970) + month - 1 + n).astype("M8[M]").astype("M8[D]").astype(np.int64) for n in (0, 1)
    )
    fits = matching(text["a"], ".") & (a_named | b_named | matching(text["mark"], r"\S")) & (hour < 24) & (minute < 60)
    # 24-01-31 may begin with its year, and 1.2.10 is a version.
    fits &= ~matching(cells, r"^(\d\d?-\d\d?-|\d\.\d\d?\.|\d\d\.\d\.)\d\d?(\D|$)")
    fits &= (month >= 1) & (month <= 12) & (day >= 1) & (first + day <= following)
    return Reading(fits, (((first + day - 1) * 24 + hour) * 60 + minute) * 60.0 + second)


def has_codes(cells: pa.Array) -> bool:
    """Leading zeros and very long numbers make a code."""
    trimmed = pc.ascii_trim_whitespace(cells)
    digits = trimmed.filter(pc.ascii_is_decimal(trimmed))
    length = pc.binary_length(digits).to_numpy()
    return bool(np.any((length > 15) | ((length > 1) & pc.starts_with(digits, "0").to_numpy(zero_copy_only=False))))


def are_mostly_numbers(cells: pa.Array) -> bool:
    """If so, the other cells are mistakes. `cells` are tidy and present."""
    if not _have_digits(cells):
        return False
    distinct = pc.unique(cells)
    fits = matching(distinct, "|".join(_NUMBERS.values()))
    return bool(fits.mean() >= _MOSTLY) and len(units(distinct.filter(fits))) <= 1


def are_mostly_dates(cells: pa.Array) -> bool:
    if not _have_digits(cells) or not matching(pc.utf8_lower(cells[:100]), _DATE).any():
        return False
    return bool(np.logical_or(*(as_dates(pc.unique(cells), order).fits for order in (True, False))).mean() >= _MOSTLY)


def _have_digits(cells: pa.Array) -> bool:
    return len(cells) > 0 and bool(matching(cells, r"\d").mean() >= _MOSTLY)


def _whole_numbers(cells: pa.Array) -> Array:
    encoded = cells.fill_null("").dictionary_encode()
    values = [int(v) if v.isdigit() else _MONTHS.index(v[:3]) + 1 if v else 0 for v in encoded.dictionary.to_pylist()]
    return np.array(values, np.int64)[encoded.indices.to_numpy()]

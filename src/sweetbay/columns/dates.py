"""Dates as people write them. A date is its seconds since 1970 on its own clock, whatever its time zone."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sweetbay.columns import strings
from sweetbay.columns.readings import Readings, distinct
from sweetbay.columns.strings import matching
from sweetbay.compute.kernel import Array

_SERIAL_DAYS = 20_000, 80_000  # 1954 to 2119, as spreadsheets count days.
_SERIAL_1970 = 25_569
_LEAST_SECONDS, _LEAST_MILLISECONDS = 1e8, 1e11

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
# Z, CET, GMT+5:30, +0530, Europe/Berlin, or several of them, perhaps with a long name in brackets.
_ZONE = (
    r" ?(?:[a-z]{1,5}|[a-z]+/[a-z_/]+|[a-z ]+ time)? ?(?:[-+]\d\d?(?::?\d\d)?)?(?: [a-z]{3,5})?(?: ?[(\[][^)\]]*[)\]])?"
)
_YEAR_LAST = rf"^{_WEEKDAY}({_MONTH}) +(\d\d?) (\d\d:\d\d:\d\d){_ZONE} (\d{{4}})$"  # As `date` prints it.
_DATE = (
    rf"^{_WEEKDAY}(?P<a>\d{{4}}|\d\d?|{_MONTH})(?:st|nd|rd|th)?(?P<mark>[-/年]|\.? ?)"
    rf"(?P<b>\d\d?|{_MONTH})(?:st|nd|rd|th)?(?:[-/.月]|[.,]? )(?P<c>\d{{4}}|\d\d?)[日.]?"
    r"(?:(?:t|,? +(?:at )?)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?"
    rf" ?(?P<half>[ap]\.?m\b\.?)?{_ZONE})?$"
)
_ANY_DATE = f"{_DATE}|{_YEAR_LAST}"


def read_dates(cells: pa.Array) -> Readings:
    """Only a date such as 01/02/2024 has two readings. A number is read as `from_numbers` does."""
    filled = strings.empty_as_null(cells)
    if (iso := strings.cast(filled, pa.timestamp("us"))) is not None:
        seconds = np.floor(iso.cast(pa.int64()).to_numpy(zero_copy_only=False) / 1e6)
        return Readings(filled, seconds, seconds)
    written, rows = distinct(cells)
    tidy = strings.tidy(written)
    day_first, month_first = _read_parts(pc.replace_substring_regex(pc.utf8_lower(tidy), _YEAR_LAST, r"\1 \2 \4 \3"))
    if (is_number := matching(tidy, r"^\d{5,13}([.,]\d+)?$")).any():
        numbers = pc.replace_substring(tidy.filter(is_number), ",", ".").cast(pa.float64()).to_numpy()
        day_first[is_number] = month_first[is_number] = from_numbers(numbers)
    return Readings(tidy, day_first, month_first, rows, written)


def looks_like_a_date(cell: str) -> bool:
    """Whether a tidy cell has the form of a date. It may still name a day that there is not."""
    return bool(re.match(_ANY_DATE, cell.lower(), re.ASCII))


def is_serial_day(numbers: Array) -> Array:
    return (numbers > _SERIAL_DAYS[0]) & (numbers < _SERIAL_DAYS[1])


def from_numbers(numbers: Array) -> Array:
    """A spreadsheet's days, or seconds or milliseconds since 1970. Any other number gives NaN."""
    return np.select(
        [is_serial_day(numbers), numbers > _LEAST_MILLISECONDS, numbers >= _LEAST_SECONDS],
        [np.round((numbers - _SERIAL_1970) * 86_400), np.floor(numbers / 1000), np.floor(numbers)],
        np.nan,
    )


def _read_parts(cells: pa.Array) -> tuple[Array, Array]:
    """With the day first, and with the month first, where the spelling leaves that open."""
    found = pc.extract_regex(cells, _DATE)
    text = {field.name: column for field, column in zip(found.type, found.flatten(), strict=True)}
    a, b, c, hour, minute, second = (_whole_numbers(text[name]) for name in ("a", "b", "c", "hour", "minute", "second"))
    year_first, a_named, b_named = matching(text["a"], r"\d{4}"), *(matching(text[name], "[a-z]") for name in "ab")
    year = np.where(year_first, a, np.where(c >= 100, c, c + np.where(c < 69, 2000, 1900)))
    hour = np.where(matching(text["half"], "m"), hour % 12 + 12 * matching(text["half"], "p"), hour)
    fits = (a_named | b_named | matching(text["mark"], r"\S")) & (hour < 24) & (minute < 60)
    # 24-01-31 may begin with its year, and 1.2.10 is a version.
    fits &= ~matching(cells, r"^(\d\d?-\d\d?-|\d\.\d\d?\.|\d\d\.\d\.)\d\d?(\D|$)")
    day_must_lead = ~a_named & (b_named | matching(text["mark"], r"\."))

    def seconds(day_leads: Array) -> Array:
        month, day = np.where(year_first | day_leads, b, a), np.where(year_first, c, np.where(day_leads, a, b))
        months = (12 * (year - 1970) + month - 1).astype("M8[M]")
        first, following = (start.astype("M8[D]").astype(np.int64) for start in (months, months + 1))
        exists = fits & (month >= 1) & (month <= 12) & (day >= 1) & (first + day <= following)
        return np.where(exists, (((first + day - 1) * 24 + hour) * 60 + minute) * 60.0 + second, np.nan)

    return seconds(~a_named), seconds(day_must_lead)


def _whole_numbers(cells: pa.Array) -> Array:
    values, rows = distinct(cells)
    numbers = [0 if not v else int(v) if v.isdigit() else _MONTHS.index(v[:3]) + 1 for v in values.to_pylist()]
    return np.array(numbers, np.int64)[rows]

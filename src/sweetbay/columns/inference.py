"""What kind of thing a column holds, judged by its name and some of its cells. Their order does not matter."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sweetbay.columns import dates, ids, strings, vectors
from sweetbay.columns.clues import Clues
from sweetbay.columns.conventions import with_shown
from sweetbay.columns.documents import arrow_texts
from sweetbay.columns.numbers import read_numbers
from sweetbay.columns.readings import Readings
from sweetbay.columns.sameness import is_no_value
from sweetbay.columns.spec import (
    BOOLEAN,
    CATEGORY,
    DATE,
    EMPTY,
    IGNORE,
    LONG_TEXT,
    NUMBER,
    PHRASES,
    SHORT_TEXT,
    TEXT,
    VECTOR,
    Spec,
)
from sweetbay.columns.tables import is_numeric_array
from sweetbay.columns.units import factor
from sweetbay.compute.kernel import Array
from sweetbay.text import tokens
from sweetbay.text.digests import text_digests
from sweetbay.text.spans import Texts

_LONGEST_FIGURE = 70  # Bytes. A column whose cells are longer on average holds none.
_CELLS_AT_A_GLANCE = 200
_TOKENS_OF_SHORT_TEXT = 64  # The mean number of tokens up to which a text also has a view of character pieces.
_ROWS_FOR_PHRASES, _REPEATS_OF_PHRASES = 100, 5  # Short texts that repeat so often are also counted whole.
_ROWS_TO_TELL_IDS = 10  # Fewer values may all differ by chance.
_BYTES_TO_MEASURE = 1 << 20
_DIGIT = re.compile(r"\d")
_LIKE_A_NUMBER = re.compile(r"[^a-z\d]{0,8}\d[\d.,'’ ]*([eE][-+]?\d+)?\D{0,14}$", re.ASCII)
_INDEX_NAME = re.compile(r"__index_level_\d+__")  # What pandas calls an index that has no name.
_LIKE_AN_ID = re.compile(r"(?i)[a-z#]{0,12}[-_/ ]?\d[\d-]*|(?=.*\d)[0-9a-f-]{8,}")
_CODE_NAME = re.compile(r"(?i)(^|[\W_])(zip|zipcode|postcode|plz|(?<!of.)code)$")
_INTERVAL = re.compile(r"[(\[][-+\w.]+, [-+\w.]+[)\]]")  # As pandas writes the bins of `cut`.
_TEXT_NAME = re.compile(r"(?i)(^|[\W_])(text|notes?|body|message|description|review|comments?|subject|title)$")
# A name says "date" by its last word, or by its first: `date of birth`, but not `sales to date` or `closed amount`.
_DAY_NAME = re.compile(
    r"(?i)^(date|datum)[\W_]|(^|[\W_])(?<!to[\W_])(date|datum|datetime|timestamp)$|^(opened|closed|created|updated)$"
    r"|[\W_]at$|ed[\W_]on$"
)
_MOMENT_NAME = re.compile(r"(?i)(^|[\W_])(time|timestamp|opened|closed|created|updated)([\W_](utc|ms|s|unix|epoch))?$")


def infer(name: str, cells: Any, has_codes: bool) -> str:
    """`has_codes` says whether the whole column has any digits such as 007, which are no number."""
    if _INDEX_NAME.fullmatch(name):
        return IGNORE
    if is_numeric_array(cells):
        return _of_numbers(name, np.asarray(cells, np.float64))
    is_declared, cells = pa.types.is_dictionary(cells.type), strings.plain(cells).drop_null()
    if not len(cells):
        return EMPTY
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        return DATE
    if vectors.look_like_vectors(cells):
        return VECTOR
    if vectors.are_float_lists(cells):
        return IGNORE  # Lists of floats would be nonsense as text.
    if strings.is_written(cells):
        cells = strings.as_strings(cells)
        kind, values = (None, None) if is_declared else figures_in(cells)
        if values is not None and kind == NUMBER and not has_codes:
            return _of_numbers(name, values)
        return DATE if kind == DATE else _of_strings(name, cells, is_declared)
    if pa.types.is_boolean(cells.type):
        return BOOLEAN
    if is_declared:
        return CATEGORY
    if pa.types.is_temporal(cells.type):
        return NUMBER
    return _of_numbers(name, strings.as_floats(cells))


def figures_in(cells: pa.Array) -> tuple[str | None, Array | None]:
    """Whether strings are mostly numbers or mostly dates. Of numbers, also their values."""
    likely = likely_figures(cells, 0.5)
    if DATE in likely and _are_mostly_figures(DATE, dates.read_dates(cells)):
        return DATE, None
    if NUMBER in likely and _are_mostly_figures(NUMBER, readings := read_numbers(cells)):
        values = readings.values()
        return NUMBER, values if readings.rows is None else values[readings.rows]
    return None, None


def likely_figures(cells: pa.Array, share: float) -> list[str]:
    """The kinds of figure that at least this share of the strings look like, at a glance."""
    if cells.null_count == len(cells):
        return []
    if cells.null_count or not cells[0].as_py():
        cells = strings.empty_as_null(cells).drop_null()
    step = (len(cells) // _CELLS_AT_A_GLANCE + 1) | 1  # It is odd, so that cells which alternate are both seen.
    glance = cells.take(np.arange(0, len(cells), step)) if step > 1 else cells
    if not len(glance) or pc.mean(pc.binary_length(glance)).as_py() > _LONGEST_FIGURE:
        return []
    if _are_plain_words(glance):
        return []
    if strings.cast(glance, pa.float64()) is not None:
        return [NUMBER]
    # Python matches so few cells before Arrow has compiled one pattern, which it does anew at each call.
    repeats = Counter(strings.normalised(glance).to_pylist())
    values = {cell: count for cell, count in repeats.items() if not is_no_value(cell)}
    if not values:  # Perhaps a few figures stand among many cells that say "no value".
        filled = strings.tidy(pc.unique(cells)).drop_null()
        return likely_figures(filled, share) if len(filled) else []
    total = sum(values.values())
    alike = {DATE: filter(dates.looks_like_a_date, values), NUMBER: filter(_LIKE_A_NUMBER.match, values)}
    return [kind for kind, found in alike.items() if sum(values[cell] for cell in found) / total >= share]


def has_values(cells: pa.Array) -> bool:
    return any(map(_has_value, cells[:16].to_pylist())) or strings.tidy(cells).null_count < len(cells)


def are_serial_days(cells: Any) -> bool:
    """Whether cells are a spreadsheet's days."""
    cells = strings.plain(cells)
    if strings.is_number(cells):
        values = strings.as_floats(cells)
    elif strings.is_string(cells) and (parsed := figures_in(cells)[1]) is not None:
        values = parsed
    else:
        return False
    values = values[np.isfinite(values)]
    return len(values) > 0 and bool(dates.is_serial_day(values).all())


def is_named_like_days(name: str) -> bool:
    return bool(_DAY_NAME.search(name))


def kind_of_text(cells: Any) -> str:
    texts = arrow_texts(strings.as_strings(cells))
    step = int(texts.offsets[-1] - texts.offsets[0]) // _BYTES_TO_MEASURE + 1
    lengths = np.diff(tokens.scan(texts.take(np.arange(0, texts.size, step)) if step > 1 else texts).indptr)
    if lengths.sum() > _TOKENS_OF_SHORT_TEXT * np.count_nonzero(lengths):
        return LONG_TEXT
    digests = text_digests(texts)
    filled = digests[digests != 0]
    is_stock = len(filled) >= _ROWS_FOR_PHRASES and len(filled) >= _REPEATS_OF_PHRASES * len(np.unique(filled))
    return PHRASES if is_stock else SHORT_TEXT


def _has_value(cell: str | None) -> bool:
    return cell is not None and not is_no_value(cell.strip())


def _are_plain_words(cells: pa.Array) -> bool:
    values = cells.unique().to_pylist()
    return not _DIGIT.search("".join(values)) and any(map(_has_value, values))


def _are_mostly_figures(kind: str, readings: Readings) -> bool:
    """Most cells and most distinct values are figures; or nearly all cells are, and more values than are words."""
    clues = Clues.of(readings)
    if not clues.words and len(clues.units) < 2:
        return clues.figures > 0
    is_word, has_value = readings.is_word(), strings.as_mask(readings.cells.is_valid())
    if len(readings.units):
        unit = with_shown(Spec(kind), clues).unit
        is_word |= np.isin(readings.units, [other for other in clues.units if np.isnan(factor(other, unit))])
    repeats = readings.repeats()
    of_cells, of_values = 1 - repeats[is_word].sum() / repeats[has_value].sum(), 1 - is_word.sum() / has_value.sum()
    return bool((of_cells >= 0.6 and of_values >= 0.8) or (of_cells >= 0.9 and of_values > 0.5))


def _of_numbers(name: str, values: Array) -> str:
    if not (is_finite := np.isfinite(values)).all():
        values = values[is_finite]
    if not len(values):
        return EMPTY
    if is_named_like_days(name) or _MOMENT_NAME.search(name):
        since_1970 = any(5e8 * unit < values.min() <= values.max() < 4e9 * unit for unit in (1, 1000))
        if since_1970 or (is_named_like_days(name) and are_serial_days(values)):
            return DATE
    if values[0] % 1 or np.any(values != np.round(values)):
        return NUMBER
    rows, distinct = len(values), np.unique(values)
    if ids.is_id_name(name):
        return IGNORE if len(distinct) > rows / 3 else CATEGORY
    # Measurements drawn from so narrow a range would have repeated by now (the birthday problem).
    is_narrow = np.ptp(values) < max(rows, rows**2 / 20)
    if len(distinct) == rows >= _ROWS_TO_TELL_IDS and (is_narrow or _are_evenly_spaced(distinct)):
        return IGNORE
    return CATEGORY if _CODE_NAME.search(name) else NUMBER


def _are_evenly_spaced(ordered: Array) -> bool:
    """As row numbers are, if only every n-th row of a long table was kept."""
    return len(ordered) > 1000 and bool(np.mean(np.diff(ordered, 2) == 0) > 0.9)


def _of_strings(name: str, cells: pa.Array, is_declared: bool) -> str:
    """`is_declared` says that the column's own type calls them categories."""
    if pc.mean(pc.binary_length(cells)).as_py() > 200:
        return TEXT
    counted = pc.value_counts(cells)
    repeats: dict[str, int] = {}
    for text, count in zip(arrow_texts(counted.field(0)).tolist(), counted.field(1).to_pylist(), strict=True):
        repeats[text.strip()] = repeats.get(text.strip(), 0) + count
    repeats.pop("", None)
    rows, distinct = sum(repeats.values()), len(repeats)
    if not distinct:
        return EMPTY
    some = sorted(repeats)[:: distinct // 500 + 1]
    if set(map(str.lower, some)) <= {"true", "false"}:
        return BOOLEAN
    if all(map(_INTERVAL.fullmatch, some)):
        return CATEGORY
    one_word, like_ids = all(len(text.split()) == 1 for text in some), all(map(_LIKE_AN_ID.fullmatch, some))
    if ids.is_id_name(name) and one_word:
        return IGNORE if distinct > rows * (0.9 if is_declared else 1 / 3) and rows >= _ROWS_TO_TELL_IDS else CATEGORY
    if distinct > 0.9 * rows and rows >= _ROWS_TO_TELL_IDS and like_ids:
        return IGNORE
    if one_word and (like_ids or _CODE_NAME.search(name)):
        return CATEGORY
    length = np.diff(tokens.scan(Texts.of(some)).indptr).mean()
    is_varied = distinct > rows / 2 or distinct > (200 if length < 3.5 else 20)
    is_prose = (length >= 6 and distinct > 1) or (rows < 30 and _TEXT_NAME.search(name))
    return TEXT if is_prose or (is_varied and length > 1.2) or distinct > max(0.9 * rows, 27) else CATEGORY

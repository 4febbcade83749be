"""What kind of thing each column holds."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from sweetbay.columns.documents import arrow_texts
from sweetbay.columns.tables import ONE_TEXT, Table, from_texts, to_arrow
from sweetbay.model import cells
from sweetbay.text import tokens
from sweetbay.text.spans import Texts

TEXT, NUMBER, CATEGORY, DATE, IGNORE, EMPTY = "text", "number", "category", "date", "ignore", "empty"
SHORT_TEXT, LONG_TEXT = "short text", "long text"
KINDS = TEXT, SHORT_TEXT, LONG_TEXT, NUMBER, CATEGORY, DATE, IGNORE, EMPTY
ROWS_TO_SETTLE = 10_000

_SHORT = 64  # The mean number of tokens up to which a text also has a view of character pieces.
_BYTES_TO_MEASURE = 1 << 20
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^(index|idx|row|nr|no|#|unnamed: \d+)\.?$)|[a-z]I[Dd]$|编号|序号")
_CODE_NAME = re.compile(r"(?i)(^|[\W_])(zip|zipcode|postcode|plz|code)$")
_READERS: dict[str, Callable[[Any], cells.Cells]] = {
    SHORT_TEXT: cells.texts,
    LONG_TEXT: cells.texts,
    NUMBER: cells.numbers,
    CATEGORY: cells.categories,
    DATE: cells.hours_of_the_week,
}


class TextKind(str):
    """Equals "text", and remembers whether it was short or long, so that `columns_` reproduces the views."""

    exact: str

    @classmethod
    def shown(cls, kind: str) -> str:
        if kind not in (SHORT_TEXT, LONG_TEXT):
            return kind
        shown = cls(TEXT)
        shown.exact = kind
        return shown


def check_kinds(kinds: Mapping[Any, str]) -> dict[str, str]:
    """The `columns` parameter, with a position standing for an unnamed column."""
    for name, kind in kinds.items():
        if kind not in KINDS:
            raise ValueError(f"Column {name!r} cannot be of kind {kind!r}. The kinds: {', '.join(KINDS[:-1])}.")
    return {f"x{name}" if isinstance(name, int) else name: getattr(kind, "exact", kind) for name, kind in kinds.items()}


def check_names(given: Mapping[str, str], table: Table) -> Mapping[str, str]:
    """The kinds that were given for the first table. A list of strings is text, whatever it looks like."""
    if unknown := [name for name in given if name not in table.columns]:
        raise ValueError(f"There is no column {unknown[0]!r} to give a kind to. The columns: {_listed(table.columns)}.")
    return {ONE_TEXT: TEXT, **given} if list(table.columns) == [ONE_TEXT] and not table.named else given


def check_agreement(kinds: Mapping[str, str], other: Mapping[str, str]) -> None:
    for name in {**kinds, **other}:
        both = kinds.get(name, "absent"), other.get(name, "absent")
        if both[0] != both[1] and (EMPTY not in both or "absent" in both) and set(both) != {"absent", IGNORE}:
            raise ValueError(
                f"The models disagree on column {name!r}: it is {both[0]} in one and {both[1]} in the other. "
                "Train the second with the first one's columns."
            )


def match(table: Table, kinds: Mapping[str, str], named: bool) -> dict[str, Any]:
    """The table's columns under the schema's names: by name, or by position where one side has no names."""
    if table.columns.keys() == kinds.keys():
        return table.columns
    needed = [name for name, kind in kinds.items() if kind not in (IGNORE, EMPTY)]
    if not (table.named and (named or table.columns.keys() >= set(needed))):
        if len(table.columns) == len(kinds):
            return dict(zip(kinds, table.columns.values(), strict=True))
        if list(table.columns) == [ONE_TEXT] and len(needed) == 1:
            return {needed[0]: table.columns[ONE_TEXT]}
        raise ValueError(
            f"X has {len(table.columns)} features, but Classifier is expecting {len(kinds)} features as input: "
            f"{_listed(kinds)}."
        )
    if missing := [name for name in needed if name not in table.columns]:
        raise ValueError(f"The model needs the column {missing[0]!r}. The table has {_listed(table.columns)}.")
    return {name: table.columns[name] for name in kinds if name in table.columns}


def settle(table: Table, given: Mapping[str, str]) -> dict[str, str]:
    """Each column's kind: as given, or as its first rows suggest. A column with no value in them stays `EMPTY`."""
    if all(given.get(name, EMPTY) not in (TEXT, EMPTY) for name in table.columns):
        return {name: given[name] for name in table.columns}
    kinds = {}
    for name, column in table.head(ROWS_TO_SETTLE).items():
        kind = given.get(name, EMPTY)
        if kind == EMPTY:
            kind = _naming(name, "", _infer, name, column)
        if kind == EMPTY and table.rows > ROWS_TO_SETTLE:
            kind = _naming(name, "", _infer, name, to_arrow(table.columns[name]).drop_null()[:ROWS_TO_SETTLE])
        kinds[name] = _length_of(read(name, LONG_TEXT, column)) if kind == TEXT else kind
    if set(kinds.values()) <= {IGNORE, EMPTY}:  # What looks like an id is better than nothing.
        for name in [name for name, kind in kinds.items() if kind == IGNORE and name not in given]:
            kinds[name] = SHORT_TEXT if cells.is_string(cells.plain(to_arrow(table.columns[name]))) else NUMBER
    return kinds


def check_useful(kinds: Mapping[str, str]) -> None:
    if set(kinds.values()) == {IGNORE}:
        raise ValueError("No column is left to learn from: all are ignored.")


def read(name: str, kind: str, column: Any) -> cells.Cells:
    return _naming(name, f" as {TextKind.shown(kind)}", _READERS[kind], column)


def _listed(names: Mapping[str, Any]) -> str:
    return ", ".join(map(repr, list(names)[:20])) + ", ..." * (len(names) > 20)


def _naming(name: str, manner: str, function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except (ValueError, pa.ArrowException) as error:
        raise ValueError(f"Column {name!r} cannot be read{manner}: {error}. Fix it, or give it another kind.") from None


def _length_of(texts: Texts) -> str:
    step = int(texts.offsets[-1] - texts.offsets[0]) // _BYTES_TO_MEASURE + 1
    lengths = np.diff(tokens.scan(texts.take(np.arange(0, texts.size, step)) if step > 1 else texts).indptr)
    return SHORT_TEXT if lengths.sum() <= _SHORT * np.count_nonzero(lengths) else LONG_TEXT


def _infer(name: str, column: Any) -> str:
    column = to_arrow(column)
    declared, column = pa.types.is_dictionary(column.type), cells.plain(column).drop_null()
    if not len(column):
        return EMPTY
    if pa.types.is_nested(column.type):
        raise ValueError("it holds lists or records")
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return DATE
    if cells.is_string(column) or pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type):
        return _infer_strings(name, column.cast(pa.large_string()), declared)
    if declared or pa.types.is_boolean(column.type):
        return CATEGORY
    return _infer_numbers(name, cells.numbers(column))


def _infer_numbers(name: str, values: np.ndarray) -> str:
    values = values[~np.isnan(values)]
    if not len(values):
        return EMPTY
    if np.any(values != np.round(values)):
        return NUMBER
    rows, distinct = len(values), len(np.unique(values))
    if _ID_NAME.search(name):
        return IGNORE if distinct > rows / 3 else CATEGORY
    # Measurements drawn from so narrow a range would have repeated by now (the birthday problem).
    if distinct == rows >= 10 and np.ptp(values) < max(rows, rows**2 / 20):
        return IGNORE
    return CATEGORY if _CODE_NAME.search(name) else NUMBER


def _infer_strings(name: str, column: pa.Array, declared: bool) -> str:
    texts = arrow_texts(column)
    lengths = np.diff(texts.offsets)
    if lengths.mean() > 200:
        return TEXT
    strings = [text.strip() for text in texts.take(np.flatnonzero(lengths)).tolist()]
    rows, distinct = len(strings), [text for text in dict.fromkeys(strings) if text]
    if not distinct:
        return EMPTY
    if (
        not declared
        and any(re.match(r"[-+.]?\d", text) for text in distinct[:50])
        and not any(re.match(r"0\d+$", text) for text in distinct)
    ):
        column = from_texts(Texts.of(strings))
        with suppress(ValueError, pa.ArrowException):
            if (kind := _infer_numbers(name, cells.numbers(column))) != EMPTY:
                return kind
        with suppress(ValueError, pa.ArrowException):
            if cells.moments(column).null_count < rows:
                return DATE
    some = sorted(distinct)[:: len(distinct) // 500 + 1]
    words = np.mean([len(text.split()) for text in some])
    if len(distinct) > 0.9 * rows and rows >= 10 and words == 1:
        coded = np.mean([text.isascii() and any(map(str.isdigit, text)) for text in some])
        if _ID_NAME.search(name) or coded > 0.9:
            return IGNORE
    length = np.diff(tokens.scan(Texts.of(some)).indptr).mean()
    varied = len(distinct) > rows / 2 or len(distinct) > 200
    prose = length >= 6 and len(distinct) > 1
    return TEXT if prose or (varied and length > 1.2) or (len(distinct) > 0.9 * rows and rows >= 30) else CATEGORY

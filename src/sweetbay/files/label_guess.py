"""Which column is the label, when the user does not say."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import chain

import pyarrow as pa

from sweetbay.columns.sameness import NO_LABEL, folded
from sweetbay.columns.strings import as_strings, is_string, plain
from sweetbay.files.label_lists import is_list
from sweetbay.files.labels import class_key
from sweetbay.files.source import Source
from sweetbay.terminal import listed

_LABEL_NAMES = [
    {"label", "labels"},
    {"class", "target", "y"},
    {"category", "sentiment", "intent", "topic", "outcome", "spam"},
]
_MOST_VALUES = 1000


def obvious_label(source: Source, tables: Iterable[pa.Table]) -> str:
    """The one column named like a label, or else the only one with few values in all the tables."""
    tables = iter(tables)
    if (first := next(tables, None)) is None:
        raise source.error(" has no rows.")
    if named := named_like_a_label(first.column_names):
        return named
    values: dict[str, Counter[str] | None] = {}  # None for a column that has too many.
    rows = 0
    for table in chain([first], tables):
        rows += len(table)
        for name, column in zip(table.column_names, table.columns, strict=True):
            if (earlier := values.get(name, Counter())) is not None:
                values[name] = _with_values(earlier, plain(column))
    candidates = [name for name, counts in values.items() if counts and _could_be_label(counts, rows)]
    if len(candidates) != 1:
        choice = f"It may be {listed(candidates)}" if candidates else f"Its columns: {listed(values)}"
        raise source.error(f" has no obvious label column. {choice}. Pass --label with a name or a position.")
    return candidates[0]


def named_like_a_label(names: list[str]) -> str | None:
    for usual in _LABEL_NAMES:
        if len(named := [name for name in names if folded(name) in usual]) == 1:
            return named[0]
    return None


def _with_values(counts: Counter[str], column: pa.Array) -> Counter[str] | None:
    if is_list(column.type) and is_string(items := column.flatten()):
        column = plain(items)
    if pa.types.is_nested(column.type) or pa.types.is_temporal(column.type):
        return None
    if column.null_count == len(column):
        return counts
    if len(column[: 2 * _MOST_VALUES].unique()) > _MOST_VALUES:
        return None
    values, repeats = column.drop_null().value_counts().flatten()
    if len(values) > _MOST_VALUES:
        return None
    for value, count in zip(as_strings(values).to_pylist(), repeats.to_pylist(), strict=True):
        if value is not None and value.strip() not in NO_LABEL:
            counts[class_key(value)] += count
    return counts if len(counts) <= _MOST_VALUES else None


def _could_be_label(counts: Counter[str], rows: int) -> bool:
    is_measured = sum(map(str.isdecimal, counts)) > 30 or any(re.fullmatch(r"-?\d+[.,]\d+", key) for key in counts)
    is_short = sum(map(len, counts)) < 50 * len(counts)
    return 2 <= len(counts) <= counts.total() / 2 + 1 and counts.total() > rows / 20 and is_short and not is_measured

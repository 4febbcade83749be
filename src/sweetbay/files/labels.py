"""Which column is the label, and which of its spellings are one class."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sweetbay.columns.encoding import encode, recode
from sweetbay.columns.tables import to_arrow
from sweetbay.compute.kernel import Array
from sweetbay.files.source import Source, folded
from sweetbay.model.cells import plain
from sweetbay.terminal import listed

_LABEL_NAMES = [
    {"label", "labels"},
    {"class", "target", "y"},
    {"category", "sentiment", "intent", "topic", "outcome", "spam"},
]
_WHOLE = re.compile(r"(-?(?:0|[1-9]\d{0,14}))(\.0+)?")
_NO_LABEL = {"", "#n/a", "nan", "null"}


def find_column(source: Source, names: list[str], wanted: str) -> str:
    """By name in any case, or by position from 1."""
    for name in names:
        if folded(name) == folded(wanted):
            return name
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise source.error(f" has no column {wanted!r}. Its columns: {listed(names)}.")


def obvious_label(source: Source, table: pa.Table) -> str:
    """The one column named like a label, or else the only one with few values."""
    for usual in _LABEL_NAMES:
        if len(named := [name for name in table.column_names if folded(name) in usual]) == 1:
            return named[0]
    candidates = [name for name in table.column_names if _could_be_label(table[name])]
    if len(candidates) != 1:
        choice = f"It may be {listed(candidates)}" if candidates else f"Its columns: {listed(table.column_names)}"
        raise source.error(f" has no obvious label column. {choice}. Pass --label with a name or a position.")
    return candidates[0]


def same_class(labels: list[Any], known: list[Any]) -> list[Any]:
    """The labels as the known ones spell them, unless that would join two of them."""
    spellings = {_key(label): label for label in known if isinstance(label, str)}
    respelled = [spellings.get(_key(label), label) if isinstance(label, str) else label for label in labels]
    return respelled if len(set(respelled)) == len(labels) else labels


class Classes:
    """Labels that differ only in case, spacing, Unicode form or a final full stop are one class.

    It takes the spelling that a model knows, or else the commonest in the first batch that has it. Labels that are all
    whole numbers, or all true and false, are given that type unless `as_strings`.
    """

    def __init__(self, known: Iterable[Any] = (), as_strings: bool = False) -> None:
        self._classes = {_key(_spelled(label)): label for label in known}
        self._exact = {label: label for label in known if isinstance(label, str)}
        self._type: type | None = str if as_strings else next(map(type, known), None)
        self.merged: dict[str, Any] = {}

    def share_known(self, column: pa.ChunkedArray) -> float:
        """The share of the column's first values that are known classes; infinite if it has none."""
        keys = [key for cell in column[:200].to_pylist() if cell is not None and (key := _key(_spelled(cell)))]
        return sum(key in self._classes for key in keys) / len(keys) if keys else np.inf

    def read(self, source: Source, column: pa.ChunkedArray) -> tuple[Array, Array]:
        """Which rows have a label, and their labels."""
        values, codes = encode(plain(to_arrow(column)))
        spellings = list(map(_spelled, values.tolist()))
        counts = Counter[str]()
        for spelling, count in zip(spellings, np.bincount(codes + 1, minlength=len(values) + 1)[1:], strict=True):
            if _key(spelling) not in _NO_LABEL:
                counts[spelling] += count
        if self._type is None and counts:
            keys = set(map(_key, counts))
            self._type = bool if keys <= {"true", "false"} else int if all(map(_WHOLE.fullmatch, keys)) else str
        keys = set(map(_key, counts)) | self._classes.keys()
        found = {
            s: self._class_of(source, s, keys) for s in sorted(counts, key=lambda s: (s[-1] == ".", -counts[s], s))
        }
        labels = np.array(list(found.values()))
        position = dict(zip(found, range(len(found)), strict=True))
        codes = recode(codes, np.array([position.get(spelling, -1) for spelling in spellings]))
        return codes >= 0, labels[codes[codes >= 0]]

    def _class_of(self, source: Source, spelling: str, keys: set[str]) -> Any:
        if spelling in self._exact:
            return spelling
        key = _key(spelling)
        key = key[:-1] if key.endswith(".") and key[:-1] in keys else key
        if key not in self._classes:
            fits = {bool: key in ("true", "false"), int: _WHOLE.fullmatch(key), float: _WHOLE.fullmatch(key), str: True}
            if not fits.get(self._type or str):
                raise source.error(
                    f" has the label {spelling!r}, and the others are of type {(self._type or str).__name__}. "
                    "Train with --column LABEL=category to read all as text."
                )
            self._classes[key] = key == "true" if self._type is bool else spelling if self._type is str else int(key)
        if self._type is str and spelling != self._classes[key]:
            self.merged[spelling] = self._classes[key]
        return self._classes[key]


def _spelled(label: Any) -> str:
    spelling = " ".join(str(label).split())
    return whole[1] if (whole := _WHOLE.fullmatch(spelling)) else spelling


def _key(spelling: str) -> str:
    """Single letters keep their case, which may be all that tells them apart."""
    return spelling if len(spelling) == 1 and spelling.isascii() else folded(spelling)


def _could_be_label(column: pa.ChunkedArray) -> bool:
    if pa.types.is_nested(column.type) or pa.types.is_temporal(column.type) or column.null_count == len(column):
        return False
    cells = plain(to_arrow(column)).drop_null()
    if not 2 <= pc.count_distinct(cells).as_py() <= min(len(cells) / 2 + 1, 1000):
        return False
    counts = Counter[str]()
    for entry in cells.value_counts().to_pylist():
        counts[_key(_spelled(entry["values"]))] += entry["counts"]
    filled = sum(count for key, count in counts.items() if key not in _NO_LABEL)
    figures = sum(key.isdecimal() for key in counts)
    measured = figures > 30 or any(re.fullmatch(r"-?\d+[.,]\d+", key) for key in counts)
    return (
        filled > len(column) / 20
        and not measured
        and sum(map(len, counts)) < 50 * len(counts)
        and len(counts.keys() - _NO_LABEL) > 1
    )

"""Which spellings of a label are one class, and which mean that a row has none."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from statistics import median
from typing import Any

import numpy as np
import pyarrow as pa

from sweetbay.columns.encoding import encode, recode
from sweetbay.columns.sameness import NO_LABEL, PERHAPS_NO_LABEL, folded, without_zeros
from sweetbay.columns.strings import as_strings, plain
from sweetbay.compute.kernel import Array
from sweetbay.files.source import Source

_WHOLE = re.compile(r"-?(0|[1-9]\d{0,14})")
_REGION = re.compile(r"(?!NO|OK)[A-Z]{2}|APAC|EMEA|LATAM")  # Beside these, NA is North America or Namibia.


def class_key(label: Any) -> str:
    """Single letters keep their case, which may be all that tells them apart."""
    spelling = _spelled(label)
    return spelling if len(spelling) == 1 and spelling.isascii() else folded(spelling)


def same_class(labels: list[Any], known: list[Any]) -> list[Any]:
    """The labels as the known ones spell them, unless that would join two of them."""
    spellings = {class_key(label): label for label in known if isinstance(label, str)}
    respelled = [spellings.get(class_key(label), label) if isinstance(label, str) else label for label in labels]
    return respelled if len(set(respelled)) == len(labels) else labels


class Classes:
    """Labels that differ only in case, spacing, Unicode form or a final full stop are one class.

    It takes the spelling that a model knows, or else the commonest. Labels that are all whole numbers, or all true and
    false, are given that type. First `tally` all labels, then `settle`, then `read` them.
    """

    def __init__(self, known: Iterable[Any] = ()) -> None:
        self._classes = {class_key(label): label for label in known}
        self._exact = {label for label in known if isinstance(label, str)}
        self._type: type | None = next(map(type, known), None)
        self._counts = Counter[str]()
        self._no_label = NO_LABEL - self._exact
        self.merged: dict[str, Any] = {}

    def are_known(self) -> bool:
        return bool(self._classes)

    def share_known(self, column: pa.ChunkedArray) -> float:
        """The share of the column's first values that are known classes; infinite if it has none."""
        known = self._classes.keys() | map(class_key, self._counts)
        keys = [key for cell in as_strings(column[:200]).to_pylist() if cell is not None and (key := class_key(cell))]
        return sum(key in known for key in keys) / len(keys) if keys else np.inf

    def tally(self, column: pa.ChunkedArray) -> Array:
        """Which rows may have a label."""
        spellings, codes, counts = self._encoded(column)
        self._counts.update(counts)
        return recode(codes, np.array([0 if spelling in counts else -1 for spelling in spellings], int)) >= 0

    def settle(self, source: Source, markers: Mapping[str, int], as_text: bool) -> None:
        """`markers` says how often NA and the like stand for no value in other columns."""
        others = Counter({s: count for s, count in self._counts.items() if s not in PERHAPS_NO_LABEL})
        keys = set(map(class_key, others))
        if self._type is None and keys:
            self._type = bool if keys <= {"true", "false"} else int if all(map(_WHOLE.fullmatch, keys)) else str
            self._type = str if as_text else self._type
        for spelling in PERHAPS_NO_LABEL - self._exact:
            if not self._is_class(spelling, others, markers.get(spelling, 0)):
                self._no_label.add(spelling)
        self._classes_of(source, Counter({s: count for s, count in self._counts.items() if s not in self._no_label}))

    def read(self, source: Source, column: pa.ChunkedArray) -> tuple[Array, Array]:
        """Which rows have a label, and their labels."""
        spellings, codes, counts = self._encoded(column)
        found = self._classes_of(source, counts)
        position = dict(zip(found, range(len(found)), strict=True))
        codes = recode(codes, np.array([position.get(spelling, -1) for spelling in spellings], int))
        return codes >= 0, np.array(list(found.values()), self._type)[codes[codes >= 0]]

    def _is_class(self, spelling: str, others: Counter[str], as_marker: int) -> bool:
        """NA is a class unless the file uses it for gaps. Null is one only if it is as common as the others."""
        count = self._counts[spelling]
        if self._type not in (str, None):
            return False
        if spelling == "NA":
            return 5 * as_marker < max(count, 1) or any(map(_REGION.fullmatch, [*others, *self._exact]))
        if as_marker or self._exact or len(others) < 2:
            return False
        return median(others.values()) / 1.5 <= count <= median(others.values()) * 1.5

    def _encoded(self, column: pa.ChunkedArray) -> tuple[list[str], Array, Counter[str]]:
        """The distinct spellings, each row's position among them, and how often each that is a label occurs."""
        cells = plain(column)
        values, codes = encode(as_strings(cells) if pa.types.is_nested(cells.type) else cells)
        spellings, counts = list(map(_spelled, values.tolist())), Counter[str]()
        for spelling, count in zip(spellings, np.bincount(codes + 1, minlength=len(values) + 1)[1:], strict=True):
            if spelling not in self._no_label:
                counts[spelling] += int(count)
        return spellings, codes, counts

    def _classes_of(self, source: Source, counts: Counter[str]) -> dict[str, Any]:
        keys = set(map(class_key, counts)) | self._classes.keys()
        commonest_first = sorted(counts, key=lambda spelling: (spelling[-1] == ".", -counts[spelling], spelling))
        return {spelling: self._class_of(source, spelling, keys) for spelling in commonest_first}

    def _class_of(self, source: Source, spelling: str, keys: set[str]) -> Any:
        if spelling in self._exact:
            return spelling
        key, kind = class_key(spelling), self._type or str
        key = key[:-1] if key.endswith(".") and key[:-1] in keys else key
        if key not in self._classes:
            fits = {bool: key in ("true", "false"), int: _WHOLE.fullmatch(key), float: _WHOLE.fullmatch(key), str: True}
            if not fits.get(kind):
                raise source.error(
                    f" has the label {spelling!r}, and the others are of type {kind.__name__}. "
                    "Train with --column LABEL=category to read all as text."
                )
            self._classes[key] = key == "true" if kind is bool else spelling if kind is str else int(key)
        if kind is str and spelling != self._classes[key]:
            self.merged[spelling] = self._classes[key]
        return self._classes[key]


def _spelled(label: Any) -> str:
    spelling = " ".join(str(label).split())
    return whole if _WHOLE.fullmatch(whole := without_zeros(spelling)) else spelling

"""Which spellings of a label are one class, and which mean that a row has none."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from statistics import median
from typing import Any

import numpy as np

from sweetbay.columns.sameness import NO_LABEL, PERHAPS_NO_LABEL, folded, without_zeros
from sweetbay.files.source import Source

_WHOLE = re.compile(r"-?(0|[1-9]\d{0,14})")
_REGION = re.compile(r"(?!NO|OK)[A-Z]{2}|APAC|EMEA|LATAM")  # Beside these, NA is North America or Namibia.


def class_key(label: Any) -> str:
    """Single letters keep their case, which may be all that tells them apart."""
    spelling = spelled(label)
    return spelling if len(spelling) == 1 and spelling.isascii() else folded(spelling)


def same_class(labels: list[Any], known: list[Any]) -> list[Any]:
    """The labels as the known ones spell them, unless that would join two of them."""
    spellings = {class_key(label): label for label in known if isinstance(label, str)}
    respelled = [spellings.get(class_key(label), label) if isinstance(label, str) else label for label in labels]
    return respelled if len(set(respelled)) == len(labels) else labels


class Classes:
    """Labels that differ only in case, spacing, Unicode form or a final full stop are one class.

    It takes the spelling that a model knows, or else the commonest. Labels that are all whole numbers, or all true and
    false, are given that type. First `tally` all labels, then `settle`, then ask for their classes.
    """

    def __init__(self, known: Iterable[Any] = ()) -> None:
        self._classes = {class_key(label): label for label in known}
        self._exact = {label for label in known if isinstance(label, str)}
        self.type: type | None = next(map(type, known), None)
        self._counts = Counter[str]()
        self._no_label = NO_LABEL - self._exact
        self.merged: dict[str, Any] = {}

    def are_known(self) -> bool:
        return bool(self._classes)

    def is_label(self, spelling: str) -> bool:
        return spelling not in self._no_label

    def share_known(self, labels: list[Any]) -> float:
        """The share of them that are known classes; infinite if all are empty."""
        known, keys = self._classes.keys() | self.tallied_keys(), list(filter(None, map(class_key, labels)))
        return sum(key in known for key in keys) / len(keys) if keys else np.inf

    def tally(self, counts: Counter[str]) -> None:
        self._counts.update(counts)

    def tallied_keys(self) -> set[str]:
        return set(map(class_key, self._counts))

    def settle(self, source: Source, markers: Mapping[str, int], as_text: bool, truth_values: bool) -> None:
        """`markers` counts NA and the like in other columns. Without `truth_values`, true and false are strings."""
        others = Counter({s: count for s, count in self._counts.items() if s not in PERHAPS_NO_LABEL})
        keys = set(map(class_key, others))
        if self.type is None and keys:
            if truth_values and not as_text and keys <= {"true", "false"}:
                self.type = bool
            else:
                self.type = int if not as_text and all(map(_WHOLE.fullmatch, keys)) else str
        for spelling in PERHAPS_NO_LABEL - self._exact:
            if not self._is_class(spelling, others, markers.get(spelling, 0)):
                self._no_label.add(spelling)
        self.of(source, Counter({s: count for s, count in self._counts.items() if s not in self._no_label}))

    def of(self, source: Source, counts: Counter[str]) -> dict[str, Any]:
        """The class of each spelling."""
        keys = set(map(class_key, counts)) | self._classes.keys()
        commonest_first = sorted(counts, key=lambda spelling: (spelling[-1] == ".", -counts[spelling], spelling))
        return {spelling: self._class_of(source, spelling, keys) for spelling in commonest_first}

    def _is_class(self, spelling: str, others: Counter[str], as_marker: int) -> bool:
        """NA is a class unless the file uses it for gaps. Null is one only if it is as common as the others."""
        count = self._counts[spelling]
        if self.type not in (str, None):
            return False
        if spelling == "NA":
            return 5 * as_marker < max(count, 1) or any(map(_REGION.fullmatch, [*others, *self._exact]))
        if as_marker or self._exact or len(others) < 2:
            return False
        return median(others.values()) / 1.5 <= count <= median(others.values()) * 1.5

    def _class_of(self, source: Source, spelling: str, keys: set[str]) -> Any:
        if spelling in self._exact:
            return spelling
        key, kind = class_key(spelling), self.type or str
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


def spelled(label: Any) -> str:
    """With single spaces, and 4711.0 as 4711."""
    spelling = " ".join(str(label).split())
    return whole if _WHOLE.fullmatch(whole := without_zeros(spelling)) else spelling

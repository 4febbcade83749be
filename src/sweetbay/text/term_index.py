"""A vocabulary of Python objects, for terms that users' own functions produce. They need not be strings."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count, repeat
from typing import Any

import numpy as np

from sweetbay.compute.kernel import Array


class TermIndex:
    """Answers to the same calls as `Vocabulary`, with lists in place of spans."""

    def __init__(self, numbers: Mapping[Any, int] | None = None) -> None:
        self._numbers = defaultdict(count().__next__) if numbers is None else numbers

    def __len__(self) -> int:
        return len(self._numbers)

    def tolist(self) -> list[Any]:
        return list(self._numbers)

    terms = tolist

    def find(self, terms: Sequence[Any]) -> Array:
        return np.fromiter(map(self._numbers.get, terms, repeat(-1)), np.int32, len(terms))

    def add(self, terms: Sequence[Any]) -> Array:
        return np.fromiter(map(self._numbers.__getitem__, terms), np.int32, len(terms))

    def take(self, ids: Array) -> "TermIndex":
        return TermIndex(dict(zip(map(self.tolist().__getitem__, ids.tolist()), count())))

    def in_order(self, ids: Array) -> Array:
        return np.array(sorted(ids.tolist(), key=self.tolist().__getitem__), np.int64)

"""How much more or less likely a word is beside others, from counts of pairs and triples.

A pair's affinity is log P(a, b) / (P(a) P(b)). A triple's lift is what its first word adds to that:
log P(c | a, b) / P(c | b).
"""

import math
from bisect import bisect_left
from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.spelling.lexicon import Lexicon
from sweetbay.storage import stored

STEPS = 8  # To a nat, in a stored value.
NO_LIFT = 128  # The stored value of a lift of 0.
_UNSEEN = 0.5  # A pair that is too rare to be listed is taken to be this much rarer than chance.


class ByteMatrix(NamedTuple):
    """A sparse matrix of bytes. Row r has the next `sizes[r]` of `keys`, in order, and of `values`."""

    sizes: Array
    keys: Array
    values: Array

    @classmethod
    def of(cls, row_count: int, rows: Array, keys: Array, values: Array) -> Self:
        order = np.lexsort((keys, rows))
        return cls(
            np.bincount(rows, minlength=row_count), keys[order], np.rint(values[order]).clip(0, 255).astype("u1")
        )

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], name: str, row_count: int | None, top: int) -> Self:
        sizes = stored(arrays, f"{name}.sizes", row_count, top=2**32)
        keys = stored(arrays, f"{name}.keys", int(sizes.sum()), top=top)
        return cls(sizes, keys, stored(arrays, f"{name}.values", len(keys), top=255))

    def arrays(self, name: str) -> dict[str, Array]:
        return {f"{name}.{field}": array for field, array in self._asdict().items()}

    def views(self) -> tuple[memoryview, ...]:
        """Where each row starts, the keys and the values. These index far faster than arrays do."""
        return np.append(0, self.sizes.cumsum(dtype=np.int64)).data, self.keys.data, self.values.data


class Context:
    """Word number n has the row `rows[n]`. Spellings of one word, such as color and colour, may share a row, and row 0
    is for the words that are in no pair.

    `pairs` holds -log P(a, b) in row a under the key b. `triples` holds the lift in row a under b * the number of rows
    + c. A pair whose -log P(a, b) is over `rarest` may have been too rare to list.
    """

    def __init__(self, lexicon: Lexicon, rows: Array, pairs: ByteMatrix, triples: ByteMatrix, rarest: float) -> None:
        self.rows, self.pairs, self.triples, self.rarest = rows, pairs, triples, rarest
        self._lexicon, self._row_count = lexicon, len(pairs.sizes)
        shares = np.bincount(rows, lexicon.counts, self._row_count) / lexicon.counts.sum()
        self._rows, self._log_shares = rows.data, np.log(np.maximum(shares, 1e-300)).data
        self._pairs, self._triples = pairs.views(), triples.views()
        self._unpaired = math.log(_UNSEEN) if len(pairs.keys) else 0.0

    @classmethod
    def of(cls, lexicon: Lexicon, shares: Mapping[tuple[str, str], float]) -> Self:
        """From each pair's share of all pairs."""
        numbers = lexicon.numbers
        known = [(numbers[a], numbers[b], share) for (a, b), share in shares.items() if a in numbers and b in numbers]
        firsts, seconds, values = np.array(known).reshape(-1, 3).T
        arrays = arrays_of_pairs(len(numbers), firsts.astype(int), seconds.astype(int), -np.log(values) * STEPS)
        return cls.from_arrays(lexicon, arrays)

    @classmethod
    def from_arrays(cls, lexicon: Lexicon, arrays: Mapping[str, Array]) -> Self:
        row_count = len(arrays["pairs.sizes"])
        return cls(
            lexicon,
            stored(arrays, "context.rows", len(lexicon.counts), top=row_count - 1),
            ByteMatrix.from_arrays(arrays, "pairs", None, row_count - 1),
            ByteMatrix.from_arrays(arrays, "triples", row_count, row_count**2),
            int(stored(arrays, "context.rarest", 1, top=255)[0]) / STEPS,
        )

    def arrays(self) -> dict[str, Array]:
        own = {"context.rows": self.rows, "context.rarest": np.array([round(self.rarest * STEPS)])}
        return own | self.pairs.arrays("pairs") | self.triples.arrays("triples")

    def moved_to(self, lexicon: Lexicon) -> "Context":
        """The same pairs and triples, for a lexicon with more words."""
        rows = np.zeros(len(lexicon.counts), self.rows.dtype)
        rows[list(map(lexicon.numbers.__getitem__, self._lexicon.words))] = self.rows
        return Context(lexicon, rows, self.pairs, self.triples, self.rarest)

    def row(self, number: int | None) -> int | None:
        """None for an unknown word. A number past the lexicon's is that of a word that was added to it."""
        if number is None:
            return None
        return self._rows[number] if number < len(self._rows) else 0

    def affinity(self, first: int | None, second: int | None) -> float:
        """Of two rows. An unknown word says nothing, and a word that is in no pair at all says little."""
        if not (first and second):
            return 0.0 if first is None or second is None else self._unpaired
        starts, keys, rarities = self._pairs
        chance, stop = self._log_shares[first] + self._log_shares[second], starts[first + 1]
        position = bisect_left(keys, second, starts[first], stop)
        if position < stop and keys[position] == second:
            return -rarities[position] / STEPS - chance
        return -math.log(1 / _UNSEEN + 2 * math.exp(chance + self.rarest))

    def lift(self, first: int | None, second: int | None, third: int | None) -> float:
        """Of three rows; 0 unless the triple is listed."""
        if not (first and second and third):
            return 0.0
        starts, keys, lifts = self._triples
        key, stop = second * self._row_count + third, starts[first + 1]
        position = bisect_left(keys, key, starts[first], stop)
        return (lifts[position] - NO_LIFT) / STEPS if position < stop and keys[position] == key else 0.0


def arrays_of_pairs(word_count: int, firsts: Array, seconds: Array, rarities: Array) -> dict[str, Array]:
    """The arrays of a context without triples, from the words' numbers and -log P(a, b) in steps."""
    paired = np.union1d(firsts, seconds).astype(int)
    rows, nothing = np.zeros(word_count, int), np.zeros(0, int)
    rows[paired] = 1 + np.arange(len(paired))
    pairs = ByteMatrix.of(len(paired) + 1, rows[firsts], rows[seconds], rarities)
    own = {"context.rows": rows, "context.rarest": pairs.values.max(initial=0, keepdims=True)}
    return own | pairs.arrays("pairs") | ByteMatrix.of(len(paired) + 1, nothing, nothing, nothing).arrays("triples")

"""How much more or less likely a word is beside another: log P(a, b) / (P(a) P(b)), from counts of pairs."""

import math
from bisect import bisect_left
from collections.abc import Mapping
from typing import Self

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.spelling.lexicon import Lexicon
from sweetbay.storage import stored

_STEPS = 8  # To a nat, in a stored rarity.
_UNSEEN = 0.5  # A pair that is too rare to be listed is taken to be this much rarer than chance.


class Context:
    """Word a is followed by the next `sizes[a]` of `seconds`. A pair's rarity is -log P(a, b)."""

    def __init__(self, lexicon: Lexicon, sizes: Array, seconds: Array, rarities: Array) -> None:
        self.sizes, self.seconds, self.rarities = sizes, seconds.astype(np.int32), rarities.astype(np.uint8)
        in_pairs = (sizes > 0) | (np.bincount(self.seconds, minlength=len(sizes)) > 0)
        arrays = np.append(0, sizes.cumsum(dtype=np.int64)), self.seconds, self.rarities, lexicon.log_shares, in_pairs
        self._views = tuple(array.data for array in arrays)  # These index far faster than arrays do.
        self._lexicon = lexicon
        self._rarest = math.exp(-int(rarities.max(initial=0)) / _STEPS)

    @classmethod
    def of(cls, lexicon: Lexicon, shares: Mapping[tuple[str, str], float]) -> Self:
        numbers = lexicon.numbers
        pairs = sorted(
            (numbers[a], numbers[b], share) for (a, b), share in shares.items() if a in numbers and b in numbers
        )
        firsts, seconds, values = np.array(pairs).reshape(-1, 3).T
        rarities = np.clip(np.rint(-np.log(values) * _STEPS), 0, 255)
        return cls(lexicon, np.bincount(firsts.astype(np.int64), minlength=len(numbers)), seconds, rarities)

    @classmethod
    def from_arrays(cls, lexicon: Lexicon, arrays: Mapping[str, Array]) -> Self:
        sizes = stored(arrays, "pairs.sizes", len(lexicon.counts), top=len(lexicon.counts))
        seconds = stored(arrays, "pairs.seconds", int(sizes.sum()), top=len(sizes) - 1)
        return cls(lexicon, sizes, seconds, stored(arrays, "pairs.rarities", len(seconds), top=255))

    def arrays(self) -> dict[str, Array]:
        return {"pairs.sizes": self.sizes, "pairs.seconds": self.seconds, "pairs.rarities": self.rarities}

    def moved_to(self, lexicon: Lexicon) -> "Context":
        """The same pairs, for a lexicon with more words."""
        places = np.array([lexicon.numbers[word] for word in self._lexicon.words])
        firsts, seconds = np.repeat(places, self.sizes), places[self.seconds]
        order = np.lexsort((seconds, firsts))
        return Context(
            lexicon, np.bincount(firsts, minlength=len(lexicon.counts)), seconds[order], self.rarities[order]
        )

    def affinity(self, first: int | None, second: int | None) -> float:
        """0 if a word is unknown. A word that is in no pair at all, as contractions are, says little."""
        if first is None or second is None:
            return 0.0
        starts, seconds, rarities, log_shares, in_pairs = self._views
        if not (in_pairs[first] and in_pairs[second]):
            return math.log(_UNSEEN) if len(seconds) else 0.0
        chance, stop = log_shares[first] + log_shares[second], starts[first + 1]
        place = bisect_left(seconds, second, starts[first], stop)
        if place < stop and seconds[place] == second:
            return -rarities[place] / _STEPS - chance
        return -math.log(1 / _UNSEEN + 2 * math.exp(chance) / self._rarest)

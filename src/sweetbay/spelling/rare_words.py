"""Words that exist but are too rare, or too close to typos, for the lexicon. Each is kept as a 32-bit hash.

One that exists only as a name has a capital.
"""

import zlib
from bisect import bisect_left
from collections.abc import Iterable
from typing import Self

import numpy as np

from sweetbay.compute.kernel import Array


class RareWords:
    """
    >>> "zeugma" in RareWords.of(["zeugma"]), "zeugmas" in RareWords.of(["zeugma"])
    (True, False)
    """

    def __init__(self, hashes: Array) -> None:
        self.hashes = hashes  # In order.

    @classmethod
    def of(cls, words: Iterable[str]) -> Self:
        return cls(np.unique(np.array(list(map(_hash, words)), np.uint32)))

    def __contains__(self, word: str) -> bool:
        hashes, wanted = self.hashes.data, _hash(word)
        position = bisect_left(hashes, wanted)
        return position < len(hashes) and hashes[position] == wanted


def _hash(word: str) -> int:
    return zlib.crc32(word.encode("utf-8", "surrogatepass"))

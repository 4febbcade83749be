"""Words and their counts, as a trie in flat arrays.

A word is spelled in symbols: START, its letters numbered by how common they are, END. Nodes are in breadth-first order,
so a node's children stand together, and words are numbered as their END nodes are.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Self

import numpy as np

from sweetbay.compute.kernel import GOLDEN, Array, as_int, at, kernel, step
from sweetbay.storage import stored

END, START, FOREIGN, FIRST_LETTER = 0, 1, 2, 3
LONGEST = 48  # Letters in a word.
NAT = 16  # Costs are -log(probability), in whole sixteenths.
PRIOR_WEIGHT = 0.65  # Rare words are misspelt more often than their counts suggest.
GRAM_BITS = 22
_MOST_LETTERS = 60_000


class Lexicon:
    """`nodes[n]` is two integers. The first has a bit for each child whose symbol is under 63. The second holds,
    from the top: the first child (32 bits), the lowest cost of a word below (16) and the most symbols left (16).
    """

    def __init__(
        self, alphabet: str, symbols: Array, children: Array, counts: Array, total: float | None = None
    ) -> None:
        self.alphabet, self.symbols, self.children, self.counts = alphabet, symbols.astype(np.uint16), children, counts
        self.total = total or float(counts.sum(dtype=np.float64))
        self.log_shares = np.log(counts / self.total)
        self.ends = np.flatnonzero(self.symbols == END)
        self.nodes = np.zeros((len(symbols) + 1, 2), np.uint64)
        self.grams = np.zeros(1 << GRAM_BITS - 3, np.uint8)  # A bit for each run of four symbols, and each ending.
        self._parents = np.repeat(np.arange(-1, len(symbols), dtype=np.int32), np.append(1, children))
        costs = np.zeros(len(symbols), np.int64)
        costs[self.ends] = np.minimum(np.rint(-self.log_shares * PRIOR_WEIGHT * NAT), 60 * NAT)
        _link(
            self.symbols,
            self._parents,
            np.append(0, children).cumsum(dtype=np.int64) + 1,
            costs,
            self.nodes,
            self.grams,
        )
        self.symbol_of = np.full(max(map(ord, alphabet)) + 2, FOREIGN, np.uint16)
        self.symbol_of[list(map(ord, alphabet))] = FIRST_LETTER + np.arange(len(alphabet))

    @classmethod
    def of(cls, counts: Mapping[str, float]) -> Self:
        letters = Counter("".join(counts))
        alphabet = "".join(sorted(letters, key=lambda letter: (-letters[letter], letter)))
        check_letters(set(alphabet))
        return cls._in_alphabet(alphabet, counts, None)

    def supplement(self, counts: Mapping[str, float], total: float | None = None) -> Self:
        """A lexicon of more words in this one's alphabet, to be searched with the same rules and at the same costs."""
        lexicon = self._in_alphabet(self.alphabet, counts, total or self.total)
        lexicon.grams |= self.grams
        return lexicon

    @cached_property
    def usual_count(self) -> float:
        """That of a fairly common word."""
        return max(float(np.quantile(self.counts, 0.9)), 1.0)

    @classmethod
    def _in_alphabet(cls, alphabet: str, counts: Mapping[str, float], total: float | None) -> Self:
        table = {ord(letter): 0x10000 + FIRST_LETTER + i for i, letter in enumerate(alphabet)}
        spelled = sorted((word.translate(table), count) for word, count in counts.items())
        words = [word for word, _ in spelled]
        grid = np.array(words).view(np.uint32).reshape(len(words), -1)
        grid, lengths = np.pad(grid & 0xFFFF, [(0, 0), (0, 1)]), np.array(list(map(len, words)))
        alive, owner = np.arange(len(words)), np.zeros(len(words), np.int64)
        symbols, children, order = [np.array([START])], [], []
        for depth in range(grid.shape[1]):
            level = grid[alive, depth]
            new = np.append(True, (np.diff(level.astype(np.int64)) != 0) | (np.diff(owner) != 0))
            children.append(np.bincount(owner[new], minlength=len(symbols[-1])))
            symbols.append(level[new])
            order.append(alive[lengths[alive] == depth])
            alive, owner = alive[lengths[alive] > depth], (new.cumsum() - 1)[lengths[alive] > depth]
        children.append(np.zeros(len(symbols[-1]), np.int64))
        in_order = np.array([count for _, count in spelled], np.float64)[np.concatenate(order)]
        return cls(alphabet, np.concatenate(symbols), np.concatenate(children), in_order, total)

    @classmethod
    def from_arrays(cls, alphabet: str, arrays: Mapping[str, Array]) -> Self:
        symbols = stored(arrays, "symbols", None, top=FIRST_LETTER + len(alphabet) - 1)
        children, counts = stored(arrays, "children", len(symbols), top=len(symbols)).astype(np.int64), arrays["counts"]
        is_tree = children.sum() == len(symbols) - 1 and np.all(children.cumsum()[:-1] > np.arange(len(symbols) - 1))
        spelled = (
            np.array_equal(children == 0, symbols == END) and np.isin(symbols[1:], [START, FOREIGN], invert=True).all()
        )
        if not (
            is_tree
            and spelled
            and counts.shape == (np.count_nonzero(symbols == END),)
            and 0 < float(counts.min()) <= float(counts.max()) < 1e300
        ):
            raise ValueError("its words do not form a trie")
        lexicon = cls(alphabet, symbols, children, counts.astype(np.float64))
        if lexicon.nodes[0, 1] & 0xFF > LONGEST + 1 or len(set(alphabet)) < len(alphabet) or "\n" in alphabet:
            raise ValueError("a word is too long, or the alphabet is wrong")
        return lexicon

    def arrays(self) -> dict[str, Array]:
        narrow = self.counts.astype(np.float32) if self.counts.max() < 1e38 else self.counts
        return {
            "symbols": self.symbols,
            "children": self.children,
            "counts": narrow if np.all(narrow == self.counts) else self.counts,
        }

    @cached_property
    def words(self) -> list[str]:
        letters = np.array([ord("\n"), 0, 0, *map(ord, self.alphabet)], np.uint32)
        text = np.empty(len(self.ends) * (as_int(self.nodes[0, 1] & 0xFF) + 1), np.uint32)
        start = _spell_out(self.ends, self.symbols, self._parents, letters, text)
        return text[start:].tobytes().decode("utf-32-le", "surrogatepass").split("\n")[:-1]

    @cached_property
    def numbers(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self.words)), strict=True))

    def pack(self, pieces: Sequence[str]) -> Array:
        """Up to four symbols in one integer, the first lowest, each plus one. ^ and $ are START and END."""
        table = {"^": START, "$": END} | {
            letter: FIRST_LETTER + i for i, letter in enumerate(self.alphabet) if letter not in "^$"
        }
        codes = np.array(pieces, "U4").view(np.uint32).reshape(len(pieces), 4)
        distinct, places = np.unique(codes, return_inverse=True)
        symbols = np.array([table.get(chr(code), FOREIGN) + 1 if code else 0 for code in distinct.tolist()], np.uint64)
        return (symbols[places].reshape(codes.shape) << np.array([0, 16, 32, 48], np.uint64)).sum(1, dtype=np.uint64)


def check_letters(letters: set[str]) -> set[str]:
    if len(letters) > _MOST_LETTERS:
        raise ValueError(f"The words have {len(letters):,} different letters, and the limit is {_MOST_LETTERS:,}.")
    return letters


@kernel
def extended(gram: np.uint64, symbol: int) -> np.uint64:
    """The hash of a run of symbols, with one more before it. The empty run is 0."""
    return ((gram ^ gram >> np.uint64(29)) + np.uint64(symbol + 1)) * GOLDEN


@step
def _byte_and_bit(gram: np.uint64) -> tuple[int, int]:
    """Where `grams` has a hash's bit. The hash's first `GRAM_BITS` bits number it."""
    number = as_int(gram >> np.uint64(64 - GRAM_BITS))
    return number >> 3, 1 << (number & 7)


@kernel
def has_gram(grams: Array, gram: np.uint64) -> bool:
    byte, bit = _byte_and_bit(gram)
    return grams[at(byte)] & bit != 0


@kernel
def _link(symbols: Array, parents: Array, firsts: Array, costs: Array, nodes: Array, grams: Array) -> None:
    """Fill in `nodes` and `grams`, from the leaves up. `firsts` has each node's first child."""
    nodes[len(symbols), 1] = np.uint64(len(symbols) << 32)
    for node in range(len(symbols) - 1, -1, -1):
        best, most = costs[node], 0
        for child in range(firsts[node], firsts[node + 1]):
            facts, first = as_int(nodes[child, 1]), child == firsts[node]
            nodes[node, 0] |= np.uint64(symbols[child] < 63) << np.uint64(symbols[child] & 63)
            best = facts >> 16 & 0xFFFF if first else min(best, facts >> 16 & 0xFFFF)
            most = min(max(most, (facts & 0xFF) + 1), 255)
        nodes[node, 1] = np.uint64(firsts[node] << 32 | best << 16 | most)
        gram, above, length = np.uint64(0), node, 0
        while above >= 0 and length < (LONGEST + 2 if symbols[node] == END else 4):
            gram, above, length = extended(gram, symbols[at(above)]), parents[at(above)], length + 1
            if length == 4 or symbols[node] == END:
                byte, bit = _byte_and_bit(gram)
                grams[at(byte)] |= bit


@kernel
def _spell_out(ends: Array, symbols: Array, parents: Array, letters: Array, text: Array) -> int:
    """Write the words backward from the end of `text`, a line each. Return where they start."""
    position = len(text)
    for word in range(len(ends) - 1, -1, -1):
        node = ends[word]
        while node:
            position -= 1
            text[at(position)] = letters[symbols[at(node)]]
            node = parents[at(node)]
    return position

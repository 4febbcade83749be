"""P(typed | meant), as substring edits learned from pairs (Brill and Moore, 2000).

A rule such as `ph` -> `f` or `ll$` -> `l$` is an edit with up to two neighbouring letters; ^ and $ mark a word's ends.
"""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.spelling.lexicon import FOREIGN, NAT, Lexicon

_DISCOUNT = 0.7  # The search takes the cheapest rule, which favours those that were counted too often by chance.
_LEAST_GAIN = 0.5
_LONGEST_RULE, _CONTEXT = 4, 2
_DOUBLING, _ACCENT, _APOSTROPHE = 4.0, 2.5, 0.5  # The costs, in nats, of the rules that every alphabet gets.
_SUBSTITUTION, _GAP, _SWAP = 1.0, 0.99, 0.98  # In aligning a pair, each is one edit; the hundredths settle ties.

Rule = tuple[str, str]  # Meant, typed.


class ErrorCounts(NamedTuple):
    rules: Counter[Rule]
    chances: Counter[str]  # How often each substring was meant.

    def plus(self, pairs: Iterable[tuple[str, str, float]]) -> "ErrorCounts":
        """With these too: typed, meant, and how much the pair counts."""
        rules, meant_words = self.rules.copy(), Counter[str]()
        for typed, meant, weight in pairs:
            meant_words[f"^{meant}$"] += weight  # type: ignore[assignment]
            for rule in set(_rules(f"^{meant}$", f"^{typed}$")):
                rules[rule] += weight  # type: ignore[assignment]
        chances = self.chances.copy()
        for word, weight in meant_words.items():
            for n in range(_LONGEST_RULE + 1):
                # The empty substring, where a letter can be put in, lies only between ^ and $.
                for i in range(len(word) - n + 1) if n else range(1, len(word)):
                    chances[word[i : i + n]] += weight
        return ErrorCounts(rules, chances)

    def costs(self, least: float, smoothing: float) -> dict[Rule, float]:
        """-log P(typed | meant) of each rule seen at least `least` times. Smoothing keeps rare substrings modest."""
        costs = {
            rule: -math.log(min((count - _DISCOUNT * least) / (self.chances[rule[0]] + smoothing), 0.5))
            for rule, count in self.rules.items()
            if count >= least
        }
        return {rule: cost for rule, cost in costs.items() if cost < _without_context(rule, costs) - _LEAST_GAIN}


class RuleTable(NamedTuple):
    """Rules by what was typed, cheapest first, in a lexicon's symbols."""

    typed: Array  # The distinct typed strings, packed and sorted.
    starts: Array
    meant: Array
    costs: Array

    @classmethod
    def of(cls, meant: list[str], typed: list[str], costs: Array, lexicon: Lexicon) -> "RuleTable":
        packed = np.stack([lexicon.pack(typed), lexicon.pack(meant)], axis=1)
        usable = ~(packed.view(np.uint16) == FOREIGN + 1).any(1)
        packed, costs = packed[usable], np.rint(costs[usable] * NAT).astype(np.int32)
        order = np.lexsort((costs, packed[:, 0]))
        keys, starts = np.unique(packed[order, 0], return_index=True)
        return cls(keys, np.append(starts, len(order)), packed[order, 1], costs[order])


def rules_of_any_alphabet(alphabet: str) -> Mapping[Rule, float]:
    """A doubled letter typed once, a single one typed twice, and an accent or apostrophe left out."""
    rules = {
        rule: _DOUBLING
        for letter in alphabet
        if not letter.isascii()
        for rule in [(letter * 2, letter), (letter, letter * 2)]
    }
    bases = {letter: unicodedata.normalize("NFD", letter)[0] for letter in alphabet}
    return (
        rules | {("'", ""): _APOSTROPHE} | {(letter, base): _ACCENT for letter, base in bases.items() if base != letter}
    )


def _without_context(rule: Rule, costs: Mapping[Rule, float]) -> float:
    """The cheapest rule that does the same with fewer neighbouring letters. A rule must beat it to be kept."""
    meant, typed = rule
    if not (meant and typed):
        return math.inf
    shorter = []
    if meant[0] == typed[0] and meant[0] != "^":
        shorter.append((meant[1:], typed[1:]))
    if meant[-1] == typed[-1]:
        shorter.append((meant[:-1], typed[:-1]))
    return min((min(costs.get(other, math.inf), _without_context(other, costs)) for other in shorter), default=math.inf)


def _rules(meant: str, typed: str) -> Iterator[Rule]:
    steps = _align(meant, typed)
    for i, (wanted, got) in enumerate(steps):
        if wanted == got:
            continue
        for before in range(min(i, _CONTEXT) + 1):
            for after in range(min(len(steps) - i - 1, _CONTEXT - before) + 1):
                rule = tuple(map("".join, zip(*steps[i - before : i + after + 1], strict=True)))
                if max(map(len, rule)) <= _LONGEST_RULE and rule[0] != rule[1]:
                    yield rule[0], rule[1]


def _align(meant: str, typed: str) -> list[Rule]:
    """The fewest single edits and swaps that turn one into the other, with the letters that stay."""
    head = next((i for i, (a, b) in enumerate(zip(meant, typed, strict=False)) if a != b), min(len(meant), len(typed)))
    tail = 0
    while tail < min(len(meant), len(typed)) - head and meant[-1 - tail] == typed[-1 - tail]:
        tail += 1
    a, b = meant[head : len(meant) - tail], typed[head : len(typed) - tail]
    best: dict[tuple[int, int], tuple[float, list[Rule]]] = {(0, 0): (0, [])}
    for i in range(len(a) + 1):
        for j in range(0 if i else 1, len(b) + 1):
            moves = []  # The letters taken from a, those taken from b, and the cost.
            if i and j:
                moves.append((1, 1, 0.0 if a[i - 1] == b[j - 1] else _SUBSTITUTION))
            if i:
                moves.append((1, 0, _GAP))
            if j:
                moves.append((0, 1, _GAP))
            if i > 1 and j > 1 and a[i - 2 : i] == b[j - 2 : j][::-1]:
                moves.append((2, 2, _SWAP))
            m, n, cost = min(moves, key=lambda move: best[i - move[0], j - move[1]][0] + move[2])
            best[i, j] = best[i - m, j - n][0] + cost, [*best[i - m, j - n][1], (a[i - m : i], b[j - n : j])]
    return [*((c, c) for c in meant[:head]), *best[len(a), len(b)][1], *((c, c) for c in meant[len(meant) - tail :])]

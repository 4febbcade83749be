"""Everything that a speller knows, and the ranking of candidates. It is never changed, only replaced."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.spelling import textbook
from sweetbay.spelling.context import Context
from sweetbay.spelling.errors import ErrorCounts, RuleTable, rules_of_any_alphabet
from sweetbay.spelling.lexicon import LONGEST, NAT, PRIOR_WEIGHT, Lexicon
from sweetbay.spelling.search import Costs, search
from sweetbay.spelling.words import without_accents

_SPLIT = 5.0  # The cost, in nats, of a space left out.
_CONTEXT_WEIGHT = 0.7
_SMOOTHING_OF_OWN_ERRORS = 3.0
_ANY = 200.0


@cache
def _costs(margin: float, allowed: float) -> Array:
    paths = Costs().most_paths * (10 if margin > 4 else 1) // (1 if allowed == _ANY else 3)
    return Costs(margin=int(margin * NAT), most_paths=paths, total_limit=int(allowed * NAT)).packed()


class Candidate(NamedTuple):
    cost: float  # -log(P(word) P(typed | word)), but for a constant.
    text: str
    edit_cost: float
    first: int  # The numbers of its first and last words.
    last: int


class Rules(NamedTuple):
    meant: list[str]
    typed: list[str]
    costs: Array


class Channel:
    def __init__(self, lexicon: Lexicon, context: Context, rules: Rules | None, own_errors: ErrorCounts) -> None:
        """Without rules, it is the textbook corrector."""
        self.lexicon, self.context, self.rules, self.own_errors = lexicon, context, rules, own_errors
        self.numbers, self._words = lexicon.numbers, lexicon.words
        self._word_costs = (-PRIOR_WEIGHT * lexicon.log_shares).data
        self._cheapest_split = _SPLIT + 2 * min(-PRIOR_WEIGHT * lexicon.log_shares.max() + 2, 5)
        own = own_errors.costs(0.5, _SMOOTHING_OF_OWN_ERRORS)
        extra = {**rules_of_any_alphabet(lexicon.alphabet), **own} if rules else {}
        meant, typed, costs = rules or ([], [], np.zeros(0))
        everything = [*meant, *(rule[0] for rule in extra)], [*typed, *(rule[1] for rule in extra)]
        self._table = RuleTable.of(*everything, np.append(costs, list(extra.values())), lexicon)

    def knows(self, word: str) -> bool:
        """Also a possessive, an elision such as l'ami, and accents that the dictionary does without."""
        if word in self.numbers or (word.endswith("'s") and word[:-2] in self.numbers):
            return True
        if word[1:2] == "'" and word[0] in "cdjlmnst" and word[2:] in self.numbers:
            return True
        return not word.isascii() and without_accents(word) in self.numbers

    def candidates(
        self, words: Sequence[str], count: int, margin: float, allowed: float = _ANY
    ) -> list[list[Candidate]]:
        """For each word, up to `count` candidates that cost at most `margin` nats more than the best, cheapest first.

        None costs over `allowed` plus a nat a letter.
        """
        if self.rules is None:
            return [self._by_edits(word)[:count] for word in words]
        stems = [word[:-2] if word.endswith("'s") and len(word) > 5 else word for word in words]
        found = []
        for word, stem, rows in zip(words, stems, self.search(stems, count, margin, allowed), strict=True):
            ending, names = word[len(stem) :], self._words
            ranked = [Candidate(cost / NAT, names[n] + ending, edits / NAT, n, n) for cost, n, edits in rows]
            best = ranked[0].cost if ranked else allowed + 1.25 * len(word) - margin
            if best + margin > self._cheapest_split and (split := self._split(word, best + margin)):
                ranked = sorted([*ranked, split])[:count]
            found.append(ranked)
        return found

    def search(self, words: Sequence[str], count: int, margin: float, allowed: float = _ANY) -> list[list[list[int]]]:
        return search(words, self.lexicon, self._table, _costs(margin, allowed), count)

    def best_between(self, ranked: list[Candidate], before: str | None, after: str | None) -> str:
        """The cheapest candidate, once its neighbours have had their say."""
        left, right, affinity = self.numbers.get(before or ""), self.numbers.get(after or ""), self.context.affinity
        if self.rules is None or (left is None and right is None):
            return ranked[0].text
        least, best = math.inf, ""
        for cost, text, _, first, last in ranked:
            cost -= _CONTEXT_WEIGHT * (affinity(left, first) + affinity(last, right))
            if cost < least or (cost == least and text < best):
                least, best = cost, text
        return best

    def _by_edits(self, word: str) -> list[Candidate]:
        numbers = textbook.nearest(word, self.lexicon, self._table) if len(word) <= LONGEST else []
        return [Candidate(-self.lexicon.log_shares[n], self._words[n], 0.0, n, n) for n in numbers]

    def _split(self, word: str, ceiling: float) -> Candidate | None:
        """The cheapest way to cut the word into several, if that costs under `ceiling`."""
        if len(word) > LONGEST:
            return None
        find, best = self.numbers.get, dict[int, Candidate]()
        for end in range(1, len(word)):
            if (number := find(word[:end])) is not None and (end > 1 or word[0] in "ai"):
                best[end] = Candidate(self._word_costs[number], word[:end], 0.0, number, number)
        for start in range(1, len(word) - 1):
            if (head := best.get(start)) is None or head.cost + _SPLIT + 2 > ceiling:
                continue
            for end in range(start + 2, len(word) + 1) if head.cost + 2 * _SPLIT + 8 < ceiling else [len(word)]:
                if (number := find(word[start:end])) is not None:
                    # Short rare words can spell anything, so a pair that was never seen pays for each of its own.
                    fit = self.context.affinity(head.last, number)
                    rarities = (self._word_costs[n] - 2.2 * len(self._words[n]) for n in (head.last, number))
                    scraps = 0 if fit > 0 else sum(max(rarity, 0) for rarity in rarities)
                    cost = head.cost + _SPLIT + self._word_costs[number] - _CONTEXT_WEIGHT * fit + scraps
                    if cost < ceiling and (end not in best or cost < best[end].cost):
                        best[end] = Candidate(
                            cost, f"{head.text} {word[start:end]}", head.edit_cost + _SPLIT + scraps, head.first, number
                        )
        whole = best.get(len(word))
        return whole if whole and whole.edit_cost <= 0.8 * len(word) + 4 else None

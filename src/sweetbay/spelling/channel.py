"""Everything that a speller knows, and the ranking of candidates. It is never changed, only replaced."""

import math
from collections import ChainMap
from collections.abc import Mapping, Sequence
from copy import copy
from functools import cache, cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.compute.threads import in_threads
from sweetbay.spelling import textbook
from sweetbay.spelling.context import Context
from sweetbay.spelling.errors import ErrorCounts, RuleTable, rules_of_any_alphabet
from sweetbay.spelling.letters import LetterModel
from sweetbay.spelling.lexicon import LONGEST, NAT, PRIOR_WEIGHT, Lexicon
from sweetbay.spelling.rare_words import RareWords
from sweetbay.spelling.search import Costs, search
from sweetbay.spelling.words import without_accents

_SPLIT = 5.0  # The cost, in nats, of a space left out.
_CONTEXT_WEIGHT = 0.7
_USUAL_COST_OF_A_LETTER = 2.2  # A word that costs more than this for each letter is rare for its length.
_SMOOTHING_OF_OWN_ERRORS = 3.0
_ANY = 200.0  # As the allowed cost of a candidate: no limit.
_BATCH = 30  # Words. The search starts no threads of its own for so few.
# Added words stay in their own trie up to this number, and this share of the lexicon's words and of its counts.
_MOST_ADDED, _MOST_ADDED_SHARE = 500, 0.01


@cache
def _costs(margin: float, allowed: float) -> Array:
    paths = Costs().most_paths
    if margin > 4:  # A long list of suggestions is worth a longer search.
        paths *= 10
    if allowed != _ANY:  # Running text asks only for close candidates.
        paths //= 3
    return Costs(margin=int(margin * NAT), most_paths=paths, total_limit=int(allowed * NAT)).packed()


class Candidate(NamedTuple):
    cost: float  # -log(P(word) P(typed | word)), but for a constant.
    text: str
    edit_cost: float


class Rules(NamedTuple):
    meant: list[str]
    typed: list[str]
    costs: Array


class Channel:
    """Words added since the lexicon was built stand in a small trie of their own, and are numbered after its words."""

    def __init__(
        self, lexicon: Lexicon, context: Context, rules: Rules | None, own_errors: ErrorCounts, rare_words: RareWords
    ) -> None:
        """Without rules, it is the textbook corrector."""
        self.lexicon, self.context, self.rules, self.own_errors = lexicon, context, rules, own_errors
        self.rare_words = rare_words
        self.numbers: Mapping[str, int] = lexicon.numbers
        self.added: dict[str, float] = {}  # With the whole count of a word that the lexicon has too.
        self._added_lexicon: Lexicon | None = None
        self._word_costs = (-PRIOR_WEIGHT * lexicon.log_shares).data
        self._cheapest_split = _SPLIT + 2 * min(-PRIOR_WEIGHT * lexicon.log_shares.max() + 2, 5)
        own = own_errors.costs(0.5, _SMOOTHING_OF_OWN_ERRORS)
        extra = {**rules_of_any_alphabet(lexicon.alphabet), **own} if rules else {}
        meant, typed, costs = rules or ([], [], np.zeros(0))
        everything = [*meant, *(rule[0] for rule in extra)], [*typed, *(rule[1] for rule in extra)]
        self._table = RuleTable.of(*everything, np.append(costs, list(extra.values())), lexicon)

    def with_counts(self, counts: Mapping[str, float]) -> "Channel":
        """With these counts for these words, old or new. A few words leave the large trie as it is."""
        added, lexicon = self.added | dict(counts), self.lexicon
        are_few = len(added) <= min(len(lexicon.counts) * _MOST_ADDED_SHARE, _MOST_ADDED)
        are_rare = sum(added.values()) <= lexicon.total * _MOST_ADDED_SHARE
        if not (self.rules and are_few and are_rare and set("".join(counts)) <= set(lexicon.alphabet)):
            return self._rebuilt(added)
        channel, new = copy(self), [word for word in added if word not in lexicon.numbers]
        channel.added, channel._added_lexicon = added, lexicon.supplement(added)
        channel.numbers = ChainMap(lexicon.numbers, {word: len(lexicon.counts) + i for i, word in enumerate(new)})
        costs = np.append(self._word_costs[: len(lexicon.counts)], np.zeros(len(new)))
        places = [channel.numbers[word] for word in channel._added_lexicon.words]
        costs[places] = -PRIOR_WEIGHT * channel._added_lexicon.log_shares
        channel._word_costs = costs.data
        return channel

    def merged(self) -> "Channel":
        """With all its words in one lexicon."""
        return self._rebuilt(self.added) if self.added else self

    @cached_property
    def letters(self) -> LetterModel:
        return LetterModel(self.lexicon.words)

    def count(self, word: str) -> float:
        number = self.lexicon.numbers.get(word)
        return self.added.get(word, 0.0 if number is None else float(self.lexicon.counts[number]))

    def log_share(self, word: str) -> float:
        """log P(word); minus infinity for an unknown one."""
        number = self.numbers.get(word)
        return -math.inf if number is None else -self._word_costs[number] / PRIOR_WEIGHT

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
        if len(words) > 2 * _BATCH:  # While one thread is in the search's kernel, another does the rest.
            batches = [words[start : start + _BATCH] for start in range(0, len(words), _BATCH)]
            return list(chain(*in_threads(lambda batch: self.candidates(batch, count, margin, allowed), batches)))
        found = self.candidates_in(self.lexicon, words, count, margin, allowed)
        if self._added_lexicon:
            more = self.candidates_in(self._added_lexicon, words, count, margin, allowed)
            found = [_cheapest([*old, *new], count, margin) for old, new in zip(found, more, strict=True)]
        for i, (word, ranked) in enumerate(zip(words, found, strict=True)):
            best = ranked[0].cost if ranked else allowed + 1.25 * len(word) - margin
            if best + margin > self._cheapest_split and (split := self._split(word, best + margin)):
                found[i] = sorted([*ranked, split])[:count]
        return found

    def candidates_in(
        self, lexicon: Lexicon, words: Sequence[str], count: int, margin: float, allowed: float = _ANY
    ) -> list[list[Candidate]]:
        """As `candidates`, but only single words of this lexicon: the channel's own, or a supplement to it."""
        stems = [word[:-2] if word.endswith("'s") and len(word) > 5 else word for word in words]
        found, names = search(stems, lexicon, self._table, _costs(margin, allowed), count), lexicon.words
        return [
            [Candidate(cost / NAT, names[number] + word[len(stem) :], edits / NAT) for cost, number, edits in rows]
            for word, stem, rows in zip(words, stems, found, strict=True)
        ]

    def row(self, word: str | None) -> int | None:
        """The word's row in the context."""
        return self.context.row(self.numbers.get(word)) if word else None

    def _rebuilt(self, added: dict[str, float]) -> "Channel":
        lexicon = Lexicon.of(dict(zip(self.lexicon.words, self.lexicon.counts.tolist(), strict=True)) | added)
        return Channel(lexicon, self.context.moved_to(lexicon), self.rules, self.own_errors, self.rare_words)

    def _by_edits(self, word: str) -> list[Candidate]:
        numbers = textbook.nearest(word, self.lexicon, self._table) if len(word) <= LONGEST else []
        return [Candidate(-self.lexicon.log_shares[n], self.lexicon.words[n], 0.0) for n in numbers]

    def _split(self, word: str, ceiling: float) -> Candidate | None:
        """The cheapest way to cut the word into several, if that costs under `ceiling`."""
        if len(word) > LONGEST:
            return None
        find, costs, context = self.numbers.get, self._word_costs, self.context
        best: dict[int, tuple[Candidate, int, int]] = {}  # By its end: a cut, and its last word's number and length.
        for end in range(1, len(word)):
            if (number := find(word[:end])) is not None and (end > 1 or word[0] in "ai"):
                best[end] = Candidate(costs[number], word[:end], 0.0), number, end
        for start in range(1, len(word) - 1):
            if start not in best or best[start][0].cost + _SPLIT + 2 > ceiling:
                continue
            head, last, last_length = best[start]
            for end in range(start + 2, len(word) + 1) if head.cost + 2 * _SPLIT + 8 < ceiling else [len(word)]:
                if (number := find(word[start:end])) is not None:
                    # Short rare words can spell anything, so a pair that was never seen pays for each of its own.
                    fit = context.affinity(context.row(last), context.row(number))
                    rarities = (
                        costs[last] - _USUAL_COST_OF_A_LETTER * last_length,
                        costs[number] - _USUAL_COST_OF_A_LETTER * (end - start),
                    )
                    scraps = 0 if fit > 0 else sum(max(rarity, 0) for rarity in rarities)
                    cost = head.cost + _SPLIT + costs[number] - _CONTEXT_WEIGHT * fit + scraps
                    if cost < ceiling and (end not in best or cost < best[end][0].cost):
                        cut = Candidate(cost, f"{head.text} {word[start:end]}", head.edit_cost + _SPLIT + scraps)
                        best[end] = cut, number, end - start
        whole = best[len(word)][0] if len(word) in best else None
        return whole if whole and whole.edit_cost <= 0.8 * len(word) + 4 else None


def _cheapest(candidates: list[Candidate], count: int, margin: float) -> list[Candidate]:
    """Each word once, at its lowest cost."""
    best: dict[str, Candidate] = {}
    for candidate in sorted(candidates):
        best.setdefault(candidate.text, candidate)
    ranked = list(best.values())[:count]
    return [candidate for candidate in ranked if candidate.cost <= ranked[0].cost + margin]

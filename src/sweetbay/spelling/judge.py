"""Typo or jargon, by Bayes' rule.

log odds(typo) = log odds(an unknown word of this project is a typo) + the weighted sum of its clues.

The weights are learned (scripts/fit_typo_weights.py). The first term is estimated for each project from its unknown
words, by expectation maximisation, so a well-edited book needs more evidence than a hasty message does.
"""

import json
import math
import zlib
from collections.abc import Sequence
from functools import cache
from operator import mul
from pathlib import Path
from typing import NamedTuple

from sweetbay.spelling import clues
from sweetbay.spelling.channel import Candidate
from sweetbay.spelling.lexicon import LONGEST, PRIOR_WEIGHT, Lexicon
from sweetbay.spelling.lookups import Lookups
from sweetbay.spelling.sightings import Sighting
from sweetbay.spelling.vocabulary import ProjectVocabulary

WEIGHTS = Path(__file__).with_name("english") / "typo-weights.json"

# These and the usual share were chosen on typos put into reviews, banking questions and Linux's documentation.
_PAIR_WEIGHT, _TRIPLE_WEIGHT = 0.85, 0.7
_MOST_SUPPORT = 6.0  # From the neighbours, as a clue.
# A project's own counts make up at most this share of P(word), and half as much when it has so many words.
_OWN_SHARE, _HALF_OWN_SIZE = 0.7, 3000
_LEAST_USES_OF_JARGON = 8  # For it to be offered as a correction.
# Before a text's unknown words are seen, this share of them are taken to be typos. It counts as so many words.
_USUAL_SHARE, _USUAL_WORDS = 0.85, 3.0
# However clean a project seems, its next change may bring a typo. So the share never falls below this, which was
# chosen on model-labelled findings in ten Python packages, among them Dask, Numba, NumPy and pandas.
_LEAST_TYPO_SHARE = 0.07
_JARGON_SEARCH = 3, 8.0, 6.0  # The count, margin and allowed cost of its candidates.
_MOST_EXAMPLES = 1500
_RIVALS = clues.OF_SIGHTING.index("rivals")


class Judgement(NamedTuple):
    suggestion: str | None
    typo: float  # P(the word is a typo)
    meant: float  # P(the suggestion was meant | it is a typo)


class Weighed(NamedTuple):
    """A `Judgement` before the project's prior is added."""

    suggestion: str | None
    evidence: float  # log P(clues | typo) / P(clues | new word)
    meant: float


_NO_CORRECTION = Weighed(None, -math.inf, 0.0)


class Weights(NamedTuple):
    bias: float
    of_word: list[float]  # For the clues in `clues.OF_WORD`, and...
    of_sighting: list[float]  # ...in `clues.OF_SIGHTING`.
    most_of_sighting: float  # These never add more than this, so many a word is settled without a search.


class Option(NamedTuple):
    """A candidate, for one project."""

    cost: float
    candidate: Candidate
    project_support: float
    rows: Sequence[int | None]  # Of its words, in the context.


class TypoJudge:
    """Judges the unknown words of one project."""

    def __init__(self, lookups: Lookups, vocabulary: ProjectVocabulary) -> None:
        self.channel, self._lookups, self.vocabulary = lookups.channel, lookups, vocabulary
        self._own_share = _OWN_SHARE * vocabulary.total / (vocabulary.total + _HALF_OWN_SIZE)
        self._word_evidence: dict[str, float] = {}
        self._options: dict[str, list[Option]] = {}
        self._weighed: dict[Sighting, Weighed] = {}  # The examples.
        self._prior_log_odds: float | None = None
        self._jargon = self._jargon_lexicon()

    def could_reach(self, words: Sequence[str], probability: float) -> list[bool]:
        """For each word, whether its P(typo) can be so high anywhere."""
        most = self.prior_log_odds() + _weights().most_of_sighting
        return [_probability(most + evidence) >= probability for evidence in self._evidence_of_words(words)]

    def judgements(self, sightings: Sequence[Sighting]) -> list[Judgement]:
        prior = self.prior_log_odds()
        return [
            Judgement(meant, _probability(prior + evidence), share) for meant, evidence, share in self._weigh(sightings)
        ]

    def prior_log_odds(self) -> float:
        """Of the share of typos at which the examples' own probabilities add up to that same share."""
        if self._prior_log_odds is None:
            examples = list(self.vocabulary.examples.values())
            if len(examples) > _MOST_EXAMPLES:  # An even sample, whatever the order of the files.
                examples = sorted(examples, key=lambda example: zlib.crc32(example.word.encode()))[:_MOST_EXAMPLES]
            self._weighed = dict(zip(examples, self._weigh(examples), strict=True))
            ratios = [math.exp(min(evidence, 50)) for _, evidence, _ in self._weighed.values()]
            share, last = _USUAL_SHARE, 0.0
            while abs(share - last) > 0.01 * share:
                typos = sum([share * ratio / (share * ratio + 1 - share) for ratio in ratios])
                share, last = (typos + _USUAL_SHARE * _USUAL_WORDS) / (len(ratios) + _USUAL_WORDS), share
            share = max(share, _LEAST_TYPO_SHARE)
            self._prior_log_odds = math.log(share / (1 - share))
        return self._prior_log_odds

    def clues_of_words(self, words: Sequence[str]) -> list[tuple[float, ...]]:
        """In the order of `clues.OF_WORD`."""
        return [
            spelling + clues.of_usage(self.channel, self.vocabulary, word)
            for word, spelling in zip(words, self._lookups.spelling_clues(words), strict=True)
        ]

    def clues_of_sightings(self, sightings: Sequence[Sighting]) -> list[tuple[str, tuple[float, ...]] | None]:
        """The likeliest correction, and the clues in the order of `clues.OF_SIGHTING`; None if there is none."""
        if new := list({sighting.word: None for sighting in sightings if sighting.word not in self._options}):
            for word, known, jargon in zip(new, self._lookups.candidates(new), self._jargon_near(new), strict=True):
                self._options[word] = list(map(self._option, known + jargon))
        return list(map(self._clues_of_sighting, sightings))

    def _weigh(self, sightings: Sequence[Sighting]) -> list[Weighed]:
        weighed: dict[Sighting, Weighed] = {}
        weights = _weights()
        if new := [sighting for sighting in sightings if sighting not in self._weighed]:
            of_words = self._evidence_of_words([sighting.word for sighting in new])
            for sighting, of_word, found in zip(new, of_words, self.clues_of_sightings(new), strict=True):
                weighed[sighting] = _NO_CORRECTION
                if found:
                    meant, values = found
                    of_sighting = min(sum(map(mul, weights.of_sighting, values)), weights.most_of_sighting)
                    weighed[sighting] = Weighed(meant, of_word + of_sighting, math.exp(-values[_RIVALS]))
        return [weighed.get(sighting) or self._weighed[sighting] for sighting in sightings]

    def _evidence_of_words(self, words: Sequence[str]) -> list[float]:
        evidence, weights = self._word_evidence, _weights()
        if new := list({word: None for word in words if word not in evidence}):
            for word, values in zip(new, self.clues_of_words(new), strict=True):
                evidence[word] = weights.bias + sum(map(mul, weights.of_word, values))
        return [evidence[word] for word in words]

    def _clues_of_sighting(self, sighting: Sighting) -> tuple[str, tuple[float, ...]] | None:
        if not (options := self._options[sighting.word]) or sighting.is_fragment:
            return None
        supports = self._neighbour_supports(options, sighting)
        costs = [option.cost - support for option, support in zip(options, supports, strict=True)]
        least = min(costs)
        best = costs.index(least)
        (cost, meant, edit_cost), typed = options[best].candidate, sighting.word
        of_correction = clues.Correction(
            edit_cost,
            edit_cost / len(typed),
            cost - edit_cost,
            options[best].project_support,
            min(supports[best], _MOST_SUPPORT),
            math.log(sum([math.exp(least - other) for other in costs])),
            options[best].rows[0] is None,
            *clues.of_edit(typed, meant),
        )
        return meant, clues.of_place(self.channel, sighting) + of_correction

    def _option(self, candidate: Candidate) -> Option:
        """P(word) becomes a mixture of the speller's and the project's own."""
        channel, uses, total = self.channel, self.vocabulary.uses, self.vocabulary.total
        parts, support = candidate.text.split(), 0.0
        for word in parts if parts[0] in channel.numbers else ():
            own = uses[word] / total / math.exp(channel.log_share(word)) if word in uses else 0.0
            support += PRIOR_WEIGHT * math.log(1 - self._own_share + self._own_share * own) / len(parts)
        return Option(candidate.cost - support, candidate, support, list(map(channel.row, parts)))

    def _neighbour_supports(self, options: list[Option], sighting: Sighting) -> list[float]:
        if self.channel.rules is None:  # The textbook corrector has no context.
            return [0.0] * len(options)
        affinity, lift = self.channel.context.affinity, self.channel.context.lift
        left, far_left, right, far_right = map(self.channel.row, (*sighting.before, *sighting.after))
        supports = []
        for option in options:
            first, last = option.rows[0], option.rows[-1]
            lifts = lift(far_left, left, first) if far_left else 0.0
            if far_right:
                lifts += lift(last, right, far_right)
            if left and right and len(option.rows) == 1:
                lifts += lift(left, first, right)
            supports.append(_PAIR_WEIGHT * (affinity(left, first) + affinity(last, right)) + _TRIPLE_WEIGHT * lifts)
        return supports

    def _jargon_near(self, words: list[str]) -> list[list[Candidate]]:
        """Corrections among the project's own words, which it uses far more often than what was typed."""
        if not self._jargon:
            return [[]] * len(words)
        uses = self.vocabulary.uses
        return [
            [other for other in found if uses.get(other.text, 0) >= _LEAST_USES_OF_JARGON * uses.get(word, 1)]
            for word, found in zip(words, self.channel.candidates_in(self._jargon, words, *_JARGON_SEARCH), strict=True)
        ]

    def _jargon_lexicon(self) -> Lexicon | None:
        channel, vocabulary = self.channel, self.vocabulary
        counts = {
            word: vocabulary.uses[word] * self._own_share
            for word in vocabulary.examples
            if vocabulary.uses[word] >= _LEAST_USES_OF_JARGON
            and 4 < len(word) <= LONGEST
            and not word.strip(channel.lexicon.alphabet)
        }
        return channel.lexicon.supplement(counts, vocabulary.total) if counts and channel.rules else None


@cache
def _weights() -> Weights:
    weights = json.loads(WEIGHTS.read_text("utf-8"))
    of_word, of_sighting = ([weights[name] for name in names] for names in (clues.OF_WORD, clues.OF_SIGHTING))
    return Weights(weights["bias"], of_word, of_sighting, weights["most_of_sighting"])


def _probability(log_odds: float) -> float:
    return 1 / (1 + math.exp(min(-log_odds, 700)))

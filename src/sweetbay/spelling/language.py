"""Whether some prose is in another language than the speller's.

Each word is evidence: log P(word in this language) / P(word as a string of letters). So `the` speaks for English,
`die` and `de` say little, and an unknown word speaks against it, unless it is plainly a typo.
"""

import math
import re
from functools import cached_property

from sweetbay.spelling import words
from sweetbay.spelling.lookups import Lookups
from sweetbay.spelling.prose.masking import NEARBY

# These were chosen on German tweets and on translations of the Apache manual, beside English with typos.
_LEAST = -3.5  # The evidence of an unknown word, in nats.
_PLAIN_TYPO = 8.0  # It says nothing if it is so many nats likelier as a typo than as a new word.
_PRIOR = 3.0  # In favour of the speller's language.
_WORD = re.compile(r"(?<![^\s(\"'“‘„«¿¡])[^\W\d_]++(?:['’][^\W\d_]++)*+(?=[.,;:!?)\"'”“’»]{0,3}(?!\S))")
_SENTENCE_END = re.compile(r"[.!?:](?!\S)|\n\s*\n|\||\s{12}")
_SAMPLE = 4000


class Language:
    def __init__(self, prose: str, lookups: Lookups) -> None:
        self._prose, self._lookups = prose, lookups

    @cached_property
    def is_foreign(self) -> bool:
        """The text as a whole, judged from its start."""
        return self._is_under(-_PRIOR, self._prose.lstrip()[:_SAMPLE])

    def is_foreign_around(self, start: int, end: int) -> bool:
        """Whether a word's sentence is foreign, or the text around it is and the sentence does not show otherwise."""
        before, after = self._prose[max(start - NEARBY, 0) : start], self._prose[end : end + NEARBY]
        sentence = f"{_SENTENCE_END.split(before)[-1]} {_SENTENCE_END.split(after, 1)[0]}"
        if not self._is_under(_PRIOR, sentence):
            return False
        return self._is_under(-_PRIOR, sentence) or self._is_under(-_PRIOR, f"{before} {after}") or self.is_foreign

    def _is_under(self, limit: float, passage: str) -> bool:
        """Whether the evidence is under `limit`. Unknown words are looked up only if that can change the answer."""
        typed = _WORD.findall(passage)
        of_known = self._lookups.nativeness(typed)
        evidence = sum(filter(None, of_known))
        if evidence + _LEAST * of_known.count(None) >= limit:
            return False
        # A name may stand in any language, so a word with a capital counts for less.
        unknown = [
            (words.key(word), 1 if word.islower() else 1 / 3)
            for word, n in zip(typed, of_known, strict=True)
            if n is None
        ]
        if not unknown:
            return evidence < limit
        spelled, weights = zip(*unknown, strict=True)
        looked_up = zip(weights, self._lookups.spelling_clues(spelled), self._lookups.candidates(spelled), strict=True)
        for weight, spelling, candidates in looked_up:
            as_typo = spelling.letter_cost - candidates[0].cost if candidates else -math.inf
            evidence += weight * min(max((as_typo - _PLAIN_TYPO) / 2, _LEAST), 0.0)
        return evidence < limit

"""Tokens' counts -> a verdict."""

import math
from collections.abc import Iterable
from operator import mul
from typing import NamedTuple

SPAM, HAM, UNSURE = "spam", "ham", "unsure"
SPAM_CUTOFF, HAM_CUTOFF = 0.95, 0.4  # The first is just above the highest score of any ham in cross-validation.
LEAST_OF_EACH = 10  # With fewer messages of either kind, every verdict is unsure.

# Chosen by cross-validation on half of the SpamAssassin corpus, and on small and lopsided draws from that half.
_SMOOTHING = 0.1  # Of a message, in the smaller class.
_TELLING = 3.0  # A token with smaller log-odds is left out.
_DOUBT = 45.0  # As if a few telling tokens had said nothing.
_LEAN = 0.45  # The larger class has more chances to have seen a token, and this takes that lean out.
_FEW_HAM = 3.3  # Scores shrink toward the middle while little good mail is known.
# A token in fewer messages than this cannot be telling.
LEAST_MESSAGES = math.floor(math.expm1(_TELLING) * _SMOOTHING) + 1


class Reason(NamedTuple):
    """A token, its log-odds for spam, and how many learned messages of each kind have it."""

    token: str
    weight: float
    spam: int
    ham: int


class Verdict(NamedTuple):
    label: str  # "spam", "ham" or "unsure"
    score: float  # From 0 for surely ham to 1 for surely spam. It ranks messages, and is no probability.
    reasons: tuple[Reason, ...] = ()

    def __str__(self) -> str:
        return f"{self.label}; score={self.score:.3f}"


NO_VERDICT = Verdict(UNSURE, 0.5)  # For a message that cannot be scored.


class Cutoffs(NamedTuple):
    spam: float = SPAM_CUTOFF
    ham: float = HAM_CUTOFF

    def checked(self) -> "Cutoffs":
        if not 0 <= self.ham < self.spam <= 1:
            raise ValueError(f"The cut-offs need 0 <= ham < spam <= 1. Got ham {self.ham} and spam {self.spam}.")
        return self


class Scorer(NamedTuple):
    spam: int  # Messages learned.
    ham: int
    cutoffs: Cutoffs

    @property
    def is_ready(self) -> bool:
        return min(self.spam, self.ham) >= LEAST_OF_EACH

    def weight(self, spam: int, ham: int) -> float:
        """log P(token | spam) / P(token | ham). Both rates are smoothed alike, so an unseen token weighs 0."""
        rate = _SMOOTHING / min(self.spam, self.ham)
        return math.log((spam / self.spam + rate) / (ham / self.ham + rate))

    def telling(self, spam: int, ham: int) -> float:
        """The token's weight, or 0 if that is too small to count."""
        weight = self.weight(spam, ham) if self.is_ready else 0.0
        return weight if abs(weight) > _TELLING else 0.0

    def verdict(self, weights: Iterable[float | None]) -> Verdict:
        """The telling tokens' mean weight, in which the strongest count most. A sum would count one fact many times."""
        if not self.is_ready:
            return NO_VERDICT
        squares = list(map(mul, kept := list(filter(None, weights)), kept))
        total, telling = math.fsum(map(mul, squares, kept)), _DOUBT + math.fsum(squares)
        mean = total / telling - _LEAN * math.log(self.spam / self.ham) * (1 - _DOUBT / telling)
        score = 1 / (1 + math.exp(-mean / (1 + _FEW_HAM / math.sqrt(self.ham))))
        return Verdict(SPAM if score >= self.cutoffs.spam else HAM if score <= self.cutoffs.ham else UNSURE, score)

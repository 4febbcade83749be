"""Tokens' counts -> a verdict.

A token's weight is its log-odds for spam. A sum of weights would count one fact many times, so a message is described
by a few means of them, in which the strongest count most. The calibration, which `calibrating.py` fits to the user's
own mail, blends these means into the score, and is cautious with a message that is unlike the learned spam.
"""

import math
from collections.abc import Callable, Iterable
from functools import lru_cache
from operator import mul
from typing import Any, NamedTuple, Self

SPAM, HAM, UNSURE = "spam", "ham", "unsure"
SPAM_CUTOFF, HAM_CUTOFF = 0.95, 0.4
LEAST_OF_EACH = 10  # With fewer messages of either kind, every verdict is unsure.

SMOOTHING = 0.03  # Of a message, in the smaller class.
WEAK, STRONG = 1.0, 3.0  # A token is weak, or strong, if its weight lies further than this from 0. Others are ignored.
_DOUBT = 45.0  # As if five strong tokens had said nothing, so that a message with few leans neither way.

# A message's weak and strong tokens fall into four groups. Tagged tokens, of headers, links and parts, come first.
TAGGED_WEAK, TAGGED_STRONG, BODY_WEAK, BODY_STRONG = GROUPS = range(4)
# Each mean is taken over some of the groups.
MEANS = (
    (TAGGED_STRONG, BODY_STRONG),
    (TAGGED_WEAK, TAGGED_STRONG, BODY_WEAK, BODY_STRONG),
    (TAGGED_STRONG,),
    (BODY_STRONG,),
    (TAGGED_WEAK, TAGGED_STRONG),
    (BODY_WEAK, BODY_STRONG),
)
MEANS_OF_WHOLE = 2  # The first two do not ask which tokens are tagged.
_BODY_MEAN = MEANS.index((BODY_WEAK, BODY_STRONG))


class MessageCounts(NamedTuple):
    """Numbers of messages of each kind."""

    spam: int
    ham: int

    @property
    def is_enough(self) -> bool:
        return min(self) >= LEAST_OF_EACH


class Reason(NamedTuple):
    """A token, its log-odds for spam, how many learned messages of each kind have it, and its part of the verdict."""

    token: str
    weight: float
    spam: int
    ham: int
    contribution: float


class Verdict(NamedTuple):
    """With reasons, log(score / (1 - score)) is the sum of their contributions and the last three fields."""

    label: str  # "spam", "ham" or "unsure"
    score: float  # From 0 for surely ham to 1 for surely spam. It ranks messages, and is no probability.
    reasons: tuple[Reason, ...] = ()
    other_tokens: float = 0.0
    lean: float = 0.0
    caution: float = 0.0  # Below 0 if the message leans to spam, but is unlike the learned spam.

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

    def verdict(self, log_odds: float) -> Verdict:
        score = (1 + math.tanh(log_odds / 2)) / 2  # The logistic function, in a form that cannot overflow.
        return Verdict(SPAM if score >= self.spam else HAM if score <= self.ham else UNSURE, score)


class Sums(NamedTuple):
    """For each of `GROUPS`, the sum of its tokens' squared weights and of their cubed weights.

    Each figure is a float for one message, or an array for many.
    """

    squares: Any
    cubes: Any
    novelty: Any  # The share of its tagged tokens that no learned message has.

    def features(self) -> list[Any]:
        """Each of `MEANS`, Σw³ / (doubt + Σw²), and last how much strong evidence there is, from 0 to 1."""
        means = [sum(self.cubes[group] for group in groups) / self.divisor(groups) for groups in MEANS]
        return [*means, 1 - _DOUBT / self.divisor(MEANS[0])]

    def oddities(self) -> list[Any]:
        """Three ways to be unlike spam, each growing with it: little evidence, new headers, and a harmless body."""
        features = self.features()
        return [-features[-1], self.novelty, -features[_BODY_MEAN]]

    def divisor(self, groups: Iterable[int]) -> Any:
        return _DOUBT + sum(self.squares[group] for group in groups)


class Caution(NamedTuple):
    """The blend knows only the learned ham, and takes any other kind of good mail for spam. So a message that is unlike
    the learned spam too needs a stronger score: its log-odds for spam are divided by up to `1 + strength`.

    >>> caution = Caution(strength=2.0, limits=((0.25, 0.75),))
    >>> [caution.change(6.0, [oddity]) for oddity in (0.25, 0.5, 0.75, 1.0)]
    [0.0, -3.0, -4.0, -4.0]
    """

    strength: float = 0.0
    limits: tuple[tuple[float, float], ...] = ()  # For each of `Sums.oddities`: where caution starts, and is full.

    def change(self, log_odds: Any, oddities: list[Any]) -> Any:
        """What to add to the log-odds. The message's greatest oddity decides."""
        share = 0.0
        for oddity, (start, full) in zip(oddities, self.limits, strict=False):
            share = _larger(share, (oddity - start) / (full - start))
        share -= _above_zero(share - 1)  # At most 1.
        return _above_zero(log_odds) / (1 + share * self.strength) - _above_zero(log_odds)


class Calibration(NamedTuple):
    """A coefficient for each of `Sums.features`. The last is the lean: what any strong evidence counts by itself."""

    coefficients: tuple[float, ...]
    smoothing: float = SMOOTHING
    caution: Caution = Caution()

    @classmethod
    def of_format_1(cls, totals: MessageCounts) -> Self:
        """Format 1 stored no calibration, and had this fixed one."""
        shrinkage = 1 / (1 + 3.3 / math.sqrt(totals.ham))
        lean = -0.45 * math.log(totals.spam / totals.ham)
        return cls((shrinkage, *[0.0] * (len(MEANS) - 1), shrinkage * lean), smoothing=0.1)

    def log_odds(self, sums: Sums) -> Any:
        blend = self.blend(sums)
        return blend + self.caution.change(blend, sums.oddities())

    def blend(self, sums: Sums) -> Any:
        return sum(c * feature for c, feature in zip(self.coefficients, sums.features(), strict=True))


def _above_zero(value: Any) -> Any:
    """max(value, 0), of a float or an array."""
    return (value + abs(value)) / 2


def _larger(first: Any, second: Any) -> Any:
    """max(first, second), of floats or arrays."""
    return first + _above_zero(second - first)


def odds(spam: Any, ham: Any, totals: MessageCounts, smoothing: float) -> Any:
    """P(token | spam) / P(token | ham), of counts or arrays of them. Both rates are smoothed alike, so unseen is 1."""
    rate = smoothing / min(totals)
    return (spam / totals.spam + rate) / (ham / totals.ham + rate)


class Weighing:
    """One message, weighed in plain Python from its known tokens' (spam, ham) counts and the ids of its tagged ones."""

    def __init__(
        self, counts: dict[int, tuple[int, int]], tagged: set[int], totals: MessageCounts, calibration: Calibration
    ) -> None:
        self._tagged, self._calibration = tagged, calibration
        weight_of = _weight_function(totals, calibration.smoothing)
        self.weights = dict(zip(counts, map(weight_of, counts.values()), strict=True))
        groups = []
        for is_tagged in (True, False):
            weights = [weight for number, weight in self.weights.items() if (number in tagged) is is_tagged]
            groups.append([weight for weight in weights if WEAK < abs(weight) <= STRONG])
            groups.append([weight for weight in weights if abs(weight) > STRONG])
        squares = [list(map(mul, weights, weights)) for weights in groups]
        cubes = [map(mul, some, weights) for some, weights in zip(squares, groups, strict=True)]
        novelty = len(tagged.difference(counts)) / max(len(tagged), 1)
        self._sums = Sums(list(map(math.fsum, squares)), list(map(math.fsum, cubes)), novelty)
        self.log_odds: float = calibration.log_odds(self._sums)

    def lean(self) -> float:
        """The part of the log-odds that is no token's."""
        return self._calibration.coefficients[-1] * self._sums.features()[-1]

    def caution(self) -> float:
        """What the calibration takes off the log-odds, as a negative number."""
        return self.log_odds - self._calibration.blend(self._sums)

    def contributions(self) -> dict[int, float]:
        """Each token's part of the log-odds, by its id: its cubed weight times its group's factor."""
        factors = [0.0] * len(GROUPS)
        for coefficient, groups in zip(self._calibration.coefficients, MEANS, strict=False):
            for group in groups:
                factors[group] += coefficient / self._sums.divisor(groups)
        return {
            number: weight**3 * factors[_group(weight, number in self._tagged)] if abs(weight) > WEAK else 0.0
            for number, weight in self.weights.items()
        }


@lru_cache(maxsize=1)
def _weight_function(totals: MessageCounts, smoothing: float) -> Callable[[tuple[int, int]], float]:
    """From a token's counts to its weight. It remembers, since many tokens have the same counts."""
    return lru_cache(maxsize=1 << 16)(lambda counts: math.log(odds(counts[0], counts[1], totals, smoothing)))


def _group(weight: float, is_tagged: bool) -> int:
    if is_tagged:
        return TAGGED_STRONG if abs(weight) > STRONG else TAGGED_WEAK
    return BODY_STRONG if abs(weight) > STRONG else BODY_WEAK

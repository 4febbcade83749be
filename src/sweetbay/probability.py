"""The rules of probability, on exact fractions.

A probability may be an int, a `Fraction`, a string such as "1/3", or a float, which is read as written: 0.3 is 3/10.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from math import floor, prod
from typing import Any

Number = int | float | str | Fraction | Decimal
Event = Any  # A function from an outcome to True or False; a set or list of outcomes; or one outcome or label.
Shares = Mapping[Any, Number] | Iterable[Number]

__all__ = ["Outcomes", "bayes", "conditional", "multiply", "total"]

_ROUNDING = Fraction(1, 10**14)  # Of a float's size. A subtraction such as 1 - 0.95 leaves nearly so much.
_MOST_TYPED_LENGTH = 13  # A float of fewer digits is a decimal that someone typed.


def conditional(both: Number, given: Number) -> Fraction:
    """P(A | B) = P(A and B) / P(B).

    >>> conditional(0.3, given=0.5)
    Fraction(3, 5)
    """
    part, whole = _probability(both), _probability(given)
    if whole == 0:
        raise ValueError("Cannot condition on an impossible event: the given event has probability 0.")
    if part > whole:
        raise ValueError(f"P(A and B) = {part} cannot be more than P(B) = {whole}.")
    return part / whole


def multiply(*steps: Number) -> Fraction:
    """The multiplication rule: P(A and B and C) = P(A) P(B | A) P(C | A and B).

    >>> multiply("10/100", "90/99")
    Fraction(1, 11)
    """
    return prod(map(_probability, steps), start=Fraction(1))


def total(priors: Shares, likelihoods: Shares) -> Fraction:
    """Total probability: P(E) is the sum of P(cause) P(E | cause). Give two lists, or two dicts with the same keys.

    >>> total([0.5, 0.3, 0.2], [0.2, 0.4, 0.7])
    Fraction(9, 25)
    """
    return sum(_joint(priors, likelihoods).values(), Fraction(0))


def bayes(priors: Shares, likelihoods: Shares) -> Any:
    """Bayes' rule: P(cause | E) = P(cause) P(E | cause) / P(E). Dicts give a dict, and lists a list.

    >>> bayes({"well set": 0.95, "badly set": 0.05}, {"well set": 0.98, "badly set": 0.55})["well set"]
    Fraction(1862, 1917)
    """
    joint = _joint(priors, likelihoods)
    evidence = sum(joint.values())
    posterior = {cause: conditional(both, given=evidence) for cause, both in joint.items()}
    return posterior if hasattr(priors, "items") else list(posterior.values())


class Outcomes:
    """Everything that can happen: a list of equally likely outcomes, a dict of counts, or a table of counts.

    A table is a dict of rows, each a dict of counts. Its outcomes are (row, column) pairs.

    >>> Outcomes(range(1, 7)).probability({2, 4, 6}, given=lambda face: face > 3)
    Fraction(2, 3)
    >>> parts = Outcomes({"A": {"good": 475, "faulty": 25}, "B": {"good": 644, "faulty": 56}})
    >>> parts.probability("faulty", given="A")
    Fraction(1, 20)
    """

    def __init__(self, outcomes: Iterable[Hashable] | Mapping[Any, Any]) -> None:
        if hasattr(outcomes, "columns") or not isinstance(outcomes, Iterable):
            raise TypeError("List the outcomes, as in range(1, 7), or give a dict. For pandas, use to_dict('index').")
        if not hasattr(outcomes, "items"):
            outcomes = Counter(tuple(outcome) if isinstance(outcome, list) else outcome for outcome in outcomes)
        counts: dict[Any, Any] = dict(outcomes.items())
        self._is_table = any(isinstance(row, Mapping) for row in counts.values())
        if self._is_table:
            counts = {(row, column): count for row, cells in counts.items() for column, count in cells.items()}
        self.counts: dict[Any, Fraction] = {outcome: _exact(count) for outcome, count in counts.items()}
        if min(self.counts.values(), default=0) < 0 or not any(self.counts.values()):
            raise ValueError("There must be at least one possible outcome, and no negative count.")

    def probability(self, event: Event, given: Event = None) -> Fraction:
        """P(event), or P(event | given)."""
        possible = set(self.counts) if given is None else self._matching(given)
        return conditional(self._share(self._matching(event) & possible), given=self._share(possible))

    def _share(self, outcomes: set[Any]) -> Fraction:
        return sum((self.counts[outcome] for outcome in outcomes), Fraction(0)) / sum(self.counts.values())

    def _matching(self, event: Event) -> set[Any]:
        if callable(event):
            return set(filter(event, self.counts))
        if isinstance(event, set | frozenset | list | range):
            return set().union(*map(self._matching, event))
        if event in self.counts:
            return {event}
        if not self._is_table:
            raise ValueError(f"{event!r} is not among the outcomes, which look like {next(iter(self.counts))!r}.")
        in_row, in_column = ({pair for pair in self.counts if pair[side] == event} for side in (0, 1))
        if bool(in_row) == bool(in_column):
            fault = "both a row and a column; use a function of (row, column)" if in_row else "no row or column"
            raise ValueError(f"In this table, {event!r} names {fault}.")
        return in_row or in_column


def _exact(number: Number) -> Fraction:
    """A float is the simplest fraction within rounding of it, so 0.3 is 3/10, and so is 1 - 0.7."""
    try:
        written = Fraction(str(number))
    except (ValueError, ZeroDivisionError):
        raise ValueError(f"{number!r} is not a number. Write it like 0.25 or '1/4'.") from None
    if not isinstance(number, float):
        return written
    rounded = f"{number:.15e}"
    mantissa = rounded.partition("e")[0].rstrip("0")
    if len(mantissa) <= _MOST_TYPED_LENGTH:
        return Fraction(rounded)
    return _simplest_between(*sorted([written * (1 - _ROUNDING), written * (1 + _ROUNDING)]))


def _simplest_between(low: Fraction, high: Fraction) -> Fraction:
    """By continued fractions: take out the whole part, and turn the rest over."""
    whole = floor(high)
    if whole >= low:
        return Fraction(whole)
    return whole + 1 / _simplest_between(1 / (high - whole), 1 / (low - whole))


def _probability(number: Number) -> Fraction:
    if not 0 <= (exact := _exact(number)) <= 1:
        raise ValueError(f"A probability lies between 0 and 1, and {number} does not.")
    return exact


def _joint(priors: Shares, likelihoods: Shares) -> dict[Any, Fraction]:
    """P(cause and E) for each cause."""
    prior, likelihood = _by_cause(priors), _by_cause(likelihoods)
    if lone := prior.keys() ^ likelihood.keys():
        raise ValueError(f"Each cause needs a prior and a likelihood, and cause {lone.pop()!r} has only one.")
    if (whole := sum(map(_probability, prior.values()))) != 1:
        raise ValueError(f"The priors must sum to 1, but sum to {whole}. Write a share that was rounded as '1/3'.")
    return {cause: multiply(prior[cause], likelihood[cause]) for cause in prior}


def _by_cause(shares: Shares) -> dict[Any, Number]:
    if isinstance(shares, str | set | frozenset) or not isinstance(shares, Iterable):
        raise TypeError(
            f"Give a probability for each cause, in a list or a dict, such as [0.01, 0.99]. Got {shares!r}."
        )
    return dict(shares.items() if hasattr(shares, "items") else enumerate(shares, 1))

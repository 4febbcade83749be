"""How much a row looks like those that were learned: the share of held-out rows that look less familiar.

A text is measured by its likeness: how much of it the winning class has seen, how much of it is known at all, and that
class's margin. Tuning keeps the quantiles of that. Cells are set against their columns' counts, and the oddest decides.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sweetbay.compute.kernel import Array, kernel

UNFAMILIAR = 0.05  # A row is unfamiliar under this.
_MOST_QUANTILES = 400
_MOST_DOUBT = 0.5
# Hesitation is a sign of a strange text. Being very sure is no sign of a familiar one, so the margin has a ceiling.
_LEAST_SURE, _SUREST, _PER_MARGIN = 0.001, 0.9, 0.5
_GROWTH = 2.6  # With a tenth more rows in the counts, the log-odds of a text's rank rise by about a tenth of this.


class Yardstick(NamedTuple):
    """How to work out a row's likeness, and what real rows reach."""

    # For each view that reads a text: of its scores, then of its coverage, then a constant that makes the mean 0.
    weights: dict[str, Array]
    quantiles: Array  # Of the held-out rows' likeness, at evenly spaced ranks.
    rows: int  # How many those were.
    text_decides: bool  # Whether texts give more of the evidence than cells do. Only then is an odd one doubted.

    def familiarity(self, likeness: Array) -> Array:
        """One new row in n + 1 lies under all of n held-out ones. Below those it falls toward 0 without ties."""
        least = 1 / (self.rows + 1)
        levels = np.linspace(least, 1 - least, len(self.quantiles))
        return np.interp(likeness, self.quantiles, levels) * np.exp(2 * np.minimum(likeness - self.quantiles[0], 0))

    def doubted_under(self) -> float:
        """A likeness from which on no row is doubted."""
        return float(np.quantile(self.quantiles, 2 * UNFAMILIAR)) if self.text_decides else -np.inf


def likeness(parts: Array, probabilities: Array, first: int = 0) -> Array:
    """Each row's, for its most probable class from `first` on. `parts` is (views, rows, classes).

    An empty text has the part NaN, and says nothing. A row of empty texts has the likeness NaN.

    >>> likeness(np.array([[[1.0], [2.0]], [[3.0], [np.nan]]]), np.array([[0.5], [0.5]])).round(2).tolist()
    [2.83, 2.0]
    """
    out = np.empty(len(probabilities))
    _likeness(parts, probabilities, first, out)
    return out


@kernel
def _likeness(parts: Array, probabilities: Array, first: int, out: Array) -> None:
    for row in range(len(out)):
        winner, total, texts = first, 0.0, 0.0
        for c in range(first, probabilities.shape[1]):
            if probabilities[row, c] > probabilities[row, winner]:
                winner = c
        for view in range(len(parts)):
            if parts[view, row, winner] == parts[view, row, winner]:
                total, texts = total + parts[view, row, winner], texts + 1
        p = min(max(probabilities[row, winner], _LEAST_SURE), _SUREST)
        out[row] = total / math.sqrt(texts) + _PER_MARGIN * math.log(p / (1 - p))


def quantiles_of(held_out: Array, share_held_out: float) -> Array:
    """Of the likeness that new rows will have. The held-out rows met counts that lacked this share of all rows.

    The ranks move and not the values, or a text that many rows share could fall under its own quantile.
    """
    ranks, odds = np.linspace(0, 1, min(len(held_out), _MOST_QUANTILES)), math.exp(_GROWTH * share_held_out)
    return np.quantile(held_out, ranks * odds / (ranks * odds + (1 - ranks)))


def of_oddest(parts: Iterable[Array], rows: int) -> Array:
    """From the familiarity of each part of some rows, that of the whole. NaN is a part that a row lacks.

    Of k independent parts, the oddest is under s in 1 - (1 - s) ** k of the rows (Šidák). Related parts make it rarer.

    >>> of_oddest([np.array([0.01, 0.5]), np.array([0.9, np.nan])], 2).round(4).tolist()
    [0.0199, 0.5]
    """
    least, count = np.full(rows, np.nan), np.zeros(rows)
    for part in parts:
        np.fmin(least, part, out=least)
        count += ~np.isnan(part)
    with np.errstate(divide="ignore"):
        return -np.expm1(np.maximum(count, 1) * np.log1p(-least))


def doubt(familiarity: Array) -> Array:
    """The weight of the prior in an unfamiliar text's probabilities.

    >>> doubt(np.array([0, 0.025, 0.05, 1])).tolist()
    [0.5, 0.25, 0.0, 0.0]
    """
    return _MOST_DOUBT * np.maximum(1 - familiarity / UNFAMILIAR, 0)


def toward_prior(probabilities: Array, doubt: Array, prior: Array) -> Array:
    """Mix each row with the prior, but never so far that another class would win, nor so that it gets surer.

    >>> toward_prior(np.array([[0.98, 0.02], [0.4, 0.6]]), np.array([0.5, 0.5]), np.array([0.7, 0.3])).round(2).tolist()
    [[0.84, 0.16], [0.49, 0.51]]
    """
    winners, surest = probabilities.argmax(1), probabilities.max(1)
    lead, handicap = surest[:, None] - probabilities, prior - prior[winners, None]
    tipping = np.divide(lead, lead + handicap, out=np.full(lead.shape, np.inf), where=handicap > 0)
    doubt = np.minimum(doubt, 0.9 * tipping.min(1)) * (surest > prior[winners])
    return probabilities + doubt[:, None] * (prior - probabilities)


def toward_cutoff(probabilities: Array, doubt: Array, cutoff: float) -> Array:
    """For several labels a row. Those above the cut-off stay above it."""
    return probabilities - doubt[:, None] * np.maximum(probabilities - cutoff, 0)

"""Scores of a category or a number for each class. Each is a log-likelihood, up to what all classes share."""

import numpy as np

from sweetbay.compute.kernel import Array

_TIED = 1 / 32  # A bucket with this share of the rows is taken to hold one repeated value.
_SMOOTHING = 0.5
_DEGREES_OF_FREEDOM = 10


def of_categories(counts: Array, class_totals: Array) -> Array:
    """(values, classes): log P(value | c) / P(value), smoothed with half a row's worth of P(value). Unseen scores 0."""
    seen = counts.sum(1, keepdims=True)
    overall = np.where(seen > 0, seen / max(class_totals.sum(), 1), 1.0)
    return np.where(seen > 0, np.log((counts / overall + _SMOOTHING) / (class_totals + _SMOOTHING)), 0.0)


def of_ranks(counts: Array, below: Array, up_to: Array, within: Array) -> Array:
    """Quantile bins with soft edges: a value is shared between the two bins whose middles its rank lies between.

    `counts` is a histogram. A value being scored has `below` buckets under it, and `up_to` with its own, and
    lies the share `within` of the way through its own.
    """
    ends = np.concatenate([[0], counts.sum(1).cumsum()])
    bins = int(np.clip(2 * ends[-1] ** (1 / 3), 4, 48))

    def between(rank: Array) -> tuple[Array, Array]:
        position = rank / ends[-1] * (bins - 1)
        lower = np.minimum(position.astype(np.intp), bins - 2)
        return lower, (position - lower)[:, None]

    lower, upper_share = between((ends[:-1] + ends[1:]) / 2)
    firsts, binned = np.flatnonzero(np.diff(lower, prepend=-1)), np.zeros((bins, counts.shape[1]))
    binned[lower[firsts]] = np.add.reduceat(counts * (1 - upper_share), firsts)
    binned[lower[firsts] + 1] += np.add.reduceat(counts * upper_share, firsts)
    own = ends[up_to] - ends[below]
    lower, upper_share = between(ends[below] + own * np.where(own < _TIED * ends[-1], within, 0.5))
    return of_categories(binned[lower] * (1 - upper_share) + binned[lower + 1] * upper_share, counts.sum(0))


def of_bell_curves(counts: Array, centres: Array, values: Array) -> Array:
    """Student's t, so that one wild value cannot outvote the row. Each class gets one more row of the usual spread."""
    scale, everyone, rows = np.abs(centres).max(), counts.sum(1), counts.sum(0)
    centres = centres / scale
    middle = (everyone * centres).sum() / everyone.sum()
    spread = np.sqrt((everyone * (centres - middle) ** 2).sum() / everyone.sum())
    if not spread > 0:
        return np.zeros((len(values), len(rows)))
    standard = ((centres - middle) / spread)[:, None]
    mean = (counts * standard).sum(0) / np.maximum(rows, 1)
    scatter = (counts * (standard - mean) ** 2).sum(0)
    variance = np.where(rows > 0, (scatter + (scatter.sum() + 1) / (rows.sum() + 1)) / (rows + 1), 1.0)
    with np.errstate(over="ignore"):
        distance = np.clip((values / scale - middle) / spread, -1e100, 1e100)[:, None] - mean
    tails = np.log1p(distance**2 / (variance * _DEGREES_OF_FREEDOM))
    return -0.5 * np.log(variance) - (_DEGREES_OF_FREEDOM + 1) / 2 * tails

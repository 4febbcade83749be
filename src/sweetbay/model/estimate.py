"""How well a model will do, from the fold scores that its fit made anyway."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.compute.threads import in_threads
from sweetbay.model import blend
from sweetbay.model.counts import Counts
from sweetbay.model.folds import FoldScores, join, score_groups, weight_slots
from sweetbay.model.margin import margin
from sweetbay.model.sample import Sample

_REFITS = 5
_FEW_ROWS = 4000
_GIVEAWAY = 0.01  # A column gives the label away if it alone is wrong this seldom, and ten times less than guessing.


class Estimate(NamedTuple):
    accuracy: float
    margin: float
    baseline: float
    rows: int
    giveaways: list[str]


def estimate(counts: Counts, sample: Sample, held_out: FoldScores, tuned: blend.Blend) -> Estimate:
    """Each row is judged by counts without its fold, and by a blend fitted without it too."""
    slots, rows = weight_slots(counts), held_out.copies.sum()

    def right(some: FoldScores, weights: blend.Blend, columns: list[str]) -> float:
        theta = np.zeros(some.scores.shape[2], np.float32)
        for name in columns:
            theta[slots[name]] = weights.weights.get(name, counts.views[name].plain_weights)
        used = np.flatnonzero(theta) if len(columns) == 1 else slice(None)
        logits = np.einsum("rck,k->rc", some.scores[:, :, used], theta[used])
        logits = logits + weights.offsets_of(counts.classes)[some.candidates] * some.telling[:, None]
        wins = _wins(logits + blend.log_shares(counts.rows)[some.candidates], some)
        return float((some.copies * some.fair)[wins].sum())

    # The rows being judged are in the counts behind the other rows' scores. With few rows that leaks, so those scores
    # are made again without them.
    leaks = tuned.rows and max(len(held_out.folds), len(sample.hashes)) < _FEW_ROWS and held_out.folds.max() >= _REFITS
    again = {}
    if leaks:
        pairs = list(combinations(range(_REFITS), 2))
        groups = score_groups(counts, sample, lambda folds: [np.isin(folds % _REFITS, pair) for pair in pairs])
        again = dict(zip(pairs, groups, strict=True))

    def judge(part: int) -> float:
        inside = held_out.folds % _REFITS == part
        others = join([scores for pair, scores in again.items() if part in pair]) if leaks else held_out
        refitted = blend.tune(counts, others.take(np.flatnonzero(others.folds % _REFITS != part)), start=tuned)
        return right(held_out.take(np.flatnonzero(inside)), refitted, list(slots))

    accuracy = sum(in_threads(judge, range(_REFITS))) / rows
    baseline = float(np.bincount(held_out.candidates[:, 0], held_out.copies).max() / rows)
    some = held_out.scores[:: len(held_out.scores) // 500 + 1]
    alone = [name for name, slot in slots.items() if some[:, :, slot].any((1, 2)).mean() > 0.1]
    if len(alone) < 2 or len({int(slot[0]) for slot in slots.values()}) < len(slots):
        alone = []  # The only real column is meant to give the label away, and shared weights cannot be told apart.
    sharp = blend.PLAIN._replace(weights={name: 4 * counts.views[name].plain_weights for name in alone})
    allowed = min(_GIVEAWAY, (1 - baseline) / 10)
    giveaways = [name for name in alone if 1 - right(held_out, sharp, [name]) / rows < allowed]
    return Estimate(accuracy, margin(accuracy, rows), baseline, round(rows), giveaways)


def _wins(logits: Array, some: FoldScores) -> Array:
    """Whether a row's own class comes first. A tie goes to the earlier class, as it does in predicting."""
    earlier = some.candidates < some.candidates[:, :1]
    return ~((logits > logits[:, :1]) | ((logits == logits[:, :1]) & earlier)).any(1)

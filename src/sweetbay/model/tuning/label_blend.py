"""The blend for several labels a row. All labels share its weights, so rare ones borrow from common ones."""

from typing import NamedTuple

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.compute.threads import in_threads
from sweetbay.model.counts import Counts
from sweetbay.model.head import sigmoid_fit
from sweetbay.model.head.sigmoid import Decision, Sigmoid
from sweetbay.model.head.sigmoid_fit import Pairs
from sweetbay.model.tuning.blend import LEAST_ROWS, PLAIN, Blend, Parameters, gaussian_prior
from sweetbay.model.tuning.fold_scores import PARTS
from sweetbay.model.tuning.label_folds import LabelFolds
from sweetbay.model.views.scaling import Scaling

_CUTOFFS = np.arange(50, 9, -1) / 100  # The best cut-off for F1 is half of that F1, so it is at most 1/2.
_PLAINLY_FALSE, _THINNING = 0.01, 5


class LabelEstimate(NamedTuple):
    micro_f1: float
    precision_at_1: float
    rows: int


def tune(counts: Counts, held_out: LabelFolds) -> Blend:
    rows = round(held_out.importance[np.unique(held_out.pairs.rows)].sum())
    if rows < LEAST_ROWS or len(np.unique(held_out.pairs.is_true)) < 2:
        return PLAIN
    fitted = _fit(counts, held_out.pairs, rows, PLAIN.for_counts(counts))
    decision = _best_decision(held_out.pairs, probabilities(counts, held_out.pairs, fitted))
    return Blend(fitted, fitted, counts.classes, counts.rows, rows, decision=decision)


def estimate(counts: Counts, held_out: LabelFolds, tuned: Blend) -> LabelEstimate | None:
    """Each part of the folds is judged by a blend that was fitted to the others. None if the model was not tuned."""
    if not tuned.rows:
        return None
    pairs, p = held_out.pairs, np.zeros(len(held_out.pairs.rows))

    def judge(part: int) -> None:
        is_judged = held_out.folds[pairs.rows] % PARTS == part
        refitted = _fit(counts, pairs.take(~is_judged), tuned.rows, tuned.best)
        p[is_judged] = probabilities(counts, pairs.take(is_judged), refitted)

    in_threads(judge, range(PARTS))
    is_top, rows = is_top_pair(pairs, p), held_out.importance.sum()
    at_1 = pairs.importance[is_top & pairs.is_true].sum() / rows
    missed = held_out.labels_left_out
    return LabelEstimate(_micro_f1(pairs, p, is_top, tuned.decision, missed), float(at_1), round(rows))


def probabilities(counts: Counts, pairs: Pairs, fitted: Parameters) -> Array:
    return pairs.probabilities(_log_odds(counts) + fitted.offsets, fitted.flat(counts))


def _fit(counts: Counts, pairs: Pairs, rows: int, start: Parameters) -> Parameters:
    pairs = _thinned(pairs, probabilities(counts, pairs, start))
    variance = pairs.scores[:: len(pairs.scores) // 5000 + 1].var(0, np.float64)
    weights, offsets = sigmoid_fit.fit(
        pairs, _log_odds(counts), gaussian_prior(counts, variance, rows), start.flat(counts)
    )
    return Parameters.of_flat(counts, weights, offsets)


def _thinned(pairs: Pairs, p: Array) -> Pairs:
    """Most pairs are false and plainly so. Of those, a few can stand for all."""
    is_plain = ~pairs.is_true & (p * pairs.importance < _PLAINLY_FALSE)
    kept = ~is_plain | (is_plain.cumsum() % _THINNING == 0)
    return pairs._replace(importance=pairs.importance * np.where(is_plain, _THINNING, 1)).take(kept)


def _log_odds(counts: Counts) -> Array:
    return Sigmoid.of(Scaling.of(counts.rows, counts.weights), np.zeros(len(counts.rows))).log_prior


def _best_decision(pairs: Pairs, p: Array) -> Decision:
    """That of the best micro F1. Of equally good ones it takes the most cautious."""
    is_top = is_top_pair(pairs, p)
    matters = is_top | pairs.is_true | (p >= _CUTOFFS.min())
    pairs, p, is_top = pairs._replace(scores=p).take(matters), p[matters], is_top[matters]
    decisions = [Decision(float(cutoff), at_least_one) for at_least_one in (False, True) for cutoff in _CUTOFFS]
    return max(decisions, key=lambda decision: _micro_f1(pairs, p, is_top, decision))


def is_top_pair(pairs: Pairs, p: Array) -> Array:
    """Whether each pair is the most probable of its row."""
    top = np.zeros(pairs.rows.max() + 1)
    np.maximum.at(top, pairs.rows, p)
    candidates = np.flatnonzero(p == top[pairs.rows])
    is_top = np.zeros(len(p), bool)
    is_top[candidates[np.unique(pairs.rows[candidates], return_index=True)[1]]] = True
    return is_top


def _micro_f1(pairs: Pairs, p: Array, is_top: Array, decision: Decision, missed: float = 0.0) -> float:
    said = pairs.importance * ((p >= decision.cutoff) | (is_top & decision.at_least_one))
    return float(2 * said[pairs.is_true].sum() / (said.sum() + pairs.importance[pairs.is_true].sum() + missed))

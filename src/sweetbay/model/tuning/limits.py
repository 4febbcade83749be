"""What the held-out scores say of a blend's limits: each class's precision, and how familiar real rows look."""

from typing import Any

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.model import familiarity
from sweetbay.model.counts import Counts
from sweetbay.model.cutoffs import Curves
from sweetbay.model.familiarity import Yardstick
from sweetbay.model.head.softmax import Softmax
from sweetbay.model.priors import log_prior
from sweetbay.model.tuning import label_blend
from sweetbay.model.tuning.blend import LEAST_ROWS, Blend
from sweetbay.model.tuning.fold_scores import FoldScores
from sweetbay.model.tuning.folds import weight_slots
from sweetbay.model.tuning.label_folds import LabelFolds


def with_limits(counts: Counts, held_out: FoldScores | LabelFolds, tuned: Blend, priors: Any) -> Blend:
    if not tuned.rows:
        return tuned
    if isinstance(held_out, LabelFolds):
        return _of_several_labels(counts, held_out, tuned)
    head = Softmax(log_prior(priors, counts.classes, counts.weights), tuned.best.offsets)
    weights = tuned.best.flat(counts)
    p = head.of_candidates(held_out.evidence(weights), held_out.has_evidence, held_out.candidates, held_out.stands_for)
    # The rows count as if their classes came in the mix of the priors.
    importance = held_out.importance * (np.exp(head.log_prior) / np.maximum(counts.weights, 1))[held_out.labels]
    importance *= held_out.importance.sum() / max(importance.sum(), 1e-300)
    is_own = np.arange(p.shape[1]) == 0
    curves = Curves.of(*np.broadcast_arrays(held_out.candidates, p, is_own, importance[:, None] * held_out.stands_for))
    if all(view.likeness is None for view in counts.views.values()):
        return tuned._replace(curves=curves)
    of_winners = held_out.scores[np.arange(len(p)), p.argmax(1)]
    of_winners[:, : held_out.own_scores.shape[1]] += held_out.own_scores
    text_decides = _text_decides(counts, held_out.scores[:: len(p) // 1000 + 1, 1], weights)
    return tuned._replace(
        curves=curves,
        yardstick=_yardstick(
            counts,
            of_winners,
            held_out.coverage,
            p.max(1),
            _fold_share(counts, held_out.folds, held_out.copies),
            text_decides,
        ),
    )


def _of_several_labels(counts: Counts, held_out: LabelFolds, tuned: Blend) -> Blend:
    pairs = held_out.pairs
    p = label_blend.probabilities(counts, pairs, tuned.best)
    is_top, weights = label_blend.is_top_pair(pairs, p), tuned.best.flat(counts)
    text_decides = _text_decides(counts, pairs.scores[:: len(p) // 1000 + 1], weights)
    return tuned._replace(
        curves=Curves.of(pairs.labels, p, pairs.is_true, pairs.importance),
        yardstick=_yardstick(
            counts,
            pairs.scores[is_top],
            held_out.coverage[pairs.rows[is_top]],
            p[is_top],
            _fold_share(counts, held_out.folds, held_out.copies),
            text_decides,
        ),
    )


def _yardstick(
    counts: Counts, scores: Array, coverage: Array, probabilities: Array, share: float, text_decides: bool
) -> Yardstick | None:
    """From each held-out row's scores and probability for its winning class. Each counts in standard deviations.

    A fold has that `share` of the rows.
    """
    wanted = np.zeros(scores.shape[1])
    slots = {name: slot for name, slot in weight_slots(counts).items() if counts.views[name].likeness is not None}
    for name, slot in slots.items():
        wanted[slot] = counts.views[name].likeness
    has_text = scores[:, wanted != 0].any(1)
    if np.count_nonzero(has_text) < LEAST_ROWS:
        return None
    scores, coverage, probabilities = scores[has_text].astype(np.float64), coverage[has_text], probabilities[has_text]
    weights, per_coverage = wanted * _per_deviation(scores), float(_per_deviation(coverage))
    likeness = familiarity.likeness((scores * weights).sum(1) + per_coverage * coverage, probabilities)
    by_view = {name: weights[slot] for name, slot in slots.items()}
    return Yardstick(by_view, per_coverage, familiarity.quantiles_of(likeness, share), len(likeness), text_decides)


def _fold_share(counts: Counts, folds: Array, copies: Array) -> float:
    return float(copies.sum() / len(np.unique(folds)) / counts.row_count)


def _per_deviation(values: Array) -> Array:
    """For each column. One that hardly varies is taken to vary by a hundredth, and one of zeros gets no weight."""
    return values.any(0) / (values.std(0) + 0.01 * np.abs(values).mean(0) + 1e-9)


def _text_decides(counts: Counts, scores: Array, weights: Array) -> bool:
    """Whether the evidence of texts varies more than that of cells does."""
    of_texts = np.zeros(len(weights), bool)
    for name, slot in weight_slots(counts).items():
        of_texts[slot] = counts.views[name].likeness is not None
    return bool((scores * (weights * of_texts)).sum(1).std() >= (scores * (weights * ~of_texts)).sum(1).std())

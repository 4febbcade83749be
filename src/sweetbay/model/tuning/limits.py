"""What the held-out scores say of a blend's limits: each class's precision, and how familiar real rows look."""

from typing import Any, NamedTuple

import numpy as np

from sweetbay.columns.spec import TEXT
from sweetbay.compute.kernel import Array
from sweetbay.model import familiarity
from sweetbay.model.counts import Counts
from sweetbay.model.cutoffs import PrecisionCurves
from sweetbay.model.familiarity import Yardstick
from sweetbay.model.head.softmax import Softmax
from sweetbay.model.priors import log_prior
from sweetbay.model.tuning import label_blend
from sweetbay.model.tuning.blend import LEAST_ROWS, Blend
from sweetbay.model.tuning.fold_scores import FoldScores
from sweetbay.model.tuning.folds import weight_slots
from sweetbay.model.tuning.label_folds import LabelFolds


class _Winners(NamedTuple):
    """Each held-out row's most probable class."""

    scores: Array  # (rows, weights)
    probabilities: Array
    coverage: Array  # As in `FoldScores`.


def with_limits(counts: Counts, held_out: FoldScores | LabelFolds, tuned: Blend, priors: Any) -> Blend:
    if not tuned.rows:
        return tuned
    if isinstance(held_out, LabelFolds):
        return _of_several_labels(counts, held_out, tuned)
    head = Softmax(log_prior(priors, counts.classes, counts.weights), tuned.best.offsets)
    weights = tuned.best.flat(counts)
    p = head.of_candidates(held_out.evidence(weights), held_out.has_evidence, held_out.candidates, held_out.stands_for)
    curves = curves_of(counts, held_out, p, head.log_prior)
    if all(view.likeness is None for view in counts.views.values()):
        return tuned._replace(curves=curves)
    of_winners = held_out.scores[np.arange(len(p)), p.argmax(1)]
    of_winners[:, : held_out.own_scores.shape[1]] += held_out.own_scores
    winners = _Winners(of_winners, p.max(1), held_out.coverage)
    text_decides = _text_decides(counts, held_out.scores[:: len(p) // 1000 + 1, 1], weights)
    return tuned._replace(curves=curves, yardstick=_yardstick(counts, held_out, winners, text_decides))


def curves_of(counts: Counts, held_out: FoldScores, p: Array, prior: Array) -> PrecisionCurves:
    """From the probabilities of the rows' candidates. The rows count as if they came in the mix of the log `prior`."""
    importance = held_out.importance * (np.exp(prior) / np.maximum(counts.weights, 1))[held_out.labels]
    importance *= held_out.importance.sum() / max(importance.sum(), 1e-300)
    is_own = np.arange(p.shape[1]) == 0
    return PrecisionCurves.of(
        *np.broadcast_arrays(held_out.candidates, p, is_own, importance[:, None] * held_out.stands_for)
    )


def _of_several_labels(counts: Counts, held_out: LabelFolds, tuned: Blend) -> Blend:
    pairs = held_out.pairs
    p = label_blend.probabilities(counts, pairs, tuned.best)
    is_top, curves = (
        label_blend.is_top_pair(pairs, p),
        PrecisionCurves.of(pairs.labels, p, pairs.is_true, pairs.importance),
    )
    winners = _Winners(pairs.scores[is_top], p[is_top], held_out.coverage[pairs.rows[is_top]])
    text_decides = _text_decides(counts, pairs.scores[:: len(p) // 1000 + 1], tuned.best.flat(counts))
    return tuned._replace(curves=curves, yardstick=_yardstick(counts, held_out, winners, text_decides))


def _yardstick(
    counts: Counts, held_out: FoldScores | LabelFolds, winners: _Winners, text_decides: bool
) -> Yardstick | None:
    """Each score counts in standard deviations. A column that hardly any row fills is not measured."""
    slots = {name: slot for name, slot in weight_slots(counts).items() if counts.views[name].likeness is not None}
    weights, parts, has_evidence = {}, [], np.zeros(len(winners.scores), bool)
    for (name, slot), coverage in zip(slots.items(), winners.coverage.T, strict=True):
        measures, is_filled = np.column_stack([winners.scores[:, slot], coverage]), ~np.isnan(coverage)
        if np.count_nonzero(is_filled) >= LEAST_ROWS:
            own = np.append(np.asarray(counts.views[name].likeness), 1) * _per_deviation(measures[is_filled])
            part = (measures * own).sum(1)
            weights[name] = np.append(own, -part[is_filled].mean())
            parts.append(part + weights[name][-1])
            has_evidence |= is_filled & winners.scores[:, slot].any(1)
    if np.count_nonzero(has_evidence) < LEAST_ROWS:
        return None
    likeness = familiarity.likeness(np.array(parts)[:, :, None], winners.probabilities.reshape(-1, 1))[has_evidence]
    fold_share = held_out.copies.sum() / len(np.unique(held_out.folds)) / counts.row_count
    return Yardstick(weights, familiarity.quantiles_of(likeness, fold_share), len(likeness), text_decides)


def _per_deviation(values: Array) -> Array:
    """For each column. One that hardly varies is taken to vary by a hundredth, and one of zeros gets no weight."""
    return values.any(0) / (values.std(0) + 0.01 * np.abs(values).mean(0) + 1e-9)


def _text_decides(counts: Counts, scores: Array, weights: Array) -> bool:
    """Whether the evidence of texts varies more than that of cells does."""
    of_texts = np.zeros(len(weights), bool)
    for name, slot in weight_slots(counts).items():
        of_texts[slot] = counts.schema[counts.views[name].column].broad == TEXT
    return bool((scores * (weights * of_texts)).sum(1).std() >= (scores * (weights * ~of_texts)).sum(1).std())

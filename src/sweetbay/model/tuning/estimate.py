"""How well a model will do, from the fold scores that its fit made anyway."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from sweetbay.columns.spec import TEXT
from sweetbay.compute.kernel import Array
from sweetbay.compute.threads import in_threads
from sweetbay.model.counts import Counts
from sweetbay.model.head.softmax import Softmax
from sweetbay.model.priors import log_prior
from sweetbay.model.tuning import blend
from sweetbay.model.tuning.blend import Blend, Parameters
from sweetbay.model.tuning.fold_scores import PARTS, FoldScores, join
from sweetbay.model.tuning.folds import MANY_CLASSES, score_groups, weight_slots
from sweetbay.model.tuning.joint_folds import as_batch, with_joint_scores
from sweetbay.model.tuning.margin import margin
from sweetbay.model.tuning.sample import Sample
from sweetbay.model.tuning.search import search, spares_a_part

_MOST_LEAK = 0.002
_GIVEAWAY = 0.01  # A column gives the label away if it alone is wrong this seldom, and ten times less than guessing.


class JudgedRows(NamedTuple):
    """Held-out rows, as a blend that never saw them judges them."""

    candidates: Array  # (rows, candidates): as in `FoldScores`
    probabilities: Array  # (rows, candidates)
    importance: Array
    right: Array  # (1,): the summed importance of the rows whose own class comes first


class Estimate(NamedTuple):
    accuracy: float
    margin: float
    baseline: float
    rows: int
    giveaways: list[str]
    judged: JudgedRows


def estimate(counts: Counts, sample: Sample, held_out: FoldScores, tuned: Blend, priors: object = None) -> Estimate:
    """Each row is judged by counts without its fold, and by a blend and combinations that were found without it too.

    If the search spared a part of the rows, only that part is judged. Otherwise it is repeated without each part.
    """
    prior, apart = log_prior(priors, counts.classes, counts.weights), counts.apart()
    baseline = float(np.bincount(held_out.labels, held_out.importance).max() / held_out.importance.sum())
    giveaways, parts = _giveaways(apart, held_out, baseline), range(PARTS)
    searches_anew = bool(counts.combinations) and not spares_a_part(held_out)
    if searches_anew:
        counts, tuned = apart, tuned.without_combinations()
        held_out = held_out._replace(scores=held_out.scores[:, :, : len(tuned.best.flat(apart))].copy())
    elif counts.combinations:
        parts = range(1)
    rows = held_out.importance[held_out.folds % PARTS < len(parts)].sum()

    def judge_all(training: list[FoldScores], searching: bool = False) -> JudgedRows:
        def judge(part: int) -> JudgedRows:
            judged = held_out.take(np.flatnonzero(held_out.folds % PARTS == part))
            others = training[part].folds % PARTS != part
            refitted = blend.refit(counts, training[part].only(others), tuned)
            if not searching:
                return _judge(counts, judged, refitted, prior)
            searched = training[part].take(np.flatnonzero(others))
            return _judge(*_searched(counts, sample, searched, judged, refitted), prior)

        return JudgedRows(*map(np.concatenate, zip(*in_threads(judge, parts), strict=True)))

    training = [held_out] * PARTS
    judged = judge_all(training)
    accuracy = float(judged.right.sum() / rows)
    may_leak = tuned.rows and held_out.folds.max() >= PARTS and _may_leak(held_out, accuracy - baseline)
    may_leak = may_leak and len(counts.classes) <= MANY_CLASSES  # Among so many, noise hardly ever picks the right one.
    if may_leak:
        training = _scores_without_each_part(counts, sample, parts)
    if may_leak or searches_anew:
        judged = judge_all(training, searches_anew)
        accuracy = float(judged.right.sum() / rows)
    return Estimate(accuracy, margin(accuracy, rows), baseline, round(rows), giveaways, judged)


def _searched(
    counts: Counts, sample: Sample, training: FoldScores, judged: FoldScores, fitted: Parameters
) -> tuple[Counts, FoldScores, Parameters]:
    """The counts, the judged rows' scores and the blend, with the combinations that the training rows alone give."""
    if not (found := search(counts, sample, training, fitted)):
        return counts, judged, fitted
    joint = counts.for_combinations(found.combinations)
    joint.add(as_batch(counts, sample, training, found.combinations.columns))
    both = counts.apart()
    both.adopt(joint)
    tuned = blend.tune(both, with_joint_scores(joint, sample, training, training.folds), found.start(both))
    return both, with_joint_scores(joint, sample, judged, None), tuned.best


def _may_leak(held_out: FoldScores, gain: float) -> bool:
    """The rows being judged are in the counts behind the other rows' scores, so each weight learns a little of them.

    On generated noise that adds about weights / (15 * rows * gain) to the accuracy, where the gain is over guessing.
    """
    return bool(held_out.scores.shape[2] / (15 * held_out.importance.sum()) > _MOST_LEAK * gain)


def _scores_without_each_part(counts: Counts, sample: Sample, parts: range) -> list[FoldScores]:
    """For each of the first few parts, scores from counts that lack both that part and the scored row's own."""
    pairs = [pair for pair in combinations(range(PARTS), 2) if pair[0] in parts]
    groups = score_groups(counts, sample, lambda folds: [np.isin(folds % PARTS, pair) for pair in pairs])

    def without(part: int) -> FoldScores:
        relevant = [group for pair, group in zip(pairs, groups, strict=True) if part in pair]
        return join([group.take(np.flatnonzero(group.folds % PARTS != part)) for group in relevant])

    return list(map(without, parts))


def _judge(counts: Counts, some: FoldScores, fitted: Parameters, prior: Array) -> JudgedRows:
    head, evidence = Softmax(prior, fitted.offsets), some.evidence(fitted.flat(counts))
    probabilities = head.of_candidates(evidence, some.has_evidence, some.candidates, some.stands_for)
    return JudgedRows(some.candidates, probabilities, some.importance, np.array([_wins(head, evidence, some)]))


def _wins(head: Softmax, evidence: Array, some: FoldScores) -> float:
    """The summed importance of the rows whose own class comes first. A tie goes to the earlier class, as in predict."""
    logits = head.to_logits(np.ascontiguousarray(evidence, np.float64), some.has_evidence, some.candidates)
    earlier = some.candidates < some.candidates[:, :1]
    beaten = ((logits > logits[:, :1]) | ((logits == logits[:, :1]) & earlier)).any(1)
    return float(some.importance[some.class_remains & ~beaten].sum())


def _giveaways(counts: Counts, held_out: FoldScores, baseline: float) -> list[str]:
    """The columns that alone give the label away. A text, or the only column that says anything, is meant to."""
    slots, rows = weight_slots(counts), held_out.importance.sum()
    if len({int(slot[0]) for slot in slots.values()}) < len(slots):
        return []  # Columns that share their weights cannot be told apart.
    some = held_out.scores[:: len(held_out.scores) // 500 + 1]
    filled = [name for name, slot in slots.items() if some[:, :, slot].any((1, 2)).mean() > 0.1]
    head = Softmax(log_prior(None, counts.classes, counts.weights), np.zeros(len(counts.classes)))

    def gives_away(name: str) -> bool:
        sharpened = 4 * counts.views[name].plain_weights
        evidence = np.einsum("rck,k->rc", held_out.scores[:, :, slots[name]], sharpened)
        return 1 - _wins(head, evidence, held_out) / rows < min(_GIVEAWAY, (1 - baseline) / 10)

    suspects = [name for name in filled if counts.schema[counts.views[name].column].broad != TEXT]
    return [counts.views[name].column for name in suspects if gives_away(name)] if len(filled) > 1 else []

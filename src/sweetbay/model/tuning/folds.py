"""Score each row of the sample against the counts minus its fold's. No model is refitted."""

import math
from collections.abc import Callable

import numpy as np

from sweetbay.columns.encoding import positions_in
from sweetbay.compute.kernel import Array, at, kernel
from sweetbay.compute.threads import in_threads_if
from sweetbay.model import cells as cell_forms
from sweetbay.model.counts import Counts
from sweetbay.model.head.softmax import Softmax
from sweetbay.model.priors import log_shares
from sweetbay.model.targets import Targets
from sweetbay.model.tuning.dealing import FOLDS, Deal, deal
from sweetbay.model.tuning.fold_scores import SCORES_FOR_THREADS, FoldScores, join
from sweetbay.model.tuning.joint_folds import with_joint_scores
from sweetbay.model.tuning.rivals import ranked_classes, rival_ranks
from sweetbay.model.tuning.sample import Sample
from sweetbay.model.views.held_out import HeldOut
from sweetbay.model.views.panel import Panel
from sweetbay.model.views.scores import weighted_sum

MANY_CLASSES = 256  # With more, only weights are tuned.
_MOST_SCORES = 1 << 17  # Rows times classes in a fold. More classes get more folds.
_MOST_AT_ONCE = 1 << 22  # Scores of several folds that are held out together.
_FEWEST_AT_ONCE = 48  # Rows. For so many, there may be four times as many scores.
# With many classes only so many folds are scored, unless that leaves too few rows. A text has more weights to fit.
_ENOUGH_FOLDS, _ENOUGH_TEXT_FOLDS = 16, 64
_FEWEST_ROWS, _FEWEST_TEXTS = 500, 1000
# Past any of these, only some of the folds are scored.
_MOST_SCORED_ROWS, _MOST_SCORED_TEXTS, _MOST_KEPT_SCORES = 60_000, 8_000, 1 << 25
_MOST_OWN_WEIGHTS = 160  # In a wider table, the columns of one kind share their weights.


def weight_slots(counts: Counts) -> dict[str, Array]:
    """For each view, which weight each of its scores gets."""
    pooled_weights = sum(len(view.plain_weights) for view in counts.views.values() if view.penalty_group.pooled)
    slots: dict[str, Array] = {}
    shared: dict[tuple[str, int], Array] = {}  # By kind of column and number of scores.
    used = 0
    for name, view in counts.views_in_order().items():
        if not view.is_tuned:
            continue
        kind = counts.schema[view.column].kind, len(view.plain_weights)
        shares = (view.penalty_group.pooled and pooled_weights > _MOST_OWN_WEIGHTS) or used > 2 * _MOST_OWN_WEIGHTS
        if shares and kind in shared and name not in counts.joint_views:
            slots[name] = shared[kind]
            continue
        slots[name] = used + np.arange(len(view.plain_weights))
        used += len(view.plain_weights)
        if shares:
            shared[kind] = slots[name]
    return slots


def weight_count(slots: dict[str, Array]) -> int:
    return max((int(slot[-1]) + 1 for slot in slots.values()), default=0)


def score_folds(counts: Counts, sample: Sample) -> FoldScores:
    """The scores of the columns' own views. `with_joint_scores` adds those of combinations."""

    def choose(folds: Array) -> list[Array]:
        groups = folds % _group_count(counts, sample, len(folds), int(folds.max()) + 1)
        return [groups == group for group in np.unique(groups)]

    return join(*_own_scores(counts, sample, choose))


def _group_count(counts: Counts, sample: Sample, rows: int, folds: int) -> int:
    """Each fold costs a pass over a number's counts. So folds of a table that are small beside the model are held
    out several at a time, up to a tenth of its rows.
    """
    if sample.batch.fingerprints or sample.copies.sum() > 2 * len(sample.copies):
        return folds
    width = weight_count(weight_slots(counts))
    scores_a_row = width * (len(counts.classes) + len(rival_ranks(len(counts.classes))[0]))  # All, and those kept.
    share = rows * sample.copies.mean() / counts.rows.sum()
    # Very many classes would leave a few rows in each of very many groups, and time would grow with their square.
    at_once = min(max(_MOST_AT_ONCE, _FEWEST_AT_ONCE * scores_a_row), 4 * _MOST_AT_ONCE)
    return min(max(math.ceil(share * FOLDS), math.ceil(rows * scores_a_row / at_once), 2), folds)


def score_groups(counts: Counts, sample: Sample, choose: Callable[[Array], list[Array]]) -> list[FoldScores]:
    """`choose` is given each row's fold, and says which rows are held out together."""

    def with_joint(own: FoldScores) -> FoldScores:
        return with_joint_scores(counts, sample, own, np.zeros(len(own.rows), int))

    groups, _ = _own_scores(counts, sample, choose)
    return in_threads_if(sum(own.candidates.size for own in groups) > SCORES_FOR_THREADS, with_joint, groups)


def _own_scores(
    counts: Counts, sample: Sample, choose: Callable[[Array], list[Array]]
) -> tuple[list[FoldScores], Array]:
    """Each group's scores from the columns' own views, and the one array that holds them all."""
    classes, slots = len(counts.classes), weight_slots(counts.apart())
    plain = np.zeros(weight_count(slots))
    for name, slot in slots.items():
        plain[slot] = counts.views[name].plain_weights
    plain_head = Softmax(log_shares(counts.weights), np.zeros(classes))
    ranks, stands_for = rival_ranks(classes)
    labels = sample.batch.targets.renumbered(positions_in(sample.batch.classes, counts.classes)).labels
    dealt, dealt_folds = _in_folds(counts, sample, labels, len(ranks) * len(plain))

    groups = list(map(np.flatnonzero, choose(dealt_folds)))
    ends = np.cumsum([0, *map(len, groups)])
    room = np.empty((ends[-1], len(ranks), len(plain)), np.float32)
    views = {name: counts.views[name] for name in slots}
    panel, inputs = Panel(views, slots), [column for view in views.values() for column in view.inputs]
    own_width = len(plain) if any(view.likeness is not None for view in views.values()) else 0

    def score(group: int) -> FoldScores:
        chosen, kept = groups[group], room[ends[group] : ends[group + 1]]
        rows, _, copies, importance, may_have_more = (array[chosen] for array in dealt)
        targets = Targets.single(labels[rows], sample.weight_of_copies(rows, copies))
        held_out = HeldOut(targets, copies, may_have_more)
        scaling = held_out.scaling(counts.rows, counts.weights)
        scores, has_evidence = np.zeros((len(rows), len(plain), classes)), np.zeros(len(rows), bool)
        columns = {column: cell_forms.pick(sample.batch.cells[column], rows) for column in inputs}
        coverage = panel.add_scores(columns, scaling, held_out, scores, has_evidence)
        logits = plain_head.to_logits(weighted_sum(scores, plain), has_evidence)
        candidates = ranked_classes(logits, targets.labels, ranks)
        _measure_from_first(scores, candidates, kept)
        about_rows = dealt_folds[chosen], scaling.rows[targets.labels] > 0, has_evidence, rows, copies, targets.weights
        own_scores = scores[np.arange(len(rows)), :own_width, targets.labels].astype(np.float32)
        return FoldScores(kept, candidates, stands_for, importance, *about_rows, own_scores, coverage)

    is_long = bool(sample.batch.fingerprints) or len(dealt_folds) * classes > SCORES_FOR_THREADS
    return in_threads_if(is_long, score, range(len(groups))), room


def _in_folds(counts: Counts, sample: Sample, labels: Array, scores_a_row: int) -> tuple[Deal, Array]:
    """The rows to score, and each one's fold. Folds are small enough, and no more than time and memory allow."""
    dealt, classes = deal(sample, counts.stop_list), len(counts.classes)
    # A fold that takes a larger share of one class than of another would bias the offsets, so such folds are small.
    taken = (np.bincount(labels, sample.copies, classes) / np.maximum(counts.rows, 1))[counts.rows > 100]
    least = 5 * FOLDS if len(taken) and np.ptp(taken) > 0.25 else FOLDS
    needed = math.ceil(len(dealt.rows) * classes / _MOST_SCORES)
    has_text = bool(sample.batch.fingerprints)
    most_rows = _MOST_SCORED_TEXTS if has_text else _MOST_SCORED_ROWS
    share = min(1, min(most_rows, _MOST_KEPT_SCORES / max(scores_a_row, 1)) / len(dealt.rows))
    if classes > MANY_CLASSES:
        enough, fewest = (_ENOUGH_TEXT_FOLDS, _FEWEST_TEXTS) if has_text else (_ENOUGH_FOLDS, _FEWEST_ROWS)
        share = min(share, max(enough / needed, fewest / len(dealt.rows)))
    count = max(round(least / share), needed)
    folds = dealt.turns % count
    scored = folds < round(count * share)
    return Deal(*(array[scored] for array in dealt)), folds[scored]


@kernel
def _measure_from_first(scores: Array, candidates: Array, out: Array) -> None:
    for row in range(len(out)):
        own = at(candidates[row, 0])
        for r in range(out.shape[1]):
            for k in range(out.shape[2]):
                out[row, r, k] = scores[row, k, at(candidates[row, r])] - scores[row, k, own]

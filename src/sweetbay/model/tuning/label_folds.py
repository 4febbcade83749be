"""Held-out scores for several labels a row: of each row's own labels, its strongest rivals, and a few for the rest."""

import math
from typing import NamedTuple

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.compute.threads import in_threads
from sweetbay.model import cells as cell_forms
from sweetbay.model.all_rows import ALL_ROWS
from sweetbay.model.counts import Counts
from sweetbay.model.head.sigmoid import Sigmoid
from sweetbay.model.head.sigmoid_fit import Pairs
from sweetbay.model.tuning.dealing import FOLDS, deal
from sweetbay.model.tuning.folds import weight_count, weight_slots
from sweetbay.model.tuning.label_cells import targets_in_cells
from sweetbay.model.tuning.rivals import ranked_classes, rival_ranks
from sweetbay.model.tuning.sample import Sample
from sweetbay.model.views.held_out import HeldOut

_MOST_SCORES = 1 << 16  # Rows times labels in a fold.
_MOST_PAIRS, _LEAST_ROWS = 110_000, 2000  # Past both, only some of the folds are scored.
_LEAST_LOGIT = -1000.0


class LabelFolds(NamedTuple):
    pairs: Pairs
    importance: Array  # (rows,): as in `FoldScores`
    folds: Array  # (rows,)
    copies: Array  # (rows,)
    coverage: Array  # (rows, views that have `likeness`)
    labels_left_out: float  # The importance of the rows' labels that are in no pair, and could not have been found.


def score_label_folds(counts: Counts, sample: Sample) -> LabelFolds:
    """A row about which no view says anything has no pairs."""
    classes, slots = len(counts.classes), weight_slots(counts)
    width = weight_count(slots)
    ranks, stands_for = rival_ranks(classes)
    dealt, targets = deal(sample, counts.stop_list), targets_in_cells(sample.batch, counts.classes)
    share = min(1, max(_MOST_PAIRS / max(len(ranks), 1), _LEAST_ROWS) / len(dealt.rows))
    count = max(round(FOLDS / share), math.ceil(len(dealt.rows) * classes / _MOST_SCORES))
    folds = dealt.turns % count
    scored = np.flatnonzero(folds < round(count * share))
    measuring = [name for name in slots if counts.views[name].likeness is not None]
    coverage = np.zeros((len(scored), len(measuring)))

    def score(fold: int) -> Pairs:
        numbers = np.flatnonzero(folds[scored] == fold)
        rows, _, copies, importance, may_have_more = (array[scored[numbers]] for array in dealt)
        own = targets.take(rows)
        own = own._replace(weights=np.rint(own.weights * (copies / sample.copies[rows])[own.rows]).astype(np.int64))
        held_out = HeldOut(own, copies, may_have_more)
        scaling = held_out.scaling(counts.rows, counts.weights)
        logits, has_evidence, of_views = np.zeros((len(rows), classes)), np.zeros(len(rows), bool), {}
        for name in slots:
            view = counts.views[name]
            columns = {column: cell_forms.pick(sample.batch.cells[column], rows) for column in view.inputs}
            of_views[name] = view.scores(columns, scaling, held_out)
            of_views[name].add_evidence(view.plain_weights, logits, has_evidence)
            if name in measuring:
                coverage[numbers, measuring.index(name)] = of_views[name].coverage
        Sigmoid.of(scaling, np.zeros(classes)).to_logits(logits, has_evidence)
        # A label that went with the fold would teach that no evidence is a good sign.
        counts_for = (
            _rivals(logits, own.rows, own.labels, ranks, stands_for) * (scaling.rows > 0) * has_evidence[:, None]
        )
        pair_rows, labels = np.nonzero(counts_for)
        scores = np.zeros((len(labels), width), np.float32)
        for name, slot in slots.items():
            scores[:, slot[0] : slot[-1] + 1] += of_views[name].of_pairs(pair_rows, labels)
        is_true = np.isin(pair_rows * classes + labels, own.rows * classes + own.labels)
        return Pairs(scores, labels, is_true, importance[pair_rows] * counts_for[pair_rows, labels], numbers[pair_rows])

    pairs = Pairs(*map(np.concatenate, zip(*in_threads(score, np.unique(folds[scored]).tolist()), strict=True)))
    importance, labels_a_row = dealt.importance[scored], np.diff(targets.starts)[dealt.rows[scored]] - 1
    left_out = float((importance * labels_a_row).sum() - pairs.importance[pairs.is_true].sum())
    return LabelFolds(
        pairs.take(pairs.labels.argsort(kind="stable")),
        importance,
        folds[scored],
        dealt.copies[scored],
        coverage,
        left_out,
    )


def _rivals(logits: Array, rows: Array, labels: Array, ranks: Array, stands_for: Array) -> Array:
    """(rows, classes): for how many labels each stands, or 0 if it is not kept. Row `rows[i]` has `labels[i]`."""
    logits = np.maximum(logits, _LEAST_LOGIT)
    logits[rows, labels] = 2 * _LEAST_LOGIT  # They are kept anyway, so they come last.
    counts_for = np.zeros(logits.shape)
    np.put_along_axis(counts_for, ranked_classes(logits, np.full(len(logits), ALL_ROWS), ranks), stands_for, axis=1)
    counts_for[rows, labels] = 1
    counts_for[:, ALL_ROWS] = 0
    return counts_for

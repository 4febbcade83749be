"""Find the labels that the other rows speak against.

All rows are counted, and the blend is tuned as in any fit. Each fold is then scored against the counts minus its own,
so nothing is refitted. Copies and near-copies share a fold, and cannot vouch for each other.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sweetbay.columns.encoding import positions_in
from sweetbay.columns.label_sets import are_label_sets
from sweetbay.compute.kernel import Array
from sweetbay.compute.threads import in_threads
from sweetbay.model import cells as cell_forms
from sweetbay.model.counts import Batch
from sweetbay.model.model import Model
from sweetbay.model.second_pass import over_lone_batch
from sweetbay.model.settling import Examples
from sweetbay.model.targets import Targets, checked_weights
from sweetbay.model.tuning.dealing import Deal, deal
from sweetbay.model.tuning.row_hashes import row_hashes
from sweetbay.model.tuning.sample import Sample
from sweetbay.model.views.held_out import HeldOut

_ODDS = 10  # Another label is at least so many times as probable as a doubtful one.
# And the label's rows are on average so many times as sure of it. Else all of a rare class would be listed.
_UNUSUAL = 5
_FOLDS, _SCORES_AT_ONCE = 20, 1 << 21
_FEW_REPEATS = 10


class _Opinions(NamedTuple):
    """What the other rows say of each row."""

    of_label: Array  # The log of its own label's probability.
    suggestions: Array  # The most probable other class.
    of_suggestion: Array
    has_evidence: Array


def check_auditable(y: Any) -> None:
    if are_label_sets(y):
        raise ValueError("audit takes one label a row, and these rows have several. Audit each label as yes or no.")


def audit(model: Model, examples: Examples) -> pa.Table:
    """Fit a new model to the rows, and list their doubtful labels, the least probable first. Rows count from 0."""
    batch = _fit(model, examples)
    distinct, items = _distinct(batch, model.counts.classes)
    labels, dealt = distinct.batch.targets.labels, _deal(distinct, model)
    opinions = _opinions(model, distinct, dealt)

    usual = np.bincount(labels, np.exp(opinions.of_label))[labels] / np.bincount(labels)[labels]
    shares = model.counts.weights / model.counts.weights.sum()
    is_doubtful = opinions.has_evidence & (opinions.of_suggestion - opinions.of_label >= math.log(_ODDS))
    is_doubtful &= np.exp(opinions.of_label) * _UNUSUAL <= np.maximum(usual, shares[labels])

    best = _best_labelled_copies(distinct, dealt, opinions.of_label)
    suggestions = np.where(is_doubtful, opinions.suggestions, labels[best])
    probabilities = np.exp(np.where(is_doubtful, opinions.of_suggestion, opinions.of_label[best]))
    rows = np.flatnonzero((suggestions != labels)[items])
    rows = rows[np.lexsort((items[rows], opinions.of_label[items[rows]]))]
    counted = np.arange(len(items))
    if examples.weights is not None and np.ndim(examples.weights):  # Rows of weight 0 were left out.
        counted = np.flatnonzero(checked_weights(examples.weights, len(examples.weights)))
    classes, listed = pa.array(model.counts.classes), items[rows]
    return pa.table(
        {
            "row": counted[rows],
            "label": classes.take(labels[listed]),
            "suggestion": classes.take(suggestions[listed]),
            "probability": probabilities[listed],
        }
    )


def _fit(model: Model, examples: Examples) -> Batch:
    """As `Model.fit` does, but keep all rows as they were counted."""
    (converted,) = model.settle([examples])
    batch = model.count(converted)
    if np.count_nonzero(model.counts.rows) < 2:
        raise ValueError("The rows that count have fewer than two different labels, so none can be doubted.")
    if not model.counts.views:
        raise ValueError("Every column but the label is empty or ignored, so there is nothing to judge labels by.")
    model.tune_on(Sample.of(batch), over_lone_batch(batch) or model.second_pass_over([converted]))
    return batch


def _distinct(batch: Batch, classes: Array) -> tuple[Sample, Array]:
    """A sample without bounds, which has each distinct row and label once; and each row's place in it."""
    labels = positions_in(batch.classes, classes)[batch.targets.labels]
    hashes = row_hashes(batch.cells | batch.fingerprints, len(labels))
    order = np.lexsort((labels, hashes))
    is_new = np.append(True, (np.diff(hashes[order]) != 0) | (np.diff(labels[order]) != 0))
    starts, items = np.flatnonzero(is_new), np.empty_like(order)
    items[order], rows = is_new.cumsum() - 1, order[starts]
    distinct = Batch(
        {name: cell_forms.take(column, rows) for name, column in batch.cells.items()},
        classes,
        Targets.single(labels[rows], np.add.reduceat(batch.targets.weights[order], starts)),
        {name: column[rows] for name, column in batch.fingerprints.items()},
    )
    return Sample(distinct, hashes[rows], np.diff(starts, append=len(order)), int(hashes.max()), True), items


def _deal(distinct: Sample, model: Model) -> Deal:
    """As for tuning. But among texts that seldom repeat, a few repeats of a very short one are copies too."""
    dealt, batch = deal(distinct, model.counts.stop_list), distinct.batch
    if batch.cells.keys() != batch.fingerprints.keys() or distinct.copies.mean() >= 2:
        return dealt
    same = distinct.hashes.searchsorted(distinct.hashes)  # The first item with the same cells.
    has_text = np.any(list(batch.fingerprints.values()), axis=0)
    are_copies = has_text & (np.bincount(same, distinct.copies)[same] <= _FEW_REPEATS)
    return dealt._replace(turns=np.where(are_copies[dealt.rows], _first_turns(dealt)[same[dealt.rows]], dealt.turns))


def _first_turns(dealt: Deal) -> Array:
    """Of each distinct row and label."""
    return dealt.turns[np.unique(dealt.rows, return_index=True)[1]]


def _opinions(model: Model, distinct: Sample, dealt: Deal) -> _Opinions:
    scores_a_row = len(model.counts.classes) * max(len(view.plain_weights) for view in model.counts.views.values())
    folds = dealt.turns % max(_FOLDS, math.ceil(len(dealt.rows) * scores_a_row / _SCORES_AT_ONCE))
    order = folds.argsort(kind="stable")
    ends = np.flatnonzero(np.diff(folds[order])) + 1
    model.predictor()  # Made once, before threads ask for it.
    found = in_threads(
        partial(_judge_fold, model, distinct), [Deal(*(array[own] for array in dealt)) for own in np.split(order, ends)]
    )
    _, firsts = np.unique(dealt.rows[order], return_index=True)  # Repeats that came by chance lie in several folds.
    return _Opinions(*(np.concatenate(parts)[firsts] for parts in zip(*found, strict=True)))


def _judge_fold(model: Model, distinct: Sample, fold: Deal) -> _Opinions:
    counts, predictor, rows = model.counts, model.predictor(), fold.rows
    labels, each = distinct.batch.targets.labels[rows], np.arange(len(rows))
    weights = distinct.weight_of_copies(rows, fold.copies)
    held_out = HeldOut(Targets.single(labels, weights), fold.copies, fold.may_have_more)
    scaling = held_out.scaling(counts.rows, counts.weights)
    values, has_evidence = np.zeros((len(rows), scaling.classes)), np.zeros(len(rows), bool)
    for name, view in predictor.views.items():
        columns = {column: cell_forms.pick(distinct.batch.cells[column], rows) for column in view.inputs}
        marks = has_evidence.copy() if name in counts.joint_views else has_evidence  # Those only correct the others.
        view.scores(columns, scaling, held_out).add_evidence(predictor.weights[name], values, marks)
    values[~has_evidence] = 0
    predictor.head.to_probabilities(predictor.head.to_logits(values, has_evidence), as_logs=True)
    of_label = values[each, labels]
    values[each, labels] = -np.inf
    suggestions = values.argmax(1)
    return _Opinions(of_label, suggestions, values[each, suggestions], has_evidence)


def _best_labelled_copies(distinct: Sample, dealt: Deal, of_label: Array) -> Array:
    """For each item, the exact copy of it whose label is most probable: itself, unless the row has several labels.

    Copies are known by sharing a turn. Rows that are equal by chance do not, and may rightly differ in their labels.
    """
    turns = _first_turns(dealt)
    order = np.lexsort((-of_label, turns, distinct.hashes))
    is_best = np.append(True, (np.diff(distinct.hashes[order]) != 0) | (np.diff(turns[order]) != 0))
    best = np.empty_like(order)
    best[order] = order[is_best][is_best.cumsum() - 1]
    return best

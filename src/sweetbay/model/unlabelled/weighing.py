"""How much the unlabelled rows count, and how good the model then is. Held-out labelled rows say both.

The labelled rows are dealt into parts. For each part, expectation maximisation runs once more, anchored to the other
parts alone. So a row is judged by labelled counts, a blend and soft labels that all were made without it.
"""

from typing import NamedTuple

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.model.counts import Counts
from sweetbay.model.head import softmax_fit
from sweetbay.model.head.newton import GaussianPrior
from sweetbay.model.head.softmax import Softmax
from sweetbay.model.tuning import blend
from sweetbay.model.tuning.blend import Blend
from sweetbay.model.tuning.fold_scores import FoldScores
from sweetbay.model.tuning.margin import margin

PARTS = 3
_MOST_ROWS = 3000
_SUM_DEVIATION = 0.2
_UNTESTED_A_NAT = 0.25  # A wrong split into two classes looks as clear as a right one. Many classes fit less by chance.


class Belief(NamedTuple):
    """Of the soft score's weight, before any held-out row is seen."""

    mean: float
    deviation: float
    untested: float  # The most weight where no row can be held out.


# Words cluster by subject, which labels mostly follow. A table's columns often cluster by something else.
OF_TEXTS, OF_CELLS = Belief(0.35, 0.2, 0.75), Belief(0.0, 0.1, 0.1)


class Accuracy(NamedTuple):
    accuracy: float
    margin: float
    baseline: float  # That of always guessing the commonest class.
    rows: int


def judges(counts: Counts, held_out: FoldScores, tuned: Blend, are_examples: Array) -> FoldScores | None:
    """The labelled rows to judge by, with one score: their evidence, under a blend that was fitted without them.

    Only the sample's rows that `are_examples` count. None if too few of those are of a class that has other rows.
    """
    some = held_out.thinned(_MOST_ROWS)
    some = some.only(are_examples[some.rows])
    if round(some.importance[some.class_remains].sum()) < blend.LEAST_ROWS:
        return None
    evidence = np.zeros(some.candidates.shape, np.float32)
    for part in range(PARTS):
        is_own = some.folds % PARTS == part
        fitted, own = blend.refit(counts, some.only(~is_own), tuned), some.take(np.flatnonzero(is_own))
        offsets = fitted.offsets[own.candidates] * own.has_evidence[:, None]
        evidence[is_own] = own.evidence(fitted.flat(counts)) + offsets
    return some._replace(scores=evidence[:, :, None])


def with_scores(judged: FoldScores, labelled_offsets: Array, soft: Array) -> FoldScores:
    """The same rows with two scores: the labelled evidence with these offsets, and `soft`, which is (rows, classes)."""
    labelled = judged.scores[:, :, 0] + labelled_offsets[judged.candidates]
    scores = np.stack([labelled, np.take_along_axis(soft, judged.candidates, 1)], axis=2)
    return judged._replace(scores=(scores - scores[:, :1]).astype(np.float32))


def weigh(judged: FoldScores | None, belief: Belief, log_prior: Array) -> Array:
    """The weights of the two scores. Both say much the same, so the prior expects the weights to add up to 1."""
    if judged is None:
        weight = min(_UNTESTED_A_NAT * np.log1p(len(log_prior)), belief.untested)
        return np.array([1 - weight, weight])
    precision = np.full((2, 2), _SUM_DEVIATION**-2) + np.diag([0, belief.deviation**-2])
    prior = GaussianPrior(np.array([1 - belief.mean, belief.mean]), precision, floor=np.zeros(2))
    return softmax_fit.fit(judged.only(judged.class_remains), log_prior, prior, prior.mean, cold=False)


def probabilities(judged: FoldScores, belief: Belief, log_shares: Array, log_prior: Array) -> Array:
    """(rows, candidates). Each part has the weights that the other parts give."""
    evidence = np.zeros(judged.candidates.shape)
    for part in range(PARTS):
        is_own = judged.folds % PARTS == part
        evidence[is_own] = judged.evidence(weigh(judged.only(~is_own), belief, log_shares))[is_own]
    head = Softmax(log_prior, np.zeros(len(log_prior)))
    return head.of_candidates(evidence, judged.has_evidence, judged.candidates, judged.stands_for)


def accuracy(judged: FoldScores, p: Array) -> Accuracy:
    """From the `probabilities`. A tie counts as wrong."""
    rows = float(judged.importance.sum())
    right = float(judged.importance[judged.class_remains & (p[:, 0] > p[:, 1:].max(1))].sum()) / rows
    baseline = float(np.bincount(judged.labels, judged.importance).max()) / rows
    return Accuracy(right, margin(right, rows), baseline, round(rows))

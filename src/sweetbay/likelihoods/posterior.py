"""The prior, and joint log-probabilities -> labels and probabilities.

A class whose score is NaN counts as impossible, and classes with an infinite score share the certainty. A row that
rules out every class says nothing usable, so it gets the prior.
"""

import math

import numpy as np

from sweetbay.compute.kernel import Array, at, kernel

_EXP_UNDERFLOWS = -746.0


def class_weights(labels: Array, weights: Array, classes: int) -> Array:
    """The summed weight of each class's rows, from which the prior follows."""
    totals = np.zeros(classes)
    _add_weights(labels, weights, totals)
    return totals


@kernel
def _add_weights(labels: Array, weights: Array, totals: Array) -> None:
    for row in range(len(labels)):
        totals[at(labels[row])] += weights[row]


@kernel
def choose(joint: Array, log_prior: Array, winners: Array) -> None:
    """Each row's most probable class; the first, if several tie."""
    for row in range(len(joint)):
        top, winner = -math.inf, 0
        for c in range(joint.shape[1]):
            better = joint[row, c] > top
            top, winner = (joint[row, c], c) if better else (top, winner)
        if top == -math.inf:
            for c in range(joint.shape[1]):
                if log_prior[c] > top:
                    top, winner = log_prior[c], c
        winners[row] = winner


@kernel
def normalise(joint: Array, log_prior: Array, as_logs: bool) -> None:
    """P(c | row) = exp(joint[c]) / sum(exp(joint)), in place."""
    classes = joint.shape[1]
    for row in range(len(joint)):
        top = -math.inf
        for c in range(classes):
            top = joint[row, c] if joint[row, c] > top else top
        if top == -math.inf:
            for c in range(classes):
                joint[row, c] = log_prior[c]
                top = max(top, log_prior[c])
        total = 0.0
        for c in range(classes):
            gap = 0.0 if joint[row, c] == top else joint[row, c] - top
            gap = gap if gap <= 0 else -math.inf
            share = math.exp(gap) if gap > _EXP_UNDERFLOWS else 0.0
            total += share
            joint[row, c] = gap if as_logs else share
        scale = math.log(total) if as_logs else total
        for c in range(classes):
            joint[row, c] = joint[row, c] - scale if as_logs else joint[row, c] / scale

"""How common each class is among the unlabelled rows, and holding probabilities to that.

Left free, expectation maximisation lets one class swallow the rest. So the shares are settled first.
"""

import math

import numpy as np

from sweetbay.compute.kernel import Array, kernel, summing_kernel

_CONCENTRATIONS = np.geomspace(0.25, 256, 21)
_SHIFT_STEPS = 3  # More would follow the labelled model's own bias toward some classes.
_CHANCE = 2.0, 4.0  # A chi-square up to so many times its degrees of freedom, and so much more, is put down to chance.
_LEAST_PROBABILITY = 1e-12
_ROWS_TO_BALANCE, _ROWS_A_CLASS = 1500, 40
_log_gamma = np.vectorize(math.lgamma)


def from_labels(rows: Array) -> Array:
    """The shares that so many rows of each class suggest, if they were drawn at random.

    It is the posterior mean under a symmetric Dirichlet prior of unknown concentration. So counts that differ no more
    than chance would make them give nearly equal shares, and others are taken nearly as they are.

    >>> from_labels(np.array([33, 27])).round(2).tolist(), from_labels(np.array([54, 6])).round(2).tolist()
    ([0.53, 0.47], [0.89, 0.11])
    """
    prior = _CONCENTRATIONS[:, None]
    totals = prior * len(rows)
    log_likelihood = (_log_gamma(rows + prior) - _log_gamma(prior)).sum(1, keepdims=True)
    log_likelihood += _log_gamma(totals) - _log_gamma(totals + rows.sum())
    posterior = np.exp(log_likelihood - log_likelihood.max())
    return (posterior / posterior.sum() * (rows + prior) / (totals + rows.sum())).sum(0)


def shifted(shares: Array, evidence: Array) -> Array:
    """The shares, moved toward what the rows' evidence says of them (Saerens, Latinne and Decaestecker, 2002)."""
    for _ in range(_SHIFT_STEPS):
        shares = probabilities(evidence + np.log(shares)).mean(0, np.float64)
    return shares


def unlikeness(labelled: Array, importance: Array, unlabelled: Array) -> float:
    """From 0 if the labelled rows look like a random draw of the unlabelled ones, to 1 if they surely were chosen.

    People pick a few examples of each class, or label the least sure rows. The arguments are the held-out labelled
    rows' probabilities and the unlabelled rows', and the test is a chi-square on the difference of their means.
    """
    variance = (labelled[importance > 0].var(0) + unlabelled.var(0)) / 2 * (1 / importance.sum() + 1 / len(unlabelled))
    difference = np.average(labelled, 0, importance) - unlabelled.mean(0)
    freedom = len(difference) - 1
    chi_square = (difference**2 / (variance + _LEAST_PROBABILITY)).mean() * freedom
    return float(max(1 - (_CHANCE[0] * freedom + _CHANCE[1]) / max(chi_square, 1.0), 0) ** 0.5)


def probabilities(logits: Array) -> Array:
    """The softmax over the last axis, in single precision. None is 0."""
    values = np.array(logits, np.float32, order="C")
    _subtract_top(values.reshape(-1, values.shape[-1]))
    np.exp(np.maximum(values, math.log(_LEAST_PROBABILITY), out=values), out=values)
    _normalise(values.reshape(-1, values.shape[-1]))
    return values


def balancing_offsets(logits: Array, shares: Array, steps: int = 30) -> Array:
    """(runs, classes): what to add to `logits`, which is (rows, runs, classes), for the mean probabilities `shares`.

    It is iterative proportional fitting. The shares may be of all runs, or of each.
    """
    some = probabilities(enough_of(logits))
    factors = np.ones(some.shape[1:], some.dtype)
    _balance(some, shares * np.ones(factors.shape), steps, factors, np.empty_like(factors))
    offsets = np.log(factors)
    return offsets - offsets.mean(1, keepdims=True)


def enough_of(rows: Array) -> Array:
    """An even choice of them, from which the classes' shares can be told. Classes are the last axis."""
    return rows[:: max(len(rows) // max(_ROWS_TO_BALANCE, _ROWS_A_CLASS * rows.shape[-1]), 1)]


@kernel
def _subtract_top(values: Array) -> None:
    for row in range(len(values)):
        top = values[row, 0]
        for c in range(values.shape[1]):
            top = max(top, values[row, c])
        for c in range(values.shape[1]):
            values[row, c] -= top


@summing_kernel
def _normalise(values: Array) -> None:
    for row in range(len(values)):
        total = np.float32(0)
        for c in range(values.shape[1]):
            total += values[row, c]
        for c in range(values.shape[1]):
            values[row, c] /= total


@summing_kernel
def _balance(values: Array, shares: Array, steps: int, factors: Array, sums: Array) -> None:
    rows, runs, classes = values.shape
    for _ in range(steps):
        for run in range(runs):
            for c in range(classes):
                sums[run, c] = 0
        for row in range(rows):
            for run in range(runs):
                total = np.float32(0)
                for c in range(classes):
                    total += values[row, run, c] * factors[run, c]
                inverse = np.float32(1) / total
                for c in range(classes):
                    sums[run, c] += values[row, run, c] * inverse
        for run in range(runs):
            for c in range(classes):
                factors[run, c] = shares[run, c] * rows / sums[run, c]

"""Newton's method for one softmax over held-out scores: a weight for each score, and an offset for each class."""

import math
from typing import NamedTuple

import numpy as np

from sweetbay.compute.kernel import Array, at, summing_kernel
from sweetbay.compute.threads import in_threads, split
from sweetbay.model.folds import FoldScores

_MOST_STEPS = 40
_GOOD_ENOUGH = 1e-4  # Stop when a step promises less than this share of the loss.
_PENDING = 80  # Outer products that are added to the curvature together.
_ROWS_TO_WARM_UP = 600
_NEGLIGIBLE = 1e-3  # A rival less likely than this is left out of the curvature.


class Pull(NamedTuple):
    """The penalty (theta - centre) @ stiffness @ (theta - centre) / 2, and the least values. Weights, then offsets."""

    centre: Array
    stiffness: Array
    floor: Array


def fit(held_out: FoldScores, log_shares: Array, pull: Pull, theta: Array, cold: bool) -> Array:
    """The parameters that minimise the penalised log loss, starting from `theta`, which is far off if `cold`."""
    rows, candidates, weights = held_out.scores.shape
    if (stride := rows // _ROWS_TO_WARM_UP) >= 4 and cold:  # The first steps need not look at every row.
        theta = fit(held_out.take(np.arange(0, rows, stride)), log_shares, pull, theta, cold=False)
    parts = split(rows, rows * candidates * weights * 8, most=8)
    base = log_shares[held_out.candidates] + np.log(held_out.stands_for)

    def measure(theta: Array) -> tuple[float, Array, Array]:
        def measure_part(part: slice) -> tuple[float, Array, Array]:
            gradient, curvature = np.zeros(len(theta)), np.zeros((len(theta), len(theta)))
            given = held_out.scores[part], held_out.candidates[part], base[part], held_out.copies[part]
            scratch = np.empty(candidates), np.empty(weights), np.zeros((weights, _PENDING))
            loss = _measure(*given, theta, *scratch, gradient, curvature)
            return loss, gradient, curvature

        loss, gradient, curvature = map(sum, zip(*in_threads(measure_part, parts), strict=True))
        force = (pull.stiffness * (theta - pull.centre)).sum(1)
        curvature = np.tril(curvature) + np.tril(curvature, -1).T
        return loss + (force * (theta - pull.centre)).sum() / 2, gradient + force, curvature + pull.stiffness

    loss, gradient, curvature = measure(theta)
    for _ in range(_MOST_STEPS):
        step = _bounded_step(gradient, curvature, pull.floor - theta)
        if -(gradient * step).sum() < _GOOD_ENOUGH * loss:
            return theta + step
        for _ in range(_MOST_STEPS):
            if (tried := measure(theta + step))[0] <= loss:
                break
            step /= 3
        else:
            break
        theta, (loss, gradient, curvature) = theta + step, tried
    return theta


def _bounded_step(gradient: Array, curvature: Array, least: Array) -> Array:
    """The minimum of the quadratic among steps of at least `least`, by the active-set method."""
    step, free = np.zeros(len(gradient)), least < 0
    for _ in range(4 * len(step)):
        goal = np.where(free, 0, least)
        slope = gradient + (curvature * goal).sum(1)
        _cholesky_solve(curvature[np.ix_(free, free)], solution := -slope[free])
        goal[free] = solution
        if len(beyond := np.flatnonzero(goal < least)):
            reach = (least - step)[beyond] / (goal - step)[beyond]
            step, free[beyond[reach.argmin()]] = step + reach.min() * (goal - step), False
            continue
        step, slope = goal, np.where(free, 0, gradient + (curvature * goal).sum(1))
        if slope.min() > -1e-9:
            break
        free[slope.argmin()] = True
    return step


@summing_kernel
def _cholesky_solve(matrix: Array, vector: Array) -> None:
    """In place. LAPACK's threads would compete with ours, and make the last digits depend on their number."""
    for i in range(len(vector)):
        for j in range(i + 1):
            rest = matrix[i, j]
            for k in range(j):
                rest -= matrix[i, k] * matrix[j, k]
            matrix[i, j] = rest / matrix[j, j] if j < i else math.sqrt(max(rest, 1e-12 * matrix[i, i], 1e-300))
        for k in range(i):
            vector[i] -= matrix[i, k] * vector[k]
        vector[i] /= matrix[i, i]
    for i in range(len(vector) - 1, -1, -1):
        vector[i] /= matrix[i, i]
        for k in range(i):
            vector[k] -= matrix[i, k] * vector[i]


@summing_kernel
def _measure(
    scores: Array,
    candidates: Array,
    base: Array,
    copies: Array,
    theta: Array,
    p: Array,
    mean: Array,
    pending: Array,
    gradient: Array,
    curvature: Array,
) -> float:
    """The log loss. Its gradient and the lower triangle of its Hessian are added to the last two arrays."""
    rows, rivals, weights = scores.shape
    with_offsets, loss, waiting = len(theta) > weights, 0.0, 0
    for row in range(rows):
        top = -math.inf
        for r in range(rivals):
            logit = base[row, r] + (theta[at(weights + candidates[row, r])] if with_offsets else 0.0)
            for k in range(weights):
                logit += theta[k] * scores[row, r, k]
            p[r], top = logit, max(top, logit)
        own, total, n = p[0], 0.0, copies[row]
        for r in range(rivals):
            p[r] = math.exp(p[r] - top) if p[r] - top > -30 else 0.0
            total += p[r]
        loss += n * (top + math.log(total) - own)
        for k in range(weights):
            mean[k] = 0.0
        for r in range(rivals):
            p[r] /= total
            for k in range(weights if p[r] else 0):
                mean[k] += p[r] * scores[row, r, k]
        for k in range(weights):
            gradient[k] += n * mean[k]  # Scores are measured from the row's own class.
        for r in range(rivals):
            offset = at(weights + candidates[row, r])
            if with_offsets:
                gradient[offset] += n * (p[r] - (r == 0))
            if p[r] < _NEGLIGIBLE or p[r] > 1 - _NEGLIGIBLE:
                continue
            if waiting == _PENDING:
                _add_products(pending, waiting, curvature)
                waiting = 0
            root = math.sqrt(n * p[r])
            for k in range(weights):
                pending[k, at(waiting)] = root * (scores[row, r, k] - mean[k])
            waiting += 1
            if with_offsets:
                for k in range(weights):
                    curvature[offset, k] += n * p[r] * (scores[row, r, k] - mean[k])
                curvature[offset, offset] += n * p[r]
                for other in range(rivals):
                    if p[other] >= _NEGLIGIBLE:
                        curvature[offset, at(weights + candidates[row, other])] -= n * p[r] * p[other]
    _add_products(pending, waiting, curvature)
    return loss


@summing_kernel
def _add_products(vectors: Array, count: int, curvature: Array) -> None:
    for k in range(len(vectors)):
        for j in range(0, k + 1, 2):
            even, odd, first, second = at(j), at(min(j + 1, k)), 0.0, 0.0
            for i in range(count):
                first += vectors[k, i] * vectors[even, i]
                second += vectors[k, i] * vectors[odd, i]
            curvature[k, even] += first
            curvature[k, odd] += second * (odd != even)

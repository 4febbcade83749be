"""Fit the softmax to held-out scores. Its parameters, theta, are the scores' weights, then the classes' offsets."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from sweetbay.compute.kernel import Array, at, summing_kernel
from sweetbay.compute.threads import in_threads, split
from sweetbay.model.head.newton import GaussianPrior, Loss, above_floor, minimise
from sweetbay.model.head.products import add_products, mirrored
from sweetbay.model.head.softmax import logit
from sweetbay.model.tuning.fold_scores import FoldScores

_PENDING = 32  # Outer products that are added to the Hessian together.
_ROWS_TO_WARM_UP = 600
_NEGLIGIBLE = 1e-3  # A candidate less likely than this is left out of the Hessian.


def fit(held_out: FoldScores, log_prior: Array, prior: GaussianPrior, theta: Array, cold: bool) -> Array:
    """The theta that minimises the penalised log loss. It starts from the given one, which is far off if `cold`."""
    counting = np.flatnonzero(held_out.importance)
    stride = len(counting) // _ROWS_TO_WARM_UP
    if cold and stride >= 4:  # The first steps need not look at every row.
        theta = fit(held_out.take(counting[::stride]), log_prior, prior, theta, cold=False)
    return minimise(_loss_at(held_out, log_prior), prior, theta)


def constrain(held_out: FoldScores, log_prior: Array, prior: GaussianPrior, theta: Array) -> Array:
    """The theta above the prior's floor that scores most like this one, which was fitted without that floor."""
    return above_floor(_loss_at(held_out, log_prior), prior, theta)


def _loss_at(held_out: FoldScores, log_prior: Array) -> Callable[[Array], Loss]:
    return partial(_log_loss, held_out, log_prior[held_out.candidates] + np.log(held_out.stands_for))


def _log_loss(held_out: FoldScores, base: Array, theta: Array) -> Loss:
    """`base` is (rows, candidates): the log prior of all the classes that a candidate stands for."""
    rows, candidates, weights = held_out.scores.shape

    def of_part(part: slice) -> Loss:
        gradient, hessian = np.zeros(len(theta)), np.zeros((len(theta), len(theta)))
        given = held_out.scores[part], held_out.candidates[part], base[part], held_out.importance[part]
        scratch = np.empty(candidates), np.empty(weights), np.empty((_PENDING, weights))
        return Loss(_add_rows(*given, theta, *scratch, gradient, hessian), gradient, hessian)

    parts = in_threads(of_part, split(rows, rows * candidates * weights * 8, most=8))
    total = Loss._make(map(sum, zip(*parts, strict=True)))
    return total._replace(hessian=mirrored(total.hessian))


@summing_kernel
def _add_rows(
    scores: Array,
    candidates: Array,
    base: Array,
    importance: Array,
    theta: Array,
    p: Array,
    mean: Array,
    pending: Array,
    gradient: Array,
    hessian: Array,
) -> float:
    """The log loss. Its gradient and the lower triangle of its Hessian are added to the last two arrays.

    With p each candidate's probability, a row's gradient is the mean of its scores under p, since they are measured
    from its own class. Its Hessian is their covariance.
    """
    rows, rivals, weights = scores.shape
    with_offsets, loss, waiting = len(theta) > weights, 0.0, 0
    for row in range(rows):
        n, top = importance[row], -math.inf
        if not n:
            continue
        for r in range(rivals):
            evidence = 0.0
            for k in range(weights if r else 0):
                evidence += theta[k] * scores[row, r, k]
            p[r] = logit(base[row, r], theta[at(weights + candidates[row, r])] if with_offsets else 0.0, evidence, True)
            top = max(top, p[r])
        own, total = p[0], 0.0
        for r in range(rivals):
            p[r] = 1.0 if p[r] == top else math.exp(p[r] - top) if p[r] - top > -30 else 0.0
            total += p[r]
        loss += n * (top + math.log(total) - own)
        likely, likely_total = 0, 0.0
        for r in range(rivals):
            share = p[r] / total
            if with_offsets:
                gradient[at(weights + candidates[row, r])] += n * (share - (r == 0))
            for k in range(weights if r and share else 0):
                gradient[k] += n * share * scores[row, r, k]
            p[r] = share if share >= _NEGLIGIBLE else 0.0
            likely, likely_total = likely + (share >= _NEGLIGIBLE), likely_total + p[r]
        if likely < 2:
            continue
        # Among the likely candidates alone it is a true covariance, so that Newton's step leads downhill.
        # West's running update of it takes one outer product for each candidate but the first.
        so_far = 0.0
        for r in range(rivals):
            if not p[r]:
                continue
            share = p[r] = p[r] / likely_total
            if not so_far:
                for k in range(weights):
                    mean[k] = scores[row, r, k]
            else:
                if waiting == _PENDING:
                    add_products(pending, waiting, hessian)
                    waiting = 0
                pull = share / (so_far + share)
                root = math.sqrt(n * so_far * pull)
                for k in range(weights):
                    distance = scores[row, r, k] - mean[k]
                    pending[at(waiting), k] = root * distance
                    mean[k] += pull * distance
                waiting += 1
            so_far += share
        for r in range(rivals if with_offsets else 0):
            if p[r]:
                offset, share = at(weights + candidates[row, r]), n * p[r]
                for k in range(weights):
                    hessian[offset, k] += share * (scores[row, r, k] - mean[k])
                hessian[offset, offset] += share
                for other in range(rivals):
                    if p[other]:
                        hessian[offset, at(weights + candidates[row, other])] -= share * p[other]
    add_products(pending, waiting, hessian)
    return loss

"""Measurements: each column follows a bell curve within each class. A missing cell adds nothing."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from sweetbay.compute.kernel import Array, at, kernel, summing_kernel
from sweetbay.compute.threads import in_threads
from sweetbay.likelihoods import blocks, linear

_TOO_LARGE = "Input X contains infinity or a value too large for dtype('float64')."
_VARIANCE_FLOOR = 1e-9  # Stands in for a variance of 0, as a share of the column's spread.
_STIFF = 1e4  # From this mean ** 2 / variance on, expanding (x - mean) ** 2 loses too many digits.


class Moments(NamedTuple):
    """Per class and column: the weight of the cells seen, their mean, and their summed squared distance from it."""

    weight: Array
    mean: Array
    scatter: Array

    def merge(self, other: "Moments") -> "Moments":
        """The moments of both sets of rows (Chan, Golub and LeVeque, 1979)."""
        weight = self.weight + other.weight
        share, gap = _ratio(other.weight, weight), other.mean - self.mean
        between = (gap * self.weight) * (gap * share)
        return Moments(weight, self.mean + gap * share, self.scatter + other.scatter + between)

    def pooled(self) -> "Moments":
        """The moments of all classes together."""
        weight = self.weight.sum(0)
        # Measured from one class's mean, a constant column comes out with a scatter of exactly 0.
        origin = self.mean[self.weight.argmax(0), np.arange(len(weight))]
        mean = origin + _ratio((self.weight * (self.mean - origin)).sum(0), weight)
        return Moments(weight, mean, (self.scatter + self.weight * (self.mean - mean) ** 2).sum(0))

    @property
    def variance(self) -> Array:
        return np.maximum(_ratio(self.scatter, self.weight), 0)


def count(X: Any, labels: Array, weights: Array, classes: int) -> Moments:
    with np.errstate(over="ignore", invalid="ignore"):
        moments = (_count_dense if blocks.is_dense(X) else _count_sparse)(X, labels, weights, classes)
    if not np.isfinite(moments.scatter).all():
        raise ValueError(_TOO_LARGE)
    return moments


def scorer(X: Any, mean: Array, variance: Array, log_prior: Array) -> Callable[[slice, Array], None]:
    """log P(x | c) = base - steepness * (x - mean) ** 2, summed over the cells that are present."""
    if not variance.min() > 0:
        floor = _VARIANCE_FLOOR * np.maximum(variance.max(0), np.ptp(mean, axis=0) ** 2)
        variance = np.where(variance > 0, variance, floor)
    informative = ((variance > np.finfo(float).tiny) & ~np.isnan(mean)).all(0)  # Else constant, or never seen.
    variance = np.where(informative, variance, 1.0)
    curves = np.where(informative, np.stack([mean, 0.5 / variance, -0.5 * np.log(2 * np.pi * variance)]), 0.0)
    if blocks.is_dense(X):
        return _dense_scorer(X, curves, log_prior)
    return _sparse_scorer(X, curves, log_prior)


def _ratio(part: Array, whole: Array) -> Array:
    return np.divide(part, whole, out=np.zeros(part.shape), where=whole != 0)


def _count_dense(X: Array, labels: Array, weights: Array, classes: int) -> Moments:
    def count_part(part: slice) -> Moments:
        origin, weight, total, squares = sums = np.zeros((4, classes, X.shape[1]))
        unset = np.full(classes, X.shape[1])
        for block in blocks.blocks(X, part):
            _add_rows(blocks.dense(X, block), labels[block], weights[block], unset, *sums)
        with np.errstate(over="ignore", invalid="ignore"):
            shift = _ratio(total, weight)
            return Moments(weight, origin + shift, squares - total * shift)

    return reduce(Moments.merge, in_threads(count_part, blocks.parts(X, 32 * classes * X.shape[1])))


def _count_sparse(X: Any, labels: Array, weights: Array, classes: int) -> Moments:
    """The moments of the stored cells, merged with those of the zeros."""
    shape, lengths = (classes, X.shape[1]), np.diff(X.indptr)
    cells = np.repeat(labels.astype(np.int64) * shape[1], lengths) + X.indices
    cell_weights = np.repeat(weights, lengths)

    def total(values: Array) -> Array:
        return np.bincount(cells, values, shape[0] * shape[1]).reshape(shape).astype(np.float64, copy=False)

    zeros = np.bincount(labels, weights, classes)[:, None] - total(cell_weights)
    present = ~np.isnan(X.data) & (cell_weights != 0)
    cells, cell_weights, values = cells[present], cell_weights[present], X.data[present].astype(np.float64)
    weight, origin = total(cell_weights), np.zeros(shape)
    origin.flat[cells] = values
    mean = origin + _ratio(total(cell_weights * (values - origin.flat[cells])), weight)
    stored = Moments(weight, mean, total(cell_weights * (values - mean.flat[cells]) ** 2))
    return stored.merge(Moments(zeros, np.zeros(shape), np.zeros(shape)))


def _dense_scorer(X: Any, curves: Array, log_prior: Array) -> Callable[[slice, Array], None]:
    mean, steepness, base = np.ascontiguousarray(curves)
    offset = log_prior + base.sum(1)

    def score(block: slice, out: Array) -> None:
        if not _score_rows(blocks.dense(X, block), mean, steepness, base, log_prior, offset, out):
            raise ValueError(_TOO_LARGE)

    return score


def _sparse_scorer(X: Any, curves: Array, log_prior: Array) -> Callable[[slice, Array], None]:
    """Start from a row of zeros, and correct it for each stored cell. Stiff columns are seldom 0, and go densely."""
    if np.isinf(X.data).any():
        raise ValueError(_TOO_LARGE)
    stiff = (curves[1] * curves[0] ** 2 > _STIFF).any(0)
    score_stiff = _dense_scorer(X[:, stiff], curves[:, :, stiff], log_prior)
    mean, steepness, base = np.where(stiff, 0.0, curves)
    at_zero = base - steepness * mean**2
    values = np.nan_to_num(X.data.astype(np.float64))
    with np.errstate(over="ignore"):
        powers = [values, np.minimum(values**2, np.finfo(float).max), np.isnan(X.data)]
    terms = [
        (sp.csr_array((power, X.indices, X.indptr), X.shape), np.ascontiguousarray(factor.T))
        for power, factor in zip(powers, [2 * steepness * mean, -steepness, -at_zero], strict=True)
    ]
    all_zero, nothing = at_zero.sum(1), np.zeros(len(log_prior))

    def score(block: slice, out: Array) -> None:
        score_stiff(block, out)
        out += all_zero
        correction = np.empty_like(out)
        for matrix, table in terms:
            linear.score(matrix, block, table, nothing, correction)
            with np.errstate(invalid="ignore"):
                out += correction

    return score


@kernel
def _add_rows(
    X: Array, labels: Array, weights: Array, unset: Array, origin: Array, weight: Array, total: Array, squares: Array
) -> None:
    """Sums of 1, d and d ** 2, where d is measured from the class's first value so that no digits cancel."""
    for row in range(len(X)):
        c, w = at(labels[row]), weights[row]
        if w == 0:
            continue
        if unset[c]:
            for j in range(X.shape[1]):
                if weight[c, j] == 0 and not math.isnan(X[row, j]):
                    origin[c, j] = X[row, j]
                    unset[c] -= 1
        for j in range(X.shape[1]):
            present = not math.isnan(X[row, j])
            d = X[row, j] - origin[c, j]
            d = d if present else 0.0
            weight[c, j] += w if present else 0.0
            total[c, j] += w * d
            squares[c, j] += w * d * d


@summing_kernel
def _score_rows(
    X: Array, mean: Array, steepness: Array, base: Array, log_prior: Array, offset: Array, out: Array
) -> bool:
    """Two classes at a time. A row with a missing cell comes out NaN, and is done again with care."""
    classes = len(offset)
    for row in range(len(X)):
        complete = True
        for first in range(0, classes, 2):
            a, b = at(first), at(min(first + 1, classes - 1))
            distance_a = distance_b = 0.0
            for j in range(X.shape[1]):
                distance_a += steepness[a, j] * (X[row, j] - mean[a, j]) ** 2
                distance_b += steepness[b, j] * (X[row, j] - mean[b, j]) ** 2
            out[row, a], out[row, b] = offset[a] - distance_a, offset[b] - distance_b
            if not distance_a + distance_b < math.inf:
                complete = False
                break
        if not complete:
            for j in range(X.shape[1]):
                if math.isinf(X[row, j]):
                    return False
            for c in range(classes):
                total = 0.0
                for j in range(X.shape[1]):
                    term = base[c, j] - steepness[c, j] * (X[row, j] - mean[c, j]) ** 2
                    total += 0.0 if math.isnan(term) else term
                out[row, c] = log_prior[c] + total
    return True

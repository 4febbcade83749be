"""Fit the sigmoid to held-out pairs of a row and a label: one weight for each score, and an offset for each label.

There may be thousands of offsets, but each touches only its own label's pairs. So for any weights they are solved one
by one, and Newton's method sees the weights alone (the profile likelihood).
"""

from typing import NamedTuple

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.model.head.newton import GaussianPrior, Loss, minimise
from sweetbay.model.head.products import products

_OFFSET_PRECISION = 4.0
_OFFSET_STEPS = 2  # They start from where the last weights left them.
_NEGLIGIBLE = 1e-3  # A pair of less curvature is left out of the Hessian.


class Pairs(NamedTuple):
    """Pairs of a held-out row and a label, in order of label."""

    scores: Array  # (pairs, weights)
    labels: Array
    is_true: Array  # Whether the row has the label.
    importance: Array  # The row's, times the number of labels that the pair stands for.
    rows: Array  # Numbered from 0 among the held-out rows.

    def take(self, pairs: Array) -> "Pairs":
        return Pairs(*(array[pairs] for array in self))

    def evidence(self, weights: Array) -> Array:
        return np.einsum("pk,k->p", self.scores, weights.astype(np.float32)).astype(np.float64)

    def probabilities(self, log_odds: Array, weights: Array) -> Array:
        """`log_odds` are those of each class before the evidence."""
        return _sigmoid(self.evidence(weights) + log_odds[self.labels])


def fit(pairs: Pairs, log_odds: Array, prior: GaussianPrior, weights: Array) -> tuple[Array, Array]:
    """The weights and the offsets of least penalised log loss, found from the given weights."""
    offsets, classes = np.zeros(len(log_odds)), len(log_odds)

    def loss_at(weights: Array) -> Loss:
        base = pairs.evidence(weights) + log_odds[pairs.labels]
        for step in range(_OFFSET_STEPS + 1):
            p = _sigmoid(base + offsets[pairs.labels])
            slope, curvature = pairs.importance * (p - pairs.is_true), pairs.importance * p * (1 - p)
            of_offsets = np.bincount(pairs.labels, curvature, classes) + _OFFSET_PRECISION
            if step < _OFFSET_STEPS:
                change = (np.bincount(pairs.labels, slope, classes) + _OFFSET_PRECISION * offsets) / of_offsets
                offsets[:] -= np.clip(change, -1, 1)
        log_loss = -(pairs.importance * np.log(np.where(pairs.is_true, p, 1 - p))).sum()
        gradient = np.einsum("pk,p->k", pairs.scores, slope.astype(np.float32)).astype(np.float64)
        hessian = _hessian(pairs, curvature, of_offsets)
        return Loss(log_loss + _OFFSET_PRECISION * (offsets**2).sum() / 2, gradient, hessian)

    return minimise(loss_at, prior, np.maximum(weights, prior.floor)), offsets


def _hessian(pairs: Pairs, curvature: Array, of_offsets: Array) -> Array:
    """That of the weights, less what the offsets would take up (the Schur complement)."""
    counting = np.flatnonzero(curvature > _NEGLIGIBLE)
    labels, roots = pairs.labels[counting], np.sqrt(curvature[counting])[:, None]
    scaled = pairs.scores[counting] * roots
    firsts = np.flatnonzero(np.diff(labels, prepend=-1))
    by_label = np.add.reduceat(scaled * roots, firsts) / np.sqrt(of_offsets[labels[firsts], None])
    return products(scaled) - products(by_label)


def _sigmoid(logits: Array) -> Array:
    return 1 / (1 + np.exp(-np.clip(logits, -30, 30)))

"""How much each score counts. Fitting that on held-out scores replaces smoothing search, weighting and calibration."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sweetbay.columns.encoding import positions_in
from sweetbay.compute.kernel import Array
from sweetbay.model.counts import Counts
from sweetbay.model.cutoffs import PrecisionCurves
from sweetbay.model.familiarity import Yardstick
from sweetbay.model.head import softmax_fit
from sweetbay.model.head.newton import GaussianPrior
from sweetbay.model.head.sigmoid import Decision
from sweetbay.model.priors import log_shares
from sweetbay.model.tuning.fold_scores import FoldScores
from sweetbay.model.tuning.folds import MANY_CLASSES, weight_count, weight_slots

LEAST_ROWS = 16
_ROWS_FOR_STEADY = 3000
_MOVED_FOR_EVEN = 0.5  # When so large a share of the rows has come or gone, the two fits count alike.
OFFSET_PRECISION = 2.0
_POOL_PRECISION = 0.1  # Of the step that all pooled weights take together.


class Parameters(NamedTuple):
    """A view that is not in `weights` has its plain weights."""

    weights: dict[str, Array]
    offsets: Array  # (classes,)

    def weights_of(self, name: str, counts: Counts) -> Array:
        return self.weights.get(name, counts.views[name].plain_weights)

    def is_steady(self, counts: Counts) -> bool:
        """Whether no score that grows with the counts has a negative weight."""
        growing = (name for name, view in counts.views.items() if view.penalty_group.grows)
        return all(self.weights_of(name, counts).min() >= 0 for name in growing)

    def flat(self, counts: Counts) -> Array:
        """The weight of each held-out score."""
        slots = weight_slots(counts)
        weights = np.zeros(weight_count(slots))
        for name, slot in slots.items():
            weights[slot] = self.weights_of(name, counts)
        return weights

    @classmethod
    def of_flat(cls, counts: Counts, weights: Array, offsets: Array) -> "Parameters":
        return cls({name: weights[slot] for name, slot in weight_slots(counts).items()}, offsets)


class Blend(NamedTuple):
    """Two fits to the same scores. The best one is for the counts as they were. The steady one joins as they move.

    The best fit sets large weights of both signs against each other. They cancel only while the scores keep their
    sizes, so the steady fit has no negative weight on a score that grows with the counts.
    """

    best: Parameters
    steady: Parameters
    classes: Array  # Any other class has the offset 0.
    class_rows: Array  # (classes,): how many rows the model had of each when it was tuned
    rows: int  # How many it was tuned on.
    # If there are combinations: the steady fit without them, for a merge that drops any.
    apart: Parameters | None = None
    decision: Decision = Decision()  # For several labels a row.
    curves: PrecisionCurves | None = None
    yardstick: Yardstick | None = None  # If there are texts.

    def for_classes(self, classes: Array) -> "Blend":
        """The same, with arrays in the order of these classes."""
        if classes is self.classes:
            return self
        positions = positions_in(classes, self.classes)
        moved = self.with_each_fit(lambda fit: fit._replace(offsets=np.append(fit.offsets, 0.0)[positions]))
        curves = self.curves and self.curves.renumbered(positions_in(self.classes, classes))
        return moved._replace(classes=classes, class_rows=np.append(self.class_rows, 0)[positions], curves=curves)

    def with_each_fit(self, change: Callable[[Parameters], Parameters]) -> "Blend":
        return self._replace(
            best=change(self.best), steady=change(self.steady), apart=self.apart and change(self.apart)
        )

    def without_combinations(self) -> "Blend":
        return self._replace(best=self.apart, steady=self.apart) if self.apart else self

    def for_counts(self, counts: Counts) -> Parameters:
        """Between the two fits, by how many rows have come or gone since tuning."""
        best, steady, _, class_rows, *_ = self.for_classes(counts.classes)
        moved = np.abs(counts.rows - class_rows).sum() / max(class_rows.sum(), 1)
        share = moved / (moved + _MOVED_FOR_EVEN)
        weights = {name: own + share * (steady.weights[name] - own) for name, own in best.weights.items()}
        return Parameters(weights, best.offsets + share * (steady.offsets - best.offsets))


_PLAIN_PARAMETERS = Parameters({}, np.zeros(0))
PLAIN = Blend(_PLAIN_PARAMETERS, _PLAIN_PARAMETERS, np.zeros(0), np.zeros(0, np.int64), 0)


def tune(counts: Counts, held_out: FoldScores, start: Parameters | None = None) -> Blend:
    if (useful := usable(held_out)) is None:
        return PLAIN
    best = steady = _fit(counts, useful, start)
    if not best.is_steady(counts):
        steady = _fit(counts, useful.thinned(_ROWS_FOR_STEADY), best, steady=True)
    return Blend(best, steady, counts.classes, counts.rows, round(useful.importance.sum()))


def refit(counts: Counts, held_out: FoldScores, tuned: Blend) -> Parameters:
    """The best fit to other scores, found from that of `tuned`."""
    if (useful := usable(held_out)) is None:
        return PLAIN.for_counts(counts)
    return _fit(counts, useful, tuned.best if tuned.rows else None)


def usable(held_out: FoldScores) -> FoldScores | None:
    """None if too few rows are. A row whose class went with its fold would teach that no evidence is a good sign."""
    useful = held_out.only(held_out.has_evidence & held_out.class_remains)
    classes = np.count_nonzero(np.bincount(useful.labels, useful.importance))
    return useful if round(useful.importance.sum()) >= LEAST_ROWS and classes > 1 else None


def _fit(counts: Counts, held_out: FoldScores, start: Parameters | None, steady: bool = False) -> Parameters:
    width, counting = held_out.scores.shape[2], np.flatnonzero(held_out.importance)
    offset_count = len(counts.classes) if len(counts.classes) <= MANY_CLASSES else 0
    some = held_out.scores[counting[:: len(counting) // 1000 + 1]].astype(np.float64)
    variance = (some - some.mean(1, keepdims=True)).var((0, 1))
    prior = gaussian_prior(counts, variance, round(held_out.importance.sum()), offset_count, steady)
    theta = prior.mean / 4
    if start:
        theta = np.append(start.flat(counts), start.offsets[:offset_count])
    if steady and start:
        theta = softmax_fit.constrain(held_out, log_shares(counts.weights), prior, theta)
    else:
        theta = np.maximum(theta, prior.floor)
        theta = softmax_fit.fit(held_out, log_shares(counts.weights), prior, theta, cold=not start)
    offsets = theta[width:] if offset_count else np.zeros(len(counts.classes))
    return Parameters.of_flat(counts, theta, offsets)


def in_proportion(counts: Counts, held_out: FoldScores) -> FoldScores:
    """Rows that users chose, weighted to the classes' shares. Offsets would otherwise learn how they were chosen."""
    given = np.bincount(held_out.labels, held_out.importance, len(counts.classes))
    expected = counts.weights / counts.weights.sum() * given.sum()
    lacking = (given == 0) & (expected > 8)
    if len(given) <= MANY_CLASSES and lacking.any():
        label = counts.classes[lacking].tolist()[0]
        raise ValueError(f"These rows have none of the class {label!r}. Tune on a random choice of rows.")
    skewed = np.abs(given - expected) > 4 * np.sqrt(expected) + 1
    correction = np.where(skewed, expected / np.maximum(given, 1e-9), 1)
    return held_out._replace(importance=held_out.importance * correction[held_out.labels])


def gaussian_prior(
    counts: Counts, variance: Array, rows: int, offset_count: int = 0, steady: bool = False
) -> GaussianPrior:
    """A hierarchical Gaussian prior, centred on plain naive Bayes, for scores of this variance on so many rows.

    A weight is its plain value, plus a step of its own, plus (if it is pooled) a step that all pooled weights share.
    With p the own steps' precisions and q the shared step's, integrating that out leaves the precision matrix

        diag(p) - outer(p, p) / (q + sum(p)),    the second term over the pooled weights alone.
    """
    size = len(variance) + offset_count
    mean, own, floor = np.zeros(size), np.full(size, OFFSET_PRECISION), np.full(size, -np.inf)
    pooled = np.zeros(size)
    for name, slot in weight_slots(counts).items():
        group = counts.views[name].penalty_group
        mean[slot] = counts.views[name].plain_weights
        own[slot] = group.precision(variance[slot], rows)
        if rows < group.rows_for_negative_weights or (steady and group.grows):
            floor[slot] = 0
        if group.pooled:
            pooled[slot] = np.where(variance[slot] > 0, own[slot], 0)
    return GaussianPrior(mean, np.diag(own) - np.outer(pooled, pooled) / (_POOL_PRECISION + pooled.sum()), floor)

"""From the sums of vectors to their scores: a Gaussian for each class, all with one covariance.

With so many numbers, a covariance from few rows is mostly noise. So it is pulled toward a sphere, as if some more rows
had been seen that spread evenly:

    covariance = (scatter + more rows * variance * identity) / (rows + more rows)

Each score is linear in the vector. Two are discriminants, with a gentle pull and a hard one, and the third is how
far the vector lies along the second's direction, in standard deviations. That one does not depend on how far out a
class's mean is, which few rows tell badly. None depends on the vectors' scale.
"""

from typing import NamedTuple

import numpy as np

from sweetbay.compute import matrices
from sweetbay.compute.kernel import Array, kernel
from sweetbay.model.targets import ONE
from sweetbay.model.views.vector_sums import Moments

PULLS = 0.25, 4.0  # The more rows, for each number in a vector.
_FEW_ROWS = (
    40  # With fewer, directions are mostly noise, and tuning cannot yet find that out. So the third score fades.
)
_REACH = 4.0  # A vector that is further from the centre than so many radii is scored as if it were that far.
_ROUNDING = 1e-13  # Of the mean square. A smaller variance is what subtracting floats has left.
_LEAST_PIVOT = 1e-9


class Cloud(NamedTuple):
    """The learned vectors, measured from their centre and in standard deviations of an average number."""

    centre: Array  # (length,)
    deviation: float
    rows: Array  # (classes,): how many have a vector
    shares: Array  # (classes,): of the weight
    means: Array  # (classes, length): 0 for a class without vectors
    covariance: Array  # (length, length), the lower triangle: of all rows about the centre
    total_rows: float

    @classmethod
    def of(cls, moments: Moments, to_rows: Array, parts: slice) -> "Cloud | None":
        """None if the vectors do not vary. Each row is in one of the classes `parts`."""
        amounts, sums, scatter = moments
        weight = amounts[parts].sum()
        if weight <= 0:
            return None
        centre, mean_square = sums[parts].sum(0) / weight, scatter.trace() / weight
        variance = (mean_square - np.square(centre).sum()) / len(centre)
        if not variance > _ROUNDING * abs(mean_square):
            return None
        has_rows, deviation = amounts > 0, float(np.sqrt(variance))
        means = np.zeros_like(sums)
        means[has_rows] = (sums[has_rows] / amounts[has_rows, None] - centre) / deviation
        covariance = scatter / (weight * variance)
        matrices.subtract_outer(centre[None] / deviation, np.ones(1), covariance)
        rows, shares = np.maximum(amounts, 0) * to_rows / ONE, np.maximum(amounts, 0) / weight
        return cls(centre, deviation, rows, shares, means, covariance, float(rows[parts].sum()))

    def standard(self, vectors: Array) -> Array:
        """Vectors in the cloud's own measure."""
        found = np.empty(vectors.shape)
        _standardise(vectors, self.centre, self.deviation, _REACH * np.sqrt(len(self.centre)), found)
        return found

    def reliability(self) -> Array:
        """(classes, 1): the share of each mean that is taken to be no noise."""
        return (self.rows / (self.rows + 1))[:, None]

    def likely_means(self) -> Array:
        """With one more row, at the centre. Otherwise the noise in a small class's mean would count against it."""
        return self.means * self.reliability()

    def within_classes(self) -> Array:
        """The covariance of the rows about their own classes' means."""
        within = self.covariance.copy()
        matrices.subtract_outer(self.means, self.shares, within)
        return within

    def root(self, covariance: Array, pull: float) -> Array:
        """The Cholesky root of a covariance that is pulled toward a sphere."""
        more = pull * len(self.centre)
        pulled = covariance * (self.total_rows / (self.total_rows + more))
        pulled[np.diag_indices_from(pulled)] += more / (self.total_rows + more)
        matrices.cholesky(pulled, _LEAST_PIVOT)
        return pulled


class Linear(NamedTuple):
    """A standard vector's scores are directions @ vector + constants."""

    directions: Array  # (scores, classes, length)
    constants: Array  # (scores, classes)

    def scores(self, standard: Array) -> Array:
        """(rows, scores, classes)"""
        flat = matrices.dots(standard, self.directions.reshape(-1, standard.shape[1]))
        return flat.reshape(len(standard), *self.constants.shape) + self.constants

    def weighed(self, weights: Array) -> "Linear":
        """With one score: the weighted sum."""
        directions = (weights[:, None, None] * self.directions).sum(0, keepdims=True)
        return Linear(directions, (weights[:, None] * self.constants).sum(0, keepdims=True))


def among_classes(cloud: Cloud) -> Linear:
    """log P(vector | class), up to what all classes share: w @ (vector - mean / 2), where covariance @ w = mean."""
    means = cloud.likely_means()
    return _linear(cloud, cloud.within_classes(), means, means / 2)


def against_the_rest(cloud: Cloud) -> Linear:
    """Each label against the rows that lack it: w @ (vector - midpoint), where covariance @ w = mean - the rest's mean.

    Labels overlap, so the covariance is that of all rows. A class that has every row, or none, scores 0.
    """
    has_rest, means = cloud.shares < 1, cloud.likely_means()
    differences = means * (has_rest / np.where(has_rest, 1 - cloud.shares, 1))[:, None]
    return _linear(cloud, cloud.covariance, differences, means - differences / 2)


def _linear(cloud: Cloud, covariance: Array, differences: Array, midpoints: Array) -> Linear:
    directions = [matrices.solved(cloud.root(covariance, pull), differences) for pull in PULLS]
    constants = [-(own * midpoints).sum(1) for own in directions]
    # Noise turns a small class's direction away from its own rows, and the reliability makes up for that.
    spreads = np.sqrt(np.maximum((directions[-1] * differences).sum(1, keepdims=True), 0) * cloud.reliability())
    trust = np.sqrt(cloud.total_rows / (cloud.total_rows + _FEW_ROWS))
    along = trust * directions[-1] / np.where(spreads > 0, spreads, 1)
    return Linear(np.array([*directions, along]), np.array([*constants, np.zeros(len(differences))]))


@kernel
def _standardise(vectors: Array, centre: Array, deviation: float, reach: float, out: Array) -> None:
    for row in range(len(vectors)):
        square = 0.0
        for j in range(len(centre)):
            out[row, j] = (vectors[row, j] - centre[j]) / deviation
            square += out[row, j] ** 2
        if square > reach**2:
            for j in range(len(centre)):
                out[row, j] *= reach / square**0.5

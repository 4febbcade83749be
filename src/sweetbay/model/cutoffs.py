"""How often held-out rows were of a class, by the probability that they got for it. Cut-offs are read from that."""

from typing import NamedTuple

import numpy as np

from sweetbay.compute.kernel import Array

# The least probability in each bin. They are evenly spaced in log-odds.
EDGES = (1 / (1 + np.exp(-np.arange(-5, 11, 0.2)))).round(6)
_BORROWED_ROWS = 20  # A class's precision is pulled toward what its probabilities promise, as if by so many rows.
# No cut-off is under this share of the precision. Rows below it would only use up what the surer ones have to spare.
_LEAST_SHARE = 1 / 3


class Threshold(NamedTuple):
    probability: float | None  # None if no cut-off reaches the precision.
    rows: float  # How many held-out rows are at or above it.


class PrecisionCurves(NamedTuple):
    """An item for each class and bin that has held-out rows."""

    labels: Array
    bins: Array
    rows: Array
    right: Array  # Those of the rows that are of the class.

    @classmethod
    def of(cls, labels: Array, probabilities: Array, is_right: Array, importance: Array) -> "PrecisionCurves":
        """From pairs of a held-out row and a class."""
        kept = (probabilities >= EDGES[0]) & (importance > 0)
        keys = labels[kept].astype(np.int64) * len(EDGES) + EDGES.searchsorted(probabilities[kept], "right") - 1
        rows, right = np.bincount(keys, importance[kept]), np.bincount(keys, (importance * is_right)[kept])
        present = np.flatnonzero(rows)
        return cls(*np.divmod(present, len(EDGES)), rows[present], right[present])

    def renumbered(self, positions: Array) -> "PrecisionCurves":
        """Class c becomes class `positions[c]`, or is dropped if that is -1."""
        labels = positions[self.labels]
        return PrecisionCurves(*(array[labels >= 0] for array in self._replace(labels=labels)))

    def cutoffs(self, precision: float, classes: int) -> list[Threshold]:
        """For each class, the least probability from which on so large a share of the rows is right.

        A class of few rows would reach any precision by luck. So it borrows: all classes together say how often each
        bin is right, and the class's own rows count for more as they get more.
        """
        rows, right = np.zeros((2, classes, len(EDGES)))
        rows[self.labels, self.bins], right[self.labels, self.bins] = self.rows, self.right
        pooled = (right.sum(0) + _BORROWED_ROWS * EDGES) / (rows.sum(0) + _BORROWED_ROWS)
        above, right_above, promised = (table[:, ::-1].cumsum(1)[:, ::-1] for table in (rows, right, rows * pooled))
        estimate = (right_above + _BORROWED_ROWS * promised / np.maximum(above, 1e-9)) / (above + _BORROWED_ROWS)
        reaches = (estimate >= precision) & (rows > 0) & (precision * _LEAST_SHARE <= EDGES)
        return [
            Threshold(float(EDGES[first]), float(above[c, first])) if reaches[c, first] else Threshold(None, 0.0)
            for c, first in enumerate(reaches.argmax(1).tolist())
        ]


def rows_to_trust(precision: float) -> float:
    """With fewer rows behind a cut-off, not even one of them was expected to be wrong.

    >>> round(rows_to_trust(0.95))
    20
    """
    return max(1 / (1 - precision), 10)

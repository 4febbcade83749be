"""Rows that a model has learned, and that are to be scored as if it had not."""

from typing import NamedTuple

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.model.targets import Targets
from sweetbay.model.views.scaling import Scaling


class HeldOut(NamedTuple):
    """What each row that is being scored has put into the counts."""

    targets: Targets  # With the summed weights of the row's copies.
    copies: Array  # (rows,): how often it was learned
    may_have_more: Array  # (rows,): whether the counts may also hold near-copies of it that nobody listed

    def scaling(self, class_rows: Array, class_weights: Array) -> Scaling:
        """That of the rows which are left, of so many rows and so much weight in each class."""
        rows = np.bincount(self.targets.labels, self.copies[self.targets.rows], len(class_rows)).astype(np.int64)
        return Scaling.of(class_rows - rows, class_weights - self.targets.class_weights(len(class_rows)))


NOTHING_HELD_OUT = HeldOut(Targets.single(np.zeros(0, np.int32)), np.zeros(0, np.int64), np.zeros(0, bool))

"""What rows teach: for each row its classes, and the weight that it gives each.

Weights are whole numbers, so that sums do not depend on their order and forgetting leaves no residue. A weight is not
a number of copies: a row of weight 3 is still one row, for idf and for holding out.
"""

import math
import warnings
from typing import Any, NamedTuple

import numpy as np

from sweetbay.compute.kernel import Array, at, kernel

WEIGHT_BITS = 14
ONE = 1 << WEIGHT_BITS  # The weight of an ordinary row.
MOST_WEIGHT = ONE << 32  # Of a class. Sums over its terms then still fit into 64 bits.
_LARGEST = 1e100  # Of a user's weight, and of its inverse. Sums of their squares then stay within a float's range.
_ROWS_TO_OUTWEIGH = 100


class Targets(NamedTuple):
    """Row i has the entries from `starts[i]` up to `starts[i + 1]`. An entry is a class and a weight.

    >>> Targets.single(np.array([1, 0, 1])).class_weights(2) // ONE
    array([1, 2])
    """

    starts: Array  # (rows + 1,)
    labels: Array  # (entries,): positions among the classes
    weights: Array  # (entries,): at least 1

    @classmethod
    def single(cls, labels: Array, weights: Array | None = None) -> "Targets":
        """One class a row."""
        weights = np.full(len(labels), ONE) if weights is None else weights
        return cls(np.arange(len(labels) + 1), labels.astype(np.int32, copy=False), weights)

    @property
    def size(self) -> int:
        """The number of rows."""
        return len(self.starts) - 1

    @property
    def is_single(self) -> bool:
        """Whether each row has one class."""
        return len(self.labels) == self.size and (self.size == 1 or bool(np.diff(self.starts).all()))

    @property
    def rows(self) -> Array:
        """The row of each entry."""
        return np.repeat(np.arange(self.size), np.diff(self.starts))

    def take(self, rows: Array) -> "Targets":
        sizes = np.diff(self.starts)[rows]
        starts = np.append(0, sizes.cumsum())
        entries = np.repeat(self.starts[rows] - starts[:-1], sizes) + np.arange(starts[-1])
        return Targets(starts, self.labels[entries], self.weights[entries])

    def part(self, rows: slice) -> "Targets":
        entries = slice(self.starts[rows.start], self.starts[rows.stop])
        return Targets(
            self.starts[rows.start : rows.stop + 1] - entries.start, self.labels[entries], self.weights[entries]
        )

    def renumbered(self, positions: Array) -> "Targets":
        """Class c becomes class `positions[c]`."""
        return self._replace(labels=positions.take(self.labels))

    def class_rows(self, classes: int) -> Array:
        return np.bincount(self.labels, minlength=classes)

    def class_weights(self, classes: int) -> Array:
        return self.tally(np.zeros(self.size, np.int32), 1, classes)[0]

    def tally(self, codes: Array, values: int, classes: int) -> Array:
        """(values, classes): the summed weights of the rows that have each code. A code below 0 is skipped."""
        table = np.zeros((values, classes), np.int64)
        _tally(codes, *self, table)
        return table


def checked_weights(sample_weight: Any, rows: int) -> Array:
    """Users' weights as floats, one a row."""
    if sample_weight is None:
        return np.ones(rows)
    try:
        weights = np.asarray(sample_weight, np.float64)
    except (ValueError, TypeError) as error:
        raise ValueError(f"sample_weight must hold a number for each row: {error}.") from None
    if weights.ndim == 0:
        weights = np.full(rows, weights)
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has the shape {weights.shape}, and there are {rows:,} rows. Give each one.")
    if len(faults := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))):
        row = faults[0]
        fault = "no weight" if np.isnan(weights[row]) else f"the weight {weights[row]:g}"
        raise ValueError(f"Row {row}, counted from 0, has {fault}. sample_weight must be finite and not negative.")
    if weights.max(initial=0) > _LARGEST:
        raise ValueError(f"sample_weight goes up to {weights.max():g}. Divide all weights by one number.")
    return weights


def check_not_all_tiny(weight: float) -> None:
    """`weight` is a sum or a mean of users' weights, of which some are above 0."""
    if weight < 1 / _LARGEST:
        raise ValueError(f"Every sample_weight is under {1 / _LARGEST:g}. Multiply all weights by one number.")


def warn_of_a_heavy_row(weights: Array, labels: Array) -> None:
    """One that outweighs the many other rows of its class is mostly a slip, and the class would be that row alone."""
    if len(labels) > _ROWS_TO_OUTWEIGH:
        many = np.bincount(labels, weights > 0) > _ROWS_TO_OUTWEIGH
        limits = np.where(many, np.bincount(labels, weights) / 2, np.inf)
        if len(heavy := np.flatnonzero(weights > limits[labels])):
            warnings.warn(
                f"A row has the weight {weights[heavy[0]]:g}, which is more than all other rows of its class together, "
                "so they will hardly count. If that is not meant, cap the weights.",
                stacklevel=2,
            )


def weight_unit(weights: Array) -> float:
    """The weight that a model takes for that of an ordinary row, so that its whole numbers have digits to spare.

    It is a power of 256, and 1 wherever that will do, so that models of like data have the same unit and can merge.

    >>> [weight_unit(np.array([weight])) for weight in (0.0001, 0.1, 40, 90_000)]
    [1.52587890625e-05, 1.0, 1.0, 65536.0]
    """
    if not weights.any():
        return 1.0
    mean = float(weights.sum()) / np.count_nonzero(weights)
    check_not_all_tiny(mean)
    return 1.0 if 1 / 64 <= mean < 256 else 256.0 ** round(math.log(mean, 256))


def fixed_point(weights: Array, unit: float) -> Array:
    """Weights above 0 as whole numbers, of which `ONE` stands for `unit`."""
    with np.errstate(over="ignore"):
        scaled = weights / unit * ONE
        check_total(scaled.sum())
    return np.maximum(np.rint(scaled), 1).astype(np.int64)


def check_total(weight: float) -> None:
    if weight > MOST_WEIGHT:
        raise ValueError(
            "The weights add up to too much beside those that the model started with. Use one scale for all of them."
        )


@kernel
def _tally(codes: Array, starts: Array, labels: Array, weights: Array, table: Array) -> None:
    for row in range(len(codes)):
        if codes[row] >= 0:
            for entry in range(starts[row], starts[row + 1]):
                table[at(codes[row]), at(labels[at(entry)])] += weights[at(entry)]

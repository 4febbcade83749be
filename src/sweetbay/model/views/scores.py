"""What a view says about some rows."""

from typing import NamedTuple

import numpy as np

from sweetbay.compute.kernel import Array, at, kernel


class Scores(NamedTuple):
    """Row i has the scores `table[codes[i]]`, or none if its code is below 0.

    If there are `fractions`, each code has two entries in the table, and the row lies that far from one to the other.
    """

    table: Array  # (entries, scores, classes)
    codes: Array  # (rows,)
    fractions: Array = np.zeros(0)
    coverage: Array = np.zeros(
        0
    )  # If the view has `likeness`: the share of each row's terms that it knows. NaN if blank.

    def add_to(self, sums: Array, first: int, has_evidence: Array) -> None:
        """Add to `sums[:, first:]`, which is (rows, scores, classes), and mark the rows that have any score."""
        _add(np.ascontiguousarray(self.table), self.codes, self.fractions, first, sums, has_evidence)

    def add_evidence(self, weights: Array, evidence: Array, has_evidence: Array) -> None:
        """Add the weighted sum of the scores to `evidence`, which is (rows, classes)."""
        sums = weighted_sum(self.table, weights)[:, None]
        _add(sums, self.codes, self.fractions, 0, evidence[:, None], has_evidence)

    def of_pairs(self, rows: Array, labels: Array) -> Array:
        """(pairs, scores): those of row `rows[i]` for class `labels[i]`."""
        sums = np.zeros((len(self.codes), *self.table.shape[1:]))
        self.add_to(sums, 0, np.zeros(len(self.codes), bool))
        return sums[rows, :, labels]


def weighted_sum(table: Array, weights: Array) -> Array:
    """(entries, scores, classes) -> (entries, classes)"""
    sums = np.zeros((len(table), table.shape[2]))
    _weigh(np.ascontiguousarray(table), weights, sums)
    return sums


@kernel
def _weigh(table: Array, weights: Array, sums: Array) -> None:
    for entry in range(len(table)):
        for k in range(len(weights)):
            for c in range(sums.shape[1] if weights[k] else 0):
                sums[entry, c] += weights[k] * table[entry, k, c]


@kernel
def _add(table: Array, codes: Array, fractions: Array, first: int, sums: Array, has_evidence: Array) -> None:
    entries_a_code = 2 if len(fractions) else 1
    for row in range(len(codes)):
        if codes[row] >= 0:
            has_evidence[row] = True
            low = at(codes[row] * entries_a_code)
            high = low + at(entries_a_code - 1)
            fraction = fractions[row] if len(fractions) else 0.0
            for k in range(table.shape[1]):
                for c in range(table.shape[2]):
                    start = table[low, k, c]
                    sums[row, at(first + k), c] += start + fraction * (table[high, k, c] - start)

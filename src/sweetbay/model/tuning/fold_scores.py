"""Held-out scores, which the head is fitted to."""

from typing import NamedTuple

import numpy as np

from sweetbay.compute.kernel import Array

PARTS = 5  # To estimate the accuracy, each part of the folds is judged by a blend that was fitted to the others.
SCORES_FOR_THREADS = 15_000  # Rows times classes. With fewer, scoring a table is mostly calls from Python.


class FoldScores(NamedTuple):
    """Of some rows. A row's candidates are classes. The first is its own, from whose scores the others are measured."""

    scores: Array  # (rows, candidates, weights)
    candidates: Array  # (rows, candidates)
    stands_for: Array  # (candidates,): for how many classes
    importance: Array  # (rows,): how much each counts. The sum is about the number of independent rows.
    folds: Array  # (rows,)
    class_remains: Array  # (rows,): whether its class has rows outside its fold
    has_evidence: Array  # (rows,)
    rows: Array  # (rows,): positions in the sample
    copies: Array  # (rows,): how many learned rows each stands for
    weights: Array  # (rows,): their summed weight
    own_scores: Array  # (rows, weights of the columns' own views): those of its own class. Kept only if there is text.
    coverage: Array  # (rows, views that have `likeness`)

    @property
    def labels(self) -> Array:
        return self.candidates[:, 0]

    def take(self, rows: Array) -> "FoldScores":
        return FoldScores(*(array if array is self.stands_for else array[rows] for array in self))

    def evidence(self, weights: Array) -> Array:
        """(rows, candidates): the weighted sum of the scores."""
        return np.einsum("rck,k->rc", self.scores, weights.astype(np.float32))

    def thinned(self, rows: int) -> "FoldScores":
        """Every n-th of the rows that count, with the least n that leaves at most so many."""
        counting = np.flatnonzero(self.importance)
        return self.take(counting[:: -(-len(counting) // rows)])

    def only(self, chosen: Array) -> "FoldScores":
        """The same, where only the chosen rows count. Unlike `take`, it copies no scores."""
        return self._replace(importance=self.importance * chosen)


def join(parts: list[FoldScores], scores: Array | None = None) -> FoldScores:
    """If the parts' scores are the pieces of one array, give it as `scores` to spare a copy."""
    pieces, *others = zip(*parts, strict=True)
    whole = FoldScores(np.concatenate(pieces) if scores is None else scores, *map(np.concatenate, others))
    return whole._replace(stands_for=parts[0].stands_for)

"""How well a class's probability ranks its rows above the others. Accuracy hides that when the class is rare."""

from typing import Any, NamedTuple

import numpy as np

from sweetbay.columns.label_sets import LabelSets
from sweetbay.compute.kernel import Array

_MOST_PROBABILITIES = 1 << 24  # Past so many, the ranking is judged on evenly spread rows.
_POINTS = 100


class Ranking(NamedTuple):
    auc: float  # The chance that a row of the class is ranked above a row of another. A tie counts half.
    average_precision: float
    curve: tuple[tuple[float, float], ...]  # Some points of (recall, precision), from the surest rows on.


def rank(scores: Array, is_member: Array, weights: Array) -> Ranking | None:
    """None unless there are rows of the class and rows of others.

    >>> rank(np.array([0.9, 0.8, 0.3, 0.1]), np.array([True, False, True, False]), np.ones(4))[:2]
    (0.75, 0.8333333333333333)
    """
    order = np.argsort(-scores)
    ends = np.append(np.flatnonzero(np.diff(scores[order])), len(order) - 1)  # Of each run of equal scores.
    found, false = ((weights * chosen)[order].cumsum()[ends] for chosen in (is_member, ~is_member))
    if not (found[-1] and false[-1]):
        return None
    recall, precision = found / found[-1], found / (found + false)
    auc = np.trapezoid(np.append(0, recall), np.append(0, false / false[-1]))
    points = np.unique(recall.searchsorted(np.linspace(0, 1, _POINTS + 1)[1:]))
    curve = tuple(zip(recall[points].tolist(), precision[points].tolist(), strict=True))
    return Ranking(float(auc), float((np.diff(recall, prepend=0) * precision).sum()), curve)


class _Part(NamedTuple):
    columns: dict[Any, int]  # Of each class. The models of a cross-validation may know different ones.
    probabilities: Array  # (classes, rows)
    weights: Array
    rows: Array  # Counted over all parts.
    members: Array  # (2, labels of all rows): a row as in `rows`, and the number in `Rankings` of one of its labels.

    def every(self, step: int) -> "_Part":
        kept = (self.rows % step == 0) & (self.weights > 0)
        members = self.members[:, np.isin(self.members[0], self.rows[kept])]
        return _Part(self.columns, self.probabilities[:, kept], self.weights[kept], self.rows[kept], members)

    def of(self, label: Any) -> Array:
        return self.probabilities[self.columns[label]] if label in self.columns else np.zeros(len(self.rows))


class Rankings:
    """Keeps the probabilities of an evaluation's batches."""

    def __init__(self) -> None:
        self._parts: list[_Part] = []
        self._numbers: dict[Any, int] = {}
        self._rows, self._step = 0, 1

    def add(self, probabilities: Array, classes: Array, truth: LabelSets, weights: Array) -> None:
        numbers = [self._numbers.setdefault(label, len(self._numbers)) for label in truth.classes.tolist()]
        columns = {label: c for c, label in enumerate(classes.tolist())}
        rows, self._rows = self._rows + np.arange(truth.size), self._rows + truth.size
        members = np.stack([rows[truth.rows], np.array(numbers, np.int64)[truth.labels]])
        self._parts.append(_Part(columns, probabilities.T, weights, rows, members).every(self._step))
        while sum(part.probabilities.size for part in self._parts) > _MOST_PROBABILITIES:
            self._step *= 2
            self._parts = [part.every(self._step) for part in self._parts]

    def result(self) -> dict[Any, Ranking]:
        if not self._parts:
            return {}
        rows = np.concatenate([part.rows for part in self._parts])
        weights = np.concatenate([part.weights for part in self._parts])
        members, numbers = np.concatenate([part.members for part in self._parts], axis=1)
        members, rankings = np.asarray(rows.searchsorted(members)), {}
        for label, number in self._numbers.items():
            is_member = np.zeros(len(rows), bool)
            is_member[members[numbers == number]] = True
            scores = np.concatenate([part.of(label) for part in self._parts])
            if is_member.any() and (ranking := rank(scores, is_member, weights)):
                rankings[label] = ranking
        return rankings

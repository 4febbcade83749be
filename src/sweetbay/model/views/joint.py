"""What the views of several columns share."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from sweetbay.compute.kernel import Array, at, kernel
from sweetbay.model.combinations import Combinations
from sweetbay.model.explanation import Contribution
from sweetbay.model.views.held_out import NOTHING_HELD_OUT, HeldOut
from sweetbay.model.views.scaling import Scaling
from sweetbay.model.views.scores import Scores
from sweetbay.model.views.view import Columns, PenaltyGroup, View
from sweetbay.storage import Arrays

_ROWS_AT_ONCE = 4096  # Their scores stay in the processor's cache.
_MOST_NAMED = 5


class JointScores(NamedTuple):
    """Score k of row i is `table[entries[k, i]]`."""

    table: Array  # (entries, classes)
    entries: Array  # (scores, rows)

    def measure(self, rows: Array, candidates: Array, first: int, out: Array) -> None:
        """Write `out[rows, :, first:]`: each of a row's candidates' scores, less those of its first candidate."""
        _measure(self.table, self.entries, rows, candidates, first, out)


class JointView(View):
    """It corrects what the columns' own views say, so it counts only once it is tuned, and only in rows where they
    have found some evidence.
    """

    penalty_group = PenaltyGroup(fixed=2.0, per_row=1 / 200)

    @abstractmethod
    def joint_scores(self, columns: Columns, scaling: Scaling, held_out: HeldOut = NOTHING_HELD_OUT) -> JointScores:
        """As `scores`, in a form that suits many scores."""

    @abstractmethod
    def columns_of_scores(self) -> list[tuple[str, ...]]:
        """The columns behind each score."""

    @abstractmethod
    def state_under(self, combinations: Combinations) -> Arrays:
        """Its counts, less those of any combinations that are not among these."""

    def name_classes(self, classes: Array) -> None:
        """Learn the labels, after the classes have changed."""

    def scores(self, columns: Columns, scaling: Scaling, held_out: HeldOut = NOTHING_HELD_OUT) -> Scores:
        table, entries = self.joint_scores(columns, scaling, held_out)
        return Scores(table[entries.T].astype(np.float64), np.arange(entries.shape[1], dtype=np.int32))

    def add_evidence(
        self, columns: Columns, scaling: Scaling, weights: Array, evidence: Array, has_evidence: Array
    ) -> None:
        for start in range(0, len(evidence) if weights.any() else 0, _ROWS_AT_ONCE):
            rows = slice(start, min(start + _ROWS_AT_ONCE, len(evidence)))
            some = columns if len(evidence) <= _ROWS_AT_ONCE else self.part(columns, rows)
            _add_weighted(*self.joint_scores(some, scaling), weights, evidence[rows])
        evidence[~has_evidence] = 0

    def explain(
        self, columns: Columns, written: Mapping[str, list[str]], scaling: Scaling, weights: Array, pairs: Array
    ) -> list[list[Contribution]]:
        """Scores of the same columns make one contribution."""
        table, entries = self.joint_scores(columns, scaling)
        shares = weights[:, None] * (table[entries, pairs[:, 0]].astype(np.float64) - table[entries, pairs[:, 1]])
        sums: dict[tuple[str, ...], Array] = {}
        for names, share in zip(self.columns_of_scores(), shares, strict=True):
            in_order = tuple(name for name in written if name in names)
            sums[in_order] = sums.get(in_order, 0.0) + share
        found: list[list[Contribution]] = [[] for _ in pairs]
        for names, share in sums.items():
            for row in np.flatnonzero(share).tolist():
                found[row].append(_contribution(names, {name: written[name][row] for name in names}, float(share[row])))
        return found

    def caption(self, alone: bool) -> str:
        return ""


def _contribution(names: tuple[str, ...], written: Mapping[str, str], weight: float) -> Contribution:
    if len(names) == 1:
        return Contribution(names[0], written[names[0]], weight)
    text = " with ".join(f"{name} {written[name] or 'missing'}" for name in names)
    if len(names) > _MOST_NAMED:
        text = f"{', '.join(names[:2])} and {len(names) - 2} more numbers together"
    return Contribution(" with ".join(names), text, weight, together=names)


@kernel
def _add_weighted(table: Array, entries: Array, weights: Array, evidence: Array) -> None:
    for k in range(len(entries)):
        for c in range(evidence.shape[1] if weights[k] else 0):
            for row in range(len(evidence)):
                evidence[row, c] += weights[k] * table[at(entries[k, row]), c]


@kernel
def _measure(table: Array, entries: Array, rows: Array, candidates: Array, first: int, out: Array) -> None:
    for i in range(len(rows)):
        row = at(rows[i])
        own = at(candidates[row, 0])
        for k in range(len(entries)):
            out[row, 0, at(first + k)] = 0
        for r in range(1, out.shape[1]):
            rival = at(candidates[row, r])
            for k in range(len(entries)):
                entry = at(entries[k, i])
                out[row, r, at(first + k)] = table[entry, rival] - table[entry, own]

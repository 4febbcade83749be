"""A column of numbers, seen as quantile bins and as bell curves."""

import threading
from collections.abc import Iterator, Sequence

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.model.targets import ONE, Targets
from sweetbay.model.views import features, histogram
from sweetbay.model.views.binning import NumberBinning
from sweetbay.model.views.held_out import NOTHING_HELD_OUT, HeldOut
from sweetbay.model.views.histogram import CLASS_BITS, CLASS_MASK, Histogram
from sweetbay.model.views.number_batch import NumberBatch
from sweetbay.model.views.rarity import Rarity, of_numbers
from sweetbay.model.views.scaling import Scaling
from sweetbay.model.views.scores import Scores
from sweetbay.model.views.view import Columns, View
from sweetbay.storage import Arrays

_QUANTILES = 10  # A feature is a range of so many quantile bins.


class NumberView(View):
    plain_weights = np.array([0.5, 0.5])
    binning = NumberBinning

    def __init__(self, column: str, classes: int) -> None:
        super().__init__(column)
        self.histogram = Histogram.empty(classes)
        self._is_raw = False  # The blend of a format 1 file was tuned to curves that were not winsorised.
        self._lock = threading.Lock()
        self._alone: NumberBatch | None = None  # Kept until the histogram is replaced.

    @staticmethod
    def batch(views: Sequence["NumberView"], slots: Array, weights: Array) -> NumberBatch:
        """Of these views, as their counts stand now."""
        winsorised = np.array([not view._is_raw for view in views])
        return NumberBatch([view.histogram for view in views], winsorised, slots, weights)

    def add(self, columns: Columns, targets: Targets) -> None:
        counted = histogram.count(columns[self.inputs[0]], targets, self.histogram.classes, self.histogram.shift)
        with self._lock:
            is_first = not len(self.histogram.keys)
            self.histogram = counted if is_first else self.histogram.plus(counted)

    def scores(self, columns: Columns, scaling: Scaling, held_out: HeldOut = NOTHING_HELD_OUT) -> Scores:
        """Those of a batch of one. It is asked about one value from each bucket, so that the table stays small."""
        alone = self._alone
        if not alone or alone.histograms[0] is not self.histogram:
            alone = self._alone = self.batch([self], np.array([[0, 1]]), np.ones((1, 2)))
        values, shift = columns[self.inputs[0]], self.histogram.shift
        keys, codes = histogram.buckets(values, shift)
        asked = np.empty(len(keys) + 1)  # The last takes the missing values.
        asked[codes] = values
        summary = alone.summary(np.array([values]), scaling, held_out.targets)
        table, has_evidence = alone.scores(summary, asked[None, :-1].repeat(2 if shift else 1, axis=1), at_edges=True)
        if not has_evidence.any():
            codes[:] = -1
        return Scores(table, codes, histogram.within_buckets(values, shift)) if shift else Scores(table, codes)

    def rarity(self, scaling: Scaling, summed: slice) -> Rarity | None:
        return of_numbers(self.histogram, scaling.to_rows, summed)

    def state(self, canonical: bool = False) -> Arrays:
        return self.histogram.state() | ({"raw": np.ones(1, np.int64)} if self._is_raw else {})

    def absorb(self, state: Arrays, positions: Array, sign: int) -> None:
        if not len(self.histogram.keys):
            self._is_raw = "raw" in state
        self.histogram = self.histogram.plus(self._stored(state, positions), sign)

    def covers(self, state: Arrays, positions: Array) -> bool:
        other = self._stored(state, positions)
        return other.shift <= self.histogram.shift and self.histogram.plus(other, -1).weights.min(initial=0) >= 0

    def move_classes(self, positions: Array, classes: int) -> None:
        self.histogram = self.histogram.with_classes(positions, classes)

    def rare_values(self) -> int:
        return int(np.count_nonzero(self.histogram.weights == ONE))

    def features(self, count: int, scaling: Scaling) -> Iterator[features.Feature]:
        """The range of quantile bins that speaks most for each class."""
        _, keys, entries, weights, _ = self.histogram
        if len(keys) < 2:
            return iter(())
        to_rows = scaling.to_rows / ONE
        rows = np.bincount(entries >> CLASS_BITS, weights * to_rows[entries & CLASS_MASK], len(keys))
        ends = np.append(0, rows.cumsum())
        quantiles = ends.searchsorted(np.linspace(0, ends[-1], _QUANTILES + 1))
        cuts = np.unique(np.append(np.minimum(quantiles, len(keys)), [1, len(keys) - 1]))
        counts = self.histogram.grouped(cuts.searchsorted(np.arange(len(keys)), "right"), len(cuts) + 1) * to_rows
        below, (starts, stops) = counts.cumsum(0), np.triu_indices(len(cuts), 1)
        centres = self.histogram.numbers(keys)
        wordings = [
            _range_in_words(centres, start, stop) for start, stop in zip(cuts[starts], cuts[stops], strict=True)
        ]
        return features.of_table(below[stops] - below[starts], counts.sum(0), wordings, 1)

    def _stored(self, state: Arrays, positions: Array) -> Histogram:
        return Histogram.of_state(state, len(positions)).with_classes(positions, self.histogram.classes)


def _range_in_words(centres: Array, start: int, stop: int) -> str:
    low, high = f"{centres[start]:.4g}", f"{centres[stop - 1]:.4g}"
    if stop == start + 1:
        return f"= {low}"
    if start == 0:
        return f"≤ {high}"
    return f"≥ {low}" if stop == len(centres) else f"from {low} to {high}"

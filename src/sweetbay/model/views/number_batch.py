"""Columns of numbers that are scored together, so that Python's share of the work is paid once for all of them."""

from collections.abc import Sequence

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.model.targets import Targets
from sweetbay.model.views import number_scores
from sweetbay.model.views.histogram import Histogram, Stack
from sweetbay.model.views.number_scores import Summary
from sweetbay.model.views.scaling import Scaling


class NumberBatch:
    """`slots` and `weights` are (columns, 2). They say into which sum each score goes, and by what it is multiplied."""

    def __init__(self, histograms: Sequence[Histogram], winsorised: Array, slots: Array, weights: Array) -> None:
        self.histograms, self._winsorised = histograms, winsorised
        self._slots, self._weights, self._sums = slots, weights, int(slots.max()) + 1
        self._kept: tuple[Scaling, Summary] | None = None

    def scores(self, summary: Summary, values: Array, at_edges: bool = False) -> tuple[Array, Array]:
        """From values as (columns, rows): the sums as (rows, sums, classes), and which rows have any score."""
        rows, classes = values.shape[1], self.histograms[0].classes
        sums, has_evidence = np.zeros((self._sums, classes, rows)), np.zeros(rows, bool)
        number_scores.add_scores(summary, values, self._slots, self._weights, at_edges, sums, has_evidence)
        return sums.transpose(2, 0, 1), has_evidence

    def summary(self, values: Array, scaling: Scaling, held_out: Targets) -> Summary:
        """Of the counts less the held-out rows. That of the whole histograms is kept until the scaling is replaced."""
        if not held_out.size and (kept := self._kept) and kept[0] is scaling:
            return kept[1]
        stack = Stack.of(self.histograms, scaling.to_rows, values if held_out.size else values[:, :0], held_out)
        summary = number_scores.summarise(stack, scaling.classes, self._winsorised)
        if not held_out.size:
            self._kept = scaling, summary
        return summary

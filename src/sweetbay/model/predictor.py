"""Counts and a blend, made ready to answer: cells -> scores -> evidence -> logits."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from sweetbay.columns.documents import cut
from sweetbay.compute.kernel import Array
from sweetbay.compute.threads import Result, in_threads
from sweetbay.model.counts import Counts
from sweetbay.model.head.sigmoid import Sigmoid
from sweetbay.model.head.softmax import Softmax
from sweetbay.model.priors import log_prior
from sweetbay.model.tuning.blend import Blend
from sweetbay.model.views.scaling import Scaling
from sweetbay.model.views.view import Columns

_SCORES_IN_A_BLOCK = 1 << 20  # Rows times classes.


class Predictor:
    def __init__(self, counts: Counts, blend: Blend, priors: Any) -> None:
        if not counts.rows.any():
            raise ValueError("The model has no rows, or has forgotten every one, so it cannot predict.")
        blend = blend.for_classes(counts.classes)
        parameters = blend.for_counts(counts)
        if counts.several_labels:
            self.scaling = Scaling.of(counts.rows, counts.weights)
            self.head: Softmax = Sigmoid.of(self.scaling, parameters.offsets)
        else:
            self.scaling = Scaling.of(counts.rows, counts.weights, blend.class_rows, blend.steady.is_steady(counts))
            self.head = Softmax(log_prior(priors, counts.classes, counts.weights), parameters.offsets)
        self.views = counts.views_in_order()
        self.weights = {name: parameters.weights_of(name, counts) for name in self.views}

    def probabilities(self, columns: Columns, rows: int, as_logs: bool) -> Array:
        return self.logits(columns, rows, partial(self.head.to_probabilities, as_logs=as_logs))

    def logits(self, columns: Columns, rows: int, finish: Callable[[Array], None] | None = None) -> Array:
        """(rows, classes). `finish` may change each block in place, while it is in the processor's cache."""
        out = np.zeros((rows, self.scaling.classes))

        def fill(block: slice) -> None:
            self._fill(columns, rows, block, out[block])
            if finish:
                finish(out[block])

        in_threads(fill, self._blocks(columns, rows))
        return out

    def in_blocks(self, columns: Columns, rows: int, use: Callable[[Array], Result]) -> list[Result]:
        """What `use` makes of the logits of each block of rows."""

        def of_block(block: slice) -> Result:
            return use(self._fill(columns, rows, block, np.zeros((block.stop - block.start, self.scaling.classes))))

        return in_threads(of_block, self._blocks(columns, rows))

    def _fill(self, columns: Columns, rows: int, block: slice, evidence: Array) -> Array:
        has_evidence = np.zeros(len(evidence), bool)
        for name, view in self.views.items():
            own = columns if len(evidence) == rows else view.part(columns, block)
            view.add_evidence(own, self.scaling, self.weights[name], evidence, has_evidence)
        return self.head.to_logits(evidence, has_evidence)

    def _blocks(self, columns: Columns, rows: int) -> list[slice]:
        if rows <= 1:
            return [slice(0, rows)] if rows else []
        classes = self.scaling.classes
        shares = np.full(rows, 1 / min(_SCORES_IN_A_BLOCK / classes, max(rows / 8, 20_000)))
        for view in self.views.values():
            if (own := view.block_shares(columns, classes)) is not None:
                shares += own
        return cut(shares * (1 << 30), 1 << 30)

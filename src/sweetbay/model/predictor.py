"""Counts and a blend, made ready to answer: cells -> scores -> evidence -> logits -> probabilities."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sweetbay.columns.documents import cut
from sweetbay.compute.kernel import Array
from sweetbay.compute.threads import Result, in_threads
from sweetbay.model import cells as cell_forms
from sweetbay.model import familiarity
from sweetbay.model.counts import Counts
from sweetbay.model.head.sigmoid import Sigmoid
from sweetbay.model.head.softmax import Softmax
from sweetbay.model.priors import log_prior
from sweetbay.model.tuning.blend import Blend
from sweetbay.model.unlabelled.correction import with_unlabelled
from sweetbay.model.views.panel import Panel
from sweetbay.model.views.rarity import Rarity
from sweetbay.model.views.scaling import Scaling
from sweetbay.model.views.view import Columns

_SCORES_IN_A_BLOCK = 1 << 20  # Rows times classes.


class Answers(NamedTuple):
    probabilities: Array  # (rows, classes)
    likeness: Array  # (rows,): NaN for a row without text, or if the model cannot tell


class Predictor:
    def __init__(self, counts: Counts, blend: Blend, priors: Any) -> None:
        if not counts.rows.any():
            raise ValueError("The model has no rows, or has forgotten every one, so it cannot predict.")
        blend = blend.for_classes(counts.classes)
        parameters = with_unlabelled(blend.for_counts(counts), counts)
        if counts.several_labels:
            self.scaling = Scaling.of(counts.rows, counts.weights)
            self.head: Softmax = Sigmoid.of(self.scaling, parameters.offsets)
        else:
            self.scaling = Scaling.of(counts.rows, counts.weights, blend.class_rows, blend.steady.is_steady(counts))
            self.head = Softmax(log_prior(priors, counts.classes, counts.weights), parameters.offsets)
        self.views = counts.views_in_order()
        self.weights = {name: parameters.weights_of(name, counts) for name in self.views}
        self._counts, self._blend, self._yardstick = counts, blend, blend.yardstick
        # The views that also measure likeness are scored apart, so that their scores serve twice.
        self._measuring = {name: view for name, view in self.views.items() if view.likeness is not None}
        self._measured = [name for name in self.views if self._yardstick and name in self._yardstick.weights]
        self._doubted_under = self._yardstick.doubted_under() if self._yardstick else -np.inf
        others = {name: view for name, view in self.views.items() if name not in self._measuring}
        self._panel = Panel(others, weights=self.weights)

    def logits(self, columns: Columns, rows: int) -> Array:
        """(rows, classes), before any doubt of unfamiliar texts. That never changes which class wins."""
        out = np.zeros((rows, self.scaling.classes))
        self._in_blocks(columns, rows, lambda own, block: self._fill(own, out[block]))
        return out

    def in_blocks(self, columns: Columns, rows: int, use: Callable[[Array], Result]) -> list[Result]:
        """What `use` makes of the logits of each block of rows."""

        def of_block(own: Columns, block: slice) -> Result:
            return use(self._fill(own, np.zeros((block.stop - block.start, self.scaling.classes))))

        return self._in_blocks(columns, rows, of_block)

    def answers(self, columns: Columns, rows: int, as_logs: bool = False) -> Answers:
        out = Answers(np.zeros((rows, self.scaling.classes)), np.full(rows, np.nan))

        def fill(own: Columns, block: slice) -> None:
            values = out.probabilities[block]
            likeness = np.zeros((len(self._measured), *values.shape)) if self._measured else None
            self.head.to_probabilities(self._fill(own, values, likeness), as_logs)
            if likeness is not None:
                p = np.exp(values) if as_logs else values
                out.likeness[block] = familiarity.likeness(likeness, p, self._counts.of_labels.start)
                if len(odd := (out.likeness[block] < self._doubted_under).nonzero()[0]):
                    values[odd] = self._doubted(values[odd], out.likeness[block][odd], as_logs)

        self._in_blocks(columns, rows, fill)
        return out

    def doubted(self, columns: Columns, logits: Array) -> tuple[Array, Array]:
        """From these rows' `logits`: their log probabilities, and which rows were made less sure."""
        plain = logits.copy()
        self.head.to_probabilities(plain, as_logs=True)
        final = self.answers(columns, len(logits), as_logs=True).probabilities if self._yardstick else plain
        return final, (final != plain).any(1)

    def text_familiarity(self, likeness: Array) -> Array:
        return self._yardstick.familiarity(likeness) if self._yardstick else likeness

    def cell_familiarity(self, columns: Columns, rows: int) -> Array:
        """That of each row's oddest number or category. NaN for a row that has none."""
        out = np.full(rows, np.nan)

        def fill(own: Columns, block: slice) -> None:
            shares = (rarity(own[column]) for column, rarity in self._rarities)
            out[block] = familiarity.of_oddest(shares, block.stop - block.start)

        if self._rarities:
            self._in_blocks(columns, rows, fill)
        return out

    @property
    def can_judge(self) -> bool:
        """Whether any column shows how familiar a row is. Dates do not."""
        return bool(self._measured or self._rarities)

    @cached_property
    def _rarities(self) -> list[tuple[str, Rarity]]:
        summed = slice(1) if self._counts.several_labels else slice(None)
        found = ((view.inputs[0], view.rarity(self.scaling, summed)) for view in self.views.values())
        return [(column, rarity) for column, rarity in found if rarity]

    def _fill(self, columns: Columns, evidence: Array, likeness: Array | None = None) -> Array:
        """Turn the zeros of `evidence` into logits. Those of `likeness` get each measured view's part of it."""
        has_evidence = np.zeros(len(evidence), bool)
        for name, view in self._measuring.items():
            scores = view.scores(columns, self.scaling)
            scores.add_evidence(self.weights[name], evidence, has_evidence)
            if likeness is not None and self._yardstick and name in self._yardstick.weights:
                weights, part = self._yardstick.weights[name], likeness[self._measured.index(name)]
                scores.add_evidence(weights[:-2], part, has_evidence)
                part += (weights[-2] * scores.coverage + weights[-1])[:, None]
        self._panel.add_evidence(columns, self.scaling, evidence, has_evidence)
        return self.head.to_logits(evidence, has_evidence)

    def _doubted(self, values: Array, likeness: Array, as_logs: bool) -> Array:
        """The probabilities, or their logs, of rows that may be unfamiliar."""
        doubt = familiarity.doubt(self.text_familiarity(likeness))
        p = np.exp(values) if as_logs else values
        if self._counts.several_labels:
            doubted = familiarity.toward_cutoff(p, doubt, self._blend.decision.cutoff)
        else:
            doubted = familiarity.toward_prior(p, doubt, np.exp(self.head.log_prior))
        return np.log(doubted, out=values, where=doubted != p) if as_logs else doubted

    def _in_blocks(self, columns: Columns, rows: int, work: Callable[[Columns, slice], Result]) -> list[Result]:
        if rows <= 1:
            return [work(columns, slice(0, rows))] if rows else []
        classes = self.scaling.classes
        shares = np.full(rows, 1 / min(_SCORES_IN_A_BLOCK / classes, max(rows / 8, 20_000)))
        for view in self.views.values():
            if (own := view.block_shares(columns, classes)) is not None:
                shares += own
        blocks = cut(shares * (1 << 30), 1 << 30)

        def of_block(block: slice) -> Result:
            is_all = len(blocks) == 1
            return work(columns if is_all else {name: cell_forms.part(c, block) for name, c in columns.items()}, block)

        return in_threads(of_block, blocks)

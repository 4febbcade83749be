"""Add up predictions a batch at a time, where a row has any number of labels."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from sweetbay.columns.encoding import positions_in
from sweetbay.columns.label_sets import LabelSets
from sweetbay.columns.labels import joint_classes
from sweetbay.compute.kernel import Array
from sweetbay.evaluation.label_result import MultiLabelEvaluation
from sweetbay.evaluation.ranking import Rankings
from sweetbay.evaluation.scores import ClassScores, LabelCutoff, LabelMistake
from sweetbay.model.explanation import Explanation
from sweetbay.model.targets import check_not_all_tiny
from sweetbay.model.tuning.margin import margin

_CUTOFFS = np.arange(1, 100) / 100
_MISTAKES = 10  # Of each kind: wrongly given, and missed.


class LabelScorecard:
    def __init__(self) -> None:
        self._true, self._given, self._right = Counter[Any](), Counter[Any](), Counter[Any]()  # Weights, by label.
        self._rows = 0
        self._weight = self._exactly_right = 0.0
        self._labelled = self._first_right = 0.0  # The weights of rows that have a label, and of those ranked well.
        self._products = np.zeros((2, 2))  # See `_margin`.
        self._bands = np.zeros((2, len(_CUTOFFS)))  # Between cut-offs: the weights of all pairs, and of true ones.
        self._has_probabilities = False
        self._rankings = Rankings()
        self._wrongly_given: list[LabelMistake] = []
        self._missed: list[LabelMistake] = []

    def add(
        self,
        truth: LabelSets,
        chosen: Array,
        probabilities: Array | None,
        classes: Array,
        rows: Array,
        describe: Callable[[int, Any], tuple[str, Explanation | None]],
        weights: Array | None,
        originals: Array,
    ) -> None:
        """`chosen` and `probabilities` are (rows, classes). `rows` are the batch's positions in all the data.

        `describe(i, label)` gives the i-th row and the label's explanation. Copies share a number in `originals`.
        """
        joint_classes(classes, truth.classes)
        weights = np.ones(truth.size, np.int64) if weights is None else weights
        columns, is_true = positions_in(truth.classes, classes)[truth.labels], np.zeros(chosen.shape, bool)
        is_true[truth.rows[columns >= 0], columns[columns >= 0]] = True  # It lacks the labels that the model lacks.
        is_right = is_true & chosen
        _add_weights(self._true, truth.classes, truth.rows, truth.labels, weights)
        for totals, cells in (self._given, chosen), (self._right, is_right):
            row_of, label_of = cells.nonzero()
            _add_weights(totals, classes, row_of, label_of, weights)
        sizes = np.diff(truth.starts)
        twice_right, both = 2 * is_right.sum(1), sizes + chosen.sum(1)  # A row's parts of F1's fraction.
        self._rows += int(np.count_nonzero(weights))
        self._weight += weights.sum().item()
        self._exactly_right += weights[twice_right == both].sum().item()
        self._labelled += weights[sizes > 0].sum().item()
        of_copies = np.array([np.bincount(originals, weights * part) for part in (twice_right, both)])
        self._products += of_copies @ of_copies.T
        if probabilities is None:
            return
        self._has_probabilities = True
        self._first_right += weights[is_true[np.arange(truth.size), probabilities.argmax(1)]].sum().item()
        self._rankings.add(probabilities, classes, truth, weights)
        likely = np.nonzero(probabilities >= _CUTOFFS[0])
        bands = _CUTOFFS.searchsorted(probabilities[likely], "right") - 1
        self._bands += [np.bincount(bands, weights[likely[0]] * part, len(_CUTOFFS)) for part in (1, is_true[likely])]

        def mistake(i: int, c: int) -> LabelMistake:
            own, label = truth.classes[truth.labels[truth.starts[i] : truth.starts[i + 1]]], classes.tolist()[c]
            content, explanation = describe(i, label)
            lists = tuple(own.tolist()), tuple(classes[chosen[i]].tolist())
            return LabelMistake(int(rows[i]), content, *lists, label, float(probabilities[i, c]), explanation)

        counts = (weights > 0)[:, None]
        self._wrongly_given = _surest(self._wrongly_given, chosen & ~is_true & counts, probabilities, 1, mistake)
        self._missed = _surest(self._missed, is_true & ~chosen & counts, probabilities, -1, mistake)

    def result(self, method: str, top_features: dict[Any, list[str]]) -> MultiLabelEvaluation:
        if not self._true:
            raise ValueError("There are no labelled rows to evaluate on.")
        check_not_all_tiny(self._weight)
        rankings, per_class = self._rankings.result(), {}
        for label in sorted(self._true.keys() | self._given.keys()):
            scores = _scores(self._right[label], self._given[label], self._true[label])
            per_class[label] = ClassScores(*scores, self._true[label], *rankings.get(label, ()))
        precision, recall, f1 = _scores(self._right.total(), self._given.total(), self._true.total())
        given, right = self._bands[:, ::-1].cumsum(1)[:, ::-1].tolist()
        return MultiLabelEvaluation(
            method=method,
            rows=self._rows,
            weight=self._weight,
            micro_f1=f1,
            margin=self._margin(f1),
            precision=precision,
            recall=recall,
            precision_at_1=self._first_right / self._labelled if self._has_probabilities else None,
            baseline=max(self._true.values()) / self._labelled,
            exact_match=self._exactly_right / self._weight,
            per_class=per_class,
            cutoffs=tuple(
                LabelCutoff(cutoff, *_scores(hits, pairs, self._true.total()))
                for cutoff, pairs, hits in zip(_CUTOFFS.tolist(), given, right, strict=True)
                if pairs
            ),
            mistakes=(*self._wrongly_given, *self._missed),
            top_features=top_features,
        )

    def _margin(self, f1: float) -> float:
        """F1 is Σa / Σb over groups of copies, so by the delta method its variance is Σ(a - F1 b)² / (Σb)².

        The margin is that of an accuracy on as many rows as would give it this variance.
        """
        total, residual = self._true.total() + self._given.total(), np.array([1, -f1])
        variance = float(residual @ self._products @ residual) / total**2
        has_spread = variance > 1e-15
        return margin(f1, f1 * (1 - f1) / variance if has_spread else total**2 / float(self._products[1, 1]))


def _add_weights(totals: Counter[Any], classes: Array, rows: Array, labels: Array, weights: Array) -> None:
    """Row `rows[i]` has the label `classes[labels[i]]`."""
    sums = np.bincount(labels, weights[rows], len(classes)).astype(weights.dtype)
    totals.update(dict(zip(classes[sums > 0].tolist(), sums[sums > 0].tolist(), strict=True)))


def _scores(right: float, given: float, true: float) -> tuple[float, float, float]:
    """Precision, recall and F1. One that has nothing to divide by is 0."""
    return right / given if given else 0.0, right / true if true else 0.0, 2 * right / (given + true)


def _surest(
    earlier: list[LabelMistake],
    is_wrong: Array,
    probabilities: Array,
    sign: int,
    mistake: Callable[[int, int], LabelMistake],
) -> list[LabelMistake]:
    """The mistakes with the greatest probability times `sign`, and one a row. Only those that stay are described."""
    rows, columns = is_wrong.nonzero()
    sureness = sign * probabilities[rows, columns]
    bar = sign * earlier[-1].probability if len(earlier) == _MISTAKES else -np.inf
    order = np.argsort(-sureness, kind="stable")[: np.count_nonzero(sureness > bar)]
    firsts = order[np.sort(np.unique(rows[order], return_index=True)[1])[:_MISTAKES]]
    found = map(mistake, rows[firsts].tolist(), columns[firsts].tolist())
    return sorted([*earlier, *found], key=lambda one: -sign * one.probability)[:_MISTAKES]

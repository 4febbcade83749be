"""Add up predictions a batch at a time. Memory follows the number of classes, and is bounded in rows."""

import warnings
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import metrics

from sweetbay.columns.encoding import positions_in
from sweetbay.columns.label_sets import LabelSets
from sweetbay.columns.labels import encode_labels, joint_classes
from sweetbay.compute.kernel import Array
from sweetbay.evaluation.ranking import Rankings
from sweetbay.evaluation.result import Evaluation
from sweetbay.evaluation.scores import CalibrationBin, ClassScores, Cutoff, Mistake
from sweetbay.model.explanation import Explanation
from sweetbay.model.targets import check_not_all_tiny
from sweetbay.model.tuning.margin import margin

_CUTOFFS = np.array([*range(0, 100, 10), 95, 99]) / 100
_MISTAKES = 20
_MOST_CLASSES = 5000  # The confusion matrix is dense.


class Scorecard:
    def __init__(self) -> None:
        self._pairs: Counter[tuple[Any, Any]] = Counter()  # The weight of each true and predicted class.
        self._rows = 0
        self._squared_weights = 0.0  # Summed over groups of copies, which are right or wrong together.
        self._bands = np.zeros((3, len(_CUTOFFS)))  # Between cut-offs: rows, right rows, summed probability.
        self._loss = 0.0
        self._rankings = Rankings()
        self._mistakes: list[Mistake] = []

    def add(
        self,
        labels: Any,
        predicted: Array,
        probabilities: Array | None,
        classes: Array,
        rows: Array,
        describe: Callable[[int], tuple[str, Explanation | None]],
        weights: Array | None,
        originals: Array,
    ) -> None:
        """`rows` are the batch's positions in all the data. `describe(i)` gives its i-th row and the explanation.

        Copies of a row have the same number in `originals`.
        """
        present, truth = encode_labels(labels)
        guessed, guesses = encode_labels(predicted)
        joint_classes(present, guessed)
        weights = np.ones(len(truth), np.int64) if weights is None else weights
        self._rows += int(np.count_nonzero(weights))
        self._squared_weights += float((np.bincount(originals, weights) ** 2).sum())
        pairs, which = np.unique(truth.astype(np.int64) * len(guessed) + guesses, return_inverse=True)
        counts = np.bincount(which, weights).astype(weights.dtype)
        named = zip(present[pairs // len(guessed)].tolist(), guessed[pairs % len(guessed)].tolist(), strict=True)
        self._pairs.update(dict(zip(named, counts.tolist(), strict=True)))
        if probabilities is None:
            return
        self._rankings.add(probabilities, classes, LabelSets(present, np.arange(len(truth) + 1), truth), weights)
        every, right = np.arange(len(truth)), positions_in(present, guessed)[truth] == guesses
        top, columns = (
            probabilities[every, positions_in(guessed, classes)[guesses]],
            positions_in(present, classes)[truth],
        )
        own = np.clip(np.where(columns >= 0, probabilities[every, columns], 0.0), 0, 1)
        self._loss -= float((weights * np.log(np.maximum(own, np.finfo(float).eps))).sum())
        bands = _CUTOFFS.searchsorted(top, "right") - 1
        self._bands += [np.bincount(bands, weights * amount, len(_CUTOFFS)) for amount in (1, right, top)]
        bar = self._mistakes[-1].probability if len(self._mistakes) == _MISTAKES else -1
        wrong = np.flatnonzero(~right & (top > bar) & (weights > 0))
        for i in wrong[np.argsort(-top[wrong], kind="stable")[:_MISTAKES]].tolist():
            content, explanation = describe(i)
            both = present.tolist()[truth[i]], guessed.tolist()[guesses[i]]
            self._mistakes.append(Mistake(int(rows[i]), content, *both, float(top[i]), explanation))
        self._mistakes = sorted(self._mistakes, key=lambda mistake: -mistake.probability)[:_MISTAKES]

    def result(self, method: str, top_features: dict[Any, list[str]]) -> Evaluation:
        if not self._rows:
            raise ValueError("There are no labelled rows to evaluate on.")
        check_not_all_tiny(sum(self._pairs.values()))
        classes = {label: c for c, label in enumerate(sorted({label for pair in self._pairs for label in pair}))}
        if len(classes) > _MOST_CLASSES:
            raise ValueError(f"There are {len(classes):,} classes, and an evaluation takes at most {_MOST_CLASSES:,}.")
        truth, guesses = ([classes[label] for label in side] for side in zip(*self._pairs, strict=True))
        counted: dict[str, Any] = {"labels": np.arange(len(classes)), "sample_weight": list(self._pairs.values())}
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # About one class, or many for few rows.
            confusion = metrics.confusion_matrix(truth, guesses, **counted)
            scores = metrics.precision_recall_fscore_support(truth, guesses, average=None, zero_division=0, **counted)
        total, class_totals = confusion.sum().item(), confusion.sum(1).tolist()
        accuracy, with_probabilities = confusion.trace().item() / total, self._bands.any()
        rows, right, summed = tenths = np.add.reduceat(self._bands, range(10), axis=1)
        above = self._bands[:2, ::-1].cumsum(1)[:, ::-1].tolist()
        rankings = self._rankings.result()
        return Evaluation(
            method=method,
            rows=self._rows,
            accuracy=accuracy,
            margin=margin(accuracy, total**2 / self._squared_weights),
            baseline=max(class_totals) / total,
            per_class={
                c: ClassScores(p, r, f1, n, *rankings.get(c, ()))
                for c, (p, r, f1), n in zip(classes, np.transpose(scores[:3]).tolist(), class_totals, strict=True)
            },
            confusion=confusion,
            log_loss=self._loss / total if with_probabilities else None,
            calibration_error=float(np.abs(right - summed).sum() / rows.sum()) if with_probabilities else None,
            calibration=tuple(CalibrationBin(p / n, hits / n, type(total)(n)) for n, hits, p in tenths.T.tolist() if n),
            cutoffs=tuple(
                Cutoff(cutoff, n / total, hits / n if n else None)
                for cutoff, n, hits in zip(_CUTOFFS.tolist(), *above, strict=True)
                if with_probabilities
            ),
            mistakes=tuple(self._mistakes),
            top_features=top_features,
        )

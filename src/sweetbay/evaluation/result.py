"""What an evaluation found, and how that prints."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from sweetbay.compute.kernel import Array
from sweetbay.evaluation.report import Reported
from sweetbay.evaluation.scores import CalibrationBin, ClassScores, Cutoff, Mistake, PerClass
from sweetbay.terminal import aligned, amount, printable

_MOST_CONFUSION_COLUMNS = 12


@dataclass(frozen=True, repr=False)
class Evaluation(PerClass, Reported):
    """For a model without `predict_proba`, the figures about probabilities are None or empty."""

    template = "report.html"

    method: str
    rows: int
    accuracy: float
    margin: float  # Of the accuracy, at 95% confidence.
    baseline: float  # The accuracy of always guessing the commonest class.
    per_class: dict[Any, ClassScores]
    confusion: Array  # A row is a true class and a column a predicted one, both in the order of `classes`.
    log_loss: float | None
    calibration_error: float | None
    calibration: tuple[CalibrationBin, ...]
    cutoffs: tuple[Cutoff, ...]
    mistakes: tuple[Mistake, ...]  # The most confident first.
    top_features: dict[Any, list[str]]

    @property
    def ranked_classes(self) -> dict[Any, ClassScores]:
        """Those behind `auc` and `average_precision`, rarest first. Of two classes, that is the rarer alone."""
        ranked = sorted((pair for pair in self.per_class.items() if pair[1].curve), key=lambda pair: pair[1].rows)
        return dict(ranked[:1] if len(ranked) == 2 else ranked)

    def confusions(self, count: int) -> list[tuple[Any, Any, float]]:
        """The commonest mix-ups: the true class, the predicted one, and how many rows."""
        classes, cells = self.classes, zip(*self.confusion.nonzero(), strict=True)
        wrong = [(classes[a], classes[b], self.confusion[a, b].item()) for a, b in cells if a != b]
        return sorted(wrong, key=lambda mix_up: -mix_up[2])[:count]

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain dicts and lists, without the mistakes' explanations."""
        bare = replace(self, mistakes=tuple(replace(mistake, explanation=None) for mistake in self.mistakes))
        return asdict(bare) | self._figures_of_classes() | {"confusion": self.confusion.tolist()}

    def __repr__(self) -> str:
        head = f"Accuracy {self.accuracy:.1%} ± {self.margin:.1%} on {self.rows:,} rows ({printable(self.method)})\n"
        head += f"Always guessing the commonest class: {self.baseline:.1%}"
        if self.log_loss is not None:
            head += f"\nLog loss {self.log_loss:.3f}, calibration error {self.calibration_error:.1%}"
        if self.auc is not None:
            head += f"\nAUC {self.auc:.3f}, average precision {self.average_precision:.3f}"
        scores = [
            (
                c,
                f"{s.precision:.1%}",
                f"{s.recall:.1%}",
                f"{s.f1:.1%}",
                f"{s.auc:.3f}" if s.curve else "",
                amount(s.rows),
            )
            for c, s in self.per_class.items()
        ]
        parts = [head, aligned([("class", "precision", "recall", "F1", "AUC", "rows"), *scores], "<>>>>>")]
        if len(self.classes) <= _MOST_CONFUSION_COLUMNS:
            matrix = [
                (label, *map(amount, row)) for label, row in zip(self.classes, self.confusion.tolist(), strict=True)
            ]
            names = ("true \\ predicted", *(printable(label, 10) for label in self.classes))
            parts.append(aligned([names, *matrix], "<" + ">" * len(self.classes)))
        elif self.accuracy < 1:
            mix_ups = [(true, taken_for, amount(rows)) for true, taken_for, rows in self.confusions(8)]
            parts.append(aligned([("true", "taken for", "rows"), *mix_ups], "<<>"))
        if cutoffs := [
            (f"{c.probability:.0%}", f"{c.answered:.1%}", f"{c.accuracy:.1%}")
            for c in self.cutoffs
            if c.answered and c.probability >= 0.5
        ]:
            parts.append(aligned([("cut-off", "answered", "accuracy"), *cutoffs], ">>>"))
        if self.mistakes:
            lines = [
                (m.label, m.predicted, f"{m.probability:.1%}", printable(" ".join(m.content.split()), 50))
                for m in self.mistakes[:5]
            ]
            parts.append(aligned([("true", "taken for", "at", "most confident mistakes"), *lines], "<<><"))
        return "\n\n".join(parts)

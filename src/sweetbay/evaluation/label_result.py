"""What an evaluation found where a row has any number of labels, and how that prints."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from sweetbay.evaluation.report import Reported
from sweetbay.evaluation.scores import ClassScores, LabelCutoff, LabelMistake, PerClass
from sweetbay.terminal import aligned, amount, printable

_PRINTED_CUTOFFS = 0.1, 0.3, 0.5, 0.7, 0.9
_PRINTED_LABELS = 100


@dataclass(frozen=True, repr=False)
class MultiLabelEvaluation(PerClass, Reported):
    """For a model without `predict_proba`, the figures about probabilities are None or empty."""

    template = "label_report.html"

    method: str
    rows: int
    weight: float  # Of all rows together.
    micro_f1: float  # Of all labels together, as are `precision` and `recall`. So common labels count most.
    margin: float  # Of micro F1, at 95% confidence.
    precision: float
    recall: float
    precision_at_1: float | None  # The share of rows whose most probable label is right, of those that have any.
    baseline: float  # The precision at 1 of always guessing the commonest label.
    exact_match: float  # The share of rows that get all their labels and no other.
    per_class: dict[Any, ClassScores]  # Each label that some row has or is given.
    cutoffs: tuple[LabelCutoff, ...]
    mistakes: tuple[LabelMistake, ...]  # Labels wrongly given and then labels missed, the most confident first.
    top_features: dict[Any, list[str]]

    @property
    def ranked_classes(self) -> dict[Any, ClassScores]:
        """Those behind `auc` and `average_precision`, commonest first."""
        return {label: scores for label, scores in self._commonest_first() if scores.curve}

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain dicts and lists, without the mistakes' explanations."""
        bare = replace(self, mistakes=tuple(replace(mistake, explanation=None) for mistake in self.mistakes))
        return asdict(bare) | self._figures_of_classes()

    def __repr__(self) -> str:
        head = f"Micro F1 {self.micro_f1:.1%} ± {self.margin:.1%} on {self.rows:,} rows ({printable(self.method)})\n"
        head += f"Precision {self.precision:.1%}, recall {self.recall:.1%}, macro F1 {self.macro_f1:.1%}, "
        head += f"rows wholly right {self.exact_match:.1%}"
        if self.precision_at_1 is not None:
            head += f"\nPrecision at 1: {self.precision_at_1:.1%}; "
            head += f"always guessing the commonest label: {self.baseline:.1%}"
        if self.auc is not None:
            head += f"\nAUC {self.auc:.3f}, average precision {self.average_precision:.3f}"
        parts = [head, self._table_of_labels()]
        if cutoffs := [
            (f"{c.probability:.0%}", f"{c.precision:.1%}", f"{c.recall:.1%}", f"{c.f1:.1%}")
            for c in self.cutoffs
            if c.probability in _PRINTED_CUTOFFS
        ]:
            parts.append(aligned([("cut-off", "precision", "recall", "F1"), *cutoffs], ">>>>"))
        for heading, is_missed in ("wrongly given", False), ("missed", True):
            if lines := [
                (m.label, f"{m.probability:.1%}", printable(" ".join(m.content.split()), 60))
                for m in self.mistakes
                if m.is_missed == is_missed
            ]:
                parts.append(aligned([(heading, "at", "most confident mistakes"), *lines[:3]], "<><"))
        return "\n\n".join(parts)

    def _commonest_first(self) -> list[tuple[Any, ClassScores]]:
        return sorted(self.per_class.items(), key=lambda pair: -pair[1].rows)

    def _table_of_labels(self) -> str:
        lines = [("label", "precision", "recall", "F1", "AUC", "avg. precision", "rows")]
        for label, s in self._commonest_first()[:_PRINTED_LABELS]:
            auc, average = (f"{s.auc:.3f}", f"{s.average_precision:.3f}") if s.curve else ("", "")
            lines.append((label, f"{s.precision:.1%}", f"{s.recall:.1%}", f"{s.f1:.1%}", auc, average, amount(s.rows)))
        table, rest = aligned(lines, "<>>>>>>"), len(self.per_class) - _PRINTED_LABELS
        return f"{table}\nand {rest:,} rarer, which the report and the JSON list" if rest > 0 else table

"""The parts that the results of an evaluation are made of."""

from dataclasses import asdict, dataclass, field
from typing import Any

from sweetbay.model.explanation import Explanation


@dataclass(frozen=True)
class ClassScores:
    precision: float
    recall: float
    f1: float
    rows: float  # With weights, their sum.
    # The rest say how well its probability ranks the rows. That takes probabilities, and rows in and out of the class.
    auc: float | None = None
    average_precision: float | None = None
    curve: tuple[tuple[float, float], ...] = field(default=(), repr=False)  # Points of (recall, precision).


@dataclass(frozen=True)
class CalibrationBin:
    """The rows whose top probability lies in one tenth of the range: its mean, and how many of them were right."""

    probability: float
    accuracy: float
    rows: float


@dataclass(frozen=True)
class Cutoff:
    """Answering only at this probability or above: the share of rows answered, and their accuracy if there are any."""

    probability: float
    answered: float
    accuracy: float | None


@dataclass(frozen=True)
class Mistake:
    row: int  # Its position, counted from 0.
    content: str
    label: Any
    predicted: Any
    probability: float
    explanation: Explanation | None


@dataclass(frozen=True)
class LabelCutoff:
    """The scores of giving each row all labels that have this probability or more."""

    probability: float
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class LabelMistake:
    """A label that a row was wrongly given, or one of its own that was missed."""

    row: int  # Its position, counted from 0.
    content: str
    labels: tuple[Any, ...]  # All that the row has.
    predicted: tuple[Any, ...]
    label: Any
    probability: float  # Of `label`.
    explanation: Explanation | None  # Likewise.

    @property
    def is_missed(self) -> bool:
        return self.label in self.labels


class PerClass:
    """The figures of a result that are means over its classes."""

    per_class: dict[Any, ClassScores]

    @property
    def classes(self) -> list[Any]:
        return list(self.per_class)

    @property
    def macro_f1(self) -> float:
        return sum(scores.f1 for scores in self.per_class.values()) / len(self.per_class)

    @property
    def ranked_classes(self) -> dict[Any, ClassScores]:
        """Those behind `auc` and `average_precision`."""
        raise NotImplementedError

    @property
    def auc(self) -> float | None:
        return _mean([scores.auc for scores in self.ranked_classes.values()])

    @property
    def average_precision(self) -> float | None:
        return _mean([scores.average_precision for scores in self.ranked_classes.values()])

    def _figures_of_classes(self) -> dict[str, Any]:
        """For `to_dict`."""
        per_class = {label: asdict(scores) for label, scores in self.per_class.items()}
        for scores in per_class.values():
            del scores["curve"]
        means = {"macro_f1": self.macro_f1, "auc": self.auc, "average_precision": self.average_precision}
        return {"classes": self.classes, "per_class": per_class} | means


def _mean(values: list[Any]) -> float | None:
    return sum(values) / len(values) if values else None

"""What `train` says of how good its model is."""

from typing import TYPE_CHECKING, Any

from sweetbay.cli.output import counted, say

if TYPE_CHECKING:
    from sweetbay.model.model import Model
    from sweetbay.model.tuning.estimate import JudgedRows
    from sweetbay.model.tuning.label_folds import LabelFolds
    from sweetbay.model.tuning.sample import Sample
    from sweetbay.model.tuning.tuner import HeldOutScores

NO_ACCURACY = {"accuracy": None, "margin": None, "baseline": None, "held_out_rows": 0}
_MOST_RANKED = 3
_FEWEST_RANKED = 10  # Rows of a class. The ranking of fewer is mostly luck.


def of(model: "Model", sample: "Sample", held_out: "HeldOutScores") -> tuple[dict[str, Any], list[str]]:
    """The figures by name, and as lines of text."""
    from sweetbay.model.priors import LOPSIDED
    from sweetbay.model.tuning.estimate import estimate
    from sweetbay.model.tuning.label_folds import LabelFolds

    if isinstance(held_out, LabelFolds):
        return _of_several_labels(model, held_out)
    if not held_out.class_remains.any():
        return NO_ACCURACY, ["No accuracy is given, since no class has a second row to be judged by."]
    result = estimate(model.counts, sample, held_out, model.blend, model.settings.priors)
    if 2 * result.rows < len(result.judged.importance):
        say("Copies and near-copies count as one row in the figure below, and light rows as less than one.")
    rare = _rankings(model, result.judged) if result.baseline >= LOPSIDED else []
    lines = [
        f"{of_class['label']!r} is {of_class['share']:.1%} of the rows. Its probability ranks them with a held-out "
        f"AUC of {of_class['auc']:.2f} (chance: 0.50) and an average precision of {of_class['average_precision']:.1%}."
        for of_class in rare
    ]
    if rare:
        lines.append(f"To sort rows by it: sweetbay predict MODEL DATA --probability-of {rare[0]['label']!r}")
    lines += accuracy_lines(result.accuracy, result.margin, result.baseline, result.rows)
    figures = {name: getattr(result, name) for name in ("accuracy", "margin", "baseline", "giveaways")}
    return figures | {"held_out_rows": result.rows, "rare_classes": rare}, lines


def accuracy_lines(accuracy: float, margin: float, baseline: float, rows: int) -> list[str]:
    return [
        f"Held-out accuracy: {accuracy:.1%} ± {margin:.1%} (on {counted(rows, 'row')})",
        f"Always guessing the commonest class: {baseline:.1%}",
    ]


def _of_several_labels(model: "Model", held_out: "LabelFolds") -> tuple[dict[str, Any], list[str]]:
    from sweetbay.model.tuning.label_blend import estimate

    if (result := estimate(model.counts, held_out, model.blend)) is None:
        return {"micro_f1": None, "precision_at_1": None, "held_out_rows": 0}, ["The rows are too few to judge it by."]
    figures = {"micro_f1": result.micro_f1, "precision_at_1": result.precision_at_1, "held_out_rows": result.rows}
    return figures, [
        f"Held-out micro F1: {result.micro_f1:.1%} (on {counted(result.rows, 'row')})",
        f"The most probable label is one of the row's: {result.precision_at_1:.1%}",
    ]


def _rankings(model: "Model", judged: "JudgedRows") -> list[dict[str, Any]]:
    """Of the classes that come next in size after the commonest."""
    import numpy as np

    from sweetbay.evaluation.ranking import rank

    labels, rankings = judged.candidates[:, 0], []
    shares = np.bincount(labels, judged.importance) / judged.importance.sum()
    for c in np.argsort(-shares, kind="stable")[1 : 1 + _MOST_RANKED].tolist():
        scores = (judged.probabilities * (judged.candidates == c)).sum(1)
        is_enough = shares[c] * judged.importance.sum() >= _FEWEST_RANKED
        if is_enough and (ranking := rank(scores, labels == c, judged.importance)):
            figures = {"auc": ranking.auc, "average_precision": ranking.average_precision}
            rankings.append({"label": model.classes.tolist()[c], "share": float(shares[c]), **figures})
    return rankings

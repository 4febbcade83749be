"""How far a model's answers can be trusted: how familiar rows are, and which probability gives a wanted precision."""

from typing import Any, NamedTuple

import numpy as np

from sweetbay.columns.tables import as_table
from sweetbay.compute.kernel import Array
from sweetbay.model import cutoffs as curves
from sweetbay.model.familiarity import UNFAMILIAR, of_oddest
from sweetbay.model.model import Model
from sweetbay.model.unread import Unread
from sweetbay.terminal import listed

_HOW_TO_ADD = "Calling tune on some learned rows adds that, and so does train, given a few dozen rows or more."


class Verdicts(NamedTuple):
    probabilities: Array  # (rows, labels)
    familiarity: Array  # (rows,)
    is_doubted: Array  # (rows,): whether it is an unfamiliar text, which is not to be acted on


class LabelCutoffs(NamedTuple):
    by_label: dict[Any, float | None]
    warning: str | None


def verdicts(model: Model, X: Any, unread: Unread | None = None) -> Verdicts:
    """Familiarity leaves texts out if the model cannot judge them: see `knows_familiarity`."""
    with model.lock:
        predictor, (cells, rows) = model.predictor(), model.read_to_predict(as_table(X), unread)
        probabilities, likeness = predictor.answers(cells, rows)
        of_texts = predictor.text_familiarity(likeness)
        found = of_oddest([of_texts, predictor.cell_familiarity(cells, rows)], rows)
        text_decides = bool(model.blend.yardstick and model.blend.yardstick.text_decides)
        is_doubted = ((of_texts < UNFAMILIAR) | np.isnan(found)) & text_decides
        return Verdicts(
            probabilities[:, model.counts.of_labels], np.nan_to_num(found, nan=not predictor.can_judge), is_doubted
        )


def knows_familiarity(model: Model) -> bool:
    return bool(model.blend.yardstick) or all(view.likeness is None for view in model.counts.views.values())


def check_knows_familiarity(model: Model) -> None:
    if not knows_familiarity(model):
        raise ValueError(f"This model has not measured how familiar held-out rows look. {_HOW_TO_ADD}")


def cutoffs(model: Model, precision: float) -> LabelCutoffs:
    if not 0 < precision < 1:
        raise ValueError(f"precision is a share between 0 and 1, such as 0.95, not {precision!r}.")
    with model.lock:
        counts, tuned = model.counts, model.blend.for_classes(model.counts.classes)
        if tuned.curves is None:
            raise ValueError(f"This model has not measured its precision on held-out rows. {_HOW_TO_ADD}")
        found = tuned.curves.cutoffs(precision, len(counts.classes))[counts.of_labels]
        by_label = dict(zip(model.classes.tolist(), found, strict=True))
    least = curves.rows_to_trust(precision)
    shaky = [str(label) for label, cutoff in by_label.items() if cutoff.probability and cutoff.rows < least]
    warning = f"Fewer than {least:.0f} held-out rows stand behind the cut-off of {listed(shaky)}." if shaky else None
    return LabelCutoffs({label: cutoff.probability for label, cutoff in by_label.items()}, warning)

"""Ask any classifier about some rows, and enter its answers on a scorecard."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sweetbay.columns.encoding import positions_in
from sweetbay.columns.frames import as_frame
from sweetbay.columns.label_sets import are_label_sets, as_label_sets
from sweetbay.compute.kernel import Array
from sweetbay.evaluation.label_scorecard import LabelScorecard
from sweetbay.evaluation.scorecard import Scorecard
from sweetbay.evaluation.splitting import count_rows, find_originals, strata_of, take_rows
from sweetbay.model import explaining
from sweetbay.model.explanation import Explanation
from sweetbay.model.model import Model

_FEATURES = 10
_MOST_ROWS_SEARCHED = 100_000  # For copies, in a test set. The margin of more is under a third of a point anyway.
_PROBABILITIES_AT_ONCE = 1 << 22

Card = Scorecard | LabelScorecard


class RowsToTest(NamedTuple):
    """Rows to test a model on."""

    X: Any
    y: Any
    positions: Array  # In all the data.
    weights: Array | None
    originals: Array | None = None  # See `find_originals`. Without them, copies are looked for among these rows.


def new_card(several_labels: bool) -> Card:
    return LabelScorecard() if several_labels else Scorecard()


def score(card: Card, model: Any, rows: RowsToTest) -> None:
    size = len(rows.positions)
    if count_rows(rows.X) != size:
        raise ValueError(f"There are {count_rows(rows.X):,} rows and {size:,} labels.")
    originals = rows.originals
    if originals is None:
        is_searched = 1 < size <= _MOST_ROWS_SEARCHED
        originals = find_originals(rows.X, strata_of(rows.y), {}) if is_searched else np.arange(size)
    if isinstance(card, Scorecard):
        _score_classes(card, model, rows, originals)
    else:
        _score_labels(card, model, rows, originals)


def own_model(model: Any) -> Model | None:
    """What a `Classifier` wraps."""
    inner = getattr(model, "_model", None)
    return inner if isinstance(inner, Model) else None


def top_features(model: Any) -> dict[Any, list[str]]:
    return model.top_features(_FEATURES) if hasattr(model, "top_features") else {}


def _score_classes(card: Scorecard, model: Any, rows: RowsToTest, originals: Array) -> None:
    probabilities = model.predict_proba(rows.X) if hasattr(model, "predict_proba") else None
    classes = np.asarray(model.classes_)
    # Our own model's answer is its most probable class, so it need not read the rows twice.
    if probabilities is not None and (own_model(model) or not hasattr(model, "predict")):
        predicted = classes[probabilities.argmax(1)]
    else:
        predicted = model.predict(rows.X)
    describe = partial(_describe, model, rows.X)
    card.add(rows.y, predicted, probabilities, classes, rows.positions, describe, rows.weights, originals)


def _score_labels(card: LabelScorecard, model: Any, rows: RowsToTest, originals: Array) -> None:
    """A block at a time, since there may be thousands of labels. Copies stand side by side."""
    labels, truth = _labels_of(model, rows.y), as_label_sets(rows.y).as_arrow()
    order, step = np.argsort(originals, kind="stable"), max(_PROBABILITIES_AT_ONCE // len(labels), 1)
    for start in range(0, len(order), step):
        block = np.sort(order[start : start + step])
        X, weights = take_rows(rows.X, block), None if rows.weights is None else rows.weights[block]
        probabilities = _label_probabilities(model, X)
        chosen = _chosen(model, X, probabilities, labels)
        true, describe = as_label_sets(truth.take(block)), partial(_describe, model, X)
        card.add(true, chosen, probabilities, labels, rows.positions[block], describe, weights, originals[block])


def _labels_of(model: Any, y: Any) -> Array:
    """What the columns of a model's answers stand for. scikit-learn's models know them only by position."""
    classes = model.classes_
    labels = np.arange(len(classes)) if isinstance(classes, list) else np.asarray(classes)
    frame = as_frame(y)
    if frame is not None and not own_model(model) and np.array_equal(labels, np.arange(len(frame.columns))):
        return np.array(frame.columns)
    return labels


def _label_probabilities(model: Any, X: Any) -> Array | None:
    """(rows, labels). Forests give a list instead, with the probabilities of 0 and 1 for each label."""
    found: Any = model.predict_proba(X) if hasattr(model, "predict_proba") else None
    if isinstance(found, list):
        return np.column_stack([p @ (np.asarray(c) == 1) for p, c in zip(found, model.classes_, strict=True)])
    return found.toarray() if hasattr(found, "toarray") else found


def _chosen(model: Any, X: Any, probabilities: Array | None, labels: Array) -> Array:
    """(rows, labels): whether the model gives each row each label."""
    if (own := own_model(model)) and own.several_labels and probabilities is not None:
        return own.chosen(probabilities)
    if not are_label_sets(predicted := model.predict(X)):
        raise ValueError("y has several labels a row, and the model gives each row one. Use MultiLabelClassifier.")
    sets = as_label_sets(predicted)
    chosen = np.zeros((sets.size, len(labels)), bool)
    chosen[sets.rows, sets.labels if sets.columns else positions_in(sets.classes, labels)[sets.labels]] = True
    return chosen


def _describe(model: Any, X: Any, i: int, label: Any = None) -> tuple[str, Explanation | None]:
    """Row i as text, and why it gets its class, or what speaks for and against one `label` of several."""
    row, own = take_rows(X, np.array([i])), own_model(model)
    explanation = None
    if label is None and hasattr(model, "explain"):
        explanation = model.explain(row)
    elif own and label in own.classes.tolist():
        explanation = explaining.explain(own, row, label)
    if not isinstance(explanation, Explanation):
        return _content(row), None
    return _content(explanation.cells), explanation


def _content(row: Any) -> str:
    if (frame := as_frame(row)) is not None:
        row = frame.rows(named=True)[0]
    if isinstance(row, Mapping):
        return "; ".join(f"{name}: {cell}" if len(row) > 1 else str(cell) for name, cell in row.items())
    return "a sparse row" if hasattr(row, "tocsr") else str(next(iter(row)))

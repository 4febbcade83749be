"""Judge any scikit-learn classifier on a test set or by cross-validation."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from sklearn.base import clone, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold, StratifiedKFold

from sweetbay.columns.frames import as_frame
from sweetbay.columns.labels import encode_labels
from sweetbay.compute.kernel import Array
from sweetbay.evaluation.result import Evaluation
from sweetbay.evaluation.scorecard import Scorecard
from sweetbay.model.explanation import Explanation

_FEATURES = 10


def evaluate(model: Any, X: Any, y: Any, folds: int | None = None) -> Evaluation:
    """How well a fitted model does on rows that it has not seen; with `folds`, how well copies of it do when fitted.

    Folds are stratified and shuffled with the seed 0. The model itself does not change.

    >>> from sklearn.datasets import load_iris
    >>> from sweetbay import GaussianNB
    >>> evaluate(GaussianNB(), *load_iris(return_X_y=True), folds=5).accuracy
    0.96
    """
    X = X if hasattr(X, "__getitem__") else list(X)
    if hasattr(model, "__sklearn_tags__") and is_regressor(model):
        raise TypeError(f"evaluate judges classifiers, and {type(model).__name__} is a regressor.")
    if folds is None and not hasattr(model, "classes_"):
        raise NotFittedError("The model is not fitted. Fit it first, or pass folds=5 to cross-validate.")
    if folds is not None:
        return cross_validate(lambda X, y: clone(model).fit(X, y), X, y, folds)
    card = Scorecard()
    score(card, model, X, y, np.arange(len(y)))
    return card.result("a test set", telling_features(model))


def cross_validate(fit: Callable[[Any, Any], Any], X: Any, y: Any, folds: int) -> Evaluation:
    classes, codes = encode_labels(y)
    rows = len(next(iter(X.values()))) if isinstance(X, Mapping) else X.shape[0] if hasattr(X, "shape") else len(X)
    if rows != len(codes):
        raise ValueError(f"There are {rows:,} rows and {len(codes):,} labels.")
    if not (isinstance(folds, int | np.integer) and 2 <= folds <= rows):
        raise ValueError(f"folds must be a whole number from 2 to the number of rows, {rows:,}. Got {folds!r}.")
    splitter = StratifiedKFold if np.bincount(codes).max() >= folds else KFold
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # A class may have fewer rows than folds.
        splits = list(splitter(folds, shuffle=True, random_state=0).split(codes, codes))
    card = Scorecard()
    for train, test in splits:
        model = fit(take_rows(X, train), classes[codes[train]])
        score(card, model, take_rows(X, test), classes[codes[test]], test)
    return card.result(f"{folds}-fold cross-validation", telling_features(model))


def score(card: Scorecard, model: Any, X: Any, y: Any, positions: Array) -> None:
    def describe(i: int) -> tuple[str, Explanation | None]:
        row = take_rows(X, np.array([i]))
        explanation = model.explain(row) if hasattr(model, "explain") else None
        if not isinstance(explanation, Explanation):
            return _content(row), None
        return _content(explanation.cells), explanation

    probabilities = model.predict_proba(X) if hasattr(model, "predict_proba") else None
    classes = np.asarray(model.classes_)
    predicted = (
        model.predict(X) if hasattr(model, "predict") or probabilities is None else classes[probabilities.argmax(1)]
    )
    card.add(y, predicted, probabilities, classes, positions, describe)


def telling_features(model: Any) -> dict[Any, list[str]]:
    return model.top_features(_FEATURES) if hasattr(model, "top_features") else {}


def take_rows(X: Any, rows: Array) -> Any:
    if hasattr(X, "iloc"):
        return X.iloc[rows]
    if isinstance(X, Mapping):
        return {name: take_rows(column, rows) for name, column in X.items()}
    if isinstance(X, list | tuple):
        return [X[row] for row in rows.tolist()]
    if hasattr(X, "take") and not isinstance(X, np.ndarray):
        return X.take(rows)
    return (X.tocsr() if hasattr(X, "tocsr") else X)[rows]


def _content(row: Any) -> str:
    if (frame := as_frame(row)) is not None:
        row = frame.rows(named=True)[0]
    if isinstance(row, Mapping):
        return "; ".join(f"{name}: {cell}" if len(row) > 1 else str(cell) for name, cell in row.items())
    return "a sparse row" if hasattr(row, "tocsr") else str(next(iter(row)))

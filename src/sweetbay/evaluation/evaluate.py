"""Judge any scikit-learn classifier on a test set or by cross-validation."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline

from sweetbay.columns.label_sets import are_label_sets
from sweetbay.columns.labels import encode_labels
from sweetbay.columns.spec import from_kinds
from sweetbay.compute.kernel import Array
from sweetbay.evaluation.label_result import MultiLabelEvaluation
from sweetbay.evaluation.overlap import Overlap
from sweetbay.evaluation.predictions import RowsToTest, new_card, own_model, score, top_features
from sweetbay.evaluation.result import Evaluation
from sweetbay.evaluation.splitting import assign_folds, count_rows, find_originals, strata_of, take_rows
from sweetbay.model.settling import Examples
from sweetbay.model.targets import checked_weights

Result = Evaluation | MultiLabelEvaluation


def evaluate(model: Any, X: Any, y: Any, folds: int | None = None, sample_weight: Any = None) -> Result:
    """How well a fitted model does on rows that it has not seen; with `folds`, how well copies of it do when fitted.

    Folds are stratified and shuffled with the seed 0, and copies of a row share one. `sample_weight` counts in every
    figure, and in fitting. The model itself does not change. If y has a list of labels for each row, or is a matrix
    of 0 and 1, the result has micro F1 and its relatives in place of accuracy.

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
    weights = None if sample_weight is None else checked_weights(sample_weight, count_rows(y))
    if folds is not None:
        kinds = getattr(model, "columns", None)
        return cross_validate(partial(_fit_copy, model), X, y, folds, weights, kinds if isinstance(kinds, dict) else {})
    own = own_model(model)
    card, overlap = new_card(are_label_sets(y) or bool(own and own.several_labels)), Overlap(own)
    score(card, model, RowsToTest(X, y, np.arange(count_rows(y)), weights))
    overlap.add(Examples(X, y))
    return card.result(overlap.method(), top_features(model))


def _fit_copy(model: Any, examples: Examples) -> Any:
    X, y, weights = examples
    if weights is None:
        return clone(model).fit(X, y)
    last_step = f"{model.steps[-1][0]}__" if isinstance(model, Pipeline) else ""
    return clone(model).fit(X, y, **{f"{last_step}sample_weight": weights})


def cross_validate(
    fit: Callable[[Examples], Any], X: Any, y: Any, folds: int, weights: Array | None, kinds: Mapping[str, str]
) -> Result:
    """`kinds` are those that the user gave to columns."""
    if not (several_labels := are_label_sets(y)):
        y = np.take(*encode_labels(y))
    codes, rows = strata_of(y), count_rows(X)
    if rows != len(codes):
        raise ValueError(f"There are {rows:,} rows and {len(codes):,} labels.")
    if not (isinstance(folds, int | np.integer) and 2 <= folds <= rows):
        raise ValueError(f"folds must be a whole number from 2 to the number of rows, {rows:,}. Got {folds!r}.")
    originals = find_originals(X, codes, from_kinds(kinds))
    fold_of_row, card = assign_folds(codes, originals, folds), new_card(several_labels)
    weights_of = (lambda _: None) if weights is None else weights.take
    for fold in np.unique(fold_of_row):
        train, test = np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold)
        model = fit(Examples(take_rows(X, train), take_rows(y, train), weights_of(train)))
        score(card, model, RowsToTest(take_rows(X, test), take_rows(y, test), test, weights_of(test), originals[test]))
    return card.result(f"{folds}-fold cross-validation", top_features(model))

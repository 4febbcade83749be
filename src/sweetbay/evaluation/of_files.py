"""Evaluate on what a `Reader` gives."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from sweetbay.columns.conversion import convert_whole, values_and_words
from sweetbay.columns.spec import as_kinds
from sweetbay.columns.survey import Survey
from sweetbay.columns.tables import to_arrow
from sweetbay.compute.kernel import Array
from sweetbay.compute.threads import split
from sweetbay.evaluation.evaluate import Result, cross_validate
from sweetbay.evaluation.overlap import Overlap
from sweetbay.evaluation.predictions import RowsToTest, new_card, score, top_features
from sweetbay.evaluation.splitting import take_rows
from sweetbay.files.naming import find_column
from sweetbay.files.reader import FileRows, Reader
from sweetbay.files.whole import join_labels, join_tables
from sweetbay.model import explaining
from sweetbay.model.explanation import Explanation
from sweetbay.model.model import Model, Settings
from sweetbay.model.settling import Examples

_BLOCKS_AT_ONCE = 16  # Of a task's worth of probabilities each.


class _Judged:
    """A model, with the methods that an evaluation calls."""

    def __init__(self, model: Model) -> None:
        self._model, self.classes_ = model, model.classes

    def predict_proba(self, X: Any) -> Array:
        return self._model.probabilities(X)

    def explain(self, row: Any) -> Explanation:
        return explaining.explain(self._model, row)

    def top_features(self, count: int) -> dict[Any, list[str]]:
        return explaining.top_features(self._model, count)


def test_model(model: Model, batches: Iterable[FileRows]) -> Result:
    card, judged, overlap = new_card(model.several_labels), _Judged(model), Overlap(model)
    for rows in batches:
        assert rows.table is not None
        assert rows.labels is not None
        for part in split(len(rows.table), len(rows.table) * len(judged.classes_) / _BLOCKS_AT_ONCE):
            weights = None if rows.weights is None else rows.weights[part]
            score(card, judged, RowsToTest(rows.table[part], rows.labels[part], rows.positions[part], weights))
        overlap.add(Examples(rows.table, rows.labels))
    return card.result(overlap.method(), top_features(judged))


def refit_and_test(
    reader: Reader,
    batches: list[FileRows],
    folds: int,
    newest: str | None,
    settings: Settings,
    advance: Callable[[int], None],
) -> Result:
    """Cross-validate, or with `newest` test on the latest fifth by that column."""
    table = join_tables([rows.table for rows in batches])
    labels, positions = join_labels(batches), np.concatenate([rows.positions for rows in batches])
    weights = np.concatenate([rows.weights for rows in batches]) if reader.roles.weight else None

    def fit(examples: Examples) -> _Judged:
        model = Model(settings, reader.schema)
        model.fit([examples])
        advance(1)
        return _Judged(model)

    if newest is None:
        result = cross_validate(fit, table, labels, max(min(folds, len(labels)), 2), weights, as_kinds(reader.schema))
        mistakes: Any = tuple(replace(mistake, row=int(positions[mistake.row])) for mistake in result.mistakes)
        return replace(result, mistakes=mistakes)
    name = find_column(reader.sources[0], reader.roles.notes["file_columns"], newest)
    late = _latest_fifth(name, _as_figures(name, table[name]) if name in table.column_names else pa.nulls(0))
    early_weights, late_weights = (None, None) if weights is None else (weights[~late], weights[late])
    early_labels, late_labels = (take_rows(labels, np.flatnonzero(chosen)) for chosen in (~late, late))
    judged, card = fit(Examples(table.filter(~late), early_labels, early_weights)), new_card(reader.several_labels)
    score(card, judged, RowsToTest(table.filter(late), late_labels, positions[late], late_weights))
    return card.result(
        f"the latest by {name}, after learning the other {np.count_nonzero(~late):,}", top_features(judged)
    )


def _as_figures(name: str, column: pa.ChunkedArray) -> pa.Array:
    """A column that the model does not read as figures, such as an id, may still put the rows in order."""
    survey = Survey({})
    survey.add({name: column})
    if schema := survey.figures([name]):
        column = convert_whole(schema, {name: column})[name]
    return to_arrow(values_and_words(column)[0])


def _latest_fifth(name: str, column: pa.Array) -> Array:
    """Rows of one moment stay together, and a row without one counts as old."""
    if not (pa.types.is_temporal(column.type) or pa.types.is_integer(column.type) or pa.types.is_floating(column.type)):
        raise ValueError(f"--newest needs a column of dates or numbers, and {name!r} is not one.")
    values = column.to_numpy(zero_copy_only=False)
    distinct, counts = np.unique(values[values == values], return_counts=True)
    if len(distinct) < 2:
        raise ValueError(f"--newest needs a column that varies, and {name!r} does not.")
    from_here_on = counts[::-1].cumsum()[::-1]
    return values >= distinct[1 + np.abs(from_here_on[1:] - len(values) / 5).argmin()]

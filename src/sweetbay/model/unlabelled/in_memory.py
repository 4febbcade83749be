"""Fitting to labelled and unlabelled rows that are both in memory."""

from typing import Any

import pyarrow as pa

from sweetbay.columns.spec import CATEGORY, Spec
from sweetbay.columns.tables import Table, as_table, to_arrow
from sweetbay.model import schema
from sweetbay.model.model import Model
from sweetbay.model.settling import Examples, settle
from sweetbay.model.tuning.fold_scores import FoldScores
from sweetbay.model.unlabelled.learning import Outcome, learn_unlabelled, refuse_several_labels
from sweetbay.model.unlabelled.pool import MOST_ROWS, Pool
from sweetbay.model.unread import Unread


def fit_with_unlabelled(model: Model, examples: Examples, unlabelled: Any) -> Outcome | None:
    """`Model.fit` for a new model. None if there are no unlabelled rows.

    The columns' kinds are inferred from both sorts of row. From keywords alone, a text would pass for a category.
    """
    refuse_several_labels(model)
    table, pool, given = as_table(examples.X).converted(), Pool(), model.settings.columns
    try:
        others = _under_names_of(table, as_table(unlabelled), schema.given_for(given, table))
    except (ValueError, TypeError) as error:
        raise type(error)(f"unlabelled must hold rows like those of X. {error}") from None
    if not len(others):
        model.fit([examples])
        return None
    pool.add(others)
    kept = [table._replace(columns=as_table(own).columns, rows=len(own)) for own in pool.tables()]
    model.settings = model.settings._replace(columns=settle([table, *kept], given).specs)
    sample, held_out = model.fit([examples._replace(X=table)])
    model.settings = model.settings._replace(columns=given)
    assert isinstance(held_out, FoldScores)
    again = (others[start : start + MOST_ROWS] for start in range(0, len(others), MOST_ROWS))
    outcome = learn_unlabelled(model, sample, held_out, pool, again, unread := Unread())
    unread.warn()
    return outcome


def _under_names_of(labelled: Table, others: Table, given: dict[str, Spec]) -> pa.Table:
    """Further columns, such as an empty one for the label, are left out."""
    if not others.rows:
        return pa.table({})
    specs = {name: given.get(name, Spec(CATEGORY)) for name in labelled.columns}
    return pa.table({name: to_arrow(cells) for name, cells in schema.match(others, specs, labelled.named).items()})

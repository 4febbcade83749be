"""The column that `sweetbay predict --reasons N` adds."""

from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    import pyarrow as pa

    from sweetbay.model.model import Model

EXPLAINED_AT_ONCE = 1000  # Rows. An explanation takes far more memory than its row does.

option = click.option(
    "--reasons",
    "reason_count",
    type=click.IntRange(1),
    metavar="N",
    help="Add the N words or cells that speak most for the prediction.",
)


def column(model: "Model", table: "pa.Table | None", predictions: "pa.Array", count: int, as_lists: bool) -> "pa.Array":
    """For each row that has a prediction, its strongest reasons with their weights: a list, or else one text.

    Where a prediction is a list of labels, each of them gets its own reasons.
    """
    import pyarrow as pa

    from sweetbay.columns.tables import as_table
    from sweetbay.model.explaining import explain_table
    from sweetbay.model.unread import Unread

    said = predictions.to_pylist()
    cells: list[Any] = [None if own is None else [] for own in said]
    asked = [(row, label) for row, own in enumerate(said) if own is not None for label in _as_list(own)]
    for start in range(0, len(asked), EXPLAINED_AT_ONCE):
        rows, labels = map(list, zip(*asked[start : start + EXPLAINED_AT_ONCE], strict=True))
        assert table is not None  # Only a footer has none, and it has no predictions.
        # Predicting has noted the unread cells already.
        for row, why in zip(rows, explain_table(model, as_table(table.take(rows)), Unread(), labels), strict=True):
            if as_lists:
                of_label = {"label": str(why.label)} if model.several_labels else {}
                cells[row] += [of_label | {"reason": text, "weight": round(w, 2)} for text, w in why.reasons(count)]
            else:
                listed = "; ".join(f"{text} ({weight:+.2f})" for text, weight in why.reasons(count))
                cells[row].append(f"{why.label}: {listed}" if model.several_labels else listed)
    if not as_lists:
        return pa.array([None if own is None else " | ".join(own) for own in cells], pa.large_string())
    fields = {"label": pa.string()} if model.several_labels else {}
    return pa.array(cells, pa.list_(pa.struct(fields | {"reason": pa.string(), "weight": pa.float64()})))


def _as_list(prediction: Any) -> list[Any]:
    return prediction if isinstance(prediction, list) else [prediction]

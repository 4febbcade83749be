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
    """For each row that has a prediction, its strongest reasons with their weights: a list, or else one text."""
    import numpy as np
    import pyarrow as pa

    from sweetbay.columns.tables import as_table
    from sweetbay.model.explaining import explain_table
    from sweetbay.model.unread import Unread

    cells: list[Any] = [None] * len(predictions)
    answered = np.flatnonzero(predictions.is_valid().to_numpy(zero_copy_only=False))
    for start in range(0, len(answered), EXPLAINED_AT_ONCE):
        rows = answered[start : start + EXPLAINED_AT_ONCE]
        assert table is not None  # Only a footer has none, and it has no predictions.
        # Predicting has noted the unread cells already.
        for row, why in zip(rows, explain_table(model, as_table(table.take(rows)), Unread()), strict=True):
            reasons = why.reasons(count)
            if as_lists:
                cells[row] = [{"reason": wording, "weight": round(weight, 2)} for wording, weight in reasons]
            else:
                cells[row] = "; ".join(f"{wording} ({weight:+.2f})" for wording, weight in reasons)
    reason = pa.struct({"reason": pa.string(), "weight": pa.float64()})
    return pa.array(cells, pa.list_(reason) if as_lists else pa.large_string())

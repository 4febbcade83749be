"""From each format of classifier files to the next."""

from typing import Any

import numpy as np

from sweetbay.columns.spec import CATEGORY, DATE, NUMBER, Spec, from_kinds
from sweetbay.model.combinations import NONE
from sweetbay.storage import Arrays, Facts, Migration


def _to_format_2(facts: Facts, arrays: Arrays) -> None:
    """Format 1 counted rows where format 2 sums their weights, and had one fit and no class mix at tuning.

    The mix at saving takes the place of that.
    """
    for key in [key for key in arrays if key == "offsets" or key.endswith("/weights")]:
        arrays[key.replace("offsets", "steady_offsets").replace("weights", "steady_weights")] = arrays[key]
    for number, kind in enumerate(facts["columns"].values()):
        if kind.endswith(NUMBER):
            arrays[f"{number}/raw"] = np.ones(1, np.int64)
    arrays["weights"] = arrays["rows"]
    arrays["tuned_rows"] = arrays["rows"] * bool(facts["tuned_on"])
    facts["in_rows"] = ["weights", *(key for key in arrays if key.endswith(("/counts", "/values.amounts")))]
    facts["settings"]["weight_unit"] = 1.0
    habits = facts["notes"].pop("habits", {})
    facts["columns"] = {
        name: _with_habit(spec, habits.get(name)) for name, spec in from_kinds(facts["columns"]).items()
    }
    facts["settings"]["columns"] = from_kinds(facts["settings"]["columns"])
    facts["more_views"], facts["combinations"] = [], NONE.to_json()


def _with_habit(spec: Spec, habit: Any) -> Spec:
    """Format 1 kept a column's kind in one place, and how its training file wrote it in another."""
    field = {(NUMBER, str): "decimal", (DATE, bool): "day_first", (CATEGORY, int): "width"}.get(
        (spec.kind, type(habit))
    )
    return spec._replace(**{field: habit}) if field else spec


MIGRATIONS: list[Migration] = [_to_format_2]

"""Adding up two models: what they must agree on, and which combinations and blend the sum keeps."""

import copy
from collections.abc import Mapping
from typing import Any

from sweetbay.compute.kernel import Array
from sweetbay.encoder.identity import check_same
from sweetbay.model import schema
from sweetbay.model.all_rows import with_all_rows
from sweetbay.model.model import Model
from sweetbay.model.views.soft import SOFT


def merge_into(model: Model, other: Model) -> str | None:
    """Add the other model's counts, and keep the blend that was tuned on more rows.

    Only combinations that both have can stay. If any go, return a warning for the user.
    No other thread may be using `model`: callers pass a copy, or a model that they have just loaded.
    """
    if model.several_labels != other.several_labels:
        raise ValueError("One model gives a row several labels and the other one, so their counts do not add up.")
    if model.settings.stop_words != other.settings.stop_words:
        raise ValueError("The two models have different stop words, so their counts do not add up.")
    check_same(model.settings.encoder, other.settings.encoder)
    units = model.settings.weight_unit, other.settings.weight_unit
    if units[0] != units[1]:
        raise ValueError(
            f"The models store weights in different units, {units[0]:g} and {units[1]:g}, which their means chose. "
            "Divide all weights by one number, so that they average about 1, and train again."
        )
    with other.lock:
        ours, theirs = model.counts.combinations, other.counts.combinations
        shared, counts = ours.shared_with(theirs), copy.copy(other.counts)
        if theirs != shared:
            counts.keep_combinations(shared)
        snapshot = counts.snapshot()
    blends = [
        tuned if own == shared else tuned.without_combinations()
        for tuned, own in ((model.blend, ours), (other.blend, theirs))
    ]
    model.absorb(snapshot)
    model.blend = max(blends, key=lambda tuned: tuned.rows)
    model.named = model.named or other.named
    if ours == theirs == shared:
        return None
    return (
        "The models did not choose the same combinations of columns, so the merged one drops "
        f"{'some' if shared else 'them all'}, and may be less accurate than either."
    )


def renamed(model: Model, columns: Mapping[str, str], classes: Array) -> Model:
    """A copy with other spellings for some columns, and for each class."""
    ends = "", schema.WORDS, schema.ENCODED, SOFT
    names = {old + end: new + end for old, new in columns.items() for end in ends}

    def respelled(by_name: dict[str, Any]) -> dict[str, Any]:
        return {names.get(name, name): value for name, value in by_name.items()}

    classes = with_all_rows(classes) if model.several_labels else classes
    old, tuned = model.counts.snapshot(), model.blend.for_classes(model.counts.classes)
    snapshot = old._replace(schema=respelled(old.schema), classes=classes, views=respelled(old.views))
    labels = dict(zip(old.classes.tolist(), classes.tolist(), strict=True))
    snapshot = snapshot._replace(combinations=old.combinations.renamed(columns, labels))
    tuned = tuned.with_each_fit(lambda fit: fit._replace(weights=respelled(fit.weights)))._replace(classes=classes)
    if yardstick := tuned.yardstick:
        tuned = tuned._replace(yardstick=yardstick._replace(weights=respelled(yardstick.weights)))
    return Model.restore(model.settings, model.named, snapshot, tuned, model.notes)

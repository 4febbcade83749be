"""A model as one file. Equal counts and blend give equal bytes. docs/architecture.md describes the format."""

import datetime
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from sweetbay import storage
from sweetbay.columns import spec
from sweetbay.compute.kernel import Array
from sweetbay.encoder.identity import Identity
from sweetbay.model import blend_file
from sweetbay.model.combinations import Combinations
from sweetbay.model.counts import Snapshot
from sweetbay.model.migrations import MIGRATIONS
from sweetbay.model.model import Model, Settings
from sweetbay.model.targets import ONE, WEIGHT_BITS

KIND, VERSION = "classifier", len(MIGRATIONS) + 1
_GIVEN = "given"  # The setting, if the combinations came with the columns.


def save(model: Model, path: storage.FilePath) -> None:
    with model.lock:
        snapshot = model.counts.snapshot(canonical=True)
        tuned = model.blend.for_classes(snapshot.classes)
    arrays = {"rows": snapshot.rows, "weights": snapshot.weights}
    more_views = sorted(snapshot.views.keys() - snapshot.schema.keys())
    names = [*snapshot.schema, *more_views]
    for number, name in enumerate(names):
        arrays |= {f"{number}/{key}": array for key, array in snapshot.views.get(name, {}).items()}
    of_blend, blend_arrays = blend_file.stored_form(tuned, names)
    arrays |= blend_arrays
    priors = model.settings.priors
    if isinstance(priors, Mapping):
        priors = {"labels": _labels_as_json(np.array(list(priors))), "shares": list(map(float, priors.values()))}
    elif not isinstance(priors, str | None):
        priors = list(map(float, priors))
    wish = model.settings.combinations
    facts = {
        "columns": snapshot.schema,
        "more_views": more_views,
        "combinations": snapshot.combinations.to_json(),
        "named": model.named,
        "classes": _labels_as_json(snapshot.classes),
        "notes": model.notes,
        "pruned": snapshot.pruned,
        **of_blend,
        "in_rows": _store_in_rows(arrays),
        "settings": model.settings._replace(priors=priors)._asdict()
        | {"combinations": wish if isinstance(wish, bool) else _GIVEN},
    }
    storage.save(path, KIND, VERSION, facts, arrays)


def load(path: storage.FilePath) -> Model:
    with storage.loading(path, KIND, VERSION, MIGRATIONS) as (facts, arrays):
        for key in facts["in_rows"]:
            arrays[key] = storage.stored(arrays, key, *arrays[key].shape, top=1 << 32).astype(np.int64) << WEIGHT_BITS
        settings, schema = Settings(**facts["settings"]), spec.from_json(facts["columns"])
        settings = settings._replace(columns=spec.from_json(settings.columns))
        settings = settings._replace(label_columns=tuple(settings.label_columns))
        settings = settings._replace(encoder=Identity.from_json(settings.encoder))
        combinations = Combinations.from_json(facts["combinations"])
        wish = settings.combinations
        settings = settings._replace(combinations=wish if isinstance(wish, bool) else combinations)
        if not 0 < float(settings.weight_unit or 0) < np.inf:
            raise ValueError("the unit of weight is out of range")
        if isinstance(priors := settings.priors, dict):
            shares = zip(_labels(priors["labels"]).tolist(), priors["shares"], strict=True)
            settings = settings._replace(priors=dict(shares))
        classes, names = _labels(facts["classes"]), [*schema, *facts["more_views"]]
        if np.any(classes[1:] <= classes[:-1]):
            raise ValueError("the classes are out of order")
        views: dict[str, storage.Arrays] = defaultdict(dict)
        for key, array in arrays.items():
            if "/" in key:
                number, _, part = key.partition("/")
                views[names[int(number)]][part] = array
        tuned = blend_file.restored(facts, arrays, views, classes)
        model = Model.restore(
            settings,
            bool(facts["named"]),
            Snapshot(schema, classes, arrays["rows"], arrays["weights"], views, bool(facts["pruned"]), combinations),
            tuned,
            dict(facts["notes"]),
        )
        if not views.keys() >= model.counts.joint_views.keys():
            raise ValueError("some arrays are missing")
        blend_file.check_fits(tuned, model.counts)
        return model


def _store_in_rows(arrays: storage.Arrays) -> list[str]:
    """Sums of weights that are all whole rows are stored as rows, in far fewer bytes. Return their names."""
    shifted = []
    for key, array in arrays.items():
        is_sum = key == "weights" or key.endswith(("counts", "amounts"))
        if is_sum and int(np.bitwise_or.reduce(array, None)) % ONE == 0:
            arrays[key] = array >> WEIGHT_BITS
            shifted.append(key)
    return shifted


def _labels_as_json(labels: Array) -> dict[str, Any]:
    if labels.dtype == object and all(type(label) is datetime.date for label in labels):
        labels = labels.astype("datetime64[D]")
    if labels.dtype.kind not in "biufUM":
        kind = type(labels[0]).__name__
        raise ValueError(f"A model file cannot hold labels of type {kind}. Use strings, numbers, booleans or dates.")
    values = labels.astype(np.int64) if labels.dtype.kind == "M" else labels
    return {"type": "str" if labels.dtype.kind == "U" else labels.dtype.name, "values": values.tolist()}


def _labels(facts: Mapping[str, Any]) -> Array:
    if np.dtype(facts["type"]).kind not in "biufUM" or np.dtype(facts["type"]).itemsize > 16:
        raise ValueError("the labels are of an unknown type")
    return np.array(facts["values"], facts["type"]).reshape(len(facts["values"]))

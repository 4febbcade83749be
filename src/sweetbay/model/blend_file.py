"""The blend's part of a model file: its fits, and what held-out rows showed of its limits."""

from collections.abc import Mapping

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.model.counts import Counts
from sweetbay.model.cutoffs import EDGES, PrecisionCurves
from sweetbay.model.familiarity import Yardstick
from sweetbay.model.head.sigmoid import Decision
from sweetbay.model.tuning.blend import Blend, Parameters
from sweetbay.storage import Arrays, Facts, stored

_FITS = "", "steady_", "apart_"  # What the names of each fit's arrays start with.


def stored_form(tuned: Blend, views: list[str]) -> tuple[Facts, Arrays]:
    """The arrays of `views[n]` are named `n/...`."""

    def of_views(key: str, weights: Mapping[str, Array]) -> Arrays:
        return {f"{number}/{key}": weights[name] for number, name in enumerate(views) if name in weights}

    facts: Facts = {"tuned_on": tuned.rows, "decision": tuned.decision}
    arrays = {"tuned_rows": tuned.class_rows}
    for prefix, fit in zip(_FITS, (tuned.best, tuned.steady, tuned.apart), strict=True):
        if fit:
            arrays |= {f"{prefix}offsets": fit.offsets} | of_views(f"{prefix}weights", fit.weights)
    if tuned.curves:
        arrays |= {f"curves.{name}": array for name, array in tuned.curves._asdict().items()}
    if yardstick := tuned.yardstick:
        facts["yardstick"] = yardstick.rows, yardstick.text_decides
        arrays |= {"likeness": yardstick.quantiles} | of_views("likeness", yardstick.weights)
    return facts, arrays


def restored(facts: Facts, arrays: Arrays, views: Mapping[str, Arrays], classes: Array) -> Blend:
    def of_views(key: str) -> dict[str, Array]:
        return {name: state[key] for name, state in views.items() if key in state}

    def fit(prefix: str) -> Parameters:
        return Parameters(of_views(f"{prefix}weights"), _floats(arrays[f"{prefix}offsets"], len(classes)))

    class_rows = stored(arrays, "tuned_rows", len(classes)).astype(np.int64)
    tuned = Blend(fit(_FITS[0]), fit(_FITS[1]), classes, class_rows, int(facts["tuned_on"]))
    if f"{_FITS[2]}offsets" in arrays:
        tuned = tuned._replace(apart=fit(_FITS[2]))
    if "decision" in facts:
        cutoff, at_least_one = facts["decision"]
        tuned = tuned._replace(decision=Decision(float(cutoff), bool(at_least_one)))
    if "curves.labels" in arrays:
        labels = stored(arrays, "curves.labels", None, top=len(classes) - 1).astype(np.int64)
        bins = stored(arrays, "curves.bins", len(labels), top=len(EDGES) - 1).astype(np.int64)
        rows, right = (_floats(arrays[f"curves.{name}"], len(labels)) for name in ("rows", "right"))
        tuned = tuned._replace(curves=PrecisionCurves(labels, bins, rows, right))
    if "yardstick" in facts:
        count, text_decides = facts["yardstick"]
        quantiles = _floats(arrays["likeness"], max(len(arrays["likeness"]), 1))
        yardstick = Yardstick(of_views("likeness"), quantiles, max(int(count), 1), bool(text_decides))
        tuned = tuned._replace(yardstick=yardstick)
    return tuned


def check_fits(tuned: Blend, counts: Counts) -> None:
    """Each view must have a weight for each of its scores. The yardstick has two more."""
    if tuned.best.weights.keys() != tuned.steady.weights.keys():
        raise ValueError("some arrays are missing")
    for part in (tuned.best, tuned.steady, tuned.apart, tuned.yardstick):
        for name, weights in part.weights.items() if part else ():
            _floats(weights, len(counts.views[name].plain_weights) + (2 if part is tuned.yardstick else 0))


def _floats(array: Array, length: int) -> Array:
    if array.shape != (length,) or array.dtype != np.float64 or not np.isfinite(array).all():
        raise ValueError("the blend does not fit the counts")
    return array

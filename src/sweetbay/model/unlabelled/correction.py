"""Put the soft views into the blend."""

import copy

import numpy as np

from sweetbay.model.counts import Counts
from sweetbay.model.targets import ONE
from sweetbay.model.tuning.blend import Parameters
from sweetbay.model.views.soft import SoftView

_FADING = 0.5


def with_unlabelled(parameters: Parameters, counts: Counts) -> Parameters:
    """The correction fades as labelled rows are added, since those say more and more of what the unlabelled ones did.

    strength = (labelled rows when it was found / labelled rows now) ** 0.5,    at most 1
    """
    soft = soft_views(counts)
    if not soft:
        return parameters
    weight, discount, labelled, offsets = (
        np.mean(of_each, axis=0) for of_each in zip(*(view.correction for view in soft.values()), strict=True)
    )
    strength = np.clip(labelled / counts.row_count, 0, 1) ** _FADING
    kept = 1 - strength * (1 - discount)
    weights = {name: kept * parameters.weights_of(name, counts) for name in counts.views}
    weights |= {name: np.array([strength * weight]) for name in soft}
    return Parameters(weights, kept * parameters.offsets + strength * offsets)


def soft_views(counts: Counts) -> dict[str, SoftView]:
    return {name: view for name, view in counts.views_in_order().items() if isinstance(view, SoftView)}


def labelled_alone(counts: Counts) -> Counts:
    """The same without the soft views. The others are shared, not copied."""
    alone = copy.copy(counts)
    alone.views = {name: view for name, view in counts.views.items() if not isinstance(view, SoftView)}
    return alone


def unlabelled_rows(counts: Counts) -> int:
    """How many the model has counted."""
    return max((round(view.class_weights.sum() / ONE) for view in soft_views(counts).values()), default=0)

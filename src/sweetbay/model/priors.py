"""How common each class is taken to be before any evidence."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.model.blend import log_shares


def log_prior(priors: Any, classes: Array, rows: Array) -> Array:
    """`priors` is None for the classes' shares of the rows, "uniform", a dict by label, or a list in class order."""
    if priors is None:
        return log_shares(rows)
    if isinstance(priors, str):
        shares = np.ones(len(classes))
    elif isinstance(priors, Mapping):
        if missing := [label for label in classes.tolist() if label not in priors]:
            raise ValueError(f"priors has no share for the class {missing[0]!r}. It names {list(priors)}.")
        shares = np.array([priors[label] for label in classes.tolist()], np.float64)
    else:
        shares = np.array(priors, np.float64)
        if shares.shape != classes.shape:
            raise ValueError(f"priors has {shares.size} shares for {len(classes)} classes. A dict by label is safer.")
    if not (shares.min() >= 0 and 0 < shares.sum() < np.inf):
        raise ValueError("priors must be non-negative, and one must be above 0.")
    learned = shares * (rows > 0)  # A class without rows has no likelihoods.
    return log_shares(learned if learned.any() else rows)

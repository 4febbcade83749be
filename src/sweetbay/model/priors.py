"""How common each class is taken to be before any evidence."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sweetbay.compute.kernel import Array

LOPSIDED = 0.9  # Where one class has this share of the rows, it nearly always wins, and the others are rare.


def log_prior(priors: Any, classes: Array, weights: Array) -> Array:
    """`priors` is None for the classes' shares of the weight, "uniform", a dict by label, or a list in class order."""
    if priors is None:
        return log_shares(weights)
    if isinstance(priors, str):
        shares = np.ones(len(classes))
    else:
        priors = by_label(priors, classes)
        if missing := [label for label in classes.tolist() if label not in priors]:
            raise ValueError(f"priors has no share for the class {missing[0]!r}. It names {list(priors)}.")
        shares = np.array([priors[label] for label in classes.tolist()], np.float64)
    if not (shares.min() >= 0 and 0 < shares.sum() < np.inf):
        raise ValueError("priors must be non-negative, and one must be above 0.")
    learned = shares * (weights > 0)  # A class without rows has no likelihoods.
    return log_shares(learned if learned.any() else weights)


def is_list(priors: Any) -> bool:
    return not isinstance(priors, str | Mapping | None)


def by_label(priors: Any, classes: Array) -> Any:
    """A list of shares as a dict. Other priors stay as they are."""
    if not is_list(priors):
        return priors
    shares = np.array(priors, np.float64)
    if shares.shape != classes.shape:
        raise ValueError(f"priors has {shares.size} shares for {len(classes)} classes. A dict by label is safer.")
    return dict(zip(classes.tolist(), shares.tolist(), strict=True))


def check_priors(priors: Any, classes: Array) -> None:
    """While a model learns, a list may have shares for classes that are still to come."""
    if priors is not None and not (is_list(priors) and len(priors) > len(classes)):
        log_prior(priors, classes, np.ones(len(classes)))


def log_shares(amounts: Array) -> Array:
    return np.log(amounts / amounts.sum(), out=np.full(len(amounts), -np.inf), where=amounts > 0)

"""Class labels in any container -> the sorted classes, and each row's place among them."""

from typing import Any

import numpy as np

from sweetbay.columns.encoding import MISSING, encode, sorted_union
from sweetbay.columns.frames import as_column, is_arrow
from sweetbay.compute.kernel import Array


def encode_labels(labels: Any) -> tuple[Array, Array]:
    """Labels are whole numbers, booleans, strings or dates, all of one kind, and none is missing."""
    column = as_column(labels)
    if isinstance(column, list | tuple):
        # NumPy would turn a NaN among strings into the label "nan".
        column = np.fromiter(column, object, len(column)) if _has_strings(column) else np.asarray(column)
    elif not is_arrow(column):
        column = np.asarray(column)
    if isinstance(labels, str):
        raise ValueError(f"y must hold the labels, not the name of their column. Pass table[{labels!r}].")
    if not is_arrow(column) and column.ndim != 1:
        raise ValueError(f"y should be a 1d array, got an array of shape {column.shape} instead.")
    classes, codes = encode(column)
    if len(codes) and codes.min() == MISSING:
        row = int(codes.argmin())
        raise ValueError(f"Input y contains NaN or None: row {row}, counted from 0, has no label. Leave such rows out.")
    if classes.dtype == object:
        kinds = {isinstance(label, str) for label in classes}
        if len(kinds) > 1:
            raise ValueError(
                f"Mix of label input types (string and number), such as {classes[0]!r} and {classes[-1]!r}."
            )
        classes = np.array(classes.tolist())
    if (
        classes.dtype.kind in "fc"
        and (odd := classes[~np.isfinite(classes) | (classes != np.round(classes.real))]).size
    ):
        raise ValueError(
            f"Unknown label type: continuous. Input y contains {odd[0]}, and a classifier needs classes. "
            "If that is one, pass the labels as strings."
        )
    return classes, codes


def joint_classes(known: Array, new: Array) -> Array:
    """The classes of two batches together."""
    if len(known) and len(new) and isinstance(known[0], str) != isinstance(new[0], str):
        raise ValueError(f"Mix of label input types (string and number), such as {known[-1]} and {new[-1]}.")
    if known.dtype.kind == new.dtype.kind == "U" and set(known.tolist()).issuperset(new.tolist()):
        return known
    kinds = {known.dtype.kind, new.dtype.kind}
    if (kinds <= set("biuf") or kinds in ({"M"}, {"m"})) and np.array_equal(new.astype(known.dtype), new):
        new = new.astype(known.dtype)  # 1.0 is the known label 1, and a date is the same in any unit.
    return sorted_union(known, new)


def _has_strings(labels: Any) -> bool:
    return any(issubclass(kind, str) for kind in set(map(type, labels)))

"""With several labels a row, the counts have one more class, to which every row belongs.

The rows that lack a label are then a subtraction. That class is named so that it sorts first, and all else treats it
like any other.
"""

import numpy as np

from sweetbay.columns.label_sets import LabelSets
from sweetbay.compute.kernel import Array
from sweetbay.model.targets import ONE, Targets

ALL_ROWS = 0  # Its position among the classes.


def with_all_rows(labels: Array) -> Array:
    """The classes for these sorted labels.

    >>> with_all_rows(np.array(["bug", "ui"])).tolist()
    ['', 'bug', 'ui']
    """
    return np.append("" if labels.dtype.kind == "U" else np.iinfo(np.int64).min, labels)


def as_targets(sets: LabelSets, weights: Array | None = None) -> Targets:
    """Positions in `with_all_rows(sets.classes)`. Each row's first entry is that of all rows."""
    labels = np.insert(sets.labels + 1, sets.starts[:-1], ALL_ROWS).astype(np.int32)
    starts = sets.starts + np.arange(sets.size + 1)
    return Targets(starts, labels, np.repeat(np.full(sets.size, ONE) if weights is None else weights, np.diff(starts)))


def label_shares(rows: Array, to_rows: Array) -> Array:
    """Each class's share of the weight, from its rows and the inverse of their mean weight. It is never 0 or 1."""
    weights = rows / to_rows * to_rows[ALL_ROWS]
    return (weights + 0.5) / (weights[ALL_ROWS] + 1)

"""`sweetbay.audit`."""

from typing import Any

import numpy as np
import pyarrow as pa

from sweetbay.columns.frames import as_column
from sweetbay.columns.tables import as_table
from sweetbay.estimators.classifier import Classifier
from sweetbay.estimators.targets import as_vector
from sweetbay.model import auditing
from sweetbay.model.settling import Examples


def audit(X: Any, y: Any, sample_weight: Any = None, **parameters: Any) -> pa.Table:
    """The doubtful labels among these rows, worst first. `parameters` are those of `Classifier`.

    The table has the `row`, counted from 0, its `label`, the `suggestion` that the other rows make, and the
    `probability` of that suggestion.

    >>> texts = [f"{word} number {n}" for n in range(20) for word in ("refund", "crash")]
    >>> teams = ["billing", "support"] * 19 + ["support", "support"]
    >>> audit(texts, teams).select(["row", "label", "suggestion"]).to_pylist()
    [{'row': 38, 'label': 'support', 'suggestion': 'billing'}]
    """
    if _has_several_labels(y):
        raise ValueError("audit takes one label a row, and y has several. Audit one label at a time, as yes or no.")
    classifier = Classifier(**parameters)
    return auditing.audit(classifier._new_model(), Examples(as_table(X), as_vector(y, classifier), sample_weight))


def _has_several_labels(y: Any) -> bool:
    if len(shape := getattr(y, "shape", ())) == 2:
        return bool(shape[1] > 1)
    cells = as_column(y)
    if isinstance(cells, pa.Array | pa.ChunkedArray):
        return bool(pa.types.is_nested(cells.type))
    is_listed = isinstance(cells, list | tuple) or (isinstance(cells, np.ndarray) and cells.dtype == object)
    return is_listed and any(isinstance(cell, list | tuple | set | frozenset | np.ndarray) for cell in cells[:1])

"""`sweetbay.audit`."""

from typing import Any

import pyarrow as pa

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
    auditing.check_auditable(y)
    classifier = Classifier(**parameters)
    return auditing.audit(classifier._new_model(), Examples(as_table(X), as_vector(y, classifier), sample_weight))

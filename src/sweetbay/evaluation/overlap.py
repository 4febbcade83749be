"""Notice when a model is tested on rows that it has learned."""

from collections import Counter
from typing import Any

import numpy as np

from sweetbay.columns.label_sets import as_label_sets
from sweetbay.columns.labels import encode_labels
from sweetbay.columns.spec import VECTOR
from sweetbay.columns.tables import Table, as_table
from sweetbay.model.counts import Counts
from sweetbay.model.model import Model
from sweetbay.model.settling import Examples

_ROWS_TO_CHECK = 500
_CONVINCING = 20  # New rows would have brought so many words or values that the model lacks.
_NOTABLE_SHARE, _NOTABLE_ROWS = 0.05, 5  # Of the rows checked: so many must be recognised for the report to say so.


class Overlap:
    """Learned rows can be subtracted from the counts. So can new ones, if all their values are common.

    So that is proof only where new rows would have brought something unseen, or if each class has exactly the rows
    that the model has of it. Where only some of the rows were learned, a text can still be recognised by itself.
    """

    def __init__(self, model: Model | None) -> None:
        self._model = model
        self._covered, self._checked, self._recognised = True, 0, 0
        self._class_rows: Counter[Any] = Counter()

    def add(self, examples: Examples) -> None:
        if self._model is None:
            return
        if self._model.several_labels:
            sets = as_label_sets(examples.y)
            classes, labels, y = sets.classes, sets.labels, sets.as_arrow()
        else:
            classes, labels = encode_labels(examples.y)
            y = classes[labels]
        table, sizes = as_table(examples.X), np.bincount(labels, minlength=len(classes))
        self._class_rows.update(dict(zip(classes.tolist(), sizes.tolist(), strict=True)))
        some = slice(None, None, -(-table.rows // _ROWS_TO_CHECK))
        spread = Table(table.spread(_ROWS_TO_CHECK), len(y[some]), table.named, table.sparse)
        # The least weight that a row can have asks only whether its terms and values are there.
        least = np.finfo(float).tiny
        with self._model.lock:
            counts, batch = self._model.counted_apart(Examples(spread, y[some], least))
            self._covered = self._covered and not any(self._model.counts.lacks_values(counts.snapshot()))
            found = [view.recognises(batch.cells) for view in self._model.counts.views.values()]
        self._recognised += int(np.any([rows for rows in found if rows is not None], axis=0).sum())
        self._checked += spread.rows

    def method(self) -> str:
        """What the rows are, for the report."""
        if self._model is not None and self._covered and self._is_convincing(self._model.counts):
            return "no test: the model seems to have learned these rows, as its counts hold them all"
        if self._recognised >= max(_NOTABLE_SHARE * self._checked, _NOTABLE_ROWS):
            share = self._recognised / self._checked
            return f"a test set, but the model seems to have learned the texts of {share:.0%} of its rows, or more"
        return "a test set"

    def _is_convincing(self, counts: Counts) -> bool:
        labels, sizes = counts.classes[counts.of_labels], counts.rows[counts.of_labels]
        is_whole = self._class_rows == Counter(dict(zip(labels.tolist(), sizes.tolist(), strict=True)))
        unseen_a_row = 0 if counts.pruned else sum(v.rare_values() for v in counts.views.values()) / counts.row_count
        is_whole &= any(spec.counts and spec.kind != VECTOR for spec in counts.schema.values())  # Sums show no rows.
        return is_whole or min(unseen_a_row, 1) * self._checked >= _CONVINCING

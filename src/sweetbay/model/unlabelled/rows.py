"""Reading unlabelled rows, each once, and asking the labelled model about them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sweetbay.columns import spec
from sweetbay.columns.documents import cut
from sweetbay.columns.tables import Table
from sweetbay.compute.kernel import Array
from sweetbay.model import cells as cell_forms
from sweetbay.model.cells import Cells
from sweetbay.model.counts import Counts
from sweetbay.model.model import Model
from sweetbay.model.predictor import Predictor
from sweetbay.model.unlabelled.counting import countable_columns
from sweetbay.model.unlabelled.pool import MOST_BYTES, row_sizes
from sweetbay.model.unread import Unread

MOST_SCORES = 1 << 20  # Rows times classes, of the sample and of a batch of other rows.
_BYTES_WITH_PIECES = 2_000_000  # Pieces give a short text many times as many terms.
_BYTES_AT_ONCE = 1 << 21
_PROBE_ROWS, _ROWS_A_PROBE_ROW = 300, 10


class Rows(NamedTuple):
    """Some unlabelled rows, and what the labelled model says of them."""

    cells: dict[str, Cells]
    evidence: Array  # (rows, classes): the logits, less the prior

    def with_a_probe_apart(self) -> tuple["Rows", "Rows"]:
        """Most of them, and an even choice of the others."""
        is_probe = np.arange(len(self.evidence)) % max(len(self.evidence) // _PROBE_ROWS, _ROWS_A_PROBE_ROW) == 0
        return self._take(np.flatnonzero(~is_probe)), self._take(np.flatnonzero(is_probe))

    def _take(self, rows: Array) -> "Rows":
        return Rows({name: cell_forms.take(own, rows) for name, own in self.cells.items()}, self.evidence[rows])


class Reader:
    """Reads each row once, as predicting does, and asks the labelled model about it."""

    def __init__(self, model: Model, unread: Unread) -> None:
        self._model, self._unread, self._columns = model, unread, countable_columns(model.counts)
        self.classes = np.flatnonzero(model.counts.rows).astype(np.int32)  # Those that have rows.
        if len(self.classes) < 2:
            raise ValueError("Unlabelled rows need labelled ones of at least two classes. Label a row of each class.")
        if not self._columns:
            raise ValueError(
                "Unlabelled rows need a column of texts, categories, numbers or dates. Train without them."
            )
        self._predictor = Predictor(model.counts, model.blend, None)
        self.rows, self.tempering = 0, 1.0

    def read(self, table: pa.Table) -> Rows:
        columns = dict(zip(table.column_names, table.columns, strict=True))
        columns |= {name: pa.nulls(len(table)) for name in self._model.counts.schema if name not in columns}
        cells, rows = self._model.read_to_predict(Table(columns, len(table), True), self._unread)
        self.rows += rows
        evidence = self._predictor.logits(cells, rows)[:, self.classes] - self._predictor.head.log_prior[self.classes]
        return Rows({name: cells[name] for name in self._columns}, (evidence * self.tempering).astype(np.float32))


def most_bytes(counts: Counts) -> int:
    has_pieces = any(own.broad == spec.TEXT and own.kind != spec.LONG_TEXT for own in counts.schema.values())
    has_long = any(own.kind == spec.LONG_TEXT for own in counts.schema.values())
    return _BYTES_WITH_PIECES if has_pieces and not has_long else MOST_BYTES


def joined(first: Rows, second: Rows) -> Rows:
    cells = {name: cell_forms.join(own, second.cells[name]) for name, own in first.cells.items()}
    return Rows(cells, np.concatenate([first.evidence, second.evidence]))


def in_batches(tables: Iterable[pa.Table], classes: int) -> Iterator[pa.Table]:
    for table in tables:
        sizes = row_sizes(table) + classes * _BYTES_AT_ONCE // MOST_SCORES
        yield from (table[rows] for rows in cut(sizes, _BYTES_AT_ONCE))

"""In the sample, a row's several labels travel as one more cell, so that sampling and dealing need not know of them."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sweetbay.columns.documents import arrow_texts
from sweetbay.columns.label_sets import LabelSets
from sweetbay.compute.kernel import Array
from sweetbay.model.all_rows import as_targets
from sweetbay.model.cells import Coded
from sweetbay.model.counts import Batch
from sweetbay.model.targets import Targets

_LABELS = "\x1flabels"  # The name of that column.
_BETWEEN = "\n"  # JSON never writes it.


def with_labels_as_cells(batch: Batch) -> Batch:
    """The same rows, of one class."""
    starts, labels, weights = batch.targets
    lists = pa.ListArray.from_arrays(starts, _written(batch.classes).take(labels))
    joined = pc.binary_join(lists, _BETWEEN).dictionary_encode()
    cells = batch.cells | {_LABELS: Coded(arrow_texts(joined.dictionary), joined.indices.to_numpy())}
    targets = Targets.single(np.zeros(batch.targets.size, np.int32), weights[starts[:-1]])
    return Batch(cells, batch.classes[:1], targets, batch.fingerprints)


def targets_in_cells(batch: Batch, classes: Array) -> Targets:
    """The way back, to positions in these classes."""
    cells = batch.cells[_LABELS]
    lists = pc.split_pattern(pa.array(cells.values.tolist(), pa.string()), _BETWEEN).take(cells.codes)
    labels = pc.index_in(pc.list_slice(lists, 1).flatten(), _written(classes[1:])).to_numpy()
    starts = lists.offsets.to_numpy() - np.arange(len(lists) + 1)
    return as_targets(LabelSets(classes[1:], starts, labels), batch.targets.weights)


def _written(classes: Array) -> pa.Array:
    return pa.array(map(json.dumps, classes.tolist()), pa.string())

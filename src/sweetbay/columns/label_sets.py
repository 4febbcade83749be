"""Several labels a row, as lists, sets or an indicator matrix -> the sorted labels, and each row's among them."""

import sys
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sweetbay.columns.frames import as_column, as_frame, is_missing
from sweetbay.columns.labels import encode_labels
from sweetbay.compute.kernel import Array

_COLLECTIONS = list | tuple | set | frozenset | np.ndarray


class LabelSets(NamedTuple):
    """Row i has the labels `classes[labels[starts[i] : starts[i + 1]]]`, in order and each once.

    >>> sets = as_label_sets([["ui", "bug", "ui"], [], {"docs"}])
    >>> sets.classes.tolist(), sets.starts.tolist(), sets.labels.tolist()
    (['bug', 'docs', 'ui'], [0, 2, 2, 3], [0, 2, 1])
    """

    classes: Array
    starts: Array  # (rows + 1,)
    labels: Array
    columns: tuple[Any, ...] = ()  # If they came as a matrix: the label of each of its columns.

    @property
    def size(self) -> int:
        """The number of rows."""
        return len(self.starts) - 1

    @property
    def shape(self) -> tuple[int, int]:
        """That of the indicator matrix."""
        return self.size, len(self.classes)

    @property
    def rows(self) -> Array:
        """The row of each of `labels`."""
        return np.repeat(np.arange(self.size), np.diff(self.starts))

    @classmethod
    def of_pairs(cls, classes: Array, size: int, rows: Array, labels: Array) -> "LabelSets":
        """Row `rows[i]` has the label `classes[labels[i]]`."""
        rows, labels = np.divmod(np.unique(rows.astype(np.int64) * len(classes) + labels), max(len(classes), 1))
        return cls(classes, rows.searchsorted(np.arange(size + 1)), labels.astype(np.int32))

    def under(self, labels: Sequence[Any]) -> "LabelSets":
        """If these came as a matrix without names, the same with these labels for its columns."""
        if not (self.columns and len(labels)) or self.columns != tuple(range(len(self.columns))):
            return self
        if len(self.columns) != len(labels):
            raise ValueError(f"y has {len(self.columns)} columns, and the model has {len(labels)} labels.")
        return _of_matrix(np.array(labels), self.size, self.rows, self.labels)

    def as_lists(self) -> list[list[Any]]:
        flat = self.classes[self.labels].tolist()
        return [flat[start:stop] for start, stop in pairwise(self.starts.tolist())]

    def as_matrix(self) -> Array:
        """(rows, labels), of 0 and 1."""
        matrix = np.zeros(self.shape, np.int64)
        matrix[self.rows, self.labels] = 1
        return matrix

    def as_arrow(self) -> pa.ListArray:
        return pa.ListArray.from_arrays(self.starts, pa.array(self.classes).take(self.labels))


def are_label_sets(y: Any) -> bool:
    """Whether `y` gives each row a collection of labels. A matrix of one column has one label a row."""
    if isinstance(y, LabelSets) or _is_arrow_list(y) or _is_sparse(y):
        return True
    if len(getattr(y, "shape", ())) == 2:
        return bool(y.shape[1] > 1)
    if not isinstance(y, list | tuple | np.ndarray):
        y = as_column(y)
    return isinstance(y, list | tuple | np.ndarray) and np.ndim(y[:0]) == 1 and any(map(_is_collection, y[:1]))


def check_one_label(y: Any) -> None:
    if are_label_sets(y):
        raise ValueError(
            "y should be a 1d array, with one label for each row. For several labels a row, "
            "use sweetbay.MultiLabelClassifier."
        )


def as_label_sets(y: Any) -> LabelSets:
    """The columns of a matrix are the labels 0, 1 and so on, or those of a data frame their names."""
    if isinstance(y, LabelSets):
        return y
    if _is_arrow_list(y):
        return _of_arrow_lists(y)
    if _is_sparse(y):
        rows, columns = y.nonzero()
        _check_indicators(y.tocoo().data)
        return _of_matrix(np.arange(y.shape[1]), y.shape[0], rows, columns)
    if (frame := as_frame(y)) is not None:
        return _of_dense(frame.to_numpy(), np.array(frame.columns))
    if isinstance(y, np.ndarray) and y.ndim == 2 and y.dtype.kind in "biuf":
        return _of_dense(np.asarray(y), np.arange(y.shape[1]))
    if y is None or isinstance(y, str):
        raise ValueError(f"y must hold a list of labels for each row, not {y!r}.")
    return _of_collections(list(as_column(y)))


def _of_collections(cells: list[Any]) -> LabelSets:
    for row, cell in enumerate(cells):
        if not _is_collection(cell):
            raise ValueError(
                f"Row {row}, counted from 0, has {cell!s:.60} in place of a list of labels. {_way_out(cell)}"
            )
    sizes, flat = np.array(list(map(len, cells)), np.int64), list(chain.from_iterable(cells))
    is_grid = len(cells) and sizes.min() == sizes.max() > 1
    if is_grid and all(not isinstance(label, str) and label in (0, 1) for label in flat):
        return _of_dense(np.array(flat).reshape(len(cells), -1), np.arange(sizes[0]))
    return _of_flat(flat or np.zeros(0, str), sizes)


def _way_out(cell: Any) -> str:
    if is_missing(cell):
        return "Give it [] if it has none, or leave it out."
    if str(cell).startswith("["):
        return "Lists become text in a CSV file, and in Dask's from_pandas unless they have an Arrow type."
    return "Split such cells into lists, as in cell.split(','), or use Classifier for one label a row."


def _of_arrow_lists(lists: Any) -> LabelSets:
    if lists.null_count:
        row = pc.index(lists.is_null(), True).as_py()
        raise ValueError(f"Row {row}, counted from 0, has no list of labels. Give it [] if it has none.")
    flat = pc.list_flatten(lists)
    flat = flat.cast(pa.string()) if pa.types.is_null(flat.type) else flat
    return _of_flat(flat, np.asarray(pc.list_value_length(lists)))


def _of_flat(flat: Any, sizes: Array) -> LabelSets:
    rows = np.repeat(np.arange(len(sizes)), sizes)
    try:
        classes, labels = encode_labels(flat)
    except (ValueError, TypeError) as error:
        raise ValueError("Labels must be all strings or all whole numbers, and none empty or missing.") from error
    if not len(classes) and classes.dtype.kind != "i":
        classes = np.zeros(0, str)
    return LabelSets.of_pairs(_as_stored(classes), len(sizes), rows, labels)


def _of_dense(matrix: Array, names: Array) -> LabelSets:
    _check_indicators(matrix)
    return _of_matrix(names, len(matrix), *np.nonzero(matrix))


def _of_matrix(names: Array, size: int, rows: Array, columns: Array) -> LabelSets:
    classes, places = encode_labels(names)
    sets = LabelSets.of_pairs(_as_stored(classes), size, rows, places[columns])
    return sets._replace(columns=tuple(sets.classes[places].tolist()))


def _as_stored(classes: Array) -> Array:
    if classes.dtype.kind not in "iufU" or "" in classes[:1].tolist():
        raise ValueError(f"Labels must be whole numbers or strings that are not empty, unlike {classes.tolist()[0]!r}.")
    return classes if classes.dtype.kind == "U" else classes.astype(np.int64)


def _check_indicators(values: Array) -> None:
    if not np.isin(values, (0, 1)).all():
        raise ValueError("A matrix of labels has a column for each label, and only 0 and 1 in it. Else pass lists.")


def _is_collection(cell: Any) -> bool:
    return isinstance(cell, _COLLECTIONS)


def _is_arrow_list(y: Any) -> bool:
    return isinstance(y, pa.Array | pa.ChunkedArray) and pa.types.is_nested(y.type) and hasattr(y.type, "value_type")


def _is_sparse(y: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(y))

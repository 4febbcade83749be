"""Weka's ARFF -> one batch. SciPy reads it."""

import csv
import io
import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from sweetbay.files.source import Batches, Source, distinct_names

ARFF_START = re.compile(rb"(?i)(?:\s|%[^\n]*+\n)*+@relation\s")


def read_arff(source: Source, chunks: Iterable[bytes]) -> Batches:
    from scipy.io import arff

    source.format, text = "ARFF", b"".join(chunks).decode()
    limit = csv.field_size_limit()
    try:
        rows, _ = arff.loadarff(io.StringIO(text, newline=None))
    except (arff.ArffError, NotImplementedError, ValueError, IndexError, StopIteration) as error:
        raise source.error(f" is an ARFF file that cannot be read ({error}). Save it as CSV.") from None
    finally:
        csv.field_size_limit(limit)  # SciPy raises it for the whole process.
    names = list(rows.dtype.names)
    yield pa.table([_column(rows[name]) for name in names], distinct_names(names))


def _column(cells: np.ndarray) -> pa.Array:
    if cells.dtype.kind == "S":
        return pa.array([None if cell == b"?" else cell.decode() for cell in cells.tolist()], pa.large_string())
    if cells.dtype.kind == "M":
        cells = cells.astype("datetime64[s]")
    return pa.array(np.ascontiguousarray(cells), from_pandas=True)

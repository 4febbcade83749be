"""Hashes of rows. They choose the sample and find copies, and are never saved."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.compute.threads import in_threads, split
from sweetbay.model.cells import Cells, Coded, are_vectors, name_order
from sweetbay.model.schema import without_encoded
from sweetbay.text.digests import add_digests, text_digests
from sweetbay.text.spans import Texts

_LEAST_ROWS_A_TASK = 8192  # With fewer, threads spend their time in Python and only wait for each other.


def row_hashes(columns: Mapping[str, Cells], rows: int) -> Array:
    """A hash of each row, given fingerprints in place of texts. Missing cells and the case of names do not count.

    Nor do an encoder's vectors. They follow from the texts, and their last digits may depend on the processor.
    """
    columns = without_encoded(columns)
    hashes, names = np.zeros(rows, np.uint64), sorted(columns, key=name_order)
    salts = text_digests(Texts.of(_caseless(names)))
    of_values = {name: _of_values(cells) for name, cells in columns.items() if isinstance(cells, Coded)}

    def fill(part: slice) -> None:
        for salt, name in zip(salts, names, strict=True):
            cells = columns[name]
            bits = of_values[name].take(cells.codes[part]) if name in of_values else cell_hashes(cells[part])
            add_digests(bits, salt, hashes[part])

    in_threads(fill, split(rows, rows * len(columns) // 8, most=rows // _LEAST_ROWS_A_TASK))
    return hashes


def cell_hashes(cells: Cells) -> Array:
    """Of categories, numbers, vectors or fingerprints. A missing cell gives 0."""
    if isinstance(cells, Coded):
        return _of_values(cells).take(cells.codes)
    if are_vectors(cells):
        return _of_vectors(cells)
    if cells.dtype == np.uint64:
        return cells
    bits: Array = ~(cells + 0.0).view(np.uint64)  # Adding 0 turns -0.0 into 0.0.
    bits[np.isnan(cells)] = 0
    return bits


def _of_values(cells: Coded) -> Array:
    return np.append(text_digests(cells.values), np.uint64(0))


def _of_vectors(vectors: Array) -> Array:
    """Each row's bytes are hashed as a text's are."""
    digests = np.zeros(len(vectors), np.uint64)
    for rows in split(len(vectors), vectors.size):  # Hashing makes a copy.
        data = np.ascontiguousarray(vectors[rows] + np.float32(0)).view(np.uint8)
        digests[rows] = text_digests(Texts(data.ravel(), np.arange(len(data) + 1) * data.shape[1]))
    return np.where(np.isnan(vectors[:, 0]), np.uint64(0), digests)


def _caseless(names: list[str]) -> list[str]:
    """Names that differ only in case stay distinct."""
    seen: Counter[str] = Counter()
    caseless = []
    for name in map(str.casefold, names):
        caseless.append(name + "\n" * seen[name])
        seen[name] += 1
    return caseless

"""Number the distinct values of a column by hashing. Only the distinct values are then sorted."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np

from sweetbay.columns.frames import is_arrow, is_missing
from sweetbay.compute.kernel import Array, at, kernel
from sweetbay.compute.threads import in_threads, split
from sweetbay.text.spans import Spans
from sweetbay.text.term_index import TermIndex
from sweetbay.text.vocabulary import Vocabulary

MISSING = -1
_ONE_MISSING = np.array([MISSING])
_FEW = 512  # Sorting so few values costs less than a call to a kernel.


def encode(column: Any) -> tuple[Array, Array]:
    """The sorted distinct values of a NumPy or Arrow array, and each cell's place among them or `MISSING`.

    >>> values, codes = encode(np.array(["b", None, "a", "b"]))
    >>> values.tolist(), codes.tolist()
    (['a', 'b'], [1, -1, 0, 1])
    """
    if is_arrow(column):
        encoded = column.dictionary_encode()
        codes = encoded.indices.cast("int32").fill_null(MISSING).to_numpy()
        values = encoded.dictionary.to_numpy(zero_copy_only=False)
        return _sorted(values, codes, np.bincount(codes + 1, minlength=len(values) + 1)[1:] > 0)
    if column.dtype.kind in "OT":
        index = TermIndex()
        codes = index.add(column.tolist())
        return _sorted(np.fromiter(index.tolist(), object, len(index)), codes)
    if len(column) <= _FEW:
        values = np.unique(column)
        codes = values.searchsorted(column).astype(np.int32)
        return _sorted(values, codes) if values.dtype.kind in "fmM" else (values, codes)
    if (
        column.dtype.kind in "iub"
        and (top := int(column.max())) - (low := int(column.min())) < len(column)
        and top < 2**63
    ):
        seen, codes = np.zeros(top - low + 1, bool), np.empty(len(column), np.int32)
        _offsets_from(np.ascontiguousarray(column, np.int64), low, seen, codes)
        values = (low + np.arange(len(seen))).astype(column.dtype)
        return (values, codes) if seen.all() else _sorted(values, codes, seen)
    return _sorted(*_hash_bytes(column))


def sorted_union(*groups: Array) -> Array:
    """The distinct values of all groups. Numbers sort before strings."""
    if all(group.dtype != object for group in groups):
        return np.unique(np.concatenate(groups))
    distinct = dict.fromkeys(chain.from_iterable(group.tolist() for group in groups))
    values = sorted(distinct, key=None if are_strings(distinct) else _numbers_first)
    return np.fromiter(values, object, len(values))


def are_strings(values: Iterable[Any]) -> bool:
    return set(map(type, values)) <= {str}


def positions_in(values: Array, among: Array) -> Array:
    """Each value's position in the sorted array `among`, or `MISSING`."""
    if values.dtype.kind == among.dtype.kind and values.dtype.kind in "mM":  # Their units may differ.
        values, among = (array.astype(np.result_type(values, among)) for array in (values, among))
    return TermIndex(dict(zip(among.tolist(), range(len(among)), strict=True))).find(values.tolist())


def recode(codes: Array, numbers: Array) -> Array:
    """`numbers[code]` for each code. Missing stays missing."""
    return np.concatenate([numbers, _ONE_MISSING], dtype=np.int32, casting="unsafe").take(codes)


def _numbers_first(value: Any) -> tuple[bool, Any]:
    return isinstance(value, str), value


def _sorted(values: Array, codes: Array, used: Array | None = None) -> tuple[Array, Array]:
    """Drop unused and missing values, and sort the rest."""
    is_mixed = values.dtype == object and not are_strings(values)
    present = np.array([not is_missing(value) for value in values], bool) if is_mixed else values == values
    kept = np.flatnonzero(present if used is None else present & used)
    distinct = sorted_union(values[kept])
    numbers = np.full(len(values), MISSING)
    numbers[kept] = (
        positions_in(values[kept], distinct) if values.dtype == object else distinct.searchsorted(values[kept])
    )
    return distinct, recode(codes, numbers)


def _hash_bytes(column: Array) -> tuple[Array, Array]:
    """Values of a fixed width are byte strings, which a vocabulary can number. Each block lists its own."""
    codes = np.empty(len(column), np.int32)

    def number(block: slice) -> Array:
        vocabulary = Vocabulary()
        codes[block] = vocabulary.add(Spans.of_cells(column[block]))
        return vocabulary.texts().data.view(column.dtype)

    blocks = split(len(column), len(column) * (column.itemsize + 16) // 8)
    found, start = in_threads(number, blocks), 0
    for block, values in zip(blocks, found, strict=True):
        codes[block] += start
        start += len(values)
    return np.concatenate(found), codes


@kernel
def _offsets_from(values: Array, low: int, seen: Array, codes: Array) -> None:
    for i in range(len(values)):
        codes[i] = values[i] - low
        seen[at(values[i] - low)] = True

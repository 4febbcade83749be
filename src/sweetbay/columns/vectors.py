"""Vector columns: a list of numbers in each cell, as an Arrow list or written out in brackets."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sweetbay.columns import strings
from sweetbay.columns.spec import EMPTY, LONGEST_VECTOR, VECTOR, Spec
from sweetbay.compute.kernel import Array

# Eight numbers or more, the first with a point. Shorter lists may be intervals or codes.
_WRITTEN = r'^\s*\[[\s"]*[-+]?\d*\.\d*[-+\deE]*([\s",]+[-+.\deE]+){7,}[\s"]*\]\s*$'
_SHORTENED = r"^\s*\[(\s*[-+]?\d*\.[-+\deE]*,?){3}\s*\.\.\.,?(\s*[-+]?\d*\.[-+\deE]*,?){3}\s*\]\s*$"  # As NumPy prints.
_FEW_LENGTHS = 3
_CELLS_TO_GLANCE_AT = 32
_LONG_LIST = 8  # Numbers in a list.


def look_like_vectors(cells: pa.Array) -> bool:
    """Whether cells without gaps are lists of floats or of signed bytes, and most have one length of at least 2.

    Long ones of a few lengths are vectors too, which were mixed up. Those and other spoilt vectors are errors.
    """
    if _has_floats(getattr(cells.type, "value_type", pa.null())) and _lengths(cells).max() == 1:
        raise ValueError("its cells are lists of lists of floats, and a vector is one list, such as `array.ravel()`")
    if strings.is_string(cells):
        cells = cells.filter(pc.greater(pc.binary_length(cells), len("[]")))
        cells = cells.take(np.arange(0, len(cells), len(cells) // _CELLS_TO_GLANCE_AT + 1))
        is_bracketed = 2 * pc.ends_with(cells, "]").true_count > len(cells)  # Quicker than compiling the pattern.
        if is_bracketed and strings.matching(cells, _SHORTENED).any():
            raise ValueError(
                "its vectors were written with '...' for most numbers, so save them as lists or to Parquet"
            )
        if not (is_bracketed and strings.matching(cells, _WRITTEN).mean() > 0.5):
            return False
    elif not (are_float_lists(cells) or _are_quantised(cells)):
        return False
    lengths = _lengths(_as_lists(cells))
    usual = _commonest(lengths)
    if usual >= _LONG_LIST and len(np.unique(lengths[lengths > 0])) <= _FEW_LENGTHS:
        return True
    return bool(usual > 1 and 2 * np.count_nonzero(lengths == usual) > np.count_nonzero(lengths))


def are_float_lists(cells: pa.Array) -> bool:
    return _has_floats(cells.type)


def spec_of(column: Any) -> Spec:
    """With the commonest length of a cell. A column without any vector is empty."""
    length = _commonest(_lengths(_as_lists(strings.plain(column))))
    if length > LONGEST_VECTOR:
        raise ValueError(f"its vectors have {length:,} numbers, and would have to be shortened to {LONGEST_VECTOR:,}")
    return Spec(VECTOR, length=length) if length else Spec(EMPTY)


def read_vectors(column: Any, length: int) -> Array:
    """(rows, length) of 32-bit floats. A cell that is missing or an empty list becomes a row of NaN."""
    lists = _as_lists(strings.plain(column))
    lengths = _lengths(lists)
    filled = np.flatnonzero(lengths)
    if len(wrong := filled[lengths[filled] != length]):
        raise ValueError(
            f"{_row(wrong[0])} has the length {lengths[wrong[0]]:,}, and the column's vectors have {length:,}"
        )
    flat = lists.flatten()
    given = flat.to_numpy(zero_copy_only=False) if flat.type == pa.float32() else strings.as_floats(flat)
    given = given.reshape(len(filled), length)
    with np.errstate(over="ignore", under="ignore"):
        vectors = given.astype(np.float32, copy=False)
    if not np.isfinite(vectors).all():
        row, position = np.argwhere(~np.isfinite(vectors))[0]
        fault = "a gap or NaN" if np.isnan(given[row, position]) else f"{given[row, position]:g}"
        raise ValueError(f"{_row(filled[row])} has {fault} among its numbers, which must be finite and under 3e38")
    if len(zeros := np.flatnonzero(~vectors.any(1))) and len(lost := zeros[given[zeros].any(1)]):
        raise ValueError(f"{_row(filled[lost[0]])} has only numbers that are too small for 32-bit floats")
    if len(filled) == len(lists):
        return vectors
    whole = np.full((len(lists), length), np.nan, np.float32)
    whole[filled] = vectors
    return whole


def _has_floats(kind: pa.DataType) -> bool:
    return bool(pa.types.is_floating(getattr(kind, "value_type", pa.null())))


def _are_quantised(cells: pa.Array) -> bool:
    """Lists of whole numbers are mostly ids or tags, but those are never negative."""
    if not pa.types.is_integer(getattr(cells.type, "value_type", pa.null())):
        return False
    values = strings.as_floats(cells.flatten())
    return len(values) >= _LONG_LIST * len(cells) and bool(-128 <= values.min() < 0 and values.max() < 128)


def _as_lists(cells: pa.Array) -> pa.Array:
    """Strings become lists of strings. Commas or spaces part their numbers, as JSON and NumPy write them."""
    if cells.is_null(nan_is_null=True).true_count == len(cells):
        return pa.nulls(len(cells), pa.list_(pa.float32()))
    if strings.is_string(cells):
        inside = strings.tidy(pc.utf8_trim(cells, '[]" \t\r\n'))
        return pc.ascii_split_whitespace(pc.replace_substring(pc.replace_substring(inside, '"', ""), ",", " "))
    if not hasattr(cells.type, "value_type") or pa.types.is_nested(cells.type.value_type):
        raise ValueError(f"its cells are of the type {cells.type}, and not lists of numbers")
    return cells


def _lengths(lists: pa.Array) -> Array:
    return pc.list_value_length(lists).fill_null(0).to_numpy()


def _commonest(lengths: Array) -> int:
    return int(np.bincount(lengths[lengths > 0], minlength=1).argmax())


def _row(position: int) -> str:
    return f"row {position + 1:,} of those read together"

"""Columns that are named like ids. A row's own id says nothing, but that of a shop or a manager is a category."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from sweetbay.columns import strings
from sweetbay.columns.readings import distinct
from sweetbay.compute.kernel import Array

_OF_A_ROW = re.compile(r"(?i)^(index|idx|row|nr|no|#|unnamed: \d+)\.?$|^[\W_]*(row[\W_]?)?(id|uuid|guid)$|序号")
_OF_A_THING = re.compile(r"(?i:[\W_](id|uuid|guid))$|[a-z]I[Dd]$|编号")


def is_id_name(name: str) -> bool:
    return bool(_OF_A_ROW.search(name) or _OF_A_THING.search(name))


def is_shared_by_rows(name: str, cells: Any, other_columns: Iterable[Any]) -> bool:
    """Whether these are ids of things that have more than two different rows each, on average.

    Rows are different if the other columns say so. The commonest id is left out, since it may stand for "none".

    >>> shops = ["a", "b"] * 4
    >>> is_shared_by_rows("shop_id", shops, [range(8)]), is_shared_by_rows("shop_id", shops, [[5, 7] * 4])
    (True, False)
    """
    if _OF_A_ROW.search(name) or not _OF_A_THING.search(name):
        return False
    ids = _codes(cells)
    rows = np.flatnonzero(ids != np.bincount(ids).argmax())
    groups, too_few = ids[rows], 2 * ids.max()  # Rows that are alike so far are a group.
    for column in other_columns if len(rows) > too_few else ():
        different, groups = np.unique(groups * len(ids) + _codes(column)[rows], return_inverse=True)
        if len(different) > too_few:
            return True
    return False


def _codes(cells: Any) -> Array:
    """From 0 up, and equal where the cells are."""
    cells = strings.plain(cells)
    return distinct(strings.as_strings(cells) if pa.types.is_nested(cells.type) else cells)[1].astype(np.int64)

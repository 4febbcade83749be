"""Label cells that hold several labels: lists, the text of a list, or labels with a separator between them."""

import ast
import json
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sweetbay.columns.encoding import encode
from sweetbay.columns.strings import as_json, as_mask, as_strings, is_string, matching, plain
from sweetbay.compute.kernel import Array

USUAL_SEPARATOR = ","
_QUOTED = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
_PRINTED_LIST = re.compile(rf"\[\s*+(?:(?:{_QUOTED})\s*+,?\s*+)*+\]")  # As Python and NumPy print strings.


class LabelSyntax(NamedTuple):
    """How a string may stand for several labels."""

    separator: str | None = None
    lists: bool = True  # Whether `["bug", "ui"]` is a list.
    any_json: bool = False  # Whether `[0, 5]` and objects are JSON too. In a CSV file that may name a range.
    whole: Collection[str] = ()  # These are one label each, whatever they look like.


class Mentions(NamedTuple):
    """Row `rows[i]` mentions the label `labels[codes[i]]`. The rows are in order.

    >>> found = mentions_in(pa.array(["ui;bug", None, "[]", "ui"]), LabelSyntax(";"))
    >>> found.labels, found.codes.tolist(), found.rows.tolist(), found.is_list.tolist()
    (['bug', 'ui'], [1, 0, 1], [0, 0, 3], [True, False, True, False])
    """

    labels: list[Any]  # Distinct, and as the file has them.
    codes: Array
    rows: Array
    is_list: Array  # For each row of the column, whether its cell is a list, which may be empty.


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def are_label_lists(kind: pa.DataType) -> bool:
    """Whether cells of this type are lists of strings or of whole numbers."""
    if not is_list(kind):
        return False
    return kind.value_type in (pa.string(), pa.large_string(), pa.null()) or pa.types.is_integer(kind.value_type)


def are_written_lists(classes: Iterable[Any]) -> bool:
    """Whether any is a list in JSON. Release 0.1.0 made such classes."""
    return any(isinstance(label, str) and label.startswith("[") and label.endswith("]") for label in classes)


def mentions_in(column: Any, syntax: LabelSyntax) -> Mentions:
    cells = plain(column)
    if is_list(cells.type) and not are_written_lists(syntax.whole) and (items := _plain_items(cells)) is not None:
        values, codes = encode(items)
        rows = np.repeat(np.arange(len(cells)), pc.list_value_length(cells).fill_null(0).to_numpy())
        return Mentions(values.tolist(), codes[codes >= 0], rows[codes >= 0], as_mask(cells.is_valid()))
    if pa.types.is_nested(cells.type):
        cells, syntax = as_strings(cells), syntax._replace(lists=True, any_json=True)
    values, codes = encode(cells)
    rows, distinct = np.flatnonzero(codes >= 0), values.tolist()
    parsed = [_labels_in(cell, syntax) for cell in distinct] if is_string(cells) else distinct
    are_lists = np.array([*(isinstance(cell, list) for cell in parsed), False])  # The last is for missing cells.
    if not are_lists.any():
        return Mentions(parsed, codes[rows], rows, are_lists[codes])
    lists = [cell if isinstance(cell, list) else [cell] for cell in parsed]
    labels, items = encode(pa.array(chain.from_iterable(lists), pa.large_string()))
    sizes = np.array(list(map(len, lists)))
    of_rows = pa.LargeListArray.from_arrays(np.append(0, sizes.cumsum()), items).take(codes[rows])
    return Mentions(labels.tolist(), of_rows.flatten().to_numpy(), rows.repeat(sizes[codes[rows]]), are_lists[codes])


def joined_labels(lists: pa.Array, separator: str) -> pa.Array:
    """The cells that `mentions_in` reads as these lists. A list that joining would spoil is written as JSON.

    >>> joined_labels(pa.array([["bug", "ui"], [], None, ["a,b", "c"]]), ",").to_pylist()
    ['bug,ui', '', 'NULL', '["a,b", "c"]']
    """
    texts = lists.cast(pa.large_list(pa.large_string()))
    cells = pc.binary_join(texts, pa.scalar(separator, pa.large_string()))
    run_together = pc.binary_join(texts, pa.scalar("", pa.large_string()))
    has_separator = as_mask(pc.match_substring(run_together, (separator.strip() or separator)[0]))
    is_spoiled = has_separator | matching(cells, r"^\s*[\[{]")
    return pc.replace_with_mask(cells, pa.array(is_spoiled), as_strings(lists.filter(is_spoiled))).fill_null("NULL")


def _plain_items(lists: pa.Array) -> pa.Array | None:
    """What all lists hold, with objects as their names. None if that is nested still."""
    items = lists.flatten()
    if pa.types.is_struct(items.type) and items.type.get_field_index("name") >= 0:
        items = pc.struct_field(items, "name")
    return None if pa.types.is_nested(items.type) else plain(items)


def _labels_in(cell: str, syntax: LabelSyntax) -> list[str] | str:
    if cell in syntax.whole:
        return cell
    value = _decoded(cell.strip(), syntax) if syntax.lists else None
    if isinstance(value, list):
        return [_name_of(item) for item in value if item is not None]
    if isinstance(value, dict) and "name" in value:
        return _name_of(value)
    return cell.split(syntax.separator) if syntax.separator and syntax.separator in cell else cell


def _decoded(cell: str, syntax: LabelSyntax) -> Any:
    """The list or object that the cell spells, if any."""
    if not cell.startswith(("[", "{")):
        return None
    with suppress(ValueError, RecursionError):
        value = json.loads(cell)
        if syntax.any_json or (isinstance(value, list) and all(map(_is_named, value))):
            return value
    if _PRINTED_LIST.fullmatch(cell):
        with suppress(ValueError, SyntaxError):
            return list(map(ast.literal_eval, re.findall(_QUOTED, cell)))
    return None


def _is_named(item: Any) -> bool:
    return isinstance(item, str) or (isinstance(item, dict) and "name" in item)


def _name_of(item: Any) -> str:
    name = item.get("name", item) if isinstance(item, dict) else item
    if isinstance(name, list | dict):
        raise ValueError(f'a label must be a string, a number or an object with a "name", unlike {as_json(item):.60}.')
    return "" if name is None else str(name).encode(errors="replace").decode()  # Half an emoji is no UTF-8.

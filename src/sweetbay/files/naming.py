"""Give each file's columns the names that they have in the model, or had in the first file."""

import re
from collections.abc import Collection

import numpy as np
import pyarrow as pa

from sweetbay.columns.sameness import folded, respelled
from sweetbay.files.fasttext import FASTTEXT
from sweetbay.files.label_column import LabelColumn
from sweetbay.files.source import Source
from sweetbay.terminal import listed

_UNNAMED = re.compile(r"column\d+")
_REPEAT = re.compile(r"(.+) \(\d+\)")


def find_column(source: Source, names: Collection[str], wanted: str, hint: str = "") -> str:
    """By name in any case, or by position from 1."""
    if (name := column_called(names, wanted)) is None:
        raise source.error(f" has no column {wanted!r}. Its columns: {listed(names)}.{hint}")
    return name


def column_called(names: Collection[str], wanted: str) -> str | None:
    name = respelled([wanted], names)[0]
    if name in names:
        return name
    return list(names)[int(wanted) - 1] if wanted.isdecimal() and 1 <= int(wanted) <= len(names) else None


def usual_names(
    source: Source, raw: pa.Table, everything: list[str], needed: list[str], label: str | None, labels: LabelColumn
) -> list[str]:
    """`everything` has the known columns in their file's order, the label among them."""
    names, features = raw.column_names, [name for name in everything if name != label]
    if not everything or names == everything:
        if source.named or label not in everything or not labels.classes.are_known():
            return names
    elif source.named and (source.sparse or not set(map(folded, everything)).isdisjoint(map(folded, names))):
        is_other_key = len(needed) == len(names) == 1 and respelled(names, everything)[0] not in everything
        return needed if is_other_key and labels.classes.are_known() else respelled(names, everything)
    if source.format in ("a folder of texts", FASTTEXT) and len(needed) == 1:
        return [{"text": needed[0], "label": label or "label"}.get(name, name) for name in names]
    if len(needed) == len(names) == 1:
        return needed
    if source.named and everything[0] != "column1":
        return names
    if label is not None and len(names) == len(everything) > len(features):
        # The label is wherever the known classes are, or where it was if that column is empty.
        shares = [labels.share_known(source, column) for column in raw.columns]
        usual = everything.index(label)
        place = usual if shares[usual] >= 0.5 else int(np.argmax(shares))
        if shares[place] >= 0.5 and (place == usual or shares[place] <= 1):
            return [*features[:place], label, *features[place:]]
        if not source.options.for_output:
            return everything
    elif len(names) in (len(features), len(needed)):
        return features if len(names) == len(features) else needed
    raise source.error(f" has no header to say which of its {len(names)} columns is {listed(needed)}. Add one.")


def is_in_margin(name: str, label: str | None) -> bool:
    """A column with no name among named ones holds notes."""
    return bool(_UNNAMED.fullmatch(name)) and not _UNNAMED.fullmatch(label or "")


def is_repeat_of(name: str, names: Collection[str]) -> bool:
    """Jira writes a column once for each of its values, so `Labels (2)` is absent when no row has two."""
    return bool(found := _REPEAT.fullmatch(name)) and found[1] in names  # type: ignore[index]

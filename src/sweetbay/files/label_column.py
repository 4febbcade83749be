"""The label column -> a label for each row, or a list of labels for each row.

| cell                  | with one label a row | with several            |
| --------------------- | -------------------- | ----------------------- |
| null, `NULL`, `#N/A`  | not labelled         | not labelled            |
| `[]`                  | not labelled         | has none of the labels  |
| empty                 | not labelled         | with a separator, as [] |
"""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from sweetbay.columns.encoding import recode
from sweetbay.compute.kernel import Array
from sweetbay.files.fasttext import FASTTEXT
from sweetbay.files.label_lists import USUAL_SEPARATOR, LabelSyntax, Mentions, mentions_in
from sweetbay.files.labels import Classes, class_key, spelled
from sweetbay.files.source import Source, Trained

NO_SPLITTING = "none"  # In place of a separator: each string is one label, whatever it looks like.
SEPARATOR_NOTE = "split_labels"  # Under this key a model's notes keep the separator.
_LIKELY_SEPARATORS, _POSSIBLE_SEPARATORS = ",;|", "/+ "
_INDICATORS = {"0", "1", "true", "false"}


def separator_of(notes: Mapping[str, Any]) -> str:
    """What stands between the labels of a row in the CSV files of a model with these notes."""
    separator: str = notes.get(SEPARATOR_NOTE, NO_SPLITTING)
    return USUAL_SEPARATOR if separator == NO_SPLITTING else separator


class LabelColumn:
    """First `tally` all cells, then `settle`, then `read` them.

    `several` is as the model has it. Without one, it holds if a separator is given or a row has two labels.
    """

    def __init__(self, split_labels: str | None, trained: Trained | None) -> None:
        if split_labels == "":
            raise ValueError(f"--split-labels takes what stands between the labels, such as ',', or {NO_SPLITTING}.")
        self._trained, known = trained, trained.classes.tolist() if trained else []
        self.classes = Classes(known)
        self.split_labels = split_labels or (trained.notes.get(SEPARATOR_NOTE) if trained else None)
        self._separator = None if self.split_labels == NO_SPLITTING else self.split_labels
        self.several = trained.several_labels if trained else self._separator is not None
        if trained and self.several and split_labels is None:  # So its own predictions read back.
            self._separator = separator_of(trained.notes)
        self._whole = {label for label in known if isinstance(label, str)}
        self._has_two = self._has_repeats = False  # In any one row.

    def share_known(self, source: Source, column: pa.ChunkedArray) -> float:
        """The share of the column's first labels that are known classes; infinite if it has none."""
        found = self._mentions(source, column[:200])
        return self.classes.share_known([found.labels[code] for code in found.codes.tolist()])

    def tally(self, source: Source, column: pa.ChunkedArray) -> Array:
        """Which rows may be labelled."""
        found = self._mentions(source, column)
        spellings = list(map(spelled, found.labels))
        counts = self._counts(spellings, found.codes)
        self.classes.tally(counts)
        keys = [class_key(spelling.removesuffix(".")) if spelling in counts else None for spelling in spellings]
        _, rows, codes = _numbered(keys, found)
        if found.is_list.any():
            distinct = _first_mentions(rows, codes)
            self._has_repeats |= len(distinct) < len(rows)
            self._has_two |= bool((np.diff(rows[distinct]) == 0).any())
        self.several |= self._has_two and not self._trained
        may_be_labelled = self._has_none(source, found, spellings)
        may_be_labelled[rows] = True
        return may_be_labelled

    def settle(self, source: Source, markers: Mapping[str, int], as_text: bool) -> list[str]:
        """Return remarks. `markers` says how often NA and the like stand for no value in other columns."""
        keys = self.classes.tallied_keys()
        if self._has_two and self._has_repeats and keys <= _INDICATORS:
            raise source.error(" has lists of 0 and 1 for labels. Write the names or numbers of each row's labels.")
        self.classes.settle(source, markers, as_text, truth_values=not self.several)
        if self._has_two or self.split_labels == NO_SPLITTING:
            return []
        remarks = [] if self._trained or not self.several else [f"no row has {self._separator!r} between two labels"]
        return remarks + self._remarks_on_joined_labels(source, keys)

    def read(self, source: Source, column: pa.ChunkedArray, first_row: int, keeps_empty: bool) -> tuple[Array, Any]:
        """Which rows are labelled, and their labels. With `keeps_empty`, an empty cell is always without a label."""
        found = self._mentions(source, column)
        spellings = list(map(spelled, found.labels))
        class_of = self.classes.of(source, self._counts(spellings, found.codes))
        classes, rows, codes = _numbered([class_of.get(spelling) for spelling in spellings], found)
        if found.is_list.any():
            distinct = _first_mentions(rows, codes)
            rows, codes = rows[distinct], codes[distinct]
        sizes = np.bincount(rows, minlength=len(column))
        if not self.several:
            if (sizes > 1).any():
                row = int((sizes > 1).argmax())
                raise source.error(f", row {first_row + row + 1:,}: it has {sizes[row]} labels, {self._why_one()}")
            return sizes > 0, np.array(classes, self.classes.type)[codes]
        is_labelled = (sizes > 0) | (found.is_list if keeps_empty else self._has_none(source, found, spellings))
        names = pa.array(classes, pa.int64() if self.classes.type is int else pa.string())
        return is_labelled, pa.ListArray.from_arrays(np.append(0, sizes[is_labelled].cumsum()), names.take(codes))

    def _why_one(self) -> str:
        if self._trained:
            return "and the model gives each row one. Train a new model on rows that have several."
        return "and the stream was taken to have one a row. Save it as a file, or pass --split-labels."

    def _separator_in(self, source: Source) -> str | None:
        return None if source.format == FASTTEXT else self._separator

    def _mentions(self, source: Source, column: pa.ChunkedArray) -> Mentions:
        separator = self._separator_in(source)
        any_json = source.has_json_cells or separator is not None
        lists = any_json or self.split_labels != NO_SPLITTING
        with source.named_in_errors():
            return mentions_in(column, LabelSyntax(separator, lists, any_json, self._whole))

    def _counts(self, spellings: list[str], codes: Array) -> Counter[str]:
        """How often each spelling that is a label occurs."""
        counts = Counter[str]()
        for spelling, count in zip(spellings, np.bincount(codes, minlength=len(spellings)).tolist(), strict=True):
            if self.classes.is_label(spelling):
                counts[spelling] += count
        return counts

    def _has_none(self, source: Source, found: Mentions, spellings: list[str]) -> Array:
        """Which rows, if they name no label, say by that that they have none. A new array."""
        says_so = found.is_list.copy()
        if self.several and self._separator_in(source) is not None:
            says_so[found.rows[np.array([not spelling for spelling in spellings], bool)[found.codes]]] = True
            if source.is_sheet:  # It has no null but the empty cell.
                says_so |= np.bincount(found.rows, minlength=len(says_so)) == 0
        return says_so

    def _remarks_on_joined_labels(self, source: Source, keys: set[str]) -> list[str]:
        """Refuse `bug,ui` beside `bug` and `ui`. Where the signs are weaker, only remark on it."""
        known = set(map(class_key, self._whole))
        alone, remarks = keys | known, []
        verb = "train with" if self._trained and not self.several else "pass"
        for separator in _LIKELY_SEPARATORS + _POSSIBLE_SEPARATORS:
            parts = {key: set(map(class_key, key.split(separator))) - {""} for key in keys - known if separator in key}
            joined = sorted(key for key in parts if len(parts[key]) > 1)
            all_alone = [key for key in joined if parts[key] <= alone]
            some_alone = [key for key in joined if parts[key] & alone]
            is_likely = separator in _LIKELY_SEPARATORS
            way_out = f"If so, {verb} --split-labels {separator!r}"
            if is_likely and all_alone:
                raise source.error(
                    f" has the label {all_alone[0]!r:.80}, whose parts are labels too. Can a row have several? "
                    f"{way_out}. If it is a class of its own, pass --split-labels {NO_SPLITTING}."
                )
            if (signs := some_alone if is_likely else all_alone) and 3 * len(signs) >= len(joined):
                remarks.append(f"the label {signs[0]!r:.80} may stand for several. {way_out}")
        return remarks[:1]


def _numbered(meanings: list[Any], found: Mentions) -> tuple[list[Any], Array, Array]:
    """Each of `found.labels` has a meaning or None. The distinct meanings, and each mention's row and meaning."""
    distinct = list(dict.fromkeys(meaning for meaning in meanings if meaning is not None))
    position = {meaning: i for i, meaning in enumerate(distinct)}
    codes = recode(found.codes, np.array([position.get(meaning, -1) for meaning in meanings], int))
    return distinct, found.rows[codes >= 0], codes[codes >= 0]


def _first_mentions(rows: Array, codes: Array) -> Array:
    """The positions of those that repeat no earlier one of their row."""
    return np.sort(np.unique(rows * (int(codes.max(initial=0)) + 1) + codes, return_index=True)[1])

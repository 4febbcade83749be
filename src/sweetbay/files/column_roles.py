"""Which columns the files have, and which of them is the label, the weight, or one that the user gave a kind."""

from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa

from sweetbay.columns.sameness import respelled
from sweetbay.columns.spec import IGNORE, Schema, Spec
from sweetbay.columns.tables import to_arrow
from sweetbay.files.formula_guard import unguarded
from sweetbay.files.label_column import LabelColumn
from sweetbay.files.naming import column_called, find_column, is_in_margin, is_repeat_of, usual_names
from sweetbay.files.source import RECORD, Source, Trained
from sweetbay.terminal import listed


class ColumnRoles:
    """The user may name a column in another case or by position, and it may come only in a later file."""

    def __init__(
        self, label: str | None, weight: str | None, asked: Mapping[str, Spec], trained: Trained | None
    ) -> None:
        self._trained, self._asked = trained, dict(asked)
        self.notes: dict[str, Any] = dict(trained.notes) if trained else {}  # A model keeps them, for later files.
        self.label, self.weight = label or self.notes.get("label"), weight
        self.given: Schema = {}  # The user's specs, under the columns' own names.
        self.names: list[str] = list(self.notes.get("file_columns", trained.schema if trained else ()))
        self._raw_names: list[str] = []  # Of all sources, as they spell them.
        self._renamings: dict[Source, dict[tuple[str, ...], list[str]]] = {}

    def columns_of(self, source: Source, raw: pa.Table, labels: LabelColumn) -> dict[str, Any]:
        """Under their usual names. A name that is new joins those, unless there is a model."""
        if raw.num_columns and raw.field(-1).name == RECORD:
            raw = raw.drop_columns(RECORD)
        own, renamings = tuple(raw.column_names), self._renamings.setdefault(source, {})
        if own not in renamings:
            label = self.notes.get("label") if self._trained else self.label
            renamings[own] = usual_names(source, raw, self.names, self._needed(label), label, labels)
            self._raw_names = _union(self._raw_names, respelled(own, self._raw_names))
            if not self._trained:
                self.names = _union(self.names, renamings[own])
            if self.weight is None and self.notes.get("weight") in renamings[own]:
                self.weight = self.notes["weight"]
            self._find_named_columns(_union(renamings[own], self.names))
        columns = [unguarded(to_arrow(column)) for column in raw.columns] if source.has_apostrophes else raw.columns
        return dict(zip(renamings[own], columns, strict=True))

    def may_be_label(self, name: str) -> bool:
        return name != self.weight and self.given.get(name) != Spec(IGNORE)

    def with_raw_names(self, raw: pa.Table) -> pa.Table:
        """With the columns of all sources, so that one header fits every row."""
        if raw.column_names == self._raw_names:
            return raw
        columns = dict(zip(respelled(raw.column_names, self._raw_names), raw.columns, strict=True))
        return pa.table({name: pa.nulls(len(raw)) for name in self._raw_names} | columns)

    def check(self, labelled: bool) -> list[tuple[Source, str]]:
        """Once all sources are seen: refuse them if a column is lacking, and else return remarks on them."""
        found = {source: _union(*renamings.values()) for source, renamings in self._renamings.items()}
        first = next(iter(found))
        for wanted in filter(None, [self.label if labelled else None, self.weight, *self._asked]):
            find_column(first, _union(*found.values()), wanted)
        if labelled and self._trained and self.label in self._trained.schema:
            raise first.error(f": {self.label!r} is a column that the model reads, so it cannot be the label.")
        if labelled and self.label == self.weight:
            raise first.error(f": {self.label!r} cannot be both the label and the weight.")
        if labelled and not self._trained and len(self.names) == 1:
            raise first.error(f" has only the column {self.label!r}. A label and one more are needed.")
        remarks, needed, known = [], self._needed(self.label), {*self.names, self.label, self.weight}
        for source, names in found.items():
            if (absent := self._absent(source, dict.fromkeys(names), needed)) and source.arriving is None:
                remarks.append((source, f"it lacks {listed(absent)}, so those cells are empty"))
            if labelled and (unread := [name for name in names if name not in known]):
                remarks.append((source, f"the model does not read {listed(unread)}"))
        if not self._trained:
            self.notes |= {"label": self.label, "file_columns": self.names}
            if self.weight:
                self.given[self.weight], self.notes["weight"] = Spec(IGNORE), self.weight
        return remarks

    def _absent(self, source: Source, names: dict[str, None], needed: list[str]) -> list[str]:
        """A training file may lack some columns. So may a later file, if one of those did or if it is JSON."""
        absent = [name for name in needed if name not in names and not is_repeat_of(name, names)]
        optional = set(self.notes.get("optional_columns", ()))
        if not absent:
            return []
        if len(absent) == len(needed) or (self._trained and not source.sparse and not optional >= set(absent)):
            name = next((name for name in absent if name not in optional), absent[0])
            raise source.error(f" has no column {name!r}, which is needed. Its columns: {listed(names)}.")
        if not self._trained:
            self.notes["optional_columns"] = sorted(optional | set(absent))
        return absent

    def _find_named_columns(self, names: list[str]) -> None:
        self.label = self.label and (column_called(names, self.label) or self.label)
        self.weight = self.weight and (column_called(names, self.weight) or self.weight)
        for wanted in list(self._asked):
            if (name := column_called(names, wanted)) is not None:
                self.given[name] = self._asked.pop(wanted)

    def _needed(self, label: str | None) -> list[str]:
        if self._trained:
            names = [name for name, spec in self._trained.schema.items() if spec.counts]
        else:
            names = [name for name in self.names if name != label and self.given.get(name) != Spec(IGNORE)]
        return [name for name in names if not is_in_margin(name, self.notes.get("label", label))]


def _union(*groups: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(name for names in groups for name in names))

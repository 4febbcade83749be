"""Users' files -> batches of typed columns and labels.

The files are gone through twice. The first round settles the schema and the classes, and the second applies them.
"""

from collections import ChainMap, Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sweetbay.columns import conventions, strings
from sweetbay.columns.clues import Seen
from sweetbay.columns.conventions import Hints
from sweetbay.columns.conversion import Converter, values_and_words
from sweetbay.columns.spec import CATEGORY, EMPTY, IGNORE, NUMBER, TEXT, Schema, Spec
from sweetbay.columns.survey import Survey
from sweetbay.compute.kernel import Array
from sweetbay.files import replay as limits
from sweetbay.files.column_roles import ColumnRoles
from sweetbay.files.label_column import SEPARATOR_NOTE, LabelColumn
from sweetbay.files.label_guess import named_like_a_label, obvious_label
from sweetbay.files.label_lists import is_list
from sweetbay.files.naming import find_column
from sweetbay.files.paths import files_in
from sweetbay.files.replay import RawBatch, Replay
from sweetbay.files.source import Source, Trained

_WEIGHTS = "\x1fweights"  # The column of weights is read as numbers under this name, and ignored under its own.
_STRINGS = pa.string(), pa.large_string()


class FileRows(NamedTuple):
    raw: pa.Table  # As the file has them.
    table: pa.Table | None  # Converted, without the label, under the schema's names. None for a footer.
    labels: Array | pa.ListArray | None  # Lists, if rows can have several.
    positions: Array  # Counted from 0 over all files, leaving out headers and empty rows.
    weights: Array | None = None
    unlabelled: pa.Table | None = None  # The converted rows without a label, if the reader keeps them.


class Reader:
    """Iterate for `FileRows`. If `labelled`, rows without a label are counted, and skipped.

    Set `keeps_unlabelled` before the first round to get those rows too. A batch may then have no labelled row.

    asked: the specs that the user chose, by name or position.
    weight: the column of row weights. By default, the one that the model was trained with, if the file has it.
    split_labels: what stands between the labels of a cell, or "none". By default, as the model was trained.
    only_figures: infer no kinds, and convert only the columns that are numbers or dates throughout.
    """

    def __init__(
        self,
        sources: list[Source],
        labelled: bool,
        label: str | None = None,
        asked: Mapping[str, Spec] | None = None,
        trained: Trained | None = None,
        weight: str | None = None,
        only_figures: bool = False,
        split_labels: str | None = None,
    ) -> None:
        self.sources, self.labelled, self._trained, self._only_figures = sources, labelled, trained, only_figures
        self.on_progress: Callable[[int], None] = lambda _: None  # Called with the bytes read since the last call.
        self.roles = ColumnRoles(label, weight, asked or {}, trained)
        self.guessed_label = labelled and self.roles.label is None
        self.schema: Schema = dict(trained.schema) if trained else {}
        self.words: dict[str, Seen] = {}  # Those that stand among a column's figures.
        self.labels = LabelColumn(split_labels, trained)
        self.keeps_unlabelled = False
        self.rows = self.unlabelled = 0
        self.starts: dict[Source, int] = {}  # The position of each source's first row, once it is reached.
        self.empty_lists = 0  # Of `rows`: those that could have several labels, and have none.
        self._remarks: list[tuple[Source, str]] = []
        self._converters: dict[Source, Converter] = {}
        self._replays = list(map(Replay, sources))
        self._tell_sources(label)

    @property
    def can_reread(self) -> bool:
        """Whether it can be iterated more than once."""
        return not any(source.is_stream for source in self.sources)

    @property
    def several_labels(self) -> bool:
        """Whether each row has a list of labels. Without a model, the first round settles that."""
        return self.labels.several

    def size(self) -> int:
        paths = [source.path for source in self.sources if not source.is_stream]
        return sum(file.stat().st_size for path in paths for file in (files_in(path) if path.is_dir() else [path]))

    def remarks(self) -> list[str]:
        """What was skipped, or taken to be empty."""
        of_formats = [(source, remark) for source in self.sources for remark in source.remarks]
        return list(dict.fromkeys(f"{source.name}: {remark}" for source, remark in of_formats + self._remarks))

    def settle(self) -> None:
        """The first round. Iterating starts with it, if it is still to do."""
        if self._converters:
            return
        if self.guessed_label:
            self.roles.label = self._obvious_label()
        given = self.schema if self._trained else self.roles.given
        survey = Survey(ChainMap(given, {_WEIGHTS: Spec(NUMBER)}))
        sizes = [self._survey(survey, source, batch) for source, batch in self._preview()]
        if not any(sizes) and (self.labelled or not self._trained or not sizes):
            raise self.sources[0].error(" has no rows.")
        self._remarks += self.roles.check(self.labelled)
        if not self._trained:
            with self.sources[0].named_in_errors():
                self.schema = self._inferred(survey)
        clues = survey.clues(self.schema)
        self.words = {name: found.words for name, found in clues.items() if found.words}
        if self.labelled:
            markers = sum((found.markers for found in clues.values() if found.markers), Counter[str]())
            as_text = self.roles.given.pop(self.roles.label or "", None) == Spec(CATEGORY)
            self._remarks += [(self.sources[0], said) for said in self.labels.settle(self.sources[0], markers, as_text)]
            if self.labels.split_labels:
                self.roles.notes[SEPARATOR_NOTE] = self.labels.split_labels
        inferred = () if self._trained else self.schema.keys() - given.keys()
        self._converters = {source: self._converter(survey, source, inferred) for source in self.sources}
        if not self._trained:
            self.schema = conventions.as_sources_agree(self.schema, [c.specs for c in self._converters.values()])

    def __iter__(self) -> Iterator[FileRows]:
        self.settle()
        self.rows = self.unlabelled = self.empty_lists = position = 0
        for replay in self._replays:
            source, start = replay.source, position
            self.starts[source] = start
            empty = [name for name, spec in self.schema.items() if spec.broad == TEXT and self._trained]
            for batch in replay:
                self.on_progress(batch.file_bytes)
                if not len(batch.table) and (position or self.labelled):
                    continue
                rows = self._converted(source, batch)
                tables = [table for table in (rows.table, rows.unlabelled) if table is not None]
                empty = [name for name in empty if all(strings.are_empty(table[name]) for table in tables)]
                position, self.rows = position + len(batch.table), self.rows + len(rows.positions)
                if not self.labelled or any(map(len, tables)):
                    yield rows._replace(positions=start + rows.positions)
            if position > start:
                self._remarks += [(source, f"the text column {name!r} is empty throughout") for name in empty]
            elif len(self.sources) > 1:
                self._remarks.append((source, "it has no rows"))
            if source.footer is not None and source.options.for_output:
                yield FileRows(self.roles.with_raw_names(source.footer), None, None, np.zeros(0, np.int64))
        if self.labelled and not (self.rows and self.labels.classes.are_known()):
            raise self.sources[0].error(f" has no row with a label in column {self.roles.label!r}.")

    def _tell_sources(self, label: str | None) -> None:
        """What is known of the columns helps to find a header."""
        known = [label] if label and not label.isdecimal() else []
        if self._trained:
            known = [*self.schema, *filter(None, [self.roles.notes.get("label")])]
        kinds = [spec.broad for spec in self.schema.values() if spec.counts and not self.labelled]
        for source in self.sources:
            source.options = replace(
                source.options, known_columns=tuple(known), one_column=len(kinds) == 1, one_text=kinds == [TEXT]
            )

    def _expect_bare_texts(self, source: Source) -> None:
        """After files with a label and one more column, unlabelled rows may come as a text a line."""
        names = self.roles.names
        is_unread, has_one_input = not source.format, len(names) == 2 and self.roles.label in names
        if self.keeps_unlabelled and is_unread and has_one_input and self.sources[0].named:
            source.options = replace(source.options, known_columns=tuple(names), one_column=True, one_text=True)

    def _preview(self) -> Iterator[tuple[Source, RawBatch]]:
        """Each source's batches, as far as they can settle anything."""
        needs_cells = self.labelled or not self._trained or any(spec.is_figure for spec in self.schema.values())
        room = limits.MOST_KEPT_BYTES
        for replay in self._replays:
            source = replay.source
            self._expect_bare_texts(source)
            for batch in replay.preview(room):
                self.on_progress(batch.file_bytes)
                yield source, batch
                if source.arriving is not None or not (needs_cells or source.sparse or len(self.sources) > 1):
                    break
            room -= replay.kept_bytes

    def _obvious_label(self) -> str:
        if self.keeps_unlabelled:  # The first file may be one that has no label column.
            for replay in self._replays:
                first = islice(replay.preview(limits.MOST_KEPT_BYTES // len(self._replays)), 1)
                for table in self._label_candidates((replay.source, batch) for batch in first):
                    if name := named_like_a_label(table.column_names):
                        return name
        return obvious_label(self.sources[0], self._label_candidates(self._preview()))

    def _label_candidates(self, batches: Iterable[tuple[Source, RawBatch]]) -> Iterator[pa.Table]:
        for source, batch in batches:
            if len(batch.table):
                columns = self.roles.columns_of(source, batch.table, self.labels)
                yield pa.table({name: cells for name, cells in columns.items() if self.roles.may_be_label(name)})

    def _hint_without_labels(self) -> str:
        return (
            " To learn from its rows without labels, pass --unlabelled."
            if self.sources[1:] and not self._trained
            else ""
        )

    def _survey(self, survey: Survey, source: Source, batch: RawBatch) -> int:
        """Return the batch's number of rows."""
        columns, batch.was_surveyed = self.roles.columns_of(source, batch.table, self.labels), True
        label, rows = self.roles.label or "", np.arange(len(batch.table))
        if self.labelled:
            if label not in columns and not (source.sparse or self.keeps_unlabelled):
                find_column(source, columns, label, self._hint_without_labels())
            has_label = self.labels.tally(source, columns.pop(label, pa.nulls(len(rows))))
            rows = rows if self.keeps_unlabelled else rows[has_label]
        weights = {_WEIGHTS: columns[self.roles.weight]} if self.labelled and self.roles.weight in columns else {}
        if self._trained:
            columns = {name: columns[name] for name, spec in self.schema.items() if spec.is_figure and name in columns}
        columns = {name: _comparable(cells) for name, cells in columns.items()}
        numbers = batch.first_row + 1 + rows
        if len(rows) == len(batch.table):
            batch.parsed = survey.add(columns | weights, source, numbers)
        else:
            survey.add({name: cells.take(rows) for name, cells in (columns | weights).items()}, source, numbers)
        return len(batch.table)

    def _inferred(self, survey: Survey) -> Schema:
        features = [name for name in self.roles.names if name != self.roles.label]
        if self._only_figures:
            return dict.fromkeys(features, Spec(IGNORE)) | survey.figures(features)
        schema = survey.schema(features)
        conventions.check_readable(schema, survey.clues(schema))
        return schema

    def _converter(self, survey: Survey, source: Source, inferred: Collection[str]) -> Converter:
        # Semicolons hint at decimal commas. And a model should not start from a guess at what `1,200` means.
        doubtful = "" if self._trained else ","
        if source.separator == ";":
            doubtful = ".,"
        hints = Hints(source.options.decimal, source.options.day_first, doubtful, is_file=True)
        schema = self.schema | {_WEIGHTS: Spec(NUMBER)}
        with source.named_in_errors():
            return Converter(schema, survey.clues(schema, source), hints, inferred)

    def _converted(self, source: Source, batch: RawBatch) -> FileRows:
        """Its positions are counted within the source."""
        columns, converter = self.roles.columns_of(source, batch.table, self.labels), self._converters[source]
        empty, positions = pa.nulls(len(batch.table)), batch.first_row + np.arange(len(batch.table))
        if not self._trained:  # A stream may bring a column late.
            self.schema |= {
                name: Spec(EMPTY) for name in columns if name not in self.schema and name != self.roles.label
            }
            converter.specs = self.schema | converter.specs
        wanted = {name: columns.get(name, empty) for name in self.schema}
        if self.labelled and self.roles.weight:
            wanted[_WEIGHTS] = columns.get(self.roles.weight, empty)
        with source.named_in_errors():
            if batch.was_surveyed or not source.is_stream:
                typed = converter.convert(wanted, batch.parsed)
            else:
                typed = converter.convert_later(wanted, positions + 1)
        if not self.labelled:
            return FileRows(self.roles.with_raw_names(batch.table), pa.table(typed), None, positions)
        cells = columns.get(self.roles.label or "", empty)
        has_label, labels = self.labels.read(source, cells, batch.first_row, self.keeps_unlabelled)
        if self.several_labels:
            self.empty_lists += int(np.count_nonzero(np.diff(labels.offsets) == 0))
        table, weights, unlabelled = pa.table(typed), None, None
        if len(labels) < len(table):
            self.unlabelled += len(table) - len(labels)
            if self.keeps_unlabelled:
                unlabelled = table.select(list(self.schema)).filter(~has_label)
            table, positions = table.filter(has_label), positions[has_label]
        if _WEIGHTS in typed:
            table, weights = table.drop_columns(_WEIGHTS), self._weights(source, table[_WEIGHTS], positions)
        return FileRows(batch.table, table, labels, positions, weights, unlabelled)

    def _weights(self, source: Source, column: pa.ChunkedArray, positions: Array) -> Array:
        numbers, words = values_and_words(column)
        weights = strings.as_floats(strings.plain(numbers))
        for row in np.flatnonzero(~(np.isfinite(weights) & (weights >= 0))):
            word = None if words is None else words[row].as_py()
            fault = f"{word!r:.40}" if word else "empty" if np.isnan(weights[row]) else f"{weights[row]:g}"
            raise source.error(
                f", row {positions[row] + 1:,}: the weight in {self.roles.weight!r} is {fault}. It must be 0 or more."
            )
        return weights


def _comparable(cells: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    """Lists of strings as their JSON, since another batch may have plain strings in that column."""
    return strings.as_strings(cells) if is_list(cells.type) and cells.type.value_type in _STRINGS else cells

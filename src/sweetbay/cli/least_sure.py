"""`sweetbay predict --least-sure`: rows to label next, with an empty column for their labels."""

import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from sweetbay.cli.output import counted, say

if TYPE_CHECKING:
    import pyarrow as pa

    from sweetbay.compute.kernel import Array
    from sweetbay.model.model import Model

option = click.option(
    "--least-sure",
    "to_label",
    type=click.IntRange(1),
    metavar="N",
    help="Write the N rows most worth labelling, and no answers.",
)
_ITS_OPTIONS = {"to_label", "output", "sheet", "encoding", "header", "decimal", "day_first"}
_SCORES_AT_ONCE = 1 << 21


def write(
    model: "Model",
    batches: Iterable[tuple["pa.Table", "pa.Table | None"]],
    wanted: int,
    output: Path | None,
    headings: Mapping[str, str],
) -> None:
    """Each batch has rows as they came, and for the model. The output has no guesses, since `train` would read them."""
    from sweetbay.atomic import replacing
    from sweetbay.files import writers
    from sweetbay.model.least_sure import LeastSure
    from sweetbay.model.unread import Unread

    _check_options()
    chooser, unread, label = LeastSure(model, wanted), Unread(), _label_name(model)
    labelled, step = 0, _SCORES_AT_ONCE // len(model.counts.classes)
    for raw, table in batches:
        if table is not None:
            raw = _under_known_names(raw, model, label)
            has_label = _has_label(raw, label)
            labelled += int(has_label.sum())
            raw, table = raw.filter(~has_label), table.filter(~has_label)
            for start in range(0, len(raw), step):
                chooser.add(raw[start : start + step], table[start : start + step], unread)
    unread.check()
    if (chosen := chooser.result()) is None:
        raise ValueError(f"No row is left to label: each has a label in {label!r}, is empty, or has been learned.")
    chosen = _with_label_column(chosen, label)
    if output:
        with replacing(output) as file:
            writers.writer_for(output)([chosen], file, headings)
    else:
        writers.write_delimited([chosen], sys.stdout.buffer, headings, for_terminal=True)
    for note in unread.notes():
        say(f"Note: {note}.")
    if labelled:
        say(f"Passed over {counted(labelled, 'row')} with a label.")
    if len(chosen) < wanted:
        say("There are no more to choose from: the others are labelled, empty, learned already, or copies of these.")
    where = f" to {output}" if output else ""
    say(f"Wrote {counted(len(chosen), 'row')}{where}. Fill in {label!r}, and give the file to `train` or `learn`.")


def _check_options() -> None:
    context = click.get_current_context()
    for parameter in context.command.params:
        is_given = context.get_parameter_source(parameter.name or "") is ParameterSource.COMMANDLINE
        if is_given and isinstance(parameter, click.Option) and parameter.name not in _ITS_OPTIONS:
            raise click.UsageError(f"--least-sure writes no answers, so {parameter.opts[-1]} does not go with it.")


def _label_name(model: "Model") -> str:
    from sweetbay.files.source import distinct_names

    name: str = model.notes.get("label") or distinct_names([*model.counts.schema, "label"])[-1]
    return name


def _under_known_names(raw: "pa.Table", model: "Model", label: str) -> "pa.Table":
    """Columns that were matched by position get the model's names, so that they can stand beside the label's."""
    from sweetbay.columns.sameness import respelled
    from sweetbay.files.source import RECORD

    features = list(model.counts.schema)
    needed = [name for name in features if model.counts.schema[name].counts]
    names = set(respelled(raw.column_names, [*features, label]))
    is_by_position = names.isdisjoint(needed) or (label in names and not names >= set(needed))
    if is_by_position and RECORD not in names:
        for known in (features, needed, model.notes.get("file_columns", [])):
            if len(known) == raw.num_columns:
                return raw.rename_columns(known)
    return raw


def _label_column(raw: "pa.Table", label: str) -> str | None:
    from sweetbay.columns.sameness import respelled

    name = respelled([label], raw.column_names)[0]
    return name if name in raw.column_names else None


def _has_label(raw: "pa.Table", label: str) -> "Array":
    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc

    from sweetbay.columns.sameness import NO_LABEL
    from sweetbay.columns.strings import as_strings

    if (name := _label_column(raw, label)) is None:
        return np.zeros(len(raw), bool)
    cells = pc.utf8_trim_whitespace(as_strings(raw[name]).fill_null(""))
    return ~np.asarray(pc.is_in(cells, pa.array(NO_LABEL, cells.type)))


def _with_label_column(rows: "pa.Table", label: str) -> "pa.Table":
    """A row that came as JSON is written as that text with the later columns added, so its label is taken out of it."""
    import json

    import pyarrow as pa

    from sweetbay.files.source import RECORD
    from sweetbay.terminal import safe_json

    name = _label_column(rows, label)
    if name and RECORD not in rows.column_names:
        return rows
    if name:
        records = (json.loads(record, strict=False) for record in rows[RECORD].to_pylist())
        without = [safe_json({key: value for key, value in record.items() if key != name}) for record in records]
        rows = rows.drop_columns([name, RECORD]).append_column(RECORD, pa.array(without))
    return rows.append_column(name or label, pa.nulls(len(rows), pa.string()))

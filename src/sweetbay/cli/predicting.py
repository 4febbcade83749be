"""`sweetbay predict`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from sweetbay.cli import reading, reasons, standard_input
from sweetbay.cli.output import counted, say

if TYPE_CHECKING:
    import pyarrow as pa

    from sweetbay.files.reader import Reader
    from sweetbay.model.model import Model
    from sweetbay.model.unread import Unread

_SCORES_AT_ONCE = 1 << 23


class _Wanted(NamedTuple):
    """The columns of an answer."""

    top: int
    least_probability: float
    classes: list[int]  # Those whose own probability is given.
    reasons: int
    takes_lists: bool  # Whether the output's format has lists.


@click.command()
@click.argument("model_path", metavar="MODEL", type=reading.PATH)
@click.argument("data", nargs=-1, type=reading.PATH)
@click.option("-o", "--output", type=reading.PATH, metavar="OUT", help="A .csv, .tsv, .jsonl, .parquet or .xlsx file.")
@click.option("--top", type=click.IntRange(1), default=1, metavar="K", help="Give the K most probable labels.")
@click.option("--min-probability", type=click.FloatRange(0, 1), default=0, metavar="P", help="Under P, give no label.")
@click.option("--probability-of", metavar="LABEL", multiple=True, help="Add a column to sort by. Repeatable.")
@reasons.option
@reading.file_options
def predict(
    model_path: Path,
    data: tuple[Path, ...],
    output: Path | None,
    top: int,
    min_probability: float,
    probability_of: tuple[str, ...],
    reason_count: int | None,
    **options: Any,
) -> None:
    """Label each row of DATA, or each line of standard input.

    The output has the input's columns, then prediction and probability. Without -o it is CSV on standard output.
    """
    from sweetbay.atomic import replacing
    from sweetbay.compute.threads import ahead
    from sweetbay.files import writers
    from sweetbay.files.source import STANDARD_INPUT
    from sweetbay.model.unread import Unread

    write = writers.writer_for(output) if output else None
    if output:
        reading.check_target(output, model_path, *data)
    model, unread, headings = reading.load_model(model_path), Unread(), dict[str, str]()
    classes = _positions(model, probability_of)
    if data in [(), (STANDARD_INPUT,)]:
        data = (STANDARD_INPUT,) if standard_input.is_a_table(model) else ()
    reader: Reader | None
    batches: Iterator[tuple[pa.Table, pa.Table | None]]
    if data:
        reader = reading.open_data(data, labelled=False, model=model, for_output=True, **options)
        batches = (rows[:2] for rows in (reading.with_progress(reader, "Predicting") if output else reader))
        headings = {name: heading for source in reader.sources[::-1] for name, heading in source.headings.items()}
    else:
        reader, batches = standard_input.open_lines(model, options)
    takes_lists = output.suffix.lower() in (".jsonl", ".parquet") if output else bool(reader and not data)
    wanted = _Wanted(top, min_probability, classes, reason_count or 0, takes_lists)
    written = held_back = 0

    def answers() -> Iterator["pa.Table"]:
        nonlocal written, held_back
        step = _SCORES_AT_ONCE // len(model.counts.classes)
        for raw, table in batches:
            for start in range(0, max(len(raw), 1), step):
                cells = None if table is None else table[start : start + step]
                answered = _answer(model, raw[start : start + step], cells, wanted, unread)
                written += len(answered)
                held_back += 0 if table is None else answered[raw.num_columns].null_count
                yield answered

    tables = _checked(answers(), unread) if data else answers()
    if output and write:
        with replacing(output) as file:
            write(ahead(tables) if data else tables, file, headings)
        say(f"Wrote {counted(written, 'row')} to {output}.")
    elif reader and not data:
        writers.write_json_lines(tables, sys.stdout.buffer, headings)
    else:
        writers.write_delimited(tables, sys.stdout.buffer, headings, header=bool(data), for_terminal=True)
    if reader:
        reading.say_remarks(reader)
    for note in unread.notes():
        say(f"Note: {note}.")
    if min_probability and data:
        say(f"Left {counted(held_back, 'row')} without a prediction.")


def _positions(model: "Model", labels: tuple[str, ...]) -> list[int]:
    """Among the model's classes. A label is matched as it would be in a file."""
    from sweetbay.files.labels import same_class
    from sweetbay.terminal import listed

    classes = list(map(str, model.counts.classes.tolist()))
    spelled = [label if label in classes else same_class([label], classes)[0] for label in labels]
    if unknown := [label for label in spelled if label not in classes]:
        raise ValueError(f"The model has no class {unknown[0]!r}. Its classes: {listed(classes)}.")
    return list(map(classes.index, spelled))


def _checked(tables: Iterator["pa.Table"], unread: "Unread") -> Iterator["pa.Table"]:
    """The last table waits until the columns have proved readable, so a small file gives answers or an error."""
    held = None
    for table in tables:
        if held is not None:
            yield held
        held = table
    unread.check()
    if held is not None:
        yield held


def _answer(model: "Model", raw: "pa.Table", table: "pa.Table | None", wanted: _Wanted, unread: "Unread") -> "pa.Table":
    """The rows of a footer have no `table`, and get empty answers."""
    import numpy as np
    import pyarrow as pa

    from sweetbay.files.source import distinct_names

    classes, names, columns = pa.array(model.counts.classes.tolist()), list[str](), []
    probabilities = (
        np.full((len(raw), len(classes)), np.nan) if table is None else model.probabilities(table, unread=unread)
    )
    top = wanted.top
    ranking = probabilities.argmax(1)[:, None] if top == 1 else np.argsort(-probabilities, kind="stable")[:, :top]
    for rank, winners in enumerate(ranking.T):
        chances = probabilities[np.arange(len(winners)), winners]
        is_answered = chances >= (0 if rank else wanted.least_probability)
        names += [f"{name}_{rank + 1}" if rank else name for name in ("prediction", "probability")]
        columns += [classes.take(pa.array(winners, mask=~is_answered)), pa.array(chances.round(6), from_pandas=True)]
    for c in wanted.classes:
        names.append(f"probability_of_{classes[c].as_py()}")
        columns.append(pa.array(probabilities[:, c], from_pandas=True))  # Rounding would tie the rows of a rare class.
    if wanted.reasons:
        names.append("reasons")
        columns.append(reasons.column(model, table, columns[0], wanted.reasons, wanted.takes_lists))
    names = distinct_names(raw.column_names + names)[raw.num_columns :]
    return pa.table(raw.columns + columns, raw.column_names + names)

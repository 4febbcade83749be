"""`sweetbay predict`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sweetbay.cli import least_sure, reading, reasons, standard_input
from sweetbay.cli.answers import Answerer, position_of
from sweetbay.cli.output import counted, first_of, say

if TYPE_CHECKING:
    import pyarrow as pa

    from sweetbay.compute.kernel import Array
    from sweetbay.files.reader import Reader
    from sweetbay.model.model import Model
    from sweetbay.model.unread import Unread

_SCORES_AT_ONCE = 1 << 23


@click.command()
@click.argument("model_path", metavar="MODEL", type=reading.PATH)
@click.argument("data", nargs=-1, type=reading.PATH)
@click.option("-o", "--output", type=reading.PATH, metavar="OUT", help="A .csv, .tsv, .jsonl, .parquet or .xlsx file.")
@click.option("--top", type=click.IntRange(1), metavar="K", help="Give the K most probable labels.")
@click.option("--min-probability", type=click.FloatRange(0, 1), default=0, metavar="P", help="Under P, give no label.")
@click.option(
    "--precision",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="P",
    help="Give a label only where held-out rows had it right this often.",
)
@click.option("--familiarity", is_flag=True, help="Add a column: under 0.05, a row is unlike those learned.")
@click.option("--probability-of", metavar="LABEL", multiple=True, help="Add a column to sort by. Repeatable.")
@reasons.option
@least_sure.option
@reading.file_options
def predict(
    model_path: Path,
    data: tuple[Path, ...],
    output: Path | None,
    top: int | None,
    min_probability: float,
    precision: float | None,
    familiarity: bool,
    probability_of: tuple[str, ...],
    reason_count: int | None,
    to_label: int | None,
    **options: Any,
) -> None:
    """Label each row of DATA, or each line of standard input.

    The output has the input's columns, then prediction and probability. Without -o it is CSV on standard output.
    """
    from sweetbay.atomic import replacing
    from sweetbay.compute.threads import ahead
    from sweetbay.files import writers
    from sweetbay.files.label_column import separator_of
    from sweetbay.model import trust
    from sweetbay.model.unread import Unread
    from sweetbay.terminal import STANDARD_INPUT

    if output:
        writers.writer_for(output)  # A wrong ending is refused before any work.
        reading.check_target(output, model_path, *data)
    model, unread, headings = reading.load_model(model_path), Unread(), dict[str, str]()
    classes = [position_of(label, model) for label in probability_of]
    cutoffs = _cutoffs(model, min_probability, precision)
    if familiarity:
        trust.check_knows_familiarity(model)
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
    if to_label:
        least_sure.write(model, batches, to_label, output, headings)
        if reader:
            reading.say_remarks(reader)
        return
    takes_lists = output.suffix.lower() in (".jsonl", ".parquet") if output else bool(reader and not data)
    separator = None if takes_lists else separator_of(model.notes)
    answerer = Answerer(
        model, unread, top, cutoffs, bool(precision), classes, familiarity, reason_count or 0, separator
    )

    def answers() -> Iterator["pa.Table"]:
        step = _SCORES_AT_ONCE // len(model.counts.classes)
        for raw, table in batches:
            for start in range(0, max(len(raw), 1), step):
                yield answerer.answer(raw[start : start + step], None if table is None else table[start : start + step])

    tables = _checked(answers(), unread) if data else answers()
    between_labels = separator if model.several_labels else None
    if output:
        with replacing(output) as file:
            writers.writer_for(output, between_labels)(ahead(tables) if data else tables, file, headings)
        say(f"Wrote {counted(answerer.tally['written'], 'row')} to {output}.")
    elif takes_lists:
        writers.write_json_lines(tables, sys.stdout.buffer, headings)
    else:
        writers.write_delimited(
            tables, sys.stdout.buffer, headings, header=bool(data), for_terminal=True, label_separator=between_labels
        )
    if reader:
        reading.say_remarks(reader)
    for note in unread.notes():
        say(f"Note: {note}.")
    if (unfamiliar := answerer.tally["unfamiliar"]) and trust.knows_familiarity(model):
        say(
            f"Unfamiliar rows: {unfamiliar:,} of {answerer.tally['rows']:,}. Up to 5% is usual."
            + ("" if familiarity else " --familiarity shows which.")
        )
    if cutoffs is not None and data:
        say(f"Left {counted(answerer.tally['held_back'], 'row')} without a prediction.")


def _cutoffs(model: "Model", least: float, precision: float | None) -> "Array | None":
    """For each label, the least probability at which it is given. None if every row is to be answered."""
    import numpy as np

    from sweetbay.model import trust
    from sweetbay.terminal import listed

    if precision is None:
        return np.full(len(model.classes), least) if least else None
    by_label, warning = trust.cutoffs(model, precision)
    if reached := [f"{label} from {cutoff:.3g}" for label, cutoff in by_label.items() if cutoff]:
        say(f"Cut-offs: {first_of(reached, 20)}.")
    if never := [str(label) for label, cutoff in by_label.items() if cutoff is None]:
        say(f"Note: no cut-off reaches a precision of {precision:g} for {listed(never)}, so no row gets that label.")
    if warning:
        say(f"Warning: {warning}")
    return np.array([np.inf if cutoff is None else max(cutoff, least) for cutoff in by_label.values()])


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

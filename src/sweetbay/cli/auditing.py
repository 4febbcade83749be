"""`sweetbay audit`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sweetbay.cli import reading
from sweetbay.cli.output import counted, progress, say

if TYPE_CHECKING:
    import pyarrow as pa

    from sweetbay.compute.kernel import Array
    from sweetbay.files.reader import FileRows, Reader


@click.command()
@click.argument("data", nargs=-1, required=True, type=reading.PATH)
@click.option("-o", "--output", type=reading.PATH, metavar="OUT", help="A .csv, .tsv, .jsonl, .parquet or .xlsx file.")
@reading.column_options
@reading.file_options
def audit(
    data: tuple[Path, ...],
    output: Path | None,
    priors: str | None,
    no_combinations: bool,
    encoder: str | None,
    **options: Any,
) -> None:
    """List the rows whose label the other rows speak against, worst first.

    DATA is read as for train. The output has the input's columns, then row, suggestion and the suggestion's
    probability. Without -o it is CSV on standard output.
    """
    import numpy as np

    from sweetbay.atomic import replacing
    from sweetbay.files import writers
    from sweetbay.files.whole import join_tables
    from sweetbay.model import auditing
    from sweetbay.model.model import Model
    from sweetbay.model.settling import Examples

    write = writers.writer_for(output) if output else None
    if output:
        reading.check_target(output, *data)
    # For output, a folder of texts would get a column of file names, and the model would learn from them.
    reader = reading.open_data(data, labelled=True, for_output=not any(map(Path.is_dir, data)), **options)
    batches, ends = _read(reader)
    reading.say_what_was_read(reader)
    auditing.check_auditable(batches[0].labels)
    examples = Examples(
        join_tables([rows.table for rows in batches]),
        np.concatenate([rows.labels for rows in batches]),
        np.concatenate([rows.weights for rows in batches]) if reader.roles.weight else None,
    )
    model = Model(reading.settings_for(reader, priors, no_combinations, encoder), reader.schema)
    with progress("Auditing", lambda: None):
        found = auditing.audit(model, examples)
    positions = np.concatenate([rows.positions for rows in batches])[found["row"].to_numpy()]
    table = _with_findings(_cells_at(positions, reader, batches, ends), _places(positions, reader), found)
    headings = {name: heading for source in reader.sources[::-1] for name, heading in source.headings.items()}
    if output and write:
        with replacing(output) as file:
            write([table], file, headings)
        say(f"Wrote {output}.")
    else:
        writers.write_delimited([table], sys.stdout.buffer, headings, for_terminal=True)
    say(f"Found {counted(len(found), 'doubtful label')} among {counted(reader.rows, 'row')}.")


def _read(reader: "Reader") -> tuple[list["FileRows"], list[int]]:
    """All batches, and the position at which each one's raw rows end. Those include the rows without a label."""
    batches, ends = [], []
    with progress("Reading", reader.size) as reader.on_progress:
        for rows in reader:
            if rows.table is not None:
                batches.append(rows)
                ends.append(reader.rows + reader.unlabelled)
    return batches, ends


def _cells_at(positions: "Array", reader: "Reader", batches: list["FileRows"], ends: list[int]) -> "pa.Table":
    """These rows as the files have them, under one header."""
    import numpy as np

    from sweetbay.files.source import RECORD
    from sweetbay.files.whole import join_tables

    order = positions.argsort()
    of_batches = np.split(positions[order], positions[order].searchsorted(ends[:-1]))
    tables = [
        reader.roles.with_raw_names(rows.raw.take(own - (end - len(rows.raw))))
        for rows, end, own in zip(batches, ends, of_batches, strict=True)
    ]
    table = join_tables(tables).take(order.argsort())
    return table.drop_columns(RECORD) if RECORD in table.column_names and table[RECORD].null_count else table


def _places(positions: "Array", reader: "Reader") -> dict[str, Any]:
    """Each row's number within its file, counted from 1; and the file, if there are several."""
    import numpy as np
    import pyarrow as pa

    from sweetbay.files.paths import files_in

    sources, starts = reader.sources, np.array([reader.starts[source] for source in reader.sources])
    owners = starts.searchsorted(positions, "right") - 1
    rows = positions - starts[owners]
    texts = {source: files_in(source.path) for source in sources if source.path.is_dir()}
    if len(sources) == 1 and not texts:
        return {"row": rows + 1}
    names = (
        str(texts[source][row]) if source in texts else source.name
        for source, row in zip(map(sources.__getitem__, owners), rows, strict=True)
    )
    return {"file": pa.array([name.encode(errors="replace").decode() for name in names], pa.string()), "row": rows + 1}


def _with_findings(cells: "pa.Table", places: dict[str, Any], found: "pa.Table") -> "pa.Table":
    import pyarrow as pa

    from sweetbay.files.source import distinct_names

    added = places | {"suggestion": found["suggestion"], "probability": found["probability"].to_numpy().round(6)}
    names = distinct_names([*cells.column_names, *added])[cells.num_columns :]
    return pa.table([*cells.columns, *added.values()], cells.column_names + names)

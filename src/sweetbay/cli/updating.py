"""`sweetbay learn`, `forget` and `merge`. The output is written last, so it may be one of the models.

Two commands with one output take turns, so the second reads what the first wrote.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sweetbay.atomic import locked
from sweetbay.cli import reading
from sweetbay.cli.output import counted, say

if TYPE_CHECKING:
    from sweetbay.model.model import Model


def _update_command(name: str, summary: str) -> click.Command:
    @click.command(name, help=summary)
    @click.argument("model_path", metavar="MODEL", type=reading.PATH)
    @click.argument("data", nargs=-1, required=True, type=reading.PATH)
    @reading.output_option
    @reading.label_option
    @reading.file_options
    def update(model_path: Path, data: tuple[Path, ...], output: Path, **options: Any) -> None:
        from sweetbay.model.settling import Examples

        with locked(output):
            model = reading.load_model(model_path)
            reading.check_target(output, *data)
            reader = reading.open_data(data, labelled=True, model=model, **options)
            known = set(model.classes.tolist())
            for rows in reading.with_progress(reader, "Counting"):
                getattr(model, name)(Examples(rows.table, rows.labels, rows.weights))
            reading.say_what_was_read(reader)
            if new := sorted(set(model.classes.tolist()) - known):
                say(f"New classes: {', '.join(map(repr, new))}.")
            _save(model, output)

    return update


learn = _update_command("learn", "Add labelled rows to a model. A row that it already has counts again.")
forget = _update_command("forget", "Take learned rows back out of a model.")


@click.command()
@click.argument("models", metavar="MODEL MODEL...", nargs=-1, required=True, type=reading.PATH)
@reading.output_option
def merge(models: tuple[Path, ...], output: Path) -> None:
    """Add up models that have the same columns."""
    from sweetbay.model.merging import merge_into

    if len(models) < 2:
        raise click.UsageError("Name at least two models.")
    reading.check_target(output)
    with locked(output):
        model = reading.load_model(models[0])
        for path in models[1:]:
            if warning := merge_into(model, _spelled_like(model, reading.load_model(path))):
                say(f"Warning: {warning} To keep them, train the second with --like FIRST.")
        _save(model, output)


def _spelled_like(model: "Model", other: "Model") -> "Model":
    """Files may have written a column or a class in another case."""
    import numpy as np

    from sweetbay.columns.sameness import respelled
    from sweetbay.files.label_lists import are_written_lists
    from sweetbay.files.labels import same_class
    from sweetbay.model.merging import renamed

    names, labels = list(other.counts.schema), other.classes.tolist()
    columns = {old: new for old, new in zip(names, respelled(names, model.counts.schema), strict=True) if old != new}
    if are_written_lists(labels) != are_written_lists(model.classes.tolist()):
        raise ValueError("One model has lists as its classes, as release 0.1.0 made them. Train that one again.")
    classes = same_class(labels, model.classes.tolist())
    return renamed(other, columns, np.array(classes)) if columns or classes != labels else other


def _save(model: "Model", output: Path) -> None:
    from sweetbay.model import model_file

    if not model.counts.rows.any():
        raise ValueError("That would leave a model with no rows, so nothing was saved.")
    model_file.save(model, output)
    say(f"Saved {output}, with {counted(model.counts.row_count, 'row')}.")

"""`sweetbay evaluate`."""

from pathlib import Path
from typing import Any

import click

from sweetbay.cli import reading
from sweetbay.cli.output import progress, say, show


@click.command()
@click.argument("data", nargs=-1, required=True, type=reading.PATH)
@click.option("--model", "model_path", type=reading.PATH, help="Test this model on DATA.")
@click.option("--folds", type=click.IntRange(2), metavar="K", help="Cross-validate. This is the default, with 5.")
@click.option("--newest", metavar="COL", help="Learn the older rows, and test on the latest fifth by this column.")
@click.option("--report", type=reading.PATH, metavar="FILE.html", help="Also write a page with plots and mistakes.")
@reading.column_options
@reading.file_options
@reading.json_option
def evaluate(
    data: tuple[Path, ...],
    model_path: Path | None,
    folds: int | None,
    newest: str | None,
    report: Path | None,
    as_json: bool,
    priors: str | None,
    no_combinations: bool,
    encoder: str | None,
    **options: Any,
) -> None:
    """Measure accuracy, or F1 if rows have several labels, on rows that the model has not seen."""
    if sum(choice is not None for choice in (model_path, folds, newest)) > 1:
        raise click.UsageError("Choose one of --model, --folds and --newest.")
    if model_path and (options["ignore"] or options["column"] or priors or no_combinations or encoder):
        raise click.UsageError(
            "A model is settled, so --ignore, --column, --priors, --no-combinations and --encoder do not go with it."
        )
    from sweetbay.evaluation import of_files

    model = reading.load_model(model_path) if model_path else None
    if report:
        reading.check_target(report, *data, *filter(None, [model_path]))
    reader = reading.open_data(data, labelled=True, model=model, **options)
    batches = reading.with_progress(reader, "Reading")
    if model:
        result = of_files.test_model(model, batches)
    else:
        everything, settings = list(batches), reading.settings_for(reader, priors, no_combinations, encoder)
        with progress("Evaluating", lambda: 1 if newest else folds or 5) as advance:
            result = of_files.refit_and_test(reader, everything, folds or 5, newest, settings, advance)
    reading.say_what_was_read(reader)
    if report:
        result.to_html(report, title=", ".join(path.name for path in data))
        say(f"Wrote {report}.")
    show(as_json, result.to_dict(), lambda: str(result))

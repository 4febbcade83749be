"""`sweetbay train`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from sweetbay.cli import estimates, reading
from sweetbay.cli.inspecting import describe, in_words
from sweetbay.cli.output import counted, first_of, say, show
from sweetbay.cli.unlabelled import UnlabelledRows, unlabelled_option


@click.command()
@click.argument("data", nargs=-1, required=True, type=reading.PATH)
@reading.output_option
@reading.column_options
@click.option(
    "--max-terms", type=click.IntRange(1), metavar="N", help="Past so many terms the rarest go. [default: ten million]"
)
@click.option("--cluster", metavar="ADDRESS", help="Count on the Dask scheduler at ADDRESS, or on a 'local' one.")
@unlabelled_option
@reading.file_options
@reading.json_option
def train(
    data: tuple[Path, ...],
    output: Path,
    as_json: bool,
    max_terms: int | None,
    cluster: str | None,
    priors: str | None,
    no_combinations: bool,
    encoder: str | None,
    unlabelled: bool,
    **options: Any,
) -> None:
    """Learn a model from labelled rows, and say how good it is.

    DATA is CSV, TSV or JSON Lines (also compressed), Parquet, a workbook, fastText lines, a folder of parts, or a
    folder with a subfolder of texts for each class.
    """
    from sweetbay.encoder.identity import identify
    from sweetbay.model import model_file
    from sweetbay.model.model import Model
    from sweetbay.model.settling import Examples, Repeatable
    from sweetbay.model.views.pruning import MAX_TERMS

    reading.check_target(output, *data)
    reader = reading.open_data(data, labelled=True, keeps_unlabelled=unlabelled, **options)
    settings = reading.settings_for(reader, priors, no_combinations)._replace(max_terms=max_terms or MAX_TERMS)
    model = Model(settings._replace(encoder=identify(encoder)), reader.schema)
    without_labels = UnlabelledRows(reader, model)

    def read() -> Iterator[Examples]:
        for rows in without_labels.sampled_from(reading.with_progress(reader, "Counting")):
            yield Examples(rows.table, rows.labels, rows.weights)

    batches = Repeatable(read) if reader.can_reread else read()
    if cluster:
        from sweetbay.cluster import connected, fit_stream

        with connected(cluster) as threads:
            tuning = fit_stream(model, batches, threads)
    else:
        tuning = model.fit(batches)
    model.notes = reader.roles.notes
    reading.say_what_was_read(reader)
    facts = describe(model)
    say(f"Columns: {first_of([f'{name} ({kind})' for name, kind in facts['columns'].items()], 40)}.")
    if facts["combinations"]:
        say(f"Counted together: {first_of(list(map(in_words, facts['combinations'])), 3, '; ')}.")
    sizes = sorted(facts["classes"].items(), key=lambda pair: -pair[1])
    nouns = ("label", "labels") if model.several_labels else ("class", "classes")
    say(f"{counted(len(sizes), *nouns)}: {first_of([f'{label} ({rows:,})' for label, rows in sizes], 20)}.")
    if len(model.counts.classes) < 2:
        raise ValueError(f"Every row has the same label in {reader.roles.label!r}, so there is nothing to learn.")
    if not model.counts.views:
        raise ValueError("Every column but the label is empty or ignored, so there is nothing to learn from.")
    if len(sizes) > max(reader.rows / 2, 20) and not unlabelled:
        say(f"Warning: most labels occur only once. Is {reader.roles.label!r} really the label?")
    if model.counts.pruned:
        say(f"The model was pruned: its rarest terms were dropped, to stay under {model.settings.max_terms:,}.")
    estimated, in_lines = without_labels.learn(*tuning) or estimates.of(model, *tuning)
    for name in estimated.get("giveaways", ()):
        say(f"Warning: {name!r} alone gives the label away. If new rows will lack it, pass --ignore {name!r}.")
    model_file.save(model, output)
    say(f"Saved {output}.")
    about_data = {"rows": reader.rows, "skipped": reader.unlabelled, "encoding": reader.sources[0].encoding}
    show(as_json, facts | about_data | estimated, lambda: "\n".join(in_lines))

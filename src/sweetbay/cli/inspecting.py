"""`sweetbay explain` and `sweetbay inspect`."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sweetbay.cli import reading
from sweetbay.cli.answers import position_of
from sweetbay.cli.output import counted, say, show
from sweetbay.cli.reasons import EXPLAINED_AT_ONCE
from sweetbay.cli.standard_input import text_column
from sweetbay.terminal import aligned, safe_json

if TYPE_CHECKING:
    from sweetbay.model.explanation import Explanation
    from sweetbay.model.model import Model

_MOST_NAMED = 5


def _row_ranges(_: click.Context, __: click.Parameter, choices: tuple[str, ...]) -> list[tuple[int, float]]:
    """The first and the last row of each range."""
    ranges: list[tuple[int, float]] = []
    for choice in (part.strip() for listed in choices for part in listed.split(",")):
        first, dash, last = choice.partition("-")
        last = last if dash else first
        if choice == "all":
            ranges.append((1, math.inf))
        elif first.isdecimal() and last.isdecimal() and 1 <= int(first) <= int(last):
            ranges.append((int(first), int(last)))
        else:
            raise click.BadParameter(f"{choice!r} is not a row from 1 on, a range such as 1-20, or all.")
    return ranges


@click.command()
@click.argument("model_path", metavar="MODEL", type=reading.PATH)
@click.argument("subject", metavar="TEXT|DATA")
@click.option(
    "--row",
    "ranges",
    metavar="N",
    multiple=True,
    callback=_row_ranges,
    help="The row of DATA, counted from 1 below the header. Also 3,8 or 1-20 or all.",
)
@click.option("--of", "wanted", metavar="LABEL", help="Explain this label, and not the most probable one.")
@reading.file_options
@reading.json_option
def explain(
    model_path: Path, subject: str, ranges: list[tuple[int, float]], wanted: str | None, as_json: bool, **options: Any
) -> None:
    """Show which words and cells lead to a label. With several rows, --json prints a line for each."""
    import os

    from sweetbay.model import explaining

    model = reading.load_model(model_path)
    label = None if wanted is None else model.classes.tolist()[position_of(wanted, model)]
    if not ranges:
        if os.path.isfile(subject) and Path(subject).suffix:  # noqa: PTH113 - Path raises on a long text.
            raise click.UsageError(f"{subject} is a file. Say which rows with --row.")
        why = explaining.explain(model, dict.fromkeys(model.counts.schema) | {text_column(model): subject}, label)
        show(as_json, why, partial(str, why))
        return
    is_one_row = len(ranges) == 1 and ranges[0][0] == ranges[0][1]
    for row, why in _explained_rows(model, Path(subject), ranges, label, options):
        if is_one_row:
            show(as_json, why, partial(str, why))
        else:
            print(safe_json({"row": row} | vars(why)) if as_json else f"Row {row}: {why}\n")


def _explained_rows(
    model: "Model", path: Path, ranges: list[tuple[int, float]], label: Any, options: dict[str, Any]
) -> Iterator[tuple[int, "Explanation"]]:
    """In the file's order. It is read no further than the last row that is asked for."""
    import numpy as np

    from sweetbay.columns.tables import as_table
    from sweetbay.model.explaining import explain_table
    from sweetbay.model.unread import Unread

    reader, unread = reading.open_data([path], labelled=False, model=model, **options), Unread()
    for batch in reader:
        if batch.table is None:
            continue
        rows = batch.positions + 1
        chosen = np.flatnonzero(np.any([(first <= rows) & (rows <= last) for first, last in ranges], axis=0))
        for start in range(0, len(chosen), EXPLAINED_AT_ONCE):
            some = chosen[start : start + EXPLAINED_AT_ONCE]
            found = explain_table(
                model, as_table(batch.table.take(some)), unread, None if label is None else [label] * len(some)
            )
            yield from zip(rows[some].tolist(), found, strict=True)
        if all(last <= reader.rows for _, last in ranges):
            break
    for note in unread.check().notes():
        say(f"Note: {note}.")
    if any(first > reader.rows for first, _ in ranges):
        raise ValueError(f"{path} has only {counted(reader.rows, 'row')}.")


@click.command()
@click.argument("model_path", metavar="MODEL", type=reading.PATH)
@click.option("--top", type=click.IntRange(1), default=8, metavar="N", help="How many telling features for each class.")
@reading.json_option
def inspect(model_path: Path, top: int, as_json: bool) -> None:
    """Show a model's columns, those that count together, its classes and what tells them apart."""
    from sweetbay.model import explaining

    model = reading.load_model(model_path)
    facts, features = describe(model), explaining.top_features(model, top)

    def text() -> str:
        tuning = f"tuned on {facts['tuned_on']:,}" if facts["tuned_on"] else "not tuned"
        if facts["unlabelled"]:
            tuning += f", with {counted(facts['unlabelled'], 'unlabelled row')}"
        classes = [(label, f"{rows:,}", ", ".join(features[label])) for label, rows in facts["classes"].items()]
        return "\n\n".join(
            [
                f"{counted(facts['rows'], 'row')} learned, {tuning}" + ", pruned of its rarest terms" * facts["pruned"],
                aligned([("column", "kind"), *facts["columns"].items()], "<<"),
                *([aligned([("encoder",), (facts["encoder"],)], "<")] if facts["encoder"] else []),
                *_combinations(facts["combinations"], top),
                aligned([(facts["label"] or "class", "rows", "most telling"), *classes], "<><"),
            ]
        )

    show(as_json, facts | {"top_features": features}, text)


def in_words(columns: tuple[str, ...]) -> str:
    if len(columns) > _MOST_NAMED:
        return f"{', '.join(columns[: _MOST_NAMED - 1])} and {len(columns) - _MOST_NAMED + 1} more numbers"
    return " with ".join(columns)


def _combinations(combinations: list[tuple[str, ...]], most: int) -> list[str]:
    """A table of the first few, or nothing."""
    lines = list(map(in_words, combinations[:most]))
    if len(combinations) > most:
        lines.append(f"({len(combinations) - most} more; --json lists all)")
    return [aligned([("counted together",), *((line,) for line in lines)], "<")] if lines else []


def describe(model: "Model") -> dict[str, Any]:
    from sweetbay.columns.spec import shown
    from sweetbay.model.unlabelled.correction import unlabelled_rows

    return {
        "rows": model.counts.row_count,
        "unlabelled": unlabelled_rows(model.counts),
        "tuned_on": model.blend.rows,
        "pruned": model.counts.pruned,
        "label": model.notes.get("label"),
        "several_labels": model.several_labels,
        "columns": shown(model.counts.schema),
        "encoder": model.settings.encoder and model.settings.encoder.name,
        "combinations": model.counts.combinations.names(),
        "classes": dict(zip(model.classes.tolist(), model.counts.rows[model.counts.of_labels].tolist(), strict=True)),
    }

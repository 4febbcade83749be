"""What the commands that read data share: their options, and saying what was read."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sweetbay.cli.output import counted, progress, say

if TYPE_CHECKING:
    from sweetbay.files.reader import FileRows, Reader
    from sweetbay.files.source import Source
    from sweetbay.model.model import Model, Settings

PATH = click.Path(path_type=Path)
_MOST_NOTES = 50
_KINDS = ["text", "short text", "long text", "number", "category", "date", "vector", "ignore"]


def together(*decorators: Any) -> Callable[[Any], Any]:
    def decorate(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


file_options = together(
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option("--encoding", metavar="NAME", help="The text encoding, if the guess is wrong."),
    click.option("--header/--no-header", default=None, help="Whether the first row names the columns."),
    click.option("--decimal", type=click.Choice(["point", "comma"]), help="The decimal mark, if 1.234 leaves it open."),
    click.option("--day-first/--month-first", default=None, help="How to read 01/02/2024."),
)
label_option = together(
    click.option("--label", metavar="COL", help="The label column: a name, or a position counted from 1."),
    click.option("--split-labels", metavar="SEP", help="What stands between a row's labels, such as ','; or none."),
    click.option("--weight", metavar="COL", help="A column that says how much each row counts."),
)
column_options = together(
    label_option,
    click.option("--ignore", metavar="COL", multiple=True, help="Leave a column out. Repeatable."),
    click.option(
        "--column", metavar="NAME=KIND", multiple=True, help="KIND is text, number, category, date, vector or ignore."
    ),
    click.option("--priors", type=click.Choice(["uniform"]), help="Take all classes to be equally common."),
    click.option(
        "--no-combinations", is_flag=True, help="Weigh each column alone: the fastest fit, the plainest reasons."
    ),
    click.option("--encoder", metavar="NAME", help="A pretrained model for texts: a Hugging Face name or a folder."),
)
output_option = click.option(
    "-o", "--output", type=PATH, required=True, metavar="MODEL", help="The model file to write."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def load_model(path: Path) -> "Model":
    from sweetbay.model import model_file

    return model_file.load(path)


def open_data(
    data: "Sequence[Path] | Source", labelled: bool, model: "Model | None" = None, **options: Any
) -> "Reader":
    """A reader that has settled how the files are read. The option `keeps_unlabelled` is the reader's.

    `specs` are those of some columns, which --ignore and --column override.
    """
    from sweetbay.columns.spec import Spec
    from sweetbay.files.paths import expand, sources_at
    from sweetbay.files.reader import Reader
    from sweetbay.files.source import Options, Source, Trained

    asked = options.pop("specs", {}) | dict.fromkeys(options.pop("ignore", ()), Spec("ignore"))
    for choice in options.pop("column", ()):
        name, _, kind = choice.rpartition("=")
        if not name or kind.lower() not in _KINDS:
            raise click.UsageError(f"--column takes NAME=KIND, not {choice!r}. The kinds: {', '.join(_KINDS)}.")
        asked[name] = Spec(kind.lower())
    label, weight = options.pop("label", None), options.pop("weight", None)
    split_labels, keeps_unlabelled = options.pop("split_labels", None), options.pop("keeps_unlabelled", False)
    options["decimal"] = {"point": ".", "comma": ","}.get(options["decimal"])
    trained = Trained(model.counts.schema, model.classes, model.notes, model.several_labels) if model else None
    if isinstance(data, Source):
        data.options = Options(**options)
        return Reader([data], labelled, trained=trained)
    known = tuple(trained.schema) if trained else ()
    sources = sources_at(expand(data), Options(known_columns=known, **options))
    reader = Reader(sources, labelled, label, asked, trained, weight, split_labels=split_labels)
    reader.keeps_unlabelled = keeps_unlabelled
    with progress("Reading", reader.size) as reader.on_progress:
        reader.settle()
    reader.on_progress = lambda _: None
    return reader


def settings_for(reader: "Reader", priors: str | None, no_combinations: bool, encoder: str | None) -> "Settings":
    """Of a new model of the reader's rows."""
    from sweetbay.encoder.identity import identify
    from sweetbay.model.model import Settings

    if priors and reader.several_labels:
        raise click.UsageError("--priors is for one label a row, and these rows can have several. Leave it out.")
    combinations = not (no_combinations or reader.several_labels)
    settings = Settings(reader.roles.given, priors, combinations=combinations, several_labels=reader.several_labels)
    return settings._replace(encoder=identify(encoder))


def with_progress(reader: "Reader", work: str) -> Iterator["FileRows"]:
    from sweetbay.compute.threads import ahead

    with progress(work, reader.size) as reader.on_progress:
        yield from ahead(reader)


def check_target(target: Path, *inputs: Path) -> None:
    """Fail before the work, not after it, and never write over what is being read."""
    from sweetbay.atomic import check_writable
    from sweetbay.files.paths import expand

    real = check_writable(target)
    for path in expand(inputs):
        if target.exists() and path.exists() and target.samefile(path):
            raise ValueError(f"{target} is being read, so it cannot be the output. Choose another name.")
        if path.is_dir() and real and real.is_relative_to(path.resolve()):
            raise ValueError(f"{target} is inside the folder being read. Write it somewhere else.")


def say_what_was_read(reader: "Reader") -> None:
    for source in reader.sources[:5]:
        facts = [source.format]
        if not (source.is_sheet or source.format == "Parquet"):
            facts.append(source.encoding or "ASCII")
        if not source.named:
            facts.append("no header")
        say(f"Read {source.name}: {', '.join(facts)}.")
    if len(reader.sources) > 5:
        say(f"Read {counted(len(reader.sources) - 5, 'more file')}.")
    say_remarks(reader)
    for name, words in list(reader.words.items())[:5]:
        among = f"{counted(words.cells, 'word')} among its {reader.schema[name].kind}s"
        say(f"Note: column {name!r} has {among}, such as {words}. Each counts as a category.")
    if reader.labelled:
        hint = " (a guess; --label chooses another)" if reader.guessed_label else ""
        say(f"{counted(reader.rows, 'row')}. The label is {reader.roles.label!r}{hint}.")
        if reader.empty_lists:
            say(f"A row can have several labels. Those with none ({reader.empty_lists:,}) count against every label.")
        elif reader.several_labels:
            say("A row can have several labels.")
        if reader.roles.weight:
            say(f"Each row counts by its {reader.roles.weight!r}.")
        elif reader.roles.notes.get("weight"):
            say(f"There is no column {reader.roles.notes['weight']!r}, so each row has the weight 1.")
        if reader.unlabelled and not reader.keeps_unlabelled:
            say(f"Skipped {counted(reader.unlabelled, 'row')} with no label.")
        if merged := [f"{spelling!r} as {label!r}" for spelling, label in reader.labels.classes.merged.items()]:
            say(f"Read the labels {', '.join(merged[:5])}{', ...' if len(merged) > 5 else ''}.")


def say_remarks(reader: "Reader") -> None:
    remarks = reader.remarks()
    for remark in remarks[:_MOST_NOTES]:
        say(f"Note: {remark}.")
    if len(remarks) > _MOST_NOTES:
        say(f"There are {len(remarks) - _MOST_NOTES:,} more such notes.")

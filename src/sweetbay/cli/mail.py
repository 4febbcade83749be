"""`sweetbay spam`. Its statuses are verdicts, so a failure has one of its own: see `main.py`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sweetbay.cli.output import counted, progress, say, show
from sweetbay.cli.reading import PATH, json_option, together
from sweetbay.mail.scoring import (
    HAM,
    HAM_CUTOFF,
    LEAST_OF_EACH,
    NO_VERDICT,
    SPAM,
    SPAM_CUTOFF,
    UNSURE,
    Cutoffs,
    Verdict,
)
from sweetbay.terminal import aligned, printable

if TYPE_CHECKING:
    from sweetbay.mail.spam_filter import SpamFilter

_STATUS = {SPAM: 0, HAM: 1, UNSURE: 2}

_database = click.option(
    "--db", type=PATH, help="The database. By default $SWEETBAY_SPAM_DB, or one in your data folder."
)
_cutoffs = together(
    click.option("--spam-cutoff", default=SPAM_CUTOFF, show_default=True, help="Spam from this score up."),
    click.option("--ham-cutoff", default=HAM_CUTOFF, show_default=True, help="Ham up to this score."),
)
_mailboxes = together(
    *(
        click.option(f"--{kind}", type=PATH, multiple=True, help="An mbox, Maildir, folder, message or -. Repeatable.")
        for kind in (SPAM, HAM)
    )
)


@click.group(context_settings={"help_option_names": ["--help"]}, no_args_is_help=False)
def spam() -> None:
    """Filter mail."""


@spam.command()
@_mailboxes
@_database
def learn(spam: tuple[Path, ...], ham: tuple[Path, ...], db: Path | None) -> None:
    """Learn messages. One learned before counts once, and moves if its label differs."""
    from sweetbay.mail import bulk

    if not spam + ham:
        raise click.UsageError("Name some mail with --spam or --ham.")
    with _open(db) as spam_filter:
        done = bulk.update(spam_filter.path, _labelled(spam, ham), create=True)
        say(f"Learned {counted(done['learned'], 'message')}, moved {done['moved']:,}, knew {done['known']:,} already.")
        if spam_filter.path.exists() and min(spam_filter.open().totals()) < LEAST_OF_EACH:
            say(f"Every verdict is unsure until it has {LEAST_OF_EACH} of each kind.")


@spam.command()
@click.argument("paths", nargs=-1, type=PATH)
@_database
def forget(paths: tuple[Path, ...], db: Path | None) -> None:
    """Take messages back out. Without PATHS, read standard input."""
    from sweetbay.mail import bulk

    done = bulk.update(_open(db).path, ((raw, None) for raw, _ in _read(paths or (Path("-"),))), create=False)
    say(
        f"Forgot {counted(done['forgotten'], 'message')}."
        + f" {done['unknown']:,} had never been learned." * bool(done["unknown"])
    )


@spam.command()
@click.argument("paths", nargs=-1, type=PATH)
@_database
@_cutoffs
def check(paths: tuple[Path, ...], db: Path | None, **cutoffs: float) -> int:
    """Judge standard input, or print a line for each message in PATHS.

    The status is 0 for spam, 1 for ham, 2 for unsure and 3 for an error; of several messages, the last one's.
    """
    with _open(db, **cutoffs) as spam_filter:
        if not paths:
            raw = sys.stdin.buffer.read()
            if not raw.strip() or min(raw[:200]) < 9:
                raise ValueError("Standard input holds no message. For a gzipped file or an mbox, give its path.")
            print(verdict := _judge(spam_filter, raw, 0))
            return _STATUS[verdict.label]
        from sweetbay.mail import bulk

        status = None
        for name, verdict in bulk.check(spam_filter.path, spam_filter.cutoffs, _read(paths)):
            print(f"{verdict.label}\t{verdict.score:.6f}\t{printable(name)}")
            status = _STATUS[verdict.label]
    if status is None:
        raise ValueError("There is no message to check.")
    return status


@spam.command("filter")
@_database
@_cutoffs
def filter_(db: Path | None, **cutoffs: float) -> None:
    """Copy standard input to standard output, adding an X-Sweetbay header.

    A message that cannot be scored passes as unsure. The status is 0 only once it is written whole, and else 75.
    """
    from sweetbay.mail.envelope import stamped

    Cutoffs(cutoffs["spam_cutoff"], cutoffs["ham_cutoff"]).checked()
    raw, complaint = sys.stdin.buffer.read(), None
    try:
        with _open(db, **cutoffs) as spam_filter:
            verdict = _judge(spam_filter, raw, 0)
    except Exception as error:
        verdict, complaint = NO_VERDICT, error
    # Under `python -u`, standard output is raw, and one write may take only some of the bytes.
    with open(sys.stdout.fileno(), "wb", closefd=False) as out:
        out.writelines(stamped(raw, str(verdict)))
    if complaint is not None:
        say(f"Passed as unsure: {complaint}")


@spam.command()
@click.argument("message", type=PATH, default="-")
@_database
@_cutoffs
@json_option
def explain(message: Path, db: Path | None, as_json: bool, **cutoffs: float) -> None:
    """Show the strongest evidence for and against one message."""
    if len(found := [raw for (raw, _), _ in zip(_read((message,)), range(2), strict=False)]) != 1:
        raise ValueError(f"{message} must hold exactly one message.")
    with _open(db, **cutoffs) as spam_filter:
        verdict = _judge(spam_filter, found[0], 25)
    rows = [
        (f"{r.weight:+.1f}", r.spam, r.ham, printable(r.token, 70))
        for r in sorted(verdict.reasons, key=lambda r: -r.weight)
    ]
    table = (
        aligned([("for spam", "in spam", "in ham", "token"), *rows], ">>><")
        if rows
        else "Too little is known to say why."
    )
    show(
        as_json, verdict._asdict() | {"reasons": [r._asdict() for r in verdict.reasons]}, lambda: f"{verdict}\n{table}"
    )


@spam.command()
@_database
@json_option
def stats(db: Path | None, as_json: bool) -> None:
    """Show where the database is and what it has learned."""
    with _open(db) as spam_filter:
        spam_filter.open()
        figures = {"database": str(spam_filter.path), **spam_filter.stats()}
    show(as_json, figures, lambda: aligned(list(figures.items()), "<<"))


@spam.command()
@_mailboxes
@click.option("--folds", type=click.IntRange(2), default=10, show_default=True)
@_cutoffs
@json_option
def evaluate(
    spam: tuple[Path, ...], ham: tuple[Path, ...], folds: int, spam_cutoff: float, ham_cutoff: float, as_json: bool
) -> None:
    """Cross-validate on your own mail. No database is touched."""
    from sweetbay.mail import bulk

    results = bulk.cross_validate(_labelled(spam, ham), Cutoffs(spam_cutoff, ham_cutoff).checked(), folds)
    table = {kind: dict.fromkeys(_STATUS, 0) for kind in (SPAM, HAM)}
    for is_spam, verdict in results:
        table[SPAM if is_spam else HAM][verdict.label] += 1
    if min(sum(row.values()) for row in table.values()) < 2 * LEAST_OF_EACH:
        raise ValueError(f"Give at least {2 * LEAST_OF_EACH} different messages each with --spam and --ham.")
    worst = max(verdict.score for is_spam, verdict in results if not is_spam)
    rows = [("is \\ judged", *_STATUS), *((kind, *row.values()) for kind, row in table.items())]
    show(
        as_json,
        table | {"highest_ham_score": worst},
        lambda: f"{aligned(rows, '<>>>')}\nThe highest score of any ham: {worst:.3f}",
    )


def _open(db: Path | None, **cutoffs: float) -> "SpamFilter":
    from sweetbay.mail.spam_filter import SpamFilter

    return SpamFilter(db, **cutoffs)


def _judge(spam_filter: "SpamFilter", raw: bytes, reasons: int) -> Verdict:
    spam_filter.open()  # Here a missing database is an error.
    return spam_filter.check(raw, reasons)


def _read(paths: tuple[Path, ...]) -> Iterator[tuple[bytes, str]]:
    from sweetbay.mail.mailboxes import messages

    for path in paths:
        for name, raw in messages(path, lambda other: say(f"Skipped {other}, which is not mail.")):
            yield raw, name


def _labelled(spam: tuple[Path, ...], ham: tuple[Path, ...]) -> Iterator[tuple[bytes, Any]]:
    """Ham comes last, so a message given as both ends as ham."""
    if both := set(spam) & set(ham):
        raise ValueError(f"{both.pop()} is given as both spam and ham.")
    for path in spam + ham:
        if path != Path("-"):
            path.stat()  # A wrong name stops the command before anything is learned.
    with progress("Reading mail", lambda: None) as advance:
        for is_spam, paths in [(True, spam), (False, ham)]:
            for raw, _ in _read(paths):
                advance(1)
                yield raw, is_spam

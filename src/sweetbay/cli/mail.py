"""`sweetbay spam`. Its statuses are verdicts, so a failure has one of its own: see `main.py`."""

import os
import sys
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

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
from sweetbay.terminal import STANDARD_INPUT, aligned, printable

if TYPE_CHECKING:
    from sweetbay.mail.mailboxes import Message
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
    # Nothing here needs the threads that NumPy would start, and they take a core from the work while they wait.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@spam.command()
@_mailboxes
@_database
def learn(spam: tuple[Path, ...], ham: tuple[Path, ...], db: Path | None) -> None:
    """Learn messages. One learned before counts once, and moves if its label differs."""
    from sweetbay.mail import bulk

    if not spam + ham:
        raise click.UsageError("Name some mail with --spam or --ham.")
    with _open(db) as spam_filter:
        done = bulk.learn(spam_filter.path, _labelled(spam, ham))
        say(f"Learned {counted(done['learned'], 'message')}, moved {done['moved']:,}, knew {done['known']:,} already.")
        if done[bulk.AS_BOTH]:
            say(f"Left {counted(done[bulk.AS_BOTH], 'message')} unlearned, given as both spam and ham.")
        if spam_filter.path.exists() and not spam_filter.open().read(lambda store: store.totals()).is_enough:
            say(f"Every verdict is unsure until it has {LEAST_OF_EACH} of each kind.")


@spam.command()
@click.argument("paths", nargs=-1, type=PATH)
@_database
def forget(paths: tuple[Path, ...], db: Path | None) -> None:
    """Take messages back out. Without PATHS, read standard input."""
    from sweetbay.mail import bulk

    done = bulk.forget(_open(db).path, _not_deleted(paths or (STANDARD_INPUT,)))
    unknown = f" {done['unknown']:,} had never been learned." if done["unknown"] else ""
    say(f"Forgot {counted(done['forgotten'], 'message')}.{unknown}")


@spam.command()
@click.argument("paths", nargs=-1, type=PATH)
@_database
@_cutoffs
def check(paths: tuple[Path, ...], db: Path | None, **cutoffs: float) -> int:
    """Judge a message on standard input, or print a line for each message there or in PATHS.

    The status is 0 for spam, 1 for ham, 2 for unsure and 3 for an error; of several messages, the last one's.
    """
    with _open(db, **cutoffs) as spam_filter:
        messages = _read(paths or (STANDARD_INPUT,))
        first = list(islice(messages, 2))
        if not paths and len(first) == 1:
            verdict = _judge(spam_filter, first[0].raw, reasons=0)
            print(verdict)
            return _STATUS[verdict.label]
        from sweetbay.mail import bulk

        status, named = None, ((message.name, message.raw) for message in chain(first, messages))
        for name, verdict in bulk.check(spam_filter.path, spam_filter.cutoffs, named):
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
            verdict = _judge(spam_filter, raw, reasons=0)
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
    if len(found := list(islice(_read((message,)), 2))) != 1:
        raise ValueError(f"{message} must hold exactly one message.")
    with _open(db, **cutoffs) as spam_filter:
        verdict = _judge(spam_filter, found[0].raw, reasons=25)
    figures = verdict._asdict() | {"reasons": [reason._asdict() for reason in verdict.reasons]}
    show(as_json, figures, lambda: f"{verdict}\n{_explanation(verdict)}")


@spam.command()
@_database
@_cutoffs
@json_option
def stats(db: Path | None, as_json: bool, **cutoffs: float) -> None:
    """Show where the database is, what it has learned, and the errors to expect of the cut-offs."""
    with _open(db, **cutoffs) as spam_filter:
        spam_filter.open()
        figures = {"database": str(spam_filter.path), **spam_filter.stats()}
    rows = [(name, value) for name, value in figures.items() if name != "expected"]
    if expected := figures["expected"]:
        ham_lost = "{ham_lost:.1%} of {ham_held_out:,} held out; another {ham_unsure:.1%} are unsure"
        spam_missed = "{spam_missed:.1%} of {spam_held_out:,} held out; this includes {spam_unsure:.1%} unsure"
        rows += [("ham lost", ham_lost.format(**expected)), ("spam missed", spam_missed.format(**expected))]
    show(as_json, figures, lambda: aligned(rows, "<<"))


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

    results, as_both = bulk.cross_validate(_labelled(spam, ham), Cutoffs(spam_cutoff, ham_cutoff).checked(), folds)
    if as_both:
        say(f"Left out {counted(as_both, 'message')}, given as both spam and ham.")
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


def _explanation(verdict: Verdict) -> str:
    """A table whose first column adds up to the log-odds of the score."""
    if not verdict.reasons:
        return "Too little is known to say why."
    rows: list[tuple[object, ...]] = [("adds", "for spam", "in spam", "in ham", "token")]
    for reason in sorted(verdict.reasons, key=lambda reason: (-reason.contribution, -reason.weight)):
        token = printable(reason.token, 70)
        rows.append((f"{reason.contribution:+.3f}", f"{reason.weight:+.1f}", reason.spam, reason.ham, token))
    sums = {"(other tokens)": verdict.other_tokens, "(the lean)": verdict.lean}
    if verdict.caution:
        sums["(caution: it is unlike the learned spam)"] = verdict.caution
    total = sum(reason.contribution for reason in verdict.reasons) + sum(sums.values())
    sums["(in all: the score's log-odds)"] = total
    return aligned(rows + [(f"{value:+.3f}", "", "", "", name) for name, value in sums.items()], ">>>><")


def _read(paths: tuple[Path, ...]) -> Iterator["Message"]:
    from sweetbay.mail.mailboxes import messages

    for path in paths:
        yield from messages(path, lambda other: say(f"Skipped {other}, which is not mail."))


def _not_deleted(paths: tuple[Path, ...]) -> Iterator[bytes]:
    """A deleted copy is often all that is left here of a message that was moved, and learned from its new mailbox."""
    from sweetbay.mail.marks import Mark

    deleted = 0
    for message in _read(paths):
        if message.mark() is Mark.DELETED:
            deleted += 1
        else:
            yield message.raw
    _note_deleted(deleted)


def _note_deleted(count: int) -> None:
    if count:
        say(f"Skipped {counted(count, 'message')} marked as deleted.")


def _labelled(spam: tuple[Path, ...], ham: tuple[Path, ...]) -> Iterator[tuple[bytes, bool]]:
    """Each message that counts, and whether it is spam. Its mailbox's marks have the last word."""
    from sweetbay.mail.mailboxes import check_is_one_kind
    from sweetbay.mail.marks import kind_of

    if both := set(map(Path.resolve, spam)) & set(map(Path.resolve, ham)):
        raise ValueError(f"{both.pop()} is given as both spam and ham.")
    for path in spam + ham:
        if path != STANDARD_INPUT:
            path.stat()  # A wrong name stops the command at once.
        check_is_one_kind(path, is_spam=path in spam)
    deleted = relabelled = 0
    with progress("Reading mail", lambda: None) as advance:
        for given_as_spam, paths in [(True, spam), (False, ham)]:
            for message in _read(paths):
                advance(1)
                is_spam = kind_of(message.mark(), given_as_spam)
                if is_spam is None:
                    deleted += 1
                    continue
                relabelled += is_spam != given_as_spam
                yield message.raw, is_spam
    _note_deleted(deleted)
    if relabelled:
        say(f"Took {counted(relabelled, 'message')} of --ham for spam, as Gmail's labels say.")

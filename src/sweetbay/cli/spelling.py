"""`sweetbay spell`."""

import re
import sys
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sweetbay.cli.output import counted, progress, say
from sweetbay.cli.reading import PATH
from sweetbay.terminal import STANDARD_INPUT, printable

if TYPE_CHECKING:
    from sweetbay.spelling.checking import Finding
    from sweetbay.spelling.project.linter import Report
    from sweetbay.spelling.speller import Speller

_LONG_RUN = 300  # Files to read. A shorter run is over before a bar could be seen.


@click.command()
@click.argument("paths", nargs=-1, type=PATH)
@click.option("--all", "everything", is_flag=True, help="List every unknown word, not only the likely typos.")
@click.option("--fix", is_flag=True, help="Print the text with its sure corrections, and list the other findings.")
@click.option("--in-place", is_flag=True, help="With --fix, rewrite the files.")
@click.option("--diff", is_flag=True, help="Print what --fix would change, and change nothing.")
@click.option("--words", "word_lists", type=PATH, multiple=True, metavar="FILE", help="More words that are right.")
@click.option("--model", type=PATH, help="A speller of your own, in place of English.")
@click.option("--encoding", metavar="NAME", help="The text encoding, if the guess is wrong.")
def spell(
    paths: tuple[Path, ...],
    everything: bool,
    fix: bool,
    in_place: bool,
    diff: bool,
    word_lists: tuple[Path, ...],
    model: Path | None,
    encoding: str | None,
) -> int:
    """List or fix typos in the prose and comments of files and folders, or in standard input.

    Listing exits with 1 if it finds any, and --diff if it would change any.
    """
    from sweetbay.spelling.project.documents import is_stream
    from sweetbay.spelling.project.linter import Linter
    from sweetbay.spelling.project.rounds import settled_reports
    from sweetbay.text.decoding import check_encoding

    paths = paths or (STANDARD_INPUT,)
    if in_place and (diff or not fix or any(map(is_stream, paths))):
        raise click.UsageError("--in-place goes with --fix and files or folders, and not with --diff.")
    prints_text = fix and not (in_place or diff)
    if prints_text and any(path.is_dir() for path in paths):
        raise click.UsageError("To fix a folder, add --in-place, or see the changes with --diff.")
    check_encoding(encoding or "utf-8")
    linter = Linter(paths, _speller(model, word_lists), encoding, everything)
    with _progress(linter.steps()) as advance:
        if fix or diff:
            reports = settled_reports(linter, advance, lambda report: prints_text or report.is_worth_telling())
        else:
            reports = [report for report in linter.reports(advance) if report.is_worth_telling()]
    if in_place:
        _rewrite(reports)
    elif prints_text:
        _print_corrected(reports)
    elif diff:
        _print_differences(reports)
    for report in reports:
        if fix or diff:  # Standard output is for the text or the patch.
            for line in _listed(report, [finding for finding in report.findings if not finding.sure]):
                say(line)
        else:
            for line in _listed(report, report.findings):
                print(printable(line))
    _tell_what_was_left(reports)
    if diff:
        return int(any(report.corrections for report in reports))
    return int(not fix and any(report.findings for report in reports))


def _speller(model: Path | None, word_lists: Sequence[Path]) -> "Speller":
    from sweetbay.spelling.project.documents import decoded, read_bytes
    from sweetbay.spelling.speller import Speller

    speller = Speller.load(model) if model else Speller.english()
    for path in word_lists:
        lines = (line.partition("#")[0] for line in decoded(path, read_bytes(path), None).text.splitlines())
        speller.add_words([word for line in lines for word in re.findall(r"[^\s,;\ufeff]+", line)])
    return speller


def _progress(steps: int) -> AbstractContextManager[Callable[[int], None]]:
    return progress("Checking", lambda: steps) if steps >= _LONG_RUN else nullcontext(lambda _: None)


def _listed(report: "Report", findings: Sequence["Finding"]) -> Iterator[str]:
    if not (findings and report.document):
        return
    text = report.document.text
    starts = [int(text.startswith("\ufeff")), *(match.end() for match in re.finditer(r"\r\n?|\n", text))]
    for finding in findings:
        line = bisect_right(starts, finding.start)
        place = f"{report.path}:{line}:{finding.start - starts[line - 1] + 1}"
        yield f"{place}: {finding.typed} -> {finding.suggestion or '?'}"


def _rewrite(reports: Sequence["Report"]) -> None:
    """Nothing is changed unless every file can be."""
    from sweetbay.atomic import check_writable, replacing

    changes = [(r, r.document.corrected(r.path, r.corrections)) for r in reports if r.document and r.corrections]
    for report, _ in changes:
        check_writable(report.path)
        if report.document and report.path.read_bytes() != report.document.data:
            raise ValueError(f"{report.path} changed while it was being checked. Nothing was rewritten; run again.")
    for report, data in changes:
        with replacing(report.path) as file:
            file.write(data)
        say(f"{report.path}: corrected {counted(len(report.corrections), 'word')}.")


def _print_corrected(reports: Sequence["Report"]) -> None:
    for report in reports:
        if document := report.document:
            _write(document.corrected(report.path, report.corrections), document.codec)
        else:
            with report.path.open("rb") as file:
                while block := file.read(1 << 20):
                    _write(block, "utf-8")


def _print_differences(reports: Sequence["Report"]) -> None:
    from sweetbay.spelling.project.differences import can_be_patched, unified_diff

    for report in reports:
        if not ((document := report.document) and report.corrections):
            continue
        if can_be_patched(document):
            _write(unified_diff(report.path, document, report.corrections), "utf-8")
            continue
        say(f"{report.path} is in {document.codec}, which a patch cannot hold. --fix --in-place would correct:")
        for line in _listed(report, report.corrections):
            say(line)


def _write(data: bytes, codec: str) -> None:
    """To a file or a pipe, exactly these bytes. To a terminal, their text with nothing that acts on it."""
    if sys.stdout.isatty():
        for line in data.decode(codec, "replace").splitlines():
            print("\t".join(map(printable, line.split("\t"))))
    else:
        sys.stdout.buffer.write(data)


def _tell_what_was_left(reports: Sequence["Report"]) -> None:
    for report in reports:
        if report.problem:
            say(f"Skipped: {report.problem}")
    if foreign := [report.path for report in reports if report.has_foreign_text]:
        say(f"Left text that seems to be in another language alone, in {_some(foreign)}.")
    if skipped := [report.path for report in reports if not (report.document or report.is_excluded)]:
        say(f"Skipped {_some(skipped)}: data, binary or of an unknown kind.")


def _some(paths: Sequence[Path]) -> str:
    """
    >>> _some([Path(name) for name in "abcd"])
    '4 files (a, b, c, ...)'
    """
    names = [*map(str, paths[:3]), "..."] if len(paths) > 3 else map(str, paths)
    return f"{counted(len(paths), 'file')} ({', '.join(names)})"

"""`sweetbay spell`."""

import re
import sys
from bisect import bisect_right
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sweetbay.cli.output import counted, say
from sweetbay.cli.reading import PATH
from sweetbay.terminal import printable

if TYPE_CHECKING:
    from sweetbay.spelling.checking import Finding

_MOST_BYTES = 1 << 30


@click.command()
@click.argument("files", nargs=-1, type=PATH)
@click.option("--fix", is_flag=True, help="Print the corrected text.")
@click.option("--in-place", is_flag=True, help="With --fix, rewrite the files.")
@click.option("--words", "word_lists", type=PATH, multiple=True, metavar="FILE", help="More words that are right.")
@click.option("--model", type=PATH, help="A speller of your own, in place of English.")
@click.option("--encoding", metavar="NAME", help="The text encoding, if the guess is wrong.")
def spell(
    files: tuple[Path, ...],
    fix: bool,
    in_place: bool,
    word_lists: tuple[Path, ...],
    model: Path | None,
    encoding: str | None,
) -> int:
    """List or fix misspelt words in FILES, or in standard input. Listing exits with 1 if it finds any."""
    from sweetbay.atomic import replacing
    from sweetbay.spelling.speller import Speller

    if in_place and not (fix and files and Path("-") not in files):
        raise click.UsageError("--in-place goes with --fix and one or more files.")
    speller, found = Speller.load(model) if model else Speller.english(), False
    if word_lists:
        lines = (line.partition("#")[0] for path in word_lists for line in _read(path, None)[1].splitlines())
        speller.add_words([word for line in lines for word in re.findall(r"[^\s,;\ufeff]+", line)])
    for path in files:  # A file that cannot be read stops the command before any is rewritten.
        if in_place:
            _read(path, encoding)
    for path in files or [Path("-")]:
        data, text, codec = _read(path, encoding)
        findings = speller.check(text)
        if not fix:
            found |= bool(findings)
            _list(path, text, findings)
        elif not in_place:
            fixed = _fixed(path, data, text, codec, findings)
            if sys.stdout.isatty():
                fixed = (
                    "\n".join(
                        "\t".join(map(printable, line.split("\t"))) for line in fixed.decode(codec).splitlines()
                    ).encode()
                    + b"\n"
                )
            sys.stdout.buffer.write(fixed)
        elif (fixed := _fixed(path, data, text, codec, findings)) != data:
            with replacing(path) as file:
                file.write(fixed)
            say(f"{path}: corrected {counted(sum(finding.suggestion is not None for finding in findings), 'word')}.")
    return int(found)


def _read(path: Path, encoding: str | None) -> tuple[bytes, str, str]:
    """The bytes, the text and its codec. A byte-order mark stays in the text, so that it is written back as it was."""
    import codecs

    from sweetbay.text.decoding import check_encoding, encoding_of

    with sys.stdin.buffer if path == Path("-") else path.open("rb") as file:
        data = file.read(_MOST_BYTES + 1)
    if len(data) > _MOST_BYTES:
        raise ValueError(f"{path} has over {_MOST_BYTES >> 30} GB, which is the limit.")
    check_encoding(codec := encoding or encoding_of(data) or "utf-8")
    order = "-be" if data.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)) else "-le"
    name = codecs.lookup(codec).name
    codec = name + order if name in ("utf-16", "utf-32") else name.removesuffix("-sig")
    try:
        text = data.decode(codec)
    except UnicodeError:
        text = "\0"
    if not codec.startswith("utf") and "\0" not in text and re.search("Ã[©¨¤¶¼³¡±§ª]|â€", text):
        raise ValueError(f"{path} mixes UTF-8 with another encoding. Save it as UTF-8.")
    if "\0" in text:
        raise ValueError(f"{path} is not text in {codec}. If it is text, name its encoding with --encoding.")
    return data, text, codec


def _list(path: Path, text: str, findings: list["Finding"]) -> None:
    starts = [int(text.startswith("\ufeff")), *(match.end() for match in re.finditer(r"\r\n?|\n", text))]
    for finding in findings:
        line = bisect_right(starts, finding.start)
        place = f"{path}:{line}:{finding.start - starts[line - 1] + 1}"
        print(printable(f"{place}: {finding.typed} -> {finding.suggestion or '?'}"))


def _fixed(path: Path, data: bytes, text: str, codec: str, findings: list["Finding"]) -> bytes:
    from sweetbay.spelling.checking import apply

    if text.encode(codec) != data:
        raise ValueError(f"{path} cannot be written back in {codec} without other changes. Save it as UTF-8.")
    writable = [
        f for f in findings if f.suggestion and f.suggestion.encode(codec, "replace").decode(codec) == f.suggestion
    ]
    return apply(text, writable).encode(codec)

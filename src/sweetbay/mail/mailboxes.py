"""An mbox, a Maildir, a folder of messages or one message -> raw messages."""

import gzip
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

_BLOCK = 1 << 22
_FIELD = rb"[!-9;-~]{1,100}[ \t]*:"
# Stricter than `mailbox.mbox`, which cuts one saved message in two at any line that starts with "From ".
_NEXT_MESSAGE = re.compile(
    rb"\n(?=From (?![0-9a-f]+ Mon Sep 17)(?:\S[^\n]{0,200}\d:\d\d[^\n]{0,40}|MAILER-DAEMON ?\r?|\r?)\n>?"
    + _FIELD
    + rb")"
)
_BINARY = re.compile(rb"[\0-\x08]")
_LOOKS_LIKE_MAIL = re.compile(rb"(?:\xef\xbb\xbf)?(?:From |" + _FIELD + rb")")


def messages(path: Path, on_other_file: Callable[[Path], None]) -> Iterator[tuple[str, bytes]]:
    """Each message's name and bytes. Subfolders are not entered: one of them may be the junk folder."""
    if path == Path("-"):
        yield from _in_file("-", sys.stdin.buffer)
    elif not path.is_dir():
        with path.open("rb") as file:
            yield from _in_file(str(path), file)
    else:
        folders = [folder for folder in (path / "cur", path / "new") if folder.is_dir()]
        entries = sorted(entry for folder in folders or [path] for entry in folder.iterdir() if entry.name[0] != ".")
        if entries and not any(entry.is_file() for entry in entries):
            raise ValueError(f"{path} has only subfolders, which are not read. Name each that you mean.")
        for entry in filter(Path.is_file, entries):
            with suppress(FileNotFoundError), entry.open("rb") as file:  # A mail program may move it meanwhile.
                if folders and file.peek(2)[:2] != b"\x1f\x8b":  # In a Maildir, a file is one message.
                    yield str(entry), file.read()
                elif _LOOKS_LIKE_MAIL.match(start := file.peek(200)) or start[:2] == b"\x1f\x8b":
                    yield from _in_file(str(entry), file)
                else:
                    on_other_file(entry)


def _in_file(name: str, file: Any) -> Iterator[tuple[str, bytes]]:
    try:
        found = _split(gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file)
        first, second = next(found, None), next(found, None)
        if first is not None and _BINARY.search(first[:200]):
            raise ValueError(f"{name} is not mail. Give an mbox, a Maildir or messages as they were received.")
        if first is not None:
            yield name if second is None else f"{name}:1", first
        if second is not None:
            yield f"{name}:2", second
            yield from ((f"{name}:{number}", raw) for number, raw in enumerate(found, 3))
    except (EOFError, zlib.error) as error:
        raise ValueError(f"{name} is a damaged gzip file: {error}.") from None


def _split(file: Any) -> Iterator[bytes]:
    pending, searched = bytearray(), 0
    while block := file.read(_BLOCK):
        pending += block if pending else re.sub(rb"\A(?:\xef\xbb\xbf)?[\r\n]*(?=From )", b"", block)
        if pending.startswith(b"From "):
            start = 0
            for end in [match.end() for match in _NEXT_MESSAGE.finditer(pending, searched)]:
                yield bytes(pending[start:end])
                start = end
            del pending[:start]
            searched = max(len(pending) - 500, 0)
    if pending.strip():
        yield bytes(pending)

"""An mbox, a Maildir, an Apple Mail mailbox, a folder of messages or one message -> raw messages."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from io import BufferedReader, FileIO
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, cast

from sweetbay.mail import envelope, marks, unpacking
from sweetbay.terminal import STANDARD_INPUT

LARGEST_MESSAGE = 1 << 28

_FIELD = rb"[!-9;-~]{1,100}[ \t]*:"
# Stricter than `mailbox.mbox`, which cuts one saved message in two at any line that starts with "From ". A separator
# has a time, or nothing but a sender, and a header field follows it. The date that git writes into patches is no time.
_WITH_TIME = rb"(?![0-9a-f]+ Mon Sep 17)\S[^\n]{0,200}\d:\d\d[^\n]{0,40}"
_ONLY_SENDER = rb"(?:-|MAILER-DAEMON|[^\s@]{1,100}@\S{1,100})?[ \t]{0,20}\r?"
_NEXT_MESSAGE = re.compile(rb"\nFrom (?=(?:%b|%b)\n>?%b)" % (_WITH_TIME, _ONLY_SENDER, _FIELD))
_BEFORE_MBOX = re.compile(rb"\A(?:\xef\xbb\xbf)?[\r\n]*(?=From )")
_BINARY = re.compile(rb"[\0-\x08]")
_LOOKS_LIKE_MAIL = re.compile(rb"(?:\xef\xbb\xbf)?(?:From |" + _FIELD + rb")")
_EMLX_LENGTH = re.compile(rb" *(\d{1,12}) *\r?\n(?=From |" + _FIELD + rb")")

# What mail programs call the mailboxes that hold spam (True) and ham (False).
_USUAL_NAMES = {
    True: re.compile(r"(junk|spam|bulk)([ _-]?e?-?mail)?", re.IGNORECASE),
    False: re.compile(r"inbox|sent([ _-]?(mail|items|messages))?|drafts|archives?", re.IGNORECASE),
}


class Message(NamedTuple):
    name: str
    raw: bytes
    is_in_mbox: bool = False
    file_mark: marks.Mark | None = None  # From its file's name or wrapper.

    def mark(self) -> marks.Mark | None:
        return self.file_mark or (marks.in_mbox_header(envelope.header_of(self.raw)) if self.is_in_mbox else None)


class _NotMail(ValueError):
    pass


def messages(path: Path, on_other_file: Callable[[str], None]) -> Iterator[Message]:
    """Subfolders are not entered: one of them may be the junk folder."""
    if path == STANDARD_INPUT:
        yield from _in_file("-", cast(BufferedReader, sys.stdin.buffer))
    elif not path.is_dir():
        with path.open("rb") as file:
            yield from _in_file(str(path), file)
    elif parts := _maildir_parts(path):
        names = [name for part in parts for name in _listing(part)[0]]
        yield from _in_files(path, names, on_other_file, in_maildir=True)
    else:
        names, folders = _listing(path)
        of_apple_mail = path.suffix == ".mbox" or (path / "Messages").is_dir()
        if of_apple_mail:
            names = [name for name in names if not name.endswith(("Info.plist", "table_of_contents"))]
            names += _emlx_files(folders)
        if folders and not names and path.suffix != ".mbox":
            raise ValueError(f"{path} has only subfolders, which are not read. Name each that you mean.")
        yield from _in_files(path, names, on_other_file, in_maildir=False)


def check_is_one_kind(path: Path, is_spam: bool) -> None:
    """Refuse a mail program's folder of mailboxes, all of which would be taken for the one kind."""
    if path == STANDARD_INPUT or not path.is_dir() or _maildir_parts(path):
        return
    files = list(map(Path, _listing(path)[0]))
    indexed = [file.stem for file in files if file.suffix == ".msf"]  # Thunderbird's, in any language.
    of_other_kind = [
        file.name
        for file in files
        if _USUAL_NAMES[not is_spam].fullmatch(file.name.partition(".")[0]) and file.suffix not in (".eml", ".msf")
    ]
    if of_other_kind or len(indexed) > 1:
        name, kind = (of_other_kind or indexed)[0], "spam" if is_spam else "ham"
        raise ValueError(
            f"{path} holds mailboxes, such as {name}, that may not all be {kind}. Name each that you mean."
        )


def _maildir_parts(folder: Path) -> list[Path]:
    """The subfolders in which a Maildir keeps its mail. Any other folder has none."""
    return [folder / name for name in ("cur", "new") if (folder / name).is_dir()]


def _listing(folder: str | Path) -> tuple[list[str], list[str]]:
    """The paths of its files and of its subfolders, but for hidden ones."""
    with os.scandir(folder) as listing:
        entries = [entry for entry in listing if not entry.name.startswith(".")]
    return sorted(e.path for e in entries if e.is_file()), sorted(e.path for e in entries if e.is_dir())


def _emlx_files(folders: Iterable[str]) -> Iterator[str]:
    """Apple Mail keeps a mailbox's messages some folders deep. A folder named *.mbox is another mailbox."""
    for folder in folders:
        if not folder.endswith(".mbox") and not Path(folder).is_symlink():
            names, subfolders = _listing(folder)
            yield from (name for name in names if name.endswith(".emlx"))
            yield from _emlx_files(subfolders)


def _in_files(
    folder: Path, names: list[str], on_other_file: Callable[[str], None], in_maildir: bool
) -> Iterator[Message]:
    others = 0
    for name in names:
        mark = marks.in_file_name(name.rpartition(os.sep)[2])
        try:
            with BufferedReader(FileIO(name)) as file:
                for message in _in_file(name, file, in_folder=True, in_maildir=in_maildir):
                    yield message._replace(file_mark=mark) if mark else message
        except FileNotFoundError:  # A mail program has moved it meanwhile.
            pass
        except _NotMail:
            others += 1
            on_other_file(name)
    if names and others == len(names):
        raise ValueError(f"None of the files in {folder} is mail.")


def _in_file(
    name: str, file: "BufferedReader[Any]", in_folder: bool = False, in_maildir: bool = False
) -> Iterator[Message]:
    chunks = unpacking.chunks(name, file)
    start = _BEFORE_MBOX.sub(b"", next(chunks, b""))
    if not start:
        return
    _check_is_mail(name, start, in_folder, in_maildir)
    is_mbox = start.startswith(b"From ") and not in_maildir  # In a Maildir, a file is one message.
    if is_mbox and b"\rFrom " in start and b"\n" not in start:
        raise ValueError(f"{name} has the line ends of classic Mac OS. Convert them first, as mac2unix does.")
    found = _split(name, chain([start], chunks), at_separators=is_mbox)
    if _EMLX_LENGTH.match(start):
        yield _unwrapped(name, next(found))
        return
    first = list(islice(found, 2))
    for number, raw in enumerate(chain(first, found), 1):
        yield Message(name if len(first) == 1 else f"{name}:{number}", raw, is_mbox)


def _check_is_mail(name: str, start: bytes, in_folder: bool, in_maildir: bool) -> None:
    has_header = bool(_LOOKS_LIKE_MAIL.match(start) or _EMLX_LENGTH.match(start))
    is_text = not _BINARY.search(start, 0, 200)
    if has_header and not _BINARY.search(envelope.header_of(start[:200])):  # A body may hold any byte.
        return
    if why := unpacking.why_unreadable(start):
        # To skip it in a Maildir would be to lose mail. Any other folder may hold such a file for other reasons.
        raise (ValueError if in_maildir else _NotMail)(f"{name} is {why}.")
    if in_maildir and (has_header or is_text):  # It holds nothing but mail, however odd.
        return
    if not in_folder and is_text:  # A file that the user names may lack a header.
        return
    raise _NotMail(f"{name} is not mail. Give an mbox, a Maildir or messages as they were received.")


def _unwrapped(name: str, emlx: bytes) -> Message:
    """An .emlx has a line with the message's length, the message, and a property list."""
    length, _, rest = emlx.partition(b"\n")
    end = int(length)
    if rest[end:].strip()[:5] not in (b"<?xml", b"") and b"<?xml" in rest:  # A copy with other line ends, say.
        end = rest.rindex(b"<?xml")
    return Message(name, rest[:end], file_mark=marks.in_apple_properties(rest[end:]))


def _split(name: str, chunks: Iterable[bytes], at_separators: bool) -> Iterator[bytes]:
    pending, searched = bytearray(), 0
    for chunk in chunks:
        pending += chunk
        if at_separators:
            start = 0
            for end in [match.start() + 1 for match in _NEXT_MESSAGE.finditer(pending, searched)]:
                yield bytes(pending[start:end])
                start = end
            del pending[:start]
            searched = max(len(pending) - 500, 0)  # A separator may reach into the next chunk.
        if len(pending) > LARGEST_MESSAGE:
            raise ValueError(f"{name} has a message of more than {LARGEST_MESSAGE >> 20} MB.")
    if not pending.isspace():
        yield bytes(pending)

"""A file as text, and back to the same bytes but for its corrections."""

import codecs
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sweetbay.spelling.checking import Finding, apply
from sweetbay.spelling.prose.kinds import kind_by_name, kind_by_shebang
from sweetbay.terminal import STANDARD_INPUT
from sweetbay.text.decoding import encoding_of

MOST_BYTES = 1 << 30
_MISREAD_UTF_8 = re.compile("Ã[©¨¤¶¼³¡±§ª]|â€")  # How its accents and quotes look in a Western code page.


class NotText(ValueError):
    """A file's bytes are not text in one encoding."""


class Binary(NotText):
    """They hold a zero byte too, so they were hardly meant as text."""


class Document(NamedTuple):
    data: bytes
    text: str  # A byte-order mark stays in it, so that it is written back as it was.
    codec: str
    is_guessed: bool  # Whether letters beyond ASCII may have been misread.

    def can_write(self, finding: Finding) -> bool:
        word = finding.suggestion or ""
        if self.is_guessed:
            return word.isascii() and finding.typed.isascii()
        return word.encode(self.codec, "replace").decode(self.codec) == word

    def corrected(self, path: Path, findings: Sequence[Finding]) -> bytes:
        if not findings:
            return self.data
        if self.text.encode(self.codec) != self.data:
            raise ValueError(f"{path} cannot be written back in {self.codec} without other changes. Save it as UTF-8.")
        return apply(self.text, findings).encode(self.codec)


def is_stream(path: Path) -> bool:
    """Standard input, a pipe or a device, which can be read only once."""
    return path == STANDARD_INPUT or path.is_fifo() or path.is_char_device()


def kind_of(path: Path) -> str | None:
    """None for data, and for what its name and first line do not tell."""
    if (kind := kind_by_name(path)) or path.suffix:
        return kind
    with path.open("rb") as file:
        return kind_by_shebang(file.readline(200))


def read_bytes(path: Path) -> bytes:
    if is_stream(path):
        with sys.stdin.buffer if path == STANDARD_INPUT else path.open("rb") as file:
            if len(data := file.read(MOST_BYTES + 1)) <= MOST_BYTES:
                return data
    elif path.stat().st_size <= MOST_BYTES:
        return path.read_bytes()
    raise ValueError(f"{path} has over {MOST_BYTES >> 30} GB, which is the limit.")


def decoded(path: Path, data: bytes, encoding: str | None) -> Document:
    name = codecs.lookup(encoding or encoding_of(data) or "utf-8").name
    order = "-be" if data.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)) else "-le"
    codec = name + order if name in ("utf-16", "utf-32") else name.removesuffix("-sig")
    try:
        text = data.decode(codec)
    except UnicodeError:
        text = None
    if text is None or "\0" in text:
        error = Binary if b"\0" in data else NotText
        raise error(f"{path} is not text in {codec}. If it is text, name its encoding with --encoding.")
    if not codec.startswith("utf") and _MISREAD_UTF_8.search(text):
        raise NotText(f"{path} mixes UTF-8 with another encoding. Save it as UTF-8.")
    return Document(data, text, codec, not (encoding or codec.startswith("utf")))

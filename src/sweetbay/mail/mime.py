"""A message -> its header fields and its parts, as text. Nothing here fails on malformed mail."""

import binascii
import re
from collections.abc import Iterator
from contextlib import suppress
from email._policybase import Compat32  # email.policy has it too, and takes as long to import as all the rest.
from email.message import Message
from email.parser import BytesParser
from typing import Any, NamedTuple

from sweetbay.text.decoding import encoding_of

MOST_BYTES = 1 << 19  # Of a message are read.
_MOST_DEPTH, _MOST_FIELD, _MOST_PARTS, _MOST_FIELDS = 20, 2000, 200, 300
_ENCODED_WORD = re.compile(rb"=\?([\w.:-]+)(?:\*\w+)?\?([bq])\?([^?\s]*)\?=(?:\s+(?==\?))?", re.IGNORECASE)
_HAS_PARTS = re.compile(rb"multipart/|message/")
_WIDER = {"gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932", "ks_c_5601-1987": "cp949", "big5": "big5hkscs"}
_WESTERN = re.compile(r"iso.?8859.15?$|latin.?1$|(windows|cp).?1252$")
_HIGH = bytes(range(128, 256))


class Part(NamedTuple):
    kind: str  # Such as "text/html".
    charset: str
    name: str
    text: str


class _TooDeep(Exception):
    pass


class _Raw(Compat32):
    """Fields are cut short, because parsing their parameters takes quadratic time."""

    def header_source_parse(self, sourcelines: list[str]) -> tuple[str, str]:
        name, value = super().header_source_parse(sourcelines)
        return name, value[:_MOST_FIELD]

    def header_fetch_parse(self, name: str, value: str) -> str:
        return value


class _Shallow(Message):
    depth = 0

    def attach(self, payload: Any) -> None:
        payload.depth = self.depth + 1
        if payload.depth > _MOST_DEPTH:
            raise _TooDeep
        super().attach(payload)


def parse(raw: bytes) -> tuple[list[tuple[str, str]], list[Part]]:
    """Lower-case field names with their values, and the parts. MIME that cannot be followed is read as plain text."""
    parser = BytesParser(_Shallow, policy=_Raw())
    try:
        head, blank, body = raw[:MOST_BYTES].partition(b"\n\n")
        if _HAS_PARTS.search(head.lower()):
            message = parser.parsebytes(raw[:MOST_BYTES])
        else:  # The parser would go through the body a line at a time, and find nothing.
            message = parser.parsebytes(head + blank)
            message.set_payload(body if not message.get_payload() else raw[:MOST_BYTES])
        parts = [_part(part) for part, _ in zip(_leaves(message), range(_MOST_PARTS), strict=False)]
    except (_TooDeep, ValueError, LookupError, TypeError):
        message = parser.parsebytes(raw[:MOST_BYTES], headersonly=True)
        parts = [Part("malformed", "", "", _as_text(raw[:MOST_BYTES].partition(b"\n\n")[2], ""))]
    charset = next((part.charset for part in parts if part.charset), "")
    return [(name.lower(), _field(value, charset)) for name, value in message.items()[:_MOST_FIELDS]], parts


def _leaves(message: Message) -> Iterator[Message]:
    return (part for part in message.walk() if not part.is_multipart())


def _part(part: Message) -> Part:
    kind, charset, text = part.get_content_type(), (part.get_content_charset() or "")[:40], ""
    if kind.startswith(("text/", "multipart/", "message/")):  # A multipart whose boundary never comes is a leaf.
        data: Any = part.get_payload(decode=True)
        text = _as_text(data or b"", charset)
    return Part(kind, charset, _field(part.get_filename() or "", charset), text)


def _field(value: str, charset: str) -> str:
    if value.isascii() and "=?" not in value and "\x1b" not in value:
        return value
    pieces = _ENCODED_WORD.split(value.encode("utf-8", "surrogateescape"))
    runs = [(charset, pieces[0])]
    for own, manner, payload, between in zip(*(pieces[i::4] for i in (1, 2, 3, 4)), strict=True):
        with suppress(binascii.Error):
            payload = binascii.a2b_base64(payload + b"==") if manner in b"bB" else binascii.a2b_qp(payload, header=True)
        if not runs[-1][1] and len(runs) > 1 and runs[-2][0] == own.decode().lower():  # A character may be cut in two.
            runs[-2:] = [(runs[-2][0], runs[-2][1] + payload), (charset, between)]
        else:
            runs += [(own.decode().lower(), payload), (charset, between)]
    return "".join(_as_text(data, own) for own, data in runs)


def _as_text(data: bytes, charset: str) -> str:
    """In the declared charset, unless the bytes belie it."""
    if data.isascii() and not charset.startswith(("utf-7", "utf-16", "hz")):
        return data.decode("iso2022_jp_ext" if b"\x1b$" in data else "ascii", "replace")
    # Any bytes are valid in a Western charset, but Western text has few accents, and no runs of them.
    doubtful = _WESTERN.match(charset) and re.search(rb"[\xc2-\xf4][\x80-\xbf]|[\xa1-\xff]{4}", data)
    if not doubtful and charset not in ("", "idna", "punycode") and "escape" not in charset:
        with suppress(LookupError, ValueError):
            text = data.decode(_WIDER.get(charset, charset), "replace")
            if text.count("\ufffd") <= (len(data) - len(data.translate(None, _HIGH))) // 50:
                return text
    return data.decode(encoding_of(data[: 1 << 15]) or "utf-8", "replace")

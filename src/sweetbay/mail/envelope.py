"""A raw message, apart from what filters and mail programs add to it."""

import re
from hashlib import sha256

HEADER = b"X-Sweetbay"

_FIELD = rb"[ \t]*:[^\r\n]*(?:\r?\n[ \t][^\r\n]*)*+(?:\r?\n|\r|\Z)"
_OURS = re.compile(rb"^" + HEADER + _FIELD, re.IGNORECASE | re.MULTILINE)
_ADDED_NAME = (
    rb"(?:x-(?:sweetbay|bogosity|spam|rspam|dspam|crm114|virus|mozilla|evolution|imap|gm-|gmail-labels|kmail)[\w-]*"
    rb"|x-(?:status|keywords|uid|uidl|tuid|label|account-key)|status|content-length|lines)"
)
_ADDED = re.compile(rb"^" + _ADDED_NAME + _FIELD, re.IGNORECASE | re.MULTILINE)
_BEFORE_ADDED = re.compile(rb"\n(?i:%b)[ \t]*:" % _ADDED_NAME)  # A pattern that starts with a byte is found sooner.
_FROM_LINE = re.compile(rb"From (?![ \t]*:)[^\n]*\n")
_STRAY_START = re.compile(rb"(?:\xef\xbb\xbf)?[\r\n]*+>?(?=From |[A-Z][\w-]+: )")
_BLANK_LINE = re.compile(rb"\n\r?\n")
_QUOTED_FROM = re.compile(rb"\n>>*+(?=From )")


def canonical(raw: bytes) -> bytes:
    """Without verdict and status headers, an mbox's `From ` line and quoting, and with plain line ends."""
    if stray := _STRAY_START.match(raw):
        raw = raw[stray.end() :]
    raw = raw[_start(raw) :]
    if b"\r" in raw:  # Looking for one byte is far quicker than replacing two.
        raw = raw.replace(b"\r\n", b"\n")
    raw = _QUOTED_FROM.sub(b"\n", raw)
    end = _header_end(raw)
    if first := _BEFORE_ADDED.search(b"\n" + raw[:end]):
        raw = raw[: first.start()] + _ADDED.sub(b"", raw[first.start() : end]) + raw[end:]
    return raw.rstrip(b"\r\n")


def digest(raw: bytes) -> bytes:
    return digest_of(canonical(raw))


def digest_of(canonical: bytes) -> bytes:
    return sha256(canonical).digest()[:20]


def header_of(raw: bytes) -> bytes:
    return raw[: _header_end(raw)]


def stamped(raw: bytes, verdict: str) -> list[bytes]:
    """The message in pieces, with our header first and no earlier one. Every other byte stays."""
    start = _start(raw)
    newline = b"\r\n" if raw[start : raw.find(b"\n", start) + 1].endswith(b"\r\n") else b"\n"
    end = start + _header_end(raw[start:])
    return [raw[:start], HEADER + b": " + verdict.encode() + newline, _OURS.sub(b"", raw[start:end]), raw[end:]]


def _start(raw: bytes) -> int:
    """Where the header starts, after an mbox's `From ` line."""
    return match.end() if (match := _FROM_LINE.match(raw)) else 0


def _header_end(raw: bytes) -> int:
    """Where the first empty line starts."""
    if raw.startswith((b"\n", b"\r\n")):
        return 0
    return blank.start() + 1 if (blank := _BLANK_LINE.search(raw)) else len(raw)

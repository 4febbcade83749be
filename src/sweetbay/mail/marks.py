"""What mail programs note about a message in its mailbox: that it is deleted, or that it is spam.

A sender can write any header, so headers count only in an mbox, where mail programs keep their notes in them.
"""

import re
from enum import Enum, auto

from sweetbay.mail.charsets import field_text


class Mark(Enum):
    DELETED = auto()  # It was deleted or moved, and the mailbox has not been compacted.
    TRASH = auto()  # Gmail has it in the trash.
    SPAM = auto()  # Gmail has it among the spam.


_NOTE = re.compile(
    rb"\nX-(Mozilla-Status2?|Status|Evolution|Gmail-Labels|IMAP):[ \t]*(.*+(?:\n[ \t].*+)*+)", re.IGNORECASE
)
_LAST_HEX_NUMBER = re.compile(rb"(?:[0-9a-f]{8}-)?([0-9a-f]{4,8})\b", re.IGNORECASE)  # Evolution puts a UID first.
_DELETED_BIT = {b"mozilla-status": 0x8, b"mozilla-status2": 0x200000, b"evolution": 0x2}
_MAILDIR_TRASHED = re.compile(r"[:;!]2,[A-Za-z]*T")  # Where a name cannot have a colon, it has one of the others.
_MH_REMOVED = re.compile(r"[,#]\d+")
_APPLE_FLAGS = re.compile(rb"<key>flags</key>\s*<integer>(\d{1,20})</integer>")
_APPLE_DELETED_BIT = 0x2


def in_mbox_header(header: bytes) -> Mark | None:
    """
    >>> in_mbox_header(b"From - \\nX-Mozilla-Status: 0009\\n")
    <Mark.DELETED: 1>
    """
    notes = {name.lower(): value for name, value in reversed(_NOTE.findall(header))}  # The first of a name counts.
    if not notes:
        return None
    for name, bit in _DELETED_BIT.items():
        number = _LAST_HEX_NUMBER.match(notes.get(name, b""))
        if number and int(number[1], 16) & bit:
            return Mark.DELETED
    if re.fullmatch(rb"[A-Z ]*D[A-Z ]*\r?", notes.get(b"status", b"")[:20]):
        return Mark.DELETED
    if b"imap" in notes and b"FOLDER INTERNAL DATA" in header:  # An IMAP server's own record, and nobody's mail.
        return Mark.DELETED
    # Mail that was imported into Thunderbird or Evolution keeps its labels, wherever the user has moved it since.
    if b"gmail-labels" in notes and not notes.keys() & _DELETED_BIT.keys():
        import csv

        text = " ".join(field_text(notes[b"gmail-labels"][:10_000].decode("ascii", "surrogateescape"), "").split())
        labels = {label.strip().lower() for label in next(csv.reader([text], skipinitialspace=True))}
        if "spam" in labels:
            return Mark.SPAM
        if "trash" in labels:
            return Mark.TRASH
    return None


def in_file_name(name: str) -> Mark | None:
    """Of a Maildir or an MH folder."""
    return Mark.DELETED if _MAILDIR_TRASHED.search(name) or _MH_REMOVED.fullmatch(name) else None


def in_apple_properties(property_list: bytes) -> Mark | None:
    flags = _APPLE_FLAGS.search(property_list)
    return Mark.DELETED if flags and int(flags[1]) & _APPLE_DELETED_BIT else None


def kind_of(mark: Mark | None, given_as_spam: bool) -> bool | None:
    """Whether a message counts as spam, or None if it does not count."""
    if mark is Mark.DELETED or (mark is Mark.TRASH and not given_as_spam):  # People throw spam and ham away alike.
        return None
    return given_as_spam or mark is Mark.SPAM

"""How a file is compressed, by its first bytes. This file imports without NumPy."""

import re

SIGNATURE_SIZE = 10
_SIGNATURES = re.compile(
    rb"(?P<gzip>\x1f\x8b)"
    rb"|(?P<bz2>BZh\d(?:1AY&SY|\x17rE8P\x90))"  # A text may start with BZh, so its first block or its end must follow.
    rb"|(?P<xz>\xfd7zXZ\0)"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd)"
    rb"|(?P<lz4>\x04\x22\x4d\x18)"
)


def compression_of(start: bytes) -> str | None:
    """The name of the format, from a file's first `SIGNATURE_SIZE` bytes or more; None if it is not compressed.

    >>> import bz2
    >>> compression_of(bz2.compress(b"hello")), compression_of(bz2.compress(b"")), compression_of(b"BZh is a text")
    ('bz2', 'bz2', None)
    """
    found = _SIGNATURES.match(start)
    return found.lastgroup if found else None

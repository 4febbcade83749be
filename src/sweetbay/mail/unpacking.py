"""A file that may be compressed -> its bytes, a chunk at a time."""

import zlib
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from io import BufferedReader
from typing import Any

from sweetbay.text.compression import SIGNATURE_SIZE, compression_of

_CHUNK_SIZE = 1 << 16
_MODULES = {"gzip": "gzip", "bz2": "bz2", "xz": "lzma"}  # Those of the standard library, by the format that they read.
# By how a file starts: what it is, and the way out.
_UNREADABLE = {
    b"Dovecot-LZ4": "compressed with Dovecot's LZ4. Copy the mail out with doveadm backup, without compression",
    b"CRYPTED\x03\x07": "encrypted by Dovecot. Copy the mail out with doveadm backup, without encryption",
    b"PK\x03\x04": "a zip archive. Unpack it first",
    b"!BDN": "an Outlook data file. Convert it to mbox, as readpst does",
}


def why_unreadable(start: bytes) -> str | None:
    """What a file that starts so is, if it holds mail in a form that is not read."""
    if compression_of(start) == "lz4":
        return "compressed with LZ4. Unpack it first"
    return next((why for magic, why in _UNREADABLE.items() if start.startswith(magic)), None)


def chunks(name: str, file: "BufferedReader[Any]") -> Iterator[bytes]:
    compression = compression_of(file.peek(SIGNATURE_SIZE))
    if compression is None or compression == "lz4":
        return iter(partial(file.read, _CHUNK_SIZE), b"")
    return _unpacked_chunks(name, file, compression)


def _unpacked_chunks(name: str, file: "BufferedReader[Any]", compression: str) -> Iterator[bytes]:
    import lzma

    try:
        unpacked = _unpacking(compression, file)
        while chunk := unpacked.read(_CHUNK_SIZE):
            yield chunk
    except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
        raise ValueError(f"{name} is a damaged {compression} file: {error}.") from None


def _unpacking(compression: str, file: "BufferedReader[Any]") -> Any:
    if compression == "zstd":  # The standard library has it only from Python 3.14 on.
        import pyarrow

        return pyarrow.CompressedInputStream(file, "zstd")
    return import_module(_MODULES[compression]).open(file)

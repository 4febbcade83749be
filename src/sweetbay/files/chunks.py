"""A text file, compressed or not and in any encoding -> chunks of whole lines in UTF-8."""

import codecs
from collections.abc import Iterator
from io import BufferedReader

import pyarrow as pa

from sweetbay.files import source as limits
from sweetbay.files.source import Source
from sweetbay.text.compression import SIGNATURE_SIZE, compression_of
from sweetbay.text.decoding import encoding_of

MOST_ROW_BYTES = 1 << 28
_PIECE = 1 << 14  # One wide character slows down only its own piece.


def chunks_of(source: Source, file: BufferedReader) -> Iterator[bytes]:
    rest = b""
    for number, chunk in enumerate(_recoded(source, _unpacked(source, file))):
        chunk = rest + (chunk if number else chunk.removeprefix(codecs.BOM_UTF8))
        end = chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1
        if len(rest := chunk[end:]) > MOST_ROW_BYTES:
            raise source.error(f" has a line of over {MOST_ROW_BYTES >> 20} MB, which is the limit.")
        if end:
            yield chunk[:end]
    if rest := rest.rstrip(b"\x1a"):  # Old Windows programs end a file with Ctrl-Z.
        yield rest + b"\n"


def _unpacked(source: Source, file: BufferedReader) -> Iterator[bytes]:
    compression = compression_of(file.peek(SIGNATURE_SIZE))
    stream = pa.CompressedInputStream(file, compression) if compression else file
    try:
        while data := stream.read(limits.BATCH_SIZE if compression or not file.seekable() else _to_a_line_end(file)):
            source.bytes_read = file.tell() if file.seekable() else source.bytes_read + len(data)
            yield data
    except OSError as error:
        if not compression:
            raise
        raise source.error(f" is a damaged {compression} file: {error}.") from None


def _to_a_line_end(file: BufferedReader) -> int:
    """How many bytes to read next. A part that ends with its line is a chunk as it is, without being copied."""
    start = file.tell()
    file.seek(start + limits.BATCH_SIZE)
    size = limits.BATCH_SIZE + len(file.readline(_PIECE))
    file.seek(start)
    return size


def _recoded(source: Source, parts: Iterator[bytes]) -> Iterator[bytes]:
    decoder = None
    source.encoding = source.options.encoding
    try:
        for data in parts:
            source.encoding = source.encoding or encoding_of(data)
            if source.encoding and not decoder:
                decoder = codecs.getincrementaldecoder(source.encoding)()
            pieces = [decoder.decode(data[i : i + _PIECE]) for i in range(0, len(data), _PIECE)] if decoder else []
            yield data if codecs.lookup(source.encoding or "utf-8").name == "utf-8" else "".join(pieces).encode()
        if decoder:
            yield decoder.decode(b"", final=True).encode()
    except UnicodeError as error:
        raise source.error(f" is not text in {source.encoding} ({error}). Name its encoding with --encoding.") from None

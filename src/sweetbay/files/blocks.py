"""A text file, gzipped or not and in any encoding -> blocks of whole lines in UTF-8."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from io import BufferedReader
from typing import Any

from sweetbay.files import source as limits
from sweetbay.files.source import Source
from sweetbay.text.decoding import encoding_of

MOST_ROW_BYTES = 1 << 28
_PIECE = 1 << 14  # One wide character slows down only its own piece.


def blocks(source: Source, file: BufferedReader) -> Iterator[bytes]:
    rest = b""
    for number, block in enumerate(_recoded(source, file)):
        block = rest + (block if number else block.removeprefix(codecs.BOM_UTF8))
        end = block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1
        if len(rest := block[end:]) > MOST_ROW_BYTES:
            raise source.error(f" has a line of over {MOST_ROW_BYTES >> 20} MB, which is the limit.")
        if end:
            yield block[:end]
    if rest := rest.rstrip(b"\x1a"):  # Old Windows programs end a file with Ctrl-Z.
        yield rest + b"\n"


def _recoded(source: Source, file: BufferedReader) -> Iterator[bytes]:
    stream: Any = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
    decoder, done = None, 0
    source.encoding = source.options.encoding
    try:
        while data := stream.read(limits.BATCH_SIZE):
            position = file.tell() if file.seekable() else done + len(data)
            source.on_progress(position - done)
            done, source.encoding = position, source.encoding or encoding_of(data)
            if source.encoding and not decoder:
                decoder = codecs.getincrementaldecoder(source.encoding)()
            pieces = [decoder.decode(data[i : i + _PIECE]) for i in range(0, len(data), _PIECE)] if decoder else []
            yield data if codecs.lookup(source.encoding or "utf-8").name == "utf-8" else "".join(pieces).encode()
        if decoder:
            yield decoder.decode(b"", final=True).encode()
    except UnicodeError as error:
        raise source.error(f" is not text in {source.encoding} ({error}). Name its encoding with --encoding.") from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise source.error(f" is a damaged gzip file: {error}.") from None

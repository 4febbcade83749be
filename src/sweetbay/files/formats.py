"""Tell a file's format from its first bytes, and hand it to that format's reader."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from io import BufferedReader, BytesIO
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from sweetbay.columns.documents import batches
from sweetbay.columns.tables import to_arrow
from sweetbay.files import source as limits
from sweetbay.files.arff import ARFF_START, read_arff
from sweetbay.files.chunks import chunks_of
from sweetbay.files.delimited import read_delimited
from sweetbay.files.fasttext import FASTTEXT_LABEL, read_fasttext
from sweetbay.files.json_lines import read_json_array, read_json_lines
from sweetbay.files.paths import files_in
from sweetbay.files.source import RECORD, Batches, Source, distinct_names
from sweetbay.terminal import STANDARD_INPUT
from sweetbay.text.compression import compression_of
from sweetbay.text.decoding import check_encoding, encoding_of

_JSON_LINES, _JSON_ARRAY = re.compile(rb'\s*\{\s*"'), re.compile(rb"\s*\[\s*\{")
_PARQUET, _WORKBOOKS = b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_OTHER_FILES = {
    b"7z\xbc\xaf": "a 7z archive",
    b"SQLite format": "a database",
    b"Obj\x01": "an Avro file",
    b"ARROW1\0": "a Feather file",
    b"%PDF": "a PDF",
    b"\x89PNG": "a picture",
    b"<htm": "a web page",
    b"<!DO": "a web page",
    b"<tab": "a web page",
    b"<?xm": "XML",
}


def is_packed(start: bytes) -> bool:
    """Whether these first bytes are those of a table that is compressed or binary, and not of a line of text."""
    return bool(compression_of(start)) or start.startswith((_PARQUET + b"\x15", *_WORKBOOKS))


def read_batches(source: Source) -> Batches:
    if source.options.encoding is not None:
        check_encoding(source.options.encoding)
    for table in _read_any(source):
        for name, cell in source.partition.items():
            if name not in table.column_names:
                position = table.num_columns - table.column_names.count(RECORD)
                table = table.add_column(position, name, pa.repeat(pa.scalar(cell, pa.large_string()), len(table)))
        yield table


def _read_any(source: Source) -> Batches:
    if source.arriving is not None:
        yield from read_json_lines(source, source.arriving)
        return
    if source.path.is_dir():
        yield from _read_folder(source)
        return
    standard_input: Any = sys.stdin
    with nullcontext(standard_input.buffer) if source.path == STANDARD_INPUT else source.path.open("rb") as file:
        start = file.peek(64)
        other = next((name for magic, name in _OTHER_FILES.items() if start.startswith(magic)), None)
        if compression_of(start) == "xz":  # Arrow reads the other kinds.
            other = "an xz archive"
        if other or b'{"sweetbay"' in start[:64]:
            raise source.error(f" is {other or 'a model'}, not a table or a folder of texts.")
        if start[:4] == _PARQUET:
            yield from _read_parquet(source, _seekable(file))
        elif start[:4] in _WORKBOOKS:
            from sweetbay.files.workbooks import read_workbook

            yield from read_workbook(source, _seekable(file))
        else:
            yield from _read_text(source, chunks_of(source, file))


def _seekable(file: BufferedReader) -> Any:
    return file if file.seekable() else BytesIO(file.read())


def _read_text(source: Source, parts: Iterator[bytes]) -> Batches:
    first = next(parts, b"")
    suffixes = {suffix.lower() for suffix in source.path.suffixes}
    if _JSON_ARRAY.match(first):
        return read_json_array(source, chain([first], parts))
    if _JSON_LINES.match(first) or suffixes & {".jsonl", ".ndjson", ".json"}:
        return read_json_lines(source, chain([first], parts))
    if ARFF_START.match(first):
        return read_arff(source, chain([first], parts))
    first_line = first[:100_000].lstrip().partition(b"\n")[0].decode(errors="replace")
    if ".csv" not in suffixes and FASTTEXT_LABEL.search(first_line):
        return read_fasttext(source, chain([first], parts))
    return read_delimited(source, first, parts)


def _read_parquet(source: Source, file: BufferedReader) -> Batches:
    import pyarrow.parquet

    source.format = "Parquet"
    try:
        parquet = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        facts, size = parquet.metadata, file.seek(0, os.SEEK_END)
        unpacked = sum(facts.row_group(i).total_byte_size for i in range(facts.num_row_groups))
        rows = min(max(limits.BATCH_SIZE * facts.num_rows // (unpacked + 1), 1), 4_000_000 // facts.num_columns)
        names = distinct_names(parquet.schema_arrow.names)
        for batch in parquet.iter_batches(rows, use_threads=False):
            source.bytes_read += size * len(batch) // facts.num_rows
            yield pa.table(batch.columns, names)
        if not facts.num_rows:
            yield parquet.schema_arrow.empty_table().rename_columns(names)
    except (pa.ArrowException, OSError) as error:
        raise source.error(f" is a damaged Parquet file: {error}") from None


def _read_folder(source: Source) -> Batches:
    """Each subfolder is a class, and each file in it a text."""
    source.format = "a folder of texts"
    paths = [path.relative_to(source.path) for path in files_in(source.path)]
    encodings: set[str] = set()

    def text_of(path: Path) -> str:
        data = (source.path / path).read_bytes()
        source.bytes_read += len(data)
        encoding = source.options.encoding or encoding_of(data)
        encodings.update([encoding] if encoding else [])
        source.encoding = ", ".join(sorted(encodings)) or None
        try:
            return data.decode(encoding or "ascii")
        except UnicodeError:
            raise source.error(f": {path} is not text in {encoding}. Remove it, or pass --encoding.") from None

    for texts in batches(map(text_of, paths), limits.BATCH_SIZE):
        these = [Path(str(path).encode(errors="replace").decode()) for path in paths[: len(texts)]]
        paths = paths[len(texts) :]
        columns = {"text": texts, "label": [path.parts[0] if len(path.parts) > 1 else "" for path in these]}
        names = {"file": list(map(Path.as_posix, these))} if source.options.for_output else {}
        yield pa.table({name: to_arrow(cells) for name, cells in (names | columns).items()})

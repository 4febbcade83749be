"""Tell a file's format from its first bytes, and hand it to that format's reader."""

import re
from collections.abc import Iterator
from io import BufferedReader
from itertools import chain
from pathlib import Path

import pyarrow as pa

from sweetbay.columns.documents import batches
from sweetbay.columns.tables import to_arrow
from sweetbay.files import source as limits
from sweetbay.files.blocks import blocks
from sweetbay.files.delimited import read_delimited
from sweetbay.files.records import FASTTEXT_LABEL, read_fasttext, read_json
from sweetbay.files.source import Batches, Source, distinct_names
from sweetbay.text.decoding import encoding_of

_JSON_LINES, _JSON_ARRAY = re.compile(rb'\s*\{\s*"'), re.compile(rb"\s*\[\s*\{")
_OTHER_FILES = {
    b"\xfd7zX": "an xz archive",
    b"BZh9": "a bzip2 archive",
    b"%PDF": "a PDF",
    b"\x89PNG": "a picture",
    b"<htm": "a web page",
    b"<!DO": "a web page",
    b"<tab": "a web page",
    b"<?xm": "XML",
}


def read_batches(source: Source) -> Batches:
    if source.path.is_dir():
        yield from _read_folder(source)
        return
    with source.path.open("rb") as file:
        start = file.peek(64)
        if start[:4] in _OTHER_FILES or b'{"sweetbay"' in start[:64]:
            raise source.error(f" is {_OTHER_FILES.get(start[:4], 'a model')}, not a table or a folder of texts.")
        if start[:4] == b"PAR1":
            yield from _read_parquet(source, file)
        elif start[:4] in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            from sweetbay.files.workbooks import read_workbook

            yield from read_workbook(source, file)
        else:
            yield from _read_text(source, blocks(source, file))


def files_in(folder: Path) -> list[Path]:
    """All files below a folder, but for hidden ones."""
    found = []
    for path in sorted(folder.iterdir()):
        if not path.name.startswith(".") and path.name not in ("Thumbs.db", "desktop.ini", "__MACOSX"):
            found += files_in(path) if path.is_dir() and not path.is_symlink() else [path] * path.is_file()
    return found


def _read_text(source: Source, parts: Iterator[bytes]) -> Batches:
    first = next(parts, b"")
    suffixes = {suffix.lower() for suffix in source.path.suffixes}
    is_array = bool(_JSON_ARRAY.match(first))
    if is_array or _JSON_LINES.match(first) or suffixes & {".jsonl", ".ndjson", ".json"}:
        return read_json(source, chain([first], parts), is_array)
    first_line = first[:100_000].lstrip().partition(b"\n")[0].decode(errors="replace")
    if ".csv" not in suffixes and FASTTEXT_LABEL.search(first_line):
        return read_fasttext(source, chain([first], parts))
    return read_delimited(source, first, parts)


def _read_parquet(source: Source, file: BufferedReader) -> Batches:
    import pyarrow.parquet

    source.format = "Parquet"
    try:
        parquet = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        facts, size = parquet.metadata, source.path.stat().st_size
        unpacked = sum(facts.row_group(i).total_byte_size for i in range(facts.num_row_groups))
        rows = min(max(limits.BATCH_SIZE * facts.num_rows // (unpacked + 1), 1), 4_000_000 // facts.num_columns)
        names = distinct_names(parquet.schema_arrow.names)
        for batch in parquet.iter_batches(rows, use_threads=False):
            source.on_progress(size * len(batch) // facts.num_rows)
            yield pa.table(batch.columns, names)
    except (pa.ArrowException, OSError) as error:
        raise source.error(f" is a damaged Parquet file: {error}") from None


def _read_folder(source: Source) -> Batches:
    """Each subfolder is a class, and each file in it a text."""
    source.format = "a folder of texts"
    paths = [path.relative_to(source.path) for path in files_in(source.path)]
    encodings: set[str] = set()

    def text_of(path: Path) -> str:
        data = (source.path / path).read_bytes()
        source.on_progress(len(data))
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
        names = {"file": list(map(Path.as_posix, these))} if source.options.with_file_names else {}
        yield pa.table({name: to_arrow(cells) for name, cells in (names | columns).items()})

"""Lines of standard input as rows: each is a text, or each is a record of JSON."""

import codecs
import json
import re
import sys
from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any

from sweetbay.cli import reading

if TYPE_CHECKING:
    from sweetbay.files.reader import Reader
    from sweetbay.model.model import Model


def text_column(model: "Model") -> str:
    """The column that a bare text stands for."""
    texts = [name for name, spec in model.counts.schema.items() if spec.broad == "text"]
    if not texts:
        raise ValueError("This model reads no text. Give it a file with its columns, or lines of JSON.")
    return max(texts, key=lambda name: model.counts.views[name].texts)


def is_a_table(model: "Model") -> bool:
    """Whether it starts like a packed or binary file, or with a header that names two of the model's columns."""
    from sweetbay.columns.sameness import folded
    from sweetbay.files.formats import is_packed

    start = sys.stdin.buffer.peek()[: 1 << 16]  # type: ignore[union-attr]
    if is_packed(start):
        return True
    known = {folded(name) for name in model.notes.get("file_columns", model.counts.schema)}
    line = start.partition(b"\n")[0].decode("utf-8-sig", "replace")
    return not line.startswith("{") and len(known & {folded(c.strip('"\r ')) for c in re.split("[,;\t|]", line)}) > 1


def open_lines(model: "Model", options: dict[str, Any]) -> tuple["Reader | None", Iterator[Any]]:
    """Pairs of tables: the rows as they came, and for the model. If the first line is a record, also their reader."""
    from sweetbay.files.source import Options, Source
    from sweetbay.terminal import STANDARD_INPUT

    arrived = _arrived(options["encoding"])
    first = next(arrived, None)
    if first is None:
        return None, iter(())
    if not _is_record(first[0], model):
        return None, _as_texts(model, text_column(model), chain([first], arrived))
    chunks = ("".join(line + "\n" for line in lines).encode() for lines in chain([first], arrived))
    source = Source(STANDARD_INPUT, Options(), arriving=chunks)
    reader = reading.open_data(source, labelled=False, model=model, for_output=True, **options)
    return reader, (rows[:2] for rows in reader)


def _is_record(line: str, model: "Model") -> bool:
    """A model of one text may be meant to judge JSON as text, so there the record must name its column."""
    from sweetbay.columns.sameness import respelled

    try:
        record = json.loads(line, strict=False)
    except (ValueError, RecursionError):
        return False
    needed = {name for name, spec in model.counts.schema.items() if spec.counts}
    return isinstance(record, dict) and (len(needed) > 1 or not needed.isdisjoint(respelled(list(record), needed)))


def _as_texts(model: "Model", name: str, arrived: Iterator[list[str]]) -> Iterator[Any]:
    import pyarrow as pa

    from sweetbay.columns.tables import to_arrow

    for texts in map(to_arrow, arrived):
        others = {other: pa.nulls(len(texts)) for other in model.counts.schema}
        yield pa.table({name: texts}), pa.table(others | {name: texts})


def _arrived(encoding: str | None) -> Iterator[list[str]]:
    """Whatever whole lines have arrived, so that a pipe is fast and a conversation is answered at once."""
    from sweetbay.text.decoding import check_encoding, encoding_of

    check_encoding(encoding or "ascii")
    decoder, unfinished = None, list[str]()
    while True:
        data = sys.stdin.buffer.read1(1 << 22)  # type: ignore[union-attr]
        if not decoder and (encoding := encoding or encoding_of(data)):
            decoder = codecs.getincrementaldecoder(encoding)("replace")
        *lines, rest = (decoder.decode(data, final=not data) if decoder else data.decode()).split("\n")
        if lines or (not data and (rest or any(unfinished))):
            lines, rest = lines or [rest], rest if lines else ""
            lines[0], unfinished = "".join([*unfinished, lines[0]]), []
            yield [line.removeprefix("\ufeff").removesuffix("\r") for line in lines]
        unfinished.append(rest)
        if not data:
            return

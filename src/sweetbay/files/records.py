"""JSON Lines and fastText's labelled lines -> batches."""

import json
import re
from collections.abc import Iterable
from itertools import chain
from typing import Any

import pyarrow as pa

from sweetbay.columns.tables import to_arrow
from sweetbay.files.blocks import MOST_ROW_BYTES
from sweetbay.files.source import MOST_COLUMNS, Batches, Source, folded

FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)")
_DECODER = json.JSONDecoder(strict=False)
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def read_json(source: Source, blocks: Iterable[bytes], is_array: bool) -> Batches:
    """A record a line, or one array of records. Keys are matched without regard to case."""
    source.format, names, line = "JSON" if is_array else "JSON Lines", dict[str, str](), 0
    for block in [_whole(source, blocks)] if is_array else blocks:
        records = []
        for text in map(bytes.decode, [block] if is_array else block.splitlines()):
            line += 1
            if text.strip():
                records += _records(source, text if is_array else text.rstrip().removesuffix(","), line, is_array)
        columns: dict[str, list[Any]] = {name: [None] * len(records) for name in names.values()}
        for key in dict.fromkeys(chain.from_iterable(records)):
            if len(names) == MOST_COLUMNS:
                raise source.error(f" has over {MOST_COLUMNS:,} keys, which is the limit.")
            cells = columns.setdefault(names.setdefault(folded(key), key.strip()), [None] * len(records))
            cells[:] = [record.get(key, cell) for record, cell in zip(records, cells, strict=True)]
        if records:
            yield pa.table({name: _column(cells) for name, cells in columns.items()})


def read_fasttext(source: Source, blocks: Iterable[bytes]) -> Batches:
    source.format, line = "fastText lines", 0
    for block in blocks:
        texts, labels = [], []
        for text in map(bytes.decode, block.splitlines()):
            line, pieces = line + 1, FASTTEXT_LABEL.split(text)
            if len(set(pieces[1::2])) > 1:
                raise source.error(f", line {line:,}: it has {len(pieces) // 2} labels, and a row can have only one.")
            if text.strip():
                texts.append("".join(pieces[::2]).strip())
                labels.append(pieces[1] if len(pieces) > 1 else "")
        yield pa.table({"text": to_arrow(texts), "label": to_arrow(labels)})


def _whole(source: Source, blocks: Iterable[bytes]) -> bytes:
    whole = bytearray()
    for block in blocks:
        whole += block
        if len(whole) > MOST_ROW_BYTES:
            raise source.error(f" is one JSON array of over {MOST_ROW_BYTES >> 20} MB. Save it as JSON Lines.")
    return bytes(whole)


def _records(source: Source, text: str, line: int, is_array: bool) -> list[dict[str, Any]]:
    try:
        value = _DECODER.decode(text)
        if _SURROGATE.search(text):  # Half an emoji is no UTF-8, and Arrow would carry it into the output.
            value = json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except json.JSONDecodeError as error:
        raise source.error(
            f", line {line + error.lineno - 1:,}: not JSON ({error.msg}). Write one record a line."
        ) from None
    except RecursionError:
        raise source.error(f", line {line:,}: the record is nested too deeply.") from None
    records = value if is_array else [value]
    if not all(isinstance(record, dict) for record in records):
        raise source.error(f', line {line:,}: a record must be an object, such as {{"text": "hello"}}.')
    return records


def _column(cells: list[Any]) -> pa.Array:
    """Lists and objects become their JSON."""
    if not set(map(type, cells)).isdisjoint({list, dict}):
        cells = [json.dumps(cell, ensure_ascii=False) if isinstance(cell, list | dict) else cell for cell in cells]
    return to_arrow(cells)

"""JSON Lines, or one JSON array of records -> batches.

Arrow parses a chunk of flat records that are all like its first ones. Any other goes through Python's parser.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from io import BytesIO
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from sweetbay.columns.sameness import folded
from sweetbay.columns.strings import as_json
from sweetbay.columns.tables import to_arrow
from sweetbay.compute.threads import thread_count
from sweetbay.files.chunks import MOST_ROW_BYTES
from sweetbay.files.source import MOST_COLUMNS, RECORD, Batches, Source

Record = dict[str, Any]

_DECODER = json.JSONDecoder(strict=False)
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_RECORDS_FOR_TYPES = 200
_ARROW_TYPES = {
    frozenset[type](): pa.null(),
    frozenset({str}): pa.large_string(),
    frozenset({bool}): pa.bool_(),
    frozenset({int}): pa.int64(),
    frozenset({float}): pa.float64(),
    frozenset({int, float}): pa.float64(),
}
_LEFT_TO_PYTHON = {None, pa.list_(pa.null())}
_FEW_CELLS, _MOST_CELLS_A_VALUE = 5_000_000, 100  # A larger and emptier table is out of all proportion to its file.


def read_json_array(source: Source, chunks: Iterable[bytes]) -> Batches:
    source.format, source.sparse, whole = "JSON", True, bytearray()
    for chunk in chunks:
        whole += chunk
        if len(whole) > MOST_ROW_BYTES:
            raise source.error(f" is one JSON array of over {MOST_ROW_BYTES >> 20} MB. Save it as JSON Lines.")
    records = [_checked(source, value, 1) for value in _decoded(source, whole.decode(), 1)]
    if records:
        yield _table(source, _Keys(source).columns(records), len(records), map(as_json, records))


def read_json_lines(source: Source, chunks: Iterable[bytes]) -> Batches:
    source.format, source.sparse = "JSON Lines", True
    keys, done, blank = _Keys(source), 0, list[int]()
    for chunk in chunks:
        if (table := _with_arrow(source, chunk, done)) is not None and keys.are_plain(table.column_names):
            done += len(table)
            lines = (line.decode().strip() for line in BytesIO(chunk))
            yield _table(source, dict(zip(table.column_names, table.columns, strict=True)), len(table), lines)
            continue
        records, texts = list[Record](), list[str]()
        for line in chunk.splitlines():
            done += 1
            if text := line.decode().strip().removesuffix(","):
                try:
                    records.append(_checked(source, _decoded(source, text, done), done))
                except ValueError:
                    if records and source.arriving is not None:  # The lines before it get their answers.
                        yield _table(source, keys.columns(records), len(records), texts)
                    raise
                texts.append(text)
            else:
                blank.append(done)
        if records:
            yield _table(source, keys.columns(records), len(records), texts)
    while blank and blank[-1] == done:  # Those at the end shift no row.
        blank.pop()
        done -= 1
    if blank:
        source.remarks.append(f"empty lines skipped: {len(blank):,}, first on line {blank[0]:,}")


class _Keys:
    """Keys that differ in case or spacing are one column, unless a record has both."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._column_of: dict[str, str] = {}
        self._by_folded: dict[str, str] = {}

    def are_plain(self, keys: list[str]) -> bool:
        """Whether each key is the name of its column."""
        return all(self._name(key) == key for key in keys)

    def columns(self, records: list[Record]) -> dict[str, pa.Array]:
        uses = Counter(chain.from_iterable(records))
        cells = len(records) * len(uses.keys() | self._column_of.keys())
        if cells > max(_FEW_CELLS, _MOST_CELLS_A_VALUE * uses.total()):
            raise self._source.error(
                f" has {len(uses):,} different keys, and most records have few of them. Put such names into one value."
            )
        keys_of: dict[str, list[str]] = {}
        for key in uses:
            others = keys_of.get(self._name(key), [])
            if others and any(key in record and not record.keys().isdisjoint(others) for record in records):
                self._column_of[key] = key
                for other in others:
                    if self._column_of[other] == key:
                        self._column_of[other], keys_of[other] = other, keys_of.pop(key)
            keys_of.setdefault(self._column_of[key], []).append(key)
        return {name: _column(self._source, records, keys) for name, keys in keys_of.items()}

    def _name(self, key: str) -> str:
        if key not in self._column_of:
            if len(self._column_of) == MOST_COLUMNS:
                raise self._source.error(f" has over {MOST_COLUMNS:,} keys, which is the limit.")
            self._column_of[key] = self._by_folded.setdefault(folded(key), key.strip())
        return self._column_of[key]


def _with_arrow(source: Source, chunk: bytes, done: int) -> pa.Table | None:
    """The types are given, or Arrow would take strings for dates and large integers for floats."""
    import pyarrow.json

    lines = list(islice(BytesIO(chunk), _RECORDS_FOR_TYPES))
    if len(lines) < _RECORDS_FOR_TYPES or not all(line.endswith((b"}\n", b"}\r\n")) for line in lines):
        return None
    records = [_checked(source, _decoded(source, line.decode(), n), n) for n, line in enumerate(lines, done + 1)]
    keys = dict.fromkeys(chain.from_iterable(records))
    types = {key: _arrow_type([record.get(key) for record in records]) for key in keys}
    if (
        not types
        or not _LEFT_TO_PYTHON.isdisjoint(types.values())
        or 2 * sum(map(len, records)) < len(records) * len(keys)
    ):
        return None
    options = pyarrow.json.ParseOptions(pa.schema(types), unexpected_field_behavior="error")
    try:
        table = pyarrow.json.read_json(
            pa.BufferReader(chunk), pyarrow.json.ReadOptions(thread_count() > 1, 1 << 22), options
        )
        table.validate(full=True)
    except pa.ArrowException:
        return None
    return table if len(table) == chunk.count(b"\n") else None


def _table(source: Source, columns: dict[str, Any], rows: int, texts: Iterable[str]) -> pa.Table:
    if source.options.for_output:
        return pa.table(columns | {RECORD: to_arrow(list(texts))})
    return pa.table(columns or {RECORD: pa.nulls(rows)})


def _decoded(source: Source, text: str, line: int) -> Any:
    try:
        value = _DECODER.decode(text)
        if _SURROGATE.search(text):  # Half an emoji is no UTF-8, and Arrow would carry it into the output.
            value = json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except json.JSONDecodeError as error:
        line += min(error.lineno, text.rstrip().count("\n") + 1) - 1
        raise source.error(f", line {line:,}: not JSON ({error.msg}). Write one record a line.") from None
    except RecursionError:
        raise source.error(f", line {line:,}: the record is nested too deeply.") from None
    return value


def _checked(source: Source, value: Any, line: int) -> Record:
    if not isinstance(value, dict):
        raise source.error(f', line {line:,}: a record must be an object, such as {{"text": "hello"}}.')
    return value


def _column(source: Source, records: list[Record], keys: list[str]) -> pa.Array:
    """Objects, nested or mixed lists, and values of another type than their neighbours become their JSON."""
    cells = [record.get(keys[0]) for record in records]
    for key in keys[1:]:
        cells = [record.get(key, cell) for record, cell in zip(records, cells, strict=True)]
    if (kind := _arrow_type(cells)) is not None:
        with suppress(OverflowError, pa.ArrowInvalid):  # An integer in a list may be too large.
            return pa.array(cells, kind, from_pandas=True) if pa.types.is_list(kind) else to_arrow(cells)
    source.has_json_cells = source.has_json_cells or not _types(cells).isdisjoint([list, dict])
    return to_arrow([cell if isinstance(cell, str | None) else as_json(cell) for cell in cells])


def _arrow_type(cells: list[Any]) -> pa.DataType | None:
    """None unless the cells are of one plain type, or are all lists of one plain type."""
    types = _types(cells)
    if types != {list}:
        return _ARROW_TYPES.get(types)
    inner = _ARROW_TYPES.get(_types(chain.from_iterable(filter(None, cells))))
    return None if inner is None else pa.list_(inner)


def _types(values: Iterable[Any]) -> frozenset[type]:
    return frozenset(map(type, values)) - {type(None)}

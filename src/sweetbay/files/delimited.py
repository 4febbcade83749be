"""CSV and TSV -> batches of strings.

Arrow parses a block whose quotes are all in place. Any other goes through Python's parser, which is slower, but takes
what people type and can name the line at fault.
"""

import csv
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from sweetbay.columns.tables import from_texts
from sweetbay.files.blocks import MOST_ROW_BYTES
from sweetbay.files.dialect import NO_SEPARATOR, SEPARATOR_LINE, SEPARATORS, Dialect, lines_of, sniff
from sweetbay.files.layout import ROWS_TO_LOOK_AT, find_layout
from sweetbay.files.source import Batches, Source, folded
from sweetbay.text.spans import Texts

_HEAD_SIZE = 1 << 20


def read_delimited(source: Source, first: bytes, others: Iterator[bytes]) -> Batches:
    told = SEPARATOR_LINE.match(first)
    first = first[told.end() :] if told else first
    top = folded(next(lines_of(first[:1000]), "").strip('"\r\n'))
    alone = source.options.one_text and top in map(folded, source.options.known_columns)  # Then commas are text.
    dialect = sniff(first, "" if alone else told[1].decode() if told else SEPARATORS)
    parser = _Parser(source, dialect)
    end = first.find(b"\n", _HEAD_SIZE) + 1 or len(first)
    while True:  # The first two rows must be whole, however long they are.
        lines = list(lines_of(first[:end]))
        head = list(islice(parser.rows(lines, last=False), ROWS_TO_LOOK_AT))
        if len(head) < 2 and end == len(first) <= MOST_ROW_BYTES:
            first += next(others, b"")
        if len(head) > 1 or end == len(first):
            break
        end = len(first)
    source.separator = dialect.separator
    source.format = f"CSV with {SEPARATORS.get(dialect.separator, 'one column')}"
    if _is_plain_text(source, dialect, [row for row, _ in head]):
        yield from _read_lines(source, chain([first], others))
        return
    if dialect.separator == NO_SEPARATOR and not head:
        raise source.error(" is empty.")
    layout = find_layout(source, [row for row, _ in head])
    above = head[layout.skip - 1][1] if layout.skip else 0
    parser.names, parser.line = layout.names, above + bool(told)
    rest = first[len("".join(lines[:above]).encode()) :]
    for block in others:
        table, rest = parser.parse(rest, last=False)
        yield table
        if len(rest) > MOST_ROW_BYTES:
            raise source.error(f", line {parser.line + 1}: a quote is not closed within {MOST_ROW_BYTES >> 20} MB.")
        rest += block
    yield parser.parse(rest, last=True)[0]
    if parser.short_rows:
        count, line = len(parser.short_rows), parser.short_rows[0]
        source.remarks.append(f"rows with too few cells: {count:,}, first on line {line:,}; their last cells are empty")


def _is_plain_text(source: Source, dialect: Dialect, head: list[list[str]]) -> bool:
    """Commas in a file of texts are no separators, however regular."""
    known = set(map(folded, source.options.known_columns))
    if (
        not source.options.one_text
        or source.options.header
        or any(known.intersection(map(folded, r)) for r in head[:30])
    ):
        return False
    is_table = {".csv", ".tsv"} & {suffix.lower() for suffix in source.path.suffixes}
    return not is_table and dialect.separator != "\t"


def _read_lines(source: Source, blocks: Iterator[bytes]) -> Batches:
    source.format, source.named = "a text a line", False
    for block in blocks:
        yield pa.table({"text": from_texts(Texts.of([line.rstrip("\r\n") for line in lines_of(block)]))})


class _Parser:
    def __init__(self, source: Source, dialect: Dialect) -> None:
        self.source, self.dialect = source, dialect
        self.names: list[str] = []
        self.line = 0  # How many lines lie before the block.
        self.short_rows: list[int] = []

    def parse(self, block: bytes, last: bool) -> tuple[pa.Table, bytes]:
        """The block's whole rows, and the bytes of a row that goes on in the next block."""
        end = self._regular_part(block)
        if end and (end == len(block) or not last):
            try:
                table = self._with_arrow(memoryview(block)[:end])
            except pa.ArrowInvalid:
                pass
            else:
                self.line += block.count(b"\n", 0, end)
                return table, block[end:]
        return self._with_python(block, last)

    def rows(self, lines: list[str], last: bool) -> Iterator[tuple[list[str], int]]:
        """Each row, and how many lines are used up after it."""
        done = 0
        while done < len(lines):
            start, reader = done, self.dialect.reader(map(lines.__getitem__, range(done, len(lines))))
            try:
                for row in reader:
                    done = start + reader.line_num
                    yield row, done
            except csv.Error as error:
                unclosed = "end of data" in str(error)
                if unclosed and not last:
                    return
                row = self._with_stray_quotes(lines[done])
                if self.names and len(row) != len(self.names):
                    fault = "a quote is never closed" if unclosed else "a quoted cell goes on after its closing quote"
                    raise self.source.error(f', line {self.line + done + 1:,}: {fault}. Write a quote as "".') from None
                done += 1
                yield row, done

    def _with_stray_quotes(self, line: str) -> list[str]:
        if self.dialect.separator == "\t":
            return line.rstrip("\r\n").split("\t")
        return next(csv.reader([line.rstrip("\r\n")], delimiter=self.dialect.separator, skipinitialspace=True))

    def _regular_part(self, block: bytes) -> int:
        """Where the last whole row ends, or 0 if a quote stands anywhere but around a cell or doubled inside one."""
        if self.dialect.quote is None:
            return len(block)
        data, quote = np.frombuffer(block, np.uint8), ord(self.dialect.quote)
        quotes = np.flatnonzero(data == quote)
        edge = np.zeros(256, bool)
        edge[[quote, ord(self.dialect.separator), ord("\n"), ord("\r")]] = True
        if not (edge[data[quotes[::2] - 1]].all() and edge[data[quotes[1::2] + 1]].all()):
            return 0
        end = len(block)
        while (before := int(quotes.searchsorted(end))) % 2:
            end = block.rfind(b"\n", 0, quotes[before - 1]) + 1
        return end

    def _with_arrow(self, block: memoryview) -> pa.Table:
        return pyarrow.csv.read_csv(
            pa.BufferReader(block),
            pyarrow.csv.ReadOptions(column_names=self.names, use_threads=False, block_size=len(block) + 1),
            pyarrow.csv.ParseOptions(
                delimiter=self.dialect.separator, quote_char=self.dialect.quote or False, newlines_in_values=True
            ),
            pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(self.names, pa.large_string())),
        )

    def _with_python(self, block: bytes, last: bool) -> tuple[pa.Table, bytes]:
        lines, width, rows, done = list(lines_of(block)), len(self.names), [], 0
        for row, end in self.rows(lines, last):
            line, done = self.line + done + 1, end
            if len(row) != width:
                if any(map(str.strip, row[width:])):
                    raise self.source.error(
                        f", line {line:,}: {len(row)} cells, but the table has {width} columns. "
                        "Put quotes around a cell that holds the separator."
                    )
                if not any(map(str.strip, row)):
                    continue
                self.short_rows += [line] * (len(row) < width)
            rows.append(row if len(row) == width else (row + [""] * width)[:width])
        self.line += done
        columns = zip(*rows, strict=True) if rows else [()] * width
        return pa.table([from_texts(Texts.of(cells)) for cells in columns], self.names), "".join(lines[done:]).encode()

"""CSV and TSV -> batches of strings.

Arrow parses a chunk whose quotes are all in place. Any other goes through Python's parser, which is slower, but takes
what people type and can name the line at fault.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from sweetbay.columns.sameness import folded
from sweetbay.columns.tables import from_texts
from sweetbay.compute.threads import thread_count
from sweetbay.files.chunks import MOST_ROW_BYTES
from sweetbay.files.dialect import NO_SEPARATOR, SEPARATOR_LINE, SEPARATORS, Dialect, csv, lines_of, sniff
from sweetbay.files.layout import ROWS_TO_LOOK_AT, find_layout
from sweetbay.files.margins import without_margins
from sweetbay.files.source import Batches, Source
from sweetbay.text.spans import Texts

_HEAD_SIZE = _BLOCK_SIZE = 1 << 20
_FEW_COLUMNS = 100
_LINES_FOR_STRAY_QUOTE = 4


def read_delimited(source: Source, first: bytes, others: Iterator[bytes]) -> Batches:
    told = SEPARATOR_LINE.match(first)
    first = first[told.end() :] if told else first
    top = folded(next(lines_of(first[:1000]), "").strip('"\r\n'))
    alone = source.options.one_column and top in map(folded, source.options.known_columns)  # Commas are then text.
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
    first = first[len("".join(lines[:above]).encode()) :]
    yield from without_margins(source, parser.tables(chain([first], others)))
    short_rows = parser.short_rows
    if source.footer is not None:
        short_rows = [line for line in short_rows if line <= parser.line - len(source.footer)]
    if short_rows:
        count, line = len(short_rows), short_rows[0]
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


def _read_lines(source: Source, chunks: Iterator[bytes]) -> Batches:
    source.format, source.named = "a text a line", False
    for chunk in chunks:
        yield pa.table({"text": from_texts(Texts.of([line.rstrip("\r\n") for line in lines_of(chunk)]))})


class _Parser:
    def __init__(self, source: Source, dialect: Dialect) -> None:
        self.source, self.dialect = source, dialect
        self.names: list[str] = []
        self.line = 0  # How many lines lie before the chunk.
        self.short_rows: list[int] = []

    def tables(self, chunks: Iterator[bytes]) -> Batches:
        """A row with an open quote is parsed again only once it has doubled in size, and might have closed."""
        waiting, size, tried, may_close = [next(chunks)], 0, 0, True
        quote = (self.dialect.quote or '"').encode()
        for chunk in chunks:
            size += len(waiting[-1])
            if may_close and (size >= 2 * tried or size > MOST_ROW_BYTES):
                table, rest = self.parse(b"".join(waiting), last=False)
                yield table
                is_stuck = not len(table) and rest.count(b"\n") > 1
                waiting, size, tried, may_close = [rest] if rest else [], len(rest), len(rest), not is_stuck
            if size > MOST_ROW_BYTES:
                limit = MOST_ROW_BYTES >> 20
                raise self.source.error(f", line {self.line + 1}: a quote is not closed within {limit} MB.")
            waiting.append(chunk)
            may_close = may_close or quote in chunk
        yield self.parse(b"".join(waiting), last=True)[0]

    def parse(self, chunk: bytes, last: bool) -> tuple[pa.Table, bytes]:
        """The chunk's whole rows, and the bytes of a row that goes on in the next chunk."""
        end = self._regular_part(chunk)
        self.source.has_apostrophes = self.source.has_apostrophes or b"'" in chunk
        if end and (end == len(chunk) or not last):
            try:
                table = self._with_arrow(memoryview(chunk)[:end])
            except pa.ArrowInvalid:
                pass
            else:
                lines = int(np.count_nonzero(np.frombuffer(chunk, np.uint8, end) == ord("\n")))
                if lines == len(table) or not self._may_have_swallowed_rows(table):
                    self.line += lines
                    return table, chunk[end:]
        return self._with_python(chunk, last)

    def rows(self, lines: list[str], last: bool) -> Iterator[tuple[list[str], int]]:
        """Each row, and how many lines are used up after it."""
        done = 0
        while done < len(lines):
            start, reader = done, self.dialect.reader(map(lines.__getitem__, range(done, len(lines))))
            try:
                for row in reader:
                    if start + reader.line_num > done + 1 and self._opens_by_mistake(
                        lines, done, start + reader.line_num
                    ):
                        raise csv.Error
                    done = start + reader.line_num
                    yield row, done
            except csv.Error as error:
                unclosed = "end of data" in str(error)
                is_mistake = self._opens_by_mistake(lines, done, start + reader.line_num)
                if unclosed and not last and not is_mistake:
                    return
                line = lines[done]
                row = line.rstrip("\r\n").split(self.dialect.separator) if is_mistake else self._with_stray_quotes(line)
                if self.names and len(row) != len(self.names):
                    fault = "a quote is never closed" if unclosed else "a quoted cell goes on after its closing quote"
                    raise self.source.error(f', line {self.line + done + 1:,}: {fault}. Write a quote as "".') from None
                done += 1
                yield row, done

    def _opens_by_mistake(self, lines: list[str], first: int, last: int) -> bool:
        """A quote is text if the lines that it would join are each a whole row. With tabs two lines show that."""
        separator, width = self.dialect.separator, len(self.names) or lines[first].count(self.dialect.separator) + 1
        least = 2 if separator == "\t" else _LINES_FOR_STRAY_QUOTE
        if width < (2 if separator == "\t" else 3) or last - first < least:
            return False
        return all(line.count(separator) == width - 1 for line in lines[first : first + least])

    def _may_have_swallowed_rows(self, table: pa.Table) -> bool:
        if self.dialect.separator == "\t":
            pattern = "\t"
        elif table.num_columns >= 3:
            cell = f"[^\\n{self.dialect.separator}]*"
            pattern = f"\\n(?:{cell}[{self.dialect.separator}]){{{min(table.num_columns - 1, 50)}}}"
        else:
            return False
        return any(pc.any(pc.match_substring_regex(column, pattern)).as_py() for column in table.columns)

    def _with_stray_quotes(self, line: str) -> list[str]:
        line, separator = line.rstrip("\r\n"), self.dialect.separator
        return (
            line.split("\t")
            if separator == "\t"
            else next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        )

    def _regular_part(self, chunk: bytes) -> int:
        """Where the last whole row ends, or 0 if a quote stands anywhere but around a cell or doubled inside one."""
        if self.dialect.quote is None:
            return len(chunk)
        data, quote = np.frombuffer(chunk, np.uint8), ord(self.dialect.quote)
        quotes = np.flatnonzero(data == quote)
        edge = np.zeros(256, bool)
        edge[[quote, ord(self.dialect.separator), ord("\n"), ord("\r")]] = True
        if not (edge[data[quotes[::2] - 1]].all() and edge[data[quotes[1::2] + 1]].all()):
            return 0
        end = len(chunk)
        while (before := int(quotes.searchsorted(end))) % 2:
            end = chunk.rfind(b"\n", 0, quotes[before - 1]) + 1
        return end

    def _with_arrow(self, chunk: memoryview) -> pa.Table:
        """Arrow's threads take a block each, but fail on a row that spans more than two."""
        has_spare_cores = thread_count() > 1 and not self.source.options.for_output  # Predicting goes on meanwhile.
        if has_spare_cores and len(chunk) > 2 * _BLOCK_SIZE and len(self.names) <= _FEW_COLUMNS:
            with suppress(pa.ArrowInvalid):
                return self._in_blocks(chunk, _BLOCK_SIZE).combine_chunks()
        return self._in_blocks(chunk, len(chunk) + 1)

    def _in_blocks(self, chunk: memoryview, size: int) -> pa.Table:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(chunk),
            pyarrow.csv.ReadOptions(column_names=self.names, use_threads=size < len(chunk), block_size=size),
            pyarrow.csv.ParseOptions(
                delimiter=self.dialect.separator,
                quote_char=self.dialect.quote or False,
                newlines_in_values=True,
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(self.names, pa.large_string())),
        )
        return pa.table([pc.ascii_ltrim(c, " ") for c in table.columns], self.names) if self.dialect.spaced else table

    def _with_python(self, chunk: bytes, last: bool) -> tuple[pa.Table, bytes]:
        lines, width, rows, done = list(lines_of(chunk)), len(self.names), [], 0
        for row, end in self.rows(lines, last):
            line, done = self.line + done + 1, end
            if len(row) > width and end == line - self.line and self.dialect.quote == '"':
                spaced = self._with_stray_quotes(lines[end - 1])  # As in: 12, "one, two"
                row = spaced if len(spaced) == width else row
            if len(row) != width:
                if any(map(str.strip, row[width:])):
                    raise self.source.error(
                        f", line {line:,}: {len(row)} cells, but the table has {width} columns. "
                        "Put quotes around a cell that holds the separator."
                    )
                if len(row) < width and any(map(str.strip, row)):
                    self.short_rows.append(line)
            rows.append(row if len(row) == width else (row + [""] * width)[:width])
        self.line += done
        columns = zip(*rows, strict=True) if rows else [()] * width
        return pa.table([from_texts(Texts.of(cells)) for cells in columns], self.names), "".join(lines[done:]).encode()

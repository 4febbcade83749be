"""Which separator and quotes a CSV file uses."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import find_spec, module_from_spec
from itertools import islice
from typing import Any, NamedTuple

from sweetbay.files.chunks import MOST_ROW_BYTES

SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}
NO_SEPARATOR = "\x1f"
SEPARATOR_LINE = re.compile(rb'"?sep=(.)"?\r?\n')  # What tells Excel.
_SAMPLE_SIZE, _SAMPLE_LINES = 1 << 18, 1500
# A row of the usual width speaks for a dialect with 1, and these rows nearly as much.
_CREDIT_FOR_RAGGED_ROW = 0.8
_CREDIT_FOR_TITLE, _MOST_TITLES = 0.9, 10
_ROWS_FOR_BROKEN_QUOTE = 5  # It speaks against a dialect as much as so many rows of another width.
_HANDICAP_WITHOUT_QUOTES = 0.002


def _own_csv_parser() -> Any:
    """A second instance of the module behind `csv`. Its limit on the size of a cell is ours, and not the process's."""
    spec: Any = find_spec("_csv")
    parser = module_from_spec(spec)
    spec.loader.exec_module(parser)
    parser.field_size_limit(MOST_ROW_BYTES)
    return parser


csv = _own_csv_parser()


class Dialect(NamedTuple):
    separator: str
    quote: str | None
    spaced: bool = False  # Whether a space follows each separator, and is no part of the next cell.

    def reader(self, lines: Iterable[str]) -> Any:
        quoting = csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            quoting=quoting,
            skipinitialspace=self.spaced,
            strict=True,
        )


def lines_of(chunk: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(chunk), "utf-8", "replace", newline="")


def sniff(chunk: bytes, separators: Iterable[str]) -> Dialect:
    """The dialect under which most rows have one width above 1. Without any, each row is one text."""
    sample = list(islice(lines_of(chunk[:_SAMPLE_SIZE]), _SAMPLE_LINES))
    best, best_score = None, 0.0
    for separator in sorted(separators, key=lambda separator: separator not in "".join(sample[:1])):
        if best_score == 1:
            break
        for dialect in _candidates(separator, sample):
            handicap = _HANDICAP_WITHOUT_QUOTES if dialect.quote is None and separator != "\t" else 0
            if (score := _regularity(dialect, sample)) > best_score + handicap:
                best, best_score = dialect, score
    if best is not None and best_score > 0.5:
        return best
    widths, faults = _widths(Dialect(NO_SEPARATOR, '"'), sample)
    return Dialect(NO_SEPARATOR, None if faults or not widths else '"')


def _candidates(separator: str, sample: list[str]) -> Iterator[Dialect]:
    """The likeliest first."""
    lines = [line for line in sample[:200] if separator in line]
    if not lines:
        return
    after_first = [line[line.index(separator) + 1] for line in lines if not line.endswith(separator)]
    spaced = separator != "\t" and after_first.count(" ") >= 0.8 * len(lines)
    # A cell in single quotes shows what they are for if it holds a separator or a doubled quote.
    edge = re.escape(separator)
    wrapped = re.compile(rf"(?:^|{edge} ?)'((?:[^']|'')*+)'(?={edge}|\s*$)")
    cells = [wrapped.findall(line) for line in lines if "'" in line]
    if sum(map(bool, cells)) > len(lines) / 2 or any(separator in c or "''" in c for found in cells for c in found):
        yield Dialect(separator, "'", spaced)
    yield (usual := Dialect(separator, '"', spaced))
    if any('"' in line for line in sample) and (separator == "\t" or _widths(usual, sample)[1]):
        yield Dialect(separator, None, spaced)


def _regularity(dialect: Dialect, sample: list[str]) -> float:
    widths, faults = _widths(dialect, sample)
    if not widths:
        return 0.0
    usual = max(Counter(widths).items(), key=lambda pair: (pair[1], pair[0]))[0]
    if usual == 1:
        return 0.0
    top = next(i for i, width in enumerate(widths) if width >= usual)
    header_width = widths[top] if top <= _MOST_TITLES else 0
    fitting = 0.0
    for width in widths[top:]:
        is_short_row = header_width == usual and 1 < width < usual
        is_as_wide_as_header = usual < width == header_width  # Then the usual rows are the short ones.
        if width == usual:
            fitting += 1
        elif is_short_row or is_as_wide_as_header:
            fitting += _CREDIT_FOR_RAGGED_ROW
    fitting += _CREDIT_FOR_TITLE * min(top, _MOST_TITLES)
    return fitting / (len(widths) + _ROWS_FOR_BROKEN_QUOTE * faults)


def _widths(dialect: Dialect, sample: list[str]) -> tuple[list[int], int]:
    """The width of each row that is not blank, and how many rows have broken quotes. The last row may be cut."""
    reader, widths, faults = dialect.reader(sample), list[int](), -1
    while reader.line_num < len(sample):
        faults += 1
        with suppress(csv.Error):
            widths.extend(len(row) for row in reader if len(row) > 1 or "".join(row).strip())
    return widths, max(faults, 0)

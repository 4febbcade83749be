"""fastText's labelled lines -> batches."""

import re
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from sweetbay.columns.strings import empty_as_null
from sweetbay.columns.tables import to_arrow
from sweetbay.files.margins import without_gaps
from sweetbay.files.source import Batches, Source

FASTTEXT = "fastText lines"
FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)")


def read_fasttext(source: Source, chunks: Iterable[bytes]) -> Batches:
    """From the first batch in which a line has two labels, the labels are lists. A line without any then has null."""
    source.format, has_several = FASTTEXT, False
    for table in without_gaps(source, map(_lines, chunks)):
        labels = to_arrow(table["label"])
        has_several = has_several or pc.match_substring(labels, " ").true_count > 0
        yield table.set_column(1, "label", pc.split_pattern(empty_as_null(labels), " ")) if has_several else table


def _lines(chunk: bytes) -> pa.Table:
    """A line's labels have spaces between them."""
    texts, labels = [], []
    for line in chunk.splitlines():
        pieces = FASTTEXT_LABEL.split(line.decode())
        texts.append("".join(pieces[::2]).strip())
        labels.append(" ".join(dict.fromkeys(pieces[1::2])))
    return pa.table({"text": to_arrow(texts), "label": to_arrow(labels)})

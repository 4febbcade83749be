"""Documents in any container -> waves of chunks for the scanner."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from sweetbay.columns.encoding import are_strings
from sweetbay.columns.frames import as_column, as_frame, is_arrow
from sweetbay.compute.kernel import Array
from sweetbay.terminal import listed
from sweetbay.text.spans import Texts

Chunk = Texts | Sequence[str]

_FEW = 256
_WAVE_SIZE = 1 << 23  # Characters of a stream that are held at once.
_COST_OF_DOCUMENT = 16  # In bytes of text, so that a run of empty documents is cut too.


def as_documents(data: Any) -> Any:
    """An Arrow array of text, or an iterable. A table of one column stands for that column."""
    if isinstance(data, list):
        return data
    if isinstance(data, str | bytes):
        raise ValueError("Iterable over raw text documents expected, string object received. Pass [text] for one text.")
    if (frame := as_frame(data)) is not None:
        if len(frame.columns) != 1:
            names = listed(frame.columns)
            raise ValueError(f"Expected one column of text, got a table with the columns {names}. Pass one of them.")
        data = frame.get_column(frame.columns[0])
    column = as_column(data)
    has_objects = isinstance(column, np.ndarray) and column.ndim == 1 and column.dtype.kind in "OUST"
    return column.tolist() if has_objects else column


def each(documents: Any) -> Iterable[Any]:
    """The documents as Python objects."""
    return documents.to_pylist() if is_arrow(documents) else documents


def waves(documents: Any, chunk_size: int, to_text: Callable[[Any], str], convert_all: bool) -> Iterator[list[Chunk]]:
    """`to_text` is applied to every document if `convert_all`, and else may be skipped for strings."""
    if is_arrow(documents) and not convert_all:
        column = arrow_texts(documents)
        yield list(map(column.part, cut(np.diff(column.offsets), chunk_size)))
        return
    plain = not convert_all and isinstance(documents, list) and are_strings(documents)
    for texts in [documents] if plain else batches(map(to_text, each(documents)), _WAVE_SIZE):
        if len(texts) <= _FEW and sum(map(len, texts)) <= chunk_size:
            yield [texts] if texts else []
        else:
            yield [texts[part] for part in cut(np.fromiter(map(len, texts), np.int64, len(texts)), chunk_size)]


def batches(items: Iterable[Any], size: int) -> Iterator[list[Any]]:
    """Lists of items whose lengths add up to about `size`."""
    batch, total = [], 0
    for item in items:
        batch.append(item)
        total += len(item) + _COST_OF_DOCUMENT
        if total >= size:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def arrow_texts(column: Any) -> Texts:
    """The buffers of an Arrow column of text, with missing cells empty."""
    column = column.cast("large_string")
    _, offsets, data = (column.fill_null("") if column.null_count else column).buffers()
    if data is None or not len(column):
        return Texts.of([""] * len(column))
    start = 0 if column.null_count else column.offset
    view = np.frombuffer(data, np.uint8)
    view.flags.writeable = False  # As for text from a list, so that both use one compiled kernel.
    return Texts(view, np.frombuffer(offsets, np.int64)[start : start + len(column) + 1].copy())


def cut(lengths: Array, size: int) -> list[slice]:
    """Runs of documents with about `size` bytes each."""
    if not len(lengths):
        return []
    ends = np.add.accumulate(lengths + _COST_OF_DOCUMENT)
    parts = -(-int(ends[-1]) // size)
    cuts = ends.searchsorted(np.arange(1, parts) * (ends[-1] / parts)) + 1
    return [slice(*part) for part in pairwise(dict.fromkeys([0, *cuts.tolist(), len(lengths)]))]

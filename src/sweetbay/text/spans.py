"""Strings as spans of one byte buffer, so that no Python object is made for each."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from sweetbay.compute.intrinsics import load8, store8
from sweetbay.compute.kernel import Array, at, kernel, step

PADDING = 16  # Kernels read and write eight bytes at a time, up to this far past the end of a span.
GAP = 0xFF  # No UTF-8 holds this byte, so it can mark the room between tokens.
SPACE = 0x20


class Texts(NamedTuple):
    """Strings laid end to end as in Arrow's `large_string`: string i is `data[offsets[i]:offsets[i + 1]]`."""

    data: Array
    offsets: Array

    @classmethod
    def of(cls, strings: Sequence[str]) -> Self:
        try:
            encoded = list(map(str.encode, strings))
        except UnicodeEncodeError:  # A Python string may hold a lone surrogate.
            encoded = [string.encode("utf-8", "surrogatepass") for string in strings]
        offsets = np.zeros(len(encoded) + 1, np.int64)
        np.add.accumulate(np.fromiter(map(len, encoded), np.int64, len(encoded)), out=offsets[1:])
        return cls(np.frombuffer(b"".join(encoded), np.uint8), offsets)

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    def part(self, rows: slice) -> "Texts":
        return Texts(self.data, self.offsets[rows.start : rows.stop + 1])

    def take(self, rows: Array) -> "Texts":
        starts, offsets = self.offsets.take(rows), np.zeros(len(rows) + 1, np.int64)
        np.add.accumulate(self.offsets[1:].take(rows) - starts, out=offsets[1:])
        data = np.empty(offsets[-1], np.uint8)
        _gather(_frozen(self.data), starts, data, offsets)
        return Texts(_frozen(data), offsets)

    def followed_by(self, other: "Texts") -> "Texts":
        data = np.concatenate([texts.data[texts.offsets[0] : texts.offsets[-1]] for texts in (self, other)])
        return Texts(_frozen(data), np.concatenate([[0], np.diff(self.offsets), np.diff(other.offsets)]).cumsum())

    def spans(self) -> "Spans":
        """A copy with the padding that spans need."""
        first, last = self.offsets[0], self.offsets[-1]
        data = np.concatenate([self.data[first:last], np.zeros(PADDING, np.uint8)])
        return Spans(data, np.column_stack([self.offsets[:-1], self.offsets[1:]]) - first)

    def tolist(self) -> list[str]:
        return self.spans().tolist()


class Spans(NamedTuple):
    """String i is `data[bounds[i, 0]:bounds[i, 1]]`. Spans may overlap, and `PADDING` bytes follow the last."""

    data: Array
    bounds: Array

    @classmethod
    def of_cells(cls, cells: Array) -> "Spans":
        """The bytes of each cell of an array."""
        return Texts(np.ascontiguousarray(cells).view(np.uint8), np.arange(len(cells) + 1) * cells.itemsize).spans()

    @classmethod
    def between(cls, data: Array, offsets: Array, chosen: Array) -> Self:
        """The chosen ones of the strings `data[offsets[i]:offsets[i + 1]]`."""
        return cls(data, np.column_stack([offsets.take(chosen), offsets[1:].take(chosen)]))

    def take(self, chosen: Array) -> "Spans":
        return Spans(self.data, self.bounds.take(chosen, axis=0))

    def joined(self, separator: int) -> "Spans":
        """The same strings in a new buffer, with one `separator` byte before, between and after them."""
        data = np.empty(_total_length(self.bounds) + len(self.bounds) + 1 + PADDING, np.uint8)
        bounds = np.empty_like(self.bounds)
        _join(self.data, self.bounds, separator, data, bounds)
        return Spans(data, bounds)

    def tolist(self) -> list[str]:
        pieces = self.joined(GAP).data[1:-PADDING].tobytes().split(bytes([GAP]))[:-1]
        return [piece.decode("utf-8", "surrogatepass") for piece in pieces]


def _frozen(data: Array) -> Array:
    """Numba compiles anew for writable arrays, and the bytes of lists and of Arrow are read-only."""
    view = data.view()
    view.flags.writeable = False
    return view


@step
def copy_bytes(data: Array, source: int, length: int, new_data: Array, target: int) -> None:
    """Eight bytes at a time, so it reads and writes up to `PADDING` bytes too many."""
    store8(new_data, target, load8(data, source))
    store8(new_data, target + 8, load8(data, source + 8))
    done = 16
    while done < length:
        store8(new_data, target + done, load8(data, source + done))
        done += 8


@kernel
def _gather(data: Array, starts: Array, new_data: Array, offsets: Array) -> None:
    for i in range(len(starts)):
        source, target = at(starts[i]), at(offsets[i])
        for k in range(offsets[i + 1] - offsets[i]):
            new_data[target + at(k)] = data[source + at(k)]


@kernel
def _total_length(bounds: Array) -> int:
    total = 0
    for i in range(len(bounds)):
        total += bounds[i, 1] - bounds[i, 0]
    return total


@kernel
def _join(data: Array, bounds: Array, separator: int, new_data: Array, new_bounds: Array) -> None:
    new_data[0] = separator
    end = 0
    for i in range(len(bounds)):
        source, start = bounds[i, 0], end + 1
        length = bounds[i, 1] - source
        end = start + length
        copy_bytes(data, source, length, new_data, start)
        new_data[at(end)] = separator
        new_bounds[i, 0], new_bounds[i, 1] = start, end

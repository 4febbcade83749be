"""Rewrite text one character at a time from a table: fold case, strip accents and mark what separates tokens."""

import sys
import threading
from collections.abc import Callable

import numpy as np

from sweetbay.compute.intrinsics import load8, store8
from sweetbay.compute.kernel import Array, as_int, at, kernel
from sweetbay.text.spans import GAP, Texts

BLOCK = 64  # Folded text ends in this many gaps, so that it can be read a block at a time.

_UNKNOWN, _CONTEXTUAL = 0, 1  # Entries that name no replacement.
_DONE, _NEEDS_ROOM, _NEEDS_CONTEXT = -1, -2, -3
_HIGH_BITS = np.uint64(0x8080808080808080)
_PAGE = 128
_POOL_SIZE = 8 * (sys.maxunicode + 1)


class Folding:
    """A table from code points to the bytes that replace them, filled a page at a time as text needs it.

    `replace(character)` gives the bytes, or None where they depend on the neighbouring characters. The rule is written
    in plain Python and the table only remembers its answers, so the two cannot disagree.
    """

    def __init__(self, replace: Callable[[str], bytes | None]) -> None:
        self._replace = replace
        replacements = [replace(chr(code)) or b"" for code in range(128)]
        self._ascii_growth = max(map(len, replacements))
        # Up to seven bytes, with their number in the eighth.
        self._ascii = np.array([int.from_bytes(r, "little") | len(r) << 56 for r in replacements], np.uint64)
        # Position in the pool << 8 | length. Both arrays cost memory only where they are written.
        self._entries = np.zeros(sys.maxunicode + 1, np.uint32)
        self._pool = np.zeros(_POOL_SIZE, np.uint8)
        self._pool_used = 1
        self._lock = threading.Lock()

    def fold(self, texts: Texts) -> Texts | None:
        """The rewritten texts, each ending in a gap; None if one has a character that needs its context."""
        offsets = np.zeros(len(texts.offsets), np.int64)
        room = int(texts.offsets[-1] - texts.offsets[0]) * (self._ascii_growth + 1) + len(offsets) + 4 * BLOCK
        data = np.empty(room, np.uint8)
        progress = np.array([0, texts.offsets[0], 0])
        tables = self._ascii, self._ascii_growth, self._entries, self._pool
        while (outcome := _fold(texts.data, texts.offsets, *tables, data, offsets, progress)) != _DONE:
            if outcome == _NEEDS_CONTEXT:
                return None
            if outcome == _NEEDS_ROOM:
                data = np.concatenate([data, np.empty_like(data)])
            else:
                self._learn_page(outcome)
        return Texts(data, offsets)

    def _learn_page(self, code: int) -> None:
        first = code - code % _PAGE
        with self._lock:
            if self._entries[code] != _UNKNOWN:
                return
            entries, page = [], bytearray()
            for replacement in map(self._replace, map(chr, range(first, first + _PAGE))):
                start = self._pool_used + len(page)
                entries.append(_CONTEXTUAL if replacement is None else start << 8 | len(replacement))
                page += replacement or b""
            # The pool comes first, because other threads read both without the lock.
            self._pool[self._pool_used : self._pool_used + len(page)] = np.frombuffer(page, np.uint8)
            self._pool_used += len(page)
            self._entries[first : first + _PAGE] = entries


@kernel
def _fold(
    data: Array,
    offsets: Array,
    ascii: Array,
    ascii_growth: int,
    entries: Array,
    pool: Array,
    out: Array,
    out_offsets: Array,
    progress: Array,
) -> int:
    """Go on from `progress` (text, read position, write position). Return why it stopped, or an unknown code point."""
    i, o = progress[1], progress[2]
    last, spare = offsets[len(offsets) - 1], len(out) - len(offsets) - 2 * BLOCK
    for text in range(progress[0], len(offsets) - 1):
        end = offsets[text + 1]
        while i < end:
            lead = as_int(data[at(i)])
            if lead < 0x80:
                while i + 8 <= end and load8(data, i) & _HIGH_BITS == 0:
                    for k in range(8):
                        packed = ascii[data[at(i + k)]]
                        store8(out, o, packed)
                        o += as_int(packed >> np.uint64(56))
                    i += 8
                while i < end and data[at(i)] < 0x80:
                    packed = ascii[data[at(i)]]
                    store8(out, o, packed)
                    o += as_int(packed >> np.uint64(56))
                    i += 1
                continue
            # The two bounds keep broken UTF-8 from an unchecked Arrow buffer inside the arrays.
            width = min(2 + (lead >= 0xE0) + (lead >= 0xF0), end - i)
            code = lead & (0x7F >> width)
            for k in range(1, width):
                code = code << 6 | data[at(i + k)] & 0x3F
            code = min(code, len(entries) - 1)
            entry = as_int(entries[at(code)])
            length = entry & 0xFF
            if entry <= _CONTEXTUAL or o + length + (last - i) * ascii_growth > spare:
                progress[0], progress[1], progress[2] = text, i, o
                return code if entry == _UNKNOWN else _NEEDS_CONTEXT if entry == _CONTEXTUAL else _NEEDS_ROOM
            copied = 0
            while copied < length:
                store8(out, o + copied, load8(pool, (entry >> 8) + copied))
                copied += 8
            i += width
            o += length
        out[at(o)] = GAP
        o += 1
        out_offsets[text + 1] = o
    for k in range(BLOCK):
        out[at(o + k)] = GAP
    return _DONE

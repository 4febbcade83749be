"""The terminal: the path that stands for standard input, and users' text made safe to print."""

import math
import re
import unicodedata
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

STANDARD_INPUT = Path("-")
_MOST_LISTED = 20

# Control characters, line breaks, the marks that reorder text, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(value: object, most: int | None = None) -> str:
    r"""One line in which nothing acts on a terminal, cut to `most` characters.

    >>> print(printable("a\x1b[2Jb\n"))
    a\x1b[2Jb\n
    """
    text = str(value)
    text = text if most is None or len(text) <= most else text[: most - 1] + "…"
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def amount(rows: float) -> str:
    """A number of rows, or a sum of their weights.

    >>> amount(1200), amount(1200.4), amount(0.12345)
    ('1,200', '1,200', '0.123')
    """
    return f"{rows:,.0f}" if rows >= 100 else f"{rows:.3g}"


def listed(names: Collection[str]) -> str:
    """The first few, quoted, for a message."""
    shown = ", ".join(map(repr, list(names)[:_MOST_LISTED]))
    return f"{shown}, ..." if len(names) > _MOST_LISTED else shown


def safe_json(value: object, indent: int | None = None) -> str:
    """JSON in which nothing acts on a terminal. NaN and infinity, which JSON lacks, become null."""
    import json

    text = json.dumps(_as_json(value), ensure_ascii=False, indent=indent)
    return _UNSAFE.sub(lambda match: match[0] if match[0] == "\n" else f"\\u{ord(match[0]):04x}", text)


def _as_json(value: Any) -> Any:
    if isinstance(value, str | int | None):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict) or hasattr(value, "__dataclass_fields__"):
        items = (value if isinstance(value, dict) else vars(value)).items()
        return {key if isinstance(key, str | int) else str(key): _as_json(item) for key, item in items}
    if isinstance(value, list | tuple):
        return list(map(_as_json, value))
    return _as_json(value.tolist()) if hasattr(value, "tolist") else str(value)


def aligned(rows: Sequence[Sequence[object]], sides: str) -> str:
    """Rows as lines in columns. `sides` has < or > for each column."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]

    def pad(cell: str, width: int, side: str) -> str:
        return f"{cell:{side}{width - _width(cell) + len(cell)}}"

    return "\n".join("  ".join(map(pad, row, widths, sides)).rstrip() for row in cells)


def _width(text: str) -> int:
    return sum(map(_character_width, text))


def _character_width(character: str) -> int:
    """East Asian characters take two cells of a terminal, and combining marks none."""
    if unicodedata.east_asian_width(character) in ("W", "F"):
        return 2
    return 0 if unicodedata.category(character) == "Mn" else 1

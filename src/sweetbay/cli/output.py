"""Results go to standard output, and everything else to standard error."""

import io
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from sweetbay.progress import progress as progress
from sweetbay.terminal import printable, safe_json


def say(message: str) -> None:
    with suppress(OSError):  # A log on a full disk must not change the outcome.
        print(printable(message), file=sys.stderr or io.StringIO())


def show(as_json: bool, figures: Any, text: Callable[[], str]) -> None:
    print(safe_json(figures, indent=2) if as_json else text())


def counted(number: int, thing: str, things: str = "") -> str:
    return f"{number:,} {thing if number == 1 else things or thing + 's'}"


def first_of(items: list[str], most: int, between: str = ", ") -> str:
    return between.join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")

"""Results go to standard output, and everything else to standard error."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from sweetbay.terminal import printable, safe_json


def say(message: str) -> None:
    with suppress(OSError):  # A log on a full disk must not change the outcome.
        print(printable(message), file=sys.stderr or io.StringIO())


def show(as_json: bool, figures: Any, text: Callable[[], str]) -> None:
    print(safe_json(figures, indent=2) if as_json else text())


def counted(number: int, thing: str, things: str = "") -> str:
    return f"{number:,} {thing if number == 1 else things or thing + 's'}"


@contextmanager
def progress(work: str, total: Callable[[], int | None]) -> Iterator[Callable[[int], None]]:
    """A function that moves a bar on. The bar shows on a terminal only, and goes when the work ends."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        bar = bars.add_task(work, total=total() or None)
        yield lambda amount: bars.advance(bar, amount)


def first_of(items: list[str], most: int, between: str = ", ") -> str:
    return between.join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")

"""Progress bars, on standard error. They show on a terminal only, and go when the work ends."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_lock = threading.Lock()


@contextmanager
def progress(work: str, total: Callable[[], int | None], shown: bool = True) -> Iterator[Callable[[int], None]]:
    """A function that moves a bar on. Work inside other work gets a bar below that one's."""
    if not (shown and sys.stderr and sys.stderr.isatty()):
        yield lambda _: None
        return
    with _lock:
        bars = _bars()
        bar = bars.add_task(work, total=total() or None)
        bars.start()
    try:
        yield lambda amount: bars.advance(bar, amount)
    finally:
        with _lock:
            if len(bars.task_ids) == 1:
                bars.stop()
                _bars.cache_clear()
            else:
                bars.remove_task(bar)


@cache
def _bars() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress

    return Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)

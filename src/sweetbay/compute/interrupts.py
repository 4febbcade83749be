"""Keep Ctrl-C from stopping a change halfway."""

import _signal as signal  # type: ignore[import-not-found]  # `signal` wraps these in enums, at ten times the cost.
import ctypes
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# Those whose handlers commonly raise: Ctrl-C, a request to end, and time limits.
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGALRM", "SIGUSR1") if hasattr(signal, name)]
_sigaction = ctypes.PyDLL(None).sigaction if os.name == "posix" else lambda *_: 0
_Action = ctypes.c_uint64 * 32  # Room for any system's `struct sigaction`.


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Python's signal handlers wait until the block has ended. They only ever run in the main thread."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handlers: dict[int, Any] = {number: signal.getsignal(number) for number in _SIGNALS}
    handlers = {number: handler for number, handler in handlers.items() if callable(handler)}
    # `signal.signal` also replaces what Python does not know of: a C library's own handler, and asyncio's flags.
    actions = {number: _Action() for number in handlers}
    for number, action in actions.items():
        _sigaction(number, None, action)
    waiting: dict[int, Any] = {}
    try:
        for number in handlers:
            signal.signal(number, waiting.__setitem__)
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
            _sigaction(number, actions[number], None)
        for number, frame in waiting.items():
            handlers[number](number, frame)

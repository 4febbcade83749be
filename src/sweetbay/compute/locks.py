"""A lock for something that many threads read and one changes."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class ReadWriteLock:
    """`with lock:` reads, and `with lock.writing():` writes. A waiting writer goes before later readers."""

    def __init__(self) -> None:
        self._door, self._readers_left = threading.Lock(), threading.Condition(threading.Lock())
        self._readers = 0

    def __enter__(self) -> None:
        with self._door, self._readers_left:
            self._readers += 1

    def __exit__(self, *_: object) -> None:
        with self._readers_left:
            self._readers -= 1
            self._readers_left.notify()

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._door:
            with self._readers_left:
                self._readers_left.wait_for(lambda: not self._readers)
            yield

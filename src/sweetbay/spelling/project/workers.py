"""Find the prose of files on all cores, once there are enough of them to pay for starting processes."""

from collections.abc import Sequence
from concurrent.futures import Executor, Future

from sweetbay.compute.processes import follow_the_parent
from sweetbay.spelling.prose.kinds import prose_of

_ALONE = 400_000  # Characters, which take about as long as a process does to start.


class Workers:
    def __init__(self, count: int) -> None:
        self._count, self._characters = count, 0
        self._pool: Executor | None = None

    def prose_of(self, text: str, kind: str, positions: Sequence[int] | None) -> Future[str]:
        if self._pool is None and self._count > 1 and self._characters > _ALONE:
            self._pool = _started(self._count)
            self._count = self._count if self._pool else 1
        if self._pool and kind != "text":
            return self._pool.submit(prose_of, text, kind, positions)
        if kind != "text":  # Plain text needs no lexer.
            self._characters += positions[-1] if positions else len(text)
        done = Future[str]()
        done.set_result(prose_of(text, kind, positions))
        return done

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)


def _started(count: int) -> Executor | None:
    """None on a system without the locks that processes share. Forking is not safe beside the search's threads."""
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    try:
        return ProcessPoolExecutor(min(count, 16), get_context("spawn"), follow_the_parent)
    except (OSError, NotImplementedError):
        return None

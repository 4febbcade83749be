"""Many messages -> their token ids, on all cores."""

import gc
from array import array
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import accumulate, chain, islice
from typing import TYPE_CHECKING, Any, TypeVar

from sweetbay.compute.processes import follow_the_parent
from sweetbay.compute.threads import thread_count
from sweetbay.mail.mime import MOST_BYTES
from sweetbay.mail.strings import Strings
from sweetbay.mail.tokens import TokenIds, id_of, passages_in, tokens_of

if TYPE_CHECKING:
    from sweetbay.mail.packing import IdRuns

Result = TypeVar("Result")

_BYTES_IN_A_TASK, _MESSAGES_IN_A_TASK = 1 << 20, 100
_WORTH_PROCESSES, _WORTH_COMPILED = 2, 12  # Tasks. Loading the compiled scanner takes as long as a thousand messages.
_MOST_WORKERS, _MOST_PARSERS = 8, 3
_TASKS_AHEAD = 40


def token_ids(messages: Iterable[bytes]) -> Iterator[list[TokenIds]]:
    """The ids of canonical messages, in order and some at a time. The more there are, the more is worth loading."""
    rest, cores = _tasks(messages), thread_count()
    first = list(islice(rest, _WORTH_COMPILED))
    if len(first) < _WORTH_PROCESSES:
        for task in first:
            yield [tokens_of(passages_in(message)).packed() for message in task]
    elif len(first) < _WORTH_COMPILED:
        for tagged, words in _in_processes(_hashed_tokens, first, min(cores, _MOST_WORKERS) if cores > 1 else 0):
            from sweetbay.mail.packing import packed  # The workers are busy by now, and go on while NumPy loads.

            yield packed([tagged], words)
    else:
        scanner = None
        # This process scans, which takes a core and keeps up with only a few that parse.
        for passages in _in_processes(_passages, chain(first, rest), min(cores - 1, _MOST_PARSERS)):
            if scanner is None:  # Likewise while Numba loads.
                from sweetbay.mail.scanning import Scanner

                scanner = Scanner()
            yield scanner.token_ids(passages)


def _passages(task: list[bytes]) -> list[Strings]:
    return list(map(Strings.of, zip(*map(passages_in, task), strict=True)))


def _hashed_tokens(task: list[bytes]) -> list["IdRuns"]:
    """The ids of the messages' tagged tokens, and of their words. NumPy drops repeats far sooner than sets do."""
    return [
        (array("q", list(map(id_of, chain.from_iterable(lists)))), list(accumulate(map(len, lists), initial=0)))
        for lists in zip(*(tokens_of(passages_in(message)) for message in task), strict=True)
    ]


def _tasks(messages: Iterable[bytes]) -> Iterator[list[bytes]]:
    task, size = [], 0
    for message in messages:
        task.append(message[:MOST_BYTES])
        size += len(task[-1])
        if size > _BYTES_IN_A_TASK or len(task) == _MESSAGES_IN_A_TASK:
            yield task
            task, size = [], 0
    if task:
        yield task


def _start_worker() -> None:
    follow_the_parent()
    gc.freeze()  # Else collecting garbage would copy every page that the worker shares with its parent.


def _widen_pipes(pool: Any) -> None:
    """A task goes through a pipe of the usual size in sixteen turns, and each wakes two processes.

    Only Linux can widen a pipe, and the pool's are private. Where this fails, the work takes a little longer.
    """
    with suppress(ImportError, AttributeError, OSError):
        import fcntl

        for queue in (pool._call_queue, pool._result_queue):
            fcntl.fcntl(queue._writer.fileno(), fcntl.F_SETPIPE_SZ, _BYTES_IN_A_TASK)


def _in_processes(
    work: Callable[[list[bytes]], Result], tasks: Iterable[list[bytes]], workers: int
) -> Iterator[Result]:
    """`work(task)` for each, in order. With no workers, this process does it."""
    from concurrent.futures import Future, ProcessPoolExecutor

    if not workers:
        yield from map(work, tasks)
        return
    with ProcessPoolExecutor(workers, initializer=_start_worker) as pool:
        _widen_pipes(pool)
        running: deque[Future[Result]] = deque()
        for task in tasks:
            running.append(pool.submit(work, task))
            if len(running) > _TASKS_AHEAD:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

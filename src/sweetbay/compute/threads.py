"""The one thread pool, and how many threads it uses. A forked child builds its own."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from itertools import count, islice, pairwise
from numbers import Integral
from typing import Any, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

# Waking a thread costs about as much as this many steps of a kernel, so no task is smaller.
TASK_WORK = 1 << 18

_chosen_threads: int | None = None


def set_threads(threads: int | None) -> int | None:
    """Use this many threads from now on, in all of Sweetbay and in no other library. Return the setting before.

    None is the default: `NUMBA_NUM_THREADS` if that is set, and else one for each core that the caller may run on.

    >>> before = set_threads(1)
    >>> set_threads(before)
    1
    """
    global _chosen_threads
    if threads is not None and (isinstance(threads, bool) or not isinstance(threads, Integral) or threads < 1):
        raise ValueError(
            f"The number of threads must be a whole number from 1 up, or None for the default: {threads!r}"
        )
    before, _chosen_threads = _chosen_threads, None if threads is None else int(threads)
    return before


def thread_count() -> int:
    if _chosen_threads is not None:
        return _chosen_threads
    if (named := os.environ.get("NUMBA_NUM_THREADS", "")).isdecimal():  # joblib sets it in its workers.
        return max(int(named), 1)
    return len(_allowed_cores())


def _allowed_cores() -> frozenset[int]:
    """The calling thread's CPU affinity, as it is now."""
    return frozenset(os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1))


@lru_cache(maxsize=1)
def _pool(helpers: int, cores: frozenset[int]) -> ThreadPoolExecutor:
    """A thread keeps the affinity that it started with, so other cores get a new pool. The old one's threads end."""
    return ThreadPoolExecutor(helpers, thread_name_prefix="sweetbay")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def in_workers(work: Callable[[Task, int], Result], tasks: Sequence[Task]) -> list[Result]:
    """`work(task, worker)` for each task, in order. No two calls with one worker number overlap.

    The caller works too and never waits for a helper that has not started, so calls may nest or come from many threads.
    """
    if len(tasks) <= 1 or (threads := thread_count()) == 1:
        return [work(task, 0) for task in tasks]
    results: list[Any] = [None] * len(tasks)
    errors: dict[int, BaseException] = {}
    tickets = count()

    def drain(worker: int) -> None:
        while not errors and (ticket := next(tickets)) < len(tasks):
            try:
                results[ticket] = work(tasks[ticket], worker)
            except BaseException as error:
                errors[ticket] = error

    helpers: list[Future[None]] = []
    with suppress(RuntimeError):  # The pool takes no work once the interpreter is shutting down.
        pool = _pool(threads - 1, _allowed_cores())
        helpers.extend(pool.submit(drain, worker) for worker in range(1, min(threads, len(tasks))))
    drain(0)
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    if errors:
        raise errors[min(errors)]
    return results


def in_threads(work: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    """`work(task)` for each task, in order."""
    return [work(tasks[0])] if len(tasks) == 1 else in_workers(lambda task, _: work(task), tasks)


def in_threads_if(is_worth_it: bool, work: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    """Tasks that spend most of their time in Python only wait for each other's turn at the interpreter."""
    return in_threads(work, tasks) if is_worth_it else list(map(work, tasks))


def ahead(items: Iterable[Result]) -> Iterator[Result]:
    """The same items, each drawn on another thread while the caller works on the one before."""
    source = iter(items)
    with ThreadPoolExecutor(1, thread_name_prefix="sweetbay-reader") as reader:
        coming: Future[list[Result]] = reader.submit(list, islice(source, 1))
        while drawn := coming.result():
            coming = reader.submit(list, islice(source, 1))
            yield drawn.pop()


def split(length: int, work: float, most: int | None = None) -> list[slice]:
    """Cut `range(length)`, which costs `work` steps in all, into even tasks.

    The cuts never depend on the number of threads, so neither does a sum of floats.
    """
    parts = max(1, min(length, int(work // TASK_WORK), length if most is None else most))
    return [slice(*ends) for ends in pairwise(length * part // parts for part in range(parts + 1))]

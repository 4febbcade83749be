"""Many messages at once, on all cores."""

import gc
import os
import signal
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import closing
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from sweetbay.mail.evidence import evidence_in
from sweetbay.mail.scoring import LEAST_MESSAGES, Cutoffs, Scorer, Verdict
from sweetbay.mail.spam_filter import SpamFilter, lesson
from sweetbay.mail.store import Store, unpack

_BYTES_IN_A_TASK = 1 << 18
_MESSAGES_IN_A_TRANSACTION = 800
_WORTH_LOADING = 200  # For this many messages, reading all telling tokens beats looking each one up.
_MOST_WORKERS = 8


def update(path: Path, messages: Iterable[tuple[bytes, bool | None]], create: bool) -> Counter[str]:
    """Learn each (raw, is spam), or with None forget it. Count the outcomes."""
    lessons, outcomes, store = _in_processes(lesson, messages), Counter[str](), None
    try:
        while batch := list(islice(lessons, _MESSAGES_IN_A_TRANSACTION)):
            store = store or Store(path, create)  # Not before the workers have started: a connection must not fork.
            outcomes.update(store.update(batch))
    finally:
        if store:
            store.close()
    return outcomes


def check(path: Path, cutoffs: Cutoffs, messages: Iterable[tuple[bytes, str]]) -> Iterator[tuple[str, Verdict]]:
    """The verdict on each (raw, name)."""
    rest = iter(messages)
    first = list(islice(rest, _WORTH_LOADING))
    with SpamFilter(path, spam_cutoff=cutoffs.spam, ham_cutoff=cutoffs.ham) as spam_filter:
        spam_filter.open()
        if len(first) < _WORTH_LOADING:
            yield from ((name, spam_filter.check(raw, reasons=0)) for raw, name in first)
            return
    try:
        yield from _in_processes(partial(_check, path, cutoffs), chain(first, rest))
    finally:
        _telling_tokens.cache_clear()


def cross_validate(messages: Iterable[tuple[bytes, bool]], cutoffs: Cutoffs, folds: int) -> list[tuple[bool, Verdict]]:
    """Each distinct message's label, and the verdict of counts without its fold. No database is touched."""
    lessons = {digest: (is_spam, ids) for digest, is_spam, ids in _in_processes(lesson, messages)}
    dealt = [packed for _, packed in sorted(lessons.items(), key=lambda item: (item[1][0], item[0]))]
    counts, results = (Counter[int](), Counter[int]()), []
    for is_spam, ids in dealt:
        counts[is_spam].update(unpack(ids))
    for fold in range(folds):
        held_out = [(is_spam, unpack(ids)) for is_spam, ids in dealt[fold::folds]]
        removed = [
            Counter(chain.from_iterable(ids for is_spam, ids in held_out if is_spam == kind)) for kind in (False, True)
        ]
        rest = Counter(is_spam for is_spam, _ in dealt) - Counter(is_spam for is_spam, _ in held_out)
        scorer = Scorer(rest[True], rest[False], cutoffs)
        telling, tokens = cache(scorer.telling), removed[0].keys() | removed[1].keys()
        left = {n: telling(counts[1][n] - removed[1][n], counts[0][n] - removed[0][n]) for n in tokens}
        results += [(is_spam, scorer.verdict(map(left.__getitem__, ids))) for is_spam, ids in held_out]
    return results


@cache
def _telling_tokens(path: Path, cutoffs: Cutoffs) -> tuple[Scorer, dict[int, float]]:
    with closing(Store(path, create=False)) as store:
        totals, rows = store.all_from(LEAST_MESSAGES)
    scorer = Scorer(*totals, cutoffs)
    telling = cache(scorer.telling)
    return scorer, {number: weight for spam, ham, number in rows if (weight := telling(spam, ham))}


def _check(path: Path, cutoffs: Cutoffs, raw: bytes, name: str) -> tuple[str, Verdict]:
    scorer, weights = _telling_tokens(path, cutoffs)
    return name, scorer.verdict(map(weights.get, evidence_in(raw).ids()))


def _each(work: Callable[..., Any], task: list[tuple[Any, ...]]) -> list[Any]:
    return [work(*arguments) for arguments in task]


def _tasks(messages: Iterable[tuple[Any, ...]]) -> Iterator[list[tuple[Any, ...]]]:
    task, size = [], 0
    for message in messages:
        task.append(message)
        if (size := size + len(message[0]) + 1000) > _BYTES_IN_A_TASK:
            yield task
            task, size = [], 0
    yield task


def _start_worker() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""
    import multiprocessing
    import threading

    def watch(parent: Any) -> None:
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()
    threading.Thread(target=watch, args=[multiprocessing.parent_process()], daemon=True).start()


def _in_processes(work: Callable[..., Any], messages: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
    """`work(*message)` for each, in order. A few messages are not worth starting processes for."""
    tasks, workers = _tasks(messages), min(os.cpu_count() or 1, _MOST_WORKERS)
    first = list(islice(tasks, 4))
    if len(first) < 4 or workers == 1:
        yield from chain.from_iterable(_each(work, task) for task in chain(first, tasks))
        return
    with ProcessPoolExecutor(workers, initializer=_start_worker) as pool:
        running: deque[Future[list[Any]]] = deque()
        for task in chain(first, tasks):
            running.append(pool.submit(_each, work, task))
            if len(running) > 32 * workers:
                yield from running.popleft().result()
        for future in running:
            yield from future.result()

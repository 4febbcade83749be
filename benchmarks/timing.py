"""Time two sides of one job in turn, and print their ratio."""

import gc
import statistics
import time

ROUNDS = 5
PATIENCE = 4.0  # Seconds after which a side stops repeating.


def seconds(work):
    """One timing. Work that takes under 20 ms is repeated for that long, and averaged."""
    gc.collect()
    calls, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < 0.02 or not calls:
        work()
        calls += 1
    return elapsed / calls


def medians(ours, theirs):
    """The median seconds of each side. Ours runs once beforehand, so that its kernels are compiled."""
    ours()
    times = [], []
    for _ in range(ROUNDS):
        for work, taken in zip((ours, theirs), times, strict=True):
            if sum(taken) < PATIENCE:
                taken.append(seconds(work))
    return tuple(map(statistics.median, times))


def duration(seconds):
    if seconds < 0.9995e-3:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def heading(title, *columns):
    columns = columns or ("work", "Sweetbay", "peer", "times faster", "goal")
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def report(work, ours, theirs, goal):
    ratio = theirs / ours
    decimals = 1 if ratio >= 2 else 2 if ratio >= 0.01 else 4
    row(work, duration(ours), duration(theirs), f"{ratio:.{decimals}f}", f"{goal} MISSED" if ratio < goal else goal)
    return ratio


def race(work, ours, theirs, goal):
    return report(work, *medians(ours, theirs), goal)

"""Counts of terms: P(row | c) is proportional to the product of P(term | c) ** count."""

import math
from typing import Any

import numpy as np

from sweetbay.compute.intrinsics import prefetch, trailing_zeros
from sweetbay.compute.kernel import Array, at, kernel
from sweetbay.compute.threads import in_threads, split
from sweetbay.likelihoods import blocks, count_cells
from sweetbay.likelihoods.count_cells import as_count

_AHEAD = 24  # Counts are prefetched so many terms ahead.


def count(X: Any, labels: Array, weights: Array, classes: int, threshold: float | None, signed: bool) -> Array:
    """(classes, terms): the weighted sum of each class's rows."""
    parts = blocks.parts(X, classes * X.shape[1])
    # A table too large to copy for each run of rows is shared, and each task takes some of the classes.
    groups = 1 if blocks.is_dense(X) or len(parts) > 1 else len(split(classes, X.size, most=4))
    tables = [np.zeros((classes, X.shape[1])) for _ in parts]

    def add(task: int) -> None:
        part, group = divmod(task, groups)
        for block in blocks.blocks(X, parts[part]):
            rows = labels[block], weights[block], labels[block] % groups == group
            count_cells.check(
                _add_rows(*blocks.cells(X, block), count_cells.for_kernel(threshold), *rows, tables[part]), signed
            )

    in_threads(add, range(len(parts) * groups))
    for table in tables[1:]:
        tables[0] += table
    return tables[0]


def log_probabilities(counts: Array, alpha: Array) -> Array:
    """(terms, classes): log((count + alpha) / the class's sum of those). Without any, all terms are equally likely."""
    cuts = split(len(counts), counts.size // 4)
    totals = np.concatenate(in_threads(lambda cut: counts[cut].sum(1), cuts)) + alpha.sum()
    table = log_shares(counts, alpha, totals)
    table[:, totals == 0] = -math.log(counts.shape[1])
    return table


def log_shares(counts: Array, base: Array, totals: Array, sign: float = 1.0) -> Array:
    """(terms, classes): sign * log((base[term] + sign * counts[c, term]) / totals[c])."""
    table = np.empty(counts.shape[::-1])
    with np.errstate(divide="ignore"):
        log_totals = np.log(totals)
    cuts = split(len(table), table.size)
    in_threads(lambda cut: _log_shares(counts, base, log_totals, sign, cut.start, cut.stop, table), cuts)
    return table


@kernel
def _add_rows(
    data: Array,
    indices: Array,
    indptr: Array,
    threshold: float,
    labels: Array,
    weights: Array,
    wanted: Array,
    counts: Array,
) -> int:
    """Add the wanted rows to their classes' counts. Dense rows have no `indices`. Return the cells' faults."""
    faults = 0
    for row in range(len(labels)):
        if not wanted[row]:
            continue
        label, weight, start, stop = at(labels[row]), weights[row], indptr[row], indptr[row + 1]
        if len(indices):
            for i in range(start, stop):
                prefetch(counts, labels[row] * counts.shape[1] + indices[at(min(i + _AHEAD, len(indices) - 1))])
                value, fault = as_count(data[at(i)], threshold)
                counts[label, at(indices[at(i)])] += weight * value
                faults |= fault
        else:
            for term in range(stop - start):
                value, fault = as_count(data[at(start + term)], threshold)
                counts[label, term] += weight * value
                faults |= fault
    return faults


@kernel
def _log_shares(
    counts: Array, base: Array, log_totals: Array, sign: float, start: int, stop: int, table: Array
) -> None:
    """Most classes lack most terms. So 64 terms are filled as if all did, and a bit mask then finds the others."""
    last = log_base = math.nan
    for first in range(start, stop, 64):
        terms = min(64, stop - first)
        for term in range(first, first + terms):
            if base[at(term)] != last:
                last, log_base = base[at(term)], math.log(base[at(term)])
            for c in range(len(counts)):
                table[at(term), c] = sign * (log_base - log_totals[c])
        for c in range(len(counts)):
            had = np.uint64(0)
            for k in range(terms):
                had |= np.uint64(counts[c, at(first + k)] != 0) << np.uint64(k)
            while had:
                own = at(first + trailing_zeros(had))
                table[own, c] = sign * (math.log(base[own] + sign * counts[c, own]) - log_totals[c])
                had &= had - np.uint64(1)

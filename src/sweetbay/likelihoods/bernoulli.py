"""Presence of terms: P(row | c) is the product of P(term | c) over those present and 1 - P(term | c) over the rest."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from sweetbay.compute.kernel import GOLDEN, Array, at, kernel
from sweetbay.compute.threads import in_threads, split
from sweetbay.likelihoods import linear, multinomial

_MEMO_BITS = 12


def log_probabilities(counts: Array, rows: Array, alpha: Array) -> Array:
    """(terms, classes): log((rows with the term + alpha) / (rows + 2 alpha)), or log 1/2 where that is 0 / 0."""
    if alpha.min() == alpha.max():
        totals = rows + 2 * alpha[0]
        table = multinomial.log_shares(counts, alpha, totals)
        table[:, totals == 0] = math.log(0.5)
        return table
    with np.errstate(divide="ignore", invalid="ignore"):
        totals = rows + 2 * alpha[:, None]
        return np.ascontiguousarray(np.log(np.where(totals == 0, 0.5, (counts.T + alpha[:, None]) / totals)))


def scorer(X: Any, table: Array, log_prior: Array, threshold: float | None) -> Callable[[slice, Array], None]:
    """Start from the row with no terms, and add each present term's log-odds."""
    odds = np.empty_like(table)

    def prepare(cut: slice) -> tuple[Array, int]:
        absent, memo = np.zeros(table.shape[1]), np.full((1 << _MEMO_BITS, 2), np.nan)
        return absent, _log_odds(table[cut], table[cut].view(np.uint64), memo, odds[cut], absent)

    absent, certainties = zip(*in_threads(prepare, split(len(table), table.size // 2)), strict=True)
    offset = log_prior + sum(absent)
    # Without smoothing, a class may have had a term in every row. Then a row that lacks it cannot be of that class.
    required = (table >= 0).astype(np.float64) if any(certainties) else None
    needed = None if required is None else required.sum(0)

    add_odds = linear.scorer(X, odds, offset, threshold)

    def score(block: slice, out: Array) -> None:
        add_odds(block, out)
        if required is not None and needed is not None:
            surplus = np.empty_like(out)
            linear.score(X, block, required, -needed, surplus, threshold)
            out[surplus < 0] = -np.inf

    return score


@kernel
def _log_odds(table: Array, bits: Array, memo: Array, odds: Array, absent: Array) -> int:
    """odds = log p - log(1 - p), and absent = the sum of log(1 - p). Cells with p = 1 add nothing and are counted.

    Counts are small whole numbers, so a few values of log p fill the table, and `memo` remembers their log(1 - p).
    """
    certain = 0
    for term in range(len(table)):
        for c in range(len(absent)):
            log_p, slot = table[term, c], at(bits[term, c] * GOLDEN >> np.uint64(64 - _MEMO_BITS))
            if log_p >= 0:
                odds[term, c] = 0.0
                certain += 1
                continue
            if memo[slot, 0] != log_p:
                memo[slot, 0], memo[slot, 1] = log_p, math.log(-math.expm1(log_p))
            odds[term, c] = log_p - memo[slot, 1]
            absent[c] += memo[slot, 1]
    return certain

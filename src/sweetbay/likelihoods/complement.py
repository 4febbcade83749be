"""Complement naive Bayes (Rennie and others, 2003): a term speaks for a class when the other classes seldom use it."""

import numpy as np

from sweetbay.compute.kernel import Array, at, kernel
from sweetbay.compute.threads import in_threads, split


def weights(counts: Array, term_totals: Array, alpha: Array, norm: bool) -> Array:
    """(terms, classes): -log P(term | not c). With `norm`, each class's weights are scaled to sum to 1."""
    table = np.empty(counts.shape[::-1])
    cuts = split(len(table), table.size)

    def totals(cut: slice) -> Array:
        return (term_totals[cut] + alpha[cut] - counts[:, cut]).sum(1)

    others = sum(in_threads(totals, cuts))
    with np.errstate(divide="ignore", invalid="ignore"):
        smoothed, log_others = term_totals + alpha, np.log(others)
        in_threads(lambda cut: _weights(counts, smoothed, log_others, cut.start, cut.stop, table), cuts)
        table[:, others == 0] = np.log(len(table))
        if norm:
            sums = table.sum(0)
            # Without smoothing a weight can be infinite, and with one term it is 0. Those that dominate share equally.
            for c in np.flatnonzero(np.isinf(sums) | (sums == 0)):
                table[:, c] = table[:, c] == sums[c]
                sums[c] = table[:, c].sum()
            table /= sums
    return table


@kernel
def _weights(counts: Array, smoothed: Array, log_others: Array, start: int, stop: int, table: Array) -> None:
    for term in range(start, stop):
        everywhere = np.log(smoothed[at(term)])
        for c in range(len(counts)):
            own = counts[c, at(term)]
            table[at(term), c] = log_others[c] - (np.log(smoothed[at(term)] - own) if own else everywhere)

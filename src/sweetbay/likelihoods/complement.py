"""Complement naive Bayes (Rennie and others, 2003): a term speaks for a class when the other classes seldom use it."""

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.compute.threads import in_threads, split
from sweetbay.likelihoods import multinomial


def weights(counts: Array, term_totals: Array, alpha: Array, norm: bool) -> Array:
    """(terms, classes): -log P(term | not c). With `norm`, each class's weights are scaled to sum to 1."""
    smoothed = term_totals + alpha
    parts = in_threads(lambda cut: (smoothed[cut] - counts[:, cut]).sum(1), split(len(alpha), counts.size))
    others = np.sum(parts, axis=0)
    table = multinomial.log_shares(counts, smoothed, others, sign=-1.0)
    with np.errstate(divide="ignore", invalid="ignore"):
        table[:, others == 0] = np.log(len(table))
        if norm:
            sums = table.sum(0)
            # Without smoothing a weight can be infinite, and with one term it is 0. Those that dominate share equally.
            for c in np.flatnonzero(np.isinf(sums) | (sums == 0)):
                table[:, c] = table[:, c] == sums[c]
                sums[c] = table[:, c].sum()
            table /= sums
    return table

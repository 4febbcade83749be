"""Keep the number of terms under a limit, by dropping the rarest."""

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.likelihoods.term_counts import TermCounts
from sweetbay.model.term_table import TermTable

MAX_TERMS = 10_000_000
_COMMON = 1 << 16  # Terms in more rows than this are not told apart.


def drop_rarest(tables: list[TermTable], most: int) -> bool:
    """Zero the counts of the rarest terms, if over `most` have any. Return whether they did.

    Half stay, which leaves room for new terms, so that pruning is seldom needed. The longer the stream, the more
    classes have each of those. So that memory levels off all the same, as few as a quarter stay then.
    """
    terms, entries = np.sum([_by_rows(table.counts) for table in tables], axis=0)[:, ::-1].cumsum(1)[:, ::-1]
    if terms[1] <= most:  # The excess is of terms that were forgotten.
        return False
    staying = int(np.clip(terms[np.argmax(entries <= 2 * most)], most // 4, most // 2))
    least = int(np.argmax(terms <= staying))
    # Equally rare terms go together, unless that would leave next to none.
    spare = staying - int(terms[least]) if terms[least] < most // 16 else 0
    for table in tables:
        rows = table.counts.rows()
        tied = np.flatnonzero(np.minimum(rows, _COMMON) == least - 1)[:spare] if spare else rows[:0]
        kept, spare = rows[tied], spare - len(tied)
        rows *= rows >= least if least <= _COMMON else False
        rows[tied] = kept
    return True


def _by_rows(counts: TermCounts) -> list[Array]:
    """For each number of rows: how many terms are in so many, and how many entries those have."""
    rows = np.minimum(counts.rows(), _COMMON)
    return [np.bincount(rows, weights, _COMMON + 2) for weights in (None, counts.sizes())]

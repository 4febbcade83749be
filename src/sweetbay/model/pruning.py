"""Keep the number of terms under a limit, by dropping the rarest."""

from collections.abc import Iterable

import numpy as np

from sweetbay.model.term_table import TermTable

MAX_TERMS = 10_000_000
_COMMON = 1 << 16  # Terms in more rows than this are not told apart.


def drop_rarest(tables: Iterable[TermTable], most: int) -> list[TermTable]:
    """Zero the counts of all but `most` / 2 terms at most, if there are over `most`. Return the tables that changed.

    Going down to half leaves room for new terms, so that pruning is seldom needed.
    """
    tables = list(tables)
    if sum(len(table.vocabulary) for table in tables) <= most:
        return []
    sizes = [np.bincount(np.minimum(table.counts.rows(), _COMMON), minlength=_COMMON + 2) for table in tables]
    from_here_up = np.sum(sizes, axis=0)[::-1].cumsum()[::-1]
    if from_here_up[1] <= most:  # The excess is of terms that were forgotten.
        return []
    least = int(np.argmax(from_here_up <= most // 2))
    # Equally rare terms go together, unless that would leave next to none.
    spare = most // 2 - from_here_up[least] if from_here_up[least] < most // 16 else 0
    for table in tables:
        rows = table.counts.rows()
        tied = (
            np.flatnonzero(rows >= least - 1 if least > _COMMON else rows == least - 1)[:spare] if spare else rows[:0]
        )
        kept, spare = rows[tied], spare - len(tied)
        rows *= rows >= least if least <= _COMMON else False
        rows[tied] = kept
    return tables

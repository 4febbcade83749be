"""How rare a cell is in its column, whatever the class: the share of the learned rows whose cell is at least as odd."""

from collections.abc import Callable

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.model.cells import Cells, Coded
from sweetbay.model.targets import ONE
from sweetbay.model.views import histogram
from sweetbay.model.views.histogram import CLASS_BITS, CLASS_MASK, Histogram
from sweetbay.model.views.term_table import TermTable

Rarity = Callable[[Cells], Array]  # It gives NaN for a missing cell.


def of_categories(table: TermTable) -> Rarity:
    """A value of n rows is as odd as those of n + 1 rows were before their last came (Good and Turing)."""
    rows = np.append(table.counts.rows(), 0)
    sizes, values = np.unique(rows, return_counts=True)
    up_to = np.append(0, (sizes * values).cumsum())

    def rarity(cells: Coded) -> Array:
        numbers = table.number(cells.values.spans(), learn=False)
        own = rows[np.minimum(numbers, len(rows) - 1)]
        shares = (up_to[sizes.searchsorted(own + 1, "right")] + 1) / (up_to[-1] + 1)
        return np.append(shares, np.nan)[cells.codes]

    return rarity


def of_numbers(counted: Histogram, to_rows: Array, classes: slice) -> Rarity:
    """Twice the nearer tail. Beyond the learned range, it falls with the fourth power of the distance.

    `to_rows` turns each class's weights into rows, and only these `classes` are summed.
    """
    factors = np.zeros(len(to_rows))
    factors[classes] = to_rows[classes]
    rows = np.bincount(counted.entries >> CLASS_BITS, counted.weights / ONE * factors[counted.entries & CLASS_MASK])
    below, keys = np.append(0, rows.cumsum()), counted.keys

    def rarity(values: Array) -> Array:
        if not len(keys):
            return np.full(len(values), np.nan)
        asked, codes = histogram.buckets(values, counted.shift)
        tails = np.minimum(below[keys.searchsorted(asked, "right")], below[-1] - below[keys.searchsorted(asked)])
        # Halves cannot overflow when they are subtracted.
        (low, high), halves = counted.numbers(keys[[0, -1]]) / 2, counted.numbers(asked) / 2
        with np.errstate(over="ignore"):
            beyond = np.abs(halves - np.clip(halves, low, high)) / (high - low or abs(high) or 1)
            shares = np.minimum((2 * tails + 1) / (below[-1] + 1), 1) / (1 + 2 * beyond) ** 4
        return np.append(shares, np.nan)[codes]

    return rarity

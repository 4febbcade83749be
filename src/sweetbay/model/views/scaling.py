"""How a view is to read each class's counts.

Several scores of a text grow with a class's size, and the blend has learned to read them at the sizes that it was tuned
on. So after an update each class is scaled back to its share at tuning, and the prior alone carries the new mix.

    factor = (growth / the class's own growth) * growth ** -0.2

Fewer rows can be imitated well, and more rows cannot, since their new terms are unknown. So `growth` is the harmonic
mean over the classes, which lies near the least of them, and no class is scaled up far.
"""

from typing import NamedTuple

import numpy as np

from sweetbay.compute.kernel import Array, as_float, kernel, step
from sweetbay.model.targets import ONE

_GROWTH_POWER = 0.8  # The model as a whole is read as a little smaller than it has grown, or it would be too sure.
_UNSTEADY_POWER = 0.2  # A blend without a steady fit holds only near the size that it was tuned on.
_FEW_ROWS = 15  # The share of a class that had about so few rows at tuning was mostly chance, and binds only in part.
_MOST_FACTOR = 3.0  # Past it, each term of a class that is nearly forgotten would outvote the rest of a text.


class Scaling(NamedTuple):
    """Each has an item for each class. The last two are factors."""

    rows: Array
    to_rows: Array  # Makes the class's mean weight 1, so that smoothing does not depend on the size of weights.
    to_tuned_mix: Array  # Makes its share of the rows what it was at tuning.

    @classmethod
    def of(cls, rows: Array, weights: Array, tuned_rows: Array | None = None, steady: bool = True) -> "Scaling":
        """From each class's rows and their summed weight now, and its rows at tuning.

        `steady` says whether the blend has a steady fit.

        >>> rows = np.array([3000, 1000])
        >>> scaling = Scaling.of(rows, rows * ONE * [1, 4], tuned_rows=np.array([2000, 2000]))
        >>> scaling.to_rows.tolist(), scaling.to_tuned_mix.round(2).tolist()
        ([1.0, 0.25], [0.53, 1.59])
        """
        factors = np.ones((2, len(rows)))
        _factors(rows, weights, np.zeros_like(rows) if tuned_rows is None else tuned_rows, steady, factors)
        return cls(rows, factors[0], factors[1])

    @property
    def classes(self) -> int:
        return len(self.to_rows)


@kernel
def _factors(rows: Array, weights: Array, tuned_rows: Array, steady: bool, out: Array) -> None:
    votes = inverse_growth = 0.0
    for c in range(len(rows)):
        if rows[c] > 0:
            vote = _certainty(tuned_rows[c]) * _certainty(rows[c])
            votes, inverse_growth = votes + vote, inverse_growth + vote * (tuned_rows[c] / rows[c])
    growth = votes / inverse_growth if votes else 1.0
    overall = growth ** ((_GROWTH_POWER if steady or growth < 1 else _UNSTEADY_POWER) - 1)
    for c in range(len(rows)):
        if rows[c] > 0 and weights[c] > 0:
            out[0, c] = rows[c] * float(ONE) / weights[c]
        out[1, c] = overall
        if rows[c] > 0 and tuned_rows[c] > 0:
            out[1, c] *= min((tuned_rows[c] * growth / rows[c]) ** _certainty(tuned_rows[c]), _MOST_FACTOR)


@step
def _certainty(rows: int) -> float:
    """From 0 for no rows to 1 for many."""
    square = as_float(rows) * rows  # `**` would have Numba compile a function for powers.
    return square / (_FEW_ROWS * _FEW_ROWS + square)

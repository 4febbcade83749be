"""The head for several labels a row. Each label is a choice between two classes: the label, and its absence.

P(label | row) = 1 / (1 + exp(-logit))

The class of all rows stands for the absence. Views give it no evidence, and its logit is 0.
"""

from typing import NamedTuple

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.model.all_rows import ALL_ROWS, label_shares
from sweetbay.model.head.softmax import Softmax
from sweetbay.model.views.scaling import Scaling


class Sigmoid(Softmax):
    """`log_prior` has the labels' log-odds."""

    @classmethod
    def of(cls, scaling: Scaling, offsets: Array) -> "Sigmoid":
        shares = label_shares(scaling.rows, scaling.to_rows)
        log_odds = np.where(scaling.rows > 0, np.log(shares / (1 - shares)), -np.inf)
        log_odds[ALL_ROWS] = 0
        return cls(log_odds, offsets)

    def to_probabilities(self, logits: Array, as_logs: bool = False) -> None:
        if as_logs:
            np.negative(np.logaddexp(0, -logits), out=logits)
        else:
            with np.errstate(over="ignore"):
                np.reciprocal(1 + np.exp(-logits), out=logits)

    def log_odds(self, log_probabilities: Array, pair: Array) -> float:
        return float(log_probabilities[pair[0]] - np.log(-np.expm1(log_probabilities[pair[0]])))


class Decision(NamedTuple):
    """Which labels a row gets."""

    cutoff: float = 0.3  # Those that are at least so probable,
    at_least_one: bool = False  # and perhaps the most probable one in any case.

    def chosen(self, probabilities: Array) -> Array:
        """Of (rows, labels).

        >>> Decision(0.4, at_least_one=True).chosen(np.array([[0.9, 0.5], [0.1, 0.2]])).tolist()
        [[True, True], [False, True]]
        """
        chosen = probabilities >= self.cutoff
        if self.at_least_one and probabilities.size:
            chosen[np.arange(len(chosen)), probabilities.argmax(1)] = True
        return chosen

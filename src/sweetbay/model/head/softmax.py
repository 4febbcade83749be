"""From a row's evidence to its probabilities. Evidence is the weighted sum of all views' scores.

P(class | row) = softmax(logit)
"""

from typing import NamedTuple

import numpy as np

from sweetbay.compute.kernel import Array, at, kernel, step
from sweetbay.likelihoods import posterior

_EVERY_CLASS = np.zeros((0, 0), np.int32)


@step
def logit(log_prior: float, offset: float, evidence: float, has_evidence: bool) -> float:
    """Predicting, tuning, estimating and explaining all come here. A row with no evidence gets the prior alone."""
    return evidence + (log_prior + offset * has_evidence)


class Softmax(NamedTuple):
    """The head for one label a row."""

    log_prior: Array  # (classes,)
    offsets: Array  # (classes,): corrections that tuning found

    def to_logits(self, evidence: Array, has_evidence: Array, candidates: Array = _EVERY_CLASS) -> Array:
        """In place. `evidence` is (rows, classes), or has the shape of `candidates`, which names each one's class."""
        _to_logits(self.log_prior, self.offsets, has_evidence, candidates, evidence)
        return evidence

    def to_probabilities(self, logits: Array, as_logs: bool = False) -> None:
        """In place."""
        posterior.normalise(logits, self.log_prior, as_logs)

    def of_candidates(self, evidence: Array, has_evidence: Array, candidates: Array, stands_for: Array) -> Array:
        """(rows, candidates): the probability of each, where some candidates stand for several classes."""
        logits = self.to_logits(np.array(evidence, np.float64, order="C"), has_evidence, candidates)
        odds = np.exp(logits - np.maximum(logits.max(1, keepdims=True), -1e300))
        return odds / np.maximum((odds * stands_for).sum(1, keepdims=True), 1e-300)

    def winners(self, logits: Array) -> Array:
        """Each row's most probable class."""
        winners = np.empty(len(logits), np.intp)
        posterior.choose(logits, self.log_prior, winners)
        return winners

    def log_odds(self, log_probabilities: Array, pair: Array) -> float:
        """Between a pair of classes, in one row."""
        return float(log_probabilities[pair[0]] - log_probabilities[pair[1]])

    def own_part(self, pair: Array, has_evidence: bool) -> tuple[float, float]:
        """What the prior and the offsets add to the log-odds between a pair of classes."""
        prior, offset = (float(values[pair[0]] - values[pair[1]]) for values in (self.log_prior, self.offsets))
        return prior, offset if has_evidence else 0.0


@kernel
def _to_logits(log_prior: Array, offsets: Array, has_evidence: Array, candidates: Array, values: Array) -> None:
    for row in range(len(values)):
        for i in range(values.shape[1]):
            c = at(candidates[row, i] if len(candidates) else i)
            values[row, i] = logit(log_prior[c], offsets[c], values[row, i], has_evidence[row])

"""How the labelled rows were come by: drawn at random, picked, or written as keywords."""

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.model.counts import Counts
from sweetbay.model.priors import log_shares
from sweetbay.model.tuning.fold_scores import FoldScores
from sweetbay.model.tuning.sample import Sample
from sweetbay.model.unlabelled import shares
from sweetbay.model.unlabelled.rows import Rows
from sweetbay.text.spans import Texts

_KEYWORDS = 1 / 4  # Names and keywords are under this share of a usual text's length.
_FEW_KEYWORDS = 0.05
_DOUBT_OF_KEYWORDS = 0.25


def are_examples(sample: Sample, rows: Rows) -> Array:
    """For each labelled row, whether it is a real one. Held-out names or keywords would say nothing of real rows.

    They show as a far larger share of very short texts than the unlabelled rows have.
    """
    texts = [name for name, cells in rows.cells.items() if isinstance(cells, Texts)]
    labelled, others = np.zeros(len(sample.hashes)), np.zeros(len(rows.evidence))
    for name in texts:
        labelled += np.diff(sample.batch.cells[name].offsets)
        others += np.diff(rows.cells[name].offsets)
    limit = _KEYWORDS * np.median(others)
    has_keywords = np.mean(labelled < limit) > 2 * np.mean(others < limit) + _FEW_KEYWORDS
    return labelled >= (limit if has_keywords else 0)


def first_shares(
    counts: Counts, rows: Rows, classes: Array, judged: FoldScores | None, has_keywords: bool
) -> tuple[Array, float]:
    """The classes' shares to start from, and how much to doubt them. Only a random draw of rows shows them."""
    drawn, are_equal = shares.from_labels(counts.rows[classes]), not np.ptp(counts.rows[classes])
    if judged is not None:
        unlikeness = _unlikeness(judged, rows, classes, log_shares(counts.weights))
    elif has_keywords:  # How often a keyword occurs says little of how common its class is.
        return drawn, _DOUBT_OF_KEYWORDS
    else:
        unlikeness = float(are_equal)
    return drawn + unlikeness * (shares.shifted(drawn, rows.evidence) - drawn), 1.0 if are_equal else unlikeness


def _unlikeness(judged: FoldScores, rows: Rows, classes: Array, log_prior: Array) -> float:
    logits = np.full((len(judged.rows), len(log_prior)), -np.inf, np.float32)
    np.put_along_axis(logits, judged.candidates, judged.scores[:, :, 0] + log_prior[judged.candidates], 1)
    others = rows.evidence + log_prior[classes]
    return shares.unlikeness(shares.probabilities(logits[:, classes]), judged.importance, shares.probabilities(others))

"""How the labelled rows were come by: drawn at random, picked, or written as keywords."""

import re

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
_DOUBT_OF_NAMES = 0.25
_ROWS_LIKE_KEYWORDS = 100  # So many real rows say as much of the shares as keywords do.
_WORD = r"[^\W_]+"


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


def has_keywords(sample: Sample, is_example: Array) -> bool:
    """Whether some rows are no examples, and hold more than their own class's name."""
    if is_example.all():
        return False
    rows, batch = np.flatnonzero(~is_example), sample.batch
    names = [set(re.findall(_WORD, str(label).lower())) for label in batch.classes[batch.targets.labels[rows]].tolist()]
    texts = zip(*(cells.take(rows).tolist() for cells in batch.cells.values() if isinstance(cells, Texts)), strict=True)
    words = [set(re.findall(_WORD, " ".join(own).lower())) for own in texts]
    return sum(len(own - name) for own, name in zip(words, names, strict=True)) >= len(rows) / 2


def first_shares(
    counts: Counts, sample: Sample, is_example: Array, rows: Rows, classes: Array, judged: FoldScores | None
) -> tuple[Array, float]:
    """The classes' shares to start from, and how much to doubt them. Only a random draw of rows shows them."""
    drawn, are_equal = shares.from_labels(counts.rows[classes]), not np.ptp(counts.rows[classes])
    if has_keywords(sample, is_example):
        trust = np.count_nonzero(is_example) / (np.count_nonzero(is_example) + _ROWS_LIKE_KEYWORDS)
        return trust * drawn + (1 - trust) * _by_keywords(rows.evidence), 1 - trust
    if judged is not None:
        unlikeness = _unlikeness(judged, rows, classes, log_shares(counts.weights))
    elif not is_example.all():  # How often a name occurs in texts says little of how common its class is.
        return drawn, _DOUBT_OF_NAMES
    else:
        unlikeness = float(are_equal)
    return drawn + unlikeness * (shares.shifted(drawn, rows.evidence) - drawn), 1.0 if are_equal else unlikeness


def _by_keywords(evidence: Array) -> Array:
    """Keywords are chosen to be common in their class. So the surer half of the rows votes, and the rest is even."""
    best = np.partition(evidence, -2)
    leads, classes = best[:, -1] - best[:, -2], evidence.shape[1]
    is_sure = leads > np.median(leads)
    return np.bincount(evidence[is_sure].argmax(1), minlength=classes) / len(leads) + (1 - is_sure.mean()) / classes


def _unlikeness(judged: FoldScores, rows: Rows, classes: Array, log_prior: Array) -> float:
    logits = np.full((len(judged.rows), len(log_prior)), -np.inf, np.float32)
    np.put_along_axis(logits, judged.candidates, judged.scores[:, :, 0] + log_prior[judged.candidates], 1)
    others = rows.evidence + log_prior[classes]
    return shares.unlikeness(shares.probabilities(logits[:, classes]), judged.importance, shares.probabilities(others))

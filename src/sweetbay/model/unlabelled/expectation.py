"""Expectation maximisation: count the rows under their soft labels, score them by those counts, and repeat.

    soft labels = softmax(anchor + scale * score + offsets)

The anchor is what the labelled rows say, and it never changes. The offsets hold the classes' shares. A row is scored
without its own counts, or it would only hear itself. Arrays are (rows, runs, classes): several runs with other anchors
go through the terms together.
"""

from typing import NamedTuple

import numpy as np

from sweetbay.compute.kernel import Array, at, kernel
from sweetbay.compute.logarithm import quick_log
from sweetbay.model.unlabelled.shares import balancing_offsets, enough_of, probabilities
from sweetbay.model.unlabelled.terms import TermRows
from sweetbay.model.views.soft import SMOOTHING, to_equal_sizes

ROUNDS = 7
_LEAD = 4.0  # The scale makes a row's best class lead the next by so much, on average.
_DRIFT = 0.3
_BALANCING_STEPS = 8
_ROWS_TO_MEASURE = 1000
_LANES, _UNROLLED = 8, 32  # Loops over a multiple of so many floats are vectorized to their end.


class Runs(NamedTuple):
    soft_labels: Array  # Of the unlabelled rows.
    scores: Array  # Of all rows, by the counts of those soft labels, times the scale.
    scales: Array  # (runs,)
    offsets: Array  # (runs, classes)
    shares: Array  # (runs, classes)


def maximise(tables: list[TermRows], anchors: Array, shares: Array, doubt: float) -> Runs:
    """The tables' first rows are the unlabelled ones, and have anchors. Further rows are scored, and not counted.

    With any `doubt` of the shares, from 0 to 1, each round moves them a little toward those that the rows then show.
    """
    unlabelled, shares = len(anchors), np.tile(shares, (anchors.shape[1], 1))
    labels = np.zeros((len(tables[0].sizes), *anchors.shape[1:]), np.float32)
    logits, offsets = anchors, np.zeros(anchors.shape[1:], np.float32)
    for _ in range(ROUNDS + 1):
        offsets += balancing_offsets(logits + offsets, shares, _BALANCING_STEPS)
        labels[:unlabelled] = probabilities(logits + offsets)
        scores = score(tables, labels)
        factors = scales(scores[:unlabelled], _LEAD)
        scores *= factors[:, None]
        logits = anchors + scores[:unlabelled]
        if doubt:
            shares += _DRIFT * doubt * (probabilities(enough_of(logits) + np.log(shares)).mean(0) - shares)
    offsets += balancing_offsets(logits + offsets, shares)
    return Runs(labels[:unlabelled], scores, factors, offsets, shares)


def score(tables: list[TermRows], labels: Array) -> Array:
    """Multinomial naive Bayes, as the soft views score. With m a term's summed value in a class, a table's score is

    the sum over a row's terms of value * log((1 + k m) / (the sum of 1 + k m over all terms)),

    where k is 1 / SMOOTHING for a class of the mean size.
    """
    width = labels[0].size
    padding = -width % (_LANES if width < _UNROLLED else _UNROLLED)
    flat = np.pad(labels.reshape(len(labels), width), [(0, 0), (0, padding)])
    scores, room = np.zeros_like(flat), np.zeros((4, width + padding), np.float32)
    for table in tables:
        sizes, masses = np.zeros((2, width))
        _sum_by_class(flat, table.sizes, table.masses[1], sizes, masses)
        k = to_equal_sizes(sizes.reshape(labels.shape[1:])).ravel() / SMOOTHING
        log_totals = np.log(table.terms + k * masses).reshape(labels.shape[1:])
        room[0, :width], room[1, :width] = k, (log_totals - log_totals.mean(1, keepdims=True)).ravel()
        _add_scores(table.starts, table.rows, table.values, table.masses[0], table.weight, flat, room, scores)
    return scores[:, :width].reshape(labels.shape)


def lead(values: Array) -> Array:
    """(runs,): how far a row's best class mostly leads the next, apart from what all rows share."""
    some = values[:: len(values) // _ROWS_TO_MEASURE + 1]
    best = np.partition(some - some.mean(0), -2)
    return (best[..., -1] - best[..., -2]).mean(0)


def scales(scores: Array, wanted: float) -> Array:
    """(runs,): what gives the scores the wanted lead, whatever the length of texts and the number of columns."""
    leads = lead(scores)
    return np.divide(wanted, leads, out=np.zeros_like(leads), where=leads > 1e-4)


@kernel
def _sum_by_class(labels: Array, row_sizes: Array, row_masses: Array, sizes: Array, masses: Array) -> None:
    for row in range(len(labels)):
        for c in range(len(sizes)):
            sizes[c] += row_sizes[row] * labels[row, c]
            masses[c] += row_masses[row] * labels[row, c]


@kernel
def _add_scores(
    starts: Array,
    rows: Array,
    values: Array,
    masses: Array,
    table_weight: float,
    labels: Array,
    room: Array,
    scores: Array,
) -> None:
    """Count and score a term at a time, so no table of counts is kept. A row's own part goes by the log's slope."""
    k, log_totals, logs, slopes = room[0], room[1], room[2], room[3]
    width, weight = len(k), np.float32(table_weight)
    for term in range(len(starts) - 1):
        for c in range(width):
            logs[c] = 0
        for i in range(starts[term], starts[term + 1]):
            row, value = at(rows[at(i)]), values[at(i)]
            for c in range(width):
                logs[c] += value * labels[row, c]
        for c in range(width):
            smoothed = np.float32(1) + k[c] * logs[c]
            logs[c], slopes[c] = quick_log(smoothed), k[c] / smoothed
        for i in range(starts[term], starts[term + 1]):
            row, value = at(rows[at(i)]), values[at(i)]
            for c in range(width):
                scores[row, c] += weight * value * (logs[c] - value * labels[row, c] * slopes[c])
    for row in range(len(scores)):
        for c in range(width):
            scores[row, c] -= weight * np.float32(masses[row]) * log_totals[c]

"""Deal the sample's rows into folds: each class evenly, and copies together."""

from typing import NamedTuple

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.model.cells import Coded
from sweetbay.model.tuning.copies import Copies, find_copies
from sweetbay.model.tuning.row_hashes import row_hashes
from sweetbay.model.tuning.sample import Sample
from sweetbay.text.digests import text_digests
from sweetbay.text.tokens import StopList

FOLDS = 10


class Deal(NamedTuple):
    """An item for each time that a row of the sample is held out. Item i goes into the fold `turns[i] % folds`.

    Take five rows of one class: the text A twice, a near-copy of it, and twice a row B that repeats by chance.

        rows        A   A'  B   B
        turns       0   0   1   2
        copies      2   1   1   1
        importance  1   1   1   1    times 2/3, since A and A' are not independent
    """

    rows: Array
    turns: Array
    copies: Array  # How many of the row's repeats it takes out of the counts.
    importance: Array  # How much it counts in tuning and in the estimate.
    may_have_more: Array  # Whether it answers for near-copies that the sample lacks.


def deal(sample: Sample, stop_list: StopList) -> Deal:
    found = find_copies(sample.batch, sample.hashes, sample.copies, stop_list)
    independent = np.where(found.by_chance, np.maximum(sample.copies // found.times, 1), 1)
    order = np.lexsort((_shuffled(sample), sample.batch.targets.labels))
    pieces = np.minimum(independent, FOLDS)
    rows = np.repeat(order, pieces[order])
    piece = np.arange(len(rows)) - np.repeat(pieces[order].cumsum() - pieces[order], pieces[order])
    shares = (independent[rows] + piece) // pieces[rows]  # Of the row's independent repeats.
    size = sample.copies[rows] // independent[rows]
    copies = shares * size + np.where(piece == 0, sample.copies[rows] % independent[rows], 0)

    # A group's first item takes the next turn, and the others go with it. Each piece of a row has a turn of its own.
    items = np.arange(len(rows))
    first_item = np.full(len(order), len(rows))
    np.minimum.at(first_item, found.groups[rows], items)
    leaders = np.where(found.by_chance[rows], items, first_item[found.groups[rows]])
    is_leader = leaders == items
    importance = _importance(sample, found, rows, copies, leaders, shares)
    may_have_more = is_leader & found.by_text[rows] & (not sample.complete)
    return Deal(rows, (is_leader.cumsum() - 1)[leaders], copies, importance, may_have_more)


def _importance(sample: Sample, found: Copies, rows: Array, copies: Array, leaders: Array, shares: Array) -> Array:
    """Each item's weight. The sum is Kish's effective sample size.

    Exact copies of a text count once within their class. The class keeps its share of the whole, so a rare one that
    was oversampled is tuned and judged in the mix that the user gave.
    """
    labels = sample.batch.targets.labels[rows]
    weights = sample.batch.targets.weights[rows] / sample.copies[rows] * copies
    weights = _truncated(weights / copies, copies, labels) * copies
    if found.by_text.any():
        same_cells = np.append(0, sample.hashes[1:] != sample.hashes[:-1]).cumsum()
        once = weights / np.where(found.by_text, np.bincount(same_cells, sample.copies)[same_cells], 1)[rows]
        weights = once * np.bincount(labels, weights)[labels] / np.bincount(labels, once)[labels]
    squares = np.bincount(leaders, weights, len(rows)) ** 2 / shares
    return weights * (weights.sum() / squares.sum())


def _truncated(weights: Array, copies: Array, labels: Array) -> Array:
    """In a class of n rows, none weighs over sqrt(n) times their mean, or a few would be all that tuning sees.

    >>> _truncated(np.array([1, 1e9]), np.array([99, 1]), np.array([0, 0])).round(1).tolist()
    [1.0, 11.0]
    """
    if weights.min() == weights.max():
        return weights
    roots = np.sqrt(np.maximum(np.bincount(labels, copies), 1))
    while True:  # The mean falls with each cut, and the limit with it.
        limits = (np.bincount(labels, weights * copies) / roots)[labels]
        if np.all(weights <= 1.001 * limits):
            return weights
        weights = np.minimum(weights, limits)


def _shuffled(sample: Sample) -> Array:
    """A hash of each row in which numbers go by rank and constant columns not at all, so neither changes the folds."""
    cells = sample.batch.cells
    ranked = {
        name: _ranks(column) if isinstance(column, np.ndarray) and column.ndim == 1 else column
        for name, column in cells.items()
        if not isinstance(column, Coded) or _varies(text_digests(column.values))
    }
    return row_hashes(ranked | sample.batch.fingerprints, len(sample.hashes))


def _varies(values: Array) -> bool:
    return bool(np.any(values != values[:1]))


def _ranks(numbers: Array) -> Array:
    """Missing cells and a constant column give NaN."""
    values, ranks = np.unique(numbers, return_inverse=True)
    return np.where(np.isnan(numbers) | (len(values) == 1), np.nan, ranks)

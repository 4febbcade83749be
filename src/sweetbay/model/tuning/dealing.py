"""Deal the sample's rows into folds: each class evenly, and copies together."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.model.cells import Cells, Coded, name_order
from sweetbay.model.tuning.copies import Copies, find_copies
from sweetbay.model.tuning.row_hashes import cell_hashes, row_hashes
from sweetbay.model.tuning.sample import Sample
from sweetbay.text.digests import text_digests
from sweetbay.text.tokens import StopList

FOLDS = 10
_MOST_SHUFFLING = 256  # Columns. Rows that agree in all of them stay in the sample's order, which is random too.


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
    varying = list(islice((name for name in sorted(cells, key=name_order) if _varies(cells[name])), _MOST_SHUFFLING))
    ranked = {name: _ranks(cells[name]) if _are_numbers(cells[name]) else cells[name] for name in varying}
    return row_hashes(ranked | sample.batch.fingerprints, len(sample.hashes))


def _are_numbers(cells: Cells) -> bool:
    return isinstance(cells, np.ndarray) and cells.ndim == 1


def _varies(cells: Cells) -> bool:
    """Texts and vectors are taken to."""
    if not (isinstance(cells, Coded) or _are_numbers(cells)):
        return True
    hashes = text_digests(cells.values) if isinstance(cells, Coded) else cell_hashes(cells)
    return bool((hashes != hashes[:1]).any())


def _ranks(numbers: Array) -> Array:
    """Missing cells give NaN."""
    return np.where(np.isnan(numbers), np.nan, np.unique(numbers, return_inverse=True)[1])

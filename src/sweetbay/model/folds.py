"""Score each row of the sample against the counts minus its fold's. No model is refitted."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sweetbay.columns.encoding import places
from sweetbay.compute.kernel import Array, at, kernel
from sweetbay.compute.threads import in_threads
from sweetbay.likelihoods.term_scores import HeldOut
from sweetbay.model import cells as cell_forms
from sweetbay.model.cells import Coded
from sweetbay.model.counts import Counts
from sweetbay.model.sample import Sample, row_hashes
from sweetbay.model.text_view import TextView

FOLDS = 10
_MOST_SCORES = 1 << 17  # Rows times classes in a fold. More classes get more folds.
MANY_CLASSES, _ENOUGH_FOLDS = 256, 16  # With more classes only weights are tuned. Without text, so many folds do.
# With many classes, a row keeps this many strong rivals, and a few that stand for the rest.
_STRONGEST, _OTHERS = 24, 7
_MOST_OWN_WEIGHTS = 160  # In a wider table, the columns of one kind share their weights.


class FoldScores(NamedTuple):
    """Held-out scores of some rows. A row's first candidate is its own class, from which scores are measured."""

    scores: Array  # (rows, candidates, weights)
    candidates: Array  # (rows, candidates)
    stands_for: Array  # (candidates,): how many classes each one stands for
    copies: Array  # How much each row counts.
    folds: Array
    fair: Array  # Whether the row's class has other rows. If not, it would teach that no evidence is a good sign.
    telling: Array  # Whether the row has any evidence.

    def take(self, rows: Array) -> "FoldScores":
        return FoldScores(*(array if array is self.stands_for else array[rows] for array in self))


def weight_slots(counts: Counts) -> dict[str, Array]:
    """For each column, which weight each of its scores gets."""
    wide = sum(len(v.plain_weights) for v in counts.views.values() if not isinstance(v, TextView)) > _MOST_OWN_WEIGHTS
    slots: dict[tuple[bool, str], Array] = {}
    owners = {}
    for name in sorted(counts.views, key=str.casefold):
        view, used = counts.views[name], sum(map(len, slots.values()))
        shared = (wide and not isinstance(view, TextView)) or used > 2 * _MOST_OWN_WEIGHTS
        owner = shared, counts.kinds[name] if shared else name
        owners[name] = slots.setdefault(owner, used + np.arange(len(view.plain_weights)))
    return owners


def score_folds(counts: Counts, sample: Sample) -> FoldScores:
    return join(score_groups(counts, sample, lambda folds: [folds == fold for fold in np.unique(folds)]))


def join(parts: list[FoldScores]) -> FoldScores:
    return FoldScores(*map(np.concatenate, zip(*parts, strict=True)))._replace(stands_for=parts[0].stands_for)


def score_groups(counts: Counts, sample: Sample, choose: Callable[[Array], list[Array]]) -> list[FoldScores]:
    """`choose` is given each row's fold, and says which rows are held out together."""
    classes, slots = len(counts.classes), weight_slots(counts)
    labels = places(sample.batch.classes, counts.classes)[sample.batch.labels]
    # A fold that takes a larger share of one class than of another would bias the offsets, so such folds are small.
    taken = (np.bincount(labels, sample.copies, classes) / np.maximum(counts.rows, 1))[counts.rows > 100]
    least = FOLDS * (5 if len(taken) and np.ptp(taken) > 0.25 else 1)
    needed = math.ceil(len(labels) * classes / _MOST_SCORES)
    rows, folds, removed, copies = hands = _deal(sample, labels, max(least, needed))
    if classes > MANY_CLASSES and not sample.batch.digests and (step := needed // _ENOUGH_FOLDS) > 1:
        rows, folds, removed, copies = (part[hands[1] % step == 0] for part in hands)
        folds //= step
    plain = np.zeros(max((int(slot[-1]) + 1 for slot in slots.values()), default=0))
    for name, slot in slots.items():
        plain[slot] = counts.views[name].plain_weights
    ranks, stands_for = _rival_ranks(classes)

    def score(dealt: Array) -> FoldScores:
        held_out = HeldOut(labels[rows[dealt]], removed[dealt])
        scores, telling = np.zeros((len(dealt), len(plain), classes)), np.zeros(len(dealt), bool)
        for name, slot in slots.items():
            evidence = counts.views[name].evidence(cell_forms.take(sample.batch.cells[name], rows[dealt]), held_out)
            evidence.add_to(scores, slot[0], telling)
        standing = np.einsum("rkc,k->rc", scores, plain) + np.log(counts.rows + 1e-300)
        standing[np.arange(len(dealt)), held_out.labels] = np.inf
        candidates = np.argsort(-standing, kind="stable").take(ranks, axis=1).astype(np.int32)
        chosen = np.empty((*candidates.shape, len(plain)), np.float32)
        _measure_from_first(scores, candidates, chosen)
        fair = (counts.rows - np.bincount(held_out.labels, held_out.copies, classes))[held_out.labels] > 0
        return FoldScores(chosen, candidates, stands_for, copies[dealt], folds[dealt], fair, telling)

    return in_threads(score, list(map(np.flatnonzero, choose(folds))))


def _deal(sample: Sample, labels: Array, folds: int) -> tuple[Array, Array, Array, Array]:
    """For each hand: its row of the sample, its fold, the copies that it takes from the counts, and what it counts for.

    Each class is dealt evenly. Rows with the same text stay together and count once. Copies of a row without text are
    dealt like other rows, because such tables repeat naturally.
    """
    text_hashes = row_hashes(sample.batch.digests, len(labels))
    hands = np.where(text_hashes != 0, 1, np.minimum(sample.copies, FOLDS))
    # Numbers go by rank and constant columns not at all, so that neither a unit nor a constant changes the folds.
    ranked = {
        name: _ranks(cells) if isinstance(cells, np.ndarray) else cells
        for name, cells in sample.batch.cells.items()
        if not isinstance(cells, Coded) or len(set(cells.values.tolist())) > 1
    }
    order = np.lexsort((row_hashes(ranked | sample.batch.digests, len(labels)), labels))
    rows = np.repeat(order, hands[order])
    turn = np.arange(len(rows)) - np.repeat(hands[order].cumsum() - hands[order], hands[order])
    removed = (sample.copies[rows] + turn) // hands[rows]
    _, leader, group = np.unique(text_hashes[rows], return_index=True, return_inverse=True)
    leader = np.where(text_hashes[rows] != 0, leader[group], np.arange(len(rows)))
    dealt = (np.cumsum(leader == np.arange(len(rows))) - 1)[leader] % folds
    row_copies = np.unique(sample.hashes[rows], return_inverse=True)[1]
    share = removed / np.bincount(row_copies, removed)[row_copies]
    return rows, dealt, removed, np.where(text_hashes[rows] != 0, share, removed)


def _ranks(numbers: Array) -> Array:
    """Missing cells and a constant column give NaN."""
    values, ranks = np.unique(numbers, return_inverse=True)
    return np.where(np.isnan(numbers) | (len(values) == 1), np.nan, ranks)


def _rival_ranks(classes: int) -> tuple[Array, Array]:
    """The ranks that are kept, where the row's own class has rank 0, and how many classes each stands for."""
    if classes <= 1 + _STRONGEST + _OTHERS:
        return np.arange(classes), np.ones(classes)
    rest = np.rint(np.geomspace(1, classes - _STRONGEST - _OTHERS, _OTHERS + 1) + np.arange(_OTHERS + 1)).astype(int)
    edges = np.concatenate([np.arange(_STRONGEST + 1), _STRONGEST + rest])
    return (edges[:-1] + edges[1:] - 1) // 2, np.diff(edges).astype(np.float64)


@kernel
def _measure_from_first(scores: Array, candidates: Array, out: Array) -> None:
    for row in range(len(out)):
        own = at(candidates[row, 0])
        for r in range(out.shape[1]):
            for k in range(out.shape[2]):
                out[row, r, k] = scores[row, k, at(candidates[row, r])] - scores[row, k, own]

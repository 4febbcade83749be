"""Of many classes, a held-out row keeps the scores of its strongest rivals, and of a few that stand for the rest."""

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.model.views.histogram import CLASS_MASK

_STRONGEST, _OTHERS = 24, 7


def rival_ranks(classes: int) -> tuple[Array, Array]:
    """The ranks that are kept, where the row's own class has rank 0, and how many classes each stands for."""
    if classes <= 1 + _STRONGEST + _OTHERS:
        return np.arange(classes), np.ones(classes)
    rest = np.rint(np.geomspace(1, classes - _STRONGEST - _OTHERS, _OTHERS + 1) + np.arange(_OTHERS + 1)).astype(int)
    edges = np.concatenate([np.arange(_STRONGEST + 1), _STRONGEST + rest])
    return (edges[:-1] + edges[1:] - 1) // 2, np.diff(edges).astype(np.float64)


def ranked_classes(logits: Array, own: Array, ranks: Array) -> Array:
    """(rows, ranks): the classes at these ranks. A row's own comes first, and of equal ones the earlier.

    Sorting numbers is several times as fast as sorting positions, so each class rides in the last bits of its gap
    to the best. The bits of a positive float sort as it does.

    >>> ranked_classes(np.array([[0.5, -3, 2, 0.5]]), np.array([1]), np.arange(4)).tolist()
    [[1, 2, 0, 3]]
    """
    gaps = logits.max(1, keepdims=True) - logits + 1
    gaps[np.arange(len(own)), own] = 0
    keys = gaps.view(np.int64) & ~CLASS_MASK | np.arange(logits.shape[1])
    keys.sort()
    return (keys.take(ranks, axis=1) & CLASS_MASK).astype(np.int32)

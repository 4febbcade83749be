"""Many messages' ids, as their tokens came -> each one's distinct ids, as `MessageTokens.packed` gives them."""

from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np

from sweetbay.mail.table import Array
from sweetbay.mail.tokens import TokenIds

# The ids of all messages in a row, and where each message starts. The last start is the end.
IdRuns = tuple[Any, list[int]]


def packed(tagged: Sequence[IdRuns], words: IdRuns) -> list[TokenIds]:
    """`tagged` has the tagged tokens, in any number of pieces. `words` has the body's, whose pairs are made here."""
    word_ids, word_starts = np.asarray(words[0]), words[1]
    pair_ids = word_ids.copy()
    pair_ids[:-1] = word_ids[:-1] >> 1 ^ word_ids[1:]
    pieces = [
        *(_cut(np.asarray(ids), starts) for ids, starts in tagged),
        _cut(word_ids, word_starts),
        [ids[:-1] for ids in _cut(pair_ids, word_starts)],  # A message's last word starts no pair.
    ]
    # Each message has two groups of ids: its tagged tokens, and its words and pairs.
    in_turn = list(chain.from_iterable(zip(*pieces, strict=True)))
    piece_starts = np.cumsum([0, *map(len, in_turn)])
    group_starts = np.sort(np.r_[piece_starts[:: len(pieces)], piece_starts[len(tagged) :: len(pieces)]])
    ids, starts = _distinct(np.concatenate(in_turn), group_starts)
    return [
        TokenIds(ids[start:end].tobytes(), body - start)
        for start, body, end in zip(starts[:-1:2], starts[1::2], starts[2::2], strict=True)
    ]


def _cut(ids: Array, starts: list[int]) -> list[Array]:
    return [ids[start:end] for start, end in pairwise(starts)]


def _distinct(ids: Array, starts: Array) -> tuple[Array, list[int]]:
    """Each group's distinct ids in order, and where each group then starts. It sorts `ids` in place."""
    for group in _cut(ids, starts.tolist()):
        group.sort()
    is_first = np.ones(len(ids) + 1, bool)
    is_first[1:-1] = ids[1:] != ids[:-1]
    is_first[starts] = True
    kept = np.flatnonzero(is_first[:-1])
    return ids.take(kept), kept.searchsorted(starts).tolist()

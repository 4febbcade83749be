"""Which rows are copies of each other, and which repeat by chance.

A copy must be held out with its original, or the model is judged on rows that it has seen. A row that repeats by
chance will come again, so it is rightly judged with its repeats still in the counts.

- A text of several words does not repeat by chance. Rows that share one, or a near-copy of one, are a group. The
  exception is a column of stock phrases. A vector is taken for the text or picture that it stands for.
- Other rows are copies if their cells are too rare to have met again by chance.
- If nearly every row occurs a multiple of n times, the data was joined to itself, and each n repeats are one row.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sweetbay.compute.kernel import Array, at, kernel
from sweetbay.model import cells as cell_forms
from sweetbay.model.cells import Cells, Coded
from sweetbay.model.counts import Batch
from sweetbay.model.schema import without_encoded
from sweetbay.model.targets import Targets
from sweetbay.model.tuning.near_copies import near_copies, scanned
from sweetbay.model.tuning.row_hashes import cell_hashes, row_hashes
from sweetbay.text.fingerprints import fingerprints
from sweetbay.text.spans import Texts
from sweetbay.text.tokens import StopList

_BENEFIT_OF_DOUBT = 100  # Columns go together, so rows repeat this much more often than independent cells would.
_COMMON_SHARE, _COMMON_ROWS = 0.02, 32  # What has both this share of all rows and so many will come again.


class Copies(NamedTuple):
    """The arrays have an item for each distinct row and label."""

    groups: Array  # The first item of its group. A group is held out together.
    by_chance: Array  # Whether its repeats came by chance, so that they may be held out apart.
    by_text: Array  # Whether it has a text that does not repeat by chance.
    times: int  # How many times over the data was given.


def find_copies(batch: Batch, hashes: Array, repeats: Array, stop_list: StopList) -> Copies:
    """`batch` has each distinct row and label once, in order of `hashes`, and `repeats` says how often each occurs."""
    items, batch = np.arange(len(hashes)), batch._replace(cells=without_encoded(batch.cells))
    same_cells = np.maximum.accumulate(items * np.append(True, hashes[1:] != hashes[:-1]))
    by_text, links = np.zeros(len(items), bool), [np.zeros((0, 2), np.int64)]
    for name, of_column in batch.fingerprints.items():
        own, groups = _own_texts(batch.cells[name], of_column, repeats, stop_list)
        by_text |= own
        links.append(np.column_stack([items, groups])[own])
    for of_column in map(cell_hashes, filter(cell_forms.are_vectors, batch.cells.values())):
        groups = _first_equal(of_column)
        by_text |= (own := (of_column != 0) & ~_will_come_again(groups, repeats))
        links.append(np.column_stack([items, groups])[own])
    times, has_few_values = _common_factor(repeats), _has_few_values(same_cells, repeats)
    by_chance = ~by_text
    row_repeats = np.bincount(same_cells, repeats)[same_cells]
    if np.any(by_chance & (row_repeats > 1)) and (times > 1 or not has_few_values):
        is_likely = _BENEFIT_OF_DOUBT * _expected_repeats(batch, repeats) >= row_repeats - 1
        by_chance &= is_likely | _is_common(row_repeats, repeats.sum())
    links.append(np.column_stack([items, same_cells])[~by_chance])
    return Copies(connected(np.concatenate(links), len(items)), by_chance, by_text, 1 if has_few_values else times)


def first_copies(cells: Mapping[str, Cells], labels: Array) -> Array:
    """For each row of a whole table, one row that stands for all its copies."""
    rows = np.arange(len(labels))
    of_texts = {name: _fingerprints(column) for name, column in cells.items() if isinstance(column, Texts)}
    hashes = row_hashes({**cells, **of_texts}, len(labels))
    order = np.lexsort((labels, hashes))
    is_new = np.append(True, (np.diff(hashes[order]) != 0) | (np.diff(labels[order]) != 0))
    starts, item = np.flatnonzero(is_new), is_new.cumsum() - 1
    distinct = order[starts]
    batch = Batch(
        {name: cell_forms.take(column, distinct) for name, column in cells.items()},
        np.arange(labels.max() + 1),
        Targets.single(labels[distinct]),
        {name: found[distinct] for name, found in of_texts.items()},
    )
    found = find_copies(batch, hashes[distinct], np.diff(starts, append=len(rows)), StopList(()))
    first_of_its_times = rows - (rows - starts[item]) % found.times
    firsts = np.empty_like(rows)
    firsts[order] = np.where(found.by_chance[item], order[first_of_its_times], distinct[found.groups[item]])
    return firsts


def _fingerprints(texts: Texts) -> Array:
    return np.concatenate(scanned(texts, StopList(()), lambda words, _: fingerprints(words)))


def _own_texts(texts: Texts, hashes: Array, repeats: Array, stop_list: StopList) -> tuple[Array, Array]:
    """Which items have a text that would not repeat by chance, and each item's group of near-copies."""
    same = _first_equal(hashes)
    distinct = np.flatnonzero(same == np.arange(len(same)))
    pairs, is_long = near_copies(texts.take(distinct), stop_list)
    similar = connected(distinct[pairs], len(same))[same]
    # Texts from one template are no copies of each other, though the same text twice still is.
    groups = np.where(_will_come_again(similar, repeats), same, similar)
    return is_long[distinct.searchsorted(same)] & ~_will_come_again(same, repeats), groups


def _will_come_again(groups: Array, repeats: Array) -> Array:
    """Whether each item's group is common, or is one of a few that make up the data."""
    sizes = np.bincount(groups, repeats)[groups]
    is_stock = _has_few_values(groups, repeats) & (sizes > _many_repeats(groups) / 2)
    return is_stock | _is_common(sizes, repeats.sum())


def _is_common(sizes: Array, rows: int) -> Array:
    return sizes > max(_COMMON_SHARE * rows, _COMMON_ROWS)


def _has_few_values(groups: Array, repeats: Array) -> bool:
    return bool(repeats.sum() / _count(groups) > _many_repeats(groups))


def _many_repeats(groups: Array) -> float:
    """More than copying explains: over 10 times each, or fewer if there are under a hundred values."""
    return min(max(_count(groups) / 10, 2), 10)


def _count(groups: Array) -> int:
    return int(np.count_nonzero(groups == np.arange(len(groups))))


def _common_factor(repeats: Array) -> int:
    """The largest number that divides nine in ten of them."""
    low = int(np.partition(repeats, len(repeats) // 10)[len(repeats) // 10])
    candidates = np.arange(min(low, 1000), 0, -1)
    return next(int(n) for n in candidates[low % candidates == 0] if np.mean(repeats % n == 0) >= 0.9)


def _expected_repeats(batch: Batch, repeats: Array) -> Array:
    """How often each item's cells would come together in so many rows, if columns were independent within a class.

    A column that follows from the category of most values, as a shop's town does from its name, is left out.
    """
    labels, columns = batch.targets.labels, batch.cells | batch.fingerprints
    values = {name: _first_equal(cell_hashes(cells)) for name, cells in columns.items()}
    categories = [name for name, cells in batch.cells.items() if isinstance(cells, Coded)]
    key = max(categories, key=lambda name: _count(values[name]), default=None)
    class_rows = np.bincount(labels, repeats)[labels]
    expected = class_rows.astype(np.float64)
    for name, own in values.items():
        if key is None or name == key or not np.array_equal(own[values[key]], own):
            in_class = _first_equal(own * len(batch.classes) + labels)
            expected *= np.bincount(in_class, repeats)[in_class] / class_rows
    return expected


def _first_equal(values: Array) -> Array:
    """For each value, the position where it first occurs."""
    codes = pa.array(values).dictionary_encode().indices.to_numpy()  # Numbered as they first occur.
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
    return firsts[codes]


def connected(links: Array, items: int) -> Array:
    """For each item, the first one that a chain of links leads to."""
    parents = np.arange(items)
    _unite(np.ascontiguousarray(links), parents)
    return parents


@kernel
def _unite(links: Array, parents: Array) -> None:
    """Union-find, in which a parent always comes before its child."""
    for i in range(len(links)):
        a, b = links[i, 0], links[i, 1]
        while parents[at(a)] != parents[at(b)]:
            if parents[at(a)] < parents[at(b)]:
                a, b = b, a
            above = parents[at(a)]
            parents[at(a)] = parents[at(b)]
            a = above
    for item in range(len(parents)):
        parents[item] = parents[at(parents[item])]

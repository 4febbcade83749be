"""Which rows are most worth labelling next: those whose two most probable classes are closest, and unlike each other.

Rows go by in batches, and only a shortlist is kept. A row that is much like a less sure one goes to the end of that
list, so a flood of messages from one template cannot fill it.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sweetbay.columns.spec import PHRASES
from sweetbay.columns.tables import as_table, joined
from sweetbay.compute.kernel import GOLDEN, Array
from sweetbay.model import cells as cell_forms
from sweetbay.model.cells import Cells
from sweetbay.model.model import Model
from sweetbay.model.predictor import Predictor
from sweetbay.model.tuning.copies import connected
from sweetbay.model.tuning.near_copies import near_copies
from sweetbay.model.tuning.row_hashes import cell_hashes
from sweetbay.model.unlabelled.correction import labelled_alone
from sweetbay.model.unread import Unread
from sweetbay.text import resemblance, tokens
from sweetbay.text.fingerprints import fingerprints
from sweetbay.text.spans import Texts

_LISTED_A_ROW, _LEAST_LISTED = 5, 500  # The shortlist's length, for each wanted row and at least.
_CHOSEN_FROM = 5  # The rows are spread over the classes among so many times their number.
# Two rows are alike if they share all min-hashes of a band. That is likely once they share half of their features.
_BANDS, _HASHES_A_BAND = 8, 3
_MULTIPLIERS = (np.arange(1, _BANDS * _HASHES_A_BAND + 1, dtype=np.uint64) * GOLDEN) | np.uint64(1)
_TIE = 1e-9
_HALF = np.uint64(32)


class _Listed(NamedTuple):
    """Rows, from the least sure on."""

    rows: pa.Table  # As the caller wants them back.
    cells: dict[str, Cells]
    margins: Array
    winners: Array  # Each one's most probable class.
    hashes: Array  # (rows, 1 + _BANDS): of the whole row, and of each band of its min-hashes

    def take(self, chosen: Array) -> "_Listed":
        cells = {name: cell_forms.take(own, chosen) for name, own in self.cells.items()}
        return _Listed(self.rows.take(chosen), cells, self.margins[chosen], self.winners[chosen], self.hashes[chosen])

    def followed_by(self, other: "_Listed") -> "_Listed":
        cells = {name: cell_forms.join(own, other.cells[name]) for name, own in self.cells.items()}
        arrays = map(np.concatenate, zip(self[2:], other[2:], strict=True))
        return _Listed(_stacked(self.rows, other.rows), cells, *arrays)


class LeastSure:
    """Add all rows, then ask for the `result`. The model must not change meanwhile.

    Memory follows `wanted`, and not the number of rows.
    """

    def __init__(self, model: Model, wanted: int) -> None:
        if len(model.classes) < 2 and not model.several_labels:
            raise ValueError("The model has one class, so it is sure of every row. Label a row of another class first.")
        self._model, self._wanted = model, wanted
        self._length = max(_LISTED_A_ROW * wanted, _LEAST_LISTED)
        self._listed: _Listed | None = None
        self._bar = np.inf  # A row needs a margin under it to get on the list.
        self._random = np.random.default_rng(0)  # It breaks ties, which would else go to the top of a sorted file.
        # Soft counts hold these very rows under their guessed labels, and are sure of them even where they are wrong.
        self._predictor = Predictor(labelled_alone(model.counts), model.blend, model.settings.priors)

    def add(self, rows: pa.Table, table: pa.Table, unread: Unread | None = None) -> None:
        """`table` has the same rows as the model is to read them."""
        cells, count = self._model.read_to_predict(as_table(table), unread)
        probabilities = self._predictor.logits(cells, count)
        self._predictor.head.to_probabilities(probabilities)
        probabilities = probabilities[:, self._model.counts.of_labels]
        cells = {name: cells[name] for name in self._model.counts.schema if name in cells}
        margins = _margins(probabilities, self._model.several_labels) + _TIE * self._random.random(count)
        order = np.argsort(margins, kind="stable")
        for start in range(0, count, self._length):
            some = order[start : start + self._length]
            if not len(some := some[margins[some] < self._bar]):
                break
            own = {name: cell_forms.take(column, some) for name, column in cells.items()}
            ranks = margins[some] + self._have_nothing_new(own)
            new = _Listed(rows.take(some), own, ranks, probabilities[some].argmax(1), _hashes(own, len(some)))
            self._shortlist(new.take(np.flatnonzero(self._are_worth_it(new))))

    def result(self) -> pa.Table | None:
        """At most the wanted number of rows, the least sure first. None if no row is worth labelling."""
        if self._listed is None or not len(self._listed.margins):
            return None
        listed = self._listed.take(np.flatnonzero(~self._near_copies(self._listed)))
        is_alike = _repeats(listed.hashes[:, 1:])
        order = np.argsort(is_alike, kind="stable")
        best = order[: max(min(_CHOSEN_FROM * self._wanted, np.count_nonzero(~is_alike)), self._wanted)]
        turns = _turns(listed.winners[best])
        return listed.rows.take(np.sort(best[np.lexsort((turns, is_alike[best]))][: self._wanted]))

    def _are_worth_it(self, new: _Listed) -> Array:
        """An empty row is not, nor a text that the model has learned."""
        is_worth_it: Array = new.hashes[:, 0] != 0
        texts = [name for name, cells in new.cells.items() if isinstance(cells, Texts)]
        known: list[Any] = [self._model.counts.views[name].recognises(new.cells) for name in texts]
        return is_worth_it & ~np.all(known, axis=0) if known else is_worth_it

    def _have_nothing_new(self, cells: dict[str, Cells]) -> Array | bool:
        """Whether the model knows every term of a row's texts. It may have learned that row, so those come last."""
        texts = [name for name, own in cells.items() if isinstance(own, Texts)]
        scores = (self._model.counts.views[name].scores(cells, self._predictor.scaling) for name in texts)
        return bool(texts) and np.all([np.equal(own.coverage, 1) for own in scores], axis=0)

    def _shortlist(self, new: _Listed) -> None:
        both = new if self._listed is None else self._listed.followed_by(new)
        order = np.argsort(both.margins, kind="stable")
        order = order[~_repeats(both.hashes[order, :1])]
        is_alike = _repeats(both.hashes[order, 1:])
        stay = np.argsort(is_alike, kind="stable")[: self._length]
        self._listed = both.take(order[np.sort(stay)])
        if len(stay) == self._length and not is_alike[stay[-1]]:
            self._bar = self._listed.margins[-1]

    def _near_copies(self, listed: _Listed) -> Array:
        """Whether each row has a text that is a near-copy of a less sure row's."""
        is_copy = np.zeros(len(listed.margins), bool)
        for name, cells in listed.cells.items():
            if isinstance(cells, Texts) and self._model.counts.schema[name].kind != PHRASES:
                pairs, _ = near_copies(cells, self._model.counts.stop_list)
                is_copy |= connected(pairs, len(is_copy)) != np.arange(len(is_copy))
        return is_copy


def _margins(probabilities: Array, several_labels: bool) -> Array:
    """From 0 for a toss-up to 1. With several labels, that of the label which is nearest to one."""
    if several_labels:
        return np.abs(2 * probabilities - 1).min(1)
    best = np.partition(probabilities, -2)
    return best[:, -1] - best[:, -2]


def _hashes(cells: dict[str, Cells], rows: int) -> Array:
    """See `_Listed`. A row's features are its words, pairs of words and other cells. An empty row's first hash is 0."""
    whole, least = np.zeros(rows, np.uint64), np.full((_BANDS * _HASHES_A_BAND, rows), ~np.uint64(0))
    for number, column in enumerate(cells.values()):
        if isinstance(column, Texts):
            words = tokens.scan(column)
            keys = resemblance.features(words, 0).keys
            of_cells, features, owners = fingerprints(words), keys >> _HALF, keys.astype(np.uint32).astype(np.intp)
        else:
            of_cells = cell_hashes(column.sum(1, float) if cell_forms.are_vectors(column) else column)
            features, owners = of_cells[of_cells != 0], np.flatnonzero(of_cells)
        whole = _mixed(whole) + of_cells
        features = _mixed(_mixed(features) + np.uint64(number))
        for multiplier, own in zip(_MULTIPLIERS, least, strict=True):
            np.minimum.at(own, owners, _mixed(features * multiplier))
    return np.column_stack([whole, _mixed(least).reshape(_BANDS, _HASHES_A_BAND, rows).sum(1).T])


def _mixed(hashes: Array) -> Array:
    return (hashes ^ hashes >> _HALF) * GOLDEN


def _repeats(hashes: Array) -> Array:
    """Whether each row shares any of its hashes with an earlier one.

    >>> _repeats(np.array([[1, 7], [2, 8], [3, 7]])).tolist()
    [False, False, True]
    """
    return np.any([_turns(column) > 0 for column in hashes.T], axis=0)


def _turns(values: Array) -> Array:
    """How many earlier items equal each one."""
    order = np.argsort(values, kind="stable")
    turns = np.empty(len(values), np.int64)
    turns[order] = np.arange(len(values)) - values[order].searchsorted(values[order])
    return turns


def _stacked(first: pa.Table, second: pa.Table) -> pa.Table:
    """Files and batches may differ in their columns and types."""
    parts = first, second
    names = dict.fromkeys(first.column_names + second.column_names)
    return pa.table(
        {name: joined([p[name] if name in p.column_names else pa.nulls(len(p)) for p in parts]) for name in names}
    )

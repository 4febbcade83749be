"""A column of numbers, seen as quantile bins and as bell curves, and a column of dates, seen as weekday and hour."""

import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.likelihoods import category_scores, histogram, number_scores
from sweetbay.likelihoods.histogram import MOST_BUCKETS, Histogram
from sweetbay.likelihoods.term_scores import HeldOut
from sweetbay.model.cells import HOURS_IN_A_WEEK
from sweetbay.model.view import Evidence, Feature, State, View, strongest
from sweetbay.storage import stored

_WEEKDAYS = "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"


class NumberView(View):
    plain_weights = np.array([0.5, 0.5])

    def __init__(self, classes: int) -> None:
        self.histogram = Histogram.empty(classes)
        self._lock = threading.Lock()
        self._summarised: tuple[Histogram | None, Any] = None, None

    def add(self, cells: Array, labels: Array) -> None:
        counted = histogram.count(cells, labels, self.histogram.counts.shape[1], self.histogram.shift)
        with self._lock:
            is_first = not len(self.histogram.keys)
            self.histogram = counted if is_first else self.histogram.plus(counted)

    def evidence(self, cells: Array, held_out: HeldOut) -> Evidence:
        if len(held_out.labels):
            summary = self._summarise(self.histogram.without(cells, *held_out))
        else:
            if self._summarised[0] is not self.histogram:
                self._summarised = self.histogram, self._summarise(self.histogram)
            summary = self._summarised[1]
        shift, _, counts = self.histogram
        if summary is None:
            return Evidence(np.zeros((0, 2, counts.shape[1])), np.full(len(cells), -1, np.int32))
        asked, codes = histogram.buckets(cells, shift)
        table = self._scores(summary, asked)
        return Evidence(table, codes, histogram.within_buckets(cells, shift)) if shift else Evidence(table, codes)

    def state(self, canonical: bool = False) -> State:
        shift, keys, counts = self.histogram
        return {"shift": np.array([shift]), "keys": keys, "counts": counts}

    def absorb(self, state: State, places: Array, sign: int) -> None:
        self.histogram = self.histogram.plus(self._stored(state, places), sign)

    def covers(self, state: State, places: Array) -> bool:
        other = self._stored(state, places)
        return other.shift <= self.histogram.shift and self.histogram.plus(other, -1).counts.min(initial=0) >= 0

    def move_classes(self, places: Array, classes: int) -> None:
        self.histogram = self.histogram._replace(counts=_moved(self.histogram.counts, places, classes))

    def features(self, count: int) -> Iterator[Feature]:
        """The range of up to ten quantile bins that speaks most for each class."""
        _, keys, counts = self.histogram
        if len(keys) < 2:
            return
        ends, centres = np.concatenate([np.zeros_like(counts[:1]), counts.cumsum(0)]), self.histogram.numbers(keys)
        cuts = np.unique(np.append(ends.sum(1).searchsorted(np.linspace(0, counts.sum(), 11)), [1, len(keys) - 1]))
        low, high = (cuts[side] for side in np.triu_indices(len(cuts), 1))
        wordings = [
            f"= {centres[a]:.4g}" if b == a + 1 else f"≤ {centres[b - 1]:.4g}" if a == 0
            else f"≥ {centres[a]:.4g}" if b == len(keys) else f"from {centres[a]:.4g} to {centres[b - 1]:.4g}"
            for a, b in zip(low, high, strict=True)
        ]  # fmt: skip
        yield from _telling(ends[high] - ends[low], counts.sum(0), wordings, 1)

    def _summarise(self, counted: Histogram) -> Any:
        return number_scores.summarise(counted)

    def _scores(self, summary: Any, asked: Array) -> Array:
        return number_scores.score(summary, asked)

    def _stored(self, state: State, places: Array) -> Histogram:
        shift = int(stored(state, "shift", 1, top=63)[0])
        keys = stored(state, "keys", None, top=(1 << 64 - shift) - 1).astype(np.uint64)
        counts = stored(state, "counts", len(keys), len(places))
        if len(keys) > MOST_BUCKETS or np.any(keys[1:] <= keys[:-1]):
            raise ValueError("a histogram's buckets are out of order")
        return Histogram(shift, keys, _moved(counts, places, self.histogram.counts.shape[1]))


class DateView(NumberView):
    """Counts hours of the week. The date itself is left out: it flatters cross-validation and fails on later rows."""

    def features(self, count: int) -> Iterator[Feature]:
        _, keys, counts = self.histogram
        wordings = [*(f"on {day}" for day in _WEEKDAYS), *(f"in the hour from {hour}:00" for hour in range(24))]
        return _telling(np.concatenate(self._days_and_hours(keys, counts)), counts.sum(0), wordings, count)

    def _summarise(self, hours: Histogram) -> list[Array] | None:
        if np.count_nonzero(hours.counts.any(1)) < 2:
            return None
        return [category_scores.score(part, hours.counts.sum(0)) for part in self._days_and_hours(*hours[1:])]

    def _scores(self, tables: list[Array], asked: Array) -> Array:
        parts = zip(tables, np.divmod(self._hours(asked), 24), strict=True)
        return np.stack([table[part] for table, part in parts], axis=1).repeat(2 if self.histogram.shift else 1, axis=0)

    def _days_and_hours(self, keys: Array, counts: Array) -> list[Array]:
        week = np.zeros((7, 24, counts.shape[1]))
        week[np.divmod(self._hours(keys), 24)] = counts
        return [week.sum(1), week.sum(0)]

    def _hours(self, keys: Array) -> Array:
        return np.clip(self.histogram.numbers(keys), 0, HOURS_IN_A_WEEK - 1).astype(np.intp)


def _moved(counts: Array, places: Array, classes: int) -> Array:
    moved = np.zeros((len(counts), classes), np.int64)
    moved[:, places[places >= 0]] = counts[:, places >= 0]
    return moved


def _telling(counts: Array, class_totals: Array, wordings: list[str], count: int) -> Iterator[Feature]:
    values, owners = np.nonzero(counts)
    chosen, strength = strongest(owners, counts[values, owners], counts.sum(1)[values], class_totals, count)
    return (Feature(int(owners[i]), float(strength[i]), wordings[values[i]]) for i in chosen)

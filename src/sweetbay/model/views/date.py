"""A column of dates, seen as weekday and hour."""

from collections.abc import Iterator

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.model.cells import HOURS_IN_A_WEEK
from sweetbay.model.targets import ONE
from sweetbay.model.views import category_scores, features, histogram
from sweetbay.model.views.binning import WEEKDAYS, WeekdayBinning
from sweetbay.model.views.held_out import NOTHING_HELD_OUT, HeldOut
from sweetbay.model.views.histogram import Histogram
from sweetbay.model.views.number import NumberView
from sweetbay.model.views.scaling import Scaling
from sweetbay.model.views.scores import Scores
from sweetbay.model.views.view import Columns


class DateView(NumberView):
    """Counts hours of the week. The date itself is left out: it flatters cross-validation and fails on later rows."""

    binning = WeekdayBinning
    _kept: tuple[Histogram | None, Scaling | None, list[Array]] = None, None, []  # Scores, after what they are of.

    def scores(self, columns: Columns, scaling: Scaling, held_out: HeldOut = NOTHING_HELD_OUT) -> Scores:
        values, counted = columns[self.inputs[0]], self.histogram
        if held_out.targets.size:
            removed = histogram.count(values, held_out.targets, counted.classes, counted.shift)
            tables = _day_and_hour_scores(np.maximum(_week(counted, scaling) - _week(removed, scaling), 0))
        else:
            of_counts, of_scaling, tables = self._kept
            if of_counts is not counted or of_scaling is not scaling:
                tables = _day_and_hour_scores(_week(counted, scaling))
                self._kept = counted, scaling, tables
        if not tables:
            return Scores(np.zeros((0, 2, scaling.classes)), np.full(len(values), -1, np.int32))
        asked, codes = histogram.buckets(values, counted.shift)
        days, hours = np.divmod(_hours(counted.numbers(asked)), 24)
        return Scores(np.stack([tables[0][days], tables[1][hours]], axis=1), codes)

    def rarity(self, scaling: Scaling, summed: slice) -> None:
        """The week goes round, so no hour lies at its edge."""

    def features(self, count: int, scaling: Scaling) -> Iterator[features.Feature]:
        week = _week(self.histogram, scaling)
        wordings = [*(f"on {day}" for day in WEEKDAYS), *(f"in the hour from {hour}:00" for hour in range(24))]
        return features.of_table(np.concatenate([week.sum(1), week.sum(0)]), week.sum((0, 1)), wordings, count)


def _week(counted: Histogram, scaling: Scaling) -> Array:
    """(7, 24, classes): in rows"""
    hours = _hours(counted.numbers(counted.keys))
    return counted.grouped(hours, HOURS_IN_A_WEEK).reshape(7, 24, -1) * (scaling.to_rows / ONE)


def _day_and_hour_scores(week: Array) -> list[Array]:
    """As (7, classes) and as (24, classes). There are none if fewer than two hours have rows."""
    if np.count_nonzero(week.any(2)) < 2:
        return []
    return [category_scores.score(counts, week.sum((0, 1))) for counts in (week.sum(1), week.sum(0))]


def _hours(numbers: Array) -> Array:
    return np.clip(numbers, 0, HOURS_IN_A_WEEK - 1).astype(np.intp)

"""Two scores of a number for each class, from a histogram. Each kernel call serves several columns.

0. Quantile bins with soft edges, scored as categories. A value is shared between the two bins whose middles its rank
   lies between.
1. Student's t, so that one wild value cannot outvote the row. Each class gets one more row of the usual spread.
   Numbers are winsorised first. Else learning one 99999 would stretch its class's curve, and shift every row's score.
"""

import math
from typing import NamedTuple

import numpy as np

from sweetbay.compute.kernel import Array, as_int, at, kernel, step, summing_kernel
from sweetbay.compute.logarithm import quick_log
from sweetbay.compute.searching import count_keys_up_to
from sweetbay.model.views.category_scores import likelihood_ratio
from sweetbay.model.views.histogram import (
    CLASS_BITS,
    CLASS_MASK,
    Stack,
    find_buckets,
    hash_slots,
    number_in,
    within_bucket,
)

_TIED = 1 / 32  # A bucket with this share of the rows is taken to hold one repeated value.
_FEWEST_BINS, _MOST_BINS = 4, 48
_DEGREES_OF_FREEDOM = 10
_TAIL, _ROWS_FOR_TAILS = 0.005, 30  # A tail has this share of the rows, and at least one.
_ROWS, _MEAN, _STEEPNESS, _HEIGHT = range(4)
# What is known of a column. It has no bins if fewer than two buckets have rows, and then says nothing.
# For the curves, x is drawn in between low and high. In standard units it is (x / magnitude - middle) / spread.
_BINS, _LOW, _HIGH, _MAGNITUDE, _MIDDLE, _SPREAD = range(6)


class Summary(NamedTuple):
    """What scoring needs of a stack of histograms. The first three are the stack's own."""

    shifts: Array
    key_starts: Array
    keys: Array
    ends: Array  # For each column: how many rows lie below each bucket, then how many there are.
    facts: Array  # (columns, 6)
    binned: Array  # (columns, classes + 1, bins): rows. The last are those of all classes.
    curves: Array  # (columns, classes, 4): rows, then the mean, steepness and log height, in standard units.


def summarise(stack: Stack, classes: int, winsorised: Array) -> Summary:
    """`winsorised` says of each column whether it is to be."""
    shifts, key_starts, keys, entry_starts, entries, rows = stack
    ends, centres, facts = np.zeros(len(keys) + len(shifts)), np.empty(len(keys)), np.zeros((len(shifts), 6))
    _measure_buckets(*stack, winsorised, ends, centres, facts)
    binned = np.zeros((len(shifts), classes + 1, int(facts[:, _BINS].max())))
    curves = np.zeros((len(shifts), classes, 4))
    _fill_bins_and_curves(key_starts, entry_starts, entries, rows, ends, centres, facts, binned, curves)
    return Summary(shifts, key_starts, keys, ends, facts, binned, curves)


def add_scores(
    summary: Summary, values: Array, slots: Array, weights: Array, at_edges: bool, sums: Array, has_evidence: Array
) -> None:
    """Score k of column j, times `weights[j, k]`, is added to `sums[slots[j, k]]`. Rows with any score are marked.

    `values` is (columns, rows) and `sums` is (slots, classes, rows). Rows come last, so that the loops are long
    however few classes there are. If `at_edges`, rows are scored at the start and the end of their buckets in turn.
    """
    rows = values.shape[1]
    asked, keys_up_to, codes = np.empty(rows, np.uint64), np.empty(rows, np.int64), np.empty(rows, np.int32)
    for_rows = asked, keys_up_to, hash_slots(rows), codes, np.empty(rows)
    lowers, (shares, standard, seen, by_bins, by_curve) = np.empty(2 * rows, np.int64), np.empty((5, 2 * rows + 2))
    for_points = lowers, shares, standard, seen, by_bins, by_curve
    _add_scores(*summary, values, slots, weights, at_edges, *for_rows, *for_points, sums, has_evidence)


@kernel
def _measure_buckets(
    shifts: Array,
    key_starts: Array,
    keys: Array,
    entry_starts: Array,
    entries: Array,
    rows: Array,
    winsorised: Array,
    ends: Array,
    centres: Array,
    facts: Array,
) -> None:
    """Fill the last three, up to each column's magnitude. An empty bucket has the centre 0."""
    for column in range(len(shifts)):
        start, stop = key_starts[column], key_starts[column + 1]
        first = start + column  # Of its ends.
        for i in range(entry_starts[column], entry_starts[column + 1]):
            ends[at(first + 1 + (entries[at(i)] >> CLASS_BITS))] += rows[at(i)]
        total, occupied, magnitude = 0.0, 0, 0.0
        for bucket in range(start, stop):
            before, total = total, total + ends[at(bucket + column + 1)]
            centre = number_in(keys[at(bucket)], shifts[column], 0.5) if total > before else 0.0
            ends[at(bucket + column + 1)], centres[at(bucket)] = total, centre
            occupied, magnitude = occupied + (total > before), max(magnitude, abs(centre))
        # Winsorising keeps the range of all rows but the tails, and its width on either side.
        low, high = -math.inf, math.inf
        if winsorised[column] and total >= _ROWS_FOR_TAILS:
            tail, lowest, highest = max(_TAIL * total, 1.0) + 1e-6, start, stop - 1
            while ends[at(lowest + column + 1)] <= tail:
                lowest += 1
            while total - ends[at(highest + column)] <= tail:
                highest -= 1
            if lowest < highest:
                width = centres[at(highest)] - centres[at(lowest)]
                low, high = centres[at(lowest)] - width, centres[at(highest)] + width
        facts[column, _BINS] = min(max(as_int(2 * total ** (1 / 3)), _FEWEST_BINS), _MOST_BINS) * (occupied > 1)
        facts[column, _LOW], facts[column, _HIGH] = low, high
        facts[column, _MAGNITUDE] = min(magnitude, max(-low, high))


@step
def _between(position: float, bins: int) -> tuple[int, float]:
    """The lower of two bins, and the share that the upper one gets. `position` runs from 0 to `bins` - 1."""
    lower = min(as_int(position), bins - 2)
    return lower, position - lower


@summing_kernel
def _fill_bins_and_curves(
    key_starts: Array,
    entry_starts: Array,
    entries: Array,
    amounts: Array,
    ends: Array,
    centres: Array,
    facts: Array,
    binned: Array,
    curves: Array,
) -> None:
    """Centres are divided by the magnitude, which keeps their squares finite."""
    classes = curves.shape[1]
    for column in range(len(facts)):
        start, stop, bins = key_starts[column], key_starts[column + 1], as_int(facts[column, _BINS])
        if not bins:
            continue
        low, high, magnitude = facts[column, _LOW], facts[column, _HIGH], facts[column, _MAGNITUDE]
        rows, middle, squares, scatter = ends[stop + column], 0.0, 0.0, 0.0
        for bucket in range(start, stop):
            centres[at(bucket)] = min(max(centres[at(bucket)], low), high) / magnitude
            middle += (ends[at(bucket + column + 1)] - ends[at(bucket + column)]) * centres[at(bucket)]
        middle /= rows
        half_step = (bins - 1) / rows / 2
        for i in range(entry_starts[column], entry_starts[column + 1]):
            bucket, c, n = start + (entries[at(i)] >> CLASS_BITS), at(entries[at(i)] & CLASS_MASK), amounts[at(i)]
            lower, share = _between((ends[at(bucket + column)] + ends[at(bucket + column + 1)]) * half_step, bins)
            centre = centres[at(bucket)] - middle
            binned[column, c, at(lower)] += n * (1 - share)
            binned[column, c, at(lower + 1)] += n * share
            curves[column, c, _ROWS] += n
            curves[column, c, _MEAN] += n * centre
            curves[column, c, _STEEPNESS] += n * centre * centre
            squares += n * centre * centre
        spread = math.sqrt(squares / rows) or 1.0
        facts[column, _MIDDLE], facts[column, _SPREAD] = middle, spread
        for c in range(classes):
            for b in range(bins):
                binned[column, classes, b] += binned[column, c, b]
            n, total = curves[column, c, _ROWS] or 1.0, curves[column, c, _MEAN]
            own_scatter = max(curves[column, c, _STEEPNESS] - total * total / n, 0.0) / (spread * spread)
            curves[column, c, _MEAN], curves[column, c, _STEEPNESS] = total / n / spread, own_scatter
            scatter += own_scatter
        for c in range(classes):
            n, own_scatter = curves[column, c, _ROWS], curves[column, c, _STEEPNESS]
            variance = (own_scatter + (scatter + 1) / (rows + 1)) / (n + 1) if n else 1.0
            curves[column, c, _STEEPNESS] = 1 / (variance * _DEGREES_OF_FREEDOM)
            curves[column, c, _HEIGHT] = -0.5 * math.log(variance)


@kernel
def _add_scores(
    shifts: Array,
    key_starts: Array,
    keys: Array,
    ends: Array,
    facts: Array,
    binned: Array,
    curves: Array,
    values: Array,
    slots: Array,
    weights: Array,
    at_edges: bool,
    asked: Array,
    keys_up_to: Array,
    hashed: Array,
    codes: Array,
    fractions: Array,
    lowers: Array,
    shares: Array,
    standard: Array,
    seen: Array,
    by_bins: Array,
    by_curve: Array,
    sums: Array,
    has_evidence: Array,
) -> None:
    """Scores are worked out at points: one in each bucket that the values lie in, or its start and its end if it holds
    more than one number. A row then lies a fraction of the way between those. Missing values get a point that scores 0.
    """
    classes = curves.shape[1]
    for column in range(len(shifts)):
        shift, bins = shifts[column], as_int(facts[column, _BINS])
        if not bins:
            continue
        own_keys, first = keys[key_starts[column] : key_starts[column + 1]], key_starts[column] + column
        rows, sides = ends[first + len(own_keys)], 2 if shift else 1
        found = find_buckets(values[column], shift, asked, hashed, codes)
        points = found * sides
        for row in range(len(codes)):
            has_evidence[row] |= codes[row] >= 0
            codes[row] = codes[row] * sides if codes[row] >= 0 else points
            fractions[row] = (row & 1 if at_edges else within_bucket(values[column, row], shift)) if shift else 0.0

        count_keys_up_to(own_keys, asked[:found], keys_up_to)
        low, high, magnitude = facts[column, _LOW], facts[column, _HIGH], facts[column, _MAGNITUDE]
        middle, spread, bins_a_row = facts[column, _MIDDLE], facts[column, _SPREAD], (bins - 1) / rows
        for i in range(found):
            up_to = keys_up_to[i]
            below = ends[at(first + up_to - (up_to > 0 and own_keys[at(up_to - 1)] == asked[i]))]
            own = ends[at(first + up_to)] - below
            for side in range(sides):
                point, within = at(i * sides + side), side if shift else 0.5
                shares[point] = (below + own * (within if own < _TIED * rows else 0.5)) * bins_a_row
                standard[point] = number_in(asked[i], shift, within)
        for p in range(points):  # So far those are a position among the bins, and a plain number.
            lowers[p], shares[p] = _between(shares[p], bins)
            number = min(max(standard[p], low), high)
            standard[p] = min(max((number / magnitude - middle) / spread, -1e100), 1e100)
        for p in range(points):
            seen[p] = _in_bins(binned, column, classes, lowers[p], shares[p])

        bins_weight, curve_weight = weights[column, 0], weights[column, 1]
        is_one_sum = slots[column, 0] == slots[column, 1]
        by_bins[points] = by_bins[points + 1] = by_curve[points] = by_curve[points + 1] = 0.0
        for c in range(classes):
            class_rows, mean = curves[column, c, _ROWS], curves[column, c, _MEAN]
            steepness, height = curves[column, c, _STEEPNESS], curves[column, c, _HEIGHT]
            for p in range(points):
                by_bins[p] = _in_bins(binned, column, c, lowers[p], shares[p])
            for p in range(points):  # This loop looks nothing up, so that it vectorizes.
                distance = standard[p] - mean
                log_density = height - (_DEGREES_OF_FREEDOM + 1) / 2 * quick_log(1 + distance * distance * steepness)
                log_ratio = quick_log(likelihood_ratio(by_bins[p], seen[p], class_rows, rows))
                by_curve[p] = curve_weight * log_density
                by_bins[p] = bins_weight * log_ratio + curve_weight * log_density * is_one_sum
            for k in range(2 - is_one_sum):
                scores, slot = by_curve if k else by_bins, at(slots[column, k])
                for row in range(len(codes)):
                    start = scores[at(codes[row])]
                    sums[slot, c, row] += start + fractions[row] * (scores[at(codes[row] + 1)] - start)


@step
def _in_bins(binned: Array, column: int, c: int, lower: int, share: float) -> float:
    rows: float = binned[column, c, at(lower)] * (1 - share) + binned[column, c, at(lower + 1)] * share
    return rows

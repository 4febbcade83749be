"""What is counted of vectors: each class's sum, and one scatter matrix for all classes. All are exact whole numbers.

A vector is rounded by its own size, and never by its neighbours' or by a scale that a model has chosen. So any scale of
floats keeps its digits, and any two models add up. Vectors whose largest number is under 16 ** b, and not under
16 ** (b - 1), form band b. They are rounded to whole steps of 16 ** b / 65,536, and each band has its own sums.
"""

from typing import NamedTuple

import numpy as np

from sweetbay.compute import matrices
from sweetbay.compute.kernel import Array, as_int, at, kernel
from sweetbay.model.targets import MOST_WEIGHT, Targets
from sweetbay.storage import Arrays, stored

ZEROS, HIGHEST_BAND = -40, 32  # The band of vectors that are all zero lies below that of any 32-bit float.
_BAND_BITS, _STEP_BITS, _LOW_BITS = 4, 16, 32
# A float adds whole numbers exactly up to 2 ** 53, in any order, so BLAS gives the same on any number of threads.
# Those bits go to a product of two numbers (32), one digit of a row's weight (11), and the number of rows (10).
_DIGIT_BITS, ROWS_AT_ONCE = 11, 1 << 10
_ROUNDING = 1e-11


class Sums(NamedTuple):
    """Of one band, in its steps, each row multiplied by its weight. They are never changed in place."""

    amounts: Array  # (classes,): the summed weights
    sums: Array  # (classes, length)
    # The lower triangle of the sum of outer(vector, vector), row by row. Its numbers are high * 2 ** 32 + low.
    high: Array
    low: Array

    def plus(self, other: "Sums", sign: int = 1) -> "Sums":
        """A class or a band that has no weight left keeps nothing else either."""
        amounts, sums, high, low = (ours + sign * theirs for ours, theirs in zip(self, other, strict=True))
        sums[amounts == 0] = 0
        return Sums(amounts, sums, *_carried(high, low))

    def covers(self, other: "Sums", parts: slice, exactly: bool) -> bool:
        """Whether there is weight enough to subtract. If `exactly`, also whether some rows could have what is left.

        Each row is in one of the classes `parts`.
        """
        left = Sums(*(ours - theirs for ours, theirs in zip(self, other, strict=True)))
        if left.amounts.min() < 0 or not exactly:
            return bool(left.amounts.min() >= 0)
        amounts, sums, scatter = moments({0: left})
        if sums[amounts == 0].any() or not amounts.any():
            return not (sums.any() or scatter.any())
        # No direction may have a negative sum of squares about the classes' means, but for the floats' rounding.
        slack = _ROUNDING * abs(scatter.trace()) + _step(0) ** 2
        matrices.subtract_outer(sums[parts], 1 / np.maximum(amounts[parts], 1), scatter)
        scatter[np.diag_indices_from(scatter)] += slack
        return not matrices.cholesky(scatter, slack / 2)

    def moved(self, positions: Array, classes: int) -> "Sums":
        """Class c becomes class `positions[c]`, or is dropped if that is -1."""
        amounts, sums = np.zeros(classes, np.int64), np.zeros((classes, self.sums.shape[1]), np.int64)
        stays = positions >= 0
        amounts[positions[stays]], sums[positions[stays]] = self.amounts[stays], self.sums[stays]
        return self._replace(amounts=amounts, sums=sums)


Bands = dict[int, Sums]


class Moments(NamedTuple):
    """The sums of several bands together, as floats in the vectors' own unit."""

    amounts: Array  # (classes,)
    sums: Array  # (classes, length)
    scatter: Array  # (length, length): only the lower triangle is filled


def count(vectors: Array, targets: Targets, classes: int, only_band: int | None = None) -> Bands:
    """A row counts in the sum of each of its classes, and once in the scatter matrix, by its first entry's weight.

    `only_band` is for vectors that are known to fit it.
    """
    total: Bands = {}
    for start in range(0, len(vectors), ROWS_AT_ONCE):
        rows = slice(start, min(start + ROWS_AT_ONCE, len(vectors)))
        some, own = vectors[rows], targets.part(rows)
        largest = np.abs(some).max(1)
        bands = np.where(largest > 0, -(-np.frexp(largest)[1] // _BAND_BITS), ZEROS)
        if only_band is not None:
            bands[:] = only_band
        counting = ~np.isnan(largest) & (np.diff(own.starts) > 0)
        for band in np.unique(bands[counting]).tolist():
            chosen = np.flatnonzero(counting & (bands == band))
            steps = np.rint(some[chosen].astype(np.float64) / _step(band))
            total = added(total, {band: _count_band(steps, chosen, own, classes)})
    return total


def added(ours: Bands, theirs: Bands, sign: int = 1) -> Bands:
    """A band without weight goes."""
    both = dict(ours)
    for band, sums in theirs.items():
        both[band] = ours[band].plus(sums, sign) if band in ours else sums
    return {band: sums for band, sums in sorted(both.items()) if sums.amounts.any()}


def moments(bands: Bands) -> Moments:
    """Of at least one band."""
    classes, length = next(iter(bands.values())).sums.shape
    amounts, sums, scatter = np.zeros(classes), np.zeros((classes, length)), np.zeros((length, length))
    for band, own in bands.items():
        amounts += own.amounts
        sums += own.sums * _step(band)
        _add_triangle(own.high, own.low, _step(band) ** 2, scatter)
    return Moments(amounts, sums, scatter)


def without_wild(bands: Bands) -> Bands:
    """One huge vector would swamp the scatter matrix. So bands go that lie two above every class's median band."""
    sized = np.array([band for band in bands if band != ZEROS])
    if len(sized) < 2:
        return bands
    up_to = np.cumsum([bands[band].amounts for band in sized], axis=0)
    medians = sized[(2 * up_to >= up_to[-1]).argmax(0)]
    return {band: sums for band, sums in bands.items() if band <= medians.max() + 1}


def as_arrays(bands: Bands) -> Arrays:
    arrays = {"bands": np.array(list(bands), np.int64)}
    for number, sums in enumerate(bands.values()):
        arrays |= {f"{number}/{name}": array for name, array in sums._asdict().items()}
    return arrays


def from_arrays(arrays: Arrays, classes: int, length: int | None) -> Bands:
    """Checked, so that kernels can trust them. Any one length will do if none is given."""
    bands = {}
    for number, band in enumerate(arrays["bands"].tolist()):
        sums, high = arrays[f"{number}/sums"], arrays[f"{number}/high"]
        length = length or sums.shape[1]
        low = stored(arrays, f"{number}/low", length * (length + 1) // 2, top=(1 << _LOW_BITS) - 1)
        amounts = stored(arrays, f"{number}/amounts", classes, top=MOST_WEIGHT)
        fits = length and sums.shape == (classes, length) and high.shape == low.shape
        are_whole = {sums.dtype.kind, high.dtype.kind} <= set("iu") and isinstance(band, int)
        if not (fits and are_whole and ZEROS <= band <= HIGHEST_BAND):
            raise ValueError("the sums of a column's vectors have the wrong shape or values")
        bands[band] = Sums(*(array.astype(np.int64, copy=False) for array in (amounts, sums, high, low)))
    return bands


def _step(band: int) -> float:
    return 2.0 ** (_BAND_BITS * band - _STEP_BITS)


def _count_band(steps: Array, rows: Array, targets: Targets, classes: int) -> Sums:
    """`steps` are the vectors of these rows of the targets."""
    length = steps.shape[1]
    amounts, sums = np.zeros(classes, np.int64), np.zeros((classes, length), np.int64)
    _add_to_classes(steps, rows, *targets, amounts, sums)
    high, low = np.zeros((2, length * (length + 1) // 2), np.int64)
    weights = targets.weights[targets.starts[rows]]
    for shift in range(0, int(weights.max()).bit_length(), _DIGIT_BITS):
        if (digits := (weights >> shift) % (1 << _DIGIT_BITS)).any():
            _add_shifted((steps * digits[:, None]).T @ steps, shift, high, low)
    return Sums(amounts, sums, *_carried(high, low))


def _carried(high: Array, low: Array) -> tuple[Array, Array]:
    """The same numbers, with 0 <= low < 2 ** 32."""
    return high + (low >> _LOW_BITS), low & ((1 << _LOW_BITS) - 1)


@kernel
def _add_to_classes(
    steps: Array, rows: Array, starts: Array, labels: Array, weights: Array, amounts: Array, sums: Array
) -> None:
    for i in range(len(rows)):
        for entry in range(starts[rows[i]], starts[rows[i] + 1]):
            label, weight = at(labels[entry]), weights[entry]
            amounts[label] += weight
            for j in range(steps.shape[1]):
                sums[label, j] += weight * as_int(steps[i, j])


@kernel
def _add_shifted(products: Array, shift: int, high: Array, low: Array) -> None:
    """high * 2 ** 32 + low += the lower triangle of products * 2 ** shift"""
    down, up = max(_LOW_BITS - shift, 0), max(shift - _LOW_BITS, 0)
    for i in range(len(products)):
        first = i * (i + 1) // 2
        for j in range(i + 1):
            product = as_int(products[i, j])
            high[at(first + j)] += (product >> down) << up
            low[at(first + j)] += (product & ((1 << down) - 1)) << shift


@kernel
def _add_triangle(high: Array, low: Array, unit: float, scatter: Array) -> None:
    for i in range(len(scatter)):
        first = i * (i + 1) // 2
        for j in range(i + 1):
            scatter[i, j] += (high[at(first + j)] * 2.0**_LOW_BITS + low[at(first + j)]) * unit

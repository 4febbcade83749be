"""A column of vectors, or the vectors that an encoder gives a column of texts."""

import threading
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.compute.threads import split
from sweetbay.model.explanation import Contribution
from sweetbay.model.schema import ENCODED
from sweetbay.model.targets import Targets
from sweetbay.model.views import vector_scores, vector_sums
from sweetbay.model.views.features import Feature
from sweetbay.model.views.held_out import NOTHING_HELD_OUT, HeldOut
from sweetbay.model.views.scaling import Scaling
from sweetbay.model.views.scores import Scores
from sweetbay.model.views.vector_scores import Cloud, Linear
from sweetbay.model.views.vector_sums import Bands
from sweetbay.model.views.view import Columns, PenaltyGroup, View
from sweetbay.storage import Arrays

_NUMBERS_IN_A_BLOCK = 1 << 20
_UNIT_BAND = 0  # It holds any vector of length 1.


class _Fitted(NamedTuple):
    cloud: Cloud
    linear: Linear


class VectorView(View):
    """`length` is that of a vector column's cells. An encoder's view has none, and takes what it is given."""

    penalty_group = PenaltyGroup(per_variance=0.1, per_variance_of_few_rows=5000.0, rows_for_negative_weights=750)
    plain_weights = np.array([0.0, 0.0, 0.8])  # With few rows, the direction is the surest score.
    likeness = np.array([0.0, 0.0, 3.0])  # An encoder tells a strange text as well as all its words do.
    _parts = slice(None)  # The classes of which each row is in one.
    _to_linear = staticmethod(vector_scores.among_classes)

    def __init__(self, name: str, classes: int, length: int | None = None) -> None:
        super().__init__(name)
        self.is_encoded, self.length, self.classes = name.endswith(ENCODED), length, classes
        self.bands: Bands = {}  # Never changed in place.
        self._lock = threading.Lock()
        self._kept: tuple[Bands, Scaling, _Fitted | None] | None = None  # After what it was made from.

    @property
    def column(self) -> str:
        return self.inputs[0].removesuffix(ENCODED)

    def cuts(self, columns: Columns, rows: int) -> list[slice]:
        return split(rows, rows * 64)

    def block_shares(self, columns: Columns, classes: int) -> Array:
        rows, length = columns[self.inputs[0]].shape
        return np.full(rows, length / _NUMBERS_IN_A_BLOCK)

    def add(self, columns: Columns, targets: Targets) -> None:
        counted = self._count(columns, targets)
        with self._lock:
            self.bands = vector_sums.added(self.bands, counted)

    def state(self, canonical: bool = False) -> Arrays:
        return vector_sums.as_arrays(self.bands)

    def absorb(self, state: Arrays, positions: Array, sign: int) -> None:
        self.bands = vector_sums.added(self.bands, self._stored(state, positions), sign)

    def covers(self, state: Arrays, positions: Array) -> bool:
        """Another processor may round an encoder's vector otherwise, so there the text's own view is the judge."""
        return all(
            band in self.bands and self.bands[band].covers(sums, self._parts, exactly=not self.is_encoded)
            for band, sums in self._stored(state, positions).items()
        )

    def move_classes(self, positions: Array, classes: int) -> None:
        self.bands = {band: sums.moved(positions, classes) for band, sums in self.bands.items()}
        self.classes = classes

    def scores(self, columns: Columns, scaling: Scaling, held_out: HeldOut = NOTHING_HELD_OUT) -> Scores:
        fitted = self._fitted(columns, scaling, held_out)
        return self._scores(columns, fitted, scaling.classes, len(self.plain_weights))

    def add_evidence(
        self, columns: Columns, scaling: Scaling, weights: Array, evidence: Array, has_evidence: Array
    ) -> None:
        """The scores are linear, so their weighted sum costs no more than one of them."""
        if fitted := self._fitted(columns, scaling, NOTHING_HELD_OUT):
            summed = fitted._replace(linear=fitted.linear.weighed(weights))
            self._scores(columns, summed, scaling.classes, 1).add_evidence(np.ones(1), evidence, has_evidence)

    def explain(
        self, columns: Columns, written: Mapping[str, list[str]], scaling: Scaling, weights: Array, pairs: Array
    ) -> list[list[Contribution]]:
        if self.is_encoded:
            written = {self.column: ["(its meaning, to the encoder)"] * len(pairs)}
        return super().explain(columns, written, scaling, weights, pairs)

    def features(self, count: int, scaling: Scaling) -> Iterator[Feature]:
        return iter(())

    def _vectors(self, columns: Columns) -> Array:
        vectors = columns[self.inputs[0]]
        if any(sums.sums.shape[1] != vectors.shape[1] for sums in self.bands.values()):
            raise ValueError(f"The model's sums for {self.column!r} do not fit its encoder. Train it again.")
        return vectors

    def _count(self, columns: Columns, targets: Targets) -> Bands:
        return vector_sums.count(self._vectors(columns), targets, self.classes, _UNIT_BAND if self.is_encoded else None)

    def _stored(self, state: Arrays, positions: Array) -> Bands:
        stored = vector_sums.from_arrays(state, len(positions), self.length)
        return {band: sums.moved(positions, self.classes) for band, sums in stored.items()}

    def _bands_without(self, columns: Columns, held_out: HeldOut) -> Bands:
        if not held_out.targets.size:
            return self.bands
        return vector_sums.added(self.bands, self._count(columns, held_out.targets), -1)

    def _fitted(self, columns: Columns, scaling: Scaling, held_out: HeldOut) -> _Fitted | None:
        bands, kept = self._bands_without(columns, held_out), self._kept
        if held_out.targets.size:
            return self._fit(bands, scaling)
        if not (kept and kept[0] is bands and kept[1] is scaling):
            kept = self._kept = bands, scaling, self._fit(bands, scaling)
        return kept[2]

    def _fit(self, bands: Bands, scaling: Scaling) -> _Fitted | None:
        """None if the vectors say nothing."""
        cloud = self._cloud(bands, scaling)
        return cloud and _Fitted(cloud, self._to_linear(cloud))

    def _cloud(self, bands: Bands, scaling: Scaling) -> Cloud | None:
        if not bands:
            return None
        return Cloud.of(vector_sums.moments(vector_sums.without_wild(bands)), scaling.to_rows, self._parts)

    def _scores(self, columns: Columns, fitted: _Fitted | None, classes: int, scores: int) -> Scores:
        vectors = self._vectors(columns)
        filled = ~np.isnan(vectors[:, 0])
        coverage = np.where(filled, 0.0, np.nan)  # A vector has no terms to know.
        if fitted is None:
            return Scores(np.zeros((0, scores, classes)), np.full(len(vectors), -1, np.int32), coverage=coverage)
        table = fitted.linear.scores(fitted.cloud.standard(vectors[filled]))
        return Scores(table, np.where(filled, filled.cumsum() - 1, -1).astype(np.int32), coverage=coverage)


class LabelVectorView(VectorView):
    """For several labels a row. Class 0 has all rows and scores 0, and each label is set against the rest."""

    _parts = slice(0, 1)
    _to_linear = staticmethod(vector_scores.against_the_rest)

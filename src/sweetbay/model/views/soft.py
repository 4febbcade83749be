"""A column's counts of unlabelled rows, each under the classes that it probably has.

They stand beside the column's labelled counts and never mix with them, so learning and forgetting labelled rows stay
exact. Tuning leaves them out: their soft labels came from the labelled rows, so holding one of those out would not
hide it. `model/unlabelled/` finds their weight instead.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.model.targets import MOST_WEIGHT, ONE, Targets
from sweetbay.model.views.category import CategoryView
from sweetbay.model.views.features import Feature
from sweetbay.model.views.held_out import NOTHING_HELD_OUT, HeldOut
from sweetbay.model.views.scaling import Scaling
from sweetbay.model.views.scores import Scores
from sweetbay.model.views.term_scores import SCORES, SMOOTH, SMOOTH_ALPHA
from sweetbay.model.views.term_table import TermTable
from sweetbay.model.views.text import PAIRS, PIECES, WORDS, Numbered, TextView
from sweetbay.model.views.view import Columns, View, moved_classes
from sweetbay.storage import Arrays, stored
from sweetbay.text.scanner import Terms

SOFT = "\x1funlabelled"  # After a column's name, it names that column's soft counts.
SMOOTHING = 0.7  # Added to each term's mass in each class, once all classes are scaled to the same size.
TEXT_WEIGHT = 0.25  # Of each table of a text, beside the plain weights of cells.


class Correction(NamedTuple):
    """What unlabelled rows change in the blend. All soft views of a model hold the same one.

    evidence = discount * labelled evidence + weight * soft score + offset
    """

    weight: float
    discount: float
    labelled: float  # How many labelled rows the model had when these were found.
    offsets: Array  # (classes,)


class SoftView(View):
    """It has one score: naive Bayes over the counts of `counted`, which is a view of the column's usual kind."""

    plain_weights = np.zeros(1)
    is_tuned = False

    def __init__(self, counted: View, classes: int) -> None:
        super().__init__(*counted.inputs)
        self.counted = counted  # Its tables are not listed, so pruning never drops labelled terms for their sake.
        self.class_weights = np.zeros(classes, np.int64)  # The sum of the soft labels.
        self.correction = Correction(0.0, 1.0, 0.0, np.zeros(classes))
        self._kept_scaling: Scaling | None = None

    def cuts(self, columns: Columns, rows: int) -> list[slice]:
        return []

    def add(self, columns: Columns, targets: Targets) -> None:
        """Labelled rows are counted elsewhere."""

    def fill(self, class_weights: Array, correction: Correction) -> None:
        """Call it once rows with these summed soft labels have been added to `counted`."""
        self.class_weights, self.correction, self._kept_scaling = class_weights, correction, None

    def scaling(self) -> Scaling:
        """How its own counts are read. That of the labelled counts does not apply to them."""
        self._kept_scaling = self._kept_scaling or self._scaling(self._to_rows())
        return self._kept_scaling

    def block_shares(self, columns: Columns, classes: int) -> Array | None:
        return self.counted.block_shares(columns, classes)

    def scores(self, columns: Columns, scaling: Scaling, held_out: HeldOut = NOTHING_HELD_OUT) -> Scores:
        counted = self.counted.scores(columns, self.scaling())
        evidence, has_evidence = np.zeros((len(counted.codes), scaling.classes)), np.zeros(len(counted.codes), bool)
        counted.add_evidence(self._counted_weights(), evidence, has_evidence)
        is_known = self.class_weights > 0
        if is_known.any() and not is_known.all():
            evidence[:, ~is_known] = self._for_later_classes(evidence[:, is_known])[:, None]
        return Scores(evidence[:, None], np.where(has_evidence, np.arange(len(evidence), dtype=np.int32), -1))

    def state(self, canonical: bool = False) -> Arrays:
        *numbers, offsets = self.correction
        own = {"soft.sums": self.class_weights, "soft.correction": np.array(numbers, float), "soft.offsets": offsets}
        return self.counted.state(canonical) | own

    def absorb(self, state: Arrays, positions: Array, sign: int) -> None:
        """Only merging comes here. The two corrections are averaged, by how many rows each was found on."""
        classes = len(self.class_weights)
        sums = stored(state, "soft.sums", len(positions), top=MOST_WEIGHT)
        numbers, offsets = state["soft.correction"], state["soft.offsets"]
        if numbers.shape != (3,) or offsets.shape != sums.shape or not np.isfinite([*numbers, *offsets]).all():
            raise ValueError("the weight of the unlabelled rows does not fit the counts")
        self.counted.absorb(state, positions, sign)
        weight, discount, labelled = numbers.tolist()
        both = self.class_weights + moved_classes(sums[None], positions, classes)[0]
        ours, share = self.correction, int(sums.sum()) / max(int(both.sum()), 1)
        correction = Correction(
            (1 - share) * ours.weight + share * weight,
            (1 - share) * ours.discount + share * discount,
            ours.labelled + labelled,
            (1 - share) * ours.offsets + share * _moved(offsets, positions, classes),
        )
        self.fill(both, correction)

    def covers(self, state: Arrays, positions: Array) -> bool:
        return False

    def move_classes(self, positions: Array, classes: int) -> None:
        self.counted.move_classes(positions, classes)
        correction = self.correction._replace(offsets=_moved(self.correction.offsets, positions, classes))
        self.fill(moved_classes(self.class_weights[None], positions, classes)[0], correction)

    def features(self, count: int, scaling: Scaling) -> Iterator[Feature]:
        return self.counted.features(count, self._scaling(np.ones(scaling.classes)))

    def trust(self, weights: Array) -> float:
        return self.counted.trust(self.counted.plain_weights) / 2 if self.correction.weight > 0 else 0.0

    def caption(self, alone: bool) -> str:
        return self.counted.caption(alone)

    def _for_later_classes(self, known: Array) -> Array:
        """Each row's score for a class that came after the unlabelled rows. It neither gains nor loses by a cell."""
        shares = self.class_weights[self.class_weights > 0] / self.class_weights.sum()
        return np.logaddexp.reduce(known + np.log(shares), axis=1)

    def _counted_weights(self) -> Array:
        return self.counted.plain_weights

    def _to_rows(self) -> Array:
        return np.ones(len(self.class_weights))

    def _scaling(self, to_rows: Array) -> Scaling:
        return Scaling(-(-self.class_weights // ONE), to_rows, np.ones(len(to_rows)))


class SoftTextView(SoftView):
    counted: TextView

    def _for_later_classes(self, known: Array) -> Array:
        """The texts of such a class were counted under the classes that they resemble, which lead in them.

        So it scores halfway between the best two. Level with the best, it would take too many of that one's rows.
        """
        return np.sort(known)[:, -2:].mean(1)

    def _counted_weights(self) -> Array:
        weights = np.zeros((2, len(self.counted.tables), SCORES))
        weights[0, :, SMOOTH] = TEXT_WEIGHT
        return weights.ravel()

    def _to_rows(self) -> Array:
        return to_equal_sizes(self.counted.tables[WORDS].counts.totals().amounts) * (SMOOTH_ALPHA / SMOOTHING)


class _WordsAlone(TextView):
    """Of long texts, whose pairs would be most of the model and of the time."""

    def reserve(self, columns: Columns) -> None:
        """Words need no room in advance."""

    def number(self, words: Terms, learn: bool) -> Iterator[tuple[TermTable, Numbered]]:
        yield self.tables[WORDS], Numbered(self.tables[WORDS].number(words.spans, learn), words.indptr)
        yield self.tables[PAIRS], Numbered(np.zeros(0, np.int32), np.zeros_like(words.indptr))


def soft_view(empty: View, classes: int) -> SoftView:
    """Soft counts for the column of this new view."""
    if isinstance(empty, TextView):
        is_long = PIECES not in empty.tables
        counted = _WordsAlone(empty.column, classes, list(empty.tables), empty.stop_list) if is_long else empty
        return SoftTextView(counted, classes)
    if isinstance(empty, CategoryView):
        empty.reads_unseen_values = False
    return SoftView(empty, classes)


def to_equal_sizes(sizes: Array) -> Array:
    """Factors that give each class the mean size, so that smoothing favours none. Classes are the last axis.

    >>> to_equal_sizes(np.array([3.0, 0.0, 1.0])).round(2).tolist()
    [0.67, 0.0, 2.0]
    """
    mean = sizes.sum(-1, keepdims=True) / np.maximum(np.count_nonzero(sizes, -1, keepdims=True), 1)
    return np.divide(mean, sizes, out=np.zeros(sizes.shape), where=sizes > 0)


def _moved(offsets: Array, positions: Array, classes: int) -> Array:
    moved = np.zeros(classes)
    moved[positions[positions >= 0]] = offsets[positions >= 0]
    return moved

"""The vector view against the slow, obvious formulas."""

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from sweetbay.compute import matrices
from sweetbay.model.targets import MOST_WEIGHT, ONE, Targets
from sweetbay.model.views import vector_sums
from sweetbay.model.views.held_out import HeldOut
from sweetbay.model.views.scaling import Scaling
from sweetbay.model.views.vector import LabelVectorView, VectorView

RNG = np.random.default_rng(0)
LABELS = RNG.integers(3, size=60)
# In sixty-fourths, so that fixed point loses nothing.
VECTORS = (np.rint((RNG.normal(size=(3, 7))[LABELS] + RNG.normal(size=(60, 7))) * 64) / 64).astype(np.float32)
ASKED = RNG.normal(size=(5, 7)).astype(np.float32)


def learned(vectors, targets, classes, kind=VectorView):
    view = kind("v", classes, vectors.shape[1])
    view.add({"v": vectors}, targets)
    return view, Scaling.of(targets.class_rows(classes), targets.class_weights(classes))


def in_standard_units(*arrays):
    known = VECTORS.astype(float)
    return [(array - known.mean(0)) / np.sqrt(known.var(0).mean()) for array in arrays]


def pulled(scatter, pull):
    return (scatter + pull * 7 * np.eye(7)) / (60 + pull * 7)


def test_scores_are_two_discriminants_and_a_direction():
    view, scaling = learned(VECTORS, Targets.single(LABELS), 3)
    known, asked = in_standard_units(VECTORS, ASKED)
    means = np.array([known[c == LABELS].mean(0) for c in range(3)])
    spread = known - means[LABELS]
    means = np.array([known[c == LABELS].sum(0) / (np.sum(c == LABELS) + 1) for c in range(3)])
    found = view.scores({"v": ASKED}, scaling).table
    for score, pull in enumerate((0.25, 4)):
        weights = np.linalg.solve(pulled(spread.T @ spread, pull), means.T)
        assert found[:, score] == pytest.approx(asked @ weights - np.diag(means @ weights) / 2)
    along = asked @ weights / np.sqrt(np.diag(means @ weights))
    assert found[:, 2] == pytest.approx(along * np.sqrt(60 / 100 * (1 + 1 / np.bincount(LABELS))))


def test_several_labels_are_each_set_against_the_rest():
    has = np.column_stack([np.ones(60, bool), LABELS == 0, LABELS < 2, np.zeros(60, bool)])
    starts, labels = np.append(0, has.sum(1).cumsum()), has.nonzero()[1].astype(np.int32)
    view, scaling = learned(VECTORS, Targets(starts, labels, np.full(len(labels), ONE)), 4, LabelVectorView)
    known, asked = in_standard_units(VECTORS, ASKED)
    found = view.scores({"v": ASKED}, scaling).table
    assert not found[:, :, [0, 3]].any()
    for label in (1, 2):
        shrunk = has[:, label].sum() / (has[:, label].sum() + 1)
        own, rest = shrunk * known[has[:, label]].mean(0), shrunk * known[~has[:, label]].mean(0)
        weights = np.linalg.solve(pulled(known.T @ known, 0.25), own - rest)
        assert found[:, 0, label] == pytest.approx((asked - (own + rest) / 2) @ weights)


def test_held_out_rows_are_scored_as_if_never_learned():
    targets = Targets.single(LABELS, RNG.integers(1, 5 * ONE, 60))
    view, _ = learned(VECTORS, targets, 3)
    without, scaling = learned(VECTORS[10:], targets.part(slice(10, 60)), 3)
    held_out, some = HeldOut(targets.part(slice(0, 10)), np.ones(10, int), np.zeros(10, bool)), {"v": VECTORS[:10]}
    assert np.array_equal(view.scores(some, scaling, held_out).table, without.scores(some, scaling).table)


def test_sums_are_exact_with_the_largest_numbers_and_weights():
    steps = RNG.integers(60_000, 65_536, (1500, 3)) * RNG.choice([-1, 1], (1500, 3))
    weights = np.append(RNG.integers(1, 1 << 33, 1499), MOST_WEIGHT // 2 + 12345)
    targets = Targets.single(np.zeros(1500, int), weights)
    (sums,) = vector_sums.count((steps / 65_536).astype(np.float32), targets, 1).values()
    weighted = steps.astype(object).T * weights.astype(object)  # Python's own integers never overflow.
    assert list(sums.high.astype(object) * 2**32 + sums.low) == list((weighted @ steps)[np.tril_indices(3)])
    assert sums.sums[0].tolist() == weighted.sum(1).tolist()


def test_scores_do_not_depend_on_the_threads_of_blas():
    vectors, targets = RNG.normal(size=(1100, 200)).astype(np.float32), Targets.single(np.arange(1100) % 3)
    tables = []
    for threads in (1, 4):
        with threadpool_limits(threads):
            view, scaling = learned(vectors, targets, 3)
            tables.append(view.scores({"v": vectors}, scaling).table)
    assert np.array_equal(*tables)


def test_cholesky_solves_as_numpy_does_and_notices_a_negative_direction():
    rows = RNG.normal(size=(50, 37))
    matrix = rows.T @ rows
    root = matrix.copy()
    assert matrices.cholesky(root, 1e-9) == 0
    assert matrices.solved(root, rows) == pytest.approx(np.linalg.solve(matrix, rows.T).T)
    assert matrices.cholesky(matrix - 1.1 * np.linalg.eigvalsh(matrix)[0] * np.eye(37), 1e-9) > 0


@pytest.mark.parametrize(
    "damage",
    [
        {"0/sums": np.zeros((3, 8), int)},
        {"0/high": np.zeros(27, int)},
        {"bands": np.array([99])},
        {"0/amounts": -LABELS[:3] - 1},
    ],
)
def test_stored_sums_are_checked(damage):
    view, _ = learned(VECTORS, Targets.single(LABELS), 3)
    with pytest.raises(ValueError, match="wrong shape or values"):
        VectorView("v", 3, 7).absorb(view.state() | damage, np.arange(3), 1)

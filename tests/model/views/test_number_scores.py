import numpy as np
import pytest
from scipy import stats

from sweetbay.model.targets import Targets
from sweetbay.model.views import category_scores
from sweetbay.model.views.held_out import HeldOut
from sweetbay.model.views.number import NumberView
from sweetbay.model.views.panel import Panel
from sweetbay.model.views.scaling import Scaling

RNG = np.random.default_rng(0)


def learned(values, labels, name="x", kind=NumberView):
    view = kind(name, labels.max() + 1)
    view.add({name: values}, Targets.single(labels))
    return view


def unscaled(labels):
    return Scaling(np.bincount(labels), *np.ones((2, labels.max() + 1)))


def holding_out(labels):
    return HeldOut(Targets.single(labels), np.ones(len(labels), int), np.zeros(len(labels), bool))


def scores(values, labels, asked):
    table, codes, *_ = learned(values, labels).scores({"x": asked}, unscaled(labels))
    return table[codes]


def test_a_category_scores_its_smoothed_likelihood_ratio():
    # The first value has half of all rows. Class 0 has it in 3 of 4: (3 / (1/2) + 1/2) / (4 + 1/2).
    table = category_scores.score(np.array([[3, 1], [0, 0]]), np.array([4, 4]))
    assert np.exp(table) == pytest.approx(np.array([[6.5 / 4.5, 2.5 / 4.5], [1, 1]]))


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_the_curves_are_students_t_with_one_more_row_of_the_usual_spread(unit):
    labels = RNG.integers(0, 3, 200)
    values, asked = RNG.normal(labels, 1 + labels), np.array([-30, 0.5, 2, 9])
    values[0] = 1e6
    second, *_, second_last = np.sort(values)[1:-1]  # Of 200 rows, each tail has one.
    within = np.clip(np.append(values, asked), 2 * second - second_last, 2 * second_last - second)
    standard = (within - within[:200].mean()) / within[:200].std()
    groups = [standard[:200][labels == c] for c in range(3)]
    usual = (sum(group.var() * len(group) for group in groups) + 1) / 201
    curves = [stats.t(10, g.mean(), np.sqrt((g.var() * len(g) + usual) / (len(g) + 1))) for g in groups]
    expected = np.transpose([curve.logpdf(standard[200:]) for curve in curves])
    assert np.diff(scores(values * unit, labels, asked * unit)[:, 1]) == pytest.approx(np.diff(expected), abs=1e-5)


def test_a_value_is_shared_between_the_two_bins_around_its_rank():
    values, labels = RNG.permutation(100).astype(float), RNG.integers(0, 2, 100)
    # A hundred rows get nine bins, and a value's share of each falls off linearly with the distance.
    shares = np.maximum(1 - abs((values[:, None] + 0.5) / 100 * 8 - np.arange(9)), 0)
    expected = category_scores.score(shares @ shares.T @ np.eye(2)[labels], np.bincount(labels))
    assert scores(values, labels, values)[:, 0] == pytest.approx(expected, abs=1e-6)


def test_one_value_alone_says_nothing():
    labels = np.array([0, 1, 1])
    view = learned(np.array([1.0, 1, 2]), labels)
    for value, label, is_left_with_one in [(1.0, 0, False), (2.0, 1, True)]:
        codes = view.scores({"x": np.array([value])}, unscaled(labels), holding_out(np.array([label]))).codes
        assert (codes[0] < 0) == is_left_with_one


class Doubled(NumberView):
    def scores(self, *arguments):
        own = super().scores(*arguments)
        return own._replace(table=2 * own.table)


def test_columns_score_together_as_they_do_alone():
    """There are several batches, with constant, empty, tied and coarsened columns, and a view that scores itself."""
    labels = RNG.integers(0, 3, 3000)
    kinds = [np.ones_like, lambda x: x * np.nan, np.round, np.exp, lambda x: np.where(x > 1, np.nan, x)]
    columns = {f"x{j}": kinds[j % 5](RNG.normal(labels)) for j in range(70)}
    views = {name: learned(x, labels, name, Doubled if name == "x8" else NumberView) for name, x in columns.items()}
    slots = {name: 2 * (j % 9) + np.arange(2) for j, name in enumerate(views)}
    weights = {name: RNG.normal(size=2) for name in views}
    some, scaling, fold = {name: x[:50] for name, x in columns.items()}, unscaled(labels), holding_out(labels[:50])
    sums, evidence, marks = np.zeros((2, 50, 18, 3)), np.zeros((2, 50, 3)), np.zeros((2, 50), bool)
    Panel(views, slots).add_scores(some, scaling, fold, sums[0], marks[0])
    Panel(views, weights=weights).add_evidence(some, scaling, evidence[0], marks[0])
    for name, view in views.items():
        view.scores(some, scaling, fold).add_to(sums[1], slots[name][0], marks[1])
        view.add_evidence(some, scaling, weights[name], evidence[1], marks[1])
    assert np.ptp(sums[0]) > 1
    for together, alone in (sums, evidence, marks):
        np.testing.assert_allclose(together, alone, atol=1e-9)

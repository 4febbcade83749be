import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from benchmarks.datasets import text_set
from benchmarks.reasons import with_changed_labels
from sweetbay import Classifier, audit

TEAMS = np.array(["billing", "sales", "support"])


def tickets(count, seed=0):
    """Each has five words of its team, and five that any may have."""
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 3, count)
    words = np.hstack([rng.integers(0, 30, (count, 5)) + 30 * y[:, None], rng.integers(90, 900, (count, 5))])
    return [" ".join(f"w{n}" for n in rng.permutation(text)) for text in words], TEAMS[y]


def changed(y, rows):
    y = y.copy()
    y[rows] = TEAMS[(TEAMS.searchsorted(y[rows]) + 1) % 3]
    return y


def test_changed_labels_are_listed_and_no_others():
    X, y = tickets(600)
    assert audit(X, y).num_rows == 0
    found = audit(X, noisy := changed(y, [3, 200, 599]))
    rows = found["row"].to_pylist()
    assert found.column_names == ["row", "label", "suggestion", "probability"]
    assert sorted(rows) == [3, 200, 599]
    assert (found["label"].to_pylist(), found["suggestion"].to_pylist()) == (list(noisy[rows]), list(y[rows]))


def test_a_row_is_judged_as_by_a_model_that_never_learned_it(monkeypatch):
    monkeypatch.setattr("sweetbay.model.auditing._FOLDS", 1000)  # Each row is then held out alone.
    X, y = tickets(300)
    y, weights = changed(y, slice(0, 300, 15)), 1 + np.arange(300) % 3
    found, model = audit(X, y, weights).to_pylist(), Classifier().fit(X, y, weights)
    of_labels = []
    for doubt in found:
        one = slice(doubt["row"], doubt["row"] + 1)
        chances = model.forget(X[one], y[one], weights[one]).predict_proba(X[one])[0]
        model.partial_fit(X[one], y[one], sample_weight=weights[one])
        assert chances[TEAMS.searchsorted(doubt["suggestion"])] == pytest.approx(doubt["probability"], abs=0.01)
        of_labels.append(np.log(chances[TEAMS.searchsorted(doubt["label"])]))
    assert len(found) >= 15
    assert np.diff(of_labels).min() > -0.1  # Worst first.


def test_rows_outside_the_tuning_sample_are_listed_too(monkeypatch):
    monkeypatch.setattr("sweetbay.model.tuning.sample.MOST_ROWS", 500)
    X, y = tickets(4000)
    assert sorted(audit(X, changed(y, slice(0, 4000, 100)))["row"].to_pylist()) == list(range(0, 4000, 100))


@pytest.mark.parametrize("ending", ["", " thanks", " sent from phone {}"])
def test_copies_of_a_wrong_label_do_not_vouch_for_each_other(ending):
    X, y = tickets(600)
    X = [" ".join([text, *(f"only{row}x{n}" for n in range(12 - row % 13))]) for row, text in enumerate(X)]
    X, y = X + [X[0] + ending.format(n) for n in range(5)], changed(np.append(y, [y[0]] * 5), [0, *range(600, 605)])
    assert sorted(audit(X, y)["row"].to_pylist()) == [0, *range(600, 605)]


def test_nor_do_repeats_of_a_very_short_text():
    X, y = tickets(600)
    assert sorted(audit([*X, *["w1 w2 w3"] * 8], [*y, *["sales"] * 8])["row"].to_pylist()) == list(range(600, 608))


@pytest.mark.parametrize("text", ["nothing else has these words", "hello"])
def test_the_same_row_under_two_labels_shows_though_nothing_speaks_for_either(text):
    X, y = tickets(300)
    (doubt,) = audit([*X, text, text.upper()], [*y, "sales", "support"]).to_pylist()
    assert doubt["row"] >= 300
    assert {doubt["label"], doubt["suggestion"]} == {"sales", "support"}


def test_a_misspelt_label_shows():
    X, y = tickets(300)
    (doubt,) = audit(X, ["suport", *y[1:]]).to_pylist()
    assert (doubt["row"], doubt["suggestion"]) == (0, y[0])


def test_rows_that_repeat_by_chance_may_differ_in_their_labels():
    rng = np.random.default_rng(0)
    X = {"plan": rng.choice(["free", "pro"], 2000), "device": rng.choice(["phone", "web", "app"], 2000)}
    assert audit(X, rng.random(2000) < np.where(X["plan"] == "pro", 0.7, 0.3)).num_rows == 0


def test_a_rare_class_is_not_doubted_for_being_rare():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 1))
    y = rng.random(5000) < 0.015 * np.exp(0.6 * X[:, 0])
    assert audit(X, y).num_rows < y.sum() / 10


def test_a_table_whose_columns_tell_only_together():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"age": rng.choice([20.0, 60.0], 1500) + rng.normal(size=1500), "plan": rng.choice(["a", "b"], 1500)}
    )
    y = np.array((X["age"] < 40) ^ (X["plan"] == "a"))
    y[[5, 700]] ^= True
    assert sorted(audit(X, y)["row"].to_pylist()) == [5, 700]
    assert audit(X, y, combinations=False).num_rows == 0


def test_rows_keep_their_numbers_beside_rows_of_weight_zero():
    X, y = tickets(300)
    assert audit(X, changed(y, [2, 250]), np.arange(300) >= 10)["row"].to_pylist() == [250]


def test_the_order_of_rows_does_not_matter():
    X, y = tickets(300)
    y = changed(y, slice(0, 300, 15))
    forward, backward = audit(X, y), audit(X[::-1], y[::-1])
    assert forward["row"].to_pylist() == [299 - row for row in backward["row"].to_pylist()]
    assert forward["probability"] == backward["probability"]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([["a", "b"], ["a"]], "one label a row"),
        (pa.array([["a", "b"], []]), "one label a row"),
        (pd.Series([{"a", "b"}, {"a"}]), "one label a row"),
        (np.eye(2), "one label a row"),
        (["a", "a"], "two different labels"),
        (["a"], "inconsistent numbers"),
    ],
)
def test_labels_that_cannot_be_audited(y, message):
    with pytest.raises(ValueError, match=message):
        audit(["one text", "another"], y)


def test_changed_labels_of_banking77_come_first(data):
    X, y, *_ = text_set("banking77")
    assert np.sum(audit(X, with_changed_labels(y))["row"].to_numpy()[:500] % 20 == 0) >= 450

import json

import numpy as np
import pytest

from sweetbay import Classifier, load
from tests import made_up

X, Y = made_up.table(1500, 0)


@pytest.fixture
def tables(sweetbay):
    table = X.drop(columns="day").assign(label=Y)
    table[:800].to_csv("first.csv", index=False)
    table[800:].to_csv("second.csv", index=False)
    return sweetbay


def test_files_are_read_twice_and_give_the_model_that_python_does(tables):
    assert "Counted together: " in tables("train first.csv second.csv -o model").err
    model, same = load("model"), Classifier().fit(X.drop(columns="day"), Y)
    assert np.array_equal(model.predict_proba(X), same.predict_proba(X))
    assert json.loads(tables("inspect model --json").out)["combinations"] == list(map(list, same.combinations_))
    assert " with ".join(same.combinations_[1]) in tables("inspect model").out
    assert " with plan " in tables("explain model first.csv --row 1").out


def test_no_combinations(tables):
    tables("train first.csv --no-combinations -o model")
    assert load("model").combinations_ == []
    assert "together" not in tables("inspect model").out
    both, plain = (
        json.loads(tables(f"evaluate first.csv --folds 2 --json {flag}").out) for flag in ("", "--no-combinations")
    )
    assert both["accuracy"] > plain["accuracy"] + 0.05


def test_merging_says_what_it_drops(tables):
    for name in ("first", "second"):
        tables(f"train {name}.csv -o {name}")
    assert "drops them all" in tables("merge first second -o both").err
    assert "drops" not in tables("merge first first -o twice").err
    assert load("twice").combinations_ == load("first").combinations_ != []


def test_a_model_trained_like_another_merges_whole(sweetbay):
    for seed in range(2):
        X, y = made_up.table(1500, seed)
        X.assign(label=y).to_csv(f"{seed}.csv", index=False)
    sweetbay("train 0.csv -o first")
    sweetbay("train 1.csv --like first -o second")
    assert "Warning" not in sweetbay("merge first second -o both").err
    assert load("both").combinations_ == load("first").combinations_ != []

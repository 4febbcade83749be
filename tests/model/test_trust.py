"""Familiarity, the doubt of unfamiliar texts, and cut-offs for a wanted precision."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import sweetbay
from benchmarks.decisions import without_doubt
from sweetbay import Classifier, MultiLabelClassifier
from sweetbay.model.cutoffs import EDGES, PrecisionCurves
from sweetbay.model.familiarity import toward_prior
from tests import made_up

ROOT = Path(__file__).parents[2]
OFF_TOPIC = ["How do I bake bread", "Tell me a joke about my cat"]


@pytest.fixture(scope="module")
def texts_model():
    return Classifier().fit(*made_up.texts(4000, 0, signal=2))


@pytest.fixture(scope="module")
def tickets():
    return pd.read_csv(ROOT / "examples" / "made_up_tickets.csv")


def test_familiarity_is_evenly_spread_over_new_rows_of_the_same_source(texts_model):
    found = texts_model.familiarity(made_up.texts(4000, 1, signal=2)[0])
    for share in (0.05, 0.25, 0.5, 0.9):
        assert np.mean(found < share) == pytest.approx(share, abs=0.02 + share / 10)


def test_an_off_topic_text_is_less_sure_and_keeps_its_label(tickets):
    model = Classifier().fit(tickets["message"], tickets["team"])
    ours, plain = model.predict_proba(OFF_TOPIC), without_doubt(model).predict_proba(OFF_TOPIC)
    assert model.familiarity(OFF_TOPIC).max() < 0.05
    assert np.all(ours.max(1) < plain.max(1) - 0.01)
    assert np.array_equal(model.classes_[ours.argmax(1)], model.predict(OFF_TOPIC))
    assert np.allclose(np.exp(model.predict_log_proba(OFF_TOPIC)), ours)
    why = model.explain(OFF_TOPIC[0])
    assert why.probability == pytest.approx(ours[0].max())
    assert why.log_odds == pytest.approx(np.log(np.sort(ours[0])[-1] / np.sort(ours[0])[-2]))
    assert why.log_odds == pytest.approx(why.prior + why.offset + sum(part.weight for part in why.contributions))
    assert "unfamiliar" in str(why)


def test_familiar_texts_are_not_touched(texts_model):
    new = made_up.texts(500, 1, signal=2)[0]
    familiar = texts_model.familiarity(new) >= 0.05
    assert np.array_equal(*(model.predict_proba(new)[familiar] for model in (texts_model, without_doubt(texts_model))))


def test_an_empty_one_of_two_texts_is_not_judged():
    def rows(count, seed):
        return pd.DataFrame({"title": made_up.texts(count, seed, 2)[0], "body": made_up.texts(count, seed, 3)[0]})

    model, new = Classifier().fit(rows(2000, 0), made_up.texts(2000, 0)[1]), rows(1000, 1)
    for table in (new, new.assign(title=None), new.assign(body="")):
        assert np.mean(model.familiarity(table) < 0.05) < 0.08
    assert model.familiarity(new[:5].assign(title=None, body="How do I bake w1")).max() < 0.05


def test_a_row_with_nothing_known_is_unfamiliar(texts_model):
    assert texts_model.familiarity(["", "zzz qqq"]).max() < 0.01


def test_an_off_topic_text_keeps_its_several_labels(tickets):
    model = MultiLabelClassifier().fit(tickets["message"], tickets[["team", "plan"]].fillna("none").to_numpy().tolist())
    assert model.familiarity(OFF_TOPIC).max() < 0.05
    assert np.mean(model.familiarity(tickets["message"]) < 0.05) < 0.06
    chosen = model._model.chosen(model.predict_proba(OFF_TOPIC))
    assert [model.classes_[own].tolist() for own in chosen] == model.predict(OFF_TOPIC)


SHARES = arrays(float, (2, 4), elements=st.floats(1e-6, 1), unique=True).map(lambda x: x / x.sum(1, keepdims=True))


@given(SHARES, st.floats(0, 0.5))
def test_doubt_keeps_the_winner_and_never_makes_it_surer(shares, doubt):
    p, prior = shares[:1], shares[1]
    doubted = toward_prior(p, np.array([doubt]), prior)
    assert doubted.sum() == pytest.approx(1)
    assert doubted[0, p.argmax()] >= doubted.max() - 1e-15
    assert doubted.max() <= p.max()


def test_an_unusual_table_row_is_reported_and_stays_as_sure():
    table, y = made_up.table(2000, 0)
    model, new = Classifier().fit(table, y), made_up.table(2000, 1)[0]
    assert 0.01 < np.mean(model.familiarity(new) < 0.05) < 0.07
    usual = {"age": 40, "plan": "free", "width": 0.1, "height": 0.0, "day": table["day"][0]}
    odd = [usual | {"age": 400}, usual | {"width": -1e300}, usual | {"plan": "platinum"}, dict.fromkeys(usual)]
    assert model.familiarity([usual, usual | {"age": None}]).min() > 0.5
    assert model.familiarity(odd).max() < 0.01
    assert not any("unfamiliar" in str(why) for why in model.explain(odd))


def test_a_numbers_familiarity_is_twice_its_nearer_tail():
    model = Classifier(columns={"x": "number"}).fit({"x": np.arange(1, 100.0)}, np.arange(99) % 2)
    assert model.familiarity({"x": [10, 90.5, 50]}) == pytest.approx([(2 * 10 + 1) / 100, (2 * 9 + 1) / 100, 1])


def test_a_note_that_decides_little_is_never_doubted():
    table, y = made_up.table(1500, 0)
    model = Classifier().fit(table.assign(note=made_up.texts(1500, 0, signal=0)[0]), y)
    odd = table[:20].assign(note="How do I bake w1")
    assert np.median(model.familiarity(odd)) < 0.05
    assert np.array_equal(model.predict_proba(odd), without_doubt(model).predict_proba(odd))
    assert np.median(model.familiarity(table[:20].assign(note=None))) > 0.2


@pytest.mark.parametrize("precision", [0.8, 0.95])
def test_cutoffs_give_the_precision_on_new_rows(texts_model, precision):
    new, truth = made_up.texts(8000, 1, signal=2)
    p = texts_model.predict_proba(new)
    for label, cutoff in texts_model.cutoffs(precision).items():
        assert -0.02 < np.mean(truth[p[:, label] >= cutoff] == label) - precision < 0.05


def test_no_cutoff_reaches_a_precision_that_the_rows_do_not_have():
    assert Classifier().fit(*made_up.texts(1000, 0, signal=0)).cutoffs(0.95) == {0: None, 1: None}


def test_a_cutoff_is_the_least_probability_that_is_precise_enough():
    p = np.repeat(EDGES[[20, 30, 40]], 1000)
    is_right = np.arange(3000) % 1000 < np.repeat([300, 800, 1000], 1000)
    curves = PrecisionCurves.of(np.zeros(3000, int), p, is_right, np.ones(3000))
    assert [curves.cutoffs(wanted, 1)[0] for wanted in (0.65, 0.85, 0.95)] == [
        (EDGES[20], 3000),
        (EDGES[30], 2000),
        (EDGES[40], 1000),
    ]


def test_it_says_when_few_rows_stand_behind_a_cutoff(tickets):
    model = Classifier().fit(tickets["message"][:150], tickets["team"][:150])
    with pytest.warns(UserWarning, match="Fewer than 50 held-out rows"):
        model.cutoffs(0.98)


@pytest.mark.parametrize("precision", [0, 1, 95])
def test_a_precision_is_a_share(texts_model, precision):
    with pytest.raises(ValueError, match="between 0 and 1"):
        texts_model.cutoffs(precision)


def test_both_are_saved_and_stay_with_their_labels_through_updates(tickets, tmp_path):
    model = Classifier().fit(tickets["message"], tickets["team"])
    model.save(tmp_path / "model")
    loaded = sweetbay.load(tmp_path / "model")
    assert np.array_equal(loaded.familiarity(tickets["message"]), model.familiarity(tickets["message"]))
    loaded.partial_fit(["bake bread"], ["a new team"]).save(tmp_path / "model")
    assert sweetbay.load(tmp_path / "model").cutoffs(0.9) == model.cutoffs(0.9) | {"a new team": None}


def test_a_model_that_never_measured_them_says_how_to():
    old = sweetbay.load(ROOT / "tests" / "stored" / "classifier-1.safetensors")
    for ask in (old.cutoffs, lambda: old.familiarity([{"note": "lunch"}])):
        with pytest.raises(ValueError, match=r"tune.*train"):
            ask()
    texts, y = made_up.texts(500, 0)
    assert Classifier().partial_fit(texts, y).tune(texts, y).cutoffs(0.75)[1] < 0.9


def test_vectors_are_judged_and_never_doubted():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=2000)
    vectors = rng.normal(size=(2000, 16)) + 2 * np.eye(16)[y]
    model = Classifier().fit({"v": vectors[:1000]}, y[:1000])
    new = {"v": vectors[1000:]}
    assert 0.02 < np.mean(model.familiarity(new) < 0.05) < 0.09
    assert np.array_equal(model.predict_proba(new), without_doubt(model).predict_proba(new))


@pytest.mark.parametrize("seed", range(4))
def test_no_common_stock_phrase_is_unfamiliar(seed):
    rng = np.random.default_rng(seed)
    phrases = ["reset", "I cannot log in to my account at all", "where is my parcel", "please send the invoice again"]
    said = rng.choice(4, 3000, p=[0.15, 0.45, 0.2, 0.2])
    y = np.where(rng.random(3000) < 0.8, said, rng.integers(4, size=3000))
    model = Classifier().fit([phrases[i] for i in said], y)
    assert model.familiarity(phrases).min() > 0.05 > model.familiarity(["How do I bake bread"])[0]

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import reasons
from benchmarks.datasets import text_set
from benchmarks.decisions import without_doubt
from sweetbay import Classifier
from sweetbay.model.explanation import Contribution, Explanation
from sweetbay.model.views.text import TextView
from sweetbay.model.views.text_explanation import share_out
from tests import made_up

RNG = np.random.default_rng(0)
Y = RNG.integers(0, 3, 200)
WORDS = [["cheap", "pills", "offer"], ["team", "lunch", "café"], ["猫", "orbit", "rocket"]]
TABLE = pd.DataFrame(
    {
        "note": [" ".join(RNG.choice([*WORDS[c] * 3, *np.ravel(WORDS), "the"], 5)) for c in Y],
        "size": RNG.normal(Y * 3),
        "colour": np.where(RNG.random(200) < 0.8, np.array(["red", "green", "blue"])[Y], "grey"),
    }
)


@pytest.fixture(scope="module")
def model():
    return Classifier(stop_words=["the"], priors=[0.2, 0.3, 0.5]).fit(TABLE, Y)


@given(
    st.lists(
        st.sampled_from([*np.ravel(WORDS), "The", "ROCKETS", "!", "ﬁ", "cafe\u0301"]) | st.text(max_size=3), max_size=9
    ),
    st.none() | st.floats(-9, 9),
    st.sampled_from([None, "Red", "pink"]),
)
def test_contributions_add_up_to_the_log_odds(model, words, size, colour):
    row = {"note": " ".join(words), "size": size, "colour": colour}
    why, logs = model.explain(row), model.predict_log_proba([row])[0]
    assert (why.label, why.probability) == (model.predict([row])[0], pytest.approx(np.exp(logs.max())))
    assert why.log_odds == pytest.approx(logs.max() - np.sort(logs)[-2], abs=1e-9)
    assert why.prior + why.offset + sum(part.weight for part in why.contributions) == pytest.approx(
        why.log_odds, abs=1e-9
    )
    assert sum(weight for _, weight in why.summary()) == pytest.approx(why.log_odds, abs=1e-9)
    assert all(part.text == row["note"][slice(*part.positions[0])] for part in why.contributions if part.positions)


def test_words_and_cells_appear_as_they_were_written(model):
    why = model.explain({"note": "𝐂𝐇𝐄𝐀𝐏 Pills, the Offer", "size": 0.25, "colour": "RED"})
    assert {"𝐂𝐇𝐄𝐀𝐏", "Pills", "Offer", "0.25", "RED"} <= {part.text for part in why.contributions}
    assert "colour = RED" in str(why)


def test_a_row_in_any_form(model):
    forms = [TABLE.iloc[3], TABLE.iloc[[3]], TABLE.iloc[3].tolist(), TABLE.to_numpy()[3], pl.from_pandas(TABLE)[3]]
    assert all(model.explain(form) == model.explain(TABLE.iloc[3].to_dict()) for form in forms)


def test_many_rows_are_explained_as_each_is_alone(model, monkeypatch):
    monkeypatch.setattr("sweetbay.model.explaining._BYTES_AT_ONCE", 1000)
    rows = [*TABLE[:30].to_dict("records"), {"note": "", "size": None, "colour": None}, {"note": "zzz", "size": 1.0}]
    assert model.explain(rows) == list(map(model.explain, rows))
    assert model.explain(pl.from_pandas(TABLE)[:30]) == model.explain(TABLE[:30].to_numpy()) == model.explain(rows)[:30]
    assert model.explain(TABLE[:0]) == []


def test_a_column_of_texts_is_many_rows_and_one_text_is_one():
    texts = TABLE["note"][:3]
    alone = Classifier().fit(TABLE["note"], Y)
    beside_an_id = Classifier({"size": "ignore"}).fit(TABLE[["note", "size"]], Y)
    for model in (alone, beside_an_id):
        expected = [model.explain(text) for text in texts]
        forms = [texts, texts.tolist(), texts.to_numpy(), pl.Series(texts), texts.set_axis(["a", "b", "c"])]
        assert all(model.explain(form) == expected for form in forms)
        assert model.explain([texts[0]]) == model.explain(texts[:1]) == expected[0]
    assert beside_an_id.explain([texts[0], 1.5]) == beside_an_id.explain(TABLE.iloc[0]) == expected[0]


@pytest.fixture(scope="module")
def of_texts():
    return without_doubt(Classifier().fit(*made_up.texts(2000, seed=0)))


def test_a_weight_has_the_sign_that_deleting_its_word_shows(of_texts):
    weights, effects = [], []
    for why in of_texts.explain(made_up.texts(60, seed=1)[0]):
        text = why.cells["text"]
        gone = [{i for start, end in part.positions for i in range(start, end)} for part in why.contributions]
        logs = of_texts.predict_log_proba(["".join(c for i, c in enumerate(text) if i not in own) for own in gone])
        effects += list(why.log_odds - (logs[:, why.label] - logs[:, why.runner_up]))
        weights += [part.weight for part in why.contributions]
    assert len(weights) > 400
    assert np.array_equal(np.sign(weights), np.sign(effects))


def test_a_word_for_spam_speaks_for_spam(data):
    model = Classifier().fit(*text_set("sms-spam")[:2])
    why = model.explain("WIN a free prize now")
    with_it, without = model.predict_proba(["WIN a free prize now", "a free prize now"])[:, 1]
    assert why.label == "spam"
    assert with_it > without
    assert {part.text: part.weight for part in why.contributions}["WIN"] > 1


def test_a_phrase_stands_alone_only_if_it_says_something_else_than_its_words():
    rng = np.random.default_rng(0)
    sayings = {"good": 1, "very good": 1, "bad": 0, "very bad": 0, "not good": 0, "not bad": 1}
    said = rng.choice(list(sayings), 600, p=[0.25, 0.15, 0.25, 0.15, 0.1, 0.1])
    texts = [" ".join([*map(str, rng.integers(0, 50, 3)), own, *map(str, rng.integers(0, 50, 3))]) for own in said]
    model = Classifier().fit(texts, [sayings[own] for own in said])
    negated, stressed = model.explain(["1 2 3 Not good 4 5 6", "1 2 3 very good 4 5 6"])
    assert (negated.label, negated.contributions[0].text, negated.contributions[0].positions) == (
        0,
        "Not good",
        ((6, 14),),
    )
    assert not {"Not", "good"} & {part.text for part in negated.contributions}
    assert (stressed.label, stressed.contributions[0].text) == (1, "good")


def test_a_long_text_adds_up_and_takes_work_in_proportion_to_its_length(of_texts, monkeypatch):
    scored, add_evidence = [], TextView.add_evidence

    def counting(view, columns, *rest):
        scored.append(np.ptp(columns["text"].offsets))
        add_evidence(view, columns, *rest)

    monkeypatch.setattr(TextView, "add_evidence", counting)
    text = " ".join(made_up.texts(400, seed=2)[0])
    short, why = of_texts.explain(["w1 w7", text])
    assert sum(scored) < 150 * len(text) < len(why.contributions) * len(text) / 3
    assert why.prior + why.offset + sum(part.weight for part in why.contributions) == pytest.approx(why.log_odds)
    assert short == of_texts.explain("w1 w7")
    strongest = sorted(why.contributions, key=lambda part: -abs(part.weight))[:20]
    assert all(reasons.deletion_effects(of_texts, text, why, strongest) * [part.weight for part in strongest] > 0)


@given(st.lists(st.tuples(*[st.integers(-900, 900)] * 2), min_size=1, max_size=6), st.integers(-2000, 2000))
def test_sharing_out_the_remainder_adds_up_and_keeps_each_sign(parts, total):
    effects, alone = np.array(parts).T / 100
    weights, (left,) = share_out(effects, alone, np.zeros(len(parts), int), np.array([total / 100]))
    assert weights.sum() + left == pytest.approx(total / 100, abs=1e-9)
    assert np.array_equal(np.sign(weights), np.sign(effects))


def test_many_weak_contributions_do_not_look_like_a_strong_one():
    weights = [2.0] * 8 + [0.25] * 80 + [-0.125] * 40 + [-1.0] * 8
    parts = tuple(Contribution("text", f"w{n}", weight, ((n, n + 1),)) for n, weight in enumerate(weights))
    why = Explanation("a", 0.9, "b", sum(weights) + 0.5, 0.5, 0.0, parts, {"text": "w" * 136})
    lines = [" ".join(line.split()) for line in str(why).splitlines()]
    assert lines[1] == "+2.00 ++++++++++++ w0"
    assert lines[-3:] == [
        "+20.00 (80 more for, each under 0.26)",
        "-5.00 (40 more against, each under 0.13)",
        "+0.50 +++ (prior)",
    ]


def test_users_text_stays_text():
    hostile = "<script>\x1b[2J"
    why = Classifier({"<b>": "text", "c": "category"}).fit(
        {"<b>": [hostile, "ok"], "c": [hostile, "ok"]}, [hostile, "b"]
    )
    why = why.explain({"<b>": hostile, "c": hostile})
    assert "\x1b" not in str(why)
    assert "<script" not in why._repr_html_()
    assert "&lt;script&gt;" in why._repr_html_()


def test_top_features(model):
    top = model.top_features(5)
    assert set(top[1]) >= {"colour = green", "note: team", "note: lunch", "note: café"}
    assert any(feature.startswith("size ≥") for feature in top[2])

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweetbay import Classifier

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

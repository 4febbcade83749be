"""What `predict` and `train` give people to act on: lists of labels, cut-offs, familiarity and rare classes."""

import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from sweetbay import load
from tests import made_up


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture
def tagged(sweetbay):
    texts, labels = made_up.tagged_texts(400)
    pd.DataFrame({"text": texts, "tags": list(map(";".join, labels))}).to_csv("tagged.csv", index=False)
    said = sweetbay("train tagged.csv --label tags --split-labels ; -o tagger")
    assert "4 labels: " in said.err
    assert "Held-out micro F1: " in said.out
    Path("new.csv").write_text("text\nui1 bug2 bug3 ui4 ui5 w1 w2 w3 w4\nw5 w6 w7 w8 w9 w10\nhow do I bake bread\n")
    return sweetbay


def test_several_labels_are_a_list_or_joined_by_the_separator(tagged):
    rows = rows_of(tagged("predict tagger new.csv").out)
    assert [sorted(row["prediction"].split(";")) for row in rows[:2]] == [["bug", "ui"], [""]]
    p = dict(zip(load("tagger").classes_, load("tagger").predict_proba([rows[0]["text"]])[0], strict=True))
    expected = [p[label] for label in rows[0]["prediction"].split(";")]
    assert list(map(float, rows[0]["probability"].split(";"))) == pytest.approx(sorted(expected)[::-1], abs=1e-6)
    tagged("predict tagger new.csv -o out.parquet")
    assert [sorted(own) for own in pd.read_parquet("out.parquet")["prediction"][:2]] == [["bug", "ui"], []]


def test_options_choose_among_several_labels(tagged):
    tagged("predict tagger new.csv --top 3 --probability-of UI -o out.jsonl")
    rows = list(map(json.loads, Path("out.jsonl").read_text().splitlines()))
    assert [len(row["prediction"]) for row in rows] == [3, 3, 3]
    assert rows[0]["probability_of_ui"] > 0.9
    tagged("predict tagger new.csv --precision 0.9 --reasons 1 -o out.jsonl")
    rows = list(map(json.loads, Path("out.jsonl").read_text().splitlines()))
    assert [row["prediction"] and sorted(row["prediction"]) for row in rows] == [["bug", "ui"], [], None]
    assert rows_of(tagged("predict tagger new.csv --precision 0.9").out)[2]["prediction"] == "NULL"
    assert [reason["reason"].startswith(reason["label"]) for reason in rows[0]["reasons"]] == [True, True]


def test_one_label_of_several_is_explained(tagged):
    why = json.loads(tagged("explain tagger", "ui1 bug2 ui4 bug3 w1 w2", "--of", "bug", "--json").out)
    assert (why["label"], why["runner_up"], why["contributions"][0]["text"][:3]) == ("bug", "not bug", "bug")
    assert why["log_odds"] == pytest.approx(np.log(why["probability"] / (1 - why["probability"])))
    assert why["log_odds"] == pytest.approx(
        why["prior"] + why["offset"] + sum(c["weight"] for c in why["contributions"])
    )
    assert list(json.loads(tagged("inspect tagger --json").out)["top_features"]) == made_up.TOPICS


def test_several_labels_are_learned_forgotten_and_merged(tagged):
    tagged("learn tagger tagged.csv -o twice")
    assert "with 800 rows" in tagged("merge tagger tagger -o merged").err
    assert Path("twice").read_bytes() == Path("merged").read_bytes()
    tagged("forget twice tagged.csv -o once")
    assert Path("once").read_bytes() == Path("tagger").read_bytes()


@pytest.mark.parametrize("option", ["--min-probability 0.8", "--precision 0.8"])
def test_an_off_topic_text_is_held_back(sweetbay, option):
    pd.read_csv("tickets.csv")[["message", "team"]].to_csv("texts.csv", index=False)
    Path("new.csv").write_text("message\nHow do I bake bread\nMy card was charged twice\n")
    sweetbay("train texts.csv -o model")
    said = sweetbay(f"predict model new.csv --familiarity {option}")
    assert [(row["prediction"], float(row["familiarity"]) < 0.05) for row in rows_of(said.out)] == [
        ("", True),
        ("billing", False),
    ]
    assert "Unfamiliar rows: 1 of 2." in said.err
    assert all(row["prediction"] for row in rows_of(sweetbay("predict model new.csv").out))


def test_an_unusual_table_row_is_reported_and_answered(sweetbay):
    table, y = made_up.table(600, 0)
    table.assign(label=y).to_csv("table.csv", index=False)
    table[:1].assign(age=900).to_csv("new.csv", index=False)
    sweetbay("train table.csv --no-combinations -o model")
    said = sweetbay("predict model new.csv --min-probability 0.01")
    assert rows_of(said.out)[0]["prediction"]
    assert "Unfamiliar rows: 1 of 1." in said.err


def test_train_leads_with_the_ranking_of_a_rare_class(sweetbay):
    def claims(seed):
        rng = np.random.default_rng(seed)
        claim = rng.random(20_000) < 0.015
        return pd.DataFrame({"risk": (rng.normal(size=len(claim)) + 1.2 * claim).round(3), "claim": claim.astype(int)})

    claims(0).to_csv("claims.csv", index=False)
    lines = sweetbay("train claims.csv --label claim -o model").out.splitlines()
    assert "AUC of 0." in lines[0]
    assert lines[1].endswith("--probability-of 1")
    rare = json.loads(sweetbay("train claims.csv --label claim -o model --json").out)["rare_classes"]
    assert [own["label"] for own in rare] == [1]
    assert rare[0]["auc"] == pytest.approx(roc_auc_score(claims(0)["claim"], claims(0)["risk"]), abs=0.015)
    claims(1).to_csv("new.csv", index=False)
    said = sweetbay("predict model new.csv --precision 0.1")
    flagged = [row["claim"] == "1" for row in rows_of(said.out) if row["prediction"] == "1"]
    assert len(flagged) > 500
    assert np.mean(flagged) == pytest.approx(0.1, abs=0.03)
    assert "Cut-offs: 0 from " in said.err


def test_a_model_of_the_first_release_says_what_it_lacks(sweetbay):
    shutil.copy(Path(__file__).parents[1] / "stored" / "classifier-1.safetensors", "old")
    Path("new.csv").write_text("note,size,colour,day\ncheap pills,1,red,2024-01-01\n")
    assert rows_of(sweetbay("predict old new.csv --min-probability 0.5").out)[0]["prediction"] == "spam"
    for option in ("--familiarity", "--precision 0.9"):
        assert "train" in sweetbay(f"predict old new.csv {option}", status=1).err

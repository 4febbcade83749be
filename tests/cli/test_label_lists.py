"""The commands on files whose rows have several labels."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from sweetbay import load

LABELS = ["billing", "bugs", "urgent"]


def tickets(rows, seed):
    rng = np.random.default_rng(seed)
    labels = [[label for label in LABELS if rng.random() < 0.4] for _ in range(rows)]
    words = [[f"w{n}" for n in rng.integers(0, 999, 6)] + [w for w in own if rng.random() < 0.8] for own in labels]
    return pd.DataFrame({"id": np.arange(rows), "text": list(map(" ".join, words)), "label": labels})


def joined(frame, separator):
    return frame.assign(label=frame["label"].map(separator.join))


def figures(sweetbay, command):
    return json.loads(sweetbay(f"evaluate {command} --json").out)


def test_every_format_gives_one_evaluation(sweetbay):
    frame = tickets(200, 0)
    frame.to_json("doccano.jsonl", orient="records", lines=True)
    frame.to_parquet("a.parquet")
    joined(frame, ";").to_csv("a.csv", index=False)
    objects = frame["label"].map(lambda labels: [{"id": 1, "name": label} for label in labels])
    frame.assign(label=objects).to_json("issues.json", orient="records")
    files = "doccano.jsonl", "a.parquet", "a.csv --split-labels ;", "issues.json"
    first, *others = (figures(sweetbay, f"{file} --folds 2") for file in files)
    assert (first["classes"], first["rows"], first["method"]) == (LABELS, 200, "2-fold cross-validation")
    assert first["micro_f1"] > 0.75
    assert others == [first] * 3
    assert all(list(m["labels"]) == frame["label"][m["row"]] for m in first["mistakes"])
    said = sweetbay("evaluate doccano.jsonl --folds 2 --report report.html")
    assert f"Those with none ({frame['label'].map(len).eq(0).sum()}) count against every label" in said.err
    assert f"Micro F1 {first['micro_f1']:.1%}" in said.out
    assert "Macro F1" in Path("report.html").read_text("utf-8")


def test_a_model_remembers_its_separator(sweetbay):
    test = tickets(100, 1)
    joined(tickets(200, 0), "|").to_csv("a.csv", index=False)
    joined(test, " | ").to_csv("b.csv", index=False)
    sweetbay("train a.csv --split-labels | -o model")
    as_matrix = MultiLabelBinarizer(classes=LABELS).fit_transform
    expected = f1_score(as_matrix(test["label"]), as_matrix(load("model").predict(test)), average="micro")
    assert figures(sweetbay, "b.csv --model model")["micro_f1"] == pytest.approx(expected)
    assert figures(sweetbay, "a.csv --model model")["method"].startswith("no test")
    sweetbay("learn model b.csv -o more")
    assert load("more").classes_.tolist() == LABELS
    sweetbay("forget more b.csv -o less")
    assert np.array_equal(load("less").predict_proba(test), load("model").predict_proba(test))


def test_the_newest_rows_with_weights(sweetbay):
    frame = tickets(200, 0).assign(weight=np.arange(200) % 3)
    frame.to_parquet("a.parquet")
    found, latest = figures(sweetbay, "a.parquet --newest id --weight weight"), frame[160:].explode("label")
    support = {label: scores["rows"] for label, scores in found["per_class"].items()}
    assert support == latest.groupby("label")["weight"].sum().to_dict()
    assert min(mistake["row"] for mistake in found["mistakes"]) >= 160


def test_joined_labels_need_a_choice_once(sweetbay):
    joined(tickets(60, 0), ",").to_csv("a.csv", index=False)
    assert "--split-labels ','" in sweetbay("train a.csv -o model", status=1).err
    sweetbay("train a.csv --split-labels none -o model")
    assert "billing,bugs" in load("model").classes_
    Path("b.csv").write_text('text,label\nsome words,"bugs,billing"\n')
    assert "New classes: 'bugs,billing'" in sweetbay("learn model b.csv -o model").err


@pytest.mark.parametrize("kind", ["text", "category"])
def test_lists_as_an_input_are_read_as_their_json(sweetbay, kind):
    frame = tickets(100, 0).rename(columns={"label": "tags"}).drop(columns="text")
    frame.assign(label=frame["tags"].map(len) > 1).to_json("a.jsonl", orient="records", lines=True)
    sweetbay(f"train a.jsonl --column tags={kind} -o model")
    sweetbay("predict model a.jsonl -o out.csv")
    out = pd.read_csv("out.csv")
    assert out["tags"].map(json.loads).tolist() == frame["tags"].tolist()
    assert (out["prediction"] == out["label"]).mean() > 0.9


def test_what_does_not_go_with_several_labels(trained):
    tickets(20, 0).to_parquet("a.parquet")
    assert "--priors is for one label a row" in trained("evaluate a.parquet --priors uniform", status=2).err
    pd.read_csv("tickets.csv").assign(team="billing,bugs").to_csv("two.csv", index=False)
    assert "train with --split-labels ','" in trained("learn model two.csv -o model", status=1).err
    assert "gives each row one" in trained("evaluate two.csv --model model --split-labels ,", status=1).err

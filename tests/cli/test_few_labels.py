import io
import json
import sys
from pathlib import Path

import pandas as pd
import pytest

from sweetbay import Classifier, load
from sweetbay.model.unlabelled import pool
from tests.model.test_unlabelled import NAMES, TEST, TRUTH, X, Y


@pytest.fixture
def rows(sweetbay):
    """rows.csv has 30 labels among 900 rows, and new.csv has the others without a label column."""
    table = pd.DataFrame({"id": range(900), "note": X[:900], "label": [*Y[:30], *[None] * 870]})
    table.to_csv("rows.csv", index=False)
    table.to_json("rows.jsonl", orient="records", lines=True)
    table[30:].drop(columns="label").to_csv("new.csv", index=False)
    return table


def test_train_names_the_option_and_gains_by_it(sweetbay, rows):
    assert "pass --unlabelled" in sweetbay("train rows.csv -o plain").err
    assert "--unlabelled" not in sweetbay("train tickets.csv --label team -o other").err
    figures = json.loads(sweetbay("train rows.csv --unlabelled -o model --json").out)
    assert [figures[name] for name in ("rows", "unlabelled", "skipped", "held_out_rows")] == [30, 870, 0, 30]
    accuracy = load("model").score(TEST, TRUTH)
    assert accuracy > load("plain").score(TEST, TRUTH) + 0.15
    assert figures["accuracy"] == pytest.approx(accuracy, abs=0.15)
    assert "with 870 unlabelled rows" in sweetbay("inspect model").out


def test_a_file_of_class_names_beside_an_unlabelled_one_is_enough(sweetbay, rows):
    pd.DataFrame({"label": NAMES[:3], "note": NAMES[:3]}).to_csv("names.csv", index=False)
    assert "No accuracy is given" in sweetbay("train names.csv new.csv --unlabelled -o model").out
    assert load("model").score(TEST, TRUTH) > 0.8


def test_a_file_is_counted_whole_and_a_stream_by_its_sample(sweetbay, rows, monkeypatch):
    monkeypatch.setattr(pool, "MOST_ROWS", 500)
    assert "Counted 870 unlabelled rows" in sweetbay("train rows.csv --unlabelled -o model").err
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(Path("rows.csv").read_bytes()))))
    said = sweetbay("train - --unlabelled -o model").err
    assert "Counted 500 unlabelled rows" in said
    assert "To count all 870, give a file" in said


def test_models_with_other_spellings_merge(sweetbay, rows):
    rows.rename(columns=str.upper).to_csv("upper.csv", index=False)
    sweetbay("train rows.csv --unlabelled -o first")
    sweetbay("train upper.csv --unlabelled -o second")
    sweetbay("merge first second -o both")
    assert json.loads(sweetbay("inspect both --json").out)["unlabelled"] == 1740


@pytest.mark.parametrize("source", ["rows.csv", "rows.jsonl", "new.csv"])
@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_the_least_sure_rows_go_back_once_filled_in(sweetbay, rows, source, suffix):
    sweetbay("train rows.csv -o model")
    sweetbay(f"predict model {source} --least-sure 8 -o next.{suffix}")
    read = {"csv": pd.read_csv, "jsonl": lambda path: pd.read_json(path, lines=True), "parquet": pd.read_parquet}
    chosen = read[suffix](f"next.{suffix}")
    ids = chosen["id"].astype(int)
    assert list(chosen) == ["id", "note", "label"]
    assert (chosen["label"].isna() | (chosen["label"] == "")).tolist() == [True] * 8
    assert chosen["note"].tolist() == X[ids].tolist()
    assert ids.min() >= 30
    chosen.assign(label=Y[ids]).to_csv("filled.csv", index=False)
    sweetbay("learn model filled.csv -o model")
    assert load("model").class_count_.sum() == 38


def test_lines_of_text_get_the_names_that_learn_needs(sweetbay):
    Classifier().fit(pd.DataFrame({"note": X[:30]}), Y[:30]).save("model")
    Path("lines.txt").write_text("\n".join(X[30:99]))
    assert sweetbay("predict model lines.txt --least-sure 3").out.splitlines()[0] == "note,label"


def test_what_cannot_work_is_refused(trained):
    assert "No row is left to label" in trained("predict model tickets.csv --least-sure 5 -o next.csv", status=1).err
    assert not Path("next.csv").exists()
    assert "--top does not go with it" in trained("predict model tickets.csv --least-sure 5 --top 2", status=2).err

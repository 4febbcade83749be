import csv
import io
import json
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

from sweetbay import load, read

WORDS = {"billing": "refund invoice", "support": "crash error"}


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def notes(count, wrong=(), first=0):
    """The rows in `wrong`, counted from 1, have the other team's words."""
    teams = list(WORDS)
    return [
        {"note": f"{WORDS[teams[(n + (n in wrong)) % 2]].split()[n // 2 % 2]} n{first + n}", "team": teams[n % 2]}
        for n in range(1, count + 1)
    ]


def test_reasons_are_the_strongest_contributions(trained):
    expected = [why.reasons(2) for why in load("model").explain(read("tickets.csv"))]
    as_text = [row["reasons"] for row in table(trained("predict model tickets.csv --reasons 2").out)]
    assert as_text == ["; ".join(f"{text} ({weight:+.2f})" for text, weight in own) for own in expected]
    trained("predict model tickets.csv --reasons 2 -o out.jsonl")
    trained("predict model tickets.csv --reasons 2 -o out.parquet")
    as_lists = [[{"reason": text, "weight": round(weight, 2)} for text, weight in own] for own in expected]
    assert [json.loads(line)["reasons"] for line in Path("out.jsonl").read_text().splitlines()] == as_lists
    assert pq.read_table("out.parquet")["reasons"].to_pylist() == as_lists
    assert max(map(len, as_lists)) == 2


def test_a_row_without_a_prediction_has_no_reasons(trained):
    rows = table(trained("predict model tickets.csv --reasons 1 --min-probability 0.99").out)
    assert {(bool(row["prediction"]), bool(row["reasons"])) for row in rows} == {(True, True), (False, False)}


def test_a_reason_never_becomes_a_formula(sweetbay):
    pd.DataFrame({"=A1": ["x", "y"] * 20, "label": ["a", "b"] * 20}).to_csv("t.csv", index=False)
    sweetbay("train t.csv -o model")
    assert table(sweetbay("predict model t.csv --reasons 1").out)[0]["reasons"].startswith("'=A1 = x (+")


def test_explain_takes_several_rows(trained):
    lines = list(map(json.loads, trained("explain model tickets.csv --row 7,2-3 --row 500 --json").out.splitlines()))
    assert [line.pop("row") for line in lines] == [2, 3, 7, 500]
    assert lines[2] == json.loads(trained("explain model tickets.csv --row 7 --json").out)
    assert trained("explain model tickets.csv --row all").out.count("\nRow ") == 499
    for choice in ("0", "5-2", "two", "3-"):
        assert "1-20" in trained(f"explain model tickets.csv --row {choice}", status=2).err


def test_audit_gives_the_rows_cells_and_its_number(sweetbay, monkeypatch):
    monkeypatch.setattr("sweetbay.files.source.BATCH_SIZE", 500)
    rows = pd.DataFrame(notes(200, wrong=[4, 151])).assign(code="007", weight=2)
    rows.loc[[0, 1, *range(50, 120)], "team"] = None
    rows.to_csv("t.csv", index=False)
    said = sweetbay("audit t.csv --label team --weight weight")
    found = sorted(table(said.out), key=lambda row: int(row["row"]))
    assert [float(row.pop("probability")) > 0.9 for row in found] == [True, True]
    assert found == [
        {"note": "crash n4", "team": "billing", "code": "007", "weight": "2", "row": "4", "suggestion": "support"},
        {
            "note": "invoice n151",
            "team": "support",
            "code": "007",
            "weight": "2",
            "row": "151",
            "suggestion": "billing",
        },
    ]
    assert "2 doubtful labels among 128 rows" in said.err


@pytest.mark.parametrize("output", ["out.csv", "out.jsonl", "out.parquet", "out.xlsx"])
def test_audit_names_the_file_if_there_are_several(sweetbay, output):
    pd.DataFrame(notes(100, wrong=[100])).to_csv("a.csv", index=False)
    Path("b.jsonl").write_text("".join(json.dumps(row) + "\n" for row in notes(100, wrong=[1], first=100)))
    sweetbay(f"audit a.csv b.jsonl --label team -o {output}")
    found = {(row["file"], row["row"], row["note"]) for row in read(output).to_pylist()}
    assert found == {("a.csv", 100, "crash n100"), ("b.jsonl", 1, "refund n101")}


def test_audit_keeps_a_json_record_as_it_came(sweetbay):
    lines = [json.dumps(row | {"row": {"id": 1}}) for row in notes(100, wrong=[9])]
    Path("t.jsonl").write_text("\n".join(lines))
    sweetbay("audit t.jsonl --label team -o out.jsonl")
    assert Path("out.jsonl").read_text().startswith(lines[8][:-1] + ', "row (2)": 9, "suggestion": "billing"')


def test_audit_names_the_text_in_a_folder(sweetbay):
    for number, row in enumerate(notes(100, wrong=[9]), 1):
        Path("texts", row["team"]).mkdir(parents=True, exist_ok=True)
        Path("texts", row["team"], f"{number}.txt").write_text(row["note"])
    assert [row["file"] for row in table(sweetbay("audit texts").out)] == ["texts/support/9.txt"]


def test_clean_labels_give_a_header_alone(sweetbay):
    pd.DataFrame(notes(100)).to_csv("t.csv", index=False)
    assert sweetbay("audit t.csv --label team").out == "note,team,row,suggestion,probability\n"
    assert "being read" in sweetbay("audit t.csv --label team -o t.csv", status=1).err

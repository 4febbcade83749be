"""Formats and streams, through the real entry point. It hides pandas, so Arrow behaves otherwise than in a test."""

import bz2
import datetime
import json
import os
import resource
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from python_calamine import CalamineWorkbook

from sweetbay import load

FRAME = pd.DataFrame({"size": np.arange(40) / 4, "colour": ["red", "blue"] * 20, "label": ["a"] * 20 + ["b"] * 20})


def process(command, status=0, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    done = subprocess.run([sys.executable, "-m", "sweetbay", *command.split()], check=False, **options)
    assert done.returncode == status, done.stderr
    return done


def write_ods(path, rows):
    def cell(value):
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    with zipfile.ZipFile(path, "w") as ods:
        ods.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        ods.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        sheet = f'<office:spreadsheet><table:table table:name="S">{body}</table:table></office:spreadsheet>'
        ods.writestr(
            "content.xml", f"<office:document-content><office:body>{sheet}</office:body></office:document-content>"
        )


def test_every_format_gives_the_same_rows(sweetbay):
    FRAME.to_csv("plain.csv", index=False)
    for codec in ("gzip", "bz2", "zstd", "lz4"):
        with pa.CompressedOutputStream(f"packed.{codec}", codec) as out:
            out.write(Path("plain.csv").read_bytes())
    FRAME.to_parquet("hive", partition_cols=["label"], index=False)
    for folder, write in {"parts": "to_parquet", "spark": "to_csv"}.items():
        Path(folder).mkdir()
        Path(folder, "_SUCCESS").touch()
        for number, part in enumerate([FRAME[:25], FRAME[25:]]):
            getattr(part, write)(f"{folder}/part-0000{number}-c000.{write[3:]}", index=False)
    FRAME.to_excel("t.xlsx", index=False, engine="xlsxwriter")
    write_ods("t.ods", [FRAME.columns, *FRAME.itertuples(index=False)])
    names = [
        "plain.csv",
        "packed.gzip",
        "packed.bz2",
        "packed.zstd",
        "packed.lz4",
        "hive",
        "parts",
        "spark",
        "t.xlsx",
        "t.ods",
    ]
    process(f"train {' '.join(names)} --label label -o all")
    assert load("all").class_count_.tolist() == [20 * len(names)] * 2
    for name in [*names, "hive/*/*.parquet"]:
        sweetbay(f"train {name} --label label -o model")
        assert load("model").columns_ == {"size": "number", "colour": "category"}
        sweetbay(f"forget all {name} -o less")  # It refuses rows that were not learned.


def test_parquet_with_unusual_types(sweetbay):
    table = pa.table(
        {
            "half": pa.array(np.arange(40, dtype=np.float16) / 2),
            "when": pa.array(1_700_000_000_000_000_001 + 3_600_000_000_000 * np.arange(40), pa.timestamp("ns")),
            "tags": [["web", "api"], []] * 20,
            "__index_level_0__": np.arange(40) % 7,
            "label": FRAME["label"].tolist(),
        }
    )
    pq.write_table(table, "t.parquet")
    kinds = json.loads(process("train t.parquet -o model --json").stdout)["columns"]
    assert (kinds["half"], kinds["when"], kinds["__index_level_0__"]) == ("number", "date", "ignore")
    for suffix in ("csv", "jsonl", "xlsx", "parquet"):
        process(f"predict model t.parquet -o out.{suffix}")
    assert pq.read_table("out.parquet").select(range(5)) == pq.read_table("t.parquet")
    first = json.loads(Path("out.jsonl").read_text().splitlines()[0])
    assert (first["tags"], first["when"]) == (["web", "api"], "2023-11-14 22:13:20.000000001")
    process("explain model t.parquet --row 1")


def test_json_comes_out_as_it_went_in(trained):
    lines = [
        '{"body": "my card", "ID": 1, "id": "x", "phone": 447946095812.0, "huge": 123456789012345678901234567890}',
        '{"body": "parcel", "tags": ["a", {"b": null}], "price": 1.10}',
        "{}",
    ]
    pd.DataFrame({"body": ["my card", "a parcel"] * 5, "label": ["a", "b"] * 5}).to_csv("t.csv", index=False)
    trained("train t.csv -o model")
    Path("in.jsonl").write_text("\n".join(lines))
    trained("predict model in.jsonl -o out.jsonl")
    out = Path("out.jsonl").read_text().splitlines()
    assert [answer[: len(line) - 1] for answer, line in zip(out, lines, strict=True)] == [line[:-1] for line in lines]
    assert [json.loads(answer)["prediction"] for answer in out] == ["a", "b", "a"]
    header, first, *_ = trained("predict model in.jsonl").out.splitlines()
    assert header == "body,ID,id,phone,huge,tags,price,prediction,probability"
    assert first.startswith("my card,1,x,447946095812,123456789012345678901234567890,,,a,")


def test_the_formula_guard_is_undone_on_reading(sweetbay):
    rows = [("-$5.00", "+44 20 7946 0958", "+pos"), ("$7.00", "=home", "-neg")] * 10
    pd.DataFrame(rows, columns=["amount", "=phone", "label"]).to_csv("t.csv", index=False)
    sweetbay("train t.csv -o model")
    sweetbay("predict model t.csv -o out.csv")
    assert (
        Path("out.csv")
        .read_text()
        .startswith("amount,'=phone,label,prediction,probability\n-$5.00,'+44 20 7946 0958,'+pos,")
    )
    sweetbay("learn model out.csv -o twice")
    assert dict(zip(load("twice").classes_, load("twice").class_count_, strict=True)) == {"+pos": 20, "-neg": 20}
    sweetbay("forget twice t.csv -o once")
    sweetbay("forget once out.csv -o none", status=1)
    assert load("once").class_count_.tolist() == [10, 10]


def test_empty_rows_are_answered_or_named(sweetbay):
    FRAME.to_csv("t.csv", index=False)
    sweetbay("train t.csv -o model")
    pd.DataFrame({"size": [1, None, 9], "colour": ["red", None, "red"]}).to_parquet("new.parquet")
    assert len(sweetbay("predict model new.parquet").out.splitlines()) == 4
    Path("new.csv").write_text("size,colour\n1,red\n,\n\n9,red\nsize,colour\n9,red\n\n")
    done = sweetbay("predict model new.csv")
    assert len(done.out.splitlines()) == 4
    assert "empty rows skipped: 2 (counted from below the header: 2, 3)" in done.err
    assert "repeats of the header skipped: 1" in done.err


def test_an_empty_text_column_is_noted(trained):
    text = next(name for name, kind in load("model").columns_.items() if kind == "text")
    pd.read_csv("tickets.csv").assign(**{text: ""}).to_csv("new.csv", index=False)
    assert f"the text column {text!r} is empty throughout" in trained("predict model new.csv").err
    assert "Note" not in trained("predict model tickets.csv").err


def test_lines_of_json_are_answered_with_json_as_they_come(sweetbay):
    FRAME.to_csv("t.csv", index=False)
    sweetbay("train t.csv -o model")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen([sys.executable, "-m", "sweetbay", "predict", "model"], **pipes) as child:
        for row, label in [({"size": 1, "colour": "red"}, "a"), ({"Size": "9.5", "n": [1]}, "b")]:
            print(json.dumps(row), file=child.stdin)
            answer = json.loads(child.stdout.readline())
            assert answer.pop("probability") > 0.9
            assert answer == row | {"prediction": label}
    assert child.returncode == 0


def test_the_answer_keeps_its_name_when_a_later_record_has_that_key(trained):
    row = {"message": "My card was charged twice, please refund the invoice"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen([sys.executable, "-m", "sweetbay", "predict", "model"], **pipes) as child:
        answers = []
        for record in row, row | {"prediction": "old"}, row:
            print(json.dumps(record), file=child.stdin)
            answers.append(json.loads(child.stdout.readline()))
    assert answers[0]["prediction"] == "billing"
    assert answers[1:] == [answers[0] | {"prediction (2)": "old"}, answers[0]]


def test_output_that_cannot_be_written_is_one_line(trained):
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    trained("predict model tickets.csv")  # It compiles what the limited processes could not store.
    Path("full.xlsx").symlink_to("/dev/full")
    with Path("out").open("w") as out:
        unbuffered = {"stdout": out, "env": os.environ | {"PYTHONUNBUFFERED": "1"}, "preexec_fn": small_files}
        failures = [
            (process("predict model tickets.csv", 1, **unbuffered), "File too large"),
            (process("predict model tickets.csv -o out.xlsx", 1, preexec_fn=small_files), "File too large"),
            (process("predict model tickets.csv -o full.xlsx", 1), "No space left"),
            (process("predict model", 1, preexec_fn=lambda: os.close(0)), "is closed"),
            (process("inspect model", 1, preexec_fn=lambda: os.close(1)), "is closed"),
        ]
    for done, cause in failures:
        assert (done.stderr.count("\n"), cause in done.stderr) == (1, True), done.stderr


def test_dates_of_a_workbook_stay_dates_above_a_footer(sweetbay):
    days = [datetime.datetime(2024, 1, 1 + n % 28, 9) for n in range(40)]
    rows = pd.concat([FRAME.assign(day=days), pd.DataFrame({"day": ["Total"], "size": [195]})])
    rows[["day", "size", "colour", "label"]].to_excel("t.xlsx", index=False, engine="xlsxwriter")
    sweetbay("train t.xlsx -o model")
    sweetbay("predict model t.xlsx -o out.xlsx")
    assert [
        row[0]
        for row in CalamineWorkbook.from_path("out.xlsx").get_sheet_by_index(0, load_merged_cells=False).to_python()[1:]
    ] == [*days, "Total"]


@pytest.mark.parametrize(("start", "name"), [(b"\xfd7zXZ\0", "an xz archive"), (b"ARROW1\0\0", "a Feather file")])
def test_other_formats_are_refused_by_name(sweetbay, start, name):
    Path("data").write_bytes(start + bytes(100))
    assert name in sweetbay("train data -o model", status=1).err


def test_a_table_on_standard_input(sweetbay):
    FRAME.to_csv("t.csv", index=False)
    process("train - -o model", input=FRAME.to_parquet(), text=False)
    assert process("predict model", input=Path("t.csv").read_text()).stdout == sweetbay("predict model t.csv").out
    packed = process("predict model", input=bz2.compress(Path("t.csv").read_bytes()), text=False)
    assert packed.stdout.decode() == sweetbay("predict model t.csv").out
    done = process("predict model", 1, input='{"size": 1}\n{bad\n')
    assert (json.loads(done.stdout)["prediction"], "line 2: not JSON" in done.stderr) == ("a", True)

"""Rows with several labels, from every format and back into each."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweetbay import read
from sweetbay.columns.spec import Spec
from sweetbay.files.label_lists import LabelSyntax, joined_labels, mentions_in
from sweetbay.files.paths import sources_at
from sweetbay.files.reader import Reader
from sweetbay.files.source import Options, Trained
from sweetbay.files.writers import writer_for

LISTS = [["bug"], ["bug", "ui"], ["docs"], [], ["ui", "docs", "bug"]]


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(name, cells):
    """A file with a text and these labels."""
    rows, path = [{"text": f"some words {i}", "label": cell} for i, cell in enumerate(cells)], Path(name)
    if path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    elif path.suffix == ".json":
        path.write_text(json.dumps(rows))
    elif path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
    elif path.suffix == ".xlsx":
        pd.DataFrame(rows).to_excel(path, index=False)
    else:
        pd.DataFrame(rows).to_csv(path, index=False)
    return path


def labels_of(path, **options):
    return read(path, label="label", **options)["label"].to_pylist()


def read_for_model(path, classes, several, notes=None, **options):
    trained = Trained({"text": Spec("short text")}, np.array(classes), {"label": "label", **(notes or {})}, several)
    (rows,) = reader = Reader(sources_at([path], Options()), True, trained=trained, **options)
    assert reader.several_labels == several
    return rows.labels.tolist()


@pytest.mark.parametrize("copies", [1, 50])  # Python parses few records, and Arrow many.
@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.parquet", "printed-by-pandas.csv"])
def test_lists_are_several_labels_and_null_is_no_label(name, copies):
    assert labels_of(saved(name, [*LISTS, None] * copies)) == LISTS * copies


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_read_gives_lists_without_being_told_the_label(name):
    assert read(saved(name, LISTS))["label"].to_pylist() == LISTS


@pytest.mark.parametrize("name", ["issues.json", "issues.parquet", "issues.csv"])
def test_an_object_counts_by_its_name(name):
    objects = [[{"id": 7, "name": label, "color": "aabbcc"} for label in labels] for labels in LISTS]
    assert labels_of(saved(name, map(json.dumps, objects) if name.endswith("csv") else objects)) == LISTS


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_an_object_alone_counts_by_its_name(name):
    assert labels_of(saved(name, [{"name": "bug"}, None, {"name": None}, {"name": "ui"}])) == ["bug", "ui"]


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet", "a.csv"])
def test_if_no_row_has_two_it_is_one_label_a_row_and_an_empty_list_has_none(name):
    assert labels_of(saved(name, [["bug"], [], ["ui"], ["bug", "Bug "]])) == ["bug", "ui", "bug"]


def test_a_label_may_stand_alone_among_lists():
    assert labels_of(saved("a.jsonl", ["bug", ["bug", "ui"], "a,b"])) == [["bug"], ["bug", "ui"], ["a,b"]]
    assert labels_of(saved("a.jsonl", [3, [3, 10]])) == [[3], [3, 10]]


@pytest.mark.parametrize(("name", "cells"), [("a.jsonl", [[3], [10, 3.0], []]), ("a.csv", ["3", "10; 3.0", ""])])
def test_whole_numbers_stay_numbers(name, cells):
    assert labels_of(saved(name, cells), split_labels=";") == [[3], [10, 3], []]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_a_range_in_brackets_is_one_class(name):
    assert labels_of(saved(name, ["[0, 5]", "[6, 10]"])) == ["[0, 5]", "[6, 10]"]


def test_a_list_as_numpy_prints_it():
    assert labels_of(saved("a.csv", [np.array(["bug", "it's"]), np.array(["ui"])])) == [["bug", "it's"], ["ui"]]


def test_fasttext_lines_with_several_labels():
    Path("a.txt").write_text("__label__a,b one\n__label__c __label__d two __label__c\nno label\n")
    assert labels_of("a.txt") == labels_of("a.txt", split_labels=",") == [["a,b"], ["c", "d"]]
    assert read("a.txt", label="label")["text"].to_pylist() == ["one", "two"]


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_split_labels_are_tidied_like_single_ones(name):
    cells = ["bug, good  first issue", " Bug ,BUG,", "", "NULL", ",bug,,good first issue.", "good first issue,nan"]
    both = ["bug", "good first issue"]
    assert labels_of(saved(name, cells), split_labels=",") == [both, ["bug"], [], both, both[1:]]


def test_rows_with_an_empty_cell_are_unlabelled_where_such_rows_are_wanted():
    reader = Reader(sources_at([saved("a.csv", ["a,b", "", "[]"])], Options()), True, split_labels=",")
    reader.keeps_unlabelled = True
    (rows,) = reader
    assert (rows.labels.to_pylist(), rows.unlabelled["text"].to_pylist()) == ([["a", "b"], []], ["some words 1"])


def test_two_labels_in_a_late_batch_or_file_count_for_all(monkeypatch):
    monkeypatch.setattr("sweetbay.files.source.BATCH_SIZE", 200)
    saved("1.jsonl", [[]] * 20 + [["a"]] * 20)
    saved("2.jsonl", ["b"] * 20 + [["a", "b"]])
    assert labels_of("*.jsonl") == [[]] * 20 + [["a"]] * 20 + [["b"]] * 20 + [["a", "b"]]


@pytest.mark.parametrize("separator", [",", ";", "|"])
def test_joined_labels_beside_their_parts_are_not_silently_classes(separator):
    path = saved("a.csv", cells := ["bug", "streaming", f"bug{separator} streaming"])
    with pytest.raises(ValueError, match=rf"--split-labels '\{separator}'.*--split-labels none"):
        labels_of(path)
    assert labels_of(path, split_labels="none") == cells
    assert labels_of(path, split_labels=separator) == [["bug"], ["streaming"], ["bug", "streaming"]]


@pytest.mark.parametrize(("cells", "separator"), [(["bug", "bug,urgent"], ","), (["a1", "b2", "a1 b2"], " ")])
def test_weaker_signs_of_joined_labels_get_a_remark(cells, separator):
    with pytest.warns(UserWarning, match=f"--split-labels '{separator}'"):
        assert labels_of(saved("a.csv", cells)) == cells


@pytest.mark.filterwarnings("error")
def test_a_comma_in_a_name_is_no_sign():
    cells = ["Food, Drink", "Austin, TX", "very good", "good"]
    assert labels_of(saved("a.csv", cells)) == cells


def test_a_separator_that_splits_nothing_gets_a_remark():
    with pytest.warns(UserWarning, match="no row has ';' between two labels"):
        assert labels_of(saved("a.csv", ["bug", "ui"]), split_labels=";") == [["bug"], ["ui"]]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([[0, 1, 1], [1, 0, 0]], "lists of 0 and 1"),
        ([[[0, 5, "PERSON"]], []], 'an object with a "name"'),
        ([[{"id": 1}], []], 'an object with a "name"'),
        ([[], []], "no row with a label"),
    ],
)
def test_lists_that_name_no_labels_are_refused(cells, message):
    with pytest.raises(ValueError, match=f"a.jsonl.*{message}"):
        labels_of(saved("a.jsonl", cells))


def test_a_model_of_several_labels_reads_lists_from_any_file():
    known = ["bug", "q; a", "ui"]
    assert read_for_model(saved("a.jsonl", [["BUG"], []]), known, True) == [["bug"], []]
    assert read_for_model(saved("a.csv", ["bug,new", ""]), known, True) == [["bug", "new"], []]
    path = saved("a.csv", ["bug;ui", "q; a"])
    assert read_for_model(path, known, True, {"split_labels": ";"}) == [["bug", "ui"], ["q; a"]]
    assert read_for_model(path, known, True, {"split_labels": "|"}, split_labels=";") == [["bug", "ui"], ["q; a"]]


def test_a_model_of_one_label_refuses_a_row_with_two_and_keeps_its_own_classes():
    with pytest.raises(ValueError, match="row 2: it has 2 labels, and the model gives each row one"):
        read_for_model(saved("a.jsonl", LISTS), ["bug", "ui"], False)
    classes = ["bug", "bug,ui", "ui"]
    assert read_for_model(saved("a.csv", classes), classes, False) == classes
    classes = ['["bug", "ui"]', '["bug"]']  # As release 0.1.0 named them.
    assert read_for_model(saved("a.jsonl", [["bug", "ui"], ["bug"]]), classes, False) == classes


@pytest.mark.parametrize("separator", [",", ";", " "])
@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".jsonl", ".parquet"])
def test_predicted_lists_read_back(suffix, separator):
    lists = [*LISTS, ["=1+1", "@me"], ["a, b; c", "bug"], ["[x]"], ['"quoted"', "-1"]]
    table, path = pa.table({"text": ["some words"] * len(lists), "label": lists}), Path(f"out{suffix}")
    with path.open("wb") as file:
        writer_for(path, separator)([table], file, {})
    assert labels_of(path, split_labels=separator) == lists
    if suffix == ".csv":
        cells = [row[1] for row in csv.reader(path.read_text().splitlines())]
        assert (cells[2], cells[4], cells[6]) == (f"bug{separator}ui", "", f"'=1+1{separator}@me")
    elif suffix != ".tsv":
        assert read(path)["label"][1].as_py() == (f"bug{separator}ui" if suffix == ".xlsx" else ["bug", "ui"])


@given(st.lists(st.lists(st.text("a:,[]{\"'1", min_size=1), min_size=1), min_size=1), st.sampled_from([",", "::", "]"]))
def test_joining_loses_nothing(lists, separator):
    found = mentions_in(joined_labels(pa.array(lists), separator), LabelSyntax(separator, any_json=True))
    assert [[found.labels[code] for code in found.codes[found.rows == row]] for row in range(len(lists))] == lists


def test_an_input_column_may_have_lists_in_one_file_and_strings_in_the_next():
    paths = [saved("1.jsonl", [["a", "b"], []]), saved("2.jsonl", ["c"])]
    assert read("*.jsonl")["label"].to_pylist() == ['["a", "b"]', "[]", "c"]
    reader = Reader(sources_at(paths, Options()), True, "text")
    tables = [rows.table for rows in reader]
    assert reader.schema["label"].counts
    with Path("out.parquet").open("wb") as file:
        writer_for(Path("out.parquet"))(tables, file, {})
    assert pq.read_table("out.parquet")["label"].to_pylist() == ['["a", "b"]', "[]", "c"]

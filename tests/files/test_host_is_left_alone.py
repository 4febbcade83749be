"""Reading files changes nothing for the rest of the process."""

import csv

import pytest

from sweetbay import read

USUAL_LIMIT = 131_072


def test_long_cells_are_read_and_the_csv_module_keeps_its_limit(python, tmp_path):
    (path := tmp_path / "a.csv").write_text(f'text,label\n15" screen,b\n{"long " * 100_000},a\n')  # Not for Arrow.
    (script := tmp_path / "host.py").write_text(
        "import csv, sys, sweetbay\nprint(len(sweetbay.read(sys.argv[1])['text'][1].as_py()), csv.field_size_limit())"
    )
    assert python(script, path) == f"500000 {USUAL_LIMIT}\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.csv", "text,label\nsome words,a\n"), ("a.arff", "@relation r\n@attribute label {a,b}\n@data\na\n")],
)
def test_a_low_limit_of_the_host_stays_and_does_no_harm(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    before = csv.field_size_limit(3)
    try:
        assert (read(tmp_path / name)["label"].to_pylist(), csv.field_size_limit()) == (["a"], 3)
    finally:
        csv.field_size_limit(before)

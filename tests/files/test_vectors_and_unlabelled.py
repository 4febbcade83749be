"""Columns of vectors, and rows that have no label."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sweetbay
from sweetbay.columns.spec import Spec
from sweetbay.files.paths import sources_at
from sweetbay.files.reader import Reader
from sweetbay.files.source import Options
from sweetbay.files.writers import writer_for


def write_records(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def keeping(*paths, label=None, weight=None):
    reader = Reader(sources_at(list(paths), Options()), True, label, weight=weight)
    reader.keeps_unlabelled = True
    return reader


@pytest.mark.parametrize("rows", [4, 400])  # Python parses few records, and Arrow many.
@pytest.mark.parametrize("suffix", [".jsonl", ".parquet"])
def test_vectors_are_read_as_lists_of_floats_and_written_out_again(tmp_path, rows, suffix):
    vectors = [None, *([i, i / 4, -1.5] for i in range(1, rows))]
    records = [{"vector": vector, "label": "ab"[i % 2]} for i, vector in enumerate(vectors)]
    path = write_records(tmp_path / f"in{suffix}", records)
    if suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(records), path)
    table = sweetbay.read(path)
    assert table["vector"].type.value_type == pa.float64()
    assert table["vector"].to_pylist() == vectors
    (batch,) = Reader(sources_at([path], Options()), True, asked={"vector": Spec("ignore")})
    assert batch.table["vector"].to_pylist() == vectors
    for out in tmp_path / "out.jsonl", tmp_path / "out.parquet", tmp_path / "out.csv", tmp_path / "out.xlsx":
        with out.open("wb") as file:
            writer_for(out)([table], file, {})
        cells = sweetbay.read(out, header=True)["vector"].to_pylist()
        assert [json.loads(cell or "null") if isinstance(cell, str) else cell for cell in cells] == vectors


def test_rows_without_a_label_are_kept_and_help_to_settle_the_schema(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text('size,note,w,label\n"1,200",,1,big\n"0,5",late,,\n3,,2,small\n')
    reader = keeping(path, weight="w")
    (rows,) = reader
    assert rows.table["size"].to_pylist() == [1.2, 3]
    assert (rows.labels.tolist(), rows.weights.tolist()) == (["big", "small"], [1, 2])
    assert rows.unlabelled.to_pylist() == [{"size": 0.5, "note": "late", "w": ""}]
    assert reader.schema["note"].counts


@pytest.mark.parametrize("order", [1, -1])
def test_a_file_of_unlabelled_rows_needs_no_label_column(tmp_path, order):
    labelled, pool = tmp_path / "a.csv", tmp_path / "pool.csv"
    labelled.write_text("text,label\ngood film,1\nbad film,0\n")
    pool.write_text("text\nfine film\nawful film\ndull film\n")
    reader = keeping(*[labelled, pool][::order])
    first, second = list(reader)[::order]
    assert (first.labels.tolist(), first.unlabelled) == ([1, 0], None)
    assert (len(second.table), second.labels.dtype) == (0, first.labels.dtype)
    assert second.unlabelled["text"].to_pylist() == ["fine film", "awful film", "dull film"]
    assert (reader.rows, reader.unlabelled) == (2, 3)
    with pytest.raises(ValueError, match="no column 'label'"):
        list(keeping(pool, label="label"))


@pytest.mark.parametrize(("name", "header"), [("pool.txt", ""), ("pool.csv", "Review\n")])
def test_unlabelled_texts_may_come_as_bare_lines(tmp_path, name, header):
    texts = ["fine, I think", "awful, sadly", "dull, dull"]
    (tmp_path / "a.csv").write_text("review,label\ngood film,1\nbad film,0\n")
    (tmp_path / name).write_text(header + "\n".join(texts) + "\n")
    assert list(keeping(tmp_path / "a.csv", tmp_path / name))[1].unlabelled["review"].to_pylist() == texts

"""In memory, streamed and on Dask, a fit gives one model."""

import os
import signal
import sys
import time

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from distributed import Client, LocalCluster

from sweetbay import Classifier, MultiLabelClassifier, cluster, load
from sweetbay.cli.main import run
from tests import made_up

rng = np.random.default_rng(0)
LABELS = np.sort(rng.integers(0, 4, 12_000))
TABLE = pd.DataFrame(
    {
        "note": [" ".join(f"w{n}" for n in rng.zipf(1.3, 9) + label) for label in LABELS],
        "size": rng.normal(LABELS),
        "colour": np.array(["red", "green", "blue", None], object)[(LABELS + rng.integers(0, 2, len(LABELS))) % 4],
        "lean": rng.normal(size=len(LABELS)),
        "label": np.array(list("abcd"))[LABELS],
    }
)
TABLE["lean"] += (TABLE["size"] - LABELS) * (LABELS % 2 * 2 - 1)
TABLE["shift"] = np.where((LABELS > 1) ^ (TABLE["lean"] > 0) ^ (rng.random(len(LABELS)) < 0.2), "early", "late")
X, Y = TABLE.drop(columns="label"), TABLE["label"]


@pytest.fixture(scope="module")
def same_as_in_memory(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    whole = Classifier().fit(X, Y)
    whole.save(folder / "whole")
    assert len(whole._model.counts.joint_views) == 2

    def check(model):
        model.save(folder / "other")
        return (folder / "other").read_bytes() == (folder / "whole").read_bytes()

    return check


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "processes": True, "dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as local, Client(local) as client:
        yield client


@pytest.mark.parametrize("size", [97, 5000])
def test_batches_of_any_size_sorted_by_label(same_as_in_memory, size):
    batches = pa.Table.from_pandas(TABLE).to_batches(size)
    assert same_as_in_memory(Classifier().fit_batches([batches[0][:0], *batches], label="label"))


def test_a_sample_that_is_cut_by_size_does_not_depend_on_batches(monkeypatch):
    monkeypatch.setattr("sweetbay.model.tuning.sample.MOST_BYTES", 40_000)
    streamed = Classifier().fit_batches([(X[i : i + 700], Y[i : i + 700]) for i in range(0, len(X), 700)])
    assert np.array_equal(streamed.predict_proba(X), Classifier().fit(X, Y).predict_proba(X))


@pytest.mark.parametrize("partitions", [1, 11])
def test_any_partitioning(client, same_as_in_memory, partitions):
    data = dd.from_pandas(TABLE, npartitions=partitions)
    model = cluster.fit(Classifier(), dd.concat([data, data[data["size"] > 99]]), label="label")
    assert same_as_in_memory(model)
    assert cluster.predict(model, data).compute().tolist() == model.predict(X).tolist()


def test_the_command_streams_many_files_here_or_on_a_cluster(client, tmp_path, monkeypatch):
    monkeypatch.setattr("sweetbay.files.source.BATCH_SIZE", 30_000)
    for label, rows in TABLE.groupby("label"):
        rows.to_csv(tmp_path / f"{label}.csv", index=False)
    expected = Classifier().fit(X, Y).predict_proba(X)
    for extra in ([], ["--cluster", client.scheduler.address], ["--cluster", "local"]):
        assert run(["train", str(tmp_path / "*.csv"), "-o", str(tmp_path / "model"), *extra]) == 0
        assert np.array_equal(load(tmp_path / "model").predict_proba(X), expected)


def test_a_worker_killed_midway_changes_nothing(client, same_as_in_memory, tmp_path):
    def part(number):
        time.sleep(0.05)
        if number == 7 and len(list(tmp_path.iterdir())) == 1:  # The first time is for the schema.
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        if number == 7:
            (tmp_path / "seen").touch()
        return TABLE[1000 * number : 1000 * number + 1000]

    assert same_as_in_memory(cluster.fit(Classifier(), dd.from_map(part, range(12), meta=TABLE[:0]), label="label"))
    assert (tmp_path / "killed").exists()


def test_without_dask_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ImportError, match=r"\[cluster\]"):
        cluster.fit(Classifier(), TABLE, label="label")


def test_past_max_terms_the_rarest_go_and_forgetting_stops_at_zero(tmp_path, capsys):
    exact, pruned = (Classifier(max_terms=limit).fit(X[::2], Y[::2]) for limit in (10**6, 3000))
    assert (exact.pruned_, pruned.pruned_) == (False, True)
    assert (
        sum(len(table.vocabulary) for view in pruned._model.counts.views.values() for table in view.tables.values())
        <= 3000
    )
    assert pruned.score(X[1::2], Y[1::2]) == pytest.approx(exact.score(X[1::2], Y[1::2]), abs=0.01)
    pruned.forget(X[:4000:2], Y[:4000:2]).save(tmp_path / "model")
    assert np.array_equal(load(tmp_path / "model").predict(X), pruned.predict(X))
    TABLE.to_csv(tmp_path / "t.csv", index=False)
    assert run(["train", str(tmp_path / "t.csv"), "-o", str(tmp_path / "model"), "--max-terms", "50"]) == 0
    assert "pruned" in capsys.readouterr().err
    assert run(["inspect", str(tmp_path / "model")]) == 0
    assert "pruned" in capsys.readouterr().out


def test_pruning_leaves_the_counts_of_the_terms_that_stay():
    texts, labels = ["good day", "bad day"] * 20 + [f"rare{n} day" for n in range(200)], list("ab") * 120
    exact, pruned = (Classifier(max_terms=limit).partial_fit(texts, labels) for limit in (10**6, 400))
    kept, everything = (model._model.counts.snapshot(canonical=True).views["text"] for model in (pruned, exact))
    assert kept["words.bytes"].tobytes() == b"baddaygood"
    assert kept["words.amounts"].tolist() == everything["words.amounts"][:4].tolist()
    pairs = zip(kept["pairs.first"].tolist(), kept["pairs.second"].tolist(), kept["pairs.rows"].tolist(), strict=True)
    assert list(pairs) == [(0, 1, 20), (0, 3, 20), (1, 2, 20), (2, 0, 240), (3, 2, 20)]  # 0 is the start or the end.
    assert pruned.partial_fit(["new words"] * 30, ["c"] * 30).predict(["good", "bad", "new"]).tolist() == list("abc")


def test_several_labels_on_a_cluster_give_the_model_of_one_fit(client, tmp_path):
    texts, labels = made_up.tagged_texts(600)
    pq.write_table(pa.table({"text": texts, "tags": labels}), tmp_path / "tagged.parquet", row_group_size=100)
    data = dd.read_parquet(tmp_path / "tagged.parquet", split_row_groups=True)
    model, whole = cluster.fit(MultiLabelClassifier(), data, label="tags"), MultiLabelClassifier().fit(texts, labels)
    assert np.array_equal(model.predict_proba(texts), whole.predict_proba(texts))
    assert cluster.predict(model, data).compute().tolist() == whole.predict(texts)

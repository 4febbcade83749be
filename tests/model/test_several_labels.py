"""MultiLabelClassifier: its forms of labels, its scores against a slow version, and its counts."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, log_loss
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import MultiLabelBinarizer

import sweetbay
from sweetbay import Classifier, MultiLabelClassifier
from sweetbay.columns.tables import as_table
from sweetbay.model.all_rows import as_targets
from sweetbay.model.views.held_out import HeldOut
from sweetbay.model.views.scaling import Scaling
from tests.made_up import TOPICS, tagged_texts


def records(rows, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.random((rows, 3)) < [0.5, 0.2, 0.1]
    table = pd.DataFrame(rng.normal(size=(rows, 2)) + 2 * truth[:, :2], columns=["size", "age"])
    table["plan"] = np.where(rng.random(rows) < np.where(truth[:, 2], 0.9, 0.05), "free", "paid")
    return table, truth.astype(int)


def saved(model, folder):
    model.save(folder / "model")
    return (folder / "model").read_bytes()


def test_it_finds_each_texts_labels_and_none_where_it_has_none():
    (texts, labels), (new, truth) = tagged_texts(600), tagged_texts(300, 1)
    model = MultiLabelClassifier().fit(texts, labels)
    said = model.predict(new)
    assert np.mean([a == b for a, b in zip(said, truth, strict=True)]) > 0.97
    assert [] in said
    assert model.classes_.tolist() == TOPICS
    assert model.class_count_.tolist() == [sum(topic in own for own in labels) for topic in TOPICS]
    assert np.allclose(np.exp(model.predict_log_proba(new)), model.predict_proba(new))


def test_tables_get_the_probabilities_of_a_logistic_regression_for_each_label():
    (table, truth), (new, new_truth) = records(3000), records(3000, 1)
    ours = MultiLabelClassifier().fit(table, truth).predict_proba(new)
    for label in range(3):
        peer = LogisticRegression().fit(pd.get_dummies(table), truth[:, label]).predict_proba(pd.get_dummies(new))
        assert log_loss(new_truth[:, label], ours[:, label]) < log_loss(new_truth[:, label], peer) + 0.015


def test_lists_sets_and_columns_of_any_library_give_the_same_model(tmp_path):
    texts, labels = tagged_texts(60)
    expected = saved(MultiLabelClassifier().fit(texts, labels), tmp_path)
    repeated = [own[::-1] + own for own in labels]
    for y in (list(map(set, labels)), repeated, pd.Series(labels), pl.Series(labels), pa.array(labels)):
        assert saved(MultiLabelClassifier().fit(texts, y), tmp_path) == expected


@pytest.mark.parametrize(
    "form", [np.asarray, sp.csr_matrix, np.ndarray.tolist, lambda m: pd.DataFrame(m, None, TOPICS)]
)
def test_a_matrix_gives_a_matrix(form, tmp_path):
    texts, labels = tagged_texts(200)
    coder = MultiLabelBinarizer().fit(labels)
    MultiLabelClassifier().fit(texts, form(coder.transform(labels))).save(tmp_path / "model")
    model = sweetbay.load(tmp_path / "model")
    assert np.array_equal(
        model.predict(texts), coder.transform(MultiLabelClassifier().fit(texts, labels).predict(texts))
    )


def test_named_columns_keep_their_order(tmp_path):
    table, truth = records(600)
    named = pd.DataFrame(truth, columns=["ui", "bug", "docs"])
    MultiLabelClassifier().fit(table, named).save(tmp_path / "model")
    model, by_position = sweetbay.load(tmp_path / "model"), MultiLabelClassifier().fit(table, truth)
    assert model.classes_.tolist() == ["ui", "bug", "docs"]
    assert np.abs(model.predict_proba(table) - by_position.predict_proba(table)).mean() < 0.02
    assert model.score(table, truth) == model.score(table, named)
    assert model.score(table, truth) == pytest.approx(f1_score(truth, model.predict(table), average="micro"))
    assert model.partial_fit(table, truth).class_count_.tolist() == (2 * truth.sum(0)).tolist()
    with pytest.raises(ValueError, match="Mix of label"):
        model.score(table, [[7]] * 600)


def test_a_matrix_keeps_a_column_whose_last_row_is_forgotten():
    model = MultiLabelClassifier().fit(["a b", "c d"], np.array([[1, 0, 0], [0, 0, 1]]))
    assert model.forget(["c d"], np.array([[0, 0, 1]])).predict(["c d"]).shape == (1, 3)
    assert model.predict_proba(["c d"])[0, 1:].tolist() == [0, 0]


def test_score_is_micro_f1_and_serves_cross_validation():
    table, truth = records(300)
    model = MultiLabelClassifier().fit(table, truth)
    assert model.score(table, truth) == pytest.approx(f1_score(truth, model.predict(table), average="micro"))
    assert cross_val_score(clone(model), table, truth, cv=2).min() > 0.6


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["bug", "ui"], "Split such cells"),
        ([["bug"], None], r"Give it \[\]"),
        ([["bug"], [3]], "all strings or all whole numbers"),
        ([["bug"], [""]], "not empty"),
        (np.array([[0, 2], [1, 1]]), "only 0 and 1"),
        ([["bug"]], "inconsistent numbers"),
    ],
)
def test_bad_labels_are_refused_and_change_nothing(y, message, tmp_path):
    model = MultiLabelClassifier().fit(*tagged_texts(20))
    before = saved(model, tmp_path)
    with pytest.raises(ValueError, match=message):
        model.partial_fit(["one", "two"], y)
    assert saved(model, tmp_path) == before


def test_classifier_names_the_class_that_takes_lists():
    for y in ([["a", "b"], ["a"]], pd.Series([["a", "b"], []]), np.eye(2, dtype=int), pa.array([["a"], ["b", "c"]])):
        with pytest.raises(ValueError, match="MultiLabelClassifier"):
            Classifier().fit(["one", "two"], y)


def test_an_empty_label_is_no_class():
    with pytest.raises(ValueError, match=r"Row 1.*unlabelled="):
        Classifier().fit(["one", "two"], ["a", ""])


@pytest.mark.parametrize("make", [tagged_texts, records])
def test_merging_and_forgetting_are_exact(make, tmp_path):
    X, y = make(120)
    weights = np.arange(120) % 3 + 0.5
    whole = MultiLabelClassifier().partial_fit(X, y, sample_weight=weights)

    def of(rows):
        return MultiLabelClassifier(columns=whole.columns_).partial_fit(X[rows], y[rows], sample_weight=weights[rows])

    first = saved(of(slice(50)), tmp_path)
    assert saved(of(slice(50)).merge(of(slice(50, None))), tmp_path) == saved(of(slice(None)), tmp_path)
    assert saved(of(slice(None)).forget(X[50:], y[50:], weights[50:]), tmp_path) == first


def test_labels_come_and_go_with_their_rows():
    model = MultiLabelClassifier().fit(*tagged_texts(300))
    before = model.predict_proba(["bug1 w3"])
    new = [f"refund my money w{i}" for i in range(10)]
    assert model.partial_fit(new, [["billing"]] * 10).predict(["money refund"]) == [["billing"]]
    assert model.forget(new, [["billing"]] * 10).classes_.tolist() == TOPICS
    assert np.array_equal(model.predict_proba(["bug1 w3"]), before)


def test_a_row_cannot_be_forgotten_under_other_labels():
    model = MultiLabelClassifier().fit(["a b", "c d"], [["x", "y"], ["y"]])
    for wrong in (["z"], ["x"], []):
        with pytest.raises(ValueError, match="Cannot forget"):
            model.forget(["a b"], [wrong])


def test_order_and_batches_do_not_change_a_byte(tmp_path):
    texts, labels = tagged_texts(200)
    batches = [(texts[i : i + 50][::-1], labels[i : i + 50][::-1]) for i in (150, 0, 100, 50)]
    model = MultiLabelClassifier().fit(texts, labels)
    assert saved(MultiLabelClassifier().fit_batches(iter(batches)), tmp_path) == saved(model, tmp_path)
    for copy in (sweetbay.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert isinstance(copy, MultiLabelClassifier)
        assert np.array_equal(copy.predict_proba(texts), model.predict_proba(texts))


def test_the_two_kinds_of_model_do_not_merge():
    with pytest.raises(ValueError, match="several labels"):
        MultiLabelClassifier().fit(["a"], [["x"]]).merge(Classifier().fit(["a"], ["x"]))


def test_the_term_scores_are_those_of_the_formula():
    model = MultiLabelClassifier(columns={"t": "long text"}).fit({"t": ["a", "a", "a", "b"]}, [["x"], ["x"], [], ["x"]])
    inner, idf = model._model, np.log(5 / 4) + 1
    cells, _ = inner.read_to_predict(as_table({"t": ["a"]}))
    sums = inner.counts.views["t"].scores(cells, inner.predictor().scaling).sums
    precision = 2 * idf / (3 * idf + 0.5)
    recall = precision * 3 / (3 + 1)
    expected = [idf * precision**2, idf * precision * recall, idf * recall, precision]
    assert sums[0, 0, :, 1] == pytest.approx(expected, rel=2e-3)


@pytest.mark.parametrize("make", [tagged_texts, records])
def test_held_out_scores_are_those_of_a_model_without_the_rows(make):
    X, y = make(150)
    whole = MultiLabelClassifier().partial_fit(X, y)
    rest = MultiLabelClassifier(columns=whole.columns_).partial_fit(X[30:], y[30:])._model
    cells, _ = rest.read_to_predict(as_table(X[:30]))
    held_out = HeldOut(as_targets(whole._labels(y[:30])), np.ones(30, np.int64), np.zeros(30, bool))
    scaling = Scaling.of(rest.counts.rows, rest.counts.weights)
    rows, labels = np.nonzero(np.ones((30, scaling.classes - 1)))
    for name, view in whole._model.counts.views.items():
        expected = rest.counts.views[name].scores(cells, scaling)
        found = view.scores(cells, scaling, held_out).of_pairs(rows, labels + 1)
        assert np.allclose(found, expected.of_pairs(rows, labels + 1), atol=1e-3)
        weights, evidence = np.linspace(-1, 2, found.shape[1]), np.zeros((30, scaling.classes))
        expected.add_evidence(weights, evidence, np.zeros(30, bool))
        assert np.allclose(evidence[rows, labels + 1], found @ weights, atol=1e-2)


def test_a_cell_is_set_against_the_rows_that_lack_the_label():
    plans, has_label = ["free"] * 800 + ["paid"] * 200 + ["free"] * 400 + ["paid"] * 600, [["x"]] * 1000 + [[]] * 1000
    model = MultiLabelClassifier().partial_fit({"plan": plans}, has_label)._model
    cells, _ = model.read_to_predict(as_table({"plan": ["free", "paid"]}))
    scores = model.counts.views["plan"].scores(cells, model.predictor().scaling).of_pairs(np.arange(2), np.ones(2, int))
    assert scores.ravel() == pytest.approx(np.log([0.8 / 0.4, 0.2 / 0.6]), abs=0.02)

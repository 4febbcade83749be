"""Answers worked out by hand, mostly where scikit-learn has none."""

import math
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sweetbay import (
    BernoulliNB,
    CategoricalNB,
    Classifier,
    ComplementNB,
    CountVectorizer,
    GaussianNB,
    MultinomialNB,
    TfidfTransformer,
)

NAN = float("nan")
MODELS = [GaussianNB, MultinomialNB, ComplementNB, BernoulliNB, CategoricalNB]


def peak_bytes(work):
    work()
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@pytest.mark.parametrize(("alpha", "right"), [(0.01, 6291), (1, 5829)])
def test_twenty_newsgroups(news, alpha, right):
    model = make_pipeline(CountVectorizer(), TfidfTransformer(), MultinomialNB(alpha=alpha))
    assert sum(model.fit(news.train, news.labels).predict(news.test) == news.truth) == right


@pytest.mark.parametrize(
    ("model", "X", "labels", "query", "chance_of_a"),
    [
        (CategoricalNB(), [[0, 0], [0, 1], [1, 1]], "aab", [0, 2], 9 / 11),
        (CategoricalNB(), [["red"], ["red"], ["blue"]], "aab", ["red"], 9 / 11),
        (CategoricalNB(), [["red"], ["red"], ["blue"]], "aab", ["green"], 2 / 3),
        (CategoricalNB(), [["red"], ["red"], ["blue"]], "aab", [NAN], 2 / 3),
        (CategoricalNB(), [[0], [0], [NAN], [1]], "aaab", [0], 27 / 31),
        (CategoricalNB(), [[0], [0], [NAN], [1]], "aaab", [NAN], 3 / 4),
        (CategoricalNB(), [[0], [0], [None], [1]], "aaab", ["0"], 27 / 31),
        (CategoricalNB(), [["x"], ["x"], [NAN], ["y"]], "aaab", ["x"], 27 / 31),
        (CategoricalNB(), [["3"], ["3"], ["4"]], "aab", [3.0], 9 / 11),
        (CategoricalNB(), [[2], ["2"], ["5 or more"]], "aab", [2], 9 / 11),
        (CategoricalNB(), [[0, 0], [0, 0], [4999, 1]], "aab", [0, 2], 6 * 5001 / (6 * 5001 + 5002)),
        (CategoricalNB(alpha=0), [[0, 0], [0, 0], [1, 1]], "aab", [0, 1], 2 / 3),
        (GaussianNB(var_smoothing=0), [[0, 0], [2, 2], [4, 1], [6, 9]], "aabb", [2, NAN], 1 / (1 + math.exp(-4))),
        (GaussianNB(var_smoothing=0), [[0], [2], [NAN], [4], [6], [NAN]], "aaabbb", [2], 1 / (1 + math.exp(-4))),
        (GaussianNB(), [[0, NAN], [2, NAN], [4, NAN], [6, NAN]], "aabb", [3, 1e9], 1 / 2),
        (GaussianNB(), [[NAN], [NAN], [4], [6]], "aabb", [5], 1 / 2),
        (GaussianNB(), [[7], [7], [7]], "abb", [7], 1 / 3),
        (GaussianNB(), [[0.1], [0.1], [0.1]], "abb", [8], 1 / 3),
        (GaussianNB(var_smoothing=0), [[1], [1], [2]], "aab", [1], 1),
        (MultinomialNB(alpha=0), [[2, 0], [1, 1]], "ab", [1, 0], 2 / 3),
        (BernoulliNB(alpha=0), [[1, 0], [1, 1], [0, 1], [1, 0]], "aabb", [1, 0], 2 / 3),
        (BernoulliNB(alpha=0), [[1, 0], [1, 1], [0, 1], [1, 0]], "aabb", [0, 1], 0),
        (BernoulliNB(alpha=[1, 2]), [[1, 0], [0, 1]], "ab", [1, 0], 3 / 4),
    ],
)
def test_known_answers(model, X, labels, query, chance_of_a):
    probabilities = model.fit(X, list(labels)).predict_proba([query])
    assert probabilities.tolist() == [pytest.approx([chance_of_a, 1 - chance_of_a], abs=1e-12)]
    if chance_of_a != 1 / 2:
        assert model.predict([query]).tolist() == ["a" if chance_of_a > 1 / 2 else "b"]


def test_gaussian_one_row_at_a_time():
    model = GaussianNB()
    for row, label in zip([[0, 1], [2, 1], [4, 1], [6, 1]], "aabb", strict=True):
        model.partial_fit([row], [label], classes=["a", "b"])
    assert model.predict_proba([[2, 1]])[0, 0] == pytest.approx(0.9820137897, abs=1e-10)


def test_gaussian_goes_on_from_edited_attributes():
    X, y = np.array([[0.0], [2.0]]), ["a", "a"]
    model = GaussianNB(var_smoothing=0).fit(X, y)
    model.class_count_ /= 2
    model.partial_fit(X + 3, y)
    assert (model.theta_.item(), model.var_.item()) == pytest.approx((3, 3))


def test_gaussian_reads_pandas_missing_cells_and_names_a_column_of_words():
    table = pd.DataFrame({"size": [1, pd.NA, 3, 5]})
    assert GaussianNB().fit(table, list("aabb")).theta_.tolist() == [[1], [4]]
    with pytest.raises(ValueError, match="'island'"):
        GaussianNB().fit(table.assign(island="Dream"), list("aabb"))


def test_a_label_that_was_not_declared_is_a_new_class():
    model = MultinomialNB().partial_fit([[2, 0], [0, 2]], ["a", "b"], classes=["a", "b"]).partial_fit([[1, 1]], ["c"])
    assert model.predict_proba([[1, 0]])[0] == pytest.approx([1 / 2, 1 / 6, 1 / 3])


def test_gaussian_leaves_a_sparse_matrix_sparse():
    X, y = sp.random_array((5000, 20_000), density=1e-4, format="csr", rng=0), np.arange(5000) % 2
    assert peak_bytes(lambda: GaussianNB().fit(X, y).predict(X)) < 5000 * 20_000 * 8 / 50


def test_fitting_builds_no_array_of_rows_by_classes():
    X, y = sp.random_array((5000, 20), density=0.1, format="csr", rng=0), np.arange(5000) % 1000
    assert peak_bytes(lambda: MultinomialNB().fit(X, y)) < 5000 * 1000 / 2


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table, lambda c: pd.DataFrame(c).astype("category")])
def test_categorical_tables_are_plain_dicts_by_column_name(frame):
    if not hasattr(StandardScaler().fit(frame({"size": [0, 1]})), "feature_names_in_"):
        pytest.skip("this scikit-learn is too old to see the names in this library's frames")
    X = frame({"colour": ["red", "red", None, "blue"], "size": [0, 1, 1, None]})
    model = CategoricalNB(prior_alpha=1).fit(X, ["a", "a", "a", "b"])
    assert model.label_prob_ == pytest.approx({"a": 4 / 6, "b": 2 / 6})
    assert model.condition_prob_["a"] == {
        "colour": pytest.approx({"blue": 1 / 4, "red": 3 / 4}),
        "size": pytest.approx({0: 2 / 5, 1: 3 / 5}),
    }
    assert model.predict_proba(X)[3, 0] == pytest.approx(3 / 7)


def test_strings_may_first_appear_in_any_batch():
    X, y = [[None, 4], ["z", 2], ["a", "many"], ["m", 2], ["z", None]], list("babab")
    streamed = CategoricalNB()
    for row, label in zip(X, y, strict=True):
        streamed.partial_fit([row], [label])
    assert streamed.condition_prob_ == CategoricalNB().fit(X, y).condition_prob_


@pytest.mark.parametrize("labels", [pd.Series, pl.Series, pa.array, pd.Categorical, tuple])
@pytest.mark.parametrize("values", [["x", "y"], [False, True], [3, 8]])
def test_labels_keep_their_type(labels, values):
    predicted = MultinomialNB().fit([[2, 0], [0, 2]], labels(values)).predict([[1, 0], [0, 1]]).tolist()
    assert [(type(label), label) for label in predicted] == [(type(label), label) for label in values]


@pytest.mark.parametrize("model", [MultinomialNB, BernoulliNB, CategoricalNB])
def test_assigning_and_editing_fitted_tables_takes_effect(model):
    X = [[1, 0], [0, 1]]
    model = model().fit(X, ["a", "b"])
    assert model.predict(X).tolist() == ["a", "b"]
    for table in model.feature_log_prob_ if isinstance(model, CategoricalNB) else [model.feature_log_prob_]:
        table[:] = table[::-1].copy()
    assert model.predict(X).tolist() == ["b", "a"]
    model.class_log_prior_ = np.log([0.999, 0.001])
    assert model.predict(X).tolist() == ["a", "a"]
    model.feature_log_prob_ = np.zeros((3, 3))
    with pytest.raises(ValueError, match="feature_log_prob_"):
        model.predict(X)


def test_a_negative_weight_takes_a_row_back_out():
    model = MultinomialNB().fit([[2, 0], [0, 2], [1, 1]], list("abb")).partial_fit([[1, 1]], ["b"], sample_weight=[-1])
    assert model.feature_count_.tolist() == [[2, 0], [0, 2]]
    with pytest.raises(ValueError, match="takes more"):
        model.partial_fit([[9, 0]], ["b"], sample_weight=[-0.5])


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize(
    ("X", "y", "weights", "message"),
    [
        ([[1, np.inf], [1, 1]], ["a", "c"], None, "infinity"),
        ([[1, 1], [1, 1]], ["a", NAN], None, "row 1"),
        ([[1, 1], [1, 1]], ["a", 1], None, "Mix of label"),
        ([[1, 1], [1, 1]], [0.5, 1], None, "continuous"),
        ([[1, 1], [1, 1]], ["a"], None, "inconsistent numbers"),
        ([[1, 1], [1, 1]], ["a", "c"], [1, NAN], "sample_weight"),
        ([1, 1], ["a", "c"], None, "2D array"),
    ],
)
def test_a_failed_call_leaves_the_model_as_it_was(model, method, X, y, weights, message):
    model = model().fit([[2, 0], [0, 2]], ["a", "b"])
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        getattr(model, method)(X, y, sample_weight=weights)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(
    ("model", "X", "message"),
    [
        (MultinomialNB(), [[1], [-1]], "Negative"),
        (CategoricalNB(), [[1], [-1]], "Negative"),
        (CategoricalNB(), [[1], [10**12]], "as strings"),
        (BernoulliNB(binarize=None), [[9], [0]], "binarize"),
        (GaussianNB(priors=[0.5, 0.6]), [[1], [2]], "sum of the priors"),
        (MultinomialNB(class_prior=[1]), [[1], [2]], "Number of priors"),
        (MultinomialNB(alpha=-1), [[1], [2]], "'alpha' parameter"),
    ],
)
def test_mistakes_are_named(model, X, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, [0, 1])


def test_a_few_strings_among_many_score_as_they_do_in_a_large_batch():
    names = [[f"name {n}"] for n in range(300)]
    model = CategoricalNB().fit(names, np.arange(300) % 3).partial_fit([["name 7"]], [2]).partial_fit([["a"]], [0])
    asked = [["name 7"], ["a"], ["name 70x"], ["zzz"], [None]]
    assert np.array_equal(model.predict_proba(asked), model.predict_proba(asked + names)[:5])
    assert model.category_count_[0].sum(1).tolist() == [101, 100, 101]


@pytest.mark.parametrize("container", [np.array, sp.csr_array])
def test_a_term_that_is_the_same_for_every_class_cancels(container):
    model = GaussianNB().fit([[0, 7], [2, 7], [4, 7], [6, 7]], list("aabb"))
    query = container(np.array([[4, 1e6]]))
    assert model.predict_proba(query)[0, 1] == pytest.approx(0.9820137897)
    assert model.predict(query).tolist() == ["b"]
    assert model.predict_joint_log_proba(query).max() < -1e19


@pytest.mark.parametrize("make", [MultinomialNB, GaussianNB, Classifier])
def test_a_date_is_the_same_label_in_any_unit(make):
    days = np.array(["2024-01-01", "2024-01-02"], "M8[s]")
    model = make().partial_fit([[1, 2], [3, 1]], days).partial_fit([[2, 2]], days[1:].astype("M8[ns]"))
    assert (model.classes_.tolist(), model.class_count_.tolist()) == (days.tolist(), [1, 2])
    between = np.array(["2024-01-01T00:00:00.000000005"], "M8[ns]")
    assert model.partial_fit([[0, 5]], between).class_count_.tolist() == [1, 1, 2]

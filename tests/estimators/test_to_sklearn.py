"""`to_sklearn()` gives scikit-learn's own object, with the same results."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import sweetbay
from benchmarks.drop_ins import SKLEARN

rng = np.random.default_rng(0)
LABELS = rng.choice(["a", "b", "c"], 60)
COUNTS = rng.integers(0, 4, (60, 5))
TEXTS = ["The cat sat on the mat", "the Café is shut", "a cat, a cat and a dog", "", "dog days in the café"]

MODELS = [
    ("GaussianNB", {}),
    ("GaussianNB", {"priors": [0.2, 0.3, 0.5]}),
    ("MultinomialNB", {"alpha": np.arange(1.0, 6)}),
    ("ComplementNB", {"norm": True}),
    ("BernoulliNB", {"binarize": 1.5, "fit_prior": False}),
    ("CategoricalNB", {"min_categories": 6}),
]
DROP_INS = sorted({name for name, _ in MODELS} | {"CountVectorizer", "TfidfVectorizer", "TfidfTransformer"})


def fitted(name):
    if name.endswith("Vectorizer"):
        return getattr(sweetbay, name)(stop_words=["the"]).fit(TEXTS)
    return getattr(sweetbay, name)().fit(COUNTS, LABELS)


def assert_same_matrix(ours, theirs):
    assert ours.dtype == theirs.dtype
    np.testing.assert_allclose(ours.toarray(), theirs.toarray(), atol=1e-6 if ours.dtype == np.float32 else 1e-12)


@pytest.mark.parametrize(("name", "parameters"), MODELS)
def test_a_model_predicts_and_goes_on_learning_as_if_scikit_learn_had_fitted_it(name, parameters):
    table = pd.DataFrame(COUNTS, columns=list("vwxyz"))
    copy = getattr(sweetbay, name)(**parameters).fit(table, LABELS).to_sklearn()
    theirs = getattr(SKLEARN, name)(**parameters).fit(table, LABELS)
    assert type(copy) is type(theirs)
    assert vars(copy).keys() == vars(theirs).keys()
    np.testing.assert_equal(copy.get_params(), theirs.get_params())
    np.testing.assert_allclose(copy.predict_proba(table), theirs.predict_proba(table), atol=1e-9)
    for model in copy, theirs:
        model.partial_fit(table[:20], LABELS[20:40])
    np.testing.assert_allclose(copy.predict_proba(table), theirs.predict_proba(table), atol=1e-9)


@pytest.mark.parametrize("name", ["CountVectorizer", "TfidfVectorizer"])
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"ngram_range": (1, 2), "stop_words": {"the", "on"}, "strip_accents": "unicode", "dtype": np.float32},
        {"analyzer": "char_wb", "ngram_range": (2, 3), "max_features": 20, "binary": True},
        {"tokenizer": str.split, "token_pattern": None, "stop_words": "english"},
        {"vocabulary": pd.Series(["dog", "cat", "unicorn"])},
    ],
)
def test_a_vectorizer_gives_the_same_matrix_and_can_be_fitted_again(name, parameters):
    ours = getattr(sweetbay, name)(**parameters).fit(TEXTS[:3])
    copy = ours.to_sklearn()
    assert type(copy) is getattr(SKLEARN, name)
    assert_same_matrix(ours.transform(TEXTS), copy.transform(TEXTS))
    assert copy.get_feature_names_out().tolist() == ours.get_feature_names_out().tolist()
    assert clone(copy).fit_transform(TEXTS[:3]).shape == (3, len(ours.vocabulary_))


@pytest.mark.parametrize(
    "parameters", [{"use_idf": False}, {"sublinear_tf": True, "norm": "l1"}, {"smooth_idf": False}]
)
def test_weights_are_the_same_even_for_a_term_that_no_document_had(parameters):
    vectorizer = sweetbay.TfidfVectorizer(vocabulary=["cat", "dog", "café"], **parameters).fit(TEXTS[:2])
    assert_same_matrix(vectorizer.transform(TEXTS), vectorizer.to_sklearn().transform(TEXTS))
    transformer, counts = sweetbay.TfidfTransformer(**parameters).fit([[1, 0], [2, 0]]), sp.csr_matrix([[3.0, 2.0]])
    assert_same_matrix(transformer.transform(counts), transformer.to_sklearn().transform(counts))


def test_a_stop_word_file_is_no_longer_needed(tmp_path):
    (tmp_path / "stop.txt").write_text("The\nON\n")
    ours = sweetbay.CountVectorizer(stop_words=tmp_path / "stop.txt").fit(TEXTS)
    (tmp_path / "stop.txt").unlink()
    assert ours.to_sklearn().stop_words == ["on", "the"]


def test_edits_and_a_given_vocabulary_are_carried():
    vectorizer = sweetbay.CountVectorizer(vocabulary=["cat", "dog"])
    assert vectorizer.to_sklearn().transform(["dog dog"]).toarray().tolist() == [[0, 2]]
    vectorizer.vocabulary_["fox"] = 2
    assert vectorizer.to_sklearn().transform(["fox dog"]).toarray().tolist() == [[0, 1, 1]]


def test_what_only_a_drop_in_can_learn_is_carried():
    with_gaps = np.where(rng.random(COUNTS.shape) < 0.2, np.nan, COUNTS)
    for ours in sweetbay.GaussianNB(), sweetbay.CategoricalNB(prior_alpha=5):
        ours.fit(with_gaps, LABELS)
        np.testing.assert_allclose(ours.to_sklearn().predict_proba(COUNTS), ours.predict_proba(COUNTS), atol=1e-9)


@pytest.mark.parametrize("form", [lambda table: table, lambda table: table.to_numpy()], ids=["frame", "array"])
def test_strings_come_with_their_encoder(form):
    table = pd.DataFrame({"colour": rng.choice(["red", "Green", "blue"], 60), "size": COUNTS[:, 0] + 1})
    ours = sweetbay.CategoricalNB().fit(form(table), LABELS)
    pipeline = ours.to_sklearn()
    assert type(pipeline[-1]) is SKLEARN.CategoricalNB
    np.testing.assert_allclose(pipeline.predict_proba(form(table)), ours.predict_proba(form(table)), atol=1e-9)
    with pytest.raises(ValueError, match="unknown categories"):
        pipeline.predict(form(table.assign(colour="pink")))


def mutable_parts(value):
    if isinstance(value, np.ndarray | list | dict | set) or hasattr(value, "get_params"):
        yield value
    if hasattr(value, "get_params"):
        value = vars(value)
    if isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from mutable_parts(part)


@pytest.mark.parametrize("name", DROP_INS)
def test_the_copy_shares_nothing_and_needs_no_sweetbay(name):
    ours = fitted(name)
    copy = ours.to_sklearn()
    assert b"sweetbay" not in pickle.dumps(copy)
    for theirs in mutable_parts(copy):
        for mine in [*mutable_parts(ours), getattr(ours, "vocabulary_", None)]:
            assert mine is not theirs
            assert not (
                isinstance(mine, np.ndarray) and isinstance(theirs, np.ndarray) and np.shares_memory(mine, theirs)
            )


@pytest.mark.parametrize("name", DROP_INS)
def test_an_unfitted_drop_in_is_refused(name):
    with pytest.raises(NotFittedError):
        getattr(sweetbay, name)().to_sklearn()


@pytest.mark.parametrize(
    ("model", "rows", "message"),
    [
        (sweetbay.MultinomialNB(alpha=0), [[1, 0], [0, 1]], "alpha above 0"),
        (sweetbay.ComplementNB(alpha=0), [[1, 0], [0, 1]], "alpha above 0"),
        (sweetbay.BernoulliNB(alpha=0), [[1, 1], [1, 1]], "alpha above 0"),
        (sweetbay.CategoricalNB(alpha=0), [[1, 0], [0, 1]], "alpha above 0"),
        (sweetbay.GaussianNB(var_smoothing=0), [[1, 0], [0, 1]], "Column 0 has a variance of 0"),
        (sweetbay.GaussianNB(), [[1, np.nan], [0, np.nan]], "Column 1 has had no value"),
    ],
)
def test_a_model_that_scikit_learn_would_answer_with_nan_is_refused(model, rows, message):
    with pytest.raises(ValueError, match=message):
        model.fit(rows, ["a", "b"]).to_sklearn()


def test_a_subclass_is_refused_only_if_it_changes_a_method():
    class Pairs(sweetbay.TfidfVectorizer):
        def __init__(self):
            super().__init__(ngram_range=(2, 2))

    class Stemming(sweetbay.TfidfVectorizer):
        def build_tokenizer(self):
            return lambda text: [word[:3] for word in text.split()]

    assert Pairs().fit(TEXTS).to_sklearn().ngram_range == (2, 2)
    with pytest.raises(TypeError, match="Stemming has its own build_tokenizer"):
        Stemming().fit(TEXTS).to_sklearn()

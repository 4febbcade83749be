import sys
from functools import partial

import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.feature_extraction import text as peer

import sweetbay

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TRICKY = [
    "the",
    "The",
    "dog",
    "a",
    "é",
    "e\u0301",
    "İ",
    "ß",
    "ΟΔΟΣ",
    "Σ",
    "ﷺ",
    "한",
    "猫",
    "¨",
    "_",
    "42",
    "\ud800",
    "\0",
]
GAPS = [" ", " ", "  ", "\n", "\t ", "\x1c", "\x85", "\u2003", "-", "'", ","]
DOCUMENT = st.lists(st.sampled_from(TRICKY + GAPS) | st.text(st.characters(), max_size=4), max_size=25).map("".join)
DOCUMENTS = st.lists(DOCUMENT, min_size=1, max_size=6)
PATTERNS = [
    r"(?u)\b\w+\b",
    r"\w{3,}",
    r"\b\w{9,}\b",
    r"\S+",
    r"[^,]+",
    r"[a-zé]{2,}",
    r"\b[a-z]+\b",
    r"(\w)\w+",
    r"\w+'?",
]
COUNTING = {
    "analyzer": st.sampled_from(["word", "word", "char", "char_wb", str.split]),
    "ngram_range": st.tuples(st.integers(0, 3), st.integers(0, 3)).map(lambda pair: (pair[0], sum(pair))),
    "lowercase": st.booleans(),
    "strip_accents": st.sampled_from([None, "ascii", "unicode", str.swapcase]),
    "stop_words": st.sampled_from([None, "english", ["dog", "é", "a"]]),
    "token_pattern": st.sampled_from(PATTERNS),
    "tokenizer": st.sampled_from([None, None, None, partial(str.split, sep=",")]),
    "preprocessor": st.sampled_from([None, None, None, str.upper]),
    "min_df": st.sampled_from([1, 1, 2, 0.3]),
    "max_df": st.sampled_from([1.0, 1.0, 0.7, 2]),
    "binary": st.booleans(),
    "vocabulary": st.sampled_from([None, None, None, ["dog", " ", "the dog", "é", "th"], {"the": 1, "a": 0}]),
}
WEIGHING = {
    "norm": st.sampled_from([None, "l1", "l2"]),
    "use_idf": st.booleans(),
    "smooth_idf": st.booleans(),
    "sublinear_tf": st.booleans(),
}


def assert_same(ours, theirs):
    assert (type(ours), ours.dtype, ours.shape) == (type(theirs), theirs.dtype, theirs.shape)
    assert sp.csr_array((ours.data, ours.indices, ours.indptr), ours.shape).has_canonical_format
    assert abs(ours - theirs).max() <= {"float32": 1e-5, "float64": 1e-9}.get(ours.dtype.name, 0)


def compare(name, parameters, train, test):
    ours, theirs = getattr(sweetbay, name)(**parameters), getattr(peer, name)(**parameters)
    try:
        expected = theirs.fit_transform(train)
    except ValueError as error:
        with pytest.raises(ValueError, match=str(error)[:15]):
            ours.fit_transform(train)
        return None
    assert_same(ours.fit_transform(train), expected)
    assert_same(ours.transform(test), theirs.transform(test))
    assert ours.get_feature_names_out().tolist() == theirs.get_feature_names_out().tolist()
    assert (ours.vocabulary_, ours.fixed_vocabulary_) == (theirs.vocabulary_, theirs.fixed_vocabulary_)
    assert list(ours.build_analyzer()(test[0])) == list(theirs.build_analyzer()(test[0]))
    return ours, theirs


@settings(max_examples=4 * settings().max_examples)
@given(
    st.fixed_dictionaries({}, optional=COUNTING | {"dtype": st.sampled_from([np.int32, np.float32, float])}),
    DOCUMENTS,
    DOCUMENTS,
)
def test_counts(parameters, train, test):
    if both := compare("CountVectorizer", parameters, train, test):
        X = both[1].transform(test)
        ours, theirs = ([row.tolist() for row in side.inverse_transform(X)] for side in both)
        assert ours == theirs


@given(st.fixed_dictionaries({}, optional=COUNTING | WEIGHING | {"dtype": st.just(np.float32)}), DOCUMENTS, DOCUMENTS)
def test_tfidf(parameters, train, test):
    if parameters.get("vocabulary"):
        parameters["smooth_idf"] = True  # Else scikit-learn divides by zero.
    if (both := compare("TfidfVectorizer", parameters, train, test)) and parameters.get("use_idf", True):
        np.testing.assert_allclose(both[0].idf_, both[1].idf_, rtol=1e-6, strict=True)


@given(
    st.fixed_dictionaries({}, optional=WEIGHING),
    arrays(np.int64, (5, 4), elements=st.sampled_from([0, 0, 1, 2, 100])),
    st.sampled_from([np.asarray, sp.csr_matrix, sp.csc_array, sp.coo_matrix]),
    st.sampled_from([np.int64, np.int32, np.float64, np.float32]),
)
def test_transformer(parameters, counts, container, dtype):
    counts[0] += 1
    X = container(counts.astype(dtype))
    ours, theirs = (side.TfidfTransformer(**parameters).fit_transform(X) for side in (sweetbay, peer))
    np.testing.assert_allclose(ours.toarray(), theirs.toarray(), rtol=1e-6, strict=True)
    assert (counts != X).sum() == 0


@pytest.mark.parametrize("strip_accents", [None, "unicode", "ascii"])
def test_every_code_point(strip_accents):
    codes = [*range(0x20000), *range(0x20000, sys.maxunicode, 97), sys.maxunicode]
    texts = [" ".join(f"a{chr(code)}b" for code in codes[i : i + 5000]) for i in range(0, len(codes), 5000)]
    assert compare("CountVectorizer", {"strip_accents": strip_accents}, texts[1:], texts)
    assert compare("CountVectorizer", {"strip_accents": strip_accents}, [texts[0].replace("Σ", "")], texts[:1])


def test_text_that_grows_when_folded():
    assert compare("CountVectorizer", {"strip_accents": "unicode"}, ["ﷺ" * 2000 + " plain" * 999, "tail"], ["ﷺ"])


@pytest.mark.parametrize(
    "parameters",
    [{}, {"ngram_range": (1, 3), "stop_words": "english", "min_df": 2}, {"analyzer": "char_wb", "ngram_range": (3, 5)}],
)
def test_real_posts_in_many_chunks(news, parameters):
    ours, theirs = compare("TfidfVectorizer", parameters, news.train[:700], news.test[:300])
    expected = theirs.transform(news.test[5:300])
    assert_same(ours.transform(pa.array(news.test[:300])[5:]), expected)
    assert_same(ours.transform(iter(news.test[5:300])), expected)


@given(DOCUMENTS, st.integers(1, 8), st.booleans())
def test_max_features_keeps_higher_counts_then_earlier_code_points(texts, limit, binary):
    texts = [*texts, "dog"]
    everything = peer.CountVectorizer(binary=binary)
    totals = everything.fit_transform(texts).toarray().sum(0)
    ranked = sorted(everything.vocabulary_, key=lambda term: (-totals[everything.vocabulary_[term]], term))
    ours = sweetbay.CountVectorizer(max_features=limit, binary=binary)
    kept = sorted(ranked[:limit])
    assert_same(ours.fit_transform(texts), peer.CountVectorizer(vocabulary=kept, binary=binary).transform(texts))
    assert list(ours.vocabulary_) == kept

from itertools import pairwise

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from sklearn import naive_bayes as peer

import sweetbay

pytestmark = pytest.mark.filterwarnings("ignore:alpha too small")

NAMES = ["GaussianNB", "MultinomialNB", "ComplementNB", "BernoulliNB", "CategoricalNB"]
LAYOUTS = [np.asarray, np.asfortranarray, np.ndarray.tolist, sp.csr_matrix, sp.csc_array]
LABELS = [np.array([5, -1, 0, 9, 2, 7]), np.array(list("qwerty")), np.array(list("qwerty"), object), np.arange(6.0)]


@st.composite
def problems(draw, name, rough=False):
    """Parameters, X, y and weights. `rough` adds what scikit-learn cannot take."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    classes, width = draw(st.integers(1, 6)), draw(st.integers(2, 9))
    rows = draw(st.integers(classes if rough else 4 * classes, 60))
    y = draw(st.sampled_from(LABELS))[rng.permutation(rows) % classes]
    X = rng.poisson(draw(st.sampled_from([0.3, 3] if rough else [1, 3])), (rows, width))
    prior = draw(st.sampled_from([None, rng.dirichlet(np.ones(classes))]))
    if name == "GaussianNB":
        X = X * (1 if rough else rng.normal(size=X.shape)) + draw(st.sampled_from([0, 0.5, 1e4]))
        parameters = {"priors": prior, "var_smoothing": draw(st.sampled_from([1e-3, 0.5, 0 if rough else 1e-5]))}
    else:
        alphas = [1, 0.01, 3.5, 0] + [rng.random(width) + 0.1] * (name in ("MultinomialNB", "ComplementNB") or rough)
        alpha = draw(st.sampled_from(alphas[:4] if name == "CategoricalNB" else alphas))
        parameters = {"alpha": alpha, "force_alpha": rough, "fit_prior": draw(st.booleans()), "class_prior": prior}
        if not rough and name in ("ComplementNB", "BernoulliNB") and np.all(alpha == 0):
            parameters["alpha"] = 1e-3  # At 1e-10, scikit-learn's own subtraction loses the digits.
        extra = {"ComplementNB": ("norm", [False, True]), "BernoulliNB": ("binarize", [0.0, 1.5])}
        extra["CategoricalNB"] = "min_categories", [None, 12, np.arange(width) + 4]
        if name in extra:
            parameters[extra[name][0]] = draw(st.sampled_from(extra[name][1]))
    if rough and name in ("GaussianNB", "CategoricalNB"):
        X = np.where(rng.random(X.shape) < draw(st.sampled_from([0, 0.4])), np.nan, X)
    weights = draw(st.sampled_from([None, rng.random(rows) + 0.01, rng.integers(0 if rough else 1, 3, rows)]))
    if weights is not None:
        weights[-1] = 1
    return parameters, X, y, weights


def assert_same_fit(ours, theirs):
    for name, expected in vars(theirs).items():
        if name == "classes_":
            np.testing.assert_array_equal(ours.classes_, expected, strict=True)
        elif name.endswith("_"):
            tables = zip(getattr(ours, name), expected, strict=True) if isinstance(expected, list) else None
            for table, reference in tables or [(getattr(ours, name), expected)]:
                assert np.shape(table) == np.shape(reference), name
                np.testing.assert_allclose(table, reference, rtol=1e-9, atol=1e-9, err_msg=name)


@pytest.mark.parametrize("name", NAMES)
@given(data=st.data(), layout=st.sampled_from(LAYOUTS))
def test_attributes_and_predictions(name, data, layout):
    parameters, X, y, weights = data.draw(problems(name))
    ours = getattr(sweetbay, name)(**parameters).fit(layout(X), y, weights)
    theirs = getattr(peer, name)(**parameters).fit(X, y, weights)
    assert_same_fit(ours, theirs)
    for method in ["predict_joint_log_proba", "predict_log_proba", "predict_proba"]:
        result, expected = getattr(ours, method)(layout(X)), getattr(theirs, method)(X)
        np.testing.assert_allclose(result, expected, rtol=1e-9, atol=1e-9, strict=True)
    clear = np.sort(np.c_[expected, np.zeros(len(X))])[:, -2] < expected.max(1) - 1e-9
    assert np.array_equal(ours.predict(layout(X))[clear], theirs.predict(X)[clear])


@pytest.mark.parametrize("name", NAMES)
@given(data=st.data(), cuts=st.sets(st.integers(1, 59)), layout=st.sampled_from(LAYOUTS))
def test_any_batching_gives_one_fit_and_a_distribution(name, data, cuts, layout):
    parameters, X, y, weights = data.draw(problems(name, rough=True))
    whole, streamed = getattr(sweetbay, name)(**parameters).fit(X, y, weights), getattr(sweetbay, name)(**parameters)
    classes = None if parameters.get("priors", parameters.get("class_prior")) is None else np.unique(y)
    for start, stop in pairwise([0, *sorted(cut for cut in cuts if cut < len(X)), len(X)]):
        streamed.partial_fit(
            layout(X[start:stop]), y[start:stop], classes, None if weights is None else weights[start:stop]
        )
    assert_same_fit(streamed, whole)
    for queries in (X, X[::-1] + X, X * 1e200):
        for model in (whole, streamed):
            probabilities = model.predict_proba(layout(queries))
            assert probabilities.min() >= 0
            np.testing.assert_allclose(probabilities.sum(1), 1, rtol=1e-12)
            assert np.all(
                probabilities[range(len(X)), model.classes_.searchsorted(model.predict(layout(queries)))] > 0.16
            )
    np.testing.assert_allclose(streamed.predict_proba(layout(X)), whole.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, sp.csr_array])
def test_enough_rows_for_many_blocks(name, layout):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 7, 80_000)
    X, weights = rng.poisson(1 + y[:, None] / 7, (len(y), 15)), rng.random(len(y))
    ours, theirs = getattr(sweetbay, name)().fit(layout(X), y, weights), getattr(peer, name)().fit(X, y, weights)
    assert_same_fit(ours, theirs)
    np.testing.assert_allclose(ours.predict_proba(layout(X)), theirs.predict_proba(X), atol=1e-9)


def test_float32_is_within_1e_5_of_the_float64_answer():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3, 5000)
    X = (rng.normal(size=(len(y), 8)) + y[:, None] + 5000).astype(np.float32)
    ours, wide = sweetbay.GaussianNB().fit(X, y), X.astype(np.float64)
    assert ours.theta_.dtype == ours.predict_proba(X).dtype == np.float32
    np.testing.assert_allclose(ours.predict_proba(X), peer.GaussianNB().fit(wide, y).predict_proba(wide), atol=1e-5)


@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
def test_a_small_spread_around_a_huge_mean_keeps_its_digits(layout):
    noise, y = np.random.default_rng(0).integers(-99, 99, (4000, 2)) / 64, np.arange(4000) % 2
    ours = sweetbay.GaussianNB().fit(layout(noise + 2.0**32), y)
    theirs = peer.GaussianNB().fit(noise, y)
    np.testing.assert_allclose(ours.var_, theirs.var_, rtol=1e-9)
    np.testing.assert_allclose(ours.predict_proba(layout(noise + 2.0**32)), theirs.predict_proba(noise), atol=1e-5)


@pytest.mark.parametrize("name", ["MultinomialNB", "ComplementNB", "BernoulliNB"])
def test_on_the_newsgroups_matrix(news, name):
    X = sweetbay.CountVectorizer().fit_transform(news.train)
    ours, theirs = (getattr(side, name)().fit(X, news.labels) for side in (sweetbay, peer))
    assert_same_fit(ours, theirs)
    np.testing.assert_allclose(ours.predict_joint_log_proba(X), theirs.predict_joint_log_proba(X), rtol=1e-9)

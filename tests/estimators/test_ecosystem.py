"""The drop-ins inside scikit-learn's own tools."""

import inspect
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import sweetbay
from benchmarks.drop_ins import SIDES, SKLEARN, textbook

MODELS = ["GaussianNB", "MultinomialNB", "ComplementNB", "BernoulliNB", "CategoricalNB", "TfidfTransformer"]
VECTORIZERS = ["CountVectorizer", "TfidfVectorizer"]

rng = np.random.default_rng(0)
LABELS = rng.integers(0, 3, 300)
TEXTS = [" ".join(f"w{n}" for n in rng.poisson(20 + 2 * label, 8)) for label in LABELS]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", MODELS + VECTORIZERS)
def test_check_estimator(name):
    results = check_estimator(getattr(sweetbay, name)(), on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
    assert name in VECTORIZERS or len(results) > 40  # scikit-learn has next to no checks for estimators of text.


@pytest.mark.parametrize("name", MODELS + VECTORIZERS)
def test_the_same_public_members_and_signatures(name):
    X = TEXTS if name in VECTORIZERS else rng.integers(0, 3, (300, 2))
    ours, theirs = (getattr(side, name)().fit(X, LABELS) for side in SIDES)
    members = [{member for member in dir(side) if not member.startswith("_")} for side in (ours, theirs)]
    added = {"prior_alpha", "label_prob_", "condition_prob_"} if name == "CategoricalNB" else set()
    assert members[0] == members[1] | added | {"to_sklearn"}
    for method in ["__init__", *(member for member in members[1] if inspect.ismethod(getattr(theirs, member, None)))]:
        mine, expected = (inspect.signature(getattr(side, method)).parameters.values() for side in (ours, theirs))
        described = [[(p.name, p.kind, p.default) for p in side if p.name not in added] for side in (mine, expected)]
        assert described[0] == described[1], method


def test_grid_search_in_two_processes():
    grid = {"tfidfvectorizer__ngram_range": [(1, 1), (1, 2)], "multinomialnb__alpha": [0.1, 1]}
    ours, theirs = (GridSearchCV(textbook(side), grid, n_jobs=2).fit(TEXTS, LABELS) for side in SIDES)
    np.testing.assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])


def test_column_transformer_and_calibration():
    table = pd.DataFrame({"title": TEXTS, "body": TEXTS[::-1], "stars": LABELS + rng.integers(0, 4, 300)})

    def probabilities(side):
        columns = [("t", side.TfidfVectorizer(), "title"), ("b", side.CountVectorizer(), "body")]
        model = make_pipeline(
            ColumnTransformer(columns, remainder="passthrough"), CalibratedClassifierCV(side.ComplementNB())
        )
        return model.fit(table, LABELS).predict_proba(table), model[0].get_feature_names_out().tolist()

    ours, theirs = map(probabilities, SIDES)
    np.testing.assert_allclose(ours[0], theirs[0], atol=1e-6)
    assert ours[1] == theirs[1]


def test_a_pickle_predicts_the_same_in_another_process(python, tmp_path):
    model = textbook(sweetbay).fit(TEXTS, LABELS)
    (tmp_path / "model").write_bytes(pickle.dumps(model))
    code = f"import pickle, sys; print(pickle.load(open(sys.argv[1], 'rb')).predict_proba({TEXTS[:5]}).tolist())"
    assert python("-c", code, tmp_path / "model") == f"{model.predict_proba(TEXTS[:5]).tolist()}\n"


def test_many_threads_predict_at_once():
    model, reference = (textbook(side).fit(TEXTS, LABELS) for side in SIDES)
    jobs = [[f"{text} {chr(0x4E00 + 200 * job) * 2}" for text in TEXTS[job:]] * 30 for job in range(16)]
    with ThreadPoolExecutor(8) as pool:
        for job, probabilities in zip(jobs, pool.map(model.predict_proba, jobs), strict=True):
            np.testing.assert_allclose(probabilities, reference.predict_proba(job), atol=1e-9)


def test_metadata_routing_passes_weights():
    weights = rng.random(300)
    with sklearn.config_context(enable_metadata_routing=True):
        model = make_pipeline(sweetbay.CountVectorizer(), sweetbay.MultinomialNB().set_fit_request(sample_weight=True))
        model.fit(TEXTS, LABELS, sample_weight=weights)
    np.testing.assert_allclose(model[-1].class_count_, np.bincount(LABELS, weights))


@pytest.mark.skipif("sparse_interface" not in sklearn.get_config(), reason="came with scikit-learn 1.9")
def test_the_sparse_interface_setting_is_followed():
    with sklearn.config_context(sparse_interface="sparray"):
        assert type(sweetbay.TfidfVectorizer().fit_transform(TEXTS)) is type(
            SKLEARN.TfidfVectorizer().fit_transform(TEXTS)
        )

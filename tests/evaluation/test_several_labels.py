"""Evaluating rows that have any number of labels."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.datasets import make_multilabel_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from sweetbay import Classifier, MultiLabelClassifier, evaluate

X, Y = make_multilabel_classification(600, n_classes=5, random_state=0)
LOGISTIC = OneVsRestClassifier(LogisticRegression(max_iter=500)).fit(X[:300], Y[:300])
NAMES = np.array(["e", "d", "c", "b", "a"])  # Not in order.


def made_up_texts(rows, seed, signal=0.7):
    """Each of a row's labels brings its own word, with the probability `signal`."""
    rng = np.random.default_rng(seed)
    labels = [NAMES[rng.random(5) < [0.5, 0.3, 0.2, 0.1, 0.1]].tolist() for _ in range(rows)]
    noise = [[f"w{n}" for n in rng.integers(0, 3000, 8)] for _ in labels]
    signs = [[f"about{label}" for label in own if rng.random() < signal] for own in labels]
    return [" ".join(a + b) for a, b in zip(noise, signs, strict=True)], labels


def as_matrix(lists):
    return np.array([[name in own for name in sorted(NAMES)] for own in lists], int)


@pytest.mark.parametrize("at_once", [10**6, 200])
@pytest.mark.parametrize("weights", [None, np.arange(300) % 4 / 2])
def test_every_figure_agrees_with_scikit_learn(monkeypatch, weights, at_once):
    monkeypatch.setattr("sweetbay.evaluation.predictions._PROBABILITIES_AT_ONCE", at_once)
    result, truth = evaluate(LOGISTIC, X[300:], Y[300:], sample_weight=weights), Y[300:]
    said, probabilities, weighted = (
        LOGISTIC.predict(X[300:]),
        LOGISTIC.predict_proba(X[300:]),
        {"sample_weight": weights},
    )

    def pooled(said):
        return pytest.approx(metrics.precision_recall_fscore_support(truth, said, average="micro", **weighted)[:3])

    assert (result.precision, result.recall, result.micro_f1) == pooled(said)
    assert result.macro_f1 == pytest.approx(metrics.f1_score(truth, said, average="macro", **weighted))
    assert result.exact_match == pytest.approx(metrics.accuracy_score(truth, said, **weighted))
    expected = [
        *metrics.precision_recall_fscore_support(truth, said, **weighted),
        metrics.roc_auc_score(truth, probabilities, average=None, **weighted),
        metrics.average_precision_score(truth, probabilities, average=None, **weighted),
    ]
    found = [list(scores.values()) for scores in result.to_dict()["per_class"].values()]
    np.testing.assert_allclose(np.transpose(found), expected)
    assert (result.auc, result.average_precision) == pytest.approx(np.mean(expected[4:], axis=1))
    of_labelled = truth.any(1) * (1 if weights is None else weights)
    first_is_right = truth[np.arange(300), probabilities.argmax(1)]
    assert result.precision_at_1 == pytest.approx(np.average(first_is_right, weights=of_labelled))
    assert result.baseline == pytest.approx(np.average(truth, axis=0, weights=of_labelled).max())
    for cutoff in result.cutoffs[::20]:
        assert (cutoff.precision, cutoff.recall, cutoff.f1) == pooled(probabilities >= cutoff.probability)
    counts = (np.ones(300) if weights is None else weights)[:, None] > 0
    wrongly_given = np.where((said > truth) & counts, probabilities, 0).max(1)
    missed = np.where((said < truth) & counts, probabilities, 1).min(1)
    assert [m.row for m in result.mistakes] == [*np.argsort(-wrongly_given)[:10], *np.argsort(missed)[:10]]
    for m in result.mistakes:
        assert (m.labels, m.is_missed) == (tuple(truth[m.row].nonzero()[0]), bool(truth[m.row, m.label]))
        assert m.probability == pytest.approx(probabilities[m.row, m.label])


def test_the_margin_is_that_of_a_bootstrap_and_copies_do_not_narrow_it():
    truth, said = Y[300:], LOGISTIC.predict(X[300:])
    draws = np.random.default_rng(0).integers(0, 300, (2000, 300))
    scores = 2 * (truth & said).sum(1)[draws].sum(1) / (truth + said).sum(1)[draws].sum(1)
    margin = evaluate(LOGISTIC, X[300:], truth).margin
    assert margin == pytest.approx(1.96 * scores.std(), rel=0.1)
    assert evaluate(LOGISTIC, np.tile(X[300:], (3, 1)), np.tile(truth, (3, 1))).margin == pytest.approx(margin)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, lambda y: pd.DataFrame(y, columns=NAMES)])
def test_any_form_of_matrix(form):
    model = OneVsRestClassifier(LogisticRegression(max_iter=500)).fit(X[:300], form(Y[:300]))
    result, names = evaluate(model, X[300:], form(Y[300:])), getattr(form(Y), "columns", range(5))
    expected = metrics.f1_score(Y[300:], LOGISTIC.predict(X[300:]), average=None)
    assert [result.per_class[name].f1 for name in names] == pytest.approx(expected)
    assert evaluate(model, X, form(Y), folds=2).rows == 600


def test_a_forest_and_a_model_without_probabilities():
    forest = RandomForestClassifier(5, random_state=0).fit(X[:300], Y[:300])
    probabilities = np.column_stack([pair[:, 1] for pair in forest.predict_proba(X[300:])])
    assert evaluate(forest, X[300:], Y[300:]).auc == pytest.approx(metrics.roc_auc_score(Y[300:], probabilities))
    machines = OneVsRestClassifier(LinearSVC()).fit(X, Y)
    result = evaluate(machines, X, Y)
    assert result.micro_f1 == pytest.approx(metrics.f1_score(Y, machines.predict(X), average="micro"))
    assert (result.precision_at_1, result.auc, result.cutoffs) == (None, None, ())
    assert "Micro F1" in str(result)
    assert "Precision at 1" not in result.to_html()


def test_copies_share_a_fold():
    """The nearest neighbour of a row would be its copy, and every label right."""
    rng = np.random.default_rng(0)
    rows, labels = np.tile(rng.normal(size=(300, 4)), (2, 1)), np.tile(rng.integers(0, 2, (300, 3)), (2, 1))
    assert evaluate(KNeighborsClassifier(1), rows, labels, folds=5).micro_f1 == pytest.approx(0.5, abs=0.07)


@pytest.fixture(scope="module")
def tagger():
    return MultiLabelClassifier().fit(*made_up_texts(500, 0))


@pytest.mark.parametrize("form", [list, pa.array, pd.Series, lambda lists: list(map(set, lists))])
def test_our_own_model_on_a_test_set(tagger, form):
    texts, labels = made_up_texts(200, 1)
    expected = metrics.f1_score(as_matrix(labels), as_matrix(tagger.predict(texts)), average="micro")
    for model in tagger, make_pipeline(tagger):
        result = evaluate(model, texts, form(labels))
        assert (result.micro_f1, result.method, result.classes) == (
            pytest.approx(expected),
            "a test set",
            list("abcde"),
        )
    assert "aboute" in evaluate(tagger, texts, form(labels)).top_features["e"]


def test_rows_that_the_model_has_learned_are_no_test(tagger):
    texts, labels = made_up_texts(500, 0)
    for rows in slice(None), slice(100):
        assert evaluate(tagger, texts[rows], labels[rows]).method.startswith("no test")


def test_a_label_that_the_model_never_saw_is_missed(tagger):
    result = evaluate(tagger, ["aboute", "aboutd", "w1"], [["e", "new\x1b"], ["d"], []])
    assert (result.per_class["new\x1b"].recall, result.per_class["e"].recall) == (0, 1)
    assert result.recall == pytest.approx(2 / 3)
    assert "\x1b" not in str(result)


@pytest.mark.parametrize("form", [list, as_matrix, lambda lists: pd.DataFrame(as_matrix(lists), columns=NAMES)])
def test_cross_validation_is_near_the_score_on_fresh_rows(tagger, form):
    texts, labels = made_up_texts(600, 0)
    result = evaluate(MultiLabelClassifier(), texts, form(labels), folds=3)
    assert result.micro_f1 == pytest.approx(tagger.score(*made_up_texts(1000, 2)), abs=result.margin + 0.02)
    assert sorted(scores.rows for scores in result.per_class.values()) == sorted(as_matrix(labels).sum(0))


def test_the_wrong_kind_of_labels_is_named(tagger):
    texts = ["aboute", "aboutd"]
    with pytest.raises(ValueError, match="Use MultiLabelClassifier"):
        evaluate(Classifier().fit(texts, ["e", "d"]), texts, [["e"], ["d", "e"]])
    with pytest.raises(ValueError, match="in place of a list of labels"):
        evaluate(tagger, texts, ["e", "d"])
    with pytest.raises(ValueError, match="Mix of label input types"):
        evaluate(tagger, texts, [[1], [2, 3]])
    with pytest.raises(ValueError, match="2 rows and 1 labels"):
        evaluate(tagger, texts, [["e"]])
    with pytest.raises(ValueError, match="no labelled rows"):
        evaluate(tagger, texts, [[], []])

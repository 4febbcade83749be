import copy
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import sweetbay
from sweetbay import Classifier, MultiLabelClassifier
from sweetbay.model.model import Model, Settings
from sweetbay.model.settling import Examples
from sweetbay.model.unlabelled import expectation, pool, runs, shares
from sweetbay.model.unlabelled.correction import labelled_alone, unlabelled_rows
from sweetbay.model.unlabelled.counting import SoftCounts
from sweetbay.model.unlabelled.in_memory import fit_with_unlabelled
from sweetbay.model.unlabelled.terms import term_rows
from sweetbay.text.spans import Texts
from tests import made_up

NAMES = np.array(["fruit", "sport", "tools", "weather"])


def topics(count, seed, mix=(1, 1, 1), length=10):
    """Made-up words, of which 40% belong to the text's class. A few labelled texts show only a few of those."""
    rng, letters = np.random.default_rng(seed), np.random.default_rng(0).integers(97, 123, (5, 300, 6), np.uint8)
    words = letters.view("S6")[..., 0].astype("U7")
    words[:4, 0] = NAMES
    y = rng.choice(len(mix), count, p=np.divide(mix, sum(mix)))
    sources = np.where(rng.random((count, length)) < 0.4, y[:, None], 4)
    chosen = words[sources, (300 * rng.random((count, length)) ** 1.5).astype(int)]
    return np.array([" ".join(text) for text in chosen], object), NAMES[y]


X, Y = topics(1500, 1)
TEST, TRUTH = topics(600, 2)


@pytest.fixture(scope="module")
def fitted():
    return Classifier().fit(X[:30], Y[:30], unlabelled=X[30:])


@pytest.fixture
def model(fitted):
    return copy.deepcopy(fitted)


def labelled_counts(model):
    views = labelled_alone(model._model.counts).snapshot(canonical=True).views
    return {name: {key: array.tolist() for key, array in state.items()} for name, state in views.items()}


def outcome_of(X, y, unlabelled):
    model = Model(Settings())
    return model, fit_with_unlabelled(model, Examples(X, y), unlabelled)


def test_unlabelled_texts_make_up_for_labels_and_the_probabilities_hold(fitted):
    accuracy = fitted.score(TEST, TRUTH)
    assert Classifier().fit(X[:30], Y[:30]).score(TEST, TRUTH) < 0.75 < 0.95 < accuracy
    assert fitted.predict_proba(TEST).max(1).mean() == pytest.approx(accuracy, abs=0.15)
    assert fitted.class_count_.sum() == 30


def test_cutoffs_are_those_of_the_model_with_its_unlabelled_rows(fitted):
    with pytest.warns(UserWarning, match="Fewer than"):
        assert None not in fitted.cutoffs(0.85).values()
    with pytest.raises(ValueError, match="not measured"):
        Classifier().fit([text.split()[0] for text in X[:200]], Y[:200], unlabelled=X[:600]).cutoffs(0.85)


def test_the_class_names_are_enough_and_no_accuracy_is_claimed():
    model, outcome = outcome_of(pd.DataFrame({"note": NAMES[:3]}), NAMES[:3], pd.DataFrame({"note": X}))
    assert np.mean(model.predict(TEST) == TRUTH) > 0.9
    assert outcome.held_out is None


def test_keywords_are_not_judged_as_if_they_were_rows():
    keywords = [text.split()[0] for text in X[:60]]
    assert outcome_of(keywords, Y[:60], X)[1].held_out is None
    assert outcome_of([*keywords, *X[60:80]], Y[:80], X)[1].held_out.rows == 20


def test_equally_many_examples_of_each_class_do_not_force_equal_shares():
    texts, y = topics(2000, 3, mix=(9, 1))
    few = np.concatenate([np.flatnonzero(y == name)[:25] for name in NAMES[:2]])
    model, outcome = outcome_of(texts[few], y[few], texts)
    assert outcome.were_chosen
    assert np.mean(model.predict(topics(500, 4, mix=(9, 1))[0]) == "sport") < 0.3


def test_random_labels_are_reported_as_chance_and_get_little_weight():
    draws = [np.random.default_rng(seed).integers(0, 2, 150) for seed in range(6)]
    outcomes = [outcome_of(X[:150], y, X[150:700])[1] for y in draws]
    assert np.mean([outcome.held_out.accuracy for outcome in outcomes]) < 0.55
    assert np.mean([outcome.weight for outcome in outcomes]) < 0.08


def test_no_judged_row_reaches_the_soft_labels_that_judge_it(monkeypatch):
    """A run's anchor must stay the same, but for its scale, when the labels of its own part change."""
    calls, anchors = [], runs._anchors
    monkeypatch.setattr(runs, "_anchors", lambda *given: calls.append(given) or anchors(*given))
    outcome_of(X[:30], Y[:30], X[30:400])
    *given, judged = calls[0]
    changed = np.where(judged.folds[:, None] % 3 == 0, (judged.candidates + 1) % 3, judged.candidates)
    before, after = anchors(*given, judged), anchors(*given, judged._replace(candidates=changed))
    assert np.array_equal(before[:, 1], after[:, 1])
    assert not np.allclose(before[:, 2], after[:, 2], atol=0.1)


def test_a_table_gains_where_its_columns_go_together_by_class():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 2600)
    table = pd.DataFrame({f"n{i}": rng.normal(y / 2) for i in range(2)})
    for i in range(5):
        table[f"c{i}"] = [f"v{code}" for code in rng.integers(0, 80, len(y)) + 60 * y]
    table[rng.random(table.shape) < 0.1] = None
    fits = (Classifier().fit(table[:60], y[:60], unlabelled=rows) for rows in (None, table[60:2000]))
    alone, with_them = (model.score(table[2000:], y[2000:]) for model in fits)
    assert with_them > alone + 0.05


def test_the_rounds_score_a_row_as_the_soft_view_will():
    counts = Classifier().fit(X[:9], Y[:9])._model.counts
    soft, texts = SoftCounts(counts), Texts.of([*X[:400], X[0]])
    labels = np.append(Y[:400, None] == NAMES[:3], np.zeros((1, 3)), axis=0).astype(np.float32)
    soft.add({"text": texts.part(slice(0, 400))}, labels[:400], np.arange(3, dtype=np.int32))
    tables = list(term_rows(SoftCounts(counts).views["text"].counted, texts))
    ours, theirs = expectation.score(tables, labels[:, None])[-1, 0], soft.scores({"text": Texts.of([X[0]])}, 1)[0]
    assert ours - ours[0] == pytest.approx(theirs - theirs[0], rel=0.1)  # The last row adds to one side's idf.


def test_balancing_gives_the_wanted_shares():
    logits, wanted = np.random.default_rng(0).normal(size=(500, 2, 3)).astype(np.float32), np.array([0.7, 0.2, 0.1])
    odds = np.exp(logits + shares.balancing_offsets(logits, wanted))
    assert (odds / odds.sum(2, keepdims=True)).mean(0) == pytest.approx(np.tile(wanted, (2, 1)), abs=1e-4)


def test_rows_beyond_the_sample_are_read_once_and_counted(monkeypatch):
    read, sizes = Model.read, []
    monkeypatch.setattr(pool, "MOST_ROWS", 600)
    monkeypatch.setattr(Model, "read", lambda self, table, specs: sizes.append(table.rows) or read(self, table, specs))
    late = [f"{text} late{row}" for row, text in enumerate(X[30:])]
    model = Classifier().fit(X[:30], Y[:30], unlabelled=late)
    assert sizes == [30, 600, 870]
    assert unlabelled_rows(model._model.counts) == 1470
    assert all(why.contributions for why in map(model.explain, [f"late{row}" for row in range(8)]))
    assert model.score(TEST, TRUTH) > 0.93


def test_the_sample_is_spread_and_does_not_depend_on_batches(monkeypatch):
    monkeypatch.setattr(pool, "MOST_ROWS", 600)
    table, samples = pa.table({"n": range(6000)}), []
    for size in (6000, 170):
        kept = pool.Pool()
        for start in range(0, 6000, size):
            kept.add(table[start : start + size])
        samples.append(kept.tables()[0]["n"].to_pylist())
    assert samples[0] == samples[1]
    assert np.bincount(np.array(samples[0]) // 1000) == pytest.approx([100] * 6, abs=2)


def test_labelled_rows_add_and_subtract_exactly(model, fitted):
    model.partial_fit(X[30:200], Y[30:200])
    plain = Classifier(model.columns_).fit(X[:200], Y[:200])
    assert labelled_counts(model) == labelled_counts(plain)
    assert model.score(TEST, TRUTH) > plain.score(TEST, TRUTH)
    model.forget(X[30:200], Y[30:200])
    assert np.array_equal(model.predict_proba(TEST), fitted.predict_proba(TEST))
    with pytest.raises(ValueError, match="not learned"):
        model.forget(X[500:501], Y[500:501])


def test_tuning_leaves_the_soft_counts_out(model):
    plain = Classifier(model.columns_).fit(X[:30], Y[:30])
    for each in (model, plain):
        each.partial_fit(X[30:90], Y[30:90]).tune(X[:90], Y[:90])
    weights = [{name: own.tolist() for name, own in each._model.blend.best.weights.items()} for each in (model, plain)]
    assert weights[0] == weights[1]
    assert model.score(TEST, TRUTH) > plain.score(TEST, TRUTH) + 0.05


def test_merging_adds_both_sorts_of_counts(fitted):
    other = Classifier(fitted.columns_).fit(X[30:60], Y[30:60], unlabelled=topics(700, 5)[0])
    plain = Classifier(fitted.columns_).fit(X[30:60], Y[30:60])
    for both, rows in [(fitted.merge(other), 2170), (plain.merge(fitted), 1470)]:
        assert labelled_counts(both) == labelled_counts(Classifier(fitted.columns_).fit(X[:60], Y[:60]))
        assert unlabelled_rows(both._model.counts) == rows
        assert both.score(TEST, TRUTH) > 0.95


def test_a_class_can_come_and_go(model, fitted):
    (texts, y), (test, _) = topics(10, 6, mix=(0, 0, 0, 1)), topics(200, 7, mix=(0, 0, 0, 1))
    model.partial_fit(texts, y)
    assert np.mean(model.predict(test) == "weather") > 0.4
    assert model.score(TEST, TRUTH) > 0.85
    assert np.array_equal(model.forget(texts, y).predict_proba(TEST), fitted.predict_proba(TEST))
    is_fruit = Y[:30] == "fruit"
    model.forget(X[:30][is_fruit], Y[:30][is_fruit])
    assert model.classes_.tolist() == ["sport", "tools"]
    assert model.score(TEST[TRUTH != "fruit"], TRUTH[TRUTH != "fruit"]) > 0.95


@pytest.mark.parametrize("length", [10, 150])
def test_explanations_add_up_and_name_words_that_no_labelled_row_has(length):
    texts, y = topics(300, 8, length=length)
    model = Classifier().fit(texts[:3], y[:3], unlabelled=texts).partial_fit(["rain"], ["weather"])
    unknown = set(texts[20].split()) - set(" ".join(texts[:3]).split())
    assert unknown & {part.text for part in model.explain(texts[20]).contributions}
    for why in map(model.explain, [texts[20], f"rain rain {texts[21][:13]}", "rain", ""]):
        assert why.prior + why.offset + sum(part.weight for part in why.contributions) == pytest.approx(why.log_odds)
    assert all(len(set(words)) == len(words) and ":" not in "".join(words) for words in model.top_features().values())


def test_a_table_of_every_kind_is_saved_and_explained(tmp_path):
    table, y = made_up.table(1500, 0)
    table["note"] = X
    model = Classifier().fit(table[:600], y[:600], unlabelled=table[600:].assign(label=None))
    model.save(tmp_path / "model")
    loaded = sweetbay.load(tmp_path / "model")
    assert loaded.combinations_
    assert loaded.columns is None
    for other in (loaded, pickle.loads(pickle.dumps(model))):
        assert np.array_equal(other.predict_proba(table), model.predict_proba(table))
    why = loaded.explain(table.iloc[[0]])
    assert why.prior + why.offset + sum(part.weight for part in why.contributions) == pytest.approx(why.log_odds)
    assert loaded.tune(table[:600], y[:600]).score(table[600:], y[600:]) > 0.6


def test_labelled_terms_are_not_pruned_for_unlabelled_ones():
    model = Classifier(max_terms=8000).fit(X[:30], Y[:30], unlabelled=X[30:])
    assert not model.pruned_
    assert labelled_counts(model) == labelled_counts(Classifier().fit(X[:30], Y[:30]))


def test_priors_and_weights_still_count(fitted):
    lopsided = Classifier(priors={"fruit": 98, "sport": 1, "tools": 1}).fit(X[:30], Y[:30], unlabelled=X[30:])
    assert lopsided.predict_proba(TEST)[:, 0].mean() > fitted.predict_proba(TEST)[:, 0].mean() + 0.1
    without_fruit = Classifier().fit(X[:45], Y[:45], sample_weight=Y[:45] != "fruit", unlabelled=X[45:])
    assert set(without_fruit.predict(TEST)) == {"sport", "tools"}


@pytest.mark.parametrize("rows", [[], [""], [None, "unseen"], ["the same"] * 50])
def test_unlabelled_rows_that_say_nothing_do_little_harm(rows):
    alone, with_them = (Classifier().fit(X[:90], Y[:90], unlabelled=own).score(TEST, TRUTH) for own in (None, rows))
    assert with_them > alone - 0.03


def test_unfit_rows_are_refused_and_the_model_stays(model, fitted):
    table, y = made_up.table(100, 0)
    for given, message in [
        ((table, y, None, table.drop(columns="age")), "unlabelled must hold rows like those of X.*'age'"),
        ((X[:9], Y[:9], None, "one text"), "unlabelled must hold"),
        ((X[:9], ["same"] * 9, None, X), "at least two classes"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(*given)
    assert np.array_equal(model.predict_proba(TEST), fitted.predict_proba(TEST))
    with pytest.raises(ValueError, match="several labels"):
        MultiLabelClassifier().fit(["a b", "c"], [["x", "y"], ["y"]], unlabelled=X)

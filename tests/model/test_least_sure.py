import numpy as np
import pandas as pd
import pyarrow as pa

from sweetbay import Classifier, MultiLabelClassifier
from sweetbay.model.least_sure import LeastSure
from tests.model.test_unlabelled import X, Y, topics


def choose(model, table, wanted, batch=10**6):
    chooser, table = LeastSure(model._model, wanted), pa.table(table)
    numbered = pa.table({"row": range(len(table))})
    for start in range(0, len(table), batch):
        chooser.add(numbered[start : start + batch], table[start : start + batch])
        assert len(chooser._listed.rows) <= 500
    return chooser.result()["row"].to_numpy()


def margins(model, rows):
    return np.diff(np.sort(model.predict_proba(rows))[:, -2:])[:, 0]


def test_the_rows_are_among_the_least_sure_and_of_every_class_whatever_the_batches():
    model, texts = Classifier().fit(X[:200], Y[:200]), topics(3000, 3)[0]
    rows = choose(model, {"text": texts}, 12)
    assert set(rows) <= set(margins(model, texts).argsort()[:60])
    assert np.unique(model.predict(texts[rows]), return_counts=True)[1].tolist() == [4, 4, 4]
    assert np.array_equal(rows, choose(model, {"text": texts}, 12, batch=70))


def test_a_flood_of_near_copies_gives_one_row():
    model, texts = Classifier().fit(X[:200], Y[:200]), topics(500, 3)[0]
    closest = texts[margins(model, texts).argmin()]
    flood = [f"{closest} {number}" for number in range(3000)]
    rows = choose(model, {"text": [*flood, *texts]}, 10, batch=1000)
    assert len(rows) == 10
    assert sum(closest in text for text in np.array([*flood, *texts])[rows]) == 1


def test_copies_empty_rows_and_learned_rows_are_never_chosen():
    texts = ["", None, *X[:5], X[300], X[300].upper(), f"RT {X[300]} thanks", *X[301:320]]
    rows = choose(Classifier().fit(X[:200], Y[:200]), {"text": texts}, 50)
    assert sorted(rows)[1:] == list(range(10, 29))
    assert min(rows) in (7, 8, 9)


def test_a_short_text_that_was_learned_with_two_labels_is_not_asked_for_again():
    model = Classifier().fit([*X[:200], *["thanks"] * 3], [*Y[:200], "fruit", "sport", "tools"])
    assert 0 not in choose(model, {"text": ["thanks", *X[200:210]]}, 10)


def test_ties_do_not_go_to_the_top_of_the_file():
    model = Classifier().fit(["fruit", "sport"], ["fruit", "sport"])
    assert choose(model, {"text": [f"q{number}" for number in range(2000)]}, 10).max() > 1000


def test_a_table_gives_distinct_rows_near_the_border():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"size": rng.integers(0, 100, 3000) / 10, "colour": rng.choice(["red", "blue"], 3000)})
    model = Classifier().fit(table[:300], table["size"][:300] + rng.normal(size=300) > 5)
    chosen = table.iloc[choose(model, table, 10)]
    assert not chosen.duplicated().any()
    assert chosen["size"].between(4, 6).all()


def test_with_several_labels_some_label_is_near_a_toss_up():
    model, texts = MultiLabelClassifier().fit(X[:200], [[label, "all"] for label in Y[:200]]), X[200:]
    nearest = np.abs(model.predict_proba(texts) - 0.5).min(1)
    assert set(choose(model, {"text": texts}, 5)) <= set(nearest.argsort()[:25])

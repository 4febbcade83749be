"""Vector columns, as users meet them."""

import copy
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import sweetbay
from benchmarks.updates import reported_by_train
from sweetbay import Classifier, MultiLabelClassifier, evaluate
from sweetbay.cli.main import run

RNG = np.random.default_rng(0)
CENTRES, MIXING = RNG.normal(size=(3, 12)), RNG.normal(size=(12, 12)) / 2


def made_up(rows, seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=rows)
    return (CENTRES[y] + rng.normal(size=(rows, 12)) @ MIXING).astype(np.float32), y


(V, Y), (NEW, TRUTH) = made_up(300, 1), made_up(500, 2)
LISTS = V.tolist()


@pytest.fixture(scope="module")
def model():
    return Classifier().fit({"v": V}, Y)


def counts_of(model):
    return {name: array.tolist() for name, array in model._model.counts.views["v"].state().items()}


def test_it_is_about_as_accurate_as_linear_discriminant_analysis(model):
    assert model.columns_ == {"v": "vector"}
    assert model.score({"v": NEW}, TRUTH) > LinearDiscriminantAnalysis().fit(V, Y).score(NEW, TRUTH) - 0.03


@pytest.mark.parametrize(
    "X",
    [
        {"v": LISTS},
        [{"v": cell} for cell in LISTS],
        pd.DataFrame({"v": list(V)}),
        pl.DataFrame({"v": V}),
        pa.table({"v": pa.chunked_array([pa.array(LISTS[:100]), pa.array(LISTS[50:])[50:]])}),
        {"v": [V[0].astype(float), tuple(LISTS[1]), *V[2:]]},
        {"v": list(map(json.dumps, LISTS))},
        {"v": [json.dumps(list(map(str, cell))) for cell in LISTS]},
        {"v": [np.array2string(cell, precision=12) for cell in V]},
    ],
)
def test_every_container_gives_the_same_model(model, X):
    assert np.array_equal(Classifier().fit(X, Y).predict_proba(X), model.predict_proba({"v": V}))


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ((V * 10).astype(np.int8), "vector"),
        (V.astype(np.float16), "vector"),
        (np.abs(V * 10).astype(int), "text"),
        ([cell[: row % 9] for row, cell in enumerate(LISTS)], "ignore"),
        ([f"[{c}.0, {c + 1}.0]" for c in Y], "category"),
    ],
)
def test_which_lists_are_vectors(cells, kind):
    assert Classifier().partial_fit({"v": cells, "n": V[:, 0]}, Y).columns_["v"] == kind


def test_a_lone_series_and_a_given_kind_are_vectors_too(model):
    series = pd.Series(list(V))
    assert np.array_equal(Classifier().fit(series, Y).predict(series), model.predict({"v": V}))
    assert Classifier({"v": "vector"}).fit({"v": (V * 10 + 500).astype(int)}, Y).columns_ == {"v": "vector"}


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ([1.0, 2.0], "row 3 .* has the length 2, and the column's vectors have 12"),
        ([np.nan] * 12, "row 3 .* has a gap or NaN"),
        ([1.0] * 11 + [-np.inf], "row 3 .* has -inf"),
        ([1e50] * 12, r"row 3 .* has 1e\+50"),
        ([1e-60] * 12, "row 3 .* too small"),
        (["a"] * 12, "cannot be read as vector"),
    ],
)
def test_a_bad_vector_is_refused_and_changes_nothing(model, cell, message):
    before, X = counts_of(model), {"v": [LISTS[0], None, cell]}
    for call in (model.partial_fit, model.forget, lambda X, _: model.predict(X)):
        with pytest.raises(ValueError, match=message):
            call(X, Y[:3])
    assert counts_of(model) == before


def test_too_long_vectors_and_different_lengths_are_refused(model):
    with pytest.raises(ValueError, match="2,049 numbers, and would have to be shortened to 2,048"):
        Classifier().fit({"v": np.ones((2, 2049))}, [0, 1])
    with pytest.raises(ValueError, match="a vector of 12 numbers in one and of 5 in the other"):
        model.merge(Classifier().fit({"v": V[:, :5]}, Y))


def test_a_missing_vector_adds_nothing(model):
    more = Classifier().fit({"v": [None, np.nan, [], *LISTS]}, [0, 1, 2, *Y])
    assert counts_of(more) == counts_of(model)
    for gaps in ([None], [np.nan], [[]], [None, LISTS[0]]):
        assert model.predict_proba({"v": gaps})[0] == pytest.approx(np.bincount(Y) / 300)


@pytest.mark.parametrize("factor", [1e-30, 3e-4, 7, 1e30])
def test_the_scale_does_not_matter(model, factor):
    scaled = (
        Classifier().partial_fit({"v": V.astype(float) * factor}, Y).predict_proba({"v": NEW.astype(float) * factor})
    )
    assert scaled == pytest.approx(Classifier().partial_fit({"v": V}, Y).predict_proba({"v": NEW}), abs=1e-3)


def test_a_wild_vector_spoils_nothing(model):
    wild = Classifier().fit({"v": [*LISTS, [1e20] * 12]}, [*Y, 0])
    assert wild.score({"v": NEW}, TRUTH) > model.score({"v": NEW}, TRUTH) - 0.02


@pytest.mark.parametrize("value", [0, 0.3])
def test_equal_vectors_say_nothing(value):
    flat = Classifier().fit({"v": np.full((300, 12), value, np.float32)}, Y)
    assert flat.predict_proba({"v": NEW[:1]})[0] == pytest.approx(np.bincount(Y) / 300)


def test_learning_merging_and_forgetting_are_exact_for_any_sizes_and_weights(tmp_path):
    sized, weights = V * 10.0 ** RNG.integers(-6, 6, (300, 1)), RNG.uniform(0.1, 9, 300)
    first, second = (({"v": sized[rows]}, Y[rows], weights[rows]) for rows in (Y == 1, Y != 1))
    whole, one, other = (Classifier().fit(*rows) for rows in (({"v": sized}, Y, weights), first, second))
    assert counts_of(one.merge(other)) == counts_of(Classifier().fit_batches(iter([second, first]))) == counts_of(whole)
    assert counts_of(copy.deepcopy(one).partial_fit(*second[:2], sample_weight=second[2])) == counts_of(whole)
    whole.save(tmp_path / "model")
    loaded = sweetbay.load(tmp_path / "model")
    assert np.array_equal(loaded.predict_proba({"v": NEW}), whole.predict_proba({"v": NEW}))
    assert counts_of(loaded.forget(*first)) == counts_of(other)


def test_vectors_that_cannot_have_been_learned_are_not_forgotten():
    few = Classifier().fit({"v": V[:10]}, Y[:10])
    with pytest.raises(ValueError, match="does not have those values of 'v'"):
        few.forget({"v": NEW[:1]}, Y[:1])


def test_a_column_may_be_empty_at_first(model):
    rest = pa.table({"v": pa.array(LISTS, pa.list_(pa.float32(), 12)), "n": V[:, 0]})
    later = Classifier().partial_fit({"v": [None] * 3, "n": [0.5, 1.5, 2.5]}, [0, 1, 2]).partial_fit(rest, Y)
    assert counts_of(later) == counts_of(model)


def test_dask_counts_the_same(model):
    dask, frames = pytest.importorskip("dask"), pytest.importorskip("dask.dataframe")
    from sweetbay import cluster

    data = frames.from_pandas(pd.DataFrame({"v": LISTS, "label": Y}), npartitions=4)
    with dask.config.set(scheduler="synchronous"):
        counted = cluster.fit(Classifier(), data, "label")
        assert cluster.predict(counted, data).compute().tolist() == model.predict({"v": V}).tolist()
    assert counts_of(counted) == counts_of(model)


def test_several_labels():
    def tags(y):
        return [[["a"], ["a", "b"], []][label] for label in y]

    tagger = MultiLabelClassifier().fit({"v": V}, tags(Y))
    assert tagger.score({"v": NEW}, tags(TRUTH)) > 0.9
    before = counts_of(tagger)
    assert counts_of(tagger.partial_fit({"v": NEW}, tags(TRUTH)).forget({"v": NEW}, tags(TRUTH))) == before


def test_copies_do_not_flatter_the_reported_accuracy():
    rows, noise, y = np.r_[:200, :120], RNG.normal(size=(200, 150)), RNG.integers(2, size=200)
    assert reported_by_train({"v": noise[rows]}, y[rows])[1] < 0.62
    assert evaluate(Classifier(), {"v": noise[rows]}, y[rows], folds=3).accuracy < 0.62


def test_a_test_set_with_the_same_labels_is_not_taken_for_the_training_rows(model):
    assert evaluate(model, {"v": NEW[:300]}, Y).method == "a test set"


def test_a_vector_is_one_line_of_an_explanation(model):
    why = model.explain({"v": LISTS[0]})
    (part,) = why.contributions
    assert (part.column, part.text) == ("v", "[{:.3g}, {:.3g}, {:.3g}, ...]".format(*V[0]))
    second, first = np.sort(model.predict_log_proba({"v": V[:1]})[0])[-2:]
    assert part.weight + why.prior + why.offset == pytest.approx(first - second)


@pytest.mark.parametrize("name", ["rows.parquet", "rows.jsonl", "rows.csv"])
def test_the_command_learns_from_files(model, tmp_path, name):
    frame, path = pd.DataFrame({"v": [None, *LISTS], "label": [0, *Y]}), tmp_path / name
    if name.endswith("jsonl"):
        path.write_text("\n".join(map(json.dumps, frame.to_dict("records"))))
    else:
        getattr(frame, f"to_{path.suffix[1:]}")(path, index=False)
    assert run(["train", str(path), "-o", str(tmp_path / "model")]) == 0
    assert counts_of(sweetbay.load(tmp_path / "model")) == counts_of(model)


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (lambda rng, _: rng.normal(size=(1, 12)), "lists of lists"),
        (lambda rng, row: rng.normal(size=12 + row % 2 * 4), "has the length"),
        (lambda rng, _: str(rng.normal(size=1536)), r"written with '\.\.\.'"),
    ],
)
def test_spoilt_vectors_are_refused_and_never_read_as_text(cell, message):
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match=message):
        Classifier().fit(pd.DataFrame({"v": [cell(rng, row) for row in range(40)]}), [0, 1] * 20)

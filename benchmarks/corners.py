"""Shapes of input that the other suites do not use, each beside its peer."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import scipy.sparse as sp

from benchmarks.classifier import logistic, svm
from benchmarks.datasets import text_set
from benchmarks.drop_ins import pair, race_method
from benchmarks.timing import heading, race, row, seconds
from sweetbay import Classifier, CountVectorizer
from sweetbay.text.spans import Texts


def in_script(texts, first):
    table = {ord("a") + i: first + i for i in range(26)}
    return [text.lower().translate(table) for text in texts]


def fit_predict(work, models, X, y):
    race(work, *(lambda model=model: model.fit(X, y).predict_proba(X) for model in models), 1)


def text_corners():
    heading("Other shapes of text: TfidfVectorizer.fit_transform")
    posts, labels = (part[::4] for part in text_set("20newsgroups")[:2])
    shapes = {
        "200,000 documents of one word": " ".join(posts).split()[:200_000],
        "one document of 100 MB": [" ".join(posts) * 18],
        "Cyrillic": in_script(posts, 0x430),
        "Arabic": in_script(posts, 0x621),
        "Greek with capital sigmas": [text.upper() for text in in_script(posts, 0x3B1)],
        "emoji between words": [text.replace(" ", " 😀 ") for text in posts],
        "a pandas column": pd.Series(posts),
        "a polars column": pl.Series(posts),
    }
    for name, texts in shapes.items():
        race_method(name, pair("TfidfVectorizer"), "fit_transform", [texts], 1)
    for name, parameters in {
        "a tokenizer of one's own": {"tokenizer": str.split, "token_pattern": None},
        "char 1 to 3": {"analyzer": "char", "ngram_range": (1, 3)},
    }.items():
        race_method(name, pair("TfidfVectorizer", **parameters), "fit_transform", [posts[:1000]], 1)
    fitted = [model.fit(posts) for model in pair("TfidfVectorizer")]
    race_method("get_feature_names_out", fitted, "get_feature_names_out", [], 1)
    race_method("inverse_transform", fitted, "inverse_transform", [fitted[1].transform(posts)], 1)
    for name in ("Cyrillic", "emoji between words"):
        X = shapes[name]
        race(
            f"{name}: Classifier, beside the SVM",
            *(lambda make=make, X=X: make().fit(X, labels).predict(X) for make in (Classifier, svm)),
            1,
        )


def table_corners():
    heading("Other shapes of table: fit, then predict_proba")
    rng = np.random.default_rng(0)
    X, y = rng.random((100_000, 30)), rng.integers(0, 5, 100_000)
    frozen, named = X.copy(), {f"x{j}": column for j, column in enumerate(X.T)}
    frozen.flags.writeable = False
    layouts = {"float32": X.astype(np.float32), "column-major": np.asfortranarray(X), "read-only": frozen}
    layouts |= {"pandas": pd.DataFrame(named), "polars": pl.DataFrame(named), "Arrow": pa.table(named)}
    for name, table in layouts.items():
        fit_predict(f"GaussianNB, {name}", pair("GaussianNB"), table, y)
    wide, many = rng.random((2000, 5000)), np.arange(10_000) % 2000
    for name in ("GaussianNB", "MultinomialNB", "BernoulliNB", "CategoricalNB"):
        fit_predict(f"{name}, 5,000 dense columns", pair(name), wide * 3, y[:2000])
        fit_predict(f"{name}, 2,000 classes", pair(name), X[:10_000, :10] * 3, many)
    fit_predict(
        "MultinomialNB, sparse, 2,000 classes",
        pair("MultinomialNB"),
        sp.random_array((10_000, 5000), density=0.005, format="csr", rng=0),
        many,
    )
    codes, labels = rng.permutation(1_000_000)[:, None], rng.integers(0, 5, 1_000_000)
    fit_predict("CategoricalNB, a million categories", both := pair("CategoricalNB"), codes, labels)
    race_method("the same, one row", both, "predict", [codes[:1]], 1)
    tables = {
        "5,000 columns": (pd.DataFrame(wide), y[:2000]),
        "a million categories": (pd.DataFrame({"c": codes.ravel()}).astype(str), labels),
    }
    for name, (table, classes) in tables.items():
        ours = Classifier(columns={"c": "category"} if "c" in table else None)
        fit_predict(f"Classifier, {name}, beside logistic regression", [ours, logistic()], table, classes)


def growth():
    heading("Ten times the input", "work", "times as long")
    reviews = text_set("imdb")

    def steps(size):
        X, y = reviews.train[::size], reviews.labels[::size]
        model = Classifier().fit(X, y)
        return {
            "Classifier.fit": partial(Classifier().fit, X, y),
            "predict": partial(model.predict, X),
            "merge": partial(model.merge, model),
            "partial_fit, then forget": lambda: model.partial_fit(X, y).forget(X, y),
            "explain, of a longer text": partial(model.explain, " ".join(X[: len(X) // 100])),
            "top_features": model.top_features,
        }

    for (name, small), large in zip(steps(10).items(), steps(1).values(), strict=True):
        small()
        row(name, f"{seconds(large) / seconds(small):.1f}")
    texts = text_set("20newsgroups").train
    data, vectorizer = Texts.of(texts).data, CountVectorizer().fit(texts)
    passes = {
        "a plain pass: NumPy's max of the bytes, on one core": data.max,
        "CountVectorizer.transform": partial(vectorizer.transform, texts),
    }
    heading("The scanner beside a plain pass over 20 Newsgroups", "work", "MB a second")
    for name, work in passes.items():
        row(name, f"{len(data) / 1e6 / min(seconds(work) for _ in range(3)):,.0f}")

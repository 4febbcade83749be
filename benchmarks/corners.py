"""Shapes of input that the other suites do not use, each beside its peer."""

import lzma
import re
import tempfile
import warnings
from collections import Counter
from functools import partial
from itertools import islice, product
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import scipy.sparse as sp
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

from benchmarks.classifier import logistic, mixed_table, svm
from benchmarks.datasets import DATA, spelling_pairs, text_set
from benchmarks.drop_ins import SKLEARN, pair, race_method
from benchmarks.timing import duration, heading, race, row, seconds
from sweetbay import CategoricalNB, Classifier, Speller, read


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
    strings = pd.DataFrame({"c": codes.ravel()}).astype(str)
    encoded = make_pipeline(OrdinalEncoder(), SKLEARN.CategoricalNB())
    fit_predict("the same as strings, beside OrdinalEncoder too", [CategoricalNB(), encoded], strings, labels)
    both = [model.fit(wide[:, :2000], many[:2000] % 200) for model in pair("MultinomialNB")]
    race_method("MultinomialNB, 2,000 dense columns, 200 classes: predict alone", both, "predict", [wide[:, :2000]], 1)


def classifier_corners():
    rng = np.random.default_rng(0)
    X, y, wide = rng.random((10_000, 10)), rng.integers(0, 5, 2000), rng.random((2000, 5000))
    strings, labels = pd.DataFrame({"c": rng.permutation(1_000_000)}).astype(str), rng.integers(0, 5, 1_000_000)
    heading("Other shapes of table: Classifier beside logistic regression, fit, then predict_proba")
    mixed, kinds = mixed_table(100_000)
    tables = {
        "150 rows of 30 mixed columns": (mixed[:150], kinds[:150]),
        "10,000 such rows": (mixed[:10_000], kinds[:10_000]),
        "100,000 such rows": (mixed, kinds),
        "2,000 rows of 5,000 random numbers": (pd.DataFrame(wide), y),
        "2,000 classes, 10 columns of random numbers": (pd.DataFrame(X), np.arange(10_000) % 2000),
        "a million categories": (strings, labels),
    }
    for name, (table, classes) in tables.items():
        both = [Classifier(columns={"c": "category"} if "c" in table else None), logistic()]
        with warnings.catch_warnings(action="ignore"):  # The peer may stop at its limit of iterations.
            fit_predict(name, both, table, classes)
        race_method("the same, one row", both, "predict", [table[:1]], 1)
    many_classes()


def texts_of_classes(labels):
    """Each has four of its class's eight words, and eight common ones."""
    rng, classes = np.random.default_rng(0), labels.max() + 1
    own = rng.integers(0, 10 * classes, (classes, 8))[labels[:, None], rng.integers(0, 8, (len(labels), 4))]
    words = np.hstack([own, rng.zipf(1.3, (len(labels), 8)) % 5000])
    return [" ".join(f"w{word}" for word in text) for text in words.tolist()]


def table_of_classes(labels):
    """Six numbers and three categories. The last has as many values as there are classes."""
    rng, rows, classes = np.random.default_rng(0), len(labels), labels.max() + 1
    table = pd.DataFrame(rng.normal(rng.normal(size=(classes, 6))[labels], 0.3)).add_prefix("n")
    for j, size in enumerate((5, 100, classes)):
        codes = np.where(rng.random(rows) < 0.7, rng.integers(0, size, classes)[labels], rng.integers(0, size, rows))
        table[f"c{j}"] = pd.Categorical.from_codes(codes, [f"v{value}" for value in range(size)])
    return table


def many_classes():
    heading("Classifier.fit on five rows a class", "rows", "5,000 classes", "20,000 classes", "times as long")
    for name, make in {"texts": texts_of_classes, "a table": table_of_classes}.items():
        warm_up, *sizes = (np.arange(5 * classes) % classes for classes in (300, 5000, 20_000))
        Classifier().fit(make(warm_up), warm_up)
        few, many = (seconds(partial(Classifier().fit, make(labels), labels)) for labels in sizes)
        row(name, duration(few), duration(many), f"{many / few:.1f}")


def file_corners():
    heading("sweetbay.read beside pandas")
    rng, posts = np.random.default_rng(0), text_set("20newsgroups")
    table = mixed_table(200_000)[0].iloc[:, 12:18]
    table["when"] = pd.to_datetime(rng.integers(10**9, 2 * 10**9, len(table)), unit="s")
    texts, wide = pd.DataFrame({"text": posts.train, "label": posts.labels}), pd.DataFrame(rng.random((200, 5000)))
    european = {"sep": ";", "decimal": ","}
    files = {
        "CSV, 20 Newsgroups": (partial(texts.to_csv, index=False), pd.read_csv),
        "CSV, 200,000 mixed rows": (partial(table.to_csv, index=False), partial(pd.read_csv, parse_dates=["when"])),
        "the same with decimal commas": (
            partial(table.to_csv, index=False, **european),
            partial(pd.read_csv, parse_dates=["when"], **european),
        ),
        "the same as JSON Lines": (
            partial(table.to_json, orient="records", lines=True, date_format="iso"),
            partial(pd.read_json, lines=True),
        ),
        "CSV, 200 rows of 5,000 numbers": (partial(wide.add_prefix("x").to_csv, index=False), pd.read_csv),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, (write, peer) in files.items():
            write(path := Path(folder, "table"))
            race(name, partial(read, path), partial(peer, path), 1)


def spelling_corners():
    from symspellpy import SymSpell, Verbosity

    heading("Other spelling calls, beside symspellpy with the same words")
    book = lzma.decompress((DATA / "spelling" / "big.txt.xz").read_bytes()).decode()
    counts, typed = Counter(re.findall("[a-z]+", book.lower())), [word for word, _ in spelling_pairs("norvig1")]

    def new_peer():
        peer = SymSpell(2)
        for word, count in counts.items():
            peer.create_dictionary_entry(word, count)
        return peer

    def each(call, *arguments):
        return lambda: [call(word, *arguments) for word in typed]

    ours, textbook, peer = Speller.from_counts(counts), Speller.from_counts(counts, error_model="edits"), new_peer()
    race("from_counts", partial(Speller.from_counts, counts), new_peer, 1)
    race("from_corpus, 6 MB", partial(Speller.from_corpus, [book]), lambda: SymSpell(2).create_dictionary([book]), 1)
    race("suggest, beside all words within two edits", each(ours.suggest), each(peer.lookup, Verbosity.ALL), 1)
    race("the textbook corrector", each(textbook.correct), each(peer.lookup, Verbosity.TOP), 1)
    words = ("".join(letters)[::-1] for letters in product("abcdefghij", repeat=7))

    def add(count, add_word, look_up):
        return lambda: [*map(add_word, islice(words, count)), look_up("speling")]

    for count in (1, 10_000):
        race(
            f"add {count:,} {'word' if count == 1 else 'words, one a call'}, then correct one",
            add(count, lambda word: ours.add_words([word]), ours.correct),
            add(count, lambda word: peer.create_dictionary_entry(word, 9), lambda w: peer.lookup(w, Verbosity.TOP)),
            1,
        )

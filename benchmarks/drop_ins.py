"""The drop-ins beside scikit-learn's classes of the same names."""

from functools import partial
from types import SimpleNamespace

import numpy as np
from sklearn import naive_bayes
from sklearn.datasets import load_iris
from sklearn.feature_extraction import text
from sklearn.pipeline import make_pipeline

import sweetbay
from benchmarks.datasets import text_set
from benchmarks.timing import heading, race

SKLEARN = SimpleNamespace(**(vars(naive_bayes) | vars(text)))
SIDES = sweetbay, SKLEARN
SETTINGS = {
    "words": {},
    "words and pairs": {"ngram_range": (1, 2)},
    "stop words, min_df=2": {"stop_words": "english", "min_df": 2},
    "char_wb 3 to 5": {"analyzer": "char_wb", "ngram_range": (3, 5)},
}


def textbook(side=SKLEARN):
    return make_pipeline(side.TfidfVectorizer(), side.MultinomialNB(alpha=0.01))


def race_method(work, models, method, arguments, goal):
    race(work, *(partial(getattr(model, method), *arguments) for model in models), goal)


def pair(name, **parameters):
    return [getattr(side, name)(**parameters) for side in SIDES]


def measurements():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 10, 1_000_000)
    return rng.normal(size=(len(y), 50)) + y[:, None] / 10, y


def categories():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 10, 1_000_000)
    return (rng.integers(0, 8, (len(y), 30)) + y[:, None] // 4) % 10, y


def pipeline():
    heading("The textbook pipeline on 20 Newsgroups")
    news = text_set("20newsgroups")
    models = [textbook(side) for side in SIDES]
    race(
        "vectorize, fit, predict", *(lambda m=m: m.fit(news.train, news.labels).predict(news.test) for m in models), 10
    )
    race_method("one document", models, "predict", [news.test[:1]], 5)


def vectorizers():
    heading("CountVectorizer")
    for name in ["20newsgroups", "imdb", "germeval", "thucnews-titles"]:
        data = text_set(name)
        for setting, parameters in SETTINGS.items():
            goal = 5 if name not in ("20newsgroups", "imdb") else 20 if "char" in setting else 12
            models = pair("CountVectorizer", **parameters)
            race_method(f"{name}, {setting}: fit_transform", models, "fit_transform", [data.train], goal)
            race_method(f"{name}, {setting}: transform", models, "transform", [data.test], goal)


def models():
    heading("Naive Bayes")
    for name, make, goals in [("GaussianNB", measurements, (15, 25)), ("CategoricalNB", categories, (30, 10))]:
        (X, y), both = make(), pair(name)
        work = f"{name}, a million rows of {X.shape[1]}"
        race_method(f"{work}: fit, string labels", both, "fit", [X, np.array([f"class {c}" for c in range(10)])[y]], 8)
        race_method(f"{work}: fit", both, "fit", [X, y], goals[0])
        race_method(f"{work}: predict", both, "predict", [X], goals[1])
    news = text_set("20newsgroups")
    vectorizer = text.TfidfVectorizer()
    train, test = vectorizer.fit_transform(news.train), vectorizer.transform(news.test)
    labels = np.unique(news.labels, return_inverse=True)[1]
    for name in ["MultinomialNB", "ComplementNB", "BernoulliNB"]:
        both = pair(name)
        race_method(f"{name}, 20 Newsgroups matrix: fit", both, "fit", [train, labels], 3)
        race_method(f"{name}, 20 Newsgroups matrix: predict", both, "predict", [test], 2)


def small():
    heading("Iris-sized input")
    X, y = load_iris(return_X_y=True)
    for name in ["GaussianNB", "MultinomialNB", "ComplementNB", "BernoulliNB", "CategoricalNB"]:
        both = pair(name)
        race_method(f"{name}: fit", both, "fit", [X, y], 1)
        race_method(f"{name}: predict_proba", both, "predict_proba", [X], 1)
    race_method("TfidfTransformer: fit_transform", pair("TfidfTransformer"), "fit_transform", [X], 1)
    for texts in (text_set("trec-questions").train[:n] for n in (150, 3)):
        for name in ["CountVectorizer", "TfidfVectorizer"]:
            both = pair(name)
            race_method(f"{name}, {len(texts)} questions: fit_transform", both, "fit_transform", [texts], 1)
            race_method(f"{name}, {len(texts)} questions: transform", both, "transform", [texts], 1)

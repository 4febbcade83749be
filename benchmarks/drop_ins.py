"""The drop-ins beside scikit-learn's classes of the same names."""

import time
from collections import defaultdict
from functools import partial
from types import SimpleNamespace

import numpy as np
from sklearn import naive_bayes
from sklearn.datasets import load_iris
from sklearn.feature_extraction import text
from sklearn.pipeline import make_pipeline

import sweetbay
from benchmarks.datasets import text_set
from benchmarks.timing import ROUNDS, duration, heading, race, row
from sweetbay.columns.documents import waves
from sweetbay.text.rows import stack, tally
from sweetbay.text.spans import Texts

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
        "vectorize, fit, predict", *(lambda m=m: m.fit(news.train, news.labels).predict(news.test) for m in models), 25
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


def pruned_pairs():
    heading("Words and pairs, with stop words and min_df: fit_transform")
    reuters = text_set("reuters8")
    corpora = {
        "7,674 Reuters stories": reuters.train + reuters.test,
        "7,000 IMDB reviews": text_set("imdb").train[:7000],
        "7,996 sentences of reviews": text_set("rt-polarity").train,
    }
    settings = {
        "CountVectorizer": {"ngram_range": (1, 2), "min_df": 2},
        "TfidfVectorizer": {"ngram_range": (1, 2), "min_df": 5, "max_df": 0.5, "sublinear_tf": True},
    }
    for corpus, texts in corpora.items():
        for name, parameters in settings.items():
            both = pair(name, stop_words="english", **parameters)
            race_method(f"{corpus}, {name}, min_df={parameters['min_df']}", both, "fit_transform", [texts], 15)


def transform_stages():
    """Each stage's least time for each chunk, summed."""
    heading("Where `CountVectorizer.transform` spends its time on 20 Newsgroups", "stage", "on one core", "share")
    posts = text_set("20newsgroups").train
    vectorizer = sweetbay.CountVectorizer().fit(posts)
    recipe, vocabulary = vectorizer._recipe(), vectorizer._columns.for_scanner()
    times = defaultdict(lambda: defaultdict(list))

    def timed(stage, chunk_number, work, *arguments):
        start = time.thread_time()
        result = work(*arguments)
        times[stage][chunk_number].append(time.thread_time() - start)
        return result

    for _ in range(ROUNDS):
        (chunks,) = timed("cut the list into chunks", 0, list, waves(posts, recipe.chunk_size, str, False))
        for i, chunk in enumerate(chunks):
            texts = timed("copy Python's strings out as UTF-8", i, Texts.of, chunk)
            terms, indptr = timed("fold case and find the words", i, recipe.scan, texts)
            ids = timed("look each word up", i, vocabulary.find, terms)
            rows = timed("count each row's words", i, tally, ids, indptr, len(vocabulary))
            timed("sort each row into the matrix", i, stack, [rows], len(vocabulary), np.int64)
    totals = {stage: sum(map(min, by_chunk.values())) for stage, by_chunk in times.items()}
    for stage, total in totals.items():
        row(stage, duration(total), f"{total / sum(totals.values()):.0%}")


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

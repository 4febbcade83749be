"""Each call and command on tiny, usual and ten times usual input, and how far the scanner is from a plain pass."""

import pickle
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.command_line import SWEETBAY, process
from benchmarks.datasets import text_set
from benchmarks.timing import duration, heading, row, seconds
from sweetbay import Classifier, CountVectorizer, SpamFilter, Speller, evaluate, load, read
from sweetbay.text.recipe import Recipe
from sweetbay.text.spans import Texts

SIZES = 25, 2500, 25_000  # Reviews of IMDB.


def classifier_calls(X, y, folder):
    model = Classifier().fit(X, y)
    return {
        "Classifier.fit": partial(Classifier().fit, X, y),
        "predict_proba": partial(model.predict_proba, X),
        "partial_fit, then forget": lambda: model.partial_fit(X, y).forget(X, y),
        "tune": partial(model.tune, X, y),
        "merge": partial(model.merge, model),
        "explain a hundredth of them as one text": partial(model.explain, " ".join(X[::100])),
        "top_features": model.top_features,
        "save": partial(model.save, folder / "model"),
        "load": partial(load, folder / "model"),
        "pickle and unpickle": lambda: pickle.loads(pickle.dumps(model)),
        "evaluate, 5 folds": partial(evaluate, Classifier(), X, y, folds=5),
        "read": partial(read, folder / "data.csv"),
    }


def spelling_and_mail_calls(X, y, folder):
    tenth = X[::10]
    speller, messages = Speller.from_corpus(tenth), [f"Subject: review\n\n{text}".encode() for text in tenth]
    pairs = [(word[1:], word) for text in tenth for word in text.split()[:10] if word.isalpha() and 3 < len(word) < 20]

    def filter_mail():
        with tempfile.TemporaryDirectory() as place, SpamFilter(Path(place, "db")) as spam_filter:
            for number, message in enumerate(messages):
                spam_filter.learn(message, spam=number % 2)
            for message in messages:
                spam_filter.check(message)
                spam_filter.forget(message)

    return {
        "Speller.from_corpus, a tenth of them": partial(Speller.from_corpus, tenth),
        "its save and load": lambda: speller.save(folder / "speller") or Speller.load(folder / "speller"),
        "its learn_errors": lambda: speller.learn_errors(pairs),
        "correct_text, a tenth as one text": lambda: Speller.english().correct_text("\n".join(tenth)),
        "SpamFilter: learn, check and forget a tenth": filter_mail,
    }


def command_calls(X, y, folder):
    (folder / "text").write_text("\n".join(X[::10]), "utf-8")
    commands = [
        "train data.csv -o model",
        "predict model data.csv -o out.csv",
        "evaluate data.csv --model model",
        "explain model data.csv --row 25",
        "inspect model",
        "learn model data.csv -o more",
        "forget more data.csv -o less",
        "merge model more -o both",
        "spell --fix text",
    ]
    return {f"sweetbay {words.split()[0]}": process([*SWEETBAY, *words.split()], cwd=folder) for words in commands}


def growth():
    heading("Growth with the input", "work", *(f"{size:,} reviews" for size in SIZES), "last step, times as long")
    reviews, times = text_set("imdb"), {}
    for size in SIZES:
        X, y = (column[:: len(column) // size] for column in reviews[:2])
        with tempfile.TemporaryDirectory() as folder:
            pd.DataFrame({"text": X, "label": y}).to_csv(Path(folder, "data.csv"), index=False)
            for calls in (classifier_calls, spelling_and_mail_calls, command_calls):
                for name, call in calls(X, y, Path(folder)).items():
                    times.setdefault(name, []).append(min(seconds(call) for _ in range(2)))
    for name, taken in times.items():
        row(name, *map(duration, taken), f"{taken[-1] / taken[-2]:.1f}")


def scanner():
    posts = text_set("20newsgroups").train
    texts, recipe = Texts.of(posts), Recipe("word", (1, 1), lowercase=True, word_class=r"\w", shortest=2)
    chunks = [texts.part(slice(start, start + 100)) for start in range(0, len(posts), 100)]
    data = texts.data.tobytes()
    passes = {
        "a plain pass: `bytes.lower`, on one core": data.lower,
        "a pass that only reads: NumPy's `max`, on one core": texts.data.max,
        "fold case and find the words, on one core": lambda: [len(recipe.scan(chunk).indptr) for chunk in chunks],
        "`CountVectorizer.transform`, on both": partial(CountVectorizer().fit(posts).transform, posts),
    }
    heading("The scanner beside a plain pass over 20 Newsgroups", "work", "MB a second")
    for name, work in passes.items():
        row(name, f"{len(data) / 1e6 / min(seconds(work) for _ in range(5)):,.0f}")

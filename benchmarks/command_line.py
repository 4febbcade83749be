"""Whole processes: `sweetbay` beside a script that uses pandas and scikit-learn's textbook pipeline."""

import compileall
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

import sweetbay
from benchmarks.datasets import text_set
from benchmarks.timing import heading, race

SCRIPT = """
import pickle, sys
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

if sys.argv[1] == "train":
    data = pd.read_csv(sys.argv[2])
    model = make_pipeline(TfidfVectorizer(), MultinomialNB(alpha=0.01)).fit(data["text"], data["label"])
    pickle.dump(model, open(sys.argv[4] + ".pickle", "wb"))
elif sys.argv[1] == "predict":
    model = pickle.load(open(sys.argv[2] + ".pickle", "rb"))
    data = pd.read_csv(sys.argv[3]) if sys.argv[3:] else pd.DataFrame({"text": list(sys.stdin)})
    chances = model.predict_proba(data["text"])
    data.assign(prediction=model.classes_[chances.argmax(1)], probability=chances.max(1)).to_csv(
        sys.argv[5] if sys.argv[3:] else sys.stdout, index=False
    )
"""
SWEETBAY = [str(Path(sys.executable).with_name("sweetbay"))]


def process(command, given=b"", **options):
    """A function that runs the command. Bytecode is compiled first, as an installer would."""
    compileall.compile_dir(Path(sweetbay.__file__).parent, quiet=2)
    return partial(subprocess.run, command, input=given, capture_output=True, **{"check": True} | options)


def commands():
    heading("The command line, as whole processes")
    news, imdb = text_set("20newsgroups"), text_set("imdb")
    with tempfile.TemporaryDirectory() as folder:
        for name, texts, labels in [
            ("news", *news[:2]),
            ("imdb", *imdb[:2]),
            ("all", imdb.train + imdb.test, imdb.labels + imdb.truth),
        ]:
            pd.DataFrame({"text": texts, "label": labels}).to_csv(Path(folder, f"{name}.csv"), index=False)

        def both(arguments, given=b""):
            return [
                process([*start, *arguments.split()], given, cwd=folder)
                for start in (SWEETBAY, [sys.executable, "-c", SCRIPT])
            ]

        race("train on 20 Newsgroups from CSV", *both("train news.csv -o news"), 2)
        race("predict one line with that model", *both("predict news", b"the orbit of the shuttle\n"), 1.5)
        for train in both("train imdb.csv -o imdb"):
            train()
        race("predict all 50,000 reviews of IMDB, CSV to CSV", *both("predict imdb all.csv -o out.csv"), 4)
        race("--help, beside the script's start-up", *both("--help"), 10)

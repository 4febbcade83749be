"""Whole jobs beside the usual way to do each in scikit-learn, on reviews that no speed was tuned on."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import IsolationForest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_curve
from sklearn.model_selection import cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.svm import LinearSVC

from benchmarks.command_line import SWEETBAY, process
from benchmarks.datasets import DATA
from benchmarks.timing import duration, heading, medians, row, seconds
from sweetbay import Classifier, MultiLabelClassifier, audit

SIZES = 200, 10_000


def reviews(size):
    table = pd.read_parquet(DATA / "raw" / "clothing-reviews.parquet").dropna(subset=["Review Text", "Class Name"])
    table = table.sample(frac=1, random_state=0).rename(columns={"Review Text": "text"})
    return table[:size], table[size : 2 * size]


def words():
    return TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)


def held_out_probabilities(X, y):
    return cross_val_predict(LogisticRegression(), words().fit_transform(X), y, method="predict_proba")


def pairs(size):
    """For each job, our way and the peer's."""
    known, new = reviews(size)
    X, y, asked = list(known["text"]), known["label"].to_numpy(int), list(new["text"])
    tags = known[["Division Name", "Department Name", "Class Name"]].to_numpy().tolist()
    numbers = known[["Age", "Positive Feedback Count"]]
    vectors = np.random.default_rng(0).normal(size=(size, 384)) + y[:, None] / 8
    model, of_numbers, forest = Classifier().fit(X, y), Classifier().fit(numbers, y), IsolationForest().fit(numbers)
    matrix = (vectorizer := words()).fit_transform(X)
    neighbours, weights = NearestNeighbors(n_neighbors=1).fit(matrix), LogisticRegression().fit(matrix, y).coef_
    tagger, svms = MultiLabelClassifier(), make_pipeline(words(), OneVsRestClassifier(LinearSVC()))
    self_training = make_pipeline(TfidfVectorizer(), SelfTrainingClassifier(MultinomialNB(alpha=0.01)))
    return {
        "several labels: fit and predict | an SVM for each": (
            lambda: tagger.fit(X, tags).predict(asked),
            lambda: svms.fit(X, MultiLabelBinarizer().fit_transform(tags)).predict(asked),
        ),
        "the same, one text | the same": (lambda: tagger.predict(asked[:1]), lambda: svms.predict(asked[:1])),
        "fit and `cutoffs` | five folds of logistic regression": (
            lambda: Classifier().fit(X, y).cutoffs(),
            lambda: precision_recall_curve(y, held_out_probabilities(X, y)[:, 1]),
        ),
        "`audit` | the same": (lambda: audit(X, y), lambda: held_out_probabilities(X, y)),
        "`familiarity` of texts | the nearest neighbour": (
            lambda: model.familiarity(asked),
            lambda: neighbours.kneighbors(vectorizer.transform(asked)),
        ),
        "`familiarity` of numbers | an isolation forest": (
            lambda: of_numbers.familiarity(numbers),
            lambda: forest.score_samples(numbers),
        ),
        "`explain` a tenth of them | tf-idf times coefficients": (
            lambda: model.explain(asked[::10]),
            lambda: vectorizer.transform(asked[::10]).multiply(weights),
        ),
        "60 labels and unlabelled rows | self-training": (
            lambda: Classifier().fit(X[:60], y[:60], unlabelled=X[60:]),
            lambda: self_training.fit(X, np.where(np.arange(size) < 60, y, -1)),
        ),
        "vectors of 384: fit and predict | a linear discriminant": (
            lambda: Classifier().fit({"v": vectors}, y).predict({"v": vectors}),
            lambda: LinearDiscriminantAnalysis("lsqr", 0.1).fit(vectors, y).predict(vectors),
        ),
    }


def jobs():
    heading("Whole jobs: our time, and times faster", "job", "peer", *(f"{size:,} rows" for size in SIZES))
    cells = {}
    with warnings.catch_warnings(action="ignore"):
        for size in SIZES:
            for name, both in pairs(size).items():
                ours, theirs = medians(*both)
                cells.setdefault(name, []).append(f"{duration(ours)}, {theirs / ours:.{2 if theirs < ours else 1}f}")
    for name, own in cells.items():
        row(name, *own)


def job_commands():
    heading("Those jobs as commands", "command", *(f"{size:,} rows" for size in SIZES))
    commands = [
        "train known.csv --label label -o model",
        "train known.csv --label tags --split-labels ; -o tagger",
        "train few.csv --label label --unlabelled -o few",
        "audit known.csv --label label",
        "predict model new.csv",
        "predict tagger known.csv",
        "predict model new.csv --precision 0.95 --familiarity",
        "predict model new.csv --reasons 3",
        "predict few few.csv --least-sure 20",
    ]
    cells = {}
    for size in SIZES:
        known, new = reviews(size)
        with tempfile.TemporaryDirectory() as folder:
            tags = known["Department Name"] + ";" + known["Class Name"]
            known[["text", "label"]].assign(tags=tags).to_csv(Path(folder, "known.csv"), index=False)
            few = known["label"].astype(int).astype("Int64").where(np.arange(size) < 60)
            known[["text"]].assign(label=few).to_csv(Path(folder, "few.csv"), index=False)
            new[["text"]].assign(tags=None).to_csv(Path(folder, "new.csv"), index=False)
            for command in commands:
                run = process([*SWEETBAY, *command.split()], cwd=folder)
                cells.setdefault(command, []).append(duration(min(seconds(run) for _ in range(2))))
    for command, own in cells.items():
        row(f"`{command}`", *own)

"""Several labels beside an SVM for each and fastText; cut-offs for a wanted precision; off-topic texts."""

import copy
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score, log_loss, roc_auc_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

from benchmarks.datasets import DATA, LONG_TEXTS, SHORT_TEXTS, Split, text_set
from benchmarks.footprint import in_new_process, megabytes
from benchmarks.timing import duration, heading, medians, row, seconds
from sweetbay import Classifier, MultiLabelClassifier
from sweetbay.text.token_rule import tokens

SVM_CUTOFF = -0.3  # It suits these test sets better than 0 does.


def label_set(name):
    table = pd.read_parquet(DATA / "several-labels" / f"{name}.parquet")
    train, test = (table[table["split"] == part] for part in ("train", "test"))
    return Split(
        list(train["text"]), list(map(list, train["labels"])), list(test["text"]), list(map(list, test["labels"]))
    )


def ours_on(data):
    return MultiLabelClassifier().fit(data.train, data.labels).predict(data.test)


def svms_on(data):
    words, coder = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), MultiLabelBinarizer(sparse_output=True)
    svms = OneVsRestClassifier(LinearSVC()).fit(words.fit_transform(data.train), coder.fit_transform(data.labels))
    scores = svms.decision_function(words.transform(data.test))
    return [coder.classes_[(own > SVM_CUTOFF) | (own == own.max())].tolist() for own in scores]


def fasttext_on(data, folder):
    """Its texts are tokenized and written beforehand. It gives the top label, and all others from 0.3 up."""
    import fasttext

    path, test = Path(folder, "train.txt"), [" ".join(tokens(text)) for text in data.test]
    lines = [
        " ".join([*(f"__label__{label}" for label in labels), *tokens(text)]) + "\n"
        for text, labels in zip(data.train, data.labels, strict=True)
    ]
    path.write_text("".join(np.random.default_rng(0).permutation(np.array(lines, object))), "utf-8")

    def run():
        model = fasttext.train_supervised(str(path), loss="ova", epoch=25, lr=0.5, wordNgrams=2, thread=2, verbose=0)
        return [
            [label.removeprefix("__label__") for rank, label in enumerate(labels) if not rank or p[rank] >= 0.3]
            for labels, p in zip(*model.predict(test, k=20), strict=True)
        ]

    return run


def f1_scores(data, said):
    """Micro, and macro over the labels that training and test rows both have."""
    coder = MultiLabelBinarizer().fit(data.labels)
    with warnings.catch_warnings(action="ignore"):
        truth, said = coder.transform(data.truth), coder.transform(said)
    present = np.flatnonzero(truth.any(0))
    return [100 * f1_score(truth, said, average="micro"), 100 * f1_score(truth, said, labels=present, average="macro")]


def timed(work):
    results = []
    return seconds(lambda: results.append(work())), results[0]


def several_labels():
    heading(
        "Several labels: micro F1, macro F1, and the time to fit and predict", "set", "Sweetbay", "SVMs", "fastText"
    )
    for name in ("reuters90", "cooking"):
        data = label_set(name)
        ours = medians(lambda data=data: ours_on(data), lambda: None)[0]
        cells = ["{:.1f}, {:.1f}; {}".format(*f1_scores(data, ours_on(data)), duration(ours))]
        with tempfile.TemporaryDirectory() as folder:
            for peer in (lambda data=data: svms_on(data), fasttext_on(data, folder)):
                theirs, said = timed(peer)
                cells.append("{:.1f}, {:.1f}; {:.1f} times as long".format(*f1_scores(data, said), theirs / ours))
        row(name, *cells)
    in_new_process(many_labels)


def many_labels():
    rng = np.random.default_rng(0)
    shares = 1 / np.arange(10, 5010)
    labels = rng.choice(5000, (100_000, 3), p=shares / shares.sum())
    words = np.hstack([labels * 6 + rng.integers(6, size=labels.shape), 30_000 + rng.zipf(1.2, (100_000, 9)) % 50_000])
    spellings = ["".join(rng.choice(list("etaoinshrdlucmfwyp"), rng.integers(3, 10))) for _ in range(80_000)]
    texts = [" ".join(spellings[word] for word in own) for own in words.tolist()]
    taken = seconds(lambda: MultiLabelClassifier().fit(texts, labels.tolist()))
    peak = megabytes("VmHWM")
    print(f"\n100,000 made-up short texts with 5,000 labels train in {duration(taken)} and {peak:,.0f} MB.")


def without_doubt(model):
    """A copy that never makes an unfamiliar text less sure."""
    plain = copy.deepcopy(model)
    plain._model.blend = plain._model.blend._replace(yardstick=None)
    return plain


def limits():
    heading(
        "Cut-offs for a precision of 95%, and unfamiliar rows, on the test splits",
        *("set", "answered, %", "right among those, %", "unfamiliar, %", "log loss", "without the doubt"),
    )
    figures = []
    for name in LONG_TEXTS + SHORT_TEXTS:
        data = text_set(name)
        model = Classifier().fit(data.train, data.labels)
        with warnings.catch_warnings(action="ignore"):
            cutoffs = np.array([np.inf if p is None else p for p in model.cutoffs(0.95).values()])
        p, is_unfamiliar = model.predict_proba(data.test), model.familiarity(data.test) < 0.05
        answered = (p.max(1) >= cutoffs[p.argmax(1)]) & ~is_unfamiliar
        right = (model.classes_[p.argmax(1)] == np.array(data.truth))[answered]
        model = without_doubt(model)
        losses = [log_loss(data.truth, own, labels=model.classes_) for own in (p, model.predict_proba(data.test))]
        figures.append([100 * answered.mean(), 100 * right.mean(), 100 * is_unfamiliar.mean(), *losses])
    for name, own in zip([*LONG_TEXTS, *SHORT_TEXTS, "**mean**"], [*figures, np.mean(figures, 0)], strict=True):
        row(name, *(f"{x:.1f}" for x in own[:3]), *(f"{x:.3f}" for x in own[3:]))
    off_topic()


def off_topic(names=("clinc150", "hint3-curekart"), **parameters):
    heading(
        "Off-topic messages, with none learned: AUC",
        "set",
        "familiarity",
        "top probability",
        "flagged: off-topic, others, %",
    )
    for name in names:
        table = pd.read_parquet(DATA / "off-topic" / f"{name}.parquet")
        train, test = table[(table["split"] == "train") & (table["label"] != "oos")], table[table["split"] == "test"]
        model, is_known = Classifier(**parameters).fit(list(train["text"]), train["label"]), test["label"] != "oos"
        familiarity = model.familiarity(list(test["text"]))
        model = without_doubt(model)
        aucs = [
            100 * roc_auc_score(is_known, own) for own in (familiarity, model.predict_proba(list(test["text"])).max(1))
        ]
        flagged = [100 * np.mean(familiarity[chosen] < 0.05) for chosen in (~is_known, is_known)]
        row(name, *(f"{auc:.1f}" for auc in aucs), "{:.0f}, {:.0f}".format(*flagged))

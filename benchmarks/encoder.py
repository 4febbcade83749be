"""The classifier with a pretrained encoder. Vectors are kept on disk, so only the first run has to encode the sets."""

import os
import time
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import platformdirs
import pyarrow.parquet as pq
from sklearn.linear_model import LogisticRegression

from benchmarks.datasets import DATA, text_set
from benchmarks.decisions import off_topic
from benchmarks.timing import duration, heading, row
from sweetbay import Classifier, evaluate
from sweetbay.encoder import finding

NAME = "Xenova/all-MiniLM-L6-v2"
SIX_SETS = ["trec-questions", "banking77", "sst2", "rt-polarity", "sms-spam", "reuters8"]
VECTORS = Path(os.environ.get("SWEETBAY_VECTORS", platformdirs.user_cache_path("sweetbay") / "benchmarks"))


def remember(name, texts):
    """Give the encoder these texts' vectors to remember, from disk if an earlier run has made them. Return them too."""
    identity = finding.named(NAME)
    encoder, path = finding.opened(identity), VECTORS / f"{name}-{identity.checksum[:12]}.npz"
    encoder.remembered.clear()
    if path.exists():
        with np.load(path) as kept:
            encoder.remembered.update(zip(kept["digests"].tolist(), kept["steps"].tolist(), strict=True))
    vectors = encoder.encode(texts)
    if not path.exists():
        VECTORS.mkdir(parents=True, exist_ok=True)
        digests, steps = (np.array(part, "V") for part in zip(*encoder.remembered.items(), strict=True))
        np.savez(path, digests=digests, steps=steps)
    return vectors


def encoder():
    for labels, goal in [(100, "75.0"), (None, "92.2, and an error of 2.5")]:
        columns = "set", "words alone", "encoder and logistic regression", "with the encoder", "its calibration error"
        heading(f"Accuracy with {labels or 'all'} labels, % (goal: {goal})", *columns)
        figures = []
        for name in SIX_SETS:
            figures.append(100 * np.mean([_accuracies(name, labels, seed) for seed in range(3 if labels else 1)], 0))
            row(name, *(f"{figure:.1f}" for figure in figures[-1]))
        row("mean", *(f"{figure:.2f}" for figure in np.mean(figures, 0)))
    _off_topic()


def _accuracies(name, labels, seed):
    data = text_set(name)
    known, asked = np.split(np.nan_to_num(remember(name, data.train + data.test)), [len(data.train)])
    rows = np.random.default_rng(seed).permutation(len(data.train))[:labels]
    X, y = [data.train[i] for i in rows], [data.labels[i] for i in rows]
    ours = evaluate(Classifier(encoder=NAME).fit(X, y), data.test, data.truth)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # Of many classes among few rows.
        peer = LogisticRegression(C=10, max_iter=1000).fit(known[rows], y).score(asked, data.truth)
    return Classifier().fit(X, y).score(data.test, data.truth), peer, ours.accuracy, ours.calibration_error


def _off_topic():
    """The model learns no off-topic row."""
    data = pq.read_table(DATA / "off-topic" / "clinc150.parquet").to_pandas()
    remember("clinc150", data["text"].tolist())
    off_topic(["clinc150"], encoder=NAME)


def encoder_speed():
    """In processor time. The encoder's own is that of its tokenizer and of ONNX Runtime."""
    heading("What Sweetbay adds to the encoder's own time", "work", "texts", "the encoder", "added", "goal")
    for name in ("trec-questions", "banking77"):
        data, model = text_set(name), Classifier(encoder=NAME)
        model.fit(data.train[:500], data.labels[:500]).predict(data.train[:500])  # It loads, and kernels compile.
        _report_added(f"fit {name}", model.fit, data.train, data.labels)
        _report_added(f"predict {name}", model.predict_proba, data.test)


def _report_added(title, work, texts, *more):
    own, encoder = [], finding.opened(finding.named(NAME))
    network = encoder.network

    def timed(function):
        def call(*arguments):
            start, found = time.thread_time(), function(*arguments)
            own.append(time.thread_time() - start)
            return found

        return call

    encoder.remembered.clear()
    with (
        mock.patch.object(network, "tokens", timed(network.tokens)),
        mock.patch.object(network._session, "run", timed(network._session.run)),
    ):
        start = time.process_time()
        work(texts, *more)
        added = (time.process_time() - start) / sum(own) - 1
    row(title, f"{len(texts):,}", duration(sum(own)), f"{added:.1%}", "15% MISSED" if added > 0.15 else "15%")

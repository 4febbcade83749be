"""Streams and clusters, on generated text whose vocabulary keeps growing."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.naive_bayes import MultinomialNB

from benchmarks.command_line import SWEETBAY
from benchmarks.datasets import text_set
from benchmarks.timing import duration, heading, report, row, seconds
from sweetbay import Classifier, cluster
from sweetbay.columns.tables import from_texts
from sweetbay.text.spans import SPACE, Spans, Texts

CLASSES, WORDS_A_TEXT, TEXTS_A_BATCH = 10, 150, 16_000


def generated(megabytes):
    """Batches of about 13 MB. Word ranks follow an unbounded Zipf-Mandelbrot law; a twentieth lean to the class."""
    rng, size = np.random.default_rng(0), 0
    while size < megabytes * 1e6:
        labels = rng.integers(0, CLASSES, TEXTS_A_BATCH)
        ranks = np.minimum(8 * ((1 - rng.random(len(labels) * WORDS_A_TEXT)) ** -2.5 - 1), 1e11).astype(np.uint64)
        leaning = np.flatnonzero(rng.random(len(ranks)) < 0.05)
        ranks[leaning] += (500 + 40 * labels[leaning // WORDS_A_TEXT]).astype(np.uint64)
        letters = ((ranks + 1) * np.uint64(0x9E3779B97F4A7C15)).view(np.uint8) % 26 + 97
        starts, lengths = np.arange(len(ranks)) * 8, np.minimum(2.5 + np.log1p(ranks) / 2, 8).astype(int)
        data, bounds = Spans(np.pad(letters, (0, 16)), np.column_stack([starts, starts + lengths])).joined(SPACE)
        size += bounds[-1, 1]
        yield pa.table(
            {"text": from_texts(Texts(data, np.append(bounds[::WORDS_A_TEXT, 0], bounds[-1, 1]))), "label": labels}
        )


def write(path, megabytes):
    with pyarrow.csv.CSVWriter(path, pa.schema({"text": pa.large_string(), "label": pa.int64()})) as writer:
        for table in generated(megabytes):
            writer.write(table)
    return path


def hashing(batches, classes):
    vectorizer, model = HashingVectorizer(alternate_sign=False), MultinomialNB(alpha=0.01)
    for batch in batches:
        model.partial_fit(vectorizer.transform(batch["text"]), batch["label"], classes=classes)
    return lambda texts: model.predict(vectorizer.transform(texts))


def train(path, *options):
    """The seconds and peak MB of the whole command."""
    start = time.perf_counter()
    command = [*SWEETBAY, "train", path, "-o", path.with_suffix(".model"), *options]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def on_workers(count, folder):
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "env": {"NUMBA_NUM_THREADS": "1"}, "memory_limit": None}
    with LocalCluster(n_workers=count, threads_per_worker=1, processes=True, **options) as local, Client(local):
        data = dd.read_parquet(folder, split_row_groups=False)
        cluster.fit(Classifier(), data.head(200, compute=False).repartition(npartitions=4), label="label")
        return seconds(lambda: cluster.fit(Classifier(), data, label="label"))


def streaming():
    heading("500 MB of generated text")
    with tempfile.TemporaryDirectory() as folder:
        path = write(Path(folder, "texts.csv"), 500)
        train(write(Path(folder, "warm-up.csv"), 1), "--max-terms=100000")
        peer = seconds(lambda: hashing(pd.read_csv(path, chunksize=TEXTS_A_BATCH), range(CLASSES)))
        report("sweetbay train, beside HashingVectorizer and partial_fit", train(path)[0], peer, 5)
        (parts := Path(folder, "parts")).mkdir()
        for number, frame in enumerate(pd.read_csv(path, chunksize=5 * TEXTS_A_BATCH)):
            frame.to_parquet(parts / f"{number}.parquet", index=False)
        rounds = [[on_workers(count, parts) for count in (2, 1)] for _ in range(3)]
        report("two single-thread Dask workers, beside one", *np.median(rounds, axis=0).tolist(), 1.5)
        halves = [pd.read_parquet(parts / f"{number}.parquet") for number in (0, 1)]
    counting = seconds(lambda: Classifier().partial_fit(halves[0]["text"], halves[0]["label"]))
    first, second = (Classifier().partial_fit(half["text"], half["label"])._model for half in halves)
    terms = sum(len(table.vocabulary) for table in second.counts.views["text"].tables.values())
    imdb = text_set("imdb")
    reviews = pd.DataFrame({"text": imdb.train, "label": imdb.labels})
    batches = [reviews[start : start + 1000] for start in range(0, len(reviews), 1000)]
    heading("Costs, and accuracy when streaming", "what", "measured")
    row("counting, on both cores", f"{halves[0]['text'].str.len().sum() / 1e6 / counting:.0f} MB a second")
    row("merging, on one", f"{seconds(lambda: first.merge(second)) / terms * 1e6:.2f} s a million terms")
    ours = Classifier().fit_batches(batches, label="label").score(imdb.test, imdb.truth)
    theirs = np.mean(hashing(batches, sorted(set(imdb.labels)))(imdb.test) == imdb.truth)
    row("IMDB in batches of 1,000: Sweetbay; HashingVectorizer", f"{ours:.1%}; {theirs:.1%}")


def five_gigabytes():
    heading("sweetbay train on generated text", "size", "time", "peak memory")
    with tempfile.TemporaryDirectory() as folder:
        for megabytes in (500, 5000):
            taken, peak = train(write(Path(folder, "texts.csv"), megabytes))
            row(f"{megabytes:,} MB", duration(taken), f"{peak:,.0f} MB")

"""The public data sets that benchmarks and some tests read in place. docs/performance.md describes the folder."""

import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pyarrow.parquet as pq

DATA = Path(os.environ.get("SWEETBAY_DATA", Path(__file__).parents[2] / "shared" / "data"))

LONG_TEXTS = ["20newsgroups", "imdb", "reuters8"]
SHORT_TEXTS = ["sst2", "rt-polarity", "trec-questions", "banking77", "sms-spam", "germeval", "thucnews-titles"]


class Split(NamedTuple):
    train: list
    labels: list
    test: list
    truth: list


@cache
def text_set(name):
    table = pq.read_table(DATA / "text" / f"{name}.parquet").to_pydict()
    parts = [
        [value for value, split in zip(table[column], table["split"], strict=True) if split == part]
        for part in ("train", "test")
        for column in ("text", "label")
    ]
    return Split(*parts)

"""Whether explanations agree with deleting words, and how well `audit` finds labels that were changed."""

import random
from functools import partial

import numpy as np
import pyarrow.parquet as pq

import sweetbay
from benchmarks.datasets import DATA, text_set
from benchmarks.timing import duration, heading, medians, row, seconds
from sweetbay import Classifier
from sweetbay.text.token_rule import token_positions, tokens

STRONG = 0.25  # Log-odds, either way.
IN_A_PATTERN = "banking77, each to the next class"


def deletion_effects(model, text, why, parts):
    """How far the log-odds fall without each part's word, wherever it stands in the text."""
    written = [(text[start:end], tokens(text[start:end])) for start, end in token_positions(text)]
    shortened = [" ".join(word for word, own in written if own != gone) for gone in (tokens(p.text) for p in parts)]
    label, rival = map(model.classes_.tolist().index, (why.label, why.runner_up))
    logs = model.predict_log_proba(shortened)
    return why.log_odds - (logs[:, label] - logs[:, rival])


def signs(model, texts):
    """For each strong weight of a single word: whether deleting the word shows the other sign."""
    wrong = []
    for text in texts:
        why = model.explain(text)
        if strong := [part for part in why.contributions if abs(part.weight) >= STRONG and len(tokens(part.text)) == 1]:
            wrong += list(deletion_effects(model, text, why, strong) * [part.weight for part in strong] < 0)
    return np.array(wrong)


def explanations(split=text_set):
    heading("Strong word weights with the wrong sign", "texts", "strong weights", "wrong", "goal")
    data = {name: split(name) for name in ("sms-spam", "imdb", "banking77")}
    models = {name: Classifier().fit(own.train, own.labels) for name, own in data.items()}
    tests = {name: random.Random(0).sample(own.test, min(len(own.test), 1400)) for name, own in data.items()}
    joined = [" ".join(tests["imdb"][start : start + 10]) for start in range(0, 400, 10)]
    for title, name, texts in [
        ("sms-spam", "sms-spam", tests["sms-spam"]),
        ("imdb", "imdb", tests["imdb"][:500]),
        ("banking77", "banking77", tests["banking77"]),
        ("imdb, ten reviews as one", "imdb", joined),
    ]:
        wrong = signs(models[name], texts)
        row(
            f"{title} ({len(texts):,})",
            f"{len(wrong):,}",
            f"{wrong.mean():.2%}",
            "1%" + " MISSED" * int(wrong.mean() > 0.01),
        )

    heading("Time to explain", "texts", "a row alone", "a row among 300")
    for name, model in models.items():
        texts = tests[name][:300]
        alone = seconds(lambda model=model, texts=texts: list(map(model.explain, texts)))
        row(name, duration(alone / 300), duration(seconds(partial(model.explain, texts)) / 300))
    heading("Time to explain one long text", "words", "time")
    words = " ".join(tests["imdb"]).split()
    for count in (1000, 10_000, 100_000):
        row(f"{count:,}", duration(seconds(partial(models["imdb"].explain, " ".join(words[:count])))))


def with_changed_labels(labels, at_random=True):
    """Every twentieth label becomes a random other one, or else the next in the alphabet."""
    classes, codes = np.unique(labels, return_inverse=True)
    steps = np.random.default_rng(0).integers(1, len(classes), len(codes[::20])) if at_random else 1
    codes[::20] = (codes[::20] + steps) % len(classes)
    return classes[codes]


def audits():
    heading(
        "Auditing, with every twentieth label changed",
        *("data", "rows", "listed before the change", "changed", "listed", "changed ones found"),
        *("changed among the first", "audit", "fit"),
    )
    data = {name: text_set(name)[:2] for name in ("banking77", "sms-spam", "trec-questions", "imdb")}
    for name in ("satimage", "adult"):
        table = pq.read_table(DATA / "work-tables" / f"{name}.parquet")
        data[name] = table.drop_columns("label"), table["label"].to_pylist()
    data[IN_A_PATTERN] = data["banking77"]
    for name, (X, labels) in data.items():
        y, changed = with_changed_labels(labels, at_random=name != IN_A_PATTERN), -(-len(labels) // 20)
        is_changed = sweetbay.audit(X, y)["row"].to_numpy() % 20 == 0
        first = is_changed[: len(labels) // 20]
        row(
            *(name, f"{len(y):,}", f"{len(sweetbay.audit(X, labels)) / len(y):.1%}", f"{changed:,}"),
            *(f"{len(is_changed):,}", f"{is_changed.sum() / changed:.0%}", f"{first.mean():.1%} of {len(first):,}"),
            *map(duration, medians(partial(sweetbay.audit, X, y), partial(Classifier().fit, X, y))),
        )

"""Learning from unlabelled rows, and labelling the least sure ones. Each beside the same labelled rows without that."""

import re
from functools import partial

import numpy as np
import pyarrow as pa

from benchmarks.datasets import LONG_TEXTS, SHORT_TEXTS, text_set
from benchmarks.footprint import added_peak, in_new_process
from benchmarks.tables import splits
from benchmarks.timing import duration, heading, medians, row
from sweetbay import Classifier, evaluate
from sweetbay.model.least_sure import LeastSure
from sweetbay.model.model import Model, Settings
from sweetbay.model.settling import Examples
from sweetbay.model.unlabelled.in_memory import fit_with_unlabelled

TEXT_SETS = LONG_TEXTS + SHORT_TEXTS
ROUNDS, ROWS_A_ROUND, POOL = 5, 20, 3000


def drawn(labels, count, seed):
    """The positions of so many rows, or three times the classes if that is more, and of all others."""
    order = np.random.default_rng(seed).permutation(len(labels))
    return np.split(order, [max(count, 3 * len(set(labels)))])


def arrays(data):
    return np.array(data.train, object), np.array(data.labels)


def judged(model, data):
    result = evaluate(model, data.test, data.truth)
    return 100 * result.accuracy, 100 * result.calibration_error


def with_report(X, y, unlabelled):
    """A classifier, and the accuracy that `train --unlabelled` would print."""
    classifier = Classifier()
    classifier._model = Model(Settings())
    return classifier, 100 * fit_with_unlabelled(classifier._model, Examples(X, y), unlabelled).held_out.accuracy


def _with_labels(count, split, seeds=3):
    title = f"{count:,} labels and the rest unlabelled: accuracy and calibration error, %"
    heading(title, "set", "labelled rows alone", "with the unlabelled", "reported")
    figures = []
    for name in TEXT_SETS:
        data, runs = split(name), []
        X, y = arrays(data)
        for seed in range(seeds):
            labelled, others = drawn(y, count, seed)
            model, reported = with_report(X[labelled], y[labelled], X[others])
            runs.append([*judged(Classifier().fit(X[labelled], y[labelled]), data), *judged(model, data), reported])
        figures.append(np.mean(runs, axis=0))
        row(name, *"{:.1f}, {:.1f}|{:.1f}, {:.1f}|{:.1f}".format(*figures[-1]).split("|"))
    row("**mean**", *"{:.1f}, {:.1f}|{:.1f}, {:.1f}|{:.1f}".format(*np.mean(figures, axis=0)).split("|"))


def sixty_labels(split=text_set):
    _with_labels(60, split)
    data = split("20newsgroups")
    classes = sorted(set(data.labels))
    names = [re.sub(r"[.-]", " ", label) for label in classes]
    heading("20 Newsgroups from its class names: accuracy and calibration error, %", "alone", "with the unlabelled")
    models = (Classifier().fit(names, classes, unlabelled=rows) for rows in (None, data.train))
    row(*("{:.1f}, {:.1f}".format(*judged(model, data)) for model in models))


def thousand_labels(split=text_set):
    _with_labels(1000, split)


def unlabelled_tables(seeds=3):
    heading("Tables with 60 labels: accuracy, %", "set", "labelled rows alone", "with the unlabelled")
    figures = []
    for name, [(X, y, test, truth)] in splits("work-tables", 1):
        runs = []
        for seed in range(seeds):
            labelled, others = drawn(y, 60, seed)
            if len(set(y[labelled])) < 2:  # Unlabelled rows are then refused.
                continue
            fit = partial(Classifier().fit, X.iloc[labelled], y[labelled])
            runs.append([100 * fit(unlabelled=rows).score(test, truth) for rows in (None, X.iloc[others])])
        figures.append(np.mean(runs, axis=0))
        row(name, *(f"{figure:.1f}" for figure in figures[-1]))
    row("**mean**", *(f"{figure:.1f}" for figure in np.mean(figures, axis=0)))


def _after_rounds(data, seed, uses_unlabelled, chooses):
    """The accuracy after the rounds, which start from 60 random rows."""
    X, y = arrays(data)
    labelled, others = drawn(y, 60, seed)
    others = others[:POOL]

    def fitted():
        return Classifier().fit(X[labelled], y[labelled], unlabelled=X[others] if uses_unlabelled else None)

    for _ in range(ROUNDS):
        chosen = others[:ROWS_A_ROUND]
        if chooses:
            chooser = LeastSure(fitted()._model, ROWS_A_ROUND)
            chooser.add(pa.table({"row": others}), pa.table({"text": X[others]}))
            chosen = chooser.result()["row"].to_numpy()
        labelled, others = np.append(labelled, chosen), others[~np.isin(others, chosen)]
    return 100 * fitted().score(data.test, data.truth)


def least_sure(split=text_set, seeds=3):
    title = f"{ROUNDS} rounds of {ROWS_A_ROUND} labels, from {POOL:,} rows: accuracy, %"
    heading(title, "set", "random", "least sure", "random, unlabelled too", "least sure, unlabelled too")
    figures, ways = [], [(False, False), (False, True), (True, False), (True, True)]
    for name in TEXT_SETS:
        data = split(name)
        figures.append([np.mean([_after_rounds(data, seed, *way) for seed in range(seeds)]) for way in ways])
        row(name, *(f"{figure:.1f}" for figure in figures[-1]))
    row("**mean**", *(f"{figure:.1f}" for figure in np.mean(figures, axis=0)))


def peaks_of_copies(copies):
    """In MB: of fitting with labels, and without. The texts are in memory already."""
    data = text_set("imdb")
    X, y = pa.array(data.train * copies, pa.large_string()), np.tile(data.labels, copies)
    labelled = drawn(data.labels, 60, 0)[0]
    few = partial(Classifier().fit, X.take(labelled), y[labelled])
    few(unlabelled=X[:20_000])
    return added_peak(lambda: Classifier().fit(X, y)), added_peak(lambda: few(unlabelled=X))


def unlabelled_speed():
    heading("Fitting a set, with all labels and with 60", "set", "all labels", "60 labels", "times as long", "at most")
    sets = [(name, *arrays(text_set(name))) for name in TEXT_SETS]
    sets += [(name, X, y) for name, [(X, y, *_)] in splits("work-tables", 1) if name in ("adult", "hotel-bookings")]
    for name, X, y in sets:
        labelled, others = (getattr(X, "iloc", X)[rows] for rows in drawn(y, 60, 0))
        few = partial(Classifier().fit, labelled, y[drawn(y, 60, 0)[0]], unlabelled=others)
        with_few, with_all = medians(few, partial(Classifier().fit, X, y))
        ratio = with_few / with_all
        row(name, duration(with_all), duration(with_few), f"{ratio:.1f}", "4 MISSED" if ratio > 4 else "4")
    heading("Peak memory added by fitting copies of imdb, MB", "rows", "all labels", "60 labels")
    for copies in (1, 8):
        row(f"{25_000 * copies:,}", *(f"{peak:.0f}" for peak in in_new_process(peaks_of_copies, copies)))

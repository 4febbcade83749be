"""The runs of expectation maximisation: the model's own, and one without each part of the judged rows."""

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.compute.threads import in_threads
from sweetbay.model import cells as cell_forms
from sweetbay.model.counts import Counts
from sweetbay.model.tuning.fold_scores import FoldScores
from sweetbay.model.tuning.sample import Sample
from sweetbay.model.unlabelled import expectation, shares, weighing
from sweetbay.model.unlabelled.counting import SoftCounts
from sweetbay.model.unlabelled.expectation import Runs
from sweetbay.model.unlabelled.rows import Rows
from sweetbay.model.unlabelled.terms import TermRows, term_rows
from sweetbay.model.unlabelled.weighing import PARTS

_CLASSES_FOR_THREADS = 25  # With fewer, the runs are faster together.
_SEED_WEIGHT = 3.0  # Of a labelled row in the anchor of a part. Few rows need more than 1 to outweigh the smoothing.


def soft_labels(
    counts: Counts, rows: Rows, classes: Array, mix: Array, doubt: float, sample: Sample, judged: FoldScores | None
) -> tuple[Runs, FoldScores | None]:
    """The first run is the model's own. The judged rows get their soft scores from the others."""
    tables = _term_tables(counts, rows, sample, judged)
    anchors = _anchors(tables, rows, classes, judged)
    runs = _maximised(tables, anchors, mix, doubt)
    return runs, judged and _with_soft_scores(judged, runs, anchors, classes, len(counts.classes))


def _term_tables(counts: Counts, rows: Rows, sample: Sample, judged: FoldScores | None) -> list[TermRows]:
    """Of the unlabelled rows, and then the judged ones."""
    views = SoftCounts(counts).views

    def of_column(name: str) -> list[TermRows]:
        cells = rows.cells[name]
        if judged is not None:
            cells = cell_forms.join(cells, cell_forms.take(sample.batch.cells[name], judged.rows))
        return list(term_rows(views[name].counted, cells))

    return [table for tables in in_threads(of_column, list(views)) for table in tables]


def _anchors(tables: list[TermRows], rows: Rows, classes: Array, judged: FoldScores | None) -> Array:
    """(rows, runs, classes). The first run has the labelled model's. Then comes one for each part of the judged rows.

    Asking a model without that part about every row would take too long, and an encoder far too long. So those anchors
    are naive Bayes on the other parts' terms, made as sure of itself as the labelled model is.
    """
    own = rows.evidence[:, None]
    if judged is None:
        return own
    is_seed = judged.folds[:, None] % PARTS != np.arange(PARTS)
    seeds = np.zeros((len(own) + len(is_seed), PARTS, len(classes)), np.float32)
    seeds[len(own) + np.arange(len(is_seed)), :, classes.searchsorted(judged.labels)] = _SEED_WEIGHT * is_seed
    scores = expectation.score(tables, seeds)[: len(own)]
    scores -= scores.mean(0)
    return np.concatenate([own, scores * expectation.scales(scores, expectation.lead(own)[0])[:, None]], axis=1)


def _maximised(tables: list[TermRows], anchors: Array, mix: Array, doubt: float) -> Runs:
    if anchors.shape[2] < _CLASSES_FOR_THREADS:
        return expectation.maximise(tables, anchors, mix, doubt)
    each = in_threads(lambda run: expectation.maximise(tables, anchors[:, [run]], mix, doubt), range(anchors.shape[1]))
    labels, scores, scales, offsets, mixes = zip(*each, strict=True)
    return Runs(np.hstack(labels), np.hstack(scores), np.hstack(scales), np.vstack(offsets), np.vstack(mixes))


def _with_soft_scores(judged: FoldScores, runs: Runs, anchors: Array, classes: Array, width: int) -> FoldScores:
    """Each row is scored by the run that lacked its part. Each of its two scores gets the offsets that go with it."""
    own_run, of_anchors = 1 + judged.folds % PARTS, shares.balancing_offsets(anchors, runs.shares)
    labelled_offsets, soft = np.zeros(width), np.zeros((len(own_run), width))
    labelled_offsets[classes] = of_anchors[0] - np.log(runs.shares[0])
    soft[:, classes] = (
        runs.scores[len(anchors) + np.arange(len(own_run)), own_run] + (runs.offsets - of_anchors)[own_run]
    )
    return weighing.with_scores(judged, labelled_offsets, soft)

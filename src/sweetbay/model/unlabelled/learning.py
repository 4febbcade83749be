"""Add unlabelled rows to a model that has just been fitted to its labelled ones.

1. The labelled model gives its opinion of a bounded sample of them: the anchor.
2. Expectation maximisation turns that into soft labels, and held-out labelled rows say how much those count.
3. The sample is counted. Every other row is then labelled by the sample's counts, and counted once.
"""

from collections.abc import Iterable, Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sweetbay.columns import spec
from sweetbay.columns.documents import cut
from sweetbay.columns.tables import Table
from sweetbay.compute.kernel import Array
from sweetbay.compute.threads import in_threads
from sweetbay.model import cells as cell_forms
from sweetbay.model.cells import Cells
from sweetbay.model.counts import Counts
from sweetbay.model.model import Model
from sweetbay.model.predictor import Predictor
from sweetbay.model.priors import log_prior, log_shares
from sweetbay.model.tuning.fold_scores import FoldScores
from sweetbay.model.tuning.limits import curves_of
from sweetbay.model.tuning.sample import Sample
from sweetbay.model.unlabelled import expectation, shares, weighing
from sweetbay.model.unlabelled.counting import SoftCounts, countable_columns
from sweetbay.model.unlabelled.expectation import Runs
from sweetbay.model.unlabelled.pool import MOST_BYTES, MOST_ROWS, Pool, row_sizes
from sweetbay.model.unlabelled.terms import TermRows, term_rows
from sweetbay.model.unlabelled.weighing import PARTS, Accuracy
from sweetbay.model.unread import Unread
from sweetbay.model.views.soft import Correction
from sweetbay.text.spans import Texts

_MOST_SCORES = 1 << 20  # Rows times classes, of the sample and of a batch of other rows.
_BYTES_WITH_PIECES = 2_000_000  # Pieces give a short text many times as many terms.
_BYTES_AT_ONCE = 1 << 21
_PROBE_ROWS, _ROWS_A_PROBE_ROW = 300, 10
_KEYWORDS = 1 / 4  # Names and keywords are under this share of a usual text's length.
_FEW_KEYWORDS = 0.05
_CLASSES_FOR_THREADS = 25  # With fewer, the runs are faster together.
_UNTESTED_LEAD = 3.0  # In nats. See `expectation.lead`.
_DOUBT_OF_KEYWORDS = 0.25
_WEIGHT_FOR_SHARES = 0.5  # From this weight on, the model is held to the shares of the soft labels.
_SEED_WEIGHT = 3.0  # Of a labelled row in the anchor of a part. Few rows need more than 1 to outweigh the smoothing.


class Outcome(NamedTuple):
    rows: int  # The unlabelled rows that were counted.
    weight: float  # How much they count: 0 if they do not help, and about 1 at most.
    held_out: Accuracy | None  # None if too few labelled rows are examples that can be held out.
    were_chosen: bool  # Whether the labelled rows seem picked, and not drawn at random.


class _Rows(NamedTuple):
    """Some unlabelled rows, and what the labelled model says of them."""

    cells: dict[str, Cells]
    evidence: Array  # (rows, classes): the logits, less the prior

    def with_a_probe_apart(self) -> tuple["_Rows", "_Rows"]:
        """Most of them, and an even choice of the others."""
        is_probe = np.arange(len(self.evidence)) % max(len(self.evidence) // _PROBE_ROWS, _ROWS_A_PROBE_ROW) == 0
        return self._take(np.flatnonzero(~is_probe)), self._take(np.flatnonzero(is_probe))

    def _take(self, rows: Array) -> "_Rows":
        return _Rows({name: cell_forms.take(own, rows) for name, own in self.cells.items()}, self.evidence[rows])


def check_one_label(model: Model) -> None:
    if model.several_labels:
        raise ValueError(
            "Unlabelled rows cannot be learned from where a row has several labels. Train on the labelled rows alone."
        )


def learn_unlabelled(
    model: Model, sample: Sample, held_out: FoldScores, pool: Pool, again: Iterable[pa.Table], unread: Unread
) -> Outcome:
    """`sample` and `held_out` are what `Model.fit` gave. `again` gives the pool's rows once more, or else none."""
    counts, reader = model.counts, _Reader(model, unread)
    classes, log_labelled = reader.classes, log_shares(counts.weights)
    pool.shrink(min(MOST_ROWS, _MOST_SCORES // len(classes)), _most_bytes(counts))
    rows = reduce(_joined, map(reader.read, pool.tables()))
    unread.check()

    are_examples = _are_examples(sample, rows)
    if (judged := weighing.judges(counts, held_out, model.blend, are_examples)) is None:
        # A model of so few rows is not tuned either, and may be far too sure.
        reader.tempering = _UNTESTED_LEAD / max(float(expectation.lead(rows.evidence)), _UNTESTED_LEAD)
        rows = rows._replace(evidence=rows.evidence * np.float32(reader.tempering))
    rows, probe = (rows, None) if pool.kept == pool.rows else rows.with_a_probe_apart()
    mix, doubt = _first_shares(counts, rows, classes, judged, has_keywords=not are_examples.all())
    runs, judged = _soft_labels(counts, rows, classes, mix, doubt, sample, judged)

    has_text = any(isinstance(cells, Texts) for cells in rows.cells.values())
    belief = weighing.OF_TEXTS if has_text else weighing.OF_CELLS
    discount, weight = weighing.weigh(judged, belief, log_labelled).tolist()
    # The less the soft labels count, the more the classes keep the shares that the labelled model gives them.
    own_mix = shares.probabilities(rows.evidence + log_labelled[classes]).mean(0)
    mix = runs.shares[0] + max(1 - weight / _WEIGHT_FOR_SHARES, 0) * (1 - doubt) * (own_mix - runs.shares[0])
    logits = discount * rows.evidence[:, None] + weight * runs.scores[: len(rows.evidence), :1]
    offsets = _offsets(model, classes, logits, mix)

    others = map(reader.read, _in_batches(pool.others(again), len(classes)))
    soft, factor, shift = _counted(counts, classes, rows, runs, probe, others)
    offsets[classes] += weight * shift
    scaled = weight * factor * float(runs.scales[0])
    correction = Correction(scaled, discount * reader.tempering, float(counts.row_count), offsets)
    unread.check()
    accuracy = curves = None
    if judged is not None:
        prior = log_prior(model.settings.priors, counts.classes, counts.weights)
        p = weighing.probabilities(judged, belief, log_labelled, prior)
        accuracy, curves = weighing.accuracy(judged, p), curves_of(counts, judged, p, prior)
    model.blend = model.blend._replace(curves=curves)  # Those of the labelled rows alone no longer hold.
    model.absorb(soft.snapshot(correction))
    return Outcome(reader.rows, weight, accuracy, were_chosen=doubt > 1 / 2)


class _Reader:
    """Reads each row once, as predicting does, and asks the labelled model about it."""

    def __init__(self, model: Model, unread: Unread) -> None:
        self._model, self._unread, self._columns = model, unread, countable_columns(model.counts)
        self.classes = np.flatnonzero(model.counts.rows).astype(np.int32)  # Those that have rows.
        if len(self.classes) < 2:
            raise ValueError("Unlabelled rows need labelled ones of at least two classes. Label a row of each class.")
        if not self._columns:
            raise ValueError(
                "Unlabelled rows need a column of texts, categories, numbers or dates. Train without them."
            )
        self._predictor = Predictor(model.counts, model.blend, None)
        self.rows, self.tempering = 0, 1.0

    def read(self, table: pa.Table) -> _Rows:
        columns = dict(zip(table.column_names, table.columns, strict=True))
        columns |= {name: pa.nulls(len(table)) for name in self._model.counts.schema if name not in columns}
        cells, rows = self._model.read_to_predict(Table(columns, len(table), True), self._unread)
        self.rows += rows
        evidence = self._predictor.logits(cells, rows)[:, self.classes] - self._predictor.head.log_prior[self.classes]
        return _Rows({name: cells[name] for name in self._columns}, (evidence * self.tempering).astype(np.float32))


def _most_bytes(counts: Counts) -> int:
    has_pieces = any(own.broad == spec.TEXT and own.kind != spec.LONG_TEXT for own in counts.schema.values())
    has_long = any(own.kind == spec.LONG_TEXT for own in counts.schema.values())
    return _BYTES_WITH_PIECES if has_pieces and not has_long else MOST_BYTES


def _joined(first: _Rows, second: _Rows) -> _Rows:
    cells = {name: cell_forms.join(own, second.cells[name]) for name, own in first.cells.items()}
    return _Rows(cells, np.concatenate([first.evidence, second.evidence]))


def _in_batches(tables: Iterable[pa.Table], classes: int) -> Iterator[pa.Table]:
    for table in tables:
        sizes = row_sizes(table) + classes * _BYTES_AT_ONCE // _MOST_SCORES
        yield from (table[rows] for rows in cut(sizes, _BYTES_AT_ONCE))


def _are_examples(sample: Sample, rows: _Rows) -> Array:
    """For each labelled row, whether it is a real one. Held-out names or keywords would say nothing of real rows.

    They show as a far larger share of very short texts than the unlabelled rows have.
    """
    texts = [name for name, cells in rows.cells.items() if isinstance(cells, Texts)]
    labelled, others = np.zeros(len(sample.hashes)), np.zeros(len(rows.evidence))
    for name in texts:
        labelled += np.diff(sample.batch.cells[name].offsets)
        others += np.diff(rows.cells[name].offsets)
    limit = _KEYWORDS * np.median(others)
    has_keywords = np.mean(labelled < limit) > 2 * np.mean(others < limit) + _FEW_KEYWORDS
    return labelled >= (limit if has_keywords else 0)


def _first_shares(
    counts: Counts, rows: _Rows, classes: Array, judged: FoldScores | None, has_keywords: bool
) -> tuple[Array, float]:
    """The classes' shares to start from, and how much to doubt them. Only a random draw of rows shows them."""
    drawn, are_equal = shares.from_labels(counts.rows[classes]), not np.ptp(counts.rows[classes])
    if judged is not None:
        unlikeness = _unlikeness(judged, rows, classes, log_shares(counts.weights))
    elif has_keywords:  # How often a keyword occurs says little of how common its class is.
        return drawn, _DOUBT_OF_KEYWORDS
    else:
        unlikeness = float(are_equal)
    return drawn + unlikeness * (shares.shifted(drawn, rows.evidence) - drawn), 1.0 if are_equal else unlikeness


def _unlikeness(judged: FoldScores, rows: _Rows, classes: Array, log_prior: Array) -> float:
    logits = np.full((len(judged.rows), len(log_prior)), -np.inf, np.float32)
    np.put_along_axis(logits, judged.candidates, judged.scores[:, :, 0] + log_prior[judged.candidates], 1)
    others = rows.evidence + log_prior[classes]
    return shares.unlikeness(shares.probabilities(logits[:, classes]), judged.importance, shares.probabilities(others))


def _soft_labels(
    counts: Counts, rows: _Rows, classes: Array, mix: Array, doubt: float, sample: Sample, judged: FoldScores | None
) -> tuple[Runs, FoldScores | None]:
    """The first run is the model's own. The judged rows get their soft scores from the others."""
    tables = _term_tables(counts, rows, sample, judged)
    anchors = _anchors(tables, rows, classes, judged)
    runs = _maximised(tables, anchors, mix, doubt)
    return runs, judged and _with_soft_scores(judged, runs, anchors, classes, len(counts.classes))


def _offsets(model: Model, classes: Array, logits: Array, mix: Array) -> Array:
    """Those that balance the logits. They also carry the unlabelled rows' mix, unless the user has given priors."""
    taken_off = np.log(mix if model.settings.priors is not None else model.counts.rows[classes])
    offsets = np.zeros(len(model.counts.classes))
    offsets[classes] = shares.balancing_offsets(logits, mix)[0] - (taken_off - taken_off.mean())
    return offsets


def _counted(
    counts: Counts, classes: Array, rows: _Rows, runs: Runs, probe: _Rows | None, others: Iterable[_Rows]
) -> tuple[SoftCounts, float, Array]:
    """All rows' soft counts, and the factor and the offsets with which those score as the sample's alone do.

    The weight was found on the sample, and more counts give other scores. The probe shows how, and is counted last.
    """
    of_sample, of_all = SoftCounts(counts), SoftCounts(counts)
    of_sample.add(rows.cells, runs.soft_labels[:, 0], classes)
    if probe is None:
        return of_sample, 1.0, np.zeros(len(classes))

    def scores(soft: SoftCounts, some: _Rows) -> Array:
        return runs.scales[0] * soft.scores(some.cells, len(some.evidence))[:, classes]

    def add(some: _Rows) -> None:
        of_all.add(some.cells, shares.probabilities(some.evidence + scores(of_sample, some) + runs.offsets[0]), classes)

    of_all.add(rows.cells, runs.soft_labels[:, 0], classes)
    for some in others:
        add(some)
    before, after = scores(of_sample, probe), scores(of_all, probe)
    add(probe)
    factor = float(expectation.scales(after[:, None], float(expectation.lead(before)))[0])
    shift = np.median(_centred(before) - factor * _centred(after), axis=0)
    return of_all, factor, shift


def _centred(scores: Array) -> Array:
    return scores - scores.mean(1, keepdims=True)


def _term_tables(counts: Counts, rows: _Rows, sample: Sample, judged: FoldScores | None) -> list[TermRows]:
    """Of the unlabelled rows, and then the judged ones."""
    views = SoftCounts(counts).views

    def of_column(name: str) -> list[TermRows]:
        cells = rows.cells[name]
        if judged is not None:
            cells = cell_forms.join(cells, cell_forms.take(sample.batch.cells[name], judged.rows))
        return list(term_rows(views[name].counted, cells))

    return [table for tables in in_threads(of_column, list(views)) for table in tables]


def _anchors(tables: list[TermRows], rows: _Rows, classes: Array, judged: FoldScores | None) -> Array:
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

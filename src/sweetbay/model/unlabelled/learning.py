"""Add unlabelled rows to a model that has just been fitted to its labelled ones.

1. The labelled model gives its opinion of a bounded sample of them: the anchor.
2. Expectation maximisation turns that into soft labels, and held-out labelled rows say how much those count.
3. The sample is counted. Every other row is then labelled by the sample's counts, and counted once.
"""

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sweetbay.compute.kernel import Array
from sweetbay.model.counts import Counts
from sweetbay.model.model import Model
from sweetbay.model.priors import log_prior, log_shares
from sweetbay.model.tuning.fold_scores import FoldScores
from sweetbay.model.tuning.limits import curves_of
from sweetbay.model.tuning.sample import Sample
from sweetbay.model.unlabelled import expectation, shares, weighing
from sweetbay.model.unlabelled.counting import SoftCounts
from sweetbay.model.unlabelled.expectation import Runs
from sweetbay.model.unlabelled.picking import are_examples, first_shares
from sweetbay.model.unlabelled.pool import MOST_ROWS, Pool
from sweetbay.model.unlabelled.rows import MOST_SCORES, Reader, Rows, in_batches, joined, most_bytes
from sweetbay.model.unlabelled.runs import soft_labels
from sweetbay.model.unlabelled.weighing import Accuracy
from sweetbay.model.unread import Unread
from sweetbay.model.views.soft import Correction
from sweetbay.text.spans import Texts

_UNTESTED_LEAD = 3.0  # In nats. See `expectation.lead`.
_WEIGHT_FOR_SHARES = 0.5  # From this weight on, the model is held to the shares of the soft labels.


class Outcome(NamedTuple):
    rows: int  # The unlabelled rows that were counted.
    weight: float  # How much they count: 0 if they do not help, and about 1 at most.
    held_out: Accuracy | None  # None if too few labelled rows are examples that can be held out.
    were_chosen: bool  # Whether the labelled rows seem picked, and not drawn at random.


def refuse_several_labels(model: Model) -> None:
    if model.several_labels:
        raise ValueError(
            "Unlabelled rows cannot be learned from where a row has several labels. Train on the labelled rows alone."
        )


def learn_unlabelled(
    model: Model, sample: Sample, held_out: FoldScores, pool: Pool, again: Iterable[pa.Table], unread: Unread
) -> Outcome:
    """`sample` and `held_out` are what `Model.fit` gave. `again` gives the pool's rows once more, or else none."""
    counts, reader = model.counts, Reader(model, unread)
    classes, log_labelled = reader.classes, log_shares(counts.weights)
    pool.shrink(min(MOST_ROWS, MOST_SCORES // len(classes)), most_bytes(counts))
    rows = reduce(joined, map(reader.read, pool.tables()))
    unread.check()

    is_example = are_examples(sample, rows)
    if (judged := weighing.judges(counts, held_out, model.blend, is_example)) is None:
        # A model of so few rows is not tuned either, and may be far too sure.
        reader.tempering = _UNTESTED_LEAD / max(float(expectation.lead(rows.evidence)), _UNTESTED_LEAD)
        rows = rows._replace(evidence=rows.evidence * np.float32(reader.tempering))
    rows, probe = (rows, None) if pool.kept == pool.rows else rows.with_a_probe_apart()
    mix, doubt = first_shares(counts, rows, classes, judged, has_keywords=not is_example.all())
    runs, judged = soft_labels(counts, rows, classes, mix, doubt, sample, judged)

    has_text = any(isinstance(cells, Texts) for cells in rows.cells.values())
    belief = weighing.OF_TEXTS if has_text else weighing.OF_CELLS
    discount, weight = weighing.weigh(judged, belief, log_labelled).tolist()
    # The less the soft labels count, the more the classes keep the shares that the labelled model gives them.
    own_mix = shares.probabilities(rows.evidence + log_labelled[classes]).mean(0)
    mix = runs.shares[0] + max(1 - weight / _WEIGHT_FOR_SHARES, 0) * (1 - doubt) * (own_mix - runs.shares[0])
    logits = discount * rows.evidence[:, None] + weight * runs.scores[: len(rows.evidence), :1]
    offsets = _offsets(model, classes, logits, mix)

    others = map(reader.read, in_batches(pool.others(again), len(classes)))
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


def _offsets(model: Model, classes: Array, logits: Array, mix: Array) -> Array:
    """Those that balance the logits. They also carry the unlabelled rows' mix, unless the user has given priors."""
    taken_off = np.log(mix if model.settings.priors is not None else model.counts.rows[classes])
    offsets = np.zeros(len(model.counts.classes))
    offsets[classes] = shares.balancing_offsets(logits, mix)[0] - (taken_off - taken_off.mean())
    return offsets


def _counted(
    counts: Counts, classes: Array, rows: Rows, runs: Runs, probe: Rows | None, others: Iterable[Rows]
) -> tuple[SoftCounts, float, Array]:
    """All rows' soft counts, and the factor and the offsets with which those score as the sample's alone do.

    The weight was found on the sample, and more counts give other scores. The probe shows how, and is counted last.
    """
    of_sample, of_all = SoftCounts(counts), SoftCounts(counts)
    of_sample.add(rows.cells, runs.soft_labels[:, 0], classes)
    if probe is None:
        return of_sample, 1.0, np.zeros(len(classes))

    def scores(soft: SoftCounts, some: Rows) -> Array:
        return runs.scales[0] * soft.scores(some.cells, len(some.evidence))[:, classes]

    def add(some: Rows) -> None:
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

"""How much each score counts. Fitting that on held-out scores replaces smoothing search, weighting and calibration."""

from typing import NamedTuple

import numpy as np

from sweetbay.columns.encoding import places
from sweetbay.compute.kernel import Array
from sweetbay.model import softmax
from sweetbay.model.counts import Counts
from sweetbay.model.folds import MANY_CLASSES, FoldScores, weight_slots
from sweetbay.model.text_view import TextView

_LEAST_ROWS = 16
# Holding a row out makes noise speak against its class, and with few rows a negative weight would cash in on that.
_ROWS_FOR_NEGATIVE_WEIGHTS = 2000
# The stiffness of each pull. That of a text score is in units of the score's variance, and grows as rows get fewer.
_TEXT, _TEXT_TIMES_ROWS, _OWN, _SHARED, _OFFSET = 0.1, 400.0, 3.0, 0.1, 2.0


class Blend(NamedTuple):
    """A column that is not in `weights` has its plain weights, and a class that is not in `classes` the offset 0."""

    weights: dict[str, Array]
    classes: Array
    offsets: Array
    rows: int  # How many it was tuned on.

    def offsets_of(self, classes: Array) -> Array:
        return np.append(self.offsets, 0.0)[places(classes, self.classes)]


PLAIN = Blend({}, np.zeros(0), np.zeros(0), 0)


def tune(counts: Counts, held_out: FoldScores, start: Blend = PLAIN) -> Blend:
    if not (useful := held_out.telling & held_out.fair).all():
        held_out = held_out.take(np.flatnonzero(useful))
    rows = round(held_out.copies.sum())
    if rows < _LEAST_ROWS or len(np.unique(held_out.candidates[:, 0])) < 2:
        return PLAIN
    slots, width = weight_slots(counts), held_out.scores.shape[2]
    offsets = len(counts.classes) if len(counts.classes) <= MANY_CLASSES else 0
    pull = _pull(counts, slots, held_out, rows, offsets)
    theta = pull.centre / 4
    if start.rows:
        for name, slot in slots.items():
            theta[slot] = start.weights[name]
        theta[width:] = start.offsets_of(counts.classes)[:offsets]
    theta = softmax.fit(held_out, log_shares(counts.rows), pull, np.maximum(theta, pull.floor), cold=not start.rows)
    return Blend({name: theta[slot] for name, slot in slots.items()}, counts.classes[:offsets], theta[width:], rows)


def in_proportion(counts: Counts, held_out: FoldScores) -> FoldScores:
    """Rows that users chose, weighted to the classes' shares. Offsets would otherwise learn how they were chosen."""
    labels = held_out.candidates[:, 0]
    given = np.bincount(labels, held_out.copies, len(counts.rows))
    shares = counts.rows / counts.rows.sum()
    if len(given) <= MANY_CLASSES and np.any(lacking := (given == 0) & (shares * given.sum() > 8)):
        label = counts.classes[lacking].tolist()[0]
        raise ValueError(f"These rows have none of the class {label!r}. Tune on a random choice of rows.")
    expected = shares * given.sum()
    skewed = np.abs(given - expected) > 4 * np.sqrt(expected) + 1
    return held_out._replace(copies=held_out.copies * np.where(skewed, expected / np.maximum(given, 1e-9), 1)[labels])


def log_shares(rows: Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.log(rows / rows.sum())


def _pull(counts: Counts, slots: dict[str, Array], held_out: FoldScores, rows: int, offsets: int) -> softmax.Pull:
    """Toward plain naive Bayes. A table's columns pay for straying from the weight that they share."""
    width = held_out.scores.shape[2]
    centre, stiffness, floor = (np.full(width + offsets, value) for value in (0.0, _OFFSET, -np.inf))
    some = held_out.scores[:: len(held_out.scores) // 1000 + 1].astype(np.float64)
    spread = (some - some.mean(1, keepdims=True)).var((0, 1))
    of_cells = np.zeros(len(centre), bool)
    for name, slot in slots.items():
        centre[slot] = counts.views[name].plain_weights
        floor[slot] = 0 if rows < _ROWS_FOR_NEGATIVE_WEIGHTS else -np.inf
        if isinstance(counts.views[name], TextView):
            stiffness[slot] = (spread[slot] + 1e-3) * (_TEXT + _TEXT_TIMES_ROWS / rows)
        else:
            stiffness[slot], of_cells[slot] = _OWN, spread[slot] > 0
    together = np.outer(of_cells, of_cells) * _OWN**2 / (_OWN * of_cells.sum() + _SHARED)
    return softmax.Pull(centre, np.diag(stiffness) - together, floor)

"""Seven scores of a text for each class, from a table of term counts.

A term's mass m in a class is the class's summed weight of it, times its idf. Its share is m / (the sum of m over
classes + 1/2), and its purity the sum of share ** 2 over classes. With q the row's weight of it times idf, the scores
are, over the row's terms:

SMOOTH       sum of q log((m + 0.3) / (the class's sum of those)): multinomial naive Bayes, well smoothed
SHARP        the same with 0.03: barely smoothed
PURE         sum of q purity log(1 + m / 0.3): terms of few classes count for more
VOTES        sum of q share ** 2
WITHOUT_IDF  sum of (q / idf) log(1 + (m / idf) / 0.1), so that words such as "not" and "who" count
ATTESTED     PURE with purity squared, times log(1 + rows with the term) / 5: pure terms that are no fluke
STRONGEST    the largest share

Each product is of two whole numbers, so the sums are exact and do not depend on how terms are numbered.
"""

import math
from typing import Any

import numpy as np

from sweetbay.compute.kernel import Array, at, kernel, step
from sweetbay.compute.logarithm import quick_log
from sweetbay.model.targets import Targets
from sweetbay.model.views.held_out import HeldOut
from sweetbay.model.views.scaling import Scaling
from sweetbay.model.views.term_counts import (
    LOG_UNIT,
    TermCounts,
    Totals,
    log_of_rows,
)
from sweetbay.model.views.term_walk import GRAIN, RowSums, Term, add_to_rows, next_term, start_rows, top_idf_of
from sweetbay.text.postings import UNIT, Postings

SCORES = 7
SMOOTH, SHARP, PURE, VOTES, WITHOUT_IDF, ATTESTED, STRONGEST = range(SCORES)
SMOOTH_ALPHA, _SHARP_ALPHA, _ALPHA_WITHOUT_IDF = 0.3, 0.03, 0.1

_Plain = tuple[Any, ...]


def score(
    tables: list[TermCounts], texts: int, found: list[Postings], scaling: Scaling, held_out: HeldOut
) -> tuple[Array, Array, Array]:
    """The `sums`, `known` and `distinct` of `RowSums`, each stacked over the tables.

    `found` has the rows' terms in each table. The tables have learned so many `texts`, with the held-out ones.
    """
    classes, rows, holds_out = scaling.classes, len(found[0].distinct), len(held_out.copies) > 0
    top_idf = top_idf_of(texts, held_out)
    whole, floats = np.zeros((3, classes), np.int64), np.empty((4, SCORES * classes))
    sums, tallies = np.zeros((len(tables), rows, SCORES * classes)), np.empty((3, len(tables), rows), np.int64)
    room = whole, floats, sums, tallies, np.empty(rows)
    shared = tuple(scaling), tuple(held_out.targets), held_out[1:]
    for i, (counts, postings) in enumerate(zip(tables, found, strict=True)):
        totals = counts.totals().copy() if holds_out else counts.totals()
        _score_table(i, counts.records, counts.entries, top_idf, tuple(totals), tuple(postings), shared, room)
    return sums, tallies[0], tallies[1]


@kernel
def _score_table(
    table: int,
    records: Array,
    entries: Array,
    top_idf: float,
    totals: _Plain,
    postings: _Plain,
    shared: _Plain,
    room: _Plain,
) -> None:
    """Give the arrays their names. Passing named tuples from Python takes longer than scoring a short text does."""
    (scaling, targets, copies), (whole, floats, sums, tallies, mass) = shared, room
    held_out = HeldOut(Targets(*targets), *copies)
    term = Term(whole[0], whole[1], whole[2], floats[0], floats[1], floats[2], floats[3])
    out = RowSums(sums[table], tallies[0, table], tallies[1, table], tallies[2, table], mass)
    _score(records, entries, Totals(*totals), top_idf, Scaling(*scaling), Postings(*postings), held_out, term, out)


@step
def _score(
    records: Array,
    entries: Array,
    totals: Totals,
    top_idf: float,
    scaling: Scaling,
    postings: Postings,
    held_out: HeldOut,
    term: Term,
    out: RowSums,
) -> None:
    """Work out each term's scores once, for all the rows that have it: `postings[first:stop]`."""
    start_rows(postings, out)
    is_rescaled, stop = False, 0
    for c in range(len(term.classes)):
        is_rescaled |= scaling.to_tuned_mix[c] != 1
        term.presence[c] = 1.0
    while stop < len(postings.terms) and postings.terms[stop] < len(records):
        first = stop
        stop, size, having = next_term(records, entries, postings, first, held_out, totals, term, out)
        if not having:
            continue
        log_having = log_of_rows(having) / LOG_UNIT
        idf = max(top_idf - log_having, 1.0)
        for k in range(size):
            term.masses[k] = term.amounts[k] * (idf / UNIT) * scaling.to_rows[at(term.classes[k])]
        if is_rescaled:
            log_having = quick_log(1 + _rescale(term, size, having, scaling.to_tuned_mix))
        _score_term(term, size, idf, log_having, is_rescaled)
        add_to_rows(term, SCORES, size, idf, postings, first, stop, out)
    _finish(totals, top_idf, scaling, postings.squares, term.values, out)


@step
def _rescale(term: Term, size: int, having: int, factors: Array) -> float:
    """The term as it would be if each class had `factor` times its rows. Return how many rows would have it, if any.

    With half the rows, a term that is in one row would not weigh half as much: half of the time it would be absent. So
    its scores are multiplied by its presence, and its mass where it is present is the scaled mass over the presence.
    For a term in n rows of the class,

        presence = 1 - (1 - factor) / (1 + pace * (n - 1)),    pace = factor * (1 + factor) under 1, and else factor.

    That is `factor` for one row and 1 for many. It is a little under the chance that the term stays, which would
    overrate it, since the log of a mean mass exceeds the mean of the logs.
    """
    total = scaled = 0.0
    for k in range(size):
        total += term.masses[k]
    for k in range(size):
        factor, rows = factors[at(term.classes[k])], max(having * term.masses[k] / total, 1.0)
        pace = factor * (1 + factor) if factor < 1 else factor
        term.presence[k] = 1 - (1 - factor) / (1 + pace * (rows - 1))
        term.masses[k] *= factor
        scaled += term.masses[k]
    return 1 + scaled / total * (having - 1) if total else float(having)


@step
def _score_term(term: Term, size: int, idf: float, log_having: float, is_rescaled: bool) -> None:
    total, squares = 0.0, 0.0
    for k in range(size):
        total, squares = total + term.masses[k], squares + term.masses[k] ** 2
    usual_inverse, grain, without_idf = 1 / (total + 0.5), idf * GRAIN, 1 / (idf * _ALPHA_WITHOUT_IDF)
    for k in range(size):
        presence, on_average = term.presence[k], term.masses[k]
        mass = on_average / presence if is_rescaled else on_average
        inverse = 1 / (total + (mass - on_average) + 0.5) if is_rescaled else usual_inverse
        smooth, share = presence * quick_log(1 + mass * (1 / SMOOTH_ALPHA)), mass * inverse
        purity = (squares + (mass - on_average) * (mass + on_average)) * inverse**2
        attested = purity**2 * log_having * (1 / 5)
        term.values[at(SMOOTH * size + k)] = np.rint(grain * smooth)
        term.values[at(SHARP * size + k)] = np.rint(grain * presence * quick_log(1 + mass * (1 / _SHARP_ALPHA)))
        term.values[at(PURE * size + k)] = np.rint(grain * purity * smooth)
        term.values[at(VOTES * size + k)] = np.rint(grain * presence * share * share)
        term.values[at(WITHOUT_IDF * size + k)] = np.rint(GRAIN * presence * quick_log(1 + mass * without_idf))
        term.values[at(ATTESTED * size + k)] = np.rint(grain * attested * smooth)
        # Where one term is absent another is the strongest, so presence counts only in part.
        term.values[at(STRONGEST * size + k)] = share * math.sqrt(presence) if presence < 1 else share


@step
def _finish(totals: Totals, top_idf: float, scaling: Scaling, squares: Array, log_totals: Array, out: RowSums) -> None:
    """Subtract the log of the class's sum from the two naive Bayes scores, and turn whole numbers into fractions."""
    classes, terms = len(scaling.to_rows), max(totals.terms[0], 1)
    for k in range(STRONGEST * classes):
        log_totals[k] = 0.0
    for c in range(classes):
        class_mass = max(top_idf * totals.amounts[c] - totals.log_weighted[c] / LOG_UNIT, 0.0) / UNIT
        class_mass *= scaling.to_rows[c] * scaling.to_tuned_mix[c]
        log_totals[SMOOTH * classes + c] = math.log(class_mass / SMOOTH_ALPHA + terms)
        log_totals[SHARP * classes + c] = math.log(class_mass / _SHARP_ALPHA + terms)
    for row in range(len(out.sums)):
        factor = math.sqrt(max(squares[row], 1) / max(out.squares[row], 1)) / (GRAIN * UNIT)
        for k in range(STRONGEST * classes):
            out.sums[row, k] = (out.sums[row, k] - out.mass[row] * log_totals[k]) * factor

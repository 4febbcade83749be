"""Seven scores of a text for each class, from a table of term counts.

With m a class's summed weight of a term times the term's idf, q the row's weight times idf, and
share = m / (the sum of m over classes + 1/2), the scores are, over the row's terms:

0. sum of q log((m + 0.3) / (the class's sum of those)): multinomial naive Bayes, well smoothed
1. the same with 0.03: barely smoothed
2. sum of q (sum of share ** 2 over classes) log(1 + m / 0.3): telling terms count for more
3. sum of q share ** 2: each term votes
4. sum of (q / idf) log(1 + (m / idf) / 0.1): without idf, so that words such as "not" and "who" count
5. score 2 with the telling factor squared, times log(1 + rows with the term) / 5: telling terms that are well attested
6. the largest share: the strongest term

Each product is of two whole numbers, so the sums are exact and do not depend on how terms are numbered.
"""

import math
from typing import NamedTuple

import numpy as np

from sweetbay.compute.intrinsics import prefetch
from sweetbay.compute.kernel import Array, at, kernel
from sweetbay.compute.logarithm import quick_log
from sweetbay.likelihoods.term_counts import (
    AMOUNT_BITS,
    AMOUNT_MASK,
    LOG_UNIT,
    LOOK_AHEAD,
    SIZE_BITS,
    SIZE_MASK,
    TermCounts,
    log_of_rows,
)
from sweetbay.text.postings import UNIT, Postings

SCORES = 7
STRONGEST = 6
_SMOOTH, _SHARP, _PLAIN = 0.3, 0.03, 0.1
_GRAIN = float(1 << 20)


class HeldOut(NamedTuple):
    """The rows being scored were learned, this often and with these classes. They are scored as if they were not."""

    labels: Array
    copies: Array


NOTHING_HELD_OUT = HeldOut(np.zeros(0, np.int32), np.zeros(0, np.int64))


def score(counts: TermCounts, learned: int, postings: Postings, held_out: HeldOut, out: Array) -> Array:
    """Fill the zeroed `out`, which is (rows, SCORES * classes). Return how many of each row's terms the table knows."""
    totals, known = counts.totals(), np.zeros(len(out), np.int64)
    classes = totals.shape[1]
    if len(held_out.labels):
        totals, learned = totals.copy(), max(learned - int(held_out.copies.sum()), 0)
    scratch = np.zeros((3, classes), np.int64), np.zeros((3, SCORES * classes)), np.zeros(len(out))
    _score(counts.records, counts.entries, totals, learned, *postings[:3], *held_out, *scratch, out, known)
    return known


@kernel
def _score(
    records: Array,
    entries: Array,
    totals: Array,
    learned: int,
    terms: Array,
    rows: Array,
    weights: Array,
    labels: Array,
    copies: Array,
    scratch: Array,
    floats: Array,
    mass: Array,
    out: Array,
    known: Array,
) -> None:
    classes, top_idf, last = totals.shape[1], math.log(1 + learned) + 1, len(terms) - 1
    owners, amounts, removed = scratch[0], scratch[1], scratch[2]
    masses, values, spread_values = floats[0], floats[1], floats[2]
    stop = 0
    while stop < len(terms) and terms[stop] < len(records):
        first, term = stop, at(terms[stop])
        while stop < len(terms) and terms[stop] == terms[first]:
            stop += 1
        prefetch(records, 2 * terms[at(min(stop + 2 * LOOK_AHEAD, last))])
        prefetch(entries, records[at(min(terms[at(min(stop + LOOK_AHEAD, last))], len(records) - 1)), 0] >> SIZE_BITS)
        start, size, having = records[term, 0] >> SIZE_BITS, records[term, 0] & SIZE_MASK, records[term, 1]
        if not having:
            continue
        for k in range(size):
            owners[k], amounts[k] = entries[at(start + k)] >> AMOUNT_BITS, entries[at(start + k)] & AMOUNT_MASK
        log_having = log_of_rows(having)
        if len(labels):
            for i in range(first, stop):
                removed[at(labels[at(rows[i])])] += weights[i] * copies[at(rows[i])]
                having -= copies[at(rows[i])]
            log_before, log_having = log_having, log_of_rows(max(having, 0))
            for k in range(size):
                c, before = at(owners[k]), amounts[k]
                amounts[k] = max(before - removed[c], 0) if having > 0 else 0
                totals[0, c] += amounts[k] - before
                totals[1, c] += amounts[k] * log_having - before * log_before
            for i in range(first, stop):
                removed[at(labels[at(rows[i])])] = 0
            if having <= 0:
                totals[2, 0] -= 1
                continue

        idf = max(top_idf - log_having / LOG_UNIT, 1.0)
        scale, total, squares = idf / UNIT, 0.0, 0.0
        for k in range(size):
            masses[k] = m = amounts[k] * scale
            total, squares = total + m, squares + m * m
        inverse, grain, plain = 1 / (total + 0.5), idf * _GRAIN, 1 / (idf * _PLAIN)
        telling = squares * inverse**2
        attested = telling**2 * log_having * (1 / (5 * LOG_UNIT))
        for k in range(size):
            m = masses[k]
            smooth, share = quick_log(1 + m * (1 / _SMOOTH)), m * inverse
            values[k] = np.rint(grain * smooth)
            values[at(k + size)] = np.rint(grain * quick_log(1 + m * (1 / _SHARP)))
            values[at(k + 2 * size)] = np.rint(grain * telling * smooth)
            values[at(k + 3 * size)] = np.rint(grain * share * share)
            values[at(k + 4 * size)] = np.rint(_GRAIN * quick_log(1 + m * plain))
            values[at(k + 5 * size)] = np.rint(grain * attested * smooth)
            values[at(k + STRONGEST * size)] = share
        # A term that many rows and classes have is spread over all classes, so that adding it vectorizes.
        spread = classes >= 4 and size * 6 >= classes and stop - first > 2
        if spread:
            for k in range(SCORES * classes):
                spread_values[k] = 0.0
            for k in range(size):
                for s in range(SCORES):
                    spread_values[at(s * classes + owners[k])] = values[at(s * size + k)]
        for i in range(first, stop):
            row, weight = at(rows[i]), float(weights[i])
            known[row] += 1
            mass[row] += weight * np.rint(grain)
            if spread:
                for k in range(STRONGEST * classes):
                    out[row, k] += weight * spread_values[k]
                for k in range(STRONGEST * classes, SCORES * classes):
                    share = spread_values[at(k)]
                    out[row, at(k)] = share if share > out[row, at(k)] else out[row, at(k)]
            else:
                for k in range(size):
                    for s in range(STRONGEST):
                        out[row, at(s * classes + owners[k])] += weight * values[at(s * size + k)]
                    strongest = at(STRONGEST * classes + owners[k])
                    out[row, strongest] = max(out[row, strongest], values[at(STRONGEST * size + k)])

    for c in range(classes):
        class_mass = max(top_idf * totals[0, c] - totals[1, c] / LOG_UNIT, 0.0) / UNIT
        values[c] = math.log(class_mass / _SMOOTH + max(totals[2, 0], 1))
        values[classes + c] = math.log(class_mass / _SHARP + max(totals[2, 0], 1))
    for r in range(len(out)):
        for k in range(STRONGEST * classes):
            out[r, k] = (out[r, k] - (mass[r] * values[k] if k < 2 * classes else 0.0)) / (_GRAIN * UNIT)

"""Walk through the terms of some rows, each term once: to count them, or to score them for all rows that have them."""

import math
from typing import NamedTuple

import numpy as np

from sweetbay.compute.intrinsics import prefetch
from sweetbay.compute.kernel import Array, at, kernel, step
from sweetbay.model.targets import ONE, WEIGHT_BITS, Targets
from sweetbay.model.views.held_out import HeldOut
from sweetbay.model.views.term_counts import (
    AMOUNT_BITS,
    AMOUNT_MASK,
    LOOK_AHEAD,
    SIZE_BITS,
    SIZE_MASK,
    Totals,
    log_of_rows,
)
from sweetbay.text.postings import SQUARE_UNIT, Postings, square_of_weight

GRAIN = float(1 << 20)  # A term's scores are rounded to so many parts of 1.


class RowSums(NamedTuple):
    """What one table says about each row."""

    sums: Array  # (rows, scores * classes)
    known: Array  # (rows,): how many of its distinct terms the table has
    distinct: Array  # (rows,): as in `Postings`, where a term that only held-out rows have is unknown
    squares: Array  # (rows,): likewise
    mass: Array  # (rows,): the sum of q


class Term(NamedTuple):
    """Room to work on one term. Its k-th entry is of the class `classes[k]`."""

    classes: Array
    amounts: Array
    removed: Array  # By class: what the held-out rows put in.
    masses: Array
    presence: Array  # See `term_scores._rescale`.
    values: Array  # Score s of entry k is at s * entries + k.
    spread: Array  # Score s of class c is at s * classes + c.

    @classmethod
    def room(cls, scores: int, classes: int) -> "Term":
        return cls(*np.zeros((3, classes), np.int64), *np.empty((4, scores * classes)))


def top_idf_of(texts: int, held_out: HeldOut) -> float:
    """The idf of a term that no text has. So many `texts` were learned, with the held-out ones."""
    return math.log(1 + (max(texts - int(held_out.copies.sum()), 0) if len(held_out.copies) else texts)) + 1


def as_entries(postings: Postings, targets: Targets) -> tuple[Array, Array, Array, Array]:
    """What these rows add to a table, as `TermCounts.add` takes it."""
    count = len(postings.rows) if targets.is_single else np.diff(targets.starts)[postings.rows].sum()
    narrow, wide = np.empty((2, count), np.int32), np.empty((2, count), np.int64)
    _as_entries(postings, targets, narrow[0], narrow[1], wide[0], wide[1])
    return narrow[0], narrow[1], wide[0], wide[1]


@step
def _amount(term_weight: int, row_weight: int) -> int:
    return max((term_weight * row_weight + ONE // 2) >> WEIGHT_BITS, 1)


@kernel
def _as_entries(
    postings: Postings, targets: Targets, terms: Array, classes: Array, amounts: Array, rows: Array
) -> None:
    count = 0
    for i in range(len(postings.rows)):
        first = targets.starts[at(postings.rows[i])]
        for entry in range(first, targets.starts[at(postings.rows[i] + 1)]):
            terms[at(count)], classes[at(count)] = postings.terms[i], targets.labels[at(entry)]
            amounts[at(count)] = _amount(postings.weights[i], targets.weights[at(entry)])
            rows[at(count)] = entry == first
            count += 1


@step
def start_rows(postings: Postings, out: RowSums) -> None:
    for row in range(len(out.sums)):
        out.known[row], out.mass[row] = 0, 0.0
        out.distinct[row], out.squares[row] = postings.distinct[row], postings.squares[row]


@step
def next_term(
    records: Array,
    entries: Array,
    postings: Postings,
    first: int,
    held_out: HeldOut,
    totals: Totals,
    term: Term,
    out: RowSums,
) -> tuple[int, int, int]:
    """Read the term of `postings[first]` into `term`, without the held-out rows.

    Return where its postings stop, its number of entries, and how many rows have it.
    """
    terms, last, stop, number = postings.terms, len(postings.terms) - 1, first, at(postings.terms[first])
    while stop < len(terms) and terms[stop] == terms[first]:
        stop += 1
    prefetch(records, 2 * terms[at(min(stop + 2 * LOOK_AHEAD, last))])
    prefetch(entries, records[at(min(terms[at(min(stop + LOOK_AHEAD, last))], len(records) - 1)), 0] >> SIZE_BITS)
    start, size, having = records[number, 0] >> SIZE_BITS, records[number, 0] & SIZE_MASK, records[number, 1]
    for k in range(size if having else 0):
        entry = entries[at(start + k)]
        term.classes[k], term.amounts[k] = entry >> AMOUNT_BITS, entry & AMOUNT_MASK
    if having and len(held_out.copies):
        having = _take_out(term, size, having, postings, first, stop, held_out, totals)
        if not having:
            _count_as_unknown(postings, first, stop, out)
    return stop, size, having


@step
def _take_out(
    term: Term, size: int, having: int, postings: Postings, first: int, stop: int, held_out: HeldOut, totals: Totals
) -> int:
    """Subtract the held-out rows from the term's amounts and from the totals. Return how many rows still have it."""
    targets, log_before, is_inexact = held_out.targets, log_of_rows(having), False
    for i in range(first, stop):
        row = at(postings.rows[at(i)])
        having -= held_out.copies[row]
        is_inexact |= held_out.may_have_more[row]
        for entry in range(targets.starts[row], targets.starts[row + at(1)]):
            term.removed[at(targets.labels[at(entry)])] += _amount(postings.weights[at(i)], targets.weights[at(entry)])
    having = max(having, 0)
    log_after = log_of_rows(having)
    for k in range(size):
        c, before = at(term.classes[k]), term.amounts[k]
        # An unlisted near-copy weighs its terms a little otherwise than the row does, and nothing of it may stay.
        left = before - term.removed[c]
        term.amounts[k] = left if having and left > (term.removed[c] // 8 if is_inexact else 0) else 0
        totals.amounts[c] += term.amounts[k] - before
        totals.log_weighted[c] += term.amounts[k] * log_after - before * log_before
    for i in range(first, stop):
        row = at(postings.rows[at(i)])
        for entry in range(targets.starts[row], targets.starts[row + at(1)]):
            term.removed[at(targets.labels[at(entry)])] = 0
    totals.terms[0] -= having == 0
    return having


@step
def _count_as_unknown(postings: Postings, first: int, stop: int, out: RowSums) -> None:
    """A model that lacks a term cannot tell that it repeats, and takes each occurrence for another term."""
    for i in range(first, stop):
        row, occurrences = at(postings.rows[at(i)]), postings.occurrences[at(i)]
        if occurrences > 1:
            out.distinct[row] += occurrences - 1
            out.squares[row] += occurrences * SQUARE_UNIT - square_of_weight(occurrences)


@step
def add_to_rows(
    term: Term, scores: int, size: int, idf: float, postings: Postings, first: int, stop: int, out: RowSums
) -> None:
    """Add the term's values to the rows of `postings[first:stop]`. Of the last score, a row keeps the largest."""
    classes, sums, last = len(term.classes), out.sums, scores - 1
    # A term that many rows and classes have is spread over all classes, so that adding it vectorizes.
    is_spread = classes >= 4 and size * 6 >= classes and stop - first > 2
    if is_spread:
        for k in range(scores * classes):
            term.spread[k] = 0.0
        for k in range(size):
            for s in range(scores):
                term.spread[at(s * classes + term.classes[k])] = term.values[at(s * size + k)]
    for i in range(first, stop):
        row, weight = at(postings.rows[at(i)]), float(postings.weights[at(i)])
        out.known[row] += 1
        out.mass[row] += weight * np.rint(idf * GRAIN)
        if is_spread:
            for k in range(last * classes):
                sums[row, k] += weight * term.spread[k]
            for k in range(last * classes, scores * classes):
                share = term.spread[at(k)]
                sums[row, at(k)] = share if share > sums[row, at(k)] else sums[row, at(k)]
        else:
            for k in range(size):
                for s in range(last):
                    sums[row, at(s * classes + term.classes[k])] += weight * term.values[at(s * size + k)]
                strongest = at(last * classes + term.classes[k])
                sums[row, strongest] = max(sums[row, strongest], term.values[at(last * size + k)])

"""The sample's cells as terms, so that a round of expectation maximisation need not read them anew.

A text's terms are those that its soft view counts. A category's value is a term, and so is a number's quantile bin.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sweetbay.compute.kernel import Array, at, kernel
from sweetbay.model.cells import Cells, Coded
from sweetbay.model.views.date import DateView
from sweetbay.model.views.soft import TEXT_WEIGHT
from sweetbay.model.views.text import TextView
from sweetbay.model.views.view import View
from sweetbay.text import tokens
from sweetbay.text.postings import UNIT, postings
from sweetbay.text.vocabulary import Vocabulary

_BINS = 12


class TermRows(NamedTuple):
    """One table. Term t is in the rows `rows[starts[t] : starts[t + 1]]`.

    Terms of a single row are not listed, since they tell nothing about any other row.
    """

    starts: Array  # (listed terms + 1,)
    rows: Array  # (entries,)
    values: Array  # (entries,): the term's weight in the row, times its idf
    masses: Array  # (2, rows): the sum of each row's values over the listed terms, and over all
    sizes: Array  # (rows,): how much each row adds to the size of its class
    terms: int  # Listed or not.
    weight: float  # Of the table's score.


def term_rows(view: View, cells: Cells) -> Iterator[TermRows]:
    """`view` is a new one of the column's kind. It is left with a vocabulary and no counts."""
    if isinstance(view, TextView):
        yield from _of_texts(view, cells)
    elif isinstance(cells, Coded):
        yield _of_codes(np.append(Vocabulary().add(cells.values.spans()), -1)[cells.codes], view.plain_weights.sum())
    elif isinstance(view, DateView):
        for codes, weight in zip(np.divmod(cells, 24), view.plain_weights, strict=True):
            yield _of_codes(np.nan_to_num(codes, nan=-1).astype(np.int32), weight)
    elif not (is_missing := np.isnan(cells)).all():
        edges = np.unique(np.quantile(cells[~is_missing], np.arange(1, _BINS) / _BINS, method="lower"))
        yield _of_codes(np.where(is_missing, -1, edges.searchsorted(cells)).astype(np.int32), view.plain_weights.sum())


def _of_texts(view: TextView, cells: Cells) -> Iterator[TermRows]:
    words = view.stop_list.remove(tokens.scan(cells))
    sizes = None
    for table, numbered in view.number(words, learn=True):
        if terms := len(table.vocabulary):
            found = postings(*numbered, terms)
            sizes = np.bincount(found.rows, found.weights, cells.size) if sizes is None else sizes
            idf = np.log((1 + cells.size) / np.arange(1.0, cells.size + 2)) + 1
            yield _listed(found.terms, found.rows, found.weights, idf, sizes, terms, TEXT_WEIGHT)


def _of_codes(codes: Array, weight: float) -> TermRows:
    """A code below 0 is a missing cell."""
    order = np.argsort(codes, kind="stable")[np.count_nonzero(codes < 0) :].astype(np.int32)
    weights, ones = np.full(len(order), UNIT, np.int32), np.ones(len(codes) + 1)
    terms = codes[order].astype(np.int32)
    return _listed(terms, order, weights, ones, ones[1:], max(len(np.unique(terms)), 1), float(weight))


def _listed(terms: Array, rows: Array, weights: Array, idf: Array, sizes: Array, count: int, weight: float) -> TermRows:
    """From entries in order of term. `idf` goes by how many rows have a term."""
    starts, kept_rows = np.zeros(count + 1, np.int64), np.empty(len(rows), np.int32)
    values, masses = np.empty(len(rows), np.float32), np.zeros((2, len(sizes)))
    listed = _list_shared_terms(terms, rows, weights, idf, starts, kept_rows, values, masses)
    return TermRows(starts[: listed + 1], kept_rows, values, masses, sizes, count, weight)


@kernel
def _list_shared_terms(
    terms: Array, rows: Array, weights: Array, idf: Array, starts: Array, kept_rows: Array, values: Array, masses: Array
) -> int:
    """Return how many terms are listed."""
    listed = stop = 0
    while stop < len(terms):
        first = stop
        while stop < len(terms) and terms[stop] == terms[first]:
            stop += 1
        is_shared = stop - first > 1
        for i in range(first, stop):
            row, value = at(rows[at(i)]), weights[at(i)] * idf[at(stop - first)] / UNIT
            kept_rows[at(starts[listed] + i - first)], values[at(starts[listed] + i - first)] = row, value
            masses[0, row] += value * is_shared
            masses[1, row] += value
        if is_shared:
            starts[listed + 1] = starts[listed] + stop - first
            listed += 1
    return listed

"""Four scores of a text for each of several labels, from a table of term counts.

A term's precision p for a label is the share of its mass that lies in rows with the label, and its recall r the share
of the label's rows that have it. With q the row's weight of the term times its idf, the scores are:

VOTES      sum of q p ** 2
MATCH      sum of q p r
RECALL     sum of q r
STRONGEST  the largest p

Shares do not grow with the counts, so a blend of them stays right as a model learns.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from sweetbay.compute.kernel import Array, at, kernel
from sweetbay.model.all_rows import ALL_ROWS
from sweetbay.model.views.held_out import HeldOut
from sweetbay.model.views.scaling import Scaling
from sweetbay.model.views.term_counts import LOG_UNIT, TermCounts, Totals, log_of_rows
from sweetbay.model.views.term_walk import GRAIN, RowSums, Term, add_to_rows, next_term, start_rows, top_idf_of
from sweetbay.text.postings import UNIT, Postings

SCORES = 4
VOTES, MATCH, RECALL, STRONGEST = range(SCORES)
FORMS = 3
ITSELF, ROOT, OVER_BEST = range(FORMS)

_Plain = tuple[Any, ...]


class LabelScores(NamedTuple):
    """A score x counts in three forms: as x, as its root, and over the row's best x, by which labels compete a little.

    Then come a constant and the label's prior log-odds, since shares hold much of the prior already.
    """

    sums: Array  # (tables, rows, SCORES, classes)
    log_odds: Array  # (classes,)
    has_evidence: Array  # (rows,)
    coverage: Array  # (rows,): as in `Scores`

    def add_evidence(self, weights: Array, evidence: Array, has_evidence: Array) -> None:
        """As `Scores.add_evidence`."""
        _weigh(self.sums, self._over_best(), self.log_odds, self.has_evidence, weights, evidence)
        has_evidence |= self.has_evidence

    def of_pairs(self, rows: Array, labels: Array) -> Array:
        """As `Scores.of_pairs`."""
        x = self.sums[:, rows, :, labels]
        forms = np.stack([x, np.sqrt(x), x * self._over_best().swapaxes(0, 1)[rows]], axis=-1)
        scores = np.column_stack(
            [forms.reshape(len(rows), len(self.sums) * SCORES * FORMS), np.ones(len(rows)), self.log_odds[labels]]
        )
        return scores * self.has_evidence[rows, None]

    def _over_best(self) -> Array:
        return 1 / (self.sums.max(-1) + 1e-6)


def score(
    tables: list[TermCounts], texts: int, found: list[Postings], scaling: Scaling, held_out: HeldOut
) -> tuple[Array, Array, Array]:
    """As `term_scores.score`."""
    classes, rows = scaling.classes, len(found[0].distinct)
    sums, tallies = np.zeros((len(tables), rows, SCORES * classes)), np.empty((3, len(tables), rows), np.int64)
    term, top_idf = Term.room(SCORES, classes), top_idf_of(texts, held_out)
    to_recall = scaling.to_rows / (scaling.rows + 1) / scaling.to_rows[ALL_ROWS]
    for i, (counts, postings) in enumerate(zip(tables, found, strict=True)):
        out = RowSums(sums[i], tallies[0, i], tallies[1, i], tallies[2, i], np.empty(rows))
        table = counts.records, counts.entries, counts.totals().copy()
        _score(*table, top_idf, scaling.to_rows[ALL_ROWS], to_recall, postings, held_out, term, out)
    return sums, tallies[0], tallies[1]


@kernel
def _score(
    records: Array,
    entries: Array,
    totals: Totals,
    top_idf: float,
    to_rows: float,
    to_recall: Array,
    postings: Postings,
    held_out: HeldOut,
    term: Term,
    out: RowSums,
) -> None:
    start_rows(postings, out)
    stop = 0
    while stop < len(postings.terms) and postings.terms[stop] < len(records):
        first = stop
        stop, size, having = next_term(records, entries, postings, first, held_out, totals, term, out)
        if not having or not size or term.classes[0] != ALL_ROWS:
            continue
        idf = max(top_idf - log_of_rows(having) / LOG_UNIT, 1.0)
        to_precision, grain = 1 / (term.amounts[0] + 0.5 * UNIT / (idf * to_rows)), idf * GRAIN
        for k in range(size):
            precision = term.amounts[k] * to_precision if k else 0.0
            recall = min(precision * having * to_recall[at(term.classes[k])], 1.0)
            term.values[at(VOTES * size + k)] = np.rint(grain * precision * precision)
            term.values[at(MATCH * size + k)] = np.rint(grain * precision * recall)
            term.values[at(RECALL * size + k)] = np.rint(grain * recall)
            term.values[at(STRONGEST * size + k)] = precision
        add_to_rows(term, SCORES, size, idf, postings, first, stop, out)
    for row in range(len(out.sums)):
        factor = math.sqrt(max(postings.squares[row], 1) / max(out.squares[row], 1)) / (GRAIN * UNIT)
        for k in range(STRONGEST * len(to_recall)):
            out.sums[row, k] *= factor


@kernel
def _weigh(
    sums: Array, over_best: Array, log_odds: Array, has_evidence: Array, weights: Array, evidence: Array
) -> None:
    constant, per_log_odds = weights[len(weights) - 2], weights[len(weights) - 1]
    for row in range(len(evidence)):
        if not has_evidence[row]:
            continue
        for c in range(1, len(log_odds)):
            evidence[row, at(c)] += constant + per_log_odds * log_odds[at(c)]
        for table in range(len(sums)):
            for s in range(SCORES):
                first = (table * SCORES + s) * FORMS
                slope = weights[at(first + ITSELF)] + weights[at(first + OVER_BEST)] * over_best[table, row, s]
                of_root = weights[at(first + ROOT)]
                for c in range(len(log_odds)):
                    x = sums[table, row, s, c]
                    evidence[row, c] += slope * x + of_root * math.sqrt(x)

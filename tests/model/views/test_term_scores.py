"""The kernels beside the slow, obvious arithmetic."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sweetbay.model.targets import ONE, Targets
from sweetbay.model.views.held_out import NOTHING_HELD_OUT, HeldOut
from sweetbay.model.views.scaling import Scaling
from sweetbay.model.views.term_counts import TermCounts
from sweetbay.model.views.term_scores import score
from sweetbay.model.views.term_walk import as_entries
from sweetbay.text.postings import UNIT, postings

TERMS = 12


def posted(rows):
    return postings(np.concatenate(rows).astype(np.int32), np.cumsum([0, *map(len, rows)]), TERMS)


def weights(rows):
    counts = np.array([np.bincount(row, minlength=TERMS) for row in rows])
    sublinear = np.where(counts > 0, 1 + np.log(np.maximum(counts, 1)), 0)
    return sublinear / np.linalg.norm(sublinear, axis=1, keepdims=True)


def obvious(learned, labels, row_weights, scale, rows):
    having = (weights(learned) > 0).sum(0)
    idf = (np.log((1 + len(learned)) / (1 + having)) + 1) * (having > 0)
    raw = weights(learned).T @ (np.diag(scale)[labels] * row_weights[:, None])
    # To a model that lacks a term, each occurrence of it is another term.
    repeats = np.array([np.bincount(row, minlength=TERMS) for row in rows])
    sublinear = np.where(repeats > 0, 1 + np.log(np.maximum(repeats, 1)), 0) * (having > 0)
    own = sublinear / np.sqrt((sublinear**2 + repeats * (having == 0)).sum(1, keepdims=True))
    m, q = raw * idf[:, None], own * idf
    share = m / (m.sum(1, keepdims=True) + 0.5)
    purity, smooth = (share**2).sum(1, keepdims=True), np.log1p(m / 0.3)
    scores = [q @ np.log((m + alpha) / (m + alpha)[having > 0].sum(0)) for alpha in (0.3, 0.03)]
    scores += [q @ (purity * smooth), q @ share**2, own @ np.log1p(raw / 0.1)]
    scores += [q @ (purity**2 * smooth * np.log1p(having)[:, None] / 5), (share * (q > 0)[:, :, None]).max(1)]
    return np.stack(scores, axis=1)


@given(st.integers(0, 10**6), st.integers(2, 9))
def test_scores_with_and_without_holding_out(seed, classes):
    rng = np.random.default_rng(seed)
    rows = [rng.zipf(1.5, rng.integers(1, 9)) % TERMS for _ in range(40)]
    labels, found = rng.integers(0, classes, 40).astype(np.int32), posted(rows)
    counts, row_weights, scale = TermCounts(classes), rng.integers(1, 9, 40) / 4, rng.uniform(0.5, 2, classes)
    targets = Targets.single(labels, (row_weights * ONE).astype(np.int64))
    counts.add(*as_entries(found, targets))
    nine = HeldOut(targets.part(slice(0, 9)), np.ones(9, np.int64), np.zeros(9, bool))
    for held_out, first in [(NOTHING_HELD_OUT, 0), (nine, 9)]:
        out, _, _ = score(
            [counts], 40, [posted(rows[:9])], Scaling(np.ones(classes), scale, np.ones(classes)), held_out
        )
        expected = obvious(rows[first:], labels[first:], row_weights[first:], scale, rows[:9])
        np.testing.assert_allclose(out.reshape(expected.shape), expected, rtol=2e-3, atol=2e-3)


def test_each_occurrence_of_an_unknown_term_takes_part_in_the_norm():
    found = posted([np.array([3, -1, -1, -1])])
    assert (found.weights.tolist(), found.distinct.tolist()) == ([UNIT // 2], [4])


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 8), st.integers(-3, 5)), max_size=80))
def test_the_sparse_table_equals_a_dense_one(changes):
    counts, dense, rows = TermCounts(9), np.zeros((600, 9)), np.zeros(600)
    for term, c, amount in [(599, 0, 1), *changes]:
        counts.totals()
        counts.add(np.array([term], np.int32), np.array([c], np.int32), np.array([amount]), np.array([1]))
        dense[term, c], rows[term] = max(dense[term, c] + amount, 0), rows[term] + 1
    assert np.array_equal(counts.dense(np.arange(600)), dense)
    assert np.array_equal(counts.totals()[:2], [dense.sum(0), np.round(np.log1p(rows) * 1024) @ dense])

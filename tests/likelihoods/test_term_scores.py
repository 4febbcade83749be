"""The kernels beside the slow, obvious arithmetic."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sweetbay.likelihoods.term_counts import TermCounts
from sweetbay.likelihoods.term_scores import NOTHING_HELD_OUT, SCORES, HeldOut, score
from sweetbay.text.postings import UNIT, postings

TERMS = 12


def posted(rows):
    return postings(np.concatenate(rows).astype(np.int32), np.cumsum([0, *map(len, rows)]), TERMS)


def weights(rows):
    counts = np.array([np.bincount(row, minlength=TERMS) for row in rows])
    sublinear = np.where(counts > 0, 1 + np.log(np.maximum(counts, 1)), 0)
    return sublinear / np.linalg.norm(sublinear, axis=1, keepdims=True)


def obvious(learned, labels, classes, rows):
    having = (weights(learned) > 0).sum(0)
    idf = (np.log((1 + len(learned)) / (1 + having)) + 1) * (having > 0)
    raw = weights(learned).T @ np.eye(classes)[labels]
    m, q = raw * idf[:, None], weights(rows) * idf
    share = m / (m.sum(1, keepdims=True) + 0.5)
    telling, smooth = (share**2).sum(1, keepdims=True), np.log1p(m / 0.3)
    scores = [q @ np.log((m + alpha) / (m + alpha)[having > 0].sum(0)) for alpha in (0.3, 0.03)]
    scores += [q @ (telling * smooth), q @ share**2, weights(rows) @ np.log1p(raw / 0.1)]
    scores += [q @ (telling**2 * smooth * np.log1p(having)[:, None] / 5), (share * (q > 0)[:, :, None]).max(1)]
    return np.stack(scores, axis=1)


@given(st.integers(0, 10**6), st.integers(2, 9))
def test_scores_with_and_without_holding_out(seed, classes):
    rng = np.random.default_rng(seed)
    rows = [rng.zipf(1.5, rng.integers(1, 9)) % TERMS for _ in range(40)]
    labels, found = rng.integers(0, classes, 40).astype(np.int32), posted(rows)
    counts = TermCounts(classes)
    counts.add(found.terms, labels[found.rows], found.weights, np.ones(len(found.rows), int))
    for held_out, first in [(NOTHING_HELD_OUT, 0), (HeldOut(labels[:9], np.ones(9, np.int64)), 9)]:
        out = np.zeros((9, SCORES * classes))
        score(counts, 40, posted(rows[:9]), held_out, out)
        expected = obvious(rows[first:], labels[first:], classes, rows[:9])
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

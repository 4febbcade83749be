import random
import re
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweetbay.text import counting
from sweetbay.text.recipe import Recipe
from sweetbay.text.vocabulary import Vocabulary

# Runs of many lengths put the ends of words, and of letters of several bytes, on both sides of a block's end.
RUNS = st.tuples(st.sampled_from(["a", "a", "é", "猫", " ", "a ", "ab "]), st.sampled_from([1, 1, 2, 3, 31, 61, 64]))
TEXTS = st.lists(st.lists(RUNS, max_size=8).map(lambda runs: "".join(part * n for part, n in runs)), max_size=4)


@given(TEXTS, st.integers(1, 4))
def test_the_scanner_finds_the_words_that_a_pattern_does(texts, shortest):
    spans, indptr = Recipe("word", (1, 1), shortest=shortest).scan(texts)
    expected = [re.findall(rf"\S{{{shortest},}}", text) for text in texts]
    assert spans.tolist() == [word for words in expected for word in words]
    assert np.diff(indptr).tolist() == list(map(len, expected))


@pytest.mark.parametrize("workers", [1, 2, 3, 7])
def test_a_census_is_the_same_however_many_workers_shared_it(monkeypatch, workers):
    monkeypatch.setattr(counting, "in_workers", lambda work, tasks: [work(t, i % workers) for i, t in enumerate(tasks)])
    rng = random.Random(0)
    rows = [[f"{'long-' * (n % 6)}{n}" for n in rng.choices(range(900), k=rng.randrange(60))] for _ in range(60)] + [[]]
    chunks = [[" ".join(row) for row in rows[start : start + 10]] for start in range(0, len(rows), 10)]
    census = counting.Census([chunks], Recipe("word", (1, 1)).scan, Vocabulary)
    occurrences = Counter(term for row in rows for term in row)
    terms, ids = sorted(occurrences), census.terms.in_order(np.arange(len(census.terms)))
    assert census.frequencies(once_a_document=False)[ids].tolist() == [occurrences[term] for term in terms]
    assert census.frequencies(once_a_document=True)[ids].tolist() == [sum(t in row for row in rows) for t in terms]
    vocabulary, parts = census.keep(ids[::2])
    assert vocabulary.tolist() == terms[::2]
    found = [
        {terms[2 * column]: count for column, count in zip(indices[start:end], data[start:end], strict=True)}
        for data, indices, indptr in parts
        for start, end in pairwise(indptr)
    ]
    assert found == [Counter(term for term in row if term in terms[::2]) for row in rows]

import pickle
import random

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sweetbay.text import vocabulary as module
from sweetbay.text.spans import Texts
from sweetbay.text.vocabulary import Vocabulary

TERMS = st.lists(st.text("a\0é", max_size=30) | st.text(st.characters(), max_size=6), max_size=80)


def numbered(terms):
    numbers = {}
    return [numbers.setdefault(term, len(numbers)) for term in terms], numbers


@given(TERMS, TERMS)
def test_it_numbers_terms_as_a_dict_does(learned, asked):
    vocabulary, (ids, numbers) = Vocabulary(1, 1), numbered(learned)
    assert vocabulary.add(Texts.of(learned).spans()).tolist() == ids
    for copy in (vocabulary, pickle.loads(pickle.dumps(vocabulary))):
        assert copy.tolist() == list(numbers)
        assert copy.find(Texts.of(asked + learned).spans()).tolist() == [numbers.get(t, -1) for t in asked + learned]


def test_many_terms_with_long_shared_beginnings_stay_apart_and_sort_as_in_python():
    rng = random.Random(0)
    starts = ["", "http://example.org/", "\0" * 7, "\U0001f600\uffff"]
    terms = [rng.choice(starts) + "".join(rng.choices("ab\0é\ud800", k=rng.randrange(14))) for _ in range(200_000)]
    vocabulary, (ids, numbers) = Vocabulary(), numbered(terms)
    assert vocabulary.add(Texts.of(terms).spans()).tolist() == ids
    assert vocabulary.take(vocabulary.in_order(np.arange(len(vocabulary)))).tolist() == sorted(numbers)


def test_terms_whose_hashes_collide_stay_apart(monkeypatch):
    monkeypatch.setattr(module, "_SEED", np.zeros(2, np.uint64))  # Now eight zero bytes wipe out the hash.
    terms = ["samehead" + "\0" * 8 + f"{n:04}" for n in range(300)]
    assert Vocabulary.of(terms).find(Texts.of(terms).spans()).tolist() == list(range(300))

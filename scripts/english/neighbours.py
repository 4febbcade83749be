"""The English model's pairs and triples: a mixture of Sphinx's everyday English and the manuals."""

from typing import NamedTuple

import numpy as np

from scripts.english.word_list import TECHNICAL
from sweetbay.spelling.context import NO_LIFT, STEPS, ByteMatrix, Context

MOST_ROWS = 1 << 16  # So that a pair's key takes two bytes, and a triple's four.
MOST_PAIRS, MOST_TRIPLES = 1_500_000, 900_000
DISCOUNT = 0.7
# Chosen on typos put into film reviews, banking questions and Linux's documentation.
RAREST = 15.0


class Source(NamedTuple):
    """Shares of single rows, pairs and triples. A pair or a triple is one number, with a digit for each row."""

    singles: np.ndarray
    pairs: np.ndarray
    pair_shares: np.ndarray
    triples: np.ndarray
    triple_shares: np.ndarray

    @classmethod
    def of(cls, grams):
        """From the rows, of shape (grams, n), and the shares of the single words, the pairs and the triples."""
        (rows, shares), pairs, triples = grams
        return cls(np.bincount(rows[:, 0], shares, MOST_ROWS), *_summed(*pairs), *_summed(*triples))

    def share_of(self, pairs):
        """A pair that is not listed is taken to be half as common as chance makes it."""
        places = np.searchsorted(self.pairs, pairs).clip(0, len(self.pairs) - 1)
        chance = self.singles[pairs // MOST_ROWS] * self.singles[pairs % MOST_ROWS]
        return np.where(self.pairs[places] == pairs, self.pair_shares[places], chance / 2)

    def lifts(self):
        heads, tails = self.triples // MOST_ROWS, self.triples % MOST_ROWS**2
        middles = self.singles[heads % MOST_ROWS]
        return np.log(self.triple_shares * middles / (self.share_of(heads) * self.share_of(tails)))


def context(lexicon, twins, sphinx_words, sphinx_grams, manuals):
    counted = {*sphinx_words, *(word for (word,) in manuals.grams[0])}
    words = sorted((counted & lexicon.numbers.keys()) - twins.keys(), key=lambda w: (-_count(lexicon, w), w))
    row_of = {word: row for row, word in enumerate(words[: MOST_ROWS - 1], 1)}
    row_of |= {word: row_of[twin] for word, twin in twins.items() if twin in row_of}
    everyday, technical = _everyday(row_of, sphinx_words, sphinx_grams), _technical(row_of, manuals)

    pairs = np.union1d(everyday.pairs, technical.pairs)
    shares = (1 - TECHNICAL) * everyday.share_of(pairs) + TECHNICAL * technical.share_of(pairs)
    singles = (1 - TECHNICAL) * everyday.singles + TECHNICAL * technical.singles
    affinities = np.log(shares / (singles[pairs // MOST_ROWS] * singles[pairs % MOST_ROWS]))
    kept = _most_telling(shares, affinities + np.log(2), MOST_PAIRS)
    row_count = max(row_of.values()) + 1
    pair_table = ByteMatrix.of(row_count, *divmod(pairs[kept], MOST_ROWS), -np.log(shares[kept]) * STEPS)

    triples, places = np.unique(np.append(everyday.triples, technical.triples), return_inverse=True)
    weights = np.append((1 - TECHNICAL) * everyday.triple_shares, TECHNICAL * technical.triple_shares)
    shares = np.bincount(places, weights)
    lifts = np.bincount(places, weights * np.append(everyday.lifts(), technical.lifts())) / shares
    kept = _most_telling(shares, lifts, MOST_TRIPLES)
    firsts, rest = divmod(triples[kept], MOST_ROWS**2)
    keys = rest // MOST_ROWS * row_count + rest % MOST_ROWS
    triple_table = ByteMatrix.of(row_count, firsts, keys, lifts[kept] * STEPS + NO_LIFT)
    return Context(lexicon, np.array([row_of.get(word, 0) for word in lexicon.words]), pair_table, triple_table, RAREST)


def _everyday(row_of, words, grams):
    """Sphinx stores P(last word | the others). A triple's share is that times the share of its first two words."""
    singles, pairs, triples = grams
    shares = singles.chances / singles.chances[[word != "</s>" for word in words]].sum()
    pair_shares = shares[pairs.words[:, 0]] * pairs.chances
    order = np.argsort(keys := pairs.words @ [len(words), 1])
    heads = order[np.searchsorted(keys, triples.words[:, :2] @ [len(words), 1], sorter=order).clip(0, len(keys) - 1)]
    is_listed = (pairs.words[heads] == triples.words[:, :2]).all(1)
    rows = np.array([row_of.get(word, 0) for word in words])
    triple_shares = (pair_shares[heads] * triples.chances)[is_listed]
    return Source.of(
        [
            (rows[singles.words], shares),
            (rows[pairs.words], pair_shares),
            (rows[triples.words[is_listed]], triple_shares),
        ]
    )


def _technical(row_of, manuals):
    total, grams = manuals.grams[0].total(), []
    for least, counts in enumerate(manuals.grams, 1):
        frequent = {gram: times for gram, times in counts.items() if times >= least}
        rows = np.array([[row_of.get(word, 0) for word in gram] for gram in frequent])
        grams.append((rows, (np.array(list(frequent.values())) - DISCOUNT * (least > 1)) / total))
    return Source.of(grams)


def _summed(rows, shares):
    usable = rows.all(1) & (shares > 0)
    keys, places = np.unique(rows[usable] @ MOST_ROWS ** np.arange(rows.shape[1])[::-1], return_inverse=True)
    return keys, np.bincount(places, shares[usable])


def _most_telling(shares, surprises, count):
    """Those that would be missed most: the frequent ones that differ from what is assumed without them."""
    return np.argsort(-np.sqrt(shares) * np.abs(surprises), kind="stable")[:count]


def _count(lexicon, word):
    return lexicon.counts[lexicon.numbers[word]]

"""Split texts' log-odds among their words and phrases, by what deleting each one does.

A text is divided into parts. A part is a word wherever it occurs, or a phrase of two words that says something else
than they do. Deleting a part takes its pairs and pieces along, so they are in its weight. These effects do not add up
to the text's log-odds, and the remainder is shared out in a way that changes no sign.

Nothing here knows how a text is scored.
"""

from typing import NamedTuple

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.model.explanation import Contribution
from sweetbay.model.views.made_up_texts import BLANK, MadeUpTexts, Scorer
from sweetbay.text import token_rule, tokens
from sweetbay.text.spans import Texts
from sweetbay.text.vocabulary import Vocabulary

# Deleting each part of a text takes quadratic time. So past the first number, parts are deleted from short passages,
# and only the strongest from the whole text.
_MOST_PARTS, _PASSAGE, _STRONGEST = 256, 64, 64
_REPEAT_POWER = 0.25  # A word counts anew in each passage, but less with each repeat in one text.
_FRAME = 5  # Tokens in the made-up text that shows what a word or a pair says alone.
_UNLIKE = 3.0  # A phrase says the opposite of its stronger word, or this many times more or less.
_LEAST_PAIR_EFFECT = 0.5  # Log-odds that a phrase's two words must add to their text by standing side by side.
_LONG = 400  # Tokens. A longer text has the phrases that one of this length would have.
_MOST_GROWTH = 4.0  # Of weights, as they take up the remainder.


class _Parts(NamedTuple):
    """The first two arrays have an item for each occurrence, in order, and the others one for each part."""

    starts: Array  # The occurrence's first token.
    numbers: Array  # Its part.
    rows: Array
    lengths: Array  # In tokens: 1 for a word, and 2 for a phrase.
    alone: Array  # The log-odds of the part without the rest of its text.

    def tokens(self, chosen: Array) -> tuple[Array, Array]:
        """The tokens of the chosen parts, in order, and each one's part."""
        starts, numbers = self.starts[chosen[self.numbers]], self.numbers[chosen[self.numbers]]
        lengths = self.lengths[numbers]
        shifts = starts - (lengths.cumsum() - lengths)
        return np.repeat(shifts, lengths) + np.arange(lengths.sum()), np.repeat(numbers, lengths)


def explain_texts(
    column: str, texts: Texts, stop_list: tokens.StopList, score: Scorer, pairs: Array
) -> list[list[Contribution]]:
    """For each text, contributions that add up to its log-odds between a pair of classes. `pairs` is (texts, 2)."""
    evidence, has_evidence = score(texts)
    totals = np.take_along_axis(evidence, pairs, 1) @ [1.0, -1.0]
    everything = tokens.scan(texts)
    kept = stop_list.kept(everything)
    kept = kept[np.repeat(has_evidence, np.diff(everything.indptr))[kept]]
    found: list[list[Contribution]] = [[] for _ in range(texts.size)]
    if not len(kept):
        return found
    words = everything.take(kept)
    made_up = MadeUpTexts(words, score, evidence.shape[1], pairs)
    parts = _parts(made_up, Vocabulary().add(words.spans).astype(np.int64), np.diff(words.indptr))
    weights, leftovers = share_out(_effects(made_up, parts, words.indptr), parts.alone, parts.rows, totals)

    written = texts.tolist()
    spans = [span for text in written for span in token_rule.token_positions(text)]
    positions: list[list[tuple[int, int]]] = [[] for _ in weights]
    firsts, lasts = kept[parts.starts], kept[parts.starts + parts.lengths[parts.numbers] - 1]
    for part, first, last in zip(parts.numbers.tolist(), firsts.tolist(), lasts.tolist(), strict=True):
        positions[part].append((spans[first][0], spans[last][1]))
    for row, weight, own in zip(parts.rows.tolist(), weights.tolist(), positions, strict=True):
        found[row].append(Contribution(column, written[row][own[0][0] : own[0][1]], weight, tuple(own)))
    for row in np.flatnonzero(np.diff(words.indptr)).tolist():
        if leftovers[row] or not found[row]:
            start, end = spans[kept[words.indptr[row]]][0], spans[kept[words.indptr[row + 1] - 1]][1]
            found[row].append(Contribution(column, written[row][start:end], float(leftovers[row]), ((start, end),)))
    return found


def share_out(effects: Array, alone: Array, rows: Array, totals: Array) -> tuple[Array, Array]:
    """Weights with the signs of the `effects`, and for each row what they leave of its total: mostly 0.

    Words that say the same thing cover for each other, so deleting one shows less than it says. Each part on the
    remainder's side gains (g - 1) times its claim: its effect, plus what it says `alone` if that agrees. Each part on
    the other side is divided by g. With C the sum of claims, O that of the other side and R the remainder's size,

        (g - 1) C + (1 - 1 / g) O = R

    Where that takes a large g, no part deserves the remainder, and some of it is left for the text as a whole.

    >>> share_out(np.array([1.0, 1.0, -2.0]), np.array([0.0, 1.0, 0.0]), np.zeros(3, int), np.array([4.0]))
    (array([ 2.,  3., -1.]), array([0.]))
    """

    def sums(values: Array) -> Array:
        return np.bincount(rows, values, len(totals))

    remainders = totals - sums(effects)
    side = np.sign(remainders)[rows]
    agrees = effects * side > 0
    claims = np.where(agrees, effects * side + np.maximum(alone * side, 0), 0)
    claimed, opposed, needed = sums(claims), sums(np.abs(effects) * ~agrees), np.abs(remainders)
    is_enough = (_MOST_GROWTH - 1) * (claimed + opposed / _MOST_GROWTH) >= needed
    middle = claimed + needed - opposed
    root = np.sqrt(middle**2 + 4 * claimed * opposed)
    with np.errstate(divide="ignore", invalid="ignore"):  # Two forms of one solution. Each is exact where it is used.
        growth = np.where(middle > 0, (middle + root) / (2 * claimed), 2 * opposed / (root - middle))
    growth = np.where(needed == 0, 1, np.where(is_enough, growth, _MOST_GROWTH))[rows]
    weights = np.where(agrees, effects + side * (growth - 1) * claims, effects / growth)
    return weights, np.where(is_enough, 0, totals - sums(weights))


def _parts(made_up: MadeUpTexts, words: Array, lengths: Array) -> _Parts:
    """`words` gives equal tokens one number, and `lengths` has each row's tokens. An unknown word is in no part."""
    rows, each = made_up.rows, np.arange(len(words))
    alone, is_known = _said_alone(made_up, words, each, [BLANK, 0, BLANK, BLANK, BLANK])
    phrases, together = _phrases(made_up, words, alone, is_known, lengths)
    alone[phrases], is_known[phrases + 1] = together, False
    second_words = np.zeros(len(words), np.int64)
    second_words[phrases] = 1 + words[phrases + 1]
    starts = each[is_known]
    _, wordings = np.unique((words * (len(words) + 1) + second_words)[starts], return_inverse=True)
    _, examples, numbers = np.unique(rows[starts] * len(words) + wordings, return_index=True, return_inverse=True)
    order = examples.argsort()  # Parts go by their first occurrence, whatever other rows there are.
    examples = starts[examples[order]]
    return _Parts(starts, order.argsort()[numbers], rows[examples], 1 + (second_words[examples] > 0), alone[examples])


def _said_alone(made_up: MadeUpTexts, keys: Array, starts: Array, frame: list[int]) -> tuple[Array, Array]:
    """The log-odds of a frame at each of the `starts`, and whether it has evidence. Equal `keys` are scored once.

    In the frame, 0 stands for the token at the start and 1 for the next.
    """
    if not len(starts):
        return np.zeros(0), np.zeros(0, bool)
    _, examples, asked = np.unique(keys, return_index=True, return_inverse=True)
    frames = np.where(np.equal(frame, BLANK), BLANK, starts[examples, None] + frame)
    return made_up.in_frames(frames, asked, made_up.rows[starts])


def _phrases(made_up: MadeUpTexts, words: Array, alone: Array, is_known: Array, lengths: Array) -> tuple[Array, Array]:
    """The first tokens of the pairs that say something else than their words, and what they say. None overlap."""
    rows = made_up.rows
    starts = np.flatnonzero((rows[:-1] == rows[1:]) & is_known[:-1] & is_known[1:])
    keys = words[starts] * len(words) + words[starts + 1]
    together, _ = _said_alone(made_up, keys, starts, [BLANK, 0, 1, BLANK, BLANK])
    stronger = np.where(np.abs(alone[starts]) >= np.abs(alone[starts + 1]), alone[starts], alone[starts + 1])
    agreement = together * np.sign(stronger)
    is_unlike = (agreement * _UNLIKE <= np.abs(stronger)) | (agreement >= _UNLIKE * np.abs(stronger))
    starts, keys, together = starts[is_unlike], keys[is_unlike], together[is_unlike]

    apart, _ = _said_alone(made_up, keys, starts, [BLANK, 0, BLANK, 1, BLANK])
    # A term's weight falls with the root of its text's length.
    effects = np.abs(together - apart) * np.sqrt(_FRAME / lengths.clip(_FRAME, _LONG))[rows[starts]]
    strong = np.flatnonzero(effects >= _LEAST_PAIR_EFFECT)
    taken, chosen = set[int](), []
    for pair in strong[np.argsort(-effects[strong], kind="stable")].tolist():
        if (start := int(starts[pair])) not in taken:
            taken.update((start - 1, start + 1))
            chosen.append(pair)
    return starts[chosen], together[chosen]


def _effects(made_up: MadeUpTexts, parts: _Parts, indptr: Array) -> Array:
    """How far deleting each part lowers its text's log-odds. For the weaker parts of a long text, an estimate."""
    rows, texts = parts.rows, len(indptr) - 1
    is_exact, effects = (np.bincount(rows) <= _MOST_PARTS)[rows], np.zeros(len(rows))
    if not is_exact.all():
        effects = _effects_in_passages(made_up, parts, ~is_exact, indptr)
        order = np.lexsort((-np.abs(effects), rows))
        is_exact[order[np.arange(len(rows)) - rows.searchsorted(rows) < _STRONGEST]] = True
    own, numbers = parts.tokens(is_exact)
    exact = made_up.deletion_effects(own, (is_exact.cumsum() - 1)[numbers], indptr)
    # The estimates are brought to the scale of the whole text, by least squares on the parts that have both.
    products, squares = (np.bincount(rows[is_exact], effects[is_exact] * x, texts) for x in (exact, effects[is_exact]))
    effects *= (np.maximum(products, 0) / np.where(squares > 0, squares, 1))[rows]
    effects[is_exact] = exact
    return effects


def _effects_in_passages(made_up: MadeUpTexts, parts: _Parts, chosen: Array, indptr: Array) -> Array:
    """For each chosen part, the sum of what deleting it does to each passage of its text."""
    rows, count = made_up.rows, len(chosen)
    lengths = np.diff(indptr)[rows]
    within_row = (np.arange(len(rows)) - indptr[rows]) * (lengths // _PASSAGE + 1) // lengths
    is_first = np.append(True, (np.diff(within_row) != 0) | (np.diff(rows) != 0))
    own, numbers = parts.tokens(chosen)
    keys, groups = np.unique(is_first.cumsum()[own] * count + numbers, return_inverse=True)
    effects = made_up.deletion_effects(own, groups, np.append(np.flatnonzero(is_first), len(rows)))
    passages = np.bincount(keys % count, minlength=count)
    return np.bincount(keys % count, effects, count) / np.maximum(passages, 1) ** _REPEAT_POWER

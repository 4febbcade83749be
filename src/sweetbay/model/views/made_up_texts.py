"""Ask a model about texts that are made up from the tokens of real ones: with some deleted, or a few alone."""

from collections.abc import Callable

import numpy as np

from sweetbay.columns.documents import cut
from sweetbay.compute.kernel import Array
from sweetbay.compute.threads import in_threads
from sweetbay.text.scanner import Terms
from sweetbay.text.spans import PADDING, SPACE, Spans, Texts

# Gives the evidence of some texts, which is (texts, classes), and whether each has any.
Scorer = Callable[[Texts], tuple[Array, Array]]

BLANK = -1  # In a frame, it stands for a token that means nothing.
_BLANK_BYTES = np.frombuffer("\u237c ".encode(), np.uint8)  # A symbol that no language or field uses.
_BYTES_AT_ONCE, _SCORES_AT_ONCE = 1 << 17, 1 << 15


class MadeUpTexts:
    """Tokens are numbered through all rows. Each row has its own pair of classes, between which log-odds are given."""

    def __init__(self, words: Terms, score: Scorer, classes: int, pairs: Array) -> None:
        self._score, self._classes, self._pairs = score, classes, pairs
        self.rows = np.repeat(np.arange(len(pairs)), np.diff(words.indptr))  # Of each token.
        data, bounds = words.spans.joined(SPACE)
        end = len(data) - PADDING
        self._data = np.concatenate([data[:end], _BLANK_BYTES, np.zeros(PADDING, np.uint8)])
        self._starts = np.append(bounds[:, 0], [end, end + len(_BLANK_BYTES)])  # The blank is one more token.

    def in_frames(self, frames: Array, asked: Array, rows: Array) -> tuple[Array, Array]:
        """The log-odds of the frame `asked[i]` for the row `rows[i]`, and whether it has any evidence.

        `frames` is (frames, length), and holds tokens and blanks.
        """
        tokens = np.where(frames == BLANK, len(self.rows), frames).ravel()
        return self._log_odds(tokens, tokens + 1, np.arange(len(frames) + 1) * frames.shape[1], asked, rows)

    def deletion_effects(self, tokens: Array, groups: Array, edges: Array) -> Array:
        """For each group of tokens, how far the log-odds of its passage fall without it.

        Token `tokens[i]` is in the group `groups[i]`. Tokens are in order, and groups are numbered from 0 with no gaps.
        Passage p has the tokens from `edges[p]` up to `edges[p + 1]`, and a group lies within one.
        """
        if not len(tokens):
            return np.zeros(0)
        tokens, sizes = tokens[groups.argsort(kind="stable")], np.bincount(groups)
        firsts = sizes.cumsum() - sizes
        passages = edges.searchsorted(tokens[firsts], "right") - 1
        used, passage_of_group = np.unique(passages, return_inverse=True)
        # Deleting n tokens leaves n + 1 stretches. The whole passages follow, as one stretch each.
        starts = np.append(np.insert(tokens + 1, firsts, edges[passages]), edges[used])
        stops = np.append(np.insert(tokens, firsts + sizes, edges[passages + 1]), edges[used + 1])
        indptr = np.concatenate([[0], sizes + 1, np.ones(len(used), int)]).cumsum()
        rows = self.rows[edges[np.append(passages, used)]]
        log_odds, _ = self._log_odds(starts, stops, indptr, np.arange(len(rows)), rows)
        return log_odds[len(sizes) + passage_of_group] - log_odds[: len(sizes)]

    def _log_odds(self, starts: Array, stops: Array, indptr: Array, asked: Array, rows: Array) -> tuple[Array, Array]:
        """Text t joins the stretches from `indptr[t]` up to `indptr[t + 1]`. Only a block of texts exists at a time."""
        stretches = np.column_stack([self._starts[starts], self._starts[stops]])
        sizes = np.add.reduceat(stretches[:, 1] - stretches[:, 0], indptr[:-1])
        order = asked.argsort(kind="stable")
        first_question = asked[order].searchsorted(np.arange(len(indptr)))
        log_odds, has_evidence = np.zeros(len(asked)), np.zeros(len(asked), bool)

        def answer(block: slice) -> None:
            own = indptr[block.start : block.stop + 1]
            data, bounds = Spans(self._data, stretches[own[0] : own[-1]]).joined(SPACE)
            data.flags.writeable = False  # As users' texts are, so that no kernel is compiled anew.
            evidence, has_any = self._score(Texts(data, np.append(bounds[own[:-1] - own[0], 0], bounds[-1, 1])))
            questions = order[first_question[block.start] : first_question[block.stop]]
            texts, pairs = asked[questions] - block.start, self._pairs[rows[questions]]
            log_odds[questions] = evidence[texts, pairs[:, 0]] - evidence[texts, pairs[:, 1]]
            has_evidence[questions] = has_any[texts]

        in_threads(answer, cut(sizes + self._classes * _BYTES_AT_ONCE // _SCORES_AT_ONCE, _BYTES_AT_ONCE))
        return log_odds, has_evidence

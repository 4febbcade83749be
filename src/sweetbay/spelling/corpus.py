"""Texts -> counts of words and of pairs, without the corpus's own typos."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import pairwise

from sweetbay.spelling import words
from sweetbay.spelling.channel import Channel
from sweetbay.spelling.lexicon import LONGEST

_ERROR_RATE = 0.01  # The share of a word's occurrences that may be misspelt.
_TIMES_COMMONER = 200
_SHORTEST_TYPO = 5  # Shorter words are too close to one another to tell.


def count(texts: Iterable[str]) -> tuple[Counter[str], Counter[tuple[str, str]]]:
    """Only words with nothing but space between them are a pair."""
    stretches, neighbours = Counter[str](), Counter[tuple[str, str]]()
    for text in texts:
        if not isinstance(text, str):
            raise TypeError(f"A corpus is made of strings, not of {type(text).__name__}.")
        stretches.update(pieces := text.split())
        neighbours.update(pairwise(pieces))
    counts, pairs, firsts, lasts = Counter[str](), Counter[tuple[str, str]](), {}, {}
    for stretch, times in stretches.items():
        for match in words.in_stretch(stretch):
            if len(word := words.key(match[0])) <= LONGEST:
                counts[word] += times
                if word[1:2] == "'" and len(word) > 4:  # l'été shows été too.
                    counts[word[2:]] += times
                if match.start() == 0:
                    firsts[stretch] = word
                if match.end() == len(stretch):
                    lasts[stretch] = word
    for (first, second), times in neighbours.items():
        if first in lasts and second in firsts:
            pairs[lasts[first], firsts[second]] += times
    return counts, pairs


def typos(channel: Channel, counts: Mapping[str, float]) -> set[str]:
    """Rare words that a far commoner one would be misspelt as about that often."""
    top = max(counts.values())
    rare = [word for word, times in counts.items() if len(word) >= _SHORTEST_TYPO and times * _TIMES_COMMONER <= top]
    found = set()
    for word, ranked in zip(rare, channel.candidates_in(channel.lexicon, rare, count=3, margin=2), strict=True):
        for _, meant, edit_cost in ranked:
            commoner = channel.count(meant) / counts[word]
            if commoner >= _TIMES_COMMONER and commoner * _ERROR_RATE * math.exp(-edit_cost) > 0.25:
                found.add(word)
    return found

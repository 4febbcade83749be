"""What speaks for a typo, and what for a word that the dictionary lacks. Each clue is a number.

The clues come in four groups: the word's spelling, its use in the project, its place, and its likeliest correction.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from sweetbay.spelling.channel import Channel
from sweetbay.spelling.derivation import stems
from sweetbay.spelling.lexicon import LONGEST
from sweetbay.spelling.sightings import Sighting
from sweetbay.spelling.vocabulary import ProjectVocabulary

_ENDINGS = ("s", "d", "ed", "ing", "er", "'s")


class Spelling(NamedTuple):
    letter_cost: float  # -log P(a new word has these letters)
    length: float
    has_two_letters: bool
    has_three_letters: bool
    has_four_letters: bool
    is_rare_word: bool
    has_known_stem: bool
    has_rare_stem: bool
    is_two_words: bool


class Usage(NamedTuple):
    is_repeated: bool
    log_uses: float
    is_in_code: bool
    log_uses_in_code: float
    has_relative: bool  # The project has an inflection of it, or a stem that the dictionary lacks.
    log_project_size: float


class Place(NamedTuple):
    is_capitalised_within_sentence: bool
    is_capitalised_at_start: bool
    is_capitalised_beside_a_capital: bool
    is_listed_name: bool
    is_upper_case: bool
    is_hyphenated: bool
    is_quoted: bool
    known_neighbours: float
    unknown_neighbours: float


class Correction(NamedTuple):
    edit_cost: float  # -log P(typed | meant)
    edit_cost_per_letter: float
    word_cost: float  # -log P(meant), weighted as in the search.
    project_support: float  # How much likelier the project's own counts make it, and...
    neighbour_support: float  # ...its neighbours.
    rivals: float  # -log of its share among the candidates.
    is_jargon: bool
    splits: bool
    adds_apostrophe: bool
    changes_start: bool
    changes_only_the_end: bool
    swaps_letters: bool
    adds_letters: bool


OF_WORD, OF_SIGHTING = Spelling._fields + Usage._fields, Place._fields + Correction._fields


def of_spellings(channel: Channel, words: Sequence[str]) -> list[Spelling]:
    return [_of_spelling(channel, *pair) for pair in zip(words, channel.letters.costs(words), strict=True)]


def _of_spelling(channel: Channel, word: str, letter_cost: float) -> Spelling:
    word, known = word.removesuffix("'s")[:LONGEST], channel.numbers
    size, own_stems = len(word), stems(word)
    has_known_stem = any(stem in known for stem in own_stems)
    return Spelling(
        letter_cost,
        size,
        size <= 2,
        size == 3,
        size == 4,
        word in channel.rare_words,
        has_known_stem,
        not has_known_stem and any(stem in channel.rare_words for stem in own_stems),
        any(word[:cut] in known and word[cut:] in known for cut in range(3, size - 2)),
    )


def of_usage(channel: Channel, vocabulary: ProjectVocabulary, word: str) -> Usage:
    uses = vocabulary.uses
    times, in_code = uses.get(word, 1), vocabulary.uses_in_code.get(word, 0)
    has_relative = not all(map(channel.numbers.__contains__, uses.keys() & _relatives(word)))
    size = math.log1p(vocabulary.total / 1000)
    return Usage(times > 1, math.log(times), in_code > 0, math.log1p(in_code), has_relative, min(size, 7))


@lru_cache(4096)
def _relatives(word: str) -> frozenset[str]:
    return frozenset({word + ending for ending in _ENDINGS} | set(map(word.removesuffix, _ENDINGS))) - {word}


def of_place(channel: Channel, sighting: Sighting) -> Place:
    is_upper_case = sighting.typed.isupper()
    is_capitalised = sighting.typed[0].isupper() and not is_upper_case
    neighbours = [word in channel.numbers for word in (*sighting.before, *sighting.after) if word]
    return Place(
        is_capitalised and not sighting.starts_sentence,
        is_capitalised and sighting.starts_sentence,
        is_capitalised and sighting.beside_a_capital,
        sighting.typed[0].isupper() and sighting.word.removesuffix("'s").capitalize() in channel.rare_words,
        is_upper_case,
        sighting.hyphenated,
        sighting.quoted,
        sum(neighbours),
        len(neighbours) - sum(neighbours),
    )


@lru_cache(4096)
def of_edit(typed: str, meant: str) -> tuple[bool, ...]:
    """The last six clues of a `Correction`."""
    return (
        " " in meant,
        meant.replace("'", "") == typed,
        meant[0] != typed[0],
        meant.startswith(typed[:-1]) or typed.startswith(meant),
        len(typed) == len(meant) and sorted(typed) == sorted(meant),
        len(meant) > len(typed),
    )

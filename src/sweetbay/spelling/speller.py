"""The spelling corrector."""

import math
import os
import threading
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple, Self

from sweetbay.spelling import checking, corpus, speller_file
from sweetbay.spelling import words as spelled
from sweetbay.spelling.channel import Channel
from sweetbay.spelling.checking import Finding
from sweetbay.spelling.context import Context
from sweetbay.spelling.errors import ErrorCounts
from sweetbay.spelling.lexicon import LONGEST, Lexicon, check_letters
from sweetbay.spelling.lookups import Lookups
from sweetbay.spelling.rare_words import RareWords
from sweetbay.storage import FilePath
from sweetbay.text.decoding import encoding_of

_SUGGESTION_MARGIN = 7
_MOST_SUGGESTIONS = 100
_PAIR_DISCOUNT = 0.7  # Absolute discounting: a pair that was seen once is rarer than that suggests.


class Suggestion(NamedTuple):
    word: str
    probability: float


class Speller:
    """Picks the word c that maximises P(c) P(typed | c).

    >>> speller = Speller.english()
    >>> speller.correct("speling"), speller.correct_text("Wait, is the libary open?")
    ('spelling', 'Wait, is the library open?')
    """

    def __init__(self, channel: Channel) -> None:
        self._built, self._letters = Lookups(channel), set(channel.lexicon.alphabet)
        self._added: list[tuple[dict[str, float], bool]] = []  # Words, and whether they came with counts.
        self._adding = threading.Lock()

    @classmethod
    def english(cls) -> Self:
        """American and British English, as shipped."""
        return cls(_english())

    @classmethod
    def load(cls, path: FilePath) -> Self:
        return cls(speller_file.load(path))

    @classmethod
    def from_corpus(cls, texts: Iterable[str], error_model: str = "learned") -> Self:
        """Count the words and pairs of some texts. With `error_model="edits"` it is the textbook corrector."""
        counts, pairs = corpus.count(_several(texts, "texts", "For a file, use from_files."))
        return cls._build(counts, pairs, error_model)

    @classmethod
    def from_files(cls, paths: Iterable[FilePath] | FilePath, error_model: str = "learned") -> Self:
        """As `from_corpus`, from text files in any common encoding."""
        contents = (Path(path).read_bytes() for path in ([paths] if isinstance(paths, str | os.PathLike) else paths))
        return cls.from_corpus((data.decode(encoding_of(data) or "ascii") for data in contents), error_model)

    @classmethod
    def from_counts(cls, counts: Mapping[str, float], error_model: str = "learned") -> Self:
        """From how often each word occurs."""
        if not hasattr(counts, "items"):
            raise TypeError(
                "Expected a dict from each word to its count. For a plain list, use dict.fromkeys(words, 1)."
            )
        return cls._build(_tidy(counts.items()), {}, error_model)

    def save(self, path: FilePath) -> None:
        speller_file.save(self._channel, path)

    def add_words(self, words: Iterable[str] | Mapping[str, float]) -> Self:
        """Accept these words, and offer them. Without counts, each is taken to be a fairly common word."""
        has_counts = isinstance(words, Mapping)
        given = words if isinstance(words, Mapping) else dict.fromkeys(" ".join(_several(words, "words")).split(), 1)
        new = _tidy(given.items())
        with self._adding:
            if not (letters := set("".join(new))) <= self._letters:
                self._letters = check_letters(self._letters | letters)
            self._added.append((new, has_counts))
        return self

    def learn_errors(self, pairs: Iterable[tuple[str, str]] | Mapping[str, str]) -> Self:
        """Learn how your users misspell, from (typed, meant) pairs. It adds to what the speller knows."""
        old, weighted = self._channel.merged(), []
        if old.rules is None:
            raise ValueError("The textbook corrector learns no errors. Build the speller without error_model='edits'.")
        for pair in pairs.items() if isinstance(pairs, Mapping) else pairs:
            if isinstance(pair, str) or len(pair) != 2:
                raise ValueError(f"Each pair is (typed, meant), such as ('teh', 'the'). Got {pair!r}.")
            typed, meant = map(_dictionary_word, pair)
            weighted.append((typed, meant, 1.0))
        errors = old.own_errors.plus(weighted)
        self._built = Lookups(Channel(old.lexicon, old.context, old.rules, errors, old.rare_words))
        return self

    def correct(self, word: str) -> str:
        """The word itself if it is known or no correction is likely; else the likeliest, in the same case."""
        if not self._is_misspelt(word):
            return word
        (best,) = self._channel.candidates([spelled.key(word)], count=1, margin=0)
        return spelled.dressed(best[0].text, word) if best else word

    def correct_many(self, words: Iterable[str]) -> list[str]:
        """`correct` for each word, on all cores."""
        channel, typed = self._channel, list(_several(words, "words"))
        unknown = [word for word in dict.fromkeys(typed) if self._is_misspelt(word)]
        ranked = channel.candidates(list(map(spelled.key, unknown)), count=1, margin=0) if unknown else []
        found = {word: spelled.dressed(best[0].text, word) for word, best in zip(unknown, ranked, strict=True) if best}
        return [found.get(word, word) for word in typed]

    def suggest(self, word: str, n: int = 5) -> list[Suggestion]:
        """Up to `n` corrections, likeliest first, each with its probability among all that are close to the best.

        A known word is its own only suggestion.
        """
        if n < 1:
            raise ValueError(f"Ask for at least one suggestion, not {n}.")
        if not self._is_misspelt(word):
            return [Suggestion(word, 1.0)] if word in self else []
        count = min(max(n, 20), _MOST_SUGGESTIONS)
        (ranked,) = self._channel.candidates([spelled.key(word)], count, _SUGGESTION_MARGIN)
        chances = [math.exp(ranked[0].cost - candidate.cost) for candidate in ranked]
        return [
            Suggestion(spelled.dressed(c.text, word), p / sum(chances))
            for c, p in zip(ranked[:n], chances, strict=False)
        ]

    def check(self, text: str) -> list[Finding]:
        """The unknown words of a text, in order. Numbers, addresses and code are not checked."""
        return checking.check(_one(text), self._lookups)

    def correct_text(self, text: str) -> str:
        """The text with the typos that it is sure of corrected, and nothing else changed."""
        return checking.corrected(_one(text), self._lookups)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self._channel.knows(spelled.key(word))

    def __len__(self) -> int:
        return len(self._channel.numbers)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, speller_file.contents(self._channel)

    @property
    def _lookups(self) -> Lookups:
        """Added words join when they are next needed, so that many calls of `add_words` cost no more than one."""
        if self._added:
            with self._adding:
                if self._added:
                    self._built = Lookups(_with_words(self._built.channel, self._added))
                    self._added = []
        return self._built

    @property
    def _channel(self) -> Channel:
        return self._lookups.channel

    def _is_misspelt(self, word: str) -> bool:
        """An unknown string that is no word, such as a number or a phrase, is left alone."""
        if self._lookups.channel.knows(spelled.key(_one(word))):
            return False
        return word.isalpha() or any(match[0] == word for match in spelled.in_stretch(word))

    @classmethod
    def _build(cls, counts: Mapping[str, float], pairs: Mapping[tuple[str, str], int], error_model: str) -> Self:
        if error_model not in ("learned", "edits"):
            raise ValueError(f"error_model must be 'learned' or 'edits', not {error_model!r}.")
        if not counts:
            raise ValueError("There are no words to build a speller from.")
        rules, lexicon = speller_file.english_rules() if error_model == "learned" else None, Lexicon.of(counts)
        rest = rules, ErrorCounts(Counter(), Counter()), RareWords.of([])
        if rules and (typos := corpus.typos(Channel(lexicon, Context.of(lexicon, {}), *rest), counts)):
            lexicon = Lexicon.of({word: times for word, times in counts.items() if word not in typos})
        total = sum(counts.values())
        shares = {pair: (times - _PAIR_DISCOUNT) / total for pair, times in pairs.items()} if rules else {}
        return cls(Channel(lexicon, Context.of(lexicon, shares), *rest))


@cache
def _english() -> Channel:
    return speller_file.load(speller_file.ENGLISH)


def _with_words(old: Channel, added: list[tuple[dict[str, float], bool]]) -> Channel:
    counts: dict[str, float] = {}
    for words, has_counts in added:
        for word, times in words.items():
            before = counts.get(word) or old.count(word)
            counts[word] = before + times if has_counts else before or old.lexicon.usual_count
    return old.with_counts(counts) if counts else old


def _unpickle(facts: dict[str, Any], arrays: dict[str, Any]) -> Speller:
    return Speller(speller_file.channel_of(facts, arrays))


def _one(text: str) -> str:
    if not isinstance(text, str):
        raise TypeError(f"Expected a string, got a {type(text).__name__}.")
    return text


def _several(items: Iterable[str], things: str, hint: str = "") -> Iterable[str]:
    if isinstance(items, str | bytes | os.PathLike):
        raise TypeError(f"Expected several {things}, got one {type(items).__name__}. Put it in a list. {hint}".strip())
    return items


def _dictionary_word(word: str) -> str:
    key = spelled.key(_one(word).strip())
    if not 0 < len(key) <= LONGEST or not key.isprintable():
        raise ValueError(f"{word!r:.60} cannot be a word: one has 1 to {LONGEST} printable characters.")
    return key


def _tidy(counts: Iterable[tuple[str, float]]) -> dict[str, float]:
    tidy: dict[str, float] = {}
    for word, times in counts:
        if not (isinstance(times, Real) and 0 <= float(times) < 1e200):
            raise ValueError(f"The count of {word!r} must be a number of at least 0, not {times!r}.")
        if times:
            tidy[_dictionary_word(word)] = tidy.get(_dictionary_word(word), 0) + float(times)
    return tidy

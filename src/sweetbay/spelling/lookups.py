"""What holds of a word in any text. The same words come again and again, so the answers are remembered."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from sweetbay.spelling import clues, words
from sweetbay.spelling.channel import Channel

_CANDIDATES, _MARGIN = 8, 4.0
_MOST_COST = 13.0  # Of a candidate, in nats, with one more for each letter.
_COST_OF_A_LETTER = 2.2  # Of a word of another language.
_COST_OF_A_LOAN = 10.5  # Languages share long words, such as `directive`, so none costs more than this in another.
_LEAST_NATIVE, _MOST_NATIVE = -1.0, 3.0
_MOST_REMEMBERED = 20_000

Answer = TypeVar("Answer")


class Lookups:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.candidates = _Remembered(lambda keys: channel.candidates(keys, _CANDIDATES, _MARGIN, _MOST_COST))
        self.spelling_clues = _Remembered(lambda keys: clues.of_spellings(channel, keys))
        self.nativeness = _Remembered(lambda typed: [_nativeness(channel, words.key(word)) for word in typed])


def _nativeness(channel: Channel, word: str) -> float | None:
    """log P(word in the speller's language) / P(word in another), within bounds. None for an unknown word."""
    if not channel.knows(word):
        return None
    if word not in channel.numbers:  # Known only as a possessive, or without its accents.
        return 0.0
    ratio = channel.log_share(word) + min(_COST_OF_A_LETTER * (len(word) + 1), _COST_OF_A_LOAN)
    return min(max(ratio, _LEAST_NATIVE), _MOST_NATIVE)


class _Remembered(Generic[Answer]):
    """A cache for a function that answers many words at once, which is quicker than one at a time."""

    def __init__(self, answer: Callable[[list[str]], list[Answer]]) -> None:
        self._answer, self._answers = answer, dict[str, Answer]()

    def __call__(self, keys: Sequence[str]) -> list[Answer]:
        try:
            return list(map(self._answers.__getitem__, keys))
        except KeyError:
            return self._with_new(keys)

    def _with_new(self, keys: Sequence[str]) -> list[Answer]:
        if len(self._answers) > _MOST_REMEMBERED:
            self._answers = {}
        answers = self._answers  # Another thread may replace it meanwhile.
        if new := [key for key in dict.fromkeys(keys) if key not in answers]:
            answers.update(zip(new, self._answer(new), strict=True))
        return [answers[key] for key in keys]

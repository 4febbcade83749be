"""N-grams as Python strings, in scikit-learn's order: what `build_analyzer` hands to users' own code."""

import re
from collections.abc import Collection, Iterable
from typing import Any

_WHITE_SPACE_RUN = re.compile(r"\s{2,}")


def of_words(tokens: Iterable[Any], stop_words: Collection[Any] | None, least: int, most: int) -> Any:
    if stop_words is not None:
        tokens = [token for token in tokens if token not in stop_words]
    if most == 1:
        return tokens
    words = list(tokens)
    terms: list[str] = []
    for n in range(least, min(most, len(words)) + 1):
        runs = zip(*(words[skip:] for skip in range(n)), strict=False) if n else [()] * (len(words) + 1)
        terms += words if n == 1 else map(" ".join, runs)
    return terms


def of_text(text: str, least: int, most: int) -> list[str]:
    return _pieces(_WHITE_SPACE_RUN.sub(" ", text), least, most)


def within_words(text: str, least: int, most: int) -> list[str]:
    return [piece for word in text.split() for piece in _pieces(f" {word} ", least, most) or [f" {word} "]]


def _pieces(text: str, least: int, most: int) -> list[str]:
    return [text[i : i + n] for n in range(least, min(most, len(text)) + 1) for i in range(len(text) - n + 1)]

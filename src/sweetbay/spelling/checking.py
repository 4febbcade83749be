"""Find the unknown words of a text, and choose a correction for each from its neighbours."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from itertools import filterfalse, repeat
from typing import NamedTuple

from sweetbay.spelling import words
from sweetbay.spelling.channel import Candidate, Channel

_CANDIDATES, _MARGIN = 6, 2.5
_PUNCTUATION = ".,;:!?\"'()[]*-“”‘’"
_MOST_REMEMBERED = 200_000
# The most that a correction may cost, in nats: this much, and one more a letter. Past it, the word is more likely
# one that the dictionary lacks. A capital within a sentence, or a known stem, makes that far more likely.
_DOUBT, _NAME, _NAME_AT_START, _DERIVED, _NEVER = 9.0, 5.0, 1.5, 5.0, -50.0
_AFTER = re.compile(r"\s+([^\W\d_][\w'’]*)")
_BEFORE = re.compile(r"\s+([\w'’]*[^\W\d_])")  # Of the text read backward.


@dataclass(frozen=True)
class Finding:
    """An unknown word at `text[start:end]`. Its suggestion is None if no correction is likely."""

    start: int
    end: int
    typed: str
    suggestion: str | None


class _Unknown(NamedTuple):
    """A word in a stretch."""

    offset: int
    typed: str
    key: str
    allowed: float  # The most that a correction may cost, as far as the word itself tells.


class Checker:
    """Most stretches between spaces have been seen before, so it remembers what it found in them."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self._forget()

    def check(self, text: str) -> list[Finding]:
        if len(self._fine) + 4 * len(self._suspects) + 8 * len(self._ranked) > _MOST_REMEMBERED:
            self._forget()
        occurrences, ranked = self._occurrences(text), self._ranked
        new: dict[float, dict[str, None]] = {}
        for _, word, allowed in occurrences:
            if (word.key, allowed) not in ranked:
                new.setdefault(allowed, {})[word.key] = None
        for allowed, keys in new.items():
            found = self.channel.candidates(list(keys), _CANDIDATES, _MARGIN, allowed)
            ranked.update(zip(zip(keys, repeat(allowed)), found, strict=True))
        curly, findings = "’" in text and "'" not in text, []
        for start, (_, typed, key, _), allowed in occurrences:
            best = self._choose(ranked[key, allowed], text, start, end := start + len(typed))
            findings.append(Finding(start, end, typed, best and words.dressed(best, typed, curly)))
        return findings

    def _forget(self) -> None:
        self._fine: set[str] = set()
        self._suspects: dict[str, list[_Unknown]] = {}
        self._ranked: dict[tuple[str, float], list[Candidate]] = {}

    def _occurrences(self, text: str) -> list[tuple[int, _Unknown, float]]:
        """Where each unknown word starts, and the most that a correction may cost there."""
        fine, suspects, known = self._fine, self._suspects, self.channel.numbers
        occurrences, code, end = [], None, 0
        for stretch in filterfalse(fine.__contains__, text.split()):
            if not (unknown := suspects.get(stretch)):
                if stretch.strip(_PUNCTUATION).lower() in known or not (unknown := self._unknown_in(stretch)):
                    fine.add(stretch)
                    continue
                suspects[stretch] = unknown
            position = _position(text, stretch, end)
            code, end = words.code_spans(text) if code is None else code, position + len(stretch)
            for word in unknown:
                start = position + word.offset
                if not (code and (place := bisect_right(code, (start, len(text)))) and start < code[place - 1][1]):
                    occurrences.append((start, word, _allowed(text, start, word)))
        return occurrences

    def _unknown_in(self, stretch: str) -> list[_Unknown]:
        found = []
        for match in words.in_stretch(stretch):
            if not self.channel.knows(key := words.key(match[0])) and words.is_checked(match[0]):
                derived = any(map(self.channel.numbers.__contains__, words.stems(key)))
                found.append(_Unknown(match.start(), match[0], key, _DOUBT - _DERIVED * derived))
        return found

    def _choose(self, ranked: list[Candidate], text: str, start: int, end: int) -> str | None:
        if len(ranked) < 2:
            return ranked[0].text if ranked else None
        before, after = _BEFORE.match(text[max(start - 24, 0) : start][::-1]), _AFTER.match(text, end)
        return self.channel.best_between(ranked, before and words.key(before[1][::-1]), after and words.key(after[1]))


def _allowed(text: str, start: int, word: _Unknown) -> float:
    typed, end = word.typed, start + len(word.typed)
    if text.endswith(("-\n", "-\r\n"), 0, start):  # The rest of a word cut at the line's end.
        return _NEVER
    if len(typed) < 6 and (text.endswith("-", 0, start) or text.startswith("-", end)):  # As in sci-fi.
        return _NEVER
    if typed.endswith("in") and text.startswith(("'", "’"), end):  # As in goin'.
        return _NEVER
    if typed[0].isupper():
        return _DOUBT - (_NAME_AT_START if typed.isupper() or words.starts_sentence(text, start) else _NAME)
    return word.allowed


def apply(text: str, findings: list[Finding]) -> str:
    pieces, done = list[str](), 0
    for finding in findings:
        pieces += text[done : finding.start], finding.suggestion or finding.typed
        done = finding.end
    return "".join([*pieces, text[done:]])


def _position(text: str, stretch: str, end: int) -> int:
    """Where the stretch next stands between spaces, from `end` on."""
    while True:
        start = text.find(stretch, end)
        end = start + len(stretch)
        if not (text[start - 1 : start].strip() or text[end : end + 1].strip()):
            return start

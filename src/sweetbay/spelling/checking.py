"""Find the unknown words of a text, and choose a correction for each from its neighbours."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from sweetbay.spelling import words
from sweetbay.spelling.channel import Candidate, Channel

_CANDIDATES, _MARGIN = 6, 2.5
_PUNCTUATION = ".,;:!?\"'()[]*-“”‘’"
_MOST_REMEMBERED = 200_000
# The most that a correction may cost, in nats: this much, and one more a letter. Past it, the word is more likely
# one that the dictionary lacks. A capital within a sentence, or a known stem, makes that far more likely.
_DOUBT, _NAME, _NAME_AT_START, _DERIVED, _NEVER = 9.0, 5.0, 1.5, 5.0, -50.0
_BEFORE, _AFTER = re.compile(r"([^\W\d_][\w'’]*)\s+$"), re.compile(r"\s+([^\W\d_][\w'’]*)")


@dataclass(frozen=True)
class Finding:
    """An unknown word at `text[start:end]`. Its suggestion is None if no correction is likely."""

    start: int
    end: int
    typed: str
    suggestion: str | None


class Checker:
    """Most stretches between spaces have been seen before, so it remembers what it found in them."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self._fine: set[str] = set()
        self._ranked: dict[tuple[str, float], list[Candidate]] = {}

    def check(self, text: str) -> list[Finding]:
        if len(self._fine) + 8 * len(self._ranked) > _MOST_REMEMBERED:
            self._fine, self._ranked = set(), {}
        fine, ranked, suspects = self._fine, self._ranked, {}
        known, stretches = self.channel.numbers, text.split()
        for stretch in set(stretches).difference(fine):
            if stretch.strip(_PUNCTUATION).lower() not in known and (unknown := self._unknown_in(stretch)):
                suspects[stretch] = unknown
            else:
                fine.add(stretch)
        if not suspects:
            return []
        code, occurrences = words.code_spans(text), []
        for position, stretch in _positions(text, filter(suspects.__contains__, stretches)):
            for offset, typed, key in suspects[stretch]:
                start = position + offset
                if not (code and (place := bisect_right(code, (start, len(text)))) and start < code[place - 1][1]):
                    occurrences.append((start, typed, (key, self._allowed(text, start, typed, key))))
        new = {question for _, _, question in occurrences if question not in ranked}
        for allowed in {allowed for _, allowed in new}:
            asked = [question for question in new if question[1] == allowed]
            found = self.channel.candidates([key for key, _ in asked], _CANDIDATES, _MARGIN, allowed)
            ranked.update(zip(asked, found, strict=True))
        curly, findings = "’" in text and "'" not in text, []
        for start, typed, question in occurrences:
            best = self._choose(ranked[question], text, start, start + len(typed))
            findings.append(Finding(start, start + len(typed), typed, best and words.dressed(best, typed, curly)))
        return findings

    def _unknown_in(self, stretch: str) -> list[tuple[int, str, str]]:
        keyed = ((match.start(), match[0], words.key(match[0])) for match in words.in_stretch(stretch))
        return [word for word in keyed if not self.channel.knows(word[2]) and words.is_checked(word[1])]

    def _allowed(self, text: str, start: int, typed: str, key: str) -> float:
        """The most that a correction may cost here."""
        end = start + len(typed)
        if text[max(start - 3, 0) : start].endswith(("-\n", "-\r\n")):  # The rest of a word cut at the line's end.
            return _NEVER
        if len(typed) < 6 and "-" in text[max(start - 1, 0) : start] + text[end : end + 1]:  # As in sci-fi.
            return _NEVER
        if typed[0].isupper():
            return _DOUBT - (_NAME_AT_START if typed.isupper() or words.starts_sentence(text, start) else _NAME)
        return _DOUBT - _DERIVED * any(map(self.channel.numbers.__contains__, words.stems(key)))

    def _choose(self, ranked: list[Candidate], text: str, start: int, end: int) -> str | None:
        if len(ranked) > 1:
            before, after = _BEFORE.search(text, max(start - 24, 0), start), _AFTER.match(text, end)
            ranked = self.channel.in_context(ranked, before and words.key(before[1]), after and words.key(after[1]))
        return ranked[0].text if ranked else None


def apply(text: str, findings: list[Finding]) -> str:
    pieces, done = list[str](), 0
    for finding in findings:
        pieces += text[done : finding.start], finding.suggestion or finding.typed
        done = finding.end
    return "".join([*pieces, text[done:]])


def _positions(text: str, stretches: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Where each of some stretches stands. They come in order."""
    end = 0
    for stretch in stretches:
        while True:
            start = text.find(stretch, end)
            end = start + len(stretch)
            if not (text[start - 1 : start].strip() or text[end : end + 1].strip()):
                break
        yield start, stretch

"""Find the typos of a text: judge its unknown words, then keep those that stand in prose of the speller's language.

Telling prose from code is the slow step, so it comes last, and only texts with a likely typo need it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import NamedTuple

from sweetbay.spelling import words
from sweetbay.spelling.judge import Judgement, TypoJudge
from sweetbay.spelling.language import Language
from sweetbay.spelling.lookups import Lookups
from sweetbay.spelling.prose.kinds import prose_of
from sweetbay.spelling.scanning import Scan, scans
from sweetbay.spelling.sightings import Sighting, sightings, unknown_words
from sweetbay.spelling.vocabulary import ProjectVocabulary

LIKELY = 1 / 3  # From this P(typo) on, a word is listed: a missed typo is taken to cost two false alarms.
_SURE, _LEAST_MEANT = 0.8, 0.4  # From this P(typo) on it is corrected, if one correction has this share of all.
_SURE_OF_A_NAME = 0.97  # Changing somebody's name does more harm.
_POSSIBLE = 0.02  # Below this P(typo), it gets no suggestion.
_SHORT = 500  # Characters.
# Turns letters to lower case, keeps apostrophes, and turns all else to spaces.
_ONLY_WORDS = bytes(ord(c.lower() if c.isalpha() or c == "'" else " ") for c in map(chr, range(128))).ljust(256)


@dataclass(frozen=True)
class Finding:
    """An unknown word at `text[start:end]`. Its suggestion is None if no correction is likely.

    `probability` is that of its being a typo, and `sure` says whether the suggestion is safe to apply unseen.
    """

    start: int
    end: int
    typed: str
    suggestion: str | None
    probability: float = field(default=0.0, repr=False, compare=False)
    sure: bool = field(default=False, repr=False, compare=False)


class Suspect(NamedTuple):
    """An unknown word that may yet turn out to stand in code."""

    sighting: Sighting
    judgement: Judgement


def check(text: str, lookups: Lookups) -> list[Finding]:
    """Every unknown word of a plain text, which is its own project."""
    return _in_plain_text(text, lookups, 0.0)[0]


def corrected(text: str, lookups: Lookups) -> str:
    findings, prose = _in_plain_text(text, lookups, _SURE)
    if not findings:
        return text
    language = Language(prose, lookups)
    return apply(text, [f for f in findings if f.sure and not language.is_foreign_around(f.start, f.end)])


def suspects_in(scan: Scan, unknown: list[int], judge: TypoJudge, least: float) -> list[Suspect]:
    """Those with a P(typo) of at least `least`, in order."""
    could_be = judge.could_reach([scan.words[number] for number in unknown], least)
    seen = sorted([sighting for number in compress(unknown, could_be) for sighting in sightings(scan, number)])
    return [suspect for suspect in map(Suspect, seen, judge.judgements(seen)) if suspect.judgement.typo >= least]


def in_prose(suspects: Iterable[Suspect], text: str, prose: str) -> list[Finding]:
    curly, findings = "’" in text and "'" not in text, []
    for sighting, (meant, typo, share) in suspects:
        start, typed = sighting.start, sighting.typed
        end = start + len(typed)
        if words.stands_alone(prose, start, end) and not words.is_glued_to_a_bracket(text, start, end):
            suggestion = words.dressed(meant, typed, curly) if meant and typo >= _POSSIBLE else None
            sure = typo >= (_SURE_OF_A_NAME if sighting.may_be_a_name else _SURE) and share >= _LEAST_MEANT
            findings.append(Finding(start, end, typed, suggestion, typo, sure))
    return findings


def apply(text: str, findings: Sequence[Finding]) -> str:
    pieces: list[str] = []
    done = 0
    for finding in findings:
        pieces += text[done : finding.start], finding.suggestion or finding.typed
        done = finding.end
    return "".join([*pieces, text[done:]])


def _in_plain_text(text: str, lookups: Lookups, least: float) -> tuple[list[Finding], str]:
    """The findings, and the text's prose if there are any."""
    if _is_short_and_known(text, lookups):
        return [], ""
    passages = [(scan, unknown_words(scan, lookups.channel)) for scan in scans(text)]
    if not any(unknown for _, unknown in passages):
        return [], ""
    vocabulary = ProjectVocabulary(lookups.channel)
    for scan, unknown in passages:
        vocabulary.add(scan, unknown)
    judge = TypoJudge(lookups, vocabulary)
    suspects = [suspect for scan, unknown in passages for suspect in suspects_in(scan, unknown, judge, least)]
    prose = prose_of(text, "text") if suspects else ""
    return in_prose(suspects, text, prose), prose


def _is_short_and_known(text: str, lookups: Lookups) -> bool:
    """Whether a short ASCII text has only words of the lexicon. This is quicker than setting up a scan."""
    if len(text) > _SHORT or not text.isascii():
        return False
    spelled = text.encode().translate(_ONLY_WORDS).decode().split()
    return all(map(lookups.channel.lexicon.numbers.__contains__, spelled))

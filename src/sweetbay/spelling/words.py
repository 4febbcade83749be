"""What counts as a word in running text, and how its case and apostrophes carry over to a correction."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache

from sweetbay.text import token_rule

# A stretch between spaces that is an address, a path, a number or code, and is left alone.
_NOT_PROSE = re.compile(
    r"[\d_@/\\=<>{}`|~^#$%&+\xad\u200b\u2060\ufffd\ud800-\udfff]|\w(?!\.{3}\w)[.:*‘′＇´]+\w|[\w\]]\(|\w\[|::|^\W*--?\w|^\.\w|\w-$"
)
_CODE = re.compile(
    r"^[ \t>*-]*(`{3,}|~{3,}).*?(?:^[ \t>]*\1|\Z)|`[^`\n]+`|(?<=\n\n)(?:(?: {4}|\t)[^\n]*\n?)+",
    re.DOTALL | re.MULTILINE,
)
_PREFIXES = re.compile(r"^(?:un|re|pre|non|de|mis|co|sub|up|over|under|multi|anti)(?=.{4})")
_FAR_TOO_LONG = 256  # For a word. Normalising a pile of marks takes quadratic time.
_SENTENCE_END = re.compile(r"(?:^|[.!?…:]|\n\s*\n|\n[ \t]*[-*#>]+)[\s\"'“‘(\[*_]*$")


def key(word: str) -> str:
    """The form in which a dictionary holds a word."""
    if word.isascii() or len(word) > _FAR_TOO_LONG:
        return word.lower()
    return unicodedata.normalize("NFC", word.replace("’", "'").lower())


def in_stretch(stretch: str) -> Iterator[re.Match[str]]:
    """The words in a stretch of text without spaces."""
    return iter(()) if _NOT_PROSE.search(stretch) else _word(stretch.isascii()).finditer(stretch)


def code_spans(text: str) -> list[tuple[int, int]]:
    """What Markdown marks as code."""
    marked = "`" in text or "~~~" in text or "\n\n " in text or "\n\n\t" in text
    return [match.span() for match in _CODE.finditer(text)] if marked else []


def is_checked(word: str) -> bool:
    """Not a single letter, a short acronym, camelCase, or a script without spaces."""
    if word.isupper():
        return len(word) > 4
    return (
        len(word) > 1
        and word[1:] == word[1:].lower()
        and (word.isascii() or len(token_rule.tokens(word.replace("'", "").replace("’", ""))) == 1)
    )


def stems(key: str) -> tuple[str, ...]:
    """What a word that dictionaries lack may be made from."""
    return _PREFIXES.sub("", key), key if key.endswith("ss") else key.removesuffix("s"), key.replace("is", "iz")


def without_accents(key: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", key[:_FAR_TOO_LONG]) if not "\u0300" <= c <= "\u036f")


def starts_sentence(text: str, start: int) -> bool:
    return bool(
        _SENTENCE_END.search(text[max(start - 12, 0) : start] if start <= 12 else "x" + text[start - 12 : start])
    )


def dressed(correction: str, typed: str, curly: bool = False) -> str:
    """The correction in the case that was typed, and with the same apostrophe."""
    correction = re.sub(r"\bi\b(?<!'i)", "I", correction) if "i'" in correction or "i " in correction else correction
    if typed.isupper() and len(typed) > 1:
        correction = correction.upper()
    elif typed[:1].isupper():
        correction = correction[:1].upper() + correction[1:]
    return correction.replace("'", "’") if curly or "’" in typed else correction


@cache
def _word(ascii_only: bool) -> re.Pattern[str]:
    letters = "[A-Za-z]+" if ascii_only else rf"(?:[^\W\d_]|(?![\w])[{token_rule.ranges(token_rule.WORD)}])+"
    return re.compile(rf"{letters}(?:['’]{letters})*")

"""What counts as a word in running text, and how its case and apostrophes carry over to a correction."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache

from sweetbay.text import token_rule

# A stretch between spaces that is an address, a path, a number or code, and is left alone.
_NOT_PROSE = re.compile(
    r"[\0\d_@/\\=<>{}`|~^#$%&+\xad\u200b\u2060\ufffd\ud800-\udfff]|\w(?!\.{3}\w)[.:*‘′＇´]+\w|::|^\W*--?\w|^\.\w|\w-$|"
    r"\]\(|\w\**[(\[]|[)\]]\**\w|\w[\"”]\w"  # A call, or the parts of a word, as in word(s) and (d)elete.
)
_BRACKET_THEN_LETTER = re.compile(r"\](?:\([^()\s]*\)|\[[^\[\]\n]*\])?[^\W_]")
_STRETCH = re.compile(r"\S*")
_FAR_TOO_LONG = 256  # For a word. Normalising a pile of marks takes quadratic time.
_LOOK_BACK = 12  # Characters, for the end of the sentence before.
_SENTENCE_END = re.compile(r"(?:^|[.!?…:]|\n\s*\n|\n[ \t]*[-*#>/]+|\"{3}|/[/*]+|<\w+>)[\s\"'“‘(\[*_]*$")


def key(word: str) -> str:
    """The form in which a dictionary holds a word."""
    if word.isascii() or len(word) > _FAR_TOO_LONG:
        return word.lower()
    return unicodedata.normalize("NFC", word.replace("’", "'").lower())


def in_stretch(stretch: str) -> Iterator[re.Match[str]]:
    """The words in a stretch of text without spaces."""
    return iter(()) if _NOT_PROSE.search(stretch) else _word(stretch.isascii()).finditer(stretch)


def stands_alone(prose: str, start: int, end: int) -> bool:
    """Whether `prose[start:end]` is a word of its stretch, and so no part of an address, a path or code."""
    if prose[start - 1 : start] == " " == prose[end : end + 1]:
        return prose[start].isalpha() and (prose[start:end].isalpha() or any(in_stretch(prose[start:end])))
    head = _STRETCH.match(prose[max(start - _FAR_TOO_LONG, 0) : start][::-1])[0][::-1]  # type: ignore[index]
    tail = _STRETCH.match(prose, end, end + _FAR_TOO_LONG)[0]  # type: ignore[index]
    wanted = len(head), len(head) + end - start
    return any(match.span() == wanted for match in in_stretch(head + prose[start:end] + tail))


def is_glued_to_a_bracket(text: str, start: int, end: int) -> bool:
    """As in `[r]ecursive` and `[recurs](link)ive`. It takes the text itself, since a mask may lack the brackets."""
    is_after_one = text[max(start - 4, 0) : start].rstrip("*").endswith((")", "]"))
    return is_after_one or _BRACKET_THEN_LETTER.match(text, end) is not None


def is_checked(word: str) -> bool:
    """Not a single letter, a short acronym, camelCase, or a script without spaces."""
    if word.isupper():
        return len(word) > 4
    return (
        len(word) > 1
        and word[1:] == word[1:].lower()
        and (word.isascii() or len(token_rule.tokens(word.replace("'", "").replace("’", ""))) == 1)
    )


def without_accents(key: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", key[:_FAR_TOO_LONG]) if not "\u0300" <= c <= "\u036f")


def starts_sentence(text: str, start: int) -> bool:
    # The x keeps the start of an excerpt from passing for the start of the text.
    before = text[:start] if start <= _LOOK_BACK else "x" + text[start - _LOOK_BACK : start]
    return _SENTENCE_END.search(before) is not None


def dressed(correction: str, typed: str, curly: bool = False) -> str:
    """The correction in the case that was typed, and with the same apostrophe."""
    if "i'" in correction or "i " in correction:  # As in "I'm" and "I am".
        correction = re.sub(r"\bi\b(?<!'i)", "I", correction)
    if typed.isupper() and len(typed) > 1:
        correction = correction.upper()
    elif typed[:1].isupper():
        correction = correction[:1].upper() + correction[1:]
    return correction.replace("'", "’") if curly or "’" in typed else correction


@cache
def _word(ascii_only: bool) -> re.Pattern[str]:
    letters = "[A-Za-z]+" if ascii_only else rf"(?:[^\W\d_]|(?![\w])[{token_rule.ranges(token_rule.WORD)}])+"
    return re.compile(rf"{letters}(?:['’]{letters})*")

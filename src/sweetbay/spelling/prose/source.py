"""The comments of programs and configuration files, as pygments finds them."""

import re
from collections.abc import Iterator

from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Error, String, _TokenType

from sweetbay.spelling.prose.comments import comment_blocks
from sweetbay.spelling.prose.here_documents import OPENERS, without_here_documents
from sweetbay.spelling.prose.masking import Focus, Span, assembled, blank

_COMMENTS = {Comment, Comment.Single, Comment.Multiline}
_DOCUMENTED_IN_COMMENTS = {"rust", "php"}  # pygments calls their /// and /** comments docstrings.
_SETTINGS = {"yaml", "toml", "ini", "properties", "docker", "make", "terraform"}
_WHOLE_LINES_ONLY = {"ini", "properties", "docker", "make"}  # After a value, their # may be part of it.
# What looks like a comment, and is read by the compiler or is part of a string.
_NO_COMMENT = {
    "go": r'/\*(?:(?!\*/).)*+\*/\s*import "C"|(?://[^\n]*\n)++import "C"|// (?:Unordered o|O)utput:[^}]*',
    "haskell": r"\{-#.*?(?:#-\}|\Z)",
    "make": r"\ndefine .*?(?:\nendef|\Z)",
    "perl": r"\n__(?:DATA|END)__\b.*",
    "php": r"(?i:\b__halt_compiler)\b.*",
    "sql": r"(\$\w*\$).*?(?:\1|\Z)|/\*[+!].*?(?:\*/|\Z)",
}
# In a shell, # starts a comment only at the start of a word. An escaped space or line break does not end one.
_HASH_IN_A_WORD = re.compile(r"(?:(?<=[^\s;&|#])|(?<=\\[ \t;&|])|(?<=\S\\\n))#+")


def source_prose(language: str, text: str, focus: Focus) -> str:
    return assembled(len(text), comment_blocks(text, _comments(language, text, focus), focus, language in _SETTINGS))


def _comments(language: str, text: str, focus: Focus) -> Iterator[Span]:
    kinds = _COMMENTS | {String.Doc} if language in _DOCUMENTED_IN_COMMENTS else _COMMENTS
    if language in ("c", "cpp"):
        kinds = kinds - {Comment}  # There it is code under #if 0.
    if language in _NO_COMMENT:
        text = re.sub(_NO_COMMENT[language], lambda match: blank(match[0]), text, flags=re.DOTALL)
    if language == "bash":
        text = _HASH_IN_A_WORD.sub(lambda match: "_" * len(match[0]), text)
    if language in OPENERS:
        text = without_here_documents(text, OPENERS[language])
    unsure_until = 0
    for start, token, value in _tokens(language, text + "\n"):
        if focus.ends_before(start):
            return
        if token is Error and start >= unsure_until:  # For the rest of the line, the lexer may take a string for code.
            line_end = text.find("\n", start)
            unsure_until = len(text) if line_end < 0 else line_end
        if token not in kinds or start < unsure_until:
            continue
        value = value.rstrip("\n")
        # Some lexers give wrong positions for what they hand to another lexer.
        if not text.startswith(value, start):
            continue
        if language in _WHOLE_LINES_ONLY and text[text.rfind("\n", 0, start) + 1 : start].strip():
            continue
        if value and text[start - 1 : start + 2] != "://":  # An address in the text of JSX.
            unsure_until = start + len(value)
            yield start, start + len(value)


def _tokens(language: str, text: str) -> Iterator[tuple[int, _TokenType, str]]:
    """In PHP, ?> ends a line's comment and the code too. pygments reads on, so it is started afresh there."""
    lexer, offset = get_lexer_by_name(language), 0
    while True:
        for start, token, value in lexer.get_tokens_unprocessed(text[offset:]):
            if language == "php" and token is Comment.Single and "?>" in value:
                comment = value.partition("?>")[0]
                yield offset + start, token, comment
                offset += start + len(comment)
                break
            yield offset + start, token, value
        else:
            return

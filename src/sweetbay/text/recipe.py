"""scikit-learn's ways to turn a document into terms, on the compiled scanner."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from sweetbay.text import scanner
from sweetbay.text.folding import Folding
from sweetbay.text.spans import GAP, Texts
from sweetbay.text.vocabulary import Vocabulary

_GAP = bytes([GAP])
# One character class, once or twice, then + or {n,}; perhaps between word boundaries.
_RUN = re.compile(
    r"(?:\(\?u\))?(?P<edge>\\b)?(?P<class>\\[wSd]|\[\^?(?:\\.|[^\\\[\]])+\])(?P<again>(?P=class))?"
    r"(?:\+|\{(?P<least>[1-9]\d?),\})(?(edge)\\b)"
)


def strip_accents_unicode(text: str) -> str:
    if text.isascii():
        return text
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))


def strip_accents_ascii(text: str) -> str:
    return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()


def preprocess(text: str, lowercase: bool, strip_accents: Callable[[str], str] | None) -> str:
    text = text.lower() if lowercase else text
    return strip_accents(text) if strip_accents else text


@lru_cache(maxsize=16)
def as_run(token_pattern: str) -> tuple[str, int] | None:
    r"""The class and the least length, if the pattern only asks for runs of one class of characters.

    >>> as_run(r"(?u)\b\w\w+\b"), as_run(r"\w+'\w+")
    (('\\w', 2), None)
    """
    run = _RUN.fullmatch(token_pattern)
    if run is None or (run["edge"] and run["class"] != r"\w"):
        return None
    return run["class"], int(run["least"] or 1) + bool(run["again"])


class Recipe(NamedTuple):
    analyzer: str
    ngram_range: tuple[int, int]
    lowercase: bool = False
    strip_accents: Callable[[str], str] | None = None  # One of the two above, which work a character at a time.
    word_class: str = r"\S"
    shortest: int = 1
    stop_words: frozenset[str] = frozenset()

    @property
    def chunk_size(self) -> int:
        """The bytes of text whose terms fit the processor's cache."""
        least, most = self.ngram_range
        return (1 << 18 if self.analyzer == "word" else 1 << 17) // min(most - least + 1, 4)

    def scan(self, chunk: Texts | Sequence[str]) -> scanner.Terms:
        folded = self._fold(chunk if isinstance(chunk, Texts) else Texts.of(chunk))
        if self.analyzer == "char":
            return scanner.text_pieces(folded, *self.ngram_range)
        words = scanner.words(folded, self.shortest)
        if self.analyzer == "char_wb":
            return scanner.word_pieces(words, *self.ngram_range)
        if self.stop_words:
            words = scanner.without(words, _stop_vocabulary(self.stop_words))
        return scanner.word_ngrams(words, *self.ngram_range)

    def _fold(self, texts: Texts) -> Texts:
        rule = self.strip_accents, self.word_class, self.analyzer == "char"
        folded = _folding(self.lowercase, *rule).fold(texts)
        if folded is None:
            folded = _folding(False, *rule).fold(Texts.of([text.lower() for text in texts.tolist()]))
        assert folded is not None
        return folded


@lru_cache(maxsize=16)
def _folding(lowercase: bool, strip_accents: Callable[[str], str] | None, word_class: str, keep_gaps: bool) -> Folding:
    in_word = re.compile(word_class).match

    def mark(character: str) -> bytes:
        encoded = character.encode("utf-8", "surrogatepass")
        return encoded if in_word(character) else _GAP + encoded * keep_gaps

    def replace(character: str) -> bytes | None:
        if lowercase and character == "Σ":  # The one letter whose lower case depends on its place in the word.
            return None
        return b"".join(map(mark, preprocess(character, lowercase, strip_accents)))

    return Folding(replace)


@lru_cache(maxsize=16)
def _stop_vocabulary(stop_words: frozenset[str]) -> Vocabulary:
    return Vocabulary.of([word for word in stop_words if isinstance(word, str)])

"""How a vectorizer's parameters turn one document into terms, and whether the compiled scanner can do it."""

import re
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path, PurePath
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from sweetbay.columns import documents
from sweetbay.columns.frames import is_missing
from sweetbay.text import ngrams
from sweetbay.text.counting import Scan, Waves
from sweetbay.text.recipe import Recipe, as_run, preprocess, strip_accents_ascii, strip_accents_unicode

DEFAULT_TOKEN_PATTERN = r"(?u)\b\w\w+\b"

_ACCENT_STRIPPERS = {"ascii": strip_accents_ascii, "unicode": strip_accents_unicode}
_TERMS_IN_A_BATCH = 1 << 16


class AnalysisMixin:
    """The text-handling methods of the vectorizers. A subclass may override any public one, as in scikit-learn."""

    input: str
    encoding: str
    decode_error: str
    strip_accents: Any
    lowercase: bool
    preprocessor: Any
    tokenizer: Any
    stop_words: Any
    token_pattern: Any
    ngram_range: tuple[int, int]
    analyzer: Any

    # A stop-word file and its words as `fit` read them, so that the model no longer needs the file.
    _stop_file: tuple[Any, frozenset[str] | None] = None, None

    def decode(self, doc: Any) -> Any:
        """Read and decode one document, as `input`, `encoding` and `decode_error` say. A missing one is empty."""
        if is_missing(doc):
            return ""
        if self.input == "filename":
            doc = Path(doc).read_bytes()
        elif self.input == "file":
            doc = doc.read()
        return doc.decode(self.encoding, self.decode_error) if isinstance(doc, bytes) else doc

    def build_preprocessor(self) -> Callable[[Any], Any]:
        """The function that folds a document's case and accents."""
        if self.preprocessor is not None:
            return self.preprocessor
        return partial(preprocess, lowercase=self.lowercase, strip_accents=self._accent_stripper())

    def build_tokenizer(self) -> Callable[[Any], Any]:
        """The function that splits a preprocessed document into tokens."""
        if self.tokenizer is not None:
            return self.tokenizer
        if self.token_pattern is None:
            raise TypeError("token_pattern is None and there is no tokenizer. Give one of the two.")
        pattern = re.compile(self.token_pattern)
        if pattern.groups > 1:
            raise ValueError("More than 1 capturing group in token pattern. Write the others as (?:...).")
        return pattern.findall

    def get_stop_words(self) -> frozenset[str] | None:
        """The stop words in force, or None."""
        source = self.stop_words
        if isinstance(source, PurePath):
            path, words = self._stop_file
            if path != source:
                lines = Path(source).read_text(self.encoding, self.decode_error).removeprefix("\ufeff").splitlines()
                # Nobody can fix up a file's words before we see them, so they are folded as the text is.
                words = frozenset(map(self.build_preprocessor(), filter(None, map(str.strip, lines))))
            return words
        if isinstance(source, str):
            if source != "english":
                raise ValueError(f"not a built-in stop list: {source}. For a file, pass Path({source!r}).")
            return ENGLISH_STOP_WORDS
        return None if source is None else frozenset(documents.each(documents.as_documents(source)))

    def build_analyzer(self) -> Callable[[Any], Any]:
        """The function from a raw document to its terms."""
        if callable(self.analyzer):
            return partial(_in_turn, (self.decode, self.analyzer))
        least, most = self.ngram_range
        steps: tuple[Callable[[Any], Any], ...]
        if self.analyzer == "word":
            steps = self.build_tokenizer(), partial(self._word_ngrams, stop_words=self.get_stop_words())
        elif self.analyzer in ("char", "char_wb"):
            steps = (
                partial(ngrams.of_text if self.analyzer == "char" else ngrams.within_words, least=least, most=most),
            )
        else:
            raise ValueError(f"{self.analyzer} is not a valid tokenization scheme/analyzer")
        return partial(_in_turn, (self.decode, self.build_preprocessor(), *steps))

    def _word_ngrams(self, tokens: Any, stop_words: Any = None) -> Any:
        """Named as in scikit-learn, where well-known recipes call or override it."""
        return ngrams.of_words(tokens, stop_words, *self.ngram_range)

    def _accent_stripper(self) -> Callable[[str], str] | None:
        if not self.strip_accents or callable(self.strip_accents):
            return self.strip_accents or None
        if self.strip_accents not in _ACCENT_STRIPPERS:
            raise ValueError(f'Invalid value for "strip_accents": {self.strip_accents}')
        return _ACCENT_STRIPPERS[self.strip_accents]

    def _overrides(self, name: str) -> bool:
        return getattr(getattr(self, name), "__func__", None) is not getattr(AnalysisMixin, name)

    def _has_own_preprocessor(self) -> bool:
        return self.preprocessor is not None or callable(self.strip_accents) or self._overrides("build_preprocessor")

    def _recipe(self) -> Recipe | None:
        """The scanner's instructions, or None if the terms have to be made in Python."""
        if self.analyzer not in ("word", "char", "char_wb") or self._overrides("build_analyzer"):
            return None
        least, most = map(int, self.ngram_range)
        if not 1 <= least <= most:
            return None
        folding = (False, None) if self._has_own_preprocessor() else (bool(self.lowercase), self._accent_stripper())
        if self.analyzer != "word":
            return Recipe(self.analyzer, (least, most), *folding)
        own_words = self.tokenizer is not None or self._overrides("build_tokenizer") or self._overrides("_word_ngrams")
        if own_words or not isinstance(self.token_pattern, str):
            return None
        run = as_run(self.token_pattern)
        if run is None:
            return None
        return Recipe("word", (least, most), *folding, *run, frozenset(self.get_stop_words() or ()))

    def _read(self, raw_documents: Any, recipe: Recipe | None) -> tuple[Waves, Scan]:
        """The documents in chunks, and the function that finds a chunk's terms."""
        source = documents.as_documents(raw_documents)
        if recipe is None:
            analyze = self.build_analyzer()
            terms: Iterator[list[Any]] = ([] if is_missing(d) else list(analyze(d)) for d in documents.each(source))
            return ([batch] for batch in documents.batches(terms, _TERMS_IN_A_BATCH)), _flatten
        own = self.build_preprocessor() if self._has_own_preprocessor() else None

        def to_text(document: Any) -> str:
            text = self.decode(document)
            if own is not None and not is_missing(document):
                return _as_text(own(text))
            if isinstance(text, np.ndarray) and text.shape == (1,):  # A row of an array with one column.
                text = self.decode(text[0])
            return _as_text(text)

        convert_all = own is not None or self.input != "content" or self._overrides("decode")
        return documents.waves(source, recipe.chunk_size, to_text, convert_all), recipe.scan

    def _prepare_analysis(self) -> None:
        """Read the stop-word file, and point out parameters that will not do what they seem to."""
        least, most = self.ngram_range
        if least > most:
            raise ValueError(
                f"Invalid value for ngram_range={self.ngram_range} lower boundary larger than the upper boundary."
            )
        own_analyzer, no_words = callable(self.analyzer), self.analyzer != "word"
        for name, unused, cause in [
            ("token_pattern", self.tokenizer is not None and self.token_pattern is not None, "'tokenizer' is not None"),
            ("preprocessor", own_analyzer and self.preprocessor is not None, "'analyzer' is callable"),
            ("ngram_range", own_analyzer and self.ngram_range != (1, 1), "'analyzer' is callable"),
            ("stop_words", no_words and self.stop_words is not None, "'analyzer' != 'word'"),
            (
                "token_pattern",
                no_words and self.token_pattern not in (None, DEFAULT_TOKEN_PATTERN),
                "'analyzer' != 'word'",
            ),
            ("tokenizer", no_words and self.tokenizer is not None, "'analyzer' != 'word'"),
        ]:
            if unused:
                warnings.warn(f"The parameter {name!r} will not be used since {cause}", stacklevel=2)
        if no_words or self.stop_words is None:
            return
        if isinstance(self.stop_words, PurePath):
            self._stop_file = None, None
            self._stop_file = self.stop_words, self.get_stop_words()
        self._warn_of_idle_stop_words()

    def _warn_of_idle_stop_words(self) -> None:
        stop_words, steps = self.get_stop_words() or frozenset(), (self.build_preprocessor(), self.build_tokenizer())
        try:
            strays = sorted({token for word in stop_words for token in _in_turn(steps, word)} - stop_words)
        except Exception:  # The user's functions may expect something other than a string.
            return
        if strays:
            warnings.warn(
                f"Your stop_words may be inconsistent with your preprocessing: the text yields {strays}, "
                "which the list lacks.",
                stacklevel=2,
            )


def _in_turn(steps: tuple[Callable[[Any], Any], ...], value: Any) -> Any:
    for step in steps:
        value = step(value)
    return value


def _as_text(document: Any) -> str:
    if not isinstance(document, str):
        raise TypeError(
            f"A document must be a string, bytes or missing; got the {type(document).__name__} {document!r:.60}. "
            "Pass one column of text, or give `analyzer` a function that reads such documents."
        )
    return document


def _flatten(batch: list[list[Any]]) -> tuple[list[Any], Any]:
    return list(chain.from_iterable(batch)), np.cumsum([0, *map(len, batch)])

"""Documents -> a sparse matrix of term counts."""

import warnings
from collections.abc import Mapping
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_array
from sklearn.utils.metadata_routing import UNUSED

from sweetbay.columns.documents import as_documents, each
from sweetbay.compute.kernel import Array
from sweetbay.estimators import parameters as p
from sweetbay.estimators.analysis import DEFAULT_TOKEN_PATTERN, AnalysisMixin
from sweetbay.estimators.fitting import learns
from sweetbay.estimators.matrices import as_sparse
from sweetbay.estimators.term_columns import TermColumns
from sweetbay.estimators.to_sklearn import ToSklearnMixin
from sweetbay.text.counting import Census, count_known
from sweetbay.text.rows import Rows, stack
from sweetbay.text.term_index import TermIndex
from sweetbay.text.vocabulary import Vocabulary

_PAIR = p.Rule(
    "a tuple of two integers",
    lambda value: (
        isinstance(value, tuple) and len(value) == 2 and all(isinstance(n, Integral) and int(n) >= 0 for n in value)
    ),
)


class CountVectorizer(AnalysisMixin, ToSklearnMixin, BaseEstimator):
    """Count the terms of each document. A drop-in for scikit-learn's class of this name, with the same parameters.

    Documents come as a list, a generator, an array, or a pandas, polars or Arrow column; a missing one is empty.
    `stop_words` is "english", any collection, or a `pathlib.Path` to a file with a word a line.

    >>> vectorizer = CountVectorizer()
    >>> vectorizer.fit_transform(["dog cat fish", "dog cat cat"]).toarray().tolist()
    [[1, 1, 1], [2, 1, 0]]
    >>> vectorizer.vocabulary_
    {'cat': 0, 'dog': 1, 'fish': 2}
    """

    __metadata_request__fit: ClassVar = {"raw_documents": UNUSED}
    __metadata_request__transform: ClassVar = {"raw_documents": UNUSED}

    _sklearn_module = "sklearn.feature_extraction.text"
    _rules: ClassVar[dict[str, p.Rule]] = {
        "input": p.one_of("content", "file", "filename"),
        "encoding": p.STRING,
        "decode_error": p.one_of("strict", "ignore", "replace"),
        "strip_accents": p.NONE | p.one_of("ascii", "unicode") | p.CALLABLE,
        "lowercase": p.BOOLEAN,
        "preprocessor": p.NONE | p.CALLABLE,
        "tokenizer": p.NONE | p.CALLABLE,
        "stop_words": p.STOP_WORDS,
        "token_pattern": p.NONE | p.STRING,
        "ngram_range": _PAIR,
        "analyzer": p.one_of("word", "char", "char_wb") | p.CALLABLE,
        "max_df": p.SHARE | p.COUNT,
        "min_df": p.SHARE | p.COUNT,
        "max_features": p.NONE | p.COUNT,
        "vocabulary": p.NONE | p.COLLECTION,
        "binary": p.BOOLEAN,
    }

    def __init__(
        self,
        *,
        input: str = "content",
        encoding: str = "utf-8",
        decode_error: str = "strict",
        strip_accents: Any = None,
        lowercase: bool = True,
        preprocessor: Any = None,
        tokenizer: Any = None,
        stop_words: Any = None,
        token_pattern: str | None = DEFAULT_TOKEN_PATTERN,
        ngram_range: tuple[int, int] = (1, 1),
        analyzer: Any = "word",
        max_df: float = 1.0,
        min_df: float = 1,
        max_features: int | None = None,
        vocabulary: Any = None,
        binary: bool = False,
        dtype: Any = np.int64,
    ) -> None:
        self.input = input
        self.encoding = encoding
        self.decode_error = decode_error
        self.strip_accents = strip_accents
        self.lowercase = lowercase
        self.preprocessor = preprocessor
        self.tokenizer = tokenizer
        self.stop_words = stop_words
        self.token_pattern = token_pattern
        self.ngram_range = ngram_range
        self.analyzer = analyzer
        self.max_df = max_df
        self.min_df = min_df
        self.max_features = max_features
        self.vocabulary = vocabulary
        self.binary = binary
        self.dtype = dtype

    @property
    def vocabulary_(self) -> dict[Any, int]:
        """Each term's column."""
        if not hasattr(self, "_columns"):
            raise NotFittedError(f"This {type(self).__name__} has no vocabulary_ yet. Call fit first.")
        return self._columns.mapping()

    @vocabulary_.setter
    def vocabulary_(self, mapping: Mapping[Any, int]) -> None:
        self._columns = TermColumns(mapping)

    def fit(self, raw_documents: Any, y: Any = None) -> Self:
        """Learn the vocabulary."""
        self.fit_transform(raw_documents)
        return self

    @learns
    def fit_transform(self, raw_documents: Any, y: Any = None) -> Any:
        """Learn the vocabulary, and return the documents' counts."""
        return self._as_counts(self._learn(raw_documents))

    def transform(self, raw_documents: Any) -> Any:
        """The documents' counts of the known terms."""
        return self._as_counts(self._count(raw_documents))

    def inverse_transform(self, X: Any) -> list[Array]:
        """Each row's terms."""
        terms = self.get_feature_names_out()
        terms = np.array(terms.tolist()) if terms.ndim == 1 else terms
        rows = sp.csr_array(check_array(X, accept_sparse="csr"))
        found = np.flatnonzero(rows.data)
        return np.split(terms[rows.indices[found]], found.searchsorted(rows.indptr[1:-1]))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The terms, in the order of their columns."""
        return np.asarray(self._known_columns().tolist(), dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_columns")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags

    def _sklearn_state(self) -> dict[str, Any]:
        vocabulary = dict(self._known_columns().mapping())
        return super()._sklearn_state() | {"vocabulary_": vocabulary}

    def _sklearn_parameters(self, names: list[str]) -> dict[str, Any]:
        parameters = super()._sklearn_parameters(names)
        if self.stop_words is not None and not isinstance(self.stop_words, str):
            parameters["stop_words"] = sorted(self.get_stop_words() or (), key=str)
        if self.vocabulary is not None:
            parameters["vocabulary"] = dict(self.vocabulary_)
        return parameters

    def _adopt_vocabulary(self) -> None:
        self.fixed_vocabulary_ = self.vocabulary is not None
        if isinstance(self.vocabulary, Mapping):
            self._columns = TermColumns.given(self.vocabulary)
        elif self.fixed_vocabulary_:
            self._columns = TermColumns.given(each(as_documents(self.vocabulary)))

    def _known_columns(self) -> TermColumns:
        if not hasattr(self, "_columns"):
            if self.vocabulary is None:
                raise NotFittedError("Vocabulary not fitted or provided")
            self._adopt_vocabulary()
        if not len(self._columns):
            raise ValueError("Vocabulary is empty")
        return self._columns

    def _count(self, raw_documents: Any) -> list[Rows]:
        columns, recipe = self._known_columns(), self._recipe()
        compiled = recipe and columns.for_scanner()
        return count_known(*self._read(raw_documents, recipe if compiled else None), compiled or columns.for_python())

    def _learn(self, raw_documents: Any) -> list[Rows]:
        self._prepare_analysis()
        self._adopt_vocabulary()
        if self.fixed_vocabulary_:
            if self.lowercase and any(isinstance(term, str) and term != term.lower() for term in self.vocabulary_):
                message = "Upper case characters found in vocabulary while 'lowercase' is True, so they match no text."
                warnings.warn(message, stacklevel=2)
            return self._count(raw_documents)
        recipe = self._recipe()
        census = Census(*self._read(raw_documents, recipe), Vocabulary if recipe else TermIndex)
        if not len(census.terms):
            raise ValueError("empty vocabulary; perhaps the documents only contain stop words")
        vocabulary, parts = census.keep(self._choose_terms(census))
        self._columns = TermColumns(vocabulary)
        return parts

    def _choose_terms(self, census: Census) -> Array:
        """The terms that `min_df`, `max_df` and `max_features` leave, in order."""
        least, most = (df if isinstance(df, Integral) else df * census.documents for df in (self.min_df, self.max_df))
        if most < least:
            raise ValueError("max_df corresponds to < documents than min_df")
        limit = self.max_features or len(census.terms)
        if least <= 1 and most >= census.documents and limit >= len(census.terms):
            return census.terms.in_order(np.arange(len(census.terms)))
        documents = census.frequencies(once_a_document=True)
        ids = np.flatnonzero((least <= documents) & (documents <= most))
        if not len(ids):
            raise ValueError("After pruning, no terms remain. Try a lower min_df or a higher max_df.")
        if len(ids) <= limit:
            return census.terms.in_order(ids)
        counts = documents if self.binary else census.frequencies(once_a_document=False)
        ids = census.terms.in_order(ids[counts[ids] >= np.partition(counts[ids], -limit)[-limit]])
        return ids[np.sort(np.argsort(-counts[ids], kind="stable")[:limit])]

    def _stack(self, parts: list[Rows], dtype: type) -> Rows:
        rows = stack(parts, len(self._columns), dtype)
        if self.binary or self.dtype in (bool, np.bool_):
            rows.data.fill(1)
        return rows

    def _as_counts(self, parts: list[Rows]) -> Any:
        dtype = np.dtype(np.int32 if self.dtype is None else self.dtype)
        if dtype.kind not in "biufc" or dtype == np.float16:
            raise ValueError(f"A sparse matrix cannot hold {dtype}. Choose a dtype such as np.int32 or np.float32.")
        rows = self._stack(parts, np.float64 if dtype.kind == "f" else np.int64)
        if dtype.kind in "iu" and dtype.itemsize < 8 and (top := rows.data.max(initial=0)) > np.iinfo(dtype).max:
            raise ValueError(
                f"A term occurs {top} times in one document, which {dtype} cannot hold. Use a wider dtype."
            )
        return as_sparse(rows._replace(data=rows.data.astype(dtype, copy=False)), len(self._columns))

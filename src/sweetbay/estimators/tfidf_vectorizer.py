"""Documents -> a sparse matrix of tf-idf weights."""

import warnings
from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import NotFittedError

from sweetbay.compute.kernel import Array
from sweetbay.estimators.analysis import DEFAULT_TOKEN_PATTERN
from sweetbay.estimators.count_vectorizer import CountVectorizer
from sweetbay.estimators.fitting import learns
from sweetbay.estimators.tfidf_transformer import TFIDF_RULES, TfidfTransformer


class TfidfVectorizer(CountVectorizer):
    """`CountVectorizer`, then `TfidfTransformer`. A drop-in for scikit-learn's class of this name.

    >>> vectorizer = TfidfVectorizer().fit(["the dog", "the fox"])
    >>> vectorizer.transform(["the quick fox"]).toarray().round(2).tolist()
    [[0.0, 0.81, 0.58]]
    """

    _rules: ClassVar = CountVectorizer._rules | TFIDF_RULES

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
        analyzer: Any = "word",
        stop_words: Any = None,
        token_pattern: str | None = DEFAULT_TOKEN_PATTERN,
        ngram_range: tuple[int, int] = (1, 1),
        max_df: float = 1.0,
        min_df: float = 1,
        max_features: int | None = None,
        vocabulary: Any = None,
        binary: bool = False,
        dtype: Any = np.float64,
        norm: str | None = "l2",
        use_idf: bool = True,
        smooth_idf: bool = True,
        sublinear_tf: bool = False,
    ) -> None:
        super().__init__(
            input=input,
            encoding=encoding,
            decode_error=decode_error,
            strip_accents=strip_accents,
            lowercase=lowercase,
            preprocessor=preprocessor,
            tokenizer=tokenizer,
            analyzer=analyzer,
            stop_words=stop_words,
            token_pattern=token_pattern,
            ngram_range=ngram_range,
            max_df=max_df,
            min_df=min_df,
            max_features=max_features,
            vocabulary=vocabulary,
            binary=binary,
            dtype=dtype,
        )
        self.norm = norm
        self.use_idf = use_idf
        self.smooth_idf = smooth_idf
        self.sublinear_tf = sublinear_tf

    @property
    def idf_(self) -> Array:
        """Each term's inverse document frequency."""
        return self._fitted_transformer().idf_

    @idf_.setter
    def idf_(self, idf: Array) -> None:
        if not self.use_idf:
            raise ValueError("`idf_` cannot be set when `use_idf=False`.")
        self._adopt_vocabulary()
        if hasattr(self, "_columns") and len(self._columns) != len(idf):
            raise ValueError(f"idf length = {len(idf)} must be equal to vocabulary size = {len(self._columns)}")
        if not hasattr(self, "_tfidf"):
            self._tfidf = self._new_transformer()
        self._tfidf.idf_ = idf

    @learns
    def fit_transform(self, raw_documents: Any, y: Any = None) -> Any:
        """Learn the vocabulary and `idf_`, and return the documents' weights."""
        if np.dtype(self.dtype).kind != "f":
            warnings.warn(f"Only a float 'dtype' should be used. {self.dtype} becomes np.float64.", stacklevel=3)
        rows = self._stack(self._learn(raw_documents), np.float64)
        self._tfidf = self._new_transformer()
        self._tfidf._learn(rows, len(self._columns), self._float_type())
        return self._tfidf._weigh(rows, len(self._columns), self._float_type(), rows.data)

    def transform(self, raw_documents: Any) -> Any:
        """The documents' weights."""
        transformer = self._fitted_transformer()
        rows = self._stack(self._count(raw_documents), np.float64)
        return transformer._weigh(rows, len(self._columns), self._float_type(), rows.data)

    def _sklearn_state(self) -> dict[str, Any]:
        # scikit-learn keeps its transformer under this name too; with use_idf=False nothing public sets it.
        return super()._sklearn_state() | {"_tfidf": self._fitted_transformer().to_sklearn()}

    def _float_type(self) -> type:
        return np.float32 if np.dtype(self.dtype) == np.float32 else np.float64

    def _new_transformer(self) -> TfidfTransformer:
        return TfidfTransformer(**{name: getattr(self, name) for name in TFIDF_RULES})

    def _fitted_transformer(self) -> TfidfTransformer:
        if not hasattr(self, "_tfidf"):
            raise NotFittedError("The TF-IDF vectorizer is not fitted. Call fit first.")
        return self._tfidf

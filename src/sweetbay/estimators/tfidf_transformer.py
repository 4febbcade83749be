"""Counts -> tf-idf weights."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from sweetbay.compute.kernel import Array
from sweetbay.estimators import parameters as p
from sweetbay.estimators.fitting import learns
from sweetbay.estimators.matrices import as_sparse, canonical, check_matrix
from sweetbay.estimators.to_sklearn import ToSklearnMixin
from sweetbay.text import tfidf
from sweetbay.text.rows import Rows

TFIDF_RULES = {
    "norm": p.NONE | p.one_of("l1", "l2"),
    "use_idf": p.BOOLEAN,
    "smooth_idf": p.BOOLEAN,
    "sublinear_tf": p.BOOLEAN,
}


class TfidfTransformer(
    ToSklearnMixin, OneToOneFeatureMixin, TransformerMixin, BaseEstimator, auto_wrap_output_keys=None
):  # type: ignore[call-arg]
    """Weigh counts by how rare each term is. A drop-in for scikit-learn's class of this name.

    >>> TfidfTransformer().fit_transform([[3, 0], [1, 1]]).toarray().round(2).tolist()
    [[1.0, 0.0], [0.58, 0.81]]
    """

    _sklearn_module = "sklearn.feature_extraction.text"
    _rules: ClassVar = TFIDF_RULES
    idf_: Array

    def __init__(
        self, *, norm: str | None = "l2", use_idf: bool = True, smooth_idf: bool = True, sublinear_tf: bool = False
    ) -> None:
        self.norm = norm
        self.use_idf = use_idf
        self.smooth_idf = smooth_idf
        self.sublinear_tf = sublinear_tf

    @learns
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn `idf_` from a matrix of counts."""
        rows, width, dtype = self._rows(X, reset=True)
        self._learn(rows, width, dtype)
        return self

    def transform(self, X: Any, copy: bool = True) -> Any:
        """The weights, as a sparse matrix. With `copy=False`, a CSR matrix of floats is overwritten."""
        if not hasattr(self, "n_features_in_"):
            check_is_fitted(self)
        if not copy and getattr(X, "format", None) == "csr" and X.dtype.kind == "f" and X.data.flags.writeable:
            X.sum_duplicates()  # Else its entries would be put in order in a copy.
        rows, width, dtype = self._rows(X, reset=False)
        if copy or rows.data.dtype != dtype or not rows.data.flags.writeable:
            weights = np.empty(len(rows.data))
            return self._weigh(Rows(rows.data, rows.indices.copy(), rows.indptr.copy()), width, dtype, weights)
        weighted = self._weigh(rows, width, dtype, rows.data)
        return X if getattr(X, "format", None) == "csr" and X.data is rows.data else weighted

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _sklearn_state(self) -> dict[str, Any]:
        state = super()._sklearn_state()
        if "idf_" in state:  # A term that no document had weighs 0 here, and would weigh infinity there.
            state["idf_"] = np.where(np.isposinf(self.idf_), 0, self.idf_)
        return state

    def _rows(self, X: Any, reset: bool) -> tuple[Rows, int, type]:
        X = canonical(check_matrix(self, X, reset))
        data = X.data if X.dtype in (np.int64, np.float32) else X.data.astype(np.float64, copy=False)
        return Rows(data, X.indices, X.indptr), X.shape[1], np.float32 if X.dtype == np.float32 else np.float64

    def _learn(self, rows: Rows, width: int, dtype: type) -> None:
        self.n_features_in_ = width
        self.idf_ = tfidf.inverse_document_frequency(rows, width, self.smooth_idf).astype(dtype, copy=False)
        if not self.use_idf:
            del self.idf_

    def _weigh(self, rows: Rows, width: int, dtype: type, out: Any) -> Any:
        idf = getattr(self, "idf_", None)
        if idf is not None:
            idf = np.ascontiguousarray(idf, np.float32 if getattr(idf, "dtype", None) == np.float32 else np.float64)
            if idf.shape != (width,):
                raise ValueError(f"idf_ has the shape {idf.shape}, but there are {width} terms.")
        tfidf.weigh(rows, idf, bool(self.sublinear_tf), self.norm, out)
        return as_sparse(rows._replace(data=out.astype(dtype, copy=False)), width)

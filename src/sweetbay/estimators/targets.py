"""`y` and `classes`, in the shapes that scikit-learn takes."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning

from sweetbay.columns.frames import as_column, as_frame
from sweetbay.columns.labels import encode_labels
from sweetbay.compute.kernel import Array


def declared_classes(classes: Any) -> Array:
    return encode_labels(list(classes) if isinstance(classes, set | frozenset | range) else classes)[0]


def as_vector(y: Any, estimator: Any) -> Any:
    if y is None:
        raise ValueError(
            f"This {type(estimator).__name__} estimator requires y to be passed, but the target y is None."
        )
    nested = isinstance(y, list | tuple) and len(y) and isinstance(y[0], list | tuple | np.ndarray)
    if not isinstance(y, np.ndarray | list | tuple) and as_frame(y) is None and (column := as_column(y)) is not y:
        return column
    if nested or not isinstance(y, list | tuple | str):
        y = np.asarray(y)
        if y.ndim == 2 and y.shape[1] == 1:
            message = "A column-vector y was passed when a 1d array was expected. Please change it to (n_samples,)."
            warnings.warn(message, DataConversionWarning, stacklevel=4)
            return y.ravel()
    return y

"""A fitted drop-in -> the scikit-learn object that gives the same results."""

import inspect
from copy import deepcopy
from importlib import import_module
from typing import Any, ClassVar

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.utils.validation import check_is_fitted

from sweetbay.compute.kernel import Array


class ToSklearnMixin:
    """A drop-in names the module of its namesake, and overrides the two steps below where it holds something else."""

    _sklearn_module: ClassVar[str]

    def to_sklearn(self) -> Any:
        """A fitted copy of scikit-learn's own class, for tools that know only those, such as ONNX export.

        It gives the same results, and needs no Sweetbay. A model that scikit-learn would answer otherwise is refused.

        >>> from sweetbay import MultinomialNB
        >>> copy = MultinomialNB().fit([[2, 0], [0, 2]], ["a", "b"]).to_sklearn()
        >>> type(copy).__module__, copy.predict_proba([[1, 0]]).round(2).tolist()
        ('sklearn.naive_bayes', [[0.75, 0.25]])
        """
        drop_in = next(cls for cls in type(self).__mro__ if cls.__module__.startswith("sweetbay.estimators."))
        _refuse_overridden_methods(self, drop_in)
        copy = getattr(import_module(self._sklearn_module), drop_in.__name__)()
        vars(copy).update(deepcopy(self._sklearn_state()))
        return copy.set_params(**deepcopy(self._sklearn_parameters(list(copy.get_params()))))

    def _sklearn_state(self) -> dict[str, Any]:
        """The fitted attributes, as scikit-learn holds them."""
        check_is_fitted(self)
        return {name: value for name, value in vars(self).items() if name.endswith("_") and not name.startswith("_")}

    def _sklearn_parameters(self, names: list[str]) -> dict[str, Any]:
        """The parameters of these names, in forms that scikit-learn takes."""
        return {name: getattr(self, name) for name in names}


def behind_encoder(model: Any, categories: list[Array]) -> Any:
    """A pipeline that turns each column's `categories` into their positions, and hands those to the fitted `model`."""
    from sklearn.preprocessing import OrdinalEncoder

    first_values = np.array([[values[0] for values in categories]], dtype=object)
    encoder = OrdinalEncoder(categories=categories, dtype=np.int64).fit(first_values)
    encoder.categories_ = categories  # `fit` gave every column the row's type, but codes must stay integers.
    if hasattr(model, "feature_names_in_"):
        encoder.feature_names_in_ = vars(model).pop("feature_names_in_")
    return make_pipeline(encoder, model)


def _refuse_overridden_methods(estimator: Any, drop_in: type) -> None:
    """The copy would run scikit-learn's method in place of the user's, and give other results without a word."""
    for name, method in inspect.getmembers(drop_in, inspect.isfunction):
        # scikit-learn makes `set_fit_request` and its relatives anew for every subclass.
        if name.startswith("__") or name.endswith("_request") or name == "to_sklearn":
            continue
        in_use = getattr(estimator, name, method)  # It may hide a method that it cannot offer, such as `set_output`.
        if getattr(in_use, "__func__", in_use) is not method:
            raise TypeError(
                f"This {type(estimator).__name__} has its own {name}, which scikit-learn's {drop_in.__name__} would "
                f"not run. Fit a plain {drop_in.__name__}; a vectorizer takes your code as `preprocessor`, "
                "`tokenizer` or `analyzer`."
            )

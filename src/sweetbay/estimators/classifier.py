"""The self-tuning classifier, as a scikit-learn estimator."""

import copy
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePath
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from sweetbay.columns import spec
from sweetbay.columns.documents import as_documents, each
from sweetbay.columns.label_sets import check_one_label
from sweetbay.columns.tables import as_table, without_label
from sweetbay.compute.kernel import Array
from sweetbay.encoder.identity import identify
from sweetbay.estimators import parameters as p
from sweetbay.estimators.fitting import learns
from sweetbay.estimators.targets import as_vector, declared_classes
from sweetbay.model import explaining, merging, model_file, trust
from sweetbay.model.combinations import carried_by, given_with
from sweetbay.model.model import Model, Settings
from sweetbay.model.settling import Examples, Repeatable
from sweetbay.model.unlabelled.in_memory import fit_with_unlabelled
from sweetbay.model.views.pruning import MAX_TERMS
from sweetbay.storage import FilePath

_DICT = p.Rule("a dict", lambda value: isinstance(value, Mapping))


class Classifier(ClassifierMixin, BaseEstimator):
    """Naive Bayes for texts and tables, with nothing to tune.

    X is a list or column of strings, a pandas, polars or Arrow table, a list of dicts, or a 2-D array.

    columns: a dict from a column's name to "text", "number", "category", "date", "vector" or "ignore". Else inferred.
    priors: how common each class will be, as "uniform", a dict by label or a list. By default, as in the rows learned.
    stop_words: "english", a collection, or a `pathlib.Path` to a UTF-8 file with a word a line.
    max_terms: the most words, pairs, pieces and category values that are kept. Past it the rarest go.
    combinations: whether columns of a table may count together. False gives the fastest fit and the plainest reasons.
    encoder: a pretrained model whose vectors count beside each text's words: a name on Hugging Face, or a folder.

    >>> model = Classifier().fit(["cheap pills", "cheap cheap offer", "team lunch"], ["spam", "spam", "ham"])
    >>> model.predict(["Lunch with the team?"]).tolist()
    ['ham']
    >>> model.explain("CHEAP lunch").contributions[0].text
    'CHEAP'
    """

    _rules: ClassVar = {
        "columns": p.NONE | _DICT,
        "priors": p.NONE | p.one_of("uniform") | _DICT | p.ARRAY,
        "stop_words": p.STOP_WORDS,
        "max_terms": p.COUNT,
        "combinations": p.BOOLEAN,
        "encoder": p.NONE | p.Rule("a name or a folder", lambda value: isinstance(value, str | PurePath)),
    }

    def __init__(
        self,
        columns: Any = None,
        priors: Any = None,
        stop_words: Any = None,
        max_terms: int = MAX_TERMS,
        combinations: bool = True,
        encoder: FilePath | None = None,
    ) -> None:
        self.columns = columns
        self.priors = priors
        self.stop_words = stop_words
        self.max_terms = max_terms
        self.combinations = combinations
        self.encoder = encoder

    @property
    def classes_(self) -> Array:
        """The labels, sorted."""
        return self._fitted().classes

    @property
    def class_count_(self) -> Array:
        """How many rows of each class the model has learned, or the sum of their weights."""
        return self._fitted().class_totals()

    @property
    def columns_(self) -> dict[str, str]:
        """Each column's kind. Pass it as `columns` to give another model the same schema and combinations."""
        counts = self._fitted().counts
        return carried_by(spec.shown(counts.schema), counts.combinations)

    @property
    def combinations_(self) -> list[tuple[str, ...]]:
        """The names of the columns that count together."""
        return self._fitted().counts.combinations.names()

    @property
    def pruned_(self) -> bool:
        """Whether rare terms were dropped to stay under `max_terms`."""
        return self._fitted().counts.pruned

    @property
    def n_features_in_(self) -> int:
        return len(self._fitted().counts.schema)

    @property
    def feature_names_in_(self) -> Array:
        if not self._fitted().named:
            raise AttributeError("The columns that this Classifier learned from had no names.")
        return np.array(list(self._model.counts.schema), object)

    @learns
    def fit(self, X: Any, y: Any, sample_weight: Any = None, unlabelled: Any = None) -> Self:
        """Count these rows, and tune on them. Only the ratios between weights matter.

        unlabelled: more rows like those of X, without labels. X may then be the classes' names or keywords alone.
        """
        model, examples = self._new_model(), Examples(as_table(X), self._labels(y), sample_weight)
        if unlabelled is None:
            model.fit([examples])
        else:
            fit_with_unlabelled(model, examples, unlabelled)
        self._model = model
        return self

    @learns
    def fit_batches(self, batches: Iterable[Any], label: str | None = None) -> Self:
        """`fit`, for data that comes in parts: tables that have the column `label`, or else (X, y) pairs.

        A batch may also be (X, y, sample_weight). Finding combinations takes a second pass, so an iterator gets none.
        """
        if hasattr(batches, "columns") or isinstance(batches, Mapping | str):
            raise TypeError("fit_batches takes several tables. For one, use fit.")
        model = self._new_model()

        def examples() -> Iterator[Examples]:
            for batch in batches:
                X, y, *weights = _as_tuple(batch) if label is None else without_label(batch, label)
                yield Examples(X, self._labels(y), *weights)

        model.fit(examples() if isinstance(batches, Iterator) else Repeatable(examples))
        self._model = model
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Count these rows too, without tuning. New words, values and classes may appear at any time."""
        p.check_parameters(self, self._rules)
        examples = Examples(as_table(X), self._labels(y), sample_weight)
        declared = None if classes is None else declared_classes(classes)
        if not self.__sklearn_is_fitted__():
            model = self._new_model()
            model.learn(examples, declared)
            if self.__dict__.setdefault("_model", model) is model:  # Else another thread came first.
                return self
        self._model.learn(examples, declared)
        return self

    def forget(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Take learned rows back out of the counts. Give them the weights that they were learned with."""
        self._fitted().forget(Examples(X, self._labels(y), sample_weight))
        return self

    def tune(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Relearn how much each score counts, from some rows that the model has learned, with their weights."""
        self._fitted().tune(Examples(X, self._labels(y), sample_weight))
        return self

    def merge(self, other: "Classifier") -> Self:
        """A new model with the counts of both. Neither changes."""
        if not isinstance(other, Classifier):
            name = type(self).__name__
            raise TypeError(f"A {name} merges with another {name}, not with a {type(other).__name__}.")
        both = copy.deepcopy(self)
        if warning := merging.merge_into(both._fitted(), other._fitted()):
            warnings.warn(f"{warning} To keep them, fit the second with columns=first.columns_.", stacklevel=2)
        return both

    def predict(self, X: Any) -> Array:
        """Each row's most probable label."""
        return self._fitted().predict(X)

    def predict_proba(self, X: Any) -> Array:
        """P(class | row), with the classes in the order of `classes_`."""
        return self._fitted().probabilities(X)

    def predict_log_proba(self, X: Any) -> Array:
        """log P(class | row)."""
        return self._fitted().probabilities(X, as_logs=True)

    def familiarity(self, X: Any) -> Array:
        """For each row, the share of held-out rows that look less familiar. Under 0.05 it is unlike those learned."""
        trust.check_knows_familiarity(self._fitted())
        return trust.verdicts(self._model, X).familiarity

    def cutoffs(self, precision: float = 0.95) -> dict[Any, float | None]:
        """For each label, the least probability from which on that share of held-out rows had it, or None."""
        found = trust.cutoffs(self._fitted(), precision)
        if found.warning:
            warnings.warn(found.warning, stacklevel=2)
        return {label: found.by_label[label] for label in self.classes_.tolist()}

    def explain(self, row: Any, label: Any = None) -> Any:
        """Why this row gets its label, as an `Explanation`. Several rows, as `predict` takes them, give a list.

        One row is a string, a dict, a list of cells or a table of one row. `label` asks about another label than the
        most probable one.
        """
        return explaining.explain(self._fitted(), row, label)

    def top_features(self, n: int = 10) -> dict[Any, list[str]]:
        """For each label, up to `n` of its most telling words and cells, strongest first."""
        return explaining.top_features(self._fitted(), n)

    def save(self, path: FilePath) -> None:
        """Write the model to one file, which `sweetbay.load` reads. An earlier file stays whole if that fails."""
        model_file.save(self._fitted(), path)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.categorical = tags.input_tags.allow_nan = True
        return tags

    def _fitted(self) -> Model:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' or 'partial_fit' first."
            )
        return self._model

    def _new_model(self) -> Model:
        return Model(self._settings())

    def _settings(self) -> Settings:
        p.check_parameters(self, self._rules)
        columns, priors = spec.from_kinds(self.columns or {}), copy.deepcopy(self.priors)
        given = given_with(self.columns or {}) if self.combinations else None
        combinations = bool(self.combinations) if given is None else given
        settings = Settings(columns, priors, self._stop_words(), int(self.max_terms), combinations=combinations)
        return settings._replace(encoder=identify(self.encoder))

    def _labels(self, y: Any) -> Any:
        if not _is_column_vector(y):
            check_one_label(y)
        return as_vector(y, self)

    def _stop_words(self) -> Iterable[str]:
        if isinstance(self.stop_words, PurePath):
            return Path(self.stop_words).read_text("utf-8").splitlines()
        if isinstance(self.stop_words, str):
            return ENGLISH_STOP_WORDS
        return () if self.stop_words is None else map(str, each(as_documents(self.stop_words)))


def _is_column_vector(y: Any) -> bool:
    return isinstance(y, list | tuple) and all(
        isinstance(cell, list | tuple | np.ndarray) and len(cell) == 1 for cell in y
    )


def _as_tuple(batch: Any) -> tuple[Any, ...]:
    if not (isinstance(batch, tuple) and len(batch) in (2, 3)):
        raise TypeError("Name the label column with label=..., or give each batch as a pair (X, y).")
    return batch

"""The self-tuning classifier for several labels a row, as a scikit-learn estimator."""

from typing import Any, ClassVar

import numpy as np

from sweetbay.columns.label_sets import as_label_sets
from sweetbay.columns.labels import joint_classes
from sweetbay.compute.kernel import Array
from sweetbay.estimators.classifier import Classifier
from sweetbay.model.model import Settings
from sweetbay.model.targets import checked_weights
from sweetbay.model.views.pruning import MAX_TERMS


class MultiLabelClassifier(Classifier):
    """`Classifier`, where a row has any number of labels. Each label has a probability of its own.

    y has a list or set of labels for each row, or is a matrix of 0 and 1 with a column for each label.

    >>> tickets = ["the button crashes", "it crashes on start", "the button is ugly", "thank you"]
    >>> tagger = MultiLabelClassifier().fit(tickets, [["bug", "ui"], ["bug"], ["ui"], []])
    >>> tagger.predict(["button crashes again", "thank you all"])
    [['bug', 'ui'], []]
    """

    _rules: ClassVar = {
        name: rule for name, rule in Classifier._rules.items() if name not in ("priors", "combinations")
    }
    priors, combinations = None, False

    def __init__(
        self, columns: Any = None, stop_words: Any = None, max_terms: int = MAX_TERMS, encoder: Any = None
    ) -> None:
        self.columns = columns
        self.stop_words = stop_words
        self.max_terms = max_terms
        self.encoder = encoder

    @property
    def classes_(self) -> Array:
        """The labels: in the order of the matrix's columns, if the model learned from one, and else sorted."""
        return self._in_order(super().classes_)

    @property
    def class_count_(self) -> Array:
        return self._in_order(super().class_count_)

    def predict(self, X: Any) -> Any:
        """A list of labels for each row, or a matrix if the model learned from one."""
        sets = self._fitted().label_sets(X)
        return self._in_order(sets.as_matrix()) if self._model.settings.label_columns else sets.as_lists()

    def predict_proba(self, X: Any) -> Array:
        """P(label | row), with the labels in the order of `classes_`."""
        return self._in_order(super().predict_proba(X))

    def predict_log_proba(self, X: Any) -> Array:
        return self._in_order(super().predict_log_proba(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Micro F1: twice the labels that are both given and true, over all that are given and all that are true."""
        said, truth = self._fitted().label_sets(X), as_label_sets(y).under(self.classes_.tolist())
        joint_classes(said.classes, truth.classes)  # It refuses labels of another type.
        rows = [(set(a), set(b)) for a, b in zip(said.as_lists(), truth.as_lists(), strict=True)]
        sizes = np.array([(2 * len(a & b), len(a) + len(b)) for a, b in rows])
        right, both = checked_weights(sample_weight, len(rows)) @ sizes
        return float(right / both) if both else 1.0

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label, tags.target_tags.single_output = True, False
        return tags

    def _in_order(self, by_label: Array) -> Array:
        return by_label[..., self._model.column_order()] if self._model.settings.label_columns else by_label

    def _settings(self) -> Settings:
        return super()._settings()._replace(several_labels=True)

    def _labels(self, y: Any) -> Any:
        return as_label_sets(y)

"""The self-tuning classifier for several labels a row, as a scikit-learn estimator."""

from typing import Any, ClassVar

import numpy as np

from sweetbay.columns.label_sets import as_label_sets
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

    def __init__(self, columns: Any = None, stop_words: Any = None, max_terms: int = MAX_TERMS) -> None:
        self.columns = columns
        self.stop_words = stop_words
        self.max_terms = max_terms

    def predict(self, X: Any) -> Any:
        """A list of labels for each row, or a matrix if the model learned from one, in the order of `classes_`."""
        sets = self._fitted().label_sets(X)
        return sets.as_matrix() if self._model.settings.label_matrix else sets.as_lists()

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Micro F1: twice the labels that are both given and true, over all that are given and all that are true."""
        said, truth = self._fitted().label_sets(X), as_label_sets(y)
        rows = [(set(a), set(b)) for a, b in zip(said.as_lists(), truth.as_lists(), strict=True)]
        sizes = np.array([(2 * len(a & b), len(a) + len(b)) for a, b in rows])
        right, both = checked_weights(sample_weight, len(rows)) @ sizes
        return float(right / both) if both else 1.0

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label, tags.target_tags.single_output = True, False
        return tags

    def _settings(self) -> Settings:
        return super()._settings()._replace(several_labels=True)

    def _labels(self, y: Any) -> Any:
        return as_label_sets(y)

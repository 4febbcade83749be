"""Naive Bayes for counts of terms."""

from sweetbay.compute.kernel import Array
from sweetbay.estimators.discrete_nb import TermCountNB
from sweetbay.likelihoods import multinomial


class MultinomialNB(TermCountNB):
    """Each class draws its terms from its own bag. A drop-in for scikit-learn's class of this name.

    >>> model = MultinomialNB().fit([[2, 0], [0, 2]], ["a", "b"])
    >>> model.predict_proba([[1, 0]]).round(2).tolist()
    [[0.75, 0.25]]
    """

    def _smooth(self, alpha: Array) -> Array:
        return multinomial.log_probabilities(self.feature_count_, alpha)

"""Sweetbay: the naive Bayes toolkit for Python.

Public names resolve on first use, so importing the package loads nothing heavy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sweetbay import cluster as cluster
    from sweetbay import probability as probability
    from sweetbay.compute.threads import set_threads as set_threads
    from sweetbay.estimators.auditing import audit as audit
    from sweetbay.estimators.bernoulli_nb import BernoulliNB as BernoulliNB
    from sweetbay.estimators.categorical_nb import CategoricalNB as CategoricalNB
    from sweetbay.estimators.classifier import Classifier as Classifier
    from sweetbay.estimators.complement_nb import ComplementNB as ComplementNB
    from sweetbay.estimators.count_vectorizer import CountVectorizer as CountVectorizer
    from sweetbay.estimators.gaussian_nb import GaussianNB as GaussianNB
    from sweetbay.estimators.loading import load as load
    from sweetbay.estimators.multi_label import MultiLabelClassifier as MultiLabelClassifier
    from sweetbay.estimators.multinomial_nb import MultinomialNB as MultinomialNB
    from sweetbay.estimators.tfidf_transformer import TfidfTransformer as TfidfTransformer
    from sweetbay.estimators.tfidf_vectorizer import TfidfVectorizer as TfidfVectorizer
    from sweetbay.evaluation.evaluate import evaluate as evaluate
    from sweetbay.files.whole import read as read
    from sweetbay.mail.spam_filter import SpamFilter as SpamFilter
    from sweetbay.spelling.speller import Speller as Speller

__version__ = "0.2.0"

_HOMES = {
    "BernoulliNB": "estimators.bernoulli_nb",
    "CategoricalNB": "estimators.categorical_nb",
    "Classifier": "estimators.classifier",
    "ComplementNB": "estimators.complement_nb",
    "CountVectorizer": "estimators.count_vectorizer",
    "GaussianNB": "estimators.gaussian_nb",
    "MultiLabelClassifier": "estimators.multi_label",
    "MultinomialNB": "estimators.multinomial_nb",
    "SpamFilter": "mail.spam_filter",
    "Speller": "spelling.speller",
    "TfidfTransformer": "estimators.tfidf_transformer",
    "TfidfVectorizer": "estimators.tfidf_vectorizer",
    "audit": "estimators.auditing",
    "cluster": "cluster",
    "evaluate": "evaluation.evaluate",
    "load": "estimators.loading",
    "probability": "probability",
    "read": "files.whole",
    "set_threads": "compute.threads",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sweetbay' has no attribute {name!r}")
    module = import_module(f"sweetbay.{_HOMES[name]}")
    globals()[name] = module if name == _HOMES[name] else getattr(module, name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

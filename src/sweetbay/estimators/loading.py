"""A model file -> the estimator of its kind."""

from sweetbay.columns import spec
from sweetbay.encoder.identity import recorded_name
from sweetbay.estimators.classifier import Classifier
from sweetbay.estimators.multi_label import MultiLabelClassifier
from sweetbay.model import model_file
from sweetbay.model.combinations import Combinations, carried_by
from sweetbay.storage import FilePath


def load(path: FilePath) -> Classifier:
    """Read a model that `save` or the command line wrote. One of several labels a row is a `MultiLabelClassifier`."""
    model = model_file.load(path)
    settings = model.settings
    kinds, wish = spec.as_kinds(settings.columns), settings.combinations
    if isinstance(wish, Combinations):
        kinds = carried_by(spec.shown(settings.columns), wish)
    classifier = (
        MultiLabelClassifier()
        if model.several_labels
        else Classifier(None, settings.priors, combinations=wish is not False)
    )
    classifier.set_params(
        columns=kinds or None, stop_words=list(settings.stop_words) or None, max_terms=settings.max_terms
    )
    classifier._model, classifier.encoder = model, recorded_name(settings.encoder)
    return classifier

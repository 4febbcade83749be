"""The steps of tuning, in their order: score the folds, blend them, find combinations, and measure the limits."""

import warnings
from typing import Any

from sweetbay.model.counts import Counts
from sweetbay.model.priors import log_prior
from sweetbay.model.second_pass import SecondPass
from sweetbay.model.tuning import blend, label_blend
from sweetbay.model.tuning.blend import Blend, Parameters
from sweetbay.model.tuning.fold_scores import FoldScores
from sweetbay.model.tuning.folds import score_folds
from sweetbay.model.tuning.joint_folds import with_joint_scores
from sweetbay.model.tuning.label_folds import LabelFolds, score_label_folds
from sweetbay.model.tuning.limits import with_limits
from sweetbay.model.tuning.sample import Sample
from sweetbay.model.tuning.search import search

HeldOutScores = FoldScores | LabelFolds


def tune(counts: Counts, sample: Sample, priors: Any, second_pass: SecondPass | None) -> tuple[Blend, HeldOutScores]:
    """On the sample of a fit. Given a second pass, it may add combinations to the counts."""
    if counts.several_labels:
        return _for_several_labels(counts, sample)
    log_prior(priors, counts.classes, counts.weights)  # Priors that do not fit are refused before the work.
    apart = counts.apart()
    held_out = score_folds(apart, sample)
    tuned, start = blend.tune(apart, held_out), None
    if second_pass and (found := search(apart, sample, held_out, tuned.best)):
        if second_pass(joint := apart.for_combinations(found.combinations), sample):
            counts.adopt(joint)
            start = found.start(counts)
        else:
            warnings.warn("The rows differed when they were read again, so no columns count together.", stacklevel=5)
    return _with_combinations(counts, sample, priors, held_out, tuned, start)


def retune(counts: Counts, sample: Sample, priors: Any) -> Blend:
    """On rows that the user chose. Each class's rows count for its share of all rows."""
    if counts.several_labels:
        return _for_several_labels(counts, sample)[0]
    apart = counts.apart()
    held_out = blend.in_proportion(apart, score_folds(apart, sample))
    return _with_combinations(counts, sample, priors, held_out, blend.tune(apart, held_out), None)[0]


def _for_several_labels(counts: Counts, sample: Sample) -> tuple[Blend, LabelFolds]:
    held_out = score_label_folds(counts, sample)
    return with_limits(counts, held_out, label_blend.tune(counts, held_out), None), held_out


def _with_combinations(
    counts: Counts, sample: Sample, priors: Any, held_out: FoldScores, apart: Blend, start: Parameters | None
) -> tuple[Blend, FoldScores]:
    """From the held-out scores and the blend of the columns' own views, those of all views."""
    held_out, tuned = with_joint_scores(counts, sample, held_out, held_out.folds), apart
    if counts.combinations and apart.rows:
        tuned = blend.tune(counts, held_out, start)._replace(apart=apart.steady)
    return with_limits(counts, held_out, tuned, priors), held_out

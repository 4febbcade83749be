"""A text column, for several labels a row. It counts as `TextView` does, and scores each label by itself."""

from typing import Any

import numpy as np

from sweetbay.model.all_rows import label_shares
from sweetbay.model.views import label_scores
from sweetbay.model.views.held_out import NOTHING_HELD_OUT, HeldOut
from sweetbay.model.views.label_scores import (
    FORMS,
    ITSELF,
    MATCH,
    OVER_BEST,
    RECALL,
    ROOT,
    SCORES,
    STRONGEST,
    VOTES,
    LabelScores,
)
from sweetbay.model.views.scaling import Scaling
from sweetbay.model.views.text import TextView, how_known
from sweetbay.model.views.view import Columns, PenaltyGroup
from sweetbay.text.tokens import StopList

# Of the words alone, for a model that was never tuned. They fit training rows of news and of short questions.
_PLAIN_WEIGHTS = {(VOTES, ROOT): 0.7, (MATCH, OVER_BEST): 2.6, (STRONGEST, ITSELF): 2.4, (STRONGEST, ROOT): 2.1}
_PLAIN_CONSTANT = -7.0


class LabelTextView(TextView):
    penalty_group = PenaltyGroup(per_variance=0.3, per_variance_of_few_rows=400.0, rows_for_negative_weights=0)

    def __init__(self, column: str, classes: int, tables: list[str], stop_list: StopList) -> None:
        super().__init__(column, classes, tables, stop_list)
        forms = np.zeros((len(tables), SCORES, FORMS))
        for (score, form), weight in _PLAIN_WEIGHTS.items():
            forms[0, score, form] = weight
        self.plain_weights = np.append(forms, [_PLAIN_CONSTANT, -1])  # The shares take the place of the prior.
        forms = np.zeros_like(forms)
        forms[:, [MATCH, RECALL], ROOT] = 1 / len(tables)
        self.likeness = np.append(forms, [0, 0])

    def scores(self, columns: Columns, scaling: Scaling, held_out: HeldOut = NOTHING_HELD_OUT) -> Any:
        sums, known, distinct = self._term_sums(label_scores.score, columns, scaling, held_out)
        shares = label_shares(scaling.rows, scaling.to_rows)
        sums = sums.reshape(*sums.shape[:2], SCORES, scaling.classes)
        codes, coverage = how_known(known, distinct)
        return LabelScores(sums, np.log(shares / (1 - shares)), codes >= 0, coverage)

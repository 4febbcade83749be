"""The views of cells for several labels a row. Each label's rows are set against the rest.

With r = P(cell | label) / P(cell) and s the label's share of the rows, the rest follows from a subtraction:

    P(cell | label) / P(cell | not label) = r (1 - s) / (1 - s r)
"""

from collections.abc import Callable

import numpy as np

from sweetbay.model.all_rows import ALL_ROWS, label_shares
from sweetbay.model.views.category import CategoryView
from sweetbay.model.views.date import DateView
from sweetbay.model.views.held_out import NOTHING_HELD_OUT, HeldOut
from sweetbay.model.views.number import NumberView
from sweetbay.model.views.scaling import Scaling
from sweetbay.model.views.scores import Scores
from sweetbay.model.views.view import Columns, View
from sweetbay.model.views.words_among_figures import WordsView

_LEAST_REST = 0.02  # Smoothing makes the subtraction inexact, so no cell is taken to rule the rest out.
_MOST_LOG_RATIO = 50.0


class AgainstTheRest(View):
    """Stands before a view whose scores are log-likelihoods."""

    def scores(self, columns: Columns, scaling: Scaling, held_out: HeldOut = NOTHING_HELD_OUT) -> Scores:
        own = super().scores(columns, scaling, held_out)  # type: ignore[safe-super]
        shares = label_shares(scaling.rows, scaling.to_rows)
        log_ratio = np.minimum(own.table - own.table[:, :, ALL_ROWS, None], _MOST_LOG_RATIO)
        rest = np.maximum(1 - shares * np.exp(log_ratio), 0) / (1 - shares)
        table = log_ratio - np.log(_LEAST_REST + (1 - _LEAST_REST) * rest)
        table[:, :, ALL_ROWS] = 0
        return own._replace(table=table)


class LabelCategoryView(AgainstTheRest, CategoryView):
    pass


class LabelWordsView(AgainstTheRest, WordsView):
    pass


class LabelNumberView(AgainstTheRest, NumberView):
    pass


class LabelDateView(AgainstTheRest, DateView):
    pass


FOR_SEVERAL_LABELS: dict[type[View], Callable[[str, int], View]] = {
    CategoryView: LabelCategoryView,
    WordsView: LabelWordsView,
    NumberView: LabelNumberView,
    DateView: LabelDateView,
}

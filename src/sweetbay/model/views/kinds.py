"""Which view counts which kind of column."""

from collections.abc import Mapping
from typing import Any

from sweetbay.columns import spec
from sweetbay.compute.kernel import Array
from sweetbay.model import schema
from sweetbay.model.combinations import Combinations
from sweetbay.model.views.against_the_rest import FOR_SEVERAL_LABELS
from sweetbay.model.views.bells import BellsView
from sweetbay.model.views.binning import NumberBinning
from sweetbay.model.views.category import CategoryView
from sweetbay.model.views.date import DateView
from sweetbay.model.views.grids import GridsView
from sweetbay.model.views.joint import JointView
from sweetbay.model.views.label_text import LabelTextView
from sweetbay.model.views.number import NumberView
from sweetbay.model.views.soft import SOFT, soft_view
from sweetbay.model.views.text import PAIRS, PHRASES, PIECES, WORDS, TextView
from sweetbay.model.views.vector import LabelVectorView, VectorView
from sweetbay.model.views.view import View
from sweetbay.model.views.words_among_figures import WordsView
from sweetbay.text.tokens import StopList

BELLS, GRIDS = "\x1fbells", "\x1fgrids"  # The names of the views of several columns.
_TABLES = {
    spec.LONG_TEXT: [WORDS, PAIRS],
    spec.SHORT_TEXT: [WORDS, PAIRS, PIECES],
    spec.PHRASES: [WORDS, PAIRS, PIECES, PHRASES],
}


def new_view(name: str, columns: spec.Schema, classes: int, stop_list: StopList, several_labels: bool) -> View:
    """`name` is that of a column, or of the words among its figures, its texts' vectors or its soft counts."""
    if name not in columns and name.endswith(SOFT):
        return soft_view(new_view(name.removesuffix(SOFT), columns, classes, stop_list, False), classes)
    view: Any = LabelVectorView if several_labels else VectorView
    if name in columns and columns[name].kind == spec.VECTOR:
        return view(name, classes, columns[name].length)
    if name not in columns and name.endswith(schema.ENCODED) and name.removesuffix(schema.ENCODED) in columns:
        return view(name, classes)
    if name not in columns and columns[name.removesuffix(schema.WORDS)].is_figure:
        view = WordsView
    elif columns[name].broad == spec.CATEGORY:
        view = CategoryView
    elif columns[name].is_figure:
        view = DateView if columns[name].kind == spec.DATE else NumberView
    else:
        return (LabelTextView if several_labels else TextView)(name, classes, _TABLES[columns[name].kind], stop_list)
    return (FOR_SEVERAL_LABELS[view] if several_labels else view)(name, classes)


def joint_view_names(combinations: Combinations) -> list[str]:
    return [name for name, parts in ((BELLS, combinations.bells.scales), (GRIDS, combinations.grids)) if parts]


def new_joint_views(combinations: Combinations, views: Mapping[str, View], classes: Array) -> dict[str, JointView]:
    """`views` are those of the single columns."""
    needs = [(name, type(binning)) for name, binning in combinations.binnings.items()]
    for name, binning in [*needs, *((name, NumberBinning) for name in combinations.bells.columns)]:
        if name not in views or views[name].binning is not binning:
            raise ValueError(f"The combinations of columns need {name!r} to be a {binning.kind}.")
    return {
        name: BellsView(combinations.bells, classes) if name == BELLS else GridsView(combinations, len(classes))
        for name in joint_view_names(combinations)
    }

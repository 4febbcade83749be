"""The words that stand among a column's numbers or dates, such as `<1` or `Pending`. They count as categories."""

from sweetbay.compute.kernel import Array
from sweetbay.model.schema import WORDS
from sweetbay.model.targets import ONE
from sweetbay.model.views.category import CategoryView
from sweetbay.model.views.scaling import Scaling


class WordsView(CategoryView):
    """It comes into being with the first word. So a word is set against all rows of a class, not only against words."""

    reads_unseen_values = False
    binning = None

    @property
    def column(self) -> str:
        return self.inputs[0].removesuffix(WORDS)

    def is_spent(self) -> bool:
        return not len(self.table.live())

    def rarity(self, scaling: Scaling, summed: slice) -> None:
        """`Unread` reports the words that it does not know."""

    def _class_totals(self, counted: Array, scaling: Scaling) -> Array:
        return scaling.rows * float(ONE) / scaling.to_rows

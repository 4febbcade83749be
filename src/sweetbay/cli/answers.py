"""The columns that `sweetbay predict` adds to each row."""

from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sweetbay.cli import reasons

if TYPE_CHECKING:
    import pyarrow as pa

    from sweetbay.compute.kernel import Array
    from sweetbay.model.model import Model
    from sweetbay.model.unread import Unread


@dataclass
class Answerer:
    model: "Model"
    unread: "Unread"
    top: int | None
    cutoffs: "Array | None"  # For each label, the least probability at which it is given.
    by_precision: bool  # Whether they are those of a wanted precision.
    probabilities_of: list[int]  # Positions among the labels.
    with_familiarity: bool
    reason_count: int
    separator: str | None  # What joins the items of a list, unless the output's format has lists.
    tally: Counter[str] = field(default_factory=Counter)  # Of the rows so far, by what became of them.

    def answer(self, raw: "pa.Table", table: "pa.Table | None") -> "pa.Table":
        """`raw` with the answers to `table`. The rows of a footer have no `table`, and get empty answers."""
        import numpy as np
        import pyarrow as pa

        from sweetbay.files.source import distinct_names
        from sweetbay.model.familiarity import UNFAMILIAR
        from sweetbay.model.trust import verdicts

        if table is None:
            p, familiarity = np.full((len(raw), len(self.model.classes)), np.nan), np.full(len(raw), np.nan)
            is_open = np.ones(len(raw), bool)
        else:
            p, familiarity, is_doubted = verdicts(self.model, table, self.unread)
            is_open = is_doubted & (self.cutoffs is not None)
        columns = self._lists(p, is_open) if self.model.several_labels else self._ranks(p, is_open)
        for c in self.probabilities_of:  # Rounding would tie the rows of a rare class.
            columns[f"probability_of_{self.model.classes.tolist()[c]}"] = pa.array(p[:, c], from_pandas=True)
        if self.with_familiarity:
            columns["familiarity"] = pa.array(familiarity.round(4), from_pandas=True)
        if self.reason_count:
            columns["reasons"] = reasons.column(
                self.model, table, columns["prediction"], self.reason_count, not self.separator
            )
        self.tally.update(written=len(raw))
        if table is not None:
            held_back, unfamiliar = columns["prediction"].null_count, int(np.sum(familiarity < UNFAMILIAR))
            self.tally.update(rows=len(raw), held_back=held_back, unfamiliar=unfamiliar)
        names = distinct_names([*raw.column_names, *columns])[raw.num_columns :]
        return pa.table([*raw.columns, *columns.values()], raw.column_names + names)

    def _ranks(self, p: "Array", is_open: "Array") -> dict[str, Any]:
        """For one label a row: a label and a probability for each rank. `is_open` marks the rows that get no label."""
        import numpy as np
        import pyarrow as pa

        classes, columns, top = pa.array(self.model.classes.tolist()), {}, self.top or 1
        merits = p + self._rare_and_sure(p)
        ranking = merits.argmax(1)[:, None] if top == 1 else np.argsort(-merits, kind="stable")[:, :top]
        for rank, winners in enumerate(ranking.T):
            chances = p[np.arange(len(winners)), winners]
            is_empty = np.isnan(chances) if rank else is_open
            if not rank and self.cutoffs is not None:
                is_empty = is_empty | (chances < self.cutoffs[winners])
            suffix = f"_{rank + 1}" if rank else ""
            columns[f"prediction{suffix}"] = classes.take(pa.array(winners, mask=is_empty))
            columns[f"probability{suffix}"] = pa.array(chances.round(6), from_pandas=True)
        return columns

    def _rare_and_sure(self, p: "Array") -> "Array | int":
        """Whether a rare class reaches its cut-off for a precision. It then comes first, though less probable."""
        from sweetbay.model.priors import LOPSIDED

        shares = self.model.counts.weights / self.model.counts.weights.sum()
        if self.cutoffs is None or not self.by_precision or shares.max() < LOPSIDED:
            return 0
        return (p >= self.cutoffs) & (shares < LOPSIDED)

    def _lists(self, p: "Array", is_open: "Array") -> dict[str, Any]:
        """For several labels a row: those that it gets, the most probable first, and their probabilities."""
        import numpy as np
        import pyarrow as pa
        import pyarrow.compute as pc

        if self.cutoffs is not None:
            chosen = p >= self.cutoffs
        else:
            chosen = np.ones(p.shape, bool) if self.top else self.model.chosen(p)
        rows, labels = np.nonzero(chosen & ~is_open[:, None])
        order = np.lexsort((-p[rows, labels], rows))
        if self.top:
            order = order[np.arange(len(rows)) - rows.searchsorted(rows) < self.top]
        rows, labels = rows[order], labels[order]
        starts, mask = rows.searchsorted(np.arange(len(p) + 1)), pa.array(is_open)
        names = pa.ListArray.from_arrays(starts, pa.array(self.model.classes).take(labels), mask=mask)
        chances = pa.ListArray.from_arrays(starts, p[rows, labels].round(6), mask=mask)
        if self.separator:
            chances = pc.binary_join(chances.cast(pa.list_(pa.string())), self.separator)
        return {"prediction": names, "probability": chances}


def position_of(label: str, model: "Model") -> int:
    """Among the model's labels. It is matched as it would be in a file."""
    from sweetbay.files.labels import same_class
    from sweetbay.terminal import listed

    classes = list(map(str, model.classes.tolist()))
    spelled = label if label in classes else same_class([label], classes)[0]
    if spelled not in classes:
        raise ValueError(f"The model has no class {spelled!r}. Its classes: {listed(classes)}.")
    return classes.index(spelled)

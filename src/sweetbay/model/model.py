"""The self-tuning model: counts, and the blend that weighs their scores. Every interface calls this class."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from sweetbay.columns.documents import cut
from sweetbay.columns.labels import encode_labels
from sweetbay.columns.tables import Table, as_table, stacked
from sweetbay.compute.kernel import Array, kernel
from sweetbay.compute.locks import ReadWriteLock
from sweetbay.compute.threads import TASK_WORK, in_threads
from sweetbay.likelihoods import posterior
from sweetbay.likelihoods.term_scores import NOTHING_HELD_OUT
from sweetbay.model import blend, schema
from sweetbay.model import cells as cell_forms
from sweetbay.model.cells import Cells
from sweetbay.model.counts import CHUNK_SIZE, Batch, Counts, Snapshot
from sweetbay.model.folds import FoldScores, score_folds
from sweetbay.model.priors import log_prior
from sweetbay.model.pruning import MAX_TERMS
from sweetbay.model.sample import Sample, Sampler
from sweetbay.text.spans import Texts
from sweetbay.text.tokens import StopList

_SCORES_IN_A_BLOCK = 1 << 20  # Rows times classes. A text has many scores for each, so its blocks are smaller.
_TEXT_SCORES_IN_A_BLOCK = 1 << 16


class Settings(NamedTuple):
    columns: Mapping[str, str] = {}
    priors: Any = None
    stop_words: Iterable[str] = ()
    max_terms: int = MAX_TERMS


class Model:
    """Threads may predict and learn at once. A call that is refused leaves the model as it was."""

    def __init__(self, settings: Settings) -> None:
        self.counts = Counts(StopList(settings.stop_words), settings.max_terms)
        self.settings = settings._replace(stop_words=self.counts.stop_list.phrases)
        self.blend = blend.PLAIN
        self.named = False  # Whether the columns have the user's own names.
        self.notes: dict[str, Any] = {}  # What a reader needs to read new files as it read the training file.
        self.lock = ReadWriteLock()
        self._standing: tuple[Array, Array] | None = None

    @classmethod
    def restore(
        cls, settings: Settings, named: bool, snapshot: Snapshot, tuned: blend.Blend, notes: dict[str, Any]
    ) -> "Model":
        model = cls(settings)
        model.counts.merge(snapshot)
        model.named, model.blend, model.notes = named, tuned, notes
        return model

    def __reduce__(self) -> tuple[Any, ...]:
        with self.lock:
            return Model.restore, (self.settings, self.named, self.counts.snapshot(), self.blend, self.notes)

    def fit(self, batches: Iterable[tuple[Any, Any]]) -> tuple[Sample, FoldScores]:
        """Learn each (X, y), then tune. Return the sample and the held-out scores that the blend was fitted on."""
        sampler = Sampler()
        for X, y in self.settle(batches):
            sampler.add_batch(self.learn(X, y))
        if (sample := sampler.result()) is None:
            raise ValueError("There are no rows to learn from.")
        return sample, self.tune_on(sample)

    def settle(self, batches: Iterable[tuple[Any, Any]]) -> Iterator[tuple[Table, Any]]:
        """Settle the schema on the first batches, which are drawn at once. Then give all that have rows."""
        stream = ((table, y) for X, y in batches if (table := as_table(X)).rows or len(y))
        first: deque[tuple[Table, Any]] = deque()
        rows = 0
        while rows < schema.ROWS_TO_SETTLE and (batch := next(stream, None)):
            first.append(batch)
            rows += batch[0].rows
        if first:
            head = stacked([table for table, _ in first]) if len(first) > 1 else first[0][0]
            self.counts.admit(self._kinds_with(head), self.counts.classes)
            self.named = head.named
        return chain((first.popleft() for _ in range(len(first))), stream)

    def learn(self, X: Any, y: Any, classes: Array | None = None) -> Batch:
        """Add rows to the counts, and `classes` to the classes. The blend stays."""
        table = as_table(X)
        with self.lock.writing():
            named = self.named if self.counts.kinds else table.named
            kinds = self._kinds_with(table)
            schema.check_useful(kinds)
            batch = self._batch(table, y, kinds)
            known = self.counts.classes_with(batch.classes)
            if classes is not None:
                known = np.union1d(known, self.counts.classes_with(classes))
            log_prior(self.settings.priors, known, np.ones(len(known)))
            self.counts.admit(kinds, known)
            batch = batch._replace(digests=self.counts.add(kinds, batch))
            self.named, self._standing = named, None
        return batch

    def forget(self, X: Any, y: Any) -> None:
        with self.lock.writing():
            self.counts.subtract(self._learned(self._batch(as_table(X), y, self.counts.kinds), "forget")[0])
            self._standing = None

    def tune(self, X: Any, y: Any) -> None:
        """Fit the blend anew, on rows that the model has learned. Each class's rows count for its share of all rows."""
        with self.lock.writing():
            _, batch = self._learned(self._batch(as_table(X), y, self.counts.kinds), "tune on")
            held_out = blend.in_proportion(self.counts, score_folds(self.counts, Sample.of(batch)))
            tuned = blend.tune(self.counts, held_out)
            if self.blend.rows and not tuned.rows:
                raise ValueError("These rows are too few to tune on. Pass a random thousand or so.")
            self.blend, self._standing = tuned, None

    def tune_on(self, sample: Sample) -> FoldScores:
        with self.lock.writing():
            held_out = score_folds(self.counts, sample)
            self.blend, self._standing = blend.tune(self.counts, held_out), None
        return held_out

    def merge(self, other: "Model") -> None:
        """Add the other model's counts, and keep the blend that was tuned on more rows."""
        if self.settings.stop_words != other.settings.stop_words:
            raise ValueError("The two models have different stop words, so their counts do not add up.")
        with other.lock:
            snapshot = other.counts.snapshot()
        self.absorb(snapshot)
        self.blend = max(self.blend, other.blend, key=lambda tuned: tuned.rows)
        self.named, self._standing = self.named or other.named, None

    def absorb(self, snapshot: Snapshot) -> None:
        with self.lock.writing():
            if self.counts.kinds:
                schema.check_agreement(self.counts.kinds, snapshot.kinds)
            classes = self.counts.classes_with(snapshot.classes)
            log_prior(self.settings.priors, classes, np.ones(len(classes)))
            self.counts.merge(snapshot)
            self._standing = None

    def renamed(self, columns: Mapping[str, str], classes: Array) -> "Model":
        """A copy with other spellings for some columns, and for each class."""
        kinds, old_classes, rows, views, pruned = self.counts.snapshot()
        parts: list[dict[str, Any]] = [kinds, views, self.blend.weights]
        kinds, views, weights = ({columns.get(name, name): value for name, value in part.items()} for part in parts)
        tuned = blend.Blend(weights, classes, self.blend.offsets_of(old_classes), self.blend.rows)
        return Model.restore(
            self.settings, self.named, Snapshot(kinds, classes, rows, views, pruned), tuned, self.notes
        )

    def predict(self, X: Any) -> Array:
        with self.lock:
            logits = self.logits(*self.read(as_table(X)))
            winners = np.empty(len(logits), np.intp)
            posterior.choose(logits, self.standing()[0], winners)
            return self.counts.classes.take(winners)

    def probabilities(self, X: Any, as_logs: bool = False) -> Array:
        with self.lock:
            prior = self.standing()[0]
            return self.logits(*self.read(as_table(X)), lambda block: posterior.normalise(block, prior, as_logs))

    def standing(self) -> tuple[Array, Array]:
        """Each class's log prior, and its offset."""
        if self._standing is None:
            if not self.counts.rows.any():
                raise ValueError("The model has forgotten every row, so it cannot predict.")
            prior = log_prior(self.settings.priors, self.counts.classes, self.counts.rows)
            self._standing = prior, self.blend.offsets_of(self.counts.classes)
        return self._standing

    def weights(self, name: str) -> Array:
        return self.blend.weights.get(name, self.counts.views[name].plain_weights)

    def logits(self, cells: dict[str, Cells], rows: int, finish: Callable[[Array], None] | None = None) -> Array:
        """log prior + offset + the weighted scores. A row with no evidence at all gets the prior alone."""
        prior, offsets = self.standing()
        out = np.zeros((rows, len(prior)))

        def fill(block: slice) -> None:
            telling = np.zeros(block.stop - block.start, bool)
            for name, column in cells.items():
                evidence = self.counts.views[name].evidence(cell_forms.part(column, block), NOTHING_HELD_OUT)
                evidence.weighted(self.weights(name)).add_to(out[block, None], 0, telling)
            _add_standing(prior, offsets, telling, out[block])
            if finish:
                finish(out[block])

        in_threads(fill, self._blocks(cells, rows))
        return out

    def read(self, table: Table, kinds: Mapping[str, str] | None = None) -> tuple[dict[str, Cells], int]:
        """The cells of the columns that count, in the order of their names, and the number of rows."""
        kinds = self.counts.kinds if kinds is None else kinds
        columns = schema.match(table, kinds, self.named)
        names = sorted((name for name in columns if kinds[name] not in (schema.IGNORE, schema.EMPTY)), key=str.casefold)

        def read(name: str) -> Cells:
            return schema.read(name, kinds[name], columns[name])

        found = in_threads(read, names) if table.rows * 16 > TASK_WORK else map(read, names)
        return dict(zip(names, found, strict=True)), table.rows

    def _kinds_with(self, table: Table) -> dict[str, str]:
        """The schema, once this table has settled the columns that are new or were empty so far."""
        kinds, given = self.counts.kinds, self.settings.columns
        if not kinds:
            return schema.settle(table, schema.check_names(given, table))
        if schema.EMPTY not in kinds.values():
            return kinds
        columns = schema.match(table, kinds, self.named)
        return kinds | schema.settle(table._replace(columns=columns), kinds)

    def _batch(self, table: Table, y: Any, kinds: Mapping[str, str]) -> Batch:
        classes, labels = encode_labels(y)
        if len(labels) != table.rows:
            raise ValueError(f"Found input variables with inconsistent numbers of samples: {[table.rows, len(labels)]}")
        if not table.rows:
            raise ValueError("There are no rows to learn from.")
        return Batch(self.read(table, kinds)[0], classes, labels)

    def _learned(self, batch: Batch, action: str) -> tuple[Snapshot, Batch]:
        """The batch's counts, which must be part of the model's, and the batch with its digests."""
        counts = Counts(self.counts.stop_list, sys.maxsize)
        batch = batch._replace(digests=counts.add(self.counts.kinds, batch))
        snapshot = counts.snapshot()
        for lack in self.counts.lacks(snapshot):
            raise ValueError(f"Cannot {action} rows that were not learned: the model does not have {lack}.")
        return snapshot, batch

    def _blocks(self, cells: dict[str, Cells], rows: int) -> list[slice]:
        if rows <= 1:
            return [slice(0, rows)] * rows
        classes = len(self.counts.classes)
        cost = np.full(rows, 1 / min(_SCORES_IN_A_BLOCK / classes, max(rows / 8, 20_000)))
        for name, column in cells.items():
            if isinstance(column, Texts):
                cost += (
                    np.diff(column.offsets) / (2 * CHUNK_SIZE[self.counts.kinds[name]])
                    + classes / _TEXT_SCORES_IN_A_BLOCK
                )
        return cut(cost * (1 << 30), 1 << 30)


@kernel
def _add_standing(prior: Array, offsets: Array, telling: Array, out: Array) -> None:
    for row in range(len(out)):
        for c in range(len(prior)):
            out[row, c] += prior[c] + offsets[c] * telling[row]

"""The self-tuning model: counts, and the blend that weighs their scores. Every interface calls this class."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sweetbay.columns.label_sets import LabelSets, as_label_sets, check_one_label
from sweetbay.columns.labels import encode_labels
from sweetbay.columns.spec import EMPTY, Schema, check_agreement
from sweetbay.columns.tables import Table, as_table
from sweetbay.compute.interrupts import uninterrupted
from sweetbay.compute.kernel import Array
from sweetbay.compute.locks import ReadWriteLock
from sweetbay.encoder.identity import Identity
from sweetbay.model import cells as cell_forms
from sweetbay.model import priors, schema
from sweetbay.model.all_rows import as_targets, with_all_rows
from sweetbay.model.cells import Cells
from sweetbay.model.combinations import NONE, Combinations
from sweetbay.model.counts import Batch, Counts, Snapshot
from sweetbay.model.predictor import Predictor
from sweetbay.model.second_pass import SecondPass, met_the_same_rows, over_lone_batch
from sweetbay.model.settling import Examples, Stream, settle, with_filled_columns
from sweetbay.model.targets import ONE, Targets, checked_weights, fixed_point, warn_of_a_heavy_row, weight_unit
from sweetbay.model.tuning import blend, tuner
from sweetbay.model.tuning.sample import Sample, Sampler
from sweetbay.model.tuning.tuner import HeldOutScores
from sweetbay.model.unread import Unread
from sweetbay.model.views.pruning import MAX_TERMS
from sweetbay.text.tokens import StopList


class Settings(NamedTuple):
    columns: Schema = {}  # noqa: RUF012 - Nothing changes it.
    priors: Any = None
    stop_words: Iterable[str] = ()
    max_terms: int = MAX_TERMS
    weight_unit: float | None = None  # See `targets.weight_unit`. The first rows settle it.
    combinations: bool | Combinations = True  # Whether `fit` looks for some, or else those to count.
    several_labels: bool = False  # Whether a row has a list of labels. Such a model has no priors or combinations.
    label_columns: tuple[Any, ...] = ()  # If those came as a matrix: its labels, in its order. They must then all stay.
    encoder: Identity | None = None  # It gives each text a vector, which counts beside the text's words.


class Model:
    """Threads may predict and learn at once. A call that is refused leaves the model as it was."""

    def __init__(self, settings: Settings, settled: Schema | None = None) -> None:
        """`settled` is the whole schema, if a reader of files has inferred it already."""
        self._settled = settled
        self.counts = Counts(StopList(settings.stop_words), settings.max_terms, settings.several_labels)
        self.settings = settings._replace(stop_words=self.counts.stop_list.phrases)
        self.blend = blend.PLAIN
        self.named = False  # Whether the columns have the user's own names.
        self.notes: dict[str, Any] = {}  # What a reader needs to read new files as it read the training file.
        self.lock = ReadWriteLock()
        self._predictor: Predictor | None = None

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

    @property
    def several_labels(self) -> bool:
        return self.settings.several_labels

    @property
    def classes(self) -> Array:
        """The user's labels, sorted."""
        return self.counts.classes[self.counts.of_labels]

    def column_order(self) -> Array:
        """Positions among `classes`: those of a matrix's labels in its order, and then any others."""
        given = {label: column for column, label in enumerate(self.settings.label_columns)}
        return np.argsort([given.get(label, len(given)) for label in self.classes.tolist()], kind="stable")

    def fit(self, batches: Iterable[Examples]) -> tuple[Sample, HeldOutScores]:
        """Learn each batch, then tune. Return the sample and the held-out scores that the blend was fitted on.

        Combinations are chosen on the sample and counted in a second pass, so an iterator gets none.
        """
        sampler, from_memory = Sampler(), None
        for number, examples in enumerate(self.settle(batches)):
            sampler.add_batch(batch := self.count(examples))
            from_memory = None if number else over_lone_batch(batch)
            del batch
        sample, second_pass = sampler.result(), self.second_pass_over(batches)
        return sample, self.tune_on(sample, second_pass and (from_memory or second_pass))

    def second_pass_over(self, batches: Iterable[Examples]) -> SecondPass | None:
        """None if they can be read only once."""

        def second_pass(joint: Counts, sample: Sample) -> bool:
            try:
                for examples in Stream(batches, self.settings.columns, self._settled and dict(self._settled)):
                    self.count_again(joint, examples)
            except ValueError:  # The first pass took these rows, so they have changed or are used up.
                return False
            return met_the_same_rows(joint, self.counts, sample)

        return None if isinstance(batches, Iterator) else second_pass

    def count_again(self, joint: Counts, examples: Examples) -> None:
        """Add converted rows to counts of combinations alone. A column that the rows lack is empty in them."""
        table, specs = examples.X, {name: self.counts.schema[name] for name in joint.combinations.columns}
        columns = {name: table.columns[name] if name in table.columns else pa.nulls(table.rows) for name in specs}
        batch = self._batch(examples._replace(X=table._replace(columns=columns)), specs, self.settings.weight_unit)
        joint.admit({}, joint.classes_with(batch.classes))
        joint.add(batch)

    def settle(self, batches: Iterable[Examples]) -> Iterator[Examples]:
        """Settle the schema on the first batches, which are drawn at once. Then give all that have rows, converted."""
        stream = Stream(batches, self.settings.columns, self._settled)
        schema.check_useful(stream.schema, self.settings.encoder)
        self.named, self.settings = stream.named, self.settings._replace(weight_unit=stream.weight_unit)

        def keep_schema() -> None:
            self.counts.admit(stream.schema, self.counts.classes)
            self.counts.schema.update(stream.schema)

        def converted() -> Iterator[Examples]:
            for examples in stream:
                keep_schema()  # The batch may have brought a column, or shown how one is written.
                yield examples

        keep_schema()
        return converted()

    def count(self, examples: Examples) -> Batch:
        """`learn`, for a part of the rows that the schema was settled on. Any share of its cells may be words."""
        with self.lock.writing():
            return self._add(*self._checked(examples))

    def learn(self, examples: Examples, classes: Array | None = None) -> Batch:
        """Add rows to the counts, and `classes` to the classes. The blend stays."""
        with self.lock.writing():
            batch, changes = self._checked(examples, classes)
            if self.counts.schema and any(name.endswith(schema.WORDS) for name in batch.cells):
                Unread().add(self.counts, batch.cells, batch.targets.size).check()
            with uninterrupted():
                return self._add(batch, changes)

    def forget(self, examples: Examples) -> None:
        with self.lock.writing():
            snapshot, _ = self._learned(examples, "forget")
            by_label = priors.by_label(self.settings.priors, self.counts.classes)
            with uninterrupted():
                classes, self._predictor = len(self.counts.classes), None
                self.counts.subtract(snapshot, keep_classes=bool(self.settings.label_columns))
                if len(self.counts.classes) < classes:  # A list of priors would no longer fit.
                    self.settings = self.settings._replace(priors=by_label)

    def tune(self, examples: Examples) -> None:
        """Fit the blend anew, on rows that the model has learned."""
        with self.lock.writing():
            _, batch = self._learned(examples, "tune on")
            sample = Sample.of(batch)
            sample = sample._replace(complete=sample.complete and batch.targets.size == self.counts.row_count)
            tuned = tuner.retune(self.counts, sample, self.settings.priors)
            if self.blend.rows and not tuned.rows:
                raise ValueError("These rows are too few to tune on. Pass a random thousand or so.")
            self._predictor, self.blend = None, tuned

    def tune_on(self, sample: Sample, second_pass: SecondPass | None = None) -> HeldOutScores:
        """The last step of a fit. Given a second pass, it may choose combinations."""
        with self.lock.writing():
            searching = second_pass if self.settings.combinations is True else None
            tuned, held_out = tuner.tune(self.counts, sample, self.settings.priors, searching)
            self._predictor, self.blend = None, tuned
        return held_out

    def absorb(self, snapshot: Snapshot) -> None:
        with self.lock.writing():
            if self.counts.schema:
                check_agreement(self.counts.schema, snapshot.schema)
            priors.check_priors(self.settings.priors, self.counts.classes_with(snapshot.classes))
            self.counts.check_room(snapshot.weights)
            self._predictor = None
            if self.counts.combinations not in (NONE, snapshot.combinations):
                self.counts.keep_combinations(snapshot.combinations)
            self.counts.merge(snapshot)

    def class_totals(self) -> Array:
        """The summed weight of each class's rows, in the user's own unit. Whole numbers, if every row weighed 1."""
        unit = self.settings.weight_unit or 1
        return (self.counts.weights / ONE * unit if self.is_weighted() else self.counts.rows)[self.counts.of_labels]

    def is_weighted(self) -> bool:
        """Whether any class weighs otherwise than its number of rows."""
        return self.settings.weight_unit != 1 or not np.array_equal(self.counts.weights, self.counts.rows * ONE)

    def predict(self, X: Any) -> Array:
        with self.lock:
            predictor = self.predictor()
            return self.counts.classes.take(
                predictor.head.winners(predictor.logits(*self.read_to_predict(as_table(X))))
            )

    def probabilities(self, X: Any, as_logs: bool = False, unread: Unread | None = None) -> Array:
        with self.lock:
            cells, rows = self.read_to_predict(as_table(X), unread)
            return self.predictor().answers(cells, rows, as_logs).probabilities[:, self.counts.of_labels]

    def chosen(self, probabilities: Array) -> Array:
        """With several labels a row: whether each row gets each label."""
        return self.blend.decision.chosen(probabilities)

    def label_sets(self, X: Any) -> LabelSets:
        """With several labels a row: those that each row gets. Not all probabilities are in memory at once."""
        with self.lock:
            found = self.predictor().in_blocks(*self.read_to_predict(as_table(X)), self._chosen_pairs)
            sizes, labels = map(np.concatenate, zip((np.zeros(1, int), np.zeros(0, int)), *found, strict=True))
            return LabelSets(self.classes, sizes.cumsum(), labels)

    def _chosen_pairs(self, logits: Array) -> tuple[Array, Array]:
        self.predictor().head.to_probabilities(logits)
        chosen = self.chosen(logits[:, self.counts.of_labels])
        return chosen.sum(1), chosen.nonzero()[1]

    def predictor(self) -> Predictor:
        """Use it under the lock. It serves until the counts or the blend change."""
        if self._predictor is None:
            self._predictor = Predictor(self.counts, self.blend, self.settings.priors)
        return self._predictor

    def read(self, table: Table, specs: Schema) -> dict[str, Cells]:
        """The cells of the columns that count."""
        cells = schema.read(schema.match(table, specs, self.named), table.rows, specs, self.counts.views)
        return schema.with_encoded(cells, self.settings.encoder)

    def read_to_predict(self, table: Table, unread: Unread | None = None) -> tuple[dict[str, Cells], int]:
        """The cells, and the number of rows. Cells that cannot be read are added to `unread`, or else warned of."""
        cells = self.read(table, self.counts.schema)
        if unread is not None:
            unread.add(self.counts, cells, table.rows)
        elif not cells.keys() <= self.counts.schema.keys():
            Unread().add(self.counts, cells, table.rows).check().warn()
        return cells, table.rows

    def counted_apart(self, examples: Examples) -> tuple[Counts, Batch]:
        """Counts of these rows alone, under the model's schema, and the batch with its fingerprints."""
        batch = self._batch(examples._replace(X=as_table(examples.X)), self.counts.schema, self.settings.weight_unit)
        counts = Counts(self.counts.stop_list, sys.maxsize, self.several_labels)
        counts.admit(self.counts.schema, counts.classes_with(batch.classes), batch.cells)
        counts.combine(self.counts.combinations)
        return counts, batch._replace(fingerprints=counts.add(batch))

    def _checked(self, examples: Examples, classes: Array | None = None) -> tuple[Batch, "_Changes"]:
        """Everything that may refuse the rows. It changes nothing."""
        table, label_columns = as_table(examples.X), self.settings.label_columns
        if self.several_labels and not len(self.counts.classes):
            examples = examples._replace(y=as_label_sets(examples.y))
            label_columns = examples.y.columns
        if not self.counts.schema:
            table = table.converted()
        specs = self._schema_with(table)
        schema.check_useful(specs, self.settings.encoder)
        unit = self.settings.weight_unit or weight_unit(checked_weights(examples.weights, table.rows))
        batch = self._batch(examples._replace(X=table), specs, unit)
        known = self.counts.classes_with(batch.classes)
        if classes is not None:
            known = np.union1d(
                known, self.counts.classes_with(with_all_rows(classes) if self.several_labels else classes)
            )
        priors.check_priors(self.settings.priors, known)
        self.counts.check_room(batch.targets.weights)
        return batch, _Changes(specs, known, self.named if self.counts.schema else table.named, unit, label_columns)

    def _add(self, batch: Batch, changes: "_Changes") -> Batch:
        self.named, self._predictor = changes.named, None
        is_new = not len(self.counts.classes)
        if is_new:
            self.settings = self.settings._replace(weight_unit=changes.weight_unit, label_columns=changes.label_columns)
        self.counts.admit(changes.schema, changes.classes, batch.cells)
        if is_new and isinstance(self.settings.combinations, Combinations):
            self.counts.combine(self.settings.combinations)
        return batch._replace(fingerprints=self.counts.add(batch))

    def _schema_with(self, table: Table) -> Schema:
        """The schema, once this table has settled the columns that are new or were empty so far."""
        specs = self.counts.schema
        if not specs:
            return settle([table], self.settings.columns).specs
        if all(spec.kind != EMPTY for spec in specs.values()):
            return specs
        return with_filled_columns(specs, schema.match(table, specs, self.named))

    def _batch(self, examples: Examples, specs: Schema, unit: float | None) -> Batch:
        """Rows of weight 0 are left out, and their classes stay."""
        table, (classes, targets) = examples.X, self._targets(examples.y)
        if targets.size != table.rows:
            raise ValueError(
                f"Found input variables with inconsistent numbers of samples: {[table.rows, targets.size]}"
            )
        if not table.rows:
            raise ValueError("There are no rows to learn from.")
        cells = self.read(table, specs)
        if examples.weights is not None or unit != 1:
            weights = checked_weights(examples.weights, table.rows)
            warn_of_a_heavy_row(weights, targets.labels[targets.starts[:-1]])
            if not weights.all():
                rows = np.flatnonzero(weights)
                cells = {name: cell_forms.take(column, rows) for name, column in cells.items()}
                targets, weights = targets.take(rows), weights[rows]
            targets = targets._replace(weights=fixed_point(weights, unit or 1)[targets.rows])
        return Batch(cells, classes, targets, several_labels=self.several_labels)

    def _targets(self, y: Any) -> tuple[Array, Targets]:
        """The classes of some rows, and each row's among them."""
        if not self.several_labels:
            check_one_label(y)
            classes, labels = encode_labels(y)
            if classes.dtype.kind == "U" and "" in classes[:1] and "" not in self.classes[:1].tolist():
                raise ValueError(
                    f"Row {labels.argmin()}, counted from 0, has the label ''. Leave rows without a label out, "
                    "or pass them to fit as unlabelled=."
                )
            return classes, Targets.single(labels)
        sets = as_label_sets(y).under(self.classes[self.column_order()].tolist())
        has_no_type = not len(sets.classes) and len(self.classes)
        return with_all_rows(self.classes[:0] if has_no_type else sets.classes), as_targets(sets)

    def _learned(self, examples: Examples, action: str) -> tuple[Snapshot, Batch]:
        """The rows' counts, which must be part of the model's, and their batch."""
        if examples.weights is None and self.is_weighted():
            raise ValueError(
                f"Cannot {action} rows without their weights, since the model has learned weighted rows. "
                "Give the weights that they were learned with, even if all are 1."
            )
        counts, batch = self.counted_apart(examples)
        snapshot = counts.snapshot()
        for lack in self.counts.lacks(snapshot):
            raise ValueError(f"Cannot {action} rows that were not learned: the model does not have {lack}.")
        return snapshot, batch


class _Changes(NamedTuple):
    """What a batch makes of the model, besides adding to its counts."""

    schema: Schema
    classes: Array
    named: bool
    weight_unit: float
    label_columns: tuple[Any, ...]

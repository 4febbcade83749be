"""`sweetbay train --unlabelled`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from sweetbay.cli import reading
from sweetbay.cli.estimates import accuracy_lines
from sweetbay.cli.output import counted, say

if TYPE_CHECKING:
    import pyarrow as pa

    from sweetbay.files.reader import FileRows, Reader
    from sweetbay.model.model import Model
    from sweetbay.model.tuning.sample import Sample

unlabelled_option = click.option("--unlabelled", is_flag=True, help="Learn from the rows whose label is empty too.")
_NEGLIGIBLE_WEIGHT = 0.05


class UnlabelledRows:
    """Keeps a sample of them while the labelled rows are counted, and then learns from all."""

    def __init__(self, reader: "Reader", model: "Model") -> None:
        from sweetbay.model.unlabelled.learning import refuse_several_labels
        from sweetbay.model.unlabelled.pool import Pool

        if reader.keeps_unlabelled:
            refuse_several_labels(model)
        self._reader, self._model, self._pool, self._is_sampled = reader, model, Pool(), False

    def sampled_from(self, batches: Iterator["FileRows"]) -> Iterator["FileRows"]:
        """The same batches. The unlabelled rows are sampled the first time that all go by."""
        for rows in batches:
            if rows.unlabelled is not None and not self._is_sampled:
                self._pool.add(rows.unlabelled)
            yield rows
        self._is_sampled = True

    def learn(self, sample: "Sample", held_out: Any) -> tuple[dict[str, Any], list[str]] | None:
        """How good the model then is: the figures by name, and as lines of text. None if it stays as it was."""
        from sweetbay.model.unlabelled.learning import learn_unlabelled
        from sweetbay.model.unread import Unread

        reader, pool = self._reader, self._pool
        if not pool.rows:
            if reader.keeps_unlabelled:
                say("Note: every row has a label, so --unlabelled changes nothing.")
            elif reader.unlabelled > reader.rows and not self._model.several_labels:
                say("Most rows have no label. To learn from those too, pass --unlabelled.")
            return None
        outcome = learn_unlabelled(self._model, sample, held_out, pool, self._again(), unread := Unread())
        for note in unread.notes():
            say(f"Note: {note}.")
        say(f"Counted {counted(outcome.rows, 'unlabelled row')}.")
        if outcome.rows < pool.rows:
            say(f"They are a sample, since a stream can be read only once. To count all {pool.rows:,}, give a file.")
        if outcome.weight < _NEGLIGIBLE_WEIGHT:
            say("They do not help on the held-out labelled rows, so they hardly count.")
        figures: dict[str, Any] = {"unlabelled_weight": outcome.weight, "skipped": pool.rows - outcome.rows}
        figures["unlabelled"] = outcome.rows
        if outcome.held_out is None:
            figures |= {"accuracy": None, "margin": None, "baseline": None, "held_out_rows": 0}
            return figures, ["No accuracy is given: that takes 16 or more real rows with labels, and several a class."]
        accuracy, margin, baseline, rows = outcome.held_out
        lines = accuracy_lines(accuracy, margin, baseline, rows)
        if outcome.were_chosen:
            lines.append("The labelled rows seem picked, not drawn at random, so other rows may score otherwise.")
        return figures | {"accuracy": accuracy, "margin": margin, "baseline": baseline, "held_out_rows": rows}, lines

    def _again(self) -> Iterator["pa.Table"]:
        if self._reader.can_reread:
            for rows in reading.with_progress(self._reader, "Counting unlabelled rows"):
                if rows.unlabelled is not None:
                    yield rows.unlabelled

"""Split rows' log-odds among their words and cells, and find what speaks most for each class."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sweetbay.columns.conversion import values_and_words
from sweetbay.columns.documents import cut
from sweetbay.columns.sameness import folded
from sweetbay.columns.spec import Schema
from sweetbay.columns.strings import as_objects, plain
from sweetbay.columns.tables import Table, as_table, to_arrow
from sweetbay.compute.kernel import Array
from sweetbay.model import cells as cell_forms
from sweetbay.model import schema
from sweetbay.model.all_rows import ALL_ROWS
from sweetbay.model.cells import Cells
from sweetbay.model.explanation import UNFAMILIAR_TEXT, Contribution, Explanation
from sweetbay.model.model import Model
from sweetbay.model.predictor import Predictor
from sweetbay.model.unread import Unread
from sweetbay.model.views.scaling import Scaling
from sweetbay.model.views.text_explanation import explain_texts
from sweetbay.model.views.view import Columns
from sweetbay.terminal import listed
from sweetbay.text.spans import Texts

_BYTES_AT_ONCE = 1 << 19  # Of text. Each class and each view adds eight to a row.


def explain(model: Model, rows: Any, label: Any = None) -> Any:
    """An `Explanation` for one row in any form, and a list of them for any other number of rows."""
    table = _as_rows(rows, model.counts.schema)
    found = explain_table(model, table, labels=None if label is None else [label] * table.rows)
    return found[0] if len(found) == 1 else found


def explain_table(
    model: Model, table: Table, unread: Unread | None = None, labels: list[Any] | None = None
) -> list[Explanation]:
    """One for each row, of its most probable label unless `labels` names another.

    Cells that cannot be read are added to `unread`, or else warned of.
    """
    found: list[Explanation] = []
    if not table.rows:
        return found
    with model.lock:
        asked = None if labels is None else _positions(model, labels)
        cells, _ = model.read_to_predict(table, unread)
        columns = schema.match(table, model.counts.schema, model.named)
        columns = {name: columns[name] for name in model.counts.schema if name in cells}
        others = {name: to_arrow(own) for name, own in columns.items() if not cell_forms.show_themselves(cells[name])}
        sizes = np.full(table.rows, 8 * (len(model.counts.classes) + len(model.counts.views)))
        sizes += sum(np.diff(own.offsets) for own in cells.values() if isinstance(own, Texts))
        for block in cut(sizes, _BYTES_AT_ONCE):
            some = {name: cell_forms.part(own, block) for name, own in cells.items()}
            written = {
                name: _as_written(others[name][block]) if name in others else cell_forms.shown(some[name])
                for name in columns
            }
            found += _explain_block(
                model, some, written, block.stop - block.start, None if asked is None else asked[block]
            )
    return found


def top_features(model: Model, count: int) -> dict[Any, list[str]]:
    if count < 1:
        raise ValueError(f"Ask for at least one feature, not {count}.")
    ranked = defaultdict(list)
    with model.lock:
        counts = model.counts
        scaling = Scaling.of(counts.rows, counts.weights)
        alone = len({view.inputs for view in counts.views.values()}) == 1
        for name, view in counts.views.items():
            trust, caption = view.trust(model.blend.best.weights_of(name, counts)), view.caption(alone)
            for label, strength, wording in view.features(count, scaling) if trust else ():
                ranked[label].append((-strength * trust, caption + wording))
        classes = list(enumerate(counts.classes.tolist()))[counts.of_labels]
    return {label: list(dict.fromkeys(wording for _, wording in sorted(ranked[c])))[:count] for c, label in classes}


def _positions(model: Model, labels: list[Any]) -> Array:
    """Among the classes of the counts."""
    known = {label: c for c, label in list(enumerate(model.counts.classes.tolist()))[model.counts.of_labels]}
    if unknown := [label for label in labels if label not in known]:
        raise ValueError(f"The model has no label {unknown[0]!r}. Its labels: {listed(list(map(str, known)))}.")
    return np.array([known[label] for label in labels])


def _pairs_to_explain(model: Model, values: Array, asked: Array | None) -> Array:
    """(rows, 2): the class to explain, and its strongest rival. A lone class is paired with itself.

    `values` is (rows, classes), and sorts as their probabilities do.
    """
    first = model.counts.of_labels.start
    if first == values.shape[1]:
        raise ValueError("No row that the model has learned has a label, so there is none to explain.")
    best = np.argsort(-values[:, first:], kind="stable")[:, :2] + first
    labels = best[:, 0] if asked is None else asked
    rivals = np.where(labels == best[:, 0], best[:, -1], best[:, 0])
    return np.column_stack([labels, np.full_like(labels, ALL_ROWS) if model.several_labels else rivals])


def _explain_block(
    model: Model, cells: Columns, written: dict[str, list[str]], rows: int, asked: Array | None
) -> Iterator[Explanation]:
    predictor = model.predictor()
    logits = predictor.logits(cells, rows)
    log_probabilities, is_doubted = predictor.doubted(cells, logits)
    pairs = _pairs_to_explain(model, np.where(is_doubted[:, None], log_probabilities, logits), asked)
    has_rival = logits.shape[1] > 1
    contributions = _contributions(model, cells, written, pairs) if has_rival else [[] for _ in pairs]
    for row, (pair, parts) in enumerate(zip(pairs, contributions, strict=True)):
        label, runner_up = model.counts.classes[pair].tolist()
        prior, offset = predictor.head.own_part(pair, bool(parts))
        log_odds = float(logits[row, pair[0]] - logits[row, pair[1]])
        if is_doubted[row] and abs(doubt := predictor.head.log_odds(log_probabilities[row], pair) - log_odds) > 1e-9:
            parts.append(Contribution("", UNFAMILIAR_TEXT, doubt))
            log_odds += doubt
        yield Explanation(
            label=label,
            probability=float(np.exp(log_probabilities[row, pair[0]])),
            runner_up=f"not {label}" if model.several_labels else runner_up if has_rival else None,
            log_odds=log_odds,
            prior=prior,
            offset=offset,
            contributions=tuple(sorted(_one_for_each_cell(parts), key=lambda part: -part.weight)),
            cells={name: column[row] for name, column in written.items()},
        )


def _contributions(
    model: Model, cells: Columns, written: dict[str, list[str]], pairs: Array
) -> list[list[Contribution]]:
    """For each row. All views that read one text are explained together, since deleting a word changes them all."""
    predictor, found = model.predictor(), [list[Contribution]() for _ in pairs]
    others = dict(predictor.views)
    for column in (column for column in written if isinstance(cells[column], Texts)):
        names = [name for name, view in others.items() if view.inputs == (column,)]
        others = {name: view for name, view in others.items() if name not in names}
        score = partial(_evidence_of_texts, predictor, column, names)
        of_column = explain_texts(column, cells[column], model.counts.stop_list, score, pairs)
        for parts, more in zip(found, of_column, strict=True):
            parts += more
    for name, view in others.items():
        of_view = view.explain(cells, written, predictor.scaling, predictor.weights[name], pairs)
        for parts, more in zip(found, of_view, strict=True):
            if parts or name not in model.counts.joint_views:  # A joint view only corrects what others have found.
                parts += more
    return found


def _evidence_of_texts(predictor: Predictor, column: str, views: list[str], texts: Texts) -> tuple[Array, Array]:
    evidence, has_evidence = np.zeros((texts.size, predictor.scaling.classes)), np.zeros(texts.size, bool)
    for name in views:
        view, weights = predictor.views[name], predictor.weights[name]
        view.add_evidence({column: texts}, predictor.scaling, weights, evidence, has_evidence)
    return evidence, has_evidence


def _one_for_each_cell(parts: list[Contribution]) -> list[Contribution]:
    """Several views may read the same cells."""
    merged: dict[tuple[Any, ...], Contribution] = {}
    for part in parts:
        key = part.column, part.text, part.positions, part.together
        merged[key] = replace(part, weight=merged[key].weight + part.weight) if key in merged else part
    return list(merged.values())


def _as_rows(rows: Any, specs: Schema) -> Table:
    """Cells in a flat list or a pandas series are one row, unless they can only be a column."""
    needed = [name for name, spec in specs.items() if spec.counts]

    def is_column(cells: int) -> bool:
        return len(needed) == 1 and cells != len(specs)

    if hasattr(rows, "iloc") and rows.ndim == 1 and len(rows):
        names = {folded(name) for name in rows.index if isinstance(name, str)}
        is_row = not is_column(len(rows)) or folded(needed[0]) in names
        if is_row and (len(rows) > 1 or names):
            rows = rows.to_dict()
    if isinstance(rows, list | tuple | np.ndarray) and len(rows) and _is_cell(rows[0]):
        one_text = len(rows) == len(specs) == 1 and isinstance(rows[0], str)
        is_row = not (one_text or is_column(len(rows)))
    elif isinstance(rows, Mapping):
        is_row = all(_is_cell(value) or schema.is_vector(specs.get(name), value) for name, value in rows.items())
    else:
        is_row = rows is None or isinstance(rows, str | float)
    return as_table([rows] if is_row else rows)


def _is_cell(value: Any) -> bool:
    return isinstance(value, str) or (not isinstance(value, Mapping) and np.ndim(value) == 0)


def _as_written(column: Cells) -> list[str]:
    values, words = values_and_words(column)
    cells = as_objects(plain(values))
    if words is not None:
        cells = [cell if word is None else word for cell, word in zip(cells, as_objects(plain(words)), strict=True)]
    return ["" if c is None or c != c else f"{c:.10g}" if isinstance(c, float) else str(c) for c in cells]

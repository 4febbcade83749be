"""Split a row's log-odds among its words and cells, and find what is most telling for each class."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from sweetbay.columns.tables import Table, as_table, to_arrow
from sweetbay.compute.kernel import Array
from sweetbay.likelihoods import posterior, term_scores
from sweetbay.likelihoods.term_scores import NOTHING_HELD_OUT, SCORES, STRONGEST
from sweetbay.model import schema
from sweetbay.model.explanation import Contribution, Explanation
from sweetbay.model.model import Model
from sweetbay.model.term_table import TermTable
from sweetbay.model.text_view import PIECE_LENGTHS, TextView
from sweetbay.text import scanner, token_rule, tokens
from sweetbay.text.postings import Postings, postings
from sweetbay.text.spans import Texts

_SCORES_AT_ONCE = 1 << 17


def explain(model: Model, row: Any) -> Explanation:
    table = _as_one_row(row, len(model.counts.kinds))
    with model.lock:
        cells, _ = model.read(table)
        prior, offsets = model.standing()
        logits = model.logits(cells, 1)
        both = np.resize(np.argsort(-logits[0], kind="stable")[:2], 2)
        log_odds = float(logits[0, both[0]] - logits[0, both[1]])
        posterior.normalise(logits, prior, False)
        columns, written = schema.match(table, model.counts.kinds, model.named), {}
        parts: list[Contribution] = []
        for name in (name for name in model.counts.kinds if name in cells):
            view, cell = model.counts.views[name], cells[name]
            written[name] = cell.tolist()[0] if isinstance(cell, Texts) else _as_written(columns[name])
            evidence = view.evidence(cell, NOTHING_HELD_OUT)
            if evidence.codes[0] < 0 or both[0] == both[1]:
                continue
            if isinstance(view, TextView):
                parts += _of_words(view, name, written[name], model.weights(name), both)
            else:
                scores = np.zeros((1, 1, len(prior)))
                evidence.weighted(model.weights(name)).add_to(scores, 0, np.zeros(1, bool))
                parts.append(Contribution(name, written[name], float(scores[0, 0, both[0]] - scores[0, 0, both[1]])))
        label, runner_up = model.counts.classes[both].tolist()
    return Explanation(
        label,
        float(logits[0, both[0]]),
        runner_up if both[0] != both[1] else None,
        log_odds,
        float(prior[both[0]] - prior[both[1]]),
        float(offsets[both[0]] - offsets[both[1]]) if parts else 0.0,
        tuple(sorted(parts, key=lambda part: -part.weight)),
        written,
    )


def top_features(model: Model, count: int) -> dict[Any, list[str]]:
    if count < 1:
        raise ValueError(f"Ask for at least one feature, not {count}.")
    ranked = defaultdict(list)
    with model.lock:
        for name, view in model.counts.views.items():
            is_text = isinstance(view, TextView)
            prefix = f"{name} " if not is_text else f"{name}: " * (len(model.counts.views) > 1)
            # A column that the blend found to add nothing tells nothing, however its counts lean.
            trust = 0.5 if is_text else max(float(model.weights(name).sum()), 0.0)
            for label, strength, wording in view.features(count) if trust else ():
                ranked[label].append((-strength * trust, prefix + wording))
        classes = model.counts.classes.tolist()
    return {label: [wording for _, wording in sorted(ranked[c])[:count]] for c, label in enumerate(classes)}


def _as_one_row(row: Any, width: int) -> Table:
    if hasattr(row, "iloc") and row.ndim == 1 and (len(row) > 1 or isinstance(row.index[0], str)):
        row = row.to_dict()
    one_cell = row is None or isinstance(row, str | float)
    flat = (
        isinstance(row, list | tuple | np.ndarray)
        and len(row)
        and np.ndim(row[0]) == 0
        and not isinstance(row[0], Mapping)
    )
    by_name = isinstance(row, Mapping) and all(np.ndim(cell) == 0 for cell in row.values())
    table = as_table([row] if one_cell or by_name or (flat and (width > 1 or not isinstance(row[0], str))) else row)
    if table.rows != 1:
        raise ValueError(f"explain takes one row, and got {table.rows}.")
    return table


def _as_written(column: Any) -> str:
    cell = to_arrow(column)[0].as_py()
    return "" if cell is None or cell != cell else f"{cell:.10g}" if isinstance(cell, float) else str(cell)


def _of_words(view: TextView, name: str, text: str, weights: Array, both: Array) -> Iterator[Contribution]:
    """A word gets its own weight, its pieces', and that of a pair with the start or the end."""
    everything = tokens.scan(Texts.of([text]))
    kept = view.stop_list.kept(everything)
    words, positions = everything.take(kept), token_rule.token_positions(text)
    found = [(table, terms.ids, postings(*terms, len(table.vocabulary))) for table, terms in view.number(words, False)]
    as_is, by_length = weights.reshape(2, len(found), SCORES)
    blended = as_is + by_length / np.sqrt(1 + found[0][2].distinct[0])
    of_words, of_pairs, *of_pieces = (
        _of_occurrences(table, view.texts, ids, terms, table_weights, both)
        for (table, ids, terms), table_weights in zip(found, blended, strict=True)
    )
    of_words[0] += of_pairs[0]
    of_words[-1] += of_pairs[-1]
    if of_pieces:
        each = np.arange(len(kept) + 1)
        pieces = scanner.word_pieces(words._replace(indptr=each), *PIECE_LENGTHS, shortest=2)
        of_words += np.bincount(np.repeat(each[:-1], np.diff(pieces.indptr)), of_pieces[0], len(kept))
    folded, groups = words.spans.tolist(), defaultdict(list)
    for length, shares in [(1, of_words), (2, of_pairs[1:-1])]:
        for i in np.flatnonzero(shares).tolist():
            position = positions[kept[i]][0], positions[kept[i + length - 1]][1]
            groups[tuple(folded[i : i + length])].append((position, float(shares[i])))
    for occurrences in groups.values():
        places, shares_of_term = zip(*occurrences, strict=True)
        yield Contribution(name, text[slice(*places[0])], sum(shares_of_term), places)


def _of_occurrences(table: TermTable, learned: int, ids: Array, terms: Postings, weights: Array, both: Array) -> Array:
    """Score each term as a row of its own, and share the result among its occurrences."""
    classes = table.counts.totals().shape[1]
    scores = np.zeros((len(terms.terms) + 1, SCORES, 2))  # The last is for unknown terms.
    for start in range(0, len(terms.terms), step := _SCORES_AT_ONCE // classes + 1):
        some = terms.terms[start : start + step]
        alone = terms._replace(
            terms=some, rows=np.arange(len(some), dtype=np.int32), weights=terms.weights[start:][:step]
        )
        out = np.zeros((len(some), SCORES * classes))
        term_scores.score(table.counts, learned, alone, NOTHING_HELD_OUT, out)
        scores[start : start + len(some)] = out.reshape(-1, SCORES, classes)[:, :, both]
    strongest = scores[:, STRONGEST]
    winners = strongest == strongest.max(0)
    strongest *= winners / winners.sum(0)
    places = np.where(ids < 0, len(terms.terms), terms.terms.searchsorted(ids))
    return (scores @ [1, -1] @ weights)[places] / np.bincount(places)[places]

"""An evaluation as one self-contained page. This file works out what to draw, and a template draws and escapes it."""

import html
import math
from collections.abc import Sequence
from typing import Any, ClassVar

import jinja2

from sweetbay.atomic import replacing
from sweetbay.compute.kernel import Array
from sweetbay.evaluation.scores import Cutoff
from sweetbay.model.explanation import Explanation
from sweetbay.storage import FilePath
from sweetbay.terminal import amount, printable

_MOST_CLASSES_IN_MATRIX = 150
_CELL_SIDES = {6: 52, 22: 34, 40: 22, _MOST_CLASSES_IN_MATRIX: 13}  # In pixels, for up to so many classes.
_MOST_CHARACTERS = 900  # Of a mistaken text.
_MOST_CELLS = 12  # Of a mistaken row.
_FRAME_STYLE = "width:100%;height:720px;border:0;resize:vertical"


class Reported:
    """A result that has a page."""

    template: ClassVar[str]

    def to_html(self, path: FilePath | None = None, title: str = "Evaluation") -> str:
        """The report as one page that needs no network. With a path, it is written there too."""
        page = _render(self, title)
        if path is not None:
            with replacing(path) as file:
                file.write(page.encode())
        return page

    def _repr_html_(self) -> str:
        """In a frame, so that the page's styles and the notebook's stay apart."""
        page = html.escape(self.to_html())
        return f'<iframe sandbox title="Evaluation" style="{_FRAME_STYLE}" srcdoc="{page}"></iframe>'


def _render(result: Reported, title: str) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sweetbay.evaluation"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"percent": "{:.1%}".format, "count": amount, "line": printable}
    environment.globals |= {
        "confusion_matrix": _confusion_matrix,
        "accuracy_curve": _accuracy_curve,
        "excerpts": _excerpts,
    }
    page = environment.get_template(result.template).render(result=result, title=title)
    return page.encode(errors="replace").decode()


def _confusion_matrix(counts: Array, classes: list[Any]) -> dict[str, Any]:
    """The cells that are not 0, shaded by their share of the true class. Of very many classes, the worst."""
    errors = counts.sum(0) + counts.sum(1) - 2 * counts.diagonal()
    shown = sorted((-errors).argsort(kind="stable")[:_MOST_CLASSES_IN_MATRIX].tolist())
    names = [printable(classes[c], 32) for c in shown]
    part, totals = counts[shown][:, shown], counts.sum(1)[shown]
    cells = [
        {
            "row": int(a),
            "column": int(b),
            "rows": part[a, b].item(),
            "shade": 0.12 + 0.88 * math.sqrt(part[a, b] / totals[a]),
        }
        for a, b in zip(*part.nonzero(), strict=True)
    ]
    size = next(side for most_classes, side in _CELL_SIDES.items() if len(shown) <= most_classes)
    font = 13 if size > 30 else 10
    widest = max(sum(1.0 if ord(character) > 0x2E80 else 0.6 for character in name) for name in names)
    return {"names": names, "cells": cells, "size": size, "font": font, "margin": round(widest * font) + 14}


def _accuracy_curve(cutoffs: Sequence[Cutoff]) -> dict[str, Any]:
    """Accuracy against share answered. A cut-off that changes next to nothing gets no point."""
    points: list[Cutoff] = []
    for cutoff in cutoffs:
        if cutoff.accuracy is not None and (not points or points[-1].answered - cutoff.answered > 0.002):
            points.append(cutoff)
    lowest = min((point.accuracy or 0 for point in points), default=0)
    floor = math.floor((lowest - 0.01) * 20) / 20  # The axis starts at a multiple of 5%, clear of the lowest point.
    return {"points": points, "floor": max(floor, 0)}


def _excerpts(why: Explanation) -> list[tuple[str, list[tuple[str, float]]]]:
    """Each cell in shaded stretches. A long text is cut to the part with most evidence."""
    weights = {part.column: part.weight for part in why.contributions if not part.positions}
    top = max((abs(part.weight) for part in why.contributions), default=0) or 1
    strongest = sorted(
        why.cells, key=lambda name: -abs(weights.get(name, math.inf if len(why.cells[name]) > 30 else 0))
    )[:_MOST_CELLS]
    return [
        (name, [(cell, round(weights[name] / top, 2))] if name in weights else _densest(why.shaded(name)))
        for name, cell in why.cells.items()
        if cell and name in strongest
    ]


def _densest(stretches: list[tuple[str, float]]) -> list[tuple[str, float]]:
    """The window of at most `_MOST_CHARACTERS` whose squared shades have the greatest sum."""
    stretches = [(text if len(text) < 300 else f"{text[:140]} … {text[-140:]}", level) for text, level in stretches]
    start, length, evidence = 0, 0, 0.0
    best, best_evidence = slice(0, 0), -1.0
    for stop, (text, level) in enumerate(stretches, 1):
        length, evidence = length + len(text), evidence + level**2
        while length > _MOST_CHARACTERS:
            dropped, its_level = stretches[start]
            length, evidence, start = length - len(dropped), evidence - its_level**2, start + 1
        if evidence > best_evidence + 1e-9 or start == best.start:  # The best window grows while it can.
            best, best_evidence = slice(start, stop), evidence
    before = [("… ", 0.0)] if best.start else []
    after = [(" …", 0.0)] if best.stop < len(stretches) else []
    return before + stretches[best] + after

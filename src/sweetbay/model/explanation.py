"""Why a row got its label, and how that prints."""

import math
from dataclasses import dataclass
from html import escape
from typing import Any

from sweetbay.terminal import aligned, printable

UNFAMILIAR_TEXT = "(the text is unfamiliar)"  # The `text` of the contribution by which such a row is less sure.
_SHOWN = 8  # For and against.
_LEAST = 0.005  # A smaller weight would print as 0.00.
_LONGEST_BAR = 12


@dataclass(frozen=True)
class Contribution:
    """A word, a phrase, a cell or cells together, as written. A positive weight speaks for the label."""

    column: str
    text: str
    weight: float
    positions: tuple[tuple[int, int], ...] = ()  # Where in a text cell it stands.
    together: tuple[str, ...] = ()  # The columns, if it is of several cells together.


@dataclass(frozen=True, repr=False)
class Explanation:
    """`log_odds` = `prior` + `offset` + the weights of the `contributions`, sorted from for to against."""

    label: Any
    probability: float
    runner_up: Any
    log_odds: float  # log(P(label) / P(runner_up))
    prior: float
    offset: float
    contributions: tuple[Contribution, ...]
    cells: dict[str, str]  # The row, as it was written.

    def __repr__(self) -> str:
        lines = [
            (f"{weight:+.2f}", ("+" if level > 0 else "-") * round(abs(level) * _LONGEST_BAR), wording)
            for wording, weight, level in self._lines()
        ]
        return f"{printable(self.headline())}\n{aligned(lines, '><<')}".rstrip()

    def headline(self) -> str:
        against = f", against {self.runner_up}: log-odds {self.log_odds:+.2f}" if self.runner_up is not None else ""
        return f"{self.label} ({self.probability:.1%}){against}"

    def summary(self) -> list[tuple[str, float]]:
        """The strongest contributions on both sides, then whatever else adds up to the log-odds."""
        return [(wording, weight) for wording, weight, _ in self._lines()]

    def reasons(self, count: int) -> list[tuple[str, float]]:
        """Up to `count` contributions that speak for the label, strongest first: each one's wording and weight."""
        return [(self._wording(part), part.weight) for part in self.contributions[:count] if part.weight >= _LEAST]

    def shaded(self, column: str) -> list[tuple[str, float]]:
        """A text cell in stretches, each with its weight from -1 to 1."""
        text = self.cells[column]
        weights = [0.0] * len(text)
        for part in (part for part in self.contributions if part.column == column):
            for start, end in part.positions:
                weights[start:end] = [weight + part.weight / len(part.positions) for weight in weights[start:end]]
        top = max(map(abs, weights), default=0) or 1
        levels = [round(weight / top * 5) / 5 for weight in weights]
        starts = [i for i in range(len(text)) if i == 0 or levels[i] != levels[i - 1]]
        return [(text[start:end], levels[start]) for start, end in zip(starts, [*starts[1:], len(text)], strict=False)]

    def _repr_html_(self) -> str:
        def shade(text: str, level: float) -> str:
            colour = f"rgba({'30,150,110' if level > 0 else '220,90,40'},{abs(level) * 0.55:.2f})"
            return f'<span style="background:{colour}">{escape(text)}</span>' if level else escape(text)

        texts = dict.fromkeys(part.column for part in self.contributions if part.positions)
        shaded = ("".join(shade(*stretch) for stretch in self.shaded(column)) for column in texts)
        rows = (
            f"<tr><td>{shade(f'{weight:+.2f}', level)}</td><td>{escape(wording)}</td></tr>"
            for wording, weight, level in self._lines()
        )
        page = (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(self.headline())}</b></p>'
            + "".join(f'<p style="white-space:pre-wrap;max-height:20em;overflow:auto">{text}</p>' for text in shaded)
            + f"<table>{''.join(rows)}</table></div>"
        )
        return page.encode(errors="replace").decode()

    def _lines(self) -> list[tuple[str, float, float]]:
        """Each one's wording, weight and level from -1 to 1.

        Many weak contributions may add up to more than any strong one. So their sums get no bar, and dwarf no other.
        """
        toward = self.reasons(_SHOWN)
        away = [(self._wording(part), part.weight) for part in self.contributions[-_SHOWN:] if part.weight <= -_LEAST]
        rest = [part.weight for part in self.contributions[len(toward) : len(self.contributions) - len(away)]]
        sides = {"for": [w for w in rest if w >= 0], "against": [w for w in rest if w < 0]}
        sums = [(*_summed_up(weights, side), 0.0) for side, weights in sides.items() if weights]
        named, own = toward + away, self._own_lines()
        top = max((abs(weight) for _, weight in named + own), default=0) or 1
        return [*((text, w, w / top) for text, w in named), *sums, *((text, w, w / top) for text, w in own)]

    def _own_lines(self) -> list[tuple[str, float]]:
        """What the log-odds hold besides the contributions."""
        if self.runner_up is None:
            return []
        prior = "(prior)" if self.contributions else "(prior; nothing in this row is known to the model)"
        return [(prior, self.prior), ("(class offset)", self.offset)] if self.offset else [(prior, self.prior)]

    def _wording(self, part: Contribution) -> str:
        text = printable(" ".join(part.text.split()), 60)
        if part.together or (part.text == UNFAMILIAR_TEXT and not part.column):
            return printable(" ".join(part.text.split()), 120)
        if not part.positions:
            return f"{part.column} = {text}"
        return text if len(self.cells) == 1 else f"{part.column}: {text}"


def _summed_up(weights: list[float], side: str) -> tuple[str, float]:
    """One line for the contributions of a side that are not shown."""
    each = f", each under {math.floor(max(map(abs, weights)) * 100 + 1) / 100:.2f}" if len(weights) > 1 else ""
    return f"({len(weights):,} more {side}{each})", sum(weights)

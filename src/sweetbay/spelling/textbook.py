"""The textbook corrector: one edit beats two, and among equals the commoner word wins."""

from sweetbay.compute.kernel import Array
from sweetbay.spelling.errors import RuleTable
from sweetbay.spelling.lexicon import NAT, Lexicon
from sweetbay.spelling.search import Costs, search

_EDIT = 100 * NAT  # More than any word costs.
_ONE_EDIT, _TWO_EDITS = (
    Costs(
        substitution=_EDIT,
        omission=_EDIT,
        insertion=_EDIT,
        swap=_EDIT,
        first_letter=0,
        impossible_run=0,
        next_edit=_EDIT,
        limit=edits * _EDIT,
        limit_per_letter=0,
        early_limit=edits * _EDIT,
        margin=60 * NAT,
        first_ceiling=(edits + 1) * _EDIT,
        most_paths=10**7,
        total_limit=(edits + 1) * _EDIT,
    ).packed()
    for edits in (1, 2)
)
_KEPT = 32


def nearest(word: str, lexicon: Lexicon, no_rules: RuleTable) -> list[int]:
    """The numbers of the commonest words at one edit, else at two."""

    def near(typed: list[str], costs: Array, count: int = _KEPT) -> set[int]:
        found = search(typed, lexicon, no_rules, costs, count)
        if any(len(rows) == count and rows[0][0] == rows[-1][0] for rows in found):  # More may tie for the best.
            return near(typed, costs, 16 * count)
        return {row[1] for rows in found for row in rows}

    if not (found := near([word], _ONE_EDIT)):
        # The search edits each letter once, so it misses a swap across a deleted letter, and an edit within a swap.
        shortened = [word[:i] + word[i + 1 :] for i in range(1, len(word) - 1)]
        swapped = [word[:i] + word[i + 1] + word[i] + word[i + 2 :] for i in range(len(word) - 1)]
        found = near([word], _TWO_EDITS) | near(shortened + swapped, _ONE_EDIT)
    return sorted(found, key=lambda number: (-lexicon.counts[number], lexicon.words[number]))

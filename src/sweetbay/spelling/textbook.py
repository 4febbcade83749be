"""The textbook corrector: one edit beats two, and among equals the commoner word wins."""

from sweetbay.spelling.errors import RuleTable
from sweetbay.spelling.lexicon import NAT, Lexicon
from sweetbay.spelling.search import Costs, search

_EDIT = 100 * NAT  # More than any word costs.
_ONE_EDIT = Costs(
    substitution=_EDIT,
    omission=_EDIT,
    insertion=_EDIT,
    swap=_EDIT,
    first_letter=0,
    impossible_run=0,
    next_edit=_EDIT,
    limit=_EDIT,
    limit_per_letter=0,
    margin=60 * NAT,
    first_ceiling=2 * _EDIT,
    most_paths=10**6,
).packed()
_KEPT = 32


def one_edit_away(word: str, alphabet: str) -> set[str]:
    """
    >>> len(one_edit_away("something", "abcdefghijklmnopqrstuvwxyz"))
    494
    """
    found = set[str]()
    for i in range(len(word) + 1):
        head, tail = word[:i], word[i:]
        found.update(head + letter + rest for letter in alphabet for rest in (tail, tail[1:]))
        found.update([head + tail[1:]] * (len(tail) > 0) + [head + tail[1:2] + tail[0:1] + tail[2:]] * (len(tail) > 1))
    return found


def nearest(word: str, lexicon: Lexicon, no_rules: RuleTable) -> list[int]:
    """The numbers of the commonest words at one edit, else at two. The second edit is made in the trie."""
    edited = one_edit_away(word, lexicon.alphabet)
    found = {lexicon.numbers[other] for other in edited & lexicon.numbers.keys()}
    if not found:
        found = {row[1] for rows in search(list(edited), lexicon, no_rules, _ONE_EDIT, _KEPT) for row in rows}
    return sorted(found, key=lambda number: (-lexicon.counts[number], lexicon.words[number]))

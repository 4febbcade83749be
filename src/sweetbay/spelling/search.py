"""The cheapest words for what was typed: cost of the edits plus cost of the word.

The trie is searched best first, by deepening: each round follows only the paths that can still end under a ceiling, and
the ceiling rises until it is a margin above the best word. Candidates are limited by cost, not by number of edits.
"""

import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sweetbay.compute.intrinsics import count_ones
from sweetbay.compute.kernel import Array, as_int, at, kernel
from sweetbay.compute.searching import count_up_to
from sweetbay.compute.threads import TASK_WORK, in_threads, split
from sweetbay.spelling.errors import RuleTable
from sweetbay.spelling.lexicon import END, FIRST_LETTER, LONGEST, NAT, START, Lexicon, extended, has_gram

_SEEN_BITS = 14
_MOST_WAITING = 1 << 13
_WORDS_IN_A_TASK = 16
_scratch = threading.local()


class Costs(NamedTuple):
    """In sixteenths of a nat. The guesses and limits trade a little accuracy on the worst spellings for much speed."""

    substitution: int = 176  # These four apply to any letter, where no rule is cheaper.
    omission: int = 120
    insertion: int = 160
    swap: int = 100
    first_letter: int = 40  # On top of an edit there, unless its rule is about the start of a word.
    impossible_run: int = 104  # A guess at what mending a run of letters that no word has will cost.
    next_edit: int = 72  # A guess at the cost of one more edit.
    limit: int = 96  # All edits together may cost this much, and `limit_per_letter` more for each letter.
    limit_per_letter: int = 32
    early_limit: int = 160  # Several edits may cost this much, and a nat more for each letter read so far.
    margin: int = 0
    first_ceiling: int = 180
    step: int = 72
    most_paths: int = 1200
    total_limit: int = 200 * NAT  # Edits and word together may cost this much, and a nat more for each letter.


def search(typed: Sequence[str], lexicon: Lexicon, rules: RuleTable, costs: Array, count: int) -> list[list[list[int]]]:
    """For each typed word, up to `count` of [cost, word, cost of the edits], cheapest first."""
    codes = np.frombuffer("\0".join([*typed, ""]).encode("utf-32-le", "surrogatepass"), np.uint32)
    found = np.empty((len(typed), count + 1, 3), np.int64)
    trie = lexicon.symbol_of, lexicon.nodes, lexicon.symbols, lexicon.grams, lexicon.ends

    def run(part: slice, start: int) -> None:
        if not hasattr(_scratch, "arrays"):
            seen, waiting = np.zeros((1 << _SEEN_BITS) + 1, np.int64), np.empty(_MOST_WAITING, np.int64)
            _scratch.arrays = seen, np.zeros(1 << _SEEN_BITS, np.int32), waiting, np.empty((LONGEST + 4, 12), np.int64)
        arrays: list[Any] = [codes[start:], *trie, *rules, costs, *_scratch.arrays, found[part]]
        _search(*arrays)

    if len(typed) < 2 * _WORDS_IN_A_TASK:
        run(slice(None), 0)
    else:
        starts = np.append(0, np.flatnonzero(codes == 0) + 1)
        parts = split(len(typed), len(typed) * TASK_WORK / _WORDS_IN_A_TASK, most=64)
        in_threads(lambda part: run(part, starts[part.start]), parts)
    return [rows[: rows[-1][0]] for rows in found.tolist()]


@kernel
def _child(nodes: Array, symbols: Array, node: int, symbol: int) -> int:
    """The node's child with this symbol, or 0."""
    mask, first = nodes[at(node), 0], as_int(nodes[at(node), 1] >> np.uint64(32))
    if symbol < 63:
        bit = np.uint64(1) << np.uint64(symbol)
        return first + count_ones(mask & (bit - np.uint64(1))) if mask & bit else 0
    for child in range(first + count_ones(mask), as_int(nodes[at(node + 1), 1] >> np.uint64(32))):
        if symbols[at(child)] == symbol:
            return child
    return 0


@kernel
def _search(
    codes: Array,
    symbol_of: Array,
    nodes: Array,
    symbols: Array,
    grams: Array,
    ends: Array,
    typed_keys: Array,
    starts: Array,
    meant: Array,
    rule_costs: Array,
    costs: Array,
    seen: Array,
    seen_costs: Array,
    waiting: Array,
    word: Array,
    found: Array,
) -> None:
    """`word[i]` is the i-th typed symbol, what the rest must still cost, and the ranges of the five rule lists there.

    A path is node << 24 | position << 16 | cost so far. Its node is -1 before the START symbol.
    """
    substitution, omission, insertion, swap, first_letter = costs[0], costs[1], costs[2], costs[3], costs[4]
    impossible_run, next_edit, early_limit, margin = costs[5], costs[6], costs[9], costs[10]
    first_ceiling, step, most_paths, room, read = costs[11], costs[12], costs[13], found.shape[1] - 1, 0
    for w in range(len(found)):
        word[0, 0], size, count = START, 1, 0
        while codes[read]:
            word[min(size, LONGEST + 1), 0] = symbol_of[min(codes[read], len(symbol_of) - 1)]
            size, read = size + 1, read + 1
        read += 1
        found[w, room, 0] = 0
        if size > LONGEST + 1:
            continue
        word[size, 0], word[size + 1, 1] = END, 0
        size, ending = size + 1, np.uint64(0)
        for i in range(size - 1, -1, -1):
            word[i, 1], key = word[i + 1, 1], np.uint64(0)
            ending, run = extended(ending, word[i, 0]), np.uint64(0)
            for k in range(min(i + 4, size) - 1, i - 1, -1):
                run = extended(run, word[k, 0])
            if not has_gram(grams, run):
                word[i, 1] = max(word[i, 1], word[min(i + 5, size), 1] + impossible_run)
            if not has_gram(grams, ending):
                word[i, 1] = max(word[i, 1], impossible_run)
            for n in range(5):
                place = count_up_to(typed_keys, key) - 1
                known = i + n <= size and place >= 0 and typed_keys[place] == key
                word[i, 2 + 2 * n], word[i, 3 + 2 * n] = (starts[place], starts[place + 1]) if known else (0, 0)
                key |= np.uint64(word[min(i + n, size - 1), 0] + 1) << np.uint64(16 * n & 63)
        limit = costs[7] + costs[8] * min(size - 2, 12)
        ceiling, goal, paths = first_ceiling + word[0, 1] - step, min(limit + 60 * NAT, costs[14] + NAT * (size - 2)), 0
        cut, ceiling = True, min(ceiling, goal - 1)
        while ceiling < goal and paths < most_paths and cut:
            # Once there is a word, or little room is left, one more round settles it.
            ceiling, cut = goal if count or ceiling + step * 3 // 2 > goal else ceiling + step, False
            seen[-1] += 1
            waiting[0], top = -1 << 24, 1
            while top and paths < most_paths:
                top -= 1
                node, i, spent = waiting[top] >> 24, waiting[top] >> 16 & 0xFF, waiting[top] & 0xFFFF
                facts = as_int(nodes[at(max(node, 0)), 1])
                bound = min(ceiling, goal)
                if i == size:  # A whole word. Keep the list in order, with each word once.
                    total, number = spent + (facts >> 16 & 0xFFFF), count_up_to(ends, node) - 1
                    place = 0
                    while place < count and found[w, place, 1] != number:
                        place += 1
                    if place == room:
                        place -= 1
                    elif place == count:
                        found[w, place, 0], count = total + 1, count + 1
                    if total < found[w, place, 0] or (total == found[w, place, 0] and number < found[w, place, 1]):
                        while (
                            place and (found[w, place - 1, 0] << 32) + found[w, place - 1, 1] > (total << 32) + number
                        ):
                            for k in range(3):
                                found[w, place, k] = found[w, place - 1, k]
                            place -= 1
                        found[w, place, 0], found[w, place, 1], found[w, place, 2] = total, number, spent
                    goal = min(goal, found[w, 0, 0] + margin, found[w, room - 1, 0] if count == room else goal)
                    continue
                key = waiting[top] >> 16 & 0xFFFFFFFFF | seen[-1] << 36
                slot = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - _SEEN_BITS)
                if seen[slot] == key and seen_costs[slot] <= spent:
                    continue
                seen[slot], seen_costs[slot] = key, spent
                paths += 1
                spent_after = spent + first_letter * (node == 0)
                floor = facts >> 16 & 0xFFFF
                first, stop = facts >> 32, as_int(nodes[at(max(node, 0) + 1), 1] >> np.uint64(32))
                # Moves 0 to 4 are rules by typed length, 5 to 8 the plain edits, and 9 a letter typed right.
                for move in range(10):
                    length = move if move < 5 else 0 if move == 6 else 2 if move == 8 else 1
                    if i + length > size or (node < 0 and (move == 0 or 5 <= move < 9)):
                        continue
                    if 5 <= move < 9 and length and word[i + length - 1, 0] == END:
                        continue
                    owed = word[i + length, 1]
                    price = 0 if move == 9 else substitution if move == 5 else omission if move == 6 else insertion
                    price = swap if move == 8 else price
                    low, high = (word[i, 2 + 2 * move], word[i, 3 + 2 * move]) if move < 5 else (0, 1)
                    low, high = (first, stop) if move in (5, 6) else (low, high)
                    for option in range(low, high):
                        cost = spent if move == 9 else spent_after + (rule_costs[at(option)] if move < 5 else price)
                        if cost + owed > limit or (spent and move < 9 and cost > early_limit + NAT * i):
                            break
                        if cost + owed + floor > bound:
                            cut = True
                            break
                        if move < 5:
                            rest, target = meant[at(option)], node
                            if node < 0:  # The rule begins with START.
                                rest, target = rest >> np.uint64(16), 0
                            while rest and target >= 0:
                                target = _child(nodes, symbols, target, as_int(rest & np.uint64(0xFFFF)) - 1) or -1
                                rest >>= np.uint64(16)
                        elif move < 7:
                            target = option if symbols[at(option)] >= FIRST_LETTER else -1
                        elif move == 7 or node < 0:
                            target = max(node, 0)
                        else:
                            target = _child(nodes, symbols, node, word[i + length - 1, 0]) or -1
                            if move == 8 and target >= 0:
                                target = _child(nodes, symbols, target, word[i, 0]) or -1
                        # Follow the typed letters for as long as the path cannot afford another edit.
                        j, spare = i + length, bound - cost
                        while target >= 0:
                            below = as_int(nodes[at(target), 1])
                            spare_here = spare - (below >> 16 & 0xFFFF)
                            if spare_here < 0 or (j == size) != (below & 0xFF == 0):
                                target = -1
                            elif j == size or max(next_edit + word[min(j + 2, size), 1], word[j, 1]) <= spare_here:
                                break
                            else:
                                target, j, cut = _child(nodes, symbols, target, word[j, 0]) or -1, j + 1, True
                            cut |= spare_here < 0
                        if target >= 0 and top < len(waiting):
                            waiting[top] = target << 24 | j << 16 | cost
                            top += 1
        while count and found[w, count - 1, 0] > found[w, 0, 0] + margin:
            count -= 1
        found[w, room, 0] = count

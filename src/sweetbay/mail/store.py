"""The database's tables, within one transaction. They hold hashes of tokens and of messages, and no text.

A token's counts are the sum of its record in `blocks` and its row in `pending`. Blocks are quick to read and write all
at once. Rows are quick to change one at a time, and are merged into the blocks now and then. Format 1 had only rows.
"""

import sqlite3
import struct
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from sweetbay.mail.scoring import MEANS, Calibration, Caution, MessageCounts
from sweetbay.mail.tokens import TokenIds

_RECORD = struct.Struct("<qii")  # A token's id, and its counts in spam and in ham.
_BLOCK_SIZE = 29 * _RECORD.size  # Checking reads a block for each token, so blocks are small.
_ROWS_IN_A_STATEMENT = 300  # A statement for each row takes twice as long.
# A message that is taken out was mostly learned in error, and one wrong label moves the calibration far more than a
# right one does. So it counts as this many changes.
_CHANGES_PER_REMOVAL = 16


class Lesson(NamedTuple):
    """What one message teaches."""

    is_spam: bool
    ids: TokenIds


class Fit(NamedTuple):
    calibration: Calibration
    spam: Sequence[float]  # The held-out log-odds of each message that it was fitted to.
    ham: Sequence[float]


class Store:
    """Methods that read take any format. Those that write take the current one, which `Database.writing` ensures."""

    def __init__(self, connection: sqlite3.Connection, version: int) -> None:
        self._execute, self._execute_many = connection.execute, connection.executemany
        self.version = version
        self._pending = "tokens" if version == 1 else "pending"

    def totals(self) -> MessageCounts:
        if not self.version:
            return MessageCounts(0, 0)
        return MessageCounts(*self._execute("SELECT spam, ham FROM totals").fetchone())

    def revision(self) -> object:
        """A value that differs after any change of the counts. Format 1 has none, so there it always differs."""
        return self._execute("SELECT * FROM totals").fetchone() if self.version > 1 else object()

    def calibration(self) -> Calibration | None:
        """None while too little is learned."""
        if not (totals := self.totals()).is_enough:
            return None
        if self.version == 1:
            return Calibration.of_format_1(totals)
        coefficients, smoothing = self._execute("SELECT coefficients, smoothing FROM calibration").fetchone()
        return _unpack_calibration(coefficients, smoothing)

    def fit(self) -> Fit | None:
        calibration = self.calibration()
        if self.version < 2 or not calibration:
            return None
        held_out = self._execute("SELECT held_out_spam, held_out_ham FROM calibration").fetchone()
        return Fit(calibration, *map(_unpack_floats, held_out))

    def look_up(self, ids: Collection[int]) -> dict[int, tuple[int, int]]:
        """The (spam, ham) counts of those tokens that it knows."""
        block = "SELECT records FROM blocks WHERE last_id >= value ORDER BY last_id LIMIT 1"
        rows = self._execute(
            f"SELECT value, ifnull(spam, 0), ifnull(ham, 0), ({block if self.version > 1 else 'NULL'})"
            f" FROM json_each(?) LEFT JOIN {self._pending} AS changes ON changes.id = value",
            [str(sorted(ids))],
        )
        counts = {}
        for number, spam, ham, records in rows.fetchall():
            # Eight bytes of a hash do not match by chance, so a match is the start of the token's record.
            if records and (start := records.find(number.to_bytes(8, "little"))) >= 0:
                _, more_spam, more_ham = _RECORD.unpack_from(records, start)
                spam, ham = spam + more_spam, ham + more_ham
            if spam or ham:
                counts[number] = spam, ham
        return counts

    def token_count(self) -> int:
        if self.version < 2:
            return self._execute("SELECT count(*) FROM tokens").fetchone()[0] if self.version else 0
        count = self._execute("SELECT total(length(records)) FROM blocks").fetchone()[0] // _RECORD.size
        changes = {number: (spam, ham) for number, spam, ham in self.pending()}
        counts = self.look_up(changes)
        new, gone = sum(counts[number] == changes[number] for number in counts), len(changes) - len(counts)
        return int(count) + new - gone

    def blocks(self) -> Iterator[bytes]:
        if self.version > 1:
            yield from (records for (records,) in self._execute("SELECT records FROM blocks ORDER BY last_id"))

    def pending(self) -> Iterable[tuple[int, int, int]]:
        """(id, spam, ham), in the order of the ids. The counts may be negative."""
        return self._execute(f"SELECT id, spam, ham FROM {self._pending} ORDER BY id")

    def kind_of(self, digest: bytes) -> bool | None:
        """Whether the message is spam. None if it is not learned, or was learned without its tags."""
        if self.version < 2:
            return None
        row = self._execute("SELECT is_spam FROM messages WHERE digest = ? AND tagged NOT NULL", [digest]).fetchone()
        return row and bool(row[0])

    def lesson(self, digest: bytes) -> Lesson | None:
        row = self._execute("SELECT is_spam, tokens, tagged FROM messages WHERE digest = ?", [digest]).fetchone()
        return row and Lesson(bool(row[0]), TokenIds(*row[1:]))

    def recent(self, is_spam: bool, most: int) -> list[TokenIds]:
        """Within one batch, digests give an order as good as random, so every mailbox of the batch has its share."""
        query = "SELECT tokens, tagged FROM messages WHERE is_spam = ? ORDER BY batch DESC, digest DESC LIMIT ?"
        return [TokenIds(*row) for row in self._execute(query, [is_spam, most])]

    def changed(self) -> MessageCounts:
        """How many changes each kind has had since the blocks were written."""
        return MessageCounts(*self._execute("SELECT changed_spam, changed_ham FROM totals").fetchone())

    def replace_messages(self, removed: dict[bytes, Lesson], added: dict[bytes, Lesson]) -> None:
        """Record a batch of messages by their digests. Their tokens are the caller's to count."""
        out, into = (Counter(is_spam for is_spam, _ in lessons.values()) for lessons in (removed, added))
        changes = [into[kind] + _CHANGES_PER_REMOVAL * out[kind] for kind in (True, False)]
        self._execute(
            "UPDATE totals SET batches = batches + 1, spam = spam + ?, ham = ham + ?,"
            " changed_spam = changed_spam + ?, changed_ham = changed_ham + ?",
            [into[True] - out[True], into[False] - out[False], *changes],
        )
        self._execute_many("DELETE FROM messages WHERE digest = ?", zip(removed))
        self._execute_many(
            "INSERT INTO messages VALUES (?, ?, ?, ?, (SELECT batches FROM totals))",
            ((digest, is_spam, *ids) for digest, (is_spam, ids) in added.items()),
        )

    def add_pending(self, removed: Collection[Lesson], added: Collection[Lesson]) -> None:
        for kind, column, row in ((True, "spam", "(?, ?, 0)"), (False, "ham", "(?, 0, ?)")):
            changes = _token_counts(added, kind)
            changes.subtract(_token_counts(removed, kind))
            values = list(chain.from_iterable(sorted(changes.items())))
            for start in range(0, len(values), 2 * _ROWS_IN_A_STATEMENT):
                some = values[start : start + 2 * _ROWS_IN_A_STATEMENT]
                self._execute(
                    f"INSERT INTO pending VALUES {', '.join([row] * (len(some) // 2))}"
                    f" ON CONFLICT (id) DO UPDATE SET {column} = {column} + excluded.{column}",
                    some,
                )
        lessened = zip({number for _, ids in removed for number in ids.unpacked()})
        self._execute_many("DELETE FROM pending WHERE id = ? AND spam = 0 AND ham = 0", lessened)

    def replace_counts(self, records: memoryview, fit: Fit | None) -> None:
        """Store all tokens' records, given in the order of their ids, and the calibration that goes with them."""
        for table in ("blocks", "pending", "calibration"):
            self._execute(f"DELETE FROM {table}")
        blocks = (records[start : start + _BLOCK_SIZE] for start in range(0, len(records), _BLOCK_SIZE))
        rows = ((_RECORD.unpack_from(block, -_RECORD.size)[0], block) for block in blocks)
        self._execute_many("INSERT INTO blocks VALUES (?, ?)", rows)
        self._execute("UPDATE totals SET changed_spam = 0, changed_ham = 0")
        if fit:
            floats = map(_pack_floats, (_numbers_of(fit.calibration), fit.spam, fit.ham))
            self._execute("INSERT INTO calibration VALUES (?, ?, ?, ?)", [fit.calibration.smoothing, *floats])


def _token_counts(lessons: Iterable[Lesson], kind: bool) -> Counter[int]:
    counts = Counter[int]()
    for is_spam, ids in lessons:
        if is_spam == kind:
            counts.update(ids.unpacked())
    return counts


def _numbers_of(calibration: Calibration) -> list[float]:
    """Its coefficients, its caution's limits, and last the caution's strength."""
    return [*calibration.coefficients, *chain.from_iterable(calibration.caution.limits), calibration.caution.strength]


def _unpack_calibration(packed: bytes, smoothing: float) -> Calibration:
    """The reverse of `_numbers_of`. Where no limits were stored, there is no caution."""
    numbers, count = _unpack_floats(packed), len(MEANS) + 1
    limits = tuple(zip(numbers[count:-1:2], numbers[count + 1 : -1 : 2], strict=True))
    return Calibration(numbers[:count], smoothing, Caution(numbers[-1], limits))


def _pack_floats(values: Sequence[float]) -> bytes:
    return struct.pack(f"<{len(values)}d", *values)


def _unpack_floats(packed: bytes) -> tuple[float, ...]:
    return struct.unpack(f"<{len(packed) // 8}d", packed)

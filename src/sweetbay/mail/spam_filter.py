"""The spam filter."""

import math
import os
import threading
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any, Self

from sweetbay.mail import envelope, learning
from sweetbay.mail.database import VERSION, Database, default_path
from sweetbay.mail.scoring import (
    HAM,
    HAM_CUTOFF,
    NO_VERDICT,
    SPAM,
    SPAM_CUTOFF,
    UNSURE,
    Calibration,
    Cutoffs,
    MessageCounts,
    Reason,
    Verdict,
    Weighing,
)
from sweetbay.mail.store import Fit, Lesson, Store
from sweetbay.mail.tokens import tokens_in

_REASONS = 15
_MOST_REMEMBERED = 200_000


class SpamFilter:
    """A Bayesian filter over one SQLite file, which the first `learn` makes. Messages are raw bytes.

    Without a path, it is `$SWEETBAY_SPAM_DB` or a file in the user's data folder.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder, SpamFilter(f"{folder}/mail.db") as spam_filter:
    ...     spam_filter.learn(b"Subject: pills\\n\\nBuy now", spam=True), spam_filter.check(b"Subject: hi\\n\\n").label
    ('learned', 'unsure')
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        spam_cutoff: float = SPAM_CUTOFF,
        ham_cutoff: float = HAM_CUTOFF,
    ) -> None:
        self.path = default_path() if path is None else Path(path).expanduser()
        self.cutoffs = Cutoffs(spam_cutoff, ham_cutoff).checked()
        self._database: Database | None = None
        self._lock = threading.Lock()
        self._revision: object = None
        self._counts: dict[int, tuple[int, int]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            if self._database:
                self._database.close()
            self._database, self._revision = None, None

    def learn(self, message: bytes, spam: bool) -> str:
        """Return "learned", "known" if it already had that label, or "moved" if it had the other."""
        if spam not in (True, False):
            raise TypeError(f"spam must be True or False, not {spam!r}.")
        raw = _raw(message)
        change = {envelope.digest(raw): Lesson(bool(spam), tokens_in(raw).packed())}
        with self._lock:
            return learning.update(self.open(create=True), change)[0]

    def forget(self, message: bytes) -> bool:
        """Return whether the message had been learned."""
        change = {envelope.digest(_raw(message)): None}
        with self._lock:
            return self.path.exists() and learning.update(self.open(), change) == [learning.FORGOTTEN]

    def check(self, message: bytes, reasons: int = _REASONS) -> Verdict:
        """The verdict, with its strongest `reasons`. With too little training it is unsure."""
        tokens = tokens_in(_raw(message))
        tagged, body = tokens.ids()
        with self._lock:
            if not (self._database or self.path.exists()):
                return NO_VERDICT
            found = self.open().read(lambda store: self._look_up(store, tagged | body))
        if not found:
            return NO_VERDICT
        totals, calibration, counts = found
        weighing = Weighing(counts, tagged, totals, calibration)
        verdict = self.cutoffs.verdict(weighing.log_odds)
        return _explained(verdict, weighing, counts, tokens.names(), reasons) if reasons > 0 else verdict

    def stats(self) -> dict[str, Any]:
        """How many messages of each kind and distinct tokens it has learned, and the errors to expect.

        `expected` is None until there is a calibration. A database of an earlier format is upgraded to get one.
        """
        with self._lock:
            if not self.path.exists():
                return {"spam": 0, "ham": 0, "tokens": 0, "expected": None}
            database = self.open()
            if database.is_writable and 0 < database.read(lambda store: store.version) < VERSION:
                learning.update(database, {})
            totals, tokens, fit = database.read(lambda store: (store.totals(), store.token_count(), store.fit()))
        return {**totals._asdict(), "tokens": tokens, "expected": fit and _expected(fit, self.cutoffs)}

    def open(self, create: bool = False) -> Database:
        """The database. It is an error if there is none, unless `create`."""
        self._database = self._database or Database(self.path, create)
        return self._database

    def _look_up(
        self, store: Store, ids: set[int]
    ) -> tuple[MessageCounts, Calibration, dict[int, tuple[int, int]]] | None:
        """All that a verdict needs. Most tokens recur, so their counts are remembered until the database changes."""
        if not (calibration := store.calibration()):
            return None
        revision = store.revision()
        if revision != self._revision or len(self._counts) > _MOST_REMEMBERED:
            self._revision, self._counts = revision, {}
        self._counts.update(store.look_up(ids.difference(self._counts)))
        return store.totals(), calibration, {number: self._counts[number] for number in ids if number in self._counts}


def _explained(
    verdict: Verdict, weighing: Weighing, counts: dict[int, tuple[int, int]], names: dict[int, str], most: int
) -> Verdict:
    """With its strongest reasons, up to a third of which speak against it."""
    weights, contributions = weighing.weights, weighing.contributions()
    ranked = sorted(counts, key=lambda number: (-abs(contributions[number]), -abs(weights[number]), names[number]))
    against = list(islice((number for number in ranked if weights[number] * weighing.log_odds < 0), most // 3))
    shown = {*against, *islice((number for number in ranked if number not in against), most - len(against))}
    reasons = [
        Reason(names[number], weights[number], *counts[number], contributions[number])
        for number in ranked
        if number in shown
    ]
    other_tokens = math.fsum(contributions[number] for number in counts.keys() - shown)
    return verdict._replace(
        reasons=tuple(reasons), other_tokens=other_tokens, lean=weighing.lean(), caution=weighing.caution()
    )


def _expected(fit: Fit, cutoffs: Cutoffs) -> dict[str, float]:
    """The shares of the held-out messages that these cut-offs get wrong."""
    spam, ham = ([cutoffs.verdict(log_odds).label for log_odds in kind] for kind in (fit.spam, fit.ham))

    def share(labels: Sequence[str], label: str) -> float:
        return labels.count(label) / len(labels)

    return {
        "ham_lost": share(ham, SPAM),
        "ham_unsure": share(ham, UNSURE),
        "spam_missed": share(spam, HAM) + share(spam, UNSURE),
        "spam_unsure": share(spam, UNSURE),
        "ham_held_out": len(ham),
        "spam_held_out": len(spam),
    }


def _raw(message: bytes) -> bytes:
    if not isinstance(message, bytes | bytearray | memoryview):
        raise TypeError(f"A message is raw bytes, not a {type(message).__name__}. Use read_bytes() or as_bytes().")
    return bytes(message)

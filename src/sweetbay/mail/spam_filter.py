"""The spam filter."""

import os
import threading
from pathlib import Path
from typing import Self

from sweetbay.mail import envelope, store
from sweetbay.mail.evidence import evidence_in
from sweetbay.mail.scoring import HAM_CUTOFF, NO_VERDICT, SPAM_CUTOFF, Cutoffs, Reason, Scorer, Verdict

_REASONS = 15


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
        self.path = store.default_path() if path is None else Path(path).expanduser()
        self.cutoffs = Cutoffs(spam_cutoff, ham_cutoff).checked()
        self._store: store.Store | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            if self._store:
                self._store.close()
            self._store = None

    def learn(self, message: bytes, spam: bool) -> str:
        """Return "learned", "known" if it already had that label, or "moved" if it had the other."""
        if spam not in (True, False):
            raise TypeError(f"spam must be True or False, not {spam!r}.")
        change = lesson(_raw(message), bool(spam))
        with self._lock:
            return self.open(create=True).update([change])[0]

    def forget(self, message: bytes) -> bool:
        """Return whether the message had been learned."""
        change = lesson(_raw(message), None)
        with self._lock:
            return self.path.exists() and self.open().update([change]) == [store.FORGOTTEN]

    def check(self, message: bytes, reasons: int = _REASONS) -> Verdict:
        """The verdict, with its strongest `reasons`. With too little training it is unsure."""
        evidence = evidence_in(_raw(message))
        with self._lock:
            if not (self._store or self.path.exists()):
                return NO_VERDICT
            totals, rows = self.open().look_up(evidence.ids())
        scorer = Scorer(*totals, self.cutoffs)
        verdict = scorer.verdict(scorer.telling(spam, ham) for spam, ham, _ in rows)
        if not (reasons and scorer.is_ready):
            return verdict
        names = evidence.names()
        found = (Reason(names[number], scorer.weight(spam, ham), spam, ham) for spam, ham, number in rows)
        ranked = sorted(found, key=lambda reason: (-abs(reason.weight), reason.token))
        against = [reason for reason in ranked if reason.weight * (verdict.score - 0.5) < 0][: reasons // 3]
        strongest = list(dict.fromkeys(ranked[: reasons - len(against)] + against))
        return verdict._replace(reasons=tuple(strongest))

    def stats(self) -> dict[str, int]:
        """How many messages of each kind it has learned, and how many distinct tokens."""
        with self._lock:
            counts = (*self.open().totals(), self.open().token_count()) if self.path.exists() else (0, 0, 0)
        return dict(zip(("spam", "ham", "tokens"), counts, strict=True))

    def open(self, create: bool = False) -> store.Store:
        """The database. It is an error if there is none, unless `create`."""
        self._store = self._store or store.Store(self.path, create)
        return self._store


def lesson(raw: bytes, is_spam: bool | None) -> tuple[bytes, bool | None, bytes]:
    """What the store needs to learn a message, or with None to forget it."""
    return envelope.digest(raw), is_spam, b"" if is_spam is None else store.pack(evidence_in(raw).ids())


def _raw(message: bytes) -> bytes:
    if not isinstance(message, bytes | bytearray | memoryview):
        raise TypeError(f"A message is raw bytes, not a {type(message).__name__}. Use read_bytes() or as_bytes().")
    return bytes(message)

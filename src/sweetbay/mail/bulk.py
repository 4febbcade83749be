"""Learn, forget, check and cross-validate whole mailboxes."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path

from sweetbay.mail import envelope, learning
from sweetbay.mail.database import Database
from sweetbay.mail.mime import MOST_BYTES
from sweetbay.mail.scoring import Cutoffs, Verdict
from sweetbay.mail.spam_filter import SpamFilter
from sweetbay.mail.store import Lesson
from sweetbay.mail.tokens import MOST_RAW_BYTES
from sweetbay.mail.workers import token_ids

AS_BOTH = "as both"  # The outcome for a message that is given as spam and as ham.

_LOOKED_UP_AT_ONCE = 100
_WORTH_LOADING = 200  # For this many messages, reading all tokens beats looking each one up.


class _Given:
    """What some (raw, is spam) teach. A message that the database at `path` already knows is not parsed."""

    def __init__(self, messages: Iterable[tuple[bytes, bool]], path: Path | None = None) -> None:
        self._path = path
        self._kinds: dict[bytes, bool] = {}  # By digest, as each was first given.
        self._times = Counter[bytes]()
        self._parsed: list[bytes] = []
        self.as_both: set[bytes] = set()
        ids = list(chain.from_iterable(token_ids(self._to_parse(self._distinct(messages)))))
        self.lessons: dict[bytes, Lesson] = {
            digest: Lesson(self._kinds[digest], its_ids)
            for digest, its_ids in zip(self._parsed, ids, strict=True)
            if digest not in self.as_both
        }
        of_one_kind = sum(times for digest, times in self._times.items() if digest not in self.as_both)
        self.known = of_one_kind - len(self.lessons)  # Repeats count too.

    def _distinct(self, messages: Iterable[tuple[bytes, bool]]) -> Iterator[tuple[bytes, bytes]]:
        """Each message's digest, and as much of it as is read."""
        for raw, is_spam in messages:
            canonical = envelope.canonical(raw)
            digest = envelope.digest_of(canonical)
            self._times[digest] += 1
            if self._kinds.setdefault(digest, is_spam) != is_spam:
                self.as_both.add(digest)
            elif self._times[digest] == 1:
                yield digest, canonical[:MOST_BYTES]

    def _to_parse(self, messages: Iterator[tuple[bytes, bytes]]) -> Iterator[bytes]:
        while some := dict(islice(messages, _LOOKED_UP_AT_ONCE)):
            for digest in self._unknown(list(some)):
                self._parsed.append(digest)
                yield some[digest]

    def _unknown(self, digests: list[bytes]) -> list[bytes]:
        if not (self._path and self._path.exists()):
            return digests
        with closing(Database(self._path)) as database:  # Closed each time, since a connection must not fork.
            return database.read(lambda store: [d for d in digests if store.kind_of(d) != self._kinds[d]])


def learn(path: Path, messages: Iterable[tuple[bytes, bool]]) -> Counter[str]:
    """Learn each (raw, is spam), all or none, and count the outcomes. One that is given as both ends unlearned."""
    given = _Given(messages, path)
    outcomes = Counter({learning.KNOWN: given.known, AS_BOTH: len(given.as_both)})
    if given.lessons or path.exists():
        with closing(Database(path, create=True)) as database:
            outcomes.update(learning.update(database, given.lessons | dict.fromkeys(given.as_both)))
    return outcomes


def forget(path: Path, messages: Iterable[bytes]) -> Counter[str]:
    with closing(Database(path)) as database:
        return Counter(learning.update(database, dict.fromkeys(map(envelope.digest, messages))))


def check(path: Path, cutoffs: Cutoffs, messages: Iterable[tuple[str, bytes]]) -> Iterator[tuple[str, Verdict]]:
    """The verdict on each (name, raw)."""
    rest = ((name, raw[:MOST_RAW_BYTES]) for name, raw in messages)
    with SpamFilter(path, spam_cutoff=cutoffs.spam, ham_cutoff=cutoffs.ham) as spam_filter:
        spam_filter.open()
        first = list(islice(rest, _WORTH_LOADING))
        if len(first) < _WORTH_LOADING:
            yield from ((name, spam_filter.check(raw, reasons=0)) for name, raw in first)
            return
    names: deque[str] = deque()

    def canonical() -> Iterator[bytes]:
        for name, raw in chain(first, rest):
            names.append(name)
            yield envelope.canonical(raw)

    judge = None
    for ids in token_ids(canonical()):
        if judge is None:  # Not before the workers have started, so that they work meanwhile.
            from sweetbay.mail.judging import Judge

            with closing(Database(path)) as database:
                judge = database.read(Judge.read)
        for verdict in judge.verdicts(ids, cutoffs):
            yield names.popleft(), verdict


def cross_validate(
    messages: Iterable[tuple[bytes, bool]], cutoffs: Cutoffs, folds: int
) -> tuple[list[tuple[bool, Verdict]], int]:
    """Each distinct message's kind and verdict, and how many were given as both. No database is touched."""
    given = _Given(messages)
    from sweetbay.mail import judging

    return judging.cross_validate(given.lessons, cutoffs, folds), len(given.as_both)

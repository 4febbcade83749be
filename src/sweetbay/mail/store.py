"""The counts, in one SQLite file. It holds hashes of tokens and of messages, and no text."""

import os
import sqlite3
import struct
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

VERSION = 1
_APPLICATION = 0x53774261
_PATIENCE = 120.0  # Seconds that a learner waits for another.
# A message touches a page for each token, so pages are small, and the log holds many messages before it is copied back.
_SETTINGS = "PRAGMA synchronous = NORMAL; PRAGMA cache_size = -65536; PRAGMA wal_autocheckpoint = 16000"
_SCHEMA = f"""
PRAGMA page_size = 1024;
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {VERSION};
CREATE TABLE tokens (id INTEGER PRIMARY KEY, spam INTEGER NOT NULL, ham INTEGER NOT NULL);
CREATE TABLE messages (digest BLOB PRIMARY KEY, is_spam INTEGER NOT NULL, tokens BLOB NOT NULL);
CREATE TABLE totals (spam INTEGER NOT NULL, ham INTEGER NOT NULL);
INSERT INTO totals VALUES (0, 0);
PRAGMA journal_mode = WAL;
"""
_ROWS_IN_A_STATEMENT = 400  # A statement for each row takes twice as long.

LEARNED, KNOWN, MOVED, FORGOTTEN, UNKNOWN = "learned", "known", "moved", "forgotten", "unknown"


class StoreError(OSError):
    """The database is missing, damaged, foreign or newer, or cannot be written."""


def default_path() -> Path:
    if named := os.environ.get("SWEETBAY_SPAM_DB"):
        return Path(named).expanduser()
    from platformdirs import user_data_path

    return user_data_path("sweetbay", appauthor=False) / "spam.db"


def pack(ids: Collection[int]) -> bytes:
    return struct.pack(f"<{len(ids)}q", *ids)


def unpack(packed: bytes) -> tuple[int, ...]:
    return struct.unpack(f"<{len(packed) // 8}q", packed)


class Store:
    """With a write-ahead log, readers never wait for a writer, and a killed writer leaves whole messages only."""

    def __init__(self, path: Path, create: bool) -> None:
        self.path = path
        if not path.exists():
            if not create:
                raise StoreError(f"There is no database at {path}. Make one with: sweetbay spam learn")
            self._create()
        with self._explained():
            uri = f"{path.resolve().as_uri()}?mode=rw"
            self._db = sqlite3.connect(uri, timeout=_PATIENCE, isolation_level=None, check_same_thread=False, uri=True)
            application, version = (
                self._db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version")
            )
            self._db.executescript(_SETTINGS)
        if application != _APPLICATION or version > VERSION:
            self.close()
            fault = "is not a Sweetbay spam database" if application != _APPLICATION else "is from a newer release"
            raise StoreError(f"{path} {fault}.")

    def close(self) -> None:
        self._db.close()

    def totals(self) -> tuple[int, int]:
        with self._explained():
            return self._db.execute("SELECT spam, ham FROM totals").fetchone()

    def token_count(self) -> int:
        with self._explained():
            return self._db.execute("SELECT count(*) FROM tokens").fetchone()[0]

    def look_up(self, ids: Collection[int]) -> tuple[tuple[int, int], list[tuple[int, int, int]]]:
        """The totals, and each known token's (spam, ham, id), as of one moment."""
        return self._read("json_each(?) CROSS JOIN tokens ON tokens.id = value", str(sorted(ids)))

    def all_from(self, messages: int) -> tuple[tuple[int, int], list[tuple[int, int, int]]]:
        """The same, for every token that so many messages have."""
        return self._read("tokens WHERE spam + ham >= ?", messages)

    def update(self, changes: Iterable[tuple[bytes, bool | None, bytes]]) -> list[str]:
        """In one transaction, give each message (digest, is spam, packed ids) its label; None forgets it."""
        outcomes, totals = [], [0, 0]
        added, removed = (Counter[int](), Counter[int]()), (Counter[int](), Counter[int]())
        with self._transaction("BEGIN IMMEDIATE"):
            for digest, is_spam, ids in changes:
                old = self._db.execute("SELECT is_spam, tokens FROM messages WHERE digest = ?", [digest]).fetchone()
                if (old and old[0]) == is_spam:
                    outcomes.append(KNOWN if old else UNKNOWN)
                    continue
                outcomes.append(FORGOTTEN if is_spam is None else MOVED if old else LEARNED)
                if old:
                    removed[old[0]].update(unpack(old[1]))
                    totals[old[0]] -= 1
                    self._db.execute("DELETE FROM messages WHERE digest = ?", [digest])
                if is_spam is not None:
                    added[is_spam].update(unpack(ids))
                    totals[is_spam] += 1
                    self._db.execute("INSERT INTO messages VALUES (?, ?, ?)", [digest, is_spam, ids])
            for column, counts, less in zip(("ham", "spam"), added, removed, strict=True):
                counts.subtract(less)
                self._add(column, counts)
            emptied = zip(removed[0].keys() | removed[1].keys())
            self._db.executemany("DELETE FROM tokens WHERE id = ? AND spam = 0 AND ham = 0", emptied)
            self._db.execute("UPDATE totals SET ham = ham + ?, spam = spam + ?", totals)
        return outcomes

    def _add(self, column: str, counts: Counter[int]) -> None:
        ids, row = sorted(counts), "(?, ?, 0)" if column == "spam" else "(?, 0, ?)"
        values = [0] * (2 * len(ids))
        values[::2], values[1::2] = ids, map(counts.__getitem__, ids)
        for start in range(0, len(values), 2 * _ROWS_IN_A_STATEMENT):
            some = values[start : start + 2 * _ROWS_IN_A_STATEMENT]
            rows = ", ".join([row] * (len(some) // 2))
            self._db.execute(
                f"INSERT INTO tokens VALUES {rows} ON CONFLICT DO UPDATE SET {column} = {column} + excluded.{column}",
                some,
            )

    def _read(self, source: str, parameter: object) -> tuple[tuple[int, int], list[tuple[int, int, int]]]:
        with self._transaction("BEGIN"):
            return self.totals(), self._db.execute(f"SELECT spam, ham, tokens.id FROM {source}", [parameter]).fetchall()

    def _create(self) -> None:
        """Under another name first, so that nobody opens half a database."""
        self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
        draft = self.path.with_name(f".{self.path.name}.{os.urandom(6).hex()}")
        os.close(os.open(draft, os.O_CREAT | os.O_EXCL, 0o600))
        try:
            with self._explained(), closing(sqlite3.connect(draft)) as database:
                database.executescript(_SCHEMA)
            with suppress(FileExistsError):
                os.link(draft, self.path)
        finally:
            draft.unlink()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        with self._explained(), self._db:
            self._db.execute(begin)
            yield

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise StoreError(f"{self.path}: {error}.") from error

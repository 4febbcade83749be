"""Learning and forgetting: change the counts, and calibrate anew once enough has changed."""

from collections.abc import Collection, Mapping

from sweetbay.mail.database import Database
from sweetbay.mail.store import Lesson, Store

LEARNED, KNOWN, MOVED, FORGOTTEN, UNKNOWN = "learned", "known", "moved", "forgotten", "unknown"

# Merging and calibrating take time in proportion to the database, so they wait until this share of a kind has changed.
# Each message then pays the same for them, however many have been learned.
_SHARE_CHANGED = 1 / 16
_WORTH_MERGING = 100  # Messages, while there are too few of one kind to calibrate.


def update(database: Database, changes: Mapping[bytes, Lesson | None]) -> list[str]:
    """In one transaction, give the message of each digest its lesson; None forgets it. Return each one's outcome."""
    outcomes = []
    removed: dict[bytes, Lesson] = {}
    added: dict[bytes, Lesson] = {}
    with database.writing() as store:
        for digest, new in changes.items():
            old = store.lesson(digest)
            outcomes.append(outcome := _outcome(old, new))
            if outcome == KNOWN and old and old.ids.tagged is not None:  # One of format 1 is counted anew, with tags.
                continue
            if old:
                removed[digest] = old
            if new:
                added[digest] = new
        if removed or added:
            store.replace_messages(removed, added)
        if _is_due(store):
            _merge_and_calibrate(store, removed.values(), added.values())
        elif removed or added:
            store.add_pending(removed.values(), added.values())
    return outcomes


def _outcome(old: Lesson | None, new: Lesson | None) -> str:
    if new is None:
        return FORGOTTEN if old else UNKNOWN
    if old is None:
        return LEARNED
    return KNOWN if old.is_spam == new.is_spam else MOVED


def _is_due(store: Store) -> bool:
    totals, changed = store.totals(), store.changed()
    if not totals.is_enough:
        return sum(changed) > max(_WORTH_MERGING, _SHARE_CHANGED * sum(totals))
    return changed.spam > _SHARE_CHANGED * totals.spam or changed.ham > _SHARE_CHANGED * totals.ham


def _merge_and_calibrate(store: Store, removed: Collection[Lesson], added: Collection[Lesson]) -> None:
    from sweetbay.mail.calibrating import SAMPLE, calibrate  # These two import NumPy.
    from sweetbay.mail.table import TokenTable

    table, totals, fit = TokenTable.read(store).plus(added).plus(removed, times=-1), store.totals(), None
    if totals.is_enough:
        fit = calibrate(table, totals, store.recent(True, SAMPLE), store.recent(False, SAMPLE))
    store.replace_counts(table.records.view("u1").data, fit)

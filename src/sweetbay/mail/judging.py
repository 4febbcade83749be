"""Verdicts on many messages at once, from counts in memory."""

from collections.abc import Mapping, Sequence
from typing import Self

from sweetbay.mail.calibrating import SAMPLE, calibrate
from sweetbay.mail.scoring import NO_VERDICT, Calibration, Cutoffs, MessageCounts, Verdict
from sweetbay.mail.store import Lesson, Store
from sweetbay.mail.table import TokenTable
from sweetbay.mail.tokens import TokenIds


class Judge:
    """Without a calibration, every verdict is unsure."""

    def __init__(self, table: TokenTable, totals: MessageCounts, calibration: Calibration | None) -> None:
        self._table, self._calibration = table, calibration
        if calibration:
            self._weights = table.weights(totals, calibration.smoothing)

    @classmethod
    def read(cls, store: Store) -> Self:
        calibration = store.calibration()
        return cls(TokenTable.read(store) if calibration else TokenTable.empty(), store.totals(), calibration)

    def verdicts(self, messages: Sequence[TokenIds], cutoffs: Cutoffs) -> list[Verdict]:
        if not self._calibration:
            return [NO_VERDICT] * len(messages)
        log_odds = self._calibration.log_odds(self._table.sums(messages, self._weights))
        return list(map(cutoffs.verdict, log_odds.tolist()))


def cross_validate(lessons: Mapping[bytes, Lesson], cutoffs: Cutoffs, folds: int) -> list[tuple[bool, Verdict]]:
    """Each message's kind, and the verdict of a database that has learned the other folds in one batch."""
    # Each kind is dealt evenly, in the order of `Store.recent`.
    order = sorted(lessons, key=lambda digest: (lessons[digest].is_spam, digest), reverse=True)
    dealt = [lessons[digest] for digest in order]
    everything, results = TokenTable.empty().plus(dealt), list[tuple[bool, Verdict]]()
    for fold in range(min(folds, len(dealt))):
        held_out = dealt[fold::folds]
        learned = [lesson for number, lesson in enumerate(dealt) if number % folds != fold]
        spam, ham = ([ids for is_spam, ids in learned if is_spam == kind] for kind in (True, False))
        table, totals, calibration = everything.plus(held_out, times=-1), MessageCounts(len(spam), len(ham)), None
        if totals.is_enough:
            calibration = calibrate(table, totals, spam[:SAMPLE], ham[:SAMPLE]).calibration
        kinds, messages = zip(*held_out, strict=True)
        results += zip(kinds, Judge(table, totals, calibration).verdicts(messages, cutoffs), strict=True)
    return results

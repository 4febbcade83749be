"""What a project's files, or one text, show of the words that it uses."""

from collections.abc import Iterable

from sweetbay.spelling.channel import Channel
from sweetbay.spelling.scanning import PASSAGE, Scan, scans
from sweetbay.spelling.sightings import Sighting, sightings, unknown_words


class ProjectVocabulary:
    def __init__(self, channel: Channel) -> None:
        self.uses: dict[str, int] = {}
        self.uses_in_code: dict[str, int] = {}
        self.total = 0
        self.unknown: set[str] = set()  # Those that stand as plain words somewhere.
        # For each unknown word that stands between two known ones, one such place. These show the share of typos.
        self.examples: dict[str, Sighting] = {}
        self._channel = channel

    def add_texts(self, texts: Iterable[str]) -> None:
        """Short texts are scanned together, which is quicker."""
        batch, size = list[str](), 0
        for text in texts:
            batch.append(text)
            size += len(text)
            if size > PASSAGE:
                self._add_together(batch)
                batch, size = [], 0
        self._add_together(batch)

    def add(self, scan: Scan, unknown: list[int]) -> None:
        uses, known = self.uses, self._channel.numbers
        uses_in_code, total = self.uses_in_code, self.total
        for word, times, in_code in scan.tallies():
            uses[word] = uses.get(word, 0) + times
            total += times
            if in_code:
                uses_in_code[word] = uses_in_code.get(word, 0) + in_code
        self.total = total
        for number in unknown:
            self.unknown.add(scan.words[number])
            if scan.words[number] not in self.examples:
                for sighting in sightings(scan, number):
                    if sighting.before[0] in known and sighting.after[0] in known:
                        self.examples[sighting.word] = sighting
                        break

    def _add_together(self, texts: list[str]) -> None:
        for scan in scans("\n\n".join(texts)):
            self.add(scan, unknown_words(scan, self._channel))

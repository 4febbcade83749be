"""Check files, each against the vocabulary of its project.

A file's project is the repository that it lies in. Outside one, it is the folder that was named, or else all the loose
files that were named together.
"""

import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sweetbay.compute.threads import thread_count
from sweetbay.spelling import checking
from sweetbay.spelling.checking import Finding, Suspect
from sweetbay.spelling.judge import TypoJudge
from sweetbay.spelling.language import Language
from sweetbay.spelling.project import documents
from sweetbay.spelling.project.documents import Binary, Document, NotText
from sweetbay.spelling.project.tree import Folders
from sweetbay.spelling.project.workers import Workers
from sweetbay.spelling.prose.fragile import FragilePlaces
from sweetbay.spelling.prose.kinds import DOCUMENTS
from sweetbay.spelling.scanning import scans
from sweetbay.spelling.speller import Speller
from sweetbay.spelling.vocabulary import ProjectVocabulary

_SILENCED = re.compile(r"sweetbay: ?ignore\b")
_LINE_REST = re.compile(r"[^\r\n]*")
_MAY_BE_FOREIGN = 0.3  # The share of a document's distinct words that are unknown.
_KEPT_BYTES = 1 << 26  # So much stays in memory between learning from files and checking them.
_MOST_WAITING = 32


class Target(NamedTuple):
    path: Path  # As it is shown.
    location: Path  # Absolute, without links.
    project: Path | None  # None for the loose files.
    was_named: bool


class Report(NamedTuple):
    """A file that was skipped has no document, and perhaps a `problem` to tell."""

    path: Path
    document: Document | None = None
    findings: Sequence[Finding] = ()
    has_foreign_text: bool = False
    problem: str = ""
    is_excluded: bool = False

    @property
    def corrections(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.sure]

    def is_worth_telling(self) -> bool:
        return bool(self.findings or self.has_foreign_text or not self.document)


class _Job(NamedTuple):
    """A report that waits for the file's prose."""

    report: Report
    suspects: Sequence[Suspect] = ()
    prose: Future[str] | None = None
    kind: str = ""
    may_be_foreign: bool = False


class Linter:
    def __init__(self, paths: Sequence[Path], speller: Speller, encoding: str | None, everything: bool) -> None:
        """With `everything`, it reports each unknown word, and else the likely typos."""
        self._lookups, self._encoding = speller._lookups, encoding
        self._least = 0.0 if everything else checking.LIKELY
        self._folders, self._kept, self._kept_bytes = Folders(), dict[Path, Document](), 0
        self._streams = set[Path]()
        self._members: dict[Path | None, dict[Path, None]] = {None: {}}  # The files that each project learns from.
        self.targets = list(
            {target.location: target for path in dict.fromkeys(paths) for target in self._targets(path)}.values()
        )

    def steps(self) -> int:
        """How often `reports` will advance."""
        return len(self.targets) + sum(map(len, self._members.values()))

    def reports(self, advance: Callable[[int], None]) -> Iterator[Report]:
        """One for each target, in order."""
        judges, waiting = dict[Path | None, TypoJudge](), deque[_Job]()
        with closing(Workers(thread_count())) as workers:
            for target in self.targets:
                if target.project not in judges:
                    judges[target.project] = self._learn(target.project, advance)
                waiting.append(self._start(target, judges[target.project], workers))
                advance(1)
                while waiting and (len(waiting) > _MOST_WAITING or not waiting[0].prose or waiting[0].prose.done()):
                    yield self._finish(waiting.popleft())
            yield from map(self._finish, waiting)

    def assume(self, target: Target, document: Document) -> None:
        """From now on, take this for what the file holds."""
        self._kept[target.location] = document

    def _targets(self, path: Path) -> Iterator[Target]:
        if documents.is_stream(path):  # It is read at once, and kept.
            self._streams.add(path)
            self._members[None][path] = None
            self._kept[path] = documents.decoded(path, documents.read_bytes(path), self._encoding)
            yield Target(path, path, None, True)
            return
        path.stat()  # A missing file is reported by the name that was given.
        top = path.resolve()
        is_folder = top.is_dir()
        for location in self._folders.files(top) if is_folder else [top]:
            project = self._folders.repository(location.parent)
            if project and project not in self._members:
                self._members[project] = dict.fromkeys(self._folders.files(project))
            if not project or location not in self._members[project]:  # What a repository ignores is no part of it.
                project = top if is_folder else None
                self._members.setdefault(project, {})[location] = None
            yield Target(path / location.relative_to(top), location, project, not is_folder)

    def _learn(self, project: Path | None, advance: Callable[[int], None]) -> TypoJudge:
        def texts() -> Iterator[str]:
            for location in self._members[project]:
                advance(1)
                with suppress(OSError, ValueError):  # If it is to be checked, that will tell what is wrong.
                    if self._kind(location):
                        yield self._read(location, location).text

        vocabulary = ProjectVocabulary(self._lookups.channel)
        vocabulary.add_texts(texts())
        return TypoJudge(self._lookups, vocabulary)

    def _kind(self, location: Path) -> str | None:
        return "text" if location in self._streams else documents.kind_of(location)

    def _read(self, path: Path, location: Path) -> Document:
        if location not in self._kept:
            document = documents.decoded(path, documents.read_bytes(location), self._encoding)
            if self._kept_bytes > _KEPT_BYTES:
                return document
            self._kept[location], self._kept_bytes = document, self._kept_bytes + len(document.data)
        return self._kept[location]

    def _start(self, target: Target, judge: TypoJudge, workers: Workers) -> _Job:
        is_stream = target.location in self._streams
        settings = self._folders.settings(Path.cwd() if is_stream else target.location.parent)
        if target.was_named and not is_stream and settings.excludes(target.location):
            return _Job(Report(target.path, is_excluded=True))
        if not (kind := self._kind(target.location)):
            return _Job(Report(target.path))
        try:
            document = self._read(target.path, target.location)
        except Binary:
            return _Job(Report(target.path))
        except NotText as error:
            if target.was_named:
                raise
            return _Job(Report(target.path, problem=str(error)))
        suspects, may_be_foreign, in_project = list[Suspect](), False, judge.vocabulary.unknown
        for scan in scans(document.text):
            unknown = [n for n, word in enumerate(scan.words) if word in in_project and not settings.accepts(word)]
            may_be_foreign |= kind in DOCUMENTS and len(unknown) > _MAY_BE_FOREIGN * len(scan.words)
            suspects += checking.suspects_in(scan, unknown, judge, self._least)
        if not (suspects or may_be_foreign):
            return _Job(Report(target.path, document))
        positions = None if may_be_foreign else [suspect.sighting.start for suspect in suspects]
        prose = workers.prose_of(document.text, kind, positions)
        return _Job(Report(target.path, document), suspects, prose, kind, may_be_foreign)

    def _finish(self, job: _Job) -> Report:
        if not (job.prose and (document := job.report.document)):
            return job.report
        text, prose = document.text, job.prose.result()
        found, language = checking.in_prose(job.suspects, text, prose), Language(prose, self._lookups)
        own = [finding for finding in found if not language.is_foreign_around(finding.start, finding.end)]
        silenced = {_line_end(text, match.start()) for match in _SILENCED.finditer(text)}
        fragile = FragilePlaces(text, job.kind) if any(finding.sure for finding in own) else ()
        findings = [
            finding if document.can_write(finding) and finding.start not in fragile else replace(finding, sure=False)
            for finding in own
            if not (silenced and _line_end(text, finding.start) in silenced)
        ]
        is_foreign = len(own) < len(found) or (job.may_be_foreign and language.is_foreign)
        return job.report._replace(findings=findings, has_foreign_text=is_foreign)


def _line_end(text: str, position: int) -> int:
    return _LINE_REST.match(text, position).end()  # type: ignore[union-attr]

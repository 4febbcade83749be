"""Which files a folder holds, and which project and settings each belongs to. All paths here are absolute."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pathspec import GitIgnoreSpec

from sweetbay.spelling.project import settings
from sweetbay.spelling.project.settings import Patterns, SpellSettings, is_left_out

_REPOSITORY_MARKS = (".git", ".hg", ".jj", ".svn")
_NOT_OURS = {*_REPOSITORY_MARKS, "node_modules", "site-packages", "__pycache__", ".tox", ".nox"}


class Folders:
    """It remembers what it has read of each folder."""

    def __init__(self) -> None:
        self._repositories, self._settings = dict[Path, Path | None](), dict[Path, SpellSettings]()

    def repository(self, folder: Path) -> Path | None:
        """The top of the repository that a folder lies in. A home folder is none, even under version control."""
        if folder not in self._repositories:
            if _is_repository(folder) and str(folder) != os.path.expanduser("~"):  # noqa: PTH111 - Path's can raise.
                self._repositories[folder] = folder
            else:
                self._repositories[folder] = None if folder.parent == folder else self.repository(folder.parent)
        return self._repositories[folder]

    def settings(self, folder: Path) -> SpellSettings:
        if folder not in self._settings:
            is_top = folder in (folder.parent, self.repository(folder))
            self._settings[folder] = settings.read(folder, SpellSettings() if is_top else self.settings(folder.parent))
        return self._settings[folder]

    def files(self, folder: Path) -> Iterator[Path]:
        """In order of name, without what is ignored or excluded, links, installed packages and submodules."""
        ignores = list[Patterns]()
        if top := self.repository(folder):
            ignores += _patterns(top, ".git/info/exclude")
            for above in reversed(folder.parents):
                ignores += _patterns(above, ".gitignore") if above.is_relative_to(top) else []
        if is_left_out(folder, True, ignores):  # It was asked for by name all the same.
            ignores = []
        if not self.settings(folder).excludes(folder, is_folder=True):
            yield from self._walk(folder, ignores)

    def _walk(self, folder: Path, ignores: list[Patterns]) -> Iterator[Path]:
        ignores, own = ignores + _patterns(folder, ".gitignore"), self.settings(folder)
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
        for entry in entries:
            path, is_folder = folder / entry.name, entry.is_dir(follow_symlinks=False)
            if entry.name in _NOT_OURS or is_left_out(path, is_folder, ignores) or own.excludes(path, is_folder):
                continue
            if entry.is_file(follow_symlinks=False):
                yield path
            elif is_folder:
                with suppress(PermissionError):  # As git passes over a folder that it may not read.
                    is_submodule = self.repository(folder) and _is_repository(path)
                    if not (is_submodule or (path / "pyvenv.cfg").exists()):
                        yield from self._walk(path, ignores)


def _is_repository(folder: Path) -> bool:
    return any(os.path.lexists(folder / mark) for mark in _REPOSITORY_MARKS)


def _patterns(folder: Path, name: str) -> list[Patterns]:
    if not (folder / name).is_file():
        return []
    spec = GitIgnoreSpec.from_lines([])
    for line in (folder / name).read_text("utf-8-sig", "replace").splitlines():
        with suppress(ValueError):  # Git passes over a line that is no pattern.
            spec += GitIgnoreSpec.from_lines([line])
    return [Patterns(folder, spec)]

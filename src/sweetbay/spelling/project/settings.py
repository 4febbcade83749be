"""The `[tool.sweetbay.spell]` of a pyproject.toml, which holds for its folder and those below."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from sweetbay.spelling import words

_TABLE, _KEYS = "[tool.sweetbay.spell]", ("words", "exclude")


class Patterns(NamedTuple):
    """Lines as in .gitignore, and the folder that they start from."""

    folder: Path
    spec: GitIgnoreSpec

    def verdict(self, path: Path, is_folder: bool = False) -> bool | None:
        """True if a pattern leaves this absolute path out, False if one takes it in again, and else None."""
        relative = path.as_posix().removeprefix(self.folder.as_posix()).lstrip("/")
        return self.spec.check_file(f"{relative}/" if is_folder else relative).include if relative else None


class SpellSettings(NamedTuple):
    words: frozenset[str] = frozenset()
    exclusions: tuple[Patterns, ...] = ()

    def excludes(self, path: Path, is_folder: bool = False) -> bool:
        return is_left_out(path, is_folder, self.exclusions)

    def accepts(self, word: str) -> bool:
        return word in self.words or word.removesuffix("'s") in self.words


def is_left_out(path: Path, is_folder: bool, lists: Sequence[Patterns]) -> bool:
    """The last list that names the path decides."""
    verdicts = (patterns.verdict(path, is_folder) for patterns in reversed(lists))
    return next((verdict for verdict in verdicts if verdict is not None), False)


def read(folder: Path, above: SpellSettings) -> SpellSettings:
    """The settings of the folders above, and those in this one."""
    if not (path := folder / "pyproject.toml").is_file():
        return above
    text = path.read_text("utf-8-sig", "replace")
    if "sweetbay" not in text:  # A broken file that does not concern us, such as a template, stops nothing.
        return above
    try:
        table = tomllib.loads(text)["tool"]["sweetbay"]["spell"]
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{path} is not valid TOML: {error}.") from None
    except (KeyError, TypeError):
        return above
    if not isinstance(table, dict):
        raise ValueError(f"In {path}, {_TABLE} must be a table.")
    for key, value in table.items():
        if key not in _KEYS:
            raise ValueError(f"{_TABLE} in {path} has the key {key!r}. Its keys are words and exclude.")
        if not (isinstance(value, list) and all(isinstance(item, str) for item in value)):
            raise ValueError(f'In {path}, {key} under {_TABLE} must be a list of strings, such as {key} = ["one"].')
    accepted = frozenset(map(words.key, " ".join(table.get("words", [])).replace("-", " ").split()))
    excluded = Patterns(folder, GitIgnoreSpec.from_lines(table.get("exclude", [])))
    return SpellSettings(above.words | accepted, (*above.exclusions, excluded))

"""What every format's reader is given, and what it gives back."""

import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

BATCH_SIZE = 1 << 24  # Bytes of a file that are read at a time.
MOST_COLUMNS = 50_000


@dataclass(frozen=True)
class Options:
    """What a file cannot always say for itself. None leaves it to the reader."""

    sheet: str | None = None
    encoding: str | None = None
    header: bool | None = None
    decimal: str | None = None  # "." or ","
    day_first: bool | None = None
    known_columns: tuple[str, ...] = ()  # A row that has one of these names is the header.
    one_text: bool = False  # The model reads one text, so a plain file holds a text a line.
    with_file_names: bool = False  # Give a folder's texts their file names too.


@dataclass
class Source:
    """One file or folder being read. Its reader fills in the facts as it learns them."""

    path: Path
    options: Options
    on_progress: Callable[[int], None] = lambda _: None  # Called with the bytes read since the last call.
    format: str = ""
    encoding: str | None = None
    named: bool = True  # Whether the columns have the file's own names.
    separator: str = ""
    remarks: list[str] = field(default_factory=list)

    def error(self, fault: str) -> ValueError:
        return ValueError(f"{self.path}{fault}")


Batches = Iterator[pa.Table]  # Cells as the file has them: strings, or the types of a format that has types.


def folded(name: str) -> str:
    """A name or label, as far as case, Unicode form and spacing do not matter."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def distinct_names(names: list[str]) -> list[str]:
    """An empty name becomes `column3`, and a repeated one `name (2)`."""
    taken: dict[str, str] = {}
    for position, name in enumerate(names, 1):
        base = candidate = " ".join(name.split()) or f"column{position}"
        copy = 1
        while folded(candidate) in taken:
            copy = copy + 1 if copy < 9 else copy + position
            candidate = f"{base} ({copy})"
        taken[folded(candidate)] = candidate
    return list(taken.values())

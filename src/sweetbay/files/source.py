"""What every format's reader is given, and what it gives back."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from sweetbay.columns.sameness import folded
from sweetbay.columns.spec import Schema
from sweetbay.compute.kernel import Array
from sweetbay.terminal import STANDARD_INPUT

BATCH_SIZE = 1 << 24  # Bytes of a file that are read at a time.
MOST_COLUMNS = 50_000
RECORD = "\x1frecord"  # The name of a last column that holds each row's JSON, so that it can be written out as it came.


@dataclass(frozen=True)
class Options:
    """What a file cannot always say for itself. None leaves it to the reader."""

    sheet: str | None = None
    encoding: str | None = None
    header: bool | None = None
    decimal: str | None = None  # "." or ","
    day_first: bool | None = None
    known_columns: tuple[str, ...] = ()  # A row that has one of these names is the header.
    one_column: bool = False  # The model reads one column, so a file may have no separators.
    one_text: bool = False  # That column is a text, so a plain file holds a text a line.
    for_output: bool = False  # The rows will be written out again: keep file names, JSON records and footers.


class Trained(NamedTuple):
    """What a model knows of its training files."""

    schema: Schema
    classes: Array
    notes: dict[str, Any]  # `ColumnRoles.notes` of those files.
    several_labels: bool = False


@dataclass(eq=False)
class Source:
    """One file or folder being read. Its reader fills in the facts as it learns them."""

    path: Path
    options: Options
    partition: dict[str, str | None] = field(default_factory=dict)  # Cells that its folders' names give to each row.
    arriving: Iterator[bytes] | None = None  # In place of the path: JSON lines that are each answered at once.
    bytes_read: int = 0
    format: str = ""
    encoding: str | None = None
    named: bool = True  # Whether the columns have the file's own names.
    sparse: bool = False  # Whether a batch may lack a column that another has.
    separator: str = ""
    has_apostrophes: bool = False  # If so, a cell may carry the guard against formulas.
    has_json_cells: bool = False  # Whether lists or objects have become strings of JSON.
    headings: dict[str, str] = field(default_factory=dict)  # As the header spells those names that had to change.
    footer: pa.Table | None = None  # Totals and notes below the table.
    remarks: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return "standard input" if self.path == STANDARD_INPUT else str(self.path)

    @property
    def is_stream(self) -> bool:
        """Whether it can be read only once."""
        return self.path == STANDARD_INPUT or not (self.path.is_file() or self.path.is_dir())

    @property
    def is_sheet(self) -> bool:
        return self.format.startswith("sheet")

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise self.error(f": {error}") from None

    def error(self, fault: str) -> ValueError:
        return ValueError(f"{self.name}{fault}")


Batches = Iterator[pa.Table]  # Cells as the file has them: strings, or the types of a format that has types.


def distinct_names(names: list[str]) -> list[str]:
    """An empty name becomes `column3`, and a repeated one `name (2)`."""
    taken: dict[str, str] = {}
    for position, name in enumerate(names, 1):
        base = candidate = " ".join(name.split()) or f"column{position}"
        copy = 1
        while (key := folded(candidate)) in taken:
            copy = copy + 1 if copy < 9 else copy + position
            candidate = f"{base} ({copy})"
        taken[key] = candidate
    return list(taken.values())

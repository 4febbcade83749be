"""The names that a user gives -> the files and folders to read."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from sweetbay.files.source import Options, Source
from sweetbay.terminal import STANDARD_INPUT

_PART = re.compile(r"(?i)part-\d+\b.*\.(csv|tsv|jsonl?)(\.\w+)?|.*\.(parquet|parq|pq)")
_CLUTTER = "Thumbs.db", "desktop.ini", "__MACOSX"


def expand(paths: Sequence[str | os.PathLike[str]]) -> list[Path]:
    """A path that does not exist is taken for a glob. A file that is named twice is read once."""
    found = []
    for path in map(Path, paths):
        matches = [path]
        if not path.exists() and path != STANDARD_INPUT:
            matches = sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
        if not matches:
            raise FileNotFoundError(2, "No such file or folder", str(path))
        found += matches
    return list({path.resolve(): path for path in found}.values())


def sources_at(paths: list[Path], options: Options) -> list[Source]:
    """A folder of parts, as Spark, Dask and Arrow write it, gives a source for each part."""
    root = Path(os.path.commonpath([path.absolute() for path in paths]))
    files = [part for path in paths for part in _parts_in(path) or [path]]
    if len(files) > 1:
        files = [file for file in files if file.name != "_SUCCESS"]
    return [Source(file, options, _partition(file, root, options)) for file in files]


def files_in(folder: Path) -> list[Path]:
    """All files below a folder, but for hidden ones."""
    found = []
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name in _CLUTTER:
            continue
        if path.is_dir() and not path.is_symlink():
            found += files_in(path)
        elif path.is_file():
            found.append(path)
    return found


def _parts_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return []
    if (path / "_delta_log").is_dir():
        raise ValueError(f"{path} is a Delta table, whose parts may hold deleted rows. Export it as plain Parquet.")
    files = [file for file in files_in(path) if not any(part[0] == "_" for part in file.relative_to(path).parts)]
    if not all(_PART.fullmatch(file.name) or _is_parquet(file) for file in files):
        return []
    return [file for file in files if file.stat().st_size]


def _is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _partition(file: Path, root: Path, options: Options) -> dict[str, str | None]:
    """Folders named `key=value` give cells: those below the root of all paths, and any whose key is a known column."""
    folders = [
        folder.name
        for folder in reversed(file.absolute().parents)
        if "=" in folder.name[1:] and (root in folder.parents or folder.name.split("=")[0] in options.known_columns)
    ]
    if not folders:
        return {}
    from pyarrow import dataset

    keys = pa.schema({folder.split("=")[0]: pa.string() for folder in folders})
    cells = dataset.get_partition_keys(dataset.HivePartitioning(keys).parse("/".join([*folders, ""])))
    return {key: cells.get(key) for key in keys.names}

"""Write a file whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

_PREFIX = ".sweetbay-"


@contextmanager
def drafting(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A name to write to. If the block ends well, that file takes the place of `path`, with its permissions."""
    is_device = Path(path).exists() and not Path(path).is_file()  # Or a pipe. Neither can be replaced.
    target = Path(path) if is_device else Path(path).resolve()
    try:
        with TemporaryDirectory(prefix=_PREFIX, dir=None if is_device else target.parent) as folder:
            (draft := Path(folder, "draft")).touch()
            mode = (target if target.exists() else draft).stat().st_mode
            yield draft
            with draft.open("r+b") as file:
                if is_device:
                    with target.open("wb") as device:
                        shutil.copyfileobj(file, device)
                    return
                os.fsync(file.fileno())
            draft.chmod(mode)
            draft.replace(target)
    except OSError as error:
        if _PREFIX in str(error.filename):
            error.filename = os.fspath(path)
        raise


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """The same, as an open file."""
    with drafting(path) as draft, draft.open("wb") as file:
        yield file

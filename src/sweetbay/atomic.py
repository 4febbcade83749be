"""Write a file whole or not at all."""

import errno
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

_PREFIX = ".sweetbay-"
_ACCESS_LIST = "system.posix_acl_access"


def check_writable(path: str | os.PathLike[str]) -> Path | None:
    """The file that writing would replace; None for a device or a pipe, which cannot be replaced."""
    if Path(path).is_dir():
        raise IsADirectoryError(errno.EISDIR, "It is a folder", os.fspath(path))
    if Path(path).exists() and not Path(path).is_file():
        return None
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "Its folder does not exist", os.fspath(path))
    if not os.access(target.parent, os.W_OK):
        raise PermissionError(errno.EACCES, "Its folder is not writable", os.fspath(path))
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, "It is write-protected", os.fspath(path))
    return target


@contextmanager
def drafting(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A name to write to. If the block ends well, that file takes the place of `path`, with its permissions."""
    target = check_writable(path)
    try:
        with TemporaryDirectory(prefix=_PREFIX, dir=target and target.parent) as folder:
            (draft := Path(folder, "draft")).touch()
            before = (target if target and target.exists() else draft).stat()
            yield draft
            with draft.open("r+b") as file:
                if not target:
                    with Path(path).open("wb") as device:
                        shutil.copyfileobj(file, device)
                    return
                os.fsync(file.fileno())
            _copy_owners(before, draft)
            if target.exists():
                _copy_access_list(target, draft)
            draft.chmod(before.st_mode & 0o777)
            draft.replace(target)
    except OSError as error:
        if _PREFIX in str(error.filename) or error.errno == errno.ENOSPC:
            error.filename = os.fspath(path)
        raise


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """The same, as an open file."""
    with drafting(path) as draft, draft.open("wb") as file:
        yield file


@contextmanager
def locked(path: str | os.PathLike[str]) -> Iterator[None]:
    """Wait for other processes that read and then replace this file. Windows has no such lock."""
    while sys.platform != "win32" and Path(path).is_file():
        import fcntl

        with Path(path).open("rb") as file:
            with suppress(OSError):  # Some network file systems have no locks.
                fcntl.flock(file, fcntl.LOCK_EX)
            if os.path.samestat(os.fstat(file.fileno()), Path(path).stat()):  # Else it was replaced while we waited.
                yield
                return
    yield


def _copy_owners(original: os.stat_result, draft: Path) -> None:
    """As far as this user may: a member can set the group, and only root can give a file away."""
    if not hasattr(os, "chown"):
        return
    with suppress(OSError):
        os.chown(draft, -1, original.st_gid)
    with suppress(OSError):
        os.chown(draft, original.st_uid, original.st_gid)


def _copy_access_list(original: Path, draft: Path) -> None:
    """Under an access list, the group's permission bits are only a limit. Alone, they would let the group in."""
    if not hasattr(os, "getxattr"):
        return
    try:
        entries = os.getxattr(original, _ACCESS_LIST)
    except OSError:  # It has none, so the draft gives up any that it has from its folder.
        with suppress(OSError):
            os.removexattr(draft, _ACCESS_LIST)
    else:
        os.setxattr(draft, _ACCESS_LIST, entries)

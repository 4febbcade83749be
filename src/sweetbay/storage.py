"""Array files: safetensors with a kind, a format version and a checksum. Nothing in them is ever run."""

import json
import os
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from sweetbay.atomic import drafting
from sweetbay.compute.kernel import Array

FilePath = str | os.PathLike[str]
Facts = dict[str, Any]
Arrays = dict[str, Array]
# Rewrites the facts and arrays of one format version, in place, as those of the next.
Migration = Callable[[Facts, Arrays], None]


class ModelFileError(ValueError):
    """A file is damaged, of another kind, or from a newer release."""


def save(path: FilePath, kind: str, version: int, facts: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
    # safetensors would silently write wrong values for an array that is not C-contiguous.
    tensors = {name: np.ascontiguousarray(narrow(array)) for name, array in arrays.items()}
    header = {"kind": kind, "version": version, "facts": facts}
    metadata = {"sweetbay": json.dumps(header | {"checksum": _checksum(header, tensors)})}
    with drafting(path) as draft:
        try:
            safetensors.numpy.save_file(tensors, draft, metadata)
        except safetensors.SafetensorError as error:
            raise OSError(f"{path} cannot be written: {error}.") from error


@contextmanager
def loading(
    path: FilePath, kind: str, newest: int, migrations: Sequence[Migration] = ()
) -> Iterator[tuple[Facts, Arrays]]:
    """The file's facts and arrays, in the `newest` format. The first migration leads from format 1 to 2, and so on.

    If the block finds that they make no sense, the file is reported as damaged.
    """
    with Path(path).open("rb") as raw:
        ours = b'{"__metadata__":{"sweetbay"' in raw.read(64)
    if not ours:
        raise ModelFileError(f"{path} is not a Sweetbay {kind} file.")
    try:
        with safetensors.safe_open(path, "np") as file:
            header = json.loads(file.metadata()["sweetbay"])
            if header["kind"] != kind:
                raise ModelFileError(f"{path} holds a {header['kind']}, not a {kind}.")
            if header["version"] > newest:
                raise ModelFileError(
                    f"{path} has format {header['version']}, and this release reads up to {newest}. Upgrade Sweetbay."
                )
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 - It is no dict.
        if header.pop("checksum") != _checksum(header, tensors):
            raise ValueError("its checksum does not match")
        for migrate in migrations[header["version"] - 1 :]:
            migrate(header["facts"], tensors)
        yield header["facts"], tensors
    except ModelFileError:
        raise
    except (safetensors.SafetensorError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ModelFileError(f"{path} is damaged ({error}). Restore it from a copy, or train again.") from error


def stored(arrays: Mapping[str, Array], name: str, *shape: int | None, top: int = 2**47 - 1) -> Array:
    """An array of counts, checked so that kernels can trust it. None in `shape` stands for any length."""
    array = arrays[name]
    fits = array.ndim == len(shape) and all(want in (None, have) for want, have in zip(shape, array.shape, strict=True))
    is_whole = array.dtype.kind in "iu"
    if not (fits and is_whole and 0 <= int(array.min(initial=0)) <= int(array.max(initial=0)) <= max(top, 0)):
        raise ValueError(f"the array {name!r} has the wrong shape or values")
    return array


def narrow(array: Array) -> Array:
    """Counts in the narrowest type that holds them."""
    if array.dtype.kind not in "iu" or array.min(initial=0) < 0:
        return array
    return array.astype(np.min_scalar_type(array.max(initial=0)), copy=False)


def _checksum(header: Mapping[str, Any], tensors: Mapping[str, Array]) -> int:
    checksum = zlib.crc32(json.dumps(header).encode())
    for name, array in sorted(tensors.items()):
        checksum = zlib.crc32(array.data, zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), checksum))
    return checksum

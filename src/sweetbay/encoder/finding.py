"""From an encoder's name to its files.

Only `named` downloads, and only what the user has named. What a model file says is never taken for a path. Its encoder
is looked for among those that the user has downloaded or named before, and must have the recorded checksum.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs

from sweetbay.encoder.encoder import Encoder
from sweetbay.encoder.folder import SMALL_FILES, TOKENIZER, Folder, networks_in, with_weights
from sweetbay.encoder.identity import HUB_NAME, NETWORKS, Identity
from sweetbay.encoder.libraries import library
from sweetbay.encoder.network import Network

FOLDER_VARIABLE = "SWEETBAY_ENCODER"
_opened: dict[str, Encoder] = {}  # By checksum.


def named(name: str | os.PathLike[str]) -> Identity:
    """Open the encoder that the user has named: a folder, or else a model on the Hub, which is downloaded."""
    path, revision = Path(name).expanduser(), ""
    if name and path.is_dir():
        path = path.resolve()
        name = path.name
    elif isinstance(name, str) and re.fullmatch(HUB_NAME, name):
        path = _download(name)
        revision = path.name
    else:
        raise ValueError(f"The encoder {str(name)!r} is neither a folder nor a name such as 'Xenova/all-MiniLM-L6-v2'.")
    if not (networks := networks_in(path)):
        raise ValueError(f"The encoder {name!r} needs {TOKENIZER} and {NETWORKS[0]}. Choose one with an ONNX export.")
    folder = Folder.at(path, networks[0])
    identity = Identity(name, folder.checksum(), networks[0], revision)
    if identity.checksum not in _opened:
        _opened[identity.checksum] = Encoder(Network(folder))
    if not revision:
        with suppress(OSError):  # Without the note, a later run asks for the folder.
            _note(identity).parent.mkdir(parents=True, exist_ok=True)
            _note(identity).write_bytes(bytes(path))
    return identity


def opened(identity: Identity) -> Encoder:
    """A model's encoder, from this machine alone."""
    if identity.checksum not in _opened:
        _opened[identity.checksum] = Encoder(Network(_find(identity)))
    return _opened[identity.checksum]


@cache
def _download(name: str) -> Path:
    """Only the best network that the model has. Without a connection, the Hub's client gives what it has kept."""
    hub = library("huggingface_hub")

    class LateBar(library("huggingface_hub.utils").tqdm):  # type: ignore[misc]
        """It shows only if there is something to wait for."""

        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"delay": 2})

    for network in NETWORKS:
        try:
            files = [*SMALL_FILES, *with_weights(network)]
            path = Path(hub.snapshot_download(name, allow_patterns=files, tqdm_class=LateBar))
        except Exception as error:  # They are of the client's own classes, and of those of its HTTP library.
            cause = str(error).strip().partition("\n")[0]
            raise ValueError(
                f"The encoder {name!r} is no folder, and could not be downloaded from Hugging Face ({cause}). "
                "Check the name and the connection."
            ) from error
        if (path / network).is_file():
            break
    return path


def _find(identity: Identity) -> Folder:
    problem = "is not on this machine"
    for path in _places(identity):
        if identity.network in networks_in(path):
            folder = Folder.at(path, identity.network)
            if folder.checksum() == identity.checksum:
                return folder
            problem = f"differs from the one in {path}"
    if (folder_named := os.environ.get(FOLDER_VARIABLE)) and not networks_in(Path(folder_named)):
        problem += f", and {FOLDER_VARIABLE} names {folder_named}, which holds no encoder"
    way_out = f"Set {FOLDER_VARIABLE} to a folder with the files that the model was trained with."
    if identity.revision:
        patterns = " ".join(f'--include "{name}"' for name in ("*.json", f"{identity.network}*"))
        command = f"hf download {identity.name} --revision {identity.revision} {patterns} --force-download"
        way_out = f"If you trust it, get it with `{command}`, or set {FOLDER_VARIABLE} to a folder with its files."
    raise ValueError(f"The model's encoder, {identity.name!r}, {problem}. {way_out}")


def _places(identity: Identity) -> Iterator[Path]:
    if folder := os.environ.get(FOLDER_VARIABLE):
        yield Path(folder)
    if _note(identity).is_file():
        yield Path(os.fsdecode(_note(identity).read_bytes()))
    if identity.revision:
        kept = library("huggingface_hub").try_to_load_from_cache(identity.name, TOKENIZER, revision=identity.revision)
        if isinstance(kept, str):
            yield Path(kept).parent


def _note(identity: Identity) -> Path:
    """The file that says in which folder the user last named this encoder."""
    return platformdirs.user_cache_path("sweetbay") / "encoders" / identity.checksum

"""What a model knows of its encoder. A model without one imports no more of this package."""

import os
import re
from typing import Any, NamedTuple

# In order of preference. A quantised network has to take one text at a time, and depends more on the processor.
NETWORKS = "onnx/model.onnx", "model.onnx", "onnx/model_quantized.onnx", "model_quantized.onnx"
HUB_NAME = r"(?a)(\w[\w.-]*/)?\w[\w.-]*"


class Identity(NamedTuple):
    name: str  # On the Hugging Face Hub, or else the last part of its folder's path.
    checksum: str
    network: str  # One of `NETWORKS`.
    revision: str = ""  # The Hub's commit. A folder has none.

    @classmethod
    def from_json(cls, fields: Any) -> "Identity | None":
        """Checked, since its parts go into paths, and into a command that the user is told to run."""
        if fields is None:
            return None
        self = cls(*fields)
        is_of_hub = re.fullmatch("[0-9a-f]{40}", self.revision) and re.fullmatch(HUB_NAME, self.name)
        has_source = is_of_hub or (self.revision == "" and isinstance(self.name, str))
        if not (has_source and re.fullmatch("[0-9a-f]{64}", self.checksum) and self.network in NETWORKS):
            raise ValueError("the encoder's name or checksum makes no sense")
        return self


class RecordedName(str):
    """A name that came from a model file. Fitting with it finds that very encoder, and downloads nothing."""

    identity: Identity


def recorded_name(identity: Identity | None) -> str | None:
    if identity is None:
        return None
    name = RecordedName(identity.name)
    name.identity = identity
    return name


def identify(name: str | os.PathLike[str] | None) -> Identity | None:
    """Of what the user gave as `encoder`. It is downloaded and tried out, so that a fault shows before any work."""
    if name is None:
        return None
    if isinstance(name, RecordedName):
        return name.identity
    from sweetbay.encoder.finding import named

    return named(name)


def check_same(ours: Identity | None, theirs: Identity | None) -> None:
    if (ours and ours.checksum) != (theirs and theirs.checksum):
        first, second = (f"{one.name!r} (checksum {one.checksum[:8]})" if one else "none" for one in (ours, theirs))
        raise ValueError(
            f"The models have different encoders, {first} and {second}, so their counts do not add up. "
            "Train the second with the first one's encoder."
        )

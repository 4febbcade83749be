"""What an encoder's folder holds: its network, its tokenizer, and how it is meant to be run."""

import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple

from sweetbay.encoder.identity import NETWORKS

TOKENIZER = "tokenizer.json"
_POOLING, _SENTENCE_SETTINGS, _TOKENIZER_SETTINGS = (
    "1_Pooling/config.json",
    "sentence_bert_config.json",
    "tokenizer_config.json",
)
SMALL_FILES = TOKENIZER, _POOLING, _SENTENCE_SETTINGS, _TOKENIZER_SETTINGS
_MOST_TOKENS = 512  # Time grows with the square of a text's tokens.
_POOLINGS = {
    "mean": "mean",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean",  # The same direction.
    "cls": "first",
    "cls_token": "first",
    "lasttoken": "last",
    "max": "max",
    "max_tokens": "max",
}


class Folder(NamedTuple):
    network: Path
    tokenizer: Path
    pooling: str  # How the tokens' vectors become the text's: "mean", "max", "first" or "last".
    most_tokens: int  # The rest of a text is not read.

    @classmethod
    def at(cls, path: Path, network: str) -> "Folder":
        return cls(path / network, path / TOKENIZER, _pooling(path), _most_tokens(path))

    def checksum(self) -> str:
        """SHA-256 of everything that a text's vector depends on."""
        whole = hashlib.sha256(f"{self.pooling} {self.most_tokens}".encode())
        for path in filter(Path.is_file, [self.tokenizer, *map(Path, with_weights(str(self.network)))]):
            with path.open("rb") as file:
                whole.update(hashlib.file_digest(file, "sha256").digest())
        return whole.hexdigest()


def networks_in(path: Path) -> list[str]:
    """The best comes first. There are none without a tokenizer."""
    return [name for name in NETWORKS if (path / name).is_file() and (path / TOKENIZER).is_file()]


def with_weights(network: str) -> list[str]:
    """A large network keeps its weights in a second file, by one of two names."""
    return [network, f"{network}_data", f"{network}.data"]


def _pooling(path: Path) -> str:
    """Sentence Transformers writes either one name, or a flag for each. Its default is the mean."""
    settings = _settings(path / _POOLING)
    flagged = [key.removeprefix("pooling_mode_") for key, on in settings.items() if "pooling_mode_" in key and on]
    chosen = str(settings.get("pooling_mode") or " and ".join(flagged) or "mean")
    if chosen not in _POOLINGS:
        raise ValueError(f"{path / _POOLING} pools by {chosen}. Choose an encoder with mean, max, cls or lasttoken.")
    return _POOLINGS[chosen]


def _most_tokens(path: Path) -> int:
    limits = (
        _settings(path / _SENTENCE_SETTINGS).get("max_seq_length"),
        (_settings(path / TOKENIZER).get("truncation") or {}).get("max_length"),
        _settings(path / _TOKENIZER_SETTINGS).get("model_max_length"),
    )
    return int(min(next((limit for limit in limits if isinstance(limit, int | float)), _MOST_TOKENS), _MOST_TOKENS))


def _settings(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes())) if path.is_file() else {}
    except (ValueError, TypeError) as error:
        raise ValueError(f"{path} is damaged ({error}). Get the encoder's files again.") from None

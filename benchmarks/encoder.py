"""The classifier with a pretrained encoder. Vectors are kept on disk, so only the first run has to encode the sets."""

import os
from pathlib import Path

import numpy as np
import platformdirs

from sweetbay.encoder import finding

NAME = "Xenova/all-MiniLM-L6-v2"
SIX_SETS = ["trec-questions", "banking77", "sst2", "rt-polarity", "sms-spam", "reuters8"]
VECTORS = Path(os.environ.get("SWEETBAY_VECTORS", platformdirs.user_cache_path("sweetbay") / "benchmarks"))


def remember(name, texts):
    """Give the encoder these texts' vectors to remember, from disk if an earlier run has made them. Return them too."""
    identity = finding.named(NAME)
    encoder, path = finding.opened(identity), VECTORS / f"{name}-{identity.checksum[:12]}.npz"
    encoder.remembered.clear()
    if path.exists():
        with np.load(path) as kept:
            encoder.remembered.update(zip(kept["digests"].tolist(), kept["steps"].tolist(), strict=True))
    vectors = encoder.encode(texts)
    if not path.exists():
        VECTORS.mkdir(parents=True, exist_ok=True)
        digests, steps = (np.array(part, "V") for part in zip(*encoder.remembered.items(), strict=True))
        np.savez(path, digests=digests, steps=steps)
    return vectors

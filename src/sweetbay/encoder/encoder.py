"""An encoder that is ready to run: texts -> unit vectors in fixed point."""

import hashlib
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.encoder.network import Network
from sweetbay.progress import progress

# A unit vector is rounded to multiples of 1 / STEPS. That is too fine to cost accuracy, and so coarse that another
# processor's last digits seldom show.
STEPS = 512
_TEXTS_AT_ONCE = 8192  # Their tokens are held together, to be sorted by length.
_REMEMBERED_BYTES = 1 << 25
_TEXTS_FOR_A_BAR = 200


class Encoder:
    """It remembers its latest vectors, so that cross-validation does not encode a text once for each fold."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.remembered: OrderedDict[bytes, bytes] = OrderedDict()  # From a text's digest to its steps, oldest first.

    def encode(self, texts: Sequence[str]) -> Array:
        """(texts, width). A blank text has no vector, and gets NaN."""
        digests = [hashlib.blake2b(text.encode(errors="replace"), digest_size=16).digest() for text in texts]
        steps = {digest: self.remembered.get(digest, b"") for digest in digests}
        new = [(digest, text) for digest, text in dict(zip(digests, texts, strict=True)).items() if not steps[digest]]
        with progress("Encoding", lambda: len(new), shown=len(new) >= _TEXTS_FOR_A_BAR) as advance:
            for start in range(0, len(new), _TEXTS_AT_ONCE):
                keys, some = zip(*new[start : start + _TEXTS_AT_ONCE], strict=True)
                found = _in_steps(self.network.vectors(some, advance))
                found[[not text.strip() for text in some]] = 0
                steps.update(zip(keys, map(np.ndarray.tobytes, found), strict=True))
        self._remember(steps)
        whole = np.frombuffer(b"".join(map(steps.__getitem__, digests)), np.int16).reshape(-1, self.network.width)
        vectors = whole / np.float32(STEPS)
        vectors[~whole.any(1)] = np.nan
        return vectors

    def _remember(self, steps: dict[bytes, bytes]) -> None:
        most = _REMEMBERED_BYTES // (2 * self.network.width + 200)  # Python needs about 200 bytes for an entry.
        self.remembered.update(steps)
        with suppress(KeyError):  # Another thread may be doing the same.
            while len(self.remembered) > most:
                self.remembered.popitem(last=False)


def _in_steps(vectors: Array) -> Array:
    """Their directions, as whole numbers."""
    if not np.isfinite(vectors).all():
        raise ValueError("The encoder gave a vector that is not finite. Choose another encoder.")
    lengths = np.sqrt(np.square(vectors).sum(1, keepdims=True))
    return np.rint(vectors / np.where(lengths > 0, lengths, 1) * STEPS).astype(np.int16)

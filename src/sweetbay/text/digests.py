"""Hashes of content that are the same in every process and release."""

import numpy as np

from sweetbay.compute.intrinsics import load8, mix
from sweetbay.compute.kernel import GOLDEN, Array, at, kernel
from sweetbay.text.scanner import Terms
from sweetbay.text.spans import Texts

_OTHER = np.uint64(0xD1B54A32D192ED03)


def digests(terms: Terms) -> Array:
    """A hash of each row's terms; 0 if it has none."""
    hashes = np.zeros(len(terms.indptr) - 1, np.uint64)
    _hash_rows(*terms.spans, terms.indptr, hashes)
    return hashes


def text_digests(texts: Texts) -> Array:
    return digests(Terms(texts.spans(), np.arange(texts.size + 1)))


@kernel
def add_digests(bits: Array, salt: np.uint64, hashes: Array) -> None:
    """Fold one column into the rows' hashes. The order of columns does not matter, and 0 adds nothing."""
    for i in range(len(hashes)):
        if bits[i]:
            hashes[i] += mix(mix(bits[i] ^ salt, GOLDEN), _OTHER)


@kernel
def _hash_rows(data: Array, bounds: Array, indptr: Array, hashes: Array) -> None:
    for row in range(len(hashes)):
        state = np.uint64(0)
        for term in range(indptr[row], indptr[row + 1]):
            i, end = bounds[at(term), 0], bounds[at(term), 1]
            while i < end:
                state = mix(state ^ load8(data, i) << np.uint64(8 * max(8 - (end - i), 0)), GOLDEN) + _OTHER
                i += 8
        hashes[row] = state

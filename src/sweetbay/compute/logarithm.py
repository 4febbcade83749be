"""A logarithm that, unlike the library's, vectorizes."""

import math

import numpy as np

from sweetbay.compute.intrinsics import bits_of, float_of
from sweetbay.compute.kernel import kernel

_BITS_OF_ROOT_HALF = int(np.sqrt(0.5).view(np.int64))


@kernel
def quick_log(x: float) -> float:
    """log(x) for a finite x above 1e-300, within 1e-7."""
    bits = np.int64(bits_of(x))
    exponent = (bits - _BITS_OF_ROOT_HALF) >> 52
    mantissa = float_of(np.uint64(bits - (exponent << 52)))
    s = (mantissa - 1) / (mantissa + 1)
    t = s * s
    return np.int32(exponent) * math.log(2) + s * (2 + t * (2 / 3 + t * (2 / 5 + t * (2 / 7))))

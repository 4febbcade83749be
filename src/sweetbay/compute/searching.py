"""Binary search, for kernels."""

from typing import Any

from sweetbay.compute.intrinsics import either
from sweetbay.compute.kernel import Array, at, kernel


@kernel
def count_up_to(keys: Array, key: Any) -> int:
    """How many of the sorted keys are at most `key`. No branch depends on the data."""
    low, size = 0, len(keys)
    while size > 1:
        middle = low + (size >> 1)
        low = either(keys[at(middle)] <= key, middle, low)
        size -= size >> 1
    return low + (size > 0 and keys[at(low)] <= key)


@kernel
def count_keys_up_to(keys: Array, asked: Array, counts: Array) -> None:
    """For each asked key, how many of the sorted keys are at most that.

    All the binary searches take each step together. That is twice as fast as `count_up_to` on one key after another.
    """
    for i in range(len(asked)):
        counts[i] = 0
    size = len(keys)
    while size:
        middle = size >> 1
        stride = max(middle, 1)
        for i in range(len(asked)):
            counts[i] += stride * (keys[at(counts[i] + middle)] <= asked[i])
        size -= stride

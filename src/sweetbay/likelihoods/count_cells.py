"""A cell of a matrix as a count: finite, and with a threshold 0 or 1. Kernels note faults as they go."""

import math

from sweetbay.compute.kernel import kernel

_NOT_FINITE, _NEGATIVE = 1, 2


def for_kernel(threshold: float | None) -> float:
    """Kernels take a negative number for "no threshold"."""
    return -1.0 if threshold is None else float(threshold)


def check(faults: int, signed: bool) -> None:
    if faults & _NOT_FINITE:
        raise ValueError("Input X contains NaN or infinity. Counts must be finite; write a missing one as 0.")
    if faults & _NEGATIVE and not signed:
        raise ValueError("Negative values in data passed as counts (input X). For measurements, use GaussianNB.")


@kernel
def as_count(cell: float, threshold: float) -> tuple[float, int]:
    """The cell, or with a threshold of at least 0 whether it is above that; and what is wrong with it."""
    fault = 0 if 0 <= cell < math.inf else _NEGATIVE if math.isfinite(cell) else _NOT_FINITE
    return cell if threshold < 0 else 1.0 if cell > threshold else 0.0, fault

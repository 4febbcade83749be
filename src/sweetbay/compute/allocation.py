"""Let glibc reuse freed memory. Else scratch arrays are often new pages from the system, which are slow to touch.

Its thresholds hold for the whole process, so the library leaves them as it found them. The commands need not.
"""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_USUAL_MMAP_THRESHOLD, _LARGEST_MMAP_THRESHOLD = 128 << 10, 32 << 20


@contextmanager
def reusing_memory() -> Iterator[None]:
    """For a while, in a process that was told to give memory back at once, as Dask tells its workers."""
    trim = os.environ.get("MALLOC_TRIM_THRESHOLD_", "")
    if not trim.isdecimal() or "MALLOC_MMAP_THRESHOLD_" in os.environ or platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_MMAP_THRESHOLD)
    libc.mallopt(_M_TRIM_THRESHOLD, 4 * _LARGEST_MMAP_THRESHOLD)
    try:
        yield
    finally:
        libc.mallopt(_M_MMAP_THRESHOLD, _USUAL_MMAP_THRESHOLD)
        libc.mallopt(_M_TRIM_THRESHOLD, int(trim))
        libc.malloc_trim(0)

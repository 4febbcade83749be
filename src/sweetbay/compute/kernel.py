"""The one place that says how kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# Numba tests every signed index for being negative, which stops a loop from vectorizing. `a[at(i)]` skips the test.
at: Any = np.uint64
# Inside a kernel these are the machine's own numbers, which mix freely with Python's.
as_int: Any = np.int64
as_float: Any = np.float64


def kernel(function: Function) -> Function:
    """Compile `function` on its first call. It runs without the GIL, and its machine code is kept on disk.

    Kernels fill arrays that their callers allocate: allocation and array expressions triple the time to compile.
    """
    return _compile(function, {"contract"})


def summing_kernel(function: Function) -> Function:
    """A kernel that may add in any order, so that its sums vectorize. The order is fixed once it is compiled."""
    return _compile(function, {"contract", "reassoc"})


def _compile(function: Function, liberties: set[str]) -> Function:
    compiled = numba.njit(nogil=True, error_model="numpy", fastmath=liberties, no_cfunc_wrapper=True)(function)
    with suppress(RuntimeError):  # Neither the install nor the home folder is writable, so each process compiles.
        compiled.enable_caching()
    return cast(Function, compiled)

"""The one place that says how kernels are compiled."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from sweetbay.compute.kernel_cache import keep_on_disk

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# Numba tests every signed index for being negative, which stops a loop from vectorizing. `a[at(i)]` skips the test.
at: Any = np.uint64
# Inside a kernel these are the machine's own numbers, which mix freely with Python's.
as_int: Any = np.int64
as_float: Any = np.float64
ALL_BITS = np.uint64(2**64 - 1)
GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # For hashes: multiplying by it spreads every bit into the high ones.

QUICK_RELEASES = {(0, 68)}  # Of Numba: those that `quick_compiler.py` has passed the tests on.


def kernel(function: Function) -> Function:
    """Compile `function` on its first call. It runs without the GIL, and its machine code is kept on disk.

    Kernels fill arrays that their callers allocate: allocation and array expressions triple the time to compile.
    That also lets them go without Numba's reference counts, which cost more than a call to a small kernel does.
    """
    return _compile(function, {"contract"})


def summing_kernel(function: Function) -> Function:
    """A kernel that may add in any order, so that its sums vectorize. The order is fixed once it is compiled."""
    return _compile(function, {"contract", "reassoc"})


def step(function: Function) -> Function:
    """Part of a kernel's inner loop, which is compiled into it. Passing several arrays costs more than the step."""
    return _compile(function, {"contract"}, forceinline=True, no_cpython_wrapper=True)


def _compile(function: Function, liberties: set[str], **options: bool) -> Function:
    if numba.config.DISABLE_JIT:
        return function
    wishes = options | {"no_cfunc_wrapper": True, "_nrt": False}
    settings: dict[str, Any] = {name: value for name, value in wishes.items() if _is_option(name)}
    settings |= {"nogil": True, "error_model": "numpy", "fastmath": liberties}
    if numba.version_info.short in QUICK_RELEASES:
        from sweetbay.compute.quick_compiler import QuickKernel

        compiled = QuickKernel(function, settings)
    else:
        compiled = numba.njit(**settings)(function)
    keep_on_disk(compiled)
    return cast(Function, compiled)


@cache
def _is_option(name: str) -> bool:
    """Whether this release of Numba takes an undocumented option. Kernels give the same results without."""
    try:
        from numba.core.cpu import CPUTargetOptions
    except ImportError:
        return False
    return hasattr(CPUTargetOptions, name)

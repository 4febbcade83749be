"""The one place that says how kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import CompileResultCacheImpl, FunctionCache, InTreeCacheLocator
from numba.core.runtime import rtsys
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# Numba tests every signed index for being negative, which stops a loop from vectorizing. `a[at(i)]` skips the test.
at: Any = np.uint64
# Inside a kernel these are the machine's own numbers, which mix freely with Python's.
as_int: Any = np.int64
as_float: Any = np.float64
GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # For hashes: multiplying by it spreads every bit into the high ones.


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


class _ReadOnlyLocator(InTreeCacheLocator):
    """With no writable folder, what was compiled before the install became read-only still serves."""

    def ensure_cache_path(self) -> None:
        pass


class _Locators(CompileResultCacheImpl):
    _locator_classes = (*getattr(CompileResultCacheImpl, "_locator_classes", ()), _ReadOnlyLocator)


class _QuickCache(FunctionCache):
    """Before it loads machine code, Numba imports its whole compiler and SciPy, a third of a second that only compiling
    needs. This leans on private names, so `_compile` takes the ordinary cache if a release lacks them.
    """

    _impl_class = _Locators

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with suppress(OSError):
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


def _compile(function: Function, liberties: set[str], **options: bool) -> Function:
    options |= {"nogil": True, "no_cfunc_wrapper": True, "_nrt": False}
    compiled = numba.njit(error_model="numpy", fastmath=liberties, **options)(function)
    with suppress(RuntimeError):  # Numba found no folder, so each process compiles.
        if hasattr(FunctionCache, "_load_overload") and hasattr(compiled, "_cache"):
            compiled._cache = _QuickCache(function)
        else:
            compiled.enable_caching()
    return cast(Function, compiled)

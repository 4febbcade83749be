"""Kernels must mean what the same Python means, whichever way they are compiled."""

import math

import numba
import numpy as np
import pytest

from sweetbay.compute.kernel import QUICK_RELEASES, at

pytestmark = pytest.mark.skipif(numba.version_info.short not in QUICK_RELEASES, reason="Numba compiles as usual.")


def quick(function):
    from sweetbay.compute.quick_compiler import QuickKernel

    return QuickKernel(function, {"_nrt": False, "error_model": "numpy"})


def shuffle(cube, flags, small, index):
    first = cube[0, 0, 0]
    for i in range(len(cube)):
        cube[i, -1, index] += cube[-1 - i, at(1), -index] * 2 + first
        flags[i] = not flags[-1] and cube[i, 0, 0] > 30
        small[np.int8(-i)] = small[np.uint8(i)] // 2 - (i << 1)
        cube[i, 0][1] = flags[i] + cube[i][1, 2] ** 2
        index = (index + 1) % 4
    return index


@pytest.mark.parametrize("order", "CF")
def test_items_are_read_and_written_where_numpy_does(order):
    ours, theirs = (
        [np.arange(60.0).reshape(3, 4, 5).copy(order), np.zeros(3, bool), np.array([-7, 50, 9], np.int16)] for _ in "ab"
    )
    assert quick(shuffle)(*ours, 3) == shuffle(*theirs, 3)
    assert [array.tolist() for array in ours] == [array.tolist() for array in theirs]


def test_min_and_max_are_pythons():
    def extremes(a, b):
        return min(a, b), max(a, b), min(a, 0), max(a, b, 1)

    compiled = quick(extremes)
    for pair in [(3, -2), (-3, 2.5), (math.nan, 1.0), (1.0, math.nan), (-math.inf, 0.0)]:
        np.testing.assert_equal(compiled(*pair), extremes(*pair))


def test_a_callee_gets_no_machine_code_of_its_own_until_python_calls_it():
    scale = quick(lambda x, factor: x * factor)
    caller = quick(lambda x: scale(x, 2) + scale(x, 3) + scale(0.5, x))
    assert (caller(4), scale.signatures) == (22, [])
    assert scale(4, 2) == 8


def test_bounds_are_still_checked_on_request(monkeypatch):
    monkeypatch.setattr(numba.core.config, "BOUNDSCHECK", 1)
    monkeypatch.setattr(numba.core.config, "reload_config", lambda: None)
    item = quick(lambda array, i: array[i])
    with pytest.raises(IndexError):
        quick(lambda array: item(array, 3))(np.zeros(3))

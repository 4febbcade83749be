import numpy as np
import pyarrow as pa
import pytest

from sweetbay.columns.encoding import encode

POOLS = [
    np.array([3, -7, 100, 5]),
    np.array([-128, 127], np.int8),
    np.array([2**64 - 1, 2**64 - 3], np.uint64),
    np.array([10**15, -(10**15), 0]),
    np.array([True, False]),
    np.array([0.0, -0.0, 2.5, -1.0]),
    np.array(["b", "", "éa", "a much longer label", "ab"]),
    np.array([b"x", b"yy"]),
    np.array(["b", "a"], object),
    np.array(["2020-01-02", "1999-01-01"], "datetime64[D]"),
]


@pytest.mark.parametrize("size", [20, 300_000])
@pytest.mark.parametrize("pool", POOLS, ids=lambda pool: str(pool.dtype))
def test_it_equals_numpy_unique(pool, size):
    column = np.random.default_rng(0).choice(pool, 2 * size)[::2]
    (values, codes), (expected, inverse) = encode(column), np.unique(column, return_inverse=True)
    assert values.dtype == expected.dtype
    assert np.array_equal(values, expected)
    assert np.array_equal(codes, inverse)


@pytest.mark.parametrize("repeats", [1, 1000])
def test_missing_cells_get_no_value(repeats):
    for column in [np.array([2.0, np.nan, 1.0] * repeats), pa.array(["b", None, "a"] * repeats)]:
        values, codes = encode(column)
        assert len(values) == 2
        assert codes.tolist() == [1, -1, 0] * repeats


def test_unused_entries_of_an_arrow_dictionary_are_no_values():
    values, codes = encode(pa.DictionaryArray.from_arrays([2, 0], ["z", "unused", "a"]))
    assert (values.tolist(), codes.tolist()) == (["a", "z"], [0, 1])

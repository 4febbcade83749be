import numpy as np
import pytest

from sweetbay.compute.searching import count_keys_up_to
from sweetbay.model.targets import ONE, Targets
from sweetbay.model.views import histogram
from sweetbay.model.views.histogram import MOST_BUCKETS, Histogram

RNG = np.random.default_rng(0)
COLUMNS = [RNG.normal(size=30_000), np.sort(RNG.lognormal(0, 30, 30_000)), 1e9 + RNG.integers(0, 2049, 30_000)]


def histogram_keys(values, shift):
    bits = values.view(np.uint64)
    return np.where(values < 0, ~bits, bits | np.uint64(1 << 63)) >> np.uint64(shift)


@pytest.mark.parametrize("classes", [3, 500])
@pytest.mark.parametrize("values", COLUMNS)
def test_batches_add_up_to_the_finest_histogram_that_fits(values, classes):
    labels = RNG.integers(0, classes, len(values)).astype(np.int32)
    whole, merged = histogram.count(values, Targets.single(labels), classes, 0), Histogram.empty(classes)
    for rows in np.array_split(np.arange(len(values)), 70):
        merged = merged.plus(histogram.count(values[rows], Targets.single(labels[rows]), classes, 0))
    assert all(map(np.array_equal, whole, merged))
    bits = values.view(np.uint64)
    assert (
        len(np.unique(bits >> whole.shift)) == len(whole.keys) <= MOST_BUCKETS < len(np.unique(bits >> whole.shift - 1))
    )
    expected = np.zeros_like(whole.counts)
    np.add.at(expected, (whole.keys.searchsorted(histogram_keys(values, whole.shift)), labels), ONE)
    assert np.array_equal(whole.counts, expected)
    assert all(map(np.array_equal, whole, Histogram.of_state(whole.state(), classes)))


def test_few_values_are_kept_exactly_and_in_order():
    counted = histogram.count(np.array([2.5, -0.0, np.nan, 0.0, -7.0]), Targets.single(np.zeros(5, np.int32)), 1, 0)
    assert (counted.numbers(counted.keys).tolist(), (counted.counts.ravel() / ONE).tolist()) == (
        [-7, 0, 2.5],
        [1, 2, 1],
    )


def of_many_classes():
    values = np.append(np.arange(999.0), np.nan)
    return histogram.count(values, Targets.single(np.arange(1000) * 20), 20_000, 0)


def test_many_classes_take_no_more_room_than_their_rows():
    assert [array.size for array in of_many_classes().state().values()] == [1, 999, 999, 999]


@pytest.mark.parametrize("last", [0, 998 << 16 | 20_000, 999 << 16], ids=["order", "class", "bucket"])
def test_a_stored_entry_out_of_place_is_refused(last):
    state = of_many_classes().state()
    state["entries"][-1] = last
    with pytest.raises(ValueError, match="entries"):
        Histogram.of_state(state, 20_000)


@pytest.mark.parametrize("size", [0, 1, 2, 3, 7, 8, 100])
def test_keys_are_searched_as_numpy_does(size):
    keys, asked = np.arange(size, dtype=np.uint64) * 2 + 1, np.arange(2 * size + 2, dtype=np.uint64)
    counts = np.empty(len(asked), np.int64)
    count_keys_up_to(keys, asked, counts)
    assert counts.tolist() == keys.searchsorted(asked, "right").tolist()

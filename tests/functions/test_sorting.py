import pytest

import narrowfloat as nf
import numpy as np


@pytest.mark.parametrize("length", [0, 1, 2, 24, 25, 63, 1000, 20_000, 70_000])
def test_sorts_as_float64_does(any_model, length, rng):
    x = rng.choice(any_model.everything, length)
    values = any_model.decode(x)
    order = np.argsort(values, stable=True)
    assert np.array_equal(np.argsort(x, stable=True), order)
    assert np.sort(x, stable=True).tobytes() == x[order].tobytes()
    np.testing.assert_array_equal(any_model.decode(np.sort(x)), values[order])
    assert sorted(nf.to_bits(np.sort(x)).tolist()) == sorted(nf.to_bits(x).tolist())


@pytest.mark.parametrize("byte_order", "<>")
def test_axes_partitions_and_searches(model, byte_order, rng):
    x = rng.choice(model.everything, (40, 30)).astype(np.dtype(model.type).newbyteorder(byte_order))
    values = model.decode(x)
    for axis in (0, 1, None):
        np.testing.assert_array_equal(model.decode(np.sort(x, axis)), np.sort(values, axis))
        assert np.array_equal(
            np.argsort(x, axis, stable=True), np.argsort(values, axis, stable=True)
        )
    np.testing.assert_array_equal(model.decode(np.partition(x, 7))[:, 7], np.sort(values)[:, 7])
    chosen = np.take_along_axis(values, np.argpartition(x, 7), 1)
    np.testing.assert_array_equal(chosen[:, 7], np.sort(values)[:, 7])
    assert np.array_equal(np.lexsort(x[:3]), np.lexsort(values[:3]))
    for side in ("left", "right"):
        expected = np.searchsorted(np.sort(values[0]), values[1], side)
        assert np.array_equal(np.searchsorted(np.sort(x[0]), x[1], side), expected)


def test_unique_median_and_percentile(model, rng):
    x = rng.choice(np.array([0.5, 1, 2], model.type), 101)
    unique, counts = np.unique(x, return_counts=True)
    assert (unique.tolist(), counts.tolist()) == tuple(
        part.tolist() for part in np.unique(model.decode(x), return_counts=True)
    )
    assert np.unique(x).tolist() == [0.5, 1, 2]
    assert np.median(x) == np.median(model.decode(x))
    if model.subnormals == "none":  # NumPy subtracts neighbours in the dtype, and that needs a zero
        x = x.astype(np.float32)
    np.testing.assert_array_equal(
        np.percentile(x, [0, 10, 50, 100]), np.percentile(x.astype(float), [0, 10, 50, 100])
    )


def test_descending_where_numpy_has_it(rng):
    x = rng.choice(np.array([-1, 0, -0.0, 2, np.nan], nf.bf16), 300)
    if np.lib.NumpyVersion(np.__version__) >= "2.5.0":
        expected = np.argsort(x.astype(float), stable=True, descending=True)
        assert np.array_equal(np.argsort(x, stable=True, descending=True), expected)
        assert np.sort(x, stable=True, descending=True).tobytes() == x[expected].tobytes()
    else:
        with pytest.raises(TypeError, match="descending"):
            np.sort(x, descending=True)


@pytest.mark.parametrize("dtype", [nf.bf16, nf.float8_e4m3fn])
def test_a_long_argsort_is_stable_and_needs_only_its_result(dtype, rng, peak_heap):
    x = rng.integers(0, 256, 1_000_000 * np.dtype(dtype).itemsize, np.uint8).view(dtype)
    with np.errstate(invalid="ignore"):
        assert np.array_equal(x.argsort(), x.astype(np.float32).argsort(kind="stable"))
    assert peak_heap(x.argsort) < 8 * x.size + 1_500_000


@pytest.mark.parametrize("shape", [(16,), (33,), (5, 64), (2, 3, 100), (3000,)])
def test_partitions_split_at_the_place(any_model, shape, rng):
    length = shape[-1]
    for choices in (any_model.everything, rng.choice(any_model.everything, 3)):
        x = rng.choice(choices, shape)[..., :: rng.choice([1, -1])]
        values = any_model.decode(x)
        for place in (0, -1, length // 2, rng.integers(length)):
            order = np.argpartition(x, place)
            assert (np.sort(order) == np.arange(length)).all()
            for result in (np.take_along_axis(x, order, -1), np.partition(x, place)):
                parts = np.split(any_model.decode(result), place % length + np.r_[0, 1], -1)
                rejoined = np.concat([np.sort(part) for part in parts], -1)
                np.testing.assert_array_equal(rejoined, np.sort(values))
    with pytest.raises(ValueError, match="out of bounds"):
        np.argpartition(x, length)

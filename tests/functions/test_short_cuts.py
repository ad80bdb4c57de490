"""The calls that are answered in C, against NumPy on the same values in float64."""

import pytest
from oracle import BUILTIN

import narrowfloat as nf
import numpy as np

pytestmark = pytest.mark.usefixtures("quietly")


def dtype_of(model):
    return np.dtype(model.type)


def codes(x):
    return x.view(f"u{x.itemsize}")


def every_value(model):
    dtype = dtype_of(model)
    return np.arange(len(model.values), dtype=f"u{dtype.itemsize}").view(dtype)


def values(model, x):
    return model.values[codes(x)]


def some(model, rng, shape, nans=True):
    x = every_value(model)
    return rng.choice(x if nans else x[~np.isnan(model.values)], shape)


def test_nan_to_num_of_every_code(any_model):
    x, exact = every_value(any_model), any_model.values
    finite = exact[np.isfinite(exact)]
    expected = np.nan_to_num(exact, nan=abs(finite).min(), posinf=finite.max(), neginf=finite.min())
    for part in (slice(None), slice(3, None), slice(-5, None)):
        result = np.nan_to_num(x[part])
        np.testing.assert_array_equal(values(any_model, result), expected[part])
        kept = np.isfinite(exact[part])
        np.testing.assert_array_equal(codes(result)[kept], codes(x[part])[kept])
    a, b, c = np.unique(finite)[[-1, -2, -3]].tolist()
    assert np.nan_to_num(x, False, a, neginf=c, posinf=b) is x
    expected = np.nan_to_num(exact, nan=a, posinf=b, neginf=c)
    np.testing.assert_array_equal(values(any_model, x), expected)


def test_nan_to_num_keeps_the_order_and_its_refusals():
    x = np.array([[1, np.nan, 2], [-np.inf, 3, 4]], nf.float16).T
    result = np.nan_to_num(x)
    assert (result.flags.f_contiguous, result.tolist()) == (True, [[1, -65504], [0, 3], [2, 4]])
    with np.errstate(over="raise"), pytest.raises(FloatingPointError):
        np.nan_to_num(x, posinf=1e6)
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        np.nan_to_num(x, copy=False)


@pytest.mark.parametrize("shape", [(), (0,), (7,), (33, 31), (70_001,)])
def test_where(model, rng, shape):
    a, b = (np.asarray(some(model, rng, shape)) for _ in range(2))
    mask = rng.integers(3, size=shape, dtype=np.uint8).view(bool)  # any byte but 0 is true
    result = np.where(mask, a, b)
    assert result.dtype == a.dtype
    np.testing.assert_array_equal(codes(result), np.where(mask, codes(a), codes(b)), strict=True)


def test_fill(model):
    x = np.ones((5, 6), dtype_of(model))
    np.copyto(x[:, ::2], 2)
    assert x.tolist() == [[2, 1] * 3] * 5
    assert (np.full_like(x, 0.3) == np.array(0.3).astype(x.dtype)).all()
    with pytest.raises(ValueError, match="casting"):
        np.copyto(x, 2, casting="any")


def test_a_fill_rounds_once():
    # By way of float32, each would become a tie and go down to 1.
    assert np.full_like(np.ones(2, nf.float8_e4m3fn), 1 + 2**-4 + 1e-12).tolist() == [1.125] * 2
    assert np.full(2, 1 + 2**-8 + 1e-12, nf.bf16).tolist() == [1 + 2**-7] * 2
    for order in "<>":
        x = np.zeros(2, np.dtype(nf.bf16).newbyteorder(order))
        np.copyto(x, 1 + 2**-8 + 1e-12, where=np.array([True, False]))
        assert x.tolist() == [1 + 2**-7, 0]
        np.copyto(x, 2**24 + 2**16 + 1)
        assert x.tolist() == [2**24 + 2**17] * 2


@pytest.mark.parametrize("dtype", [nf.bf16, nf.float8_e5m2, nf.int4, nf.complex32])
def test_copies_of_short_rows(dtype, rng):
    x = rng.integers(8, size=(3, 5, 40)).astype(dtype)
    for width in range(1, 36):
        for view in (
            x[..., :width],
            x[::-1, 1:, 2 : 2 + width],
            x[..., :width].T,
            x[0, ::2, :width],
        ):
            for result in (view.copy(), view.ravel(), view.flatten(order="C")):
                assert result.flags.owndata
                assert result.tobytes() == codes(view).tobytes()


@pytest.mark.parametrize("side", ["left", "right"])
def test_searchsorted(any_model, rng, side):
    for length in (1, 2, 3, 64, 1001):
        a, wanted = np.sort(some(any_model, rng, length)), some(any_model, rng, (7, 43))
        for v in (wanted, a, wanted[:0]):
            expected = np.searchsorted(values(any_model, a), values(any_model, v), side)
            np.testing.assert_array_equal(np.searchsorted(a, v, side), expected, strict=True)


@pytest.mark.parametrize("length", [2, 3, 7, 28, 33, 100, 512])
def test_sort_of_short_rows(any_model, rng, length):
    x = some(any_model, rng, (3, 25, length), nans=False)
    x[2, 20] = some(any_model, rng, length)
    x[0, 0, :2] = np.array([0.0, -0.0]).astype(x.dtype)
    order = np.argsort(values(any_model, x), stable=True)
    expected = np.take_along_axis(x, order, -1)
    np.testing.assert_array_equal(codes(np.sort(x, stable=True)), codes(expected))
    np.testing.assert_array_equal(values(any_model, np.sort(x)), values(any_model, expected))


@pytest.mark.parametrize("name", ["argmax", "argmin"])
def test_places_along_short_axes(model, rng, name):
    x = some(model, rng, (13, 31, 9))
    for view in (x, x.T, x[::-1, :, ::2], np.broadcast_to(x[0, 0], (40, 9))):
        for axis in (0, 1, -1):
            expected = getattr(values(model, view), name)(axis, keepdims=axis == 1)
            result = getattr(view, name)(axis, keepdims=axis == 1)
            np.testing.assert_array_equal(result, expected, strict=True)


@pytest.mark.parametrize("shape", [(129, 12), (700, 70), (32_767, 33), (32_768, 12)])
def test_places_down_long_columns(shape, rng):
    for dtype in (nf.bf16, nf.float8_e4m3fn):
        x = rng.standard_normal(shape, np.float32).astype(dtype)
        x[-1, :2], x[-2:, 2] = (9, -9), np.nan
        for name in ("argmax", "argmin"):
            assert np.array_equal(getattr(x, name)(0), getattr(x.astype(np.float32), name)(0))


def test_extremes_of_long_rows(any_model, rng):
    x = some(any_model, rng, (4, 777), nans=False)
    x[1] = some(any_model, rng, 777)
    x[2] = every_value(any_model)[-1]
    for ufunc in (np.maximum, np.minimum, np.fmax, np.fmin):
        expected = ufunc.reduce(values(any_model, x), 1)
        np.testing.assert_array_equal(values(any_model, ufunc.reduce(x, 1)), expected)


@pytest.mark.parametrize("end", [0, -1])
def test_a_product_past_the_range_of_float64(model, end, rng):
    x, exact = every_value(model), model.values
    ordinary = x[np.isfinite(exact) & (exact != 0)]
    factor = ordinary[np.argsort(abs(values(model, ordinary)))[end]]
    for last in [*x[~np.isfinite(exact) | (exact == 0)][[0, -1]], *rng.choice(ordinary, 3)]:
        terms = np.concatenate([np.full(1500, factor), rng.choice(ordinary, 1200), [last]])
        expected = values(model, terms).cumprod()[-1]
        np.testing.assert_equal(terms.prod(dtype=np.float64), expected)  # it tells 0 from -0


@pytest.mark.parametrize("name", [*BUILTIN, "int4", "uint1", "complex32", "bcomplex32"])
def test_any_and_all(name):
    for place in (0, 63, 64, 2111, 2112, 4999):
        mask = np.arange(5000) == place
        for truths in (mask, ~mask, mask & False, mask | True):
            x = truths.astype(getattr(nf, name))
            for view in (x, x[::-3], x.reshape(50, 100)):
                exact = view.astype(complex)
                assert (view.any(), view.all()) == (exact.any(), exact.all())
                np.testing.assert_array_equal(view.any(-1), exact.any(-1), strict=True)

"""A broad list of NumPy calls, against the same call on float64."""

import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from layouts import scrambled
from matplotlib.figure import Figure
from oracle import BUILTIN

import narrowfloat as nf
import numpy as np


def assign(a, b):
    a[::2] = b[::2]
    a[a > 1] = 1
    a.flat[0] = 2
    return a


def overlap(a, b):
    flat = a.ravel()
    np.maximum(flat[1:], flat[:-1], out=flat[1:])
    flat[:-1] = flat[1:]
    return np.multiply(flat, flat[::-1], out=flat)


def put_and_place(a, b):
    np.put(a, [0], b.flat[:1])
    np.putmask(a, a > b, b)
    np.place(a, a == 1, [2])
    np.minimum.at(a, 0, b[0])
    return a


# On these inputs each is exact, or rounds once.
CALLS = [
    assign,
    overlap,
    put_and_place,
    lambda a, b: a * b,
    lambda a, b: np.add(a, b, out=a, where=a > b),
    lambda a, b: np.multiply.outer(a.ravel()[:9], b.ravel()[:9]),
    lambda a, b: np.sqrt(a),
    lambda a, b: np.where(a < b, a, b),
    lambda a, b: np.select([a > b], [a], b),
    lambda a, b: np.choose((a > b).astype(int), [a, b]),
    lambda a, b: np.clip(a, 1, 2),
    lambda a, b: np.concatenate([a, b]),
    lambda a, b: np.stack([a, b], -1),
    lambda a, b: np.repeat(a, 2, 0),
    lambda a, b: np.roll(a, 3),
    lambda a, b: np.take(a, [0, -1], -1),
    lambda a, b: a[b > 1],
    lambda a, b: np.pad(a, 1, constant_values=2),
    lambda a, b: np.pad(a, 2, "reflect"),
    lambda a, b: np.full_like(a, 2),
    lambda a, b: np.round(np.maximum(a, 1)),
    lambda a, b: a.sum(-1),
    lambda a, b: a.max(0),
    lambda a, b: a.argmin(-1),
    lambda a, b: np.cumsum(a, 0),
    lambda a, b: np.maximum.accumulate(a),
    lambda a, b: np.nanmax(a),
    lambda a, b: np.sort(a, 0),
    lambda a, b: np.unique(a),
    lambda a, b: np.isin(a, b.flat[:2]),
    lambda a, b: np.digitize(a, [0.75, 1.5]),
    lambda a, b: np.stack(np.nonzero(a)),
    lambda a, b: np.logical_xor(a, b > 1),
    lambda a, b: np.array_equal(a, b),
    lambda a, b: np.interp(a, [0, 4], [1, 3]),
    lambda a, b: np.inner(a.ravel()[:1], b.ravel()[:1]),
    lambda a, b: np.vecdot(a, b),
    lambda a, b: np.einsum("...i,...i", a, b, dtype=np.float64),
    lambda a, b: np.fft.fft(a.ravel()[:2]).real,
    lambda a, b: np.array(a.tolist()),
    lambda a, b: np.fromiter(a.flat, a.dtype),
    lambda a, b: a.real * a.conj(),
]


@pytest.mark.parametrize("call", CALLS)
@settings(max_examples=40)
@given(
    st.sampled_from(list(BUILTIN.values())),
    st.lists(st.sampled_from([1, 2, 5, 33]), min_size=1, max_size=3),
    st.integers(0, 2**32),
)
def test_against_float64(call, model, shape, seed):
    rng = np.random.default_rng(seed)
    a, b = rng.choice([0.5, 1, 2], (2, *shape))
    result = np.asarray(
        call(scrambled(a.astype(model.type), rng), scrambled(b.astype(model.type), rng))
    )
    expected = np.asarray(call(a, b))
    assert result.shape == expected.shape
    if result.dtype.type is model.type:
        expected = model.round(expected) if expected.dtype.kind == "f" else expected
    assert np.array_equal(result, expected)


def test_moments_along_any_axis(model, rng):
    x = (rng.standard_normal((300, 200)) * 0.5 + 2.5).clip(0.5, 4).astype(model.type)
    for function in (np.mean, np.var, np.std):
        for axis in (None, 0, 1):
            np.testing.assert_allclose(
                function(x, axis).astype(float), function(x.astype(float), axis), rtol=0.012
            )


def test_closeness(model):
    x = np.array([0.5, 1, 2], model.type)
    np.testing.assert_array_equal(x, x.copy())
    np.testing.assert_allclose(x, [0.5, 1, 2])
    with pytest.raises(AssertionError):
        np.testing.assert_array_equal(x, x[::-1])
    if model.signed:  # NumPy subtracts in the dtype
        assert np.isclose(x, x[::-1]).tolist() == [False, True, False]
        np.testing.assert_allclose(x, x)
        np.testing.assert_array_almost_equal(x, x)


def test_ranges(model):
    assert np.arange(1, 5, dtype=model.type).tolist() == model.round([1.0, 2, 3, 4]).tolist()
    assert (
        np.linspace(1, 2, 5, dtype=model.type).tolist()
        == model.round(np.linspace(1, 2, 5)).tolist()
    )


@pytest.mark.parametrize("dtype", [nf.bf16, nf.f16])
def test_rounding_and_differences(dtype):
    x = np.array([1.25, -2.75, 8], dtype)
    assert np.round(x, 1).tolist() == np.array([1.2, -2.8, 8], dtype).tolist()
    assert (np.diff(x).tolist(), np.ptp(x), np.average(x[:2], weights=[1, 3])) == (
        [-4, 10.75],
        10.75,
        -1.75,
    )
    assert np.linalg.norm(np.array([3, 4], dtype)) == 5
    assert np.convolve(x, x[:1]).tolist() == (x * x[0]).tolist()


def test_matplotlib_plots(model):
    x = np.array([0.5, 1, 2, 4], model.type)
    figure = Figure()
    axes = figure.subplots()
    (line,) = axes.plot(x)
    axes.scatter(x, x)
    figure.savefig(io.BytesIO())
    assert line.get_xydata()[:, 1].tolist() == [0.5, 1, 2, 4]

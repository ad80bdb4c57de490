"""Reductions, scans and statistics on any axes and layout, against float64."""

import functools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from layouts import scrambled
from oracle import BUILTIN, assert_same, raised_flags

import narrowfloat as nf
import numpy as np

BF16 = BUILTIN["bfloat16"]
SHAPES = [
    (),
    (1,),
    (100,),
    (300_001,),
    (3000, 3),
    (700, 17),
    (200, 33),
    (5, 2100),
    (3, 3, 500),
    (90, 3, 3),
    (17, 130, 129),
    (70_000, 5),
]
STATISTICS = [np.sum, np.mean, np.var, np.std, np.max, np.min]
NAN_FORMS = [np.nansum, np.nanmean, np.nanvar, np.nanstd, np.fmax.reduce, np.fmin.reduce]


def assert_rounded_once(result, exact, size):
    """`result` is the rounding of something within a float32 sum's error of `exact`."""
    result, error = np.asarray(result), np.nan_to_num(size) * 2e-6
    assert result.shape == np.shape(exact)
    model = BUILTIN.get(result.dtype.name)
    low, high = (
        model.round(end) if model else np.float32(end) for end in (exact - error, exact + error)
    )
    wide = result.astype(np.float64)
    assert (((low <= wide) & (wide <= high)) | (np.isnan(wide) & np.isnan(exact))).all()


@settings(max_examples=400)
@given(
    st.sampled_from(
        ["bfloat16", "bfloat16", "float16", "float16_ftz", "float8_e4m3fn", "float8_e8m0fnu"]
    ),
    st.sampled_from(SHAPES),
    st.sampled_from(STATISTICS + NAN_FORMS),
    st.integers(0, 2**32),
)
@pytest.mark.filterwarnings("ignore:Mean of empty", "ignore:Degrees of freedom")
def test_statistics_on_any_axes_and_layout(name, shape, function, seed):
    model, rng = BUILTIN[name], np.random.default_rng(seed)
    scale = rng.choice([1, model.max / 2**22 if name == "bfloat16" else 1, model.ladder[9]])
    values = rng.standard_normal(shape) * scale
    values = np.where(rng.random(shape) < rng.choice([0, 0.001, 0.3]), np.nan, values)
    x = np.asarray(values if model.signed else abs(values)).astype(model.type)
    values = model.decode(x)
    x = scrambled(x, rng) if shape and rng.random() < 0.5 else x
    options = {"axis": tuple(np.flatnonzero(rng.random(len(shape)) < 0.6).tolist())}
    options["keepdims"] = bool(rng.random() < 0.3)
    exact = function(values, **options)
    is_sum = function in (np.sum, np.mean, np.nansum, np.nanmean)
    with np.errstate(over="ignore"):
        result = function(x, **options)
        assert_rounded_once(
            result, exact, function(abs(values), **options) if is_sum else abs(exact)
        )


@settings(max_examples=200)
@given(
    st.sampled_from(["bfloat16", "float16", "float8_e5m2"]),
    st.sampled_from(SHAPES[1:]),
    st.sampled_from([np.cumsum, np.nancumsum, np.maximum.accumulate, np.fmin.accumulate]),
    st.integers(0, 2**32),
)
def test_scans_on_any_axis_and_layout(name, shape, function, seed):
    model, rng = BUILTIN[name], np.random.default_rng(seed)
    values = rng.integers(-3, 5, shape).astype(float)
    values[rng.random(shape) < rng.choice([0, 0.001])] = np.nan
    axis = int(rng.integers(len(shape)))
    x = values.astype(model.type)
    result = function(scrambled(x, rng) if rng.random() < 0.5 else x, axis)
    assert_rounded_once(result, function(values, axis), 0)


@pytest.mark.parametrize(
    "ufunc", [np.hypot, np.logaddexp, np.subtract, np.multiply, np.divide], ids=lambda f: f.__name__
)
@pytest.mark.parametrize("shape", [(4096, 2), (300, 40), (9, 700)])
def test_folds_in_order_are_the_same_in_any_layout(ufunc, shape, rng):
    x = rng.uniform(0.9, 1.1, shape).astype(nf.bf16)
    for axis in (0, 1):
        for fold in (ufunc.reduce, ufunc.accumulate):
            result, exact = fold(x, axis), fold(BF16.decode(x), axis)
            assert_rounded_once(result, exact, abs(exact) * 1e-7)  # float64's error may break a tie
            for layout in (np.asfortranarray(x), scrambled(x, rng)):
                assert_same(BF16.decode(fold(layout, axis)), BF16.decode(result))


def test_a_product_may_pass_through_values_beyond_float32():
    x = np.array([[1e30] * 9, [1e30] * 9, [1e-30] * 9, [1e-30] * 9], nf.bf16)
    expected = BF16.round(BF16.decode(x).prod(0))
    assert x.prod(0).tolist() == np.asfortranarray(x).prod(0).tolist() == expected.tolist()


def test_a_sum_may_pass_through_values_beyond_float32():
    x = np.repeat(np.array([3e38, -3e38, 2.0**120], nf.bf16), [600, 600, 1])
    assert x.sum() == np.tile(x, (40, 1)).T.copy().sum(0)[0] == 2.0**120


def test_an_out_of_another_dtype_gets_the_whole_sum():
    ones = np.ones((1000, 10000), nf.bf16)
    for x, dtype, out in [
        (ones, nf.bf16, np.float32),
        (ones.astype(nf.f16), None, nf.bf16),
        (ones[:, :9000].astype(np.float32), None, nf.bf16),
        (ones[:, :50].astype(np.int8), nf.bf16, nf.f16),
        (ones, None, np.int32),
    ]:
        assert (x.sum(0, dtype=dtype, out=np.empty(x.shape[1], out)) == 1000).all()


def test_memory_does_not_grow_with_the_array(peak_heap):
    x, table = np.ones((1000, 40_000), nf.bf16), np.empty((40_000, 3000), nf.bf16)
    assert peak_heap(lambda: x.sum(0, out=table[:, 0])) <= 80_000
    for function in (np.std, np.nanvar, np.linalg.norm, np.max, np.prod):
        for axis in (None, 0, 1):
            assert peak_heap(functools.partial(function, x[:200], axis=axis)) < 200_000
    assert peak_heap(lambda: np.cumsum(x[:200], 0, out=x[200:400])) < 200_000


def test_norms_and_moments_leave_the_formats_range():
    e4m3 = nf.float8_e4m3fn
    assert np.linalg.norm(np.full((1, 100), 0.02, e4m3), axis=1) == np.float32(0.1953125)
    assert np.nanstd(np.array([0.02, np.nan, -0.02], e4m3)) == np.float32(0.01953125)
    assert np.linalg.norm(np.full(3600, 20, nf.f16)) == 1200
    for size in (2.0**100, 2.0**-100):
        x = np.array([[3, -4], [-3, 4]], nf.bf16) * size
        assert np.linalg.norm(x[0]) == 5 * size
        assert np.linalg.norm(x, 1, axis=1).tolist() == [7 * size] * 2
        assert x.std(0).tolist() == [3 * size, 4 * size]
    assert np.var(np.array([1, 2, 4], nf.f16), ddof=1) == np.float32(7 / 3)


@pytest.mark.parametrize("shape", [(500,), (500, 2), (2, 500)])
def test_flags_of_scans_and_moments(shape):
    def flags(function, *special, dtype=nf.bf16):
        x = np.ones(shape, dtype)
        axis = shape.index(500)
        np.moveaxis(x, axis, 0)[200 : 200 + len(special)] = np.reshape(special, (-1, 1)[: x.ndim])
        return raised_flags(lambda: function(x, axis))[0]

    for function in (np.cumsum, np.cumprod, np.mean, np.prod):
        assert flags(function, np.nan) == flags(function, np.inf) == set()
    assert flags(np.cumsum, np.inf, -np.inf) == flags(np.cumprod, np.inf, 0) == {"invalid"}
    assert flags(np.var, np.inf) == {"invalid"}
    assert flags(np.cumsum, 3e38, 3e38) == flags(np.var, 3e38) == {"overflow"}
    assert flags(np.prod, *[6e4] * 9, dtype=nf.f16) == {"overflow"}


def test_too_few_terms_warn_as_in_numpy():
    empty, nans = np.empty((0, 2), nf.bf16), np.full(3, np.nan, nf.bf16)
    with np.errstate(invalid="ignore"):
        for call, message in [
            (lambda: empty.mean(0), "Mean of empty slice"),
            (lambda: np.nanmean(nans), "Mean of empty slice"),
            (lambda: np.nanvar(nans), "Degrees of freedom"),
            (lambda: np.ones(1, nf.bf16).std(ddof=1), "Degrees of freedom"),
        ]:
            with pytest.warns(RuntimeWarning, match=message):
                assert np.isnan(call()).all()


def test_options_and_subclasses(tmp_path):
    x = np.ones((1000, 3), nf.bf16)
    mapped = np.memmap(tmp_path / "x", nf.bf16, "w+", shape=x.shape)
    mapped[:] = x
    masked = np.ma.array(x, mask=np.arange(3000) < 600)
    assert mapped.sum(0).tolist() == np.add.reduce(list(x)).tolist() == [1000] * 3
    assert (mapped.mean(), np.std(mapped), masked.sum(0).tolist()) == (1, 0, [800] * 3)
    assert x.sum(0, where=np.arange(1000)[:, None] < 800, initial=8).tolist() == [808] * 3
    assert x.mean(0, where=np.arange(1000)[:, None] < 800).tolist() == [1] * 3
    assert type(np.add.reduce(x[:, 0], out=...)) is np.ndarray
    assert np.cumsum(x, 0, out=x)[-1].tolist() == [1000] * 3
    for bad, error in [({"axis": 2}, np.exceptions.AxisError), ({"out": x[0, :2]}, ValueError)]:
        with pytest.raises(error):
            x.sum(**{"axis": 0} | bad)


def test_without_redirection_a_sum_does_not_stall(python):
    code = """
        import numpy as np, narrowfloat as nf
        x = np.ones((4096, 2), nf.bf16)
        print(x.sum(0)[0], x.sum(), x.cumsum(0)[-1, 0], x.std(), x.max())
        print(round(np.hypot.reduce(x)[0]))
    """
    assert python(code, NARROWFLOAT_REDIRECT="0") == "4096.0 8192.0 4096.0 0.0 1.0\n64"


@pytest.mark.parametrize("dtype", [t for t in nf.formats.values() if np.dtype(t).itemsize == 1])
@pytest.mark.parametrize("half", [1025, 17_000])
def test_every_code_counts_in_a_long_sum_of_bytes(dtype, half):
    values = nf.from_bits(np.arange(2 ** nf.finfo(dtype).bits, dtype=np.uint8), dtype)
    rows = np.repeat(values[:, None], 2 * half + 1, 1)
    with np.errstate(all="ignore"):
        wide = values.astype(np.float64)
        assert np.array_equal(rows.sum(1), (wide * (2 * half + 1)).astype("f4"), equal_nan=True)
        rows[:, 1::2] = values[3]
        expected = (wide * (half + 1) + wide[3] * half).astype(np.float32)
        np.testing.assert_allclose(rows.sum(1), expected, rtol=1e-6)


@pytest.mark.parametrize("function", [np.max, np.min, np.nanmax, np.nanmin])
@pytest.mark.parametrize("size", [np.inf, 1e30, 1000])
def test_an_initial_value_that_the_format_lacks(model, function, size):
    initial = -size if function in (np.max, np.nanmax) else size
    x, where = np.array([[1, 4, 2], [4, 2, 0.5]]), np.array([True, False, True])
    for terms in (x.astype(model.type), x.astype(model.type).view(np.recarray)):
        for options in ({}, {"where": where}, {"where": where, "axis": 1}):
            result = function(terms, initial=initial, **options)
            assert result.dtype.type is model.type
            assert np.array_equal(result, function(x, initial=initial, **options))

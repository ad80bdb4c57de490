"""The narrow integers, on every code and pair, against Python's own integers."""

import operator
import pickle
from functools import partial

import ml_dtypes
import pytest
from layouts import scrambled
from oracle import BUILTIN, RANGES, assert_same, raised_flags

import narrowfloat as nf
import numpy as np


@pytest.fixture(params=RANGES)
def name(request):
    return request.param


def wrapped(values, name):
    return (np.asarray(values, object) - RANGES[name][0]) % len(RANGES[name]) + RANGES[name][0]


def every_byte(name):
    """With whatever in the high bits, and their values."""
    return np.arange(256, dtype=np.uint8).view(getattr(nf, name)), wrapped(range(256), name)


def test_codes_are_those_of_ml_dtypes(name):
    x, values = every_byte(name)
    assert x.tolist() == values.tolist() == x.view(getattr(ml_dtypes, name)).tolist()
    for dtype in (getattr(nf, name), getattr(ml_dtypes, name)):
        assert np.array(RANGES[name], dtype).tobytes() == bytes(
            value % len(RANGES[name]) for value in RANGES[name]
        )


@pytest.mark.parametrize("repeats", [1, 200])
def test_casts_out(name, repeats):
    x, values = (np.tile(each, repeats) for each in every_byte(name))
    values = values.astype(np.int64)
    for target in "?bBhHiIqQefdgFD":
        assert np.array_equal(x.astype(target), values.astype(target))
    for other in RANGES:
        for target in (getattr(nf, other), getattr(ml_dtypes, other)):
            assert x.astype(target).tolist() == wrapped(values, other).tolist()
    with np.errstate(all="ignore"):
        for model in BUILTIN.values():
            assert_same(model.decode(x.astype(model.type)), model.round(values))


def test_integers_wrap_on_the_way_in(name, rng):
    for source in "?bBhHiIqQ":
        values = rng.integers(-(2**62), 2**62, 300).astype(source)
        result = scrambled(values, rng).astype(getattr(nf, name))
        assert result.tolist() == wrapped(values.tolist(), name).tolist()
        assert result.view(np.uint8).max() < len(RANGES[name])


@pytest.mark.parametrize("source", [np.float32, np.float64, np.longdouble, nf.bf16, nf.f16])
def test_a_float_that_does_not_fit_is_flagged(name, source):
    for value in [*np.arange(-17, 17, 0.75), np.nan, np.inf, -np.inf, 1000]:
        fits = np.isfinite(value) and int(value) in RANGES[name]
        x = np.full(70, value, source)
        flags, result = raised_flags(lambda x=x: x.astype(getattr(nf, name)))
        assert (result[-1], flags) == ((int(value), set()) if fits else (0, {"invalid"}))


def test_cast_rounds_and_saturates(name):
    values, limits = np.arange(-20, 20, 0.25), RANGES[name]
    for rounding, function in [("nearest_even", np.rint), ("up", np.ceil), ("down", np.floor)]:
        result = nf.cast(values, name, rounding=rounding, saturate=True)
        assert result.dtype.type is getattr(nf, name)
        assert result.tolist() == function(values).clip(limits[0], limits[-1]).tolist()
    assert nf.cast([-(2**62), 2**62], name, saturate=True).tolist() == [limits[0], limits[-1]]


@pytest.mark.parametrize(
    "operation", ["add", "sub", "mul", "floordiv", "mod", "eq", "ne", "lt", "le", "gt", "ge"]
)
def test_every_pair(name, operation, rng):
    operate, (x, values) = getattr(operator, operation), every_byte(name)
    divides = operation in ("floordiv", "mod")
    exact = [[0 if divides and b == 0 else operate(a, b) for b in values] for a in values]
    flags, result = raised_flags(lambda: operate(x[:, None], scrambled(x, rng)))
    compares = len(operation) == 2
    assert result.dtype.type is (np.bool_ if compares else getattr(nf, name))
    assert result.tolist() == (exact if compares else wrapped(exact, name).tolist())
    assert flags == ({"divide"} if divides else set())
    a, b = np.repeat(x, 256), np.tile(x, 256)
    with np.errstate(divide="ignore"):
        assert operate(a, b).tobytes() == result.tobytes()


def test_sums_and_products_do_not_wrap():
    ones, sevens = np.ones((100, 3), nf.int4), np.full(100, 7, nf.int4)
    assert (ones[:, 0].sum(), ones.sum(0).tolist(), ones.cumsum()[-1]) == (100, [100] * 3, 300)
    assert (sevens[:4].prod(), sevens @ sevens) == (2401, 4900)
    assert (sevens @ sevens).dtype == np.int32
    assert (ones.sum(dtype=nf.int4), np.add.accumulate(sevens, dtype=nf.int4)[2]) == (-4, 5)
    assert np.zeros(0, nf.int4).sum(dtype=nf.int4) == 0


def test_promotion():
    x = np.array([-8, 7], nf.int4)
    assert (x + 1).tolist() == (1 + x).tolist() == (x + True).tolist() == [-7, -8]
    assert (x < 100).all() and (x > -(10**30)).all() and not (x == 23).any()
    for other, expected in [
        (np.int8, np.int8),
        (np.uint8, np.int16),
        (nf.uint4, np.int8),
        (nf.int2, np.int8),
        (ml_dtypes.int4, nf.int4),
        (np.float16, np.float16),
        (nf.bf16, nf.bf16),
        (nf.float4_e2m1fn, np.float32),
    ]:
        y = np.ones(2, other)
        assert (x * y).dtype.type is (y * x).dtype.type is expected
        assert (x * y).tolist() == [-8, 7]
    assert (x * 0.1).tolist() == [-0.8, 7 * 0.1]
    assert ((-x).tolist(), abs(x).dtype, (x & x).dtype, x.max()) == ([8, -7], np.int8, np.int8, 7)
    assert np.can_cast(nf.uint2, nf.int4) and np.can_cast(np.int8, nf.int4, "same_kind")
    assert not np.can_cast(nf.uint4, nf.int4) and not np.can_cast(nf.int4, np.uint8, "same_kind")


def test_scalars(name):
    scalar_type, top = getattr(nf, name), RANGES[name][-1]
    x = scalar_type(top)
    assert isinstance(x, np.integer) and x.is_integer()
    assert (repr(x), f"{x:d}", hash(x), float(x), list(range(20))[x]) == (str(top),) * 2 + (
        top,
    ) * 3
    assert (
        x == top == scalar_type(str(top)) == scalar_type(top + 0.5) == pickle.loads(pickle.dumps(x))
    )
    assert x + scalar_type(1) == scalar_type(top + 1) == RANGES[name][0]
    with pytest.raises(OverflowError, match=f"out of range for {name}"):
        scalar_type(top + 1.0)
    with pytest.raises(ValueError, match="NaN"):
        scalar_type(np.nan)


def test_order_and_text(name, rng):
    values = rng.choice(RANGES[name], 500)
    x = values.astype(getattr(nf, name))
    assert np.sort(x).tolist() == sorted(values)
    assert np.array_equal(x.argsort(stable=True), values.argsort(stable=True))
    assert (x.argmax(), x.argmin()) == (values.argmax(), values.argmin())
    assert x.astype(str).astype(x.dtype).tolist() == values.tolist()
    assert np.fromstring(" ".join(map(str, values)), x.dtype, sep=" ").tolist() == values.tolist()


def bytes_of(x):
    """The values, worked out from the codes, in int8 or uint8."""
    values = wrapped(x.view(np.uint8), x.dtype.name)
    return values.astype(np.uint8 if x.dtype.name[0] == "u" else np.int8)


def assert_identical(actual, expected):
    if isinstance(expected, tuple):
        for pair in zip(actual, expected, strict=True):
            assert_identical(*pair)
        return
    assert (type(actual), actual.dtype) == (type(expected), expected.dtype)
    assert actual.tolist() == expected.tolist()


AS_INT8 = """
    absolute bitwise_and bitwise_count bitwise_or bitwise_xor ceil conjugate divmod floor fmax fmin
    fmod gcd invert isfinite isinf isnan lcm left_shift logical_and logical_not logical_or
    logical_xor maximum minimum negative positive power reciprocal right_shift sign square trunc
"""


@pytest.mark.parametrize("ufunc", [getattr(np, each) for each in AS_INT8.split()], ids=str)
def test_other_ufuncs_give_what_int8_gives(name, ufunc, rng):
    x, values = every_byte(name)
    values = values.astype(np.int8)
    everything, nonzero = np.arange(256), np.flatnonzero(values)
    if ufunc is np.power:
        choices = [np.flatnonzero(values >= 0)]
    else:
        choices = [nonzero] if ufunc is np.reciprocal else [nonzero, everything]
    for last in choices:
        places = [np.repeat(everything, len(last)), np.tile(last, 256)][-ufunc.nin :]
        flags, expected = raised_flags(partial(ufunc, *(values[each] for each in places)))
        for arrange in (np.asarray, partial(scrambled, rng=rng)):
            raised, actual = raised_flags(partial(ufunc, *(arrange(x[each]) for each in places)))
            assert_identical(actual, expected)
            assert raised == flags
    if ufunc.nin == 2 and ufunc.nout == 1:
        terms, wide = x[choices[0]][1:], values[choices[0]][1:]
        with np.errstate(divide="ignore"):
            assert_identical(ufunc.reduce(terms), ufunc.reduce(wide))
            assert_identical(ufunc.accumulate(terms), ufunc.accumulate(wide))
            assert_identical(ufunc(terms, 100), ufunc(wide, 100))


def test_powers_that_have_no_integer_result():
    x = np.ones(10**5, nf.int4)
    x[-1] = -1
    with pytest.raises(ValueError, match="negative integer powers"):
        np.power(x, x)
    flags, result = raised_flags(lambda: np.reciprocal(np.zeros(3, nf.uint2)))
    assert (result.tolist(), flags) == ([0] * 3, {"divide", "invalid"})


TOTALS = """
    all any argmax argmin cumprod cumsum linalg.norm max mean min nanmax nanmean nanmin nanstd
    nansum nanvar ptp std sum var
"""


@pytest.mark.parametrize("function", TOTALS.split())
def test_totals_give_what_bytes_give(name, function, rng):
    is_extreme = function.removeprefix("nan") in ("max", "min")  # these give int8 for any type
    function, codes = operator.attrgetter(function)(np), rng.integers(256, size=9000, dtype="u1")

    def widen(x):
        return bytes_of(x).astype(np.int8) if is_extreme else bytes_of(x)

    ones_but_the_last = np.append(np.full(700, 0x31, np.uint8), np.uint8(0x80))
    for each in (codes, codes[:1], codes | 15, codes & 0xF8, codes & 0xF0, ones_but_the_last):
        x = each.view(getattr(nf, name))
        assert_identical(function(x), function(widen(x)))
    x = codes.view(getattr(nf, name)).reshape(30, 300)
    wide = widen(x)
    for arrange in (np.asarray, np.transpose, lambda a: a[::-2, ::3], lambda a: a[0]):
        for axis in (None, 0, -1):
            keeping = [] if "cum" in function.__name__ else [{"keepdims": True}]
            for options in ({}, *keeping):
                actual = function(arrange(x), axis=axis, **options)
                assert_identical(actual, function(arrange(wide), axis=axis, **options))
    with pytest.raises(np.exceptions.AxisError):
        function(x[0], axis=1)


@pytest.mark.parametrize("count", [0, 1, 67, 9000])
def test_products_of_vectors(name, count, rng):
    x = rng.integers(256, size=(2, 3, count), dtype=np.uint8).view(getattr(nf, name))
    wide = bytes_of(x).astype(np.int32)
    for step in (1, -3):
        (a, b), (wide_a, wide_b) = x[..., ::step], wide[..., ::step]
        assert_identical(np.vecdot(a, b[0]), np.vecdot(wide_a, wide_b[0]))
        for product in (np.dot, np.inner, np.vdot):
            assert_identical(product(a[0], b[0]), product(wide_a[0], wide_b[0]))
    with pytest.raises(ValueError, match="not aligned"):
        np.dot(x[0, 0], x.ravel()[:2] if count else np.ones(2, x.dtype))


@pytest.mark.parametrize("count", [1, 20, 50, 500, 5000])
def test_sorting_and_counting(name, count, rng):
    codes = rng.integers(256, size=count, dtype=np.uint8)
    for x in (codes.view(getattr(nf, name)), codes.astype(getattr(nf, name))):
        wide = bytes_of(x)
        assert np.sort(x).tolist() == np.sort(x, stable=True).tolist() == sorted(wide)
        assert_identical(x.argsort(stable=True), wide.argsort(stable=True))
        values, counts = np.unique(x, return_counts=True)
        assert values.dtype == x.dtype
        assert_identical((bytes_of(values), counts), np.unique(wide, return_counts=True))
        assert_identical(np.isin(x, x[:2]), np.isin(wide, wide[:2]))
        for bins in (7, "auto", [-1, 0.5, 3]):
            assert_identical(np.histogram(x, bins), np.histogram(wide, bins))
            assert_identical(np.histogram_bin_edges(x, bins), np.histogram_bin_edges(wide, bins))
        for side in ("left", "right"):
            expected = np.sort(wide).searchsorted(wide, side)
            assert_identical(np.sort(x).searchsorted(x, side), expected)
            assert_identical(np.searchsorted(wide, x, side, wide.argsort()), expected)


def test_closeness_and_copies(name):
    x, _ = every_byte(name)
    wide = bytes_of(x)
    for options in ({}, {"atol": 1}, {"rtol": 0.07}, {"atol": 0.5, "rtol": 0.03}, {"atol": -1.0}):
        expected = np.isclose(wide[:, None], wide, **options)
        assert_identical(np.isclose(x[:, None], x, **options), expected)
    for copy in (np.around(x), x.round(2), np.nan_to_num(x)):
        assert_identical(copy, x)
        assert not np.shares_memory(copy, x)
    assert np.nan_to_num(x, copy=False) is x
    assert_identical(np.nan_to_num(x.reshape(8, 32).T), x.reshape(8, 32).T)


@pytest.mark.parametrize("shape", [(1, 64), (0, 70), (17, 65), (1100, 128), (3, 4096), (5, 8200)])
def test_a_table_times_a_vector(name, shape, rng):
    dtype, values = getattr(nf, name), RANGES[name]
    for choices in (values, values[:1], values[-1:]):
        table, along, down = (rng.choice(choices, size) for size in (shape, *shape[::-1]))
        for a, b in [(table, along), (down, table), (table.T, down), (along, table[::-1].T)]:
            x, y = a.astype(dtype, order="K"), b.astype(dtype, order="K")
            x.view(np.uint8)[...] |= 0x50  # bits above the format's are ignored
            for product in (x @ y, np.dot(x, y)):
                np.testing.assert_array_equal(product, (a @ b).astype(np.int32), strict=True)

"""The narrow integers, on every code and pair, against Python's own integers."""

import operator
import pickle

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

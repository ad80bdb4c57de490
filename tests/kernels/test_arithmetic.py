import operator
from fractions import Fraction

import pytest
from oracle import BUILTIN, assert_same, raised_flags, sticky

import narrowfloat as nf
import numpy as np

pytestmark = pytest.mark.usefixtures("quietly")

ARITHMETIC = [np.add, np.subtract, np.multiply, np.divide]
COMPARISONS = [np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal]
TWO_ARGUMENTS = [
    np.power,
    np.arctan2,
    np.hypot,
    np.logaddexp,
    np.logaddexp2,
    np.fmod,
    np.remainder,
    np.floor_divide,
    np.heaviside,
]


def pairs(model):
    """Every pair of codes up to 8 bits. Above: each code with near, far and special partners."""
    codes = model.codes
    if model.bits <= 8:
        a, b = (grid.ravel() for grid in np.meshgrid(codes, codes))
    else:
        rng = np.random.default_rng(model.bits)
        last, sign = len(model.ladder) - 2, model.signed << model.bits - 1
        edges = np.array(
            [c | s for c in (0, 1, last, last + 1, last + 2) for s in (0, sign)]
        ) % len(codes)
        near = (
            codes
            + rng.integers(-4, 5, len(codes)) * 2 ** (model.mantissa_bits - 1)
            + rng.integers(-9, 9, len(codes))
        ) % len(codes)
        a = np.concatenate([codes, codes, np.repeat(edges, len(edges))])
        b = np.concatenate([near, rng.permutation(codes), np.tile(edges, len(edges))])
    return (side.astype(model.code_dtype).view(model.type) for side in (a, b))


@pytest.mark.parametrize("ufunc", ARITHMETIC + TWO_ARGUMENTS, ids=lambda f: f.__name__)
def test_pairs_are_float64_rounded_once(any_model, ufunc):
    a, b = pairs(any_model)
    x, y = any_model.decode(a), any_model.decode(b)
    reference = ufunc(x, y)
    result = any_model.decode(ufunc(a, b))
    if ufunc not in ARITHMETIC:
        # NumPy's own float64 functions are a few units off, which decides a result at a tie.
        for error in (1 - 2.0**-49, 1 + 2.0**-49):
            nudged = any_model.round_result(reference * error)
            reference = np.where(
                (result == nudged) & (any_model.round_result(reference) != nudged),
                reference * error,
                reference,
            )
    assert_same(result, any_model.round_result(reference), [x, y])


@pytest.mark.parametrize("ufunc", COMPARISONS, ids=lambda f: f.__name__)
def test_comparisons(any_model, ufunc):
    a, b = pairs(any_model)
    flags, result = raised_flags(lambda: ufunc(a, b))
    assert np.array_equal(result, ufunc(any_model.decode(a), any_model.decode(b)))
    assert not flags


@pytest.mark.parametrize(
    "ufunc", [np.maximum, np.minimum, np.fmax, np.fmin], ids=lambda f: f.__name__
)
def test_extremes_pick_the_second_of_equals(any_model, ufunc):
    a, b = pairs(any_model)
    x, y = any_model.decode(a), any_model.decode(b)
    assert_same(any_model.decode(ufunc(a, b)), np.where(x == y, y, ufunc(x, y)), [x, y])


def test_clip(model, rng):
    x, low, high = (rng.choice(model.everything, 5000) for _ in range(3))
    expected = np.clip(*map(model.decode, (x, low, high)))
    np.testing.assert_array_equal(model.decode(np.clip(x, low, high)), expected)


def test_copysign(model):
    a, b = pairs(model)
    x, y = model.decode(a), b.astype(np.float64)
    expected = np.copysign(x, y)
    assert_same(
        model.decode(np.copysign(a, b)),
        expected if model.subnormals == "flushed" else model.round_result(expected),
    )


def test_nextafter_steps_along_the_values(model):
    a, b = pairs(model)
    x, y = model.decode(a), model.decode(b)
    values = np.unique(model.values[~np.isnan(model.values)])
    values = values[model.round(values) == values]
    usable = np.isin(x, values) & np.isin(y, values)
    position = np.searchsorted(values, x[usable]) + (y > x)[usable] - (y < x)[usable]
    result = model.decode(np.nextafter(a, b))
    assert np.array_equal(result[usable], values[position])
    assert np.isnan(result[np.isnan(x) | np.isnan(y)]).all()


def test_two_results_and_integer_operands(model):
    a, b = pairs(model)
    x, y = model.decode(a), model.decode(b)
    for ours, reference in [(np.divmod(a, b), np.divmod(x, y)), (np.modf(a), np.modf(x))]:
        for result, expected in zip(ours, reference, strict=True):
            assert_same(model.decode(result), model.round_result(expected), [x, y])
    fraction, exponent = np.frexp(a)
    assert_same(model.decode(fraction), model.round_result(np.frexp(x)[0]))
    assert np.array_equal(exponent, np.where(np.isfinite(x), np.frexp(x)[1], 0))
    for power in (-3, np.int8(2), np.int64(2**40), np.arange(len(a)) % 41 - 20):
        expected = np.ldexp(
            x, np.clip(power, -100, 400) if np.ndim(power) else min(int(power), 400)
        )
        assert_same(model.decode(np.ldexp(a, power)), model.round_result(expected))


def test_fma_rounds_once(any_model, rng):
    finite = any_model.everything[np.isfinite(any_model.values) & (any_model.values != 0)]
    a, b, c = rng.choice(finite, (3, 1500))
    exact = [
        Fraction(x) * Fraction(y) + Fraction(z)
        for x, y, z in zip(a.tolist(), b.tolist(), c.tolist(), strict=True)
    ]
    assert_same(
        any_model.decode(nf.fma(a, b, c)),
        any_model.round_result([sticky(e) for e in exact]),
        [a, b, c],
    )


@pytest.mark.parametrize("tiny", [2.0**-30, 2.0**-120])
def test_fma_sees_an_addend_that_only_breaks_a_tie(tiny):
    x = nf.bf16(1.0625)
    assert (nf.fma(x, x, nf.bf16(tiny)), nf.fma(x, x, nf.bf16(-tiny))) == (1.1328125, 1.125)
    x = np.float32(1 + 2**-12)
    assert nf.fma(x, x, np.float32(tiny**1.05 / 1024)) == np.float32(1 + 2**-11 + 2**-23)


@pytest.mark.parametrize(
    "ufunc", [*ARITHMETIC, np.less, np.equal, np.power, np.hypot], ids=lambda f: f.__name__
)
@pytest.mark.parametrize(
    "scalar", [1.3, 3, 0, 1e3, -1e-3, 3e-7, 1e-30, 3e-40, 10**40, float("inf"), float("nan")]
)
@pytest.mark.exhaustive
def test_python_scalars(model, ufunc, scalar):
    """A scalar is exact, unless the format reaches it and either compares it or is fine there."""
    rounded = model.round(float(scalar)).item()
    overflows = np.isfinite(float(scalar)) and abs(scalar) >= (model.max + model.ladder[-1]) / 2
    reached = not overflows and np.isclose(
        rounded, float(scalar), rtol=0.99, atol=0, equal_nan=True
    )
    is_coarse = model.bits <= 8 or abs(scalar) < 2.0 ** (1 - model.bias)
    value = rounded if reached and (ufunc in COMPARISONS or not is_coarse) else float(scalar)
    x = np.tile(model.everything, max(1, 40_000 >> model.bits))  # enough for a table to pay
    for order in (1, -1):
        expected = ufunc(*[model.decode(x), np.full(len(x), value)][::order])
        if ufunc in ARITHMETIC and np.isfinite(value):
            # What float64 drops still decides a tie, and whether a result is flushed.
            beside = [model.round(np.nextafter(expected, end)) for end in (-np.inf, np.inf)]
            is_open = (beside[0] != beside[1]) & np.isfinite(expected) & (expected != 0)
            is_open &= (value != rounded) | (np.abs(expected) == 2.0**-14)
            for each in np.unique(model.decode(x)[is_open & np.isfinite(model.decode(x))]):
                exact = ufunc(*[Fraction(each), Fraction(value)][::order])
                expected[model.decode(x) == each] = sticky(exact)
        for part in (slice(None), slice(3, 70)):
            result = ufunc(*[x[part], scalar][::order])
            if result.dtype == bool:
                assert np.array_equal(result, expected[part])
            else:
                assert_same(model.decode(result), model.round_result(expected[part]), [x[part]])


def test_a_scale_is_not_rounded_first():
    e4m3 = nf.float8_e4m3fn
    assert (np.array([448], e4m3) * 0.001)[0] == e4m3(448) * 0.001 == 0.4375
    assert np.array([2], nf.float4_e2m1fn) ** 2.4 == 6
    assert nf.f16(60000) * 1e-7 == nf.f16(0.006)
    assert (np.array([0.3], e4m3) == 0.3)[0] and e4m3(0.3) == 0.3
    assert np.nextafter(e4m3(0.3), 0.3) == e4m3(0.3)


def test_signs_and_choices_flush_nothing(any_model):
    x, values = any_model.everything, any_model.values
    if any_model.signed:
        has_one_zero = any_model.nan == "negative_zero"
        for result, expected in [
            (-x, -values),
            (abs(x), abs(values)),
            (np.copysign(x, -1), -abs(values)),
            (np.copysign(x, -1e300), -abs(values)),
            (np.array([-each for each in x[:99]]), -values[:99]),
        ]:
            assert_same(any_model.decode(result), expected + 0.0 if has_one_zero else expected)
    for result in (np.maximum(x, -1e300), np.fmin(np.inf, x), np.clip(x, -1e300, 1e300)):
        finite = np.isfinite(values)
        assert_same(any_model.decode(result)[finite], values[finite])


def test_a_true_value_is_rounded_once():
    # The float64 quotient is exactly a tie; the true one is not.
    x, tie = nf.float8_e4m3fn(448), 0.453125
    for divisor in (
        448 / tie,
        np.nextafter(448 / tie, 0).item(),
        np.nextafter(448 / tie, 1e9).item(),
    ):
        expected = BUILTIN["float8_e4m3fn"].round(sticky(448 / Fraction(divisor)))
        assert float(x / divisor) == float((np.array([x]) / divisor)[0]) == expected


@pytest.mark.parametrize(
    "name", ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lt", "eq", "ne", "ge"]
)
def test_scalars_give_what_arrays_do(model, name, rng):
    operate = getattr(operator, name)
    for a, b in rng.choice(model.everything, (60, 2)):
        for right in (b, 0.3, 1000, -1e-9):
            flags, result = raised_flags(lambda a=a, right=right: operate(a, right))
            array_flags, array = raised_flags(
                lambda a=a, right=right: operate(np.array([a]), right)
            )
            assert (type(result), result.tobytes(), flags) == (
                array.dtype.type,
                array.tobytes(),
                array_flags,
            )


@pytest.mark.parametrize("length", [1, 100, 70_000])
def test_flags(model, length):
    def flags(ufunc, *values):
        arrays = [np.ones(length, model.type) for _ in values]
        for array, value in zip(arrays, values, strict=True):
            array[length // 2] = value
        return raised_flags(lambda: ufunc(*arrays))[0]

    assert flags(np.multiply, model.max, 2) == flags(np.power, model.max, 2) == {"overflow"}
    assert flags(np.exp, model.max) == {"overflow"}
    assert flags(np.multiply, model.ladder[1], model.ladder[1]) == set()
    assert flags(np.arccosh, 0.5) == {"invalid"}
    if model.signed:
        assert flags(np.divide, 1, 0) == flags(np.log, 0) == flags(nf.rsqrt, 0) == {"divide"}
        assert flags(np.divide, 0, 0) == flags(np.sqrt, -1) == flags(np.fmod, 1, 0) == {"invalid"}
    else:
        assert flags(np.negative, 1) == {"invalid"}
    if model.nan != "none":
        assert (
            flags(np.add, np.nan, 1)
            == flags(np.exp, np.nan)
            == flags(np.maximum, np.nan, 1)
            == set()
        )
    if model.infinity:
        assert flags(np.add, np.inf, 1) == set()
        assert flags(np.subtract, np.inf, np.inf) == {"invalid"}


@pytest.mark.parametrize("ufunc", [np.subtract, np.less, np.arctan2], ids=lambda f: f.__name__)
def test_layout_changes_no_bit(model, ufunc, rng):
    a, b = rng.choice(model.everything, (2, 9000))
    for x, y in [
        (a[::2], b[::-2]),
        (a[:1], b),
        (a, b[:1]),
        (a[:90, None], b[:70]),
        (a[1:34], b[2:35]),
    ]:
        dense = [np.ascontiguousarray(side) for side in np.broadcast_arrays(x, y)]
        assert ufunc(x, y).tobytes() == ufunc(*dense).tobytes()
    if ufunc is not np.less:
        expected = ufunc(a[1:], b[1:]).tobytes()
        assert ufunc(a[1:], b[1:], out=a[:-1]).tobytes() == expected
        expected = ufunc(b[::3], b[::3]).tobytes()
        assert ufunc(b[::3], b[::3], out=b[::3]).tobytes() == expected

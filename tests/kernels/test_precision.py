"""`nf.round_to`, `nf.cast` to float32 and `random_bits`, against gfloat."""

import math
from fractions import Fraction

import gfloat
import gfloat.formats
import oracle
import pytest

import narrowfloat as nf
import numpy as np

pytestmark = pytest.mark.usefixtures("quietly")

MODES = {
    "nearest_even": gfloat.RoundMode.TiesToEven,
    "nearest_away": gfloat.RoundMode.TiesToAway,
    "toward_zero": gfloat.RoundMode.TowardZero,
    "up": gfloat.RoundMode.TowardPositive,
    "down": gfloat.RoundMode.TowardNegative,
    "stochastic": gfloat.RoundMode.StochasticFastest,
}
IN_FLOAT32 = [(2, 0), (2, 1), (4, 3), (3, 23), (5, 0), (5, 10), (7, 23), (8, 10), (8, 22), (8, 23)]
IN_FLOAT64 = [
    (2, 1),
    (4, 40),
    (4, 52),
    (8, 15),
    (8, 23),
    (10, 52),
    (11, 0),
    (11, 4),
    (11, 51),
    (11, 52),
]
CASES = [(np.float32, *each) for each in IN_FLOAT32] + [(np.float64, *each) for each in IN_FLOAT64]
WIDTHS = {nf.uint1: 1, nf.uint4: 4, np.uint8: 8, np.uint16: 16, np.uint32: 32}


def ieee_like(exponent_bits, mantissa_bits):
    return gfloat.FormatInfo(
        "ieee-like",
        1 + exponent_bits + mantissa_bits,
        mantissa_bits + 1,
        bias=2 ** (exponent_bits - 1) - 1,
        has_nz=True,
        has_subnormals=True,
        is_signed=True,
        is_twos_complement=False,
        domain=gfloat.Domain.Extended,
        num_high_nans=2**mantissa_bits - 1,
    )


def values_for(info, dtype):
    """Values of the format, ties and their neighbours, from far below its range to above it."""
    rng, n = np.random.default_rng(0), 1500
    exponents = rng.integers(-info.bias - info.precision - 12, info.bias + 3, n)
    exponents[:300] = rng.integers(-info.bias - info.precision, 3 - info.bias, 300)
    steps = 2 ** min(info.precision, 52)
    ties = np.ldexp(1 + rng.integers(steps, size=n) / steps, exponents)
    edges = [0, np.inf, np.nan, info.max, np.ldexp(2 - 1 / steps, info.bias), 5e-324, 1e-45]
    edges += [np.ldexp(k / 2, 2 - info.bias - info.precision) for k in range(1, 6)]
    x = np.concatenate([edges, ties, np.ldexp(1 + rng.random(n), exponents)]).astype(dtype)
    x = np.concatenate([x, np.nextafter(x, dtype(0)), np.nextafter(x, dtype(np.inf))])
    x = np.concatenate([x, -x])
    # Sorted values fill whole vectors with one kind, and so reach the fast loops.
    return np.concatenate([x, np.sort(x)])


def bits_for(x, dtype=np.uint16):
    return np.random.default_rng(1).integers(2 ** WIDTHS[dtype], size=x.shape).astype(dtype)


def in_gfloat(info, x, mode, saturate=False, bits=None):
    random = () if bits is None else (bits.astype(np.int64), WIDTHS[bits.dtype.type])
    return gfloat.round_ndarray(info, x.astype(np.float64), MODES[mode], saturate, *random)


def assert_same(actual, expected):
    oracle.assert_same(actual.astype(np.float64), expected)


@pytest.mark.parametrize(("dtype", "exponent_bits", "mantissa_bits"), CASES)
class TestRoundTo:
    def test_equals_gfloat(self, dtype, exponent_bits, mantissa_bits):
        info = ieee_like(exponent_bits, mantissa_bits)
        x = values_for(info, dtype)
        flushed = np.where(abs(x) < 2.0 ** (1 - info.bias), np.copysign(0, x), x)
        for mode in MODES:
            bits = bits_for(x) if mode == "stochastic" else None
            for saturate, flush in [(False, False), (True, False), (False, True)]:
                options = {"saturate": saturate, "flush_subnormals": flush, "random_bits": bits}
                actual = nf.round_to(x, exponent_bits, mantissa_bits, rounding=mode, **options)
                assert actual.dtype == dtype
                assert_same(actual, in_gfloat(info, flushed if flush else x, mode, saturate, bits))

    def test_odd_is_the_neighbour_with_an_odd_code(self, dtype, exponent_bits, mantissa_bits):
        info = ieee_like(exponent_bits, mantissa_bits)
        x = values_for(info, dtype)
        x = x[np.isfinite(x)]
        below, above = (in_gfloat(info, abs(x), mode, True) for mode in ("down", "up"))
        exponent = np.maximum(np.frexp(below)[1] - 1, 1 - info.bias)
        exponent[below == 0] = 1 - info.bias
        code = np.ldexp(below, mantissa_bits - exponent).astype(np.int64)
        code += (exponent.astype(np.int64) + info.bias - 1) << mantissa_bits
        expected = np.copysign(np.where(code % 2 == 1, below, above), x)
        assert_same(nf.round_to(x, exponent_bits, mantissa_bits, rounding="odd"), expected)


def overflows(function, *arguments, **options):
    raised, _ = oracle.raised_flags(lambda: function(*arguments, **options))
    assert raised <= {"overflow"}
    return bool(raised)


@pytest.mark.parametrize("mode", [*MODES, "odd"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("target", "widths"), [(nf.bf16, (8, 7)), (np.float16, (5, 10)), (nf.float8_e4m3, (4, 3))]
)
def test_round_to_has_the_values_and_flags_of_a_cast(mode, dtype, target, widths):
    info = ieee_like(*widths)
    x = values_for(info, dtype)
    for saturate in (False, True):
        options = {"rounding": mode, "saturate": saturate, "rng": 5}
        expected = nf.cast(x, target, **options).astype(np.float64)
        assert_same(nf.round_to(x, *widths, **options), expected)
        for value in (1e-44, info.max, info.max * 1.001, -info.max * 2, np.inf, np.nan):
            one = np.array([value], dtype)
            expected = overflows(nf.cast, one, target, **options)
            assert overflows(nf.round_to, one, *widths, **options) == expected


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("size", [1, 5000])
def test_a_stochastic_cast_flags_only_a_real_overflow(dtype, size):
    x = np.ones(size, dtype)
    x[0] = 65504 + 8
    out = np.empty(size + 1, np.float16)[1:]  # misaligned, so that the first step is padded
    seen = set()
    for seed in range(20):
        flagged = overflows(nf.cast, x, np.float16, rounding="stochastic", rng=seed, out=out)
        assert flagged == np.isinf(out[0])
        seen.add(flagged)
    assert seen == {False, True}


@pytest.mark.parametrize("random_bits", [None, 5, "given"])
def test_layout_and_threads_do_not_change_round_to(random_bits):
    x = np.random.default_rng(0).standard_normal((700, 901)).astype(np.float32)
    options = {"rounding": "stochastic", "random_bits": random_bits, "rng": 3}
    if random_bits == "given":
        options |= {"random_bits": np.asfortranarray(bits_for(x)), "rng": None}
    before = nf.get_num_threads()
    try:
        nf.set_num_threads(1)
        expected = nf.round_to(x, 6, 4, **options)
        nf.set_num_threads(3)
        for same in (x.copy(), np.asfortranarray(x), x.astype(">f4"), x.repeat(2, 1)[:, ::2]):
            np.testing.assert_array_equal(nf.round_to(same, 6, 4, **options), expected)
            assert nf.round_to(same, 6, 4, out=same, **options) is same
            np.testing.assert_array_equal(same, expected)
    finally:
        nf.set_num_threads(before)


class TestCastToFloat32:
    @pytest.mark.parametrize("mode", MODES)
    @pytest.mark.parametrize("saturate", [False, True])
    def test_equals_gfloat(self, mode, saturate):
        info = gfloat.formats.format_info_binary32
        x = values_for(info, np.float64)
        bits = bits_for(x) if mode == "stochastic" else None
        actual = nf.cast(x, np.float32, rounding=mode, saturate=saturate, random_bits=bits)
        assert actual.dtype == np.float32
        assert_same(actual, in_gfloat(info, x, mode, saturate, bits))

    @pytest.mark.parametrize("x", [np.int64([2**60 + 1]), [2**60 + 1, 0.5], [str(2**60 + 1)]])
    def test_rounds_large_integers_once(self, x):
        assert float(nf.cast(x, np.float32, rounding="up")[0]) == 2**60 + 2**37

    def test_options_act_on_narrow_sources(self):
        x = np.array([1.5, np.inf, 1e-40], nf.bf16)
        actual = nf.cast(x, np.float32, saturate=True, flush_subnormals=True)
        assert actual.tolist() == [1.5, np.finfo(np.float32).max, 0]

    def test_flags_overflow(self):
        assert overflows(nf.cast, [1e39], np.float32)
        assert not overflows(nf.cast, [np.inf, np.nan, 1e-60], np.float32)


class TestRandomBits:
    @pytest.mark.parametrize("bits_type", WIDTHS)
    @pytest.mark.parametrize("dtype", [np.float32, np.float64])
    @pytest.mark.parametrize(
        ("target", "name"),
        [(nf.bf16, "bfloat16"), (np.float16, "binary16"), (nf.float8_e4m3fn, "ocp_e4m3")],
    )
    def test_given_bits_equal_gfloat(self, bits_type, dtype, target, name):
        info = getattr(gfloat.formats, f"format_info_{name}")
        x = values_for(info, dtype)
        # gfloat's own sum rounds, if a value below the format's range has all 53 bits.
        x = np.where(abs(x) < info.smallest_subnormal, x.astype(np.float32), x)
        bits = bits_for(x, bits_type)
        actual = nf.cast(x, target, rounding="stochastic", random_bits=bits)
        assert_same(actual, in_gfloat(info, x, "stochastic", bits=bits))

    def test_the_last_of_32_bits_counts(self):
        x, bits = np.float32([2.0**-56] * 2), np.uint32([2**32 - 2, 2**32 - 1])
        options = {"rounding": "stochastic", "random_bits": bits}
        assert nf.cast(x, np.float16, **options).tolist() == [0, 2.0**-24]
        assert nf.round_to(x, 5, 10, **options).tolist() == [0, 2.0**-24]

    @pytest.mark.parametrize("dtype", [nf.bf16, np.float32, np.float64, np.longdouble])
    @pytest.mark.parametrize("target", [np.int8, np.int64])
    def test_integer_targets_follow_the_same_rule(self, dtype, target):
        x = np.random.default_rng(0).uniform(-20, 20, 700).astype(dtype)
        bits = bits_for(x, nf.uint4)
        expected = [
            math.copysign(int(abs(Fraction(float(value))) + Fraction(int(r), 16)), value)
            for value, r in zip(x, bits, strict=True)
        ]
        assert nf.cast(x, target, rounding="stochastic", random_bits=bits).tolist() == expected

    @pytest.mark.parametrize(("count", "bits_type"), [(1, nf.uint1), (4, nf.uint4)])
    def test_a_count_gives_the_odds_of_so_many_bits(self, count, bits_type):
        step = 2.0**-7 * 31 / 32
        every = np.arange(2**count).astype(bits_type)
        info = gfloat.formats.format_info_bfloat16
        odds = (in_gfloat(info, np.full(2**count, 1 + step), "stochastic", bits=every) > 1).mean()
        x, ones = np.full(40_000, 1 + step), np.ones(40_000, nf.bf16)
        options = {"rng": 0, "random_bits": count}
        expected = nf.cast(x, nf.bf16, rounding="stochastic", **options).astype(np.float64)
        assert (expected > 1).mean() == pytest.approx(odds, abs=0.008)
        assert_same(nf.round_to(x, 8, 7, rounding="stochastic", **options), expected)
        for compute in (lambda: x.astype(nf.bf16), lambda: ones + step):
            with nf.rounding("stochastic", **options):
                actual = compute()
            assert_same(actual, expected)

    @pytest.mark.parametrize("dtype", [nf.bf16, nf.float8_e4m3fn])
    @pytest.mark.parametrize("ufunc", [np.add, np.multiply, np.divide])
    def test_arithmetic_rounds_as_a_cast_does(self, dtype, ufunc):
        a, b = np.random.default_rng(0).uniform(1, 9, (2, 5000)).astype(dtype)
        with nf.rounding("stochastic", rng=1, random_bits=2):
            actual = ufunc(a, b)
        exact = ufunc(a.astype(np.float64), b.astype(np.float64))
        expected = nf.cast(exact, dtype, rounding="stochastic", rng=1, random_bits=2)
        assert_same(actual, expected.astype(np.float64))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"random_bits": 0}, ValueError, "from 1 to 32; got 0"),
        ({"random_bits": 33}, ValueError, "from 1 to 32; got 33"),
        ({"random_bits": 2.0}, TypeError, "must be a count"),
        ({"random_bits": True}, TypeError, "must be a count"),
        ({"random_bits": 4, "rounding": "up"}, ValueError, "needs the mode 'stochastic'"),
        ({"random_bits": np.uint8([1, 2]), "rounding": "up"}, ValueError, "needs the mode"),
        ({"random_bits": np.uint8([1, 2]), "rng": 0}, ValueError, "not both"),
        ({"random_bits": np.uint8([1])}, ValueError, "shape of x"),
        ({"random_bits": np.int8([1, 2])}, TypeError, "unsigned dtype"),
        ({"random_bits": np.uint64([1, 2])}, TypeError, "unsigned dtype"),
        ({"out": np.zeros(2, np.int8)}, TypeError, "out must be an array of"),
    ],
)
def test_bad_options_are_refused(options, error, message):
    options = {"rounding": "stochastic"} | options
    with pytest.raises(error, match=message):
        nf.cast([1.0, 2.0], nf.bf16, **options)
    with pytest.raises(error, match=message):
        nf.round_to([1.0, 2.0], 8, 7, **options)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((np.float32([1]), 9, 3), ValueError, "exponent_bits must be from 2 to 8 for float32"),
        (([1.0], 1, 3), ValueError, "exponent_bits must be from 2 to 11"),
        (([1.0], 8, 53), ValueError, "mantissa_bits must be from 0 to 52"),
        (([1.0], 8.0, 3), TypeError, "exponent_bits must be an integer"),
        ((np.ones(1, nf.bf16), 4, 3), TypeError, "must be float32 or float64; got bfloat16"),
    ],
)
def test_a_format_that_does_not_fit_is_refused(arguments, error, message):
    with pytest.raises(error, match=message):
        nf.round_to(*arguments)

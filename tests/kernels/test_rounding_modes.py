import decimal
import math
from fractions import Fraction

import gfloat
import gfloat.formats
import pytest
from oracle import BUILTIN, DETERMINISTIC, P3109, assert_same, raised_flags

import narrowfloat as nf
import numpy as np

pytestmark = pytest.mark.usefixtures("quietly")


@pytest.mark.parametrize("rounding", DETERMINISTIC)
@pytest.mark.parametrize("source", [np.float32, np.float64])
def test_every_boundary(any_model, rounding, source):
    x = any_model.boundaries(source)
    for options in [{}, {"saturate": True}, {"flush_subnormals": True}]:
        result = nf.cast(x, any_model.type, rounding=rounding, **options)
        assert_same(any_model.decode(result), any_model.round(x, rounding, **options), [x])


GFLOAT_FORMATS = [
    (BUILTIN["bfloat16"], gfloat.formats.format_info_bfloat16),
    (BUILTIN["float16"], gfloat.formats.format_info_binary16),
    (BUILTIN["float8_e5m2"], gfloat.formats.format_info_ocp_e5m2),
    (BUILTIN["float8_e4m3fn"], gfloat.formats.format_info_ocp_e4m3),
    (BUILTIN["float6_e2m3fn"], gfloat.formats.format_info_ocp_e2m3),
    (BUILTIN["float6_e3m2fn"], gfloat.formats.format_info_ocp_e3m2),
    (BUILTIN["float4_e2m1fn"], gfloat.formats.format_info_ocp_e2m1),
    *((model, gfloat.formats.format_info_p3109(8, model.mantissa_bits + 1)) for model in P3109),
]
GFLOAT_MODES = {
    "nearest_even": gfloat.RoundMode.TiesToEven,
    "nearest_away": gfloat.RoundMode.TiesToAway,
    "toward_zero": gfloat.RoundMode.TowardZero,
    "up": gfloat.RoundMode.TowardPositive,
    "down": gfloat.RoundMode.TowardNegative,
}


@pytest.mark.parametrize(("model", "info"), GFLOAT_FORMATS, ids=lambda x: x.name)
@pytest.mark.parametrize("rounding", GFLOAT_MODES)
def test_against_gfloat(model, info, rounding):
    assert_same(
        model.everything.astype(float), gfloat.decode_ndarray(info, model.codes.astype(int))
    )
    x = model.boundaries(np.float32).astype(np.float64)
    x = x[~np.isnan(x)]
    for saturate in [True] if model.nan == "none" else [False, True]:
        result = nf.cast(x, model.type, rounding=rounding, saturate=saturate).astype(float)
        assert_same(result, gfloat.round_ndarray(info, x, GFLOAT_MODES[rounding], saturate), [x])


def round_exactly(value, rounding):
    low, high = math.floor(value), math.ceil(value)
    inward, outward = (low, high) if value > 0 else (high, low)
    return {
        "nearest_even": round(value),
        "nearest_away": outward if abs(value - inward) >= 0.5 else inward,
        "toward_zero": inward,
        "up": high,
        "down": low,
        "odd": low if low % 2 else high,
    }[rounding]


@pytest.mark.parametrize("rounding", DETERMINISTIC)
@pytest.mark.parametrize("target", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
@pytest.mark.parametrize(
    "source", [np.float32, np.float64, np.longdouble, np.int32, np.int64, np.uint64]
)
def test_integer_targets(source, target, rounding):
    info = np.iinfo(target)
    if np.issubdtype(source, np.integer):
        limits = np.iinfo(source)
        near = [edge + step for edge in (0, info.min, info.max, 2**62) for step in (-1, 0, 1)]
        x = np.array([i for i in near if limits.min <= i <= limits.max], source)
        exact = x.tolist()
    else:
        x = (
            np.array([0, info.min, info.max], source)[:, None]
            + np.arange(-12, 13, dtype=source) / 4
        )
        x = np.concatenate(
            [x, np.nextafter(x, source(np.inf)), np.nextafter(x, source(-np.inf))]
        ).ravel()
        exact = [Fraction(*value.as_integer_ratio()) for value in x]
    whole = [round_exactly(value, rounding) for value in exact]
    fits = [info.min <= i <= info.max for i in whole]

    flags, result = raised_flags(lambda: nf.cast(x, target, rounding=rounding))
    assert result.tolist() == [i * ok for i, ok in zip(whole, fits, strict=True)]
    assert flags == (set() if all(fits) else {"invalid"})
    flags, result = raised_flags(lambda: nf.cast(x, target, rounding=rounding, saturate=True))
    assert (flags, result.tolist()) == (set(), [min(max(i, info.min), info.max) for i in whole])


def test_nonfinite_to_integers():
    x = [np.nan, np.inf, -np.inf]
    assert nf.cast(x, np.int8, saturate=True).tolist() == [0, 127, -128]
    assert nf.cast(x, np.int8).tolist() == [0, 0, 0]


@pytest.mark.parametrize("source", [np.float32, np.float64])
@pytest.mark.parametrize("share", [0, 1 / 64, 0.25, 0.75])
def test_stochastic_rounding_is_unbiased(model, source, share):
    count = 40_000
    rungs = {1, len(model.ladder) // 2, len(model.ladder) - 3}
    for rung in rungs - ({1} if model.subnormals == "flushed" else set()):
        sign = -1 if model.signed and rung % 2 else 1
        inner, outer = sign * model.ladder[rung : rung + 2]
        x = np.full(count, inner + share * (outer - inner), source)
        result = model.decode(nf.cast(x, model.type, rounding="stochastic", rng=rung))
        assert np.isin(result, [inner, outer]).all()
        assert abs((result == outer).mean() - share) <= 4.5 * math.sqrt(share * (1 - share) / count)


@pytest.mark.parametrize(("value", "step"), [(2.0**-17, 2.0**-9), (2.0**-60, 2.0**-9)])
def test_stochastic_rounding_far_below_the_smallest_value(value, step):
    result = nf.cast(
        np.full(10**6, value, np.float32), nf.float8_e4m3fn, rounding="stochastic", rng=1
    )
    expected = 10**6 * value / step
    assert abs(np.count_nonzero(result) - expected) <= 4.5 * math.sqrt(expected)


@pytest.mark.parametrize("name", ["bfloat16", "float16", "float8_e4m3fn"])
def test_a_double_has_the_same_odds_beside_a_nan(name, rng):
    # A NaN sends its whole vector to the full codec, which reads every bit of a double.
    x = rng.normal(size=(1 << 18, 4)) * 2.0 ** rng.integers(-20, 5, (1 << 18, 4))
    alone = nf.cast(x, nf.formats[name], rounding="stochastic", rng=3)
    x[:, 0] = np.nan
    beside = nf.cast(x, nf.formats[name], rounding="stochastic", rng=3)
    assert np.array_equal(nf.to_bits(alone)[:, 1:], nf.to_bits(beside)[:, 1:])


def test_stochastic_rounding_to_integers():
    result = nf.cast(np.full(10**5, -2.25), np.int8, rounding="stochastic", rng=3)
    assert set(result.tolist()) == {-3, -2}
    assert result.mean() == pytest.approx(-2.25, abs=0.006)


def test_stochastic_choices_are_independent():
    x = np.full(1 << 18, 1.0625, np.float32)
    first, second = (
        nf.cast(x, nf.float8_e4m3fn, rounding="stochastic", rng=seed) > 1 for seed in (0, 1)
    )
    for other in [second, *(np.roll(first, lag) for lag in (1, 2, 16, 32, 4096))]:
        assert (first == other).mean() == pytest.approx(0.5, abs=0.005)


def test_a_seed_fixes_the_bits(set_threads):
    x = ((np.arange(1500 * 1400) * 0.6180339887 % 1) * 8 - 4).astype(np.float32).reshape(1500, 1400)

    def bits(values, **options):
        return nf.to_bits(
            nf.cast(values, nf.float8_e4m3fn, rounding="stochastic", rng=7, **options)
        )

    set_threads(1)
    expected = bits(x)
    set_threads(3)
    assert np.array_equal(bits(x), expected)
    assert np.array_equal(bits(np.asfortranarray(x)), expected)
    assert np.array_equal(bits(x[::-1].copy()[::-1].astype(">f4")), expected)
    assert np.array_equal(bits(x, out=np.empty((1500, 2800), nf.float8_e4m3fn)[:, ::2]), expected)


def test_exact_inputs():
    just_above = [
        2**60 + 1,
        Fraction(2**80 + 1, 2**80),
        decimal.Decimal("1.00000000000000000000001"),
    ]
    assert nf.cast(just_above, nf.bf16, rounding="up").tolist() == [
        2**60 + 2**53,
        1 + 2**-7,
        1 + 2**-7,
    ]
    assert nf.cast([2**60 + 1, 0.5], nf.bf16, rounding="up")[0] == 2**60 + 2**53
    assert nf.cast(["0.99999999999999999999999"], np.float16, rounding="down") == 1 - 2**-11


def test_saturating_is_silent_and_directed_overflow_is_not():
    assert raised_flags(lambda: nf.cast([900, np.inf], nf.float8_e4m3fn, saturate=True))[0] == set()
    assert raised_flags(lambda: nf.cast(900, nf.float8_e4m3fn, rounding="down"))[0] == {"overflow"}


def test_out_may_be_the_input():
    x = np.array([1e-5, 1, np.inf], nf.f16)
    assert nf.cast(x, nf.f16, saturate=True, flush_subnormals=True, out=x) is x
    assert x.tolist() == [0, 1, 65504]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"rounding": "nearest"}, ValueError, "one of 'nearest_even'.*got 'nearest'"),
        ({"dtype": np.float64}, TypeError, "narrow format.*got float64"),
        ({"x": [1j]}, TypeError, "real numbers.*complex128"),
        ({"x": ["one"]}, ValueError, "'one'"),
        ({"out": np.empty(1, nf.f16)}, TypeError, "array of bfloat16; got float16"),
        ({"out": np.empty(2, nf.bf16)}, ValueError, r"shape of x, \(1,\)"),
        ({"out": np.frombuffer(b"00", nf.bf16)}, ValueError, "read-only"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        nf.cast(**{"x": [1.0], "dtype": nf.bf16} | arguments)

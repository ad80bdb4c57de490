"""Arithmetic inside `nf.rounding`, against MPFR's correctly rounded results."""

import gmpy2
import pytest
from oracle import BUILTIN, DEFINED, DETERMINISTIC, assert_same, raised_flags

import narrowfloat as nf
import numpy as np

pytestmark = pytest.mark.usefixtures("quietly")

TRUNCATING = gmpy2.context(precision=53, round=gmpy2.RoundToZero)
IN_MPFR = {
    np.add: TRUNCATING.add,
    np.subtract: TRUNCATING.sub,
    np.multiply: TRUNCATING.mul,
    np.divide: TRUNCATING.div,
    np.sqrt: TRUNCATING.sqrt,
    np.square: TRUNCATING.square,
    np.reciprocal: lambda x: TRUNCATING.div(1, x),
    nf.fma: TRUNCATING.fma,
}
BINARY = [np.add, np.subtract, np.multiply, np.divide]
BYTES = [model for model in BUILTIN.values() if model.bits <= 8]
WIDER = [model for model in BUILTIN.values() if model.bits > 8]
each_mode = [{"rounding": mode} for mode in DETERMINISTIC]
with_options = [
    *each_mode,
    {"rounding": "up", "saturate": True},
    {"rounding": "nearest_even", "saturate": True, "flush_subnormals": True},
    {"rounding": "down", "flush_subnormals": True},
]


def rounded_to_odd(ufunc, values):
    as_mpfr = np.frompyfunc(gmpy2.mpfr, 1, 1)
    results = np.frompyfunc(IN_MPFR[ufunc], ufunc.nin, 1)(*map(as_mpfr, values))
    inexact = np.array([x.rc != 0 for x in results.flat]).reshape(results.shape)
    return (results.astype(float).view(np.uint64) | inexact).view(float)


def with_zeros_of_rounding_down(ufunc, values, exact):
    """Rounding down mirrors rounding up, whose zeros are those of any other mode."""
    if ufunc not in (np.add, np.subtract, nf.fma):
        return exact
    mirrored = ufunc(-values[0], *values[1:-1], -values[-1])
    return np.where(exact == 0, -mirrored, exact)


def check(model, ufunc, operands, settings=each_mode):
    values = [x if isinstance(x, float) else model.decode(x) for x in operands]
    exact = rounded_to_odd(ufunc, values)
    for setting in settings:
        options = dict(setting)
        mode = options.pop("rounding")
        signed = with_zeros_of_rounding_down(ufunc, values, exact) if mode == "down" else exact
        expected = np.where(
            np.isnan(exact), model.round_result(np.nan), model.round(signed, **setting)
        )
        with nf.rounding(mode, **options):
            result = ufunc(*operands)
        assert_same(model.decode(result), expected, values)


@pytest.mark.parametrize("small", BYTES, ids=repr)
@pytest.mark.parametrize("ufunc", BINARY)
def test_every_pair_of_bytes(small, ufunc):
    check(small, ufunc, [small.everything[:, None], small.everything])


def ordinary(model, rng, count):
    """Values whose results stay in range, so that none sends its neighbours down a slower route."""
    sizes = np.abs(model.values)
    return rng.choice(model.everything[(sizes > 2.0**-60) & (sizes < 2.0**60)], count)


@pytest.mark.parametrize("wide", WIDER, ids=repr)
@pytest.mark.parametrize("ufunc", IN_MPFR)
def test_seeded_operands_of_any_size(wide, ufunc, rng):
    check(wide, ufunc, list(rng.choice(wide.everything, (ufunc.nin, 2500))), with_options)
    operands = [ordinary(wide, rng, 2500) for _ in range(ufunc.nin)]
    check(wide, ufunc, [abs(operands[0]), *operands[1:]], with_options)


@pytest.mark.parametrize("other", BYTES + DEFINED, ids=repr)
def test_every_operation_and_option_in_other_formats(other, rng):
    for ufunc in IN_MPFR:
        check(other, ufunc, list(rng.choice(other.everything, (ufunc.nin, 150))), with_options[3:])


@pytest.mark.parametrize("wide", WIDER, ids=repr)
def test_terms_that_cancel(wide, rng):
    x = np.concatenate([ordinary(wide, rng, 50), np.array([0.0, -0.0], wide.type)])
    for y in (x, -x):
        check(wide, np.add, [x, y])
        check(wide, np.subtract, [x, y])
        check(wide, nf.fma, [x, np.ones_like(x), y])


@pytest.mark.parametrize("scalar", [2.0**-70, -0.1, 3.0, 1 + 2.0**-52, 1e200, -0.0])
@pytest.mark.parametrize("name", ["bfloat16", "float16", "float8_e4m3fn"])
def test_python_scalars_count_at_their_true_value(name, scalar, rng):
    model = BUILTIN[name]
    x = rng.choice(model.everything, 100)
    for ufunc in BINARY:
        check(model, ufunc, [x, scalar])
        check(model, ufunc, [scalar, x])


@pytest.mark.parametrize("ufunc", BINARY)
def test_nearest_even_gives_the_usual_codes_and_flags(model, ufunc):
    extremes = np.array([0, 1, model.max, np.inf, -np.inf, np.nan]).astype(model.type)
    for a in extremes:
        for b in extremes:
            flags, result = raised_flags(lambda a=a, b=b: ufunc(a, b).tobytes())
            with nf.rounding("nearest_even"):
                assert raised_flags(lambda a=a, b=b: ufunc(a, b).tobytes()) == (flags, result)


@pytest.mark.parametrize(
    ("name", "ufunc", "operands"),
    [
        ("bfloat16", np.add, [1, 2.0**-10]),
        ("bfloat16", np.add, [1, 2.0**-60]),
        ("bfloat16", np.subtract, [-3, 5 * 2.0**-14]),
        ("float16", np.add, [1, 2.0**-24]),
        ("float16", np.subtract, [1024, 2.0**-24]),
        ("float16", np.multiply, [1 + 2.0**-10, 1.2998046875]),
        ("float8_e5m2", np.add, [256, 2.0**-3]),
        ("float8_e4m3fn", np.divide, [1, 3]),
        ("float8_e4m3fn", np.sqrt, [2]),
        ("bfloat16", nf.fma, [3, 2.0**-12, 1]),
    ],
)
def test_stochastic_rounding_is_unbiased(name, ufunc, operands):
    model, count = BUILTIN[name], 1 << 21
    exact = rounded_to_odd(ufunc, [np.array([x], float) for x in operands])
    low, high = (model.round(exact, mode)[0] for mode in ("down", "up"))
    with nf.rounding("stochastic", rng=1):
        result = model.decode(ufunc(*(np.full(count, x, model.type) for x in operands)))
    ups, chance = np.count_nonzero(result == high), (exact[0] - low) / (high - low)
    assert ups + np.count_nonzero(result == low) == count
    assert abs(ups - count * chance) <= 4 * (count * chance * (1 - chance)) ** 0.5 + 1


def test_stochastic_results_follow_one_stream(set_threads, rng):
    a, b = rng.normal(size=(2, 400, 700)).astype(nf.bf16)
    exact = a.astype(float) * b.astype(float)
    expected = nf.cast([exact, exact], nf.bf16, rounding="stochastic", rng=5)
    gapped = np.zeros((400, 2000), nf.bf16)[:, :1400:2]
    gapped[...] = a
    for threads, first in [(1, a), (3, a), (2, gapped), (1, a.astype(a.dtype.newbyteorder()))]:
        set_threads(threads)
        with nf.rounding("stochastic", rng=5):
            assert_same(np.array([first * b, exact.astype(nf.bf16)]), expected)


@pytest.mark.parametrize("ufunc", [*BINARY, np.sqrt, np.square])
def test_stochastic_bfloat16_is_a_cast_of_the_float64_result(ufunc, rng):
    # Among a million results, some have a draw that only the bits beyond float32 decide.
    scales = 2.0 ** rng.integers(-12, 12, (ufunc.nin, 1 << 20))
    operands = (rng.uniform(1, 2, scales.shape) * scales).astype(nf.bf16)
    operands[:, :4096] = rng.choice(BUILTIN["bfloat16"].everything, (ufunc.nin, 4096))
    expected = nf.cast(ufunc(*operands.astype(float)), nf.bf16, rounding="stochastic", rng=5)
    with nf.rounding("stochastic", rng=5):
        ufunc(*operands, out=operands[0])
    assert_same(operands[0].astype(float), expected.astype(float))

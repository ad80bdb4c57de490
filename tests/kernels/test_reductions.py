import pytest
from hypothesis import given
from hypothesis import strategies as st
from layouts import scrambled
from oracle import BUILTIN, assert_same, raised_flags

import narrowfloat as nf
import numpy as np

BF16 = BUILTIN["bfloat16"]


@given(st.sampled_from(["bfloat16", "float16", "float8_e5m2"]), st.integers(0, 2**32))
def test_sums_round_once_on_any_layout(name, seed):
    model, rng = BUILTIN[name], np.random.default_rng(seed)
    shape = rng.permutation(
        [rng.choice([1, 3, 40]), rng.choice([2, 17]), rng.choice([5, 300, 1100])]
    )
    if rng.random() < 0.3:
        shape = rng.permutation([9, 150, 130])  # an output larger than NumPy's buffer
    # Small integers sum exactly in float32, so any other result has been rounded on the way.
    values = rng.integers(-2, 5, shape).astype(float)
    axis = tuple(np.flatnonzero(rng.random(3) < 0.5).tolist())
    options = {"axis": axis, "keepdims": rng.random() < 0.5}
    if rng.random() < 0.3:
        options["initial"] = 3
    if rng.random() < 0.3:
        options["where"] = rng.random(shape) < 0.9
    expected = np.asarray(values.sum(**options))
    x = scrambled(values.astype(model.type), rng)
    with np.errstate(over="ignore"):
        assert np.array_equal(
            model.decode(x.sum(dtype=model.type, **options)), model.round(expected)
        )
        out = scrambled(np.zeros(expected.shape, model.type), rng)
        assert x.sum(out=out, **options) is out
    assert np.array_equal(model.decode(out), model.round(expected))


@pytest.mark.parametrize("options", [{}, {"initial": 0}])
@pytest.mark.parametrize("seed", range(8))
def test_a_buffered_out_rounds_once(options, seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(0, 200, (30, 130, 90)).astype(float)
    out = scrambled(np.zeros((130, 90), nf.bf16), rng)
    values.astype(nf.bf16).sum(axis=0, out=out, **options)
    assert np.array_equal(BF16.decode(out), BF16.round(values.sum(axis=0)))


def test_result_dtypes(model):
    x = np.ones((3, 2), model.type)
    wide = model.type if model is BF16 else np.float32
    for function in (np.sum, np.prod, np.cumsum, np.cumprod, np.mean, np.var, np.std):
        assert function(x).dtype.type is function(x, axis=0).dtype.type is wide
    assert np.add.reduceat(x, [0, 2]).dtype.type is wide
    assert (
        x.max().dtype.type
        is x.min(axis=0).dtype.type
        is x.prod(dtype=model.type).dtype.type
        is model.type
    )
    assert x.sum(dtype=np.float64).dtype == np.float64


@pytest.mark.parametrize("length", [0, 1, 31, 33, 127, 129, 447, 2049, 300_001])
@pytest.mark.usefixtures("quietly")
def test_a_run_sums_in_float32_or_better(any_model, length, rng):
    candidates = any_model.everything[np.abs(any_model.values) <= any_model.max]
    x = rng.choice(candidates, length)
    exact, size = any_model.decode(x).sum(), np.abs(any_model.decode(x)).sum()
    if length or any_model.subnormals != "none":
        low, high = any_model.round([exact - size * 2e-6, exact + size * 2e-6])
        result = float(x.sum(dtype=any_model.type))
        assert low <= result <= high or np.isnan([low, high]).any()


def test_a_long_sum_does_not_drift():
    count = 28_000_000
    for dtype in (nf.bf16, nf.f16):
        x = np.full(count, 0.1, dtype)
        assert float(x.sum()) == pytest.approx(
            count * float(x[0]), rel=2**-8 if dtype is nf.bf16 else 1e-4
        )


def test_cumsum_reduceat_and_prod_carry_wide_totals(rng):
    values = rng.integers(0, 9, (700, 5)).astype(float)
    x = values.astype(nf.bf16)
    for call in [
        np.cumsum,
        lambda a: np.cumsum(a, axis=0),
        lambda a: np.cumsum(a[::-1, ::2], axis=0),
        lambda a: np.add.reduceat(a, [0, 300, 301, 650]),
    ]:
        assert np.array_equal(BF16.decode(call(x)), BF16.round(call(values)))
    factors = np.full((400, 3), 1 + 2**-7)
    for axis in (0, None):
        assert_same(BF16.decode(factors.astype(nf.bf16).prod(axis)), BF16.round(factors.prod(axis)))


def test_in_place_adds_and_add_at_stay_element_wise():
    x = np.full(4, 256, nf.bf16)
    for _ in range(5):
        x += np.ones(4, nf.bf16)
    np.add.at(x, [0] * 5, np.ones(5, nf.bf16))
    assert x.tolist() == [256] * 4


@pytest.mark.parametrize("axis", [None, 0])
def test_sums_of_special_values(axis):
    def total(*special):
        x = np.ones((500, 2), nf.bf16)
        x[: len(special), 0] = special
        flags, result = raised_flags(lambda: x.sum(axis))
        return str(result.flat[0]), flags

    assert total(np.nan) == ("nan", set())
    assert total(np.inf) == ("inf", set())
    assert total(np.inf, -np.inf) == ("nan", {"invalid"})
    assert total(3e38, 3e38) == ("inf", {"overflow"})


@pytest.mark.parametrize("length", [1, 5, 32, 65, 2048, 5000, 300_000])
def test_extremes(any_model, length, rng):
    for candidates in (any_model.everything, any_model.everything[~np.isnan(any_model.values)]):
        x = rng.choice(candidates, length)
        for part in (x, x[::-3]):
            values = any_model.decode(part)
            assert (part.argmax(), part.argmin()) == (values.argmax(), values.argmin())
            for ufunc in (np.maximum, np.minimum, np.fmax, np.fmin):
                np.testing.assert_equal(float(ufunc.reduce(part)), ufunc.reduce(values))
            assert (part.any(), part.all()) == (values.any(), values.all())
            assert np.count_nonzero(part) == np.count_nonzero(values)


@pytest.mark.parametrize("length", [513, 1025, 2049, 4097, 9000])
def test_a_lone_extreme_is_found_among_values_of_one_sign(any_model, length, rng):
    everything, values = any_model.everything, any_model.values
    nans = everything[np.isnan(values)]
    for crowd in (everything[values > 0], everything[values < 0]):
        for lone in (*nans[:1], *nans[-1:], *rng.choice(everything, 4)):
            x = rng.choice(crowd[:3] if crowd.size else everything, length)
            x[rng.choice([0, length - 1, rng.integers(length)])] = lone
            exact = any_model.decode(x)
            assert (x.argmax(), x.argmin()) == (exact.argmax(), exact.argmin())
            np.testing.assert_equal([float(x.max()), float(x.min())], [exact.max(), exact.min()])


def test_fmax_finds_the_lowest_value_among_nans(model):
    x = np.array([np.nan if model.nan != "none" else model.max] * 70, model.type)
    x[40] = lowest = np.nanmin(model.values)
    assert np.fmin.reduce(x) == lowest
    if model.nan != "none":
        assert np.fmax.reduce(x) == lowest


@pytest.mark.parametrize(
    "ufunc", [np.subtract, np.hypot, np.logaddexp, np.maximum], ids=lambda f: f.__name__
)
def test_other_folds(ufunc, rng):
    x = rng.standard_normal(600).astype(nf.bf16)
    assert_same(BF16.decode(ufunc.accumulate(x)), BF16.round(ufunc.accumulate(BF16.decode(x))))
    assert_same(BF16.decode(ufunc.reduce(x)), BF16.round(ufunc.reduce(BF16.decode(x))))


def test_empty_reductions():
    empty = np.empty((0, 2), nf.bf16)
    assert (empty.sum(), empty.prod(axis=0).tolist(), empty.max(initial=2)) == (0, [1, 1], 2)
    with pytest.raises(ValueError, match="no identity"):
        empty.max()

"""What users of narrow floats run into elsewhere, with the right answers."""

from fractions import Fraction

import pytest
import scipy.special

import narrowfloat as nf
import numpy as np

bf, e4, e8, f4 = nf.bf16, nf.float8_e4m3fn, nf.float8_e8m0fnu, nf.float4_e2m1fn


def test_the_first_example():
    x = np.array([1.5, 2.25], dtype=bf)
    assert (x * x + 1).astype(np.float32).tolist() == [3.25, 6.0625]


def test_sums_and_moments_of_ones(model):
    assert np.ones(4096, model.type).sum() == 4096
    assert np.ones((4096, 4), model.type).sum(axis=0).tolist() == [4096] * 4
    ones = np.ones(1024, model.type)
    assert (ones.mean(), ones.std(), ones.var()) == (1, 0, 0)


@pytest.mark.parametrize("dtype", [bf, nf.f16, nf.float8_e5m2, e4])
def test_softmax_sums_to_one(dtype):
    assert scipy.special.softmax(np.zeros(2048, dtype)).sum() == 1


def test_nan_functions(model):
    if model.nan == "none":
        assert np.nansum(np.ones(3, model.type)) == 3
        return
    x = np.array([1, np.nan, 2], model.type)
    assert np.isnan(np.median(x))
    assert (np.nanmax(x), np.nanmin(x), np.nanmedian(x), np.nanprod(x)) == (2, 1, 1.5, 2)
    if model.subnormals == "none":  # NumPy writes zeros over the NaNs, in the array's dtype
        x = x.astype(np.float32)
    assert (np.nansum(x), np.nanmean(x)) == (3, 1.5)
    assert np.nanstd(x if model.signed else x.astype(np.float32)) == 0.5
    assert np.nan_to_num(x).tolist() == [1, 0, 2]
    assert np.nancumsum(x).tolist() == [1, 1, 3]


def test_histogram_with_wide_edges(model, rng):
    weights = np.abs(rng.standard_normal(5000)).astype(model.type)
    edges = np.linspace(float(weights.min()), float(weights.max()), 257)
    counts = np.histogram(weights, edges)[0]
    assert counts.sum() == weights.size
    assert np.array_equal(counts, np.histogram(weights.astype(np.float32), edges)[0])


def test_histogram_with_few_bins(rng):
    weights = rng.standard_normal(5000).astype(bf)
    assert np.histogram(weights, 10)[0].sum() == weights.size


def test_is_floating_and_keeps_its_dtype(model):
    a = np.ones((2, 2), model.type)
    assert np.issubdtype(model.type, np.floating)
    assert np.clip(a, 0, 1).dtype.type is (2.0 * a).dtype.type is (a + 1).dtype.type is model.type


def test_scalars_out_of_reach_count_at_their_true_value():
    assert (e4(448) < 1000, f4(6) == 100, e8(1) > 0) == (True, False, True)
    assert float(e4(448) / 1000.0) == 0.4375
    assert (np.array([448], e4) / 1000.0).tolist() == [0.4375]
    assert bf(0.1) == 0.1


def test_mixed_dtypes_lose_nothing():
    assert repr(f4(6) * e4(448)) == "np.float32(2688.0)"
    assert not np.can_cast(np.uint8, f4)
    assert f4(1) + np.int8(100) == 101


def test_overflow_obeys_errstate():
    for overflow in (
        lambda: np.float32([1e6]).astype(e4),
        lambda: e4(1e6),
        lambda: np.array([1e6], e4),
        lambda: e4(448) * 2,
    ):
        with np.errstate(over="raise"), pytest.raises(FloatingPointError, match="overflow"):
            overflow()
        with pytest.warns(RuntimeWarning, match="overflow"):
            overflow()


def test_text_and_exact_numbers():
    assert nf.to_bits(bf("1.00390625000000000001")) == 0x3F81
    assert np.array(["1.5"], bf).astype(str).tolist() == ["1.5"]
    assert (round(bf(2.5)), float(bf(Fraction(1, 3)))) == (2, 0.333984375)


def test_high_bits_of_a_byte_are_ignored():
    assert np.uint8(0x12).view(f4) == 1


def test_controlled_casts_and_packing():
    assert nf.cast(900, e4, saturate=True) == 448
    assert nf.cast(2.5, e8, rounding="up") == 4
    assert nf.cast(np.full(10**5, 2.125), e4, rounding="stochastic", rng=0).mean() == pytest.approx(
        2.125, abs=0.002
    )
    assert nf.pack(np.ones(8, f4)).nbytes == 4

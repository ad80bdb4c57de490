import pytest

import narrowfloat as nf
import numpy as np


def test_distance_counts_the_values_between(any_model, rng):
    a, b = rng.choice(any_model.everything[~np.isnan(any_model.values)], (2, 500))
    values = np.unique(any_model.values[~np.isnan(any_model.values)])
    expected = np.abs(
        np.searchsorted(values, any_model.decode(a)) - np.searchsorted(values, any_model.decode(b))
    )
    has_infinity = np.isinf(any_model.decode(a)) | np.isinf(any_model.decode(b))
    expected = np.where(has_infinity & (expected > 0), np.inf, expected)
    assert np.array_equal(nf.testing.ulp_distance(a, b), expected)


def test_nans_and_wider_references():
    x = np.array([np.nan, np.nan, -0.0, 1], nf.bf16)
    assert nf.testing.ulp_distance(x, [np.nan, 1, 0, 1.016]).tolist() == [0, np.inf, 0, 2]
    with pytest.raises(TypeError, match="bfloat16 and float16"):
        nf.testing.ulp_distance(x, x.astype(nf.f16))


def test_a_failure_shows_the_worst_with_their_bits():
    a = np.ones((2, 2), nf.bf16)
    b = nf.from_bits(nf.to_bits(a) + np.uint16([[0, 1], [9, 2]]), nf.bf16)
    nf.testing.assert_max_ulp(a, b, maxulp=9)
    with pytest.raises(AssertionError) as failure:
        nf.testing.assert_max_ulp(a, b)
    assert str(failure.value).splitlines() == [
        "2 of 4 bfloat16 elements are more than 1 ulp apart:",
        "  [1, 0]: 1.0 (0x3f80) and 1.0703125 (0x3f89), 9 ulp",
        "  [1, 1]: 1.0 (0x3f80) and 1.015625 (0x3f82), 2 ulp",
    ]
    with pytest.raises(AssertionError, match="shapes differ"):
        nf.testing.assert_max_ulp(a, a[0])


def test_a_reference_that_the_format_cannot_hold_fails():
    with pytest.raises(AssertionError) as failure:
        nf.testing.assert_max_ulp(np.array([0, 6], nf.float4_e2m1fn), [np.nan, 1e6], maxulp=0)
    assert str(failure.value).splitlines()[1:] == [
        "  [0]: 0.0 (0x00) and nan (outside the format), inf ulp",
        "  [1]: 6.0 (0x07) and 1000000.0 (outside the format), inf ulp",
    ]
    six = nf.float4_e2m1fn(6)
    assert nf.testing.ulp_distance(six, [6.99, 7]).tolist() == [0, np.inf]
    assert nf.testing.ulp_distance(-six, -7) == np.inf


def test_a_negative_reference_is_outside_an_unsigned_format():
    unsigned = nf.define_format("ulps_unsigned", 3, 2, signed=False, infinity=False, nan="none")
    assert nf.testing.ulp_distance(unsigned(0), [-5.0, -0.0]).tolist() == [np.inf, 0]


def test_overflow_matches_the_largest_value_only_when_saturating(any_model):
    largest = np.finfo(any_model.type).max
    beyond = [float(largest) * 4, np.inf]
    for pair in [(largest, beyond), (beyond, largest)]:
        assert nf.testing.ulp_distance(*pair).tolist() == [np.inf, np.inf]
        nf.testing.assert_max_ulp(*pair, maxulp=0, saturate=True)
    assert nf.testing.ulp_distance(largest, np.nan, saturate=True) == np.inf


@pytest.mark.parametrize("dtype", [nf.bf16, np.float16, np.float32])
def test_infinity_is_not_near_the_largest_value(dtype):
    largest, infinity = np.finfo(dtype).max, dtype(np.inf)
    nf.testing.assert_max_ulp(infinity, 1e300, maxulp=0)
    nf.testing.assert_max_ulp(largest, infinity, maxulp=0, saturate=True)
    for reference, saturate in [(largest, False), (-infinity, False), (infinity, True)]:
        with pytest.raises(AssertionError, match="inf ulp"):
            nf.testing.assert_max_ulp(infinity, reference, saturate=saturate)


def test_float32_results(rng):
    a, b = rng.standard_normal((2, 500), np.float32)
    b = np.copysign(b, a)
    expected = abs(a.view(np.int32).astype(np.int64) - b.view(np.int32))
    assert np.array_equal(nf.testing.ulp_distance(a, b), expected)
    assert nf.testing.ulp_distance(np.float32(-(2.0**-149)), 2.0**-148) == 3
    with pytest.raises(AssertionError, match=r"\(0x3f800000\) and .* \(0x3f800002\), 2 ulp"):
        nf.testing.assert_max_ulp(np.float32([1]), [1 + 2**-22])
    with pytest.raises(TypeError, match="float64 and float64"):
        nf.testing.ulp_distance([1.0], [1.0])


def test_the_worst_are_found_in_any_piece_and_layout():
    a = np.ones((700, 900), nf.bf16)
    reference = np.ones((900, 700), ">f8").T
    reference[:, 5] = 1 + 2**-6
    reference[650, 1], reference[2, 899], reference[400, 0] = 2, 4, 2
    assert nf.testing.ulp_distance(a, reference).sum() == 700 * 2 + 128 + 256 + 128
    with pytest.raises(AssertionError, match="703 of 630000") as raised:
        nf.testing.assert_max_ulp(a, reference)
    places = [line.split(":")[0].strip() for line in str(raised.value).splitlines()[1:6]]
    assert places == ["[2, 899]", "[400, 0]", "[650, 1]", "[0, 5]", "[1, 5]"]


def test_memory_is_bounded(peak_heap):
    a, b = np.ones((4000, 2000), nf.bf16), np.ones((2000, 4000), np.float32).T
    assert peak_heap(lambda: nf.testing.assert_max_ulp(a, b)) < 3_000_000
    assert peak_heap(lambda: nf.testing.ulp_distance(a, b)) < 8 * a.size + 3_000_000


def test_atol_excuses_small_differences(rng):
    reference = rng.normal(size=1000) * 1e-3
    result = (reference + rng.normal(size=1000) * 1e-5).astype(nf.bf16)
    far = nf.testing.ulp_distance(result, reference) > 1
    count = np.sum(far & ~np.isclose(result.astype(float), reference, rtol=0, atol=2e-5))
    assert 0 < count < far.sum()
    with pytest.raises(AssertionError, match=f"^{count} of 1000 .* 1 ulp and more than 2e-05"):
        nf.testing.assert_max_ulp(result, reference, atol=2e-5)
    nf.testing.assert_max_ulp(result, reference, atol=1e-4)
    with pytest.raises(AssertionError, match="inf ulp"):
        nf.testing.assert_max_ulp(result, np.nan, atol=1)
    with pytest.raises(ValueError, match="atol must be zero or more"):
        nf.testing.assert_max_ulp(result, result, atol=-1)


@pytest.mark.parametrize(
    ("spoilt", "box", "pattern"),
    [
        (np.s_[1, 16:32, 8:16], "1:2, 16:32, 8:16", "fill 1 tile of 16 x 8: [1:2, 16:32, 8:16]."),
        (np.s_[:, 96:, 64:], "0:2, 96:100, 64:70", "fill 2 tiles of 32 x 64: [0:1, 96:100, 64:70]"),
        (np.s_[0, [3, 50]], "0:1, 3:51, 0:70", "fill 2 whole rows: [0:1, 3:4, 0:70], [0:1, 50:51"),
        (np.s_[0, 32:48], "0:1, 32:48, 0:70", "fill 16 whole rows: [0:1, 32:48, 0:70]."),
        (np.s_[1, :, 69], "1:2, 0:100, 69:70", "fill 1 whole column: [1:2, 0:100, 69:70]."),
        (np.s_[1], "1:2, 0:100, 0:70", "fill 1 whole matrix"),
        (np.s_[0, 7, ::2], "0:1, 7:8, 0:69", "fill 50% of 1 whole row: [0:1, 7:8, 0:70]."),
    ],
)
def test_a_failure_says_where(spoilt, box, pattern):
    result = np.ones((2, 100, 70), nf.bf16, order="F")
    result[spoilt] = 2
    with pytest.raises(AssertionError) as failure:
        nf.testing.assert_max_ulp(result, 1.0)
    *_, where, how = str(failure.value).splitlines()
    assert where == f"The bad elements lie within [{box}] of shape (2, 100, 70)."
    assert how.startswith(f"They {pattern}")


@pytest.mark.parametrize("share", [0.002, 0.1, 0.9])
def test_scattered_failures_are_not_called_tiles(rng, share):
    with pytest.raises(AssertionError, match="They form no rows, columns or tiles"):
        nf.testing.assert_max_ulp(np.float32(rng.random((200, 90)) < share), 0.0)

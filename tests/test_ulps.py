import pytest

import narrowfloat as nf
import numpy as np


def test_distance_counts_the_values_between(any_model, rng):
    a, b = rng.choice(any_model.everything[~np.isnan(any_model.values)], (2, 500))
    values = np.unique(any_model.values[~np.isnan(any_model.values)])
    expected = np.abs(
        np.searchsorted(values, any_model.decode(a)) - np.searchsorted(values, any_model.decode(b))
    )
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

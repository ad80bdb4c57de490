"""Seeded factors for the tests of `nf.emulate_matmul`."""

import narrowfloat as nf
import numpy as np


def random_codes(rng, shape, dtype):
    """Any value of the format, infinities and NaNs included."""
    dtype = np.dtype(dtype)
    codes = rng.integers(1 << nf.finfo(dtype).bits, size=shape)
    return codes.astype(f"u{dtype.itemsize}").view(dtype)


def varied(rng, shape, dtype):
    """Rows of every kind: ordinary, tiny, huge, sparse, zero, and with infinities and NaNs."""
    info = nf.finfo(dtype)
    tiny, top = float(info.smallest_normal), float(info.max)
    sizes = [1, 1, tiny, tiny / 8, tiny**0.5 / 16, tiny**0.5 / 300, top**0.5 / 2, top / 4, 0, 1]
    x = rng.standard_normal(shape) * np.resize(sizes, shape[0])[:, None]
    x[1::3] *= rng.random(x[1::3].shape) < 0.1
    x[-3:, 5] = [np.inf, -np.inf, np.nan]
    x[-3, -1] = -np.inf
    with np.errstate(all="ignore"):
        x = x.astype(dtype)
    x[-4] = random_codes(rng, shape[1], dtype)
    return x


def assert_same_bits(actual, expected):
    assert actual.dtype == expected.dtype
    assert actual.shape == expected.shape
    codes = f"u{actual.itemsize}"
    np.testing.assert_array_equal(actual.view(codes), expected.view(codes))

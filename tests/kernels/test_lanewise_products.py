"""Convolutions, dots of rows or of columns, and thin products."""

import itertools

import pytest

import narrowfloat as nf
import numpy as np

pytestmark = pytest.mark.parametrize("dtype", [nf.bf16, nf.f16, nf.float8_e5m2])


def check(call, dtype, *operands):
    """The operands are small integers, so that float32 adds their products exactly."""
    result = call(*(x.astype(dtype) for x in operands))
    with np.errstate(invalid="ignore"):  # OpenBLAS may multiply an infinity by its own padding
        expected = call(*(x.astype(float) for x in operands)).astype(result.dtype)
    np.testing.assert_array_equal(result.astype(float), expected.astype(float), strict=True)


def down_columns(a, b):
    return np.einsum("ij,ij->j", a, b)


def test_convolutions(dtype, rng):
    lengths = [1, 2, 31, 128, 129, 1024, 1025, 1040, 2500]
    for n, m, mode in itertools.product(lengths, lengths, ["valid", "same", "full"]):
        a, v = rng.integers(-3, 4, n), rng.integers(-3, 4, m)
        check(lambda a, v, mode=mode: np.correlate(a, v, mode), dtype, a, v)
        check(lambda a, v, mode=mode: np.convolve(a, v, mode), dtype, a, v)


def test_dots_down_columns(dtype, rng):
    for shape in [(2, 2), (5000, 3), (70, 100), (1030, 33), (9, 1024), (9, 2100), (0, 5)]:
        a, b = rng.integers(-3, 4, (2, *shape))
        check(down_columns, dtype, a, b)
        check(lambda a, b: down_columns(a[::-1, 1:], b[:, :0:-1]), dtype, a, b)


@pytest.mark.parametrize("depth", [11, 12, 16, 17, 31, 33, 64, 100, 1024, 1025, 4096, 4097])
def test_dots_along_rows(dtype, depth, rng):
    a, b = rng.integers(-3, 4, (2, 300 if depth < 1000 else 5, depth))
    check(np.vecdot, dtype, a, b)
    check(lambda a, b: np.vecdot(a[::-1, 1:], b[:, :0:-1]), dtype, a, b)
    check(lambda a, b: np.vecdot(a, b.astype(np.float32)), dtype, a, b)
    check(np.dot, dtype, a[0], b[0])


def test_thin_products(dtype, rng):
    for rows, depth, columns in itertools.product([256, 513, 1700], [1, 3, 8], [1, 2, 3, 8]):
        a, b = rng.integers(-3, 4, (rows, depth + 1)), rng.integers(-3, 4, (depth, columns))
        check(np.dot, dtype, a[:, 1:], b)
        check(lambda a, b: np.dot(a[::-1, 1:], b[::-1]), dtype, a, b)


def test_sums_that_are_not_finite(dtype):
    a = np.ones((3000, 3))
    a[5, 0], a[2000, 1] = np.inf, np.nan
    check(lambda a: np.dot(a, a[:3]), dtype, a)
    check(down_columns, dtype, a, a)
    check(lambda a: np.vecdot(a, a), dtype, a.reshape(-1, 50))
    check(lambda a: np.convolve(a[:, 1], a[:9, 0]), dtype, a)


def test_threads_change_nothing(dtype, rng, set_threads):
    a = rng.standard_normal((300_000, 3)).astype(dtype)
    wide = a.reshape(100, -1)
    results = []
    for threads in (1, 3):
        set_threads(threads)
        products = np.dot(a, a[:3]), np.convolve(a[:, 0], a[:50, 1]), down_columns(wide, wide)
        products += (np.vecdot(a.reshape(-1, 100), a.reshape(-1, 100)),)
        results.append([product.tobytes() for product in products])
    assert results[0] == results[1]

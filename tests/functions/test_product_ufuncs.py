"""matmul, vecdot, matvec and vecmat: mixed integers, `out=`, `dtype=`, and long products."""

import ml_dtypes
import pytest
from oracle import RANGES

import narrowfloat as nf
import numpy as np

# The axes of each operand, where k is summed.
PRODUCTS = {
    "matmul": (np.matmul, "nk", "km"),
    "matmul of stacks": (np.matmul, "b1nk", "ckm"),
    "matmul of vectors": (np.matmul, "k", "k"),
    "matrix @ vector": (np.matmul, "nk", "k"),
    "vector @ matrix": (np.matmul, "k", "bkm"),
    "vecdot": (np.vecdot, "n1k", "mk"),
    "matvec": (np.matvec, "nk", "mk"),
    "vecmat": (np.vecmat, "nk", "km"),
}
each_product = pytest.mark.parametrize("product", PRODUCTS.values(), ids=PRODUCTS)
NARROW = [getattr(nf, name) for name in RANGES]


def shapes_of(product, n=3, k=100, m=2):
    lengths = {"n": n, "k": k, "m": m, "b": 2, "c": 3, "1": 1}
    return [[lengths[letter] for letter in axes] for axes in product[1:]]


def extreme(dtype):
    if dtype is np.bool_:
        return 1
    limits = ml_dtypes.iinfo(np.dtype(dtype).name)
    return max(-1000, limits.min) if limits.min else min(1000, limits.max)


@each_product
@pytest.mark.parametrize("depth", [100, 9001])
@pytest.mark.parametrize(
    "other", [*NARROW, ml_dtypes.uint4, *(np.dtype(c).type for c in "?bBhHiIq")]
)
def test_mixed_integers_do_not_wrap(product, depth, other):
    left, right = shapes_of(product, k=depth)
    for ours in NARROW:
        exact = extreme(ours) * extreme(other) * depth
        dtype = np.int64 if other in (np.uint32, np.longlong) else np.int32
        for types in ((ours, other), (other, ours)):
            a, b = (
                np.full(left, extreme(types[0]), types[0]),
                np.full(right, extreme(types[1]), types[1]),
            )
            result = product[0](a, b)
            assert result.dtype == np.dot(a.ravel()[:1], b.ravel()[:1]).dtype == dtype
            assert np.all(result == exact)


@each_product
@pytest.mark.parametrize("out_type", [np.float32, np.float64, np.complex64, nf.float16, np.float16])
def test_a_total_is_rounded_only_to_out(product, out_type):
    a, b = (np.ones(shape, nf.bf16) for shape in shapes_of(product, k=257))
    for call in (lambda out: product[0](a, b, out), lambda out: product[0](a, b, out=(out,))):
        out = np.zeros(product[0](a, b).shape, out_type)
        assert call(out) is out
        assert np.all(out.astype(complex) == 257)


def test_a_total_is_not_rounded_twice_on_its_way_to_a_narrower_out():
    # In bfloat16 this would be 17, which is a tie between e4m3fn's 16 and 18.
    terms, out = np.array([17, 2.0**-10], nf.bf16), np.zeros((), nf.float8_e4m3fn)
    assert np.vecdot(terms, np.ones(2, nf.bf16), out=out) == 18


@each_product
@pytest.mark.parametrize("dtype", [nf.complex32, nf.bcomplex32, nf.int4, nf.uint2])
def test_dtype_may_be_any_of_our_types(product, dtype, rng):
    is_complex = issubclass(dtype, np.complexfloating)
    a, b = (
        rng.integers(0, 4, shape) * (1 + 1j if is_complex else 1) for shape in shapes_of(product)
    )
    expected = np.asarray(product[0](a, b)).astype(dtype)
    result = product[0](a.astype(dtype), b.astype(dtype), dtype=dtype)
    assert result.dtype.type is dtype
    assert isinstance(result, np.ndarray) == (expected.ndim > 0)
    assert np.asarray(result).tobytes() == expected.tobytes()


@each_product
@pytest.mark.parametrize(
    "types",
    [
        (nf.int4, nf.uint4),
        (np.uint8, nf.int4),
        (nf.int4, np.int64),
        (nf.int4, np.float32),
        (nf.bf16, np.float64),
        (nf.complex32, nf.bcomplex32),
    ],
    ids=str,
)
@pytest.mark.parametrize("sides", [(3, 400_003, 2), (701, 5, 1603)])
def test_products_long_enough_to_be_cut(product, types, sides, rng):
    is_complex = issubclass(types[0], np.complexfloating)
    a, b = (
        rng.integers(0, 3, shape) + (1j * rng.integers(0, 3, shape) if is_complex else 0.0)
        for shape in shapes_of(product, *sides)
    )
    expected = product[0](a, b)
    a, b = a.astype(types[0]), b.astype(types[1])
    result = product[0](a, b)
    assert isinstance(result, np.ndarray) == isinstance(expected, np.ndarray)
    assert (result.shape, result.dtype) == (expected.shape, np.vdot(a.flat[0], b.flat[0]).dtype)
    assert np.array_equal(result, expected)


def test_a_long_product_may_overwrite_its_operand(rng):
    values = rng.integers(-8, 8, (300, 300))
    x = values.astype(nf.int4)
    x @= x
    assert np.array_equal(x, (values @ values).astype(nf.int4))


def test_mistaken_calls_get_numpys_errors():
    x = np.ones((50, 60), nf.int4)
    with pytest.raises(ValueError, match="mismatch in its core dimension"):
        x @ x
    with pytest.raises(ValueError, match="mismatch in its core dimension"):
        np.matmul(x, x.T, out=np.empty((50, 51), np.int32))
    with pytest.raises(TypeError, match="Cannot cast"):
        np.matmul(x.astype(nf.bf16), x.T, out=np.empty((50, 50), np.int32))


@pytest.mark.parametrize("function", [np.correlate, np.convolve])
@pytest.mark.parametrize("mode", ["valid", "same", "full"])
@pytest.mark.parametrize("lengths", [(70_001, 2050), (2050, 70_001), (9000, 8001)])
@pytest.mark.parametrize("dtype", [nf.int4, nf.complex32])
def test_long_correlations(function, mode, lengths, dtype, rng):
    a, v = (rng.integers(0, 4, n) + 1j * rng.integers(0, 4, n) for n in lengths)
    if dtype is nf.int4:
        a, v = a.real.copy(), v.real.copy()
    assert np.array_equal(function(a.astype(dtype), v.astype(dtype), mode), function(a, v, mode))

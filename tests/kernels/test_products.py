import ml_dtypes
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from layouts import scrambled
from oracle import BUILTIN, assert_same, raised_flags

import narrowfloat as nf
import numpy as np

BF16 = BUILTIN["bfloat16"]
SIZES = st.sampled_from([0, 1, 1, 2, 3, 5, 8, 9, 16, 31, 64, 97, 130, 577, 1200])
KINDS = st.sampled_from(
    [nf.bf16, nf.bf16, nf.f16, np.float32, *(nf.formats[name] for name in BUILTIN)]
)


def draw(rng, shape, dtype):
    values = rng.standard_normal(shape)
    if np.finfo(dtype).min >= 0:
        values = np.abs(values) + 0.1
    return values.astype(dtype)


def assert_within_bound(result, a, b):
    """Within the error of any float32 summation, and then of one rounding to the result's dtype."""
    x, y = a.astype(np.float64), b.astype(np.float64)
    exact, size = x @ y, np.abs(x) @ np.abs(y)
    info = np.finfo(result.dtype)
    tiny = float(info.smallest_subnormal) + a.shape[-1] * 2.0**-149
    bound = (
        (a.shape[-1] + 1) * 2.0**-24 * size + 2.0 ** -(info.nmant + 1) * np.abs(exact) * 1.01 + tiny
    )
    assert result.shape == exact.shape
    finite = np.isfinite(exact)
    assert (np.abs(result.astype(np.float64) - exact) <= bound)[finite].all()
    assert_same(result.astype(np.float64)[~finite], exact[~finite])


@settings(max_examples=300)
@given(SIZES, SIZES, SIZES, KINDS, KINDS, st.booleans(), st.integers(0, 2**32))
def test_any_shape_layout_and_formats(rows, depth, columns, left, right, same, seed):
    rng = np.random.default_rng(seed)
    a, b = (
        draw(rng, (min(rows, 577), depth), left),
        draw(rng, (depth, columns), left if same else right),
    )
    result = scrambled(a, rng) @ scrambled(b, rng)
    assert_within_bound(result, a, b)
    out = scrambled(np.zeros_like(result), rng)
    assert_within_bound(np.matmul(a, b, out=out), a, b)


@pytest.mark.parametrize(
    "shape", [(1, 9000, 70), (8, 5000, 2100), (1300, 900, 700), (390, 800, 2100), (1, 300_000, 1)]
)
@pytest.mark.parametrize("dtype", [nf.bf16, nf.f16, nf.float8_e4m3fn])
@pytest.mark.parametrize("orders", ["CC", "CF", "FC"])
def test_small_integers_multiply_exactly_across_blocks(shape, dtype, orders, rng):
    a, b = (
        rng.integers(-3, 4, shape[:2]).astype(np.float32),
        rng.integers(-3, 4, shape[1:]).astype(np.float32),
    )
    result = np.matmul(a.astype(dtype, orders[0]), b.astype(dtype, orders[1]), dtype=np.float32)
    assert np.array_equal(result, a @ b)


@pytest.mark.parametrize("rows", [1, 3, 20])
def test_every_code_is_decoded(any_model, rows):
    weights = np.zeros((len(any_model.codes), 70), any_model.code_dtype).view(any_model.type)
    weights[:, 5] = any_model.everything
    picker = np.zeros((rows, 70), np.float32)
    picker[:, 5] = 1
    for matrix in (weights.T, weights.T.copy()):
        np.testing.assert_array_equal((picker @ matrix)[-1], any_model.values)


@pytest.mark.parametrize("rows", [1, 6, 40])
@pytest.mark.parametrize(
    "scales", [(2.0**-130, 2.0**100), (2.0**100, 2.0**-130), (2.0**-68, 2.0**-68)]
)
def test_subnormal_inputs_and_products_count(rows, scales, rng):
    a = (rng.integers(1, 8, (rows, 90)) * scales[0]).astype(nf.bf16)
    b = (rng.integers(1, 8, (90, 70)) * scales[1]).astype(nf.bf16)
    exact = BF16.decode(a) @ BF16.decode(b)
    for weights in (b, np.asfortranarray(b)):
        assert np.array_equal(np.matmul(a, weights, dtype=np.float32), exact)


@pytest.mark.parametrize("rows", [1, 400])
@pytest.mark.parametrize("orders", ["CC", "CF", "FC", "FF"])
def test_a_lone_subnormal_counts_wherever_it_lies(rows, orders, rng):
    depth, columns = 832, 600
    for _ in range(8):
        i, p, j = (rng.integers(n) for n in (rows, depth, columns))
        for x, y in [(2.0**-130, 2.0**10), (2.0**10, 2.0**-130)]:
            a = np.zeros((rows, depth), nf.bf16, orders[0])
            b = np.zeros((depth, columns), nf.bf16, orders[1])
            a[i, p], b[p, j] = x, y
            assert (a @ b)[i, j] == 2.0**-120


@pytest.mark.parametrize("rows", [1, 40])
@pytest.mark.parametrize("dtype", [nf.bf16, np.float32])
def test_a_lone_unusual_sum_is_rounded_and_flagged(rows, dtype):
    a, b = np.ones((rows, 1), nf.bf16), np.ones((1, 192), nf.bf16)
    for value, flags in [(2.0**-65, set()), (2.0**65, {"overflow"})]:
        a[-1], b[0, 100] = value, value
        raised, result = raised_flags(lambda: np.matmul(a, b, dtype=dtype))
        with np.errstate(over="ignore"):
            assert_same(result, (a.astype(float) @ b.astype(float)).astype(dtype))
        assert raised == flags


@pytest.mark.parametrize("rows", [1, 5, 30])
@pytest.mark.parametrize("dtype", [nf.bf16, nf.f16, nf.float8_e5m2])
@pytest.mark.usefixtures("quietly")
def test_infinities_and_nans_reach_only_their_own_results(rows, dtype, rng):
    a, b = draw(rng, (rows, 75), dtype), draw(rng, (75, 67), dtype)
    a[-1, -1], b[3, 4], b[74, 66], b[9, 20] = np.inf, np.nan, -np.inf, np.inf
    for weights in (b, np.asfortranarray(b)):
        assert_within_bound(a @ weights, a, b)


@pytest.mark.parametrize("size", [1, 4, 20])
def test_flags(size):
    def flags(x, y, dtype=nf.bf16):
        return raised_flags(lambda: np.full((size, 9), x, dtype) @ np.full((9, size), y, dtype))[0]

    assert flags(np.nan, 1) == flags(np.inf, 1) == flags(1, np.nan) == set()
    assert flags(1e30, 1e30) == flags(300, 300, nf.f16) == {"overflow"}
    assert flags(np.inf, 0) == {"invalid"}


def test_result_dtypes(model):
    x = np.ones((2, 2), model.type)
    kept = model.type if model.bits == 16 else np.float32
    for product in (np.matmul, np.vecdot, np.matvec, np.vecmat):
        assert product(x, x, dtype=np.float32).dtype == np.float32
        assert product(x, x, dtype=model.type).dtype.type is model.type
        assert product(x, x).dtype.type is kept
        assert product(x.astype(np.float32), x).dtype == np.float32
        assert product(x, x.astype(np.float64)).dtype == np.float64
    half = x.astype(nf.bf16)
    assert np.matmul(half, x, dtype=np.float32).dtype == np.float32
    assert (half @ x).dtype == np.result_type(half, x)


@pytest.mark.parametrize("dtype", [nf.bf16, nf.float8_e4m3fn])
def test_batches_and_the_other_products(dtype, rng):
    a, b = rng.integers(-2, 3, (5, 1, 4, 70)), rng.integers(-2, 3, (11, 70, 6))
    for call in [
        lambda a, b: a @ b,
        lambda a, b: a[:, 0, :1] @ b[0],
        lambda a, b: b[0].T @ b[..., :1],
        lambda a, b: a[0, 0, 0] @ b,
        lambda a, b: np.vecdot(a, b[:4, :, 0]),
        lambda a, b: np.vecdot(a, a),
        lambda a, b: np.matvec(a, b[..., 0]),
        lambda a, b: np.vecmat(a[:, :, 0], b),
        lambda a, b: np.dot(a, b[0]),
        lambda a, b: np.inner(a, b[0].T),
        lambda a, b: np.tensordot(a, b, (3, 1)),
        lambda a, b: np.vdot(a[0, 0, 0], b[0, :, 0]),
    ]:
        result = call(a.astype(dtype), b.astype(dtype))
        assert result.dtype.type is (dtype if dtype is nf.bf16 else np.float32)
        assert np.array_equal(result, call(a, b).astype(result.dtype))


def test_dot_accumulates_wide():
    ones = np.ones(4096, nf.bf16)
    assert np.dot(ones, ones) == np.inner(ones, ones) == ones @ ones == 4096


@pytest.mark.parametrize("rows", [np.float32, nf.bf16, np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize("weights", [nf.float8_e4m3fn, nf.bf16, nf.f16])
@pytest.mark.parametrize("dtype", [None, np.float32])
def test_weights_are_not_copied(peak_heap, rows, weights, dtype):
    x, w = np.ones((2, 2000), rows), np.ones((2000, 2000), weights)
    x[:, :20] @ w[:20, :20]  # the workspace is kept from here on
    assert peak_heap(lambda: np.matmul(x, w.T, dtype=dtype)) < 100_000
    if rows is not np.float32:
        assert peak_heap(lambda: nf.to_ml_dtypes(w) @ nf.asarray(x).T) < 100_000


def test_no_call_depends_on_those_before_it(python):
    code = """
        import itertools, random, sys, ml_dtypes, numpy as np, narrowfloat as nf
        types = [nf.bf16, nf.f16, nf.float8_e4m3fn, nf.float8_e5m2, np.float16, np.float32, np.int8,
                 ml_dtypes.bfloat16]
        ufuncs = [np.matmul, np.vecdot, np.add]
        calls = list(itertools.product(ufuncs, types, types, [None, *types]))
        order = list(range(len(calls)))
        random.Random(sys.argv[1]).shuffle(order)
        for i in order:
            ufunc, a, b, dtype = calls[i]
            try:
                result = ufunc(np.full((2, 2), 1.5).astype(a), np.full((2, 2), 3, b), dtype=dtype)
                calls[i] = type(result.dtype), result.tolist()
            except TypeError:
                calls[i] = None
        print(calls)
    """
    assert len({python(code, seed) for seed in range(3)}) == 1
    first_call = """
        import numpy as np, narrowfloat as nf
        print(np.matmul(np.ones(3, nf.bf16), np.ones(3, nf.float8_e4m3fn), dtype=nf.bf16))
    """
    assert python(first_call) == "3.0"


@pytest.mark.parametrize("dtype", [nf.bf16, nf.float8_e4m3fn])
def test_a_large_batch_of_tiny_products(dtype, rng):
    a, b = draw(rng, (1000, 3, 5), dtype), draw(rng, (1000, 5, 2), np.float32)
    a[300, 1, 1] = np.nan
    assert_within_bound(a @ b, a, b)
    assert_within_bound(a @ a.mT, a, a.mT)


@pytest.mark.parametrize("dtype", [nf.bf16, nf.f16, nf.float8_e4m3fn])
@pytest.mark.parametrize("shape", [(48, 32), (65, 700), (300, 260), (601, 40), (2100, 33)])
def test_a_matrix_times_its_transpose(dtype, shape, rng):
    values = rng.integers(-3, 4, shape).astype(np.float32)
    expected = values @ values.T
    for order in "CF":
        x = values.astype(dtype, order=order)
        assert np.array_equal(np.matmul(x, x.T, dtype=np.float32), expected)
    assert np.array_equal(x @ x[:-1].T, (x @ x.T)[:, :-1])
    out = np.empty(expected.shape, (x[0] @ x[0]).dtype, order="F")
    assert np.array_equal(np.matmul(x, x.T, out=out), expected.astype(out.dtype))


def test_a_symmetric_product_keeps_its_flags_and_bits_on_any_threads(rng, set_threads):
    x = rng.standard_normal((500, 300)).astype(nf.bf16)
    x[7, 5], x[400, 5] = np.inf, 0
    results = set()
    for threads in (1, 2, 3):
        set_threads(threads)
        with pytest.warns(RuntimeWarning, match="invalid value"):
            product = np.dot(x, x.T)
        assert np.argwhere(np.isnan(product)).tolist() == [[7, 400], [400, 7]]
        results.add(product.tobytes())
    assert len(results) == 1

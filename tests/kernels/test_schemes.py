"""Any scheme, against the same steps in plain NumPy and ml_dtypes."""

import itertools
import pickle

import ml_dtypes
import pytest

import narrowfloat as nf
import numpy as np

PRESETS = ["fp8_tensor", "fp8_channel", "fp8_block", "int8_channel", "int4_group"]
WIDE = [
    *(nf.quantize([1.0], name).scheme for name in PRESETS),
    nf.Scheme(nf.int4, 32, nf.bf16),
    nf.Scheme(nf.int4, 64, nf.float16, zero_point=True),
    nf.Scheme(nf.uint4, (2, 96), zero_point=True),
    nf.Scheme(np.uint8, (None, 1), zero_point=True),
    nf.Scheme(np.int8, 32, nf.bf16, zero_point=True),
    nf.Scheme(nf.int2, 3),
    nf.Scheme(nf.uint1, 7, zero_point=True),
    nf.Scheme(nf.float6_e2m3fn, (3, 5)),
    nf.Scheme(nf.float4_e2m1fn, (2, 3, 16), nf.bf16),
    nf.Scheme(nf.float8_e5m2, (None, None, None)),
    nf.Scheme(nf.float8_e4m3fn, 192, nf.bf16),
    nf.Scheme(nf.float16, 40),
]
NARROW = [
    nf.Scheme(nf.float4_e2m1fn, 64, nf.float8_e8m0fnu),
    nf.Scheme(nf.float8_e4m3fn, (32, 32), nf.float8_e8m0fnu),
    nf.Scheme(nf.float4_e2m1fn, (16, 16), nf.float8_e4m3fn),
    nf.Scheme(nf.int4, 32, nf.float8_e8m0fnu),
    nf.Scheme(nf.int4, 16, nf.float8_e4m3fn),
    nf.Scheme(nf.float8_e4m3fn, 16, nf.float8_e8m0fnu),
]
SHAPES = [(1,), (70_001,), (5, 7), (130, 300), (3, 5, 256), (2, 4500), (300, 1152)]


def peer(dtype):
    return getattr(np, dtype.type.__name__, None) or getattr(ml_dtypes, dtype.type.__name__)


def reduce_blocks(ufunc, x, extents):
    for axis, extent in enumerate(extents):
        x = ufunc.reduceat(x, np.arange(0, x.shape[axis], extent), axis)
    return x


def spread(each, extents, shape):
    return each[np.ix_(*(np.arange(size) // n for size, n in zip(shape, extents, strict=True)))]


def by_hand(x, scheme):
    """The scales, the zero points and the values."""
    extents, element = scheme.block_shape(x.shape), peer(scheme.element)
    low = reduce_blocks(np.minimum, x, extents).clip(max=0).astype(float)
    high = reduce_blocks(np.maximum, x, extents).clip(min=0).astype(float)
    is_integer = "int" in element.__name__
    limits = ml_dtypes.iinfo(element) if is_integer else ml_dtypes.finfo(element)
    least, most = float(limits.min), float(limits.max)
    reach = most - least if scheme.zero_point else (most - least) / 2
    scales = (high - low if scheme.zero_point else np.maximum(high, -low)) / reach
    scales = np.where(scales == 0, 1, scales).astype(peer(scheme.scale)).astype(np.float32)
    zeros = np.rint(least - low / scales).clip(max=most) * scheme.zero_point
    scale, zero = (spread(each, extents, x.shape).astype(np.float32) for each in (scales, zeros))
    scaled = (x / scale + zero).clip(least, most)
    elements = np.rint(scaled) if is_integer else scaled.astype(element).astype(np.float32)
    return scales, zeros, (elements - zero) * scale


def weights(rng, shape):
    return (rng.standard_normal(shape) * np.exp(rng.standard_normal(shape)) + 1).astype(np.float32)


@pytest.mark.parametrize("scheme", WIDE)
@pytest.mark.parametrize("shape", SHAPES)
def test_wide_scales(scheme, shape, rng):
    x = weights(rng, shape)
    scales, zeros, values = by_hand(x, scheme)
    q = nf.quantize(x, scheme)
    assert q.scheme == scheme
    assert np.array_equal(q.scales.astype(np.float32), scales)
    assert np.array_equal(q.zero_points, zeros) if scheme.zero_point else q.zero_points is None
    assert np.array_equal(q.dequantize(), values)
    assert np.array_equal(q.astype(nf.bf16), values.astype(ml_dtypes.bfloat16))
    np.testing.assert_allclose(q.dequantize(float), values, rtol=1e-7)


@pytest.mark.parametrize("element", [nf.float4_e2m1fn, nf.float6_e3m2fn, nf.float8_e4m3fn, np.int8])
@pytest.mark.parametrize("scale", [nf.float8_e8m0fnu, nf.float8_e4m3fn])
@pytest.mark.parametrize("rounding", ["nearest_even", "up"])
def test_any_block_gives_the_bits_of_a_tuned_one(element, scale, rounding, rng):
    x = weights(rng, (50, 32)) * 2.0 ** rng.integers(-140, 120, (50, 1))
    x = x.astype(np.float32)
    x[:4, 3] = np.nan, np.inf, -3.4e38, 0
    with np.errstate(over="ignore"):
        tuned = nf.quantize(x, nf.Scheme(element, 32, scale), rounding=rounding)
        for block, shape in [(None, (50, 32)), (64, (50, 32)), ((2, 16), (100, 16))]:
            q = nf.quantize(x.reshape(shape), nf.Scheme(element, block, scale), rounding=rounding)
            assert q.data.tobytes() == tuned.data.tobytes()
            assert q.scales.tobytes() == tuned.scales.tobytes()
            assert np.array_equal(q.dequantize().reshape(x.shape), tuned.dequantize(), True)


@pytest.mark.parametrize("element", [*nf.formats.values(), nf.int4, nf.uint2, np.uint8])
@pytest.mark.parametrize("scale", [np.float32, nf.float8_e8m0fnu])
def test_every_element_keeps_a_blocks_largest_value(element, scale):
    x = np.float32([1, 2, 4, 64] * 3)
    values = nf.quantize(x, nf.Scheme(element, 4, scale)).dequantize()
    np.testing.assert_allclose(values[3::4], 64, rtol=0.07)


@pytest.mark.parametrize("scheme", WIDE[:7])
def test_threads_do_not_change_the_bits(scheme, rng):
    x, results, before = weights(rng, (700, 1500)), set(), nf.get_num_threads()
    try:
        for count in (1, 3):
            nf.set_num_threads(count)
            q = nf.quantize(x, scheme, rounding="stochastic", rng=1)
            results.add(q.data.tobytes() + q.scales.tobytes())
    finally:
        nf.set_num_threads(before)
    assert len(results) == 1


def test_what_is_not_finite_spoils_no_more_than_it_must():
    x = np.float32([[np.nan, 448, 1], [2, 4, -8]])
    assert np.array_equal(nf.quantize(x, "fp8_tensor").dequantize(), x, equal_nan=True)
    assert np.isnan(nf.quantize(x, "int8_channel").dequantize()).tolist() == [[1] * 3, [0] * 3]
    with pytest.warns(RuntimeWarning, match="overflow"):
        q = nf.quantize([-np.inf, 448, 1], "fp8_tensor")
    assert q.dequantize().tolist() == [-448, 448, 1]


@pytest.mark.parametrize("scheme", [*WIDE[:6], nf.Scheme(nf.int4, 8, nf.bf16, zero_point=True)])
@pytest.mark.parametrize("size", [0, 1e-38, 1e-35, 3e38, np.finfo(np.float32).max])
def test_the_ends_of_float32(scheme, size):
    x = np.float32([size, -size, size / 2, 0])
    np.testing.assert_allclose(nf.quantize(x, scheme).astype(float), x, rtol=0, atol=size / 7)
    assert np.isfinite(nf.quantize(x, scheme).dequantize()).all()


def test_offset_binary(rng):
    q = nf.quantize(weights(rng, (9, 300)), "int4_group")
    other = nf.BlockArray(q.data ^ 0x88, q.scales, q.scheme, shape=q.shape, offset_binary=True)
    x = weights(rng, 300)
    assert (other == q).all()
    assert np.array_equal(other @ x, q @ x)
    assert (pickle.loads(pickle.dumps(other[1:])) == q[1:]).all()


def test_a_checkpoints_tensors_are_shared():
    data, scales = np.ones((3, 4), nf.float8_e4m3fn), np.array([1, 2, 3], nf.bf16)
    q = nf.BlockArray(data, scales, "fp8_channel")
    assert q.scheme == nf.Scheme(nf.float8_e4m3fn, (1, None), nf.bf16)
    assert q.dequantize().tolist() == [[1] * 4, [2] * 4, [3] * 4]
    assert np.shares_memory(q.data, data)
    assert np.shares_memory(q.scales, scales)
    assert nf.BlockArray(data, np.float32(2), "fp8_tensor").dequantize().sum() == 24


@pytest.mark.parametrize("scheme", WIDE + NARROW)
def test_storage_and_transposes(scheme, rng, tmp_path):
    for axis in range(3):
        q = nf.quantize(weights(rng, (5, 131, 37)), scheme, axis=axis)
        values = q.dequantize()
        for order in itertools.permutations(range(3)):
            view = np.transpose(q, order)
            nf.safetensors.save_file({"q": view}, path := tmp_path / "q.safetensors")
            for each in view, pickle.loads(pickle.dumps(view)), nf.safetensors.load_file(path)["q"]:
                assert each.scheme == view.scheme
                assert np.array_equal(each.dequantize(), values.transpose(order))
        assert np.array_equal(q.mT.dequantize(), values.mT)
        assert np.shares_memory(q.mT.data, q.data)
    assert nf.quantize(np.ones((0, 3, 0)), scheme).dequantize().shape == (0, 3, 0)


@pytest.mark.parametrize("scheme", [*PRESETS, "mxfp4", "nvfp4", "mxfp6_e2m3", WIDE[6]])
@pytest.mark.parametrize(
    "index",
    [
        1,
        (-1, 200),
        np.s_[:, 128:],
        np.s_[..., 128:259],
        np.s_[1, 128:256, 256:],
        np.s_[::-1, [3, 299, -170]],
        np.s_[[[0, 2], [1, 1]], :5],
        np.s_[np.array([True, False, True])],
        np.s_[:, 5:5, 7:3],
    ],
)
def test_indexing(scheme, index, rng):
    q = nf.quantize(weights(rng, (3, 300, 390)), scheme)
    assert np.array_equal(q[index].dequantize(), q.dequantize()[index])
    assert (pickle.loads(pickle.dumps(q[index])) == q[index]).all()


@pytest.mark.parametrize("scheme", WIDE + NARROW)
@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("shape", [(131, 1101), (3, 45), (5, 9000), (2, 0)])
def test_products(scheme, axis, shape, rng):
    q = nf.quantize(rng.standard_normal(shape), scheme, axis=axis)
    w = q.dequantize(np.float64)
    for lead in [(), (2,), (2, 20)]:
        x = rng.standard_normal((*lead, shape[1])).astype(np.float32)
        np.testing.assert_allclose(x @ q.T, x @ w.T, atol=1e-3)
        np.testing.assert_allclose(q @ (x.mT if lead else x), w @ (x.mT if lead else x), atol=1e-3)
    np.testing.assert_allclose(q @ q.T, w @ w.T, atol=1e-3, rtol=1e-5)


@pytest.mark.parametrize("scheme", ["fp8_block", "fp8_tensor", "int4_group", "mxfp4"])
def test_batches_of_experts(scheme, rng):
    q, other = (nf.quantize(weights(rng, shape), scheme) for shape in [(3, 140, 200), (7, 200)])
    w, x = q.dequantize(float), weights(rng, (2, 1, 4, 200))
    for ours, expected in [
        (x @ q.mT, x @ w.mT),
        (q @ x[0, 0, 0], w @ x[0, 0, 0]),
        (x[0, 0, 0] @ q.mT, x[0, 0, 0] @ w.mT),
        (np.matmul(q, other.T), w @ other.astype(float).T),
        (q[0, 0] @ other[1], w[0, 0] @ other[1].astype(float)),
        (np.dot(x, q[1].T), x @ w[1].T),
    ]:
        assert (ours.dtype, ours.shape) == (np.float32, expected.shape)
        np.testing.assert_allclose(ours, expected, atol=2e-3)
    half = x.astype(nf.bf16)
    wide = np.matmul(half, q.mT, dtype=np.float32)
    assert np.array_equal(wide.astype(nf.bf16), half @ q.mT)
    assert np.array_equal(np.matmul(half, q.mT, out=np.empty_like(wide)), wide)
    assert np.array_equal(np.matmul(x, q.mT, dtype=float), x.astype(float) @ w.mT)


@pytest.mark.parametrize("scheme", PRESETS)
def test_a_product_never_makes_the_matrix(scheme, peak_heap):
    q, x = nf.quantize(np.ones((2, 1000, 2048), nf.bf16), scheme), np.ones(2048, np.float32)
    assert (q @ x).shape == (2, 1000)
    assert peak_heap(lambda: (q @ x, np.matmul(x, q.mT))) < 100_000


def test_a_scheme_is_its_name():
    scheme = nf.Scheme("int4", (1, 128))
    assert (scheme, scheme.element, scheme.block) == ("int4_group", nf.int4, (1, 128))
    assert nf.Scheme(np.float16, 8).element.type is nf.float16
    assert pickle.loads(pickle.dumps(WIDE[7])).block == (2, 96)


ONES = np.ones((256, 256), np.float32)
Q = nf.quantize(ONES, "fp8_block")


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nf.Scheme(np.int32, 32), TypeError, "element must be.*int32"),
        (lambda: nf.Scheme(nf.complex32, 32), TypeError, "element must be"),
        (lambda: nf.Scheme(nf.int4, 32, nf.float4_e2m1fn), TypeError, "scale must be"),
        (lambda: nf.Scheme(nf.int4, (4, 0)), ValueError, "positive lengths"),
        (lambda: nf.Scheme(nf.float8_e5m2, 4, zero_point=True), ValueError, "integer elements"),
        (lambda: nf.quantize([-1.0], nf.Scheme(nf.uint4, 4)), ValueError, "zero point"),
        (lambda: nf.quantize(ONES, "fp8_block", scale_rounding="ceil"), ValueError, "'floor'"),
        (lambda: nf.BlockArray(Q.data, Q.scales[:1], Q.scheme), ValueError, r"scales.*\(2, 2\)"),
        (lambda: nf.BlockArray(Q.data, Q.scales, WIDE[8]), TypeError, "needs zero_points"),
        (lambda: Q[1:], IndexError, "multiple of 128"),
        (lambda: Q[:, ::2], IndexError, "step of 1"),
        (lambda: Q[256], IndexError, "out of bounds"),
        (lambda: Q[0, 0, 0], IndexError, "too many"),
        (lambda: ONES + Q, TypeError, "add would have to dequantise"),
        (lambda: np.mean(Q), TypeError, "mean would have to dequantise"),
        (lambda: np.stack([Q, Q]), TypeError, "dequantise"),
        (lambda: np.matmul(Q, ONES, dtype=int), TypeError, "floating-point"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()

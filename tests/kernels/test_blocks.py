import math
import pickle

import gfloat
import gfloat.formats
import pytest
from oracle import BUILTIN, DETERMINISTIC, assert_same, raised_flags

import narrowfloat as nf
import numpy as np

ELEMENTS = {
    "mxfp8_e4m3": BUILTIN["float8_e4m3fn"],
    "mxfp8_e5m2": BUILTIN["float8_e5m2"],
    "mxfp6_e2m3": BUILTIN["float6_e2m3fn"],
    "mxfp6_e3m2": BUILTIN["float6_e3m2fn"],
    "mxfp4": BUILTIN["float4_e2m1fn"],
}
MX = [*ELEMENTS, "mxint8"]
SCHEMES = [*MX, "nvfp4"]


@pytest.mark.parametrize("name", [name for name, model in BUILTIN.items() if model.bits < 8])
@pytest.mark.parametrize("count", [*range(10), 63, 64, 67, 68, 69, 1001])
def test_packing(name, count, rng):
    model = BUILTIN[name]
    stray = rng.integers(256, size=count, dtype=np.uint8)
    codes = stray % (1 << model.bits)
    number = sum(int(code) << model.bits * i for i, code in enumerate(codes))
    packed = nf.pack(stray.view(model.type))
    assert packed.tobytes() == number.to_bytes(math.ceil(count * model.bits / 8), "little")
    assert nf.unpack(packed.tobytes(), model.type, count).tobytes() == codes.tobytes()


def test_packing_shapes_and_errors():
    x = np.array([[0.5, 1, 1.5], [2, 3, 4]], nf.float4_e2m1fn)
    assert nf.unpack(nf.pack(x.T), x.dtype, (3, 2)).tolist() == x.T.tolist()
    with pytest.raises(ValueError, match="takes 4 bytes; got 3"):
        nf.unpack(nf.pack(x), x.dtype, 7)
    with pytest.raises(TypeError, match="16 bits"):
        nf.pack(x.astype(nf.bf16))


def by_the_book(x, model, rounding):
    """OCP MX, a block at a time."""
    result = np.empty(x.shape)
    for start in range(0, x.shape[-1], 32):
        block = x[..., start : start + 32].astype(np.float64)
        exponent = np.frexp(np.abs(block).max(-1, keepdims=True))[1] - np.frexp(model.max)[1]
        scale = 2.0 ** np.clip(exponent, -127, 127)
        result[..., start : start + 32] = (
            model.round(block / scale, rounding, saturate=True) * scale
        )
    return result


@pytest.mark.parametrize("scheme", ELEMENTS)
@pytest.mark.parametrize("rounding", DETERMINISTIC)
@pytest.mark.parametrize("dtype", [np.float32, np.float64, nf.bf16, nf.float8_e5m2])
def test_mx_follows_the_specification(scheme, rounding, dtype, rng):
    reach = 10 if dtype is nf.float8_e5m2 else 120
    for shape in [(3, 2500), (40, 64), (5, 7)]:
        x = rng.standard_normal(shape) * 2.0 ** rng.integers(-reach, reach, (shape[0], 1))
        x[:, 3] *= 2.0**-100
        x = x.astype(dtype)
        assert_same(
            nf.quantize(x, scheme, rounding=rounding).dequantize(np.float64),
            by_the_book(x, ELEMENTS[scheme], rounding),
        )


@pytest.mark.parametrize("scheme", MX)
@pytest.mark.parametrize("largest", [0, 1e-45, 1e-39, 2.0**-126, 1, 1.999, 1000, 3e38, np.inf])
@pytest.mark.usefixtures("quietly")
def test_edge_blocks_equal_gfloat(scheme, largest):
    info = getattr(gfloat.formats, "format_info_" + {"mxfp4": "mxfp4_e2m1"}.get(scheme, scheme))
    block = (np.linspace(-1, 1, 32) * (largest if np.isfinite(largest) else 1e38)).astype(
        np.float32
    )
    block[-1] = largest
    expected = gfloat.quantize_block(info, block.astype(np.float64), gfloat.compute_scale_amax)
    assert np.array_equal(nf.quantize(block, scheme).dequantize(np.float64), expected)


def test_the_scale_comes_from_the_bits():
    assert nf.quantize(np.nextafter(np.float32([1024]), 0), "mxfp4").scales == 128


@pytest.mark.parametrize(
    ("rule", "scales"),
    [
        ("floor", [1, 1, 1, 1]),
        ("ceil", [1, 2, 2, 2]),
        ("rceil", [1, 1, 2, 2]),
        ("even", [1, 1, 1, 2]),
    ],
)
def test_scale_rules(rule, scales):
    assert (
        nf.quantize([[4.0], [6], [6.5], [7]], "mxfp4", scale_rounding=rule).scales.ravel().tolist()
        == scales
    )


@pytest.mark.parametrize("scheme", SCHEMES)
def test_nan_and_infinity_stay_in_their_block_and_are_not_lost(scheme):
    x = np.ones((3, 16), np.float32)
    x[0, 3], x[1, 4] = np.nan, -np.inf
    flags, blocks = raised_flags(lambda: nf.quantize(x, scheme))
    values = blocks.dequantize()
    assert np.isnan(values[0]).all()
    assert values[1, 4] == -np.inf or flags == {"overflow"}
    assert values[2].tolist() == pytest.approx([1] * 16)


@pytest.mark.parametrize("size", [0, 1e-42, 1e-30, 1, 1e38])
def test_nvfp4_over_the_whole_range(size):
    x = np.float32([6, -3, 0.5, 0]) / 6 * np.float32(size)
    np.testing.assert_allclose(nf.quantize(x, "nvfp4").dequantize(), x, rtol=1e-6, atol=1e-41)


FLOAT32_MAX = float(np.finfo(np.float32).max)
# Every bfloat16 of the top two binades, and float32's largest value, each in a block of its own.
TOP = np.append(np.arange(0x7E80, 0x7F80, dtype="u2").view(nf.bf16).astype(float), FLOAT32_MAX)
TOP = np.concatenate([TOP, -TOP])[:, None]


@pytest.mark.parametrize("scheme", MX)
@pytest.mark.parametrize("rule", ["floor", "ceil", "rceil", "even"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_mx_gives_the_nearest_value_that_is_finite(scheme, rule, dtype):
    if scheme == "mxint8":
        elements = np.arange(-128, 128) / 64
    else:
        elements = ELEMENTS[scheme].everything.astype(float)
    blocks = nf.quantize(TOP.astype(dtype), scheme, scale_rounding=rule)
    choices = blocks.scales.astype(float) * elements
    errors = np.where(np.abs(choices) <= FLOAT32_MAX, np.abs(choices - TOP), np.inf)
    assert np.array_equal(np.abs(blocks.dequantize() - TOP).ravel(), errors.min(1))
    for rounding in [*DETERMINISTIC, "stochastic"]:
        blocks = nf.quantize(TOP.astype(dtype), scheme, scale_rounding=rule, rounding=rounding)
        assert np.isfinite(blocks.dequantize()).all()
        assert np.isfinite(blocks @ np.ones(1, np.float32)).all()


@pytest.mark.parametrize("tensor_scale", [None, 1.3e35, 1e36, 7e37, 3.4028235e38])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_nvfp4_stays_finite(tensor_scale, dtype):
    blocks = nf.quantize(TOP.astype(dtype), "nvfp4", tensor_scale=tensor_scale)
    np.testing.assert_allclose(blocks.dequantize(), TOP, rtol=1 / 8)


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("value", [3.5e38, -1e39, 1e42, 1e300])
def test_float64_beyond_float32_raises_the_overflow_flag(scheme, value):
    assert raised_flags(lambda: nf.quantize([value], scheme).dequantize())[0] == {"overflow"}


def test_mxint8_saturates_either_infinity():
    flags, blocks = raised_flags(lambda: nf.quantize([np.inf, -np.inf], "mxint8"))
    assert (flags, (blocks.dequantize() / 2.0**121).tolist()) == ({"overflow"}, [127, -127])


def test_stored_codes_beyond_float32_raise_the_overflow_flag():
    blocks = nf.BlockArray(np.uint8([0x80]), np.uint8([254]), "mxint8", shape=[1])
    flags, values = raised_flags(blocks.dequantize)
    assert (flags, values[0], blocks.dequantize(float)[0]) == ({"overflow"}, -np.inf, -(2.0**128))


@pytest.mark.parametrize("tensor_scale", [2.0**-149, 2.0**-123, FLOAT32_MAX])
def test_any_stored_tensor_scale_opens(tensor_scale, tmp_path):
    one, scale = np.uint8([2]), np.ones(1, nf.float8_e4m3fn)
    blocks = nf.BlockArray(one, scale, "nvfp4", shape=[1], tensor_scale=tensor_scale)
    nf.safetensors.save_file({"q": blocks}, path := tmp_path / "q.safetensors")
    for loaded in nf.safetensors.load_file(path)["q"], pickle.loads(pickle.dumps(blocks)):
        assert loaded.dequantize().tolist() == [tensor_scale]


@pytest.mark.parametrize("shape", [(40,), (3, 40), (3, 40, 5), (2, 3, 4, 5)])
def test_the_transpose_is_a_view(shape, rng):
    for axis in range(len(shape)):
        blocks = nf.quantize(rng.standard_normal(shape), "mxfp4", axis=axis)
        before, transposed = blocks.dequantize(), blocks.T
        nf.to_bits(blocks.scales)[...] += 1
        transposed.data[...] ^= 0x88
        assert np.array_equal(blocks.dequantize(), -2 * before)
        for view in (transposed, blocks.T, pickle.loads(pickle.dumps(transposed))):
            assert np.array_equal(view.dequantize(), -2 * before.T)
        assert np.array_equal(transposed.T.dequantize(), -2 * before)


def test_stochastic_elements_are_unbiased():
    x = np.tile(np.float32([4] + [1.2] * 31), 4000)
    values = nf.quantize(x, "mxfp4", rounding="stochastic", rng=0).dequantize()
    assert values[x < 2].mean() == pytest.approx(1.2, abs=0.004)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_axes_rows_and_pickles(scheme, rng):
    x = rng.standard_normal((5, 37, 3)).astype(np.float32)
    blocks = nf.quantize(x, scheme, axis=1)
    values = blocks.dequantize()
    assert np.array_equal(values, nf.quantize(x.swapaxes(1, 2), scheme).dequantize().swapaxes(1, 2))
    assert (blocks.shape, blocks.scales.shape) == (x.shape, (5, 3 if scheme == "nvfp4" else 2, 3))
    assert blocks.nbytes == blocks.data.nbytes + blocks.scales.nbytes + 4 * (scheme == "nvfp4")
    for rows in (slice(1, None, 2), 3, [4, 0], slice(0)):
        assert np.array_equal(blocks[rows].dequantize(), values[rows])
    assert np.array_equal(blocks.T.dequantize(), values.T)
    assert np.array_equal(pickle.loads(pickle.dumps(blocks)), values)
    assert np.array_equal(blocks.dequantize(nf.bf16), values.astype(nf.bf16))
    assert f"{scheme}, shape (5, 37, 3)" in repr(blocks)
    assert nf.quantize(x[:, :0], scheme, axis=1).dequantize().shape == (5, 0, 3)


def test_from_a_checkpoints_blocks_and_scales():
    data, scales = np.full((2, 3, 16), 0x21, np.uint8), np.full((2, 3), 128, np.uint8)
    for layout in (data, data.reshape(2, 48)):
        blocks = nf.BlockArray(layout, scales, "mxfp4")
        assert blocks.dequantize().tolist() == [[1, 2] * 48] * 2
        assert np.shares_memory(blocks.data, data)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nf.quantize([1.0], "mxfp5"), ValueError, "scheme must be one of.*'mxfp5'"),
        (lambda: nf.quantize([1.0], "nvfp4", scale_rounding="ceil"), ValueError, "'floor'"),
        (lambda: nf.quantize([1.0], "mxfp4", axis=1), ValueError, "axis 1"),
        (lambda: nf.quantize([1.0], "mxfp4", tensor_scale=2), ValueError, "left out"),
        (lambda: nf.quantize([1.0], "nvfp4", tensor_scale=1e-37), ValueError, "at least.*1e-37"),
        (lambda: nf.quantize([1.0], "nvfp4", tensor_scale=3.4028236e38), ValueError, "finite"),
        (
            lambda: nf.BlockArray(np.zeros(8, "u1"), np.zeros(1, "u1"), "nvfp4"),
            TypeError,
            "needs tensor_scale",
        ),
        (lambda: nf.quantize([1j], "mxfp4"), TypeError, "real numbers"),
        (
            lambda: nf.BlockArray(np.zeros(15, "u1"), np.zeros(1, "u1"), "mxfp4"),
            ValueError,
            r"data of shape \(16,\); got \(15,\)",
        ),
        (
            lambda: nf.BlockArray(np.zeros(17, "u1"), np.zeros(1, "u1"), "mxfp4", shape=[33]),
            ValueError,
            r"scales of shape \(2,\)",
        ),
        (
            lambda: nf.BlockArray(np.zeros(16, "u1"), np.zeros(1), "mxfp4"),
            TypeError,
            "scales must be",
        ),
        (lambda: nf.quantize([[1.0]], "mxfp4")[:, 0], IndexError, "dequantize"),
        (lambda: nf.quantize([[1.0]], "mxfp4") @ np.ones(2), ValueError, "inner dimensions"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("shape", [(64, 128), (131, 1101), (3, 45), (2100, 9)])
def test_products(scheme, axis, shape, rng):
    blocks = nf.quantize(rng.standard_normal(shape), scheme, axis=axis)
    w = blocks.dequantize(np.float64)
    for lead in [(), (1,), (7,), (2, 50)]:
        x = rng.standard_normal((*lead, shape[1])).astype(np.float32)
        column = x.mT if lead else x
        np.testing.assert_allclose(x @ blocks.T, x @ w.T, atol=2e-4)
        np.testing.assert_allclose(blocks @ column, w @ column, atol=2e-4)
    half = x.astype(nf.bf16)
    assert (half @ blocks.T).dtype.type is nf.bf16
    np.testing.assert_allclose((half @ blocks.T).astype(float), half @ w.T, rtol=2**-8, atol=2e-4)


def test_a_product_never_makes_the_matrix(peak_heap):
    blocks, x = nf.quantize(np.ones((2000, 2048), nf.bf16), "mxfp4"), np.ones(2048, np.float32)
    assert (blocks @ x)[0] == (x @ blocks.T)[0] == 2048
    assert peak_heap(lambda: (blocks @ x, x @ blocks.T)) < 100_000

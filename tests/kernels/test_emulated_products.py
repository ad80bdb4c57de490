import math
import os
from fractions import Fraction

import pytest
from gpu_inputs import assert_same_bits, varied

import narrowfloat as nf
import numpy as np

Mode = nf.MatrixUnit.Mode
FP8 = nf.float8_e4m3fn


def normal(rng, shape, dtype=FP8):
    return rng.standard_normal(shape).astype(dtype)


def test_dot_products_measured_on_real_cards():
    if not (path := os.environ.get("NARROWFLOAT_GPU_MEASUREMENTS")):
        pytest.skip("NARROWFLOAT_GPU_MEASUREMENTS names no file")
    checked = 0
    with np.load(path) as file:
        for case in sorted({key.rpartition(".")[0] for key in file}):
            gpu, inputs, total = case.split(".")
            a, b, c, d = (file[f"{case}.{part}"] for part in "abcd")
            result = nf.emulate_matmul(
                a.view(inputs)[:, None, :],
                b.view(inputs)[:, :, None],
                "l40s" if gpu == "ada" else gpu,
                c=c[:, None, None],
                dtype=total,
            )
            assert_same_bits(result.ravel().astype(np.float32), d)
            checked += d.size
    assert checked == 24_000


def exact_dot(a, b, mode):
    """The manual's three steps, in fractions, for finite factors and a float32 total."""

    def exponent(x, least):
        return max(math.frexp(x)[1] - 1, least)

    def cut(x, place):
        return math.trunc(x / Fraction(2) ** place) * Fraction(2) ** place

    least, total = nf.finfo(a.dtype).minexp, Fraction(0)
    pairs = list(zip(a.tolist(), b.tolist(), strict=True))
    for first in range(0, len(pairs), mode.group):
        terms = [
            (Fraction(x * y), exponent(x, least) + exponent(y, least))
            for x, y in pairs[first : first + mode.group]
        ] + [(total, exponent(total, -126))]
        greatest = max([mode.least_exponent] + [e for term, e in terms if term])
        total = sum(cut(term, greatest - mode.fraction_bits) for term, _ in terms)
        total = cut(total, exponent(total, -126) - mode.kept_bits)
    return float(total)


@pytest.mark.parametrize(
    "mode",
    [Mode(nf.bf16, 1, 23), Mode(nf.bf16, 7, 9, 5), Mode(nf.float16, 128, 36), Mode(FP8, 48, 0, 0)],
)
@pytest.mark.parametrize("size", [1, 2.0**-7, 2.0**-70])
def test_records_of_ones_own_follow_the_model(rng, mode, size):
    a, b = ((rng.standard_normal((n, 301)) * size).astype(mode.inputs[0]) for n in (2, 3))
    expected = np.float32([[exact_dot(x, y, mode) for y in b] for x in a])
    assert_same_bits(nf.emulate_matmul(a, b.T, nf.MatrixUnit("mine", [mode])), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_special_values(dtype):
    def dot(a, b, c=0):
        return nf.emulate_matmul(np.float16(a), np.float16(b), "a100", c=c, dtype=dtype)

    nan = np.array([0x7FFFFFFF], np.uint32).view(np.float32).astype(dtype)[0]
    assert_same_bits(dot([np.inf], [0]), nan)
    assert_same_bits(dot([np.inf, 1], [1, -np.inf]), nan)
    assert_same_bits(dot([1], [1], -np.nan), nan)
    assert_same_bits(dot([np.inf, 1], [-1, 1]), dtype(-np.inf))
    assert_same_bits(dot([-0.0], [1], -0.0), dtype(0))
    assert_same_bits(dot([256], [256]), dtype(np.inf if dtype is np.float16 else 65536))


@pytest.mark.parametrize("gpu", ["h100", "mi250x", "mi300x"])
def test_each_result_depends_on_its_own_row_and_column_alone(rng, set_threads, gpu):
    a, b = varied(rng, (70, 300), nf.bf16), varied(rng, (131, 300), nf.bf16).T
    set_threads(3)
    whole = nf.emulate_matmul(a, b, gpu)
    set_threads(1)
    assert_same_bits(np.stack([nf.emulate_matmul(row, b, gpu) for row in a]), whole)
    assert_same_bits(np.stack([nf.emulate_matmul(a, column, gpu) for column in b.T]).T, whole)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((5,), (5,)),
        ((5,), (2, 5, 3)),
        ((2, 3, 5), (5,)),
        ((2, 1, 3, 40), (4, 40, 1)),
        ((4, 3, 40), (2, 1, 40, 9)),
        ((3, 0), (0, 2)),
        ((0, 3, 5), (5, 2)),
        ((3, 5), (5, 0)),
    ],
)
@pytest.mark.parametrize(
    ("like", "inputs", "total"),
    [
        ("h100", FP8, np.float32),
        ("mi250x", nf.bf16, np.float32),
        ("mi300x", np.int8, np.int32),
        (np.float16, np.float64, nf.float16),
    ],
)
def test_shapes_broadcast_as_for_matmul(rng, left, right, like, inputs, total):
    a, b = (rng.integers(-4, 5, shape) for shape in (left, right))
    result = nf.emulate_matmul(a.astype(inputs), b.astype(inputs), like, c=3)
    expected = (a @ b + 3).astype(total)
    assert type(result) is type(expected)
    assert_same_bits(result, expected)


@pytest.mark.parametrize("every", [32, 160, 1 << 70])
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_promotion_adds_runs_in_float32(rng, every, dtype):
    a, b, c = normal(rng, (5, 500)), normal(rng, (500, 9)), normal(rng, (5, 9), dtype)
    expected = c.astype(np.float32)
    for k in range(0, 500, every):
        expected += nf.emulate_matmul(a[:, k : k + every], b[k : k + every], "h100", dtype=dtype)
    result = nf.emulate_matmul(a, b, "h100", c=c, dtype=dtype, promote_every=every)
    assert_same_bits(result, expected.astype(dtype))


@pytest.mark.parametrize("scheme", ["mxfp8_e4m3", "mxfp6_e2m3", "mxfp4", "nvfp4"])
def test_batches_of_blocks_with_a_short_last_block(rng, scheme):
    a = nf.quantize(rng.standard_normal((2, 70, 150)), scheme)
    b = nf.quantize(rng.standard_normal((3, 1, 150, 5)), scheme, axis=-2)
    exact = a.dequantize(np.float64) @ b.dequantize(np.float64) + 2
    np.testing.assert_allclose(nf.emulate_matmul(a, b, "b200", c=2), exact, rtol=0, atol=1e-4)


def test_a_fused_multiply_add_rounds_once():
    # The product is just under half of the total's last place, and float64 would make that a tie.
    a, b, c = np.float32([1 + 2**-23]), np.float32([2**-24 - 2**-47]), np.float32(1 + 2**-23)
    for sign in (1, -1):
        assert nf.emulate_matmul(sign * a, b, "mi250x", c=c) == c


def scale_of_each_element(q):
    ones = np.ones_like(q.elements).view(np.uint8)
    return nf.BlockArray(ones, q.scales, q.scheme, shape=q.shape, axis=q.axis).dequantize()


BY_128 = nf.Scheme(FP8, 128)


@pytest.mark.parametrize("left", ["fp8_tensor", "fp8_channel", BY_128])
@pytest.mark.parametrize("right", ["fp8_tensor", "fp8_channel", "fp8_block"])
@pytest.mark.parametrize("every", [None, 64])
def test_fp8_scales_apply_at_each_promotion_or_at_the_end(rng, left, right, every):
    a = nf.quantize(rng.standard_normal((2, 2, 300)), left)
    b = nf.quantize(rng.standard_normal((130, 300)), right).T
    c = normal(rng, (2, 2, 130), np.float32)
    a_scales, b_scales = scale_of_each_element(a), scale_of_each_element(b)
    a_blocks, b_blocks = left == BY_128, right == "fp8_block"
    run = every or (128 if a_blocks or b_blocks else 300)

    total = c if a_blocks and b_blocks else np.zeros_like(c)
    for k in range(0, 300, run):
        part = nf.emulate_matmul(a.elements[..., k : k + run], b.elements[k : k + run], "h100")
        scale = np.float32(a_scales[..., k, None] if a_blocks else 1)
        scale = scale * (b_scales[k] if b_blocks else 1)
        total = np.float32(np.float64(scale) * part + total)  # exact in float64: a part has 14 bits
    total = total * (1 if b_blocks else b_scales[0]) * (1 if a_blocks else a_scales[..., :1])
    expected = total if a_blocks and b_blocks else total + c
    assert_same_bits(nf.emulate_matmul(a, b, "h100", c=c, promote_every=every), expected)


@pytest.mark.parametrize("scheme", ["fp8_tensor", "fp8_channel", "fp8_block", BY_128])
@pytest.mark.parametrize(
    ("left", "right"),
    [((200,), (200,)), ((200,), (2, 200, 3)), ((130, 200), (200,)), ((3, 0), (0, 2))],
)
def test_fp8_scales_of_vectors_and_empty_arrays(rng, scheme, left, right):
    a = nf.quantize(rng.standard_normal(left), scheme)
    b = nf.quantize(rng.standard_normal(right), scheme, axis=max(len(right) - 2, 0))
    exact = a.dequantize(np.float64) @ b.dequantize(np.float64)
    np.testing.assert_allclose(nf.emulate_matmul(a, b, "b200"), exact, rtol=0, atol=1e-4)


@pytest.mark.parametrize(("gpu", "right"), [("a100", np.uint8), ("mi300x", np.int8)])
def test_bytes_are_added_exactly_and_wrap(rng, gpu, right):
    a = rng.integers(-128, 128, (3, 140_000)).astype(np.int8)
    b = rng.integers(-128, 128, (140_000, 2)).astype(right)
    a[0], b[:, 0] = -128, np.int8(-128).astype(right)
    exact = a.astype(np.int64) @ b.astype(np.int64) + 7
    assert abs(exact[0, 0]) > 2**31
    assert_same_bits(nf.emulate_matmul(a, b, gpu, c=7), exact.astype(np.int32))


def test_the_callers_mode_reaches_only_a_format(rng):
    a, b = rng.standard_normal((2, 20, 20))
    q = nf.quantize(a, "fp8_channel")
    nearest = nf.emulate_matmul(q, q.T, "h100", c=b, dtype=nf.float16)
    with nf.rounding("up"):
        assert_same_bits(nf.emulate_matmul(q, q.T, "h100", c=b, dtype=nf.float16), nearest)
        assert (nf.emulate_matmul(abs(a), abs(b), "bfloat16") > abs(a) @ abs(b)).all()


@pytest.mark.parametrize("rows", [1, 40])
def test_stochastic_sums_do_not_stall_and_repeat_under_a_seed(rng, rows):
    def product(seed, order="C"):
        with nf.rounding("stochastic", rng=seed):
            return nf.emulate_matmul(a.copy(order), b.copy(order), nf.bf16)

    a, b = rng.random((rows, 2000)), rng.random((2000, 8))
    assert nf.emulate_matmul(a, b, nf.bf16).max() == 256
    assert product(0).astype(float).mean() == pytest.approx((a @ b).mean(), rel=0.08)
    assert_same_bits(product(0, "F"), product(0))
    assert (product(0) != product(1)).any()


def test_inputs_are_left_alone(rng):
    a, c = normal(rng, (4, 1), np.float32), normal(rng, (4, 4), np.float32)
    before = a.copy(), c.copy()
    nf.emulate_matmul(a, a.T, "a100", c=c)
    assert_same_bits(a, before[0])
    assert_same_bits(c, before[1])


def test_errors_name_the_cause():
    x = np.ones((32, 32), FP8)
    blocks = nf.quantize(x, "mxfp4")
    tiles, short = nf.quantize(x, "fp8_block"), nf.quantize(x, nf.Scheme(FP8, 16))
    whole = np.ones(4, np.int8)
    for error, message, arguments, options in [
        (TypeError, "(?s)a100 does not multiply float8_e4m3fn.*bfloat16", (x, x, "a100"), {}),
        (TypeError, "mxfp4 by float8_e4m3fn", (blocks, x, "b200"), {}),
        (TypeError, "into float64", (x, x, "h100"), {"dtype": float}),
        (TypeError, "real numbers", (x, x, "h100"), {"c": 1j}),
        (ValueError, "'v100'.*got 'h1000'", (x, x, "h1000"), {}),
        (ValueError, "inner axes", (x, x[1:], "h100"), {}),
        (ValueError, "inner axes", (x, x[0, 0, ...], "h100"), {}),
        (ValueError, "c must broadcast", (x, x, "h100"), {"c": [1, 2]}),
        (ValueError, "multiple of 32", (x, x, "h100"), {"promote_every": 48}),
        (ValueError, "multiple of 32", (x, x, "h100"), {"promote_every": 0}),
        (ValueError, "axis=0", (blocks, blocks, "b200"), {}),
        (ValueError, "divide the blocks' length", (tiles, x, "h100"), {"promote_every": 96}),
        (ValueError, "a new scale every 16", (short, x, "h100"), {}),
        (TypeError, "(?s)mi300x does not.*e4m3fnuz.*int8 into int32", (tiles, x, "mi300x"), {}),
        (TypeError, "v100 does not multiply int8", (whole, whole, "v100"), {}),
        (TypeError, "int8 into float32", (whole, whole, "h100"), {"dtype": np.float32}),
        (TypeError, "c must hold integers", (whole, whole, "h100"), {"c": 0.5}),
        (ValueError, "added exactly", (whole, whole, "h100"), {"promote_every": 32}),
        (ValueError, "or a float format", (x, x, np.int8), {}),
        (ValueError, "or a float format", (x, x, None), {}),
        (ValueError, "are for a GPU", (x, x, nf.bf16), {"dtype": np.float32}),
        (TypeError, "a must hold real numbers", (whole * 1j, whole, nf.bf16), {}),
    ]:
        with pytest.raises(error, match=message):
            nf.emulate_matmul(*arguments, **options)


def test_impossible_records_are_refused():
    for error, make in [
        (ValueError, lambda: Mode(FP8, 0, 13)),
        (ValueError, lambda: Mode(FP8, 32, 37)),
        (ValueError, lambda: Mode(FP8, 32, 13, products_per_term=16)),
        (TypeError, lambda: Mode(np.float64, 32, 13)),
        (TypeError, lambda: Mode(nf.int4, 32, 13)),
        (TypeError, lambda: Mode(FP8, 32, 13, totals=nf.bf16)),
        (ValueError, lambda: Mode(FP8, 32, 13, method="intel")),
        (ValueError, lambda: Mode(FP8, 32, 23, method="cdna2")),
        (ValueError, lambda: Mode("mxfp4", 32, 24, method="cdna3")),
        (TypeError, lambda: nf.MatrixUnit("empty", [])),
        (TypeError, lambda: nf.MatrixUnit("wide", [Mode(FP8, 32, 13)], np.int16)),
    ]:
        with pytest.raises(error):
            make()

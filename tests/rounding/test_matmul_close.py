"""`assert_matmul_close` must pass every right product, and fail one that skipped a step."""

import pytest
from gpu_inputs import varied

import narrowfloat as nf
import numpy as np
from narrowfloat._gpus.units import GPUS
from narrowfloat._scaled.schemes import NAMED
from narrowfloat.testing import assert_matmul_close

MODES = [
    pytest.param(gpu, mode, name, total, id=f"{gpu}-{name}-{total}")
    for gpu, unit in GPUS.items()
    for mode in unit.modes
    for name in mode.inputs
    for total in mode.totals
]
TILE = np.s_[16:32, 8:16]


def stored(x, name):
    return nf.quantize(x, name) if name in NAMED else x.astype(name)


def needed_like(gpu, mode, total):
    return gpu if mode.kept_bits < 23 or total == "float16" else None


def hard_cases(rng):
    """Rows of normal values, of one sign, that cancel late, with a spike, and with heavy tails."""
    x = rng.normal(size=(10, 640))
    x[2:6] = np.abs(x[2:6])
    x[4, 320:] = -x[4, :320]
    x[5, 320:] = x[5, :320]
    x[6] = 0.12
    x[6, 0] = 6
    x[7] = np.arange(640) % 7 - 3.1
    x[8] = rng.standard_t(1, 640).clip(-6, 6)
    x[9] *= 2.0**-16
    return x


def skipping_a_step(multiply, a, b, step):
    result, short = multiply(a, b), a.copy()
    short[:, 2 * step : 3 * step] = 0
    result[TILE] = multiply(short, b)[TILE]
    return result


@pytest.mark.parametrize(("gpu", "mode", "name", "total"), MODES)
def test_every_unit_passes(rng, gpu, mode, name, total):
    pairs = [(stored(hard_cases(rng), name), stored(hard_cases(rng), name).T)]
    if name not in NAMED:
        pairs.append((varied(rng, (24, 70), name), varied(rng, (24, 70), name).T))
    for a, b in pairs:
        for promote_every in (None, 128) if total == "float32" else (None,):
            result = nf.emulate_matmul(a, b, gpu, dtype=total, promote_every=promote_every)
            for like in {gpu, needed_like(gpu, mode, total)}:
                assert_matmul_close(result, a, b, like=like)


@pytest.mark.parametrize(("gpu", "mode", "name", "total"), MODES)
def test_a_skipped_step_fails_on_every_unit(rng, gpu, mode, name, total):
    depth = 1024 if total == "float16" else 4096
    a, b = rng.normal(size=(32, depth)), stored(rng.normal(size=(16, depth)), name).T

    def multiply(a, b):
        return nf.emulate_matmul(stored(a, name), b, gpu, dtype=total)

    like, step = needed_like(gpu, mode, total), 32 if "float8" in name else max(mode.group, 8)
    assert_matmul_close(multiply(a, b), stored(a, name), b, like=like)
    with pytest.raises(AssertionError, match="too far from a @ b"):
        assert_matmul_close(skipping_a_step(multiply, a, b, step), stored(a, name), b, like=like)


@pytest.mark.parametrize("depth", [64, 16384])
@pytest.mark.parametrize("result_dtype", [np.float32, nf.bf16])
def test_the_tile_is_named(rng, depth, result_dtype):
    a, b = (rng.normal(size=shape).astype(nf.bf16) for shape in ((48, depth), (depth, 40)))
    result = skipping_a_step(lambda a, b: nf.emulate_matmul(a, b, "h100"), a, b, 16)
    with pytest.raises(AssertionError, match=r"1 tile of 16 x 8: \[16:32, 8:16\]"):
        assert_matmul_close(result.astype(result_dtype), a, b)


@pytest.mark.parametrize("gpu", ["l40s", "h100", "b200"])
@pytest.mark.parametrize(
    ("left", "right", "depth"),
    [
        ("fp8_tensor", "fp8_tensor", 4096),
        ("fp8_channel", "fp8_channel", 4096),
        (nf.Scheme(nf.float8_e4m3fn, 128), "fp8_block", 7168),
    ],
)
def test_fp8_with_float_scales(rng, gpu, left, right, depth):
    a, b = nf.quantize(hard_cases(rng) * 1e4, left), nf.quantize(hard_cases(rng), right).T
    for every in None, 64:
        assert_matmul_close(nf.emulate_matmul(a, b, gpu, promote_every=every), a, b, like=gpu)

    x, b = rng.normal(size=(32, depth)), nf.quantize(rng.normal(size=(16, depth)), right).T
    x[:, 0] = 6  # the skipped step then changes no scale of the row
    result = skipping_a_step(lambda x, b: nf.emulate_matmul(nf.quantize(x, left), b, gpu), x, b, 32)
    with pytest.raises(AssertionError, match="too far"):
        assert_matmul_close(result, nf.quantize(x, left), b, like=gpu)


@pytest.mark.parametrize(
    ("gpu", "name"), [(gpu, name) for gpu, unit in GPUS.items() for name in unit.integers]
)
def test_integers_must_be_exact(rng, gpu, name):
    a = rng.integers(256, size=(8, 4096)).astype(name)
    assert_matmul_close(result := nf.emulate_matmul(a, a.T, gpu), a, a.T, like=gpu)
    result[3, 3] += 1
    with pytest.raises(AssertionError, match=r"^1 of 64 int32"):
        assert_matmul_close(result, a, a.T, like=gpu)


def test_short_totals_need_the_gpu_named(rng):
    a = np.abs(rng.normal(size=(4, 512))).astype(nf.float8_e4m3fn)
    with pytest.raises(AssertionError, match="pass like='h100'"):
        assert_matmul_close(nf.emulate_matmul(a, a.T, "h100"), a, a.T)


@pytest.mark.parametrize(("group", "bits", "kept"), [(1, 23, 23), (4, 3, 23), (64, 30, 8)])
def test_a_unit_of_ones_own(rng, group, bits, kept):
    unit = nf.MatrixUnit("own", [nf.MatrixUnit.Mode(nf.bf16, group, bits, kept)])
    a, b = hard_cases(rng).astype(nf.bf16), hard_cases(rng).astype(nf.bf16).T
    assert_matmul_close(nf.emulate_matmul(a, b, unit), a, b, like=unit)


@pytest.mark.parametrize("scheme", ["fp8_block", "int4_group", "mxint8", "nvfp4", "q4_k", "q8_0"])
def test_block_arrays_on_the_cpu(rng, scheme):
    x, q = np.float32(rng.normal(size=(32, 1024))), nf.quantize(rng.normal(size=(16, 1024)), scheme)
    assert_matmul_close(x @ q.T, x, q.T)
    assert_matmul_close(q @ q.T, q, q.T)
    with pytest.raises(AssertionError, match="16:32, 8:16"):
        assert_matmul_close(skipping_a_step(np.matmul, x, q.T, 16), x, q.T)


@pytest.mark.parametrize("dtype", [nf.bf16, np.float16, np.float32, np.float64, np.int32])
@pytest.mark.parametrize(
    "shapes",
    [((9,), (9,)), ((3, 9), (9,)), ((9,), (2, 9, 4)), ((2, 1, 3, 9), (5, 9, 4)), ((3, 0), (0, 4))],
)
def test_shapes_and_dtypes(rng, dtype, shapes):
    a, b = ((3 * rng.normal(size=shape)).astype(dtype) for shape in shapes)
    assert_matmul_close(result := a @ b, a, b)
    with pytest.raises(AssertionError, match="too far from a @ b"):
        assert_matmul_close(result + dtype(1e-9 if dtype is np.float64 else 2), a, b)


def test_tf32_passes_unless_float32_is_asked_for(rng):
    a, b = np.float32(rng.normal(size=(2, 32, 32)))
    rounded = np.float32(np.float16(a)) @ np.float32(np.float16(b))  # float16 has tf32's precision
    for result in rounded, nf.emulate_matmul(a, b, "a100"):
        assert_matmul_close(result, a, b)
        with pytest.raises(AssertionError):
            assert_matmul_close(result, a, b, like=np.float32)
    with pytest.raises(AssertionError):
        assert_matmul_close(np.float32(a.astype(nf.bf16)) @ b, a, b)


@pytest.mark.parametrize("mode", ["nearest_even", "up", "toward_zero"])
@pytest.mark.parametrize("dtype", [nf.bf16, nf.f16])
def test_totals_in_a_narrow_format(rng, dtype, mode):
    a, b = hard_cases(rng)[:, :100], hard_cases(rng).T[:100]
    with nf.rounding(mode):
        result = nf.emulate_matmul(a, b, dtype)
    assert_matmul_close(result, a, b, like=dtype)
    with pytest.raises(AssertionError):
        assert_matmul_close(result, a, b)


def test_infinities_and_nans():
    x, ones = np.float16([[300, 300], [np.inf, 1], [1, 1]]), np.float16([300, 1])
    assert_matmul_close(np.float16([np.inf, np.inf, 301]), x, ones)
    assert_matmul_close(np.float16([65504, np.inf, 301]), x, ones)
    for wrong in [1, np.inf, 301], [np.inf, 1, 301], [np.inf] * 3, [np.inf, np.inf, np.nan]:
        with pytest.raises(AssertionError, match=r"^1 of 3"):
            assert_matmul_close(np.float16(wrong), x, ones)


def test_bad_arguments():
    x = np.ones((2, 2), nf.bf16)
    for arguments, like, error, message in [
        ((x[0], x, x), None, AssertionError, r"has shape \(2, 2\); got \(2,\)"),
        ((x, x, x[:1]), None, ValueError, "inner axes"),
        ((x, x * 1j, x), None, TypeError, "a must hold real numbers"),
        ((x, x, x), "h1000", ValueError, "like must be one of"),
        ((x, x, x), np.int8, ValueError, "or a float format"),
        ((x, x, x), "v100", TypeError, "does not multiply bfloat16"),
    ]:
        with pytest.raises(error, match=message):
            assert_matmul_close(*arguments, like=like)

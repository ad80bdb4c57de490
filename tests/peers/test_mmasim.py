"""Every mode of every GPU, against MMA-Sim's model of the instruction."""

import itertools

import pytest
from gpu_inputs import assert_same_bits, random_codes, varied

import narrowfloat as nf
import numpy as np

torch = pytest.importorskip("torch")
ptx = pytest.importorskip("mmasim.nv_ptx")
amd = pytest.importorskip("mmasim.amd")

PTX_NAMES = {
    "float32": "tf32",
    "float16": "f16",
    "bfloat16": "bf16",
    "float8_e4m3fn": "e4m3",
    "float8_e5m2": "e5m2",
    "float6_e2m3fn": "e2m3",
    "float6_e3m2fn": "e3m2",
    "float4_e2m1fn": "e2m1",
}


def cases(*gpus):
    return dict.fromkeys(
        (gpu, left, right, total)
        for gpu in gpus
        for mode in nf.MatrixUnit.named(gpu).modes
        for left, right, total in itertools.product(mode.inputs, mode.inputs, mode.totals)
    )


CASES = cases("v100", "a100", "l40s", "h100", "b200")
PLAIN = [case for case in CASES if case[1] in PTX_NAMES]
SCALED = [case[1:3] for case in CASES if case[1] not in PTX_NAMES]
ROWS, COLUMNS, DEPTH = 24, 25, 320


@pytest.fixture(autouse=True)
def one_torch_thread():
    before = torch.get_num_threads()
    torch.set_num_threads(1)  # its threads only slow down tensors as small as these
    yield
    torch.set_num_threads(before)


def instruction(gpu, left, right, total):
    a, b, d = PTX_NAMES[left], PTX_NAMES[right], f"f{total[-2:]}"
    k = 32 // np.dtype(left).itemsize
    if gpu == "b200":
        kind = {8: "tf32", 16: "f16", 32: "f8f6f4"}[k]
        return ptx.TCGen05MMA("Blackwell", f"m64n8k{k}.kind::{kind}.{d}.{a}.{b}")
    if gpu == "h100":
        return ptx.WGMMA("Hopper", f"m64n8k{k}.{d}.{a}.{b}")
    if gpu == "v100":
        return ptx.MMA("Volta", f"m8n8k4.{d}.{a}.{b}.{d}")
    return ptx.MMA("Ampere" if gpu == "a100" else "Ada Lovelace", f"m16n8k{k}.{d}.{a}.{b}.{d}")


def as_tensor(x):
    """MMA-Sim holds a format of fewer than 8 bits in a byte, with its sign in bit 5."""
    bits = nf.finfo(x.dtype).bits
    return nf.to_torch(x) if bits >= 8 else torch.from_numpy(nf.to_bits(x) << (6 - bits))


def starts(rng, total):
    return np.zeros((ROWS, COLUMNS), total), varied(rng, (ROWS, COLUMNS), total)


@pytest.mark.parametrize(("gpu", "left", "right", "total"), PLAIN)
def test_plain_formats(rng, gpu, left, right, total):
    a, b = varied(rng, (ROWS, DEPTH), left), varied(rng, (COLUMNS, DEPTH), right).T
    theirs = instruction(gpu, left, right, total)
    # A long sum hides what its first group did to the smallest totals.
    for depth, c in zip((32, DEPTH), starts(rng, total), strict=True):
        x, y = a[:, :depth], b[:depth]
        expected = theirs(as_tensor(x), as_tensor(y), torch.from_numpy(c))
        assert_same_bits(nf.emulate_matmul(x, y, gpu, c=c, dtype=total), expected.numpy())


AMD_INSTRUCTIONS = {
    ("mi250x", "float16", "float16"): "f32_16x16x16f16",
    ("mi250x", "bfloat16", "bfloat16"): "f32_16x16x16bf16_1k",
    ("mi250x", "float32", "float32"): "f32_16x16x4f32",
    ("mi300x", "float16", "float16"): "f32_16x16x16_f16",
    ("mi300x", "bfloat16", "bfloat16"): "f32_16x16x16_bf16",
    ("mi300x", "float32", "float32"): "f32_16x16x8_xf32",
    ("mi300x", "float8_e4m3fnuz", "float8_e4m3fnuz"): "f32_16x16x32_fp8_fp8",
    ("mi300x", "float8_e4m3fnuz", "float8_e5m2fnuz"): "f32_16x16x32_fp8_bf8",
    ("mi300x", "float8_e5m2fnuz", "float8_e4m3fnuz"): "f32_16x16x32_bf8_fp8",
    ("mi300x", "float8_e5m2fnuz", "float8_e5m2fnuz"): "f32_16x16x32_bf8_bf8",
}


@pytest.mark.parametrize(("gpu", "left", "right"), [case[:3] for case in cases("mi250x", "mi300x")])
def test_amd(rng, gpu, left, right):
    a, b = varied(rng, (ROWS, 160), left), varied(rng, (COLUMNS, 160), right).T
    theirs = amd.MFMA("CDNA2" if gpu == "mi250x" else "CDNA3", AMD_INSTRUCTIONS[gpu, left, right])
    group = next(mode.group for mode in nf.MatrixUnit.named(gpu).modes if left in mode.inputs)
    for depth, c in itertools.product((13, 160), starts(rng, np.float32)):
        x, y = a.copy()[:, : depth + -depth % group], b.copy()[: depth + -depth % group]
        result = nf.emulate_matmul(x[:, :depth], y[:depth], gpu, c=c)
        x[:, depth:] = y[depth:] = 0  # as a kernel fills its last group
        expected = theirs(as_tensor(x), as_tensor(y), torch.from_numpy(c)).numpy()
        if left == right == "float8_e5m2fnuz":
            # MMA-Sim gives a total that is not finite the exponent -1, and drops it as too small
            # beside products of 2**25. We keep it.
            with np.errstate(invalid="ignore"):
                exact = x.astype(float) @ y.astype(float) + c
            expected = np.where(np.isfinite(exact), expected, exact.astype(np.float32))
        expected.view(np.int32)[np.isnan(expected)] = 0x7FFFFFFF  # it does not model AMD's NaNs
        assert_same_bits(result, expected)


def blocks(rng, lines, name):
    """A BlockArray with scales of every size, and its elements."""
    scheme = nf.quantize(np.ones(32), name).scheme
    elements = varied(rng, (lines, DEPTH), scheme.element)
    scales = random_codes(rng, (lines, DEPTH // scheme.block[-1]), scheme.scale)
    if name != "nvfp4":
        centres = rng.choice([2, 55, 60, 127, 127, 185, 253], (lines - 4, 1))
        scales.view(np.uint8)[4:] = centres + rng.integers(-2, 3, scales[4:].shape)
    data = elements if nf.finfo(scheme.element).bits == 8 else nf.pack(elements).reshape(lines, -1)
    return nf.BlockArray(data, scales, name, tensor_scale=1 if name == "nvfp4" else None), elements


@pytest.mark.parametrize(("left", "right"), SCALED)
def test_block_scaled_formats(rng, left, right):
    (a, a_elements), (b, b_elements) = blocks(rng, ROWS, left), blocks(rng, COLUMNS, right)
    types = ".".join(PTX_NAMES[x.dtype.name] for x in (a_elements, b_elements))
    if types == "e2m1.e2m1":
        kind, scale = (
            ("mxf4nvf4.block16", "ue4m3") if left == "nvfp4" else ("mxf4.block32", "ue8m0")
        )
        step, x, y = 64, *(nf.to_torch(e.astype(np.float16)) for e in (a_elements, b_elements))
    else:
        kind, scale = "mxf8f6f4.block32", "ue8m0"
        step, x, y = 32, as_tensor(a_elements), as_tensor(b_elements)
    theirs = ptx.TCGen05MMABlockScale(
        "Blackwell", f"m128n8k{step}.kind::{kind}.f32.{types}.{scale}"
    )
    tensors = x, y, nf.to_torch(a.scales), nf.to_torch(b.scales)
    for c in starts(rng, np.float32):
        total = torch.from_numpy(c)
        for x, y, alpha, beta in zip(*(t.chunk(DEPTH // step, 1) for t in tensors), strict=True):
            total = theirs(x, y.T, total, alpha, beta.T)
        assert_same_bits(nf.emulate_matmul(a, b.mT, "b200", c=c), total.numpy())


def test_fp8_blocks_as_deepgemm_promotes_them(rng):
    from mmasim.arithmetic.fma import fma

    a = nf.quantize(rng.standard_normal((5, DEPTH)), nf.Scheme(nf.float8_e4m3fn, 128))
    b = nf.quantize(rng.standard_normal((130, DEPTH)), "fp8_block")
    theirs = instruction("h100", "float8_e4m3fn", "float8_e4m3fn", "float32")
    total = zeros = torch.zeros(5, 130)
    x, y = (nf.to_torch(q.elements).split(128, 1) for q in (a, b))
    for k in range(3):
        scales = np.outer(a.scales[:, k], b.scales[:, k].repeat(128)[:130])
        total = fma(torch.from_numpy(scales), theirs(x[k], y[k].T, zeros), total)
    assert_same_bits(nf.emulate_matmul(a, b.T, "h200"), total.numpy())

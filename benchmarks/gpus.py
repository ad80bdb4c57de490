"""Products with a GPU's bits, against MMA-Sim, and in one format, against a loop."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from mmasim import amd, nv_ptx
from mmasim.arithmetic.fma import fma

import narrowfloat as nf
import numpy as np

from .operands import Operand
from .timing import Call, Row

_SIDE, _DEPTH = 128, 512
_HOPPER_FP8 = nv_ptx.WGMMA("Hopper", "m64n128k32.f32.e4m3.e4m3")


def _row(label: str, calls: dict[str, Call], results: int = _SIDE * _SIDE) -> Row:
    return Row("a GPU's bits", f"emulate_matmul {label}", results * _DEPTH, calls)


def _scaled_by_mmasim(a: nf.BlockArray, b: nf.BlockArray) -> Any:
    """Both factors have the inner axis last, and equally many scales along it."""
    total = zeros = torch.zeros(_SIDE, _SIDE)
    blocks = a.scales.shape[1]
    parts = (nf.to_torch(x).chunk(blocks, 1) for q in (a, b) for x in (q.elements, q.scales))
    for x, x_scales, y, y_scales in zip(*parts, strict=True):
        total = fma((x_scales * y_scales.T).expand_as(total), _HOPPER_FP8(x, y.T, zeros), total)
    return total


def _scaled_products(values: Any) -> Iterator[Row]:
    for left, right in [
        ("fp8_tensor", "fp8_tensor"),
        ("fp8_channel", "fp8_channel"),
        (nf.Scheme(nf.float8_e4m3fn, 128), "fp8_block"),
    ]:
        a, b = nf.quantize(values, left), nf.quantize(values, right)
        ours = partial(nf.emulate_matmul, a, b.T, "h200")
        yield _row(f"h200 {right}", {"ours": ours, "mmasim": partial(_scaled_by_mmasim, a, b)})


def _loop(a: Any, b: Any) -> Any:
    total = np.zeros((len(a), b.shape[1]), a.dtype)
    for column, row in zip(a.T, b, strict=True):
        total += column[:, None] * row
    return total


def _rounded_products(values: Any) -> Iterator[Row]:
    for mode, side in [("nearest_even", _SIDE), ("stochastic", _SIDE), ("stochastic", 1)]:
        a = values[:side].astype(nf.bf16)
        in_mode = nf.rounding(mode, rng=0)
        calls = {
            "ours": partial(in_mode(nf.emulate_matmul), a, a.T, nf.bf16),
            "reference": partial(in_mode(_loop), a, a.T.copy()),
        }
        yield _row(f"bfloat16 {mode}, {side} x {side}", calls, side * side)


def emulated_products() -> Iterator[Row]:
    for gpu, name, instruction in [
        ("v100", "float16", nv_ptx.MMA("Volta", "m8n8k4.f32.f16.f16.f32")),
        ("a100", "float32", nv_ptx.MMA("Ampere", "m16n8k8.f32.tf32.tf32.f32")),
        ("h100", "bfloat16", nv_ptx.WGMMA("Hopper", "m64n128k16.f32.bf16.bf16")),
        ("h100", "float8_e4m3fn", _HOPPER_FP8),
        ("mi250x", "bfloat16", amd.MFMA("CDNA2", "f32_16x16x16bf16_1k")),
        ("mi250x", "float16", amd.MFMA("CDNA2", "f32_16x16x16f16")),
        ("mi250x", "float32", amd.MFMA("CDNA2", "f32_16x16x4f32")),
        ("mi300x", "bfloat16", amd.MFMA("CDNA3", "f32_16x16x16_bf16")),
        ("mi300x", "float32", amd.MFMA("CDNA3", "f32_16x16x8_xf32")),
        ("mi300x", "float8_e4m3fnuz", amd.MFMA("CDNA3", "f32_16x16x32_fp8_fp8")),
    ]:
        a, b = (Operand.normal(shape, name).ours for shape in [(_SIDE, _DEPTH), (_DEPTH, _SIDE)])
        calls = {
            "ours": partial(nf.emulate_matmul, a, b, gpu),
            "mmasim": partial(
                instruction, nf.to_torch(a), nf.to_torch(b), torch.zeros(_SIDE, _SIDE)
            ),
        }
        yield _row(f"{gpu} {name}", calls)

    values = Operand.normal((_SIDE, _DEPTH), "float32").ours
    yield from _scaled_products(values)
    whole = nf.cast(30 * values, np.int8, saturate=True)
    wide = whole.astype(np.int32)
    ours = partial(nf.emulate_matmul, whole, whole.T, "h100")
    yield _row("h100 int8", {"ours": ours, "numpy": partial(np.matmul, wide, wide.T)})
    yield from _rounded_products(values)

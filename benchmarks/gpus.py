"""Products with a GPU's bits, against MMA-Sim."""

from collections.abc import Iterator
from functools import partial

import torch
from mmasim import nv_ptx

import narrowfloat as nf

from .operands import Operand
from .timing import Row

_SIDE, _DEPTH = 128, 512


def emulated_products() -> Iterator[Row]:
    for gpu, name, instruction in [
        ("v100", "float16", nv_ptx.MMA("Volta", "m8n8k4.f32.f16.f16.f32")),
        ("a100", "float32", nv_ptx.MMA("Ampere", "m16n8k8.f32.tf32.tf32.f32")),
        ("h100", "bfloat16", nv_ptx.WGMMA("Hopper", "m64n128k16.f32.bf16.bf16")),
        ("h100", "float8_e4m3fn", nv_ptx.WGMMA("Hopper", "m64n128k32.f32.e4m3.e4m3")),
    ]:
        a, b = (Operand.normal(shape, name).ours for shape in [(_SIDE, _DEPTH), (_DEPTH, _SIDE)])
        calls = {
            "ours": partial(nf.emulate_matmul, a, b, gpu),
            "mmasim": partial(
                instruction, nf.to_torch(a), nf.to_torch(b), torch.zeros(_SIDE, _SIDE)
            ),
        }
        yield Row("a GPU's bits", f"emulate_matmul {gpu} {name}", _SIDE * _SIDE * _DEPTH, calls)

"""NVIDIA ModelOpt's NVFP4 and FP8: `w`, `w_scale`, and for NVFP4 the factor `w_scale_2`."""

from typing import Any

from .._scaled.block_array import BlockArray
from ._parts import FP8, Parts, assemble, block_sizes, grid, unpacked_shape


def _nvfp4(parts: Parts, name: str, block: tuple[int, ...]) -> BlockArray:
    packed = parts.take(name, ["U8"])
    shape = unpacked_shape(name, packed, 4)
    scales = parts.take_scales(f"{name}_scale", ["F8_E4M3"], grid(shape, block))
    factor = parts.take_factor(f"{name}_scale_2")
    return assemble(packed, scales, "float4_e2m1fn", block, shape, tensor_scale=factor)


def read(parts: Parts, settings: dict[str, Any]) -> dict[str, BlockArray]:
    # hf_quant_config.json has the settings one level down; config.json has them at the top.
    settings = settings.get("quantization", settings)
    algorithm = settings.get("quant_algo")
    if algorithm not in ("NVFP4", "FP8", None):  # None: only the KV cache is quantised
        raise ValueError(f"narrowfloat reads ModelOpt's NVFP4 and FP8, but not its {algorithm}")
    weights = {}
    for name, tensor in parts.tensors.items():
        if algorithm == "FP8" and tensor.file_dtype in FP8:
            weights[name] = parts.scaled_fp8(name, f"{name}_scale", (None, None))
        elif algorithm == "NVFP4" and tensor.file_dtype == "U8":
            block = block_sizes("group_size", settings.get("group_size", 16), 1)
            weights[name] = _nvfp4(parts, name, block)
    return weights

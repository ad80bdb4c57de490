"""MXFP8 as MiniMax publishes it: `w`, and a power of two for each 32 values in `w_scale_inv`."""

from typing import Any

from ..._scaled.block_array import BlockArray
from .._parts import FP8, Parts

METHODS = ("mxfp8",)


def weight(parts: Parts, name: str) -> BlockArray:
    scale_name = parts.first_present([f"{name}_scale_inv", f"{name}_scale"])
    return parts.scaled_fp8(name, scale_name, (32,))


def read(parts: Parts, settings: dict[str, Any]) -> dict[str, BlockArray]:
    if (sizes := settings.get("weight_block_size")) not in (None, [1, 32]):
        raise ValueError(f"the weight_block_size of mxfp8 must be [1, 32]; got {sizes!r}")
    tensors = parts.tensors.items()
    return {name: weight(parts, name) for name, tensor in tensors if tensor.file_dtype in FP8}

"""The FP8 of DeepSeek and Qwen: `w`, and `w_scale_inv`, which multiplies in spite of its name."""

from typing import Any

from ..._scaled.block_array import BlockArray
from .._parts import FP8, Parts, block_sizes

METHODS = ("fp8",)


def read(parts: Parts, settings: dict[str, Any]) -> dict[str, BlockArray]:
    sizes = settings.get("weight_block_size")
    block = (None, None) if sizes is None else block_sizes("weight_block_size", sizes, 2)
    weights = {}
    for name, tensor in parts.tensors.items():
        if tensor.file_dtype in FP8:
            # Checkpoints with one scale for a tensor often give it the plainer name.
            suffix = "_scale" if f"{name}_scale" in parts.tensors else "_scale_inv"
            weights[name] = parts.scaled_fp8(name, name + suffix, block)
    return weights

"""The FP8 of DeepSeek, Qwen and Mistral, and the FP4 experts that DeepSeek V4 mixes with it.

The scale of `w` is usually `w_scale_inv`, which multiplies in spite of its name.
"""

from typing import Any

import numpy as np

from ..._scaled.block_array import BlockArray
from .._parts import FP8, POWERS_OF_TWO, Parts, block_sizes, grid, unpacked_shape, whole
from . import modelopt

METHODS = ("fp8",)

# With no weight_block_size: by matrix, by row, or in the blocks that transformers assumes.
_USUAL_BLOCKS = ((None, None), (1, None), (128, 128))


def _scale_name(parts: Parts, name: str) -> str:
    names = [f"{name}_scale_inv", f"{name}_scale"]
    if name.rpartition(".")[2] == "weight":
        module = name.removesuffix("weight")
        names += [f"{module}qscale_weight", f"{module}scale"]  # Mistral's, and DeepSeek V4's
    return parts.first_present(names)


def _may_be_trained(parts: Parts, scale_name: str) -> bool:
    """A norm or a router may have a number or a vector of its own that is called `scale`."""
    return scale_name.rpartition(".")[2] == "scale" and len(parts.tensors[scale_name].shape) < 2


def _fp4(parts: Parts, name: str, scale_name: str) -> BlockArray:
    """Pairs of codes in int8. No true int8 weight has a power of two for each 16 bytes."""
    packed = parts.take(name, ["I8"]).view(np.uint8)
    shape = unpacked_shape(name, packed, 4)
    scales = parts.take_scales(scale_name, POWERS_OF_TWO, grid(shape, (32,)))
    return BlockArray(packed, scales, "mxfp4", shape=shape)


def read(parts: Parts, settings: dict[str, Any]) -> dict[str, BlockArray]:
    sizes = settings.get("weight_block_size")
    stated = () if sizes is None else (block_sizes("weight_block_size", sizes, 2),)
    # ModelOpt may quantise some layers again, and leave the rest and the quant_method as they were.
    weights = modelopt.read(parts, settings) if "quantized_layers" in settings else {}
    for name, tensor in parts.tensors.items():
        if name in parts.used:
            continue
        scale_name, is_matrix = _scale_name(parts, name), len(tensor.shape) >= 2
        if tensor.file_dtype in FP8:
            blocks = stated or (whole(tensor), *_USUAL_BLOCKS)
            weights[name] = parts.scaled_fp8(name, scale_name, *blocks)
        elif tensor.file_dtype == "I8" and scale_name in parts.tensors:
            weights[name] = _fp4(parts, name, scale_name)
        elif is_matrix and scale_name in parts.tensors and not _may_be_trained(parts, scale_name):
            raise ValueError(
                f"{name!r} has {scale_name!r} beside it, but its dtype is {tensor.file_dtype}, "
                "so it may hold either codes or values"
            )
    return weights

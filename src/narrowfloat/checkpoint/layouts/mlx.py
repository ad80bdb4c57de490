"""MLX: `weight` in uint32, with `scales` and, in the mode "affine", `biases`."""

from pathlib import Path
from typing import Any

import numpy as np

from ..._scaled.block_array import BlockArray
from ..._scaled.schemes import SCHEMES, integer_scheme
from .._parts import FLOATS, Parts, block_sizes, grid, unpacked_shape
from ._groups import modules_with

METHODS = ("mlx",)

_FLOAT_MODES = {"mxfp4": "mxfp4", "mxfp8": "mxfp8_e4m3", "nvfp4": "nvfp4"}


def _modules(parts: Parts) -> list[str]:
    weights = {each: parts.tensors[f"{each}weight"] for each in modules_with(parts, "weight")}
    return [module for module, weight in weights.items() if weight.file_dtype == "U32"]


def find_settings(folder: Path, config: dict[str, Any], parts: Parts) -> dict[str, Any] | None:
    settings = config.get("quantization") or config.get("quantization_config")
    if not (isinstance(settings, dict) and _modules(parts)):
        return None
    return settings | {"quant_method": "mlx"}


def _weight(parts: Parts, module: str, settings: dict[str, Any]) -> BlockArray:
    name, mode = f"{module}weight", settings.get("mode", "affine")
    data = np.atleast_1d(parts.take(name, ["U32"])).view(np.uint8)
    if mode == "affine":
        if type(bits := settings.get("bits", 4)) is not int or bits not in (2, 3, 4, 5, 6, 8):
            raise ValueError(f"the bits of {name!r} must be 2, 3, 4, 5, 6 or 8; got {bits!r}")
        block = block_sizes("group_size", settings.get("group_size", 64), 1)
        shape = unpacked_shape(name, data, bits)
        scales = parts.take_scales(f"{module}scales", FLOATS, grid(shape, block))
        same_dtype = [parts.tensors[f"{module}scales"].file_dtype]
        biases = parts.take_scales(f"{module}biases", same_dtype, scales.shape)
        scheme = integer_scheme(bits, False, block, scales.dtype, bias=True)
        return BlockArray(data, scales, scheme, shape=shape, biases=biases)
    if mode not in _FLOAT_MODES:
        raise ValueError(f"{name!r} has MLX's mode {mode!r}, which narrowfloat does not read")
    if f"{module}global_scale" in parts.tensors:
        raise ValueError(f"narrowfloat does not read MLX's '{module}global_scale'")
    scheme = SCHEMES[_FLOAT_MODES[mode]]
    shape = unpacked_shape(name, data, scheme.bits)
    scales = parts.take_scales(f"{module}scales", ["U8"], grid(shape, scheme.block))
    return BlockArray(data, scales.view(np.uint8), scheme, shape=shape, tensor_scale=1)


def read(parts: Parts, settings: dict[str, Any]) -> dict[str, BlockArray]:
    weights = {}
    for module in _modules(parts):
        # A layer's own settings replace the model's, mode and all.
        own = settings.get(module[:-1])
        weights[f"{module}weight"] = _weight(parts, module, own if type(own) is dict else settings)
    return weights

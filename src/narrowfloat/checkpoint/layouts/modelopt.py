"""NVIDIA ModelOpt's FP8, MXFP8 and NVFP4: `w`, `w_scale`, and for NVFP4 the factor `w_scale_2`."""

import json
from pathlib import Path
from typing import Any

from ..._files.json_reader import read_json_object
from ..._scaled.block_array import BlockArray
from ..._scaled.swizzle import TILE_COLUMNS, TILE_ROWS
from .._parts import (
    FP8,
    Parts,
    assemble,
    block_sizes,
    grid,
    unpacked_shape,
    whole,
)
from . import mxfp8

METHODS = ("modelopt",)

# The dtypes of each algorithm's codes. The two kinds of NVFP4 differ only in their activations.
_CODES = {"FP8": FP8, "MXFP8": FP8, "NVFP4": ("U8",), "W4A16_NVFP4": ("U8",)}


def _is_swizzled(parts: Parts) -> bool:
    """ModelOpt swizzles all of a model's scales or none, and does not record which."""
    layers = [
        (tensor.shape, scales.shape)
        for name, tensor in parts.tensors.items()
        if (scales := parts.tensors.get(f"{name}_scale")) and tensor.file_dtype == "U8"
    ]
    if not layers or any(
        len(scales) != 2 or scales[0] % TILE_ROWS or scales[1] % TILE_COLUMNS
        for _, scales in layers
    ):
        return False
    if any(weight[:1] != scales[:1] for weight, scales in layers):
        return True
    # The step that can swizzle also writes this key, whether it swizzles or not.
    if "quantization_config" in parts.metadata:
        raise ValueError(
            "its header has a quantization_config, so ModelOpt may have reordered its scales "
            "(enable_swizzle_layout), and their shapes do not tell; export it again without "
            "ModelOpt's options for swizzling, padding, merging and layerwise metadata"
        )
    return False


def _nvfp4(parts: Parts, name: str, block: tuple[int, ...], is_swizzled: bool) -> BlockArray:
    packed = parts.take(name, ["U8"])
    shape = unpacked_shape(name, packed, 4)
    if is_swizzled:
        scales = parts.take_swizzled(f"{name}_scale", "F8_E4M3", grid(shape, block))
    else:
        scales = parts.take_scales(f"{name}_scale", ["F8_E4M3"], grid(shape, block))
    factor = parts.take_factor(f"{name}_scale_2")
    return assemble(packed, scales, "float4_e2m1fn", block, shape, tensor_scale=factor)


def _settings_by_module(settings: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The module "" is the whole model."""
    if settings.get("quant_algo") != "MIXED_PRECISION":
        modules = {"": settings}
    elif not (modules := settings.get("quantized_layers", {})):
        raise ValueError("its quant_algo is MIXED_PRECISION, but it has no quantized_layers")
    for entry in modules.values():
        # None means that only the KV cache is quantised.
        if (algorithm := entry.get("quant_algo")) not in (*_CODES, None):
            raise ValueError(
                f"narrowfloat reads ModelOpt's {', '.join(_CODES)}, but not its {algorithm}"
            )
    return modules


def _settings_of(name: str, modules: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Those of the nearest module that holds the tensor: one entry may cover all the experts."""
    while name and name not in modules:
        name = name.rpartition(".")[0]
    return modules.get(name, {})


def settings_in_header(parts: Parts) -> dict[str, Any] | None:
    """ModelOpt's single files of diffusion models carry their own settings."""
    try:
        settings = json.loads(parts.metadata.get("quantization_config", "{}"))
    except (ValueError, RecursionError):
        return None  # other tools use the same key
    is_ours = isinstance(settings, dict) and settings.get("quant_method") in METHODS
    return settings if is_ours else None


def find_settings(folder: Path, config: dict[str, Any], parts: Parts) -> dict[str, Any] | None:
    if (path := folder / "hf_quant_config.json").exists():
        return read_json_object(path) | {"quant_method": "modelopt"}
    return settings_in_header(parts)


def read(parts: Parts, settings: dict[str, Any]) -> dict[str, BlockArray]:
    # hf_quant_config.json has the settings one level down; config.json has them at the top.
    modules = _settings_by_module(settings.get("quantization", settings))
    is_swizzled = _is_swizzled(parts)
    weights = {}
    for name, tensor in parts.tensors.items():
        entry = _settings_of(name, modules)
        algorithm = entry.get("quant_algo", "")
        if tensor.file_dtype not in _CODES.get(algorithm, ()):
            continue
        if algorithm == "FP8":
            weights[name] = parts.scaled_fp8(name, f"{name}_scale", whole(tensor), (None, None))
        elif algorithm == "MXFP8":
            weights[name] = mxfp8.weight(parts, name)
        else:
            size = entry.get("group_size")
            block = (16,) if size is None else block_sizes("group_size", size, 1)
            weights[name] = _nvfp4(parts, name, block, is_swizzled)
    return weights

"""ComfyUI's single files, which describe themselves in one of three ways.

The oldest have a marker tensor `scaled_fp8`, and a `scale_weight` in each scaled layer. Later ones
give each layer's format as JSON, in the header or in the layer's tensor `comfy_quant`.
"""

import json
from pathlib import Path
from typing import Any

from ..._scaled.block_array import BlockArray
from .._parts import FLOATS, FP8, Parts, assemble, grid, unpacked_shape, whole
from . import modelopt

METHODS = ("comfyui",)

_HEADER_KEY = "_quantization_metadata"
_FORMATS = ("float8_e4m3fn", "float8_e5m2", "mxfp8", "nvfp4")
_MODEL_PREFIX = "model.diffusion_model."  # the header may leave it out of a layer's name


def _prefixes(parts: Parts, leaf: str) -> list[str]:
    """What comes before `leaf` in each name whose last part it is."""
    return [name.removesuffix(leaf) for name in parts.tensors if name.rpartition(".")[2] == leaf]


def _json_object(what: str, text: str | bytes) -> dict[str, Any]:
    try:
        contents = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{what!r} is not valid JSON: {error}") from error
    if not isinstance(contents, dict):
        raise ValueError(f"{what!r} holds no JSON object")
    return contents


def _described_layers(parts: Parts) -> dict[str, Any]:
    """Each layer's description, by the prefix of its tensors' names."""
    layers = {}
    for prefix in _prefixes(parts, "comfy_quant"):
        name = f"{prefix}comfy_quant"
        layers[prefix] = _json_object(name, parts.take(name, ["U8"]).tobytes())
    if _HEADER_KEY in parts.metadata:
        listed = _json_object(_HEADER_KEY, parts.metadata[_HEADER_KEY]).get("layers")
        if not isinstance(listed, dict):
            raise ValueError(f"{_HEADER_KEY!r} does not list its layers")
        for layer, description in listed.items():
            name = parts.first_present([f"{layer}.weight", f"{_MODEL_PREFIX}{layer}.weight"])
            layers[name.removesuffix("weight")] = description
    return layers


def _format(name: str, description: Any) -> str:
    if not isinstance(description, dict):
        description = {"format": description}
    if (form := description.get("format")) not in _FORMATS:
        raise ValueError(
            f"{name!r} has the format {form!r}; of ComfyUI's, narrowfloat reads "
            f"{', '.join(_FORMATS)}"
        )
    if description.get("convrot") or (description.get("params") or {}).get("convrot"):
        raise ValueError(f"{name!r} is rotated (convrot), which narrowfloat does not undo")
    return str(form)


def _fp8(parts: Parts, name: str, scale_name: str) -> BlockArray:
    parts.take(name, FP8)
    return parts.scaled_fp8(name, scale_name, whole(parts.tensors[name]))


def _mxfp8(parts: Parts, name: str) -> BlockArray:
    codes = parts.take(name, FP8)
    scales = parts.take_swizzled(f"{name}_scale", "F8_E8M0", grid(codes.shape, (32,)))
    return assemble(codes, scales, codes.dtype, (32,), codes.shape)


def _nvfp4(parts: Parts, name: str) -> BlockArray:
    stored = parts.take(name, ["U8"])
    shape = unpacked_shape(name, stored, 4)
    scales = parts.take_swizzled(f"{name}_scale", "F8_E4M3", grid(shape, (16,)))
    factor = parts.take_factor(f"{name}_scale_2")
    packed = stored << 4 | stored >> 4  # ComfyUI puts the first of each pair in the high bits
    return BlockArray(packed, scales, "nvfp4", shape=shape, tensor_scale=factor)


def _marked_weights(parts: Parts) -> dict[str, BlockArray]:
    """A marker covers one part of a pipeline, such as its text encoder."""
    marked = tuple(_prefixes(parts, "scaled_fp8"))
    parts.used.update(f"{prefix}scaled_fp8" for prefix in marked)
    weights = {}
    for prefix in _prefixes(parts, "scale_weight"):
        name, scale_name = f"{prefix}weight", f"{prefix}scale_weight"
        if not prefix.startswith(marked):
            continue
        is_wide = name in parts.tensors and parts.tensors[name].file_dtype in FLOATS
        # Some writers give a scale of 1 to the layers that they leave unquantised.
        if not (is_wide and parts.take_factor(scale_name) == 1):
            weights[name] = _fp8(parts, name, scale_name)
    return weights


def find_settings(folder: Path, config: dict[str, Any], parts: Parts) -> dict[str, Any] | None:
    # ModelOpt can write the same key, but orders its codes and scales in its own way.
    has_header = _HEADER_KEY in parts.metadata and not modelopt.settings_in_header(parts)
    if has_header or _prefixes(parts, "scaled_fp8") or _prefixes(parts, "comfy_quant"):
        return {"quant_method": "comfyui", "has_unscaled_floats": True}
    return None


def read(parts: Parts, settings: dict[str, Any]) -> dict[str, BlockArray]:
    weights = _marked_weights(parts)
    for prefix, description in _described_layers(parts).items():
        name = f"{prefix}weight"
        match _format(name, description):
            case "nvfp4":
                weights[name] = _nvfp4(parts, name)
            case "mxfp8":
                weights[name] = _mxfp8(parts, name)
            case _ if name not in weights:
                weights[name] = _fp8(parts, name, f"{name}_scale")
    return weights

"""NVIDIA ModelOpt's NVFP4 and FP8: `w`, `w_scale`, and for NVFP4 the factor `w_scale_2`."""

from pathlib import Path
from typing import Any

from ..._files.json_reader import read_json_object
from ..._scaled.block_array import BlockArray
from ..._types.formats import Array
from .._parts import FP8, Parts, assemble, block_sizes, grid, unpacked_shape

METHODS = ("modelopt",)

# cuBLAS takes scales "swizzled": padded to whole tiles of this size, and stored tile by tile.
_TILE_ROWS, _TILE_COLUMNS = 128, 4


def _is_swizzled(parts: Parts) -> bool:
    """ModelOpt swizzles all of a model's scales or none, and does not record which."""
    layers = [
        (tensor.shape, scales.shape)
        for name, tensor in parts.tensors.items()
        if (scales := parts.tensors.get(f"{name}_scale")) and tensor.file_dtype == "U8"
    ]
    if not layers or any(
        len(scales) != 2 or scales[0] % _TILE_ROWS or scales[1] % _TILE_COLUMNS
        for _, scales in layers
    ):
        return False
    if any(weight[:1] != scales[:1] for weight, scales in layers):
        return True
    # The step that can swizzle also writes this key, whether it swizzles or not.
    if "quantization_config" in parts.header_keys:
        raise ValueError(
            "its header has a quantization_config, so ModelOpt may have reordered its scales "
            "(enable_swizzle_layout), and their shapes do not tell; export it again without "
            "ModelOpt's options for swizzling, padding, merging and layerwise metadata"
        )
    return False


def _unswizzled(parts: Parts, name: str, shape: tuple[int, ...]) -> Array:
    down, across = grid(shape, (_TILE_ROWS, _TILE_COLUMNS))[-2:]
    padded = (down * _TILE_ROWS, across * _TILE_COLUMNS)
    # Within a tile, the order is (row % 32, row // 32, column).
    tiles = parts.take_scales(name, ["F8_E4M3"], padded).reshape(down, across, 32, 4, _TILE_COLUMNS)
    return tiles.transpose(0, 3, 2, 1, 4).reshape(padded)[: shape[0], : shape[1]]


def _nvfp4(parts: Parts, name: str, block: tuple[int, ...], is_swizzled: bool) -> BlockArray:
    packed = parts.take(name, ["U8"])
    shape = unpacked_shape(name, packed, 4)
    if is_swizzled:
        scales = _unswizzled(parts, f"{name}_scale", grid(shape, block))
    else:
        scales = parts.take_scales(f"{name}_scale", ["F8_E4M3"], grid(shape, block))
    factor = parts.take_factor(f"{name}_scale_2")
    return assemble(packed, scales, "float4_e2m1fn", block, shape, tensor_scale=factor)


def find_settings(folder: Path, config: dict[str, Any], parts: Parts) -> dict[str, Any] | None:
    path = folder / "hf_quant_config.json"
    return read_json_object(path) | {"quant_method": "modelopt"} if path.exists() else None


def read(parts: Parts, settings: dict[str, Any]) -> dict[str, BlockArray]:
    # hf_quant_config.json has the settings one level down; config.json has them at the top.
    settings = settings.get("quantization", settings)
    algorithm = settings.get("quant_algo")
    if algorithm not in ("NVFP4", "FP8", None):  # None: only the KV cache is quantised
        raise ValueError(f"narrowfloat reads ModelOpt's NVFP4 and FP8, but not its {algorithm}")
    is_swizzled = algorithm == "NVFP4" and _is_swizzled(parts)
    weights = {}
    for name, tensor in parts.tensors.items():
        if algorithm == "FP8" and tensor.file_dtype in FP8:
            weights[name] = parts.scaled_fp8(name, f"{name}_scale", (None, None))
        elif algorithm == "NVFP4" and tensor.file_dtype == "U8":
            block = block_sizes("group_size", settings.get("group_size", 16), 1)
            weights[name] = _nvfp4(parts, name, block, is_swizzled)
    return weights

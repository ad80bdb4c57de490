"""gpt-oss's MXFP4: `w_blocks` of shape (..., n, 16), and `w_scales` of shape (..., n)."""

from typing import Any

from ..._scaled.block_array import BlockArray
from .._parts import POWERS_OF_TWO, Parts

METHODS = ("mxfp4",)

_BLOCK_BYTES = 16


def read(parts: Parts, settings: dict[str, Any]) -> dict[str, BlockArray]:
    """OpenAI's own files have `w.blocks` and `w.scales`, and no settings."""
    weights = {}
    for name, tensor in parts.tensors.items():
        if not name.endswith(("_blocks", ".blocks")):
            continue
        stem = name.removesuffix("blocks")
        has_blocks = len(tensor.shape) >= 3 and tensor.shape[-1] == _BLOCK_BYTES
        if not (settings or f"{stem}scales" in parts.tensors or has_blocks):
            continue
        if not settings and tensor.file_dtype != "U8":
            continue
        blocks = parts.take(name, ["U8"])
        if not has_blocks:
            raise ValueError(f"{name!r} must have shape (..., rows, n, 16); got {blocks.shape}")
        scales = parts.take_scales(f"{stem}scales", POWERS_OF_TWO, blocks.shape[:-1])
        weight = BlockArray(blocks.reshape(*scales.shape[:-1], -1), scales, "mxfp4")
        # Under transformers' names, an unquantised expert has shape (inputs, outputs).
        weights[stem[:-1]] = weight.mT if stem.endswith("_") else weight
    return weights

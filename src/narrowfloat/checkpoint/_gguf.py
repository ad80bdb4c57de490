"""A GGUF model's tensors as arrays and BlockArrays."""

import re
from collections.abc import Collection
from pathlib import Path

import numpy as np

from .._files.gguf_reader import GGUFTensor, open_gguf
from .._files.gguf_types import PLAIN, QUANTIZED, UNREAD
from .._files.safetensors_reader import DTYPES, Tensor
from .._scaled.block_array import BlockArray
from .._scaled.schemes import NAMED, Scheme
from .._types.formats import Array

# llama.cpp's names for the matrices that a model needs in full precision.
_SENSITIVE = {
    "embedding": r"(.*[._])?(embd|token_types|attn_rel_b)\.weight",
    "router": r".*\.ffn_gate_inp(_shexp)?\.weight",
}


def sensitive_role(name: str) -> str | None:
    return next((role for role, names in _SENSITIVE.items() if re.fullmatch(names, name)), None)


def activation_scales(names: Collection[str]) -> frozenset[str]:
    return frozenset(n for n in names if n.endswith((".input_scale", ".k_scale", ".v_scale")))


def _mapped(tensor: GGUFTensor, factor: float = 1) -> Tensor | BlockArray:
    tensor_type, shape, data = tensor
    if tensor_type in PLAIN:
        return Tensor(PLAIN[tensor_type], shape, data)
    scheme = NAMED[QUANTIZED[tensor_type]]
    rows = data.reshape(*shape[:-1], scheme._row_bytes(shape[-1]))
    return BlockArray(rows, None, scheme, shape=shape, tensor_scale=factor)


def _nvfp4_factors(name: str, scale: GGUFTensor, weight_shape: tuple[int, ...]) -> Array:
    """One factor for a matrix, or one for each of a stack of experts."""
    shapes = {(1,), weight_shape[:-2] or (1,)}
    if PLAIN.get(scale.tensor_type) != "F32" or scale.shape not in shapes:
        raise ValueError(f"{name!r} must be F32 of shape {' or '.join(map(str, sorted(shapes)))}")
    factors = scale.data.view(np.float32)
    if not (is_valid := np.isfinite(factors) & (factors > 0)).all():
        raise ValueError(f"{name!r} must be positive and finite; got {factors[~is_valid][0]}")
    return factors


def _scaled_nvfp4(weight: GGUFTensor, factors: Array) -> Tensor | BlockArray:
    """Experts that have a factor each are copied, as gguf_nvfp4 has room for only one."""
    if factors.size == 1:
        return _mapped(weight, factors[0])
    *rows, length = weight.shape
    blocks = weight.data.reshape(-1, 36)  # 4 scales, then 8 bytes of codes for each
    scale_codes = blocks[:, :4].reshape(*rows, length // 16) & 127
    scale_codes[scale_codes == 127] = 0  # ggml reads NaN as zero
    # ggml's byte i holds the codes i and i + 8; ours holds 2i and 2i + 1.
    pairs = blocks[:, 4:].reshape(-1, 4, 4, 2)
    even, odd = pairs[..., 0], pairs[..., 1]
    halves = [even & 15 | odd << 4, even >> 4 | odd & 240]
    data = np.concatenate(halves, -1).reshape(*rows, length // 2)
    scales = scale_codes.view(DTYPES["F8_E4M3"]).astype(np.float32)
    scales *= factors.reshape(*rows[:-1], 1, 1)
    return BlockArray(data, scales, Scheme(DTYPES["F4"], 16, np.float32), shape=weight.shape)


def _assemble(stored: dict[str, GGUFTensor]) -> dict[str, Tensor | BlockArray]:
    factors, used = {}, set()
    for name, (tensor_type, shape, _) in stored.items():
        if tensor_type not in PLAIN and tensor_type not in QUANTIZED:
            raise ValueError(
                f"{name!r} has the ggml type {UNREAD.get(tensor_type, tensor_type)}, which "
                "narrowfloat does not read"
            )
        scale_name = name.removesuffix(".weight") + ".scale"
        if QUANTIZED.get(tensor_type) == "gguf_nvfp4" and scale_name in stored:
            factors[name] = _nvfp4_factors(scale_name, stored[scale_name], shape)
            used.add(scale_name)
    return {
        name: _scaled_nvfp4(tensor, factors[name]) if name in factors else _mapped(tensor)
        for name, tensor in stored.items()
        if name not in used
    }


def read_tensors(path: Path) -> dict[str, Tensor | BlockArray]:
    """In the file's order."""
    stored = open_gguf(path).tensors
    try:
        return _assemble(stored)
    except ValueError as error:
        raise ValueError(f"cannot load {path}: {error}") from error

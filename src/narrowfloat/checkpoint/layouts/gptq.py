"""GPTQ, as GPTQModel and AutoGPTQ write it: `qweight`, `qzeros`, `scales` and `g_idx`.

Each has a column for each output. Codes are packed down `qweight`'s columns, and zero points along
`qzeros`' rows, from the low bits of each word upward.
"""

import functools
import re
from pathlib import Path
from typing import Any

import numpy as np

from ..._exchange.packing import packed_bytes
from ..._files.json_reader import read_json_object
from ..._scaled.block_array import BlockArray
from ..._scaled.repacked import Repacked, RowReader
from ..._scaled.schemes import integer_scheme
from ..._types.formats import Array
from .._parts import FLOATS, Parts, with_shape
from ._groups import group_size, modules_with, reordered_groups, take_matrix

METHODS = ("gptq",)


def find_settings(folder: Path, config: dict[str, Any], parts: Parts) -> dict[str, Any] | None:
    if not any(name.endswith("qweight") for name in parts.tensors):
        return None
    path = folder / "quantize_config.json"
    settings = read_json_object(path) if path.exists() else config.get("quantization_config")
    # GPTQModel also writes AWQ, and calls the key "method".
    return settings and {"quant_method": settings.get("method", "gptq")} | settings


def _zero_points(words: Array, bits: int, less_one: bool, rows: Array) -> Array:
    first, shift = np.divmod(rows * bits, 32)
    low, mask = words[:, first], (1 << bits) - 1
    if 32 % bits == 0:
        # One was taken from all of a word's fields at once, so a zero borrowed from its neighbour.
        fields = (low + np.uint32(less_one * 0xFFFFFFFF // mask)) >> shift
    else:
        high = words[:, np.minimum(first + 1, words.shape[1] - 1)]
        fields = ((low | high.astype(np.int64) << 32) >> shift) + less_one
    zero_points: Array = (fields & mask).astype(np.uint8).T
    return zero_points


def _weight(parts: Parts, module: str, settings: dict[str, Any], less_one: bool) -> BlockArray:
    bits, size = settings.get("bits"), group_size(settings.get("group_size", -1))
    if type(bits) is not int or bits not in (2, 3, 4, 8):
        raise ValueError(f"gptq's bits must be 2, 3, 4 or 8; got {bits!r}")
    words = take_matrix(parts, f"{module}qweight", ("I32",))
    inputs, outputs = len(words) * 32 // bits, words.shape[1]
    order = parts.tensors.get(f"{module}g_idx")
    if order and len(order.shape) == 1 and -(-order.shape[0] * bits // 32) == len(words):
        inputs = order.shape[0]  # the last word may have room to spare
    count = -(-inputs // (size or inputs))
    scales = parts.take_scales(f"{module}scales", FLOATS, (count, outputs))
    name = f"{module}qzeros"
    zeros = with_shape(name, parts.take(name, ["I32"]), (count, -(-outputs * bits // 32)))
    groups = None
    if order or settings.get("desc_act"):
        groups = reordered_groups(parts, f"{module}g_idx", inputs, size or inputs, count)
    tables = {} if groups is None else {"groups": groups}

    def data(rows: Array) -> Array:
        packed = np.ascontiguousarray(words[:, rows].T).view(np.uint8)
        return packed[:, : packed_bytes(inputs, bits)]

    readers: dict[str, RowReader] = {
        "data": data,
        "scales": lambda rows: scales[:, rows].T,
        "zero_points": functools.partial(_zero_points, zeros.view(np.uint32), bits, less_one),
    }
    scheme = integer_scheme(
        bits, False, (size,), scales.dtype, zero_point=True, reordered=bool(tables)
    )
    stored_bytes = sum(each.nbytes for each in (words, scales, zeros, *tables.values()))
    return Repacked(scheme, (outputs, inputs), readers, tables, stored_bytes)


def _overrides(module: str, dynamic: dict[str, Any]) -> dict[str, Any]:
    """The first pattern that matches decides. One that begins with "-:" leaves layers out."""
    for pattern, overrides in dynamic.items():
        if not pattern.startswith("-:") and re.match(pattern.removeprefix("+:"), module):
            return dict(overrides)
    return {}


def read(parts: Parts, settings: dict[str, Any]) -> dict[str, BlockArray]:
    stored_as = settings.get("checkpoint_format") or settings.get("format") or "gptq"
    stored_as = "marlin" if settings.get("is_marlin_format") else stored_as.lower()
    if stored_as not in ("gptq", "gptq_v2"):
        raise ValueError(f"narrowfloat reads GPTQ as 'gptq' or 'gptq_v2'; got {stored_as!r}")
    weights = {}
    for module in modules_with(parts, "qweight"):
        own = settings | _overrides(module[:-1], settings.get("dynamic") or {})
        weights[f"{module}weight"] = _weight(parts, module, own, less_one=stored_as == "gptq")
    return weights

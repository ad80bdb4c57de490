"""bitsandbytes' NF4, FP4 and int8. The tensors describe themselves, so the settings are not read.

A weight of 4 bits is flattened before it is cut into blocks, and a byte's high half comes first.
"""

import json
import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ..._scaled.block_array import BlockArray
from ..._scaled.decoding import pack_rows
from ..._scaled.repacked import Repacked, RowReader
from ..._scaled.schemes import Scheme
from ..._types.formats import Array
from .._parts import FLOATS, Parts, block_sizes
from ._groups import modules_with, take_matrix

METHODS = ("bitsandbytes",)

_STATE = re.compile(r"(.*)\.quant_state\.bitsandbytes__(nf4|fp4)")


def find_settings(folder: Path, config: dict[str, Any], parts: Parts) -> dict[str, Any] | None:
    found = any(_STATE.fullmatch(name) or name.endswith(".SCB") for name in parts.tensors)
    return {"quant_method": "bitsandbytes"} if found else None


def _state(parts: Parts, name: str) -> dict[str, Any]:
    text = parts.take(name, ["U8"]).tobytes()
    try:
        state = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{name!r} is not valid JSON: {error}") from error
    shape = state.get("shape") if isinstance(state, dict) else None
    if not (isinstance(shape, list) and shape and all(type(n) is int and n > 0 for n in shape)):
        raise ValueError(f"{name!r} must give a shape of positive integers; got {shape!r}")
    return dict(state)


def _absmax(parts: Parts, name: str, state: dict[str, Any], count: int) -> Callable[[Array], Array]:
    """A function from blocks' numbers to their scales, which may be quantised in turn."""
    if "nested_blocksize" not in state:
        plain = parts.take_scales(f"{name}.absmax", FLOATS, (count,))
        return lambda blocks: plain[blocks].astype(np.float32, copy=False)
    (size,) = block_sizes(f"the nested_blocksize of {name!r}", state["nested_blocksize"], 1)
    if type(offset := state.get("nested_offset")) not in (int, float):
        raise ValueError(f"the nested_offset of {name!r} must be a number; got {offset!r}")
    codes = parts.take_scales(f"{name}.absmax", ["U8"], (count,)).view(np.uint8)
    scales = parts.take_scales(f"{name}.nested_absmax", ["F32"], (-(-count // size),))
    codebook = parts.take_scales(f"{name}.nested_quant_map", ["F32"], (256,))
    size = min(size, count)
    return lambda blocks: codebook[codes[blocks]] * scales[blocks // size] + np.float32(offset)


def _four_bits(parts: Parts, name: str, state: dict[str, Any]) -> BlockArray:
    """`parts` has noted no other weight's tensors."""
    *outer, inputs = shape = state["shape"]
    total = math.prod(shape)
    (size,) = block_sizes(f"the blocksize of {name!r}", state.get("blocksize"), 1)
    # With `bnb_4bit_quant_storage`, the bytes are labelled as floats.
    packed = parts.take(name, ("U8", "I8", *FLOATS)).reshape(-1).view(np.uint8)
    if len(packed) != (needed := (total + 1) // 2):
        raise ValueError(
            f"{name!r} of shape {tuple(shape)} needs {needed} bytes; got {len(packed)}"
        )
    absmax = _absmax(parts, name, state, -(-total // size))
    codebook = parts.take_scales(f"{name}.quant_map", FLOATS, (16,)).astype(np.float32)
    # Blocks may run from one row into the next, but runs of this length never cross either's end.
    run, size = math.gcd(size, inputs), min(size, total)

    def data(rows: Array) -> Array:
        if inputs % 2:
            places = rows[:, None] * inputs + np.arange(inputs)
            return pack_rows(packed[places // 2] >> (4 - places % 2 * 4) & 15, 4)
        pairs: Array = packed.reshape(-1, inputs // 2)[rows]
        return pairs >> 4 | pairs * np.uint8(16)

    readers: dict[str, RowReader] = {
        "data": data,
        "scales": lambda rows: absmax((rows[:, None] * inputs + np.arange(0, inputs, run)) // size),
    }
    scheme = Scheme("uint4", run, codebook=True)
    stored_bytes = sum(parts.tensors[each].data.size for each in parts.used)
    tables = {"codebook": codebook}
    matrix = Repacked(scheme, (total // inputs, inputs), readers, tables, stored_bytes)
    return matrix if len(outer) == 1 else matrix[np.arange(len(matrix)).reshape(outer)]


def _eight_bits(parts: Parts, module: str) -> BlockArray:
    name = f"{module}weight_format"
    if name in parts.tensors and parts.take(name, ["U8"]).any():
        raise ValueError(f"{name!r} says that the weight is in tiles; narrowfloat reads only rows")
    codes = take_matrix(parts, f"{module}weight", ("I8",))
    absmax = parts.take_scales(f"{module}SCB", FLOATS, (len(codes), 1))
    return BlockArray(codes, absmax.astype(np.float32) / 127, "int8_channel")


def read(parts: Parts, settings: dict[str, Any]) -> dict[str, BlockArray]:
    modules = sorted({*modules_with(parts, "SCB"), *modules_with(parts, "weight_format")})
    weights = {f"{module}weight": _eight_bits(parts, module) for module in modules}
    for match in filter(None, map(_STATE.fullmatch, parts.tensors)):
        own = Parts(parts.tensors)
        weights[match[1]] = _four_bits(own, match[1], _state(parts, match[0]))
        parts.used |= own.used
    return weights

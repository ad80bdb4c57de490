"""AWQ's "gemm" layout: `qweight`, `qzeros` and `scales`, with a column for each output.

A word of the first two holds eight outputs, in the order 0, 2, 4, 6, 1, 3, 5, 7.
"""

from pathlib import Path
from typing import Any

import numpy as np

from ..._files.json_reader import read_json_object
from ..._scaled.block_array import BlockArray
from ..._scaled.decoding import pack_rows
from ..._scaled.repacked import Repacked, RowReader
from ..._scaled.schemes import Scheme
from ..._types.formats import Array
from .._parts import FLOATS, Parts, with_shape
from ._groups import group_size, modules_with, take_matrix

METHODS = ("awq",)


def find_settings(folder: Path, config: dict[str, Any], parts: Parts) -> dict[str, Any] | None:
    path = folder / "quant_config.json"  # of early AutoAWQ
    if not path.exists() or "w_bit" not in (settings := read_json_object(path)):
        return None
    renamed = {"bits": settings["w_bit"], "group_size": settings.get("q_group_size")}
    return settings | renamed | {"quant_method": "awq"}


def _codes(words: Array, outputs: Array) -> Array:
    """A row for each of these outputs."""
    places = outputs // 8 * 8 + outputs % 2 * 4 + outputs % 8 // 2  # in half bytes
    pairs = words.view(np.uint8)[:, places // 2].T
    codes: Array = pairs >> (places % 2 * 4).astype(np.uint8)[:, None] & 15
    return codes


def _weight(parts: Parts, module: str, size: int | None) -> BlockArray:
    words = take_matrix(parts, f"{module}qweight", ("I32",))
    inputs, outputs = len(words), words.shape[1] * 8
    count = -(-inputs // (size or inputs))
    scales = parts.take_scales(f"{module}scales", FLOATS, (count, outputs))
    name = f"{module}qzeros"
    zeros = with_shape(name, parts.take(name, ["I32"]), (count, outputs // 8))
    readers: dict[str, RowReader] = {
        "data": lambda rows: pack_rows(_codes(words, rows), 4),
        "scales": lambda rows: scales[:, rows].T,
        "zero_points": lambda rows: _codes(zeros, rows),
    }
    scheme = Scheme("uint4", (size,), scales.dtype, zero_point=True)
    stored_bytes = words.nbytes + scales.nbytes + zeros.nbytes
    return Repacked(scheme, (outputs, inputs), readers, {}, stored_bytes)


def read(parts: Parts, settings: dict[str, Any]) -> dict[str, BlockArray]:
    for key in ("version", "format", "checkpoint_format"):
        if (settings.get(key) or "gemm").lower() != "gemm":
            raise ValueError(f"narrowfloat reads AWQ's {key} 'gemm'; got {settings[key]!r}")
    if settings.get("backend") == "llm-awq":
        raise ValueError("narrowfloat does not read AWQ's backend 'llm-awq'")
    if (bits := settings.get("bits", 4)) != 4:
        raise ValueError(f"awq's bits must be 4; got {bits!r}")
    size = group_size(settings.get("group_size", 128))
    modules = modules_with(parts, "qweight")
    return {f"{module}weight": _weight(parts, module, size) for module in modules}

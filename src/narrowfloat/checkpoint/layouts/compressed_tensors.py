"""compressed-tensors, which llm-compressor writes: `weight` or `weight_packed`, and its scales."""

import re
from typing import Any, NamedTuple

import numpy as np

from ..._exchange.packing import packed_bytes
from ..._scaled.block_array import BlockArray
from ..._scaled.decoding import unpack_rows
from ..._scaled.schemes import Scheme, integer_scheme
from ..._types.formats import Array
from .._parts import (
    FLOATS,
    FP8,
    POWERS_OF_TWO,
    Parts,
    block_sizes,
    grid,
    holds_codes,
    unpacked_shape,
    with_shape,
)
from ._groups import reordered_groups

METHODS = ("compressed-tensors",)

_FORMATS = (
    None,
    "dense",
    "mixed-precision",
    *(f"{kind}-quantized" for kind in ("naive", "int", "float", "pack", "mxfp8")),
    *(f"{kind}-pack-quantized" for kind in ("nvfp4", "mxfp4", "mxfp6")),
)
_PACKED_FLOATS = {4: "float4_e2m1fn", 6: "float6_e2m3fn"}


class _Group(NamedTuple):
    """How the weights of one of the "config_groups" are stored."""

    kind: str
    bits: int
    block: tuple[int | None, ...]
    symmetric: bool
    reordered: bool


def _block(weights: dict[str, Any]) -> tuple[int | None, ...]:
    size = weights.get("group_size")
    implied = "tensor" if size is None else "channel" if size == -1 else "group"
    match strategy := (weights.get("strategy") or implied).lower():
        case "tensor":
            return (None, None)
        case "channel":
            return (1, None)
        case "group" | "tensor_group":
            return block_sizes("group_size", size, 1)
        case "block":
            sizes = weights.get("block_structure")
            if isinstance(sizes, str):  # "128x128", in older versions
                sizes = [int(size) for size in sizes.split("x")]
            return block_sizes("block_structure", sizes, 2)
    raise ValueError(f"narrowfloat does not read weights with the strategy {strategy!r}")


def _check_format(settings: dict[str, Any]) -> None:
    if settings.get("format") not in _FORMATS:
        raise ValueError(
            f"narrowfloat does not read compressed-tensors' format {settings['format']!r}"
        )


def _groups_by_target(settings: dict[str, Any]) -> dict[str, _Group]:
    groups: dict[str, _Group] = {}
    for label, entry in (settings.get("config_groups") or {}).items():
        if not isinstance(entry, dict):
            raise ValueError(f"the config group {label!r} does not describe its weights")
        if not (weights := entry.get("weights")):
            continue
        _check_format(entry)
        # With "weight" or "static", the columns were put back in order before they were saved.
        reordered = weights.get("actorder") not in (None, False, "weight", "static")
        kind, bits = weights.get("type", "int").lower(), weights.get("num_bits", 8)
        if type(bits) is not int:
            raise ValueError(f"num_bits must be an integer; got {bits!r}")
        group = _Group(kind, bits, _block(weights), weights.get("symmetric", True), reordered)
        groups |= dict.fromkeys(entry["targets"], group)
    return groups


def _candidates(module: str, groups: dict[str, _Group]) -> list[_Group]:
    """A target is a module's name, a pattern or a class, in that order of precedence."""
    if module in groups:
        return [groups[module]]
    for target in sorted(groups):
        if target.startswith("re:") and re.match(target.removeprefix("re:"), module):
            return [groups[target]]
    # The files do not say which class a module has, and transformers renames some modules.
    by_class = [group for target, group in groups.items() if target.isidentifier()]
    return list(dict.fromkeys(by_class or groups.values()))


def _zero_points(parts: Parts, name: str, group: _Group, shape: tuple[int, ...]) -> Array | None:
    if group.symmetric:
        # Older versions store zeros.
        if name in parts.tensors and parts.take(name, ("I8", *FP8, *FLOATS)).any():
            raise ValueError(f"{name!r} is not zero, though the configuration says symmetric")
        return None
    stored = parts.take(name, ["I8", "I32"])
    if stored.dtype == np.int8:
        return with_shape(name, stored, shape)
    # Unlike the elements, they are packed down the columns.
    *outer, rows, columns = shape
    words = with_shape(name, stored, (*outer, -(-rows * group.bits // 32), columns))
    codes = unpack_rows(np.ascontiguousarray(words.mT).view(np.uint8), group.bits, rows)
    offset = 1 << (group.bits - 1)
    return (codes.mT.astype(np.int16) - offset).astype(np.int8)


def _packed_integers(parts: Parts, name: str, bits: int) -> tuple[Array, tuple[int, ...]]:
    words = parts.take(f"{name}_packed", ["I32"])
    if words.ndim == 3 and f"{name}_shape" not in parts.tensors:  # stacked experts may have none
        shape = unpacked_shape(name, words.view(np.uint8), bits)
    else:
        shape = tuple(parts.take(f"{name}_shape", ["I64", "I32"]).ravel().tolist())
    if len(shape) < 2 or words.shape != (*shape[:-1], -(-shape[-1] * bits // 32)):
        raise ValueError(
            f"'{name}_packed', of shape {words.shape}, does not hold the {bits}-bit codes of a "
            f"weight of shape {shape}"
        )
    return words.view(np.uint8)[..., : packed_bytes(shape[-1], bits)], shape


def _groups(parts: Parts, name: str, group: _Group, inputs: int, count: int) -> Array | None:
    if name not in parts.tensors:
        if group.reordered:
            raise ValueError(f"{name!r} is missing, though actorder says that groups are reordered")
        return None
    if (parts.take(name, ["I32", "I64"]) == -1).all():  # its value until it is calibrated
        return None
    return reordered_groups(parts, name, inputs, group.block[-1] or inputs, count)


def _weight(parts: Parts, name: str, group: _Group) -> BlockArray:
    packed = f"{name}_packed" in parts.tensors
    options: dict[str, Any] = {}
    element: Any
    scale_dtypes: tuple[str, ...] = FLOATS
    if group.kind == "int" and packed and 1 <= group.bits <= 8:
        data, shape = _packed_integers(parts, name, group.bits)
        element, options["offset_binary"] = None, True
    elif group.kind == "int" and not packed:
        data = parts.take(name, ["I8"])
        element, shape = data.dtype, data.shape
    elif group.kind == "float" and group.symmetric and group.bits == 8:
        data = parts.take(name, FP8)
        element, shape, scale_dtypes = data.dtype, data.shape, FLOATS + POWERS_OF_TWO
    elif group.kind == "float" and group.symmetric and group.bits in _PACKED_FLOATS:
        data = parts.take(f"{name}_packed", ["U8"])
        element, shape = _PACKED_FLOATS[group.bits], unpacked_shape(name, data, group.bits)
        scale_dtypes = POWERS_OF_TWO
        if group.block == (16,):
            scale_dtypes = ("F8_E4M3",)
            options["tensor_scale"] = 1 / parts.take_factor(f"{name}_global_scale")
    else:
        symmetry = "" if group.symmetric else "asymmetric "
        raise ValueError(
            f"{name!r} has {symmetry}{group.bits}-bit {group.kind} elements, "
            "which narrowfloat does not read"
        )
    scales = parts.take_scales(f"{name}_scale", scale_dtypes, grid(shape, group.block))
    zero_points = _zero_points(parts, f"{name}_zero_point", group, scales.shape)
    groups = _groups(parts, f"{name}_g_idx", group, shape[-1], scales.shape[-1])
    flags = {"zero_point": zero_points is not None, "reordered": groups is not None}
    if element is None:
        scheme = integer_scheme(group.bits, True, group.block, scales.dtype, **flags)
    else:
        scheme = Scheme(element, group.block, scales.dtype, bits=None, **flags)
    return BlockArray(
        data, scales, scheme, shape=shape, zero_points=zero_points, groups=groups, **options
    )


def _weight_of_any(parts: Parts, name: str, groups: list[_Group]) -> BlockArray:
    """The weight as the one group that fits its tensors describes it."""
    fits, failures = {}, []
    for group in groups:
        attempt = Parts(parts.tensors)
        try:
            weight = _weight(attempt, name, group)
        except ValueError as error:
            failures.append(str(error))
            continue
        parts.used |= attempt.used
        extents = tuple(map(min, weight.scheme.block_shape(weight.shape), weight.shape))
        fits[weight.scheme.element, weight.scheme.bits, extents] = weight
    if len(fits) > 1:
        raise ValueError(f"several config groups fit {name!r}, and their targets do not name it")
    if not fits:
        raise ValueError(", or ".join(failures) or f"no config group describes {name!r}")
    return fits.popitem()[1]


def read(parts: Parts, settings: dict[str, Any]) -> dict[str, BlockArray]:
    # A sparse model in the "dense" format stores its zeros like any other values.
    if (sparse := (settings.get("sparsity_config") or {}).get("format", "dense")) != "dense":
        raise ValueError(f"narrowfloat does not read sparse weights (sparsity_config: {sparse})")
    if settings.get("transform_config"):
        raise ValueError("narrowfloat does not read rotated weights (transform_config)")
    settings = settings.get("quantization_config", settings)  # nested, in older versions
    _check_format(settings)
    groups, is_dense = _groups_by_target(settings), settings.get("format") == "dense"
    weights = {}
    for stored, tensor in parts.tensors.items():
        name = stored.removesuffix("_packed")
        module, _, leaf = name.rpartition(".")
        # Stacked experts are a parameter such as `experts.up_proj`, with no `.weight`.
        is_stacked = len(tensor.shape) == 3 and f"{name}_scale" in parts.tensors
        if holds_codes(tensor) and (leaf == "weight" or (is_stacked and not is_dense)):
            target = module if leaf == "weight" else name
            weights[name] = _weight_of_any(parts, name, _candidates(target, groups))
    return weights

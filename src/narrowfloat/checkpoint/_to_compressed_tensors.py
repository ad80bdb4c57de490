"""Stores quantised layers in compressed-tensors' layout, which transformers and vLLM load."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._exchange.packing import packed_bytes
from .._files.safetensors_writer import Entry, Group, Piece
from .._scaled.block_array import BlockArray
from .._scaled.decoding import pack_rows
from .._scaled.schemes import SCHEMES, Scheme
from .._types.formats import Array, as_dtype
from . import _layers
from ._architectures import Architecture, endings_of, pattern_of
from ._containers import Quantized
from ._pieces import Tile

Shapes = Mapping[str, tuple[int, ...]]


class _Format(NamedTuple):
    name: str
    suffix: str  # of the tensor that holds the elements
    dtype: str  # of that tensor
    scale_dtype: str | None = None  # None for floats of the model's dtype


_BY_PRESET = {
    "mxfp8_e4m3": _Format("mxfp8-quantized", "", "float8_e4m3fn", "uint8"),
    "mxfp4": _Format("mxfp4-pack-quantized", "_packed", "uint8", "uint8"),
    "nvfp4": _Format("nvfp4-pack-quantized", "_packed", "uint8", "float8_e4m3fn"),
}
_INTEGERS = _Format("pack-quantized", "_packed", "int32")
_BY_ELEMENT = {
    "float8_e4m3fn": _Format("float-quantized", "", "float8_e4m3fn"),
    **dict.fromkeys(["int8", "int4"], _INTEGERS),
}
# Integers are stored with half their range added, which flips the top bit of each.
_TOP_BITS = {4: 0x88, 8: 0x80}


def _strategy(scheme: Scheme) -> dict[str, Any] | None:
    """The configuration's words for the shape of a block, if it has any."""
    match (1, *scheme.block) if len(scheme.block) == 1 else scheme.block:
        case (None, None):
            return {"strategy": "tensor"}
        case (1, None):
            return {"strategy": "channel"}
        case (1, length):
            strategy = "tensor_group" if scheme.has_tensor_scale else "group"
            return {"strategy": strategy, "group_size": length}
        case (int(height), int(width)):
            return {"strategy": "block", "block_structure": [height, width]}
    return None


def _format_of(scheme: Scheme) -> _Format | None:
    strategy = _strategy(scheme)
    if strategy is None or scheme._block_bytes or scheme._options.keys() - {"zero_point"}:
        return None
    if scheme.scale.name not in ("float32", "bfloat16", "float16"):
        return _BY_PRESET.get(scheme)
    if not scheme.zero_point:
        return _BY_ELEMENT.get(scheme.element.name)
    is_by_rows = strategy["strategy"] in ("channel", "group")
    return _BY_ELEMENT.get(scheme.element.name.removeprefix("u")) if is_by_rows else None


WRITABLE_PRESETS = [name for name, scheme in SCHEMES.items() if _format_of(scheme)]


def _endings(layers: Collection[str], others: Collection[str], known: Architecture) -> set[str]:
    """Patterns that tell these layers from the others, under the names that a loader gives too."""
    layers, others = ({*each, *map(known.loader_name, each)} for each in (layers, others))
    taken = {ending for layer in others for ending in endings_of(layer)}
    shortest = {next((e for e in endings_of(layer) if e not in taken), None) for layer in layers}
    return {*map(re.escape, filter(None, shortest))}


def _targets(layers: Collection[str], endings: Collection[str]) -> list[str]:
    return [*sorted(layers), *(rf"re:((.*\.)?{ending})$" for ending in sorted(endings))]


def _ragged_side(shape: tuple[int, ...], block: Sequence[int]) -> tuple[int, int] | None:
    """compressed-tensors 0.18 and earlier work out a block's size from the number of scales."""
    return next(
        ((n, side) for n, side in zip(shape, block, strict=True) if n > side and n % side), None
    )


def with_fitting_blocks(scheme: Scheme, shapes: Shapes) -> Scheme:
    """Halves fp8_block's blocks if they would leave most of these linear layers."""
    matrices = [shape for shape in shapes.values() if len(shape) == 2]
    for side in (128, 64, 32) if scheme == "fp8_block" else ():
        unfit = [each for each in matrices if _ragged_side(each, (side, side))]
        if 2 * sum(map(math.prod, unfit)) <= sum(map(math.prod, matrices)):
            return Scheme(scheme.element, (side, side), scheme.scale)
    return scheme


class Layout:
    """How the weights of one scheme are stored."""

    def __init__(self, scheme: Scheme) -> None:
        format, strategy = _format_of(scheme), _strategy(scheme)
        if format is None or strategy is None:
            raise ValueError(
                f"a checkpoint cannot be converted to {scheme!r}; choose one of "
                f"{', '.join(WRITABLE_PRESETS)}, or a Scheme of float8_e4m3fn, int8 or int4 with "
                "float scales. Integers that are scaled by row or by group may have a zero point"
            )
        self.scheme, self._format, self._strategy = scheme, format, strategy
        self.has_float_scales = format.scale_dtype is None
        # The scheme that stands for it in the table of architectures.
        self.family = str(scheme)
        if format is _INTEGERS:
            self.family = "int4_group"
        elif self.has_float_scales:
            by_rows = strategy["strategy"] in ("tensor", "channel")
            self.family = "fp8_channel" if by_rows else "fp8_block"
        self._elements_an_item = 8 * as_dtype(format.dtype).itemsize // scheme.bits
        self._is_signed = issubclass(scheme.element.type, np.signedinteger)

    def obstacles(self, shapes: Shapes) -> dict[str, str]:
        """Why the layout cannot hold some of these linear layers' weights."""
        # A server cannot join a quantised matrix with one that is not, so siblings are left too.
        ragged, block = {}, self._strategy.get("block_structure")
        for name, shape in shapes.items():
            if block and len(shape) == 2 and (sides := _ragged_side(shape, block)):
                reason = "it or a sibling has a side of {}, which blocks of {} do not divide"
                ragged[_layers.input_of(name, shape)] = reason.format(*sides)

        def obstacle(name: str, shape: tuple[int, ...]) -> str | None:
            if _layers.is_stack_of_experts(name, shape):
                return "the layout has no place for a stack of experts"
            for length in (self._strategy.get("group_size", 1), self._elements_an_item):
                if shape[1] % length:
                    return f"rows of {shape[1]} do not divide into groups of {length}"
            return ragged.get(_layers.input_of(name, shape))

        return {name: why for name, shape in shapes.items() if (why := obstacle(name, shape))}

    def group(self, name: str, weight: BlockArray | Quantized) -> Group:
        if isinstance(weight, BlockArray):
            whole = Tile(*map(range, weight.shape))
            weight = Quantized(weight.scheme, weight.shape, [(whole, weight)])
        return Group(self._entries(name, weight.shape), self._pieces(name, weight))

    def _grid(self, shape: tuple[int, ...]) -> tuple[int, int]:
        (rows, columns), (height, width) = shape, self.scheme.block_shape(shape)
        return -(-rows // height), -(-columns // width)

    def _entries(self, name: str, shape: tuple[int, ...]) -> list[Entry]:
        scheme, format, grid = self.scheme, self._format, self._grid(shape)
        items = shape[0], shape[1] // self._elements_an_item
        entries = [
            Entry(name + format.suffix, as_dtype(format.dtype), items),
            Entry(
                f"{name}_scale",
                as_dtype(format.scale_dtype or scheme.scale),
                (1,) if self._strategy["strategy"] == "tensor" else grid,
            ),
        ]
        if format is _INTEGERS:
            entries.append(Entry(f"{name}_shape", np.dtype(np.int64), (2,)))
        if scheme.zero_point:
            words = -(-grid[0] * scheme.bits // 32), grid[1]
            entries.append(Entry(f"{name}_zero_point", np.dtype(np.int32), words))
        if scheme.has_tensor_scale:
            entries.append(Entry(f"{name}_global_scale", np.dtype(np.float32), (1,)))
        return entries

    def _packed_zero_points(self, name: str, zero_points: Array) -> Array:
        """They are offset as the elements are, but packed down the columns."""
        bits = self.scheme.bits
        codes = zero_points + (self._is_signed << bits - 1)
        if not 0 <= codes.min() <= codes.max() < 1 << bits:
            raise ValueError(
                f"{name!r} has a zero point that {self.scheme.element} cannot hold, and the layout "
                f"gives each only {bits} bits; quantise it again with nf.quantize"
            )
        columns = np.pad(codes.T, [(0, 0), (0, -len(codes) % (32 // bits))]).astype(np.uint8)
        packed = pack_rows(columns, bits) if bits < 8 else columns
        return np.ascontiguousarray(packed).view(np.int32).T

    def _pieces(self, name: str, weight: Quantized) -> Iterator[Piece]:
        scheme, format, grid = self.scheme, self._format, self._grid(weight.shape)
        height, width = scheme.block_shape(weight.shape)
        zero_points = np.empty(math.prod(grid) if scheme.zero_point else 0, np.int16)
        for tile, blocks in weight.tiles:
            data = blocks.data
            if self._is_signed and not blocks.offset_binary:
                data = data ^ _TOP_BITS[scheme.bits]
            starts, _ = tile.runs(weight.shape[1])
            for start, run in zip(starts, data.reshape(len(starts), -1), strict=True):
                yield name + format.suffix, packed_bytes(start, scheme.bits), run
            first = tile.rows[0] // height * grid[1] + tile.columns[0] // width
            yield f"{name}_scale", first * scheme.scale.itemsize, blocks.scales
            if (points := blocks.zero_points) is not None:
                zero_points[first : first + points.size] = points.ravel()
        if format is _INTEGERS:
            yield f"{name}_shape", 0, np.array(weight.shape, np.int64)
        if scheme.zero_point:
            yield f"{name}_zero_point", 0, self._packed_zero_points(name, zero_points.reshape(grid))
        if scheme.has_tensor_scale:
            yield f"{name}_global_scale", 0, np.array([1 / blocks.tensor_scale], np.float32)

    @property
    def settings(self) -> dict[str, Any]:
        """Its config group, but for the targets. Schemes that a loader reads alike share one."""
        weights = {
            "num_bits": self.scheme.bits,
            "type": "int" if self._format is _INTEGERS else "float",
            "symmetric": not self.scheme.zero_point,
            "dynamic": False,
            **self._strategy,
        }
        if self._format.scale_dtype:
            weights["scale_dtype"] = f"torch.{self._format.scale_dtype}"
        return {
            "format": self._format.name,
            "weights": weights,
            "input_activations": None,
            "output_activations": None,
        }


def _layers_by_group(layouts: Mapping[str, Layout], known: Architecture) -> list[list[str]]:
    """The first group is that of the experts, or else the largest."""
    by_settings = defaultdict(list)
    for name, layout in layouts.items():
        by_settings[repr(layout.settings)].append(_layers.layer_of(name))
    groups = sorted(by_settings.values(), key=len, reverse=True)
    with_experts = [each for each in groups if any(map(known.is_joined_expert, each))]
    first, *others = [*with_experts, *(each for each in groups if each not in with_experts)]
    if others and (known.dequantize or len(with_experts) > 1):
        raise ValueError(
            f"transformers reads all of this model's {'layers' if known.dequantize else 'experts'} "
            f"in one scheme, and {first[0]!r} and {others[0][0]!r} differ; give them the same"
        )
    if with_experts and layouts[f"{first[0]}.weight"].scheme.zero_point:
        raise ValueError(
            "transformers does not read the zero points of this model's experts; give them a "
            "scheme that has none"
        )
    return [first, *others]


def quantization_config(
    layouts: Mapping[str, Layout], shapes: Shapes, known: Architecture
) -> dict[str, Any]:
    """`layouts` is for the quantised weights, and `shapes` is for every tensor."""
    left = {
        _layers.layer_of(name)
        for name, shape in shapes.items()
        if name not in layouts
        and (_layers.is_matrix(name, shape) or _layers.is_stack_of_experts(name, shape))
    }
    endings = _endings(left, [*map(_layers.layer_of, layouts)], known)
    ignored = _targets({*left, "lm_head"}, {*endings, *map(pattern_of, known.others)})

    first, *others = _layers_by_group(layouts, known)
    modules = {name[: dot.start()] for name in shapes for dot in re.finditer(r"\.", name)}
    targets = [
        ["Linear"],
        *(_targets(each, _endings(each, modules - {*each}, known)) for each in others),
    ]
    if others and any(map(known.is_joined_expert, first)):
        # transformers gives the experts the first group that has a pattern with this word.
        targets[0].append(r"re:.*\.experts\.\d+\.\w+$")
    groups = [
        {"targets": each, **layouts[f"{layers[0]}.weight"].settings}
        for each, layers in zip(targets, [first, *others], strict=True)
    ]
    formats = {group["format"] for group in groups}
    return {
        "quant_method": "compressed-tensors",
        "quantization_status": "compressed",
        "format": formats.pop() if len(formats) == 1 else "mixed-precision",
        "config_groups": {f"group_{k}": group for k, group in enumerate(groups)},
        "ignore": [*ignored, f"re:({_layers.HEAD})$"],
        **({"dequantize": True} if known.dequantize else {}),
    }

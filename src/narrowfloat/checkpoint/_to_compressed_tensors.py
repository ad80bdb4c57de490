"""Quantises linear layers into compressed-tensors' layout, which transformers and vLLM load."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from .._exchange.packing import packed_bytes
from .._files.safetensors_reader import Tensor
from .._files.safetensors_writer import Entry, Group, Piece
from .._scaled.block_array import BlockArray
from .._scaled.quantize import quantize
from .._scaled.schemes import SCHEMES, Scheme
from .._types.formats import Array, as_dtype
from . import _layers
from ._architectures import Architecture, endings_of, pattern_of
from ._pieces import Loss, Tile, flat_pieces


class _Format(NamedTuple):
    name: str
    suffix: str  # of the tensor that holds the elements
    dtype: str  # of that tensor
    scale_dtype: str | None = None  # None for floats of the model's dtype
    scale_rounding: Literal["floor", "rceil", "even"] = "floor"


# Both rules for a power-of-two scale lose less than "floor", which saturates a block's largest.
_BY_PRESET = {
    "mxfp8_e4m3": _Format("mxfp8-quantized", "", "float8_e4m3fn", "uint8", "rceil"),
    "mxfp4": _Format("mxfp4-pack-quantized", "_packed", "uint8", "uint8", "even"),
    "nvfp4": _Format("nvfp4-pack-quantized", "_packed", "uint8", "float8_e4m3fn"),
}
_INTEGERS = _Format("pack-quantized", "_packed", "int32")
_BY_ELEMENT = {
    "float8_e4m3fn": _Format("float-quantized", "", "float8_e4m3fn"),
    "int8": _INTEGERS,
    "int4": _INTEGERS,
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
    has_only_scales = list(scheme._planes) == ["scales"]
    if has_only_scales and scheme.scale.name in ("float32", "bfloat16", "float16"):
        return _BY_ELEMENT.get(scheme.element.name)
    return _BY_PRESET.get(scheme)


WRITABLE_PRESETS = [name for name, scheme in SCHEMES.items() if _format_of(scheme)]


def _largest_magnitude(name: str, pieces: Iterable[Array]) -> float:
    with np.errstate(all="ignore"):
        ends = np.array([(piece.min(), piece.max()) for piece in pieces], np.float64)
        if not np.isfinite(ends.astype(np.float32)).all():
            raise _unscalable(name)
    return float(np.abs(ends).max())


def _unscalable(name: str) -> ValueError:
    return ValueError(
        f"{name!r} holds a NaN, an infinity or a value too large for any scale; keep that tensor"
    )


def _ignore_list(
    left: Collection[str], quantized: Collection[str], known: Architecture
) -> list[str]:
    """Names the layers that are left, and also matches them under the names that a loader gives."""
    names = sorted({*left, "lm_head"})
    left, quantized = ({*each, *map(known.loader_name, each)} for each in (left, quantized))
    taken = {ending for layer in quantized for ending in endings_of(layer)}
    shortest = {next((e for e in endings_of(layer) if e not in taken), None) for layer in left}
    endings = {*map(re.escape, filter(None, shortest)), *map(pattern_of, known.others)}
    patterns = [_layers.HEAD, *(rf"(.*\.)?{ending}" for ending in sorted(endings))]
    return [*names, *(f"re:({pattern})$" for pattern in patterns)]


def _ragged_side(shape: tuple[int, ...], block: Sequence[int]) -> tuple[int, int] | None:
    """compressed-tensors 0.18 and earlier work out a block's size from the number of scales."""
    return next(
        ((n, side) for n, side in zip(shape, block, strict=True) if n > side and n % side), None
    )


class CompressedTensors:
    """The layout of one model in one scheme."""

    def __init__(
        self, scheme: Scheme, model_dtype: np.dtype[Any], known: Architecture | None
    ) -> None:
        format, strategy = _format_of(scheme), _strategy(scheme)
        if format is None or strategy is None:
            raise ValueError(
                f"a checkpoint cannot be converted to {scheme!r}; choose one of "
                f"{', '.join(WRITABLE_PRESETS)}, or a Scheme of float8_e4m3fn, int8 or int4 with "
                "float scales and no zero point"
            )
        self._may_shrink_blocks = scheme == "fp8_block"
        # The scheme that stands for it in the table of architectures.
        self.family = str(scheme)
        if format is _INTEGERS:
            self.family = "int4_group"
        elif format.scale_dtype is None:
            by_rows = strategy["strategy"] in ("tensor", "channel")
            self.family = "fp8_channel" if by_rows else "fp8_block"
        # Loaders round float scales to the model's dtype, so the elements are fitted to those.
        if format.scale_dtype is None:
            scheme = Scheme(scheme.element, scheme.block, model_dtype)
        self._scheme, self._format, self._strategy = scheme, format, strategy
        self._known = known or Architecture()
        self._ragged: dict[tuple[str, int], str] = {}
        # compressed-tensors decodes weights with 8-bit scales to bfloat16, whatever the model is.
        self.dtype = "bfloat16" if format.scale_dtype else model_dtype.name
        self._elements_an_item = 8 * as_dtype(format.dtype).itemsize // scheme.bits

    def fit_to(self, shapes: Mapping[str, tuple[int, ...]]) -> None:
        """Notes the linear layers that blocks do not divide; for fp8_block, after halving the
        blocks if they would leave most of the model."""
        if not (block := self._strategy.get("block_structure")):
            return
        matrices = {name: shape for name, shape in shapes.items() if len(shape) == 2}
        size = sum(map(math.prod, matrices.values()))
        for side in (128, 64, 32) if self._may_shrink_blocks else ():
            unfit = [each for each in matrices.values() if _ragged_side(each, (side, side))]
            if 2 * sum(map(math.prod, unfit)) <= size:
                block = self._strategy["block_structure"] = [side, side]
                self._scheme = Scheme(self._scheme.element, (side, side), self._scheme.scale)
                break
        # A server cannot join a quantised matrix with one that is not, so siblings are left too.
        for name, shape in matrices.items():
            if ragged := _ragged_side(shape, block):
                reason = "it or a sibling has a side of {}, which blocks of {} do not divide"
                self._ragged[_layers.input_of(name, shape)] = reason.format(*ragged)

    def obstacle(self, name: str, shape: tuple[int, ...]) -> str | None:
        """Why the layout cannot hold a linear layer's weight."""
        if _layers.is_stack_of_experts(name, shape):
            return "the layout has no place for a stack of experts"
        for length in (self._strategy.get("group_size", 1), self._elements_an_item):
            if shape[1] % length:
                return f"rows of {shape[1]} do not divide into groups of {length}"
        return self._ragged.get(_layers.input_of(name, shape))

    def groups(
        self, weights: Mapping[str, Tensor | BlockArray], losses: Mapping[str, Loss]
    ) -> dict[str, Group]:
        # A matrix that a server joins from several has only one tensor scale.
        siblings: dict[tuple[str, int], dict[str, Tensor | BlockArray]] = defaultdict(dict)
        for name, weight in weights.items():
            siblings[_layers.input_of(name, weight.shape)][name] = weight
        return {
            name: Group(
                self._entries(name, weight.shape),
                self._pieces(name, siblings[_layers.input_of(name, weight.shape)], losses[name]),
            )
            for name, weight in weights.items()
        }

    def _entries(self, name: str, shape: tuple[int, ...]) -> list[Entry]:
        scheme, format = self._scheme, self._format
        (rows, columns), (height, width) = shape, scheme.block_shape(shape)
        per_tensor = self._strategy["strategy"] == "tensor"
        entries = [
            Entry(
                name + format.suffix,
                as_dtype(format.dtype),
                (rows, columns // self._elements_an_item),
            ),
            Entry(
                f"{name}_scale",
                as_dtype(format.scale_dtype or scheme.scale),
                (1,) if per_tensor else (-(-rows // height), -(-columns // width)),
            ),
        ]
        if format is _INTEGERS:
            entries.append(Entry(f"{name}_shape", np.dtype(np.int64), (2,)))
        if scheme.has_tensor_scale:
            entries.append(Entry(f"{name}_global_scale", np.dtype(np.float32), (1,)))
        return entries

    def _quantize(self, name: str, values: Array, scheme: Scheme, **options: Any) -> BlockArray:
        try:
            with np.errstate(over="raise", invalid="raise", under="ignore"):
                return quantize(
                    values, scheme, scale_rounding=self._format.scale_rounding, **options
                )
        except FloatingPointError:
            raise _unscalable(name) from None

    def _quantized_tiles(
        self, name: str, weight: Tensor | BlockArray, tensor_scale: float | None
    ) -> Iterator[tuple[Tile, Array, BlockArray]]:
        """Each tile, its values, and the same quantised as they are in the whole matrix."""
        scheme = self._scheme
        height, width = scheme.block_shape(weight.shape)
        per_byte = 8 // scheme.bits
        whole_bytes = math.lcm(width, per_byte)  # a tile cannot start inside a byte
        for tile in Tile(*map(range, weight.shape)).cut(height, whole_bytes):
            if tile.fits_a_piece or len(tile.columns) > width:
                values = tile.read(weight)
                yield tile, values, self._quantize(name, values, scheme, tensor_scale=tensor_scale)
                continue
            # The tile is one large block. A part of it gets the block's scale if the block's
            # largest magnitude is put after the part's own values.
            parts = list(tile.cut(1, per_byte))
            largest = _largest_magnitude(name, (part.read(weight) for part in parts))
            as_one = Scheme(scheme.element, None, scheme.scale)
            for part in parts:
                values = part.read(weight).ravel()
                wide = np.float64 if values.dtype == np.float64 else np.float32
                padded = np.concatenate([values, [largest]], dtype=wide)
                yield part, values, self._quantize(name, padded, as_one)[: values.size]

    def _pieces(
        self, name: str, siblings: Mapping[str, Tensor | BlockArray], loss: Loss
    ) -> Iterator[Piece]:
        scheme, format, weight = self._scheme, self._format, siblings[name]
        tensor_scale = None
        if format is _INTEGERS:
            yield f"{name}_shape", 0, np.array(weight.shape, np.int64)
        if scheme.has_tensor_scale:
            largest = max(
                _largest_magnitude(each, (values for _, values in flat_pieces(sibling)))
                for each, sibling in siblings.items()
            )
            tensor_scale = float(quantize([np.float32(largest)], scheme).tensor_scale)
            yield f"{name}_global_scale", 0, np.array([1 / tensor_scale], np.float32)

        columns, (height, width) = weight.shape[1], scheme.block_shape(weight.shape)
        for tile, values, blocks in self._quantized_tiles(name, weight, tensor_scale):
            if not loss.add(values, blocks.dequantize(np.float32)):
                raise _unscalable(name)
            data = blocks.data ^ _TOP_BITS[scheme.bits] if format is _INTEGERS else blocks.data
            starts, _ = tile.runs(columns)
            for start, run in zip(starts, data.reshape(len(starts), -1), strict=True):
                yield name + format.suffix, packed_bytes(start, scheme.bits), run
            first_block = tile.rows[0] // height * -(-columns // width) + tile.columns[0] // width
            yield f"{name}_scale", first_block * scheme.scale.itemsize, blocks.scales

    def quantization_config(
        self, shapes: Mapping[str, tuple[int, ...]], quantized: Collection[str]
    ) -> dict[str, Any]:
        left = {
            _layers.layer_of(name)
            for name, shape in shapes.items()
            if name not in quantized
            and (_layers.is_matrix(name, shape) or _layers.is_stack_of_experts(name, shape))
        }
        weights = {
            "num_bits": self._scheme.bits,
            "type": "int" if self._format is _INTEGERS else "float",
            "symmetric": True,
            "dynamic": False,
            **self._strategy,
        }
        if self._format.scale_dtype:
            weights["scale_dtype"] = f"torch.{self._format.scale_dtype}"
        group = {
            "targets": ["Linear"],
            "format": self._format.name,
            "weights": weights,
            "input_activations": None,
            "output_activations": None,
        }
        return {
            "quant_method": "compressed-tensors",
            "quantization_status": "compressed",
            "format": self._format.name,
            "config_groups": {"group_0": group},
            "ignore": _ignore_list(
                left, [_layers.layer_of(name) for name in quantized], self._known
            ),
            **({"dequantize": True} if self._known.dequantize else {}),
        }

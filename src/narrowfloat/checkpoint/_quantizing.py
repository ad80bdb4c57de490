"""Quantises a model's weights a tile at a time, with the bits that each would have as a whole."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from .._files.safetensors_reader import Tensor
from .._scaled.block_array import BlockArray
from .._scaled.quantize import quantize, tensor_scale_for
from .._scaled.schemes import Scheme
from .._types.formats import Array, twin
from . import _layers
from ._containers import Quantized
from ._matched_hessians import Calibrations
from ._pieces import Loss, Tile, flat_pieces

# Both rules for a power-of-two scale lose less than "floor", which saturates a block's largest.
_SCALE_ROUNDING = {"mxfp8_e4m3": "rceil", "mxfp4": "even"}
# Error feedback reads all of the Hessian's factor for each band, so short bands wait for memory.
_ROWS_WITH_FEEDBACK = 1024

Weight = Tensor | BlockArray
QuantizedTiles = Iterator[tuple[Tile, Array, BlockArray]]  # each with its original values


def _gains_from_search(scheme: Scheme) -> bool:
    """Whether a search brings a model's predictions nearer to the original's."""
    if scheme._block_bytes:
        return scheme != "q8_0"
    if scheme.scale.itemsize == 1:
        return scheme.has_tensor_scale  # powers of two leave too little to choose from
    is_by_rows = all(extent == 1 for extent in scheme.block[:-1])
    return scheme.bits < 8 or bool(twin(scheme.element) and is_by_rows)


def _unscalable(name: str) -> ValueError:
    return ValueError(
        f"{name!r} holds a NaN, an infinity or a value too large for any scale; keep that tensor"
    )


def _largest_magnitude(name: str, pieces: Iterable[Array]) -> float:
    with np.errstate(all="ignore"):
        ends = np.array([(piece.min(), piece.max()) for piece in pieces], np.float64)
        if not np.isfinite(ends.astype(np.float32)).all():
            raise _unscalable(name)
    return float(np.abs(ends).max())


def _quantize(name: str, values: Array, scheme: Scheme, **options: Any) -> BlockArray:
    try:
        with np.errstate(over="raise", invalid="raise", under="ignore"):
            return quantize(values, scheme, **options)
    except FloatingPointError:
        raise _unscalable(name) from None


def _whole(weight: Weight) -> Tile:
    return Tile(range(math.prod(weight.shape[:-1])), range(weight.shape[-1]))


def _large_block(name: str, weight: Weight, block: Tile, scheme: Scheme) -> QuantizedTiles:
    """Its scale comes from its largest magnitude, as a search would need it all in memory."""
    parts = list(block.cut(1, 8 // scheme.bits))
    largest = _largest_magnitude(name, (part.read(weight) for part in parts))
    as_one = Scheme(scheme.element, (None, None), scheme.scale)
    scale = _quantize(name, np.array([[largest]]), as_one).scales
    for part in parts:
        values = part.read(weight)
        yield part, values, _quantize(name, values, as_one, scales=scale)


def _tiles(name: str, weight: Weight, scheme: Scheme, **options: Any) -> QuantizedTiles:
    whole = _whole(weight)
    height, width = scheme.block_shape([*map(len, whole)])
    whole_bytes = math.lcm(width, 8 // scheme.bits)  # a tile cannot start inside a byte
    may_split = list(scheme._planes) == ["scales"] and scheme.scale.itemsize > 1
    for tile in whole.cut(height, whole_bytes):
        if may_split and not tile.fits_a_piece and len(tile.columns) <= width:
            yield from _large_block(name, weight, tile, scheme)
        else:
            values = tile.read(weight)
            yield tile, values, _quantize(name, values, scheme, **options)


def _bands(name: str, weight: Weight, scheme: Scheme, **options: Any) -> QuantizedTiles:
    """Whole rows of whole blocks, which is what a Hessian needs."""
    rows, columns = _whole(weight)
    height, _ = scheme.block_shape((len(rows), len(columns)))
    step = max(_ROWS_WITH_FEEDBACK // height, 1) * height
    for top in range(0, len(rows), step):
        band = Tile(rows[top : top + step], columns)
        values = band.read(weight)
        _largest_magnitude(name, [values])
        yield band, values, _quantize(name, values, scheme, **options)


class Quantizer:
    def __init__(
        self,
        weights: Mapping[str, Weight],
        schemes: Mapping[str, Scheme],
        scales: str,
        calibrations: Calibrations,
    ) -> None:
        self._weights, self._schemes = weights, schemes
        self._scales, self._calibrations = scales, calibrations
        # A matrix that a server joins from several has only one tensor scale.
        self._siblings = defaultdict(list)
        for name, weight in weights.items():
            if schemes[name].has_tensor_scale:
                self._siblings[_layers.input_of(name, weight.shape)].append(name)

    def quantized(self, name: str, loss: Loss) -> Quantized:
        """The error is added up in `loss` as the tiles are made."""
        return Quantized(self._schemes[name], self._weights[name].shape, self._made(name, loss))

    def _searches(self, scheme: Scheme) -> bool:
        return self._scales == "search" or (self._scales == "auto" and _gains_from_search(scheme))

    def _tensor_scale(self, name: str) -> float:
        siblings = self._siblings[_layers.input_of(name, self._weights[name].shape)]
        largest = max(
            _largest_magnitude(each, (values for _, values in flat_pieces(self._weights[each])))
            for each in siblings
        )
        scheme = self._schemes[name]
        return tensor_scale_for(scheme, largest, searches=self._searches(scheme))

    def _made(self, name: str, loss: Loss) -> Iterator[tuple[Tile, BlockArray]]:
        weight, scheme = self._weights[name], self._schemes[name]
        options = {"tensor_scale": self._tensor_scale(name)} if scheme.has_tensor_scale else {}
        hessian = None
        if name in self._calibrations:
            hessian, calibration = self._calibrations.take(name)
            tiles = _bands(name, weight, scheme, hessian=calibration, **options)
        elif self._searches(scheme):
            tiles = _tiles(name, weight, scheme, scales="search", **options)
        else:
            rule = _SCALE_ROUNDING.get(scheme, "floor")
            tiles = _tiles(name, weight, scheme, scale_rounding=rule, **options)
        for tile, values, blocks in tiles:
            if hessian is not None:
                loss.add_outputs(values, blocks.dequantize(np.float32), hessian)
            elif not loss.add(values, blocks.dequantize(np.float32)):
                raise _unscalable(name)
            yield tile, blocks

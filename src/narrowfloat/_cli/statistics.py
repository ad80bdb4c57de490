"""Running statistics of a tensor, and of what a format or block scheme would do to it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._functions.tally import tally
from .._rounding.cast import cast
from .._scaled.block_array import BlockArray
from .._scaled.quantize import quantize, tensor_scale_for
from .._scaled.schemes import SCHEMES, Scheme
from .._types.formats import Array, layout_of, twin
from .._types.iinfo import iinfo
from ..checkpoint._tensor_files import PIECE, StoredTensor

# Binade b holds the magnitudes from 2^(b - 1) up to 2^b.
LOWEST_BINADE, BINADES = -1073, 2098


def counted_values(tensor: StoredTensor) -> Iterator[tuple[Array, Array]]:
    """Values as float64, and how often each occurs. Counting narrow codes beats decoding them."""
    if (ours := twin(tensor.dtype)) is None or tensor.size < 1 << 12:
        for piece in tensor.pieces():
            yield piece.astype(np.float64), np.ones(piece.size)
        return
    size = tensor.dtype.itemsize
    counts = np.zeros(256**size, np.int64)
    for piece in tensor.pieces():
        values, found = tally(np.require(piece, ours, "A"))
        counts[values.view(f"u{size}")] += found
    codes = np.flatnonzero(counts).astype(f"u{size}")
    yield codes.view(ours).astype(np.float64), counts[codes].astype(np.float64)


@dataclass
class Summary:
    """All but the counts of NaN and infinity are over the finite values."""

    count: float = 0
    nans: int = 0
    infinities: int = 0
    low: float = math.inf
    high: float = -math.inf
    mean: float = 0
    squared_deviations: float = 0
    binades: Array = field(default_factory=lambda: np.zeros(BINADES))

    def add(self, values: Array, counts: Array, with_binades: bool) -> tuple[Array, Array]:
        """Returns the finite part."""
        if not (finite := np.isfinite(values)).all():
            self.nans += int(counts[np.isnan(values)].sum())
            self.infinities += int(counts[np.isinf(values)].sum())
            values, counts = values[finite], counts[finite]
        if values.size:
            self.low, self.high = min(self.low, values.min()), max(self.high, values.max())
            count = counts.sum()
            mean = (values * counts).sum() / count
            shift, share = mean - self.mean, count / (self.count + count)
            self.squared_deviations += (
                np.square(values - mean) * counts
            ).sum() + shift**2 * self.count * share
            self.mean += shift * share
            self.count += count
        if with_binades:
            self.binades += np.bincount(
                np.frexp(values)[1] - LOWEST_BINADE, counts * (values != 0), BINADES
            )
        return values, counts

    @property
    def squares(self) -> float:
        return self.squared_deviations + self.count * self.mean * self.mean


@dataclass
class Loss:
    """Over the finite values. One that overflows counts with the error of saturating it."""

    squared_error: float = 0
    max_error: float = 0
    overflow: int = 0
    underflow: int = 0
    invalid: int = 0

    def add(self, values: Array, counts: Array, rounded: Array, overflows: Array) -> None:
        invalid = np.isnan(rounded)
        error = np.abs(np.where(invalid, 0, rounded - values))
        self.squared_error += (np.square(error) * counts).sum()
        self.max_error = max(self.max_error, error.max(initial=0))
        self.overflow += int(counts.sum(where=overflows & ~invalid))
        self.underflow += int(counts.sum(where=(rounded == 0) & (values != 0)))
        self.invalid += int(counts.sum(where=invalid))

    def add_cast(self, values: Array, counts: Array, target: type[Any]) -> None:
        if issubclass(target, np.integer):
            limits, nearest = iinfo(target), np.rint(values)
            rounded = nearest.clip(limits.min, limits.max)
            self.add(values, counts, rounded, rounded != nearest)
            return
        rounded = cast(values, target, saturate=True).astype(np.float64)
        layout = layout_of(target)
        if layout.subnormals == "none":
            rounded[values == 0] = np.nan
        overflows = _beyond(
            values, float(np.finfo(target).max), layout.mantissa_bits, layout.ties == "away"
        )
        self.add(values, counts, rounded, overflows)

    def add_blocks(self, tensor: StoredTensor, name: str, summary: Summary) -> None:
        if tensor.size == 0:
            return
        largest = max(-summary.low, summary.high, 0)
        for piece, blocks in _quantized_pieces(tensor, SCHEMES[name], largest):
            own = np.s_[..., : piece.shape[-1]]
            values, rounded = piece.astype(np.float64), blocks.dequantize(np.float64)[own]
            clipped = _saturates(values / _scale_of_each(blocks)[own], blocks.scheme)
            if summary.nans or summary.infinities:
                finite = np.isfinite(values)
                values, rounded, clipped = values[finite], rounded[finite], clipped[finite]
            self.add(values, np.broadcast_to(1.0, values.shape), rounded, clipped)


def _quantized_pieces(
    tensor: StoredTensor, scheme: Scheme, largest: float
) -> Iterator[tuple[Array, BlockArray]]:
    """Each piece, quantised with the scales that it has as a part of the whole tensor."""
    height, width = (1, *scheme.block)[-2:]
    length = tensor.shape[-1] if tensor.shape else 1
    if width is None:
        yield from _quantized_rows(
            tensor, scheme, length if height else math.prod(tensor.shape[-2:])
        )
        return
    is_tiled = height is not None and height > 1 and len(tensor.shape) > 1
    pieces = tensor.tile_pieces(height or 1, width) if is_tiled else tensor.row_pieces(length)
    tensor_scale = tensor_scale_for(scheme, largest) if scheme.has_tensor_scale else None
    for piece in pieces:
        yield piece, quantize(piece, scheme, tensor_scale=tensor_scale)


def _quantized_rows(
    tensor: StoredTensor, scheme: Scheme, length: int
) -> Iterator[tuple[Array, BlockArray]]:
    """With one scale for each run of `length` values. A result may have extra columns."""
    by_row = Scheme(scheme.element, (1, None), scheme.scale)
    if length <= PIECE:
        for piece in tensor.row_pieces(length):
            yield piece, quantize(piece, by_row)
        return
    # A part of a row takes the whole row's scale if the row's extremes are put beside it.
    pieces_in_row = -(-length // PIECE)
    magnitudes = map(np.abs, tensor.row_pieces(length))
    peaks = np.array([(m.max(), m[np.isfinite(m)].max(initial=0)) for m in magnitudes])
    peaks = peaks.reshape(-1, pieces_in_row, 2).max(1).repeat(pieces_in_row, 0)
    for piece, of_row in zip(tensor.row_pieces(length), peaks, strict=True):
        yield piece, quantize(np.append(piece, of_row)[None], by_row)


def _scale_of_each(blocks: BlockArray) -> Array:
    scales: Array = blocks.scales.astype(np.float64) * blocks.tensor_scale
    for axis, extent in enumerate(blocks.scheme.block_shape(blocks.shape)):
        if extent > 1:
            scales = scales.take(np.arange(blocks.shape[axis]) // extent, axis)
    return scales


def _saturates(scaled: Array, scheme: Scheme) -> Array:
    # mxint8's elements count 64ths.
    if issubclass(scheme.element.type, np.integer) and scheme != "mxint8":
        # A block's largest value lies half a step past the last integer, give or take the
        # scale's own rounding, and so loses no more than any other.
        limits, slack = iinfo(scheme.element), 0.501
        return np.asarray((scaled < limits.min - slack) | (scaled > limits.max + slack))
    return _beyond(scaled, scheme.largest, scheme.mantissa_bits, False)


def _beyond(values: Array, largest: float, mantissa_bits: int, ties_away: bool) -> Array:
    """Whether each value rounds to something above `largest`."""
    step = 2.0 ** (math.frexp(largest)[1] - 1 - mantissa_bits)
    tie_goes_up = ties_away or (mantissa_bits > 0 and largest / step % 2 == 1)
    return np.asarray(
        (np.greater_equal if tie_goes_up else np.greater)(np.abs(values), largest + step / 2)
    )

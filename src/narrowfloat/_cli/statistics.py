"""Running statistics of a tensor, and of what a format or block scheme would do to it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._functions.tally import tally
from .._rounding.cast import cast
from .._scaled.quantize import quantize, tensor_scale_for
from .._scaled.schemes import SCHEMES
from .._types.formats import Array, layout_of, twin
from .._types.iinfo import iinfo
from .tensor_files import StoredTensor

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
        scheme = SCHEMES[name]
        tensor_scale = tensor_scale_for(scheme, max(-summary.low, summary.high, 0))
        for piece in tensor.row_pieces():
            blocks = quantize(piece, name, tensor_scale=tensor_scale)
            scales = blocks.scales.astype(np.float64) * tensor_scale
            values, rounded = piece.astype(np.float64), blocks.dequantize(np.float64)
            scaled = values / np.repeat(scales, scheme.block, 1)[:, : piece.shape[1]]
            clipped = _beyond(scaled, scheme.largest, scheme.mantissa_bits, False)
            if summary.nans or summary.infinities:
                finite = np.isfinite(values)
                values, rounded, clipped = values[finite], rounded[finite], clipped[finite]
            self.add(values, np.broadcast_to(1.0, values.shape), rounded, clipped)


def _beyond(values: Array, largest: float, mantissa_bits: int, ties_away: bool) -> Array:
    """Whether each value rounds to something above `largest`."""
    step = 2.0 ** (math.frexp(largest)[1] - 1 - mantissa_bits)
    tie_goes_up = ties_away or (mantissa_bits > 0 and largest / step % 2 == 1)
    return np.asarray(
        (np.greater_equal if tie_goes_up else np.greater)(np.abs(values), largest + step / 2)
    )

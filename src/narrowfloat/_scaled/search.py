"""Searches for the scales of least squared error, in a scheme that keeps them apart from its codes.

It starts from the usual scales, and changes one only for a smaller error.
"""

from collections.abc import Iterator

import numpy as np

from .. import _narrowfloat
from .._types.formats import Array, layout_of, twin
from .._types.iinfo import iinfo
from .block_array import BlockArray
from .parts import bands, moved_last
from .schemes import Scheme

_SPARE = 16  # kernels read whole vectors
_FINE_FACTORS = 0.965, 0.982, 1.018, 1.036


def _coarse_factors(scheme: Scheme, block_size: int) -> list[float]:
    if twin(scheme.element):  # a float's error repeats with each power of two
        return [2 ** (k / 8) for k in range(-2, 8) if k]
    # Clipping pays more where there are fewer elements, and in longer blocks.
    steps = 5 + 6 * (block_size > 64) + 5 * (scheme.bits < 4) if scheme.bits < 8 else 3
    factors = [0.93**k for k in range(-1, steps)]
    # A negative scale gives the positive values the one extra element.
    is_lopsided = iinfo(scheme.element).min < 0 and not scheme.zero_point and scheme.bits < 8
    return [f for f in factors if f != 1] + [-f for f in factors if is_lopsided]


class _Band:
    """Some whole rows of blocks, and the best scales that have been found for them."""

    def __init__(
        self, array: BlockArray, values: Array, heights: Array, importance: Array, band: slice
    ) -> None:
        self.array, self.scheme, self.heights = array, array.scheme, heights
        self.shape, self.importance = values.shape, importance
        self.values = np.zeros(values.size + _SPARE, np.float32)
        self.values[:-_SPARE] = values.ravel()
        planes = {
            k: each.reshape(-1, each.shape[-1])[band] for k, each in array._row_planes.items()
        }
        self.scales = planes["scales"]
        self.zero_points = planes.get("zero_points", np.zeros(self.scales.shape, np.int8))
        # As in the kernels: integers that are scaled by powers of two count fractions.
        top = self.scheme.largest if twin(self.scheme.element) else iinfo(self.scheme.element).max
        self.unit = array.tensor_scale * np.float32(self.scheme.largest / top if top else 1)
        self.usual = self.scales.astype(np.float32)
        self.errors = self._errors(self.scales, self.zero_points)

    def _errors(self, scales: Array, zero_points: Array) -> Array:
        """In units of the usual scale, so that no square overflows."""
        wide, spans_rows = scales.astype(np.float32), self.shape[0] > len(scales)
        trial = [wide * self.unit, zero_points.astype(np.float32)]
        fits = np.isfinite(trial[0] * np.float32(2 * self.scheme.largest + 2))
        if spans_rows:
            trial = [each.repeat(self.heights, 0) for each in trial]
        errors = np.empty_like(trial[0])
        rows, columns = self.shape
        _narrowfloat.try_scales(
            self.array._decoder,
            rows,
            columns,
            self.values,
            self.importance,
            trial[0],
            trial[1],
            errors,
        )
        if spans_rows:
            errors = np.add.reduceat(errors, self.heights.cumsum() - self.heights, dtype=np.float64)
        # No comparison with NaN holds, so a block that is near overflow keeps its usual scale.
        return np.where(fits, errors * np.square(wide / self.usual), np.nan)

    def _consider(self, scales: Array, zero_points: Array) -> None:
        errors = self._errors(scales, zero_points)
        is_better = (errors < self.errors) & (self.errors < np.inf)
        codes = f"u{scales.itemsize}"
        for best, trial in (
            (self.errors, errors),
            (self.scales.view(codes), scales.view(codes)),
            (self.zero_points, zero_points),
        ):
            best[...] = np.where(is_better, trial, best)

    def _as_zero_points(self, values: Array) -> Array:
        limits = iinfo(self.scheme.element)
        return np.rint(values).clip(limits.min, limits.max).astype(self.zero_points.dtype)

    def _scaled_by(self, factors: list[float] | tuple[float, ...]) -> Iterator[tuple[Array, Array]]:
        """The best scales so far, times each factor. Zero points keep the middle of the range."""
        scales, zero_points = self.scales.astype(np.float32), self.zero_points.copy()
        for factor in factors:
            moved = zero_points
            if self.scheme.zero_point:
                limits = iinfo(self.scheme.element)
                middle = np.float32((limits.min + limits.max) / 2)
                moved = self._as_zero_points(middle + (zero_points - middle) / factor)
            yield (scales * np.float32(factor)).astype(self.scheme.scale), moved

    def _neighbouring_codes(self) -> Iterator[tuple[Array, Array]]:
        """From a little below each scale of one byte, to twice it."""
        per_binade = 1 << layout_of(self.scheme.scale).mantissa_bits
        last = int(np.array(np.finfo(self.scheme.scale).max, self.scheme.scale).view(np.uint8))
        codes = self.scales.view(np.uint8).astype(np.int16)
        for step in range(-1 - per_binade // 4, max(per_binade, 2)):
            if step:
                moved = (codes + step).clip(1, last).astype(np.uint8)
                yield moved.view(self.scheme.scale), self.zero_points

    def trials(self) -> Iterator[tuple[Array, Array]]:
        if self.scheme.scale.itemsize == 1:
            yield from self._neighbouring_codes()
            return
        block_size = self.array._extents[-1] * int(self.heights.max())
        yield from self._scaled_by(_coarse_factors(self.scheme, block_size))
        centers = self.zero_points.astype(np.float32)
        for step in (-1, 1) if self.scheme.zero_point else ():
            yield self.scales.copy(), self._as_zero_points(centers + step)
        yield from self._scaled_by(_FINE_FACTORS)

    def search(self) -> None:
        for scales, zero_points in self.trials():
            self._consider(scales, zero_points)


def search_scales(array: BlockArray, values: Array, importance: Array | None) -> None:
    """Changes the array's scales and zero points. `values` has the packed axis last."""
    *outer, length = moved_last(array.shape, array.axis)
    # Each row's row of scales. Rows that share one need not be neighbours.
    owners = np.zeros((), np.intp)
    for size, extent in zip(outer, array._extents, strict=False):
        owners = np.add.outer(owners * -(-size // extent), np.arange(size) // extent)
    members, heights = np.argsort(owners.ravel(), kind="stable"), np.bincount(owners.ravel())
    ends = heights.cumsum()
    padded = np.ones(length + _SPARE, np.float32)
    padded[:length] = 1 if importance is None else importance
    with np.errstate(all="ignore"):
        for band in bands(len(heights), int(heights.max()) * length):
            rows = members[ends[band.start] - heights[band.start] : ends[band.stop - 1]]
            _Band(array, values.reshape(-1, length)[rows], heights[band], padded, band).search()

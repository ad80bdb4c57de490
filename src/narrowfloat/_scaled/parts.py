"""The shapes and the axes of the tensors that a BlockArray is made of."""

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._types.formats import Array
from .schemes import Block, Scheme

Shape = tuple[int, ...]

_LONG_BLOCK = 1 << 16
_BAND = 1 << 18  # elements, whose float32 values fit the cache


def move_axis(array: Array, source: int, target: int) -> Array:
    """np.moveaxis, which is slow to find that there is nothing to move."""
    return array if (source - target) % array.ndim == 0 else np.moveaxis(array, source, target)


def moved_last(items: tuple[Any, ...], axis: int) -> tuple[Any, ...]:
    return (*items[:axis], *items[axis + 1 :], items[axis])


def moved_back(items: tuple[Any, ...], axis: int) -> tuple[Any, ...]:
    return (*items[:axis], items[-1], *items[axis:-1])


def count_blocks(shape: Shape, block: Block) -> Shape:
    """How many lie along each axis. The block covers the last axes, and None covers a whole one."""
    outer = len(shape) - len(block)
    inner = zip(shape[outer:], block, strict=True)
    return (*shape[:outer], *(-(-size // extent) if extent else 1 for size, extent in inner))


def shapes_of_parts(scheme: Scheme, shape: Shape) -> tuple[Shape, Shape]:
    """The shapes of the packed elements and of the scales, when the last axis is the packed one."""
    blocks = count_blocks(shape, scheme.block_shape(shape))
    return (*shape[:-1], scheme._row_bytes(shape[-1])), blocks


def kernel_extents(scheme: Scheme, shape: Shape) -> Shape:
    """A block's shape, cut to the array where it is so much longer that kernels could overflow."""
    extents = scheme.block_shape(shape)
    if max(extents) <= _LONG_BLOCK:
        return extents
    return tuple(min(extent, size or 1) for extent, size in zip(extents, shape, strict=True))


def bands(rows: int, length: int, multiple: int | None = None) -> Iterator[slice]:
    """Cuts rows of this length into a few at a time. Each band starts at a `multiple`."""
    step = max(_BAND // max(length, 1) // (multiple or 1), 1) * (multiple or 1)
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def checked_axis(axis: int, ndim: int) -> int:
    """NumPy's normalize_axis_index raises OverflowError for an axis beyond C's int."""
    if not -ndim <= (axis := operator.index(axis)) < ndim:
        raise np.exceptions.AxisError(axis, ndim)
    return axis % ndim


def with_shape(array: Array, shape: Shape) -> Array:
    """The array with the axes of length 1 that it lacks, or as it is if it differs in more."""
    if array.ndim >= len(shape) or [n for n in shape if n != 1] != list(array.squeeze().shape):
        return array
    return array.reshape(shape)

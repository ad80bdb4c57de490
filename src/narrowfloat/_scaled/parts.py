"""Checks on the tensors that a BlockArray is made of."""

import operator
from typing import Any

import numpy as np

from .._exchange.arrays import asarray, kernel_input
from .._exchange.packing import packed_bytes
from .._types.formats import Array, twin
from .._types.iinfo import iinfo
from .schemes import Block, Scheme, can_scale

Shape = tuple[int, ...]

_LONG_BLOCK = 1 << 16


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
    return (*shape[:-1], packed_bytes(shape[-1], scheme.bits)), blocks


def kernel_extents(scheme: Scheme, shape: Shape) -> Shape:
    """A block's shape, cut to the array where it is so much longer that kernels could overflow."""
    extents = scheme.block_shape(shape)
    if max(extents) <= _LONG_BLOCK:
        return extents
    return tuple(min(extent, size or 1) for extent, size in zip(extents, shape, strict=True))


def zero_point_dtype(scheme: Scheme) -> type[np.integer[Any]]:
    return np.int8 if issubclass(scheme.element.type, np.signedinteger) else np.uint8


def checked_axis(axis: int, ndim: int) -> int:
    """NumPy's normalize_axis_index raises OverflowError for an axis beyond C's int."""
    if not -ndim <= (axis := operator.index(axis)) < ndim:
        raise np.exceptions.AxisError(axis, ndim)
    return axis % ndim


def checked_data(scheme: Scheme, data: Any) -> Array:
    given = kernel_input(data)
    allowed = {np.dtype(np.uint8): None, **({scheme.element: None} if scheme.bits >= 8 else {})}
    if given.dtype not in allowed:
        raise TypeError(f"data must be {' or '.join(map(str, allowed))}; got {given.dtype}")
    return given


def checked_scales(scheme: Scheme, scales: Any) -> tuple[Scheme, Array]:
    """Wide scales may have any wide dtype, which the scheme then takes."""
    given, codes = kernel_input(scales), np.dtype(f"u{scheme.scale.itemsize}")
    if given.dtype in (scheme.scale, codes):
        return scheme, given.view(scheme.scale)
    if min(given.itemsize, codes.itemsize) > 1 and can_scale(given.dtype):
        return Scheme(
            scheme.element, scheme.block, given.dtype, zero_point=scheme.zero_point
        ), given
    allowed = f"uint8 or {scheme.scale}" if codes.itemsize == 1 else "a float of 16 or 32 bits"
    raise TypeError(f"scales must be {allowed}; got {given.dtype}")


def checked_zero_points(scheme: Scheme, zero_points: Any) -> Array | None:
    if (zero_points is not None) != scheme.zero_point:
        raise TypeError(f"{scheme} {'needs' if scheme.zero_point else 'takes no'} zero_points")
    if zero_points is None:
        return None
    given, dtype = asarray(zero_points), zero_point_dtype(scheme)
    if not issubclass(given.dtype.type, np.integer):
        raise TypeError(f"zero_points must be integers; got {given.dtype}")
    limits = iinfo(dtype)
    may_wrap = given.dtype != dtype and given.size
    if may_wrap and not limits.min <= int(given.min()) <= int(given.max()) <= limits.max:
        raise ValueError(f"zero_points must lie between {limits.min} and {limits.max}")
    return given.astype(dtype, copy=False)


def checked_offset(scheme: Scheme, offset_binary: bool) -> bool:
    if offset_binary and (twin(scheme.element) or zero_point_dtype(scheme) is np.uint8):
        raise ValueError(f"offset_binary is for signed integers; got {scheme.element}")
    return bool(offset_binary)


def checked_tensor_scale(scheme: Scheme, tensor_scale: Any) -> np.float32:
    needed = scheme.has_tensor_scale
    if tensor_scale is None:
        if needed:
            raise TypeError(
                f"{scheme} needs tensor_scale, the factor for the whole array that is stored "
                "beside its scales; give 1 if it has none"
            )
        return np.float32(1)
    value = np.asarray(tensor_scale).item()
    if not isinstance(value, int):  # an int may be too large for a float
        value = float(value)
    # The upper bound is the least number that rounds to infinity in float32.
    if not 2.0**-149 <= value < 2.0**128 - 2.0**103 or (value != 1 and not needed):
        allowed = "a positive, finite float32" if needed else "left out"
        raise ValueError(f"for {scheme}, tensor_scale must be {allowed}; got {value}")
    return np.float32(float(value))


def with_shape(array: Array, shape: Shape) -> Array:
    """The array with the axes of length 1 that it lacks, or as it is if it differs in more."""
    if array.ndim >= len(shape) or [n for n in shape if n != 1] != list(array.squeeze().shape):
        return array
    return array.reshape(shape)

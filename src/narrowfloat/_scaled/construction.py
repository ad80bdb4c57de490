"""Checks the tensors that a BlockArray is made of, and lays them out as kernels want them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._exchange.arrays import asarray, kernel_input
from .._exchange.packing import as_shape
from .._types.formats import Array
from .._types.iinfo import iinfo
from .parts import (
    Shape,
    checked_axis,
    move_axis,
    moved_back,
    moved_last,
    shapes_of_parts,
    with_shape,
)
from .schemes import Scheme, can_scale, full_block


def _checked_data(scheme: Scheme, data: Any) -> Array:
    given = kernel_input(data)
    allowed = {np.dtype(np.uint8): None, **({scheme.element: None} if scheme.bits >= 8 else {})}
    if given.dtype not in allowed:
        raise TypeError(f"data must be {' or '.join(map(str, allowed))}; got {given.dtype}")
    return given


def _checked_scales(scheme: Scheme, scales: Any) -> tuple[Scheme, Array]:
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


def _checked_zero_points(scheme: Scheme, zero_points: Any) -> Array:
    given, dtype = asarray(zero_points), scheme._planes["zero_points"]
    if not issubclass(given.dtype.type, np.integer):
        raise TypeError(f"zero_points must be integers; got {given.dtype}")
    limits = iinfo(dtype)
    may_wrap = given.dtype != dtype and given.size
    if may_wrap and not limits.min <= int(given.min()) <= int(given.max()) <= limits.max:
        raise ValueError(f"zero_points must lie between {limits.min} and {limits.max}")
    return given.astype(dtype, copy=False)


def checked_offset(scheme: Scheme, offset_binary: bool) -> bool:
    is_signed = issubclass(scheme.element.type, np.signedinteger)
    if offset_binary and (scheme._block_bytes or not is_signed):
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


def checked_planes(
    scheme: Scheme, scales: Any, zero_points: Any
) -> tuple[Scheme, dict[str, Array]]:
    planes = {}
    for name, given in (("scales", scales), ("zero_points", zero_points)):
        if (given is not None) != (name in scheme._planes):
            raise TypeError(f"{scheme} {'needs' if given is None else 'takes no'} {name}")
    if scales is not None:
        scheme, planes["scales"] = _checked_scales(scheme, scales)
    if zero_points is not None:
        planes["zero_points"] = _checked_zero_points(scheme, zero_points)
    return scheme, planes


def _implied_shape(scheme: Scheme, data: Array, scales: Array | None, axis: int) -> Shape:
    """A number of bytes leaves the number of packed elements open, so blocks count as whole."""
    shape, extent = moved_last(data.shape, axis), scheme.block[-1] or 0
    length = shape[-1] * data.itemsize * 8 // scheme.bits
    if scales is None:
        length = shape[-1] // scheme._block_bytes * extent
    elif extent and scales.ndim == data.ndim and (scheme.bits < 8 or scheme.scale.itemsize == 1):
        length = scales.shape[axis] * extent
    return moved_back((*shape[:-1], length), axis)


def as_rows(
    scheme: Scheme, data: Any, planes: dict[str, Array], shape: Sequence[int] | None, axis: int
) -> tuple[Shape, int, Array, dict[str, Array]]:
    """The shape and the axis; and the data and the planes, with that axis last."""
    data, scales = _checked_data(scheme, data), planes.get("scales")
    block_bytes = scheme._row_bytes(scheme.block[-1] or 0)
    if (
        scales is not None
        and full_block(scheme, data.ndim)[:-1] == (1,) * scales.ndim
        and data.shape == (*scales.shape, block_bytes)
        and scales.ndim
        and axis in (-1, scales.ndim - 1)
        and (shape is None or len(as_shape(shape)) == scales.ndim)
    ):
        data = data.reshape(*scales.shape[:-1], scales.shape[-1] * block_bytes)
    axis = checked_axis(axis, data.ndim)
    shape = _implied_shape(scheme, data, scales, axis) if shape is None else as_shape(shape)
    if len(shape) != data.ndim:
        raise ValueError(f"shape {shape} needs data of {len(shape)} dimensions; got {data.shape}")

    def laid_out(what: str, array: Array, row_shape: Shape) -> Array:
        needed = moved_back(row_shape, axis)
        if (array := with_shape(array, needed)).shape != needed:
            raise ValueError(
                f"{scheme} of shape {shape} in blocks along axis {axis} needs {what} of shape "
                f"{needed}; got {array.shape}"
            )
        return np.ascontiguousarray(move_axis(array, axis, -1))

    data_shape, blocks = shapes_of_parts(scheme, moved_last(shape, axis))
    planes = {name: laid_out(name, each, blocks) for name, each in planes.items()}
    data = laid_out("data", data, (*data_shape[:-1], data_shape[-1] // data.itemsize))
    return shape, axis, data.view(np.uint8), planes

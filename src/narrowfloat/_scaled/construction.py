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
        return Scheme(scheme.element, scheme.block, given.dtype, **scheme._options), given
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
    may_have_one = needed or scheme == "gguf_nvfp4"  # GGUF leaves out a factor of 1
    # The upper bound is the least number that rounds to infinity in float32.
    if not 2.0**-149 <= value < 2.0**128 - 2.0**103 or (value != 1 and not may_have_one):
        allowed = "a positive, finite float32" if may_have_one else "left out"
        raise ValueError(f"for {scheme}, tensor_scale must be {allowed}; got {value}")
    return np.float32(float(value))


def _require_own(scheme: Scheme, **tensors: Any) -> None:
    for name, given in tensors.items():
        if (given is not None) != (name in (*scheme._planes, *scheme._tables)):
            raise TypeError(f"{scheme} {'needs' if given is None else 'takes no'} {name}")


def checked_tables(scheme: Scheme, codebook: Any, groups: Any) -> dict[str, Array]:
    _require_own(scheme, codebook=codebook, groups=groups)
    tables = {}
    if codebook is not None:
        tables["codebook"] = table = asarray(codebook).astype(np.float32, copy=False)
        if table.shape != (count := 1 << scheme.bits,):
            raise ValueError(f"codebook must have shape ({count},); got {table.shape}")
    if groups is not None:
        tables["groups"] = table = asarray(groups)
        if table.dtype.kind not in "iu":
            raise TypeError(f"groups must be integers; got {table.dtype}")
    return tables


def check_groups(groups: Array, length: int, count: int, name: str = "groups") -> None:
    """Each of `length` positions must be in one of `count` blocks."""
    if groups.shape != (length,):
        raise ValueError(f"{name} must have shape ({length},); got {groups.shape}")
    if length and not 0 <= groups.min() <= groups.max() < count:
        raise ValueError(
            f"{name} must lie between 0 and {count - 1}; got {groups.min()} to {groups.max()}"
        )


def checked_planes(
    scheme: Scheme, scales: Any, zero_points: Any, biases: Any
) -> tuple[Scheme, dict[str, Array]]:
    _require_own(scheme, scales=scales, zero_points=zero_points, biases=biases)
    planes = {}
    if scales is not None:
        scheme, planes["scales"] = _checked_scales(scheme, scales)
    if zero_points is not None:
        planes["zero_points"] = _checked_zero_points(scheme, zero_points)
    if biases is not None:
        given = kernel_input(biases)
        if given.dtype not in (scheme.scale, np.dtype(f"u{scheme.scale.itemsize}")):
            raise TypeError(f"biases must be {scheme.scale}, as the scales are; got {given.dtype}")
        planes["biases"] = given.view(scheme.scale)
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
    scheme: Scheme,
    data: Any,
    planes: dict[str, Array],
    shape: Sequence[int] | None,
    axis: int,
    groups: Array | None,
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
    if shape is None and groups is not None:
        shape = (*data.shape[:axis], groups.size, *data.shape[axis + 1 :])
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
    if groups is not None:
        if scales is not None and scales.ndim == data.ndim:  # a slice keeps every block's scale
            blocks = (*blocks[:-1], scales.shape[axis])
        check_groups(groups, shape[axis], blocks[-1])
    planes = {name: laid_out(name, each, blocks) for name, each in planes.items()}
    data = laid_out("data", data, (*data_shape[:-1], data_shape[-1] // data.itemsize))
    return shape, axis, data.view(np.uint8), planes

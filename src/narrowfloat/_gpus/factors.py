"""Turns one side of a product into what the kernel reads."""

import math
from typing import NamedTuple

import numpy as np

from .._scaled.block_array import BlockArray
from .._types.formats import Array, twin
from .._types.limits import finfo

_TF32_BITS = np.uint32(0xFFFFE000)


class Factor(NamedTuple):
    """The arrays are float32, of shape (matrices, inner axis, rows or columns)."""

    elements: Array
    scales: Array | None = None  # the unit applies these
    promotion_scales: Array | None = None
    block: int = 1
    least_exponent: int = 0
    least_scale_exponent: int = 0


def _is_scaled_outside(x: BlockArray) -> bool:
    """Whether the unit sees only the elements, as with "fp8_block", and a kernel scales them."""
    scheme = x.scheme
    return bool(twin(scheme.element)) and scheme.scale.itemsize > 1 and not scheme._options


def format_name(x: Array | BlockArray) -> str:
    """The format or scheme that the unit sees."""
    if not isinstance(x, BlockArray):
        return x.dtype.name
    return x.scheme.element.name if _is_scaled_outside(x) else str(x.scheme)


def tensor_scale(x: Array | BlockArray) -> np.float32:
    return x.tensor_scale if isinstance(x, BlockArray) else np.float32(1)


def _stacked(x: Array, inner_axis: int) -> Array:
    x = x[:, None] if x.ndim == 1 else np.moveaxis(x, inner_axis, -2)
    return x.astype(np.float32, order="C").reshape(math.prod(x.shape[:-2]), *x.shape[-2:])


def _scales_by_line(x: BlockArray, inner_axis: int) -> Array:
    """The scales, repeated for each row or column that shares them."""
    scales: Array = x.scales.astype(np.float32)
    for axis, (size, extent) in enumerate(zip(x.shape, x._block(), strict=True)):
        if axis != inner_axis:
            scales = scales.take(np.arange(size) // (extent or size or 1), axis)
    return scales


def final_scales(x: Array | BlockArray, inner_axis: int) -> Array | None:
    """The scales that span the inner axis, which has the length 1 in them."""
    if not isinstance(x, BlockArray) or not _is_scaled_outside(x) or not x.size:
        return None
    return None if x._block()[inner_axis] else _scales_by_line(x, inner_axis)


def as_factor(x: Array | BlockArray, inner_axis: int, as_tf32: bool) -> Factor:
    values = x.elements if isinstance(x, BlockArray) else x
    factor = Factor(_stacked(values, inner_axis), least_exponent=finfo(values.dtype).minexp)
    if not isinstance(x, BlockArray):
        if as_tf32 and x.dtype == np.float32:
            factor.elements.view(np.uint32)[...] &= _TF32_BITS
        return factor

    block = x._block()[inner_axis]
    if _is_scaled_outside(x):
        if block is None:
            return factor
        scales = _stacked(_scales_by_line(x, inner_axis), inner_axis)
        return factor._replace(promotion_scales=scales, block=block)

    if x.axis != inner_axis:
        raise ValueError(
            f"a matrix unit needs blocks along the inner axis, which is axis {inner_axis} of shape "
            f"{x.shape}; got blocks along axis {x.axis}. Quantise with axis={inner_axis}"
        )
    return factor._replace(
        scales=np.abs(_stacked(x.scales, inner_axis)),  # the unit ignores a scale's sign bit
        block=block or 1,
        least_scale_exponent=finfo(x.scheme.scale).minexp,
    )

"""Turns one side of a product into what the kernel reads."""

import math
from typing import NamedTuple

import numpy as np

from .._scaled.block_array import BlockArray
from .._types.formats import Array
from .._types.limits import finfo

_TF32_BITS = np.uint32(0xFFFFE000)


class Factor(NamedTuple):
    """The arrays are float32, of shape (matrices, inner axis, rows or columns)."""

    elements: Array
    scales: Array | None
    block: int
    least_exponent: int
    least_scale_exponent: int


def format_name(x: Array | BlockArray) -> str:
    return str(x.scheme) if isinstance(x, BlockArray) else x.dtype.name


def tensor_scale(x: Array | BlockArray) -> np.float32:
    return x.tensor_scale if isinstance(x, BlockArray) else np.float32(1)


def _stacked(x: Array, inner_axis: int) -> Array:
    x = x[:, None] if x.ndim == 1 else np.moveaxis(x, inner_axis, -2)
    return x.astype(np.float32, order="C").reshape(math.prod(x.shape[:-2]), *x.shape[-2:])


def as_factor(x: Array | BlockArray, inner_axis: int) -> Factor:
    if not isinstance(x, BlockArray):
        elements = _stacked(x, inner_axis)
        if x.dtype == np.float32:
            elements.view(np.uint32)[...] &= _TF32_BITS
        return Factor(elements, None, 1, finfo(x.dtype).minexp, 0)

    if x.axis != inner_axis:
        raise ValueError(
            f"a matrix unit needs blocks along the inner axis, which is axis {inner_axis} of shape "
            f"{x.shape}; got blocks along axis {x.axis}. Quantise with axis={inner_axis}"
        )
    scheme = x.scheme
    unscaled = BlockArray(
        x.data,
        np.ones_like(x.scales),
        scheme,
        shape=x.shape,
        axis=x.axis,
        tensor_scale=1 if scheme.has_tensor_scale else None,
    )
    return Factor(
        _stacked(unscaled.dequantize(), inner_axis),
        np.abs(_stacked(x.scales, inner_axis)),  # the unit ignores a scale's sign bit
        scheme.block[-1] or 1,
        finfo(scheme.element).minexp,
        finfo(scheme.scale).minexp,
    )

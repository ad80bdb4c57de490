"""Matrix products with a BlockArray, which is decoded inside the kernel."""

import math
from typing import Any

from numpy.typing import DTypeLike

import numpy as np

from .. import _narrowfloat
from .._types.formats import Array, as_dtype, twin


def _result_dtype(left: Any, right: Any, asked: DTypeLike | None) -> np.dtype[Any]:
    if asked is not None:
        dtype = as_dtype(asked)
        if not twin(dtype) and dtype.kind != "f":
            raise TypeError(f"dtype must be a floating-point type; got {dtype}")
        return dtype
    for operand in (left, right):
        if isinstance(operand, np.ndarray) and operand.itemsize == 2:
            return as_dtype(operand.dtype)
    return np.dtype(np.float32)


def _for_kernel(operand: Any) -> Any:
    if isinstance(operand, np.ndarray) and not twin(operand.dtype):
        return operand.astype(np.float32, casting="same_kind", copy=False)
    return operand


def _lines(matrix: Any, summed_axis: int) -> object:
    """A matrix or a vector, as the extension takes a factor."""
    if isinstance(matrix, np.ndarray):
        return matrix[None] if matrix.ndim == 1 else matrix if summed_axis else matrix.T
    return matrix._kernel_parts(), matrix.ndim == 1 or matrix.axis == summed_axis


def _member(operand: Any, index: tuple[int, ...]) -> Any:
    """The matrix at this place in a batch that `operand` is broadcast to."""
    batch = operand.shape[:-2]
    own = index[len(index) - len(batch) :]
    return operand[tuple(i % n for i, n in zip(own, batch, strict=True))] if batch else operand


def is_layer(x: Any, weights: Any) -> bool:
    """Whether these are rows that kernels read as they are, and a matrix that fits them."""
    if type(x) is not np.ndarray or x.ndim != 2 or x.shape[1:] != weights._shape[:-1]:
        return False
    dtype = x.dtype
    return dtype.type in (twin(dtype), np.float32) and dtype.isnative and x.flags.aligned


def apply_layer(x: Array, weights: Any) -> Array:
    """`matmul` where `is_layer` holds. A model makes hundreds of such products for each token."""
    depth, columns = weights._shape
    out: Array = np.empty((len(x), columns), x.dtype if x.itemsize == 2 else np.float32)
    _narrowfloat.multiply_blocks(x, (weights._kernel_parts(), weights._axis == 0), depth, out)
    return out


def matmul(left: Any, right: Any, dtype: DTypeLike | None = None) -> Any:
    """Each is a BlockArray, or an array that kernels can read."""
    left_shape, right_shape = left.shape, right.shape
    if not left_shape or not right_shape or left_shape[-1] != right_shape[-2:][0]:
        raise ValueError(
            f"@ needs the inner dimensions to match; got {left_shape} and {right_shape}"
        )
    if dtype is not None and _result_dtype(left, right, dtype).itemsize > 4:
        # Kernels add in float32, which is less than was asked for.
        return left.astype(dtype) @ right.astype(dtype)
    left, right = _for_kernel(left), _for_kernel(right)
    result = _result_dtype(left, right, dtype).type
    depth = left_shape[-1]
    rows, columns = left_shape[-2:-1], right_shape[-1:] if len(right_shape) > 1 else ()

    if len(right_shape) <= 2 and (len(left_shape) <= 2 or isinstance(left, np.ndarray)):
        out: Array = np.empty((*left_shape[:-1], *columns), result)
        count = math.prod(left_shape[:-1])
        if len(left_shape) > 2:
            left = left.reshape(count, depth)
        flat = out.reshape(count, math.prod(columns))
        _narrowfloat.multiply_blocks(_lines(left, 1), _lines(right, 0), depth, flat)
        return out if out.ndim else out[()]

    for operand in (left, right):
        if not isinstance(operand, np.ndarray) and operand.axis < operand.ndim - 2:
            raise ValueError(
                "@ needs the blocks to run along one of the last two axes; "
                f"got axis {operand.axis} of shape {operand.shape}"
            )
    batch = np.broadcast_shapes(left_shape[:-2], right_shape[:-2])
    out = np.empty((*batch, math.prod(rows), math.prod(columns)), result)
    for index in np.ndindex(batch):
        factors = _lines(_member(left, index), 1), _lines(_member(right, index), 0)
        _narrowfloat.multiply_blocks(*factors, depth, out[index])
    return out.reshape(*batch, *rows, *columns)

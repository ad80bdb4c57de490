"""Matrix products with a BlockArray, which is decoded inside the kernel."""

import math
from typing import Any

from numpy.typing import DTypeLike

import numpy as np

from .. import _narrowfloat
from .._types.formats import Array, as_dtype, twin
from .parts import bands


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
    return matrix._kernel_parts(), matrix._axis == summed_axis or len(matrix._shape) == 1


def _needs_bands(factor: Any) -> bool:
    return not isinstance(factor, np.ndarray) and factor._decoder is None


def _multiply(left: Any, right: Any, depth: int, out: Array) -> None:
    """Each factor is a matrix or a vector, and `out` is a matrix."""
    if _needs_bands(right):
        _multiply_by_bands(left, right, depth, out)
    elif _needs_bands(left):
        _multiply_by_bands(right.T, left.T, depth, out.T)
    else:
        _narrowfloat.multiply_blocks(_lines(left, 1), _lines(right, 0), depth, out)


def _multiply_by_bands(left: Any, right: Any, depth: int, out: Array) -> None:
    """Kernels cannot read `right` as it is stored, so they get a few of its rows at a time."""

    def readable(band: Any) -> Any:
        return band.dequantize() if _needs_bands(band) else band

    if right.ndim == 1:
        _multiply(left, readable(right), depth, out)
    elif right.axis == 0:
        for band in bands(right.shape[1], depth, right._block()[1]):
            _multiply(left, readable(right[:, band]), depth, out[:, band])
    else:
        # The bands cut the sum, and a BlockArray on the left could not be cut at the same places.
        left = left if isinstance(left, np.ndarray) else left.dequantize()
        total, term = np.zeros(out.shape, np.float32), np.empty(out.shape, np.float32)
        for band in bands(depth, right.shape[1], right._block()[0]):
            _multiply(left[..., band], readable(right[band]), band.stop - band.start, term)
            total += term
        out[...] = total


def _member(operand: Any, index: tuple[int, ...]) -> Any:
    """The matrix at this place in a batch that `operand` is broadcast to."""
    batch = operand.shape[:-2]
    own = index[len(index) - len(batch) :]
    return operand[tuple(i % n for i, n in zip(own, batch, strict=True))] if batch else operand


def is_ready(operand: Any) -> bool:
    """Whether `kernel_input` can be skipped. A model makes hundreds of products for each token."""
    if type(operand) is not np.ndarray:
        return False
    dtype = operand.dtype
    return dtype.type in (twin(dtype), np.float32) and dtype.isnative and operand.flags.aligned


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

    if len(right_shape) <= 2 and (len(left_shape) <= 2 or isinstance(left, np.ndarray)):
        out: Array = np.empty(left_shape[:-1] + right_shape[1:], result)
        flat = out
        if not len(left_shape) == len(right_shape) == 2:
            flat = out.reshape(math.prod(left_shape[:-1]), math.prod(right_shape[1:]))
        if len(left_shape) > 2:
            left = left.reshape(len(flat), depth)
        _multiply(left, right, depth, flat)
        return out if out.ndim else out[()]

    for operand in (left, right):
        if not isinstance(operand, np.ndarray) and operand.axis < operand.ndim - 2:
            raise ValueError(
                "@ needs the blocks to run along one of the last two axes; "
                f"got axis {operand.axis} of shape {operand.shape}"
            )
    rows, columns = left_shape[-2:-1], right_shape[-1:] if len(right_shape) > 1 else ()
    batch = np.broadcast_shapes(left_shape[:-2], right_shape[:-2])
    out = np.empty((*batch, math.prod(rows), math.prod(columns)), result)
    for index in np.ndindex(batch):
        _multiply(_member(left, index), _member(right, index), depth, out[index])
    return out.reshape(*batch, *rows, *columns)

"""dot and its kin, through our matmul. NumPy builds tensordot on dot, so that follows."""

import functools
import math
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from .. import _narrowfloat
from .._types.formats import Array
from .dtypes import is_our_complex, is_our_integer, is_ours, product_dtype

DType: TypeAlias = np.dtype[Any]

_FLOAT32, _INT32 = np.dtype(np.float32), np.dtype(np.int32)


def dtype_of_product(arrays: Sequence[Array]) -> DType | None:
    """None unless all hold numbers, and one has a type of ours."""
    if not any(is_ours(array.dtype) for array in arrays):
        return None
    try:
        common = np.result_type(*arrays)
    except TypeError:
        return None
    if issubclass(common.type, np.integer):
        return common if common == np.uint64 else np.promote_types(common, _INT32)
    if is_ours(common):
        return product_dtype(common)
    return common if issubclass(common.type, np.inexact) else None


def accumulator(dtype: DType) -> DType:
    """For sums that are not the last, so that only the result is rounded to `dtype`."""
    if is_our_complex(dtype):
        return product_dtype(dtype)
    if dtype.itemsize >= 4:
        return dtype
    return _INT32 if issubclass(dtype.type, np.integer) else _FLOAT32


def _wrap(result: Any, *operands: Any) -> Any:
    """As NumPy's products do: a scalar for no axes, or else the subclass of highest priority."""
    if result.ndim == 0:
        return result[()]
    leader = max(operands, key=lambda operand: operand.__array_priority__)
    return result if type(leader) is np.ndarray else np.ndarray.__array_wrap__(leader, result)


def _check_out(out: object, shape: tuple[int, ...], dtype: DType) -> Array:
    if not isinstance(out, np.ndarray):
        raise TypeError(f"'out' must be an array; got {type(out).__name__}")
    wraps = dtype.kind == "i" and is_our_integer(out.dtype)
    if out.shape != shape or not (wraps or np.can_cast(dtype, out.dtype, "same_kind")):
        raise ValueError(
            f"'out' must have shape {shape} and hold {dtype} or another type of its kind; "
            f"got shape {out.shape} and {out.dtype}"
        )
    return np.asarray(out)


def _multiply(a: Array, b: Array, dtype: DType, out: Any = None) -> Any:
    """np.dot, with a result of `dtype` unless it goes to `out`."""
    if a.ndim == 0 or b.ndim == 0:
        depth, shape = None, a.shape + b.shape
    else:
        axis = max(b.ndim - 2, 0)
        depth, shape = b.shape[axis], a.shape[:-1] + b.shape[:axis] + b.shape[axis + 1 :]
        if a.shape[-1] != depth:
            raise ValueError(
                f"shapes {a.shape} and {b.shape} not aligned: "
                f"{a.shape[-1]} (dim {a.ndim - 1}) != {depth} (dim {axis})"
            )
    target = None if out is None else _check_out(out, shape, dtype)
    if target is not None and target.dtype.type is not dtype.type:
        dtype = accumulator(dtype)
    if depth is None or (a.ndim <= 2 and b.ndim <= 2):
        product: np.ufunc = np.multiply if depth is None else np.matmul
        return product(a, b, target, dtype=dtype.type, casting="unsafe")

    rows = a.reshape(math.prod(a.shape[:-1]), depth)
    if b.ndim > 2:
        b = np.moveaxis(b, -2, 0).reshape(depth, math.prod(shape[a.ndim - 1 :]))
    if target is not None and target.flags.c_contiguous:
        target = target.reshape(len(rows), *b.shape[1:])
        return np.matmul(rows, b, target, dtype=dtype.type, casting="unsafe")
    result = np.matmul(rows, b, dtype=dtype.type).reshape(shape)
    if target is not None:
        target[...] = result
    return result


def _give(result: Any, out: Any, *operands: Array) -> Any:
    if out is None:
        return _wrap(result, *operands)
    return out if out.ndim else out[()]


def dot(a: Any, b: Any, out: Any = None) -> Any:
    a, b = np.asanyarray(a), np.asanyarray(b)
    if (dtype := dtype_of_product((a, b))) is None:
        return NotImplemented
    return _give(_multiply(np.asarray(a), np.asarray(b), dtype, out), out, a, b)


def dot_method(self: Array, other: Any = None, /, out: Any = None, *, b: Any = None) -> Any:
    # NumPy's signature says `other`, but its method takes that operand by the name `b`.
    if (other is None) == (b is None):
        return NotImplemented
    return dot(self, b if other is None else other, out)


def inner(a: Any, b: Any, /) -> Any:
    if type(b) is np.ndarray and (result := _narrowfloat.try_dot(a, b.T)) is not NotImplemented:
        return result
    a, b = np.asanyarray(a), np.asanyarray(b)
    return dot(a, b.swapaxes(-1, -2) if a.ndim and b.ndim > 1 else b)


def vdot(a: Any, b: Any, /) -> Any:
    a, b = np.asarray(a).ravel(), np.asarray(b).ravel()
    if (result := _narrowfloat.try_dot(a, b)) is not NotImplemented:
        return result
    if a.size != b.size or (dtype := dtype_of_product((a, b))) is None:
        return NotImplemented
    return np.vecdot(a, b, dtype=dtype.type)


def multi_dot(arrays: Iterable[Any], *, out: Any = None) -> Any:
    given = [np.asanyarray(array) for array in arrays]
    dtype = dtype_of_product(given)
    chain = [np.asarray(array) for array in given]
    if (
        dtype is None
        or len(chain) < 3
        or any(array.ndim != 2 for array in chain[1:-1])
        or not {chain[0].ndim, chain[-1].ndim} <= {1, 2}
    ):
        return NotImplemented
    sides = [math.prod(chain[0].shape[:-1]), *map(len, chain[1:]), math.prod(chain[-1].shape[1:])]

    @functools.cache
    def cheapest(start: int, stop: int) -> tuple[int, int]:
        """The fewest multiplications for chain[start:stop], and where to split it for that."""
        splits = (
            (
                cheapest(start, k)[0]
                + cheapest(k, stop)[0]
                + sides[start] * sides[k] * sides[stop],
                k,
            )
            for k in range(start + 1, stop)
        )
        return min(splits, default=(0, start))

    wide = accumulator(dtype)

    def product(start: int, stop: int, out: Any = None) -> Any:
        if stop - start == 1:
            return chain[start]
        split = cheapest(start, stop)[1]
        return _multiply(product(start, split), product(split, stop), wide, out)

    result = product(0, len(chain), out)
    return _give(result.astype(dtype, copy=False) if out is None else result, out, *given)

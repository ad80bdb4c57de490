"""Calls that repeat one value over many elements, inside `nf.rounding`.

NumPy rounds the value once and copies its code. These round it for each element, so that stochastic
rounding draws for each. A filter in C keeps all other calls away from them.
"""

import math
from typing import Any

import numpy as np

from .._narrowfloat import make_rounding_filter
from .._numpy.redirect import originals
from .._types.formats import Array
from .dtypes import is_our_float, is_python_scalar


def _is_rounded_into(target: Any, values: Array) -> bool:
    if not isinstance(target, np.ndarray) or not is_our_float(target.dtype):
        return False
    is_real = values.dtype.kind in "biuO" or np.can_cast(values.dtype, np.longdouble)
    return is_real and values.dtype != target.dtype


def _broadcast(target: Any, value: Any, shape: tuple[int, ...]) -> Any:
    values = np.asarray(value)
    if not _is_rounded_into(target, values) or values.size >= math.prod(shape):
        return value
    return np.broadcast_to(values, np.broadcast_shapes(values.shape, shape)).astype(target.dtype)


def _cycle(target: Any, value: Any, count: Any) -> Any:
    values = np.asarray(value)
    if not _is_rounded_into(target, values) or not 0 < values.size < count:
        return value
    return np.resize(values, count).astype(target.dtype)


def value_to_assign(target: Any, index: Any, value: Any) -> Any:
    """For `target[index] = value`, where the target is an array or its `flat`."""
    if isinstance(value, np.ma.MaskedArray):
        return value
    if isinstance(target, np.flatiter):
        return _cycle(target.base, value, np.size(target[index]))
    return _broadcast(target, value, np.shape(np.asarray(target)[index]))


@make_rounding_filter
def fill(array: Array, value: Any, /) -> Any:
    if np.ndim(value) != 0 or (values := _broadcast(array, value, array.shape)) is value:
        return NotImplemented
    return originals["copyto"](array, values)


@make_rounding_filter
def copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> Any:
    is_real = is_python_scalar(src) or np.can_cast(np.asarray(src).dtype, np.longdouble)
    if casting != "unsafe" and not (casting == "same_kind" and is_real):
        return NotImplemented
    if (values := _broadcast(dst, src, np.shape(dst))) is src:
        return NotImplemented
    return originals["copyto"](dst, values, casting, where)


@make_rounding_filter
def put(array: Array, /, indices: Any, values: Any, mode: Any = "raise") -> Any:
    return originals["ndarray.put"](array, indices, _cycle(array, values, np.size(indices)), mode)


@make_rounding_filter
def putmask(a: Any, /, mask: Any, values: Any) -> Any:
    return originals["putmask"](a, mask, _cycle(a, values, np.size(a)))


@make_rounding_filter
def place(arr: Any, mask: Any, vals: Any) -> Any:
    return originals["place"](arr, mask, _cycle(arr, vals, np.count_nonzero(mask)))


@make_rounding_filter
def where(condition: Any, /, *choices: Any) -> Any:
    if len(choices) != 2 or not any(map(is_python_scalar, choices)):
        return NotImplemented
    x, y = (each if is_python_scalar(each) else np.asanyarray(each) for each in choices)
    if not is_our_float(dtype := np.result_type(x, y)):
        return NotImplemented
    shape = np.broadcast(condition, x, y).shape
    x, y = (np.full(shape, each, dtype) if is_python_scalar(each) else each for each in (x, y))
    return originals["where"](condition, x, y)

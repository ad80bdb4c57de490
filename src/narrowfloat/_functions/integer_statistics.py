"""Statistics of a plain array of narrow integers, from its sum and its extremes.

Each gives what NumPy gives for int8 or uint8, and passes any other call on to the shared rule.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .. import _narrowfloat
from .._numpy.redirect import Replacement
from .._types.formats import Array
from .dtypes import byte_dtype
from .integers import is_plain_integer_array

# The squares of so many elements add up to less than an int32 holds.
_MOST_SQUARES = (2**31 - 1) // 15**2


def _statistic(function: Callable[[Array, Any, bool], Any]) -> Replacement:
    def replacement(
        a: Any, axis: Any = None, *others: Any, keepdims: Any = False, **options: Any
    ) -> Any:
        if not is_plain_integer_array(a) or others or options or type(keepdims) is not bool:
            return NotImplemented
        return function(a, axis, keepdims)

    return replacement


def _reduce(ufunc: Any, a: Array, axis: Any, keepdims: bool) -> Any:
    return ufunc.reduce(a, axis, None, None, keepdims)


def _mean(a: Array, axis: Any, keepdims: bool) -> Any:
    totals = _reduce(np.add, a, axis, keepdims)
    return totals / (a.size // totals.size)


def _variance(a: Array, axis: Any, keepdims: bool) -> Any:
    deviations = a.astype(np.float64)
    deviations -= _mean(a, axis, keepdims=axis is not None)
    return _mean(np.square(deviations, deviations), axis, keepdims)


def _span(a: Array, axis: Any, keepdims: bool) -> Any:
    span = _reduce(np.maximum, a, axis, keepdims) - _reduce(np.minimum, a, axis, keepdims)
    return byte_dtype(a.dtype).type(span)


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    if not is_plain_integer_array(x) or ord is not None or x.size > _MOST_SQUARES:
        return NotImplemented
    if type(axis) is int:
        return np.sqrt(np.vecdot(x, x, axis=axis, keepdims=bool(keepdims)))  # type: ignore[call-overload]
    if axis is not None or keepdims:
        return NotImplemented
    flat = x.ravel("K")
    return np.float64(math.sqrt(_narrowfloat.try_dot(flat, flat)))


total = _statistic(partial(_reduce, np.add))
largest = _statistic(partial(_reduce, np.maximum))
least = _statistic(partial(_reduce, np.minimum))
span = _statistic(_span)
mean = _statistic(_mean)
variance = _statistic(_variance)
deviation = _statistic(lambda a, axis, keepdims: np.sqrt(_variance(a, axis, keepdims)))

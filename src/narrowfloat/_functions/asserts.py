"""The checks in numpy.testing that subtract in the format, or that count another format's steps."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .dtypes import is_our_float, is_python_scalar
from .widening import widen


def almost_equal(
    original: Callable[..., Any], /, actual: Any, desired: Any, *others: Any, **options: Any
) -> Any:
    __tracebackhide__ = True
    # A comparison rounds a Python scalar first, and what is equal must pass.
    if (is_python_scalar(actual) or is_python_scalar(desired)) and np.all(actual == desired):
        return None
    return original(widen(actual), widen(desired), *others, **options)


def _share_our_format(x: Any, y: Any) -> bool:
    return bool(is_our_float(x.dtype) and x.dtype.type is y.dtype.type and x.shape == y.shape)


def nulp_diff(x: Any, y: Any, dtype: Any = None) -> Any:
    from ..testing import ulp_distance

    x, y = np.asarray(x, dtype), np.asarray(y, dtype)
    # NumPy's result has an extra first axis.
    return ulp_distance(x[None], y[None]) if _share_our_format(x, y) else NotImplemented


def almost_equal_nulp(x: Any, y: Any, nulp: Any = 1) -> Any:
    __tracebackhide__ = True
    x, y = np.broadcast_arrays(x, y)
    if not _share_our_format(x, y):
        return NotImplemented
    info, steps = np.finfo(x.dtype.type), nulp_diff(x, y)
    # As in NumPy, the unit is the step above the larger operand. Without a mantissa, that is the
    # operand itself, which would let any pair pass; so there the steps are counted.
    size = np.maximum(np.maximum(abs(widen(x)), abs(widen(y))), float(info.smallest_normal))
    unit = np.ldexp(1.0, np.frexp(size)[1] - 1 - info.nmant)
    if not np.all(abs(widen(x) - widen(y)) <= nulp * unit if info.nmant else steps <= nulp):
        raise AssertionError(f"Arrays are not equal to {nulp} ULP (max is {steps.max():g})")
    return None

"""Functions that work element by element, where the shared rule is not all that they need."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .dtypes import is_our_float, is_our_integer, is_python_scalar, same_dtype
from .widening import AS_FLOAT64, ELEMENTWISE, STATISTIC, has_ours, only_if, widen, widened


def arange(original: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    if options.get("like") is not None:
        return NotImplemented
    if len(arguments) == 4 and "dtype" not in options:  # its signature omits that dtype may be here
        return arange(original, *arguments[:3], dtype=arguments[3], **options)
    return AS_FLOAT64.apply(original, *arguments, **options)


def isclose(original: Callable[..., Any], /, a: Any, b: Any, *others: Any, **options: Any) -> Any:
    close = original(widen(a), widen(b), *widen(others), **options)
    # A comparison rounds a Python scalar first, and what is equal must be close.
    return close | np.equal(a, b) if is_python_scalar(a) or is_python_scalar(b) else close


def nan_to_num(
    original: Callable[..., Any],
    /,
    x: Any,
    copy: Any = True,
    nan: Any = 0.0,
    *others: Any,
    **options: Any,
) -> Any:
    dtype = np.asanyarray(x).dtype
    if is_our_float(dtype) and is_python_scalar(nan) and nan == 0:
        # In a format without zero, a cast of 0 would give NaN again. This is its smallest value.
        zero = np.zeros((), dtype)
        nan = zero if zero else nan
    return original(x, copy, nan, *others, **options)


def _pad_computes(array: Any, pad_width: Any, mode: Any = "constant", **options: Any) -> bool:
    return mode in ("linear_ramp", "mean", "median") or options.get("reflect_type") == "odd"


# What these leave to NumPy rounds at most once as it is, and is quicker without widening.
AVERAGE = only_if(lambda a, axis=None, weights=None, *_, **__: weights is not None, STATISTIC)
DIFF = only_if(lambda a, n=1, *_, **__: n > 1, ELEMENTWISE)
LINSPACE = only_if(lambda start, stop, *_, **__: has_ours(start, stop), ELEMENTWISE)
PAD = only_if(_pad_computes, widened(same_dtype, operands={"array"}))
ROUND = only_if(
    lambda self, decimals=0, *_, **__: decimals != 0 or is_our_integer(self.dtype), ELEMENTWISE
)

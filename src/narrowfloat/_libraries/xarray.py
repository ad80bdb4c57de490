"""xarray leaves most arithmetic to NumPy. These are the places where it does its own."""

import copy
import operator
import sys
from typing import Any

import numpy as np

from .._functions.dtypes import is_our_float, is_ours, same_dtype, statistic_dtype
from .._functions.widening import round_to, widen, widened
from .._types.formats import formats
from .gate import Gate, redirect, with_standard_arguments, wrap

_STATISTIC = widened(statistic_dtype, integer=np.int64).apply


def _holds_nan(dtype: Any) -> bool:
    with np.errstate(invalid="ignore"):
        return bool(np.isnan(np.array(np.nan).astype(dtype)))


def _is_ours(array: Any) -> bool:
    return isinstance(array.dtype, np.dtype) and is_ours(array.dtype)


def _with_room_for_nan(original: Any, dtype: Any) -> Any:
    return NotImplemented if _holds_nan(dtype) else original(np.dtype(np.float32))


_REPLACEMENTS: dict[str, Any] = {
    # An array with a `_FillValue` is read as float32, and in a format without NaN loses its zeros.
    "coding.variables.DefaultFillvalueCoder.encode": lambda _, coder, array, name=None: array,
    # xarray builds a native dtype from kind and size, which would name np.float16.
    "coding.variables.EndianCoder.decode": lambda _, coder, array, name=None: (
        array if array.dtype.isnative else array.astype(same_dtype(array.dtype))
    ),
    "core.dtypes.maybe_promote": _with_room_for_nan,
    "core.duck_array_ops.trapz": _STATISTIC,
    "core.duck_array_ops.cumulative_trapezoid": _STATISTIC,
    "core.indexes.safe_cast_to_index": with_standard_arguments,
    "cov": _STATISTIC,
    "corr": _STATISTIC,
    "polyval": widened(same_dtype, integer=np.int64).apply,
}


def _install() -> None:
    for path, replacement in _REPLACEMENTS.items():
        redirect(operator.attrgetter(path)(sys.modules["xarray"]), replacement)


def _roll(original: Any, rolling: Any, **options: Any) -> Any:
    """Windows are padded with infinities, and a mean is a rounded sum over a rounded count."""
    dtype = rolling.obj.dtype
    if not _is_ours(rolling.obj) or not is_our_float(dtype):
        return original(rolling, **options)
    wide = copy.copy(rolling)
    wide.obj = widen(rolling.obj)
    result = original(wide, **options)
    name = getattr(options["array_agg_func"], "__name__", "mean")
    if name.startswith("arg"):
        return result
    keeps_dtype = name in ("min", "max") and _holds_nan(dtype)
    return round_to(same_dtype(dtype) if keeps_dtype else statistic_dtype(dtype), result)


def _weigh(original: Any, weighted: Any, statistic: Any, *rest: Any, **options: Any) -> Any:
    def of_one_array(array: Any, **settings: Any) -> Any:
        def compute(array: Any, weights: Any) -> Any:
            return statistic.__func__(array.weighted(weights), array, **settings)

        if _is_ours(array) or _is_ours(weighted.weights):
            return _STATISTIC(compute, array, weighted.weights)
        return statistic(array, **settings)

    return original(weighted, of_one_array, *rest, **options)


def _widen_rolling() -> None:
    wrap(sys.modules["xarray.computation.rolling"].DataArrayRolling, "_array_reduce", _roll)


def _widen_weighted() -> None:
    for owner in sys.modules["xarray.computation.weighted"].Weighted.__subclasses__():
        wrap(owner, "_implementation", _weigh)


def _pair(name: str = "float8_e4m3fn") -> Any:
    return sys.modules["xarray"].DataArray(np.full(2, 448, formats[name]), dims="x")


def _makes_room_for_nan() -> bool:
    """To make one of xarray's arrays would import dask."""
    dtype, _ = sys.modules["xarray.core.dtypes"].maybe_promote(np.dtype(formats["float4_e2m1fn"]))
    return bool(dtype == np.float32)


def _rolls() -> bool:
    return bool(_pair().rolling(x=2, min_periods=1).max()[0] == 448)


def _weighs() -> bool:
    return bool(_pair("float16").weighted(_pair("float16")).mean() == 448)


GATES = [
    Gate("xarray", _install, _makes_room_for_nan),
    Gate("xarray.computation.rolling", _widen_rolling, _rolls),
    Gate("xarray.computation.weighted", _widen_weighted, _weighs),
]

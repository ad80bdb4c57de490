"""correlate and convolve, as the product of the shorter vector with windows of the longer."""

from typing import Any

import numpy as np

from .._numpy.redirect import Table, originals
from .._types.formats import Array
from .products import DType, accumulator, dtype_of_product, wrap

# Below this, NumPy is done with widened copies before the windows are set up.
_LEAST_FOR_WINDOWS = 256


def _can_pad(long: Array, short: Array) -> bool:
    """Some formats have no zero; and zero times an infinite weight would be NaN."""
    return not np.zeros((), long.dtype) and bool(np.isfinite(short).all())


def _slide(long: Array, short: Array, before: int, after: int, dtype: DType) -> Array:
    """Correlates, with this many zeros before and after `long`."""
    if before or after:
        padded = np.zeros(before + len(long) + after, long.dtype)
        padded[before : before + len(long)] = long
        long = padded
    long = np.ascontiguousarray(long)
    shape = (len(short), len(long) - len(short) + 1)
    windows = np.ndarray(shape, long.dtype, long, strides=(long.itemsize,) * 2)
    result: Array = np.matmul(short, windows, dtype=dtype.type)
    return result


def _correlate(a: Array, v: Array, mode: Any, dtype: DType) -> Any:
    long, short = (a, v) if a.size >= v.size else (v, a)
    if (
        a.ndim == v.ndim == 1
        and short.size != 0
        and long.size >= _LEAST_FOR_WINDOWS
        and accumulator(dtype).type is np.float32
        and isinstance(mode, str)
    ):
        reach = len(short) - 1
        margins = {
            "valid": (0, 0),
            "same": (reach - reach // 2, reach // 2),
            "full": (reach, reach),
        }
        if mode == "valid" or (mode in margins and _can_pad(long, short)):
            result = _slide(long, short, *margins[mode], dtype)
            return result if long is a else result[::-1].copy()
    wide = accumulator(dtype)
    return originals["correlate"](a.astype(wide), v.astype(wide), mode).astype(dtype, copy=False)


def correlate(a: Any, v: Any, mode: Any = "valid") -> Any:
    a, v = np.asanyarray(a), np.asanyarray(v)
    if (dtype := dtype_of_product((a, v))) is None:
        return NotImplemented
    return wrap(_correlate(np.asarray(a), np.asarray(v), mode, dtype), a, v)


def convolve(a: Any, v: Any, mode: Any = "full") -> Any:
    a, v = np.array(a, copy=None, ndmin=1), np.array(v, copy=None, ndmin=1)
    if (dtype := dtype_of_product((a, v))) is None or a.size == 0 or v.size == 0:
        return NotImplemented
    if len(v) > len(a):
        a, v = v, a
    return _correlate(a, v[::-1], mode, dtype)


TABLE: Table = {"correlate": correlate, "convolve": convolve}

"""correlate and convolve."""

from typing import Any

import numpy as np

from .._narrowfloat import try_correlate
from .._numpy.redirect import originals
from .._types.formats import Array
from .products import dtype_of_product

# A piece of a long correlation: NumPy does not look for Ctrl-C while it works on one.
_OUTPUTS, _TAPS = 1 << 16, 1 << 10


def _correlate_in_pieces(a: Array, v: Array, mode: Any) -> Any:
    original, n, m = originals["correlate"], a.size, v.size
    if n * m <= _OUTPUTS * _TAPS or (a.ndim, v.ndim) != (1, 1):
        return original(a, v, mode)
    if m > n:
        return np.conj(_correlate_in_pieces(v, a, mode)[::-1])
    # How many results there are, and how far before `a` the first one's window starts.
    windows = {"valid": (n - m + 1, 0), "same": (n, m // 2), "full": (n + m - 1, m - 1)}
    if mode not in windows or windows[mode][0] < _TAPS:
        return original(a, v, mode)
    count, before = windows[mode]
    result = np.zeros(count, a.dtype)
    for first in range(0, count, _OUTPUTS):
        sums = result[first : first + _OUTPUTS]
        for tap in range(0, m, _TAPS):
            taps, start = v[tap : tap + _TAPS], first + tap - before
            low, high = max(start, 0), min(start + len(sums) + len(taps) - 1, n)
            if low < high:
                shift = low - start - (len(taps) - 1)  # where `full` starts in `sums`
                full = original(a[low:high], taps, "full")[max(-shift, 0) : len(sums) - shift]
                sums[max(shift, 0) :][: len(full)] += full
    return result


def correlate(a: Any, v: Any, mode: Any = "valid") -> Any:
    if (result := try_correlate(a, v, mode)) is not NotImplemented:
        return result
    a, v = np.asanyarray(a), np.asanyarray(v)
    if (result := try_correlate(v, a, mode)) is not NotImplemented:
        return result[::-1].copy()
    if (dtype := dtype_of_product((a, v))) is None:
        return NotImplemented
    # NumPy reports no overflow here, so that is left to the last cast.
    wide = np.float64 if dtype.itemsize < 4 else dtype
    return _correlate_in_pieces(a.astype(wide), v.astype(wide), mode).astype(dtype, copy=False)


def convolve(a: Any, v: Any, mode: Any = "full") -> Any:
    a, v = np.array(a, copy=None, ndmin=1), np.array(v, copy=None, ndmin=1)
    if a.size == 0 or v.size == 0:
        return NotImplemented
    if len(v) > len(a):
        a, v = v, a
    is_complex = issubclass(v.dtype.type, np.complexfloating)
    return correlate(a, np.conj(v[::-1]) if is_complex else v[::-1], mode)

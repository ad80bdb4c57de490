"""correlate and convolve."""

from typing import Any

import numpy as np

from .._narrowfloat import plain_correlate
from .._numpy.redirect import originals
from .products import dtype_of_product
from .widening import widen


def correlate(a: Any, v: Any, mode: Any = "valid") -> Any:
    if (result := plain_correlate(a, v, mode)) is not NotImplemented:
        return result
    a, v = np.asanyarray(a), np.asanyarray(v)
    if (result := plain_correlate(v, a, mode)) is not NotImplemented:
        return result[::-1].copy()
    if (dtype := dtype_of_product((a, v))) is None:
        return NotImplemented
    # NumPy reports no overflow here, so that is left to the last cast.
    wide = np.float64 if dtype.itemsize < 4 else dtype
    return originals["correlate"](a.astype(wide), v.astype(wide), mode).astype(dtype, copy=False)


def convolve(a: Any, v: Any, mode: Any = "full") -> Any:
    a, v = np.array(a, copy=None, ndmin=1), np.array(v, copy=None, ndmin=1)
    if a.size == 0 or v.size == 0:
        return NotImplemented
    # Complex numbers are left to NumPy, because correlate would conjugate them.
    if issubclass(a.dtype.type, np.complexfloating) or issubclass(v.dtype.type, np.complexfloating):
        return originals["convolve"](*widen((a, v), np.float32), mode)
    return correlate(v, a[::-1], mode) if len(v) > len(a) else correlate(a, v[::-1], mode)

"""A product in which every multiplication and addition is rounded to one format."""

import numpy as np

from .._narrowfloat import set_rounding_in
from .._types.formats import Array

_PRODUCTS_AT_ONCE = 1 << 16
_FEW_RESULTS = 16  # below this, a call of a ufunc costs more than its additions


def _by_step(x: Array, inner_axis: int, ndim: int) -> Array:
    """A C-contiguous array, with the inner axis first and then `ndim` that broadcast to results."""
    x = np.expand_dims(x, -1 if inner_axis == -1 else -3)  # (..., rows, inner axis, columns)
    return np.ascontiguousarray(np.moveaxis(x[(None,) * (ndim + 1 - x.ndim)], -2, 0))


def rounded_product(a: Array, b: Array, initial: Array, dtype: np.dtype[np.generic]) -> Array:
    """`initial` has the shape (*batch, rows, columns).

    Every array is in C order, so that the inputs' layout does not change the random bits' order.
    """
    totals = np.ascontiguousarray(initial).astype(dtype)
    left = _by_step(np.atleast_2d(a), -1, totals.ndim).astype(dtype, copy=False)
    right = _by_step(b[:, None] if b.ndim == 1 else b, -2, totals.ndim).astype(dtype, copy=False)
    steps = _PRODUCTS_AT_ONCE // (totals.size or 1) or 1
    for first in range(0, len(left), steps):
        products = np.multiply(left[first : first + steps], right[first : first + steps], order="C")
        if totals.size < _FEW_RESULTS:
            places = np.tile(np.arange(totals.size), len(products))
            np.add.at(totals.reshape(-1), places, products.reshape(-1))  # in order, one at a time
        else:
            for step in products:
                totals += step
    return totals


# `nf.emulate_matmul` suspends its caller's mode, and this is the one part that follows it.
set_rounding_in(rounded_product, suspends=False)

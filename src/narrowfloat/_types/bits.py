"""Raw codes."""

from numpy.typing import ArrayLike, DTypeLike

import numpy as np

from .formats import Array, as_dtype, layout_of


def to_bits(x: ArrayLike) -> Array:
    """The codes of a narrow array, as uint8 or uint16.

    The result is a view, unless a 4- or 6-bit element has stray high bits to clear.
    """
    array = np.asarray(x)
    layout = layout_of(array.dtype)
    bits = array.view(layout.code_dtype.newbyteorder(array.dtype.byteorder))
    if layout.bits % 8 and bits.size and int(bits.max()) >> layout.bits:
        return np.asarray(bits & ((1 << layout.bits) - 1))
    return bits


def from_bits(bits: ArrayLike, dtype: DTypeLike) -> Array:
    """The array of `dtype` that has these codes: a view, if `bits` has its item size."""
    layout = layout_of(dtype)
    codes = np.asarray(bits)
    if codes.size and codes.dtype.kind not in "iu":
        raise TypeError(f"bits must be integers; got dtype {codes.dtype}")
    if codes.dtype.kind not in "iu" or codes.itemsize != layout.code_dtype.itemsize:
        outside = codes[(codes < 0) | (codes > np.iinfo(layout.code_dtype).max)]
        if outside.size:
            raise ValueError(
                f"{outside[0]} is not a code of {layout.name}, which has {layout.bits} bits"
            )
        codes = codes.astype(layout.code_dtype)
    target = as_dtype(dtype)
    if codes.dtype.isnative != target.isnative:
        target = target.newbyteorder()
    return codes.view(target)

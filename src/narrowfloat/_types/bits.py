"""Raw codes."""

from numpy.typing import ArrayLike, DTypeLike

import numpy as np

from .formats import Array, as_dtype, layout_of


def to_bits(x: ArrayLike) -> Array:
    """Return the codes of a narrow array as unsigned integers.

    Parameters
    ----------
    x : array_like
        An array of a narrow format.

    Returns
    -------
    ndarray
        uint8 or uint16. It is a view of `x`, unless an element has unused high bits set; then it is
        a copy with those bits cleared.

    Raises
    ------
    TypeError
        If `x` does not have a narrow format.

    Examples
    --------
    >>> nf.to_bits(np.array([1, -2], nf.bf16))
    array([16256, 49152], dtype=uint16)
    """
    array = np.asarray(x)
    layout = layout_of(array.dtype)
    bits = array.view(layout.code_dtype.newbyteorder(array.dtype.byteorder))
    if layout.bits % 8 and bits.size and int(bits.max()) >> layout.bits:
        return np.asarray(bits & ((1 << layout.bits) - 1))
    return bits


def from_bits(bits: ArrayLike, dtype: DTypeLike) -> Array:
    """Return the narrow array that has the given codes.

    Parameters
    ----------
    bits : array_like of int
        The codes.
    dtype : dtype
        A narrow format.

    Returns
    -------
    ndarray
        An array of `dtype`. It is a view of `bits` if their item sizes are the same.

    Raises
    ------
    TypeError
        If `bits` are not integers, or `dtype` is not a narrow format.
    ValueError
        If a code does not fit the format's item size.

    Examples
    --------
    >>> nf.from_bits([0x7E], nf.float8_e4m3fn).tolist()
    [448.0]
    """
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

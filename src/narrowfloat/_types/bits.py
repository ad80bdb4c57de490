"""Raw codes."""

from numpy.typing import ArrayLike, DTypeLike

import numpy as np

from .._rounding.suspension import ignores_rounding
from .arguments import refuse_block_array
from .families import ALL_TYPES, bits_of, our_type
from .formats import Array, as_dtype


def code_width(dtype: DTypeLike) -> int:
    """How many bits a code of a narrow type has, ours or its twin."""
    try:
        is_narrow = our_type(as_dtype(dtype)) is not None
    except TypeError:
        is_narrow = False
    if not is_narrow:
        raise TypeError(
            "expected a narrow float format or another of our types "
            f"({', '.join(ALL_TYPES.copy())}); "
            f"got {dtype!r}"
        )
    return bits_of(as_dtype(dtype))


@ignores_rounding
def to_bits(x: ArrayLike) -> Array:
    """Return the codes of a narrow array as unsigned integers.

    Parameters
    ----------
    x : array_like
        An array of a narrow format.

    Returns
    -------
    ndarray
        Integers of the item size of `x`. It is a view, unless an element has unused high bits set;
        then it is a copy with those bits cleared. A complex code has the real part in its low half.

    Raises
    ------
    TypeError
        If `x` does not have a narrow format.

    Examples
    --------
    >>> nf.to_bits(np.array([1, -2], nf.bf16))
    array([16256, 49152], dtype=uint16)
    """
    refuse_block_array(x)
    array = np.asarray(x)
    width = code_width(array.dtype)
    if issubclass(array.dtype.type, np.complexfloating):
        array = array.astype(array.dtype.type, copy=False)  # its parts are swapped one by one
    bits = array.view(np.dtype(f"u{array.itemsize}").newbyteorder(array.dtype.byteorder))
    if width % 8 and bits.size and int(bits.max()) >> width:
        return np.asarray(bits & ((1 << width) - 1))
    return bits


@ignores_rounding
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
    width, target = code_width(dtype), as_dtype(dtype)
    code_dtype = np.dtype(f"u{target.itemsize}")
    refuse_block_array(bits)
    codes = np.asarray(bits)
    if our_type(codes.dtype) and issubclass(codes.dtype.type, np.integer):
        codes = codes.astype(np.int16)
    if codes.size and codes.dtype.kind not in "iu":
        raise TypeError(f"bits must be integers; got dtype {codes.dtype}")
    if codes.dtype.kind not in "iu" or codes.itemsize != code_dtype.itemsize:
        outside = codes[(codes < 0) | (codes > np.iinfo(code_dtype).max)]
        if outside.size:
            raise ValueError(f"{outside[0]} is not a code of {target.name}, which has {width} bits")
        codes = codes.astype(code_dtype)
    if issubclass(target.type, np.complexfloating):  # its parts are swapped one by one
        return codes.astype(code_dtype, copy=False).view(target.type).astype(target, copy=False)
    if codes.dtype.isnative != target.isnative:
        target = target.newbyteorder()
    return codes.view(target)

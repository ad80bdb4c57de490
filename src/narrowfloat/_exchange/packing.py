"""Codes of fewer than 8 bits, packed densely."""

import math
import operator
from collections.abc import Sequence
from typing import Any

from numpy.typing import DTypeLike

import numpy as np

from .. import _narrowfloat
from .._rounding.suspension import ignores_rounding
from .._types.bits import code_width
from .._types.formats import Array, as_dtype
from .arrays import asarray


def packed_bytes(count: int, bits: int) -> int:
    return (count * bits + 7) // 8


def as_shape(shape: int | Sequence[int]) -> tuple[int, ...]:
    sizes = tuple(map(operator.index, np.atleast_1d(np.array(shape, object))))
    if any(size < 0 for size in sizes):
        raise ValueError(f"shape must have no negative size; got {sizes}")
    return sizes


def _bits_to_pack(dtype: DTypeLike) -> int:
    if (bits := code_width(dtype)) >= 8:
        raise TypeError(
            f"{as_dtype(dtype).name} has {bits} bits; only formats of fewer than 8 are packed"
        )
    return bits


@ignores_rounding
def pack(x: Any) -> Array:
    """Store the codes of a format of fewer than 8 bits densely.

    Parameters
    ----------
    x : array_like
        An array of such a format, a float or an integer.

    Returns
    -------
    ndarray
        Flat uint8. The codes are in C order, from the low bits of the first byte upward. Bits left
        over in the last byte are zero.

    Raises
    ------
    TypeError
        If `x` does not have a narrow format of fewer than 8 bits.

    Examples
    --------
    >>> nf.pack(np.array([0.5, 1, 6], nf.float4_e2m1fn)).tobytes().hex()
    '2107'
    """
    array = np.ascontiguousarray(asarray(x))
    bits = _bits_to_pack(array.dtype)
    packed = np.empty(packed_bytes(array.size, bits), np.uint8)
    _narrowfloat.pack(array, packed, bits)
    return packed


@ignores_rounding
def unpack(packed: Any, dtype: DTypeLike, shape: int | Sequence[int]) -> Array:
    """Rebuild the array that `nf.pack` turned into bytes.

    Parameters
    ----------
    packed : bytes or array_like of uint8
        The packed codes.
    dtype : dtype
        Their format, which has fewer than 8 bits.
    shape : int or sequence of int
        The shape of the result.

    Returns
    -------
    ndarray
        A new array, with one byte for each element.

    Raises
    ------
    TypeError
        If `packed` is not bytes or uint8, or `dtype` is not such a format.
    ValueError
        If `packed` does not have exactly the bytes that `shape` needs.

    Examples
    --------
    >>> nf.unpack(bytes.fromhex("2107"), nf.float4_e2m1fn, 3).tolist()
    [0.5, 1.0, 6.0]
    """
    bits, shape = _bits_to_pack(dtype), as_shape(shape)
    data = np.ascontiguousarray(
        asarray(memoryview(packed) if isinstance(packed, bytes) else packed)
    )
    if data.dtype != np.uint8:
        raise TypeError(f"packed must be bytes or uint8; got {data.dtype}")
    needed = packed_bytes(math.prod(shape), bits)
    if data.size != needed:
        raise ValueError(f"shape {shape} at {bits} bits takes {needed} bytes; got {data.size}")
    array = np.empty(shape, as_dtype(dtype))
    _narrowfloat.unpack(array, data, bits)
    return array

"""4- and 6-bit codes, packed densely."""

import math
import operator
from collections.abc import Sequence
from typing import Any

from numpy.typing import DTypeLike

import numpy as np

from .. import _narrowfloat
from .._types.formats import Array, as_dtype, layout_of
from .arrays import asarray


def packed_bytes(count: int, bits: int) -> int:
    return (count * bits + 7) // 8


def as_shape(shape: int | Sequence[int]) -> tuple[int, ...]:
    sizes = tuple(map(operator.index, np.atleast_1d(np.array(shape, object))))
    if any(size < 0 for size in sizes):
        raise ValueError(f"shape must have no negative size; got {sizes}")
    return sizes


def _bits_to_pack(dtype: DTypeLike) -> int:
    layout = layout_of(dtype)
    if layout.bits >= 8:
        raise TypeError(
            f"{layout.name} has {layout.bits} bits; only formats of fewer than 8 are packed"
        )
    return layout.bits


def pack(x: Any) -> Array:
    """The codes of `x` in C order as flat uint8, from the low bits of the first byte upward.

    Bits left over in the last byte are zero.
    """
    array = np.ascontiguousarray(asarray(x))
    bits = _bits_to_pack(array.dtype)
    packed = np.empty(packed_bytes(array.size, bits), np.uint8)
    _narrowfloat.pack(array, packed, bits)
    return packed


def unpack(packed: Any, dtype: DTypeLike, shape: int | Sequence[int]) -> Array:
    """The array that `pack` turned into these bytes."""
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

"""Unpacks elements, and decodes the schemes that have no kernel a band of rows at a time."""

import math
from typing import TYPE_CHECKING

import numpy as np

from .. import _narrowfloat
from .._exchange.packing import packed_bytes
from .._types.formats import Array, twin
from .parts import bands

if TYPE_CHECKING:
    from .block_array import BlockArray


def unpack_rows(packed: Array, bits: int, length: int) -> Array:
    """The first `length` codes of each row of bytes, as uint8."""
    if bits == 8:
        return packed[..., :length]
    *outer, size = packed.shape
    # Eight codes fill whole bytes, so rows of such runs can be unpacked as one.
    if spare := -size % bits:
        packed = np.concatenate([packed, np.zeros((*outer, spare), np.uint8)], -1)
    codes = np.empty((*outer, (size + spare) * 8 // bits), np.uint8)
    _narrowfloat.unpack(codes, np.ascontiguousarray(packed), bits)
    return codes[..., :length]


def pack_rows(codes: Array, bits: int) -> Array:
    """The reverse of `unpack_rows`, for a matrix."""
    rows, length = codes.shape
    padded = np.zeros((rows, length + -length % 8), np.uint8)
    padded[:, :length] = codes
    packed = np.empty((rows, padded.shape[1] * bits // 8), np.uint8)
    _narrowfloat.pack(padded, packed, bits)
    return packed[:, : packed_bytes(length, bits)]


def unpack_elements(array: "BlockArray") -> Array:
    """A new array, with the packed axis last."""
    scheme = array.scheme
    if scheme.bits > 8:
        return array._rows.copy().view(scheme.element)
    codes = unpack_rows(array._rows, scheme.bits, array.shape[array.axis])
    if issubclass(scheme.element.type, np.signedinteger) and not scheme.codebook:
        return _signed_integers(array).astype(scheme.element)[codes]
    return (codes.copy() if scheme.bits == 8 else np.ascontiguousarray(codes)).view(scheme.element)


def _signed_integers(array: "BlockArray") -> Array:
    """The integer that each code stands for."""
    count = 1 << array.scheme.bits
    return (np.arange(count) ^ (0 if array.offset_binary else count // 2)) - count // 2


def _elements_by_code(array: "BlockArray") -> Array | None:
    """None if each code is its own element."""
    scheme = array.scheme
    if scheme.codebook:
        return array.codebook
    if twin(scheme.element):
        return np.arange(1 << scheme.bits, dtype=np.uint8).view(scheme.element)
    return _signed_integers(array) if issubclass(scheme.element.type, np.signedinteger) else None


def decode(array: "BlockArray", values: Array) -> None:
    """Fills `values`, which is contiguous and has the packed axis last."""
    if not values.size:
        return
    *outer, length = values.shape
    *outer_extents, extent = array._extents
    real = np.float64 if values.itemsize > 4 else np.float32
    table = _elements_by_code(array)
    table = None if table is None else table.astype(real)
    groups = array.groups
    if groups is None and length % extent:
        groups = np.arange(length) // extent
    # A vector becomes a matrix of one row.
    packed, planes = array._rows[None], {k: each[None] for k, each in array._row_planes.items()}
    rows = values.reshape(math.prod(outer), length)
    for band in bands(*rows.shape):
        place = np.unravel_index(np.arange(band.start, band.stop), (1, *outer))
        block = tuple(k // size for k, size in zip(place, (1, *outer_extents), strict=True))
        codes = unpack_rows(packed[place], array.scheme.bits, length)
        elements = codes.astype(real) if table is None else table.take(codes)
        blocks = elements.reshape(len(codes), -1, extent if groups is None else length)
        for name, apply in (
            ("zero_points", np.subtract),
            ("scales", np.multiply),
            ("biases", np.add),
        ):
            if name in planes:
                each = planes[name][block].astype(real)
                each = each[..., None] if groups is None else each.take(groups, 1)[:, None]
                with np.errstate(invalid="ignore", under="ignore"):  # as in the kernels
                    apply(blocks, each, out=blocks)
        rows[band] = blocks.reshape(elements.shape)

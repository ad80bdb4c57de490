"""The order in which cuBLAS and CUTLASS take block scales: padded to whole tiles, tile by tile."""

import math

import numpy as np

from .._types.formats import Array

TILE_ROWS, TILE_COLUMNS = 128, 4
_STRIP = 32  # within a tile, the order is (row % 32, row // 32, column)


def padded_shape(rows: int, columns: int) -> tuple[int, int]:
    return rows + -rows % TILE_ROWS, columns + -columns % TILE_COLUMNS


def _in_stored_order(padded: Array) -> Array:
    """A view of contiguous matrices of bytes, in which a tile's four columns are one uint32."""
    *batch, rows, columns = padded.shape
    shape = (*batch, rows // TILE_ROWS, TILE_ROWS // _STRIP, _STRIP, columns // TILE_COLUMNS)
    return padded.view(np.uint32).reshape(shape).swapaxes(-1, -3)


def swizzle(scales: Array) -> Array:
    """Each matrix of one-byte scales becomes a vector."""
    *batch, rows, columns = scales.shape
    shape = padded_shape(rows, columns)
    padded = np.zeros((*batch, *shape), np.uint8)
    padded[..., :rows, :columns] = scales.view(np.uint8)
    return _in_stored_order(padded).ravel().view(scales.dtype).reshape(*batch, math.prod(shape))


def unswizzle(stored: Array, rows: int, columns: int) -> Array:
    """The reverse of `swizzle`, for one matrix."""
    padded = np.empty(padded_shape(rows, columns), np.uint8)
    tiles = _in_stored_order(padded)
    tiles[...] = stored.ravel().view(np.uint32).reshape(tiles.shape)
    return padded.view(stored.dtype)[:rows, :columns]

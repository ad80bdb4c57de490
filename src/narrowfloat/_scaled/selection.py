"""What an index takes from the elements of a BlockArray, and from its scales."""

import operator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .schemes import Block, Scheme


@dataclass
class Selection:
    """What one axis becomes."""

    of_data: Any
    of_scales: Any
    shape: tuple[int, ...]
    block: Block
    of_groups: slice | None = None  # along the packed axis


def _refuse(reason: str) -> IndexError:
    return IndexError(f"{reason}; dequantize() the BlockArray for that")


def one_for_each_axis(index: Any, ndim: int) -> list[Any]:
    parts = list(index) if isinstance(index, tuple) else [index]
    if any(part is None for part in parts):
        raise _refuse("an index cannot add an axis")
    dots = [place for place, part in enumerate(parts) if part is Ellipsis]
    if len(dots) > 1 or len(parts) - len(dots) > ndim:
        raise IndexError(f"too many indices for a BlockArray of {ndim} dimensions")
    place = dots[0] if dots else len(parts)
    parts[place : place + 1] = [slice(None)] * (ndim - len(parts) + len(dots))
    picks = [np.asarray(part) for part in parts if not isinstance(part, slice)]
    if any(pick.dtype == bool and pick.ndim != 1 for pick in picks):
        raise IndexError("a mask must have one dimension")
    if len(picks) > 1 and any(pick.ndim for pick in picks):
        raise _refuse("an array of indices goes only with slices")
    return parts


def checked_place(part: Any, size: int) -> int:
    if not -size <= (place := operator.index(part)) < size:
        raise IndexError(f"index {place} is out of bounds for an axis of size {size}")
    return place % size


def _slice(part: slice, size: int, extent: int | None, packing: Scheme | None) -> Selection:
    kept = range(size)[part]
    shape, block = (len(kept),), (extent,)
    if not kept:
        return Selection(slice(0), slice(0), shape, block, slice(0))
    if packing is None and extent in (1, None):
        return Selection(part, part if extent else slice(None), shape, block)
    start, stop = kept[0], kept[-1] + 1
    if kept.step != 1 or (extent and start % extent) or (packing and start * packing.bits % 8):
        where = f"at a multiple of {extent}" if extent and start % extent else "at a whole byte"
        raise _refuse(f"a slice of this axis must have a step of 1, and start {where}")
    of_data = slice(*map(packing._row_bytes, (start, stop))) if packing else slice(start, stop)
    of_scales = slice(start // extent, -(-stop // extent)) if extent else slice(None)
    return Selection(of_data, of_scales, shape, block, slice(start, stop))


def select(part: Any, size: int, extent: int | None, packing: Scheme | None) -> Selection:
    """`packing` is the array's scheme along the packed axis, and None along the others."""
    if isinstance(part, slice):
        return _slice(part, size, extent, packing)
    if packing:
        raise _refuse("the packed axis takes only slices, unless every index is an integer")
    # Each row that is picked gets scales of its own.
    if np.ndim(part) == 0:
        row = checked_place(part, size)
        return Selection(row, row // (extent or size), (), ())
    rows = np.arange(size)[part]
    return Selection(rows, rows // (extent or size or 1), rows.shape, (1,) * rows.ndim)

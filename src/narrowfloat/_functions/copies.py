"""Copies that transpose, by tiles. NumPy's own read one element from each cache line.

A filter in C comes first, so that most calls never get here.
"""

from typing import Any

import numpy as np

from .._narrowfloat import copy_by_tiles, make_tile_filter
from .._numpy.redirect import originals
from .._types.formats import Array
from .dtypes import is_ours, is_plain_array


def _changes_order(array: Any, order: Any) -> bool:
    return type(array) is np.ndarray and order in ("C", "F") and not array.flags[order]


def copy_method(array: Any, /, order: Any = "C") -> Any:
    if not _changes_order(array, order) or not is_ours(array.dtype):
        return NotImplemented
    result = np.empty(array.shape, array.dtype, order)
    return result if copy_by_tiles(array, result) else NotImplemented


def copy_function(a: Any, order: Any = "K", subok: Any = False) -> Any:
    return copy_method(a, order)


def flatten(array: Array, /, order: Any = "C") -> Any:
    result = copy_method(array, order)
    return result if result is NotImplemented else result.reshape(-1, order=order)


def reshape_method(array: Array, /, *shape: Any, order: Any = "C", copy: Any = None) -> Any:
    if order not in ("C", "F") or (copy is not None and copy is not True):
        return NotImplemented
    reshape = originals["ndarray.reshape"]
    if copy is None:
        try:
            return reshape(array, *shape, order=order, copy=False)
        except ValueError:
            pass
    result = copy_method(array, order)
    return result if result is NotImplemented else reshape(result, *shape, order=order)


def astype_method(
    array: Any,
    /,
    dtype: Any,
    order: Any = "K",
    casting: Any = "unsafe",
    subok: Any = True,
    copy: Any = True,
) -> Any:
    if not _changes_order(array, order):
        return NotImplemented
    # Casting first, or last, lets the tiles move our own elements, which are the smaller.
    astype = originals["ndarray.astype"]
    if not is_ours(array.dtype):
        return astype(array, dtype, casting=casting).copy(order)
    result = copy_method(array, order)
    return result if result is NotImplemented else astype(result, dtype, order, casting, copy=False)


def as_array_in(order: str) -> Any:
    def convert(a: Any, dtype: Any = None, *, like: Any = None) -> Any:
        if like is not None:
            return NotImplemented
        return copy_method(a, order) if dtype is None else astype_method(a, dtype, order)

    return make_tile_filter(convert, order == "F")


def copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> Any:
    is_tiled = (
        where is True
        and casting in ("no", "equiv", "safe", "same_kind", "unsafe")
        and is_plain_array(dst)
        and is_plain_array(src)
        and dst.dtype.type is src.dtype.type
        and dst.dtype.isnative == src.dtype.isnative
        and not np.may_share_memory(dst, src)
        and copy_by_tiles(src, dst)
    )
    return None if is_tiled else NotImplemented

"""Extremes and their places, ranges and partitions."""

import warnings
from typing import Any

import numpy as np

from .. import _narrowfloat
from .dtypes import is_our_float, statistic_dtype
from .tally import readable
from .widening import widen

# NumPy calls a dtype once for each row, which costs more than a short row's work.
_LEAST_FOR_ONE_CALL, _LONGEST_ROW, _LONGEST_COLUMN = 2048, 32, 128


def place_in_short_rows(
    least: bool, x: Any, /, axis: Any = None, out: Any = None, *, keepdims: Any = False
) -> Any:
    if type(axis) is not int or x.size < _LEAST_FOR_ONE_CALL or out is not None:
        return NotImplemented
    if type(x) is not np.ndarray or readable(x) is None:
        return NotImplemented
    rows = np.moveaxis(x, axis, -1)
    if rows.shape[-1] > (_LONGEST_ROW if rows.flags.c_contiguous else _LONGEST_COLUMN):
        return NotImplemented
    places = np.empty(rows.shape[:-1], np.intp)
    _narrowfloat.find_extremes(rows, least, places)
    return np.expand_dims(places, axis) if keepdims else places


def place_of_extreme(
    extreme: np.ufunc, /, a: Any, axis: Any = None, out: Any = None, **options: Any
) -> Any:
    """NumPy would put an infinity in each NaN's place, and many formats have none."""
    x = readable(a)
    if x is None:
        return NotImplemented
    best = extreme.reduce(x, axis, keepdims=True)
    if np.count_nonzero(np.isnan(best)):
        raise ValueError("All-NaN slice encountered")
    return np.argmax(x == best, axis, out, **options)


def extreme_skipping_nan(
    choose: Any, opposite: np.ufunc, /, a: Any, axis: Any = None, *others: Any, **options: Any
) -> Any:
    """NumPy asks fmax or fmin for a plain array, and needs an infinity for anything else."""
    if type(a) in (np.ndarray, np.memmap) or not is_our_float((a := np.asanyarray(a)).dtype):
        return NotImplemented
    nans, filled = np.isnan(a), a.copy()
    if nans.any():
        numbers = ~np.ma.filled(nans, True) & options.get("where", True)
        has_numbers = np.asarray(numbers).any(axis, keepdims=True)
        np.copyto(filled, opposite.reduce(np.asarray(a), None), where=nans & has_numbers)
    result = choose(filled, axis, *others, **options)
    if np.isnan(result).any():
        warnings.warn("All-NaN axis encountered", RuntimeWarning, stacklevel=2)
    return result


def ptp(a: Any, axis: Any = None, out: Any = None, keepdims: Any = False) -> Any:
    x = readable(a)
    if x is None:
        return NotImplemented
    high, low = np.max(x, axis, keepdims=keepdims), np.min(x, axis, keepdims=keepdims)
    difference = np.subtract(widen(high), widen(low), out)
    return difference.astype(statistic_dtype(x.dtype)) if out is None else out


def partition(
    sort: Any,
    x: Any,
    /,
    kth: Any,
    axis: Any = -1,
    kind: Any = "introselect",
    order: Any = None,
    **options: Any,
) -> Any:
    """Our sort is faster than NumPy's selection, which compares one pair at a time."""
    is_plain = (kind, order) == ("introselect", None) and not options
    if not (is_plain and is_our_float(x.dtype) and x.ndim and isinstance(axis, int | None)):
        return NotImplemented
    length = (
        x.size if axis is None else x.shape[np.lib.array_utils.normalize_axis_index(axis, x.ndim)]
    )
    places = np.asarray(kth)
    if places.dtype.kind not in "iu" or places.ndim > 1:
        return NotImplemented
    in_bounds = all(-length <= place < length for place in places.ravel().tolist())
    return sort(x, axis) if in_bounds else NotImplemented

"""Extremes and their places, ranges and partitions."""

import warnings
from typing import Any

import numpy as np

from .dtypes import is_our_float, keeps_dims, statistic_dtype
from .tally import readable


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
    keeps: Any = keeps_dims(keepdims)
    high = np.maximum.reduce(x, axis, np.float64, keepdims=keeps)
    low = np.minimum.reduce(x, axis, np.float64, keepdims=keeps)
    difference = np.subtract(high, low, out)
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

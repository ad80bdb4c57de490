"""Medians, percentiles and quantiles."""

import warnings
from functools import lru_cache
from typing import Any, TypeAlias

from numpy.lib.array_utils import normalize_axis_tuple

import numpy as np

from .. import _narrowfloat
from .._types.formats import Array
from .dtypes import keeps_dims, statistic_dtype
from .tally import readable
from .widening import widened

Shape: TypeAlias = tuple[int, ...]


@lru_cache
def _plan(shape: Shape, axis: int | Shape | None, keepdims: bool) -> tuple[Shape, int, Shape]:
    """An order of the axes with the kept ones first, how many those are, and the result's shape."""
    every = range(len(shape))
    reduced = every if axis is None else normalize_axis_tuple(axis, len(shape))
    kept = [k for k in every if k not in reduced]
    lengths = [shape[k] if k in kept else 1 for k in (every if keepdims else kept)]
    return (*kept, *reduced), len(kept), tuple(lengths)


def _select(
    x: Array,
    fractions: list[float],
    q_shape: Shape,
    method: str,
    skip_nans: bool,
    axis: Any,
    out: Any,
    keepdims: Any,
) -> Any:
    keepdims = keeps_dims(keepdims)
    if axis is None and not keepdims:
        kept, shape = 0, q_shape
    else:
        if axis is not None and type(axis) is not int:
            axis = normalize_axis_tuple(axis, x.ndim)
        order, kept, shape = _plan(x.shape, axis, keepdims)
        x, shape = x.transpose(order), q_shape + shape
    if out is not None and not (isinstance(out, np.ndarray) and out.shape == shape):
        return NotImplemented

    result = np.empty(shape, statistic_dtype(x.dtype) if out is None else np.float64)
    if not _narrowfloat.quantiles(x, kept, fractions, method, skip_nans, result):
        return NotImplemented
    if skip_nans and np.count_nonzero(np.isnan(result)):
        warnings.warn("All-NaN slice encountered", RuntimeWarning, stacklevel=3)
    if out is None:
        return result if shape or keepdims else result[()]
    np.copyto(out, result)
    return out


def quantile(
    whole: int,
    skip_nans: bool,
    /,
    a: Any,
    q: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: Any = "linear",
    keepdims: Any = False,
    *,
    weights: Any = None,
) -> Any:
    """`q` counts parts of `whole`. Unusual calls, and mistaken ones, are passed on."""
    x = readable(a)
    if x is None or weights is not None or not isinstance(method, str):
        return NotImplemented
    if isinstance(q, int | float):
        fractions, q_shape = [q / whole], ()
    else:
        q = np.asarray(q)
        if q.size == 0 or q.ndim > 2 or not np.can_cast(q.dtype, np.float64):
            return NotImplemented
        fractions, q_shape = [each / whole for each in q.ravel().tolist()], q.shape

    return _select(x, fractions, q_shape, method, skip_nans, axis, out, keepdims)


def median(
    skip_nans: bool,
    /,
    a: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: Any = False,
) -> Any:
    x = readable(a)
    if x is None:
        return NotImplemented
    return _select(x, [0.5], (), "linear", skip_nans, axis, out, keepdims)


WIDENED = widened(statistic_dtype, operands={"a"})

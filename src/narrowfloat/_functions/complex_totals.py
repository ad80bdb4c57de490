"""Reductions and scans of the complex types. NumPy works in complex128, a buffer at a time."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .dtypes import is_our_complex, same_dtype, statistic_dtype
from .subclasses import overrides_ufuncs


@functools.lru_cache  # NumPy makes the list anew each time
def _folds_complex(ufunc: np.ufunc) -> bool:
    return "DD->D" in ufunc.types


def fold(
    original: Callable[..., Any],
    ufunc: np.ufunc,
    /,
    array: Any,
    axis: Any = 0,
    dtype: Any = None,
    out: Any = None,
    *others: Any,
    **options: Any,
) -> Any:
    target = out[0] if isinstance(out, tuple) and len(out) == 1 else None if out is ... else out
    if (
        not _folds_complex(ufunc)
        or overrides_ufuncs(array, target, options.get("where"))
        or isinstance(dtype, type(np.dtype))
        or not isinstance(target, np.ndarray | None)
    ):
        return NotImplemented
    terms = np.asanyarray(array)
    result_dtype = terms.dtype if dtype is None else np.dtype(dtype)
    if not is_our_complex(result_dtype):
        return NotImplemented
    terms = terms.astype(result_dtype.type, copy=False)
    if target is not None:
        wide = np.empty(target.shape, np.complex128)
        original(ufunc, terms, axis, np.complex128, wide, *others, **options)
        np.copyto(target, wide if dtype is None else wide.astype(dtype), casting="unsafe")
        return target
    grows = dtype is None and ufunc in (np.add, np.multiply)
    total = original(ufunc, terms, axis, np.complex128, out, *others, **options)
    return total.astype((statistic_dtype if grows else same_dtype)(result_dtype))


def reduceat(
    original: Callable[..., Any],
    ufunc: np.ufunc,
    /,
    array: Any,
    indices: Any,
    *others: Any,
    **options: Any,
) -> Any:
    def at_indices(ufunc: np.ufunc, terms: Any, *settings: Any) -> Any:
        return original(ufunc, terms, indices, *settings)

    return fold(at_indices, ufunc, array, *others, **options)

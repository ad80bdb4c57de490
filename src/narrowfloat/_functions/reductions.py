"""The reductions and scans of ufuncs that the extension does not take as they come."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _narrowfloat
from .._numpy.redirect import originals
from .._types.formats import Array
from .dtypes import is_our_float, same_dtype, statistic_dtype
from .subclasses import overrides_ufuncs, wrap_like

_NO_VALUE: Any = np._NoValue


def _result_dtype(ufunc: np.ufunc, terms: Array, dtype: Any, out: Any) -> np.dtype[Any]:
    if dtype is not None or out is not None:
        asked: np.dtype[Any] = out.dtype if dtype is None else np.dtype(dtype)
        return asked
    grows = ufunc is np.add or ufunc is np.multiply
    return (statistic_dtype if grows else same_dtype)(terms.dtype)


def _holds(dtype: np.dtype[Any], initial: Any) -> bool:
    if initial is _NO_VALUE or initial is None or not is_our_float(dtype):
        return True
    with np.errstate(all="ignore"):
        return float(dtype.type(initial)) == float(initial)


def _fold(
    method: str, ufunc: np.ufunc, array: Any, axis: Any, dtype: Any, out: Any, **options: Any
) -> Any:
    as_array = out is ...
    target = out[0] if isinstance(out, tuple) and len(out) == 1 else None if as_array else out
    if overrides_ufuncs(array, target, options.get("where")) or isinstance(dtype, type(np.dtype)):
        return NotImplemented
    terms = np.asarray(array)
    is_real = terms.dtype.kind in "biuf" or is_our_float(terms.dtype)
    if not is_real or not isinstance(target, np.ndarray | None):
        return NotImplemented
    result_dtype = _result_dtype(ufunc, terms, dtype, target)
    rounds = _narrowfloat.rounds_its_totals(ufunc)
    if not is_our_float(result_dtype) and (result_dtype.type not in (np.float32, np.float64)):
        if dtype is not None:
            return NotImplemented
        result_dtype = np.dtype(np.float64)  # `out` has another type, and gets a cast
    if dtype is not None and is_our_float(result_dtype):
        terms = terms.astype(result_dtype.type, copy=False)
    elif not terms.dtype.isnative:
        terms = terms.astype(terms.dtype.type)

    # First as a plain array with a new result; else in float64, which NumPy does in buffers.
    whole: Callable[..., Any] = getattr(_narrowfloat, f"try_{method}")
    keeps_format = terms.dtype.type is result_dtype.type
    total = whole(ufunc, terms, axis, result_dtype.type if keeps_format else np.float64, **options)
    if total is NotImplemented:
        # Nothing stalls in an operation that only chooses, but NumPy casts `initial` first.
        if not rounds and _holds(terms.dtype, options.get("initial", _NO_VALUE)):
            return NotImplemented
        total = originals[f"ufunc.{method}"](ufunc, terms, axis, np.float64, **options)
    total = np.asarray(total).astype(result_dtype.type, copy=False)
    if target is None:
        return wrap_like(array, total, as_array)
    if target.shape != total.shape:
        raise ValueError(
            f"out must have the shape of the result, {total.shape}; got {target.shape}"
        )
    np.copyto(target, total, casting="unsafe")
    return target


def reduce(
    ufunc: np.ufunc,
    array: Any,
    axis: Any = 0,
    dtype: Any = None,
    out: Any = None,
    keepdims: Any = False,
    initial: Any = _NO_VALUE,
    where: Any = True,
) -> Any:
    options = {"keepdims": bool(keepdims), "initial": initial, "where": where}
    return _fold("reduce", ufunc, array, axis, dtype, out, **options)


def accumulate(
    ufunc: np.ufunc, array: Any, axis: Any = 0, dtype: Any = None, out: Any = None
) -> Any:
    return _fold("accumulate", ufunc, array, axis, dtype, out)


def reduceat(
    ufunc: np.ufunc, array: Any, indices: Any, axis: Any = 0, dtype: Any = None, out: Any = None
) -> Any:
    """NumPy hands our loop each slice whole, so only the dtype needs choosing."""
    if dtype is not None or isinstance(out, np.ndarray | tuple) or overrides_ufuncs(array):
        return NotImplemented
    terms = np.asanyarray(array)
    if not is_our_float(terms.dtype) or not _narrowfloat.rounds_its_totals(ufunc):
        return NotImplemented
    dtype = _result_dtype(ufunc, terms, None, None)
    return originals["ufunc.reduceat"](ufunc, terms, indices, axis, dtype, out=out)

"""The reductions and scans of ufuncs that the extension does not take as they come."""

import functools
from typing import Any, NamedTuple

import numpy as np

from .. import _narrowfloat
from .._numpy.redirect import originals
from .._types.formats import Array
from .dtypes import NO_VALUE, is_our_complex, is_our_float, same_dtype, statistic_dtype
from .subclasses import overrides_ufuncs, wrap_like


class _Call(NamedTuple):
    method: str  # "reduce", "accumulate" or "reduceat"
    ufunc: np.ufunc
    terms: Array
    dtype: np.dtype[Any] | None
    out: Array | None
    as_array: bool  # `out=...` asks for an array even if there is one result
    options: dict[str, Any]  # `axis`, and the arguments that only this method has

    def by_numpy(self, terms: Array, dtype: Any, out: Any = None) -> Any:
        method = originals[f"ufunc.{self.method}"]
        out = ... if self.as_array else out
        return method(self.ufunc, terms, dtype=dtype, out=out, **self.options)

    def result_dtype(self) -> np.dtype[Any]:
        if self.dtype is not None:
            return self.dtype
        if self.out is not None:
            return self.out.dtype
        grows = self.ufunc is np.add or self.ufunc is np.multiply
        return (statistic_dtype if grows else same_dtype)(self.terms.dtype)


def _holds(dtype: np.dtype[Any], initial: Any) -> bool:
    if initial is NO_VALUE or initial is None or not is_our_float(dtype):
        return True
    with np.errstate(all="ignore"):
        return float(dtype.type(initial)) == float(initial)


def _fold_floats(call: _Call) -> Any:
    """Totals are kept in float64, by our kernels if they take the call, or else by NumPy."""
    terms, result_dtype = np.asarray(call.terms), call.result_dtype()
    if terms.dtype.kind not in "biuf" and not is_our_float(terms.dtype):
        return NotImplemented
    if not is_our_float(result_dtype) and (result_dtype.type not in (np.float32, np.float64)):
        if call.dtype is not None:
            return NotImplemented
        result_dtype = np.dtype(np.float64)  # `out` has another type, and gets a cast
    if call.dtype is not None and is_our_float(result_dtype):
        terms = terms.astype(result_dtype.type, copy=False)
    elif not terms.dtype.isnative:
        terms = terms.astype(terms.dtype.type)

    by_kernels = getattr(_narrowfloat, f"try_{call.method}")
    total_type = result_dtype.type if terms.dtype.type is result_dtype.type else np.float64
    total = by_kernels(call.ufunc, terms, dtype=total_type, **call.options)
    if total is NotImplemented:
        # NumPy's own maximum and the like are exact, unless its cast of `initial` would round.
        rounds = _narrowfloat.rounds_its_totals(call.ufunc)
        if not rounds and _holds(terms.dtype, call.options.get("initial", NO_VALUE)):
            return NotImplemented
        total = call.by_numpy(terms, np.float64)
    total = np.asarray(total).astype(result_dtype.type, copy=False)
    if call.out is None:
        return wrap_like(call.terms, total, call.as_array)
    if call.out.shape != total.shape:
        raise ValueError(
            f"out must have the shape of the result, {total.shape}; got {call.out.shape}"
        )
    np.copyto(call.out, total, casting="unsafe")
    return call.out


def _fold_slices_of_floats(call: _Call) -> Any:
    """NumPy hands our loop each slice whole, so only the dtype needs choosing."""
    is_usual = call.dtype is None and call.out is None and is_our_float(call.terms.dtype)
    if not is_usual or not _narrowfloat.rounds_its_totals(call.ufunc):
        return NotImplemented
    return call.by_numpy(call.terms, call.result_dtype())


@functools.lru_cache  # NumPy makes the list anew each time
def _takes_complex(ufunc: np.ufunc) -> bool:
    return "DD->D" in ufunc.types


def _fold_complex(call: _Call) -> Any:
    """NumPy keeps the totals in complex128, and widens the terms a buffer at a time."""
    if not _takes_complex(call.ufunc):
        return NotImplemented
    terms = call.terms if call.dtype is None else call.terms.astype(call.dtype.type, copy=False)
    if call.out is None:
        return call.by_numpy(terms, np.complex128).astype(call.result_dtype().type)
    total = call.by_numpy(terms, np.complex128, np.empty(call.out.shape, np.complex128))
    np.copyto(call.out, total if call.dtype is None else total.astype(call.dtype), casting="unsafe")
    return call.out


def _fold(method: str, ufunc: np.ufunc, array: Any, dtype: Any, out: Any, **options: Any) -> Any:
    as_array = out is ...
    out = out[0] if isinstance(out, tuple) and len(out) == 1 else None if as_array else out
    if (
        overrides_ufuncs(array, out, options.get("where"))
        or isinstance(dtype, type(np.dtype))
        or not (out is None or isinstance(out, np.ndarray))
    ):
        return NotImplemented
    terms, dtype = np.asanyarray(array), None if dtype is None else np.dtype(dtype)
    call = _Call(method, ufunc, terms, dtype, out, as_array, options)
    if is_our_complex(terms.dtype if dtype is None else dtype):
        return _fold_complex(call)
    return _fold_slices_of_floats(call) if method == "reduceat" else _fold_floats(call)


def reduce(
    ufunc: np.ufunc,
    array: Any,
    axis: Any = 0,
    dtype: Any = None,
    out: Any = None,
    keepdims: Any = False,
    initial: Any = NO_VALUE,
    where: Any = True,
) -> Any:
    options = {"axis": axis, "keepdims": bool(keepdims), "initial": initial, "where": where}
    return _fold("reduce", ufunc, array, dtype, out, **options)


def accumulate(
    ufunc: np.ufunc, array: Any, axis: Any = 0, dtype: Any = None, out: Any = None
) -> Any:
    return _fold("accumulate", ufunc, array, dtype, out, axis=axis)


def reduceat(
    ufunc: np.ufunc, array: Any, indices: Any, axis: Any = 0, dtype: Any = None, out: Any = None
) -> Any:
    return _fold("reduceat", ufunc, array, dtype, out, indices=indices, axis=axis)

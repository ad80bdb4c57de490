"""Means, variances, norms, and the reductions that skip NaNs, from the whole array.

Each passes on what the extension does not take, to the rule that widens.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _narrowfloat
from .._narrowfloat import Statistic
from .dtypes import NO_VALUE, keeps_dims
from .subclasses import overrides_ufuncs, wrap_like

_NORM = Statistic.norm  # looking an enum's member up takes a tenth of a short call
_Replacement = Callable[..., Any]


def _plain(array: Any) -> Any:
    """A memmap's statistics are plain arrays anyway, and it may be too large to widen."""
    return array.view(np.ndarray) if type(array) is np.memmap else array


def mean(skips_nan: bool = False) -> _Replacement:
    def replacement(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        keepdims: Any = False,
        *,
        where: Any = True,
    ) -> Any:
        if where is not True and where is not NO_VALUE:
            return NotImplemented
        return _narrowfloat.statistic(
            Statistic.mean, _plain(a), axis, dtype, out, keeps_dims(keepdims), skips_nan, 0
        )

    return replacement


def spread(statistic: Statistic, skips_nan: bool = False) -> _Replacement:
    def replacement(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        ddof: Any = 0,
        keepdims: Any = False,
        **options: Any,
    ) -> Any:
        if options.keys() == {"correction"} and ddof == 0:
            ddof = options.pop("correction")
        if options or not isinstance(ddof, int | float):
            return NotImplemented
        return _narrowfloat.statistic(
            statistic, _plain(a), axis, dtype, out, keeps_dims(keepdims), skips_nan, ddof
        )

    return replacement


def through_function(function: _Replacement) -> _Replacement:
    """For a method of any other array: the function of its plain view, in its own class."""

    def replacement(a: Any, /, *arguments: Any, **options: Any) -> Any:
        out = arguments[2] if len(arguments) > 2 else options.get("out")
        if overrides_ufuncs(a, out):
            return NotImplemented
        result = function(a.view(np.ndarray), *arguments, **options)
        return wrap_like(a, result) if out is None else result

    return replacement


def nan_fold(ufunc: np.ufunc) -> _Replacement:
    def replacement(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        keepdims: Any = False,
        *others: Any,
        **options: Any,
    ) -> Any:
        if others or options:
            return NotImplemented
        keeps = keeps_dims(keepdims)
        return _narrowfloat.fold_skipping_nan(ufunc, _plain(a), axis, dtype, out, keeps, False)

    return replacement


def nan_scan(ufunc: np.ufunc) -> _Replacement:
    def replacement(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
        a = _plain(a)
        if axis is None and type(a) is np.ndarray:
            a, axis = a.ravel(), 0
        return _narrowfloat.fold_skipping_nan(ufunc, a, axis, dtype, out, False, True)

    return replacement


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    x, statistic = np.asarray(x), _NORM
    if ord is not None or type(axis) is tuple:
        axes = x.ndim if axis is None else len(axis) if type(axis) is tuple else 1
        if (ord, axes) == (1, 1):
            statistic = Statistic.sum_of_magnitudes
        elif (ord, axes) not in ((None, 1), (None, 2), (2, 1), ("fro", 2)):
            return NotImplemented
    return _narrowfloat.statistic(statistic, x, axis, None, None, keepdims, False, 0.0)

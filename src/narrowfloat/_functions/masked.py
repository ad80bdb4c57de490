"""numpy.ma, which assumes that a float dtype has zero, inf, NaN and room for 1e20."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .._numpy.redirect import Rule, Table
from .dtypes import is_our_float
from .widening import AS_FLOAT64, ELEMENTWISE, PRODUCT, STATISTIC, widen

_NUMPYS_DEFAULTS = (1e20, float(np.float32(1e20)))


def _within_range(value: Any, dtype: np.dtype[Any]) -> Any:
    """The format's nearest value. It is infinite only if the value is, and the format allows."""
    info = np.finfo(dtype.type)
    nearest = np.clip(np.float64(value), float(info.min), float(info.max))
    with np.errstate(all="ignore"):
        keeps_infinity = np.isinf(value) and dtype.type(value) == value
        return dtype.type(value if keeps_infinity else nearest)


def _choose_fill_value(original: Callable[..., Any], dtype: np.dtype[Any], choose: Any) -> Any:
    """The default fill value, or one that loses every comparison: float64's, within range."""
    if not is_our_float(dtype):
        return NotImplemented
    return _within_range(choose(np.dtype(np.float64)), dtype)


def _check_fill_value(original: Callable[..., Any], fill_value: Any, ndtype: Any) -> Any:
    """An array that is cast to a format brings its default fill value of 1e20 along."""
    is_inherited = isinstance(fill_value, np.ndarray) and fill_value.shape == ()
    if is_inherited and fill_value.dtype.kind == "f" and float(fill_value) in _NUMPYS_DEFAULTS:
        fill_value = None if is_our_float(np.dtype(ndtype)) else fill_value
    return original(fill_value, ndtype)


def _lacks_zero(scalar_type: type) -> bool:
    with np.errstate(all="ignore"):
        return float(scalar_type(0)) != 0


def _if_without_zero(rule: Rule) -> Rule:
    """For what puts zero in the place of masked values, and is right on every other format."""

    def apply(original: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
        dtypes = (getattr(each, "dtype", None) for each in (*arguments, *options.values()))
        formats = (each for each in dtypes if isinstance(each, np.dtype) and is_our_float(each))
        if any(_lacks_zero(each.type) for each in formats):
            return rule.apply(original, *arguments, **options)
        return NotImplemented

    return Rule(apply)


def _rounding_unmasked(rule: Rule) -> Rule:
    """What lies under the result's mask must raise no flag when it is rounded."""

    def apply(original: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
        return rule.apply(_with_ones_under_mask(original), *arguments, **options)

    return Rule(apply)


@functools.cache
def _with_ones_under_mask(original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def call(*arguments: Any, **options: Any) -> Any:
        result = original(*arguments, **options)
        if isinstance(result, np.ma.MaskedArray) and result is not np.ma.masked:
            np.copyto(result.data, True, where=result.mask)
        return result

    return call


def _add_in_place(original: Callable[..., Any], array: Any, other: Any) -> Any:
    """NumPy adds a zero of the other array's dtype to each masked value."""
    return original(array, widen(other))


def _wrap_result(original: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    """After a ufunc, NumPy writes zeros under the mask."""
    with np.errstate(invalid="ignore"):
        return original(*arguments, **options)


def _reduce(
    original: Callable[..., Any], operation: Any, /, *arguments: Any, **options: Any
) -> Any:
    rule = STATISTIC if operation.f in (np.add, np.multiply) else _ELEMENTWISE
    return rule.apply(original, operation, *arguments, **options)


_ELEMENTWISE = _rounding_unmasked(ELEMENTWISE)
_SUMS = _if_without_zero(STATISTIC)
_REDUCTIONS = _if_without_zero(Rule(_reduce))
_PRODUCTS = _if_without_zero(PRODUCT)
_TRUTHS = _if_without_zero(AS_FLOAT64)
_DOMAINS = "CheckInterval Greater GreaterEqual Tan"

TABLE: Table = {
    "ma.core._recursive_fill_value": Rule(_choose_fill_value),
    "ma.core._check_fill_value": Rule(_check_fill_value),
    **{f"ma.core._Domain{name}.__call__": AS_FLOAT64 for name in _DOMAINS.split()},
    "ma.core._DomainedBinaryOperation.__call__": _if_without_zero(_ELEMENTWISE),
    "ma.MaskedArray.__array_wrap__": _if_without_zero(Rule(_wrap_result)),
    "ma.power": _ELEMENTWISE,
    "ma.setxor1d": _ELEMENTWISE,  # it takes a value that equals the fill value for a masked one
    "ma.allclose": AS_FLOAT64,
    **{f"ma.MaskedArray.{name}": AS_FLOAT64 for name in ("argmax", "argmin", "argsort")},
    **{f"ma.MaskedArray.{name}": STATISTIC for name in ("mean", "std", "var")},
    "ma.MaskedArray.anom": _rounding_unmasked(STATISTIC),
    "ma.average": STATISTIC,
    "ma.median": STATISTIC,
    **{f"ma.MaskedArray.{name}": _SUMS for name in ("cumsum", "sum")},
    "ma.MaskedArray.trace": AS_FLOAT64,
    **{f"ma.MaskedArray.{name}": _TRUTHS for name in ("any", "nonzero")},
    **{
        f"ma.MaskedArray.__i{name}__": _if_without_zero(Rule(_add_in_place))
        for name in ("add", "sub")
    },
    **{f"ma.{name}": _PRODUCTS for name in ("convolve", "correlate", "dot", "inner")},
    "ma.outer": _if_without_zero(_ELEMENTWISE),
    **{f"ma.core._MaskedBinaryOperation.{name}": _REDUCTIONS for name in ("accumulate", "reduce")},
}

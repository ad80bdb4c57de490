"""numpy.ma, which assumes that a float dtype has zero, inf, NaN and room for 1e20."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .._numpy.redirect import Rule
from .dtypes import is_our_complex, is_our_float, is_our_inexact, is_our_integer
from .widening import AS_FLOAT64, ELEMENTWISE, PRODUCT, STATISTIC, only_if, widen

_NUMPYS_DEFAULTS = (1e20, float(np.float32(1e20)))


def _within_range(value: Any, dtype: np.dtype[Any]) -> Any:
    """The format's nearest value. It is infinite only if the value is, and the format allows."""
    info = np.finfo(dtype.type)
    nearest = np.clip(np.float64(value), float(info.min), float(info.max))
    with np.errstate(all="ignore"):
        keeps_infinity = np.isinf(value) and dtype.type(value) == value
        return dtype.type(value if keeps_infinity else nearest)


def choose_fill_value(original: Callable[..., Any], dtype: np.dtype[Any], choose: Any) -> Any:
    """The default fill value, or one that loses every comparison: float64's, within range."""
    if is_our_integer(dtype):
        limits = np.iinfo(dtype)
        return dtype.type(min(max(choose(np.dtype(np.int64)), limits.min), limits.max))
    if is_our_complex(dtype):
        value, part = choose(np.dtype(np.complex128)), np.finfo(dtype).dtype
        return dtype.type(complex(_within_range(value.real, part), _within_range(value.imag, part)))
    if not is_our_float(dtype):
        return NotImplemented
    return _within_range(choose(np.dtype(np.float64)), dtype)


def check_fill_value(original: Callable[..., Any], fill_value: Any, ndtype: Any) -> Any:
    """An array that is cast to a format brings its default fill value of 1e20 along."""
    is_inherited = isinstance(fill_value, np.ndarray) and fill_value.shape == ()
    if is_inherited and fill_value.dtype.kind in "fc" and complex(fill_value) in _NUMPYS_DEFAULTS:
        fill_value = None if is_our_inexact(np.dtype(ndtype)) else fill_value
    return original(fill_value, ndtype)


def _lacks_zero(scalar_type: type) -> bool:
    with np.errstate(all="ignore"):
        return float(scalar_type(0)) != 0


def _involves_no_zero(*arguments: Any, **options: Any) -> bool:
    dtypes = (getattr(each, "dtype", None) for each in (*arguments, *options.values()))
    formats = (each for each in dtypes if isinstance(each, np.dtype) and is_our_float(each))
    return any(_lacks_zero(each.type) for each in formats)


# For what puts zero in the place of masked values, and is right on every other format.
if_without_zero = functools.partial(only_if, _involves_no_zero)


def rounding_unmasked(rule: Rule) -> Rule:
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


def add_in_place(original: Callable[..., Any], array: Any, other: Any) -> Any:
    """NumPy adds a zero of the other array's dtype to each masked value."""
    return original(array, widen(other))


def wrap_result(original: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    """After a ufunc, NumPy writes zeros under the mask."""
    with np.errstate(invalid="ignore"):
        return original(*arguments, **options)


def _reduce(
    original: Callable[..., Any], operation: Any, /, *arguments: Any, **options: Any
) -> Any:
    rule = STATISTIC if operation.f in (np.add, np.multiply) else BY_ELEMENT
    return rule.apply(original, operation, *arguments, **options)


BY_ELEMENT = rounding_unmasked(ELEMENTWISE)
SUMS = if_without_zero(STATISTIC)
REDUCTIONS = if_without_zero(Rule(_reduce))
PRODUCTS = if_without_zero(PRODUCT)
TRUTHS = if_without_zero(AS_FLOAT64)
DOMAINS = "CheckInterval Greater GreaterEqual Tan"

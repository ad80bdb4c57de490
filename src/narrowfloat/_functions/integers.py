"""What the narrow integers need beyond the shared rule: products in int32, and use as indices."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._numpy.redirect import Rule
from .dtypes import byte_dtype, is_our_integer
from .widening import AS_FLOAT64, common_dtype, dtypes_in, only_if, widen


def has_our_integer(*arguments: Any, **options: Any) -> bool:
    return any(map(is_our_integer, dtypes_in([*arguments, *options.values()])))


def _product(original: Callable[..., Any], /, *operands: Any, **options: Any) -> Any:
    if not options and all(type(x) is np.ndarray and is_our_integer(x.dtype) for x in operands):
        return original(*(x.astype(np.int32) for x in operands))
    out, asked = options.pop("out", None), options.get("dtype")
    if asked is not None and is_our_integer(np.dtype(asked)):
        options["dtype"] = np.int32
    elif not has_our_integer(*operands, out, **options):
        return NotImplemented
    common = common_dtype(*operands, *options.values())
    integer = np.int32 if common is None or not issubclass(common.type, np.inexact) else None
    if asked is not None and not np.can_cast(np.int32, options["dtype"]):
        integer = None
    operands = widen(operands, integer=integer)
    options = {name: widen(value, integer=integer) for name, value in options.items()}
    if out is None:
        result = original(*operands, **options)
        return result if asked is None else result.astype(asked, copy=False)
    wide_out = widen(out, integer=np.int32)
    original(*operands, out=wide_out, **options)
    if wide_out is not out:
        out[...] = wide_out
    return out if out.ndim else out[()]


def _dot(original: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    if len(arguments) == 3 and "out" not in options:
        return _product(original, *arguments[:2], out=arguments[2], **options)
    return _product(original, *arguments, **options)


def _einsum(original: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    has_one_operand = len(arguments) == 2 or (len(arguments) == 3 and type(arguments[0]) is not str)
    if has_one_operand and options.get("out") is None and options.get("dtype") is None:
        # Subscripts that sum nothing give a view, which must be one of the array itself.
        as_bytes = widen(arguments)
        operand = as_bytes[type(arguments[0]) is str]
        if np.may_share_memory(original(*as_bytes), operand):
            return NotImplemented
    return _product(original, *arguments, **options)


def _plain_statistic(original: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    """A short cut past the shared rule, for a call on one array that names no dtype or `out`."""
    is_simple = 1 <= len(arguments) <= 2 and options.keys() <= {"axis", "keepdims"}
    if is_simple and type(a := arguments[0]) is np.ndarray and is_our_integer(a.dtype):
        return original(a.astype(byte_dtype(a.dtype)), *arguments[1:], **options)
    return NotImplemented


def _with_places(
    original: Callable[..., Any], /, arr: Any, obj: Any, *others: Any, **options: Any
) -> Any:
    """For delete and insert, which know an array of integers by its dtype's kind."""
    index = _as_index_part(obj)
    return NotImplemented if index is obj else original(arr, index, *others, **options)


def _with_kth(
    original: Callable[..., Any], array: Any, /, kth: Any, *others: Any, **options: Any
) -> Any:
    if not has_our_integer(kth):
        return NotImplemented
    return original(array, widen(kth), *others, **options)


def _on_bytes(original: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    if not has_our_integer(*arguments, **options):
        return NotImplemented
    return original(*widen(arguments), **{name: widen(each) for name, each in options.items()})


def sort_descending(array: Any, /, *arguments: Any, **options: Any) -> Any:
    """NumPy can sort our integers only upward, by their function that compares two."""
    if not options.get("descending") or not is_our_integer(array.dtype):
        return NotImplemented
    plain = array.view(np.ndarray)
    plain[...] = np.sort(widen(plain), *arguments, **options)
    return None


def argsort_descending(array: Any, /, *arguments: Any, **options: Any) -> Any:
    if not options.get("descending") or not is_our_integer(array.dtype):
        return NotImplemented
    return np.ndarray.argsort(widen(array), *arguments, **options)


def as_index(index: Any) -> Any:
    """An index with NumPy's integers in the place of ours, or NotImplemented if it has none."""
    parts = index if isinstance(index, tuple) else (index,)
    converted = tuple(map(_as_index_part, parts))
    if all(new is old for new, old in zip(converted, parts, strict=True)):
        return NotImplemented
    return converted if isinstance(index, tuple) else converted[0]


def _as_index_part(part: Any) -> Any:
    array = np.asarray(part) if isinstance(part, list | tuple) else part
    is_narrow = isinstance(array, np.ndarray) and is_our_integer(array.dtype)
    return array.astype(np.intp) if is_narrow else part


def _at(original: Callable[..., Any], ufunc: np.ufunc, /, *arguments: Any) -> Any:
    if len(arguments) < 2 or (index := as_index(arguments[1])) is NotImplemented:
        return NotImplemented
    return original(ufunc, arguments[0], index, *arguments[2:])


PRODUCT = Rule(_product)
PLAIN_STATISTIC = Rule(_plain_statistic)
DOT = Rule(_dot)
EINSUM = Rule(_einsum)
AT = Rule(_at)
WITH_KTH = Rule(_with_kth)
WITH_PLACES = Rule(_with_places)
# For what gives no narrow integers back.
AS_BYTES = only_if(has_our_integer, AS_FLOAT64)
# The same for a function that has no `out`, and perhaps no signature to find one in.
ON_BYTES = Rule(_on_bytes)

"""What the narrow integers need beyond the shared rule: indices, searches and short cuts."""

from collections.abc import Callable
from typing import Any, TypeGuard

import numpy as np

from .._numpy.redirect import Rule
from .._types.formats import Array
from .._types.integers import integers
from .dtypes import is_our_integer, is_python_scalar
from .widening import AS_FLOAT64, dtypes_in, only_if, widen

_TYPES = frozenset(integers.values())
_CODES = np.arange(16, dtype=np.uint8)


def is_plain_integer_array(value: object) -> TypeGuard[Array]:
    """Whether it has axes and elements, and no subclass has a say."""
    if type(value) is not np.ndarray or value.dtype.type not in _TYPES:
        return False
    return value.ndim > 0 and value.size > 0


def has_our_integer(*arguments: Any, **options: Any) -> bool:
    return any(map(is_our_integer, dtypes_in([*arguments, *options.values()])))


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


def round_to_whole(a: Any, /, decimals: Any = 0, out: Any = None) -> Any:
    is_copy = is_plain_integer_array(a) and type(decimals) is int and decimals >= 0 and out is None
    return np.array(a) if is_copy else NotImplemented


def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: Any = False) -> Any:
    """Integers differ by 1 or more, so within a smaller tolerance only equal ones are close."""
    is_plain = is_plain_integer_array(a) and is_plain_integer_array(b)
    if is_plain and is_python_scalar(rtol) and is_python_scalar(atol):
        return np.equal(a, b) if abs(atol) + abs(rtol) * 16 < 1 else NotImplemented
    return NotImplemented


def _searchsorted(
    original: Callable[..., Any], a: Any, /, v: Any, *others: Any, **options: Any
) -> Any:
    """Searches once for each of the 16 codes, and not for each element."""
    if not is_plain_integer_array(v) or v.size <= 4 * len(_CODES):
        return NotImplemented
    places = original(a, _CODES.view(v.dtype), *others, **options)
    return places.take(v.view(np.uint8) & _CODES[-1])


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


AT = Rule(_at)
SEARCHSORTED = Rule(_searchsorted)
WITH_KTH = Rule(_with_kth)
WITH_PLACES = Rule(_with_places)
# For what gives no narrow integers back.
AS_BYTES = only_if(has_our_integer, AS_FLOAT64)
# The same for a function that has no `out`, and perhaps no signature to find one in.
ON_BYTES = Rule(_on_bytes)

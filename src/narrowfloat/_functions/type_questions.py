"""Functions that know only NumPy's own dtypes, or that promote ours by other rules."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .dtypes import byte_dtype, is_our_complex, is_our_float, is_our_integer, is_ours


def isdtype(original: Callable[..., Any], /, dtype: Any, kind: Any) -> Any:
    def is_our_type(value: Any) -> bool:
        return isinstance(value, type | np.dtype) and is_ours(np.dtype(value))

    def matches(kind: Any) -> Any:
        if isinstance(kind, str):
            is_float = is_our_type(dtype) and is_our_float(np.dtype(dtype))
            if is_our_type(dtype) and is_our_integer(np.dtype(dtype)):
                return original(byte_dtype(np.dtype(dtype)), kind)
            if is_our_type(dtype) and is_our_complex(np.dtype(dtype)):
                return original(np.complex64, kind)
            return original(np.float32 if is_float else dtype, kind)
        # NumPy still judges whether the other is a dtype at all.
        original(*(np.float32 if is_our_type(each) else each for each in (dtype, kind)))
        return np.dtype(dtype).type is np.dtype(kind).type

    answers = [matches(each) for each in (kind if isinstance(kind, tuple) else (kind,))]
    return any(answers)


def describe_as_bytes(
    original: Callable[..., Any], /, holder: Any, interface: dict[str, Any], base: Any = None
) -> Any:
    """For as_strided, which cannot read "|f1" back, and which sets the dtype itself afterwards."""
    raw = f"|V{base.itemsize}"
    return original(holder, interface | {"typestr": raw, "descr": [("", raw)]}, base)


# Before NumPy 2.6, a Python scalar takes the dtype of our array only if it comes after it.
_PYTHON_NUMBERS = frozenset({int, float, complex})


def _is_python_number(value: object) -> bool:
    return type(value) in _PYTHON_NUMBERS


def result_type(original: Callable[..., Any], /, *operands: Any) -> Any:
    return original(*sorted(operands, key=_is_python_number))


def _with_typed_scalars(choices: Any) -> list[Any]:
    if _PYTHON_NUMBERS.isdisjoint(map(type, choices)):
        return list(choices)
    choices = [each if _is_python_number(each) else np.asanyarray(each) for each in choices]
    dtype = np.result_type(*choices)
    if not any(is_ours(each.dtype) for each in choices if not _is_python_number(each)):
        return list(choices)
    return [np.array(each, dtype) if _is_python_number(each) else each for each in choices]


def where(original: Callable[..., Any], condition: Any, /, *choices: Any) -> Any:
    return original(condition, *_with_typed_scalars(choices))


def choose(original: Callable[..., Any], indices: Any, /, *choices: Any, **options: Any) -> Any:
    if len(choices) != 1 or not isinstance(choices[0], list | tuple):
        return NotImplemented
    return original(indices, _with_typed_scalars(choices[0]), **options)

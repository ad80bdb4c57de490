"""The dtypes of results, and what all replacements ask about their arguments."""

from typing import Any, TypeGuard

import numpy as np

from .._narrowfloat import product_dtype as product_dtype
from .._narrowfloat import statistic_dtype as statistic_dtype
from .._types.families import our_type
from .._types.formats import Array

NO_VALUE: Any = np._NoValue  # the default of an argument that NumPy's functions pass on


def is_ours(dtype: np.dtype[Any]) -> bool:
    return our_type(dtype) is dtype.type


def is_our_float(dtype: np.dtype[Any]) -> bool:
    return is_ours(dtype) and issubclass(dtype.type, np.floating)


def is_our_integer(dtype: np.dtype[Any]) -> bool:
    return issubclass(dtype.type, np.integer) and is_ours(dtype)


def byte_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """int8 or uint8, for a narrow integer: NumPy's functions treat it as they treat that."""
    return np.dtype(np.int8 if issubclass(dtype.type, np.signedinteger) else np.uint8)


def is_our_complex(dtype: np.dtype[Any]) -> bool:
    return issubclass(dtype.type, np.complexfloating) and is_ours(dtype)


def is_our_inexact(dtype: np.dtype[Any]) -> bool:
    return is_our_float(dtype) or is_our_complex(dtype)


def is_plain_array(value: object) -> bool:
    return type(value) is np.ndarray and is_ours(value.dtype)


def is_plain_float_array(value: object) -> TypeGuard[Array]:
    """Whether kernels can read it as it lies, and no subclass has a say."""
    return type(value) is np.ndarray and is_our_float(value.dtype) and value.dtype.isnative


def keeps_dims(keepdims: Any) -> bool:
    return keepdims is not NO_VALUE and bool(keepdims)


def is_python_scalar(value: object) -> bool:
    return type(value) in (int, float)


def same_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Of a function that works element by element, or only chooses elements."""
    return np.dtype(dtype.type)

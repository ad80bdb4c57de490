"""What a replacement for one of NumPy's methods owes to subclasses and to other array types."""

from typing import Any

import numpy as np

_OWN_TURN: Any = np.ndarray.__array_ufunc__


def overrides_ufuncs(*values: object) -> bool:
    return any(
        getattr(type(value), "__array_ufunc__", _OWN_TURN) is not _OWN_TURN for value in values
    )


def wrap_like(source: object, result: Any, as_array: bool = False) -> Any:
    """Gives a reduction's result the class of its input, as NumPy does."""
    result = np.asarray(result)
    as_scalar = result.ndim == 0 and not as_array
    if isinstance(source, np.ndarray) and type(source) is not np.ndarray:
        return source.__array_wrap__(result, None, as_scalar)
    return result[()] if as_scalar else result

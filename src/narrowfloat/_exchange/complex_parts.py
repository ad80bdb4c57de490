"""The parts of complex numbers, ours or ml_dtypes'."""

from typing import Any

import numpy as np

from .._rounding.suspension import ignores_rounding
from .._types.complex_types import COMPLEX_TYPES
from .._types.families import our_type


def _as_ours(x: Any) -> Any:
    ours = our_type(x.dtype) if isinstance(x, np.ndarray | np.generic) else None
    if ours is None or ours is x.dtype.type or ours not in COMPLEX_TYPES.values():
        return x
    view = np.asanyarray(x).view(np.dtype(ours).newbyteorder(x.dtype.byteorder))
    return view if isinstance(x, np.ndarray) else view[()]


@ignores_rounding
def real(x: Any) -> Any:
    """Return the real parts, as `np.real` does.

    Parameters
    ----------
    x : array_like
        Numbers of any type, ml_dtypes' complex types included.

    Returns
    -------
    ndarray or scalar
        A view of an array: float16 for complex32, and bfloat16 for bcomplex32.

    Raises
    ------
    ValueError
        If `x` is a ragged sequence.

    Examples
    --------
    >>> nf.real(np.array([1 + 2j], nf.bcomplex32))
    array([1.], dtype=bfloat16)
    """
    return np.real(_as_ours(x))


@ignores_rounding
def imag(x: Any) -> Any:
    """Return the imaginary parts, as `np.imag` does.

    Parameters
    ----------
    x : array_like
        Numbers of any type, ml_dtypes' complex types included.

    Returns
    -------
    ndarray or scalar
        A view of a complex array: float16 for complex32, and bfloat16 for bcomplex32. Zeros for
        real numbers.

    Raises
    ------
    ValueError
        If `x` is a ragged sequence.

    Examples
    --------
    >>> nf.imag(np.array([1 + 2j], nf.bcomplex32))
    array([2.], dtype=bfloat16)
    """
    return np.imag(_as_ours(x))

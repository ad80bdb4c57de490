"""The limits of integer types, narrow ones included."""

from typing import Any

import numpy as np

from .._rounding.suspension import ignores_rounding
from .families import bits_of, our_type
from .formats import as_dtype


def _is_narrow_integer(dtype: np.dtype[Any]) -> bool:
    return issubclass(our_type(dtype) or object, np.integer)


def describe(info: Any, int_type: Any) -> Any:
    """Fills in an np.iinfo, which would count eight bits for each byte, if it took the type."""
    held = getattr(int_type, "dtype", None)
    try:
        dtype = held if isinstance(held, np.dtype) else as_dtype(int_type)
    except TypeError:
        return NotImplemented
    if not _is_narrow_integer(dtype):
        return NotImplemented
    info.dtype = np.dtype(our_type(dtype))
    info.kind = "i" if issubclass(info.dtype.type, np.signedinteger) else "u"
    info.bits = bits_of(dtype)
    info.key = f"{info.kind}{info.bits}"  # under which NumPy keeps `min` and `max`
    return None


@ignores_rounding
class iinfo(np.iinfo):
    """The limits of an integer type: narrowfloat's, ml_dtypes' or NumPy's.

    Its attributes are `min`, `max`, `bits`, `dtype` and `kind`, which is "i" or "u".

    Parameters
    ----------
    int_type : dtype, scalar or ndarray
        The type, or a value that has it.

    Raises
    ------
    ValueError
        If it is not an integer type.

    Examples
    --------
    >>> nf.iinfo(nf.int4)
    iinfo(min=-8, max=7, dtype=int4)
    """

    def __init__(self, int_type: Any) -> None:
        if describe(self, int_type) is NotImplemented:
            super().__init__(int_type.dtype if isinstance(int_type, np.ndarray) else int_type)

    def __str__(self) -> str:
        return repr(self)

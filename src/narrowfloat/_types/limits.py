"""The limits of a format, for all that ml_dtypes' finfo takes."""

from typing import Any

import numpy as np

from .._rounding.suspension import ignores_rounding
from .formats import as_dtype


@ignores_rounding
class finfo(np.finfo[Any]):
    """The limits of a floating-point format: `max`, `eps`, `smallest_normal`, `bits` and the rest.

    It gives the same object as `np.finfo`, and takes arrays and bare names too.

    Parameters
    ----------
    dtype : dtype, str, array or scalar
        One of narrowfloat's formats or NumPy's, or a value that has it. A bare name such as
        `"bfloat16"` means narrowfloat's format.

    Raises
    ------
    ValueError
        If the dtype is not a floating-point or complex one.

    Examples
    --------
    >>> nf.finfo(np.ones(3, nf.float8_e4m3fn)).max
    448.0
    """

    def __new__(cls, dtype: Any) -> Any:
        if isinstance(dtype, str):
            return np.finfo(as_dtype(dtype))
        of_value = getattr(dtype, "dtype", None)
        return np.finfo(of_value if isinstance(of_value, np.dtype) else dtype)

"""NumPy 2.5 and later can export our arrays through DLPack themselves."""

import contextlib
from typing import Any

import numpy as np

from .assumptions import assume


def register_export(code_and_bits: tuple[int, int], dtype: np.dtype[Any]) -> None:
    register = getattr(np.dtypes, "register_dlpack_dtype", None)
    if register is None:
        return
    # ml_dtypes has claimed the code for imports; NumPy says so, but registers the export.
    with contextlib.suppress(ValueError, TypeError):
        register(code_and_bits, dtype)
    assume(_exports(dtype), "np.dtypes.register_dlpack_dtype lets arrays of a dtype be exported")


def _exports(dtype: np.dtype[Any]) -> bool:
    try:
        np.empty(1, dtype).__dlpack__()
    except BufferError:
        return False
    return True

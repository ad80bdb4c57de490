"""What zarr needs beyond the data types in the package _narrowfloat_zarr."""

import importlib
import sys
from typing import Any

import numpy as np

from .. import _narrowfloat
from .._functions.dtypes import is_ours


def register_data_types() -> None:
    importlib.import_module("_narrowfloat_zarr")


def compress_as_codes() -> None:
    """zarr's format 2 hands arrays to compressors as buffers, which cannot name our dtypes."""

    def as_codes(array: Any, *rest: Any, **options: Any) -> Any:
        if not isinstance(array, np.ndarray) or not is_ours(array.dtype):
            return NotImplemented
        return prepare(array.view(f"u{array.itemsize}"), *rest, **options)

    prepare: Any = getattr(sys.modules["numcodecs.compat"], "ensure_contiguous_ndarray_like", None)
    if prepare:
        _narrowfloat.redirect(prepare, (as_codes,))

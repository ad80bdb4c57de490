"""zarr's format 2 hands arrays to compressors as buffers, which cannot name our dtypes."""

import sys
from typing import Any

import numpy as np

from .._functions.dtypes import is_ours
from .._types.formats import formats
from .gate import Gate, redirect


def _as_codes(original: Any, array: Any, *rest: Any, **options: Any) -> Any:
    if not isinstance(array, np.ndarray) or not is_ours(array.dtype):
        return NotImplemented
    return original(array.view(f"u{array.itemsize}"), *rest, **options)


def _install() -> None:
    redirect(sys.modules["numcodecs.compat"].ensure_contiguous_ndarray_like, _as_codes)


def _gives_bytes() -> bool:
    one = np.ones(1, formats["bfloat16"])
    return bool(sys.modules["numcodecs.compat"].ensure_bytes(one) == one.tobytes())


GATES = [Gate("numcodecs.compat", _install, _gives_bytes, "store nf.to_bits(x)")]

"""mrcfile casts any two-byte float to np.float16, which lacks bfloat16's range."""

import sys
from typing import Any

import numpy as np

from .._types.formats import formats
from .gate import Gate, redirect


def _mode_of(original: Any, dtype: Any) -> Any:
    is_float = np.dtype(dtype).kind == "f"
    return original(np.dtype(np.float32)) if is_float and dtype != np.float16 else NotImplemented


def _install() -> None:
    redirect(sys.modules["mrcfile.utils"].mode_from_dtype, _mode_of)


def _chooses_float32() -> bool:
    utils = sys.modules["mrcfile.utils"]
    return bool(utils.dtype_from_mode(utils.mode_from_dtype(np.dtype(formats["bfloat16"]))) == "f4")


GATES = [Gate("mrcfile.utils", _install, _chooses_float32)]

"""numba loads its entry points when it first compiles, which is too late for `numba.typeof`."""

import importlib
import sys

import numpy as np

from .._types.formats import formats
from .gate import Gate


def _types_an_array() -> bool:
    """Without compiling, which would slow the import."""
    array_type = sys.modules["numba"].typeof(np.ones(1, formats["float16"]))
    return bool(array_type.dtype.scalar_type is formats["float16"])


GATES = [
    Gate("numba", lambda: importlib.import_module("_narrowfloat_numba").init(), _types_an_array)
]

"""Keeps xarray from storing our arrays with NaN as their `_FillValue`.

It cannot write that attribute for bfloat16, and reads any array that has it as float32. In a format
without NaN the attribute would be a zero, and the array's zeros would be read as missing.
"""

import functools
import sys
from typing import Any

import numpy as np

from .._functions.dtypes import is_ours
from .gate import Gate


def add_no_fill_value() -> None:
    coder = getattr(sys.modules["xarray.coding.variables"], "DefaultFillvalueCoder", None)
    if coder is None:
        return
    original = coder.encode

    @functools.wraps(original)
    def encode(self: object, variable: Any, *arguments: Any, **options: Any) -> Any:
        if isinstance(variable.dtype, np.dtype) and is_ours(variable.dtype):
            return variable
        return original(self, variable, *arguments, **options)

    coder.encode = encode


GATES = [Gate("xarray.coding.variables", add_no_fill_value, lambda: True)]

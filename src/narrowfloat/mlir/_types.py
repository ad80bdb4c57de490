"""MLIR's element types and their dtypes."""

from typing import Any

import numpy as np

from .._types.formats import as_dtype, layout_of, twin

_NARROW = ["8_e3m4", "8_e4m3", "8_e4m3fn", "8_e4m3fnuz", "8_e4m3b11fnuz", "8_e5m2", "8_e5m2fnuz"]
_NARROW += ["8_e8m0fnu", "6_e2m3fn", "6_e3m2fn", "4_e2m1fn"]

FLOATS = {
    "bf16": as_dtype("bfloat16"),
    **{f"f{bits}": as_dtype(f"float{bits}") for bits in (16, 32, 64)},
    **{"f" + name.replace("_", "").upper(): as_dtype(f"float{name}") for name in _NARROW},
}
DTYPES: dict[str, np.dtype[Any]] = {
    **FLOATS,
    "i1": np.dtype(bool),
    **{
        f"{sign}i{bits}": np.dtype(f"{sign.strip('s')}int{bits}")
        for sign in ("", "s", "u")
        for bits in (8, 16, 32, 64)
    },
}


def width_of(dtype: np.dtype[Any]) -> int:
    return layout_of(dtype).bits if twin(dtype) else 8 * dtype.itemsize


def has_zero(dtype: np.dtype[Any]) -> bool:
    return twin(dtype) is None or layout_of(dtype).subnormals != "none"

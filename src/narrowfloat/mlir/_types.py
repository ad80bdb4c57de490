"""MLIR's element types and their dtypes."""

from typing import Any

import numpy as np

from .._types.families import bits_of, our_type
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
        f"{sign}i{bits}": as_dtype(f"{sign.strip('s')}int{bits}")
        for sign in ("", "s", "u")
        for bits in (2, 4, 8, 16, 32, 64)
    },
    "si1": as_dtype("int1"),
    "ui1": as_dtype("uint1"),
}


def width_of(dtype: np.dtype[Any]) -> int:
    return bits_of(dtype) if our_type(dtype) else 8 * dtype.itemsize


def is_one_bit(dtype: np.dtype[Any]) -> bool:
    """MLIR writes all of i1, si1 and ui1 as true and false."""
    return dtype.kind == "b" or width_of(dtype) == 1


def has_zero(dtype: np.dtype[Any]) -> bool:
    return twin(dtype) is None or layout_of(dtype).subnormals != "none"

"""Fill values in zarr's JSON, spelled as its specification and TensorStore spell them."""

import base64
import math
from typing import Any

import numpy as np

_NOT_FINITE = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}


def _is_raw(scalar_type: Any, zarr_format: int) -> bool:
    """In format 2, TensorStore has this one type's fill value as its byte in base64."""
    return zarr_format == 2 and scalar_type.__name__ == "float4_e2m1fn"


def _real_to_json(value: float) -> float | str:
    if math.isfinite(value):
        return value
    return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"


def to_json(value: Any, zarr_format: int) -> object:
    if _is_raw(type(value), zarr_format):
        return base64.b64encode(value.tobytes()).decode()
    if isinstance(value, np.integer):
        return int(value)
    if isinstance(value, np.floating):
        return _real_to_json(float(value))
    return [_real_to_json(complex(value).real), _real_to_json(complex(value).imag)]


def _real_from_json(data: object, scalar_type: Any) -> Any:
    size = np.dtype(scalar_type).itemsize
    if isinstance(data, int | float):
        return scalar_type(data)
    if isinstance(data, str) and data in _NOT_FINITE:
        return scalar_type(_NOT_FINITE[data])
    if isinstance(data, str) and data.startswith("0x") and len(data) == 2 + 2 * size:
        return np.array(int(data, 16), f"u{size}").view(scalar_type)[()]
    raise TypeError(f"{data!r} is not a fill value of {scalar_type.__name__}")


def from_json(data: object, scalar_type: Any, zarr_format: int) -> Any:
    if isinstance(data, str) and _is_raw(scalar_type, zarr_format):
        return np.frombuffer(base64.b64decode(data, validate=True), scalar_type).reshape(())[()]
    if issubclass(scalar_type, np.integer | np.floating):
        return _real_from_json(data, scalar_type)
    if not isinstance(data, list) or len(data) != 2:
        raise TypeError(f"a fill value of {scalar_type.__name__} is two numbers; got {data!r}")
    part_type = np.zeros(1, scalar_type).real.dtype.type
    parts = np.array([_real_from_json(part, part_type) for part in data], part_type)
    return parts.view(scalar_type)[0]

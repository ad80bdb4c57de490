"""zarr's entry point, which stands in for narrowfloat's data types until one is needed.

zarr loads this in every program that uses it, so it lies outside the package narrowfloat.
"""

import re
from typing import Any

from zarr.core.dtype import data_type_registry
from zarr.core.dtype.registry import DataTypeValidationError

_MAY_BE_OURS = re.compile(r"bfloat16|float[468]_\w+|u?int[24]|complex_b?float16")


def _data_type_if(may_be_ours: object) -> Any:
    if not may_be_ours:
        raise DataTypeValidationError("not a type of narrowfloat")
    from narrowfloat._exchange import zarr_types

    return zarr_types.NarrowType


class NarrowType:
    _zarr_v3_name = "narrowfloat"  # the real class takes over this key in zarr's registry

    @staticmethod
    def from_native_dtype(dtype: Any) -> Any:
        return _data_type_if(dtype.type.__module__ == "narrowfloat").from_native_dtype(dtype)

    @staticmethod
    def from_json(data: Any, *, zarr_format: int) -> Any:
        name = str(data.get("name") if isinstance(data, dict) else data)
        may_be_ours = _MAY_BE_OURS.fullmatch(name) and name not in data_type_registry.contents
        return _data_type_if(may_be_ours).from_json(data, zarr_format=zarr_format)


data_type_registry.register(NarrowType._zarr_v3_name, NarrowType)

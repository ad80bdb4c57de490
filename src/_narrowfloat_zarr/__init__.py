"""zarr's entry point, which stands in for narrowfloat's data types until one is needed.

zarr loads this in every program that uses it, so it lies outside the package narrowfloat.
"""

import re
from typing import Any

from zarr.core.dtype import ZDType, data_type_registry
from zarr.core.dtype.registry import DataTypeValidationError

_MAY_BE_OURS = re.compile(r"bfloat16|float[468]_\w+|u?int[24]|complex_b?float16")


def _data_type_if(may_be_ours: object) -> Any:
    if not may_be_ours:
        raise DataTypeValidationError("not a type of narrowfloat")
    from narrowfloat._exchange import zarr_types

    return zarr_types.NarrowType


class NarrowType(ZDType):  # type: ignore[misc]
    _zarr_v3_name = "narrowfloat"  # the real class takes over this key in zarr's registry

    @staticmethod
    def from_native_dtype(dtype: Any) -> Any:
        return _data_type_if(dtype.type.__module__ == "narrowfloat").from_native_dtype(dtype)

    @staticmethod
    def _from_json_v3(data: Any) -> Any:
        may_be_ours = _MAY_BE_OURS.fullmatch(str(data)) and data not in data_type_registry.contents
        return _data_type_if(may_be_ours)._from_json_v3(data)

    @classmethod
    def _from_json_v2(cls, data: Any) -> Any:
        return cls._from_json_v3(data.get("name") if isinstance(data, dict) else None)


data_type_registry.register(NarrowType._zarr_v3_name, NarrowType)

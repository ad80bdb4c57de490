"""narrowfloat's types as data types of zarr."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

from zarr.core.dtype import Float16, ZDType, data_type_registry
from zarr.core.dtype.common import HasEndianness, HasItemSize
from zarr.core.dtype.registry import DataTypeValidationError

import numpy as np

from .._types.families import ALL_TYPES
from .zarr_fill_values import from_json, to_json

_SAME_NAME = """
    bfloat16 float8_e3m4 float8_e4m3 float8_e4m3b11fnuz float8_e4m3fn float8_e4m3fnuz float8_e5m2
    float8_e5m2fnuz float8_e8m0fnu float6_e2m3fn float6_e3m2fn float4_e2m1fn int2 int4 uint2 uint4
"""
# Our name for each name that TensorStore or zarr's registry of extensions has.
_OUR_NAME = {
    **{name: name for name in _SAME_NAME.split()},
    "complex_float16": "complex32",
    "complex_bfloat16": "bcomplex32",
}
_ZARR_NAME = {ours: theirs for theirs, ours in _OUR_NAME.items()}


def _scalar_type(zarr_name: str) -> Any:
    return ALL_TYPES[_OUR_NAME[zarr_name]]


def _data_type(zarr_name: str) -> "NarrowType":
    is_one_byte = np.dtype(_scalar_type(zarr_name)).itemsize == 1
    return (NarrowType if is_one_byte else _WithByteOrder)(name=zarr_name)


@dataclass(frozen=True, kw_only=True)
class NarrowType(ZDType, HasItemSize):  # type: ignore[misc]
    """Any of our types. A byte holds one element at most, as in memory."""

    name: str
    # Only the key in zarr's registry, where it must not replace another package's "bfloat16".
    _zarr_v3_name: ClassVar[str] = "narrowfloat"

    @classmethod
    def from_native_dtype(cls, dtype: np.dtype[Any]) -> Any:
        # By the scalar type, since ml_dtypes' dtypes and np.float16 are equal to ours.
        if dtype.type.__module__ == "narrowfloat":
            name = dtype.type.__name__
            if name == "float16":
                return Float16()
            if name in _ZARR_NAME:
                return _data_type(_ZARR_NAME[name])
        raise DataTypeValidationError(f"{dtype} is not a narrowfloat type that zarr can store")

    def to_native_dtype(self) -> np.dtype[Any]:
        dtype: np.dtype[Any] = np.dtype(_scalar_type(self.name))
        return dtype

    @classmethod
    def _from_json_v3(cls, data: object) -> "NarrowType":
        # A name that the program or another package has registered stays theirs.
        if isinstance(data, str) and data in _OUR_NAME and data not in data_type_registry.contents:
            return _data_type(data)
        raise DataTypeValidationError(f"{data!r} does not name a type of narrowfloat")

    @classmethod
    def _from_json_v2(cls, data: object) -> "NarrowType":
        return cls._from_json_v3(data.get("name") if isinstance(data, dict) else None)

    def to_json(self, zarr_format: int) -> object:
        return {"name": self.name, "object_codec_id": None} if zarr_format == 2 else self.name

    @property
    def dtype_cls(self) -> type:
        return type(self.to_native_dtype())

    @property
    def item_size(self) -> int:
        return self.to_native_dtype().itemsize

    def _check_scalar(self, data: object) -> bool:
        return isinstance(data, int | float | complex | str | np.generic)

    def cast_scalar(self, data: Any) -> Any:
        scalar_type = _scalar_type(self.name)
        if isinstance(data, str):
            return from_json(data, scalar_type, zarr_format=3)
        if not self._check_scalar(data):
            raise TypeError(f"a fill value of {self.name} must be a number; got {data!r}")
        # xarray asks for NaN in every float array, even of a format that has none.
        is_nan = isinstance(data, float) and math.isnan(data)
        with np.errstate(invalid="ignore" if is_nan else None):
            return scalar_type(data)

    def default_scalar(self) -> Any:
        return np.zeros((), _scalar_type(self.name))[()]

    def from_json_scalar(self, data: object, *, zarr_format: int) -> Any:
        return from_json(data, _scalar_type(self.name), zarr_format)

    def to_json_scalar(self, data: object, *, zarr_format: int) -> object:
        return to_json(self.cast_scalar(data), zarr_format)


@dataclass(frozen=True, kw_only=True)
class _WithByteOrder(NarrowType, HasEndianness):  # type: ignore[misc]
    def to_native_dtype(self) -> np.dtype[Any]:
        dtype = super().to_native_dtype()
        return dtype.newbyteorder() if self.endianness == "big" else dtype


data_type_registry.register(NarrowType._zarr_v3_name, NarrowType)

# What type checkers and editors see. At run time the scalar types and ufuncs come from the
# extension's tables, and some names are imported on first use; stubtest compares the two.

from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from typing import (
    Any,
    Final,
    Self,
    TypeAlias,
    final,
    overload,
    type_check_only,
)

from numpy.typing import NDArray

import numpy as np

from . import checkpoint as checkpoint
from . import mlir as mlir
from . import safetensors as safetensors
from . import sparse as sparse
from . import testing as testing
from ._exchange.arrays import asarray, to_arrow, to_ml_dtypes, to_torch
from ._exchange.complex_parts import imag, real
from ._exchange.packing import pack, unpack
from ._gpus.matmul import emulate_matmul
from ._gpus.units import MatrixUnit
from ._rounding.cast import cast
from ._rounding.context import rounding
from ._rounding.emulate import emulate
from ._rounding.precision import round_to
from ._runtime.config import get_cmake_dir, get_include, show_config
from ._runtime.threads import get_num_threads, set_num_threads
from ._scaled.block_array import BlockArray
from ._scaled.quantize import quantize
from ._scaled.schemes import Scheme
from ._types.bits import from_bits, to_bits
from ._types.formats import formats
from ._types.iinfo import iinfo
from ._types.limits import finfo
from .defined import define_format

__all__ = [
    "BlockArray",
    "MatrixUnit",
    "Scheme",
    "asarray",
    "bcomplex32",
    "bf16",
    "bfloat16",
    "cast",
    "complex32",
    "define_format",
    "emulate",
    "emulate_matmul",
    "erf",
    "f16",
    "finfo",
    "float4_e2m1fn",
    "float4_e3m0fn",
    "float6_e2m3fn",
    "float6_e3m2fn",
    "float8_e3m4",
    "float8_e4m3",
    "float8_e4m3b11fnuz",
    "float8_e4m3fn",
    "float8_e4m3fnuz",
    "float8_e5m2",
    "float8_e5m2fnuz",
    "float8_e5m3fnu",
    "float8_e8m0fnu",
    "float16",
    "float16_ahp",
    "float16_ftz",
    "fma",
    "formats",
    "from_bits",
    "gelu",
    "get_cmake_dir",
    "get_include",
    "get_num_threads",
    "iinfo",
    "imag",
    "int1",
    "int2",
    "int4",
    "pack",
    "quantize",
    "real",
    "round_to",
    "rounding",
    "rsqrt",
    "set_num_threads",
    "show_config",
    "sigmoid",
    "silu",
    "to_arrow",
    "to_bits",
    "to_ml_dtypes",
    "to_torch",
    "uint1",
    "uint2",
    "uint4",
    "unpack",
]

__version__: Final[str]

_Real: TypeAlias = float | str | bytes | np.generic | Fraction | Decimal | None

@type_check_only
class _NarrowFloat(np.floating[Any]):
    dtype: np.dtype[Self]  # of the class too
    @overload
    def __new__(cls, value: _Real = ..., /) -> Self: ...
    @overload
    def __new__(cls, value: NDArray[Any] | Sequence[Any], /) -> NDArray[Self]: ...  # type: ignore[misc]
    def __trunc__(self) -> int: ...

@final
class bfloat16(_NarrowFloat): ...

@final
class float16(_NarrowFloat): ...

@final
class float16_ftz(_NarrowFloat): ...

@final
class float16_ahp(_NarrowFloat): ...

@final
class float8_e3m4(_NarrowFloat): ...

@final
class float8_e4m3(_NarrowFloat): ...

@final
class float8_e5m2(_NarrowFloat): ...

@final
class float8_e4m3fn(_NarrowFloat): ...

@final
class float8_e4m3fnuz(_NarrowFloat): ...

@final
class float8_e4m3b11fnuz(_NarrowFloat): ...

@final
class float8_e5m2fnuz(_NarrowFloat): ...

@final
class float8_e5m3fnu(_NarrowFloat): ...

@final
class float8_e8m0fnu(_NarrowFloat): ...

@final
class float6_e2m3fn(_NarrowFloat): ...

@final
class float6_e3m2fn(_NarrowFloat): ...

@final
class float4_e2m1fn(_NarrowFloat): ...

@final
class float4_e3m0fn(_NarrowFloat): ...

@type_check_only
class _NarrowInteger(np.integer[Any]):
    dtype: np.dtype[Self]  # of the class too
    @overload
    def __new__(cls, value: _Real = ..., /) -> Self: ...
    @overload
    def __new__(cls, value: NDArray[Any] | Sequence[Any], /) -> NDArray[Self]: ...  # type: ignore[misc]
    def __trunc__(self) -> int: ...
    def as_integer_ratio(self) -> tuple[int, int]: ...

@type_check_only
class _NarrowComplex(np.complexfloating[Any, Any]):
    dtype: np.dtype[Self]  # of the class too
    @overload
    def __new__(cls, value: _Real | complex = ..., /) -> Self: ...
    @overload
    def __new__(cls, real: _Real, imag: _Real, /) -> Self: ...
    @overload
    def __new__(cls, value: NDArray[Any] | Sequence[Any], /) -> NDArray[Self]: ...  # type: ignore[misc]

@final
class int1(_NarrowInteger): ...

@final
class int2(_NarrowInteger): ...

@final
class int4(_NarrowInteger): ...

@final
class uint1(_NarrowInteger): ...

@final
class uint2(_NarrowInteger): ...

@final
class uint4(_NarrowInteger): ...

@final
class complex32(_NarrowComplex): ...

@final
class bcomplex32(_NarrowComplex): ...

bf16 = bfloat16
f16 = float16

rsqrt: Final[np.ufunc]
sigmoid: Final[np.ufunc]
erf: Final[np.ufunc]
gelu: Final[np.ufunc]
silu: Final[np.ufunc]
fma: Final[np.ufunc]

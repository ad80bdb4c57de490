from typing import Any, TypeAlias

from numpy.typing import NDArray

import numpy as np

_Array: TypeAlias = NDArray[Any]
# The dtypes of elements and of scales, the length of a block, and the tensor's scale.
_Scheme: TypeAlias = tuple[np.dtype[Any], np.dtype[Any], int, float]

version: str
compiler: str
ufuncs: dict[str, np.ufunc]

def builtin_formats() -> list[tuple[str, int, int, int, int, int, int, int, int, int]]: ...
def register_format(
    layout: tuple[str | int, ...], stored_name: str, /
) -> type[np.floating[Any]]: ...
def exact_value(value: object, /) -> float: ...
def cast_into(
    source: _Array,
    target: _Array,
    rounding: int,
    saturate: bool,
    flush_subnormals: bool,
    seed: int,
    /,
) -> None: ...
def active_isa() -> str: ...
def available_isas() -> list[str]: ...
def set_thread_count(count: int, /) -> None: ...
def thread_count() -> int: ...
def pack(codes: _Array, packed: _Array, bits: int, /) -> None: ...
def unpack(codes: _Array, packed: _Array, bits: int, /) -> None: ...
def largest_finite(values: _Array, /) -> float: ...
def quantize(
    scheme: _Scheme,
    values: _Array,
    packed: _Array,
    scales: _Array,
    double_scale_above: float,
    rounding: int,
    seed: int,
    /,
) -> None: ...
def dequantize(scheme: _Scheme, packed: _Array, scales: _Array, values: _Array, /) -> None: ...
def multiply_blocks(
    scheme: _Scheme,
    packed: _Array,
    scales: _Array,
    along_depth: bool,
    dense: _Array,
    out: _Array,
    /,
) -> None: ...
def multiply_sparse(
    positions: _Array, coordinates: _Array, values: _Array, dense: _Array, out: _Array, /
) -> None: ...

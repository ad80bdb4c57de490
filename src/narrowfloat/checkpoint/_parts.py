"""A checkpoint's stored tensors, from which a layout takes the parts of each weight."""

import math
from collections.abc import Collection
from typing import Any

from .._files.safetensors_reader import DTYPES, Tensor
from .._scaled import parts
from .._scaled.block_array import BlockArray
from .._scaled.schemes import Scheme
from .._types.formats import Array

FLOATS = ("F32", "BF16", "F16")
FP8 = ("F8_E4M3", "F8_E4M3FNUZ", "F8_E5M2", "F8_E5M2FNUZ")
POWERS_OF_TWO = ("U8", "F8_E8M0")  # older writers had no dtype for e8m0


def holds_codes(tensor: Tensor) -> bool:
    """Whether its dtype is one in which quantised weights are stored."""
    return tensor.file_dtype not in (*FLOATS, "F64", "C64", "I64", "BOOL")


class Parts:
    """Notes the names that a layout reads, so that what it leaves can be checked."""

    def __init__(self, tensors: dict[str, Tensor], header_keys: Collection[str] = ()) -> None:
        self.tensors = tensors
        self.header_keys = header_keys  # of the files' metadata
        self.used: set[str] = set()

    def take(self, name: str, file_dtypes: Collection[str]) -> Array:
        if name not in self.tensors:
            raise ValueError(f"{name!r} is missing")
        tensor = self.tensors[name]
        if tensor.file_dtype not in file_dtypes:
            raise ValueError(
                f"{name!r} must have dtype {' or '.join(file_dtypes)}; got {tensor.file_dtype}"
            )
        self.used.add(name)
        return tensor.array()

    def take_scales(self, name: str, file_dtypes: Collection[str], shape: tuple[int, ...]) -> Array:
        scales = with_shape(name, self.take(name, file_dtypes), shape)
        return scales.view(DTYPES["F8_E8M0"]) if scales.dtype == DTYPES["U8"] else scales

    def take_factor(self, name: str) -> float:
        factor = float(self.take_scales(name, FLOATS, ()))
        if not 0 < factor < math.inf:
            raise ValueError(f"{name!r} must be positive and finite; got {factor}")
        return factor

    def scaled_fp8(self, name: str, scale_name: str, block: tuple[int | None, ...]) -> BlockArray:
        codes = self.take(name, FP8)
        scales = self.take_scales(scale_name, FLOATS + POWERS_OF_TWO, grid(codes.shape, block))
        return assemble(codes, scales, codes.dtype, block, codes.shape)


def grid(shape: tuple[int, ...], block: tuple[int | None, ...]) -> tuple[int, ...]:
    """How many blocks lie along each axis."""
    if len(shape) < len(block):
        raise ValueError(f"a weight of shape {shape} has too few axes for blocks of {block}")
    return parts.count_blocks(shape, block)


def with_shape(name: str, array: Array, shape: tuple[int, ...]) -> Array:
    """Writers differ in whether they keep axes of length 1."""
    fitted = parts.with_shape(array.reshape(()) if array.size == 1 else array, shape)
    if fitted.shape != shape:
        raise ValueError(f"{name!r} must have shape {shape}; got {array.shape}")
    return fitted


def unpacked_shape(name: str, packed: Array, bits: int) -> tuple[int, ...]:
    if packed.ndim == 0 or packed.shape[-1] * 8 % bits:
        raise ValueError(f"{name!r}, of shape {packed.shape}, holds no rows of {bits}-bit codes")
    return (*packed.shape[:-1], packed.shape[-1] * 8 // bits)


def block_sizes(what: str, sizes: Any, count: int) -> tuple[int, ...]:
    """A block's shape, as a configuration gives it."""
    listed = sizes if isinstance(sizes, list) else [sizes]
    if len(listed) != count or not all(type(size) is int and size > 0 for size in listed):
        wanted = "a positive integer" if count == 1 else f"{count} positive integers"
        raise ValueError(f"{what} must be {wanted}; got {sizes!r}")
    return tuple(listed)


def assemble(
    data: Array,
    scales: Array,
    element: Any,
    block: tuple[int | None, ...],
    shape: tuple[int, ...],
    **options: Any,
) -> BlockArray:
    zero_point = options.get("zero_points") is not None
    scheme = Scheme(element, block, scales.dtype, zero_point=zero_point)
    return BlockArray(data, scales, scheme, shape=shape, **options)

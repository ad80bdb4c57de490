"""A checkpoint's stored tensors, from which a layout takes the parts of each weight."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from .._files.safetensors_reader import DTYPES, Tensor
from .._scaled import parts, swizzle
from .._scaled.block_array import BlockArray
from .._scaled.schemes import Block, Scheme
from .._types.formats import Array

FLOATS = ("F32", "BF16", "F16")
FP8 = ("F8_E4M3", "F8_E4M3FNUZ", "F8_E5M2", "F8_E5M2FNUZ")
POWERS_OF_TWO = ("U8", "F8_E8M0")  # older writers had no dtype for e8m0


def holds_codes(tensor: Tensor) -> bool:
    """Whether its dtype is one in which quantised weights are stored."""
    return tensor.file_dtype not in (*FLOATS, "F64", "C64", "I64", "BOOL")


class Parts:
    """Notes the names that a layout reads, so that what it leaves can be checked."""

    def __init__(
        self, tensors: dict[str, Tensor], metadata: Mapping[str, str] | None = None
    ) -> None:
        self.tensors = tensors
        self.metadata = metadata or {}  # from the files' headers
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

    def take_swizzled(self, name: str, file_dtype: str, shape: tuple[int, ...]) -> Array:
        """Scales in `file_dtype` or as its bytes, put back in rows."""
        if len(shape) != 2:
            raise ValueError(f"{name!r} is swizzled, so its weight must be a matrix")
        stored = with_shape(name, self.take(name, [file_dtype, "U8"]), swizzle.padded_shape(*shape))
        return swizzle.unswizzle(stored.view(DTYPES[file_dtype]), *shape)

    def take_factor(self, name: str) -> float:
        factor = float(self.take_scales(name, FLOATS, ()))
        if not 0 < factor < math.inf:
            raise ValueError(f"{name!r} must be positive and finite; got {factor}")
        return factor

    def first_present(self, names: Sequence[str]) -> str:
        """The first of a part's possible names that is stored, or else the first of all."""
        return next((name for name in names if name in self.tensors), names[0])

    def scaled_fp8(self, name: str, scale_name: str, *blocks: Block) -> BlockArray:
        """An FP8 weight, in the first of `blocks` that has as many scales as are stored."""
        codes = self.take(name, FP8)
        stored = self.take(scale_name, FLOATS + POWERS_OF_TWO)
        fits = (each for each in blocks if math.prod(grid(codes.shape, each)) == stored.size)
        block = next(fits, blocks[-1])
        scales = self.take_scales(scale_name, FLOATS + POWERS_OF_TWO, grid(codes.shape, block))
        return assemble(codes, scales, codes.dtype, block, codes.shape)


def whole(tensor: Tensor) -> Block:
    """The block of a tensor that has one scale."""
    return (None,) * max(len(tensor.shape), 2)


def grid(shape: tuple[int, ...], block: Block) -> tuple[int, ...]:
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
    listed = [int(size) if type(size) is float and size.is_integer() else size for size in listed]
    if len(listed) != count or not all(type(size) is int and size > 0 for size in listed):
        wanted = "a positive integer" if count == 1 else f"{count} positive integers"
        raise ValueError(f"{what} must be {wanted}; got {sizes!r}")
    return tuple(listed)


def assemble(
    data: Array,
    scales: Array,
    element: Any,
    block: Block,
    shape: tuple[int, ...],
    **options: Any,
) -> BlockArray:
    zero_point = options.get("zero_points") is not None
    scheme = Scheme(element, block, scales.dtype, zero_point=zero_point)
    return BlockArray(data, scales, scheme, shape=shape, **options)

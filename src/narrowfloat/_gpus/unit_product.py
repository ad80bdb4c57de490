"""A product in a matrix unit, and the scaling that a kernel does around it."""

import math
import operator

import numpy as np

from .. import _narrowfloat
from .._scaled.block_array import BlockArray
from .._types.formats import Array
from .factors import Factor, as_factor, final_scales, tensor_scale
from .units import METHODS, MatrixUnit


def _choices(shape: tuple[int, ...], batch: tuple[int, ...]) -> Array:
    """Which of a factor's matrices each product of the batch takes."""
    matrices = np.arange(math.prod(shape[:-2]), dtype=np.int64).reshape(shape[:-2])
    return np.broadcast_to(matrices, batch).ravel()


def _run_length(promote_every: int | None, group: int, *factors: Factor) -> int:
    """How many products the unit adds between promotions; 0 if there are none."""
    block = math.gcd(*(each.block for each in factors if each.promotion_scales is not None))
    if block % group:
        raise ValueError(
            f"blocks along the inner axis must hold a multiple of {group} elements, the number of "
            f"these products that the unit adds at once; got a new scale every {block}"
        )
    if promote_every is None:
        return block
    if (length := operator.index(promote_every)) <= 0 or length % group:
        raise ValueError(
            f"promote_every must be a positive multiple of {group}, the number of these products "
            f"that the unit adds at once; got {length}"
        )
    if block % length:
        raise ValueError(f"promote_every must divide the blocks' length, {block}; got {length}")
    return length


def _adder(mode: MatrixUnit.Mode, is_float16: bool) -> tuple[int, int, int, int, int, int, bool]:
    return (
        list(METHODS).index(mode.method),
        mode.group,
        mode.products_per_term,
        mode.fraction_bits,
        mode.least_float16_exponent if is_float16 else mode.least_exponent,
        mode.kept_bits,
        is_float16,
    )


def float_product(
    a: Array | BlockArray,
    b: Array | BlockArray,
    initial: Array,
    mode: MatrixUnit.Mode,
    promote_every: int | None,
) -> Array:
    """`initial` has the total's dtype, and the shape (*batch, rows, columns)."""
    batch, depth = initial.shape[:-2], a.shape[-1]
    a_axis, b_axis = a.ndim - 1, max(b.ndim - 2, 0)
    left = as_factor(a, a_axis, mode.method != "fma"), _choices(a.shape, batch)
    right = as_factor(b, b_axis, mode.method != "fma"), _choices(b.shape, batch)
    run_length = min(_run_length(promote_every, mode.group, left[0], right[0]), depth)

    scales = [x for x in (final_scales(b, b_axis), final_scales(a, a_axis)) if x is not None]
    if (both_tensors := tensor_scale(a) * tensor_scale(b)) != 1:
        scales.append(np.asarray(both_tensors))
    totals = np.zeros(initial.shape, np.float32)
    if not scales:
        totals[...] = initial
    if mode.method == "cdna2" and not run_length:
        totals[np.abs(totals) < np.finfo(np.float32).smallest_normal] = 0

    # Lanes run along the columns, and a single column lies in memory as a single row does.
    if initial.shape[-1] == 1:
        left, right = right, left
    adder = _adder(mode, initial.dtype == np.float16)
    _narrowfloat.emulate_matmul(adder, *left, *right, depth, run_length, totals)
    for scale in scales:
        totals *= scale
    if scales:
        totals += initial

    result = totals.astype(initial.dtype, copy=False)
    # NVIDIA's only NaN has every bit set but the sign.
    codes = result.view(f"i{result.itemsize}")
    codes[np.isnan(result)] = np.iinfo(codes.dtype).max
    return result


def integer_product(a: Array, b: Array, initial: Array) -> Array:
    """The exact result, wrapped to int32. float64 holds any sum of 2**37 products of bytes."""
    exact = np.reshape(a.astype(np.float64) @ b.astype(np.float64), initial.shape)
    result: Array = exact.astype(np.int64).astype(np.int32) + initial
    return result

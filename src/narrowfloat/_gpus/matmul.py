"""`nf.emulate_matmul`: its shapes, its options, and what comes after the matrix unit."""

import math
import operator
from typing import Any

from numpy.typing import DTypeLike

import numpy as np

from .. import _narrowfloat
from .._exchange.arrays import kernel_input
from .._rounding.suspension import ignores_rounding
from .._scaled.block_array import BlockArray
from .._types.formats import Array
from .factors import as_factor, format_name, tensor_scale
from .units import MatrixUnit, mode_for

Shape = tuple[int, ...]


def _result_shape(a: Shape, b: Shape) -> tuple[Shape, Shape]:
    """The shape of the batch, and that of each result in it."""
    if not a or not b or a[-1] != b[-2:][0]:
        raise ValueError(f"the factors need inner axes of one length; got shapes {a} and {b}")
    return np.broadcast_shapes(a[:-2], b[:-2]), a[-2:-1] + b[1:][-1:]


def _choices(shape: Shape, batch: Shape) -> Array:
    """Which of a factor's matrices each product of the batch takes."""
    matrices = np.arange(math.prod(shape[:-2]), dtype=np.int64).reshape(shape[:-2])
    return np.broadcast_to(matrices, batch).ravel()


def _run_length(promote_every: int | None, group: int, depth: int) -> int:
    if promote_every is None:
        return 0
    if (length := operator.index(promote_every)) <= 0 or length % group:
        raise ValueError(
            f"promote_every must be a positive multiple of {group}, the number of these products "
            f"that the unit adds at once; got {length}"
        )
    return min(length, depth)


def _initial(c: Any, total: str, shape: Shape) -> Array:
    values = np.asarray(c) if np.isscalar(c) or isinstance(c, list | tuple) else kernel_input(c)
    if not np.can_cast(values.dtype, np.longdouble):
        raise TypeError(f"c must hold real numbers; got {values.dtype}")
    try:
        return np.broadcast_to(values.astype(total), shape)
    except ValueError:
        raise ValueError(
            f"c must broadcast to the result's shape, {shape}; got {values.shape}"
        ) from None


@ignores_rounding
def emulate_matmul(
    a: Any,
    b: Any,
    like: str | MatrixUnit,
    *,
    c: Any = None,
    dtype: DTypeLike = np.float32,
    promote_every: int | None = None,
) -> Any:
    """Compute `a @ b + c` with the bits that a GPU's matrix unit gives.

    The products are taken in order along the inner axis. A library's kernel that splits or
    reorders that axis gives other bits. As on a GPU, overflow and NaN raise no warning.

    Parameters
    ----------
    a, b : array_like or BlockArray
        The factors, whose shapes broadcast as for `@`. float32 is read as tf32: it loses its low 13
        bits. A BlockArray has its blocks along the inner axis.
    like : {"v100", "a100", "l40s", "h100", "b200"} or MatrixUnit
        The GPU.
    c : array_like, optional
        What the total starts from. It is rounded to `dtype`, and broadcast to the result's shape.
        If NVFP4 factors have tensor scales, the total starts from zero instead. It is then
        multiplied by their product, and `c` is added, each in float32.
    dtype : {float32, float16}, default float32
        The format of the unit's total, and of the result.
    promote_every : int, optional
        After this many products, add the unit's total to a true float32 sum, which starts from `c`,
        and start the unit again from zero. It is a multiple of the mode's `group`.

    Returns
    -------
    ndarray or scalar
        The product, with the shape that `@` gives.

    Raises
    ------
    TypeError
        If the GPU lacks these formats. The message lists those that it has.
    ValueError
        If the GPU is unknown, the shapes do not fit, blocks lie along another axis, or
        `promote_every` is not a multiple of the group.

    Examples
    --------
    >>> x = np.array([256, 1], nf.float8_e4m3fn)
    >>> float(nf.emulate_matmul(x, x, "h100")), float(nf.emulate_matmul(x, x, "b200"))
    (65536.0, 65537.0)
    """
    unit = like if isinstance(like, MatrixUnit) else MatrixUnit.named(like)
    a, b = (x if isinstance(x, BlockArray) else kernel_input(x) for x in (a, b))
    total = np.dtype(dtype).name
    mode = mode_for(unit, format_name(a), format_name(b), total)
    batch, matrix = _result_shape(a.shape, b.shape)
    depth = a.shape[-1]
    run_length = _run_length(promote_every, mode.group, depth)
    is_float16 = total == "float16"
    adder = (
        mode.group,
        mode.products_per_term,
        mode.fraction_bits,
        mode.least_float16_exponent if is_float16 else mode.least_exponent,
        mode.kept_bits,
        is_float16,
    )

    with np.errstate(all="ignore"):
        initial = _initial(0 if c is None else c, total, batch + matrix)
        scale = tensor_scale(a) * tensor_scale(b)
        totals = np.zeros(initial.shape, np.float32)
        if scale == 1:
            totals[...] = initial
        left = as_factor(a, a.ndim - 1), _choices(a.shape, batch)
        right = as_factor(b, max(b.ndim - 2, 0)), _choices(b.shape, batch)
        # Lanes run along the columns, and a single column lies in memory as a single row does.
        if right[0].elements.shape[-1] == 1:
            left, right = right, left
        _narrowfloat.emulate_matmul(adder, *left, *right, depth, run_length, totals)
        if scale != 1:
            totals *= scale
            totals += initial
        result = totals.astype(total, copy=False)
        # The unit's only NaN has every bit set but the sign.
        codes = result.view(f"i{result.itemsize}")
        codes[np.isnan(result)] = np.iinfo(codes.dtype).max
    return result.view(np.dtype(dtype).newbyteorder("="))[()]

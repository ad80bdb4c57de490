"""`nf.emulate_matmul`: its shapes and its options."""

import contextlib
from typing import Any

from numpy.typing import DTypeLike

import numpy as np

from .._exchange.arrays import kernel_input
from .._rounding.suspension import ignores_rounding
from .._scaled.block_array import BlockArray
from .._types.formats import Array, as_dtype, twin
from .factors import format_name
from .rounded_product import rounded_product
from .unit_product import float_product, integer_product
from .units import GPUS, MatrixUnit, mode_for

Shape = tuple[int, ...]


def result_shape(a: Shape, b: Shape) -> tuple[Shape, Shape]:
    """The shape of the batch, and that of each result in it."""
    if not a or not b or a[-1] != b[-2:][0]:
        raise ValueError(f"the factors need inner axes of one length; got shapes {a} and {b}")
    return np.broadcast_shapes(a[:-2], b[:-2]), a[-2:-1] + b[1:][-1:]


def unit_or_format(like: Any) -> MatrixUnit | np.dtype[Any]:
    if isinstance(like, MatrixUnit):
        return like
    if isinstance(like, str) and like.lower() in GPUS:
        return MatrixUnit.named(like)
    with contextlib.suppress(TypeError):
        dtype = as_dtype(like)
        if like is not None and (twin(dtype) or dtype.type in (np.float32, np.float64)):
            return np.dtype(twin(dtype) or dtype.type)
    raise ValueError(
        f"like must be one of {', '.join(map(repr, GPUS))}, a MatrixUnit or a float format; "
        f"got {like!r}"
    )


def real_values(name: str, x: Any) -> Array:
    values = np.asarray(x) if np.isscalar(x) or isinstance(x, list | tuple) else kernel_input(x)
    if not np.can_cast(values.dtype, np.longdouble):
        raise TypeError(f"{name} must hold real numbers; got {values.dtype}")
    return values


def _values(name: str, x: Array | BlockArray) -> Array:
    return x.dequantize(np.float64) if isinstance(x, BlockArray) else real_values(name, x)


def _initial(c: Any, shape: Shape) -> Array:
    values = real_values("c", 0 if c is None else c)
    try:
        return np.broadcast_to(values, shape)
    except ValueError:
        raise ValueError(
            f"c must broadcast to the result's shape, {shape}; got {values.shape}"
        ) from None


def _in_unit(
    unit: MatrixUnit, a: Any, b: Any, initial: Array, dtype: DTypeLike | None, every: int | None
) -> Array:
    names = format_name(a), format_name(b)
    are_integers = set(names) <= set(unit.integers)
    total = np.dtype(("int32" if are_integers else "float32") if dtype is None else dtype)
    if are_integers and total.name == "int32":
        if every is not None:
            raise ValueError("promote_every is for floats, since integers are added exactly")
        if not np.can_cast(initial.dtype, np.int64, "same_kind"):
            raise TypeError(f"c must hold integers for an int32 total; got {initial.dtype}")
        return integer_product(a, b, initial.astype(np.int32))
    mode = mode_for(unit, *names, total.name)
    with np.errstate(all="ignore"):
        result = float_product(a, b, initial.astype(total.name), mode, every)
    return result.view(total.newbyteorder("="))


@ignores_rounding
def emulate_matmul(
    a: Any,
    b: Any,
    like: MatrixUnit | DTypeLike,
    *,
    c: Any = None,
    dtype: DTypeLike | None = None,
    promote_every: int | None = None,
) -> Any:
    """Compute `a @ b + c` with the bits that a GPU's matrix unit gives, or in one format.

    The products are taken in order along the inner axis. A library's kernel that splits or
    reorders that axis gives other bits. On a GPU, overflow and NaN raise no warning.

    Parameters
    ----------
    a, b : array_like or BlockArray
        The factors, whose shapes broadcast as for `@`. Every GPU but the MI250X reads float32 as
        tf32: it loses its low 13 bits. An MX or NVFP4 array has its blocks along the inner axis.
        FP8 scales apply at the end if they span that axis, and otherwise at each promotion.
    like : str, MatrixUnit or dtype
        The GPU: "v100", "a100", "l40s", "h100", "h200", "b200", "mi250x" or "mi300x". Or a float
        format: the inputs, each product and each addition are then rounded to it, in the mode of
        `nf.rounding`, and the result has that format.
    c : array_like, optional
        What the total starts from. It is rounded to the total's format, and broadcast to the
        result's shape. If any scales apply at the end, the total starts from zero instead, and `c`
        is added after them, in float32.
    dtype : {float32, float16, int32}, optional
        The format of the unit's total, and of the result. The default is float32, or int32 for
        integer factors.
    promote_every : int, optional
        After this many products, add the unit's total to a true float32 sum, which starts from `c`,
        and start the unit again from zero. It is a multiple of the mode's `group`. With FP8 block
        scales, it divides the blocks' length, which is its default.

    Returns
    -------
    ndarray or scalar
        The product, with the shape that `@` gives.

    Raises
    ------
    TypeError
        If the GPU lacks these formats. The message lists those that it has.
    ValueError
        If `like` is unknown, the shapes do not fit, blocks lie along another axis, `promote_every`
        does not fit the group or the blocks, or a format comes with `dtype` or `promote_every`.

    Examples
    --------
    >>> x = np.array([256, 1], nf.float8_e4m3fn)
    >>> float(nf.emulate_matmul(x, x, "h100")), float(nf.emulate_matmul(x, x, "b200"))
    (65536.0, 65537.0)
    >>> float(nf.emulate_matmul(np.ones(300), np.ones(300), nf.bf16))
    256.0
    """
    like = unit_or_format(like)
    a, b = (x if isinstance(x, BlockArray) else kernel_input(x) for x in (a, b))
    batch, matrix = result_shape(a.shape, b.shape)
    rows, columns = a.shape[-2:-1] or (1,), b.shape[1:][-1:] or (1,)
    initial = _initial(c, batch + matrix).reshape(batch + rows + columns)
    if isinstance(like, MatrixUnit):
        result = _in_unit(like, a, b, initial, dtype, promote_every)
    elif dtype is None and promote_every is None:
        result = rounded_product(_values("a", a), _values("b", b), initial, like)
    else:
        raise ValueError(f"dtype and promote_every are for a GPU, and like is the format {like}")
    return result.reshape(batch + matrix)[()]

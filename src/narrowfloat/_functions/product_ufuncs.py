"""matmul, vecdot, matvec and vecmat, where a ufunc's loop cannot see enough of the call.

A loop is chosen without a look at `out`, and NumPy's own loops never look for Ctrl-C.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._types.families import bits_of, our_type
from .._types.formats import Array, formats
from .dtypes import is_our_complex, is_our_integer, is_ours
from .products import DType, accumulator
from .subclasses import overrides_ufuncs

_FLOAT32_DIGITS = 24
_DTYPE_CLASS: Any = type(np.dtype)


def _are_small_integers(a: Array, b: Array) -> bool:
    """bfloat16 holds such integers, so our float kernels can multiply them exactly."""
    types = [our_type(x.dtype) or x.dtype.type for x in (a, b)]
    are_whole = all(issubclass(each, np.integer | np.bool_) for each in types)
    return are_whole and bits_of(a.dtype) + bits_of(b.dtype) <= 12


def _add_pieces(
    product: Callable[[Array, Array], Array], limits: tuple[int, int], *operands: Array
) -> None:
    """Adds a product to a total, in pieces within the limits on elements and on depth.

    The operands' axes line up: (..., rows, 1, depth), (..., 1, columns, depth), and the total's
    (..., rows, columns, 1).
    """
    a, b, total = operands
    most_elements, most_depth = limits
    if a.shape[-1] > most_depth:
        axis = -1
    elif a.size + b.size + total.size > most_elements:
        shape = (*total.shape[:-1], a.shape[-1])
        axis = shape.index(max(shape)) - len(shape)
    else:
        piece = product(a[..., 0, :], b[..., 0, :, :].mT)
        np.add(total[..., 0], piece, out=total[..., 0], dtype=total.dtype, casting="unsafe")
        return
    halves = [
        np.array_split(x, 2, axis) if x.ndim >= -axis and x.shape[axis] > 1 else (x, x)
        for x in operands
    ]
    for half in zip(*halves, strict=True):
        _add_pieces(product, limits, *half)


def _multiply_in_pieces(ufunc: np.ufunc, a: Array, b: Array, dtype: DType) -> Array | None:
    """None if the call is a short one, or a mistaken one."""
    is_whole = dtype == np.int32 and _are_small_integers(a, b)
    if a.size * b.size <= (1 << 20 if is_whole else 1 << 26):
        return None
    has_rows = ufunc is np.matvec or (ufunc is np.matmul and a.ndim > 1)
    has_columns = ufunc is np.vecmat or (ufunc is np.matmul and b.ndim > 1)
    if a.ndim <= has_rows or b.ndim <= has_columns:
        return None
    a = (a if has_rows else a[..., None, :])[..., None, :]
    b = (b.mT if has_columns else b[..., None, :])[..., None, :, :]
    try:
        shape = np.broadcast_shapes(a.shape[:-1], b.shape[:-1])
    except ValueError:
        return None
    if a.shape[-1] != b.shape[-1]:
        return None

    wide = accumulator(dtype)
    conjugates = ufunc in (np.vecdot, np.vecmat) and wide.kind == "c"

    def as_floats(x: Array, y: Array) -> Any:
        bfloat16 = formats["bfloat16"]
        return np.matmul(x.astype(bfloat16), y.astype(bfloat16), dtype=np.float32)

    def by_numpy(x: Array, y: Array) -> Any:
        x, y = (each.astype(dtype, copy=False).astype(wide, copy=False) for each in (x, y))
        return np.matmul(x.conj() if conjugates else x, y)

    total = np.zeros((*shape, 1), wide)
    if is_whole:
        exact_depth = 1 << (_FLOAT32_DIGITS - bits_of(a.dtype) - bits_of(b.dtype))
        _add_pieces(as_floats, (1 << 21, exact_depth), a, b, total)
    else:
        most = 1 << 21 if wide.char in "fdFD" else 1 << 18  # only those have BLAS
        if a.size + b.size + total.size <= most:
            return None
        _add_pieces(by_numpy, (most, most), a, b, total)
    unused = [axis for axis, is_used in ((-3, has_rows), (-2, has_columns)) if not is_used]
    return total.squeeze((*unused, -1)).astype(dtype, copy=False)


def _give(result: Any, out: Any, target: Array | None, casting: Any) -> Any:
    if target is None:
        return result[()] if result.ndim == 0 and out is None else result
    np.copyto(target, result, casting)
    return target


def multiply(ufunc: np.ufunc, /, *arguments: Any, **options: Any) -> Any:
    if len(arguments) == 3 and "out" not in options:
        arguments, options["out"] = arguments[:-1], arguments[-1]
    out, asked = options.pop("out", None), options.pop("dtype", None)
    target = out[0] if isinstance(out, tuple) and len(out) == 1 else None if out is ... else out
    if (
        len(arguments) != 2
        or "signature" in options
        or overrides_ufuncs(*arguments, target)
        or not isinstance(target, np.ndarray | None)
    ):
        return NotImplemented
    a, b = map(np.asanyarray, arguments)
    casting = options.get("casting", "same_kind")
    if asked is not None:
        asked = np.dtype(asked() if isinstance(asked, _DTYPE_CLASS) else asked)
        if is_our_integer(asked) or is_our_complex(asked):
            a, b = (x.astype(asked, casting=casting, copy=False) for x in (a, b))
            return _give(ufunc(a, b, out=..., **options).astype(asked), out, target, casting)

    signature: Any = None, None, None if asked is None else type(asked)
    given = a.dtype, b.dtype, None if target is None else target.dtype
    *inputs, dtype = ufunc.resolve_dtypes(given, signature=signature, casting=casting)
    # Sums are rounded once, so not to a narrow dtype on their way to another.
    if asked is None and target is not None and our_type(dtype) and dtype != target.dtype:
        return ufunc(a, b, out=out, dtype=np.float32, **options)

    if options.get("axes") == [(-2, -1)] * 3:  # as `@=` passes them
        del options["axes"]
    is_plain = options.keys() <= {"casting"} and {type(a), type(b)} <= {np.ndarray, np.memmap}
    if not is_plain or any(map(is_ours, inputs)) or dtype.kind not in "iufc":
        return NotImplemented
    result = _multiply_in_pieces(ufunc, np.asarray(a), np.asarray(b), dtype)
    if result is None or (target is not None and target.shape != result.shape):
        return NotImplemented
    return _give(result, out, target, casting)

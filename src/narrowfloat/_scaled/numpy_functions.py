"""What NumPy's functions and operators do with a BlockArray. None dequantises one unasked."""

from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import DTypeLike

import numpy as np

from .._exchange.arrays import kernel_input
from .._types.arguments import is_block_array
from . import joining, products


def as_factor(operand: Any) -> Any:
    if products.is_ready(operand) or is_block_array(operand):
        return operand
    return kernel_input(operand)


def as_values(operand: Any) -> Any:
    return operand.dequantize() if is_block_array(operand) else operand


def _not_unasked(function: Any) -> TypeError:
    return TypeError(
        f"{function.__name__} would have to dequantise a whole BlockArray; "
        "call its dequantize() for the values, or take its data and scales for the codes"
    )


def _matmul(left: Any, right: Any, /, out: Any = None, *, dtype: DTypeLike | None = None) -> Any:
    if out is None:
        return products.matmul(as_factor(left), as_factor(right), dtype)
    (out,) = out if isinstance(out, tuple) else (out,)
    result = _matmul(left, right, dtype=out.dtype if dtype is None else dtype)
    if result.shape != out.shape:
        raise ValueError(f"out must have shape {result.shape}; got {out.shape}")
    np.copyto(out, result)
    return out


def _dot(a: Any, b: Any, out: Any = None) -> Any:
    if not 1 <= np.ndim(b) <= 2 or np.ndim(a) == 0:
        raise _not_unasked(np.dot)
    return _matmul(a, b, out)


_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.shape: lambda a: a.shape,
    np.ndim: lambda a: a.ndim,
    np.size: lambda a, axis=None: a.size if axis is None else a.shape[axis],
    np.transpose: lambda a, axes=None: a._transposed(axes),
    np.matrix_transpose: lambda x: x.mT,
    np.linalg.matrix_transpose: lambda x: x.mT,
    np.linalg.matmul: _matmul,
    np.dot: _dot,
    np.concatenate: joining.concatenate,
}


def call_ufunc(
    ufunc: np.ufunc, method: str, operands: Sequence[Any], options: dict[str, Any]
) -> Any:
    if ufunc is np.matmul and method == "__call__":
        return _matmul(*operands, **options)
    if ufunc in (np.equal, np.not_equal) and method == "__call__" and not options:
        return ufunc(*map(as_values, operands))
    raise _not_unasked(ufunc)


def call_function(function: Any, arguments: Sequence[Any], options: dict[str, Any]) -> Any:
    if function in (np.array_equal, np.array_equiv, np.allclose, np.isclose):
        given = {name: as_values(value) for name, value in options.items()}
        return function(*map(as_values, arguments), **given)
    if function not in _FUNCTIONS:
        raise _not_unasked(function)
    return _FUNCTIONS[function](*arguments, **options)

"""Mends pandas, for our dtypes alone."""

import sys
from functools import partial
from typing import Any

import numpy as np

from .. import _narrowfloat
from .._functions.dtypes import is_our_float, is_ours, same_dtype, statistic_dtype
from .._types.formats import Array, formats
from .gate import Gate

_STATISTICS = [
    f"nan{name}" for name in ("sum", "prod", "mean", "median", "var", "std", "sem", "skew", "kurt")
]
_PLACES = ["nanargmin", "nanargmax"]


def _is_our_array(values: object) -> bool:
    return isinstance(values, np.ndarray) and is_ours(values.dtype)


def _widen(values: Array) -> Array:
    if issubclass(values.dtype.type, np.integer):
        return values.astype(np.int64)
    return values.astype(np.float64 if is_our_float(values.dtype) else np.complex128)


def _widened(originals: dict[str, Any], name: str, values: Any, *rest: Any, **options: Any) -> Any:
    if not _is_our_array(values):
        return NotImplemented
    result = originals[name](_widen(values), *rest, **options)
    # An empty column gives NaN, which the format may lack.
    if values.size == 0 or name in _PLACES or not is_our_float(values.dtype):
        return result
    grows = name in _STATISTICS or any(each in (np.cumsum, np.cumprod) for each in rest)
    dtype = statistic_dtype(values.dtype) if grows else same_dtype(values.dtype)
    return np.asarray(result).astype(dtype)[()]


def widen_reductions() -> None:
    """pandas counts, sums and writes infinities in a column's own dtype, which may be too small."""
    originals: dict[str, Any] = {}
    for name in [*_STATISTICS, *_PLACES, "nanmin", "nanmax", "na_accum_func"]:
        if function := getattr(sys.modules["pandas.core.nanops"], name, None):
            replacement = partial(_widened, originals, name)
            originals[name] = _narrowfloat.redirect(function, (replacement,))


def widen_groups() -> None:
    """Else pandas works group by group, and takes the bfloat16 results for np.float16."""

    def widened(self: object, *, values: Any, **options: Any) -> Any:
        if not _is_our_array(values):
            return NotImplemented
        return operate(self, values=_widen(values), **options)

    owner = getattr(sys.modules["pandas.core.groupby.ops"], "WrappedCythonOp", None)
    operate: Any = getattr(owner, "cython_operation", None)
    if operate:
        _narrowfloat.redirect(operate, (widened,))


def _install() -> None:
    _narrowfloat.add_container(sys.modules["pandas"].DataFrame, _holds_ours)
    widen_reductions()
    widen_groups()


def _holds_ours(frame: Any) -> bool:
    """`dtypes` would build a Series, which takes longer than many calls do."""
    return any(_is_our_array(block.values) for block in frame._mgr.blocks)


def _has_a_mean() -> bool:
    frame = sys.modules["pandas"].DataFrame(np.full((2, 1), 448, formats["float8_e4m3fn"]))
    return bool(_holds_ours(frame) and frame.mean()[0] == 448)


GATES = [Gate("pandas", _install, _has_a_mean)]

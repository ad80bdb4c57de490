"""What the gates of pandas do. Most are replacements, which get pandas' own function first."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeAlias

import pandas as pd

import numpy as np

from .._functions.dtypes import is_our_float, is_our_integer, is_ours, same_dtype, statistic_dtype
from .._functions.widening import widen
from .._rounding.suspension import ignores_rounding
from .._types.families import ALL_TYPES
from .gate import as_standard, redirect

Function: TypeAlias = Callable[..., Any]


def holds_ours(table: Any) -> bool:
    """`dtypes` would build a Series, which takes longer than many calls do."""
    return any(isinstance(b.dtype, np.dtype) and is_ours(b.dtype) for b in table._mgr.blocks)


def _wide(value: Any) -> Any:
    return widen(value, np.float64, np.int64, twins=False)


def _standard(dtype: np.dtype[Any]) -> Any:
    return as_standard(np.empty(0, dtype)).dtype if is_ours(dtype) else dtype


@ignores_rounding
def _narrowed(dtype: np.dtype[Any], values: Any, otherwise: Any = None) -> Any:
    """The values in our dtype, if it holds them. Python's numbers need only compare equal."""
    if np.asarray(values).dtype == object:
        return otherwise
    with np.errstate(all="ignore"):
        narrow = np.asarray(values).astype(dtype)
        if hasattr(values, "dtype"):
            fits = np.array_equal(_wide(narrow), values, equal_nan=True)
        else:
            pairs = zip(narrow.flat, np.asarray(values, object).flat, strict=True)
            fits = all(a == b or (a != a and b != b) for a, b in pairs)
    return narrow[()] if fits else otherwise


def _with_room_for(value: Any, array: Any) -> Any:
    is_narrow = isinstance(array, np.ndarray) and is_ours(array.dtype)
    return as_standard(array) if is_narrow and _narrowed(array.dtype, value) is None else array


def compute(original: Function, /, *arguments: Any, **options: Any) -> Any:
    return original(*map(_wide, arguments), **{k: _wide(v) for k, v in options.items()})


def reduce(choose: Function, original: Function, values: Any, *rest: Any, **options: Any) -> Any:
    """pandas counts, sums and writes infinities in a column's own dtype, which may be too small."""
    result = original(_wide(values), *rest, **options)
    # An empty column gives NaN, which the format may lack.
    if values.size == 0 or not is_our_float(values.dtype):
        return result
    return np.asarray(result).astype(choose(values.dtype))[()]


def accumulate(original: Function, values: Any, step: Function, **options: Any) -> Any:
    choose = statistic_dtype if step in (np.cumsum, np.cumprod) else same_dtype
    return reduce(choose, original, values, step, **options)


def reduce_rows(original: Function, frame: Any, name: str, *rest: Any, **options: Any) -> Any:
    """Columns that are separate arrays are added one by one, which would round each time."""
    if name not in ("sum", "prod", "mean"):
        return NotImplemented
    result, common = original(_wide(frame), name, *rest, **options), np.result_type(*frame.dtypes)
    return result.astype(statistic_dtype(common)) if is_our_float(common) else result


def select(original: Function, column: Any, *rest: Any, **options: Any) -> Any:
    return compute(original, column, *rest, **options).astype(column.dtype)


def fill(original: Function, values: Any, *rest: Any, **options: Any) -> Any:
    values[...], mask = original(_wide(values), *rest, **options)
    return values, mask


def unstack(original: Function, self: Any, values: Any, *rest: Any, **options: Any) -> Any:
    result = compute(original, self, values, *rest, **options)
    return _narrowed(values.dtype, result, result) if is_ours(values.dtype) else result


def hold(original: Function, dtype: np.dtype[Any], element: Any) -> Any:
    """pandas judges a dtype by its size, and lets through whatever overflows to NaN."""
    element = widen(element, np.float32, twins=False)
    held = original(_standard(dtype), element)
    if is_ours(dtype) and (held := _narrowed(dtype, element)) is None:
        raise pd.errors.LossySetitemError
    return held


def promote(original: Function, dtype: np.dtype[Any], fill_value: Any = np.nan) -> Any:
    wide, value = original(_standard(dtype), as_standard(fill_value))
    narrow = _narrowed(dtype, np.asarray(value).item()) if is_ours(dtype) and wide != "O" else None
    return (wide, value) if narrow is None else (dtype, narrow)


def dtype_for_nan(original: Function, dtype: np.dtype[Any]) -> Any:
    return original(_with_room_for(np.nan, np.empty(0, dtype)).dtype)


def diff(original: Function, values: Any, *rest: Any, **options: Any) -> Any:
    return original(_with_room_for(np.nan, values), *rest, **options)


def fill_operands(original: Function, left: Any, right: Any, fill_value: Any) -> Any:
    if fill_value is None:
        return NotImplemented
    return original(_with_room_for(fill_value, left), _with_room_for(fill_value, right), fill_value)


def index(
    original: Function, cls: type, data: Any = None, dtype: Any = None, *rest: Any, **options: Any
) -> Any:
    """An Index finds labels with a hash table, and pandas has none for our dtypes."""
    if dtype is not None and pd.api.types.pandas_dtype(dtype).type in ALL_TYPES.values():
        data, dtype = np.asarray(data, dtype), None
    return original(cls, as_standard(data), dtype, *rest, **options)


def stack_rows(original: Function, tables: Any, is_series: bool, axis: int, *rest: Any) -> Any:
    """pandas marks missing columns with the kind "V", which narrow integers have too."""

    def is_narrow(values: Any) -> bool:
        return isinstance(values, np.ndarray) and is_our_integer(values.dtype)

    def prepare(values: Any) -> Any:
        return _wide(values) if is_narrow(values) else values

    if is_series or axis == 0:  # 0 is the axis of the columns here
        return NotImplemented
    if not any(is_narrow(block.values) for each in tables for block in each._mgr.blocks):
        return NotImplemented
    wide = [each._constructor_from_mgr(each._mgr.apply(prepare), each.axes) for each in tables]
    result, dtypes = original(wide, is_series, axis, *rest), tables[0].dtypes
    return result.astype(dtypes) if all(dtypes.equals(each.dtypes) for each in tables) else result


def accept_integers() -> None:
    """pandas takes a narrow integer, whose kind is "V", for a record."""
    block = pd.core.internals.blocks.NumpyBlock
    original = vars(block)["is_numeric"]

    def validate(_: Function, cls: type, dtype: Any) -> Any:
        return np.dtype(dtype) if is_ours(np.dtype(dtype)) else NotImplemented

    def is_numeric(self: Any) -> bool:
        return bool(original.fget(self)) or is_ours(self.dtype)

    redirect(pd.Series._validate_dtype.__func__, validate)
    block.is_numeric = type(original)(is_numeric)


def infer_from_scalars() -> None:
    """pandas names the dtype of small NumPy scalars by kind and size, so bfloat16 becomes "f2"."""
    original = pd._libs.lib.maybe_convert_objects  # compiled, so `redirect` cannot take it
    gaps = {type(None), type(pd.NA)}

    @wraps(original)
    def convert(objects: Any, **options: Any) -> Any:
        first = objects[0] if len(objects) else 0
        # A single wide number makes the result wide, so most arrays need not be read.
        is_small = isinstance(first, np.generic) and first.itemsize <= 2
        if is_small or type(first) in gaps or (type(first) is float and first != first):
            types = set(map(type, objects)) - gaps
            if not types.isdisjoint(ALL_TYPES.values()):
                wide = original(np.frompyfunc(as_standard, 1, 1)(objects), **options)
                if isinstance(wide, np.ndarray) and len(types) == 1:
                    wide = _narrowed(np.dtype(types.pop()), wide, wide)
                if wide.dtype != object:
                    return wide
        return original(objects, **options)

    pd._libs.lib.maybe_convert_objects = convert


def _widen_groups(name: str) -> None:
    """`redirect` does not see the table inside a GroupBy."""
    original = getattr(pd.core.groupby.GroupBy, name)

    @wraps(original)
    def method(self: Any, *arguments: Any, **options: Any) -> Any:
        if holds_ours(self.obj):
            state = vars(self) | {"obj": _wide(self.obj), "_cache": {}}
            self = object.__new__(type(self))
            vars(self).update(state)
        return original(self, *arguments, **options)

    setattr(pd.core.groupby.GroupBy, name, method)


def widen_groups() -> None:
    """GroupBy's other methods pass through a place that `redirect` does see."""
    _widen_groups("quantile")
    _widen_groups("pct_change")

"""The rule that most redirected functions share: widen exactly, call NumPy, round once."""

import functools
import inspect
from collections.abc import Callable, Collection, Iterator
from typing import Any, TypeAlias

import numpy as np

from .._numpy.redirect import Rule
from .._rounding.suspension import ignores_rounding
from .._types.arguments import is_instance
from .._types.families import our_type
from .._types.formats import ScalarType
from .dtypes import (
    byte_dtype,
    is_our_complex,
    is_our_integer,
    is_ours,
    product_dtype,
    same_dtype,
    statistic_dtype,
)

# From the common dtype of the operands, when that is ours, to the dtype of the result.
ResultDtype: TypeAlias = Callable[[np.dtype[Any]], np.dtype[Any]]

# These parameters may hold arrays or lists, but have no say in the dtype of the result.
_SETTINGS = frozenset({"axes", "axis", "dtype", "out", "where"})

# Made once, since making a union costs several times the test against it.
_NESTS, _TYPED = (list, tuple), (np.ndarray, np.generic)
_STAND_INS = (np.float32, np.float64, np.complex64, np.complex128)


def _map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    """Applies it to all that is nested in lists and tuples, named ones included."""
    if not isinstance(value, _NESTS):
        return function(value)
    items = [_map_leaves(function, item) for item in value]
    return getattr(value, "_make", type(value))(items)


def _stand_in(dtype: np.dtype[Any], wide: ScalarType) -> type:
    return np.promote_types(wide, np.complex64).type if is_our_complex(dtype) else wide


def _is_wrapper(value: Any) -> bool:
    """Whether it is another library's array, such as a Series."""
    return hasattr(type(value), "__array__") and not isinstance(value, _TYPED)


def _column_dtypes(value: Any) -> list[Any] | None:
    return list(value.dtypes) if is_instance(value, "pandas", "DataFrame") else None


def widen(
    value: Any, wide: ScalarType = np.float64, integer: type | None = None, *, twins: bool = True
) -> Any:
    """Our floats as `wide`, and our integers as `integer` or else as bytes, which is exact.

    Our complex types become pairs of `wide`. Twins are widened too, or NumPy would compute in
    their narrow dtype beside ours. Subclasses, labelled arrays and all else are kept.
    """

    def stand_in(dtype: Any) -> Any:
        if not isinstance(dtype, np.dtype) or not (ours := our_type(dtype)):
            return None
        if not twins and ours is not dtype.type:
            return None
        if issubclass(ours, np.integer):
            return integer or byte_dtype(np.dtype(ours))
        return _stand_in(np.dtype(ours), wide)

    if isinstance(value, _TYPED):
        return value if (to := stand_in(value.dtype)) is None else value.astype(to)
    if isinstance(value, _NESTS):
        return _map_leaves(lambda leaf: widen(leaf, wide, integer, twins=twins), value)
    if not _is_wrapper(value):
        return value
    if (columns := _column_dtypes(value)) is not None:
        # Labels may repeat, so the columns are cast under their numbers.
        casts = {k: to for k, each in enumerate(columns) if (to := stand_in(each)) is not None}
        numbered = value.set_axis(range(len(columns)), axis=1)
        return numbered.astype(casts).set_axis(value.columns, axis=1) if casts else value
    if (to := stand_in(getattr(value, "dtype", None))) is None:
        return value
    return (value if _casts_as_numpy_does(value) else np.asarray(value)).astype(to)


def _casts_as_numpy_does(wrapper: Any) -> bool:
    """pandas, xarray and dask do. JAX would give float32 for float64, and h5py only a view."""
    return getattr(type(wrapper), "__array_ufunc__", None) is not None and hasattr(
        wrapper, "astype"
    )


@ignores_rounding
def round_to(dtype: np.dtype[Any], result: Any) -> Any:
    """Rounds the floats in a result. Counts, indices and truth values stay as they are."""
    if not isinstance(result, _TYPED):
        if isinstance(result, _NESTS):
            return _map_leaves(functools.partial(round_to, dtype), result)
        if not (_is_wrapper(result) and _casts_as_numpy_does(result)):
            return result
        held = _column_dtypes(result) or [getattr(result, "dtype", None)]
        if any(each != held[0] for each in held) or held[0] not in _STAND_INS:
            return result
        dtype = round_to(dtype, np.empty(0, held[0])).dtype
        if is_instance(result, "dask.array", "Array"):
            # dask's own cast would run later, and follow the caller's rounding mode.
            return result.map_blocks(functools.partial(round_to, dtype), dtype=dtype)
        return result.astype(dtype)
    is_subclass = type(result) is not np.ndarray and isinstance(result, np.ndarray)
    if is_subclass and result is np.ma.masked:
        return result
    if issubclass(result.dtype.type, np.complexfloating):
        dtype = dtype if is_our_complex(dtype) else np.promote_types(dtype, np.complex64)
    elif not issubclass(result.dtype.type, np.floating):
        return result
    elif issubclass(dtype.type, np.complexfloating):
        dtype = np.finfo(dtype).dtype
    return result.astype(dtype, copy=False)


def _wrap_to(dtype: np.dtype[Any], wide: type, result: Any) -> Any:
    """Gives the parts of a result that have the type `wide` their narrow integer type again."""

    def wrap_leaf(leaf: Any) -> Any:
        is_wide = isinstance(leaf, _TYPED) and leaf.dtype.type is wide
        return leaf.astype(dtype) if is_wide else leaf

    return _map_leaves(wrap_leaf, result)


def dtypes_in(value: Any, nested: bool = False) -> Iterator[np.dtype[Any]]:
    if type(value) is np.ndarray:
        yield value.dtype
    elif isinstance(value, _NESTS):
        for item in value:
            yield from dtypes_in(item, nested=True)
    elif isinstance(value, complex) and not nested:
        yield np.dtype(getattr(value, "dtype", np.complex64))
    elif isinstance(value, int | float) and not isinstance(value, np.generic):
        if nested:  # a Python scalar on its own takes the dtype of the arrays
            yield np.dtype(type(value))
    elif isinstance(dtype := getattr(value, "dtype", None), np.dtype) and _is_wrapper(value):
        yield dtype
    elif isinstance(value, np.ndarray | np.generic | complex) or _is_wrapper(value):
        yield np.asarray(value).dtype


def has_ours(*operands: Any) -> bool:
    return any(map(is_ours, dtypes_in(operands)))


def common_dtype(*operands: Any) -> np.dtype[Any] | None:
    """What the operands promote to, or None if they are not all numbers."""
    if len(operands) == 1 and type(only := operands[0]) is np.ndarray and is_ours(only.dtype):
        return same_dtype(only.dtype)
    dtypes = {each.type: each for operand in operands for each in dtypes_in(operand)}.values()
    if dtypes and all(each.kind in "biufc" or our_type(each) for each in dtypes):
        return np.result_type(*dtypes)
    return None


@functools.cache
def names_in_turn(function: Callable[..., Any], count: int) -> tuple[str, ...]:
    """Of `count` positional arguments. Those that go to `*args` are numbered."""
    parameters = inspect.signature(function).parameters.values()
    names = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    return (*names[:count], *map(str, range(len(names), count)))


def widened(
    result_dtype: ResultDtype | None,
    *,
    operands: Collection[str] | None = None,
    wide: ScalarType = np.float64,
    integer: type | None = None,
) -> Rule:
    """Calls NumPy's function with `wide` in the place of our types, and rounds what it returns.

    `result_dtype` chooses the dtype to round to, unless the call has `dtype=` or `out=`; None
    leaves the result as NumPy gives it. `operands` names the parameters that promote, if not all
    the arrays among the arguments do. Narrow integers become `integer`, or else int8 or uint8.
    """

    def choose_target(asked: Any, values: list[Any]) -> np.dtype[Any] | None:
        if asked is not None:
            return np.dtype(asked) if is_ours(np.dtype(asked)) else None
        if result_dtype is None:
            return None
        common = common_dtype(*values)
        if common is None or not is_ours(common):
            return common
        if issubclass(common.type, np.integer):
            return common if result_dtype is same_dtype else None
        return result_dtype(common)

    def widen_dtype(asked: Any) -> Any:
        if asked is None or not is_ours(dtype := np.dtype(asked)):
            return asked
        return np.int64 if is_our_integer(dtype) else _stand_in(dtype, wide)

    def apply(original: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
        count = len(arguments)
        names, given = names_in_turn(original, count), arguments
        if options:
            names, given = (*names, *options), (*given, *options.values())
        prepared, promoting = [], []
        asked = wide_asked = out = wide_out = None
        for k, name in enumerate(names):
            value = given[k]
            prepared.append(widen_dtype(value) if name == "dtype" else widen(value, wide, integer))
            if name == "dtype":
                asked, wide_asked = value, prepared[k]
            elif name == "out":
                out, wide_out = value, prepared[k]
            if name not in _SETTINGS if operands is None else name in operands:
                promoting.append(value)
        if options:
            options = dict(zip(options, prepared[count:], strict=True))
        result = original(*prepared[:count], **options)
        if out is not None:
            if wide_out is not out:
                out[...] = wide_out
            return out
        target = choose_target(asked, promoting)
        if target is not None and is_our_integer(target):
            return _wrap_to(target, wide_asked or byte_dtype(target).type, result)
        if target is None or not issubclass(target.type, np.inexact):
            return result
        return round_to(target, result)

    return Rule(apply)


def only_if(applies: Callable[..., Any], rule: Rule) -> Rule:
    """Follows the rule for calls whose arguments pass a test, and leaves the others to NumPy."""

    def apply(original: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
        if applies(*arguments, **options):
            return rule.apply(original, *arguments, **options)
        return NotImplemented

    return Rule(apply)


ELEMENTWISE = widened(same_dtype)
STATISTIC = widened(statistic_dtype)
PRODUCT = widened(product_dtype, integer=np.int32)
# For factorisations, transforms, fits and bin edges.
AS_FLOAT32 = widened(None, wide=np.float32)
# For what gives truth values or indices, or float64 whatever it is given.
AS_FLOAT64 = widened(None)

"""Casts with control over rounding."""

import functools
from collections.abc import Collection
from typing import Any, Literal, TypeAlias

from numpy.typing import ArrayLike, DTypeLike

import numpy as np

from .. import _narrowfloat
from .._exchange.arrays import asarray
from .._narrowfloat import RoundingOptions
from .._types.families import our_type
from .._types.formats import Array, as_dtype, twin
from .random_bits import checked_random_bits
from .suspension import ignores_rounding

Rounding: TypeAlias = Literal[
    "nearest_even", "nearest_away", "toward_zero", "up", "down", "odd", "stochastic"
]
ROUNDINGS = dict(_narrowfloat.Rounding.__members__)

# The exponent bits and the mantissa bits.
WIDTHS: dict[type, tuple[int, int]] = {np.float32: (8, 23), np.float64: (11, 52)}


def require_choice(option: str, value: object, choices: Collection[object]) -> None:
    if not any(type(value) is type(choice) and value == choice for choice in choices):
        raise ValueError(f"{option} must be one of {', '.join(map(repr, choices))}; got {value!r}")


def checked_seed(rounding: str, rng: Any) -> int:
    """The seed that a kernel needs for `rounding`, which must be one of the modes."""
    require_choice("rounding", rounding, ROUNDINGS)
    if rounding != "stochastic":
        return 0
    return int(np.random.default_rng(rng).integers(2**64, dtype=np.uint64))


def checked_options(rounding: str, saturate: bool, flush_subnormals: bool) -> RoundingOptions:
    require_choice("rounding", rounding, ROUNDINGS)
    return RoundingOptions(ROUNDINGS[rounding], bool(saturate), bool(flush_subnormals))


def checked_out(out: object, dtype: np.dtype[Any], shape: tuple[int, ...]) -> Array:
    if not isinstance(out, np.ndarray) or out.dtype.type is not dtype.type:
        raise TypeError(f"out must be an array of {dtype}; got {getattr(out, 'dtype', type(out))}")
    if out.shape != shape:
        raise ValueError(f"out must have the shape of x, {shape}; got {out.shape}")
    return out


def _is_integer(dtype: np.dtype[Any]) -> bool:
    ours = our_type(dtype)
    return issubclass(ours, np.integer) if ours else dtype.kind in "iu"


# The checks take as long as a small cast. `typed` tells our dtypes from their equal twins.
@functools.lru_cache(typed=True)
def _checked_request(
    dtype: Any, rounding: str, saturate: bool, flush_subnormals: bool
) -> tuple[np.dtype[Any], RoundingOptions, tuple[int, int] | None]:
    """The target, the options, and the precision to round to if the target has no codec."""
    target = as_dtype(dtype)
    precision = WIDTHS[np.float32] if target.type is np.float32 else None
    if twin(target) is None and not _is_integer(target) and precision is None:
        raise TypeError(
            f"dtype must be a narrow format, np.float16, np.float32 or an integer; got {target}"
        )
    return target, checked_options(rounding, saturate, flush_subnormals), precision


def _real_array(x: ArrayLike, target: np.dtype[Any]) -> Array:
    """`x` as real numbers that round as its exact values do."""
    array = asarray(x)
    if _is_integer(target):
        return array
    # In a list that also holds floats, NumPy has already rounded large integers.
    if isinstance(x, list | tuple) and array.dtype == np.float64 and (abs(array) >= 2**53).any():
        array = np.array(x, dtype=object)
    if array.dtype.kind in "OSUT":
        exact = map(_narrowfloat.exact_value, array.ravel().tolist())
        return np.fromiter(exact, np.float64, array.size).reshape(array.shape)
    return array


@ignores_rounding
def cast(
    x: ArrayLike,
    dtype: DTypeLike,
    *,
    rounding: Rounding = "nearest_even",
    saturate: bool = False,
    flush_subnormals: bool = False,
    rng: Any = None,
    random_bits: int | Array | None = None,
    out: Array | None = None,
) -> Array:
    """Convert an array with one rounding, in the mode that you choose.

    Overflow, and a value that `dtype` cannot encode, raise NumPy's floating-point flags.

    Parameters
    ----------
    x : array_like
        The values. Anything that `nf.asarray` takes.
    dtype : dtype
        A narrow format, `np.float16`, `np.float32` or an integer type.
    rounding : str, default "nearest_even"
        Where a value between two neighbours goes: "nearest_even", "nearest_away", "toward_zero",
        "up", "down", "odd" or "stochastic".
    saturate : bool, default False
        Turn overflow and infinity into the largest value of that sign, without a flag.
    flush_subnormals : bool, default False
        Turn a value that is below the smallest normal value, before rounding, into zero.
    rng : int or numpy.random.Generator, optional
        The source of randomness for stochastic rounding: anything that `np.random.default_rng`
        takes.
    random_bits : int or ndarray, optional
        How many random bits stochastic rounding uses, from 1 to 32. Or the bits themselves, in
        place of `rng`: unsigned integers with the shape of `x`, all of whose bits are used.
    out : ndarray, optional
        Where to write the result. It must have `dtype` and the shape of `x`.

    Returns
    -------
    ndarray
        The rounded values: `out`, if it was given.

    Raises
    ------
    TypeError
        If `dtype` is none of those types, or `out` does not have it.
    ValueError
        If `rounding` is unknown, `random_bits` does not fit it, or `out` has another shape.

    Examples
    --------
    >>> nf.cast([2.1, 900], nf.float8_e4m3fn, rounding="up", saturate=True).tolist()
    [2.25, 448.0]
    """
    request: tuple[Any, ...] = dtype, rounding, saturate, flush_subnormals
    try:
        target, options, precision = _checked_request(*request)
    except TypeError:  # the cache may have refused an argument that cannot be hashed
        target, options, precision = _checked_request.__wrapped__(*request)
    seed = checked_seed(rounding, rng) if rounding == "stochastic" else 0
    is_plain = type(x) is np.ndarray and x.dtype.kind == "f"
    source: Any = x if is_plain else _real_array(x, target)
    into = target if out is None else checked_out(out, target, source.shape)
    if random_bits is None and precision is None:
        return _narrowfloat.cast_to(source, into, options, seed)
    bits = checked_random_bits(random_bits, rounding, rng, source.shape)
    return _narrowfloat.cast_finely(source, into, options, seed, bits, *(precision or (0, 0)))

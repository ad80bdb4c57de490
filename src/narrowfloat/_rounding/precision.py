"""Rounding to a format that has no dtype."""

from typing import Any

from numpy.typing import ArrayLike

import numpy as np

from .. import _narrowfloat
from .._exchange.arrays import asarray
from .._types.formats import Array
from .cast import WIDTHS, Rounding, checked_options, checked_out, checked_seed
from .random_bits import checked_random_bits
from .suspension import ignores_rounding


def _checked_width(name: str, width: Any, least: int, most: int, dtype: np.dtype[Any]) -> int:
    if isinstance(width, bool) or not isinstance(width, int | np.integer):
        raise TypeError(f"{name} must be an integer; got {width!r}")
    if not least <= width <= most:
        raise ValueError(f"{name} must be from {least} to {most} for {dtype} values; got {width}")
    return int(width)


@ignores_rounding
def round_to(
    x: ArrayLike,
    exponent_bits: int,
    mantissa_bits: int,
    *,
    rounding: Rounding = "nearest_even",
    saturate: bool = False,
    flush_subnormals: bool = False,
    rng: Any = None,
    random_bits: int | Array | None = None,
    out: Array | None = None,
) -> Array:
    """Round float32 or float64 values to a format of any precision, and keep their dtype.

    The format is like IEEE 754's: it has subnormals, infinities and NaN, and its bias is
    `2**(exponent_bits - 1) - 1`. Overflow raises NumPy's floating-point flag.

    Parameters
    ----------
    x : array_like
        The values, as float32 or float64. Anything that `nf.asarray` takes.
    exponent_bits : int
        From 2 to 8 for float32 values, or to 11 for float64.
    mantissa_bits : int
        The bits after the leading one: from 0 to 23 for float32 values, or to 52 for float64.
    rounding : str, default "nearest_even"
        Any mode of `nf.cast`.
    saturate, flush_subnormals : bool, default False
        As in `nf.cast`.
    rng, random_bits : optional
        The randomness for stochastic rounding, as in `nf.cast`.
    out : ndarray, optional
        Where to write the result. It must have the dtype and shape of `x`, and may be `x`.

    Returns
    -------
    ndarray
        The rounded values: `out`, if it was given.

    Raises
    ------
    TypeError
        If `x` is neither float32 nor float64, or `out` has another dtype.
    ValueError
        If the format does not fit the dtype of `x`, or an option is not valid.

    Examples
    --------
    >>> nf.round_to(np.float32([np.pi]), 8, 10).tolist()  # tf32
    [3.140625]
    """
    source = asarray(x)
    dtype = source.dtype
    if dtype.type not in WIDTHS:
        raise TypeError(f"x must be float32 or float64; got {dtype}. Convert it with astype")
    most_exponent_bits, most_mantissa_bits = WIDTHS[dtype.type]
    return _narrowfloat.cast_finely(
        source,
        dtype if out is None else checked_out(out, dtype, source.shape),
        checked_options(rounding, saturate, flush_subnormals),
        checked_seed(rounding, rng) if rounding == "stochastic" else 0,
        checked_random_bits(random_bits, rounding, rng, source.shape),
        _checked_width("exponent_bits", exponent_bits, 2, most_exponent_bits, dtype),
        _checked_width("mantissa_bits", mantissa_bits, 0, most_mantissa_bits, dtype),
    )

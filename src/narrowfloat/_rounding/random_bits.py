"""Checks of the `random_bits` option."""

import operator
from typing import Any

import numpy as np

from .._exchange.arrays import asarray
from .._types.families import our_type
from .._types.formats import Array

_MOST = 32


def _require_stochastic(rounding: str) -> None:
    if rounding != "stochastic":
        raise ValueError(f"random_bits needs the mode 'stochastic'; got {rounding!r}")


def checked_count(random_bits: Any, rounding: str) -> int:
    """The count as a kernel takes it, which is 0 for None."""
    if random_bits is None:
        return 0
    _require_stochastic(rounding)
    if isinstance(random_bits, bool) or not isinstance(random_bits, int | np.integer):
        raise TypeError(f"random_bits must be a count; got {type(random_bits).__name__}")
    if not 1 <= random_bits <= _MOST:
        raise ValueError(f"random_bits must be from 1 to {_MOST}; got {random_bits}")
    return operator.index(random_bits)


def checked_random_bits(
    random_bits: Any, rounding: str, rng: Any, shape: tuple[int, ...]
) -> int | Array:
    """The count, or the array of bits, for rounding values of this shape."""
    if random_bits is None or np.isscalar(random_bits):
        return checked_count(random_bits, rounding)
    _require_stochastic(rounding)
    if rng is not None:
        raise ValueError("give either rng or an array of random_bits, not both")
    bits = asarray(random_bits)
    scalar_type = our_type(bits.dtype) or bits.dtype.type
    if not issubclass(scalar_type, np.unsignedinteger) or 8 * bits.itemsize > _MOST:
        raise TypeError(
            "an array of random_bits must have an unsigned dtype of the width to use, "
            f"from nf.uint1 to np.uint32; got {bits.dtype}"
        )
    if bits.shape != shape:
        raise ValueError(f"random_bits must have the shape of x, {shape}; got {bits.shape}")
    return bits

"""Decoding and rounding to nearest, in the Python that numba compiles.

A call to narrowfloat's own codec would keep numba from vectorising a loop, and from caching it.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

# Of float64.
_MANTISSA_BITS, _BIAS = 52, 1023
_MAGNITUDE, _INFINITY = (1 << 63) - 1, 0x7FF << 52


class Constants(NamedTuple):
    mantissa_bits: int
    bias: int
    magnitude_mask: int
    sign_mask: int
    lowest_field: int  # the exponent field of the smallest normal value
    flushes: int
    ties_away: int
    has_infinity: int
    nan_is_negative_zero: int
    is_bfloat16: int
    # The codes that these values are cast to.
    largest: int
    zero: int
    minus_zero: int
    infinity: int
    minus_infinity: int
    nan: int
    minus_nan: int


@functools.cache
def constants_of(scalar_type: Any) -> Constants:
    import narrowfloat as nf
    from narrowfloat._types.formats import layout_of

    layout = layout_of(scalar_type)
    largest = float(np.finfo(scalar_type).max)
    special = np.array([largest, 0.0, -0.0, math.inf, -math.inf, math.nan, -math.nan])
    with np.errstate(all="ignore"):
        codes = nf.to_bits(nf.cast(special, scalar_type)).tolist()
    sign_bit = 1 << layout.exponent_bits + layout.mantissa_bits
    return Constants(
        layout.mantissa_bits,
        layout.bias,
        sign_bit - 1,
        sign_bit * layout.signed,
        int(layout.subnormals != "none"),
        int(layout.subnormals == "flushed"),
        int(layout.ties == "away"),
        int(layout.infinity),
        int(layout.nan == "negative_zero"),
        int(scalar_type is nf.bfloat16),
        *codes,
    )


def decode(code: int, f: Constants) -> Any:
    if f.is_bfloat16:
        return np.uint32(code << 16).view(np.float32)
    magnitude, is_negative = code & f.magnitude_mask, code & f.sign_mask != 0
    field = max(magnitude >> f.mantissa_bits, f.lowest_field)
    significand = magnitude - (field - 1 << f.mantissa_bits)
    step = np.int64(field - f.bias - f.mantissa_bits + _BIAS << _MANTISSA_BITS).view(np.float64)
    value = np.float32(np.int32(significand) * step)
    if magnitude > f.largest:
        value = np.float32(math.inf if f.has_infinity and magnitude == f.infinity else math.nan)
    if f.nan_is_negative_zero and is_negative and magnitude == 0:
        value = np.float32(math.nan)
    return -value if is_negative else value


def encode(bits: int, f: Constants) -> int:
    """The code nearest to the float64 that has these bits."""
    magnitude, is_negative = bits & _MAGNITUDE, bits < 0
    exponent = max(magnitude >> _MANTISSA_BITS, 1)
    significand = magnitude - (exponent - 1 << _MANTISSA_BITS)
    field = exponent - _BIAS + f.bias
    # A subnormal keeps fewer bits. A shift of 62 already drops them all.
    dropped = min(_MANTISSA_BITS - f.mantissa_bits + max(f.lowest_field - field, 0), 62)
    code = (max(field, f.lowest_field) - 1 << f.mantissa_bits) + (significand >> dropped)
    rest, half = significand & (1 << dropped) - 1, 1 << dropped - 1
    code = max(code + (rest + ((code | f.ties_away) & 1) > half), 0)
    if f.flushes and field < f.lowest_field:
        code = 0

    if magnitude > _INFINITY:
        return f.minus_nan if is_negative else f.nan
    if code > f.largest or (is_negative and magnitude != 0 and not f.sign_mask):
        return f.minus_infinity if is_negative else f.infinity
    if magnitude == 0 or (code == 0 and f.lowest_field):
        return f.minus_zero if is_negative else f.zero
    return code | f.sign_mask if is_negative else code

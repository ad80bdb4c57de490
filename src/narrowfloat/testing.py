"""Comparing results in units in the last place (ulps): steps between a format's values."""

from numpy.typing import ArrayLike

import numpy as np

from ._bits import to_bits
from ._formats import Array, layout_of, twin

__all__ = ["assert_max_ulp", "ulp_distance"]

_WORST_SHOWN = 5


def _in_one_format(a: ArrayLike, b: ArrayLike) -> tuple[Array, ...]:
    arrays = np.asarray(a), np.asarray(b)
    narrow = {twin(array.dtype) for array in arrays} - {None}
    if len(narrow) != 1:
        raise TypeError(
            "one array must have a narrow format, and the other that format or a wider dtype; "
            f"got {arrays[0].dtype} and {arrays[1].dtype}"
        )
    (dtype,) = narrow
    with np.errstate(all="ignore"):
        return np.broadcast_arrays(*(array.astype(dtype, copy=False) for array in arrays))


def _position(x: Array) -> Array:
    """Counts values upward from zero, which both zeros share."""
    layout = layout_of(x.dtype)
    negative, magnitude = np.divmod(
        to_bits(x).astype(np.int32), 1 << layout.exponent_bits + layout.mantissa_bits
    )
    return np.where(negative, -magnitude - (layout.subnormals == "none"), magnitude)


def ulp_distance(a: ArrayLike, b: ArrayLike) -> Array:
    """The number of steps between `a` and `b`, element-wise, as float64.

    An operand of a wider dtype is first rounded to the other's format. Infinity is one step past
    the largest value. Two NaNs are 0 apart; a NaN and a number are infinitely far apart.
    """
    a, b = _in_one_format(a, b)
    nan_a, nan_b = np.isnan(a), np.isnan(b)
    steps = np.abs(_position(a) - _position(b))
    return np.where(nan_a | nan_b, np.where(nan_a & nan_b, 0, np.inf), steps)


def assert_max_ulp(a: ArrayLike, b: ArrayLike, maxulp: float = 1) -> None:
    """Raise AssertionError, showing the worst elements, if any are over `maxulp` steps apart."""
    __tracebackhide__ = True
    if not maxulp >= 0:
        raise ValueError(f"maxulp must be zero or more; got {maxulp!r}")
    shapes = np.shape(a), np.shape(b)
    if shapes[0] != shapes[1] and () not in shapes:
        raise AssertionError(f"shapes differ: {shapes[0]} and {shapes[1]}")
    a, b = _in_one_format(a, b)
    distance = ulp_distance(a, b)
    failures = np.flatnonzero(distance > maxulp)
    if failures.size == 0:
        return

    def show(value: Array) -> str:
        return f"{float(value)!r} (0x{int(to_bits(value)):0{2 * a.itemsize}x})"

    lines = [f"{failures.size} of {a.size} {a.dtype} elements are more than {maxulp} ulp apart:"]
    for flat in failures[np.argsort(-distance.flat[failures], kind="stable")[:_WORST_SHOWN]]:
        at = tuple(map(int, np.unravel_index(flat, a.shape)))
        lines.append(f"  {list(at)}: {show(a[at])} and {show(b[at])}, {distance[at]:g} ulp")
    raise AssertionError("\n".join(lines))

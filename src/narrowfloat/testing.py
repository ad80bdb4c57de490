"""Comparing results in units in the last place (ulps): steps between a format's values."""

import math
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

import numpy as np

from ._exchange.arrays import kernel_input
from ._rounding.cast import cast
from ._types.formats import Array, layout_of, twin

__all__ = ["assert_max_ulp", "ulp_distance"]

_WORST_SHOWN = 5


class _Operand(NamedTuple):
    given: Array
    rounded: Array
    # Counts values upward from zero, which both zeros share. It is NaN for a NaN, and infinite
    # for what lies past the format's range.
    position: Array

    def show(self, at: tuple[int, ...]) -> str:
        value = self.rounded[at]
        if np.isfinite(value) and not np.isfinite(self.position[at]):
            return f"{float(self.given[at])!r} (outside the format)"
        return f"{float(value)!r} (0x{int(_codes(self.rounded)[at]):0{2 * value.itemsize}x})"


def _codes(x: Array) -> Array:
    return x.view(f"u{x.itemsize}")


def _format_of(a: Array, b: Array) -> np.dtype[Any]:
    narrow = {x.dtype for x in (a, b) if twin(x.dtype)}
    if len(narrow) == 1:
        return narrow.pop()
    if not narrow and np.float32 in (a.dtype, b.dtype):
        return np.dtype(np.float32)
    raise TypeError(
        "one array must have a narrow format or float32, and the other the same or a wider dtype; "
        f"got {a.dtype} and {b.dtype}"
    )


def _rounded(x: Array, dtype: np.dtype[Any], saturate: bool) -> Array:
    if dtype != np.float32:
        return cast(x, dtype, saturate=saturate)
    rounded, largest = x.astype(dtype, casting="same_kind"), np.finfo(np.float32).max
    return np.asarray(rounded.clip(-largest, largest)) if saturate else rounded


def _steps_from_zero(x: Array) -> Array:
    magnitude_bits, lacks_zero = 31, False
    if x.dtype != np.float32:
        layout = layout_of(x.dtype)
        magnitude_bits = layout.exponent_bits + layout.mantissa_bits
        lacks_zero = layout.subnormals == "none"
    negative, magnitude = np.divmod(_codes(x).astype(np.int64), 1 << magnitude_bits)
    return np.where(negative, -magnitude - lacks_zero, magnitude)


def _overflow_threshold(dtype: np.dtype[Any]) -> float:
    """Half a step past the largest value, in a format whose casts hide overflow; else infinity."""
    if not np.isfinite(_rounded(np.array(np.inf), dtype, saturate=False)):
        return math.inf
    largest = float(np.finfo(dtype).max)
    return largest + 2.0 ** (math.frexp(largest)[1] - layout_of(dtype).mantissa_bits - 2)


def _operand(given: Array, dtype: np.dtype[Any], saturate: bool) -> _Operand:
    is_ready = given.dtype == dtype and not saturate
    rounded = given if is_ready else _rounded(given, dtype, saturate)
    position = np.where(np.isfinite(rounded), _steps_from_zero(rounded), rounded.astype(np.float64))
    # A format without NaN has turned what it cannot hold into numbers.
    wide = given.astype(np.float64)
    is_lost = np.isnan(wide)
    if not saturate:
        is_outside = abs(wide) >= _overflow_threshold(dtype)
        if np.finfo(dtype).min >= 0:
            is_outside |= wide < 0
        is_lost |= np.isfinite(position) & is_outside
    return _Operand(given, rounded, np.where(is_lost, wide * np.inf, position))


def _compare(a: Array, b: Array, saturate: bool) -> tuple[_Operand, _Operand, Array]:
    dtype = _format_of(a, b)
    a, b = np.broadcast_arrays(a, b)
    a_is_reference = a.dtype != dtype
    with np.errstate(all="ignore"):
        first = _operand(a, dtype, saturate and a_is_reference)
        second = _operand(b, dtype, saturate and not a_is_reference)
        steps = np.abs(first.position - second.position)
    both_nan = np.isnan(first.position) & np.isnan(second.position)
    are_same = both_nan | (first.position == second.position)
    return first, second, np.where(are_same, 0, np.where(np.isnan(steps), np.inf, steps))


def ulp_distance(a: ArrayLike, b: ArrayLike, *, saturate: bool = False) -> Array:
    """Count the steps of a format between the elements of two arrays.

    Parameters
    ----------
    a, b : array_like
        The values to compare. One must have a narrow format or float32, and steps are counted in
        that format. The one with a wider dtype, or else `b`, is the reference, and is first rounded
        to the format.
    saturate : bool, default False
        Count a reference that overflows or is infinite as the largest value. Pass this to test a
        kernel that saturates.

    Returns
    -------
    ndarray of float64
        The counts. A NaN, an infinity and a reference that overflows are infinitely far from every
        number. Two NaNs are 0 apart, and so are the two zeros.

    Raises
    ------
    TypeError
        If neither has a narrow format or float32, or they have two different narrow formats.

    Examples
    --------
    >>> nf.testing.ulp_distance(np.array([1, 2], nf.bf16), [1.001, 2.1]).tolist()
    [0.0, 6.0]
    """
    return _compare(kernel_input(a), kernel_input(b), saturate)[2]


def assert_max_ulp(
    a: ArrayLike, b: ArrayLike, maxulp: float = 1, *, saturate: bool = False
) -> None:
    """Assert that two arrays are at most `maxulp` steps apart, element by element.

    Steps are counted as in `ulp_distance`.

    Parameters
    ----------
    a, b : array_like
        The values to compare. One must have a narrow format or float32, and steps are counted in
        that format. The one with a wider dtype, or else `b`, is the reference, and is first rounded
        to the format.
    maxulp : float, default 1
        The most steps allowed.
    saturate : bool, default False
        Count a reference that overflows or is infinite as the largest value. Pass this to test a
        kernel that saturates.

    Raises
    ------
    AssertionError
        If the shapes differ, or elements are too far apart. The message shows the worst.
    TypeError
        If neither has a narrow format or float32, or they have two different narrow formats.
    ValueError
        If `maxulp` is negative or NaN.

    Examples
    --------
    >>> nf.testing.assert_max_ulp(np.array([1, 2], nf.bf16), [1.001, 2.1], maxulp=1)
    Traceback (most recent call last):
    AssertionError: 1 of 2 bfloat16 elements are more than 1 ulp apart:
      [1]: 2.0 (0x4000) and 2.09375 (0x4006), 6 ulp
    """
    __tracebackhide__ = True
    if not maxulp >= 0:
        raise ValueError(f"maxulp must be zero or more; got {maxulp!r}")
    a, b = kernel_input(a), kernel_input(b)
    if a.shape != b.shape and a.ndim and b.ndim:
        raise AssertionError(f"shapes differ: {a.shape} and {b.shape}")
    first, second, distance = _compare(a, b, saturate)
    failures = np.flatnonzero(distance > maxulp)
    if failures.size == 0:
        return

    lines = [
        f"{failures.size} of {distance.size} {first.rounded.dtype} elements "
        f"are more than {maxulp} ulp apart:"
    ]
    for flat in failures[np.argsort(-distance.flat[failures], kind="stable")[:_WORST_SHOWN]]:
        at = tuple(map(int, np.unravel_index(flat, distance.shape)))
        lines.append(f"  {list(at)}: {first.show(at)} and {second.show(at)}, {distance[at]:g} ulp")
    raise AssertionError("\n".join(lines))

"""Adds up how far one tensor lies from another, a piece at a time."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._types.formats import Array

_WORKING_TYPES = np.float32, np.float64, np.longdouble, np.complex128, np.clongdouble


def working_type(*dtypes: np.dtype[Any]) -> type[Any] | None:
    """The first type that holds all their values; None if some are not numbers."""
    return next((t for t in _WORKING_TYPES if all(np.can_cast(d, t) for d in dtypes)), None)


def _peak(values: Array) -> Any:
    """The largest magnitude, or NaN if there is one."""
    if values.dtype.kind == "c":
        return np.abs(values).max()
    return abs(max(values.max(), -values.min()))


def _norm(values: Array) -> Any:
    squares = np.vecdot(values, values).real
    if 1e-25 < squares < np.inf:
        return np.sqrt(squares, dtype=np.longdouble)
    # The squares may have overflowed, or vanished.
    peak = _peak(values)
    return np.longdouble(peak) * np.linalg.norm(np.abs(values) / peak) if peak else peak


def _integer_errors(a: Array, b: Array) -> Array:
    """Subtracts the high and the low halves apart, since float64 rounds integers above 2^53."""
    high: Array = (a >> 32).astype(np.float64) - (b >> 32)
    low: Array = (a & 0xFFFFFFFF).astype(np.float64) - (b & 0xFFFFFFFF)
    return high * 2.0**32 + low


@dataclass
class Difference:
    """The norms are over the places where both tensors are finite."""

    norm: Any = 0
    error_norm: Any = 0
    max_error: float = 0
    unmatched: int = 0  # the NaNs and infinities that the other tensor does not have there

    def add(self, a: Array, b: Array) -> None:
        """Takes two vectors of numbers, of one length."""
        working = working_type(a.dtype, b.dtype)
        x, y = a.astype(working, copy=False), b.astype(working, copy=False)
        are_long_integers = all(v.dtype.kind in "iu" and v.itemsize == 8 for v in (a, b))
        errors = _integer_errors(a, b) if are_long_integers else x - y
        if not np.isfinite(peak := _peak(errors)):
            finite = np.isfinite(x) & np.isfinite(y)
            agree = (x == y) | (np.isnan(x) & np.isnan(y))
            self.unmatched += int(np.count_nonzero(~finite & ~agree))
            if not finite.any():
                return
            x = x[finite].astype(np.promote_types(x.dtype, np.longdouble))  # x - y may overflow
            errors = x - y[finite]
            peak = _peak(errors)
        self.norm = np.hypot(self.norm, _norm(x))
        if peak:
            self.error_norm = np.hypot(self.error_norm, _norm(errors))
            self.max_error = max(self.max_error, float(peak))

    @property
    def largest(self) -> float:
        return np.inf if self.unmatched else self.max_error

    @property
    def relative(self) -> float:
        if self.unmatched or not np.isfinite(self.error_norm):
            return np.inf
        if not self.error_norm:
            return 0.0
        # Only equal tensors get 0, so that a tolerance of 0 means what it says.
        return max(float(self.error_norm / self.norm), 5e-324) if self.norm else np.inf

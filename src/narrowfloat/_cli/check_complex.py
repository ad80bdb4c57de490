"""What `narrowfloat check` compares for the complex types."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._types.complex_types import COMPLEX_TYPES, PART_NAMES
from .._types.families import peer_of
from .._types.formats import Array, formats
from .check_cases import Case, cast_from, cast_to, of_ufunc

_PAIRED = (np.add, np.subtract, np.multiply, np.divide, np.equal, np.not_equal)
_SINGLE = (np.negative, np.conjugate, np.absolute, np.isnan, np.isfinite, np.sqrt, np.exp)
_SAMPLES = 1 << 17
# A few roundings in float32 move a result by less than this share of itself.
_FLOAT32_ERROR = 3e-7


def _must_be_infinite(ufunc: object, a: Array, b: Array) -> Array:
    """By Annex G of the C standard, in which an infinite part outweighs a NaN in the other."""
    if ufunc is np.divide:
        return np.asarray(np.isinf(a) & np.isfinite(b))
    return np.asarray(np.isinf(np.abs(a) * np.abs(b)))


class SharedComplex:
    """A complex type that ml_dtypes has too."""

    timed_function = np.exp

    def __init__(self, name: str) -> None:
        self.name, self.ours, self.part = name, COMPLEX_TYPES[name], formats[PART_NAMES[name]]
        self.peer: Any = peer_of(self.ours)

    def cases(self) -> Iterator[Case]:
        rng = np.random.default_rng(0)
        a, b = rng.integers(1 << 32, size=(2, _SAMPLES), dtype=np.uint32)
        b[::2] = a[::2] ^ (b[::2] & 0x81FF81FF)  # so that half the pairs are close in size
        b[::16] = a[::16]
        yield cast_to(np.complex64, a)
        yield cast_from(
            rng.integers(1 << 32, size=2 * _SAMPLES, dtype=np.uint32).view(np.complex64)
        )
        yield from (of_ufunc(ufunc, a, b) for ufunc in _PAIRED)
        yield from (of_ufunc(ufunc, a) for ufunc in _SINGLE)

    def _is_part_rounding_of(self, ours: Array, exact: Array) -> Array:
        ends = [(exact * (1 + sign * _FLOAT32_ERROR)).astype(self.part) for sign in (-1, 1)]
        return np.asarray(
            (ours == ends[0]) | (ours == ends[1]) | (np.isnan(ours) & np.isnan(exact))
        )

    def _is_rounding_of(self, ours: Array, exact: Array) -> Array:
        real = self._is_part_rounding_of(ours.real, exact.real)
        return np.asarray(real & self._is_part_rounding_of(ours.imag, exact.imag))

    def documented(
        self, case: Case, inputs: list[Array], ours: Array, theirs: Array
    ) -> dict[str, Any]:
        """For elements that differ: by documented reason, those it explains and we have right."""
        if case.exact in (np.sqrt, np.exp):
            # The peer calls the C++ library, which on Windows does not agree with NumPy.
            rounded = case.exact(inputs[0].astype(np.complex64)).astype(self.ours)
            is_same = ours.view(np.uint32) == rounded.view(np.uint32)
            return {"complex sqrt and exp are NumPy's for complex64, rounded": is_same}
        if case.exact not in (np.multiply, np.divide, np.absolute):
            return {}
        wide = [x.astype(np.complex128) for x in inputs]
        is_right = self._is_rounding_of(ours, case.exact(*wide))
        if case.exact is np.divide:
            # NumPy's division leaves a trace where a part should cancel. These products are exact.
            a, b = wide
            is_right |= self._is_rounding_of(ours, a * b.conj() / (b.real**2 + b.imag**2))
        reasons = {
            "complex *, / and abs take other steps in float32, and do not overflow": is_right
        }
        if case.exact is not np.absolute:
            reasons["a complex infinity stays infinite in * and /, as in C"] = (
                np.isinf(ours) & np.isnan(theirs) & _must_be_infinite(case.exact, *wide)
            )
        return reasons

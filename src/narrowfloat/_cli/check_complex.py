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

    def exhaustive_count(self) -> int:
        return 0

    def exhaustive_cases(self) -> Iterator[Case]:
        return iter(())

    def _is_rounding_of(self, ours: Array, exact: Array) -> Array:
        ends = [(exact * (1 + sign * _FLOAT32_ERROR)).astype(self.part) for sign in (-1, 1)]
        return np.asarray(
            (ours == ends[0]) | (ours == ends[1]) | (np.isnan(ours) & np.isnan(exact))
        )

    def documented(
        self, case: Case, inputs: list[Array], ours: Array, theirs: Array
    ) -> dict[str, Any]:
        """For elements that differ: by documented reason, those it explains and we have right."""
        if case.exact not in (np.multiply, np.divide, np.absolute):
            return {}
        exact = case.exact(*(x.astype(np.complex128) for x in inputs))
        is_right = self._is_rounding_of(ours.real, exact.real)
        is_right &= self._is_rounding_of(ours.imag, exact.imag)
        return {"complex *, / and abs take other steps in float32, and do not overflow": is_right}

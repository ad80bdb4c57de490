"""What `narrowfloat check` compares for the narrow integers: every code, and every pair."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._types.families import peer_of
from .._types.formats import Array
from .._types.iinfo import iinfo
from .._types.integers import integers
from .check_cases import COMPARISONS, Case, cast_from, cast_to, of_ufunc

_ARITHMETIC = (np.add, np.subtract, np.multiply, np.floor_divide, np.remainder)
_INTEGERS = (np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64)
_FLOATS = (np.float16, np.float32, np.float64)


class SharedInteger:
    """A narrow integer that ml_dtypes has too."""

    timed_function = None

    def __init__(self, name: str) -> None:
        self.name, self.ours = name, integers[name]
        self.peer: Any = peer_of(self.ours)
        self.limits = iinfo(self.ours)
        self.codes = np.arange(1 << self.limits.bits, dtype=np.uint8)

    def cases(self) -> Iterator[Case]:
        yield from (cast_to(target, self.codes) for target in (np.bool_, *_INTEGERS, *_FLOATS))
        whole = np.arange(-300, 300)
        yield from (cast_from(whole.astype(source)) for source in (np.bool_, *_INTEGERS))
        quarters = np.concatenate([whole / 4, [np.inf, -np.inf, np.nan]])
        yield from (cast_from(quarters.astype(source)) for source in _FLOATS)
        a, b = np.repeat(self.codes, len(self.codes)), np.tile(self.codes, len(self.codes))
        yield from (of_ufunc(ufunc, a, b) for ufunc in _ARITHMETIC + COMPARISONS)

    def documented(
        self, case: Case, inputs: list[Array], ours: Array, theirs: Array
    ) -> dict[str, Any]:
        """For elements that differ: by documented reason, those it explains and we have right."""
        if case.takes_codes or inputs[0].dtype.kind != "f":
            return {}
        whole = np.trunc(inputs[0])
        fits = (whole >= self.limits.min) & (whole <= self.limits.max)
        return {"NaN or out of range to an integer gives 0": ~fits & (ours.astype(np.int8) == 0)}

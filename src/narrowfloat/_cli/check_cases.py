"""What `narrowfloat check` compares, and which differences are documented."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._types.formats import Array, formats, layout_of, peers

ARITHMETIC = _BY_SCALAR = (np.add, np.subtract, np.multiply, np.divide)
COMPARISONS = (np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal)
_PAIRED = (np.maximum, np.minimum, *COMPARISONS)
_SINGLE = (np.sqrt, np.square, np.negative, np.absolute, np.isnan, np.isinf, np.isfinite)
_FUNCTIONS = (np.exp, np.log, np.tanh, np.sin, np.cos, np.reciprocal, np.floor, np.rint)
_SAMPLES = 1 << 18
_CHUNK = 1 << 20


class Case(NamedTuple):
    name: str
    # Takes a scalar type, ours or the peer's, and the inputs.
    call: Callable[..., Array]
    inputs: tuple[Array, ...]
    takes_codes: bool
    # The result before rounding, from the inputs as long double or float64.
    exact: Callable[..., Array]
    has_true_scalar: bool = False


def of_ufunc(ufunc: np.ufunc, *codes: Array) -> Case:
    return Case(ufunc.__name__, lambda _, *inputs: ufunc(*inputs), codes, True, ufunc)


def _with_scalar(ufunc: np.ufunc, scalar: float, codes: Array) -> Case:
    def exact(x: Array) -> Array:
        result: Array = ufunc(x, scalar)
        # A float64 result of few bits may be a tie where the true one lies just beside it.
        for i in np.flatnonzero(np.isfinite(result) & (result.view(np.uint64) << 32 == 0)):
            error = ufunc(Fraction(x[i]), Fraction(scalar)) - Fraction(result[i])
            result[i] = np.nextafter(result[i], np.inf * np.sign(error)) if error else result[i]
        return result

    name = f"{ufunc.__name__} by {scalar}"
    return Case(name, lambda _, x: ufunc(x, scalar), (codes,), True, exact, has_true_scalar=True)


def cast_from(values: Array) -> Case:
    return Case(
        f"from {values.dtype}", lambda dtype, x: x.astype(dtype), (values,), False, np.positive
    )


def cast_to(target: type, codes: Array) -> Case:
    return Case(f"to {np.dtype(target)}", lambda _, x: x.astype(target), (codes,), True, np.trunc)


class SharedFormat:
    """A format that ml_dtypes has too; for float16, NumPy."""

    timed_function = np.exp

    def __init__(self, name: str) -> None:
        self.ours = formats[name]
        self.name, self.peer, self.layout = name, peers[name], layout_of(name)
        self.codes = np.arange(1 << self.layout.bits).astype(self.layout.code_dtype)

    @cached_property
    def sizes(self) -> Array:
        """The finite magnitudes by the peer's decoding, and the one that would come next."""
        values = self.codes.view(self.peer).astype(np.float64)
        sizes = np.unique(np.abs(values[np.isfinite(values)]))
        return np.append(
            sizes, sizes[-1] + 2.0 ** (np.floor(np.log2(sizes[-1])) - self.layout.mantissa_bits)
        )

    def _boundaries(self, dtype: type) -> Array:
        points: Array = np.concatenate(
            [self.sizes, (self.sizes[1:] + self.sizes[:-1]) / 2, [0, np.inf]]
        ).astype(dtype)
        points = np.concatenate([points, np.nextafter(points, 0), np.nextafter(points, np.inf)])
        return np.concatenate([points, -points, np.array([np.nan, -np.nan], dtype)])

    def cases(self) -> Iterator[Case]:
        rng = np.random.default_rng(0)
        for target in (np.float32, np.float64, np.int32, np.uint8, np.bool_):
            yield cast_to(target, self.codes)
        yield cast_from(rng.integers(1 << 32, size=_SAMPLES, dtype=np.uint32).view(np.float32))
        for source in (np.float32, np.float64):
            yield cast_from(self._boundaries(source))
        whole = self._boundaries(np.float64)
        whole = whole[np.abs(whole) < 2**62].astype(np.int64)
        yield cast_from(np.concatenate([whole - 1, whole, whole + 1]))

        if self.layout.bits <= 8:
            a, b = np.repeat(self.codes, len(self.codes)), np.tile(self.codes, len(self.codes))
        else:
            a, b = rng.choice(self.codes, (2, _SAMPLES))
            b[::2] = a[::2] ^ (b[::2] & 0x87FF)  # so that half the pairs are close in size
        yield from (of_ufunc(ufunc, a, b) for ufunc in ARITHMETIC + _PAIRED)
        yield from (of_ufunc(ufunc, self.codes) for ufunc in _SINGLE)
        yield from (of_ufunc(ufunc, self.codes) for ufunc in _FUNCTIONS)
        # Formats of 16 bits take only a scalar below the smallest normal at its true value.
        tiny = float(np.finfo(formats[self.name]).smallest_normal) * 0.3
        for scalar in (tiny, 0.3, 1.7) if self.layout.bits <= 8 else (tiny,):
            yield from (_with_scalar(ufunc, scalar, self.codes) for ufunc in _BY_SCALAR)

    def exhaustive_count(self) -> int:
        return (1 << 32) * (1 + len(ARITHMETIC) * (self.name == "bfloat16"))

    def exhaustive_cases(self) -> Iterator[Case]:
        for start in range(0, 1 << 32, _CHUNK):
            bits = np.arange(start, start + _CHUNK, dtype=np.uint32)
            yield cast_from(bits.view(np.float32))
            if self.name == "bfloat16":
                a, b = (bits >> 16).astype(np.uint16), bits.astype(np.uint16)
                yield from (of_ufunc(ufunc, a, b) for ufunc in ARITHMETIC)

    def _is_nearest(self, result: Array, exact: Array) -> Array:
        """Whether no value of the format, nor overflow, is as near to `exact` as `result` is."""
        size = np.abs(exact)
        index = np.searchsorted((self.sizes[1:] + self.sizes[:-1]) / 2, size, "left")
        clear = index == np.searchsorted((self.sizes[1:] + self.sizes[:-1]) / 2, size, "right")
        encodable = (
            (exact != 0) & (index < len(self.sizes) - 1) & (self.layout.signed | (exact > 0))
        )
        return np.asarray(clear & encodable & (result == np.copysign(self.sizes[index], exact)))

    def documented(
        self, case: Case, inputs: list[Array], ours: Array, theirs: Array
    ) -> dict[str, Any]:
        """For elements that differ: by documented reason, those it explains and we have right."""
        wide = [x.astype(np.float64 if case.takes_codes else np.longdouble) for x in inputs]
        exact = case.exact(*wide)
        if ours.dtype.kind in "iu":
            limits = np.iinfo(ours.dtype)
            return {
                "NaN or out of range to an integer gives 0": (ours == 0)
                & ~((exact >= limits.min) & (exact <= limits.max))
            }
        if ours.dtype.type is not formats[self.name]:
            return {}
        ours, theirs = ours.astype(np.float64), theirs.astype(np.float64)
        if case.has_true_scalar:
            cast = exact.astype(self.peer).astype(np.float64)
            is_cast = (ours == cast) | (np.isnan(ours) & np.isnan(cast))
            is_right = is_cast | self._is_nearest(ours, exact)
            return {"a Python scalar counts at its true value": is_right}
        both_zero = (ours == 0) & (theirs == 0)
        return {
            "the peer rounds twice, through float32": self._is_nearest(ours, exact),
            "a computed NaN gives +0 in a format without NaN": both_zero
            & np.isnan(exact)
            & case.takes_codes,
            "np.float16 takes the first of two zeros, we the second": both_zero
            & (self.name == "float16")
            & (case.exact in (np.maximum, np.minimum)),
        }

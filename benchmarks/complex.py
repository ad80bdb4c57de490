"""The complex types, against ml_dtypes."""

from collections.abc import Callable, Iterator
from functools import partial

import ml_dtypes

import narrowfloat as nf
import numpy as np

from .timing import Row

NAMES = ("complex32", "bcomplex32")
ARITHMETIC = "add subtract multiply divide absolute conjugate negative equal not_equal"
FUNCTIONS = "square reciprocal sqrt exp log sin maximum less isnan"


def _values(size: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).normal(size=2 * size).view(np.complex128)


def _rows(group: str, label: str, size: int, prepare: Callable[[type], partial]) -> Iterator[Row]:
    for name in NAMES:
        calls = {"ours": prepare(getattr(nf, name)), "ml_dtypes": prepare(getattr(ml_dtypes, name))}
        yield Row(group, f"{label} {name}", size, calls)


def casts(size: int) -> Iterator[Row]:
    values = _values(size, 0)

    def narrowing(source: np.ndarray, dtype: type) -> partial:
        return partial(source.astype, dtype)

    def widening(target: type, dtype: type) -> partial:
        return partial(values.astype(dtype).astype, target)

    for source in (values.astype(np.complex64), values, values.real.astype(np.float32)):
        yield from _rows("complex casts", f"{source.dtype} to", size, partial(narrowing, source))
    for target in (np.complex64, np.complex128):
        yield from _rows("complex casts", f"{target.__name__} of", size, partial(widening, target))


def ufuncs(size: int) -> Iterator[Row]:
    operands = [_values(size, seed) for seed in (0, 1)]

    def call(ufunc: np.ufunc, dtype: type) -> partial:
        return partial(ufunc, *(each.astype(dtype) for each in operands[: ufunc.nin]))

    for group, names in (("complex arithmetic", ARITHMETIC), ("complex functions", FUNCTIONS)):
        for name in names.split():
            yield from _rows(group, name, size, partial(call, getattr(np, name)))

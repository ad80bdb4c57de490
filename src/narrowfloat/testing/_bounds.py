"""How far rounding can take a matrix product from its exact value.

A rounding loses a small part of the total so far. The textbook bound takes every such total to be
`|a| @ |b|`, which hides a missing step once the inner axis is long. The bound here follows the true
totals instead, a stretch of the inner axis at a time, and uses `|a| @ |b|` within each stretch.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .._gpus.units import MatrixUnit
from .._types.formats import Array
from .._types.limits import finfo


class Side(NamedTuple):
    """One factor, as float64 matrices of one shape."""

    values: Array
    magnitudes: Array  # a subnormal loses as much as the smallest normal value, and counts as it
    scales: Array

    def part(self, rows: slice, columns: slice) -> "Side":
        return Side(*(each[..., rows, columns] for each in self))


class ShortTotal(NamedTuple):
    """A matrix unit's total that has fewer bits than float32."""

    mode: MatrixUnit.Mode
    dtype: np.dtype[Any]
    run: int | None  # it starts again from zero after this many products


class Adder(NamedTuple):
    """How the products were added."""

    total: np.dtype[Any]
    loss: float  # the most that adding one product loses, as a part of the total
    stretch: int  # longer is faster, and gives a looser bound
    short: ShortTotal | None = None


class Bound(NamedTuple):
    exact: Array
    error: Array
    may_overflow: Array


def power_below(x: Array) -> Array:
    """The greatest power of two that is at most `x`, which is a positive float64."""
    return (x.view(np.int64) & 0x7FF << 52).view(np.float64)


class _RunningSum:
    """`reach` is the largest magnitude of a sum that ends here, wherever it began."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.exact, self.error, self.reach, self._lowest, self._highest = np.zeros((5, *shape))

    def add(self, term: Array) -> None:
        self.exact += term
        np.minimum(self._lowest, self.exact, out=self._lowest)
        np.maximum(self._highest, self.exact, out=self._highest)
        self.reach = np.maximum(self.exact - self._lowest, self._highest - self.exact)


def _cut_from_group(
    short: ShortTotal, left: Side, right: Side, totals: Array
) -> tuple[Array, Array]:
    """The most that a unit cuts from a group's terms and their sum, and where that may overflow."""
    mode, limits = short.mode, finfo(short.dtype)
    no_product_above = np.sqrt(np.square(left.magnitudes) @ np.square(right.magnitudes))
    greatest = np.maximum(totals, no_product_above)
    scales = left.scales[..., :1] * right.scales[..., :1, :]
    unscaled = np.fmax(greatest / scales, float(limits.smallest_normal))
    # Cuts move toward zero, so those from positive and from negative products work against each
    # other, and only the larger party counts. The total so far is one more term.
    surplus = np.abs(np.sign(left.values) @ np.sign(right.values))
    terms = (left.values.shape[-1] + surplus) / 2 + 1
    loss = terms * 2.0**-mode.fraction_bits + (2.0**-mode.kept_bits + float(limits.eps) / 2)
    return loss * power_below(unscaled) * scales, unscaled > float(limits.max)


def bound_product(left: Side, right: Side, adder: Adder, shape: tuple[int, ...]) -> Bound:
    """It holds however the inner axis is split into runs that are summed by themselves."""
    limits = finfo(adder.total)
    whole = run = _RunningSum(shape)
    may_overflow = np.zeros(shape, bool)
    for start in range(0, left.values.shape[-1], adder.stretch):
        stretch = slice(start, start + adder.stretch)
        a, b = left.part(slice(None), stretch), right.part(stretch, slice(None))
        term, count = a.values @ b.values, a.values.shape[-1]
        peak = whole.reach + whole.error + a.magnitudes @ b.magnitudes
        may_overflow |= peak > float(limits.max)
        whole.add(term)
        # Besides the additions, each product and its two factors may be rounded.
        whole.error += peak * math.expm1((count + 3) * math.log1p(adder.loss))
        whole.error += 2 * count * float(limits.smallest_normal)
        if short := adder.short:
            if start == 0 or (short.run and start % short.run == 0):
                run = _RunningSum(shape)
            before = run.reach
            run.add(term)
            cut, overflows = _cut_from_group(short, a, b, np.maximum(before, run.reach) + run.error)
            run.error += cut
            whole.error += cut
            may_overflow |= overflows
    return Bound(whole.exact, whole.error, may_overflow)

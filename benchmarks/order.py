"""Medians, percentiles, histograms and the like, as whole calls."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch

import numpy as np

from .elementwise import SIXTEEN_BIT
from .operands import Operand
from .timing import Row

_WHOLE = [100, 10_000, 4_000_000]
_MATRICES = [(10, 10), (1000, 1000), (100_000, 3), (20_000, 64), (64, 20_000)]


def _row(label: str, x: Operand, call: Callable[[Any], Any], in_torch: Callable[[Any], Any]) -> Row:
    calls = {
        "ours": partial(call, x.ours),
        "torch": partial(in_torch, x.torch),
        "float32": partial(call, x.ours.astype(np.float32)),
        "ml_dtypes": partial(call, x.ml_dtypes),
    }
    return Row("whole calls", f"{label} of {x.ours.shape} {x.name}", x.ours.size, dict(calls))


def _quantile_rows(x: Operand, axis: int | None) -> Iterator[Row]:
    where, dim = ("", {}) if axis is None else (f"(axis={axis})", {"dim": axis})
    # torch.median does less: it gives the lower of the two middle values.
    yield _row(f"median{where}", x, partial(np.median, axis=axis), partial(torch.median, **dim))
    percentile = partial(np.percentile, q=90, axis=axis)
    yield _row(f"percentile{where}", x, percentile, partial(torch.quantile, q=0.9, **dim))


def order_statistics() -> Iterator[Row]:
    for name in SIXTEEN_BIT:
        for size in _WHOLE:
            x = Operand.normal(size, name)
            yield from _quantile_rows(x, None)
            histogram = partial(np.histogram, bins=256)
            yield _row("histogram", x, histogram, partial(torch.histogram, bins=256))
            yield _row("unique", x, np.unique, torch.unique)
        for shape in _MATRICES:
            x = Operand.normal(shape, name)
            for axis in (0, 1):
                yield from _quantile_rows(x, axis)
                argmax = partial(np.argmax, axis=axis)
                yield _row(f"argmax(axis={axis})", x, argmax, partial(torch.argmax, dim=axis))

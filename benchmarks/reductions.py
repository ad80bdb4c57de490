"""Reductions and sorts."""

from collections.abc import Callable, Iterator
from functools import partial

import torch

import numpy as np

from .elementwise import SIXTEEN_BIT, bind
from .operands import Operand, memory_read
from .timing import Row


def reduction_row(group: str, method: str, x: Operand, axis: int | None = None) -> Row:
    options = {} if axis is None else {"axis": axis}
    torch_method = "a" + method if method in ("max", "min") and axis is not None else method
    if method == "cumsum":
        options = {"axis": axis or 0}
    makers = {
        "ours": lambda: partial(getattr(x.ours, method), **options),
        "ml_dtypes": lambda: partial(getattr(x.ml_dtypes, method), **options),
        "torch": lambda: partial(getattr(x.torch, torch_method), *options.values()),
        "numkong": lambda: partial(getattr(x.numkong, method), **options),
    }
    label = f"{method}{'' if axis is None else f'(axis={axis}) of {x.ours.shape}'} {x.name}"
    return Row(group, label, x.ours.size, bind(makers) | {"memory": memory_read(x.ours.nbytes)})


def reductions(size: int) -> Iterator[Row]:
    side = int(size**0.5)
    for name in ("float8_e5m2", "float6_e2m3fn", "float6_e3m2fn"):
        yield reduction_row("sum to float32", "sum", Operand.normal(size, name))
    for name in (*SIXTEEN_BIT, "float8_e4m3fn"):
        x, matrix = Operand.normal(size, name), Operand.normal((side, side), name)
        sums = "sum max argmax" if name == "bfloat16" else "sum to float32"
        yield reduction_row(sums, "sum", x)
        for axis in (0, 1):
            yield reduction_row(sums, "sum", matrix, axis)
        if name in SIXTEEN_BIT:
            yield reduction_row("sum max argmax", "max", x)
            yield reduction_row("sum max argmax", "argmax", x)


# Small, large, tall and wide.
WHOLE_SHAPES = [
    (48, 50),
    (300, 300),
    (3000, 3100),
    (300_000, 3),
    (60_000, 17),
    (20_000, 64),
    (5, 200_000),
]


def whole_calls() -> Iterator[Row]:
    """Against NumPy in float32 too, which is what users fall back on."""

    def row(function: Callable, in_torch: Callable, x: Operand, axis: int | None) -> Row:
        calls = {
            side: partial(function, array, axis=axis)
            for side, array in [
                ("ours", x.ours),
                ("float32", x.ours.astype(np.float32)),
                ("ml_dtypes", x.ml_dtypes),
            ]
        }
        calls["torch"] = partial(in_torch, x.torch, dim=axis)
        label = f"{function.__name__}(axis={axis}) of {x.ours.shape} {x.name}"
        return Row("whole calls", label, x.ours.size, calls)

    for name in SIXTEEN_BIT:
        yield row(np.ndarray.sum, torch.sum, Operand.normal(100, name), None)
        for shape in WHOLE_SHAPES:
            x = Operand.normal(shape, name)
            for axis in (0, 1):
                yield row(np.sum, torch.sum, x, axis)
                yield row(np.max, torch.amax, x, axis)
                yield row(np.std, partial(torch.std, correction=0), x, axis)
                yield row(np.cumsum, torch.cumsum, x, axis)
            if shape in WHOLE_SHAPES[:3]:
                for axis in (None, 1):
                    yield row(np.linalg.norm, torch.linalg.vector_norm, x, axis)


def sorts(size: int) -> Iterator[Row]:
    for name in SIXTEEN_BIT:
        x = Operand.normal(size, name)
        for function, options in [("sort", {}), ("argsort", {"stable": True})]:
            calls = {
                side: partial(getattr(library, function), getattr(x, side), **options)
                for side, library in [("ours", np), ("ml_dtypes", np), ("torch", torch)]
            }
            yield Row("sort", f"{function} {name}", size, calls)

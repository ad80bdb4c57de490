"""Reductions and sorts."""

from collections.abc import Iterator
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
    for name in (*SIXTEEN_BIT, "float8_e4m3fn"):
        x, matrix = Operand.normal(size, name), Operand.normal((side, side), name)
        sums = "sum max argmax" if name == "bfloat16" else "sum to float32"
        yield reduction_row(sums, "sum", x)
        for axis in (0, 1):
            yield reduction_row(sums, "sum", matrix, axis)
        if name in SIXTEEN_BIT:
            yield reduction_row("sum max argmax", "max", x)
            yield reduction_row("sum max argmax", "argmax", x)


def sorts(size: int) -> Iterator[Row]:
    for name in SIXTEEN_BIT:
        x = Operand.normal(size, name)
        for function, options in [("sort", {}), ("argsort", {"stable": True})]:
            calls = {
                side: partial(getattr(library, function), getattr(x, side), **options)
                for side, library in [("ours", np), ("ml_dtypes", np), ("torch", torch)]
            }
            yield Row("sort", f"{function} {name}", size, calls)

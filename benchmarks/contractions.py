"""Whole calls of np.dot and its kin, and transposing copies."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch

import narrowfloat as nf
import numpy as np

from .elementwise import SIXTEEN_BIT
from .operands import Operand
from .timing import Row

Function = Callable[..., Any]
Shape = tuple[int, ...]

DOTS = [
    ((100,), (100,)),
    ((1 << 20,), (1 << 20,)),
    ((8, 8), (8, 8)),
    ((64, 64), (64, 64)),
    ((512, 512), (512, 512)),
    ((2048, 2048), (2048,)),
    ((100_000, 3), (3, 3)),
]
EINSUMS = [
    ("i,i", (100,), (100,)),
    ("ij,jk", (16, 16), (16, 16)),
    ("ij,kj", (512, 512), (512, 512)),
    ("ij,ij->i", (1024, 1024), (1024, 1024)),
    ("ij,ij->j", (1024, 1024), (1024, 1024)),
    ("ij,ij->i", (100_000, 3), (100_000, 3)),
    ("bhqd,bhkd->bhqk", (2, 8, 128, 64), (2, 8, 128, 64)),
    ("i,j", (1024,), (1024,)),
    ("i,ij,j", (1024,), (1024, 1024), (1024,)),
]
CONVOLUTIONS = [((100,), (5,)), ((100_000,), (5,)), ((100_000,), (64,)), ((4096,), (4096,))]
TRANSPOSED = [
    (10, 10),
    (32, 32),
    (256, 256),
    (1000, 1000),
    (4096, 4096),
    (100_000, 3),
    (3, 100_000),
]


def whole_call(
    label: str, in_numpy: Function, in_torch: Function | None, name: str, *shapes: Shape
) -> Row:
    operands = [Operand.normal(shape, name, seed) for seed, shape in enumerate(shapes)]
    calls = {
        "ours": partial(in_numpy, *(x.ours for x in operands)),
        "float32": partial(in_numpy, *(x.ours.astype(np.float32) for x in operands)),
        "ml_dtypes": partial(in_numpy, *(x.ml_dtypes for x in operands)),
    }
    if in_torch:
        calls["torch"] = partial(in_torch, *(x.torch for x in operands))
    label = f"{label} of {', '.join(map(str, shapes))} {name}"
    return Row("whole calls", label, max(x.ours.size for x in operands), calls)


def contractions() -> Iterator[Row]:
    for name in SIXTEEN_BIT:
        for shapes in DOTS:
            yield whole_call("dot", np.dot, torch.matmul, name, *shapes)
        for subscripts, *operands in EINSUMS:
            ours, theirs = partial(np.einsum, subscripts), partial(torch.einsum, subscripts)
            yield whole_call(f"einsum {subscripts}", ours, theirs, name, *operands)
        for shapes in CONVOLUTIONS:
            yield whole_call("convolve", np.convolve, None, name, *shapes)


def against_float32() -> Iterator[Row]:
    """Calls for which float32 has a special route, with the same call in float32 as reference."""

    def row(label: str, function: Function, name: str, *shapes: Shape) -> Row:
        rng = np.random.default_rng(0)
        ours = [rng.normal(0, 1.5, shape).astype(getattr(nf, name)) for shape in shapes]
        calls = {
            "ours": partial(function, *ours),
            "reference": partial(function, *(x.astype(np.float32) for x in ours)),
        }
        label = f"{label} of {', '.join(map(str, shapes))} {name}"
        return Row("against float32", label, ours[0].size, dict(calls))

    for shapes in [((600, 700), (700, 600)), ((600, 700), (700,)), ((600,), (600, 700))]:
        yield row("@", np.matmul, "int4", *shapes)
    for name in (*SIXTEEN_BIT, "float8_e4m3fn"):
        yield row("dot(x, x.T)", lambda x: np.dot(x, x.T), name, (300, 260))
        yield row("x.T @ x", lambda x: x.T @ x, name, (300, 260))
        yield row("vecdot", np.vecdot, name, (1000, 256), (1000, 256))
        for kth in (-10, 30_000):
            yield row(f"argpartition({kth})", partial(np.argpartition, kth=kth), name, (65_536,))
        for function in (np.sum, np.max, np.argmax):
            yield row(f"{function.__name__}(axis=1)", partial(function, axis=1), name, (30_000, 3))


def transposed_copies() -> Iterator[Row]:
    for name in SIXTEEN_BIT:
        for shape in TRANSPOSED:
            yield whole_call(
                "transposed copy", lambda x: x.T.copy(), lambda x: x.T.contiguous(), name, shape
            )

"""Every type through every ufunc, cast and reduction; and layouts that suit no kernel."""

import itertools
import operator
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch

import narrowfloat as nf
import numpy as np

from .elementwise import bind, cast_rows, ufunc_rows
from .operands import Operand, our_dtype, peer_dtype
from .reductions import reduction_row
from .timing import Row

_BUILTIN = list(nf.formats)
_INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (1, 2, 4)]
_COMPLEX = ["complex32", "bcomplex32"]
_PLAIN = ["bool", "int8", "uint8", "int32", "int64", "float32", "float64", "complex64"]


def _beside_ml_dtypes(group: str, function: Any, name: str, size: int, inputs: int) -> Row:
    positive = function is np.power  # integers have no negative powers
    xs = [Operand.normal(size, name, seed, positive) for seed in range(inputs)]
    calls = {s: partial(function, *(getattr(x, s) for x in xs)) for s in ("ours", "ml_dtypes")}
    return Row(group, f"{function.__name__} {name}", size, calls)


def ufuncs(size: int) -> Iterator[Row]:
    found = {f for f in vars(np).values() if isinstance(f, np.ufunc) and f.signature is None}
    on_floats = [
        f for f in found if f.nout == 1 and any(t.startswith(("e->", "ee->")) for t in f.types)
    ]
    for ufunc in [*sorted(on_floats, key=lambda f: f.__name__), nf.fma]:
        for name in _BUILTIN:
            yield from ufunc_rows("sweep: ufuncs", ufunc, name, size, with_out=False)
    for names, code in [(_INTEGERS, "b"), (_COMPLEX, "F")]:
        for ufunc in sorted(found, key=lambda f: f.__name__):
            if any(t.startswith(code * ufunc.nin + "->") for t in ufunc.types):
                for name in names:
                    yield _beside_ml_dtypes("sweep: ufuncs, others", ufunc, name, size, ufunc.nin)


def casts(size: int) -> Iterator[Row]:
    for source, target in itertools.permutations(_BUILTIN + _INTEGERS + _COMPLEX + _PLAIN, 2):
        pair = {source, target}
        if not pair <= set(_PLAIN):
            group = "sweep: casts" if pair <= {*_BUILTIN, *_PLAIN} else "sweep: casts, others"
            yield next(cast_rows(group, source, target, size))


def reductions(size: int) -> Iterator[Row]:
    side = int(size**0.5)
    for name in _BUILTIN:
        x = Operand(1 + Operand.normal(size, "float32").ours / 4, name)
        for method in ("sum", "prod", "cumsum", "mean", "std", "max", "argmin", "any", "nonzero"):
            yield reduction_row("sweep: reductions", method, x)
        for method, axis in itertools.product(("sum", "max", "argmax"), (0, 1)):
            yield reduction_row(
                "sweep: reductions", method, Operand.normal((side, side), name), axis
            )
    for name in _INTEGERS + _COMPLEX:
        x = Operand.normal(size, name)
        for method in ("sum", "prod", "cumsum", "mean", "max", "argmin", "any", "nonzero"):
            yield reduction_row("sweep: reductions, others", method, x)


# NumPy's functions of one vector, and of two.
_OF_ONE = """
    all argsort argwhere around average count_nonzero cumprod diff flip gradient histogram
    isposinf linalg.norm median nan_to_num nanmax nanmean nanstd nansum ptp sort trapezoid
    unique var
"""
_OF_TWO = "allclose array_equal dot inner isin searchsorted vdot vecdot"


def numpy_functions(size: int) -> Iterator[Row]:
    for inputs, functions in enumerate((_OF_ONE, _OF_TWO), 1):
        for function in map(operator.attrgetter, functions.split()):
            for name in ("bfloat16", "float16", "float8_e4m3fn", "int4"):
                yield _beside_ml_dtypes("sweep: NumPy", function(np), name, size, inputs)


def _with_special(x: Operand, value: float) -> Operand:
    return Operand(np.where(x.ours > 0, value, x.ours.astype(np.float32)), x.name)


# Each takes a library (NumPy or torch) and two square matrices, and gives a function and its
# arguments.
_LAYOUTS: dict[str, Callable[[Any, Any, Any], tuple]] = {
    "every second + every second": lambda xp, a, b: (xp.add, a[:, ::2], b[:, ::2]),
    "every seventh + every seventh": lambda xp, a, b: (xp.add, a.ravel()[::7], b.ravel()[::7]),
    "matrix + transposed": lambda xp, a, b: (xp.add, a, b.T),
    "matrix + row": lambda xp, a, b: (xp.add, a, b[0]),
    "matrix + column": lambda xp, a, b: (xp.add, a, b[:, :1]),
    "rows of 3 + rows of 3": lambda xp, a, b: (
        xp.add,
        a.reshape(-1, 4)[:, :3],
        b.reshape(-1, 4)[:, :3],
    ),
    "matrix + float32": lambda xp, a, b: (xp.add, a, xp.ones(a.shape, dtype=xp.float32)),
    "matrix / 1e6": lambda xp, a, b: (xp.divide, a, 1e6),
    "matrix > 0": lambda xp, a, b: (xp.greater, a, 0),
    "matrix ** 3": lambda xp, a, b: (xp.pow, a, 3),
    "clip": lambda xp, a, b: (xp.clip, a, -1, 1),
    "where": lambda xp, a, b: (xp.where, xp.zeros(a.shape, dtype=xp.bool), a, b),
    "transposed copy": lambda xp, a, b: (xp.ravel, a.T),
    "copy of rows of 3": lambda xp, a, b: (xp.ravel, a.reshape(-1, 4)[:, :3]),
    "fill": lambda xp, a, b: (xp.full_like, a, 2),
    "concatenate": lambda xp, a, b: (xp.concatenate, (a, b)),
    "take": lambda xp, a, b: (xp.take, a, xp.arange(len(a) ** 2) // 3),
    "sum of rows of 4": lambda xp, a, b: (xp.sum, a.reshape(-1, 4), 1),
    "sum of columns of 4": lambda xp, a, b: (xp.sum, a.reshape(-1, 4), 0),
    "max of rows of 4": lambda xp, a, b: (xp.amax, a.reshape(-1, 4), 1),
    "sort of rows": lambda xp, a, b: (xp.sort, a),
    "median": lambda xp, a, b: (xp.median, a),
    "batch of 4 x 4 products": lambda xp, a, b: (
        xp.matmul,
        a.reshape(-1, 4, 4),
        b.reshape(-1, 4, 4),
    ),
    "dot of vectors": lambda xp, a, b: (xp.dot, a.ravel(), b.ravel()),
    "dot of matrices": lambda xp, a, b: (xp.dot if xp is np else xp.mm, a[:16], b),
    "vecdot of rows": lambda xp, a, b: (xp.linalg.vecdot, a, b),
}


def layouts(size: int) -> Iterator[Row]:
    side = max(int(size**0.5) // 4 * 4, 4)
    libraries = {"ours": np, "ml_dtypes": np, "torch": torch}

    def row(label: str, make: Callable[..., tuple], a: Operand, b: Operand) -> Row:
        def call(side: str) -> partial:
            return partial(*make(libraries[side], getattr(a, side), getattr(b, side)))

        calls = bind({side: partial(call, side) for side in libraries})
        floats = (x.ours.astype(np.float32) for x in (a, b))
        calls["reference"] = partial(*make(np, *floats))
        return Row("sweep: layouts", f"{label} {a.name}", a.ours.size, calls)

    for name in ("bfloat16", "float16", "float8_e4m3fn"):
        a, b = (Operand.normal((side, side), name, seed) for seed in (0, 1))
        for label, make in _LAYOUTS.items():
            yield row(label, make, a, b)
        for kind, value in [
            ("NaNs", np.nan),
            ("subnormals", float(np.finfo(a.ours.dtype).smallest_subnormal)),
        ]:
            special = _with_special(a, value)
            for function in ("multiply", "exp", "sum"):
                arguments = slice(None if function == "multiply" else 1)
                yield row(
                    f"{function} of {kind}",
                    lambda xp, *ab, f=function, s=arguments: (getattr(xp, f), *ab[s]),
                    special,
                    b,
                )
        numbers = a.ours.ravel().tolist()[: 10**6]
        calls = {
            "ours": partial(np.array, numbers, our_dtype(name)),
            "ml_dtypes": partial(np.array, numbers, peer_dtype(name)),
        }
        yield Row("sweep: layouts", f"from a list {name}", len(numbers), calls)

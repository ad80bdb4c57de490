"""Casts, arithmetic, comparisons and functions."""

import operator
from collections.abc import Iterator
from functools import partial
from typing import Any

import numkong
import torch

import narrowfloat as nf
import numpy as np

from .operands import Operand, memory_copy, numkong_dtype, our_dtype, peer_dtype
from .timing import Call, Row

SIXTEEN_BIT = ("bfloat16", "float16")
FP8 = ("float8_e4m3fn", "float8_e5m2")
_TORCH_NAMES = {"power": "pow", "equal": "eq", "rint": "round", "conjugate": "conj_physical"}


def bind(make: dict[str, Call]) -> dict[str, Call]:
    """Have each side make its call, so that timing sees no look-ups. Some lack the format."""
    calls = {}
    for side, maker in make.items():
        try:
            calls[side] = maker()
        except (AttributeError, TypeError, ValueError, NotImplementedError):
            if side == "ours":
                raise
    return calls  # type: ignore[return-value]


def cast_rows(group: str, source: str, target: str, size: int) -> Iterator[Row]:
    x = Operand.normal(size, source, positive=target.endswith(("fnu", "uint8")))
    out = Operand.normal(size, target)
    label, memory = f"{source} to {target}", memory_copy(x.ours.nbytes + out.ours.nbytes)
    fresh = {
        "ours": lambda: partial(x.ours.astype, our_dtype(target)),
        "ml_dtypes": lambda: partial(x.ml_dtypes.astype, peer_dtype(target)),
        "torch": lambda: partial(x.torch.to, getattr(torch, target)),
        "numkong": lambda: partial(x.numkong.astype, numkong_dtype(target)),
    }
    yield Row(group, label, size, bind(fresh) | {"memory": memory})
    into = {
        "ours": lambda: partial(np.copyto, out.ours, x.ours, "unsafe"),
        "ml_dtypes": lambda: partial(np.copyto, out.ml_dtypes, x.ml_dtypes, "unsafe"),
        "torch": lambda: partial(out.torch.copy_, x.torch),
        "numkong": lambda: partial(
            numkong.astype, x.numkong, numkong_dtype(target), out=out.numkong
        ),
    }
    yield Row(group, f"{label}, out=", size, bind(into) | {"memory": memory})


def ufunc_rows(
    group: str, ufunc: np.ufunc, name: str, size: int, with_out: bool = True
) -> Iterator[Row]:
    function = ufunc.__name__
    positive = function.startswith(("log", "sqrt", "rsqrt", "power", "arccosh"))
    xs = [Operand.normal(size, name, seed, positive) for seed in range(ufunc.nin)]
    if function in ("arcsin", "arccos", "arctanh"):
        xs = [Operand(np.tanh(xs[0].ours.astype(np.float32)) * 0.8, name)]
    result = ufunc(*(x.ours for x in xs))
    out = Operand(result, "bool" if result.dtype == bool else name)
    memory = memory_copy(sum(x.ours.nbytes for x in (*xs, out)))
    torch_name = _TORCH_NAMES.get(function, function)
    implementations = {
        "ours": ufunc,
        "ml_dtypes": ufunc if hasattr(np, function) else None,
        "torch": getattr(torch, torch_name, getattr(torch.nn.functional, torch_name, None)),
        "numkong": getattr(numkong, function, None) if function != "fma" else None,
    }

    def call(side: str, into: bool) -> Call:
        options = {"out": getattr(out, side)} if into else {}
        return partial(implementations[side], *(getattr(x, side) for x in xs), **options)

    for into in (False, True)[: 1 + with_out]:
        calls = bind({side: partial(call, side, into) for side in implementations})
        if size == 1 and not into:
            calls["reference"] = partial(ufunc, *(x.ours.astype(np.float32) for x in xs))
        yield Row(group, f"{function} {name}{', out=' * into}", size, calls | {"memory": memory})


def casts(size: int) -> Iterator[Row]:
    for name in (*SIXTEEN_BIT, *FP8):
        yield from cast_rows("cast", "float32", name, size)
        yield from cast_rows("cast", name, "float32", size)
    for pair in [("float64", "bfloat16"), ("bfloat16", "float16"), ("bfloat16", "float8_e4m3fn")]:
        yield from cast_rows("cast", *pair, size)


def _on_bits(call: Any) -> Call:
    """The least that a ufunc can cost on the same arrays: an xor or an inversion of their bits."""
    inputs = [x.view(np.uint16) for x in call.args]
    options = {key: x.view(np.uint16) for key, x in call.keywords.items()}
    return partial(np.bitwise_xor if len(inputs) == 2 else np.invert, *inputs, **options)


def arithmetic(size: int) -> Iterator[Row]:
    for name in (*SIXTEEN_BIT, *FP8):
        group = "arithmetic 16" if name in SIXTEEN_BIT else "arithmetic fp8"
        for ufunc in (np.add, np.subtract, np.multiply, np.divide, np.sqrt, np.square):
            for row in ufunc_rows(group, ufunc, name, size):
                if name in SIXTEEN_BIT and size > 1:
                    row.calls["reference"] = _on_bits(row.calls["ours"])
                yield row
        x = Operand.normal(size, name)
        sides = ("ours", "ml_dtypes", "torch", "numkong")
        calls = bind({s: lambda s=s, x=x: partial(operator.mul, getattr(x, s), 1.5) for s in sides})
        yield Row(group, f"x * 1.5 {name}", size, calls)


def signs_and_extremes(size: int) -> Iterator[Row]:
    for name in SIXTEEN_BIT:
        for ufunc in (np.negative, np.absolute, np.maximum, np.isnan):
            yield from ufunc_rows("sign, maximum", ufunc, name, size)


def comparisons(size: int) -> Iterator[Row]:
    for name in SIXTEEN_BIT:
        for ufunc in (np.less, np.equal):
            yield from ufunc_rows("comparison", ufunc, name, size)


def functions(size: int) -> Iterator[Row]:
    for name in SIXTEEN_BIT:
        for ufunc in (np.exp, np.log, np.tanh, np.sin):
            yield from ufunc_rows("exp log tanh sin", ufunc, name, size)
        for ufunc in (nf.rsqrt, nf.sigmoid, nf.erf, nf.gelu, nf.silu):
            yield from ufunc_rows("activation", ufunc, name, size, with_out=False)
        x = Operand.normal(size, name, positive=True)
        for exponent in (2, 0.5):
            sides = ("ours", "ml_dtypes", "torch")
            calls = {side: partial(pow, getattr(x, side), exponent) for side in sides}
            yield Row("power", f"x ** {exponent} {name}", size, calls)


def scalars() -> Iterator[Row]:
    for name in ("bfloat16", "float8_e4m3fn"):
        for label, make in {
            "a * b": lambda dtype: partial(operator.mul, dtype(1.5), dtype(2)),
            "a + 1.0": lambda dtype: partial(operator.add, dtype(1.5), 1.0),
            "a < b": lambda dtype: partial(operator.lt, dtype(1.5), dtype(2)),
            "float(a)": lambda dtype: partial(float, dtype(1.5)),
            "dtype(1.5)": lambda dtype: partial(dtype, 1.5),
        }.items():
            calls = {"ours": make(our_dtype(name)), "ml_dtypes": make(peer_dtype(name))}
            yield Row("scalar", f"{label} {name}", 1, calls | {"reference": make(np.float32)})

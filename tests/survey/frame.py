"""How a case is written, and how it is judged.

A namespace has CASES, from a name to a case or a list of them, and EXCUSED, from a reason to the
names that take no real numbers. A case calls the function on a `Data`. It runs once on a format and
once on the same values in float64, for every format and every scale.
"""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

from oracle import BUILTIN, raised_flags

import narrowfloat as nf
import numpy as np

SCALES = ("ordinary", "large", "tiny")


@functools.cache
def _magnitudes(model, scale, span):
    """The positive values of a format that make up a scale, with exponents within ±span."""
    sizes = model.ladder[:-1]
    sizes = sizes[(sizes >= 2.0**-span) & (sizes <= 2.0**span) & (model.round(sizes) > 0)]
    low, high = {
        "ordinary": (0.25, 4),
        "large": (sizes[-1] / 8, sizes[-1]),
        "tiny": (sizes[0], sizes[0] * 16),
    }[scale]
    return sizes[(sizes >= low) & (sizes <= high)]


_DRAWS = np.random.default_rng(2024).random((2, 8192))


class Data:
    """Arrays of `dtype` whose values all belong to a format. Each use draws new ones."""

    def __init__(self, model, scale, span, dtype):
        self.model, self.dtype = model, dtype
        self._magnitudes = _magnitudes(model, scale, span)
        self._drawn = 0

    def _draw(self, shape, signed):
        start, self._drawn = self._drawn, self._drawn + math.prod(shape)
        place, sign = _DRAWS[:, start : self._drawn]
        values = self._magnitudes[(place * len(self._magnitudes)).astype(int)]
        return np.where(signed & (sign < 0.4), -values, values).reshape(shape)

    def array(self, *shape):
        return self._draw(shape, self.model.signed).astype(self.dtype)

    def positive(self, *shape):
        return self._draw(shape, False).astype(self.dtype)

    def with_nans(self, *shape):
        """Every fifth value is NaN, if the format has one."""
        values = self._draw(shape, self.model.signed)
        if self.model.nan != "none":
            values.flat[1::5] = np.nan
        return values.astype(self.dtype)

    def increasing(self, count):
        """Up to `count` values, all different."""
        return np.unique(self._draw((count,), self.model.signed)).astype(self.dtype)

    def of(self, values):
        """The format's nearest to these values, whatever the scale."""
        return self.model.round(np.array(values, float), saturate=True).astype(self.dtype)

    scalar = property(lambda self: self.array(1)[0])
    vector = property(lambda self: self.array(12))
    matrix = property(lambda self: self.array(4, 6))
    square = property(lambda self: self.array(4, 4))
    cube = property(lambda self: self.array(2, 4, 4))


@dataclass(frozen=True)
class Case:
    call: Callable  # of the function and a Data
    # From the format's scalar type to that of the floats in the result. None is float32's result.
    result_type: Callable | None
    # The error allowed before the one rounding, as a share of the largest value in the result.
    tolerance: float = 0
    # Keeps the data's exponents within ±span, for a call that works in float32's range.
    span: int = 1000
    # The call fills in zeros, for which a format without zero has its smallest value.
    fills: bool = False


def each(names, cases):
    return dict.fromkeys(names.split(), cases)


def keeps(call, **options):
    """Works element by element, or only chooses elements, or returns no floats at all."""
    return Case(call, lambda ours: ours, **options)


def statistic(call, tolerance=1e-6, **options):
    return Case(call, lambda ours: ours if ours is nf.bf16 else np.float32, tolerance, **options)


def product(call, tolerance=1e-6, **options):
    def result_type(ours):
        return ours if np.dtype(ours).itemsize == 2 else np.float32

    return Case(call, result_type, tolerance, **options)


def as_float32(call, tolerance=1e-5, **options):
    """Has the dtypes that it has for float32."""
    return Case(call, None, tolerance, **options)


def _leaves(result):
    if isinstance(result, list | tuple):
        return [leaf for item in result for leaf in _leaves(item)]
    if isinstance(result, np.ma.MaskedArray):
        mask = np.ma.getmaskarray(result)
        return [mask] if mask.all() else [mask, np.asarray(result)[~mask]]
    return [result]


def _round(values, dtype, model):
    if dtype.type is model.type:
        return model.round_result(values)
    return values.astype(dtype).astype(np.float64)


def _is_rounded_from(actual, exact, error, model):
    values = model.decode(actual) if actual.dtype.type is model.type else actual.astype(np.float64)
    nearest = _round(exact, actual.dtype, model)
    right = (values == nearest) | (np.isnan(values) & np.isnan(nearest))
    if error and not right.all():
        error += float(np.finfo(np.float32).smallest_subnormal) * 4
        low, high = (_round(exact + each, actual.dtype, model) for each in (-error, error))
        right |= (values == low) | (values == high) | ((low <= values) & (values <= high))
    return right.all()


def _compare(actual, exact, in_float32, case, model):
    """What is wrong with one part of a result, if anything."""
    if not isinstance(exact, np.ndarray | np.generic):
        same = actual == exact or (actual != actual and exact != exact)
        return None if same else f"{actual!r}, not {exact!r}"
    if isinstance(exact, np.ndarray) and type(actual) is not type(exact):
        return f"a {type(actual).__name__}, not a {type(exact).__name__}"
    if isinstance(exact, np.generic) and not isinstance(actual, np.generic):
        return f"a {type(actual).__name__}, not a scalar"
    actual, exact = np.asarray(actual), np.asarray(exact)
    if case.result_type is None:
        wanted = np.asarray(in_float32).dtype.type
    else:
        types = {"f": case.result_type(model.type), "c": np.complex64}
        wanted = types.get(exact.dtype.kind, exact.dtype.type)
    if actual.dtype.type is not wanted or actual.shape != exact.shape:
        return f"{actual.dtype}{actual.shape}, not {np.dtype(wanted)}{exact.shape}"
    if case.fills and model.subnormals == "none":
        exact = np.where(exact == 0, model.ladder[0], exact)
    if exact.dtype.kind in "fc":
        error = case.tolerance and case.tolerance * abs(exact[np.isfinite(exact)]).max(initial=0)
        parts = (np.real, np.imag) if exact.dtype.kind == "c" else (np.asarray,)
        right = all(_is_rounded_from(part(actual), part(exact), error, model) for part in parts)
    else:
        right = np.array_equal(actual, exact)
    return None if right else f"{actual.ravel().tolist()}, not {exact.ravel().tolist()}"


def _fits(exact, model):
    """Whether rounding it to the format calls for no warning."""
    if not isinstance(exact, np.ndarray | np.generic) or exact.dtype.kind != "f":
        return True
    lowest = -model.max if model.signed else model.ladder[0]
    return bool(np.all((exact >= lowest) & (exact <= model.max)))


def _faults(function, case, model, scale):
    def run(dtype):
        return _leaves(case.call(function, Data(model, scale, case.span, dtype)))

    flags_of_float64, exact = raised_flags(lambda: run(np.float64))
    in_float32 = exact if case.result_type else run(np.float32)
    try:
        flags, actual = raised_flags(lambda: run(model.type))
    except Exception as error:
        return [repr(error)]
    if len(actual) != len(exact):
        return [f"{len(actual)} results, not {len(exact)}"]
    if flags - flags_of_float64 - {"underflow"} and all(_fits(each, model) for each in exact):
        return [f"a needless warning of {flags}"]
    parts = zip(actual, exact, in_float32, strict=True)
    return [fault for each in parts if (fault := _compare(*each, case, model))]


def check(namespace, name, cases):
    """Fails with a list of the formats and scales on which a function is wrong."""
    function = getattr(namespace, name)
    with np.errstate(all="ignore"):
        faults = [
            f"case {number}, {model}, {scale}: {fault}"
            for number, case in enumerate(cases if isinstance(cases, list) else [cases])
            for model in BUILTIN.values()
            for scale in SCALES
            for fault in _faults(function, case, model, scale)
        ]
    assert not faults, f"{name} has {len(faults)} faults:\n" + "\n".join(faults[:12])


def public_callables(namespace):
    names = getattr(namespace, "__all__", None) or dir(namespace)
    return {name for name in names if name[0] != "_" and callable(getattr(namespace, name))}


def present(namespace, cases):
    """The names of the cases that this version of NumPy has."""
    return sorted(public_callables(namespace) & set(cases))


def check_complete(namespace, cases, excused):
    """Every public callable has a case or a reason, and none has both."""
    named = {name for names in excused.values() for name in names.split()}
    assert not named & set(cases), f"both tested and excused: {sorted(named & set(cases))}"
    missing = public_callables(namespace) - named - set(cases)
    assert not missing, f"neither tested nor excused: {sorted(missing)}"

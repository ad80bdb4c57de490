"""How a library's callables are tried, and how each result is judged.

A survey lists the callables from the library itself. For each, it takes the recipes for arguments
that work on float32, and makes the same calls on our types. Our integers are compared with int64.
"""

import contextlib
import functools
import math
import warnings
from collections.abc import Mapping

import narrowfloat as nf
import numpy as np

TYPES = (nf.bf16, nf.float16, nf.float8_e4m3fn, nf.int4)
# The squares of large values overflow the type, and those of tiny ones underflow. bfloat16 has
# float32's range, so its scales stop short of where float32's own powers would fail.
SCALES = {
    nf.bf16: {"ordinary": 1, "large": 2.0**20, "tiny": 2.0**-20},
    nf.float16: {"ordinary": 1, "large": 2.0**10, "tiny": 2.0**-14},
    nf.float8_e4m3fn: {"ordinary": 1, "large": 2.0**5, "tiny": 2.0**-7},
    nf.int4: {"ordinary": 1},
}
_DRAWS = np.random.default_rng(2024).uniform(-1, 1, 1 << 14)


class Data:
    """Arrays whose values all belong to one of our types. Each use draws new ones."""

    def __init__(self, ours, scale, as_copy):
        self.ours, self.scale, self._drawn = ours, scale, 0
        self.is_integer = issubclass(ours, np.integer)
        self.dtype = ours if not as_copy else np.int64 if self.is_integer else np.float32

    def of(self, values):
        """The type's nearest to these values, whatever the scale."""
        return nf.cast(np.asarray(values, float), self.ours, saturate=True).astype(self.dtype)

    def _draw(self, shape):
        start, self._drawn = self._drawn, self._drawn + math.prod(shape)
        return _DRAWS[start : self._drawn].reshape(shape)

    def array(self, *shape):
        return self.of(self._draw(shape) * (8 if self.is_integer else 4 * self.scale))

    def positive(self, *shape):
        return self.of(
            (abs(self._draw(shape)) * 6 + 1) * (1 if self.is_integer else self.scale / 2)
        )

    def with_nans(self, *shape):
        """Every fifth value is NaN, if the type has one."""
        values = self.array(*shape)
        if not self.is_integer:
            values.flat[1::5] = np.nan
        return values


def leaves(result):
    """The arrays and other values in a result. A survey unwraps its library's own classes first."""
    if isinstance(result, Mapping):
        return leaves([*result.keys(), *result.values()])
    if isinstance(result, list | tuple):
        return [leaf for item in result for leaf in leaves(item)]
    if isinstance(result, np.ma.MaskedArray):
        return [np.ma.getmaskarray(result), result.compressed()]
    if isinstance(result, np.ndarray) and result.dtype == object:
        return leaves(result.tolist())
    return [result]


def _is_number(value):
    if isinstance(value, np.ndarray | np.generic):
        return np.can_cast(value.dtype, np.clongdouble)
    return isinstance(value, int | float | complex)


def _is_close(actual, expected):
    """Within float32's error, or else the expected value rounded once to the result's dtype."""
    is_narrow = actual.dtype.type in TYPES or actual.dtype == np.float16
    wide, exact = actual.astype(complex), expected.astype(complex)
    size = abs(exact[np.isfinite(exact)]).max(initial=0)
    close = np.isclose(wide, exact, rtol=1e-4, atol=1e-5 * size, equal_nan=True)
    if is_narrow:
        for nudge in (1, 1 - 1e-5, 1 + 1e-5) if expected.dtype.kind == "f" else (1,):
            rounded = (expected * nudge).astype(actual.dtype).astype(complex)
            close |= np.isclose(wide, rounded, rtol=0, atol=0, equal_nan=True)
    return close.all()


def difference(actual, expected):
    """What is wrong with a result, if anything."""
    actual, expected = leaves(actual), leaves(expected)
    if len(actual) != len(expected):
        return f"{len(actual)} parts, not {len(expected)}"
    for got, wanted in zip(actual, expected, strict=True):
        if _is_number(got) and _is_number(wanted):
            got, wanted = np.asarray(got), np.asarray(wanted)
            is_right = got.shape == wanted.shape and _is_close(got, wanted)
        elif isinstance(wanted, np.ndarray | np.generic):
            is_right = np.array_equal(got, wanted)
        else:
            is_right = (
                got == wanted if isinstance(wanted, str | bytes) else type(got) is type(wanted)
            )
        if not is_right:
            return f"{got!r}, not {wanted!r}"[:300]
    return None


@contextlib.contextmanager
def _quietly():
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        yield


def _attempt(call, data):
    np.random.seed(0)
    try:
        return call(data)
    except Exception as error:
        return error


class Survey:
    """Gathers the verdicts on one namespace."""

    def __init__(self):
        self.right, self.refused, self.wrong, self.untried = set(), {}, {}, set()

    def judge(self, name, function, recipes, most=2):
        """A recipe is called with the function and a Data. The first `most` that work are used."""
        with _quietly():
            calls = []
            for recipe in recipes:
                call = functools.partial(recipe, function)
                if not isinstance(_attempt(call, Data(nf.bf16, 1, as_copy=True)), Exception):
                    calls.append(call)
                    if len(calls) == most:
                        break
            if not calls:
                self.untried.add(name)
            for number, call in enumerate(calls):
                for ours, scales in SCALES.items():
                    for label, scale in scales.items():
                        case = f"{name}, call {number}, {ours.__name__}, {label}"
                        self._compare(case, call, ours, scale)

    def _compare(self, case, call, ours, scale):
        expected = _attempt(call, Data(ours, scale, as_copy=True))
        if isinstance(expected, Exception):
            return
        actual = _attempt(call, Data(ours, scale, as_copy=False))
        if isinstance(actual, Exception):
            self.refused[case] = repr(actual)[:200]
        elif fault := difference(actual, expected):
            self.wrong[case] = fault
        else:
            self.right.add(case)

    def check(self, excused):
        """None is wrong, 97% work, and each callable has been tried or has a reason.

        `excused` goes from a reason to the names, in one string, that take no array of floats.
        """
        assert not self.wrong, "\n".join(f"{case}: {fault}" for case, fault in self.wrong.items())
        assert len(self.right) >= 0.97 * (len(self.right) + len(self.refused)), self.refused
        named = {name for names in excused.values() for name in names.split()}
        assert not self.untried - named, (
            f"neither tried nor excused: {sorted(self.untried - named)}"
        )


def public_callables(namespace):
    """By name. Properties of a class are left out."""
    names = getattr(namespace, "__all__", None) or dir(namespace)
    with _quietly():
        found = {name: getattr(namespace, name, None) for name in names if name[0] != "_"}
    return {name: each for name, each in sorted(found.items()) if callable(each)}


def recipe_of(finish, /, *makers, **options):
    """Each argument is a function of the data, or else stands for itself."""

    def recipe(function, data):
        arguments = [each(data) if callable(each) else each for each in makers]
        return finish(function(*arguments, **options))

    return recipe


def same(value):
    return lambda data: value

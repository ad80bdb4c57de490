"""NumPy's ufuncs and their methods. tests/kernels tries them on every value."""

from types import SimpleNamespace

import pytest

import numpy as np

from .frame import as_float32, check, check_complete, each, keeps, present, product, statistic

UFUNCS = {name: value for name, value in vars(np).items() if isinstance(value, np.ufunc)}

CASES = {
    **each(
        """abs absolute acos acosh arccos arccosh arcsin arcsinh arctan arctanh asin asinh atan
        atanh cbrt ceil conj conjugate cos cosh deg2rad degrees exp exp2 expm1 fabs floor frexp
        isfinite isinf isnan log log10 log1p log2 logical_not modf negative positive rad2deg
        radians reciprocal rint sign signbit sin sinh sqrt square tan tanh trunc""",
        keeps(lambda f, d: f(d.vector)),
    ),
    **each(
        """add arctan2 atan2 copysign divide divmod equal floor_divide fmax fmin fmod greater
        greater_equal heaviside hypot less less_equal logaddexp logaddexp2 logical_and logical_or
        logical_xor maximum minimum mod multiply not_equal pow power remainder subtract
        true_divide""",
        keeps(lambda f, d: f(d.matrix, d.array(6))),
    ),
    **each("matmul matvec vecdot", product(lambda f, d: f(d.matrix, d.array(6)), span=60)),
    "float_power": as_float32(lambda f, d: f(d.vector, d.vector)),
    "ldexp": keeps(lambda f, d: f(d.vector, np.arange(-6, 6))),
    "vecmat": product(lambda f, d: f(d.array(4), d.matrix), span=60),
}

EXCUSED = {
    "takes integers only": """bitwise_and bitwise_count bitwise_invert bitwise_left_shift
        bitwise_not bitwise_or bitwise_right_shift bitwise_xor gcd invert lcm left_shift
        right_shift""",
    "takes dates and times": "isnat",
    "steps through the format, so differs from float64; see tests/kernels": "nextafter spacing",
}


def updated_at(f, d):
    f(np.multiply, x := d.vector, [1, 4], d.array(2))
    return x


def folding(*arguments):
    """Sums are statistics. Any other ufunc keeps the dtype, and still rounds only once."""
    others = np.maximum, np.hypot, np.subtract, np.logaddexp
    return [
        statistic(lambda f, d: f(np.add, d.matrix, *arguments)),
        keeps(lambda f, d: [f(each, d.matrix, *arguments) for each in others], tolerance=1e-6),
    ]


METHODS = {
    "accumulate": folding(),
    "at": keeps(updated_at),
    "outer": keeps(lambda f, d: f(np.subtract, d.array(3), d.array(4))),
    "reduce": folding(),
    "reduceat": folding([0, 3]),
    "resolve_dtypes": keeps(
        lambda f, d: f(np.add, (np.dtype(d.dtype), float, None))[2].type is d.dtype
    ),
}


@pytest.mark.parametrize("name", present(np, CASES))
def test_against_float64(name):
    check(np, name, CASES[name])


@pytest.mark.parametrize("name", present(np.ufunc, METHODS))
def test_method_against_float64(name):
    check(np.ufunc, name, METHODS[name])


def test_every_ufunc_and_method_is_tested_or_excused():
    check_complete(SimpleNamespace(**UFUNCS), CASES, EXCUSED)
    check_complete(np.ufunc, METHODS, {})

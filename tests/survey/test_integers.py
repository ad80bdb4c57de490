"""The survey's calls on the narrow integers, which must give what int8 and uint8 give.

Where those keep their dtype, ours may keep its own and wrap. A sum of products is int32's.
"""

import math
import warnings

import pytest

import narrowfloat as nf
import numpy as np

from . import test_linalg_and_fft, test_masked, test_ndarray, test_numpy
from .frame import Data, _leaves, present

TYPES = (nf.int1, nf.int2, nf.int4, nf.uint1, nf.uint2, nf.uint4)
SUMS_OF_PRODUCTS = [
    "convolve",
    "correlate",
    "cross",
    "dot",
    "einsum",
    "inner",
    "matrix_power",
    "multi_dot",
    "polymul",
    "innerproduct",
    "tensordot",
    "vdot",
    "matmul",
    "vecdot",
]
# These cases write constants that only the types of 4 bits hold.
NEED_FOUR_BITS = ("fill", "full", "full_like", "linspace", "pad", "piecewise", "put")
# Where the dtype differs from a byte's, by kind.
OTHER_DTYPES = {
    "histogram": {"i": np.int64, "u": np.int64},  # weights are summed without wrapping
    "solve": {"c": np.complex64},  # what the operands promote to
    "sort_complex": {"c": np.complex128},  # NumPy goes by the letters of its own dtypes
}
# Its case counts to 40 in the dtype.
EXCUSED = {"fromfunction"}
NAMESPACES = {
    "np": (np, test_numpy.CASES),
    "ndarray": (np.ndarray, test_ndarray.CASES),
    "linalg": (np.linalg, test_linalg_and_fft.LINALG),
    "fft": (np.fft, test_linalg_and_fft.FFT),
    "ma": (np.ma, test_masked.FUNCTIONS),
    "MaskedArray": (np.ma.MaskedArray, test_masked.METHODS),
}


class IntegerData(Data):
    def __init__(self, limits, dtype):
        self.limits, self.dtype = limits, dtype
        self._rng = np.random.default_rng(7)

    def _between(self, low, shape):
        values = self._rng.integers(low, self.limits.max, math.prod(shape), endpoint=True)
        return values.reshape(shape).astype(self.dtype)

    def array(self, *shape):
        return self._between(self.limits.min, shape)

    with_nans = array

    def positive(self, *shape):
        return self._between(min(1, self.limits.max), shape)

    def increasing(self, count):
        return np.unique(self.array(count).astype(int)).astype(self.dtype)

    def of(self, values):
        whole = np.nan_to_num(np.ceil(np.array(values, float)))
        return np.clip(whole, self.limits.min, self.limits.max).astype(int).astype(self.dtype)


def difference(actual, expected, ours, byte, name):
    if not isinstance(expected, np.ndarray | np.generic):
        same = actual == expected or (actual != actual and expected != expected)
        return None if same else f"{actual!r}, not {expected!r}"
    actual, expected = np.asarray(actual), np.asarray(expected)
    if actual.dtype.type is ours and expected.dtype.type in (byte, np.int32):
        limits = nf.iinfo(ours)
        expected = (expected.astype(int) - limits.min) % (1 << limits.bits) + limits.min
        actual = actual.astype(int)
    elif actual.dtype == np.int8 and expected.dtype == np.uint8:
        expected = expected.astype(np.int8)  # a ufunc takes its first loop that holds the values
    expected = expected.astype(OTHER_DTYPES.get(name, {}).get(expected.dtype.kind, expected.dtype))
    if actual.dtype != expected.dtype or actual.shape != expected.shape:
        return f"{actual.dtype}{actual.shape}, not {expected.dtype}{expected.shape}"
    if np.array_equal(actual, expected, equal_nan=expected.dtype.kind in "fc"):
        return None
    return f"{actual.ravel().tolist()[:8]}, not {expected.ravel().tolist()[:8]}"


def faults_of(function, case, ours, name):
    limits = nf.iinfo(ours)
    byte = np.int32 if name in SUMS_OF_PRODUCTS else np.int8 if limits.min else np.uint8
    try:
        expected = _leaves(case.call(function, IntegerData(limits, byte)))
    except Exception:
        return []  # the call is for floats alone
    try:
        actual = _leaves(case.call(function, IntegerData(limits, ours)))
    except Exception as error:
        return [repr(error)]
    pairs = zip(actual, expected, strict=True)
    return [fault for pair in pairs if (fault := difference(*pair, ours, byte, name))]


@pytest.mark.parametrize(
    ("space", "name"),
    [
        (space, name)
        for space, each in NAMESPACES.items()
        for name in present(*each)
        if name not in EXCUSED
    ],
)
def test_like_a_byte(space, name):
    namespace, cases = NAMESPACES[space]
    function, cases = getattr(namespace, name), cases[name]
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        faults = [
            f"case {number}, {ours.__name__}: {fault}"
            for number, case in enumerate(cases if isinstance(cases, list) else [cases])
            for ours in ((nf.int4, nf.uint4) if name in NEED_FOUR_BITS else TYPES)
            for fault in faults_of(function, case, ours, name)
        ]
    assert not faults, "\n".join(faults[:12])

"""The methods of an array. Most take the arguments of the function of the same name."""

import pickle

import pytest

import numpy as np

from . import test_numpy
from .frame import check, check_complete, each, keeps, present
from .test_numpy import changed, partitioned, through_file

_LIKE_THE_FUNCTION = """all any argmax argmin argpartition argsort astype clip copy cumprod cumsum
    diagonal dot max mean min nonzero prod put ravel repeat reshape searchsorted squeeze std sum
    swapaxes take trace transpose var"""

CASES = {
    **{name: test_numpy.CASES[name] for name in _LIKE_THE_FUNCTION.split()},
    **each("conj conjugate flatten tolist view", keeps(lambda f, d: f(d.matrix.T))),
    "byteswap": keeps(lambda f, d: f(x := d.vector).view(x.dtype.newbyteorder()) * 1),
    "choose": keeps(lambda f, d: f(np.array([0, 1]), d.array(2, 2))),
    "compress": keeps(lambda f, d: f(d.vector, d.vector > 1)),
    "dump": keeps(lambda f, d: through_file(lambda to: f(d.matrix, to), pickle.load)),
    "dumps": keeps(lambda f, d: pickle.loads(f(d.matrix))),
    "fill": keeps(lambda f, d: changed(f, d.vector, 1.3)),
    "getfield": keeps(lambda f, d: f(d.vector, d.dtype)),
    "item": keeps(lambda f, d: f(d.vector, 3)),
    "partition": keeps(lambda f, d: partitioned(changed(f, d.with_nans(12), 5))),
    "resize": keeps(lambda f, d: changed(f, d.vector, 14, refcheck=False), fills=True),
    "round": keeps(lambda f, d: [f(d.vector, places) for places in (0, 2, -1)]),
    "setfield": keeps(lambda f, d: changed(f, d.vector, d.scalar, d.dtype)),
    "setflags": keeps(lambda f, d: changed(f, d.vector, write=False)),
    "sort": keeps(lambda f, d: changed(f, d.with_nans(4, 6), 0)),
    "to_device": keeps(lambda f, d: f(d.vector, "cpu")),
    "tobytes": keeps(lambda f, d: np.frombuffer(f(d.matrix.T), d.dtype)),
    "tofile": keeps(
        lambda f, d: through_file(lambda to: f(d.vector, to, " "), np.loadtxt).astype(d.dtype)
    ),
}


@pytest.mark.parametrize("name", present(np.ndarray, CASES))
def test_against_float64(name):
    check(np.ndarray, name, CASES[name])


def test_every_method_is_tested():
    check_complete(np.ndarray, CASES, {})

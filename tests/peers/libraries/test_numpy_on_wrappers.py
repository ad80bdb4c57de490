"""Each redirected function of NumPy, on our arrays inside another library's."""

import pytest
from survey import test_linalg_and_fft, test_numpy

import narrowfloat as nf
import numpy as np
from narrowfloat._functions.table import TABLE

from . import frame

pd = pytest.importorskip("pandas")
xr = pytest.importorskip("xarray")


class Wrapper:
    """The least that an array of another library has."""

    def __init__(self, array):
        self.dtype, self._array = array.dtype, array

    def __array__(self, dtype=None, copy=None):
        return np.array(self._array, dtype, copy=copy)


def in_pandas(array):
    return {1: pd.Series, 2: pd.DataFrame}.get(array.ndim, np.asarray)(array)


class Wrapped:
    """What the cases of NumPy's survey ask of their data."""

    def __init__(self, data, wrap):
        self.dtype, self.of = data.dtype, data.of
        self.array, self.positive, self.with_nans = (
            lambda *shape, draw=draw: wrap(draw(*shape))
            for draw in (data.array, data.positive, data.with_nans)
        )
        self.increasing = lambda count: wrap(np.unique(data.array(count)))
        self.scalar, self.vector = data.array(1)[0], self.array(12)
        self.matrix, self.square, self.cube = (
            self.array(4, 6),
            self.array(4, 4),
            self.array(2, 4, 4),
        )


def unwrapped(result):
    labelled = pd.Series | pd.DataFrame | xr.DataArray | Wrapper
    return [
        (type(x).__name__, np.asarray(x)) if isinstance(x, labelled) else x
        for x in frame.leaves(result)
    ]


CASES = {
    **test_numpy.CASES,
    **{f"linalg.{name}": cases for name, cases in test_linalg_and_fft.LINALG.items()},
    **{f"fft.{name}": cases for name, cases in test_linalg_and_fft.FFT.items()},
}
# NumPy's float32 sinc is less exact than ours, and its angle of a small integer is a float16.
UNLIKE_THE_COPY = ("angle", "sinc")


@pytest.mark.parametrize("wrap", [Wrapper, in_pandas, xr.DataArray])
def test_no_result_is_wrong(wrap):
    survey = frame.Survey()
    for name in (CASES.keys() & TABLE.keys()) - {"isdtype", *UNLIKE_THE_COPY}:
        module, _, last = name.rpartition(".")
        cases = CASES[name] if isinstance(CASES[name], list) else [CASES[name]]
        recipes = [
            lambda f, d, case=case: unwrapped(case.call(f, Wrapped(d, wrap))) for case in cases
        ]
        survey.judge(name, getattr(getattr(np, module) if module else np, last), recipes)
    assert not survey.wrong
    assert len(survey.right) > max(700, 30 * len(survey.refused)), survey.refused


@pytest.mark.parametrize("wrap", [Wrapper, pd.DataFrame, xr.DataArray])
def test_squares_that_are_too_small_for_the_format(wrap):
    x = np.full((1, 100), 0.02, nf.float8_e4m3fn)
    assert np.linalg.norm(wrap(x), axis=1).tolist() == [0.1953125]
    assert np.dot(wrap(x), wrap(x.T)).tolist() == [[0.1953125**2]]


@pytest.mark.parametrize("wrap", [Wrapper, pd.Series, xr.DataArray])
@pytest.mark.parametrize("name", UNLIKE_THE_COPY)
def test_the_rest_equal_the_call_on_the_array_itself(wrap, name):
    for ours in frame.TYPES:
        x, function = frame.Data(ours, 1, as_copy=False).array(12), getattr(np, name)
        np.testing.assert_array_equal(np.asarray(function(wrap(x))), function(x), strict=True)

"""SciPy's gate: known values, outputs and work in place, and what it must leave alone."""

import importlib
import inspect
import pickle

import pytest

import narrowfloat as nf
import numpy as np

from .frame import TYPES, public_callables
from .scipy_recipes import SURVEYS

scipy = pytest.importorskip("scipy")
bf, e4 = nf.bf16, nf.float8_e4m3fn


def test_kurtosis_of_small_values():
    x = np.random.default_rng(0).normal(0, 0.05, 3000).astype(e4)
    centred = x.astype(float) - x.astype(float).mean()
    expected = np.mean(centred**4) / np.mean(centred**2) ** 2 - 3
    assert scipy.stats.kurtosis(x) == pytest.approx(expected, abs=1e-5)


def test_distance_between_narrow_integers_does_not_wrap():
    u, v = np.array([7, 7], nf.int4), np.array([-8, -8], nf.int4)
    assert scipy.spatial.distance.euclidean(u, v) == pytest.approx(15 * 2**0.5)


@pytest.mark.parametrize("dtype", TYPES)
def test_cdist_and_ndimage_take_every_type(dtype):
    x = np.array([[0, 3], [4, 0]], dtype)
    assert scipy.spatial.distance.cdist(x, x).tolist() == [[0, 5], [5, 0]]
    assert scipy.ndimage.uniform_filter(np.array([0, 3, 6], dtype)).tolist() == [1, 3, 5]


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("source", [bf, np.float32])
def test_an_output_array_is_filled_and_returned(source, dtype):
    x, whole = np.array([0, 3, 6], source), np.zeros(6, dtype)
    by_name, by_place = whole[::2], whole[1::2]
    assert scipy.ndimage.uniform_filter(x, output=by_name) is by_name
    assert scipy.ndimage.uniform_filter(x, 3, by_place) is by_place
    assert whole.tolist() == [1, 1, 3, 3, 5, 5]


def test_other_outputs_are_filled():
    x, out = np.array([3, 0, 7], bf), np.zeros(3, bf)
    assert scipy.ndimage.label(x, output=out) == 2
    assert out.tolist() == [1, 0, 2]
    scipy.ndimage.distance_transform_edt(x, distances=out)
    assert out.tolist() == [1, 0, 1]
    assert scipy.spatial.distance.pdist(x[:, None], out=out) is out
    assert out.tolist() == [3, 4, 7]
    assert scipy.special.zeta(np.full(3, 64, bf), out=out) is out
    assert out.tolist() == [1, 1, 1]
    scipy.ndimage.maximum_filter(x, 3, output=x)
    assert x.tolist() == [3, 7, 7]


def test_a_read_only_output_is_refused():
    with pytest.raises(ValueError, match="read-only"):
        scipy.ndimage.uniform_filter(np.ones(3), output=np.broadcast_to(bf(0), 3))


def test_a_dtype_that_is_asked_for_is_rounded_to_once():
    above_a_tie = np.array([1 + 2**-8 + 2**-40])
    result = scipy.ndimage.correlate1d(above_a_tie, [1], output=bf)
    assert (result.dtype.type, result.tolist()) == (bf, [1 + 2**-7])
    mean = scipy.stats.pmean(np.array([448, 448], e4), 2, dtype=e4)
    assert (type(mean), mean) == (e4, 448)
    assert scipy.linalg.hadamard(2, nf.int4).dtype.type is nf.int4


def test_work_in_place_reaches_the_array():
    x = np.array([-7, 1, 2, 3, 7], bf)
    scipy.stats.mstats.winsorize(x, 0.2, inplace=True)
    assert x.tolist() == [1, 1, 2, 3, 3]
    x = np.array([1, 5, 3], e4)
    scipy.signal.detrend(x, overwrite_data=True)
    assert x.tolist() == [-1, 2, -1]


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_result_is_not_rounded_for_being_allowed_to_overwrite(overwrite):
    a = np.array([[3, 0], [0, 7]], e4, order="F")
    inverse = scipy.linalg.inv(a, overwrite_a=overwrite)
    np.testing.assert_allclose(inverse, [[1 / 3, 0], [0, 1 / 7]], rtol=1e-6)
    assert overwrite or a.tolist() == [[3, 0], [0, 7]]


def test_arguments_for_the_callers_own_function_are_handed_on():
    weights, seen = np.ones(2, bf), []
    scipy.integrate.quad(lambda x, w: seen.append(w) or x, 0, 1, args=(weights,))
    assert seen[0] is weights


def test_sobol_indices_of_a_function_that_returns_our_type():
    def indices(dtype):
        def model(x):
            return (x[0] * 400 + x[1] * 40).astype(e4).astype(dtype)

        uniform = [scipy.stats.uniform()] * 2
        return scipy.stats.sobol_indices(func=model, n=64, dists=uniform, rng=0).total_order

    assert indices(e4).tolist() == indices(np.float32).tolist()


@pytest.mark.parametrize("dtype", [bf, np.float32])
def test_warnings_point_at_the_caller(dtype):
    with pytest.warns(UserWarning, match="nperseg") as caught:
        scipy.signal.spectrogram(np.ones(8, dtype))
    assert caught[0].filename == __file__


def test_other_dtypes_are_left_alone():
    for dtype in (np.float16, np.float64):
        assert scipy.special.softmax(np.ones(2, dtype)).dtype.type is dtype


@pytest.mark.parametrize("module", SURVEYS)
def test_functions_still_pickle(module):
    for function in public_callables(importlib.import_module(f"scipy.{module}")).values():
        if inspect.isfunction(function) and "<locals>" not in function.__qualname__:
            assert pickle.loads(pickle.dumps(function)) is function


def test_functions_keep_their_signatures():
    assert list(inspect.signature(scipy.ndimage.sobel).parameters)[:3] == [
        "input",
        "axis",
        "output",
    ]
    assert "dists" in inspect.signature(scipy.stats.sobol_indices).parameters


def test_numpys_functions_that_scipy_lists_keep_their_own_replacements():
    pytest.importorskip("scipy.fftpack")
    assert np.fft.fftfreq(4, nf.bf16(2.0**127))[1] == 2.0**-129

"""The parts of NumPy's other modules that compute in the dtype, or that read it back from text."""

import pytest

import numpy as np

from .frame import as_float32, check, keeps

SERIES = {
    "polynomial": "poly",
    "chebyshev": "cheb",
    "hermite": "herm",
    "hermite_e": "herme",
    "laguerre": "lag",
    "legendre": "leg",
}
SERIES_CASES = {
    "fit": as_float32(lambda f, d: f(d.of([0.5, 1, 2, 4]), d.array(4), 2), span=60),
    "val": keeps(lambda f, d: f(d.vector, d.array(4))),
    "vander": as_float32(lambda f, d: f(d.vector, 3), span=30),
}


@pytest.mark.parametrize("verb", SERIES_CASES)
@pytest.mark.parametrize("module", SERIES)
def test_polynomial_series(module, verb):
    check(getattr(np.polynomial, module), SERIES[module] + verb, SERIES_CASES[verb])


def test_polynomial_class_fits(model):
    x = np.array([0.5, 1, 2, 4], model.type)
    fitted = np.polynomial.Polynomial.fit(x, x, 1).convert()
    np.testing.assert_allclose(fitted.coef, [0, 1], atol=1e-5)


def test_strided_views():
    tricks = np.lib.stride_tricks
    check(tricks, "sliding_window_view", keeps(lambda f, d: f(d.matrix.T, (2, 3))))
    check(tricks, "as_strided", keeps(lambda f, d: f(x := d.vector, (6,), (2 * x.itemsize,))))


def test_a_strided_view_shares_memory(model):
    x = np.ones(4, model.type)
    np.lib.stride_tricks.sliding_window_view(x, 2, writeable=True)[1] = 2
    assert x.tolist() == [1, 2, 2, 1]


@pytest.mark.parametrize(
    "name",
    [
        "assert_allclose",
        "assert_almost_equal",
        "assert_array_almost_equal",
        "assert_array_almost_equal_nulp",
        "assert_array_equal",
        "assert_array_max_ulp",
        "assert_equal",
    ],
)
@pytest.mark.parametrize("part", [slice(None), 0], ids=["array", "scalar"])
def test_asserts_tell_equal_from_different(model, name, part):
    assertion = getattr(np.testing, name)
    low, high = np.array([[0.5, 1], [model.max, 4]], model.type)
    assertion(high[part], high[part])
    for pair in [(low[part], high[part]), (high[part], low[part])]:
        # Only the text of the failure is worked out in the format.
        with pytest.raises(AssertionError), np.errstate(all="ignore"):
            assertion(*pair)


@pytest.mark.parametrize("name", ["assert_array_max_ulp", "assert_array_almost_equal_nulp"])
def test_asserts_count_the_steps_of_the_format(model, name):
    assertion = getattr(np.testing, name)
    one = int(np.searchsorted(model.ladder, 1))
    x, near, far = model.ladder[[one, one + 1, one + 3]].astype(model.type)[:, None]
    assertion(x, near, 1)
    assertion(far, x, 3)
    with pytest.raises(AssertionError, match="is 3"):
        assertion(x, far, 0.5)

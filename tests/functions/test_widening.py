"""The rule that most redirected functions share, seen through a few of them."""

import pytest

import narrowfloat as nf
import numpy as np

e4, e5 = nf.float8_e4m3fn, nf.float8_e5m2


@pytest.mark.parametrize("out_dtype", [e4, nf.bf16, np.float32])
def test_out_is_rounded_to_once_and_returned(out_dtype):
    x, table = np.array([96, 0.140625], e4), np.ones((2, 2), out_dtype)
    out = table[:, 0]
    assert x.round(2, out) is out
    assert np.round(x, 2, out=out) is out
    assert table.tolist() == np.array([[96, 1], [0.14, 1]], out_dtype).tolist()


def test_a_wrong_out_is_refused_and_kept():
    out = np.ones(3, e4)
    with pytest.raises(ValueError, match=r"broadcast|shape"):
        np.round(np.zeros(2, e4), 1, out=out)
    assert out.tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("weights", "dtype"),
    [
        (np.array([1, 3], nf.bf16), nf.bf16),
        ([nf.bf16(1), nf.bf16(3)], nf.bf16),
        (np.array([1, 3], e4), nf.bf16),
        (np.array([1, 3], np.int8), nf.bf16),
        (np.array([1, 3], nf.f16), np.float32),
        (np.array([1, 3], np.float32), np.float32),
        (np.array([1, 3], np.complex64), np.complex64),
        ([1, 3], np.float64),
    ],
)
def test_operands_promote(weights, dtype):
    average, total = np.average(np.array([2, 6], nf.bf16), weights=weights, returned=True)
    assert (type(average), type(total), average, total) == (dtype, dtype, 5, 4)


def test_settings_do_not_promote():
    x = np.array([1, 2, 4], e5)
    assert np.gradient(x, np.array([0.0, 1, 2])).dtype.type is e5
    assert np.pad(x, np.array([1, 1]), "mean").dtype.type is e5
    assert np.gradient(np.arange(3), e5(2)).tolist() == [0.5, 0.5, 0.5]


def test_dtype_is_obeyed():
    assert np.linspace(e4(0), e4(448), 3, dtype=int).tolist() == [0, 224, 448]
    assert np.linspace(e4(0), e4(1), 4, dtype=np.float32)[1] == np.float32(1 / 3)
    assert np.linspace(0, 1, 4, dtype=e4, retstep=True)[1] == 1 / 3
    swapped = np.dtype(nf.bf16).newbyteorder()
    assert np.arange(3, dtype=swapped).dtype == swapped


def test_subclasses_stay(tmp_path):
    masked = np.round(np.ma.array(np.array([96, 1], e4), mask=[0, 1]), 2)
    assert (masked.dtype.type, masked.tolist()) == (e4, [96, None])
    mapped = np.memmap(tmp_path / "x", e4, "w+", shape=3)
    mapped[:] = 448
    assert np.trapezoid(mapped) == 896


def test_overflow_of_the_result_still_warns():
    with pytest.warns(RuntimeWarning, match="overflow"):
        np.polyval(np.array([448, 0], e4), e4(2))


def test_what_equals_a_python_scalar_is_close_to_it(model):
    x = np.array([1.3, 4], model.type)
    assert np.isclose(x, 1.3).tolist() == np.isclose(1.3, x).tolist() == [True, False]
    np.testing.assert_almost_equal(x[0], 1.3)
    with pytest.raises(AssertionError):
        np.testing.assert_almost_equal(x[1], 1.3)


def test_nan_to_num_in_place():
    x = np.array([np.nan, 2], nf.float8_e8m0fnu)
    assert np.nan_to_num(x, copy=False) is x
    assert x.tolist() == [2.0**-127, 2]


def test_isdtype_still_refuses_nonsense():
    with pytest.raises(ValueError, match="kind"):
        np.isdtype(nf.bf16, "floating")
    with pytest.raises(TypeError):
        np.isdtype(np.ones(1, nf.bf16), "numeric")
    assert not np.isdtype(np.float32, nf.bf16)

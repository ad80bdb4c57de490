import ml_dtypes
import pytest
from oracle import BUILTIN, RANGES

import narrowfloat as nf
import numpy as np


def survives(values, model):
    with np.errstate(invalid="ignore"):
        rounded = model.round(values)
    same = (rounded == values) & (np.signbit(rounded) == np.signbit(values))
    return bool((same | (np.isnan(values) & np.isnan(rounded))).all())


def test_between_formats(model):
    for other in BUILTIN.values():
        fits, holds = survives(model.values, other), survives(other.values, model)
        assert np.can_cast(model.type, other.type) == (fits or model is other)
        expected = other.type if fits else model.type if holds else np.float32
        if model is other:
            expected = model.type
        elif model.bits <= 8 and other.bits <= 8:
            expected = np.float32
        assert np.promote_types(model.type, other.type) == expected
        assert (np.ones(1, model.type) * np.ones(1, other.type)).dtype.type is expected


@pytest.mark.parametrize("other", ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
def test_with_integers(model, other):
    size = np.dtype(other).itemsize
    holds = size == 1 and survives(np.arange(256).astype(other).astype(float), model)
    assert np.can_cast(other, model.type) == holds
    assert np.can_cast(other, model.type, "same_kind")
    assert not np.can_cast(model.type, other, "same_kind")
    expected = model.type if holds else np.float32 if size <= 2 else np.float64
    x, y = np.ones(1, model.type), np.ones(1, other)
    assert (
        np.result_type(x, y) == np.result_type(y, x) == (x * y).dtype == (y * x).dtype == expected
    )


@pytest.mark.parametrize("other", "fdgFDG")
def test_wider_floats_win(model, other):
    x, y = np.ones(1, model.type), np.ones(1, other)
    assert (x + y).dtype == (y + x).dtype == np.result_type(x, y) == other
    assert np.can_cast(model.type, other)
    assert not np.can_cast(other, model.type)


def test_python_scalars_are_weak(model):
    x = np.ones(2, model.type)
    for result in (
        x * 2,
        2 * x,
        x * 2.0,
        2.0 * x,
        x[0] * 2.0,
        2 * x[0],
        np.maximum(0.5, x),
        np.where(x > 0, x, 2.0),
    ):
        assert result.dtype.type is model.type
    assert (x * 1j).dtype == np.complex64
    assert (x * np.float64(2)).dtype == np.float64


def test_with_the_peers_types():
    x = np.ones(1, nf.bf16)
    peer = x.astype(ml_dtypes.bfloat16)
    assert (x + peer).dtype.type is (peer + x).dtype.type is nf.bf16
    assert (x + np.float16(1)).dtype == np.float32
    assert (np.float16(1) + x.astype(nf.f16)).dtype.type is nf.f16
    assert (np.float16(1) + x.astype(nf.float8_e4m3fn)).dtype.type is np.float16


def test_dtype_argument_and_other_operands():
    x = np.array([1, 3], nf.bf16)
    assert np.add(x, 2.0**-10, dtype=np.float32).tolist() == [1 + 2**-10, 3 + 2**-10]
    assert (
        np.add(x, np.float32(1), dtype=nf.bf16).dtype.type
        is np.add(x, 1, dtype=nf.bf16).dtype.type
        is nf.bf16
    )
    assert (x + np.array([1, 2], object)).tolist() == [2, 5]
    for stranger in (None, "a"):
        assert (x == stranger).tolist() == [False, False]
        assert x[0] != stranger
    with pytest.raises(TypeError):
        x + "a"
    with pytest.raises(TypeError):
        x & x


def test_same_value_casting():
    assert np.array([1.5, np.nan]).astype(nf.bf16, casting="same_value")[0] == 1.5
    assert np.array([3], nf.bf16).astype(np.int8, casting="same_value") == 3
    for values, dtype in [
        ([0.1], nf.bf16),
        ([2**60 + 1], nf.bf16),
        (np.array([1.5], nf.bf16), int),
    ]:
        with pytest.raises(ValueError, match="same_value"):
            np.array(values).astype(dtype, casting="same_value")


@pytest.mark.parametrize("name", ["int2", "int4", "uint1", "uint4", "complex32", "bcomplex32"])
def test_numbers_of_other_libraries_compare_by_value(model, name):
    x, other = np.array([1, 2], model.type), np.ones(2, getattr(ml_dtypes, name))
    assert (x == other).tolist() == (other == x).tolist() == [True, False]
    assert (x != other).tolist() == [False, True]
    assert x[0] == other[0]
    assert (x * other).tolist() == [1, 2]


@pytest.mark.parametrize("name", RANGES)
def test_a_narrow_integer_and_any_other_are_joined_without_loss(name):
    def limits(dtype):
        if dtype is np.bool_:
            return [0, 1]
        info = ml_dtypes.iinfo(np.dtype(dtype).name)
        return [max(info.min, -(2**40)), min(info.max, 2**40)]

    ours = getattr(nf, name)
    others = [getattr(package, each) for package in (nf, ml_dtypes) for each in RANGES]
    for other in (*others, *(np.dtype(letter).type for letter in "?bBhHiIqQ")):
        for types in ((ours, other), (other, ours)):
            joined = np.concatenate([np.array(limits(each), each) for each in types])
            assert joined.tolist() == limits(types[0]) + limits(types[1]), types
    assert np.result_type(ours, bool).type is (np.int8 if ours is nf.int1 else ours)

import copy
import math
import numbers
from decimal import Decimal
from fractions import Fraction

import ml_dtypes
import pytest
from oracle import BUILTIN

import narrowfloat as nf
import numpy as np


def test_the_table_has_exactly_these_formats(python):
    assert python("import narrowfloat as nf; print(*nf.formats)").split() == list(BUILTIN)
    assert all(getattr(nf, name) is nf.formats[name] for name in BUILTIN)
    assert (nf.bf16, nf.f16) == (nf.bfloat16, nf.float16)


def test_behaves_as_a_real_number(model):
    x = model.type(2)
    assert isinstance(x, numbers.Real)
    assert (hash(x), int(x), float(x), complex(x), bool(x), x.item()) == (
        hash(2),
        2,
        2.0,
        2 + 0j,
        True,
        2.0,
    )
    assert (x.is_integer(), x.as_integer_ratio(), math.trunc(x), math.floor(x)) == (
        True,
        (2, 1),
        2,
        2,
    )
    assert (f"{x:.2f}", f"{x}", f"{x:>6}", round(x)) == ("2.00", "2.0", "   2.0", 2)
    assert (x.dtype.type, x.real, x.shape, copy.deepcopy(x)) == (model.type, 2, (), 2)
    assert {type(y) for y in (abs(x), +x, x * x, round(x, 1), x // 1, model.type(1) % 2)} == {
        model.type
    }
    assert not model.type(0.5).is_integer()
    assert model.type([1, 2]).dtype.type is model.type


def test_special_values():
    nan, inf = nf.bf16("nan"), nf.bf16("-inf")
    assert (nan != nan, nan in {nan}, bool(nan), str(nan), str(inf), str(-nf.bf16())) == (
        True,
        True,
        True,
        "nan",
        "-inf",
        "-0.0",
    )
    with pytest.raises(ValueError, match="NaN"):
        int(nan)
    with pytest.raises(OverflowError):
        inf.as_integer_ratio()


@pytest.mark.parametrize("kind", [Fraction, Decimal, str, bytes])
def test_construction_rounds_the_exact_value_once(model, kind):
    rung = len(model.ladder) // 2
    low, high = model.ladder[rung : rung + 2]
    for side, expected in [("-", low), ("+", high)]:
        exact = (Fraction(low) + Fraction(high)) / 2 + Fraction(f"{side}1e-60")
        text = f"{int(exact * 10**200)}e-200"
        assert float(model.type(text.encode() if kind is bytes else kind(text))) == expected


def test_python_integers_of_any_size():
    tie = 2**100 + 2**92
    assert [int(nf.bf16(tie + step)) for step in (-1, 0, 1)] == [2**100, 2**100, 2**100 + 2**93]
    with pytest.warns(RuntimeWarning, match="overflow"):
        assert nf.bf16(-(10**400)) == -np.inf
    assert nf.bf16(1) < 10**400


@pytest.mark.parametrize(
    ("value", "error"),
    [("1.5x", ValueError), ("", ValueError), (object(), TypeError), ({}, TypeError)],
)
def test_bad_values(value, error):
    with pytest.raises(error):
        nf.bf16(value)


def test_repr_is_the_shortest_that_reads_back(model):
    x = model.everything[np.isfinite(model.values) & (model.round(model.values) == model.values)]
    texts = [repr(value) for value in x]
    assert np.array(texts, model.type).tobytes() == x.tobytes()
    if model.bits <= 8:  # these read back as float32 too
        assert [float(text) for text in texts] == [float(str(y)) for y in x.astype(np.float32)]
        return
    for value, text in list(zip(model.decode(x), texts, strict=True))[:: max(1, len(x) // 500)]:
        digits = len(Decimal(text).normalize().as_tuple().digits)
        if value == int(value) and abs(value) < 1e6:
            assert text == repr(float(value))
        elif digits > 1:
            nearest = Decimal(f"{value:.{digits - 2}e}")
            unit = Decimal(1).scaleb(nearest.as_tuple().exponent)
            shorter = np.array([float(nearest + step * unit) for step in (-1, 0, 1)])
            in_range = np.abs(shorter) < (model.max + model.ladder[-1]) / 2
            assert value not in model.round(shorter[in_range]), text


def test_a_byte_format_prints_its_exact_float32(any_model):
    x = any_model.everything[:256]
    for texts in ([f"{value}" for value in x], x.astype(str)):
        with np.errstate(invalid="ignore"):  # on Windows, NumPy raises it when it reads "nan"
            read = np.array(texts, np.float32)
        assert any_model.bits > 8 or np.array_equal(read, any_model.values, equal_nan=True)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"precision": 2},
        {"precision": 7, "floatmode": "fixed"},
        {"floatmode": "unique", "sign": "+"},
        {"suppress": True, "precision": 3},
        {"formatter": {"float_kind": "<{:.3f}>".format}},
        {"formatter": {"all": lambda value: "x"}},
        {"nanstr": "missing"},
    ],
)
def test_arrays_print_as_float_arrays_do(options):
    with np.printoptions(**options):
        for values in ([0.25, -1.125, 20, np.nan], [2.0**-9, 448]):
            for dtype in (nf.float8_e4m3fn, nf.float8_e4m3fnuz)[: 1 + (448 not in values)]:
                assert str(np.array(values, dtype)) == str(np.float32(values))
        halves = np.float16([[0.1, 1 / 3], [-7.126, np.inf]])
        assert str(halves.view(nf.f16)) == str(halves)
    assert repr(np.array([0.1, 300], nf.bf16)) == "array([1.e-01, 3.e+02], dtype=bfloat16)"


def test_threads_read_their_first_text_together(python):
    python("""
        import sys, threading, narrowfloat as nf
        assert "decimal" not in sys.modules
        sys.setswitchinterval(1e-6)
        start, results = threading.Barrier(4), []
        def read():
            start.wait()
            results.append(nf.bf16("1.5"))
        threads = [threading.Thread(target=read) for _ in range(4)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        assert results == [1.5] * 4
    """)


def test_private_dtypes_crash_nothing(python):
    python("""
        import contextlib, numpy as np, narrowfloat as nf, pytest
        x = np.ones(2, nf.bf16)
        base = type(x.dtype).__base__
        for call in [base, lambda: np.zeros(2, base), lambda: np.array([1.0], base),
                     lambda: np.ones(2).astype(base), lambda: np.add(x, x, dtype=base),
                     lambda: np.empty_like(x, base), lambda: x.sum(dtype=base)]:
            with pytest.raises(TypeError):
                call()
        carrier = np.zeros(2, np.add.resolve_dtypes((x.dtype, float, None))[1])
        for call in [repr, list, np.nonzero, np.sort, np.argmax, np.ndarray.byteswap, x.__add__]:
            with contextlib.suppress(TypeError):
                call(carrier)
    """)


def test_an_array_names_its_dtype(model):
    x = np.array([0.5, 1, 2], model.type)
    assert model.name in repr(x)
    assert (x.dtype.name, str(x.dtype), repr(x.dtype)) == (
        model.name,
        model.name,
        f"dtype({model.name})",
    )
    with np.errstate(all="raise"):
        assert "..." in repr(np.resize(model.everything, 2000))


def test_only_ieee_half_claims_to_be_two_byte_float(model):
    is_half = model.name in ("float16", "float16_ftz")
    assert np.dtype(model.type).kind == "f"
    # What describes raw memory must not say np.float16 of any other bits.
    typestr = np.zeros(1, model.type).__array_interface__["typestr"]
    assert typestr[1] == ("f" if model.bits <= 8 or is_half else "V")


def test_finfo(any_model):
    info = nf.finfo(any_model.type)
    finite = any_model.values[np.isfinite(any_model.values)]
    assert info is np.finfo(np.dtype(any_model.type))
    assert (float(info.max), float(info.min), info.bits) == (
        finite.max(),
        finite.min(),
        any_model.bits,
    )
    assert (info.nmant, info.nexp) == (any_model.mantissa_bits, any_model.exponent_bits)
    assert (
        float(info.smallest_normal)
        == 2.0**info.minexp
        == 2.0 ** ((any_model.subnormals != "none") - any_model.bias)
    )
    assert 2.0 ** (info.maxexp - 1) <= finite.max() < 2.0**info.maxexp
    with np.errstate(invalid="ignore"):  # NumPy negates the largest value
        assert any_model.name in str(info)


@pytest.mark.parametrize("name", [name for name in BUILTIN if hasattr(ml_dtypes, name)])
def test_finfo_equals_the_peers(name):
    ours, theirs = nf.finfo(nf.formats[name]), ml_dtypes.finfo(getattr(ml_dtypes, name))
    for field in [
        "bits",
        "eps",
        "max",
        "min",
        "maxexp",
        "minexp",
        "nexp",
        "nmant",
        "smallest_normal",
        "smallest_subnormal",
    ]:
        assert float(getattr(ours, field)) == float(getattr(theirs, field)), field


def test_bits_are_views(model):
    codes = model.codes
    x = nf.from_bits(codes, model.type)
    assert x.dtype.type is model.type
    assert np.shares_memory(nf.to_bits(x[::2]), codes)
    assert nf.to_bits(x).dtype == model.code_dtype
    assert nf.to_bits(nf.from_bits([1, 2], model.name)).tolist() == [1, 2]
    assert nf.to_bits(nf.from_bits(np.array([1, 2], ">u2"), model.type)).tolist() == [1, 2]


def test_bad_bits():
    with pytest.raises(ValueError, match="65536 is not a code of bfloat16"):
        nf.from_bits([65536], nf.bf16)
    with pytest.raises(TypeError, match="integers"):
        nf.from_bits([1.0], nf.bf16)
    with pytest.raises(TypeError, match="narrow float"):
        nf.to_bits(np.ones(2))

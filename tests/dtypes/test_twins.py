"""Our dtypes equal ml_dtypes' and np.float16, and yet each side keeps its own."""

import copy
import pickle
import warnings

import ml_dtypes
import pytest

import narrowfloat as nf
import numpy as np

THEIRS = {"float16": np.float16} | {
    name: value
    for name in ml_dtypes.__all__
    if isinstance(value := getattr(ml_dtypes, name), type) and issubclass(value, np.generic)
}
PAIRS = {name: (getattr(nf, name), THEIRS[name]) for name in THEIRS if hasattr(nf, name)}
FLOATS = [name for name in PAIRS if name in nf.formats]


def filled(shape, dtype):
    """With a value that is its own square, and that the type holds."""
    return np.full(shape, dtype.__name__ != "int1", np.float32).astype(dtype)


each_pair = pytest.mark.parametrize(("ours", "theirs"), PAIRS.values(), ids=PAIRS)


@each_pair
def test_twins_are_equal_and_hash_alike(ours, theirs):
    a, b = np.dtype(ours), np.dtype(theirs)
    assert a.type is ours and b.type is theirs
    assert a == b and b == a and (a != b, b != a) == (False, False)
    assert a == theirs and b == ours and a == ours.__name__
    assert hash(a) == hash(b) == hash(np.dtype(ours, metadata={"unit": "m"}))


def test_nothing_else_is_equal():
    every = {*nf.formats.values(), *(ours for ours, _ in PAIRS.values())}
    for ours in every:
        for other in [*every, *THEIRS.values(), np.int8, np.uint8, np.uint16, np.complex64]:
            same = ours.__name__ == other.__name__
            assert (np.dtype(ours) == other) == (np.dtype(other) == ours) == same


@pytest.mark.parametrize("name", [name for name in PAIRS if np.dtype(THEIRS[name]).itemsize > 1])
def test_byte_order_still_counts(name):
    ours, theirs = map(np.dtype, PAIRS[name])
    assert ours.newbyteorder() == theirs.newbyteorder()
    assert hash(ours.newbyteorder()) == hash(theirs.newbyteorder())
    assert ours.newbyteorder() != theirs and ours != theirs.newbyteorder()


@pytest.mark.parametrize("first", "<>")
@pytest.mark.parametrize("second", "<>")
def test_values_survive_every_pair_of_byte_orders(first, second):
    ours, theirs = np.dtype(nf.f16).newbyteorder(first), np.dtype("f2").newbyteorder(second)
    values = [1.5, -2, 1000, 0.25]
    assert np.array(values, ours)[::-1].astype(theirs).tolist() == values[::-1]
    assert np.array(values, theirs).astype(ours).tolist() == values


WAYS_TO_ASK = {
    "array": lambda x, dtype: np.array(x, dtype),
    "array if needed": lambda x, dtype: np.array(x, dtype, copy=None),
    "array of a list": lambda x, dtype: np.array([x, x], dtype),
    "array of a scalar": lambda x, dtype: np.array(x[0, 0], dtype),
    "asarray": lambda x, dtype: np.asarray(x, dtype),
    "asanyarray": lambda x, dtype: np.asanyarray(x, dtype),
    "ascontiguousarray": lambda x, dtype: np.ascontiguousarray(x, dtype),
    "asfortranarray": lambda x, dtype: np.asfortranarray(x.T, dtype),
    "require": lambda x, dtype: np.require(x, dtype),
    "astype": lambda x, dtype: x.astype(dtype),
    "astype without a copy": lambda x, dtype: x.astype(dtype, copy=False),
    "np.astype": lambda x, dtype: np.astype(x, dtype, copy=False),
    "astype of a scalar": lambda x, dtype: x[0, 0].astype(dtype),
    "view": lambda x, dtype: x.view(dtype),
    "__array__": lambda x, dtype: x.__array__(np.dtype(dtype)),
    "__array__ of a scalar": lambda x, dtype: x[0, 0].__array__(np.dtype(dtype)),
    "scalar type": lambda x, dtype: dtype(x[0, 0]),
    "scalar type of an array": lambda x, dtype: dtype(x),
    "full_like": lambda x, dtype: np.full_like(x, x[0, 0], dtype),
    "full": lambda x, dtype: np.full(2, x[0, 0], dtype),
    "fromiter": lambda x, dtype: np.fromiter(x.flat, dtype),
    "concatenate": lambda x, dtype: np.concatenate([x, x], dtype=dtype),
    "stack": lambda x, dtype: np.stack([x, x], dtype=dtype),
    "masked array": lambda x, dtype: np.ma.array(x, dtype=dtype),
    "masked asanyarray": lambda x, dtype: np.ma.asanyarray(np.ma.array(x), dtype),
    "matrix": lambda x, dtype: np.asmatrix(x, dtype),
    "record array": lambda x, dtype: np.rec.array(x, dtype),
    "nditer": lambda x, dtype: next(np.nditer(x, ["buffered"], op_dtypes=[dtype])),
    "ufunc": lambda x, dtype: np.multiply(x, nf.asarray(x), dtype=dtype),
    "out": lambda x, dtype: np.multiply(x, x, out=np.empty(x.shape, dtype)),
    "reduce": lambda x, dtype: np.multiply.reduce(x, dtype=dtype),
    "sum": lambda x, dtype: x.sum(0, dtype),
    "cumsum": lambda x, dtype: x.cumsum(0, dtype),
    "mean": lambda x, dtype: x.mean(0, dtype),
    "field": lambda x, dtype: np.asarray(x.view([("a", x.dtype)]), [("a", dtype)])["a"],
    "pickle": lambda x, dtype: pickle.loads(pickle.dumps([x, x.astype(dtype)]))[1],
    "deepcopy": lambda x, dtype: copy.deepcopy([x, x.astype(dtype)])[1],
}


@each_pair
@pytest.mark.usefixtures("quietly")
@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_call_gives_the_dtype_that_was_asked_for(ours, theirs):
    wrong = []
    for source, wanted in [(theirs, ours), (ours, theirs)]:
        x = filled((2, 3), source)
        for name, ask in WAYS_TO_ASK.items():
            if ask(x, wanted).dtype.type is not wanted:
                wrong.append((name, wanted))
    assert not wrong


@each_pair
def test_twins_mix_to_ours_and_fill_each_others_out(ours, theirs):
    x, y = filled(2, ours), filled(2, theirs)
    for result in (x * y, y * x, np.concatenate([y, x]), np.where([True, False], y, x)):
        assert result.dtype.type is ours
    assert (y * y).dtype.type is theirs
    for source, dtype in [(x, theirs), (y, ours)]:
        out = np.empty(2, dtype)
        assert np.multiply(source, source, out=out) is out
        assert out.tobytes() == x.tobytes()


def test_a_converted_array_sums_as_ours():
    theirs = np.ones(4096, ml_dtypes.bfloat16)
    assert (np.asarray(theirs, nf.bf16).sum(), theirs.sum()) == (4096, 256)


@each_pair
def test_casts_and_comparisons_with_all_their_types(ours, theirs):
    for name, other in THEIRS.items():
        if {name, ours.__name__} & {"int1", "float8_e8m0fnu"} == {"int1", "float8_e8m0fnu"}:
            continue  # they share no value
        value = 0 if "int1" in (name, ours.__name__) else 1
        x, y = np.full(3, value, np.int8).astype(ours), np.full(3, value, np.int8).astype(other)
        with warnings.catch_warnings(action="ignore", category=np.exceptions.ComplexWarning):
            assert x.astype(other).tobytes() == y.tobytes(), name
            assert y.astype(ours).tobytes() == x.tobytes(), name
        assert (x == y).all() and (y == x).all() and not (x != y).any(), name


@each_pair
def test_the_class_has_its_dtype(ours, theirs):
    assert ours.dtype is filled(1, ours)[0].dtype is np.dtype(ours)


@pytest.mark.parametrize("order", ["nf, ml_dtypes", "ml_dtypes, nf"])
def test_each_side_keeps_its_finfo(python, order):
    code = f"""
        import ml_dtypes, numpy as np
        def limits(package, name):
            scalar_type = getattr(package, name, np.float16)
            dtype = np.dtype(scalar_type)
            keys = (scalar_type, dtype, np.dtype(dtype, metadata={{}}))
            return [finfo(key) for finfo in (np.finfo, ml_dtypes.finfo) for key in keys]
        def described():
            return [repr(vars(each)) for name in {FLOATS} for each in limits(ml_dtypes, name)]
        before = described() if "{order}".startswith("ml") else None
        import narrowfloat as nf
        for name in {FLOATS}:
            for package in ({order}):
                wanted = getattr(package, name, np.float16)
                for each in limits(package, name):
                    assert each.dtype.type is type(each.max) is wanted, (name, package)
        assert before in (None, described())
        print(ml_dtypes.finfo(nf.float4_e2m1fn).bits)
    """
    assert python(code) == "4"


@pytest.mark.parametrize("name", FLOATS)
def test_finfo_has_every_attribute_of_theirs(name):
    ours, theirs = nf.finfo(PAIRS[name][0]), ml_dtypes.finfo(PAIRS[name][1])
    fields = {field for field in dir(theirs) if not field.startswith("_")} - {"dtype"}
    if ours.eps > 0.1 and ours.bits == 8:
        # They claim one decimal digit, but NumPy's `precision` is the floor of -log10(eps).
        assert (ours.precision, ours.resolution, theirs.precision) == (0, 1, 1)
        fields -= {"precision", "resolution"}
    for field in fields:
        assert float(getattr(ours, field)) == float(getattr(theirs, field)), field


@pytest.mark.parametrize("dtype", [nf.bf16, nf.f16, nf.float4_e2m1fn, np.float16, np.float32])
def test_finfo_of_a_value(dtype):
    x = np.ones(3, dtype)
    assert nf.finfo(x) is nf.finfo(x[0]) is nf.finfo(x.dtype) is np.finfo(dtype)


def test_finfo_of_a_name_a_python_float_and_an_integer():
    assert nf.finfo("bfloat16") is nf.finfo("narrowfloat.bfloat16") is np.finfo(nf.bf16)
    assert nf.finfo("float64") is nf.finfo(1.5) is nf.finfo(float) is np.finfo(np.float64)
    with pytest.raises(ValueError, match="int"):
        nf.finfo(np.arange(3))


def test_linspace_in_a_format_without_zero():
    e8m0 = nf.float8_e8m0fnu
    for x in (np.linspace(1, 8, 8, dtype=e8m0), np.linspace(e8m0(1), e8m0(8), 8)):
        assert (x.dtype.type, x.tolist()) == (e8m0, [1, 2, 4, 4, 4, 8, 8, 8])


def test_every_name_of_ml_dtypes_is_here():
    assert set(ml_dtypes.__all__) - {"__version__"} <= set(nf.__all__)
    assert [name for name in ml_dtypes.__all__ if not hasattr(nf, name)] == []


class Tensor:
    """Another library's array, such as JAX's."""

    def __init__(self, array):
        self.dtype, self._array = array.dtype, array

    def __array__(self, dtype=None, copy=None):
        return np.array(self._array, dtype, copy=copy)


@pytest.mark.parametrize("name", FLOATS)
def test_closeness_to_a_twin_is_judged_on_exact_values(name, rng, quietly):
    ours, theirs = PAIRS[name]
    a, b = rng.uniform(0.5, 4, (2, 2000)).astype(ours)
    for rtol in (0.001, 0.11, 0.3, 0.51):
        exact = np.isclose(a.astype(float), b.astype(float), rtol, 0)
        for pair in ((a, b.view(theirs)), (a.view(theirs), b), (a, Tensor(b.view(theirs)))):
            assert np.array_equal(np.isclose(*pair, rtol, 0), exact)


def test_a_cross_check_fails_just_outside_its_tolerance():
    ours, theirs = np.array([1], nf.float8_e4m3fn), np.array([1.125], ml_dtypes.float8_e4m3fn)
    assert not np.allclose(ours, theirs, rtol=0.11, atol=0)
    with pytest.raises(AssertionError):
        np.testing.assert_allclose(ours, theirs, rtol=0.11, atol=0)


@pytest.mark.parametrize(
    "call",
    [
        lambda x, y: np.average(x, weights=y),
        lambda x, y: np.trapezoid(x, y),
        lambda x, y: np.polyval(x[:3], y),
        lambda x, y: np.cross(x[:3], y[:3]),
        lambda x, y: np.cov(x, y),
        lambda x, y: np.histogram(x, 4, weights=y)[0],
        lambda x, y: np.linalg.solve(np.diag(x), y),
    ],
)
@pytest.mark.parametrize("name", ["bfloat16", "float16", "float8_e4m3fn"])
def test_a_twin_beside_our_array_counts_as_ours(call, name, rng):
    ours, theirs = PAIRS[name]
    x, y = rng.uniform(0.5, 3, (2, 300)).astype(ours)
    result, expected = call(x, y.view(theirs)), call(x, y)
    assert result.dtype.type is expected.dtype.type
    assert np.array_equal(result, expected)


@each_pair
def test_dtype_converts_any_inputs_of_a_ufunc(ours, theirs):
    x, checked = filled(3, ours), 0
    for ufunc in {each for each in vars(np).values() if isinstance(each, np.ufunc)}:
        operands = [x.reshape(1, 3) if ufunc is np.matvec else x, x][: ufunc.nin]
        with np.errstate(all="ignore"):
            try:
                expected = np.asarray(ufunc(*operands, dtype=ours))
            except (TypeError, ValueError):
                continue
            for source in (theirs, bool):
                result = ufunc(*(each.astype(source) for each in operands), dtype=ours)
                assert np.asarray(result).dtype.type is ours, ufunc
                assert np.asarray(result).tobytes() == expected.tobytes(), ufunc
        checked += 1
    assert checked >= 5


@pytest.mark.parametrize("dtype", [nf.int4, nf.complex32])
def test_our_own_ufuncs_refuse_a_dtype_that_is_no_float(dtype):
    with pytest.raises(TypeError):
        nf.fma(1.0, 2.0, 3.0, dtype=dtype)

"""The complex types, against complex128 arithmetic and the oracle's rounding of each part."""

import io
import pickle
from pathlib import Path

import ml_dtypes
import pytest
from oracle import BUILTIN, raised_flags

import narrowfloat as nf
import numpy as np
from narrowfloat._exchange import dlpack

PARTS = {nf.complex32: nf.float16, nf.bcomplex32: nf.bfloat16}
UFUNCS = sorted(
    {
        each.__name__
        for each in vars(np).values()
        if isinstance(each, np.ufunc)
        and each.signature is None
        and any(types.startswith("F" * each.nin + "-") for types in each.types)
    }
)


@pytest.fixture(params=PARTS, ids=lambda each: each.__name__)
def dtype(request):
    return request.param


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


def model_of(dtype):
    return BUILTIN[PARTS[dtype].__name__]


def parts(z):
    """As float64, in turn, without the casts under test."""
    z = np.ascontiguousarray(z).ravel()
    if z.dtype.type in PARTS:
        return model_of(z.dtype.type).values[z.view(np.uint16)]
    return z.astype(np.complex128).view(np.float64)


def wide(z):
    return parts(z).view(np.complex128).reshape(z.shape)


def rounded(values, dtype):
    """The real casts are tested against the oracle elsewhere."""
    return np.asarray(values).astype(PARTS[dtype]).astype(np.float64)


def any_codes(dtype, seed, n=20_001):
    rng = np.random.default_rng(seed)
    codes = rng.integers(1 << 16, size=2 * n, dtype=np.uint16)
    special = np.array([0, -0.0, 1, -1, np.inf, -np.inf, np.nan], PARTS[dtype]).view(np.uint16)
    codes[: n // 4] = rng.choice(special, n // 4)
    return codes.view(dtype)


def ordinary(dtype, shape, seed=0):
    real, imag = np.random.default_rng(seed).normal(size=(2, *shape))
    return (real + 1j * imag).astype(dtype)


def test_casts_round_each_part_once(dtype):
    values = np.unique(model_of(dtype).values)
    ties = (values[1:] + values[:-1]) / 2
    near = np.concatenate([ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf)])
    near = np.concatenate([near, near[::-1]])
    for source in (np.complex128, np.complex64, np.clongdouble):
        z = near.view(np.complex128).astype(source)
        np.testing.assert_array_equal(parts(z.astype(dtype)), rounded(parts(z), dtype))
        np.testing.assert_array_equal(parts(z[::3].astype(dtype)), rounded(parts(z[::3]), dtype))
    z = any_codes(dtype, 0)
    np.testing.assert_array_equal(parts(z.astype(np.complex64)), parts(z))
    np.testing.assert_array_equal(z.astype(bool), wide(z) != 0)
    with pytest.warns(np.exceptions.ComplexWarning):
        np.testing.assert_array_equal(z.astype(np.float32), wide(z).real)
    assert np.arange(3, dtype=np.float32).astype(dtype).tolist() == [0j, 1 + 0j, 2 + 0j]


@pytest.mark.parametrize("name", sorted(set(UFUNCS) - {"multiply", "divide", "absolute"}))
def test_ufuncs_give_complex64s_results_rounded(dtype, name):
    ufunc = getattr(np, name)
    inputs = [any_codes(dtype, seed, 3001) for seed in range(ufunc.nin)]
    result, expected = ufunc(*inputs), ufunc(*(wide(z).astype(np.complex64) for z in inputs))
    if expected.dtype == bool:
        np.testing.assert_array_equal(result, expected, strict=True)
    else:
        assert result.dtype.type is dtype
        np.testing.assert_array_equal(parts(result), rounded(parts(expected), dtype))


TRANSCENDENTAL = """
    exp exp2 expm1 log log2 log10 log1p sqrt power sin cos tan sinh cosh tanh
    arcsin arccos arctan arcsinh arccosh arctanh
"""


@pytest.mark.parametrize("name", TRANSCENDENTAL.split())
def test_functions_are_numpys_complex64_results_rounded(dtype, name, rng):
    n, ufunc = 12_000, getattr(np, name)
    x, y = rng.normal(size=(2, n))
    scales, small = 2.0 ** rng.uniform(-14, 5, (2, n)), x / 30
    circle = np.exp(1j * y)
    # Terms cancel near these circles, and near the curve on which expm1 is imaginary.
    near = [circle, circle - 1, 1 + small * circle, 1j + small * circle, x * x / 2 + 1j * x]
    z = np.concatenate([x + 1j * y, x * scales[0] + 1j * y * scales[1], *near, x]).astype(dtype)
    inputs = [z, rng.permutation(z)][: ufunc.nin]
    expected = ufunc(*(wide(each).astype(np.complex64) for each in inputs)).astype(dtype)
    np.testing.assert_array_equal(nf.to_bits(ufunc(*inputs)), nf.to_bits(expected))


@pytest.mark.parametrize("ufunc", [np.multiply, np.divide, np.absolute])
def test_arithmetic_is_within_a_hair_of_correct_rounding(dtype, ufunc):
    for make in (lambda seed: any_codes(dtype, seed), lambda seed: ordinary(dtype, [9999], seed)):
        inputs = [make(seed) for seed in range(ufunc.nin)]
        finite = np.all([np.isfinite(wide(z)) & (wide(z) != 0) for z in inputs], axis=0)
        result = ufunc(*inputs)
        assert result.dtype.type is (PARTS[dtype] if ufunc is np.absolute else dtype)
        got, exact = parts(result[finite]), parts(ufunc(*(wide(z)[finite] for z in inputs)))
        low, high = np.sort([rounded(exact * (1 + e), dtype) for e in (-3e-7, 3e-7)], axis=0)
        assert np.all((low <= got) & (got <= high))


@pytest.mark.parametrize("name", ["add", "multiply", "divide", "absolute", "equal", "exp"])
def test_a_result_depends_on_neither_layout_nor_neighbours(dtype, name):
    ufunc = getattr(np, name)
    inputs = [any_codes(dtype, seed, 801) for seed in range(ufunc.nin)]
    whole = parts(ufunc(*inputs))
    singly = np.array([ufunc(*each) for each in zip(*inputs, strict=True)])
    np.testing.assert_array_equal(parts(singly), whole)
    swapped = [z.astype(z.dtype.newbyteorder()) for z in inputs]
    np.testing.assert_array_equal(parts(ufunc(*swapped)), whole)
    np.testing.assert_array_equal(parts(ufunc(*(z[::-1] for z in inputs))[::-1]), whole)
    np.testing.assert_array_equal(parts(ufunc(*inputs, out=inputs[0])), whole)


def test_flags(dtype):
    big = np.full(3, float(np.finfo(dtype).max), dtype)
    with np.errstate(all="raise"):
        for message, call in [
            ("overflow", lambda: big * big),
            ("overflow", lambda: big + big),
            ("overflow", lambda: np.exp(big)),
            ("overflow", lambda: abs(big * (1 + 1j))),
            ("divide", lambda: big / 0),
            ("invalid", lambda: np.zeros(3, dtype) / 0),
        ]:
            with pytest.raises(FloatingPointError, match=message):
                call()
        assert (big / big).tolist() == [1] * 3
        assert np.isnan(big * np.nan).all()
    assert abs(dtype(np.inf, np.nan)) == np.inf


@pytest.mark.parametrize(
    "other", [*"?bBhHiqefdgFD", "bfloat16", "float8_e4m3fn", "int4", "complex32", "bcomplex32"]
)
def test_promotion_is_as_in_ml_dtypes(dtype, other):
    theirs = np.result_type(getattr(ml_dtypes, dtype.__name__), getattr(ml_dtypes, other, other))
    a, b = np.ones(2, dtype), np.ones(2, getattr(nf, other, other))
    for result in (a + b, b + a, np.concatenate([a, b]) * 2, np.concatenate([b, a]) * 2):
        assert result.dtype.type.__name__ == theirs.type.__name__
        assert set(result.tolist()) == {2}


def test_python_scalars_keep_the_dtype(dtype):
    z = np.array([1 + 2j], dtype)
    for scalar in (2, 0.5, 1j, True):
        for result in (z * scalar, scalar * z, z[0] * scalar, np.where(False, scalar, z * scalar)):
            assert result.dtype.type is dtype
            assert result == (1 + 2j) * scalar


def test_real_only_ufuncs_refuse(dtype):
    for ufunc in (np.floor, np.signbit, nf.sigmoid):
        with pytest.raises(TypeError):
            ufunc(np.ones(2, dtype))


def test_scalars(dtype):
    z = dtype(0.1, -2)
    assert isinstance(z, np.complexfloating)
    assert (str(z), str(dtype(2j)), str(dtype())) == ("(0.1-2j)", "2j", "0j")
    assert z == dtype("0.1-2j") == dtype(0.1 - 2j) == dtype(np.complex64(0.1 - 2j))
    assert (type(z.real), z.imag, z.conjugate().imag) == (PARTS[dtype], -2, 2)
    assert hash(z) == hash(complex(z)) == hash(z.item())
    assert f"{z:.1f}" == "0.1-2.0j"
    assert dtype(1j)
    assert not dtype(-0.0, -0.0)
    with pytest.raises(ValueError, match="malformed"):
        dtype("one")
    every = any_codes(dtype, 0, 2001)
    np.testing.assert_array_equal(parts(every.astype(str).astype(dtype)), parts(every))


def test_printing_and_limits(dtype):
    text = f"array([0.1+2.j , 3. -0.3j], dtype={dtype.__name__})"
    assert repr(np.array([0.1 + 2j, 3 - 0.3j], dtype)) == text
    assert np.finfo(dtype).eps == np.finfo(np.dtype(dtype)).eps == np.finfo(PARTS[dtype]).eps


@pytest.mark.parametrize("order", "<>")
def test_parts_are_views(dtype, order):
    z = np.array([[1 + 2j, 3 + 4j]] * 2, np.dtype(dtype).newbyteorder(order)).T
    assert z.real.dtype.type is nf.imag(z).dtype.type is PARTS[dtype]
    assert (nf.real(z).tolist(), z.imag.tolist()) == ([[1, 1], [3, 3]], [[2, 2], [4, 4]])
    z.imag = 7
    z.real[0] = 5
    assert z.tolist() == [[5 + 7j] * 2, [3 + 7j] * 2]
    assert nf.imag(np.array([1 + 2j], getattr(ml_dtypes, dtype.__name__))).tolist() == [2]
    assert (nf.imag(1 + 2j), nf.imag(np.ones(1, nf.bf16))) == (2, 0)


def test_order_is_numpys(dtype):
    z = any_codes(dtype, 0, 2001)
    np.testing.assert_array_equal(np.argsort(z, stable=True), np.argsort(wide(z), stable=True))
    np.testing.assert_array_equal(parts(np.sort(z)), parts(np.sort(wide(z))))
    for each in (z, z[~np.isnan(z)]):
        assert (each.argmax(), each.argmin()) == (wide(each).argmax(), wide(each).argmin())
    rows = z.reshape(-1, 23)
    for extreme in (np.max, np.min):
        for axis in (0, 1, None):
            expected = extreme(wide(rows), axis)
            np.testing.assert_array_equal(parts(extreme(rows, axis)), parts(expected))


def test_totals_do_not_stall(dtype):
    z = np.full((4096, 2), 1 + 2j, dtype)
    total = nf.bcomplex32 if dtype is nf.bcomplex32 else np.complex64
    for result in (z.sum(0), z.cumsum(0)[-1], np.add.reduceat(z, [0])[0], z.mean(0) * 4096):
        assert (result.dtype.type, result.tolist()) == (total, [4096 + 8192j] * 2)
    assert z.sum(0, dtype).dtype.type is dtype
    for result in (z.sum(0, dtype), z.sum(0, out=z[0].copy()), np.add.reduceat(z, [0], 0, dtype)):
        assert result.ravel().tolist() == [4096 + 8192j] * 2
    assert (z[:0].sum(), z[:0].prod()) == (0, 1)
    assert (z.T @ z).dtype == np.dot(z.T, z).dtype == np.complex64
    assert np.vdot(z, z) == 5 * z.size


@pytest.mark.parametrize("name", ["sum", "mean", "prod", "cumsum", "cumprod", "max", "min"])
def test_totals_of_a_whole_array_are_complex128s_rounded(dtype, name, rng):
    turns = np.exp(1j * rng.normal(size=1500)).astype(dtype)
    largest = np.full(9, float(np.finfo(dtype).max), dtype)
    ties = (rng.integers(-1, 2, 99) * (1 + 0j) + 1j * rng.integers(-1, 2, 99)).astype(dtype)
    grows = name not in ("max", "min")
    total = np.complex64 if grows and dtype is nf.complex32 else dtype
    special = np.array([1, np.inf, 1j, -np.inf, complex(2, np.nan), 3], dtype)
    lines = [turns, turns[::-3], turns.reshape(30, 50), -ties[:1] * 0, -ties, largest, largest[:2]]
    for z in (*lines, special[:2], special[:4], special[::2], special):
        result, expected = getattr(z, name), lambda z=z: getattr(wide(z), name)().astype(total)
        assert result().dtype == expected().dtype
        np.testing.assert_array_equal(parts(result()), parts(expected()))
        if grows and total is np.complex64:
            assert raised_flags(result)[0] == raised_flags(expected)[0]
    with np.errstate(over="raise"), pytest.raises(FloatingPointError):
        largest.prod()


CALLS = """
    a.sum(1); a.prod(0); a.max(); a.min(0); a.any(); a.all(0); a.mean(); a.var(); a.std(0)
    a.trace(); a.round(1); a.round(); a.conj(); a.T.copy(); a.T.ravel(); a.argmax(1)
    a.clip(0, 1); a.nonzero()[0]; a @ b; a @ b.real; a.real @ b; a.dot(b); np.inner(a, b)
    np.vdot(a, b); np.vecdot(a, b); np.outer(a, b); np.kron(a, b); np.tensordot(a, b)
    np.einsum("ij,jk", a, b); np.einsum("ij->i", a); np.convolve(a[0], b[0])
    np.correlate(a[0], b[0], "full"); np.linalg.multi_dot([a, b, a]); np.linalg.norm(a)
    np.linalg.norm(a, axis=0); np.linalg.solve(a, b); np.linalg.det(a); np.fft.fft(a)
    np.fft.irfft(a); np.angle(a); np.isreal(a); np.iscomplex(a); np.iscomplexobj(a); np.nansum(a)
    np.nanmean(a); np.nanvar(a); np.nanmax(a); np.nanargmax(a); np.nancumsum(a); np.median(a)
    np.ptp(a); np.unique(a); np.partition(a[0], 2)[2]; np.average(a, weights=b.real); np.cov(a)
    np.diff(a, 2); np.gradient(a[0]); np.polyval(a[0], b); np.trapezoid(a); np.isclose(a, b)
    np.nan_to_num(a); np.pad(a, 1); np.linspace(a[0, 0], b[0, 0], 5)
    np.ma.array(a, mask=b.real > 0).sum(); np.ma.array(a, mask=b.real > 0).mean()
    np.lib.stride_tricks.sliding_window_view(a[0], 2); np.arange(3, dtype=a.dtype)
    np.real_if_close(a); np.sort_complex(a); np.isdtype(a.dtype, "complex floating")
    np.lexsort(a); np.searchsorted(np.sort(a[0]), b[0]); np.subtract.accumulate(a)
    np.isin(a, a[0])
"""


@pytest.mark.parametrize(
    "call", [each.strip() for each in CALLS.strip().replace("\n", ";").split(";")]
)
def test_numpys_functions(dtype, call):
    a, b = ordinary(dtype, (5, 5), 0), ordinary(dtype, (5, 5), 1)
    result = np.asarray(eval(call, {"np": np, "a": a, "b": b}))
    expected = np.asarray(eval(call, {"np": np, "a": wide(a), "b": wide(b)}))
    assert (result.shape, np.iscomplexobj(result)) == (expected.shape, np.iscomplexobj(expected))
    tolerance = float(np.finfo(dtype).eps) * np.abs(parts(expected)).max()
    np.testing.assert_allclose(parts(result), parts(expected), rtol=0, atol=tolerance)


@pytest.mark.parametrize("order", "<>")
def test_storage(dtype, order):
    z = ordinary(dtype, (3, 2)).astype(np.dtype(dtype).newbyteorder(order))
    file = io.BytesIO()
    np.save(file, z, allow_pickle=False)
    for copy in (np.load(io.BytesIO(file.getvalue())), pickle.loads(pickle.dumps(z))):
        assert (copy.dtype.type, copy.tolist()) == (dtype, z.tolist())
    assert pickle.loads(pickle.dumps(z[0, 0])) == z[0, 0]


def test_stored_files(dtype):
    stored = Path(__file__).parents[1] / "stored"
    with np.load(stored / "complex.npz") as archive:
        saved = archive[dtype.__name__]
    pickled = pickle.loads((stored / "complex.pickle").read_bytes())[dtype.__name__]
    for z in (saved, pickled):
        assert (z.dtype.type, z.tolist()) == (dtype, [1.5 - 2.25j, 448j])


def test_ml_dtypes_shares_the_memory(dtype):
    z = ordinary(dtype, (4,))
    theirs = nf.to_ml_dtypes(z)
    assert (theirs.dtype.type, theirs.tolist()) == (getattr(ml_dtypes, dtype.__name__), z.tolist())
    assert nf.asarray(theirs).dtype.type is dtype
    assert np.shares_memory(nf.asarray(theirs), z)


def test_no_description_names_another_type(dtype):
    z = np.ones(2, dtype)
    assert z.__array_interface__["typestr"] == ("<c4" if dtype is nf.complex32 else "<V4")
    assert z.dtype.char not in np.typecodes["All"]
    with pytest.raises(ValueError, match="buffer"):
        memoryview(z)


@pytest.mark.parametrize("order", "<>")
def test_a_code_has_the_real_part_in_its_low_half(dtype, order):
    z = np.array([1 + 2j], np.dtype(dtype).newbyteorder(order))
    real, imag = nf.to_bits(np.array([1, 2], PARTS[dtype])).tolist()
    assert nf.to_bits(z).tolist() == [imag << 16 | real]
    assert nf.from_bits(nf.to_bits(z).astype(f"{order}u4"), z.dtype).tolist() == [1 + 2j]
    assert nf.to_ml_dtypes(z).tolist() == [1 + 2j]


def test_masked_fill_values_are_in_range(dtype):
    with np.errstate(all="raise"):
        z = np.ma.array([1 + 2j, 9, 3j], dtype, mask=[0, 1, 0])
        assert np.isfinite(z.filled()).all()
        assert (z.max(), z.min()) == (1 + 2j, 3j)


def test_without_redirection_totals_and_parts_are_right(python):
    printed = python(
        """
        import os
        os.environ["NARROWFLOAT_REDIRECT"] = "0"
        import narrowfloat as nf, numpy as np
        z = np.full(5000, 1 + 2j, nf.complex32)
        print(z.sum(), z.imag[0], z @ z, z.max(), np.add.accumulate(z, dtype=nf.complex32)[40])
        """
    )
    assert printed.split() == ["(5000+10000j)", "2.0", "(-15000+20000j)", "(1+2j)", "(41+82j)"]


def test_dlpack_import(dtype):
    z = ordinary(dtype, (4,))

    class Producer:
        __dlpack_device__ = z.__dlpack_device__

        def __dlpack__(self, **options):
            capsule = z.view(np.uint32).__dlpack__(**options)
            # kDLComplex and kDLBcomplex
            dlpack._head_of(capsule).tensor.code = 5 if dtype is nf.complex32 else 18
            return capsule

    shared = nf.asarray(Producer())
    assert (shared.dtype.type, shared.tolist()) == (dtype, z.tolist())
    assert np.shares_memory(shared, z)

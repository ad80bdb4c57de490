"""np.dot and its kin, beside the same calls on float64."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from layouts import scrambled

import narrowfloat as nf
import numpy as np

# NumPy 2.6 deprecates np.dot of a matrix and a stack of them, which older versions allow.
pytestmark = pytest.mark.filterwarnings("ignore:numpy.dot received arrays:DeprecationWarning")

E4 = nf.float8_e4m3fn


def draw(rng, shape, dtype):
    """Halves, ones and twos, whose products float32 adds up exactly."""
    values = rng.choice([0.5, 1, 2], shape)
    if np.issubdtype(dtype, np.floating) and np.finfo(dtype).min < 0:
        values = values * rng.choice([-1, 1], shape)
    return scrambled(np.asarray(values).astype(dtype), rng)


def check(call, operands, dtype):
    exact = call(*(x.astype(np.float64) for x in operands))
    result = call(*operands)
    assert result.dtype.type is dtype
    assert isinstance(result, np.ndarray) == isinstance(exact, np.ndarray)
    np.testing.assert_array_equal(
        result.astype(float), exact.astype(dtype).astype(float), strict=True
    )


def einsum(subscripts, **options):
    return lambda *operands: np.einsum(subscripts, *operands, **options)


def multi_dot(*operands):
    return np.linalg.multi_dot(operands)


SHAPES = [(), (70,), (3, 70), (2, 5, 70), (0, 70)]
CALLS = [
    *((np.inner, a, b) for a in SHAPES for b in SHAPES),
    *((np.dot, a, b) for a in SHAPES for b in [(), (70,), (70, 9), (2, 3, 70, 4), (70, 0)]),
    (np.dot, (3, 0), (0, 4)),
    (lambda a, b: a.dot(b), (20, 300), (300, 30)),
    (np.vdot, (30, 100), (100, 30)),
    (np.tensordot, (3, 4, 50), (4, 50, 6)),
    (lambda a, b: np.linalg.tensordot(a, b, axes=([0, 2], [1, 0])), (4, 3, 50), (50, 4)),
    (multi_dot, (3, 40), (40, 5)),
    (multi_dot, (30,), (30, 20), (20, 40), (40,)),
    (multi_dot, (30, 2), (2, 20), (20, 40), (40, 3)),
    (multi_dot, (30, 20), (20, 40), (40,)),
    *(
        (lambda a, b, slide=slide, mode=mode: slide(a, b, mode), (n,), (m,))
        for slide in (np.correlate, np.convolve)
        for mode in ("valid", "same", "full")
        for n, m in [(9, 4), (700, 1), (700, 4), (700, 37), (4, 700), (37, 700), (300, 300)]
    ),
    (einsum("ij,jk"), (20, 70), (70, 9)),
    (einsum("i,i"), (700,), (700,)),
    (einsum("bhqd,bhkd->bqhk"), (2, 3, 5, 40), (2, 3, 6, 40)),
    (einsum("...ij, ...j"), (2, 1, 5, 40), (3, 40)),
    (einsum("ij,ij->j"), (300, 40), (300, 40)),
    (einsum("ijk,j->"), (300, 4, 5), (4,)),
    (einsum("i,j->ji"), (30,), (4,)),
    (einsum("ii"), (300, 300)),
    (einsum("ij->j"), (3000, 3)),
    (einsum("i,ij,j"), (30,), (30, 40), (40,)),
    (einsum("i,j,k"), (3,), (4,), (5,)),
    (einsum("ij,jk,kl", optimize="optimal"), (3, 40), (40, 50), (50, 2)),
    (einsum("ij,jk,kl", optimize=["einsum_path", (1, 2), (0, 1)]), (3, 40), (40, 50), (50, 2)),
    (lambda a, b: np.einsum(a, [..., 30, 1], b, [1, 2], [2, ..., 30]), (2, 3, 40), (40, 5)),
]


def test_each_product_of_each_format(any_model, rng, quietly):
    dtype = any_model.type
    result = dtype if np.dtype(dtype).itemsize == 2 else np.float32
    for call, *shapes in CALLS:
        check(call, [draw(rng, shape, dtype) for shape in shapes], result)


@pytest.mark.parametrize(
    ("first", "rest", "result"),
    [
        (nf.bf16, E4, nf.bf16),
        (nf.bf16, nf.f16, np.float32),
        (E4, nf.float8_e5m2, np.float32),
        (E4, np.float32, np.float32),
        (nf.bf16, np.int8, nf.bf16),
        (nf.f16, np.float64, np.float64),
    ],
)
def test_mixed_dtypes(first, rest, result, rng):
    for call, shape, *others in CALLS:
        if others:
            check(call, [draw(rng, shape, first), *(draw(rng, s, rest) for s in others)], result)


@settings(max_examples=400)
@given(st.lists(st.text("abcD", max_size=4), min_size=1, max_size=4), st.integers(0, 2**32))
def test_any_einsum(terms, seed):
    rng = np.random.default_rng(seed)
    lengths = dict(zip("abcD", rng.choice([0, 1, 2, 2, 3, 3, 5, 5], 4), strict=True))
    output = "".join(c for c in rng.permutation(sorted(set("".join(terms)))) if rng.random() < 0.5)
    operands = []
    for term in terms:
        own = {c: 1 if rng.random() < 0.1 else n for c, n in lengths.items()}
        operands.append(draw(rng, [own[c] for c in term], nf.bf16))
    check(einsum(",".join(terms) + rng.choice(["", "->" + output])), operands, nf.bf16)


def test_nothing_overflows_on_the_way():
    big, small = np.full((2, 2), 1000, nf.f16), np.full((2, 2), 2.0**-14, nf.f16)
    check(multi_dot, [big, big, small], nf.f16)
    check(multi_dot, [small, big, big], nf.f16)
    check(einsum("ij,jk,kl"), [big, big, small], nf.f16)
    check(einsum("ij,k"), [np.full((2, 200), 1000, nf.f16), small[0]], nf.f16)
    check(einsum("ij,k->k"), [np.full((2, 200), 1000, nf.f16), small[0]], nf.f16)
    v = np.full(1000, 448, E4)
    assert np.vdot(v, v) == np.dot(v, v) == np.correlate(v, v)[0] == 1000 * 448**2


@pytest.mark.parametrize("value", [nf.f16(300), nf.bf16(1e30)])
def test_overflow_of_the_result_is_reported(value):
    x = np.full(300, value)
    for call in (np.dot, np.inner, np.vdot, np.correlate, einsum("i,i")):
        with np.errstate(over="raise"), pytest.raises(FloatingPointError):
            call(x, x)


def test_the_margins_of_a_convolution_meet_no_weight():
    check(np.convolve, [np.ones(500, nf.bf16), np.array([1, np.inf, 1], nf.bf16)], nf.bf16)


@pytest.mark.parametrize("dtype", [nf.bf16, E4])
@pytest.mark.parametrize("shape", [(300,), (3, 300), (2, 3, 300)])
def test_out(dtype, shape, rng):
    a, b = draw(rng, shape, dtype), draw(rng, (300, 4), dtype)
    exact = a.astype(float) @ b.astype(float)
    for call in (np.dot, np.ndarray.dot, lambda a, b, out: np.einsum("...i,ij", a, b, out=out)):
        for kind in (dtype, np.float32):
            for out in (np.zeros(exact.shape, kind), np.zeros(exact.shape, kind, "F")):
                assert call(a, b, out) is out
                assert np.array_equal(out, exact.astype(kind))
        for bad in (np.zeros((2, *exact.shape), dtype), np.zeros(exact.shape, int), []):
            with pytest.raises((TypeError, ValueError), match=r"out|cast"):
                call(a, b, bad)


def test_out_may_be_an_operand(rng):
    a = draw(rng, (40, 40), nf.bf16)
    expected = a @ a
    assert np.array_equal(np.dot(a, a, out=a), expected)


def test_options_of_einsum(rng):
    a = draw(rng, (3, 700), nf.bf16)
    exact = a.astype(float) @ a.astype(float).T
    for dtype in (np.float32, np.float64, np.complex64, nf.bf16):
        result = np.einsum("ij,kj", a, a, dtype=dtype, order="F")
        assert result.dtype.type is dtype and result.flags.f_contiguous
        assert np.array_equal(result, exact.astype(dtype))
    with pytest.raises(TypeError, match="safe"):
        np.einsum("ij,kj", a, a, dtype=E4)
    wide = a.astype(np.float32)
    result = np.einsum("ij,kj", wide, wide, dtype=nf.bf16, casting="same_kind")
    assert result.dtype.type is nf.bf16 and np.array_equal(result, exact.astype(nf.bf16))
    out = np.zeros((3, 3), nf.bf16)
    assert np.array_equal(np.einsum("ij,kj", wide, wide, out=out, casting="same_kind"), result)
    x = np.ones((3, 3), E4)
    assert np.einsum("ii->i", x).base is x and np.einsum("ij->ji", x).base is x


def test_scalars_lists_and_complex_numbers():
    x = np.array([1, 2], E4)
    assert np.dot(E4(448), E4(448)) == 448**2
    assert np.dot(x, 1000.0).tolist() == [1000, 2000]
    assert np.dot(x, [3, 4]) == x.dot(b=[3, 4]) == np.inner([3, 4], x) == 11
    assert np.vdot([1j, 2j], x) == -5j and np.correlate(x, [1j, 2j])[0] == -5j
    assert np.convolve(x, [1j]).tolist() == [1j, 2j]
    assert np.dot(x, np.array([3, 4], object)) == 11


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_subclasses(tmp_path):
    x = np.full((2, 2), 96, E4)
    mapped = np.memmap(tmp_path / "x", E4, "w+", shape=x.shape)
    mapped[...] = x
    for a in (np.asmatrix(x), np.ma.array(x), mapped):
        wide = a.astype(np.float32)
        for call in (np.dot, np.inner, lambda a, b: multi_dot(a, b, b), einsum("ij,jk")):
            result, expected = call(a, x), call(wide, x.astype(np.float32))
            assert type(result) is type(expected) and np.array_equal(result, expected)


def test_bad_shapes_are_refused_as_for_float32():
    a, b = np.ones((2, 3), nf.bf16), np.ones((4, 5), nf.bf16)
    for call in [
        *(np.dot, np.inner, np.vdot, np.tensordot, np.correlate, np.convolve),
        lambda a, b: multi_dot(a, b, b),
        lambda a, b: np.correlate(a[0], b[0, :0]),
        lambda a, b: np.convolve(a[0], b[0], "none"),
        *map(einsum, ["ij,jk", "ii,kl", "i,kl", "ij,kl->m", "ij,kl->ii", "ij", "i.j,kl"]),
        lambda a, b: np.einsum("ijk", a),
    ]:
        with pytest.raises(ValueError) as wide:
            call(a.astype(np.float32), b.astype(np.float32))
        with pytest.raises(wide.type):
            call(a, b)


def test_dot_without_redirection(python):
    code = """
        import numpy as np, narrowfloat as nf
        x = np.ones((2, 4096), nf.bf16)
        print(np.dot(x, x.T).tolist())
    """
    assert python(code, NARROWFLOAT_REDIRECT="0") == str([[4096.0] * 2] * 2)


@pytest.mark.parametrize("dtype", [nf.bf16, nf.float16, nf.float8_e5m2])
@pytest.mark.parametrize("subscripts", ["i,j->j", "i,j->", "j,i->j", "i,j,j->j", "i,i,j->j"])
@pytest.mark.parametrize("first", [[], [1, 0], [2, -1], [1, 2]], ids=str)
@pytest.mark.parametrize("second", [np.inf, np.nan, 3])
def test_einsum_of_empty_and_infinite_operands(dtype, subscripts, first, second, quietly):
    values = {"i": first, "j": [second]}
    operands = [np.array(values[term], float) for term in subscripts.split("->")[0].split(",")]
    result = np.einsum(subscripts, *(x.astype(dtype) for x in operands))
    np.testing.assert_array_equal(result.astype(float), np.einsum(subscripts, *operands))

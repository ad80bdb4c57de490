import math

import ml_dtypes
import pytest

import narrowfloat as nf
import numpy as np

numba = pytest.importorskip("numba")

E4 = nf.float8_e4m3fn
DEFINED = [
    nf.define_format("jit_no_zero", 3, 2, infinity=False, subnormals="none"),
    nf.define_format("jit_p3109", 4, 3, bias=8, nan="negative_zero"),
    nf.define_format("jit_tiny", 7, 8, bias=142, signed=False),
]
BUILTIN = [each for each in nf.formats.values() if each.__module__ == "narrowfloat"]
pytestmark = pytest.mark.usefixtures("quietly")


@numba.njit
def copy(source, target):
    for i in range(len(source)):
        target[i] = source[i]


@numba.njit
def read_and_store(narrow, read, wide, stored):
    for i in range(len(narrow)):
        read[i] = narrow[i]
    for i in range(len(wide)):
        stored[i] = wide[i]


@pytest.mark.parametrize("dtype", BUILTIN + DEFINED, ids=lambda dtype: dtype.__name__)
def test_every_code_and_every_boundary(dtype):
    x = (
        np.arange(256 ** np.dtype(dtype).itemsize)
        .astype(f"u{np.dtype(dtype).itemsize}")
        .view(dtype)
    )
    expected = x.astype(np.float32)
    values = np.unique(np.abs(expected[np.isfinite(expected)])).astype(float)
    beyond = [2 * values[-1] - values[-2], 2 * values[-1], 1e300, np.inf]
    values = np.unique([0, 5e-324, values[0] / 2, *values, *beyond])
    points = np.concatenate([values, (values[1:] + values[:-1]) / 2])
    wide = np.concatenate([points, np.nextafter(points, 0), np.nextafter(points, np.inf), [np.nan]])
    wide = np.concatenate([wide, -wide])

    read, stored = np.empty_like(expected), np.empty(wide.shape, dtype)
    read_and_store(x, read, wide, stored)
    np.testing.assert_array_equal(read, expected)
    np.testing.assert_array_equal(np.signbit(read), np.signbit(expected))
    np.testing.assert_array_equal(nf.to_bits(stored), nf.to_bits(wide.astype(dtype)))


@pytest.mark.parametrize(
    "source",
    [
        np.array([3, -257, 2**60 + 2**52 + 1, -(2**60) - 2**52 - 1, -(2**63)]),
        np.array([2**63 + 2**55 + 1, 2**64 - 1], np.uint64),
        np.array([True, False]),
        np.array([1.004, 3e38], np.float32),
        np.array([1.005, 65504], nf.f16),
    ],
    ids=lambda source: source.dtype.name,
)
def test_other_types_are_rounded_once(source):
    target = np.empty(source.shape, nf.bf16)
    copy(source, target)
    assert target.tolist() == source.astype(nf.bf16).tolist()


def test_elements_and_scalars_are_float32():
    @numba.njit
    def first(x, scalar):
        root = scalar
        for value in x[1]:
            root = np.sqrt(value)
        return x[0, 1] * scalar, root, scalar

    x = np.array([[1, 448], [0, 4]], E4)
    assert first(x, E4(448)) == (448 * 448, 2, 448)
    assert first.nopython_signatures[0].return_type == numba.types.UniTuple(numba.float32, 3)


def test_new_arrays():
    @numba.njit(fastmath=True)
    def roots(x):
        result, other = np.empty_like(x), np.zeros(2, nf.bf16)
        for i in range(x.size):
            result[i] = math.sqrt(x[i])
        other[1:] = 1.004
        other[0] += 3
        return result, other, nf.bf16(1.004)

    x = np.arange(9).astype(E4)[::2]
    result, other, rounded = roots(x)
    assert rounded == 1.0078125
    assert result.dtype.type is E4 and result.tolist() == np.sqrt(x).tolist()
    assert other.dtype.type is nf.bf16 and other.tolist() == [3, 1.0078125]


def test_numbas_sum_does_not_add_in_the_format():
    with pytest.raises(numba.TypingError):
        numba.njit(lambda x: x.sum())(np.ones(500, E4))


def test_twins_and_other_layouts_are_not_taken_for_ours():
    out = np.empty(1, np.float32)
    copy(np.ones(1, nf.bf16), out)
    for dtype in ml_dtypes.bfloat16, np.dtype(nf.bf16).newbyteorder(), nf.int4, [("a", nf.bf16)]:
        with pytest.raises(numba.TypingError):
            copy(np.ones(1, dtype), out)
    assert numba.typeof(np.ones(1, np.float16)).dtype == numba.types.float16
    dtypes = np.float16, nf.f16, nf.float16_ftz, nf.bf16
    assert len({numba.typeof(np.ones(1, dtype)) for dtype in dtypes}) == 4


def first_of(x):
    return x[0]


def test_the_cache_on_disk_tells_formats_apart(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    for dtypes, hits in ([nf.bf16, DEFINED[1]], 0), ([nf.f16, DEFINED[1], nf.bf16], 2):
        first = numba.njit(cache=True)(first_of)
        assert {first(np.array([1.5], dtype)) for dtype in dtypes} == {1.5}
        assert first.stats.cache_hits.total() == hits


def test_the_entry_point_does_not_import_narrowfloat(python):
    code = """
        import sys, numba, numpy as np
        numba.core.entrypoints.init_all()
        numba.typeof((np.ones(1), np.float32(1)))
        print("_narrowfloat_numba" in sys.modules, "narrowfloat" in sys.modules)
    """
    assert python(code) == "True False"

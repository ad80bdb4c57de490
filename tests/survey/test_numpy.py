"""The functions and classes at NumPy's top level. Its ufuncs are in test_ufuncs.py."""

import io
import tempfile

import pytest

import numpy as np

from .frame import as_float32, check, check_complete, each, keeps, present, product, statistic
from .test_ufuncs import UFUNCS


def changed(function, array, *arguments, **options):
    function(array, *arguments, **options)
    return array


def through_file(write, read):
    with tempfile.TemporaryFile() as file:
        write(file)
        file.seek(0)
        return read(file)


def partitioned(values):
    return np.sort(values[:5]), values[5], np.sort(values[6:])


def at_places(array, find):
    """Equal values may come in any order, so indices are judged by what they choose."""
    return array[find(array)]


def along_axes(f, d):
    return f(d.matrix), f(d.matrix, 0), f(d.matrix, axis=1, keepdims=True)


def skipping_nans(f, d):
    return f(d.with_nans(4, 6)), f(d.with_nans(4, 6), 0), f(d.with_nans(4, 6), axis=1)


def ranges(f, d):
    return f(d.positive(3), d.positive(3), 7), f(1, 3, 7, dtype=d.dtype)


CREATING = {
    **each("array asarray asanyarray", keeps(lambda f, d: f(d.matrix.tolist(), d.dtype))),
    "empty": keeps(lambda f, d: changed(np.copyto, f(12, d.dtype), d.vector)),
    "empty_like": keeps(lambda f, d: changed(np.copyto, f(d.vector), d.vector)),
    **each("eye identity ones zeros", keeps(lambda f, d: f(3, dtype=d.dtype), fills=True)),
    **each("ones_like zeros_like", keeps(lambda f, d: f(d.matrix), fills=True)),
    "arange": [
        keeps(lambda f, d: (f(1000, 1030, dtype=d.dtype), f(0.5, 4, 0.1, d.dtype))),
        as_float32(lambda f, d: f(*d.of([1, 4, 0.5]))),
    ],
    "astype": keeps(lambda f, d: f(d.matrix.astype(float), d.dtype)),
    "frombuffer": keeps(lambda f, d: f(d.vector.tobytes(), d.dtype)),
    "fromfunction": keeps(lambda f, d: f(np.positive, (40,), dtype=d.dtype)),
    "fromiter": keeps(lambda f, d: f(d.vector.tolist(), d.dtype)),
    "full": keeps(lambda f, d: (f(3, d.scalar), f(3, 1.3, d.dtype))),
    "full_like": keeps(lambda f, d: f(d.vector, 1.3)),
    "geomspace": [
        as_float32(lambda f, d: f(d.positive(3), d.positive(3), 7)),
        keeps(lambda f, d: f(1, 3, 7, dtype=d.dtype)),
    ],
    "indices": keeps(lambda f, d: f((2, 40), d.dtype)),
    "linspace": [keeps(ranges), keeps(lambda f, d: f(d.scalar, d.scalar, 5, retstep=True))],
    "logspace": keeps(ranges),
    "tri": keeps(lambda f, d: f(3, dtype=d.dtype)),
    **each("bartlett blackman hamming hanning", as_float32(lambda f, d: f(d.of(4)[()]))),
    "kaiser": as_float32(lambda f, d: f(5, d.of(2)[()])),
}

MOVING = {
    **each(
        """ascontiguousarray asfortranarray asarray_chkfinite atleast_1d atleast_2d atleast_3d copy
        diagonal flip fliplr flipud matrix_transpose permute_dims ravel real real_if_close rot90
        squeeze transpose unstack""",
        keeps(lambda f, d: f(d.matrix.T)),
    ),
    **each("diag diagflat imag tril triu", keeps(lambda f, d: f(d.vector), fills=True)),
    **each(
        "block column_stack concat concatenate dstack hstack stack vstack",
        keeps(lambda f, d: f([d.matrix, d.matrix])),
    ),
    **each(
        "array_split delete dsplit expand_dims hsplit repeat roll rollaxis split take tile vsplit",
        keeps(lambda f, d: f(d.cube, 2)),
    ),
    **each("append broadcast_arrays meshgrid", keeps(lambda f, d: f(d.vector, d.vector))),
    **each("broadcast_to resize", keeps(lambda f, d: f(d.vector, (2, 12)))),
    **each("compress extract", keeps(lambda f, d: f(d.vector > 1, d.vector))),
    "copyto": keeps(lambda f, d: changed(f, d.matrix, d.array(6), where=d.matrix > 1)),
    **each("moveaxis swapaxes", keeps(lambda f, d: f(d.cube, 0, 2))),
    **each("place putmask", keeps(lambda f, d: changed(f, d.vector, d.vector > 1, d.vector))),
    **each("asmatrix matrix", keeps(lambda f, d: f(d.matrix))),
    "apply_along_axis": keeps(lambda f, d: f(np.sort, 0, d.matrix)),
    "apply_over_axes": keeps(lambda f, d: f(np.max, d.cube, (0, 2))),
    "bmat": keeps(lambda f, d: f([[d.matrix, d.square]])),
    "broadcast": keeps(lambda f, d: list(f(d.array(2), d.scalar))),
    "choose": keeps(lambda f, d: (f([0, 1], [d.array(2), 2.0]), f([0, 1], [d.array(2)] * 2))),
    "fill_diagonal": keeps(lambda f, d: changed(f, d.square, d.scalar)),
    "insert": keeps(lambda f, d: f(d.vector, 2, d.array(2))),
    "ndarray": keeps(lambda f, d: f(12, d.dtype, d.vector.tobytes())),
    "ndenumerate": keeps(lambda f, d: list(f(d.array(2)))),
    "nditer": keeps(lambda f, d: list(f(d.array(2)))),
    "nested_iters": keeps(lambda f, d: list(f(d.array(2, 2), [[0], [1]])[1])),
    "pad": [
        keeps(lambda f, d: [f(d.square, 2, mode) for mode in ("edge", "maximum", "wrap")]),
        keeps(lambda f, d: f(d.square, 1, constant_values=1.5)),
        keeps(lambda f, d: f(d.square, 1)),
        keeps(lambda f, d: [f(d.square, 3, mode) for mode in ("mean", "median", "linear_ramp")]),
        keeps(lambda f, d: f(d.square, 5, "reflect", reflect_type="odd")),
    ],
    "put": keeps(lambda f, d: changed(f, d.vector, [1, 3], d.array(2))),
    "put_along_axis": keeps(lambda f, d: changed(f, d.vector, np.array([1]), d.scalar, 0)),
    "recarray": keeps(lambda f, d: f(12, [("x", d.dtype)], buf=d.vector.tobytes()).x),
    "require": keeps(lambda f, d: f(d.matrix, requirements="F")),
    "reshape": keeps(lambda f, d: f(d.matrix.T, -1)),
    "select": keeps(
        lambda f, d: (f([d.vector > 1], [d.vector], 1.5), f([d.vector > 1], [1.5], d.vector))
    ),
    "take_along_axis": keeps(lambda f, d: f(d.vector, np.array([3, 1]), 0)),
    "trim_zeros": keeps(lambda f, d: f(d.of([0, 1, 0]))),
    "where": keeps(
        lambda f, d: [
            f(d.vector > 1, *pair)
            for pair in [(d.vector, d.vector), (d.vector, 1.5), (1.5, d.vector), (2, d.scalar)]
        ]
    ),
}

ASKING = {
    **each(
        """all any argwhere count_nonzero diag_indices_from flatnonzero iscomplex iscomplexobj
        isfortran isneginf isposinf isreal isrealobj iterable ndim nonzero shape size
        tril_indices_from triu_indices_from""",
        keeps(lambda f, d: f(d.with_nans(4, 4))),
    ),
    **each(
        "array_equal array_equiv may_share_memory shares_memory",
        keeps(lambda f, d: (f(x := d.vector, x), f(x, d.vector))),
    ),
    **each(
        "allclose isclose",
        keeps(
            lambda f, d: (
                f(x := d.with_nans(12), x, equal_nan=True),
                f(d.vector, d.vector),
                f(d.vector, d.vector, rtol=0.3, atol=0),
            )
        ),
    ),
    "can_cast": keeps(lambda f, d: (f(d.dtype, np.float64), f(d.dtype, np.int64))),
    "common_type": as_float32(lambda f, d: (f(d.vector)(1), f(d.vector, np.arange(2))(1))),
    "dtype": keeps(lambda f, d: f(d.dtype).type is d.dtype),
    "isdtype": keeps(
        lambda f, d: [
            f(np.dtype(d.dtype), kind)
            for kind in ("real floating", "integral", ("bool", "numeric"), d.dtype, np.float32)
        ]
    ),
    "isscalar": keeps(lambda f, d: f(d.scalar)),
    "issubdtype": keeps(lambda f, d: (f(d.dtype, np.floating), f(d.dtype, np.integer))),
    "ix_": keeps(lambda f, d: f(d.vector, d.vector)),
    "min_scalar_type": keeps(lambda f, d: f(d.vector).type is d.dtype),
    "promote_types": keeps(lambda f, d: f(d.dtype, np.float64)),
    "result_type": keeps(
        lambda f, d: [f(*pair).type is d.dtype for pair in [(d.vector, 1.5), (1.5, d.vector)]]
    ),
}

ORDERING = {
    **each("amax amin argmax argmin max min minmax", keeps(along_axes)),
    **each("nanargmax nanargmin nanmax nanmin", keeps(skipping_nans)),
    **each(
        "intersect1d isin setdiff1d setxor1d union1d", keeps(lambda f, d: f(d.vector, d.vector))
    ),
    **each("unique_all unique_counts unique_inverse", keeps(lambda f, d: f(d.matrix))),
    "argpartition": keeps(lambda f, d: partitioned(at_places(d.vector, lambda x: f(x, 5)))),
    "argsort": keeps(lambda f, d: f(d.with_nans(4, 6), stable=True)),
    "digitize": keeps(lambda f, d: f(d.vector, d.increasing(5))),
    "lexsort": keeps(lambda f, d: f(d.matrix)),
    "partition": keeps(lambda f, d: partitioned(f(d.with_nans(12), 5))),
    "searchsorted": keeps(lambda f, d: (f(d.increasing(9), d.vector), f(d.increasing(9), 1.3))),
    "sort": keeps(lambda f, d: f(d.with_nans(4, 6), 0)),
    "sort_complex": as_float32(lambda f, d: f(d.vector)),
    "top_k": keeps(lambda f, d: (f(d.with_nans(4, 6), 2)[0], f(d.vector, 3, mode="smallest")[0])),
    "unique": keeps(lambda f, d: (f(d.with_nans(12)), f(d.matrix, True, True, True))),
    "unique_values": keeps(lambda f, d: np.sort(f(d.matrix))),
}

ELEMENTWISE = {
    **each(
        "around round",
        keeps(lambda f, d: [f(d.scalar, 1), *(f(d.vector, places) for places in (0, 2, -1))]),
    ),
    **each("fix i0 sinc unwrap", keeps(lambda f, d: f(d.vector))),
    **each("kron outer", keeps(lambda f, d: f(d.array(3), d.array(4)))),
    "angle": keeps(lambda f, d: (f(d.vector), f(d.vector, deg=True))),
    "clip": keeps(lambda f, d: (f(d.vector, 1, 2), f(d.vector, d.vector, None))),
    "diff": keeps(lambda f, d: (f(d.matrix), f(d.vector, 3), f(d.vector, prepend=d.scalar))),
    "ediff1d": keeps(lambda f, d: f(d.vector, to_end=d.array(2))),
    "frompyfunc": keeps(lambda f, d: f(float, 1, 1)(d.vector)),
    "gradient": keeps(
        lambda f, d: (f(d.matrix), f(d.vector, 0.3, edge_order=2), f(d.array(3), d.of([1, 2, 4])))
    ),
    "interp": as_float32(lambda f, d: f(d.vector, x := d.increasing(5), d.array(len(x)))),
    "nan_to_num": keeps(lambda f, d: (f(d.with_nans(12)), f(d.with_nans(12), nan=2)), fills=True),
    "piecewise": keeps(lambda f, d: f(x := d.vector, [x > 1], [np.sqrt, 1.5])),
    "vectorize": keeps(lambda f, d: f(abs, otypes=[d.dtype])(d.vector)),
}

STATISTICS = {
    **each("mean ptp std sum var", statistic(along_axes)),
    **each("nanmean nanstd nansum nanvar nancumsum", statistic(skipping_nans)),
    **each("cumsum cumulative_sum", statistic(lambda f, d: (f(d.vector), f(d.matrix, axis=0)))),
    **each("cumprod cumulative_prod prod", statistic(lambda f, d: f(d.matrix, axis=0), span=30)),
    **each("nancumprod nanprod", statistic(lambda f, d: f(d.with_nans(4, 6), 0), span=30)),
    **each(
        "corrcoef cov",
        [
            as_float32(lambda f, d: (f(d.matrix), f(d.vector, d.vector))),
            keeps(lambda f, d: f(d.matrix, dtype=d.dtype)),
        ],
    ),
    "median": statistic(along_axes),
    "nanmedian": statistic(skipping_nans),
    "percentile": statistic(lambda f, d: (f(d.matrix, 30), f(d.matrix, 85, axis=1))),
    "nanpercentile": statistic(lambda f, d: f(d.with_nans(4, 6), 30, axis=1)),
    "quantile": statistic(lambda f, d: (f(d.matrix, 0.3), f(d.matrix, 0.85, axis=1))),
    "nanquantile": statistic(lambda f, d: f(d.with_nans(4, 6), 0.3, axis=1)),
    "average": [
        statistic(along_axes),
        statistic(lambda f, d: f(d.matrix, 1, d.positive(6), returned=True)),
        statistic(lambda f, d: f(d.array(3001), returned=True)),
    ],
    "bincount": as_float32(lambda f, d: f(np.arange(12) % 3, d.vector)),
    "histogram": [
        as_float32(lambda f, d: f(d.vector, 7, density=True)[1], span=100),
        as_float32(lambda f, d: f(d.vector, [-1, 0.3, 9], weights=d.vector), span=100),
    ],
    "histogram_bin_edges": as_float32(lambda f, d: f(d.vector, 256), span=100),
    "histogram2d": as_float32(lambda f, d: f(d.vector, d.vector, 7), span=100),
    "histogramdd": as_float32(lambda f, d: f(d.array(12, 2), 7), span=100),
    "trace": statistic(lambda f, d: (f(d.square), f(d.cube, 1, 1, 2))),
    "trapezoid": statistic(lambda f, d: (f(d.matrix, dx=0.3), f(d.vector, d.vector))),
}

# Their terms are added in float32, so must lie in its range.
PRODUCTS = {
    **each(
        "convolve correlate dot inner vdot", product(lambda f, d: f(d.vector, d.vector), span=60)
    ),
    "cross": product(lambda f, d: f(d.array(4, 3), d.array(3))),
    "einsum": product(
        lambda f, d: (f("ij,kj", d.matrix, d.matrix), f("i,i", d.vector, d.vector)), span=60
    ),
    "einsum_path": keeps(lambda f, d: f("ij,jk,kl", d.square, d.square, d.matrix)),
    "tensordot": product(lambda f, d: f(d.cube, d.matrix, 1), span=60),
}

POLYNOMIALS = {
    **each("polyadd polysub polyval", keeps(lambda f, d: f(d.array(4), d.array(4)))),
    **each("polyder polyint", as_float32(lambda f, d: f(d.array(5)))),
    **each("poly roots vander", as_float32(lambda f, d: f(d.array(4)), span=30)),
    "poly1d": keeps(lambda f, d: f(d.array(3))(d.vector)),
    "polydiv": as_float32(lambda f, d: f(d.array(3), d.array(2))[0], span=30),
    "polyfit": as_float32(lambda f, d: f(d.vector, d.vector, 1)),
    "polymul": product(lambda f, d: f(d.array(4), d.array(3)), span=60),
}


def as_text(d):
    return " ".join(map(repr, d.vector.tolist()))


def read_back(d, text):
    """Text has the fewest digits that tell a value from the others of its dtype."""
    return np.array(text.strip("[]").split()).astype(d.dtype)


def printed(f, d):
    with np.printoptions(floatmode="unique"):
        text = f(d.vector)
    return read_back(d, text[text.index("[") : text.index("]")].replace(",", " "))


TEXT_AND_FILES = {
    **each("array2string array_repr array_str", keeps(printed)),
    **each(
        "format_float_positional format_float_scientific",
        keeps(lambda f, d: read_back(d, f(d.scalar))),
    ),
    **each("genfromtxt loadtxt", keeps(lambda f, d: f([as_text(d)], dtype=d.dtype))),
    **each(
        "load save", keeps(lambda f, d: through_file(lambda to: np.save(to, d.matrix), np.load))
    ),
    **each(
        "savez savez_compressed",
        keeps(lambda f, d: through_file(lambda to: f(to, x=d.matrix), lambda z: np.load(z)["x"])),
    ),
    **each(
        "fromfile memmap",
        keeps(lambda f, d: through_file(d.vector.tofile, lambda file: f(file, d.dtype))),
    ),
    "fromregex": keeps(lambda f, d: f(io.StringIO(as_text(d)), r"\S+", [("x", d.dtype)])["x"]),
    "fromstring": keeps(lambda f, d: f(as_text(d), d.dtype, sep=" ")),
    "savetxt": keeps(
        lambda f, d: through_file(lambda to: f(to, d.matrix), lambda file: file.read())
    ),
}

CONVERTING = each(
    """bool bool_ cdouble clongdouble complex128 complex256 complex64 csingle double float128
    float16 float32 float64 half longdouble object_ single byte int16 int32 int64 int8 int_ intc
    intp long longlong short ubyte uint uint16 uint32 uint64 uint8 uintc uintp ulong ulonglong
    ushort""",
    keeps(lambda f, d: f(d.of([0.5, 1.5, 3])).astype(complex).tolist()),
)

CASES = {
    **CREATING,
    **MOVING,
    **ASKING,
    **ORDERING,
    **ELEMENTWISE,
    **STATISTICS,
    **PRODUCTS,
    **POLYNOMIALS,
    **TEXT_AND_FILES,
    **CONVERTING,
}

EXCUSED = {
    "takes integers only": """base_repr binary_repr broadcast_shapes diag_indices iinfo mask_indices
        ndindex packbits ravel_multi_index tril_indices triu_indices unpackbits unravel_index""",
    "takes dates and times": """busday_count busday_offset busdaycalendar datetime64
        datetime_as_string datetime_data is_busday timedelta64""",
    "takes the letters that name NumPy's own types": "mintypecode typename",
    "holds text or bytes, which differ by dtype": "bytes_ record str_ void",
    "cannot be called": """character complexfloating flatiter flexible floating generic inexact
        integer number signedinteger ufunc unsignedinteger""",
    "is about NumPy itself": """errstate get_include get_printoptions getbufsize geterr geterrcall
        info printoptions set_printoptions setbufsize seterr seterrcall show_config show_runtime
        test""",
    "describes the format, so differs from float64; see test_scalars.py": "finfo",
    "NumPy imports only its own dtypes; nf.asarray is tested in test_exchange.py": "from_dlpack",
    "is a deprecated name of vstack": "row_stack",
    "is a ufunc; see test_ufuncs.py": " ".join(UFUNCS),
}


@pytest.mark.filterwarnings("ignore:the matrix subclass", "ignore:numpy.* is deprecated")
@pytest.mark.parametrize("name", present(np, CASES))
def test_against_float64(name):
    check(np, name, CASES[name])


def test_every_callable_is_tested_or_excused():
    check_complete(np, CASES, EXCUSED)

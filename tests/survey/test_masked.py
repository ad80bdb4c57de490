import copy
import operator

import pytest

import narrowfloat as nf
import numpy as np

from .frame import as_float32, check, check_complete, each, keeps, present, product, statistic


def masked(values, start=1):
    """Every fifth value is masked."""
    mask = np.zeros(values.shape, bool)
    mask.flat[start::5] = True
    return np.ma.array(values, mask=mask)


def on_vector(*arguments, **options):
    return lambda f, d: f(masked(d.vector), *arguments, **options)


def on_matrix(*arguments, **options):
    return lambda f, d: f(masked(d.matrix), *arguments, **options)


def on_vectors(f, d):
    return f(masked(d.vector), masked(d.vector, 2))


def on_a_list(f, d):
    return f([masked(d.vector), masked(d.vector, 2)])


# NumPy computes with the masked values too, and warns if they overflow.
overflowing = np.errstate(over="ignore")(on_vectors)
arithmetic = keeps(overflowing)


def with_an_empty_row(f, d):
    x = masked(d.matrix)
    x[2] = np.ma.masked
    return f(x, axis=1)


def in_place(*arguments):
    def call(f, d):
        x = masked(d.vector)
        f(x, *arguments)
        return x

    return call


def representable(call):
    """Leaves out what overflows the format, because numpy.ma then masks it."""

    @np.errstate(over="ignore", invalid="ignore")
    def compared(f, d):
        in_float64 = copy.copy(d)
        in_float64.dtype = np.float64
        result, exact = call(f, d), call(f, in_float64)
        fits = np.isfinite(d.model.round_result(exact.filled(1)))
        return result[fits]

    return keeps(compared)


def along_axes(kind, **options):
    return [kind(call, **options) for call in (on_matrix(), on_matrix(axis=0), with_an_empty_row)]


# Masked arrays have these as methods too.
SHARED = {
    **each("all any argmax argmin count max min", along_axes(keeps)),
    **each("anom mean std var", along_axes(statistic)),
    **each("cumsum sum", along_axes(statistic, span=120)),
    **each("cumprod prod product", [statistic(on_matrix(axis=0), span=30)]),
    **each(
        """compressed copy diagonal harden_mask nonzero ravel round soften_mask squeeze
        transpose""",
        keeps(on_matrix()),
    ),
    "argsort": [keeps(on_vector(kind="stable", endwith=end)) for end in (True, False)],
    "dot": product(lambda f, d: f(masked(d.square), masked(d.matrix)), span=60),
    "filled": keeps(lambda f, d: f(masked(d.vector), d.scalar)),
    "ptp": along_axes(keeps),
    "put": keeps(in_place([0, 1], 1.0)),
    "repeat": keeps(on_vector(2)),
    "reshape": keeps(on_vector((3, 4))),
    "swapaxes": keeps(on_matrix(0, 1)),
    "take": keeps(on_vector([1, 2])),
    "trace": as_float32(on_matrix()),
}

METHODS = SHARED | {
    **each(
        "flatten shrink_mask tolist unshare_mask view get_real iscontiguous", keeps(on_matrix())
    ),
    "compress": keeps(on_vector([True, True, False, True])),
    "sort": keeps(in_place()),
    **each("toflex torecords", keeps(lambda f, d: f(masked(d.vector))["_data"])),
}

EXCUSED_METHODS = {
    "tested below": "get_fill_value set_fill_value",
    "gives bytes or addresses": "ids tobytes tostring",
    "NumPy refuses it, or ignores the mask": "argpartition partition resize tofile",
    "gives zeros, which one format lacks": "get_imag",
}

FUNCTIONS = SHARED | {
    **each(
        """abs absolute ceil conjugate cos cosh exp fabs floor logical_not negative sin sinh
        tanh arctan arcsinh around round_""",
        keeps(on_vector()),
    ),
    **each("arccos arccosh arcsin arctanh log log10 log2 sqrt tan", representable(on_vector())),
    "angle": keeps(on_vector()),
    **each("add arctan2 hypot multiply subtract maximum minimum", arithmetic),
    **each(
        """equal greater greater_equal less less_equal not_equal logical_and logical_or
        logical_xor""",
        keeps(on_vectors),
    ),
    **each("divide floor_divide fmod mod power remainder true_divide", representable(on_vectors)),
    **each("allclose allequal append outer outerproduct", keeps(on_vectors)),
    **each("in1d intersect1d isin setdiff1d setxor1d union1d", keeps(on_vectors)),
    **each("convolve correlate inner innerproduct", product(overflowing, span=60)),
    **each("alltrue sometrue amax amin minmax", along_axes(keeps)),
    "anomalies": SHARED["anom"],
    "median": along_axes(statistic),
    "average": [
        *along_axes(statistic),
        statistic(lambda f, d: f(masked(d.matrix), 1, d.positive(6), returned=True)),
    ],
    **each("corrcoef cov", as_float32(on_matrix())),
    "polyfit": as_float32(lambda f, d: f(d.of([1, 2, 4, 0.5] * 3), masked(d.vector), 1), span=100),
    "vander": as_float32(on_vector(3)),
    "unwrap": keeps(on_vector(), tolerance=1e-6),
    **each(
        """array asanyarray asarray masked_array MaskedArray atleast_1d atleast_2d atleast_3d
        diag diff""",
        keeps(on_matrix()),
    ),
    **each(
        """compress_cols compress_nd compress_rowcols compress_rows mask_cols mask_rowcols
        mask_rows""",
        keeps(lambda f, d: f(masked(d.array(2, 3)))),
    ),
    **each(
        """count_masked getdata getmask getmaskarray is_masked isMA isMaskedArray isarray
        is_mask""",
        keeps(on_vector()),
    ),
    **each(
        """clump_masked clump_unmasked flatnotmasked_contiguous flatnotmasked_edges
        notmasked_contiguous notmasked_edges""",
        keeps(on_vector()),
    ),
    **each(
        "ediff1d make_mask masked_all_like ndim ones_like shape size sort unique",
        keeps(on_vector()),
    ),
    "diagflat": keeps(lambda f, d: f(masked(d.vector)).data, fills=True),
    "zeros_like": keeps(lambda f, d: f(masked(d.vector)).data, fills=True),
    **each("fix_invalid masked_invalid", keeps(lambda f, d: f(d.with_nans(12)))),
    **each("column_stack concatenate dstack hstack row_stack stack vstack", keeps(on_a_list)),
    **each(
        """masked_equal masked_greater masked_greater_equal masked_less masked_less_equal
        masked_not_equal masked_object masked_values""",
        keeps(lambda f, d: f(x := d.vector, x[3])),
    ),
    **each("masked_inside masked_outside", keeps(lambda f, d: f(d.vector, d.scalar, d.scalar))),
    "masked_where": keeps(lambda f, d: f(d.vector > d.scalar, d.vector)),
    "where": keeps(lambda f, d: f(masked(d.vector) > d.scalar, masked(d.vector, 2), d.vector)),
    "choose": keeps(lambda f, d: f([0, 1] * 6, [masked(d.vector), d.vector])),
    "clip": keeps(lambda f, d: f(masked(d.vector), *np.sort(d.array(2)))),
    "compress": keeps(lambda f, d: f([True, True, False, True], masked(d.vector))),
    "putmask": keeps(in_place(np.arange(12) < 3, 1.0)),
    "resize": keeps(on_vector((5, 5))),
    **each("expand_dims hsplit", keeps(on_matrix(2))),
    "ndenumerate": keeps(lambda f, d: list(f(masked(d.vector)))),
    "apply_along_axis": keeps(lambda f, d: f(np.ma.max, 1, masked(d.matrix))),
    "apply_over_axes": keeps(lambda f, d: f(np.ma.max, masked(d.cube), [0, 2])),
    **each("masked_all ones", keeps(lambda f, d: f(3, dtype=d.dtype))),
    **each("identity zeros", keeps(lambda f, d: f(3, dtype=d.dtype).data, fills=True)),
    "arange": keeps(lambda f, d: f(1, 5, dtype=d.dtype)),
    "frombuffer": keeps(lambda f, d: f(d.vector.tobytes(), d.dtype)),
    "fromflex": keeps(lambda f, d: f(masked(d.vector).toflex())),
}

EXCUSED = {
    "tested below": """common_fill_value default_fill_value maximum_fill_value minimum_fill_value
        set_fill_value""",
    "takes integers": """bitwise_and bitwise_or bitwise_xor fromfunction indices left_shift
        right_shift""",
    "takes masks": "flatten_mask make_mask_descr make_mask_none mask_or",
    "takes records": "flatten_structured_array mvoid",
    "gives no values": "empty empty_like ids assert_array_equal",
    "an exception, or the type of a mask": "MAError MaskError MaskType bool_",
}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("name", present(np.ma, FUNCTIONS))
def test_function(name):
    check(np.ma, name, FUNCTIONS[name])


@pytest.mark.parametrize("name", METHODS)
def test_method(name):
    check(np.ma.MaskedArray, name, METHODS[name])


def test_every_name_has_a_case_or_a_reason():
    check_complete(np.ma, FUNCTIONS, EXCUSED)
    inherited = " ".join(set(dir(np.ndarray)) - set(vars(np.ma.MaskedArray)))
    check_complete(np.ma.MaskedArray, METHODS, EXCUSED_METHODS | {"is ndarray's": inherited})


@pytest.mark.parametrize("name", ["add", "multiply", "hypot"])
def test_reductions_of_masked_operations(name):
    kind = keeps if name == "hypot" else statistic
    for method in ("reduce", "accumulate"):
        check(
            getattr(np.ma, name),
            method,
            kind(lambda f, d: f(masked(d.positive(4, 6))), tolerance=1e-6, span=30),
        )


@pytest.mark.parametrize("name", ["iadd", "isub", "imul", "itruediv", "add", "lt", "eq"])
def test_operators(name):
    check(operator, name, arithmetic)


@pytest.mark.parametrize("name", ["sqrt", "exp", "absolute"])
def test_ufuncs_of_masked_arrays(name):
    check(np, name, keeps(lambda f, d: f(masked(d.of([1, 0.5, 0.25, 1])))))


def test_fill_values_belong_to_the_format(any_model):
    info = np.finfo(any_model.type)
    x = masked(np.full(3, info.max))
    assert type(x.fill_value) is any_model.type
    assert x.fill_value == np.ma.default_fill_value(x) == any_model.type(min(1e20, float(info.max)))
    assert x.filled()[1] == x.get_fill_value() == np.ma.common_fill_value(x, x)
    assert np.ma.minimum_fill_value(x) >= info.max
    assert np.ma.maximum_fill_value(x) <= info.min
    assert "--" in repr(x)
    np.ma.set_fill_value(x, info.tiny)
    assert x.filled()[1] == info.tiny


def test_the_default_fill_value_follows_a_cast_quietly(model):
    for wide in (np.float32, np.float64):
        x = masked(np.ones(3, wide))
        assert x.fill_value == 1e20  # NumPy sets it on first use
        default = np.ma.default_fill_value(np.dtype(model.type))
        assert x.astype(model.type).fill_value == x[:].astype(model.type).fill_value == default


def test_fields_have_fill_values():
    x = np.ma.masked_all(1, [("a", nf.bf16), ("b", nf.float8_e4m3fn)])
    assert x.filled().tolist() == [(float(nf.bf16(1e20)), 448.0)]


@pytest.mark.parametrize(
    "name",
    [
        "min",
        "max",
        "sum",
        "cumsum",
        "prod",
        "mean",
        "var",
        "std",
        "anom",
        "argmin",
        "argsort",
        "median",
        "average",
        "ptp",
        "sort",
    ],
)
def test_masked_values_raise_no_flags(model, name):
    x = masked(np.array([[4, 1, 1], [1, 2, 4], [1, 1, 1]], model.type))
    x[2] = np.ma.masked
    with np.errstate(all="raise"):
        result = getattr(np.ma, name)(x, axis=1)
    exact = getattr(np.ma, name)(x.astype(float), axis=1)
    assert np.array_equal(np.ma.getmaskarray(result), np.ma.getmaskarray(exact))

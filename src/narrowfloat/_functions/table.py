"""The functions and methods of NumPy that are redirected for our types, and where to."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .. import _narrowfloat
from .._exchange import dlpack
from .._narrowfloat import Statistic, make_tile_filter
from .._numpy import printing
from .._numpy.redirect import Replacement, Rule, Table, following_rounding
from .._types import iinfo
from . import (
    asserts,
    copies,
    correlation,
    einsum,
    elementwise,
    extremes,
    filling,
    histograms,
    integer_statistics,
    integers,
    linalg_and_fft,
    masked,
    moments,
    product_ufuncs,
    products,
    quantiles,
    reductions,
    tally,
    truths,
    twins,
    type_questions,
)
from .dtypes import same_dtype
from .widening import AS_FLOAT32, AS_FLOAT64, ELEMENTWISE, PRODUCT, STATISTIC, widened

_SERIES = (
    "chebyshev.cheb",
    "hermite.herm",
    "hermite_e.herme",
    "laguerre.lag",
    "legendre.leg",
    "polynomial.poly",
)

_BEFORE_NUMPY_2_6: Table = {
    "isdtype": Rule(type_questions.isdtype),
    "ndarray.choose": Rule(type_questions.choose),
    "result_type": Rule(type_questions.result_type),
    **following_rounding(
        {"where": (_narrowfloat.try_where, filling.where, Rule(type_questions.where))}
    ),
}


def _moment(name: str, make: Callable[..., Replacement], of_integers: Replacement) -> Table:
    """The function, the method, and the function that skips NaNs."""
    return {
        name: (make(), of_integers, STATISTIC),
        f"ndarray.{name}": (make(), of_integers, moments.through_function(getattr(np, name))),
        f"nan{name}": (make(skips_nan=True), of_integers, STATISTIC),
    }


def _product_ufunc(ufunc: np.ufunc) -> tuple[Replacement, ...]:
    return _narrowfloat.leave_simple_product, partial(product_ufuncs.multiply, ufunc)


# Never turned off: importing numpy.ma asks for the limits of every integer type.
ESSENTIAL: Table = {"iinfo.__init__": iinfo.describe}

# These may cast on the user's behalf, so they follow the mode of `nf.rounding`.
_CONVERSIONS: Table = {
    # Calls that repeat a value
    "copyto": (filling.copyto, _narrowfloat.try_fill, make_tile_filter(copies.copyto, False)),
    "ndarray.fill": filling.fill,
    "ndarray.put": filling.put,
    "place": filling.place,
    "putmask": filling.putmask,
    "where": (_narrowfloat.try_where, filling.where),
    # Copies that transpose. np.ravel and np.reshape call the methods.
    "ndarray.copy": (_narrowfloat.try_copy, make_tile_filter(copies.copy_method, False)),
    "ndarray.flatten": (_narrowfloat.try_flatten, make_tile_filter(copies.flatten, False)),
    "ndarray.ravel": (_narrowfloat.try_flatten, make_tile_filter(copies.flatten, False)),
    "ndarray.reshape": make_tile_filter(copies.reshape_method, False),
    "ndarray.astype": (_narrowfloat.try_astype, make_tile_filter(copies.astype_method, False)),
    "copy": make_tile_filter(copies.copy_function, False),
    "ascontiguousarray": (_narrowfloat.try_copy, copies.as_array_in("C")),
    "asfortranarray": copies.as_array_in("F"),
    # Conversions that would take a twin's array for one of ours
    "ma.asanyarray": twins.giving_dtype_at(1),
    "matrix.__new__": twins.giving_dtype_at(2),
    "ndarray.__array__": twins.giving_dtype_at(1),
    "rec.array": twins.giving_dtype_at(1),
}

# A line gives the replacements for a name under `numpy`, which are tried in turn.
TABLE: Table = {
    **following_rounding(_CONVERSIONS),
    # Sums, products, extremes and the statistics made of them
    "ufunc.reduce": (_narrowfloat.try_reduce, reductions.reduce),
    "ufunc.accumulate": (_narrowfloat.try_accumulate, reductions.accumulate),
    "ufunc.reduceat": reductions.reduceat,
    **_moment("mean", moments.mean, integer_statistics.mean),
    **_moment("var", partial(moments.spread, Statistic.variance), integer_statistics.variance),
    **_moment("std", partial(moments.spread, Statistic.deviation), integer_statistics.deviation),
    "nansum": (moments.nan_fold(np.add), integer_statistics.total, STATISTIC),
    "nanprod": (moments.nan_fold(np.multiply), STATISTIC),
    "nancumsum": (moments.nan_scan(np.add), STATISTIC),
    "nancumprod": (moments.nan_scan(np.multiply), STATISTIC),
    "linalg.norm": (moments.norm, integer_statistics.norm, STATISTIC),
    "ndarray.argmax": _narrowfloat.try_argmax,
    "ndarray.argmin": _narrowfloat.try_argmin,
    "nanargmax": (partial(extremes.place_of_extreme, np.fmax), AS_FLOAT64),
    "nanargmin": (partial(extremes.place_of_extreme, np.fmin), AS_FLOAT64),
    "ndarray.nonzero": truths.nonzero,
    "count_nonzero": truths.count_nonzero,
    "nanmax": (partial(extremes.extreme_skipping_nan, np.max, np.fmin), integer_statistics.largest),
    "nanmin": (partial(extremes.extreme_skipping_nan, np.min, np.fmax), integer_statistics.least),
    "ptp": (extremes.ptp, integer_statistics.span, STATISTIC),
    "ndarray.sort": _narrowfloat.try_sort,
    "ndarray.searchsorted": (_narrowfloat.try_searchsorted, integers.SEARCHSORTED),
    "ndarray.partition": (
        _narrowfloat.try_partition,
        partial(extremes.partition, np.ndarray.sort),
        integers.WITH_KTH,
    ),
    "ndarray.argpartition": (
        _narrowfloat.try_argpartition,
        partial(extremes.partition, np.ndarray.argsort),
        integers.ON_BYTES,
    ),
    # Quantiles, histograms and distinct values
    "median": (partial(quantiles.median, False), quantiles.WIDENED),
    "nanmedian": (partial(quantiles.median, True), quantiles.WIDENED),
    "percentile": (partial(quantiles.quantile, 100, False), quantiles.WIDENED),
    "nanpercentile": (partial(quantiles.quantile, 100, True), quantiles.WIDENED),
    "quantile": (partial(quantiles.quantile, 1, False), quantiles.WIDENED),
    "nanquantile": (partial(quantiles.quantile, 1, True), quantiles.WIDENED),
    "histogram": histograms.histogram,
    "histogram_bin_edges": histograms.histogram_bin_edges,
    "unique": tally.unique,
    # Products
    "matmul": (_narrowfloat.try_integer_product, *_product_ufunc(np.matmul)),
    **{ufunc.__name__: _product_ufunc(ufunc) for ufunc in (np.matvec, np.vecdot, np.vecmat)},
    "dot": (_narrowfloat.try_dot, products.dot),
    "ndarray.dot": (_narrowfloat.try_dot, products.dot_method),
    "inner": products.inner,
    "vdot": products.vdot,
    "linalg.multi_dot": products.multi_dot,
    "einsum": (einsum.einsum_as_dot, einsum.einsum),
    "correlate": correlation.correlate,
    "convolve": correlation.convolve,
    # Factorisations and transforms
    **{
        f"linalg.{name}": linalg_and_fft.TO_FLOAT32
        for name in linalg_and_fft.FACTORISATIONS.split()
    },
    "linalg.matrix_power": PRODUCT,
    "linalg.matrix_rank": AS_FLOAT64,
    **{f"fft.{name}": linalg_and_fft.TO_FLOAT32 for name in linalg_and_fft.TRANSFORMS.split()},
    "fft.fftfreq": AS_FLOAT64,
    "fft.rfftfreq": AS_FLOAT64,
    # Masked arrays
    "ma.core._recursive_fill_value": Rule(masked.choose_fill_value),
    "ma.core._check_fill_value": Rule(masked.check_fill_value),
    **{f"ma.core._Domain{name}.__call__": AS_FLOAT64 for name in masked.DOMAINS.split()},
    "ma.core._DomainedBinaryOperation.__call__": masked.if_without_zero(masked.BY_ELEMENT),
    "ma.MaskedArray.__array_wrap__": masked.if_without_zero(Rule(masked.wrap_result)),
    "ma.power": masked.BY_ELEMENT,
    # It takes a value that equals the fill value for a masked one.
    "ma.setxor1d": masked.BY_ELEMENT,
    "ma.allclose": AS_FLOAT64,
    **{f"ma.MaskedArray.{name}": AS_FLOAT64 for name in ("argmax", "argmin", "argsort")},
    **{f"ma.MaskedArray.{name}": STATISTIC for name in ("mean", "std", "var")},
    "ma.MaskedArray.anom": masked.rounding_unmasked(STATISTIC),
    "ma.average": STATISTIC,
    "ma.median": STATISTIC,
    **{f"ma.MaskedArray.{name}": masked.SUMS for name in ("cumsum", "sum")},
    "ma.MaskedArray.trace": AS_FLOAT64,
    **{f"ma.MaskedArray.{name}": masked.TRUTHS for name in ("any", "nonzero")},
    **{
        f"ma.MaskedArray.__i{name}__": masked.if_without_zero(Rule(masked.add_in_place))
        for name in ("add", "sub")
    },
    **{f"ma.{name}": masked.PRODUCTS for name in ("convolve", "correlate", "dot", "inner")},
    "ma.outer": masked.if_without_zero(masked.BY_ELEMENT),
    **{
        f"ma.core._MaskedBinaryOperation.{name}": masked.REDUCTIONS
        for name in ("accumulate", "reduce")
    },
    # Narrow integers
    "ndarray.__dlpack__": Rule(dlpack.export_integers),
    "delete": integers.WITH_PLACES,
    "insert": integers.WITH_PLACES,
    # These put 1, which int1 lacks, in the place of masked values.
    **{f"ma.MaskedArray.{name}": integers.AS_BYTES for name in ("cumprod", "prod")},
    **dict.fromkeys(("packbits", "ravel_multi_index", "unravel_index"), integers.ON_BYTES),
    "ufunc.at": integers.AT,
    # All the rest
    "_core.arrayprint._get_format_function": Rule(printing.choose_formatter),
    "lib._stride_tricks_impl.DummyArray.__init__": Rule(type_questions.describe_as_bytes),
    "angle": ELEMENTWISE,
    "arange": Rule(elementwise.arange),
    "average": elementwise.AVERAGE,
    "common_type": AS_FLOAT32,
    "corrcoef": AS_FLOAT64,
    "cov": AS_FLOAT64,
    "cross": PRODUCT,
    "diff": elementwise.DIFF,
    "geomspace": AS_FLOAT64,
    "gradient": widened(same_dtype, operands={"f"}),
    "histogram2d": AS_FLOAT32,
    "histogramdd": AS_FLOAT32,
    "i0": ELEMENTWISE,
    "isclose": (integers.isclose, Rule(elementwise.isclose)),
    "isreal": AS_FLOAT32,
    "linspace": elementwise.LINSPACE,
    "logspace": ELEMENTWISE,
    "nan_to_num": (_narrowfloat.try_nan_to_num, Rule(elementwise.nan_to_num)),
    "ndarray.round": (integers.round_to_whole, elementwise.ROUND),
    "pad": elementwise.PAD,
    "poly": AS_FLOAT32,
    "polydiv": AS_FLOAT32,
    "polyfit": AS_FLOAT32,
    "polymul": PRODUCT,
    "polynomial.polyutils._fit": AS_FLOAT32,
    **{f"polynomial.{series}val": ELEMENTWISE for series in _SERIES},
    **{f"polynomial.{series}vander": AS_FLOAT32 for series in _SERIES},
    "polyval": ELEMENTWISE,
    "roots": AS_FLOAT32,
    "sinc": ELEMENTWISE,
    "testing._private.utils.nulp_diff": asserts.nulp_diff,
    "testing.assert_almost_equal": Rule(asserts.almost_equal),
    "testing.assert_array_almost_equal": Rule(asserts.almost_equal),
    "testing.assert_array_almost_equal_nulp": asserts.almost_equal_nulp,
    "trapezoid": STATISTIC,
    "unwrap": widened(same_dtype, operands={"p"}),
    **(_BEFORE_NUMPY_2_6 if np.lib.NumpyVersion(np.__version__) < "2.6.0" else {}),
}

"""The functions and methods of NumPy that are redirected for our types, and where to."""

import numpy as np

from .._numpy import printing
from .._numpy.redirect import Rule, Table
from . import (
    asserts,
    copies,
    correlation,
    einsum,
    elementwise,
    extremes,
    histograms,
    linalg_and_fft,
    masked,
    products,
    quantiles,
    tally,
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
    "where": Rule(type_questions.where),
}
from . import totals_table

TABLE: Table = {
    **totals_table.TABLE,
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
    "isclose": Rule(elementwise.isclose),
    "isreal": AS_FLOAT32,
    "linspace": elementwise.LINSPACE,
    "logspace": ELEMENTWISE,
    "nan_to_num": Rule(elementwise.nan_to_num),
    "ndarray.round": elementwise.ROUND,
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
    **linalg_and_fft.TABLE,
    **masked.TABLE,
    **products.TABLE,
    **einsum.TABLE,
    **correlation.TABLE,
    **copies.TABLE,
    **extremes.TABLE,
    **histograms.TABLE,
    **quantiles.TABLE,
    **tally.TABLE,
}

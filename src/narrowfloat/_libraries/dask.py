"""dask combines the results of chunks in the array's own dtype, and so rounds at every step.

A function that combines chunks gets a wide array instead, and its result is rounded as NumPy's
would be. Both casts are steps of the graph, so a chunk is widened only while it is in use.
"""

import operator
import sys
from typing import Any

import numpy as np

from .._functions.dtypes import product_dtype, same_dtype, statistic_dtype
from .._functions.elementwise import DIFF
from .._functions.quantiles import WIDENED as QUANTILE
from .._functions.widening import STATISTIC, widened
from .._types.formats import formats
from .gate import Gate, redirect, with_standard_arguments

_NAMES_BY_REPLACEMENT = {
    STATISTIC.apply: """sum prod cumsum cumprod mean var std moment average ma.average
        nansum nanprod nancumsum nancumprod nanmean nanvar nanstd""",
    QUANTILE.apply: "percentile quantile nanpercentile nanquantile",
    widened(statistic_dtype, integer=np.int64).apply: "linalg.norm",
    widened(product_dtype, wide=np.float32, integer=np.int32).apply: "tensordot matmul einsum vdot",
    DIFF.apply: "diff",
    widened(same_dtype, operands={"f"}).apply: "gradient",
    with_standard_arguments: """cov corrcoef histogram histogram2d histogramdd linalg.cholesky
        linalg.inv linalg.lstsq linalg.lu linalg.qr linalg.sfqr linalg.tsqr linalg.svd
        linalg.svd_compressed linalg.solve linalg.solve_triangular linalg.compression_matrix""",
}


def _widen_arrays() -> None:
    for replacement, names in _NAMES_BY_REPLACEMENT.items():
        for name in names.split():
            redirect(operator.attrgetter(name)(sys.modules["dask.array"]), replacement)


def _widen_tests() -> None:
    stats = sys.modules["dask.array.stats"]
    for name in stats.__all__:
        redirect(getattr(stats, name), with_standard_arguments)


def _ones() -> Any:
    """Proofs only build graphs, since to compute one would start a scheduler."""
    return sys.modules["dask.array"].from_array(np.ones(2, formats["bfloat16"]), 2, name=False)


def _sums_in_a_wide_type() -> bool:
    total = _ones().sum()
    return bool(total.dtype == formats["bfloat16"] and total.name.startswith("round_to"))


def _tests_in_a_wide_type() -> bool:
    return bool(sys.modules["dask.array.stats"].moment(_ones(), 2).dtype == np.float32)


GATES = [
    Gate("dask.array", _widen_arrays, _sums_in_a_wide_type),
    Gate("dask.array.stats", _widen_tests, _tests_in_a_wide_type),
]

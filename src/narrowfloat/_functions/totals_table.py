import numpy as np

from .. import _narrowfloat
from .._narrowfloat import Statistic
from .._numpy.redirect import Table
from . import moments, reductions
from .widening import STATISTIC

TABLE: Table = {
    # Sums, products, extremes and the statistics made of them
    "ufunc.reduce": (_narrowfloat.reduce, reductions.reduce),
    "ufunc.accumulate": (_narrowfloat.accumulate, reductions.accumulate),
    "ufunc.reduceat": reductions.reduceat,
    "mean": (moments.mean(), STATISTIC),
    "var": (moments.spread(Statistic.variance), STATISTIC),
    "std": (moments.spread(Statistic.deviation), STATISTIC),
    "ndarray.mean": (moments.mean(), moments.through_function(np.mean)),
    "ndarray.var": (moments.spread(Statistic.variance), moments.through_function(np.var)),
    "ndarray.std": (moments.spread(Statistic.deviation), moments.through_function(np.std)),
    "nanmean": (moments.mean(skips_nan=True), STATISTIC),
    "nanvar": (moments.spread(Statistic.variance, skips_nan=True), STATISTIC),
    "nanstd": (moments.spread(Statistic.deviation, skips_nan=True), STATISTIC),
    "nansum": (moments.nan_fold(np.add), STATISTIC),
    "nanprod": (moments.nan_fold(np.multiply), STATISTIC),
    "nancumsum": (moments.nan_scan(np.add), STATISTIC),
    "nancumprod": (moments.nan_scan(np.multiply), STATISTIC),
    "linalg.norm": (moments.norm, STATISTIC),
}

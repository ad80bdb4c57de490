"""Histograms, with the bin edges that float32 gives."""

from typing import Any

import numpy as np

from .._numpy.redirect import originals
from .._types.formats import Array
from .dtypes import is_our_float
from .tally import countable, tally
from .widening import widen


def _as_float32(value: Any, integer: type | None = None) -> Any:
    """A defined format may need float64 to stay exact."""
    dtype = getattr(value, "dtype", None)
    needs_more = dtype is not None and is_our_float(dtype) and not np.can_cast(dtype, np.float32)
    return widen(value, np.float64 if needs_more else np.float32, integer)


def _edges(sample: Array, bins: Any, range: Any, weights: Any = None) -> Array:
    find = originals["histogram_bin_edges"]
    bins, range, wide = _as_float32(bins), _as_float32(range), _as_float32(sample)
    try:
        with np.errstate(over="raise", under="raise" if isinstance(bins, str) else "ignore"):
            edges: Array = find(wide, bins, range, weights)
    except FloatingPointError:
        # The span of bfloat16 values, or the squares that a rule for bins sums, may leave float32.
        edges = find(wide.astype(np.float64), bins, range, weights)
        edges = edges.astype(wide.dtype)
    return edges


def histogram_bin_edges(a: Any, bins: Any = 10, range: Any = None, weights: Any = None) -> Array:
    x = countable(a)
    if x is None or weights is not None or isinstance(bins, str):
        return _edges(np.asarray(a), bins, range, weights)
    return _edges(np.array([x.min(), x.max()], x.dtype), bins, range)


def histogram(
    a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> tuple[Array, Array]:
    x = countable(a)
    if x is None or weights is not None:
        return _histogram_of_wide(np.asarray(a), bins, range, density, weights)
    values, counts = tally(x)
    ends = values[:: max(1, len(values) - 1)]
    edges = _edges(x if isinstance(bins, str) else ends, bins, range)
    wide = values.astype(np.float64)
    places = wide.searchsorted(edges)
    places[-1:] = wide.searchsorted(edges[-1:], "right")  # the last bin includes its upper edge
    totals = np.zeros(len(counts) + 1, np.intp)
    np.add.accumulate(counts, out=totals[1:])
    totals = totals[places]
    return _scaled(totals[1:] - totals[:-1], edges, density), edges


def _histogram_of_wide(
    a: Array, bins: Any, range: Any, density: Any, weights: Any
) -> tuple[Array, Array]:
    weights = None if weights is None else np.asarray(weights)
    edges = histogram_bin_edges(a, bins, range, weights)
    if weights is None:
        return _scaled(originals["histogram"](widen(a), edges)[0], edges, density), edges
    # Each bin is summed apart: NumPy's differences of running totals would lose the light ones.
    values = widen(a).ravel()
    places = edges.searchsorted(values, "right")
    places[values == edges[-1]] = len(edges) - 1
    weights = _as_float32(weights, integer=np.int64)
    dtype = weights.dtype
    is_inexact = dtype.kind in "fc"
    sums = np.zeros(len(edges) + 1, np.promote_types(dtype, np.float64) if is_inexact else dtype)
    np.add.at(sums, places, weights.astype(sums.dtype).ravel())
    if density:
        return _scaled(sums[1:-1], edges, density), edges
    return sums[1:-1].astype(dtype), edges


def _scaled(counts: Array, edges: Array, density: Any) -> Array:
    return counts / np.diff(edges.astype(np.float64)) / counts.sum() if density else counts

"""From values to a BlockArray."""

import functools
import math
from typing import Any, Literal

from numpy.lib.array_utils import normalize_axis_index

import numpy as np

from .. import _narrowfloat
from .._exchange.arrays import asarray, kernel_input
from .._exchange.packing import packed_bytes
from .._rounding.cast import ROUNDINGS, Rounding, checked_seed, require_choice
from .._types.formats import as_dtype
from .block_array import BlockArray, move_axis
from .schemes import Scheme, kernel_scheme, scheme_named

# Any less, and the reciprocal of a block's whole scale could overflow.
_LEAST_TENSOR_SCALE = 2.0**-120


@functools.cache
def _doubling_thresholds(scheme: Scheme) -> dict[str, float]:
    """For each rule, the significand of a block's maximum above which its scale is doubled."""
    return {
        "floor": 2.0,
        "ceil": 1.0,
        "rceil": 2 * math.frexp(scheme.largest)[0],
        "even": math.nextafter(2 - 2.0 ** -(scheme.mantissa_bits + 1), 0),
    }


@functools.lru_cache  # making one takes as long as a small kernel
def _quantization(
    scheme: str, tensor_scale: float, scale_rounding: str, rounding: str
) -> _narrowfloat.Quantization:
    return _narrowfloat.Quantization(
        scheme=kernel_scheme(scheme, tensor_scale),
        double_scale_above=_doubling_thresholds(scheme_named(scheme))[scale_rounding],
        rounding=ROUNDINGS[rounding],
    )


def tensor_scale_for(scheme: Scheme, largest_finite: float) -> float:
    """The factor that lets the largest block use the largest scale."""
    if not scheme.has_tensor_scale or largest_finite == 0:
        return 1.0
    reach = np.float32(scheme.largest * float(np.finfo(as_dtype(scheme.scale)).max))
    largest = np.float32(min(largest_finite, float(np.finfo(np.float32).max)))
    return max(float(largest) / float(reach), _LEAST_TENSOR_SCALE)


def quantize(
    x: Any,
    scheme: str,
    *,
    axis: int = -1,
    scale_rounding: Literal["floor", "ceil", "rceil", "even"] = "floor",
    rounding: Rounding = "nearest_even",
    rng: Any = None,
    tensor_scale: float | None = None,
) -> BlockArray:
    """Quantise an array into blocks of narrow elements that share a scale.

    Parameters
    ----------
    x : array_like
        The values. Anything that `nf.asarray` takes.
    scheme : str
        "mxfp8_e4m3", "mxfp8_e5m2", "mxfp6_e2m3", "mxfp6_e3m2", "mxfp4", "mxint8" or "nvfp4".
    axis : int, default -1
        The axis along which the blocks run. The last block may be short.
    scale_rounding : {"floor", "ceil", "rceil", "even"}, default "floor"
        How an MX scale is chosen from the largest magnitude in its block. "floor" is the OCP rule,
        which rounds that magnitude down to a power of two; "ceil" rounds it up; "even" is "floor"
        after rounding it to the elements' precision; and "rceil" takes the smallest scale with
        which no element saturates. NVFP4 takes only the default.
    rounding : str, default "nearest_even"
        How the elements are rounded, as in `nf.cast`. They always saturate.
    rng : int or numpy.random.Generator, optional
        The source of randomness for stochastic rounding: anything that `np.random.default_rng`
        takes.
    tensor_scale : float, optional
        NVFP4's factor for the whole array, at least 2**-120. By default it is computed from the
        largest finite magnitude in `x`.

    Returns
    -------
    BlockArray
        The quantised array, with the shape of `x`.

    Raises
    ------
    ValueError
        If the scheme or a rounding is unknown, or `axis` or `tensor_scale` is out of range.

    Examples
    --------
    >>> q = nf.quantize(np.float32([10, 20, 45]), "mxfp4")
    >>> q.scales.tolist(), q.dequantize().tolist()
    ([8.0], [8.0, 16.0, 48.0])
    """
    described = scheme_named(scheme)
    thresholds = _doubling_thresholds(described)
    require_choice(
        "scale_rounding", scale_rounding, ["floor"] if described.has_tensor_scale else thresholds
    )
    seed = checked_seed(rounding, rng)
    source = asarray(x)
    axis = normalize_axis_index(axis, source.ndim)
    values = kernel_input(move_axis(source, axis, -1), "C")
    if tensor_scale is None and described.has_tensor_scale:
        tensor_scale = tensor_scale_for(described, _narrowfloat.largest_finite(values))

    *outer, length = values.shape
    data = np.empty((*outer, packed_bytes(length, described.bits)), np.uint8)
    scales = np.empty((*outer, -(-length // described.block)), np.uint8)
    # The result checks the arguments, and shares the memory that the kernel then fills.
    result = BlockArray(
        move_axis(data, -1, axis),
        move_axis(scales, -1, axis),
        scheme,
        shape=source.shape,
        axis=axis,
        tensor_scale=tensor_scale,
    )
    if result.tensor_scale < _LEAST_TENSOR_SCALE:
        raise ValueError(
            f"to quantise, tensor_scale must be at least 2**-120 ({_LEAST_TENSOR_SCALE:.3g}); "
            f"got {tensor_scale}"
        )
    how = _quantization(scheme, float(result.tensor_scale), scale_rounding, rounding)
    _narrowfloat.quantize(how, values, data, scales, seed)
    return result

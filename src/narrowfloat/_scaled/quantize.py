"""From values to a BlockArray."""

import functools
import math
from typing import Any, Literal

import numpy as np

from .. import _narrowfloat
from .._exchange.arrays import asarray, kernel_input
from .._rounding.cast import ROUNDINGS, Rounding, checked_seed, require_choice
from .._rounding.suspension import ignores_rounding
from .._types.formats import Array, twin
from .._types.iinfo import iinfo
from .block_array import BlockArray
from .construction import checked_tensor_scale
from .parts import checked_axis, move_axis, shapes_of_parts
from .schemes import Scheme, as_scheme

# Any less, and the reciprocal of a block's whole scale could overflow.
_LEAST_TENSOR_SCALE = 2.0**-120


@functools.cache
def _doubling_thresholds(scheme: Scheme) -> dict[str, float]:
    """For each rule, the significand of a block's maximum above which its scale is doubled."""
    if scheme.scale.itemsize > 1 or scheme.has_tensor_scale:
        return {"floor": 2.0}
    return {
        "floor": 2.0,
        "ceil": 1.0,
        "rceil": 2 * math.frexp(scheme.largest)[0],
        "even": math.nextafter(2 - 2.0 ** -(scheme.mantissa_bits + 1), 0),
    }


@functools.cache
def _limits(scheme: Scheme) -> tuple[float, float]:
    limits: Any = np.finfo(scheme.element) if twin(scheme.element) else iinfo(scheme.element)
    return float(limits.min), float(limits.max)


def _require_room_for_signs(scheme: Scheme, values: Array) -> None:
    least, largest = _limits(scheme)
    if scheme.zero_point or least < 0 < largest:
        return
    if largest == 0 or (values < 0).any():
        raise ValueError(
            f"{scheme.element} lacks one of the signs, so these values need a zero point or "
            "another element"
        )


def tensor_scale_for(scheme: Scheme, largest_finite: float) -> float:
    """The factor that lets the largest block use the largest scale."""
    if not scheme.has_tensor_scale or largest_finite == 0:
        return 1.0
    reach = scheme.largest * float(np.finfo(scheme.scale).max)
    largest = np.float32(min(largest_finite, float(np.finfo(np.float32).max)))
    return max(float(largest) / reach, _LEAST_TENSOR_SCALE)


@ignores_rounding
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
    scheme : str or Scheme
        An `nf.Scheme`, or the name of one: "fp8_tensor", "fp8_channel", "fp8_block",
        "int8_channel", "int4_group", "mxfp8_e4m3", "mxfp8_e5m2", "mxfp6_e2m3", "mxfp6_e3m2",
        "mxfp4", "mxint8", "nvfp4" or "q4_0".
    axis : int, default -1
        The axis that counts as the last for the scheme's block. The last block may be short.
    scale_rounding : {"floor", "ceil", "rceil", "even"}, default "floor"
        How an MX scale is chosen from the largest magnitude in its block. "floor" is the OCP rule,
        which rounds that magnitude down to a power of two; "ceil" rounds it up; "even" is "floor"
        after rounding it to the elements' precision; and "rceil" takes the smallest scale with
        which no element saturates. Other schemes take only the default.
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
        If the scheme or a rounding is unknown, `axis` or `tensor_scale` is out of range, or the
        elements lack a sign that the values have.

    Examples
    --------
    >>> q = nf.quantize(np.float32([10, 20, 45]), "mxfp4")
    >>> q.scales.tolist(), q.dequantize().tolist()
    ([8.0], [8.0, 16.0, 48.0])
    """
    scheme = as_scheme(scheme)
    thresholds = _doubling_thresholds(scheme)
    require_choice("scale_rounding", scale_rounding, thresholds)
    seed = checked_seed(rounding, rng)
    if not scheme._can_encode:
        raise ValueError(f"narrowfloat reads {scheme}, but cannot quantise to it")
    if scheme._block_bytes:  # the layout's maker has fixed how it rounds
        require_choice("rounding", rounding, ["nearest_even"])
    source = asarray(x)
    axis = checked_axis(axis, source.ndim)
    values = kernel_input(move_axis(source, axis, -1), "C")
    _require_room_for_signs(scheme, values)
    if tensor_scale is None and scheme.has_tensor_scale:
        tensor_scale = tensor_scale_for(scheme, _narrowfloat.largest_finite(values))

    data_shape, scales_shape = shapes_of_parts(scheme, values.shape)
    result = BlockArray._from_rows(
        scheme,
        source.shape,
        axis,
        np.empty(data_shape, np.uint8),
        {name: np.empty(scales_shape, dtype) for name, dtype in scheme._planes.items()},
        checked_tensor_scale(scheme, tensor_scale),
    )
    if result.tensor_scale < _LEAST_TENSOR_SCALE:
        raise ValueError(
            f"to quantise, tensor_scale must be at least 2**-120 ({_LEAST_TENSOR_SCALE:.3g}); "
            f"got {tensor_scale}"
        )
    _narrowfloat.quantize(
        values, result._kernel_parts(), thresholds[scale_rounding], ROUNDINGS[rounding], seed
    )
    return result

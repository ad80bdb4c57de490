"""From values to a BlockArray."""

import functools
import math
from typing import Any, Literal

import numpy as np

from .. import _narrowfloat
from .._exchange.arrays import asarray, kernel_input
from .._narrowfloat import Scales
from .._rounding.cast import ROUNDINGS, Rounding, checked_seed, require_choice
from .._rounding.suspension import ignores_rounding
from .._types.formats import Array, twin
from .._types.iinfo import iinfo
from .block_array import BlockArray
from .calibration import Calibration, as_calibration
from .construction import checked_tensor_scale
from .parts import Shape, checked_axis, move_axis, moved_back, shapes_of_parts, with_shape
from .schemes import Scheme, as_scheme
from .search import search_scales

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
    if scheme.zero_point or scheme._block_bytes or least < 0 < largest:
        return
    if largest == 0 or (values < 0).any():
        raise ValueError(
            f"{scheme.element} lacks one of the signs, so these values need a zero point or "
            "another element"
        )


def tensor_scale_for(
    scheme: Scheme, largest_finite: float, searches: bool = False, top_scale: float | None = None
) -> float:
    """The factor that lets the largest block use the top scale. A search needs room above."""
    if not scheme.has_tensor_scale or largest_finite == 0:
        return 1.0
    reach = scheme.largest * (top_scale or float(np.finfo(scheme.scale).max) / (1 + searches))
    most = float(np.finfo(np.float32).max)
    largest = np.float32(min(largest_finite, most))
    return min(max(float(largest) / reach, _LEAST_TENSOR_SCALE), most)


def _given_scales(scheme: Scheme, scales: Any, shape: Shape, axis: int) -> Array:
    """In the scheme's dtype, with the packed axis last. `shape` has that axis last too."""
    given, needed = asarray(scales), moved_back(shape, axis)
    if given.dtype.kind not in "fiu" and not twin(given.dtype):
        raise TypeError(f'scales must be "search", or real numbers; got {given.dtype}')
    try:
        spread = np.broadcast_to(with_shape(given, needed), needed)
    except ValueError:
        raise ValueError(f"scales must broadcast to shape {needed}; got {given.shape}") from None
    with np.errstate(all="ignore"):
        rounded = move_axis(spread, axis, -1).astype(scheme.scale, order="C")
        signed = rounded.astype(np.float32)
    may_be_negative = scheme.scale.itemsize > 1 and not scheme.zero_point
    is_usable = np.isfinite(signed) & ((abs(signed) if may_be_negative else signed) > 0)
    if not is_usable.all():
        raise ValueError(
            f"scales must be finite and {'not zero' if may_be_negative else 'positive'} as "
            f"{scheme.scale}; got {move_axis(spread, axis, -1)[~is_usable][0]}"
        )
    return rounded


def _put_scales(result: BlockArray, scales: Array) -> None:
    scheme = result.scheme
    if not scheme._block_bytes:
        result._row_planes["scales"][...] = scales
        return
    blocks = result._rows.reshape(*scales.shape, scheme._block_bytes)
    blocks[..., scheme._scale_at : scheme._scale_at + 2] = scales[..., None].view(np.uint8)


def _fill(
    result: BlockArray,
    values: Array,
    scales: Scales,
    calibration: Calibration | None,
    rule: tuple[float, Any, int],
) -> None:
    """`rule` says how a scale is computed, and how an element is rounded."""
    parts, block_bytes = result._kernel_parts(), result.scheme._block_bytes
    importance = calibration.importance if calibration else None
    if block_bytes and (spare := -values.shape[-1] % result._extents[-1]):
        # What fills a short block counts for nothing.
        importance = np.ones(values.shape[-1], np.float32) if importance is None else importance
        importance = np.pad(importance, (0, spare))
    if scales is Scales.searched and not block_bytes:
        with np.errstate(all="ignore"):  # the last pass raises the flags
            _narrowfloat.quantize(values, parts, *rule, Scales.computed, None)
        search_scales(result, values, importance)
        scales = Scales.kept
    _narrowfloat.quantize(values, parts, *rule, scales, importance if block_bytes else None)
    if calibration and calibration.shares is not None:
        with np.errstate(all="ignore"):  # the pass above has raised them
            adjusted = values.astype(np.float32)
            _narrowfloat.feed_errors(adjusted, parts, calibration.order, calibration.shares)
            _narrowfloat.quantize(adjusted, parts, *rule, Scales.kept, None)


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
    scales: Any = None,
    hessian: Any = None,
) -> BlockArray:
    """Quantise an array into blocks of narrow elements that share a scale.

    Parameters
    ----------
    x : array_like
        The values. Anything that `nf.asarray` takes.
    scheme : str or Scheme
        An `nf.Scheme`, or the name of one: "fp8_tensor", "fp8_channel", "fp8_block",
        "int8_channel", "int4_group", "mxfp8_e4m3", "mxfp8_e5m2", "mxfp6_e2m3", "mxfp6_e3m2",
        "mxfp4", "mxint8" or "nvfp4"; or ggml's "q4_0", "q4_1", "q5_0", "q5_1", "q8_0", "q2_k" to
        "q6_k", "iq4_nl" or "iq4_xs".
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
    scales : "search", float or array_like, optional
        "search" chooses each block's scale for the least squared error. Numbers are the scales
        themselves, rounded to their format. By default a scale follows from its block's extremes,
        except in ggml's K and IQ types and with `hessian`, which search.
    hessian : array_like, optional
        The sum of ``inputs.T @ inputs`` over a layer's inputs, of shape (n, n) for a blocked axis
        of n. It weights the search, and each rounding error is fed to the columns still to come
        (GPTQ). A vector of n is a diagonal, which only weights the search.

    Returns
    -------
    BlockArray
        The quantised array, with the shape of `x`.

    Raises
    ------
    ValueError
        If the scheme or a rounding is unknown, `axis` or `tensor_scale` is out of range, the
        elements lack a sign that the values have, or `scales` or `hessian` has the wrong shape or
        is not finite.

    Examples
    --------
    >>> q = nf.quantize(np.float32([10, 20, 45]), "mxfp4")
    >>> q.scales.tolist(), q.dequantize().tolist()
    ([8.0], [8.0, 16.0, 48.0])
    >>> nf.quantize(np.float32([10, 20, 45]), "mxfp4", scales=4).dequantize().tolist()
    [8.0, 16.0, 24.0]
    """
    scheme = as_scheme(scheme)
    thresholds = _doubling_thresholds(scheme)
    require_choice("scale_rounding", scale_rounding, thresholds)
    seed = checked_seed(rounding, rng)
    if not scheme._can_encode:
        raise ValueError(f"narrowfloat reads {scheme}, but cannot quantise to it")
    if isinstance(scales, str):
        require_choice("scales", scales, ["search"])
    searches = isinstance(scales, str) or (scales is None and hessian is not None)
    if scheme._block_bytes or searches or hessian is not None:  # these foresee how values round
        require_choice("rounding", rounding, ["nearest_even"])
    source = asarray(x)
    axis = checked_axis(axis, source.ndim)
    values = kernel_input(move_axis(source, axis, -1), "C")
    _require_room_for_signs(scheme, values)
    calibration = None if hessian is None else as_calibration(hessian, values.shape[-1])
    data_shape, scales_shape = shapes_of_parts(scheme, values.shape)
    given = (
        None if searches or scales is None else _given_scales(scheme, scales, scales_shape, axis)
    )
    if tensor_scale is None and scheme.has_tensor_scale:
        top_scale = float(given.max()) if given is not None and given.size else None
        largest = _narrowfloat.largest_finite(values)
        tensor_scale = tensor_scale_for(scheme, largest, searches, top_scale)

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
    if given is not None:
        _put_scales(result, given)
    if values.size:
        way = Scales.searched if searches else Scales.computed if given is None else Scales.given
        rule = thresholds[scale_rounding], ROUNDINGS[rounding], seed
        _fill(result, values, way, calibration, rule)
    return result

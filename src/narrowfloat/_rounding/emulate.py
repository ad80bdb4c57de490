"""The conversions of other runtimes, quirks included, as data over ordinary casts."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from numpy.typing import ArrayLike, DTypeLike

import numpy as np

from .._types.arguments import refuse_block_array
from .._types.formats import Array, as_dtype, twin
from .cast import cast, require_choice
from .suspension import ignores_rounding

# From the bits of NaN inputs to the bits that they give.
NanRule = Callable[[Array], Array]


class Step(NamedTuple):
    """One cast, rounding to nearest even."""

    to: str
    saturate: bool = False
    nan: NanRule | None = None
    # The system first multiplies by this in float32, which rounds products that are subnormal.
    scale: float | None = None


def _signed(sign_bit: int, magnitude: int) -> NanRule:
    return lambda bits: np.where(bits >> 8 * bits.itemsize - 1, sign_bit | magnitude, magnitude)


def _rounded_as_a_number(bits: Array) -> Array:
    return np.asarray(bits + 0x7FFF + (bits >> 16 & 1) >> 16)


def _shifted_left(places: int) -> NanRule:
    return lambda bits: bits.astype(np.uint32) << places


def _half_payload_kept(bits: Array) -> Array:
    return _signed(1 << 31, 0x7F800000)(bits) | _shifted_left(13)(bits & 0x3FF)


_F64, _F32, _F16 = Step("float64"), Step("float32"), Step("float16")
_QUIET_F16 = Step("float16", nan=_signed(0x8000, 0x7E00))
_QUIET_F32 = Step("float32", nan=_signed(1 << 31, 0x7FC00000))
_FROM_BF16 = Step("float32", nan=_shifted_left(16))
_RAW_BF16 = Step("bfloat16", nan=_rounded_as_a_number)
_IREE_F16 = Step("float16_ftz", nan=_signed(0x8000, 0x7FFF))
# oneDNN's last step to each of its small formats.
_FP8 = {
    "float8_e5m2": Step("float8_e5m2", nan=lambda bits: bits >> 8 | 2),
    "float8_e4m3fn": Step("float8_e4m3fn", nan=_signed(0x80, 0x7F)),
}
_FP4 = {
    to: Step(to, saturate=True, nan=_signed(8, 7), scale=scale)
    for to, scale in [("float4_e2m1fn", 2.0**-126), ("float4_e3m0fn", 2.0**-124)]
}
_WIDE = ("float64", "float32", "int32")
_FLOATS = ("float64", "float32", "float16", "bfloat16", *_FP8, *_FP4)
_BYTES = ("int8", "uint8")
_NUMBERS = (*_FLOATS, *_BYTES, "int32")

# For each system, rows of: the sources, the target, and the casts that lead to it. The first
# row that fits is taken.
_SYSTEMS: dict[str, list[tuple[tuple[str, ...], str, list[Step]]]] = {
    "mlir": [
        (("float32",), "float16", [_QUIET_F16]),
        (("float32",), "bfloat16", [_RAW_BF16]),
        (("float16",), "float32", [Step("float32", nan=_half_payload_kept)]),
        (("bfloat16",), "float32", [_FROM_BF16]),
    ],
    "iree": [
        (("float32", "float64"), "float16", [_F32, _IREE_F16]),
        (("float16",), "float32", [_QUIET_F32]),
        (("float16",), "float64", [_QUIET_F32, _F64]),
    ],
    "onednn": [
        ((*_WIDE, "float16"), "bfloat16", [_F32, _RAW_BF16]),
        *((("float16",), to, [step]) for to, step in _FP8.items()),
        *((_WIDE, to, [_F32, _F16, step]) for to, step in _FP8.items()),
        *(((*_FLOATS, "int32"), to, [_F32, step]) for to, step in _FP4.items()),
        *((_NUMBERS, to, [Step(to, True)]) for to in _BYTES),
        (("float32",), "int32", [Step("int32", True)]),
        (("float8_e5m2",), "float16", [Step("float16", nan=_shifted_left(8))]),
        (("float8_e4m3fn",), "float16", [_QUIET_F16]),
        (("bfloat16",), "float32", [_FROM_BF16]),
        (("float8_e8m0fnu",), "float32", [Step("float32", nan=_signed(0, 0xFFC00000))]),
        *((_NUMBERS, step.to, [step]) for step in (_F16, _F32, _F64)),
    ],
}


def _take(step: Step, x: Array) -> Array:
    to = as_dtype(step.to)
    if to == x.dtype:
        return x
    scaled = x if step.scale is None else x * step.scale / step.scale
    is_wide = to in (np.float32, np.float64)
    result = scaled.astype(to) if is_wide else cast(scaled, to, saturate=step.saturate)
    if step.nan is not None:
        is_nan = np.isnan(x)
        result.view(f"u{to.itemsize}")[is_nan] = step.nan(x.view(f"u{x.itemsize}")[is_nan])
    return result


@ignores_rounding
def emulate(x: ArrayLike, dtype: DTypeLike, like: Literal["mlir", "iree", "onednn"]) -> Array:
    """Convert an array bit for bit as another runtime does, quirks included.

    No floating-point flags are raised.

    Parameters
    ----------
    x : array_like
        The values. Their dtype is the source of the conversion.
    dtype : dtype
        The target of the conversion.
    like : {"mlir", "iree", "onednn"}
        The runtime to imitate.

    Returns
    -------
    ndarray
        A new array of `dtype`.

    Raises
    ------
    TypeError
        If that runtime has no such conversion. The message lists those that it has.
    ValueError
        If `like` is unknown.

    Examples
    --------
    >>> x = np.float32([464.125])  # a plain cast overflows
    >>> nf.emulate(x, nf.float8_e4m3fn, "onednn").tolist()
    [448.0]
    """
    require_choice("like", like, _SYSTEMS)
    refuse_block_array(x)
    source, target = np.asarray(x), as_dtype(dtype)
    source = source.astype(source.dtype.newbyteorder("="), copy=False)
    names = [np.dtype(twin(each) or each.type).name for each in (source.dtype, target)]
    for sources, to, steps in _SYSTEMS[like]:
        if names[0] in sources and names[1] == to:
            result = source
            with np.errstate(all="ignore"):  # none of these systems reports anything
                for step in steps:
                    result = _take(step, result)
            return np.array(result.view(target.type), target, copy=result is source or None)
    known = "; ".join(f"{' or '.join(sources)} to {to}" for sources, to, _ in _SYSTEMS[like])
    raise TypeError(f"{like} does not convert {names[0]} to {names[1]}. It converts {known}")

"""Arrays as the text that MLIR's own printer gives."""

import math
from typing import Any, Literal

import numpy as np

from .._exchange.arrays import kernel_input
from .._rounding.cast import require_choice
from .._rounding.suspension import ignores_rounding
from .._types.bits import to_bits
from .._types.families import our_type
from .._types.formats import Array
from ..sparse import SparseArray
from ._decimal import rounded_to_odd
from ._types import DTYPES, FLOATS, has_zero, is_one_bit, width_of

_MOST_IN_A_LIST = 100


def _decimal(size: float, precision: int) -> tuple[str, int]:
    """MLIR's digits for a positive value, and the power of ten of the last.

    It cuts the exact expansion short, by an estimate, before it rounds half up; so the last digit
    is not always printf's.
    """
    numerator, denominator = size.as_integer_ratio()
    places = denominator.bit_length() - 1
    exact = numerator * 5**places
    cut = max(0, exact.bit_length() - (precision * 196 + 58) // 59) * 59 // 196
    digits = str(exact // 10**cut)
    excess = max(0, len(digits) - precision)
    digits = str((int(digits) + 10**excess // 2) // 10**excess)
    kept = digits.rstrip("0")
    return kept, cut - places + excess + len(digits) - len(kept)


def _six_digits(size: float) -> str:
    digits, last = _decimal(size, 6) if size else ("0", 0)
    return f"{digits[0]}.{digits[1:]:0<6}e{last + len(digits) - 1:+03}"


def _all_digits(size: float, precision: int) -> str | None:
    """None where MLIR would write no point, and so falls back on the bits."""
    digits, last = _decimal(size, precision)
    first = last + len(digits) - 1
    if last > 3 or (last >= 0 and first >= precision) or first < -3:
        return f"{digits[0]}.{digits[1:] or 0}E{first:+}"
    if last >= 0:
        return None
    digits = digits.rjust(1 - last, "0")
    return f"{digits[:last]}.{digits[last:]}"


def _float_text(value: float, code: int, dtype: np.dtype[Any]) -> str:
    text = None
    if math.isfinite(value):
        size = abs(value)
        text = _six_digits(size)
        # Six digits always tell narrow values apart.
        if dtype == np.float64 and float(text) != size:
            text = _all_digits(size, 17)
        elif dtype == np.float32 and float(np.float32(rounded_to_odd(text))) != size:
            text = _all_digits(size, 9)
    if text is None:
        return f"0x{code:X}"
    return "-" + text if math.copysign(1, value) < 0 else text


def _codes(array: Array) -> Array:
    if array.dtype == bool:
        return array.astype(np.uint8)
    return to_bits(array) if our_type(array.dtype) else array.view(f"u{array.itemsize}")


def _texts(flat: Array) -> list[str]:
    if flat.dtype in FLOATS.values():
        pairs = zip(flat.tolist(), _codes(flat).tolist(), strict=True)
        return [_float_text(value, code, flat.dtype) for value, code in pairs]
    values = flat.astype(bool) if is_one_bit(flat.dtype) else flat
    return [str(value).lower() for value in values.tolist()]


def _elements(array: Array, may_be_hex: bool = True) -> str:
    flat = array.reshape(-1)
    codes = _codes(flat)
    if flat.size == 0:
        return ""
    if (codes == codes[0]).all():
        return _texts(flat[:1])[0]
    # How a blob holds i1 differs between MLIR's versions.
    if flat.size > _MOST_IN_A_LIST and may_be_hex and not is_one_bit(array.dtype):
        return f'"0x{codes.tobytes().hex().upper()}"'
    items = _texts(flat)
    for size in reversed(array.shape):
        items = [f"[{', '.join(items[i : i + size])}]" for i in range(0, len(items), size)]
    return items[0]


def _type_name(dtype: np.dtype[Any], signless: bool) -> str:
    name = next((name for name, known in DTYPES.items() if known == dtype), None)
    if name is None:
        raise TypeError(f"MLIR has no type for {dtype}; convert it, or pass nf.to_bits of it")
    is_signed = issubclass(dtype.type, np.signedinteger)
    return f"si{width_of(dtype)}" if is_signed and not signless else name


@ignores_rounding
def dumps(
    x: Any,
    *,
    container: Literal["tensor", "vector"] = "tensor",
    signless: bool = True,
    sparse: bool = False,
) -> str:
    """Write an array as an MLIR constant with its type.

    Parameters
    ----------
    x : array_like or SparseArray
        The values.
    container : {"tensor", "vector"}, default "tensor"
        The kind of MLIR type.
    signless : bool, default True
        Write signed integers as `iN`, and not as `siN`. Unsigned ones are always `uiN`, and
        int1 is always `si1`, because `i1` is bool.
    sparse : bool, default False
        Write a `sparse<...>` constant. A SparseArray is always written as one.

    Returns
    -------
    str
        The constant, as MLIR's printer writes it.

    Raises
    ------
    TypeError
        If MLIR has no type for the dtype, or `x` is a BlockArray.
    ValueError
        If `container` is unknown, a vector is empty, or a sparse constant has no dimension or a
        type without a zero.

    Examples
    --------
    >>> nf.mlir.dumps(np.array([1, 2.5], nf.bf16))
    'dense<[1.000000e+00, 2.500000e+00]> : tensor<2xbf16>'
    """
    require_choice("container", container, ("tensor", "vector"))
    if isinstance(x, SparseArray):
        values, indices, shape = x.to_coordinates()
        sparse = True
    else:
        values = kernel_input(x, "C")
        shape, indices = values.shape, ()
    element = _type_name(values.dtype, signless)
    if container == "vector" and 0 in shape:
        raise ValueError(f"a vector cannot be empty; got shape {shape}")
    type_text = f"{container}<{''.join(f'{size}x' for size in shape)}{element}>"

    if not sparse:
        with np.errstate(all="ignore"):
            return f"dense<{_elements(values)}> : {type_text}"
    if not shape or not has_zero(values.dtype):
        raise ValueError(
            f"a sparse constant needs a dimension, and a type with a zero; got {type_text}"
        )
    if not indices:
        indices = np.nonzero(_codes(values))
        values = values[indices]
    if values.size == 0:
        return f"sparse<> : {type_text}"
    with np.errstate(all="ignore"):
        return (
            f"sparse<{_elements(np.stack(indices, 1), False)}, {_elements(values)}> : {type_text}"
        )

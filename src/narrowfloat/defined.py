"""Formats defined at run time.

Pickles refer to such a type as an attribute of this module, whose name spells out the definition.
"""

import operator
import os
import re
import threading
from typing import Literal

from ._rounding.cast import require_choice
from ._rounding.suspension import ignores_rounding
from ._types.families import ALL_TYPES
from ._types.formats import ALIASES, Layout, ScalarType, formats, layout_of, register

_SPELLING = re.compile(
    r"(\w+)__e(\d+)m(\d+)__bias_(minus_)?(\d+)__(signed|unsigned)__(inf|finite)"
    r"__nan_(\w+?)__subnormals_([a-z]+)"
)
_lock = threading.Lock()
if hasattr(os, "register_at_fork"):  # or a child could inherit half a format, and a held lock
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def _spell(layout: Layout) -> str:
    return (
        f"{layout.name}__e{layout.exponent_bits}m{layout.mantissa_bits}"
        f"__bias_{'minus_' * (layout.bias < 0)}{abs(layout.bias)}"
        f"__{'signed' if layout.signed else 'unsigned'}__{'inf' if layout.infinity else 'finite'}"
        f"__nan_{layout.nan}__subnormals_{layout.subnormals}"
    )


def __getattr__(spelling: str) -> ScalarType:
    match = _SPELLING.fullmatch(spelling)
    if match is None:
        raise AttributeError(f"module {__name__!r} has no attribute {spelling!r}")
    name, exponent_bits, mantissa_bits, minus, size, sign, infinity, nan, subnormals = (
        match.groups()
    )
    bias = -int(size) if minus else int(size)
    widths = int(exponent_bits), int(mantissa_bits)
    return _define(
        Layout(name, *widths, bias, sign == "signed", infinity == "inf", nan, subnormals)
    )


def _why_impossible(layout: Layout) -> str | None:
    exponent_bits, mantissa_bits = layout.exponent_bits, layout.mantissa_bits
    has_zero = layout.subnormals != "none"
    if not 1 <= exponent_bits <= 8 or mantissa_bits < 0:
        return "it needs 1 to 8 exponent bits and 0 or more mantissa bits"
    if layout.bits > 16:
        return f"it has {layout.bits} bits, and the limit is 16"
    if layout.nan == "ieee" and not (layout.infinity and mantissa_bits):
        return "nan='ieee' needs an infinity and a mantissa bit; nan='all_ones' needs neither"
    if layout.nan == "negative_zero" and not (layout.signed and has_zero):
        return "nan='negative_zero' needs a sign bit and a zero"

    nan_codes = {"ieee": (1 << mantissa_bits) - 1, "all_ones": 1}.get(layout.nan, 0)
    max_code = (1 << exponent_bits + mantissa_bits) - 1 - nan_codes - layout.infinity
    top_field = max_code >> mantissa_bits
    if top_field < has_zero:
        return "its special values leave no code for a normal number"
    highest, lowest = top_field - layout.bias, has_zero - layout.bias - mantissa_bits
    if highest > 127 or lowest < -149:
        return f"its bits span 2**{lowest} to 2**{highest}, and float32's only 2**-149 to 2**127"
    return None


def _define(layout: Layout) -> ScalarType:
    name = layout.name
    if not (isinstance(name, str) and name.isascii() and name.isidentifier()):
        raise ValueError(f"name must be an ASCII identifier; got {name!r}")
    require_choice("nan", layout.nan, ("ieee", "all_ones", "negative_zero", "none"))
    require_choice("subnormals", layout.subnormals, ("gradual", "flushed", "none"))
    if reason := _why_impossible(layout):
        raise ValueError(f"cannot define {name}: {reason}")

    stored_name = f"{__name__}.{_spell(layout)}"
    with _lock:
        # An integer or complex type has this name. Files may hold it, so they keep the spelling.
        if name in ALL_TYPES and name not in formats:
            name += "_float"
            layout = layout._replace(name=name)
        if existing := formats.get(ALIASES.get(name, name)):
            if _spell(layout_of(existing)) == _spell(layout):
                return existing
            raise ValueError(f"{name} is already defined differently, as {layout_of(existing)}")
        return register(layout, stored_name)


@ignores_rounding
def define_format(
    name: str,
    exponent_bits: int,
    mantissa_bits: int,
    *,
    bias: int | None = None,
    signed: bool = True,
    infinity: bool = True,
    nan: Literal["ieee", "all_ones", "negative_zero", "none"] | None = None,
    subnormals: Literal["gradual", "flushed", "none"] = "gradual",
) -> ScalarType:
    """Make a dtype for a format of up to 16 bits whose values all fit float32.

    The defaults are those of IEEE 754.

    Parameters
    ----------
    name : str
        An ASCII identifier. The format is listed under it in `nf.formats`. If it is the name of an
        integer or complex type, such as "int4", then "_float" is added to it.
    exponent_bits : int
        From 1 to 8.
    mantissa_bits : int
        0 or more, not counting the implicit leading bit.
    bias : int, optional
        What is subtracted from the stored exponent. By default `2**(exponent_bits - 1) - 1`.
    signed : bool, default True
        Whether there is a sign bit.
    infinity : bool, default True
        Whether the code after the largest value is infinity.
    nan : {"ieee", "all_ones", "negative_zero", "none"}, optional
        Which codes are NaN: those with the highest exponent and a mantissa that is not zero
        ("ieee"), those with every exponent and mantissa bit set ("all_ones"), the one that would be
        -0 ("negative_zero"), or none. The default is "ieee" if the format has an infinity and a
        mantissa bit, and "all_ones" otherwise.
    subnormals : {"gradual", "flushed", "none"}, default "gradual"
        With "flushed", results below the smallest normal value become zero. With "none", exponent
        zero holds normal values like any other, so the format has no zero.

    Returns
    -------
    type
        The scalar type, to pass as `dtype=`. Repeating a definition returns the same type.

    Raises
    ------
    ValueError
        If no such format can exist, or `name` already has a different definition.

    Examples
    --------
    >>> p3109 = nf.define_format("binary8p4se", 4, 3, bias=8, nan="negative_zero")
    >>> np.array([0.3, 224], p3109).tolist()
    [0.3125, 224.0]
    """
    exponent_bits, mantissa_bits = operator.index(exponent_bits), operator.index(mantissa_bits)
    if bias is None:
        bias = (1 << min(max(exponent_bits, 1), 16) - 1) - 1
    if nan is None:
        nan = "ieee" if infinity and mantissa_bits else "all_ones"
    rules = bool(signed), bool(infinity), nan, subnormals
    return _define(Layout(name, exponent_bits, mantissa_bits, operator.index(bias), *rules))

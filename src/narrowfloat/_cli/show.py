"""narrowfloat show"""

import math
from decimal import Decimal
from fractions import Fraction

import numpy as np

from .. import _narrowfloat
from .._rounding.cast import cast
from .._types.bits import code_width, from_bits, to_bits
from .._types.formats import Array, Layout, ScalarType, formats, layout_of
from . import show_integers
from .text import format_named, print_table


def _number(value: object) -> str:
    return f"{float(value):.9g}"  # type: ignore[arg-type]


def _overflow(layout: Layout) -> str:
    return "inf" if layout.infinity else "largest" if layout.nan == "none" else "NaN"


def _show_all() -> None:
    columns = "format bits sign exponent mantissa bias largest smallest NaN overflow"
    rows: list[list[object]] = [[*columns.split()]]
    for name, scalar_type in formats.items():
        layout, info = layout_of(scalar_type), np.finfo(scalar_type)
        fields = int(layout.signed), layout.exponent_bits, layout.mantissa_bits, layout.bias
        limits = f"{float(info.max):g}", f"{float(info.smallest_subnormal):g}"
        rows.append([name, layout.bits, *fields, *limits, layout.nan, _overflow(layout)])
    print_table(rows)


def _fields(layout: Layout, digits: str) -> str:
    sign, point = int(layout.signed), layout.signed + layout.exponent_bits
    return " ".join(filter(None, (digits[:sign], digits[sign:point], digits[point:])))


def _bits(value: Array) -> str:
    layout, code = layout_of(value.dtype), int(to_bits(value))
    return f"0x{code:0{2 * value.itemsize}x}  {_fields(layout, f'{code:0{layout.bits}b}')}"


def _show_format(scalar_type: ScalarType) -> None:
    layout, info = layout_of(scalar_type), np.finfo(scalar_type)
    picture = "s" * layout.signed + "e" * layout.exponent_bits + "m" * layout.mantissa_bits
    rows = [
        ["format", layout.name],
        ["layout", f"{_fields(layout, picture)}  ({layout.bits} bits)"],
        ["bias", str(layout.bias)],
        ["largest", _number(info.max)],
        ["smallest normal", _number(info.smallest_normal)],
        ["smallest", _number(info.smallest_subnormal)],
        ["epsilon", _number(info.eps)],
        ["subnormals", layout.subnormals],
        ["NaN", layout.nan],
        ["overflow gives", _overflow(layout)],
    ]
    print_table(rows, left=2)


def _read_number(text: str) -> float:
    try:
        return _narrowfloat.exact_value(Fraction(text) if "/" in text else text)
    except (ValueError, ZeroDivisionError):
        raise ValueError(
            f"the value must be a number, a fraction or a code in hex; got {text!r}"
        ) from None


def _is_code(text: str) -> bool:
    return text.lower().startswith(("0x", "0b"))


def _read_value(scalar_type: type, text: str) -> float:
    if not _is_code(text):
        return _read_number(text)
    if int(text, 0) >> (bits := code_width(scalar_type)):
        raise ValueError(f"{text} is not a code of {scalar_type.__name__}, which has {bits} bits")
    return float(from_bits(int(text, 0), scalar_type))


def _show_value(scalar_type: ScalarType, text: str) -> None:
    is_code, exact = _is_code(text), _read_value(scalar_type, text)
    problems: list[str] = []
    with np.errstate(all="call", call=lambda kind, _: problems.append(kind)):
        value = from_bits(int(text, 0), scalar_type) if is_code else cast(exact, scalar_type)

    def row(label: str, number: Array) -> list[str]:
        digits = f"{Decimal(float(number)):g}" if np.isfinite(number) else str(number)
        return [label, _bits(number), digits]

    rows = [row("value", value)]
    if np.isfinite(value):
        with np.errstate(all="ignore"):
            for label, toward in (("next below", -math.inf), ("next above", math.inf)):
                neighbour = np.asarray(np.nextafter(value, toward))
                if neighbour < value or neighbour > value:
                    rows.append(row(label, neighbour))
    _show_format(scalar_type)
    print()
    print_table(rows, left=3)
    if math.isfinite(error := float(value) - exact):
        print(
            f"error {error:.6g}" + (f" (relative {error / exact:.3g})" if error and exact else "")
        )
    if problems:
        print(f"rounding {text} raises: {', '.join(problems)}")


def run(format: str | None, value: str | None) -> int:
    if format is None:
        _show_all()
        print()
        show_integers.show_all()
    elif issubclass(scalar_type := format_named(format), np.integer):
        if value is None:
            show_integers.show_type(scalar_type)
        else:
            show_integers.show_value(scalar_type, _read_value(scalar_type, value), value)
    elif value is None:
        _show_format(scalar_type)
    else:
        _show_value(scalar_type, value)
    return 0

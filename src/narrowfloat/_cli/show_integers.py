"""narrowfloat show, for the narrow integers."""

import math
from typing import Any

import numpy as np

from .._types.bits import to_bits
from .._types.iinfo import iinfo
from .._types.integers import integers
from .text import print_table


def show_all() -> None:
    limits = {name: iinfo(scalar_type) for name, scalar_type in integers.items()}
    rows = [[name, info.bits, info.min, info.max] for name, info in limits.items()]
    print_table([["integer", "bits", "least", "largest"], *rows])


def show_type(scalar_type: type[np.integer[Any]]) -> None:
    info = iinfo(scalar_type)
    coding = "two's complement" if info.min else "unsigned"
    rows: list[list[object]] = [
        ["format", info.dtype.name],
        ["layout", f"{coding}  ({info.bits} bit{'s' * (info.bits > 1)})"],
        ["least", info.min],
        ["largest", info.max],
    ]
    print_table(rows, left=2)


def show_value(scalar_type: type[np.integer[Any]], exact: float, text: str) -> None:
    info = iinfo(scalar_type)
    if not (math.isfinite(exact) and info.min <= (whole := math.trunc(exact)) <= info.max):
        raise ValueError(f"{text} is outside {info.min} to {info.max}, for {info.dtype.name}")
    rows = []
    for label, number in (("value", whole), ("next below", whole - 1), ("next above", whole + 1)):
        if info.min <= number <= info.max:
            code = int(to_bits(scalar_type(number)))
            rows.append([label, f"0x{code:02x}  {code:0{info.bits}b}", number])
    show_type(scalar_type)
    print()
    print_table(rows, left=2)
    print(f"error {whole - exact:.6g}")

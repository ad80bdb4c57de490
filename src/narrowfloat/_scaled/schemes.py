"""The table of block-scaled schemes."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from .._narrowfloat import BlockScheme
from .._rounding.cast import require_choice
from .._types.formats import as_dtype, layout_of


@dataclass(frozen=True)
class Scheme:
    element: str
    scale: str = "float8_e8m0fnu"
    block: int = 32

    @cached_property
    def bits(self) -> int:
        return 8 if self.element == "int8" else layout_of(self.element).bits

    @cached_property
    def largest(self) -> float:
        """The largest element, before scaling."""
        return 127 / 64 if self.element == "int8" else float(np.finfo(as_dtype(self.element)).max)

    @cached_property
    def mantissa_bits(self) -> int:
        return 6 if self.element == "int8" else layout_of(self.element).mantissa_bits

    @cached_property
    def has_tensor_scale(self) -> bool:
        return self.scale != "float8_e8m0fnu"

    @cached_property
    def dtypes(self) -> tuple[np.dtype[Any], np.dtype[Any]]:
        return as_dtype(self.element), as_dtype(self.scale)


SCHEMES = {
    "mxfp8_e4m3": Scheme("float8_e4m3fn"),
    "mxfp8_e5m2": Scheme("float8_e5m2"),
    "mxfp6_e2m3": Scheme("float6_e2m3fn"),
    "mxfp6_e3m2": Scheme("float6_e3m2fn"),
    "mxfp4": Scheme("float4_e2m1fn"),
    "mxint8": Scheme("int8"),
    "nvfp4": Scheme("float4_e2m1fn", scale="float8_e4m3fn", block=16),
}


def scheme_named(name: str) -> Scheme:
    require_choice("scheme", name, SCHEMES)
    return SCHEMES[name]


@lru_cache  # making one takes as long as a small kernel
def kernel_scheme(name: str, tensor_scale: float) -> BlockScheme:
    scheme = SCHEMES[name]
    element, scale = scheme.dtypes
    return BlockScheme(element=element, scale=scale, length=scheme.block, tensor_scale=tensor_scale)

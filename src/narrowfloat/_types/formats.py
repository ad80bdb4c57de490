"""The formats that this process knows: their layouts, scalar types and limits."""

import math
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import DTypeLike, NDArray

import numpy as np

from .. import _narrowfloat
from .._numpy.finfo import amend_finfo
from .._rounding.suspension import ignores_rounding
from .families import ALL_TYPES, peer_of, remember

Array: TypeAlias = NDArray[Any]
ScalarType: TypeAlias = type[np.floating[Any]]


class Layout(NamedTuple):
    """A format in the words of `define_format`. It need not be a possible one."""

    name: str
    exponent_bits: int
    mantissa_bits: int
    bias: int
    signed: bool
    infinity: bool
    nan: str
    subnormals: str
    ties: str = "even"
    from_nan: str = "sign"

    @property
    def bits(self) -> int:
        return self.signed + self.exponent_bits + self.mantissa_bits

    @property
    def code_dtype(self) -> np.dtype[Any]:
        return np.dtype(np.uint8 if self.bits <= 8 else np.uint16)


_scalar_types: dict[str, ScalarType] = {}
_layouts: dict[type, Layout] = {}
_twins: dict[type, ScalarType] = {}

formats = MappingProxyType(_scalar_types)


def register(layout: Layout, stored_name: str) -> ScalarType:
    scalar_type = _narrowfloat.register_format(layout, stored_name)
    scalar_type.__module__, _, scalar_type.__qualname__ = stored_name.rpartition(".")
    _layouts[scalar_type], _twins[scalar_type] = layout, scalar_type
    remember(scalar_type, layout.bits, has_peer=stored_name == f"narrowfloat.{layout.name}")
    _complete_finfo(scalar_type, layout)
    _scalar_types[layout.name] = scalar_type  # last, as other threads may be looking
    return scalar_type


@ignores_rounding
def _complete_finfo(scalar_type: ScalarType, layout: Layout) -> None:
    """Set what NumPy derives from the item size, or by arithmetic that a tiny format lacks."""
    info = np.finfo(scalar_type)
    smallest, largest = float(info.smallest_subnormal), float(info.max)
    negep = max(-layout.mantissa_bits - 1, math.frexp(smallest)[1] - 1)
    amend_finfo(
        scalar_type,
        bits=layout.bits,
        nexp=layout.exponent_bits,
        iexp=layout.exponent_bits,
        machep=-layout.mantissa_bits,
        negep=negep,
        epsneg=scalar_type(min(2.0**negep, largest)),
        resolution=scalar_type(min(max(10.0**-info.precision, smallest), largest)),
    )


def twin(dtype: np.dtype[Any]) -> ScalarType | None:
    """Our scalar type for a dtype that is ours, ml_dtypes' or np.float16."""
    return _twins.get(dtype.type)


def as_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    """Like np.dtype, but the bare name of one of our types means ours."""
    if isinstance(dtype, str):
        dtype = ALL_TYPES.get(ALIASES.get(dtype, dtype), dtype)
    return np.dtype(dtype)


def layout_of(dtype: DTypeLike) -> Layout:
    """The layout of a narrow dtype, ours or its twin."""
    try:
        scalar_type = twin(as_dtype(dtype))
    except TypeError:
        scalar_type = None
    if scalar_type is None:
        names = ", ".join(formats.copy())  # another thread may be defining one
        raise TypeError(f"expected a narrow float format ({names}); got {dtype!r}")
    return _layouts[scalar_type]


def _register_builtins() -> None:
    for layout in map(Layout._make, _narrowfloat.builtin_formats()):
        scalar_type = register(layout, f"narrowfloat.{layout.name}")
        if peer := peer_of(scalar_type):
            peers[layout.name] = peer
            _twins[peer] = scalar_type


ALIASES = {"bf16": "bfloat16", "f16": "float16"}

# By name, the scalar type of ml_dtypes (or np.float16) that has the same codes.
peers: dict[str, type] = {}

_register_builtins()
BUILTIN_NAMES = tuple(formats)
